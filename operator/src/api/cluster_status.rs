//! The status of a `GrampusCluster`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::conditions;

/// The cluster as the operator last saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    /// `Ready`, `Available`, `VolumesSized`, `Hibernated`, with `restoreFrom` `Restored`, and while
    /// it stops `Flushed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions")]
    pub conditions: Vec<Condition>,

    /// The generation of the spec that this describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// The id of the catalog in the bucket, once a master has been active.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,

    /// The pod of the active master.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active_master: Option<String>,

    /// How many region servers have a pod.
    #[serde(default)]
    pub replicas: i32,

    /// How many of them serve.
    #[serde(default)]
    pub ready_replicas: i32,

    /// Selects their pods, for a HorizontalPodAutoscaler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,

    /// The size of the largest volume. A growth that has failed can be taken back as far as this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub volume_size: Option<String>,

    /// What the active master warns of, such as that no failure would be tolerated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
