//! The MemStore: the cells of one family that are not in a file yet, in key order.
//!
//! Cells stay in the buffer of the edit that brought them. A B-tree of rows holds small references
//! to them, with enough of each key that a search seldom has to look at a cell.
//!
//! Once flushed, a MemStore frees its cells at once and points to the file instead. A scanner
//! that is still open carries on there, so no slow reader can hold on to the memory budget.

mod cursor;
mod entry;
mod row;

use std::collections::{BTreeMap, btree_map};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;

pub(crate) use self::cursor::MemStoreCursor;
pub(crate) use self::entry::{Edit, Entry, Run};
use self::row::{RowCells, RowKey};
use crate::storefile::StoreFile;

/// The cells have gone to this file, or to none if the flush kept none.
#[derive(Clone)]
pub(crate) struct Flushed(pub Option<Arc<StoreFile>>);

pub(crate) struct MemStore {
    rows: RwLock<Result<BTreeMap<RowKey, RowCells>, Flushed>>,
    bytes: AtomicU64,
}

impl MemStore {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { rows: RwLock::new(Ok(BTreeMap::new())), bytes: AtomicU64::new(0) })
    }

    /// The memory that its cells took when they were inserted.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Takes the entries of one row, and gives the memory that the row itself needs if it is new.
    /// Of two cells of one edit with the same key, the later one stays.
    pub fn insert(&self, row: &[u8], entries: &mut Run) -> u64 {
        let cell_bytes: usize = entries.iter().map(Entry::memory_bytes).sum();
        let mut rows = self.rows.write();
        let rows = rows.as_mut().ok().expect("only a frozen MemStore is flushed");
        let (cells, row_bytes) = match rows.entry(RowKey::new(row)) {
            btree_map::Entry::Occupied(place) => (place.into_mut(), 0),
            btree_map::Entry::Vacant(place) => {
                let row_bytes = place.key().memory_bytes();
                (place.insert(RowCells::default()), row_bytes)
            }
        };
        cells.insert_all(entries);
        self.bytes.fetch_add((cell_bytes + row_bytes) as u64, Relaxed);
        row_bytes as u64
    }

    /// Whether a reader would find nothing here.
    pub fn is_empty(&self) -> bool {
        self.rows.read().as_ref().is_ok_and(BTreeMap::is_empty)
    }

    /// Sends readers to the file, and frees the cells.
    pub fn retire(&self, flushed: Flushed) {
        let rows = std::mem::replace(&mut *self.rows.write(), Err(flushed));
        drop(rows);
    }
}

/// The start of a name in `N` bytes that sort as names do: its first bytes, padded with zeros, and
/// then its length. That is `N` for every name that is cut short.
#[inline]
fn abbreviate<const N: usize>(name: &[u8]) -> [u8; N] {
    let (mut short, length) = ([0; N], name.len().min(N));
    short[..length].copy_from_slice(&name[..length]);
    short[N - 1] = length as u8;
    short
}
