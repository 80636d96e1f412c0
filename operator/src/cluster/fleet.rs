//! Each server as it should be, as Kubernetes has it, and as the active master knows it.

use std::collections::BTreeSet;

use grampus_client::{ClusterHealth, ServerHealth};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::Value;

use super::build::Builder;
use super::found::{Found, Node, Report};
use super::names::{LOST, NODE, Role, host};
use super::validate::validate;
use super::{claims, pods, quantity};
use crate::condition::Verdict;
use crate::objects::{has_revision, is_terminating};

/// The servers of a cluster.
pub struct Fleet<'a> {
    pub(super) builder: Builder<'a>,
    pub(super) found: &'a Found,
    /// Why no pod can be made.
    pub(super) hold: Option<Verdict>,
    pub(super) masters: Vec<Server<'a>>,
    pub(super) region_servers: Vec<Server<'a>>,
}

/// A server that the spec asks for, or of which a pod or a claim is left.
pub(super) struct Server<'a> {
    pub role: Role,
    pub name: String,
    pub host: String,
    pub is_wanted: bool,
    /// Its pod as it should be, unless there is a hold.
    pub manifest: Option<Value>,
    pub pod: Option<&'a Pod>,
    pub claim: Option<&'a PersistentVolumeClaim>,
    found: &'a Found,
}

impl<'a> Fleet<'a> {
    /// Matches what was found to the spec.
    pub fn new(builder: Builder<'a>, found: &'a Found) -> Self {
        let (cluster, credentials) = (builder.cluster, validate(builder.cluster, found));
        // Claims that an earlier cluster has left are not this one's until it has its catalog.
        let claims = if cluster.has_started() { &found.claims[..] } else { &[] };
        let servers = |role: Role| {
            let names =
                found.pods.iter().map(Pod::name_any).chain(claims.iter().map(|it| it.name_any()));
            let mut ordinals: BTreeSet<_> =
                names.filter_map(|it| role.ordinal(cluster, &it)).collect();
            ordinals.extend(0..role.replicas(cluster));
            let server = |ordinal| {
                let name = role.name(cluster, ordinal);
                let claim = claims.iter().find(|claim| claim.name_any() == name);
                let size = claim.and_then(claims::size_at_start);
                let size =
                    quantity::bytes(size.unwrap_or(&cluster.spec.region_servers.volume.size));
                let build = |credentials| builder.pod(role, &name, credentials, size.unwrap_or(0));
                Server {
                    role,
                    host: host(cluster, &name),
                    is_wanted: ordinal < role.replicas(cluster),
                    manifest: credentials.as_deref().ok().map(build),
                    pod: found.pods.iter().find(|pod| pod.name_any() == name),
                    claim,
                    name,
                    found,
                }
            };
            ordinals.into_iter().map(server).collect()
        };
        let (masters, region_servers) = (servers(Role::Master), servers(Role::RegionServer));
        Self { builder, found, hold: credentials.err(), masters, region_servers }
    }

    /// The manifests of all but the ServiceAccount, pods and claims.
    pub fn supporting(&self) -> Vec<Value> {
        let [masters, region_servers] = [&self.masters, &self.region_servers]
            .map(|servers| servers.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
        self.builder.supporting(&masters, &region_servers)
    }

    pub(super) fn servers(&self) -> impl Iterator<Item = &Server<'a>> + Clone {
        self.masters.iter().chain(&self.region_servers)
    }

    pub(super) fn health(&self) -> Option<&'a ClusterHealth> {
        self.found.report.as_ref().ok().map(|report| &report.health)
    }

    /// Why no serving region server may be stopped now.
    pub(super) fn stop_obstacle(&self) -> Option<&'a str> {
        let Some(health) = self.health() else { return Some("no master answers") };
        health.servers.iter().find_map(|server| server.stop_obstacle.as_deref())
    }
}

impl<'a> Server<'a> {
    fn now(&self) -> Timestamp {
        self.found.now
    }

    fn report(&self) -> Option<&'a Report> {
        self.found.report.as_ref().ok()
    }

    /// What the active master says of it, if it is a live region server.
    pub fn health(&self) -> Option<&'a ServerHealth> {
        self.report()?.health.servers.iter().find(|it| it.server.host == self.host)
    }

    pub fn is_active_master(&self) -> bool {
        self.report().and_then(|it| it.masters.first()).is_some_and(|it| it.host == self.host)
    }

    /// Whether the active master counts it as live. `None` if no master answers.
    pub fn is_live(&self) -> Option<bool> {
        let is_master = self.report()?.masters.iter().any(|master| master.host == self.host);
        Some(is_master || self.health().is_some())
    }

    /// Its pod, unless that is on its way out.
    pub fn standing_pod(&self) -> Option<&'a Pod> {
        self.pod.filter(|pod| !is_terminating(*pod))
    }

    pub fn is_stopping(&self) -> bool {
        self.pod.is_some_and(is_terminating)
    }

    /// Kubernetes and the active master agree that it serves.
    pub fn is_up(&self) -> bool {
        self.standing_pod().is_some_and(pods::is_ready) && self.is_live() == Some(true)
    }

    /// It is up, and not just between two crashes.
    pub fn is_steady(&self) -> bool {
        self.is_up() && self.pod.is_some_and(|pod| pods::recent_exit(pod, self.now()).is_none())
    }

    /// It surely does not serve, so that stopping its pod costs nothing.
    pub fn is_down(&self) -> bool {
        let Some(pod) = self.pod.filter(|pod| pods::uptime(pod, self.now()).is_some()) else {
            return true;
        };
        match self.is_live() {
            Some(is_live) => !is_live,
            // Region servers serve on without a master.
            None => self.role == Role::Master && !pods::is_ready(pod),
        }
    }

    pub fn is_outdated(&self) -> bool {
        self.pod.zip(self.manifest.as_ref()).is_some_and(|(pod, it)| !has_revision(pod, it))
    }

    pub fn node(&self) -> Option<&'a Node> {
        self.found.nodes.get(pods::node(self.pod?)?)
    }

    /// No kubelet is there to run its pod, or to stop it.
    pub fn is_stranded(&self) -> bool {
        matches!(self.node(), Some(Node::Deleted | Node::Present { is_unreachable: true, .. }))
    }

    /// A user says that its volume is gone, or the volume's node is and no other can take the pod.
    pub fn is_volume_lost(&self) -> bool {
        let Some(annotations) = self.claim.map(ResourceExt::annotations) else { return false };
        let last_node = annotations.get(NODE).and_then(|name| self.found.nodes.get(name));
        annotations.get(LOST).is_some_and(|word| word == "true")
            || last_node == Some(&Node::Deleted)
                && self.pod.and_then(pods::why_unschedulable).is_some()
    }

    pub fn needs_new_volume(&self) -> bool {
        self.is_volume_lost() || self.claim.is_some_and(is_terminating)
    }

    /// Why a log still needs its volume although the server is down.
    pub fn discard_obstacle(&self) -> Option<&'a str> {
        let stopped = self.report()?.health.stopped_servers.iter();
        stopped
            .filter(|it| it.server.host == self.host)
            .find_map(|it| it.discard_obstacle.as_deref())
    }

    /// Whether the active master says that its volume may go.
    pub fn is_discardable(&self) -> bool {
        self.is_live() == Some(false) && self.discard_obstacle().is_none()
    }
}
