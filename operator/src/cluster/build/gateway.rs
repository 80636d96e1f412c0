//! The gateway. It keeps nothing, so an ordinary Deployment runs it.

use std::collections::BTreeMap;

use kube::ResourceExt;
use serde_json::{Value, json};

use super::Builder;
use super::command::with_settings;
use super::security::TLS_DIRECTORY;
use super::service::service;
use crate::api::Gateway;
use crate::cluster::names::{GRPC_PORT, Role, host};

const COMMAND: &str = "gateway";
const THRIFT_PORT: u16 = 9090;

impl Builder<'_> {
    /// Its Deployment and its Service.
    pub(super) fn gateway(&self, gateway: &Gateway) -> [Value; 2] {
        let (cluster, settings) = (self.cluster.name_any(), &gateway.pods);
        let ports = [Role::Master.client_ports(), vec![("thrift", THRIFT_PORT)]].concat();
        let flags = BTreeMap::from([
            ("advertise", gateway.advertise.clone()),
            ("clients", self.clients()),
            ("tls", TLS_DIRECTORY.to_owned()),
            ("bind", "0.0.0.0".to_owned()),
            ("cluster", format!("{}:{GRPC_PORT}", host(self.cluster, &cluster))),
        ]);
        let mut container = self.container(COMMAND, &ports, settings);
        container["args"] = json!(with_settings(flags, settings));
        container["env"] = json!(settings.env);

        let selector = self.helper_labels(COMMAND);
        let template = self.helper_template(container, COMMAND, settings);
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "spec": {
                "replicas": if self.cluster.spec.hibernate { 0 } else { gateway.replicas },
                "selector": { "matchLabels": selector },
                "template": template,
            },
        });
        let mut service = service(selector, &ports);
        service["spec"]["type"] = json!(gateway.service_type);
        service["metadata"]["annotations"] = json!(gateway.service_annotations);
        [deployment, service]
            .map(|manifest| self.finish(&format!("{cluster}-{COMMAND}"), None, manifest))
    }
}
