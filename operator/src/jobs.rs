//! Runs a Job, and says how it is doing.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ApiResource, ListParams};
use kube::{Resource, ResourceExt};
use serde_json::Value;

use crate::cluster::pods;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::objects::{has_owner_of, has_revision};

pub(crate) enum Progress {
    Running,
    /// It has failed at least once. The text says why, and whether it goes on trying.
    Failing(String),
    Complete(Time),
}

/// Creates the Job if it is absent and `may_start`. One that is failing is replaced when its
/// manifest changes, since that may be the correction. `None` if there is no Job.
pub(crate) async fn run(
    context: &Context,
    manifest: &Value,
    may_start: bool,
) -> Result<Option<Progress>> {
    let [namespace, name] =
        ["namespace", "name"].map(|it| manifest["metadata"][it].as_str().unwrap_or_default());
    let Some(job) = context.api::<Job>(namespace).get_opt(name).await? else {
        if may_start {
            context.create(manifest).await?;
        }
        return Ok(may_start.then_some(Progress::Running));
    };
    if !has_owner_of(&job, manifest) {
        return Err(Error::NameTaken(format!("Job {name}")));
    }
    let progress = progress(context, &job).await?;
    if matches!(progress, Progress::Failing(_)) && !has_revision(&job, manifest) {
        context.delete(&ApiResource::erase::<Job>(&()), job.meta(), None).await?;
        return Ok(None);
    }
    Ok(Some(progress))
}

pub(crate) async fn progress(context: &Context, job: &Job) -> Result<Progress> {
    let (name, status) = (job.name_any(), job.status.clone().unwrap_or_default());
    if let Some(time) = status.completion_time {
        return Ok(Progress::Complete(time));
    }
    if status.failed.unwrap_or(0) == 0 {
        return Ok(Progress::Running);
    }
    let own = format!("batch.kubernetes.io/controller-uid={}", job.uid().unwrap_or_default());
    let api = context.api::<Pod>(&job.namespace().unwrap_or_default());
    let mut pods = api.list(&ListParams::default().labels(&own)).await?.items;
    pods.sort_by_key(ResourceExt::creation_timestamp);
    let cause = pods.into_iter().filter_map(last_words).next_back();
    let has_given_up =
        status.conditions.iter().flatten().any(|it| it.type_ == "Failed" && it.status == "True");
    let outlook =
        if has_given_up { "has given up, and starts anew if you delete it" } else { "tries again" };
    let cause = cause.unwrap_or_else(|| "its pod was stopped".to_owned());
    Ok(Progress::Failing(format!("the Job {name} {outlook}: {cause}")))
}

fn last_words(pod: Pod) -> Option<String> {
    let log = pod.status?.container_statuses?.pop()?.state?.terminated?.message?;
    Some(pods::last_words(&log).to_owned())
}
