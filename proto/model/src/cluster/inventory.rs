//! What a catalog says of its tables' files, for tools that read a cluster's storage.

use std::sync::Arc;

use super::{NONCE_FAMILY, StoreEntry};
use crate::{Error, Namespace, RegionInfo, Result, SnapshotDescription, TableSchema};

/// All of that, in one version of the catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inventory {
    /// The namespaces.
    pub namespaces: Vec<Namespace>,
    /// The regions of all tables.
    pub regions: Vec<RegionFiles>,
    /// The snapshots.
    pub snapshots: Vec<SnapshotFiles>,
}

impl Inventory {
    /// One snapshot.
    pub fn snapshot(&self, name: &str) -> Result<&SnapshotFiles> {
        self.snapshots
            .iter()
            .find(|snapshot| snapshot.description.name == name)
            .ok_or_else(|| Error::no_snapshot(name))
    }
}

/// A table as a snapshot has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotFiles {
    /// What clients see of the snapshot.
    pub description: SnapshotDescription,
    /// The table's schema.
    pub schema: Arc<TableSchema>,
    /// Its regions, in row order.
    pub regions: Vec<RegionFiles>,
}

/// A region, with the entries of all its stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegionFiles {
    /// Its table and rows.
    pub info: RegionInfo,
    /// In no order.
    pub entries: Vec<Arc<StoreEntry>>,
}

impl RegionFiles {
    /// The entries that hold users' cells, from the oldest.
    pub fn users_entries(&self) -> Vec<&StoreEntry> {
        let entries = self.entries.iter().map(Arc::as_ref);
        let mut entries: Vec<_> = entries.filter(|entry| entry.family != NONCE_FAMILY).collect();
        entries.sort_by_key(|entry| entry.file.max_sequence);
        entries
    }
}
