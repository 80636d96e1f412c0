//! One version of all metadata, and the questions that it answers.
//!
//! The maps are persistent, so a clone is free and a change copies only a path of a tree. Readers
//! hold a state for as long as they like, and a transaction that fails just drops its copy.

mod edits;
mod logs;
mod procedures;

use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use grampus_model::cluster::{Assignment, Grants, GrantsVersion, LogId, StoreEntry, VolumeId};
use grampus_model::{
    Error, ErrorKind, Namespace, RegionId, RegionQuery, Result, TableName, TableSchema,
};
use imbl::OrdMap;

use self::procedures::Procedures;
use crate::groups::Groups;
use crate::records::{Counters, EntryKey, Switches};
use crate::{Log, Region, Snapshot, Table, Volume};

/// All metadata at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub(crate) version: u64,

    pub(crate) counters: Counters,
    switches: Switches,
    namespaces: OrdMap<String, Arc<Namespace>>,
    tables: OrdMap<TableName, Arc<Table>>,
    regions: OrdMap<RegionId, Arc<Region>>,
    pub(crate) entries: Groups<RegionId, EntryKey, Arc<StoreEntry>>,
    pub(crate) replaced: Groups<RegionId, Arc<str>>,
    snapshots: OrdMap<String, Arc<Snapshot>>,
    /// Servers share it, so a change copies all of it.
    grants: Arc<Grants>,
    volumes: OrdMap<VolumeId, Arc<Volume>>,
    forgotten_volumes: OrdMap<VolumeId, Arc<Volume>>,
    logs: OrdMap<LogId, Arc<Log>>,
    procedures: Procedures,
    pub(crate) garbage: OrdMap<Arc<str>, i64>,

    // Indexes, which follow from the records above and are not stored.
    by_row: Groups<TableName, Bytes, RegionId>,
    in_transition: Groups<TableName, RegionId>,
    owned: Groups<LogId, RegionId>,
    shares: Groups<TableName, LogId, usize>,
    pins: Groups<LogId, RegionId>,
    replicas: Groups<VolumeId, LogId>,
    references: OrdMap<Arc<str>, u64>,
}

impl State {
    /// What an administrator has switched off.
    pub fn switches(&self) -> Switches {
        self.switches
    }

    /// The version of the head that committed it.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// All namespaces, by name.
    pub fn namespaces(&self) -> impl Iterator<Item = &Namespace> {
        self.namespaces.values().map(Arc::as_ref)
    }

    /// One namespace, or [`ErrorKind::NamespaceNotFound`].
    pub fn namespace(&self, name: &str) -> Result<&Namespace> {
        self.namespaces.get(name).map(Arc::as_ref).ok_or_else(|| {
            Error::new(ErrorKind::NamespaceNotFound, format!("there is no namespace {name:.300}"))
        })
    }

    /// All tables, by name, hidden ones too.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.values().map(Arc::as_ref)
    }

    /// One table, even a hidden one, or [`ErrorKind::TableNotFound`].
    pub fn table(&self, name: &TableName) -> Result<&Table> {
        self.tables.get(name).map(Arc::as_ref).ok_or_else(|| no_table(name))
    }

    /// One table that clients see, or [`ErrorKind::TableNotFound`].
    pub fn visible_table(&self, name: &TableName) -> Result<&Table> {
        self.table(name).ok().filter(|table| !table.is_hidden).ok_or_else(|| no_table(name))
    }

    /// All regions, by id.
    pub fn all_regions(&self) -> impl Iterator<Item = &Region> {
        self.regions.values().map(Arc::as_ref)
    }

    /// One region.
    pub fn region(&self, id: RegionId) -> Option<&Region> {
        self.regions.get(&id).map(Arc::as_ref)
    }

    /// One region, or [`ErrorKind::UnknownRegion`].
    pub fn known_region(&self, id: RegionId) -> Result<&Region> {
        self.region(id)
            .ok_or_else(|| Error::new(ErrorKind::UnknownRegion, format!("there is no region {id}")))
    }

    /// How many regions a table has.
    pub fn region_count(&self, table: &TableName) -> usize {
        self.by_row.len(table)
    }

    /// A table's regions, in row order.
    pub fn regions_of(&self, table: &TableName) -> impl Iterator<Item = &Region> + use<'_> {
        self.by_row.members(table).filter_map(|(_, id)| self.region(*id))
    }

    /// The regions that a query asks for, in time that grows only with their number.
    pub fn find_regions(&self, query: &RegionQuery) -> Vec<&Region> {
        let Some(starts) = self.by_row.get(&query.table) else { return Vec::new() };
        let holder = query.from_row.as_ref().and_then(|row| starts.get_prev(row));
        let first = holder.map_or(Bound::Unbounded, |(start, _)| Bound::Included(start));
        let region = |(_, id): (&Bytes, &RegionId)| self.region(*id);
        if query.reversed {
            let before = starts.range::<_, Bytes>((Bound::Unbounded, first));
            before.rev().filter_map(region).take(query.limit).collect()
        } else {
            let after = starts.range::<_, Bytes>((first, Bound::Unbounded));
            after.filter_map(region).take(query.limit).collect()
        }
    }

    /// The regions that are neither open nor closed.
    pub fn in_transition(&self) -> impl Iterator<Item = &Region> {
        self.in_transition.iter().filter_map(|(_, id, ())| self.region(*id))
    }

    /// The regions of one table that are neither open nor closed.
    pub fn in_transition_of(&self, table: &TableName) -> impl Iterator<Item = &Region> + use<'_> {
        self.in_transition.members(table).filter_map(|(id, ())| self.region(*id))
    }

    /// The entries of all stores of a region.
    pub fn entries(&self, region: RegionId) -> impl Iterator<Item = &StoreEntry> {
        self.entries.members(&region).map(|(_, entry)| entry.as_ref())
    }

    /// What the owner of a region needs to open it. Families that are younger than the epoch's
    /// schema are left out, so that no replay fills them with the cells of a dropped namesake.
    pub fn assignment(&self, region: &Region) -> Result<Assignment> {
        let table = self.table(&region.info.table)?;
        let owner = region.owner.ok_or_else(|| {
            Error::new(ErrorKind::NotServingRegion, format!("region {} has no owner", region.id))
        })?;
        let is_kept = |family: &[u8]| table.keeps(family, region.schema_version);
        let mut schema = table.schema.clone();
        if region.schema_version != table.schema_version {
            Arc::<TableSchema>::make_mut(&mut schema).families.retain(|kept| is_kept(&kept.name));
        }
        let mut entries: Vec<_> =
            self.entries(region.id).filter(|entry| is_kept(&entry.family)).cloned().collect();
        entries.sort_by_key(|entry| entry.sequence.unwrap_or(entry.file.max_sequence));
        Ok(Assignment {
            info: region.info.clone(),
            epoch: region.epoch,
            owner,
            catalog_version: self.version,
            schema,
            entries,
            flushed_through: region.flushed_through,
            clock_ms: region.clock_ms,
            recover_from: region.recover_from.map(|it| self.recover_from(it)).transpose()?,
        })
    }

    /// All snapshots, by name.
    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.snapshots.values().map(Arc::as_ref)
    }

    /// One snapshot, or [`ErrorKind::SnapshotNotFound`].
    pub fn snapshot(&self, name: &str) -> Result<&Snapshot> {
        self.snapshots.get(name).map(Arc::as_ref).ok_or_else(|| Error::no_snapshot(name))
    }

    /// All grants.
    pub fn grants(&self) -> &Arc<Grants> {
        &self.grants
    }

    /// The same, with a number by which a server tells whether its copy is older.
    pub fn grants_version(&self) -> GrantsVersion {
        GrantsVersion { number: self.counters.grant_changes + 1, grants: self.grants.clone() }
    }

    /// Whether any store or snapshot has an entry of the file, or any scan may still read it.
    pub fn is_referenced(&self, file: &str) -> bool {
        self.references.contains_key(file)
    }

    /// The condemned objects, each with the time of its condemnation.
    pub fn garbage(&self) -> impl Iterator<Item = (&Arc<str>, i64)> {
        self.garbage.iter().map(|(name, condemned_ms)| (name, *condemned_ms))
    }
}

fn no_table(name: &TableName) -> Error {
    Error::new(ErrorKind::TableNotFound, format!("there is no table {name}"))
}
