//! Reconciles a GrampusCluster: look up, validate, build, decide, apply, and report.

mod apply;
pub mod build;
mod claims;
pub mod decide;
pub mod fleet;
pub mod found;
pub mod names;
pub(crate) mod pods;
pub mod quantity;
mod restore;
mod secrets;
pub mod status;
mod validate;

use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Service, ServiceAccount};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::api::ApiResource;
use kube::runtime::controller::Action;
use kube::{Resource, ResourceExt};

use self::apply::{Applier, is_owned_by};
use self::build::Builder;
use self::decide::{Step, decide};
use self::fleet::Fleet;
use self::status::{HIBERNATED, Refusals};
use crate::api::GrampusCluster;
use crate::condition::{READY, Verdict};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::objects::is_terminating;

/// Holds a deleted cluster until it is flushed.
const FINALIZER: &str = "grampus.io/flush";

// What the master knows cannot be watched, so it is asked again after these times.
const WHILE_CHANGING: Duration = Duration::from_millis(500);
const WHILE_IN_TROUBLE: Duration = Duration::from_secs(3);
const WHILE_READY: Duration = Duration::from_secs(5);
const WHILE_HIBERNATED: Duration = Duration::from_secs(300);

/// What a cluster has besides pods and claims.
pub(crate) fn supporting_kinds() -> [ApiResource; 7] {
    [
        ApiResource::erase::<ServiceAccount>(&()),
        ApiResource::erase::<Role>(&()),
        ApiResource::erase::<RoleBinding>(&()),
        ApiResource::erase::<Service>(&()),
        ApiResource::erase::<ConfigMap>(&()),
        ApiResource::erase::<Deployment>(&()),
        ApiResource::erase::<PodDisruptionBudget>(&()),
    ]
}

pub(crate) async fn reconcile(context: &Context, namespace: &str, name: &str) -> Result<Action> {
    let forget = || {
        context.connections.forget(namespace, name);
        context.metrics.forget(namespace, name);
        Ok(Action::await_change())
    };
    let Some(cluster) = &context.api::<GrampusCluster>(namespace).get_opt(name).await? else {
        return forget();
    };
    // Every pod is being stopped then, and the active master sees the region servers out.
    if context.is_namespace_ending(namespace).await? {
        context.set_finalizer(cluster, FINALIZER, false).await?;
        return forget();
    }
    if !cluster.finalizers().iter().any(|it| it == FINALIZER) {
        context.set_finalizer(cluster, FINALIZER, !is_terminating(cluster)).await?;
        return forget();
    }

    let found = &found::look_up(context, cluster).await?;
    let applier = Applier { context, cluster, found };
    let builder = Builder { cluster, default_image: &context.default_image, account_uid: "" };
    let account = ensure_account(&applier, builder).await;
    let account_uid = account.as_ref().ok().cloned().or_else(|| applier.account()?.uid());
    let builder = Builder { account_uid: account_uid.as_deref().unwrap_or_default(), ..builder };
    let fleet = Fleet::new(builder, found);
    let mut plan = decide(&fleet);
    let mut failure = match account {
        Ok(_) if !is_terminating(cluster) => {
            let certified = secrets::ensure(context, builder).await;
            applier.ensure_only(&fleet.supporting()).await.and(certified).err()
        }
        account => account.err(),
    };
    if failure.is_some() {
        plan.steps.clear();
    }

    let mut growth = None;
    for step in &plan.steps {
        match (applier.take(step).await, step) {
            (Ok(()), Step::Finish) => return forget(),
            (Ok(()), _) => {}
            (Err(error), Step::GrowClaim(_)) if error.verdict().is_some() => {
                growth = Some(error.to_string());
            }
            (Err(error), _) => _ = failure.get_or_insert(error),
        }
    }
    let refusals = Refusals { growth, other: failure.as_ref().and_then(Error::verdict) };
    let is_ready =
        failure.is_none() && !cluster.should_stop() && status::why_not_ready(&fleet).is_none();
    let restored = restore::advance(context, builder, is_ready).await?;
    let status = Some(status::status(&fleet, plan.flushed, restored, refusals));
    let updated = GrampusCluster { status, ..cluster.clone() };
    let delay = report(context, cluster, &updated).await?;
    failure.map_or(Ok(Action::requeue(delay)), Err)
}

/// Returns the uid of the ServiceAccount, which everything else needs for an owner.
async fn ensure_account(applier: &Applier<'_>, builder: Builder<'_>) -> Result<String> {
    let Applier { cluster, found, .. } = *applier;
    // Those of an earlier cluster of this name would answer for this one.
    let stranger = found.pods.iter().find(|pod| !is_owned_by(*pod, cluster));
    match stranger.filter(|_| !cluster.has_started()) {
        _ if is_terminating(cluster) => {
            Ok(applier.account().and_then(|it| it.uid()).unwrap_or_default())
        }
        Some(pod) => Err(Error::NameTaken(format!("Pod {}", pod.name_any()))),
        None => applier.ensure(&builder.service_account()).await,
    }
}

/// Stores the status if it has changed, and says when to look again.
async fn report(
    context: &Context,
    cluster: &GrampusCluster,
    updated: &GrampusCluster,
) -> Result<Duration> {
    let holds = |verdict: &Verdict| verdict.holds == Some(true);
    let Some(ready) = updated.verdict(READY) else { return Ok(WHILE_CHANGING) };
    if updated.status != cluster.status {
        context.set_status(cluster, &updated.status).await?;
        context.announce(&cluster.object_ref(&()), cluster.conditions(), &ready).await;
    }
    let namespace = cluster.namespace().unwrap_or_default();
    context.metrics.set_ready(&namespace, &cluster.name_any(), holds(&ready));
    Ok(match updated.verdict(HIBERNATED) {
        Some(hibernated) if holds(&hibernated) && !is_terminating(cluster) => WHILE_HIBERNATED,
        _ if holds(&ready) => WHILE_READY,
        _ if ready.is_trouble() || ready.reason == restore::RESTORING => WHILE_IN_TROUBLE,
        _ => WHILE_CHANGING,
    })
}
