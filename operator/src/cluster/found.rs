//! All that is known of a cluster at one moment, and how it is looked up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::try_join_all;
use grampus_client::{ClusterHealth, ServerName};
use k8s_openapi::api::core::v1::{self as core, PersistentVolumeClaim, Pod, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, ListParams, TypeMeta};
use kube::{Api, ResourceExt};

use super::names::{self, COMPONENT, NODE, Role, ZONE};
use super::status::AVAILABLE;
use super::{pods, supporting_kinds};
use crate::api::GrampusCluster;
use crate::context::Context;
use crate::error::Result;
use crate::objects::is_terminating;

/// A region that is only being moved is served again within this time.
const MOVE_TIME: Duration = Duration::from_secs(1);

/// What Kubernetes and the active master say.
#[derive(Clone, Debug)]
pub struct Found {
    /// The operator's time.
    pub now: Timestamp,
    /// The cluster's pods.
    pub pods: Vec<Pod>,
    /// Its claims.
    pub claims: Vec<PersistentVolumeClaim>,
    /// Its objects of the other kinds.
    pub supporting: Vec<DynamicObject>,
    /// The Secret that it names, if there is one.
    pub secret: Option<Secret>,
    /// The nodes on which a decision may depend, as far as the operator may read them.
    pub nodes: BTreeMap<String, Node>,
    /// The active master's word, or why there is none.
    pub report: Result<Report, String>,
    /// For how long there has been none.
    pub unanswered_for: Duration,
}

/// The state of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// There is no such Node.
    Deleted,
    /// There is one.
    Present {
        /// Its zone's label.
        zone: Option<String>,
        /// Kubernetes no longer hears from its kubelet.
        is_unreachable: bool,
    },
}

/// What the active master says.
#[derive(Clone, Debug)]
pub struct Report {
    /// The catalog's id.
    pub cluster_id: String,
    /// The active master, and then the standbys.
    pub masters: Vec<ServerName>,
    /// The region servers and regions.
    pub health: ClusterHealth,
}

pub(super) async fn look_up(context: &Context, cluster: &GrampusCluster) -> Result<Found> {
    let namespace = &cluster.namespace().unwrap_or_default();
    let own = &ListParams::default().labels(&names::selector(cluster));
    let list = async |kind: ApiResource| {
        let mut objects = context.api_of(&kind, namespace).list(own).await?.items;
        let types = TypeMeta { api_version: kind.api_version, kind: kind.kind };
        objects.iter_mut().for_each(|object| object.types = Some(types.clone()));
        Ok(objects)
    };
    let secret = async {
        let Some(name) = &cluster.spec.storage.credentials_secret else { return Ok(None) };
        context.api::<Secret>(namespace).get_opt(name).await
    };
    let (pods, claims) = (context.api::<Pod>(namespace), context.api(namespace));
    let supporting = try_join_all(supporting_kinds().map(list));
    let (pods, claims, supporting, secret) =
        tokio::try_join!(pods.list(own), claims.list(own), supporting, secret)?;

    // The master is asked last, so that its word is no older than the pods that it is about.
    let (pods, claims) = (pods.items, claims.items);
    let is_master = |pod: &&Pod| pod.labels().get(COMPONENT) == Some(&Role::Master.to_string());
    let is_running = |pod: &Pod| pods::uptime(pod, Timestamp::now()).is_some();
    let report = match pods.iter().filter(is_master).any(is_running) {
        true => ask(context, cluster).await.map_err(|error| error.to_string()),
        false => Err("no master is running".to_owned()),
    };
    let unanswered_for = context.connections.note_answer(cluster, report.is_ok());

    let mut node_names = BTreeSet::new();
    for pod in &pods {
        let lacks_zone = !is_master(&pod) && !pod.annotations().contains_key(ZONE);
        if lacks_zone || !pods::is_ready(pod) || is_terminating(pod) {
            let claim =
                claims.iter().find(|it: &&PersistentVolumeClaim| it.name_any() == pod.name_any());
            let last_node = claim.and_then(|claim| claim.annotations().get(NODE));
            node_names.extend(pods::node(pod).or(last_node.map(String::as_str)));
        }
    }
    let nodes =
        try_join_all(node_names.into_iter().map(|name| look_up_node(context, name))).await?;
    let (nodes, supporting) = (nodes.into_iter().flatten().collect(), supporting.concat());
    let now = Timestamp::now();
    Ok(Found { now, pods, claims, supporting, secret, nodes, report, unanswered_for })
}

async fn ask(context: &Context, cluster: &GrampusCluster) -> grampus_client::Result<Report> {
    let admin = context.connections.admin(cluster).await?;
    let mut health = admin.cluster_health().await?;
    let was_available = cluster.verdict(AVAILABLE).is_some_and(|it| it.holds == Some(true));
    if was_available && !health.regions_in_transition.is_empty() {
        // The balancer's moves and a table's splits are no outage.
        let before = health.regions_in_transition;
        let before: BTreeSet<_> = before.iter().map(|region| region.info.id()).collect();
        tokio::time::sleep(MOVE_TIME).await;
        health = admin.cluster_health().await?;
        health.regions_in_transition.retain(|region| before.contains(&region.info.id()));
    }
    let status = admin.cluster_status().await?;
    let masters = [vec![status.master], status.standby_masters].concat();
    Ok(Report { cluster_id: status.cluster_id, masters, health })
}

async fn look_up_node(context: &Context, name: &str) -> Result<Option<(String, Node)>> {
    let node = match Api::<core::Node>::all(context.client.clone()).get_opt(name).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => return Ok(None),
        result => result?,
    };
    let node = node.map_or(Node::Deleted, |node| {
        let mut conditions = node.status.iter().flat_map(|it| it.conditions.iter().flatten());
        Node::Present {
            zone: node.labels().get("topology.kubernetes.io/zone").cloned(),
            is_unreachable: conditions.any(|it| it.type_ == "Ready" && it.status == "Unknown"),
        }
    });
    Ok(Some((name.to_owned(), node)))
}
