//! `GrampusCluster`: its spec, and the rules for changing that.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::LocalObjectReference;
use kube::CustomResource;
use kube::core::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{built_in, rule};
use super::{ClusterStatus, PodSettings, RestoreFrom};

/// The cluster as it should be.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "grampus.io",
    version = "v1alpha1",
    kind = "GrampusCluster",
    doc = "Masters and region servers that keep their tables under one prefix of a bucket.",
    namespaced,
    category = "grampus",
    status = "ClusterStatus",
    annotation("helm.sh/resource-policy", "keep"),
    validation = name_rule(),
    validation = url_rule(),
    validation = size_rule(),
    scale(
        spec_replicas_path = ".spec.regionServers.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    ),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Servers", type_ = "integer", json_path = ".spec.regionServers.replicas"),
    printcolumn(name = "Serving", type_ = "integer", json_path = ".status.readyReplicas"),
    printcolumn(name = "Master", type_ = "string", json_path = ".status.activeMaster"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Storage", type_ = "string", json_path = ".spec.storage.url", priority = 1),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message",
        priority = 1
    )
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// Where the tables are kept.
    pub storage: Storage,

    /// Starts with the tables of a backup, and is Ready once they are all there. This is done once,
    /// and replaces no table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restore_from: Option<RestoreFrom>,

    /// The masters, of which one is active.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub masters: Masters,

    /// The region servers.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub region_servers: RegionServers,

    /// Serves the whole cluster at one address, the Service NAME-gateway: for Thrift, and for HBase
    /// and gRPC clients outside Kubernetes. `{}` is enough for `kubectl port-forward`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Gateway>,

    /// Who is let in. Between themselves the servers always use mutual TLS.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub security: Security,

    /// Flushes everything and stops every pod. The volumes and Services stay.
    #[serde(default)]
    pub hibernate: bool,

    /// The servers' image. By default it is the operator's, and follows its upgrades.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^\S+$"))]
    pub image: Option<String>,

    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["Always", "IfNotPresent", "Never"]))]
    pub image_pull_policy: Option<String>,

    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "built_in::<Vec<LocalObjectReference>>")]
    pub image_pull_secrets: Vec<LocalObjectReference>,

    /// Annotations for the servers' ServiceAccount, such as `eks.amazonaws.com/role-arn`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub service_account_annotations: BTreeMap<String, String>,
}

/// An object store that speaks S3 and enforces conditional writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// `s3://BUCKET/PREFIX`. The bucket must exist, and the prefix must be empty or be adopted.
    /// This cannot be changed once the cluster has started there.
    #[schemars(length(max = 1024), regex(pattern = r"^s3://[A-Za-z0-9._-]+(/[^/\s]+)*/?$"))]
    pub url: String,

    /// The store's URL, unless it is AWS S3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^https?://\S+$"))]
    pub endpoint: Option<String>,

    /// The bucket's region, unless it is `us-east-1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^[A-Za-z0-9._-]+$"))]
    pub region: Option<String>,

    /// A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. Changing them restarts the
    /// servers, one at a time. Without a Secret, the pods' own identity is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    pub credentials_secret: Option<String>,

    /// Takes over a prefix that belongs to the GrampusCluster `NAMESPACE/NAME`, which may be a
    /// deleted one of this name, or to `standalone`. Stop that owner first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = r"^(standalone|[a-z0-9-]+/[a-z0-9-]+)$"))]
    pub adopt_from: Option<String>,
}

/// Who is let into a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Security {
    /// What clients must show. `Open` takes them with TLS or without, and `Encrypted` only with it.
    /// `Authenticated` needs a certificate, such as a GrampusUser's, and enforces grants. A change
    /// restarts the servers, one at a time.
    pub clients: Clients,

    /// A Secret with `ca.crt`, `tls.crt` and `tls.key`, in place of the operator's authority.
    /// The certificate needs the organization `grampus:servers`, the name `*.NAMESPACE.svc`, and
    /// both server and client usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    pub certificate_secret: Option<String>,
}

/// What clients must show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the schema is a plain enum only without them")]
pub enum Clients {
    #[default]
    Open,
    Encrypted,
    Authenticated,
}

/// The masters of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Masters {
    /// How many there are.
    #[schemars(range(min = 1, max = 9))]
    pub replicas: i32,

    /// Their pods.
    #[serde(flatten)]
    pub pods: PodSettings,
}

impl Default for Masters {
    fn default() -> Self {
        Self { replicas: 2, pods: PodSettings::default() }
    }
}

/// The region servers of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RegionServers {
    /// How many there are, which `kubectl scale` sets. Fewer than three tolerate no failure.
    #[schemars(range(min = 1, max = 1000))]
    pub replicas: i32,

    /// Each one's volume, for write-ahead logs and the disk cache.
    #[schemars(extend("default" = {}))]
    pub volume: Volume,

    /// Their pods.
    #[serde(flatten)]
    pub pods: PodSettings,
}

impl Default for RegionServers {
    fn default() -> Self {
        Self { replicas: 3, volume: Volume::default(), pods: PodSettings::default() }
    }
}

/// The gateway of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Gateway {
    /// How many pods it has.
    #[schemars(range(min = 0, max = 100))]
    pub replicas: i32,

    /// The host name by which HBase and gRPC clients reach it, such as a load balancer's.
    #[schemars(length(max = 253), regex(pattern = r"^[A-Za-z0-9._:-]+$"))]
    pub advertise: String,

    /// The type of its Service. Unless `security.clients` is `Authenticated`, whoever reaches that
    /// can read and change every table.
    #[schemars(extend("enum" = ["ClusterIP", "LoadBalancer"]))]
    pub service_type: String,

    /// Annotations for its Service, such as those that keep a load balancer internal.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub service_annotations: BTreeMap<String, String>,

    /// Its pods.
    #[serde(flatten)]
    pub pods: PodSettings,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            replicas: 1,
            advertise: "localhost".to_owned(),
            service_type: "ClusterIP".to_owned(),
            service_annotations: BTreeMap::new(),
            pods: PodSettings::default(),
        }
    }
}

/// The volume of a region server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Volume {
    /// Its size, at least 2Gi. Volumes grow if their class allows it, and never shrink.
    #[schemars(length(max = 16), regex(pattern = r"^[0-9]+(\.[0-9]+)?[MGT]i?$"))]
    #[schemars(extend("x-kubernetes-validations" = [
        rule("!quantity(self).isLessThan(quantity('2Gi'))", "the least is 2Gi")
    ]))]
    pub size: String,

    /// Its StorageClass, if not the default one. A change applies only to new volumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
}

impl Default for Volume {
    fn default() -> Self {
        Self { size: "10Gi".to_owned(), storage_class_name: None }
    }
}

/// `NAME-regionserver-999` must be a Service's name, which has at most 63 characters.
fn name_rule() -> Rule {
    Rule::new("self.metadata.name.matches('^[a-z]([a-z0-9-]{0,44}[a-z0-9])?$')").message(
        "the name must have at most 46 lower-case letters, digits and hyphens, and start with a \
         letter, because Services are named after it",
    )
}

/// A mistyped URL can be corrected for as long as nothing is stored there.
fn url_rule() -> Rule {
    Rule::new(
        "!has(oldSelf.status) || !has(oldSelf.status.clusterId) || \
         self.spec.storage.url == oldSelf.spec.storage.url",
    )
    .message("this cannot be changed once the cluster has started")
    .field_path(".spec.storage.url")
}

fn size_rule() -> Rule {
    let is_at_least = |size| {
        format!("!quantity(self.spec.regionServers.volume.size).isLessThan(quantity({size}))")
    };
    Rule::new(format!(
        "!has(oldSelf.status) || !has(oldSelf.status.volumeSize) || {} || {}",
        is_at_least("oldSelf.spec.regionServers.volume.size"),
        is_at_least("oldSelf.status.volumeSize"),
    ))
    .message("volumes cannot shrink")
    .field_path(".spec.regionServers.volume.size")
}
