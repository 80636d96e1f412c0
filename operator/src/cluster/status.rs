//! A cluster's status: a plain function of its fleet.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::fleet::{Fleet, Server};
use super::names::{self, COMPONENT, Role};
use super::quantity::bytes;
use super::restore::RESTORED;
use super::{claims, pods};
use crate::api::{ClusterStatus, GrampusCluster};
use crate::condition::{READY, Verdict, find};
use crate::objects::is_terminating;

/// A master is active, and every region is served.
pub const AVAILABLE: &str = "Available";
/// Every volume has the spec's size.
pub const VOLUMES_SIZED: &str = "VolumesSized";
/// The cluster hibernates, and no pod is left.
pub const HIBERNATED: &str = "Hibernated";
/// The bucket has every write of a cluster that stops.
pub const FLUSHED: &str = "Flushed";

const MAX_WARNINGS: usize = 10;

impl GrampusCluster {
    /// Its stored conditions.
    pub fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    /// What one of them says.
    pub fn verdict(&self, kind: &str) -> Option<Verdict> {
        find(self.conditions(), kind).map(Verdict::of)
    }

    /// Whether it has had an active master, and so a catalog of its own.
    pub fn has_started(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.cluster_id.is_some())
    }

    /// Whether it hibernates or is being deleted.
    pub fn should_stop(&self) -> bool {
        self.spec.hibernate || is_terminating(self)
    }
}

/// What the API server has refused during this reconciliation.
#[derive(Debug, Default)]
pub struct Refusals {
    /// To make a volume grow, which holds nothing else up.
    pub growth: Option<String>,
    /// Anything else.
    pub other: Option<Verdict>,
}

/// The status, with the conditions `Flushed` and `Restored` as they were decided.
pub fn status(
    fleet: &Fleet,
    flushed: Option<Verdict>,
    restored: Option<Verdict>,
    refusals: Refusals,
) -> ClusterStatus {
    let (cluster, report) = (fleet.builder.cluster, fleet.found.report.as_ref().ok());
    let has_stopped = flushed.as_ref().is_some_and(|flushed| flushed.holds.is_some())
        && fleet.servers().all(|server| server.pod.is_none());
    let hibernated = match (&flushed, cluster.spec.hibernate) {
        (Some(flushed), true) if has_stopped => Verdict::yes("Hibernated", &flushed.message),
        (_, true) => Verdict::no("Hibernating", "the servers are stopping"),
        (_, false) => Verdict::no("Awake", "hibernate is not set"),
    };
    let unrestored = restored.clone().filter(|restored| restored.holds != Some(true));
    let ready = refusals.other.unwrap_or_else(|| match &flushed {
        Some(flushed) if is_terminating(cluster) => Verdict::no("Deleting", &flushed.message),
        Some(flushed) => Verdict::no(&hibernated.reason, &flushed.message),
        None => why_not_ready(fleet).or(unrestored).unwrap_or_else(|| {
            Verdict::yes(READY, "the pods are as specified, and every region is served")
        }),
    });
    let available =
        why_unavailable(fleet).unwrap_or_else(|| Verdict::yes(AVAILABLE, "every region is served"));
    let sized = volumes_sized(fleet, refusals.growth);
    let verdicts =
        [(READY, ready), (AVAILABLE, available), (VOLUMES_SIZED, sized), (HIBERNATED, hibernated)];
    let verdicts = verdicts.into_iter().chain(flushed.map(|flushed| (FLUSHED, flushed)));
    let verdicts = verdicts.chain(restored.map(|restored| (RESTORED, restored)));
    let (before, generation) = (cluster.conditions(), cluster.metadata.generation);

    // A master of an earlier spec may have been at another URL.
    let is_current = fleet.hold.is_none() && !fleet.masters.iter().any(Server::is_outdated);
    let found_id = report.filter(|_| is_current).map(|report| report.cluster_id.clone());
    let servers = fleet.region_servers.iter();
    let bound = servers.clone().filter_map(|it| it.claim).filter(|it| claims::is_bound(it));
    let warnings = report.iter().flat_map(|report| &report.health.warnings);
    ClusterStatus {
        conditions: verdicts
            .map(|(kind, verdict)| verdict.condition(kind, before, generation, fleet.found.now))
            .collect(),
        observed_generation: generation,
        cluster_id: cluster.status.as_ref().and_then(|it| it.cluster_id.clone()).or(found_id),
        active_master: fleet
            .masters
            .iter()
            .find(|it| it.is_active_master())
            .map(|it| it.name.clone()),
        replicas: servers.clone().filter(|server| server.pod.is_some()).count() as i32,
        ready_replicas: servers.filter(|server| server.is_up()).count() as i32,
        selector: Some(format!("{},{COMPONENT}={}", names::selector(cluster), Role::RegionServer)),
        volume_size: bound.filter_map(claims::size).max_by_key(|it| bytes(it)).map(str::to_owned),
        warnings: warnings.take(MAX_WARNINGS).cloned().collect(),
    }
}

/// What the user must correct comes first, and then what is under way.
pub(super) fn why_not_ready(fleet: &Fleet) -> Option<Verdict> {
    let wanted = || fleet.servers().filter(|server| server.is_wanted);
    let starting = || {
        let server = wanted().find(|server| !server.is_up())?;
        let uptime = server.standing_pod().and_then(|pod| pods::uptime(pod, fleet.found.now));
        Some(match (uptime.is_some_and(|it| it >= pods::SETTLING), server.is_live()) {
            (false, _) => Verdict::no("Starting", format!("waiting for {}", server.name)),
            (true, None) => why_unavailable(fleet)?,
            (true, Some(_)) => {
                let message = format!("{} runs but does not serve: read its log", server.name);
                Verdict::no("ServerDown", message)
            }
        })
    };
    (fleet.hold.clone())
        .or_else(|| fleet.region_servers.iter().find_map(volume_replacement))
        .or_else(|| wanted().find_map(|server| diagnose(fleet, server)))
        .or_else(|| change_under_way(fleet))
        .or_else(starting)
        .or_else(|| why_unavailable(fleet))
        .or_else(|| fleet.stop_obstacle().map(|obstacle| Verdict::no("Replicating", obstacle)))
}

fn volume_replacement(server: &Server) -> Option<Verdict> {
    let name = Some(&server.name).filter(|_| server.needs_new_volume())?;
    Some(match server.discard_obstacle().filter(|_| server.is_volume_lost()) {
        None => Verdict::no("ReplacingVolume", format!("{name} is getting a new volume")),
        Some(obstacle) => Verdict::no(
            "VolumeNeeded",
            format!(
                "the lost volume of {name} is kept, because {obstacle}: bring it back, or give \
                 it up by deleting its claim"
            ),
        ),
    })
}

fn diagnose(fleet: &Fleet, server: &Server) -> Option<Verdict> {
    let (name, now) = (&server.name, fleet.found.now);
    let pod = server.standing_pod().filter(|_| !server.is_up())?;
    if server.is_stranded() {
        let message = format!(
            "the node {} of {name} is unreachable: bring it back, or delete the Node if it is gone \
             for good",
            pods::node(pod)?
        );
        return Some(Verdict::no("NodeUnreachable", message));
    }
    // This one is about to be replaced, and its failure is not that of the present spec.
    if server.is_outdated() {
        return None;
    }
    let is_stuck =
        pods::uptime(pod, now).is_some_and(|it| it >= pods::SETTLING) && !pods::is_ready(pod);
    if is_stuck && server.role == Role::Master {
        let message =
            format!("{name} has not read the catalog: check storage.endpoint, and its log");
        return Some(Verdict::no("StorageUnreachable", message));
    }
    pods::diagnose(pod, now)
}

fn change_under_way(fleet: &Fleet) -> Option<Verdict> {
    if let Some(extra) = fleet.servers().find(|server| !server.is_wanted) {
        return Some(Verdict::no("ScalingIn", format!("{} is being removed", extra.name)));
    }
    let outdated = fleet.servers().filter(|server| server.is_outdated()).count();
    let total = fleet.servers().count();
    let message = format!("{outdated} of {total} pods are still to be replaced");
    (outdated > 0).then(|| Verdict::no("Updating", message))
}

fn why_unavailable(fleet: &Fleet) -> Option<Verdict> {
    let health = match &fleet.found.report {
        Ok(report) => &report.health,
        Err(cause) => return Some(Verdict::no("NoActiveMaster", cause)),
    };
    let offline = &health.regions_in_transition;
    let problem = offline.iter().find_map(|region| region.problem.as_ref());
    let message = match problem.or(health.warnings.last()) {
        _ if health.servers.is_empty() => "no region server is running".to_owned(),
        _ if offline.is_empty() => return None,
        Some(cause) => format!("{} regions are not served: {cause}", offline.len()),
        None => format!("{} regions are not served yet", offline.len()),
    };
    Some(Verdict::no("RegionsOffline", message))
}

fn volumes_sized(fleet: &Fleet, refusal: Option<String>) -> Verdict {
    let size = &fleet.builder.cluster.spec.region_servers.volume.size;
    let claims = fleet.region_servers.iter().filter(|it| it.is_wanted).filter_map(|it| it.claim);
    let mut small = claims.filter(|claim| claims::size(claim).and_then(bytes) < bytes(size));
    match refusal.as_deref().or(small.clone().find_map(claims::growth_error)) {
        Some(cause) => {
            Verdict::no("CannotGrow", format!("the volumes cannot grow to {size}: {cause}"))
        }
        None if small.next().is_some() => {
            Verdict::no("Growing", format!("not all volumes have {size} yet"))
        }
        None => Verdict::yes(VOLUMES_SIZED, format!("each volume has at least {size}")),
    }
}
