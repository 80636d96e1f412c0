//! Reconciles a GrampusBackup, which is a Job, and a GrampusBackupSchedule, which is a CronJob.

use std::time::Duration;

use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;
use kube::runtime::controller::Action;
use serde_json::json;

use crate::api::{BackupStatus, GrampusBackup, GrampusBackupSchedule, GrampusCluster};
use crate::cluster::build::{Builder, SCHEDULE, backup_name, is_applied};
use crate::condition::{READY, Verdict};
use crate::context::{Context, Kind};
use crate::error::{Error, Result};
use crate::jobs::{self, Progress};
use crate::objects::{has_owner_of, is_terminating};

// Jobs are watched, and clusters are read again after these times.
const WHILE_WAITING: Duration = Duration::from_secs(5);
const AT_REST: Duration = Duration::from_secs(30);

pub(crate) async fn reconcile_backup(context: &Context, cached: &GrampusBackup) -> Result<Action> {
    // A Job that was deleted must not run again for a status that the cache has yet to show.
    let namespace = &cached.namespace().unwrap_or_default();
    let backup = context.api::<GrampusBackup>(namespace).get_opt(&cached.name_any()).await?;
    let is_pending = |backup: &GrampusBackup| {
        !is_terminating(backup) && backup.status.as_ref().is_none_or(|it| it.backup.is_none())
    };
    let Some(backup) = &backup.filter(is_pending) else { return Ok(Action::await_change()) };
    let mut status = BackupStatus::default();
    let ready = with_builder(context, namespace, &backup.spec.plan.cluster, async |builder| {
        let job = builder.backup_job(backup);
        Ok(match jobs::run(context, &job, builder.cluster.has_its_tables()).await? {
            None if !builder.cluster.has_its_tables() => Verdict::cluster_unavailable(),
            None | Some(Progress::Running) => Verdict::no("BackingUp", "the Job is copying files"),
            Some(Progress::Failing(cause)) => Verdict::no("BackupFailed", cause),
            Some(Progress::Complete(time)) => {
                let name =
                    backup_name(job["metadata"]["name"].as_str().unwrap_or_default(), backup);
                let message = format!("{} has the backup {name}", backup.spec.plan.url);
                (status.backup, status.completion_time) = (Some(name), Some(time));
                Verdict::yes("Complete", message)
            }
        })
    });
    let ready = ready.await?;
    report(context, backup, backup.status.as_ref(), status, &ready).await
}

pub(crate) async fn reconcile_schedule(
    context: &Context,
    schedule: &GrampusBackupSchedule,
) -> Result<Action> {
    if is_terminating(schedule) {
        return Ok(Action::await_change());
    }
    let (namespace, spec) = (&schedule.namespace().unwrap_or_default(), &schedule.spec);
    let mut status = schedule.status.clone().unwrap_or_default();
    let ready = with_builder(context, namespace, &spec.plan.cluster, async |builder| {
        let manifest = builder.backup_cron_job(schedule);
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        match context.api::<CronJob>(namespace).get_opt(name).await? {
            Some(found) if !has_owner_of(&found, &manifest) => {
                return Err(Error::NameTaken(format!("CronJob {name}")));
            }
            Some(found) if is_applied(&manifest, &json!(found)) => {}
            _ => _ = context.apply(&manifest).await?,
        }
        let failure = review_jobs(context, schedule, &mut status).await?;
        Ok(match failure {
            _ if spec.suspend => Verdict::no("Suspended", "suspend is set"),
            _ if !builder.cluster.has_its_tables() => Verdict::cluster_unavailable(),
            Some(cause) => Verdict::no("BackupFailed", cause),
            None => Verdict::yes("Scheduled", format!("the CronJob {name} takes the backups")),
        })
    });
    let ready = ready.await?;
    report(context, schedule, schedule.status.as_ref(), status, &ready).await
}

/// Notes the newest complete backup, and says why a later one has failed.
async fn review_jobs(
    context: &Context,
    schedule: &GrampusBackupSchedule,
    status: &mut BackupStatus,
) -> Result<Option<String>> {
    let own = ListParams::default().labels(&format!("{SCHEDULE}={}", schedule.name_any()));
    let mut found =
        context.api::<Job>(&schedule.namespace().unwrap_or_default()).list(&own).await?.items;
    found.retain(|job| job.creation_timestamp() >= schedule.creation_timestamp());
    found.sort_by_key(ResourceExt::creation_timestamp);
    let mut failure = None;
    for job in &found {
        match jobs::progress(context, job).await? {
            Progress::Running => {}
            Progress::Failing(cause) => failure = Some(cause),
            Progress::Complete(time) => {
                status.backup = Some(backup_name(&job.name_any(), schedule));
                (status.completion_time, failure) = (Some(time), None);
            }
        }
    }
    Ok(failure)
}

/// The condition `Ready`: what `work` says, or why it could not be done.
async fn with_builder(
    context: &Context,
    namespace: &str,
    name: &str,
    work: impl AsyncFnOnce(Builder<'_>) -> Result<Verdict>,
) -> Result<Verdict> {
    let Some(cluster) = &context.api::<GrampusCluster>(namespace).get_opt(name).await? else {
        return Ok(Verdict::cluster_not_found(name));
    };
    let builder = Builder { cluster, default_image: &context.default_image, account_uid: "" };
    work(builder).await.or_else(|error| error.verdict().ok_or(error))
}

async fn report(
    context: &Context,
    resource: &impl Kind,
    before: Option<&BackupStatus>,
    mut status: BackupStatus,
    ready: &Verdict,
) -> Result<Action> {
    let conditions = before.map_or(&[][..], |before| &before.conditions);
    status.conditions =
        vec![ready.condition(READY, conditions, resource.meta().generation, Timestamp::now())];
    if Some(&status) != before {
        context.set_status(resource, &status).await?;
        context.announce(&resource.object_ref(&()), conditions, ready).await;
    }
    Ok(Action::requeue(if ready.holds == Some(true) { AT_REST } else { WHILE_WAITING }))
}
