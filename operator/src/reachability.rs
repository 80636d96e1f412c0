//! Takes a dead master out of the clients' Service within seconds.
//!
//! The pod of a dead node stays ready for most of a minute, since nobody is left to probe it. So
//! the Service also selects a label, which every master starts with, and which is switched off
//! while the operator cannot connect to that master but can to another. Every replica of
//! the operator does this, because its leader may have died with that node.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::cluster::names::{COMPONENT, HTTP_PORT, INSTANCE, MANAGED, REACHABLE, Role};
use crate::cluster::pods::is_ready;
use crate::context::Context;
use crate::objects::is_terminating;

const INTERVAL: Duration = Duration::from_millis(500);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(500);
const PATCH_TIMEOUT: Duration = Duration::from_secs(2);
/// How many probes in a row a master may miss.
const MAX_MISSES: u32 = 2;

/// The masters whose label is to change, with its new value. Each comes with its misses in a row.
pub fn changes<'a>(masters: &[(&'a Pod, u32)]) -> Vec<(&'a Pod, bool)> {
    let cluster = |pod: &'a Pod| (&pod.metadata.namespace, pod.labels().get(INSTANCE));
    let change = |&(pod, misses): &(&'a Pod, u32)| {
        // If none answers, the fault may be the operator's own, and readiness is left to decide.
        let has_stand_in = masters.iter().any(|&(other, misses)| {
            cluster(other) == cluster(pod) && misses == 0 && is_ready(other)
        });
        let is_in = pod.labels().get(REACHABLE).is_some_and(|value| value == "true");
        let should_be_in = match is_in {
            true => misses <= MAX_MISSES || !has_stand_in || !is_ready(pod),
            false => misses == 0 || !has_stand_in,
        };
        (is_in != should_be_in).then_some((pod, should_be_in))
    };
    masters.iter().filter_map(change).collect()
}

pub(crate) async fn run(context: &Context, pods: Api<Pod>) {
    let (masters, writer) = reflector::store::<Pod>();
    let selector = format!("{MANAGED},{COMPONENT}={}", Role::Master);
    let events = watcher(pods, watcher::Config::default().labels(&selector)).default_backoff();
    let probe = async {
        let mut misses = BTreeMap::<_, u32>::new();
        loop {
            let mut pods = masters.state();
            pods.retain(|pod| !is_terminating(&**pod));
            let answers = join_all(pods.iter().map(|pod| answers(pod))).await;
            let count = |(pod, has_answered): (&Pod, bool)| {
                let before = misses.get(&pod.uid()).copied().unwrap_or_default();
                if has_answered { 0 } else { before.saturating_add(1) }
            };
            let pods = pods.iter().map(|pod| &**pod);
            let counts: Vec<_> = pods.clone().zip(answers).map(count).collect();
            let probed: Vec<_> = pods.zip(counts).collect();
            misses = probed.iter().map(|(pod, misses)| (pod.uid(), *misses)).collect();
            for (pod, is_reachable) in changes(&probed) {
                label(context, pod, is_reachable).await;
            }
            sleep(INTERVAL).await;
        }
    };
    tokio::join!(events.reflect(writer).for_each(async |_| ()), probe);
}

async fn answers(pod: &Pod) -> bool {
    let address = pod.status.as_ref().and_then(|it| it.pod_ip.as_ref()?.parse::<IpAddr>().ok());
    let Some(address) = address else { return false };
    matches!(timeout(CONNECT_TIMEOUT, TcpStream::connect((address, HTTP_PORT))).await, Ok(Ok(_)))
}

async fn label(context: &Context, pod: &Pod, is_reachable: bool) {
    let (namespace, name) = (pod.namespace(), pod.name_any());
    let patch = json!({ "metadata": { "labels": { REACHABLE: is_reachable.to_string() } } });
    match timeout(PATCH_TIMEOUT, context.patch(pod, patch)).await {
        Ok(Ok(())) => tracing::info!(namespace, name, is_reachable, "relabelled a master"),
        Ok(Err(error)) => tracing::warn!(namespace, name, "cannot relabel a master: {error}"),
        Err(_) => tracing::warn!(namespace, name, "cannot relabel a master in time"),
    }
}
