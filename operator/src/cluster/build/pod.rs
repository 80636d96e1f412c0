//! A server's pod, at the restricted level of pod security.

use kube::ResourceExt;
use serde_json::{Value, json};

use super::command::{DATA_DIRECTORY, DEFAULT_MEMORY_MIB, POD_DIRECTORY};
use super::security::add_volume;
use super::service::SERVER;
use super::{Builder, fingerprint};
use crate::api::PodSettings;
use crate::cluster::names::{self, COMPONENT, CONTAINER, INSTANCE, REACHABLE, Role, ZONE};

/// The image has no list of users. This is the usual one for "not root".
const USER: u32 = 65532;
/// A server gives up on a clean stop after 120 s.
const GRACE_SECONDS: u32 = 130;
/// When all pods are deleted at once, as with their namespace, the active master stays for region
/// servers that have said that they are stopping. This is their time to say so.
const MASTER_NOTICE_SECONDS: u32 = 10;

impl Builder<'_> {
    /// The pod of a server. Whatever changes this has the server restarted, so nothing in it
    /// depends on how many servers there are, beyond the number of a log's replicas.
    pub fn pod(&self, role: Role, name: &str, credentials: &str, volume_bytes: u64) -> Value {
        let spec = &self.cluster.spec;
        let settings = match role {
            Role::Master => &spec.masters.pods,
            Role::RegionServer => &spec.region_servers.pods,
        };
        let mut container = self.container(&role.to_string(), &role.ports(), settings);
        container["args"] = json!(self.arguments(role, name, settings, volume_bytes));
        container["env"] = json!(self.environment(settings));
        container["livenessProbe"] = json!({
            "httpGet": { "path": "/healthz", "port": "http" },
            "initialDelaySeconds": 60,
            "timeoutSeconds": 5,
            "failureThreshold": 6,
        });
        let mut pod = self.template(container, self.labels(Some(role)), settings);
        (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        pod["spec"]["serviceAccountName"] = json!(names::account(self.cluster));
        pod["spec"]["terminationGracePeriodSeconds"] = json!(GRACE_SECONDS);
        pod["metadata"]["labels"][SERVER] = json!(name);
        // A pod takes these in when it starts, and never again.
        let identity = json!([credentials, self.account_uid, spec.service_account_annotations]);
        let identity = fingerprint(identity.to_string().as_bytes());
        pod["metadata"]["annotations"]["grampus.io/identity"] = json!(identity);
        match role {
            Role::Master => {
                pod["metadata"]["labels"][REACHABLE] = json!("true");
                pod["spec"]["containers"][0]["lifecycle"] =
                    json!({ "preStop": { "sleep": { "seconds": MASTER_NOTICE_SECONDS } } });
            }
            Role::RegionServer => mount_volumes(name, &mut pod["spec"]),
        }
        self.finish(name, Some(role), pod)
    }

    /// The labels of a Deployment's or a Job's pods, which do not say that the operator manages them.
    pub(super) fn helper_labels(&self, command: &str) -> Value {
        let cluster = self.cluster.name_any();
        json!({ "app.kubernetes.io/name": "grampus", INSTANCE: cluster, COMPONENT: command })
    }

    /// The template of such pods, which never call the API server.
    pub(super) fn helper_template(
        &self,
        container: Value,
        command: &str,
        settings: &PodSettings,
    ) -> Value {
        let labels = self.helper_labels(command);
        let mut template = self.template(container, labels.clone(), settings);
        template["spec"]["automountServiceAccountToken"] = json!(false);
        for (key, value) in labels.as_object().into_iter().flatten() {
            template["metadata"]["labels"][key] = value.clone();
        }
        template
    }

    /// What every pod has. It prefers other nodes and zones than the pods with the labels `peers`.
    fn template(&self, container: Value, peers: Value, settings: &PodSettings) -> Value {
        let mut pod = json!({
            "metadata": { "labels": settings.labels, "annotations": settings.annotations },
            "spec": {
                "containers": [container],
                "imagePullSecrets": self.cluster.spec.image_pull_secrets,
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": USER,
                    "runAsGroup": USER,
                    "fsGroup": USER,
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": { "type": "RuntimeDefault" },
                },
            },
        });
        self.mount_certificate(&mut pod["spec"]);
        Self::schedule(peers, settings, &mut pod["spec"]);
        pod
    }

    /// What every container has, which runs `grampus COMMAND`.
    pub(super) fn container(
        &self,
        command: &str,
        ports: &[(&str, u16)],
        settings: &PodSettings,
    ) -> Value {
        let spec = &self.cluster.spec;
        let port = |(name, port): &(&str, u16)| json!({ "name": name, "containerPort": port });
        let resources = settings.resources.as_ref();
        json!({
            "name": CONTAINER,
            "image": spec.image.as_deref().unwrap_or(self.default_image),
            "imagePullPolicy": spec.image_pull_policy,
            "command": ["grampus", command],
            "ports": ports.iter().map(port).collect::<Vec<_>>(),
            "resources": resources.map_or_else(|| default_resources(command), |it| json!(it)),
            "readinessProbe": {
                "httpGet": { "path": "/readyz", "port": "http" },
                "periodSeconds": 1,
                "timeoutSeconds": 2,
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": { "drop": ["ALL"] },
            },
        })
    }

    /// Nodes are kept apart by affinity, since the scheduler ignores all spread constraints on a
    /// node that has no zone.
    fn schedule(peers: Value, settings: &PodSettings, spec: &mut Value) {
        let peers = json!({ "matchLabels": peers });
        spec["nodeSelector"] = json!(settings.node_selector);
        spec["tolerations"] = json!(settings.tolerations);
        spec["priorityClassName"] = json!(settings.priority_class_name);
        spec["affinity"] = json!(settings.affinity);
        if spec["affinity"]["podAntiAffinity"].is_null() {
            let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": peers });
            spec["affinity"]["podAntiAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
                json!([{ "weight": 100, "podAffinityTerm": term }]);
        }
        spec["topologySpreadConstraints"] = match &settings.topology_spread_constraints {
            Some(constraints) => json!(constraints),
            None => json!([{
                "topologyKey": "topology.kubernetes.io/zone",
                "maxSkew": 1,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": peers,
            }]),
        };
    }
}

fn default_resources(command: &str) -> Value {
    let memory = format!("{DEFAULT_MEMORY_MIB}Mi");
    let (cpu, request, limit) = match command == Role::RegionServer.to_string() {
        true => ("250m", &*memory, &*memory),
        false => ("50m", "128Mi", "512Mi"),
    };
    json!({ "requests": { "cpu": cpu, "memory": request }, "limits": { "memory": limit } })
}

fn mount_volumes(claim: &str, spec: &mut Value) {
    let zone = json!({ "fieldPath": format!("metadata.annotations['{ZONE}']") });
    let data = json!({ "name": "data", "persistentVolumeClaim": { "claimName": claim } });
    add_volume(spec, data, json!({ "name": "data", "mountPath": DATA_DIRECTORY }));
    let items = json!([{ "path": "zone", "fieldRef": zone }]);
    let pod = json!({ "name": "pod", "downwardAPI": { "items": items } });
    add_volume(spec, pod, json!({ "name": "pod", "mountPath": POD_DIRECTORY, "readOnly": true }));
}
