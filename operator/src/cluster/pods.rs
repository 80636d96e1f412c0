//! What a Pod says of its server, and of why that does not run.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod, PodCondition};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::names::CONTAINER;
use crate::condition::Verdict;

/// How long a server must run before its earlier failures, or its start, are over.
pub(super) const SETTLING: Duration = Duration::from_secs(30);

fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

fn container(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.iter().flatten().find(|it| it.name == CONTAINER)
}

pub(super) fn node(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

pub(crate) fn is_ready(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

/// The kubelet has given it up, as after an eviction or a node's shutdown.
pub(super) fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|it| it.phase.as_deref()), Some("Failed" | "Succeeded"))
}

/// For how long its server has been running, if it is.
pub(super) fn uptime(pod: &Pod, now: Timestamp) -> Option<Duration> {
    let running = container(pod)?.state.as_ref()?.running.as_ref()?;
    let since = running.started_at.as_ref().map_or(now, |time| time.0);
    Some(now.duration_since(since).try_into().unwrap_or_default())
}

/// How its server last ended, unless it has run well since.
pub(super) fn recent_exit(pod: &Pod, now: Timestamp) -> Option<&ContainerStateTerminated> {
    let container = container(pod).filter(|_| uptime(pod, now).is_none_or(|it| it < SETTLING))?;
    [&container.state, &container.last_state]
        .into_iter()
        .flatten()
        .find_map(|it| it.terminated.as_ref())
}

/// Why the scheduler finds no node for it.
pub(super) fn why_unschedulable(pod: &Pod) -> Option<&str> {
    let scheduled = condition(pod, "PodScheduled").filter(|it| it.status == "False")?;
    Some(scheduled.message.as_deref().unwrap_or_default())
}

/// Why its server does not run, if the pod knows.
pub(super) fn diagnose(pod: &Pod, now: Timestamp) -> Option<Verdict> {
    let name = pod.name_any();
    if let Some(cause) = why_unschedulable(pod) {
        return Some(Verdict::no("Unschedulable", format!("no node can run {name}: {cause}")));
    }
    if let Some(waiting) = container(pod)?.state.as_ref().and_then(|it| it.waiting.as_ref()) {
        let reason = waiting.reason.as_deref().unwrap_or_default();
        if reason.contains("Image") {
            let image = &container(pod)?.image;
            let advice = "correct image or imagePullSecrets";
            let message = format!("{name} cannot get the image {image}: {advice}");
            return Some(Verdict::no("ImageUnavailable", message));
        } else if reason.starts_with("CreateContainer") {
            let cause = waiting.message.as_deref().unwrap_or(reason);
            return Some(Verdict::no("ServerFailing", format!("{name} cannot start: {cause}")));
        }
    }
    let exit = recent_exit(pod, now)?;
    let (reason, advice) = match exit.exit_code {
        _ if exit.reason.as_deref() == Some("OOMKilled") => {
            ("OutOfMemory", "raise its memory limit")
        }
        2 => ("InvalidSettings", "correct settings"),
        10 => ("AccessDenied", "correct the credentials, or what they may do in the bucket"),
        11 => ("BucketNotFound", "create the bucket, or correct storage.url"),
        12 => ("PrefixInUse", "give storage.url a prefix of its own, or set storage.adoptFrom"),
        _ => ("ServerFailing", "read its log"),
    };
    let (code, cause) = (exit.exit_code, last_words(exit.message.as_deref().unwrap_or_default()));
    Some(Verdict::no(reason, format!("{advice}: {name} has exited with code {code}: {cause}")))
}

/// The termination message is the end of the log, in which one line names the cause.
pub(crate) fn last_words(log: &str) -> &str {
    let cause = |line| str::strip_prefix(line, "grampus: ").or(line.strip_prefix("error: "));
    log.lines().rev().find_map(cause).or(log.lines().last()).unwrap_or("it gave no cause")
}
