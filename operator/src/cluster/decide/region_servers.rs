//! The steps for region servers and their volumes.

use grampus_client::ClusterHealth;
use k8s_openapi::api::core::v1::PersistentVolumeClaim as Claim;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{OUTDATED, Step, UNWANTED};
use crate::cluster::build::{is_applied, log_replicas};
use crate::cluster::fleet::{Fleet, Server};
use crate::cluster::found::Node;
use crate::cluster::names::{IN_SERVICE, NODE, ZONE};
use crate::cluster::quantity::bytes;
use crate::cluster::{claims, pods};
use crate::objects::{has_revision, is_terminating};

const NEW_VOLUME: &str = "its volume is to be replaced";

/// All that disturbs no serving pod, and so is done at any time.
pub(super) fn keep<'a>(fleet: &Fleet<'a>, steps: &mut Vec<Step<'a>>) {
    for server in &fleet.region_servers {
        match server.claim.filter(|claim| !is_terminating(*claim)) {
            Some(claim) => match reason_to_delete(fleet, server, claim) {
                Some(why) => steps.push(Step::DeleteClaim(claim, why)),
                None => {
                    steps.extend(mark_claim(fleet, server, claim));
                    steps.extend(grow_claim(fleet, server, claim));
                    steps.extend(start(server));
                }
            },
            None if server.claim.is_none() && server.is_wanted && fleet.hold.is_none() => {
                steps.push(Step::Create(fleet.builder.claim(&server.name)));
                steps.extend(start(server));
            }
            None => {}
        }
        steps.extend(set_zone(server));
        steps.extend(stop_if_down(server));
    }
}

fn reason_to_delete(fleet: &Fleet, server: &Server, claim: &Claim) -> Option<&'static str> {
    if !server.is_wanted && server.pod.is_none() && server.is_discardable() {
        Some(UNWANTED)
    } else if server.is_volume_lost() && server.is_discardable() {
        Some("it is lost, and all that it held is safe elsewhere")
    } else if !claims::is_bound(claim) && !has_revision(claim, &fleet.builder.claim(&server.name)) {
        Some("it has no volume yet, and its settings have changed")
    } else {
        None
    }
}

/// A server that is to go, or whose volume is, runs again only if a log needs that volume.
fn start<'a>(server: &Server<'a>) -> Option<Step<'a>> {
    let is_staying = server.is_wanted && !server.is_volume_lost();
    let is_due = server.pod.is_none() && (is_staying || server.discard_obstacle().is_some());
    server.manifest.clone().filter(|_| is_due).map(Step::Create)
}

fn stop_if_down<'a>(server: &Server<'a>) -> Option<Step<'a>> {
    let pod = server.standing_pod().filter(|_| server.is_down())?;
    let why = match server.claim {
        Some(claim) if is_terminating(claim) => NEW_VOLUME,
        _ if !server.is_wanted && server.is_discardable() => UNWANTED,
        _ if server.is_outdated() => OUTDATED,
        _ => return None,
    };
    Some(Step::StopPod(pod, why))
}

/// Where nodes have no zone, each is one, so that a log's replicas are at least on different nodes.
fn set_zone<'a>(server: &Server<'a>) -> Option<Step<'a>> {
    let pod = server.standing_pod().filter(|pod| !pod.annotations().contains_key(ZONE))?;
    let zone = match server.node() {
        Some(Node::Present { zone: Some(zone), .. }) => zone,
        _ => pods::node(pod)?,
    };
    Some(Step::SetZone(pod, zone.to_owned()))
}

fn is_in_service(server: &Server) -> bool {
    server.claim.is_some_and(|claim| claim.annotations().contains_key(IN_SERVICE))
}

fn mark_claim<'a>(fleet: &Fleet, server: &Server, claim: &'a Claim) -> Option<Step<'a>> {
    let has_joined = server.is_up() && server.health().is_some_and(|it| !it.is_draining);
    let is_in_service = server.is_wanted && (has_joined || is_in_service(server));
    let last_node = claim.annotations().get(NODE).map(String::as_str);
    let metadata = json!({
        "ownerReferences": fleet.builder.owners(),
        "annotations": {
            IN_SERVICE: is_in_service.then_some("true"),
            NODE: server.pod.and_then(pods::node).or(last_node),
        },
    });
    let present: Value = json!(claim.metadata);
    (!is_applied(&metadata, &present)).then_some(Step::MarkClaim(claim, metadata))
}

/// This also takes back a request that has not been met, if the spec has.
fn grow_claim<'a>(fleet: &Fleet, server: &Server, claim: &'a Claim) -> Option<Step<'a>> {
    let wanted = bytes(&fleet.builder.cluster.spec.region_servers.volume.size)?;
    let (requested, capacity) =
        (bytes(claims::requested(claim)?)?, bytes(claims::capacity(claim)?)?);
    let is_due = wanted > requested || wanted < requested && wanted > capacity;
    (server.is_wanted && is_due).then_some(Step::GrowClaim(claim))
}

/// Drains servers, and stops at most one that serves.
pub(super) fn change<'a>(fleet: &Fleet<'a>, steps: &mut Vec<Step<'a>>) {
    let Some(health) = fleet.health() else { return };
    for server in fleet.region_servers.iter().filter(|it| it.is_wanted && !is_in_service(it)) {
        let drained = server.health().filter(|health| health.is_draining);
        steps.extend(drained.map(|health| Step::Recommission(&health.server)));
    }
    retire_strangers(fleet, health, steps);

    // The masters go first: they may have to lower the number of a log's replicas.
    let is_settled = |it: &Server| it.is_wanted && it.is_steady() && !it.is_outdated();
    let is_steady = |it: &Server| if it.is_wanted { it.is_steady() } else { !it.is_stopping() };
    let replicas = log_replicas(fleet.builder.cluster);
    if !fleet.masters.iter().all(is_settled)
        || !fleet.region_servers.iter().all(is_steady)
        || health.servers.iter().any(|server| server.log_replicas_wanted != replicas)
    {
        return;
    }
    let extras = fleet.region_servers.iter().filter(|server| !server.is_wanted);
    let next = match extras.clone().any(|server| server.pod.is_some()) {
        true => drain(extras, steps).map(|server| (server, UNWANTED)),
        false => {
            fleet.region_servers.iter().rev().find_map(|server| match server.needs_new_volume() {
                true => Some((server, NEW_VOLUME)),
                false => server.is_outdated().then_some((server, OUTDATED)),
            })
        }
    };
    if let Some((server, why)) = next.filter(|_| fleet.stop_obstacle().is_none()) {
        steps.extend(server.standing_pod().map(|pod| Step::StopPod(pod, why)));
    }
}

/// Drains all at once, so that no region moves twice. Returns one that is empty.
fn drain<'a, 'b>(
    extras: impl Iterator<Item = &'b Server<'a>>,
    steps: &mut Vec<Step<'a>>,
) -> Option<&'b Server<'a>> {
    let mut empty = None;
    // The mark goes before the drain comes, so that scaling out again undoes it.
    for server in extras.filter(|server| !is_in_service(server)) {
        match server.health() {
            Some(it) if it.is_draining && it.regions == 0 && it.log_replicas_held == 0 => {
                empty = Some(server);
            }
            Some(it) => steps.push(Step::Drain(&it.server)),
            None => {}
        }
    }
    empty
}

/// The master would wait for ever for servers that were removed while down, or that belonged to an
/// adopted cluster.
fn retire_strangers<'a>(fleet: &Fleet, health: &'a ClusterHealth, steps: &mut Vec<Step<'a>>) {
    let is_ours = |host: &str| fleet.region_servers.iter().any(|server| server.host == host);
    let stopped = health.stopped_servers.iter();
    let strangers = stopped.filter(|it| !it.is_draining && !is_ours(&it.server.host));
    steps.extend(strangers.map(|stranger| Step::Drain(&stranger.server)));
}
