//! Reads a MemStore. It fetches a few entries at a time, so it holds no lock between moves.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use grampus_model::cluster::Sequence;
use grampus_model::{Cell, CellLayout, Key};

use super::row::{RowCells, RowKey};
use super::{Entry, Flushed, MemStore};

/// How many entries a cursor fetches after a seek, and the most as it keeps advancing.
const FETCH_ENTRIES: (usize, usize) = (12, 256);
/// A cell is preloaded this many entries before it is read. Much sooner, and it is gone again.
const PRELOAD_ENTRIES: usize = 12;
/// A cursor stops fetching when its entries keep this much memory alive.
const FETCH_PINNED_BYTES: usize = 1 << 20;

/// An entry, and whether it has the row of the one that was fetched before it.
type Fetched = (Entry, bool);

pub(crate) struct MemStoreCursor {
    memstore: Arc<MemStore>,
    /// The read never leaves the row of its seeks, so other rows need not be fetched.
    is_single_row: bool,
    fetched: Vec<Fetched>,
    /// Whether the last fetch took all that followed.
    is_at_end: bool,
    index: usize,
    layout: CellLayout,
}

impl MemStoreCursor {
    pub fn new(memstore: Arc<MemStore>, is_single_row: bool) -> Self {
        let layout = CellLayout::default();
        Self { memstore, is_single_row, fetched: Vec::new(), is_at_end: true, index: 0, layout }
    }

    #[inline]
    pub fn current(&self) -> Option<(Cell<'_>, Sequence)> {
        let (entry, _) = self.fetched.get(self.index)?;
        Some((Cell::with_layout(entry.bytes(), self.layout), entry.edit.sequence))
    }

    /// Moves to the next cell. True if that is known to have the same row. After an error the
    /// cursor is still on the same cell.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Flushed> {
        if self.index + 1 < self.fetched.len() || self.is_at_end {
            self.land(self.index + 1);
            return Ok(self
                .fetched
                .get(self.index)
                .is_some_and(|(_, continues_row)| *continues_row));
        }
        let (last, _) = self.fetched[self.index].clone();
        let count = (2 * self.fetched.len()).clamp(FETCH_ENTRIES.0, FETCH_ENTRIES.1);
        let row = RowKey::new(last.cell().row());
        self.fetch(&row, |_| Excluded(last), |fetched| fetched.len() == count).map(|()| false)
    }

    /// Moves to the first cell from `key` on.
    pub fn seek(&mut self, key: &Key<'_>) -> Result<(), Flushed> {
        let ahead = self.fetched.get(self.index..).unwrap_or_default();
        let passed = ahead.partition_point(|(entry, _)| entry.cell().key() < *key);
        if passed > 0 && (passed < ahead.len() || self.is_at_end) {
            self.land(self.index + passed);
            return Ok(());
        }
        // Most readers seek again once they see a column's second version.
        let is_enough = |fetched: &[Fetched]| {
            fetched.len() == FETCH_ENTRIES.0
                || matches!(fetched, [.., (first, _), (second, true)] if first.column == second.column)
        };
        let start = |cells: &RowCells| cells.probe(key).map_or(Unbounded, Included);
        self.fetch(&RowKey::new(key.row), start, is_enough)
    }

    /// Moves to the last cell before `key`, or with `None` to the last of all.
    pub fn seek_before(&mut self, key: Option<&Key<'_>>) -> Result<(), Flushed> {
        let guard = self.memstore.rows.read();
        let rows = guard.as_ref().map_err(Flushed::clone)?;
        let row = key.map(|key| RowKey::new(key.row));
        let mut rows = rows.range((Unbounded, row.as_ref().map_or(Unbounded, Included))).rev();
        let found =
            rows.find_map(|(other, cells)| match key.filter(|_| Some(other) == row.as_ref()) {
                Some(key) => cells.last_before(Some(&cells.probe(key)?)),
                None => cells.last_before(None),
            });
        self.is_at_end = found.is_none();
        self.fetched.clear();
        self.fetched.extend(found.map(|entry| (entry.clone(), false)));
        drop(guard);
        self.land(0);
        Ok(())
    }

    /// Fetches from `row` on. `start` says where in that row, if the MemStore has it.
    fn fetch(
        &mut self,
        row: &RowKey,
        start: impl FnOnce(&RowCells) -> Bound<Entry>,
        is_enough: impl Fn(&[Fetched]) -> bool,
    ) -> Result<(), Flushed> {
        let guard = self.memstore.rows.read();
        let rows = guard.as_ref().map_err(Flushed::clone)?;
        let mut later = (!self.is_single_row).then(|| rows.range(row..).peekable());
        let first = match &mut later {
            Some(later) => later.next_if(|(other, _)| *other == row).map(|(_, cells)| cells),
            None => rows.get(row),
        };
        let first = first.map(|cells| cells.starting(start(cells).as_ref()));
        let later = later.into_iter().flatten().map(|(_, cells)| cells.starting(Unbounded));
        let mut pinned_bytes = 0;
        self.fetched.clear();
        self.is_at_end = true;
        'rows: for entries in first.into_iter().chain(later) {
            for (place, entry) in entries.enumerate() {
                let last = self.fetched.last();
                let is_new_edit =
                    last.is_none_or(|(last, _)| !Arc::ptr_eq(&last.edit, &entry.edit));
                if is_enough(&self.fetched) || (is_new_edit && pinned_bytes > FETCH_PINNED_BYTES) {
                    self.is_at_end = false;
                    break 'rows;
                }
                if is_new_edit {
                    pinned_bytes += entry.edit.cells.bytes().len();
                }
                if self.fetched.len() < PRELOAD_ENTRIES {
                    entry.preload();
                }
                self.fetched.push((entry.clone(), place > 0));
            }
        }
        drop(guard);
        self.land(0);
        Ok(())
    }

    #[inline]
    fn land(&mut self, index: usize) {
        self.index = index;
        if let Some((later, _)) = self.fetched.get(index + PRELOAD_ENTRIES) {
            later.preload();
        }
        if let Some((entry, _)) = self.fetched.get(index) {
            self.layout = entry.cell().layout();
        }
    }
}
