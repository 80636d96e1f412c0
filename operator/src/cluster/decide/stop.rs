//! Hibernation and deletion: the region servers stop while the masters still run, which flushes
//! every region and closes every log. The masters stop once the status records how that went.

use std::time::Duration;

use serde_json::json;

use super::{Step, keep_masters, region_servers};
use crate::cluster::fleet::{Fleet, Server};
use crate::cluster::status::FLUSHED;
use crate::condition::{Verdict, find};
use crate::objects::is_terminating;

/// How long regions that are offline may take to open, so that they can be flushed.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(150);
/// How long all of it may take.
const PATIENCE: Duration = Duration::from_secs(300);

/// Adds the next steps, and returns the condition `Flushed`.
pub(super) fn decide<'a>(fleet: &Fleet<'a>, steps: &mut Vec<Step<'a>>) -> Verdict {
    let cluster = fleet.builder.cluster;
    let stored = find(cluster.conditions(), FLUSHED);
    if let Some(outcome) = stored.map(Verdict::of).filter(|it| it.holds.is_some()) {
        finish(fleet, outcome.holds == Some(true), steps);
        return outcome;
    }
    if !cluster.has_started() {
        return Verdict::yes("NeverStarted", "the cluster has never served");
    }
    let since = stored.map_or(fleet.found.now, |it| it.last_transition_time.0);
    let waited = fleet.found.now.duration_since(since).try_into().unwrap_or(Duration::ZERO);
    let has_pods = fleet.region_servers.iter().any(|server| server.pod.is_some());
    match obstacle(fleet) {
        None if !has_pods => Verdict::yes("Flushed", "every write is in the bucket"),
        Some(obstacle) if waited >= PATIENCE => {
            let message = format!("the volumes may hold writes that the bucket lacks: {obstacle}");
            Verdict::no("TimedOut", message)
        }
        obstacle => {
            flush(fleet, obstacle.is_none() || waited >= RECOVERY_PATIENCE, steps);
            let message = obstacle.unwrap_or_else(|| "the region servers are stopping".to_owned());
            Verdict::new(None, "Flushing", message)
        }
    }
}

/// Why the bucket may not have every write.
fn obstacle(fleet: &Fleet) -> Option<String> {
    let Some(health) = fleet.health() else { return Some("no master answers".to_owned()) };
    let open = health.servers.first().map(|it| format!("the log of {} is open", it.server.host));
    open.or_else(|| health.stopped_servers.iter().find_map(|it| it.discard_obstacle.clone()))
}

fn flush<'a>(fleet: &Fleet<'a>, is_done_waiting: bool, steps: &mut Vec<Step<'a>>) {
    keep_masters(fleet, steps);
    let Some(health) = fleet.health() else { return };
    if is_done_waiting || health.regions_in_transition.is_empty() {
        stop_all(&fleet.region_servers, steps);
    } else if !fleet.region_servers.iter().any(Server::is_stopping) {
        // What a crashed server has left in its log is flushed only by a recovery.
        region_servers::keep(fleet, steps);
    }
}

fn stop_all<'a>(servers: &[Server<'a>], steps: &mut Vec<Step<'a>>) {
    let pods = servers.iter().filter_map(Server::standing_pod);
    steps.extend(pods.map(|pod| Step::StopPod(pod, "the cluster is stopping")));
}

fn finish<'a>(fleet: &Fleet<'a>, is_flushed: bool, steps: &mut Vec<Step<'a>>) {
    stop_all(&fleet.region_servers, steps);
    stop_all(&fleet.masters, steps);
    if !is_terminating(fleet.builder.cluster) || fleet.servers().any(|it| it.pod.is_some()) {
        return;
    }
    let claims = fleet.servers().filter_map(|it| it.claim).filter(|it| !is_terminating(*it));
    let last_steps = claims.filter_map(|claim| match is_flushed {
        true => Some(Step::DeleteClaim(claim, "the cluster is flushed and deleted")),
        // Without owners it outlives the cluster, and the next of that name recovers from it.
        false if claim.metadata.owner_references.is_none() => None,
        false => Some(Step::MarkClaim(claim, json!({ "ownerReferences": null }))),
    });
    steps.extend(last_steps);
    if steps.is_empty() {
        steps.push(Step::Finish);
    }
}
