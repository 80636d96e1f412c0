//! Reconciles a GrampusTable, through its cluster's active master.

pub mod decide;

use std::sync::Arc;
use std::time::Duration;

use grampus_client::{Admin, ErrorKind, TableName, TableSchema, TableState};
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::runtime::events::EventType;
use kube::{Resource, ResourceExt};

use self::decide::{Existing, Step, decide};
use crate::api::{DeletionPolicy, GrampusCluster, GrampusTable, TableStatus};
use crate::condition::{READY, Verdict};
use crate::context::Context;
use crate::error::Result;
use crate::objects::is_terminating;

/// Holds a deleted resource until its table is dropped. One that retains its table has none.
const FINALIZER: &str = "grampus.io/drop-table";

// A change that a client makes cannot be watched, so the table is read again after these times.
const WHILE_CHANGING: Duration = Duration::from_millis(200);
const WHILE_UNAVAILABLE: Duration = Duration::from_secs(5);
const AT_REST: Duration = Duration::from_secs(30);

/// `others` are all the GrampusTables that are watched along with this one.
pub(crate) async fn reconcile(
    context: &Context,
    table: &GrampusTable,
    others: &[Arc<GrampusTable>],
) -> Result<Action> {
    // A family must not be dropped for a spec that has changed since it was cached.
    let namespace = table.namespace().unwrap_or_default();
    let table = context.api::<GrampusTable>(&namespace).get_opt(&table.name_any()).await?;
    let Some(table) = &table else { return Ok(Action::await_change()) };
    let cluster = context.api::<GrampusCluster>(&namespace).get_opt(&table.spec.cluster).await?;
    let rival = others.iter().find(|other| other.outranks(table));

    // Deleting a cluster or its namespace never deletes data, whatever the tables' policies.
    let cluster = cluster.filter(|cluster| !is_terminating(cluster));
    let should_drop = table.spec.deletion_policy == DeletionPolicy::Delete
        && cluster.as_ref().is_some_and(GrampusCluster::has_started)
        && rival.is_none()
        && !context.is_namespace_ending(&namespace).await?;
    let is_deleted = is_terminating(table);
    let is_held =
        should_drop && (!is_deleted || table.finalizers().iter().any(|it| it == FINALIZER));
    if context.set_finalizer(table, FINALIZER, is_held).await? || is_deleted && !is_held {
        return Ok(Action::await_change());
    }

    let ready = match (&cluster, rival) {
        (_, Some(rival)) => {
            let message = format!("the GrampusTable {} declares this table too", rival.name_any());
            Verdict::no("Conflict", message)
        }
        (None, _) => Verdict::cluster_not_found(&table.spec.cluster),
        (Some(cluster), _) if !cluster.has_its_tables() => Verdict::cluster_unavailable(),
        (Some(cluster), _) => match converge(context, cluster, table).await {
            Ok(Some(verdict)) => verdict,
            Ok(None) => {
                context.set_finalizer(table, FINALIZER, false).await?;
                return Ok(Action::await_change());
            }
            Err(error) if error.is_retryable() => Verdict::no("ClusterUnavailable", error),
            Err(error) if *error.kind() == ErrorKind::InvalidArgument => {
                Verdict::no("InvalidSpec", error)
            }
            Err(error) => Verdict::no("Refused", error),
        },
    };
    report(context, table, &ready).await?;
    Ok(Action::requeue(match ready.reason.as_str() {
        "Updating" => WHILE_CHANGING,
        "ClusterUnavailable" => WHILE_UNAVAILABLE,
        _ => AT_REST,
    }))
}

/// Takes one step, and returns the condition `Ready`, or `None` once a deleted table is gone.
async fn converge(
    context: &Context,
    cluster: &GrampusCluster,
    table: &GrampusTable,
) -> grampus_client::Result<Option<Verdict>> {
    let (name, admin) = (table.table_name()?, context.connections.admin(cluster).await?);
    let existing = look_up(&admin, &name).await?;
    let (reason, note) = if is_terminating(table) {
        let Some(existing) = existing else { return Ok(None) };
        if existing.state == TableState::Enabled {
            admin.disable_table(name.as_str()).await?;
        }
        admin.delete_table(name.as_str()).await?;
        ("Dropped", format!("dropped the table {name}"))
    } else {
        match decide(table, existing.as_ref())? {
            Step::Report(verdict) => return Ok(Some(verdict)),
            Step::Create(schema, split_keys) => {
                if admin.namespaces().await?.iter().all(|it| it.name != name.namespace()) {
                    match admin.create_namespace(name.namespace()).await {
                        Err(error) if *error.kind() == ErrorKind::NamespaceExists => {}
                        result => result?,
                    }
                }
                admin.create_table_with_splits(schema, split_keys).await?;
                ("Created", format!("created the table {name}"))
            }
            Step::Modify(schema) => {
                admin.modify_table(schema).await?;
                ("Modified", format!("changed the schema of {name}"))
            }
            Step::Split(region, row) => {
                admin.split_region_at(region, row).await?;
                ("Split", format!("split a region of {name}"))
            }
        }
    };
    context.record(&table.object_ref(&()), EventType::Normal, reason, note.clone()).await;
    Ok(Some(Verdict::no("Updating", note)))
}

async fn look_up(admin: &Admin, name: &TableName) -> grampus_client::Result<Option<Existing>> {
    let description = match admin.describe_table(name.as_str()).await {
        Err(error) if *error.kind() == ErrorKind::TableNotFound => return Ok(None),
        result => result?,
    };
    Ok(Some(Existing {
        schema: TableSchema::clone(&description.schema),
        state: description.state,
        is_updating: description.regions_to_update > 0,
        regions: admin.regions(name.as_str()).await?,
    }))
}

async fn report(context: &Context, table: &GrampusTable, ready: &Verdict) -> Result<()> {
    let before = table.status.clone().unwrap_or_default();
    let generation = table.metadata.generation;
    let status = TableStatus {
        conditions: vec![ready.condition(READY, &before.conditions, generation, Timestamp::now())],
        observed_generation: generation,
        table: table.table_name().ok().map(|name| name.to_string()),
    };
    if status != before {
        context.set_status(table, &status).await?;
        if ready.reason != "Updating" {
            context.announce(&table.object_ref(&()), &before.conditions, ready).await;
        }
    }
    Ok(())
}
