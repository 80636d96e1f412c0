//! Edits, and the references to their cells that a MemStore sorts.

use std::cmp::Ordering;
use std::sync::Arc;

use grampus_hfile::CACHE_LINE_BYTES;
use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Cells, CellsBuilder, Key};
use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use super::abbreviate;

/// What a cell takes beyond its bytes: its entry, in a list or a tree that is about half full.
pub(super) const ENTRY_BYTES: usize = 2 * size_of::<Entry>();
/// What an edit takes beyond its cells: the counts and headers of its allocations.
const EDIT_BYTES: usize = 128;
/// What precedes each cell in an edit.
const LENGTH_BYTES: u32 = size_of::<u32>() as u32;
/// Beyond this, the processor sees for itself that a cell is being read.
const PRELOADED_BYTES: usize = 4 * CACHE_LINE_BYTES;

/// Cells that were written together, and share a sequence number.
pub(crate) struct Edit {
    pub cells: Cells,
    pub sequence: Sequence,
}

impl Edit {
    /// The memory that the edit takes once it is in MemStores, without that of new rows.
    pub fn memory_bytes(&self) -> u64 {
        (EDIT_BYTES + self.cells.bytes().len() + self.cells.len() * ENTRY_BYTES) as u64
    }

    /// A reference to each cell, with the cell.
    pub fn entries(self: &Arc<Self>) -> impl Iterator<Item = (Entry, Cell<'_>)> {
        self.cells.iter().scan(0, |end, cell| {
            let start = *end + LENGTH_BYTES;
            *end = start + cell.bytes().len() as u32;
            let column = u64::from_be_bytes(abbreviate(cell.qualifier()));
            let (timestamp, edit) = (cell.timestamp(), self.clone());
            Some((Entry { column, timestamp, edit, start, end: *end }, cell))
        })
    }
}

/// Some entries of one row, on their way into a MemStore.
pub(crate) type Run = SmallVec<[Entry; 16]>;

/// A cell of an edit. The entries of one row sort by key, and then newest write first.
#[derive(Clone)]
pub(crate) struct Entry {
    /// The abbreviated qualifier.
    pub(super) column: u64,
    timestamp: i64,
    pub(super) edit: Arc<Edit>,
    start: u32,
    end: u32,
}

impl Entry {
    /// An entry that sorts before every cell with this key. With `is_past_row`, it sorts after all.
    pub(super) fn probe(key: &Key<'_>, is_past_row: bool) -> Self {
        let key = Key { row: &[], family: &[], ..*key };
        let mut cells = CellsBuilder::default();
        cells.push(key, &[]);
        let edit = Arc::new(Edit { cells: cells.finish(), sequence: Sequence::MAX });
        let (probe, _) = edit.entries().next().expect("the edit has a cell");
        Self { column: if is_past_row { u64::MAX } else { probe.column }, ..probe }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        (self.end - self.start) as usize + ENTRY_BYTES
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.edit.cells.bytes()[self.start as usize..self.end as usize]
    }

    /// Has the processor fetch the start of the cell, which lies wherever its write has put it.
    #[inline]
    pub(super) fn preload(&self) {
        let bytes = self.bytes();
        let places = (0..bytes.len().min(PRELOADED_BYTES)).step_by(CACHE_LINE_BYTES);
        places.for_each(|place| prefetch_index(bytes, place));
    }

    #[inline]
    pub(super) fn cell(&self) -> Cell<'_> {
        Cell::parse(self.bytes()).expect("an entry spans one cell of its edit")
    }

    fn compare_cells(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.cell(), other.cell());
        let age =
            |entry: &Self, cell: Cell<'_>| (entry.timestamp, cell.kind(), entry.edit.sequence);
        ours.qualifier().cmp(theirs.qualifier()).then(age(other, theirs).cmp(&age(self, ours)))
    }
}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.column.cmp(&other.column).then_with(|| {
            let is_cut_short = usize::from(self.column as u8) == size_of::<u64>();
            match other.timestamp.cmp(&self.timestamp) {
                by_time if by_time.is_ne() && !is_cut_short => by_time,
                _ => self.compare_cells(other),
            }
        })
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}
