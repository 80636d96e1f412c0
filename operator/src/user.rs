//! Reconciles a GrampusUser: their Secret, and their grants.

use std::collections::BTreeMap;
use std::time::Duration;

use grampus_client::{Actions, ErrorKind, Grant, Scope, TableName};
use grampus_model::{DEFAULT_NAMESPACE, Identity};
use grampus_tls::now_seconds;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::{Resource, ResourceExt};
use serde_json::json;

use crate::api::{GrampusCluster, GrampusUser, UserGrant, UserStatus};
use crate::certificates::{Authorities, files_of};
use crate::cluster::names;
use crate::condition::{READY, Verdict};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::objects::is_terminating;

/// Holds a deleted resource until its user's grants are revoked.
const FINALIZER: &str = "grampus.io/revoke";

// Grants and tables cannot be watched, so they are read again after these times.
const WHILE_WAITING: Duration = Duration::from_secs(3);
const AT_REST: Duration = Duration::from_secs(30);

pub(crate) async fn reconcile(context: &Context, user: &GrampusUser) -> Result<Action> {
    // Nothing may be granted for a spec that has changed since it was cached.
    let namespace = user.namespace().unwrap_or_default();
    let user = context.api::<GrampusUser>(&namespace).get_opt(&user.name_any()).await?;
    let Some(user) = &user else { return Ok(Action::await_change()) };
    let cluster = context.api::<GrampusCluster>(&namespace).get_opt(&user.spec.cluster).await?;
    let cluster = cluster.filter(|cluster| !is_terminating(cluster));
    let is_deleted = is_terminating(user);
    let is_held = cluster.as_ref().is_some_and(GrampusCluster::has_started)
        && (!is_deleted || user.finalizers().iter().any(|it| it == FINALIZER))
        && !context.is_namespace_ending(&namespace).await?;
    if context.set_finalizer(user, FINALIZER, is_held).await? || is_deleted && !is_held {
        return Ok(Action::await_change());
    }

    let before = user.status.clone().unwrap_or_default();
    let mut scopes = before.scopes.clone();
    let ready = match &cluster {
        None => Verdict::cluster_not_found(&user.spec.cluster),
        Some(cluster) => match converge(context, cluster, user, &mut scopes).await {
            Ok(Verdict { holds: Some(true), .. }) if is_deleted => {
                context.set_finalizer(user, FINALIZER, false).await?;
                return Ok(Action::await_change());
            }
            Ok(verdict) => verdict,
            Err(Error::Grampus(it)) if it.is_retryable() => Verdict::no("ClusterUnavailable", it),
            Err(Error::Grampus(error)) => Verdict::no("Refused", error),
            Err(error) => error.verdict().ok_or(error)?,
        },
    };
    let generation = user.metadata.generation;
    let conditions = vec![ready.condition(READY, &before.conditions, generation, Timestamp::now())];
    let status = UserStatus { conditions, observed_generation: generation, scopes };
    if status != before {
        context.set_status(user, &status).await?;
        if ready.reason != "Updating" {
            context.announce(&user.object_ref(&()), &before.conditions, &ready).await;
        }
    }
    Ok(Action::requeue(if ready.holds == Some(true) { AT_REST } else { WHILE_WAITING }))
}

/// `scopes` are those in which the operator may have granted. One is stored before its grant is
/// made, so that none is forgotten.
async fn converge(
    context: &Context,
    cluster: &GrampusCluster,
    user: &GrampusUser,
    scopes: &mut Vec<String>,
) -> Result<Verdict> {
    let (name, is_deleted) = (user.name_any(), is_terminating(user));
    if !cluster.has_started() {
        return Ok(Verdict::cluster_unavailable());
    }
    // A revocation must not wait for a Secret that cannot be made.
    let credentials =
        if is_deleted { Ok(String::new()) } else { certify(context, cluster, user).await };
    let declared = declared(if is_deleted { &[] } else { &user.spec.grants })?;
    let admin = context.connections.admin(cluster).await?;
    let mut held = admin.grants(Scope::Cluster).await?;
    held.retain(|grant| grant.grantee == name);
    for Grant { scope, .. } in held.iter().filter(|grant| !declared.contains_key(&grant.scope)) {
        if is_deleted || scopes.contains(&scope.to_string()) {
            admin.revoke(&name, scope.clone()).await?;
        }
    }
    let stored = std::mem::replace(scopes, declared.keys().map(Scope::to_string).collect());
    if scopes.iter().any(|scope| !stored.contains(scope)) {
        return Ok(Verdict::no("Updating", "the grants are being made"));
    }
    let mut missing = None;
    for (scope, actions) in declared {
        if held.iter().any(|grant| (&grant.scope, grant.actions) == (&scope, actions)) {
            continue;
        }
        use ErrorKind::{NamespaceNotFound, NoSuchFamily, TableNotFound};
        match admin.grant(&name, actions, scope).await {
            Err(it) if [NamespaceNotFound, TableNotFound, NoSuchFamily].contains(it.kind()) => {
                missing.get_or_insert(it);
            }
            result => result?,
        }
    }
    Ok(match (credentials?, missing) {
        (_, Some(error)) => Verdict::no("ScopeNotFound", format!("a grant waits, since {error}")),
        (credentials, None) => Verdict::yes("Ready", credentials),
    })
}

/// Grants in the same scope add up.
fn declared(grants: &[UserGrant]) -> Result<BTreeMap<Scope, Actions>> {
    let mut all = BTreeMap::<_, Actions>::new();
    for UserGrant { actions, namespace, table, family, .. } in grants {
        let in_namespace =
            |name| TableName::new(namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE), name);
        let scope = match (namespace, table.as_deref().map(in_namespace).transpose()?, family) {
            (_, Some(table), Some(family)) => Scope::Family(table, family.clone().into()),
            (_, Some(table), None) => Scope::Table(table),
            (Some(namespace), None, _) => Scope::Namespace(namespace.clone()),
            (None, None, _) => Scope::Cluster,
        };
        let sum = all.entry(scope).or_default();
        *sum = *sum | actions.parse()?;
    }
    Ok(all)
}

/// Keeps the user's Secret, and says where their certificate is.
async fn certify(
    context: &Context,
    cluster: &GrampusCluster,
    user: &GrampusUser,
) -> Result<String> {
    if cluster.spec.security.certificate_secret.is_some() {
        return Ok("the certificate must come from the cluster's own authority".to_owned());
    }
    let secrets = context.api::<Secret>(&user.namespace().unwrap_or_default());
    let kept = secrets.get_opt(&names::authority(cluster)).await?;
    let authorities = Authorities::read(&files_of(kept.as_ref()), now_seconds());
    let authorities = authorities.ok_or_else(|| Error::Unusable(Verdict::cluster_unavailable()))?;
    let name = format!("{}-credentials", user.name_any());
    let present = secrets.get_opt(&name).await?;
    let identity = Identity::new(&user.name_any(), &user.spec.groups)?;
    let files = authorities.certify(&files_of(present.as_ref()), &identity, &[])?;
    let owners = [user.controller_owner_ref(&())];
    let metadata =
        json!({ "name": name, "namespace": user.namespace(), "ownerReferences": owners });
    let manifest =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": files });
    context.put_secret(present.as_ref(), manifest).await?;
    Ok(format!("the certificate is in the Secret {name}"))
}
