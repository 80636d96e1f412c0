//! The Jobs that take and restore backups. They run where the masters may, and with their identity.

use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::Builder;
use super::security::TLS_DIRECTORY;
use crate::api::{BackupPlan, GrampusBackup, GrampusBackupSchedule, PodSettings, RestoreFrom};
use crate::cluster::names::{self, GRPC_PORT, host};

/// The label of a schedule's Jobs, which has its name.
pub const SCHEDULE: &str = "grampus.io/schedule";

/// The name of the backup that a Job takes. The uid keeps apart those of other namespaces, and of
/// earlier resources.
pub fn backup_name(job: &str, resource: &impl Resource) -> String {
    format!("{job}-{:.8}", resource.uid().unwrap_or_default())
}

/// A pod that follows a failed one has the same name for its backup.
fn backup_arguments(plan: &BackupPlan, resource: &impl Resource) -> Vec<String> {
    let name = format!("--name={}", backup_name("$(JOB)", resource));
    let tables = plan.tables.iter().map(|table| format!("--table={table}"));
    [plan.url.clone(), name, "--if-absent".to_owned()].into_iter().chain(tables).collect()
}

impl Builder<'_> {
    /// The Job of a GrampusBackup.
    pub fn backup_job(&self, backup: &GrampusBackup) -> Value {
        let job = self.job("backup", backup_arguments(&backup.spec.plan, backup));
        let mut job = self.finish(&format!("{}-backup", backup.name_any()), None, job);
        job["metadata"]["ownerReferences"] = json!([backup.controller_owner_ref(&())]);
        job
    }

    /// The CronJob of a GrampusBackupSchedule.
    pub fn backup_cron_job(&self, schedule: &GrampusBackupSchedule) -> Value {
        let (name, spec) = (schedule.name_any(), &schedule.spec);
        let retention = vec![format!("--series={name}"), format!("--keep={}", spec.keep)];
        let job = self.job("backup", [backup_arguments(&spec.plan, schedule), retention].concat());
        let manifest = json!({
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "spec": {
                "schedule": spec.schedule,
                "timeZone": spec.time_zone,
                "suspend": spec.suspend || !self.cluster.has_its_tables(),
                "concurrencyPolicy": "Forbid",
                "successfulJobsHistoryLimit": 1,
                "jobTemplate": { "metadata": { "labels": { SCHEDULE: name } }, "spec": job["spec"] },
            },
        });
        let mut manifest = self.finish(&format!("{name}-schedule"), None, manifest);
        manifest["metadata"]["ownerReferences"] = json!([schedule.controller_owner_ref(&())]);
        manifest
    }

    /// The Job that restores a backup into this cluster.
    pub fn restore_job(&self, backup: &RestoreFrom) -> Value {
        let job = self.job("restore", vec![backup.url.clone(), format!("--name={}", backup.name)]);
        self.finish(&format!("{}-restore", self.cluster.name_any()), None, job)
    }

    fn job(&self, command: &str, mut arguments: Vec<String>) -> Value {
        let cluster = self.cluster.name_any();
        let settings = &PodSettings { resources: None, ..self.cluster.spec.masters.pods.clone() };
        arguments.push(format!("--cluster={}:{GRPC_PORT}", host(self.cluster, &cluster)));
        arguments.push(format!("--tls={TLS_DIRECTORY}"));
        let label = json!({ "fieldPath": "metadata.labels['batch.kubernetes.io/job-name']" });
        let job_name = json!({ "name": "JOB", "valueFrom": { "fieldRef": label } });
        let mut container = self.container(command, &[], settings);
        container["args"] = json!(arguments);
        container["env"] = json!([vec![job_name], self.environment(settings)].concat());
        (container["ports"], container["readinessProbe"]) = (Value::Null, Value::Null);

        let mut template = self.helper_template(container, command, settings);
        // The masters may be told to keep away from each other, which is nothing to this pod.
        template["spec"]["affinity"]["podAntiAffinity"] = Value::Null;
        template["spec"]["topologySpreadConstraints"] = Value::Null;
        template["spec"]["serviceAccountName"] = json!(names::account(self.cluster));
        template["spec"]["restartPolicy"] = json!("Never");
        json!({ "apiVersion": "batch/v1", "kind": "Job", "spec": { "template": template } })
    }
}
