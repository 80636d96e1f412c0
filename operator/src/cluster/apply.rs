//! Makes the changes that were built and decided.

use grampus_client::ErrorKind;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::runtime::events::EventType;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::FINALIZER;
use super::build::is_applied;
use super::decide::Step;
use super::found::Found;
use super::names::{self, ZONE};
use crate::api::GrampusCluster;
use crate::context::{Context, kind_of};
use crate::error::{Error, Result};
use crate::objects::is_terminating;

pub(super) struct Applier<'a> {
    pub context: &'a Context,
    pub cluster: &'a GrampusCluster,
    pub found: &'a Found,
}

pub(super) fn is_owned_by(object: &impl Resource, cluster: &GrampusCluster) -> bool {
    object.owner_references().iter().any(|owner| Some(&owner.uid) == cluster.metadata.uid.as_ref())
}

fn is_named_by(object: &DynamicObject, manifest: &Value) -> bool {
    object.types.as_ref().is_some_and(|types| manifest["kind"] == types.kind)
        && manifest["metadata"]["name"] == object.name_any()
}

impl Applier<'_> {
    /// The servers' ServiceAccount, as it was found.
    pub fn account(&self) -> Option<&DynamicObject> {
        let name = names::account(self.cluster);
        let account = json!({ "kind": "ServiceAccount", "metadata": { "name": name } });
        self.found.supporting.iter().find(|object| is_named_by(object, &account))
    }

    /// Applies a manifest if the object differs from it, and returns the object's uid.
    pub async fn ensure(&self, manifest: &Value) -> Result<String> {
        let (kind, namespace) = (kind_of(manifest), self.cluster.namespace().unwrap_or_default());
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        match self.found.supporting.iter().find(|object| is_named_by(object, manifest)) {
            Some(object) if is_terminating(object) || is_applied(manifest, &json!(object)) => {
                return Ok(object.uid().unwrap_or_default());
            }
            Some(_) => {}
            // It may be ours, with its labels taken off.
            None => match self.context.api_of(&kind, &namespace).get_metadata_opt(name).await? {
                Some(object) if !is_owned_by(&object, self.cluster) => {
                    return Err(Error::NameTaken(format!("{} {name}", kind.kind)));
                }
                _ => {}
            },
        }
        Ok(self.context.apply(manifest).await?.uid().unwrap_or_default())
    }

    /// Ensures these, and deletes the cluster's other supporting objects.
    pub async fn ensure_only(&self, manifests: &[Value]) -> Result<()> {
        for manifest in manifests {
            self.ensure(manifest).await?;
        }
        for object in self.found.supporting.iter().filter(|it| is_owned_by(*it, self.cluster)) {
            if !is_terminating(object) && !manifests.iter().any(|it| is_named_by(object, it)) {
                self.context.delete(&kind_of(&json!(object)), object.meta(), None).await?;
            }
        }
        Ok(())
    }

    pub async fn take(&self, step: &Step<'_>) -> Result<()> {
        let (context, cluster) = (self.context, self.cluster);
        let pods = &ApiResource::erase::<Pod>(&());
        let (reason, note) = match step {
            Step::Create(manifest) => return context.create(manifest).await,
            Step::SetZone(pod, zone) => {
                return context
                    .patch(*pod, json!({ "metadata": { "annotations": { ZONE: zone } } }))
                    .await;
            }
            Step::MarkClaim(claim, metadata) => {
                return context.patch(*claim, json!({ "metadata": metadata })).await;
            }
            Step::Drain(server) => {
                return match context.connections.admin(cluster).await?.drain_server(server).await {
                    Err(error) if *error.kind() == ErrorKind::DeadlineExceeded => Ok(()),
                    result => Ok(result?),
                };
            }
            Step::Finish => return self.finish().await,
            Step::Recommission(server) => {
                context.connections.admin(cluster).await?.recommission_server(server).await?;
                ("Recommissioned", format!("{} takes regions again", server.host))
            }
            Step::StopPod(pod, why) => {
                context.delete(pods, pod.meta(), None).await?;
                ("StoppingPod", format!("stopping {}: {why}", pod.name_any()))
            }
            Step::ForgetPod(pod) => {
                context.delete(pods, pod.meta(), Some(0)).await?;
                ("RemovedPod", format!("removed {}: its node is out of reach", pod.name_any()))
            }
            Step::GrowClaim(claim) => {
                let size = &cluster.spec.region_servers.volume.size;
                let patch = json!({ "spec": { "resources": { "requests": { "storage": size } } } });
                context.patch(*claim, patch).await?;
                ("GrowingVolume", format!("asked for {size} for {}", claim.name_any()))
            }
            Step::DeleteClaim(claim, why) => {
                let claims = ApiResource::erase::<PersistentVolumeClaim>(&());
                context.delete(&claims, claim.meta(), None).await?;
                ("DeletedVolume", format!("deleted the claim {}: {why}", claim.name_any()))
            }
        };
        context.record(&cluster.object_ref(&()), EventType::Normal, reason, note).await;
        Ok(())
    }

    /// Kubernetes collects the rest once both of its owners are gone.
    async fn finish(&self) -> Result<()> {
        let leases = self.context.api::<Lease>(&self.cluster.namespace().unwrap_or_default());
        let own = ListParams::default().labels(&names::lease_selector(self.cluster));
        leases.delete_collection(&Default::default(), &own).await?;
        if let Some(account) = self.account() {
            self.context.delete(&kind_of(&json!(account)), account.meta(), None).await?;
        }
        self.context.set_finalizer(self.cluster, FINALIZER, false).await.map(drop)
    }
}
