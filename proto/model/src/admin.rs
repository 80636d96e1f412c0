//! The trait for administration: namespaces, tables, regions and the procedures that change them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{
    Actions, Change, ClusterHealth, ClusterStatus, Context, Error, Grant, GrantChange, Nonce,
    ProcedureDescription, ProcedureId, ProcedureStatus, RegionId, RegionLoad, RegionLocation,
    Result, Scope, ServerName, SnapshotDescription, TableName, TableSchema,
};

/// A group of tables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    /// Its name.
    pub name: String,
    /// Settings that are kept and returned, and have no effect.
    pub configuration: BTreeMap<String, String>,
}

/// Whether a table is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableState {
    /// Served.
    Enabled,
    /// Not served.
    Disabled,
    /// On the way to [`TableState::Disabled`].
    Disabling,
    /// On the way to [`TableState::Enabled`].
    Enabling,
}

/// A table as the catalog has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableDescription {
    /// Its name, families and attributes.
    pub schema: Arc<TableSchema>,
    /// Whether it is served.
    pub state: TableState,
    /// How many regions it has.
    pub regions: u32,
    /// How many of them are still to be reopened with `schema`.
    pub regions_to_update: u32,
}

impl TableDescription {
    /// A table whose regions all have its current schema.
    pub fn new(schema: Arc<TableSchema>, state: TableState, regions: u32) -> Self {
        Self { schema, state, regions, regions_to_update: 0 }
    }
}

/// Which regions of a table to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegionQuery {
    /// The table.
    pub table: TableName,
    /// The list starts with the region that holds this row. `None` is the table's first region,
    /// or its last if `reversed`.
    pub from_row: Option<Bytes>,
    /// The list runs towards the start of the table.
    pub reversed: bool,
    /// The most regions to list.
    pub limit: usize,
}

impl RegionQuery {
    /// All of a table's regions, in row order.
    pub fn all(table: TableName) -> Self {
        Self { table, from_row: None, reversed: false, limit: usize::MAX }
    }
}

/// Something that an administrator can switch off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Switch {
    /// Moving regions to even out the servers' loads.
    Balancer,
    /// Splitting regions, by size or on request.
    Split,
    /// Merging regions.
    Merge,
    /// Deleting the snapshots that have expired.
    SnapshotCleanup,
}

/// What a run of the balancer came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Balanced {
    /// It ran. It does not while it is switched off, or while regions are in transition.
    pub has_run: bool,
    /// How many moves it found.
    pub moves_planned: u32,
    /// How many of them it has started.
    pub moves_started: u32,
}

/// Describes and changes everything but rows.
///
/// The active master answers every call. A standby answers those that only read the catalog, and a
/// region server those about itself. They refuse the rest as
/// [`NotActiveMaster`](crate::ErrorKind::NotActiveMaster).
#[async_trait]
pub trait Admin: Send + Sync {
    /// The cluster's id and servers.
    async fn cluster_status(&self, context: &Context) -> Result<ClusterStatus>;

    /// How the cluster is doing, and which servers are safe to stop.
    async fn cluster_health(&self, context: &Context) -> Result<ClusterHealth>;

    /// Whether a switch is on.
    async fn is_switched_on(&self, context: &Context, switch: Switch) -> Result<bool>;

    /// Sets a switch, until it is set again. Gives what it was before.
    async fn set_switch(&self, context: &Context, switch: Switch, is_on: bool) -> Result<bool>;

    /// Runs the balancer now. A dry run moves nothing, and so runs even when it is switched off.
    async fn balance(&self, context: &Context, is_dry_run: bool) -> Result<Balanced>;

    /// All namespaces, by name.
    async fn namespaces(&self, context: &Context) -> Result<Vec<Namespace>>;

    /// All tables, by name.
    async fn tables(&self, context: &Context) -> Result<Vec<TableDescription>>;

    /// One table, or [`TableNotFound`](crate::ErrorKind::TableNotFound).
    async fn table(&self, context: &Context, table: &TableName) -> Result<TableDescription>;

    /// Regions of a table, in row order, or [`TableNotFound`](crate::ErrorKind::TableNotFound).
    async fn regions(&self, context: &Context, query: &RegionQuery) -> Result<Vec<RegionLocation>>;

    /// One region, or [`UnknownRegion`](crate::ErrorKind::UnknownRegion).
    async fn region(&self, context: &Context, region: RegionId) -> Result<RegionLocation>;

    /// All snapshots that have been taken, by name.
    async fn snapshots(&self, context: &Context) -> Result<Vec<SnapshotDescription>>;

    /// Checks a change and starts it. The same nonce gives the same procedure.
    async fn submit(
        &self,
        context: &Context,
        change: Change,
        nonce: Option<Nonce>,
    ) -> Result<ProcedureId>;

    /// How far a procedure has come. A running one is first given a moment to end, which spares
    /// clients their pause between polls.
    async fn procedure(&self, context: &Context, id: ProcedureId) -> Result<ProcedureStatus>;

    /// The procedures that are running or have ended lately, by id.
    async fn procedures(&self, context: &Context) -> Result<Vec<ProcedureDescription>>;

    /// Has a procedure roll back, after which it fails as
    /// [`Aborted`](crate::ErrorKind::Aborted). False if there is none, or if it has ended or is
    /// past its point of no return.
    async fn abort_procedure(&self, context: &Context, id: ProcedureId) -> Result<bool>;

    /// Flushes a region, and returns when that is done. True if there was anything to flush.
    async fn flush_region(&self, context: &Context, region: RegionId) -> Result<bool>;

    /// Queues a compaction. The region's load shows it from now until it ends.
    async fn compact_region(
        &self,
        context: &Context,
        region: RegionId,
        family: Option<Bytes>,
        major: bool,
    ) -> Result<()>;

    /// The load of one open region.
    async fn region_load(&self, context: &Context, region: RegionId) -> Result<RegionLoad>;

    /// The load of every region that a server has open.
    async fn server_load(&self, context: &Context, server: &ServerName) -> Result<Vec<RegionLoad>>;

    /// The grants in a scope, and in all that lie within it.
    async fn grants(&self, _context: &Context, _scope: &Scope) -> Result<Vec<Grant>> {
        Err(keeps_no_grants())
    }

    /// Grants or revokes. Every server follows within seconds.
    async fn change_grant(&self, _context: &Context, _: GrantChange, _grant: Grant) -> Result<()> {
        Err(keeps_no_grants())
    }

    /// What the caller may do in all of a scope, or else what is granted to another grantee, whose
    /// groups the cluster does not know.
    async fn actions(&self, _: &Context, _grantee: Option<&str>, _: &Scope) -> Result<Actions> {
        Err(keeps_no_grants())
    }
}

fn keeps_no_grants() -> Error {
    Error::unsupported("this server keeps no grants")
}
