//! What the reconcilers share, and every write that they make to the API server.

use std::fmt::Debug;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{Namespace, ObjectReference, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::GroupVersionKind;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cluster::build::is_applied;
use crate::condition::{READY, Verdict, find};
use crate::connections::Connections;
use crate::error::{Error, Result};
use crate::metrics::Metrics;
use crate::objects::{has_owner_of, is_terminating};

/// The operator's name as a manager of fields, and in Events.
const MANAGER: &str = "grampus-operator";

pub(crate) struct Context {
    pub client: Client,
    pub default_image: String,
    pub metrics: Metrics,
    pub connections: Connections,
    recorder: Recorder,
}

/// A kind of resource that is known when compiling, and lives in a namespace.
pub(crate) trait Kind:
    Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Debug
{
}

impl<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Debug> Kind for K {}

/// The kind that a manifest names.
pub(crate) fn kind_of(manifest: &Value) -> ApiResource {
    let text = |field: &str| manifest[field].as_str().unwrap_or_default();
    let (group, version) = text("apiVersion").split_once('/').unwrap_or(("", text("apiVersion")));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, text("kind")))
}

impl Context {
    pub fn new(client: Client, default_image: String, metrics: Metrics) -> Self {
        let recorder = Recorder::new(client.clone(), MANAGER.into());
        let connections = Connections::new(client.clone());
        Self { client, default_image, metrics, connections, recorder }
    }

    pub fn api<K: Kind>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }

    pub fn api_of(&self, kind: &ApiResource, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), namespace, kind)
    }

    /// Kubernetes then deletes everything itself, perhaps with the operator's permissions.
    pub async fn is_namespace_ending(&self, namespace: &str) -> Result<bool> {
        let found = Api::<Namespace>::all(self.client.clone()).get_metadata(namespace).await?;
        Ok(is_terminating(&found))
    }

    fn write(&self, verb: &str, kind: &ApiResource, object: &ObjectMeta) -> Api<DynamicObject> {
        tracing::debug!(object.namespace, object.name, "{verb} {}", kind.kind);
        self.metrics.count_write(verb, &kind.kind);
        self.api_of(kind, object.namespace.as_deref().unwrap_or_default())
    }

    pub async fn apply(&self, manifest: &Value) -> Result<DynamicObject> {
        let object: DynamicObject = serde_json::from_value(manifest.clone())?;
        let api = self.write("apply", &kind_of(manifest), object.meta());
        let parameters = PatchParams::apply(MANAGER).force();
        Ok(api.patch(&object.name_any(), &parameters, &Patch::Apply(manifest)).await?)
    }

    /// For what is never changed as a whole, and must not take the place of another's.
    pub async fn create(&self, manifest: &Value) -> Result<()> {
        let (kind, object) = (kind_of(manifest), serde_json::from_value(manifest.clone())?);
        let api = self.write("create", &kind, DynamicObject::meta(&object));
        let parameters = PostParams { field_manager: Some(MANAGER.into()), dry_run: false };
        match api.create(&parameters, &object).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {
                Err(Error::NameTaken(format!("{} {}", kind.kind, object.name_any())))
            }
            result => Ok(result.map(drop)?),
        }
    }

    /// Creates a Secret, or replaces the data of the one that was read, unless that has changed
    /// since. So of two operators that make a key at the same time, one fails.
    pub async fn put_secret(&self, present: Option<&Secret>, mut manifest: Value) -> Result<()> {
        let Some(present) = present else { return self.create(&manifest).await };
        if !has_owner_of(present, &manifest) {
            return Err(Error::NameTaken(format!("Secret {}", present.name_any())));
        }
        if json!(present.data) == manifest["data"] && is_applied(&manifest, &json!(present)) {
            return Ok(());
        }
        let gone = present.data.iter().flat_map(|data| data.keys());
        if let Value::Object(data) = &mut manifest["data"] {
            gone.for_each(|name| _ = data.entry(name).or_insert(Value::Null));
        }
        manifest["metadata"]["resourceVersion"] = json!(present.resource_version());
        self.patch(present, manifest).await
    }

    /// A merge patch of this very object, and not of a later one of its name.
    pub async fn patch<K: Kind>(&self, object: &K, mut patch: Value) -> Result<()> {
        patch["metadata"]["uid"] = json!(object.uid());
        let api = self.write("patch", &ApiResource::erase::<K>(&()), object.meta());
        let parameters = PatchParams::apply(MANAGER);
        Ok(api.patch(&object.name_any(), &parameters, &Patch::Merge(patch)).await.map(drop)?)
    }

    /// Deletes an object unless it has changed since it was read.
    pub async fn delete(
        &self,
        kind: &ApiResource,
        object: &ObjectMeta,
        grace_period_seconds: Option<u32>,
    ) -> Result<()> {
        let unchanged = Preconditions {
            uid: object.uid.clone(),
            resource_version: object.resource_version.clone(),
        };
        let parameters = DeleteParams { grace_period_seconds, ..DeleteParams::background() };
        let (api, name) = (self.write("delete", kind, object), object.name.as_deref());
        Ok(api
            .delete(name.unwrap_or_default(), &parameters.preconditions(unchanged))
            .await
            .map(drop)?)
    }

    /// Adds or removes a finalizer. False if that was not needed.
    pub async fn set_finalizer<K: Kind>(
        &self,
        object: &K,
        name: &str,
        is_on: bool,
    ) -> Result<bool> {
        let mut finalizers = object.finalizers().to_vec();
        if finalizers.iter().any(|it| it == name) == is_on {
            return Ok(false);
        }
        finalizers.retain(|it| it != name);
        finalizers.extend(is_on.then(|| name.to_owned()));
        let metadata =
            json!({ "finalizers": finalizers, "resourceVersion": object.resource_version() });
        self.patch(object, json!({ "metadata": metadata })).await.map(|()| true)
    }

    /// Replaces the status, unless the resource has changed since it was read.
    pub async fn set_status<K: Kind>(&self, object: &K, status: &impl Serialize) -> Result<()> {
        let manifest = json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": { "resourceVersion": object.resource_version() },
            "status": status,
        });
        let api = self.write("status", &ApiResource::erase::<K>(&()), object.meta());
        let (parameters, patch) = (PatchParams::apply(MANAGER).force(), Patch::Apply(manifest));
        Ok(api.patch_status(&object.name_any(), &parameters, &patch).await.map(drop)?)
    }

    /// Records an Event if the reason of `Ready` is new.
    pub async fn announce(&self, about: &ObjectReference, before: &[Condition], ready: &Verdict) {
        if find(before, READY).is_none_or(|before| before.reason != ready.reason) {
            let kind = if ready.is_trouble() { EventType::Warning } else { EventType::Normal };
            self.record(about, kind, &ready.reason, ready.message.clone()).await;
        }
    }

    /// Logs something and records it as an Event, which may be lost.
    pub async fn record(
        &self,
        about: &ObjectReference,
        kind: EventType,
        reason: &str,
        note: String,
    ) {
        tracing::info!(namespace = about.namespace, name = about.name, reason, "{note}");
        // The recorder merges Events of one reason and action, and keeps only the first one's note.
        let action = note[..note.floor_char_boundary(128)].to_owned();
        let reason = reason.to_owned();
        let event = Event { type_: kind, reason, note: Some(note), action, secondary: None };
        self.metrics.count_write("create", "Event");
        if let Err(error) = self.recorder.publish(&event, about).await {
            tracing::warn!("cannot record an Event: {}", Error::from(error));
        }
    }
}
