//! What can be asked of any Kubernetes object, and how it compares with its manifest.

use kube::{Resource, ResourceExt};
use serde_json::Value;

use crate::cluster::names::REVISION;

/// Whether it has been deleted, and waits for its finalizers or its end.
pub(crate) fn is_terminating(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

/// Whether it was made from just this manifest.
pub(crate) fn has_revision(object: &impl Resource, manifest: &Value) -> bool {
    let revision = object.annotations().get(REVISION).map(String::as_str);
    revision == manifest["metadata"]["annotations"][REVISION].as_str()
}

/// Whether it has the first owner that this manifest names.
pub(crate) fn has_owner_of(object: &impl Resource, manifest: &Value) -> bool {
    let owner = &manifest["metadata"]["ownerReferences"][0]["uid"];
    object.owner_references().iter().any(|it| *owner == it.uid)
}
