//! A block of cells. Each is stored in its usual layout, and followed by its sequence number.

use std::ops::Range;

use grampus_model::cluster::Sequence;
use grampus_model::{Cell, CellKind, CellLayout, Key};
use prefetch_index::prefetch_index;

use crate::directory::Directory;
use crate::input::{Input, put_varint};

/// Marks the start of a cell that has the row of the one before. No block is this large.
const CONTINUES_ROW: u32 = 1 << 31;
/// Marks that of a [plain](crate::Cursor::plain_cells) cell.
const IS_PLAIN: u32 = 1 << 30;
/// What a processor fetches from memory at once.
pub const CACHE_LINE_BYTES: usize = 64;
/// How much of a row is fetched at once. Beyond that, the processor sees the pattern by itself.
const PRELOADED_BYTES: usize = 2048;
/// A scan fetches so many lines for each cell, from this far ahead.
const LOOK_AHEAD_LINES: usize = 3;
const LOOK_AHEAD_BYTES: usize = 4096;

/// Which of the optional parts every cell of a file has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellFormat {
    pub has_tags: bool,
    pub has_sequences: bool,
    /// Encoded blocks refer back to their earlier tags, as COMPRESS_TAGS asks.
    pub has_tag_dictionary: bool,
}

impl CellFormat {
    /// A streaming writer cannot know that no tag will come, so it always leaves room for them.
    pub const WRITTEN: Self =
        Self { has_tags: true, has_sequences: true, has_tag_dictionary: false };
}

/// The most that [`put_cell`] adds to a cell's own bytes.
pub(crate) const MAX_CELL_OVERHEAD_BYTES: usize = 2 + 9;

/// Appends a cell in [`CellFormat::WRITTEN`].
#[inline]
pub(crate) fn put_cell(block: &mut Vec<u8>, cell: Cell<'_>, sequence: Sequence) {
    block.extend_from_slice(cell.bytes());
    if cell.bytes().len() == cell.without_tags().bytes().len() {
        block.extend_from_slice(&[0, 0]);
    }
    put_varint(block, sequence.0);
}

/// All that it takes to view one cell of a block again without parsing it.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    start: u32,
    end: u32,
    layout: CellLayout,
    pub sequence: Sequence,
    /// Whether the cell before it, in the same block, has the same row.
    pub continues_row: bool,
}

/// Cells in key order: at least one, and all well formed.
pub struct DataBlock {
    bytes: Box<[u8]>,
    starts: Box<[u32]>,
    rows: Directory,
    format: CellFormat,
}

impl DataBlock {
    pub(crate) fn parse(plain: Vec<u8>, format: CellFormat) -> Option<Self> {
        let (mut starts, mut rows) = (Vec::<u32>::new(), Vec::new());
        let (mut start, mut last) = (0, None::<Cell<'_>>);
        while start < plain.len() || starts.is_empty() {
            let (slot, next) = read_cell(&plain, start, format)?;
            let cell = Cell::with_layout(&plain[start..slot.end as usize], slot.layout);
            let continues_row = last.is_some_and(|last| last.row() == cell.row());
            if let (Some(last), Some(last_start)) = (last, starts.last_mut())
                && last.kind() == CellKind::Put
                && last.tags().is_empty()
                && !(continues_row && last.qualifier() == cell.qualifier())
            {
                *last_start |= IS_PLAIN;
            }
            if !continues_row {
                rows.push((cell.row(), starts.len()));
            }
            starts.push(start as u32 | if continues_row { CONTINUES_ROW } else { 0 });
            (start, last) = (next, Some(cell));
        }
        let rows = Directory::new(&rows);
        Some(Self { bytes: plain.into(), starts: starts.as_slice().into(), rows, format })
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + size_of_val(&*self.starts) + self.rows.heap_bytes()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.starts.len()
    }

    #[inline]
    pub(crate) fn slot(&self, index: usize) -> Option<Slot> {
        let start = *self.starts.get(index)?;
        let (slot, _) = read_cell(&self.bytes, offset(start), self.format)?;
        Some(Slot { continues_row: start & CONTINUES_ROW != 0, ..slot })
    }

    #[inline]
    pub(crate) fn plain_cells(&self, index: usize) -> PlainCells<'_> {
        let starts = self.starts[index..].iter();
        PlainCells { bytes: &self.bytes, starts, marks: IS_PLAIN, looks_ahead: false }
    }

    /// Has the processor fetch the row that goes on from a cell, and `rows - 1` more of its size.
    /// These waits for memory overlap, as those of one cell after another do not.
    #[inline]
    pub(crate) fn preload_rows(&self, index: usize, rows: usize) {
        let start = offset(self.starts[index]);
        let limit = self.bytes.len().min(start + PRELOADED_BYTES);
        let mut later = self.starts[index + 1..].iter();
        let next_row = later.find(|&&next| next & CONTINUES_ROW == 0 || offset(next) >= limit);
        let row_bytes = next_row.map_or(limit, |&next| limit.min(offset(next))) - start;
        let end = self.bytes.len().min(start + rows * row_bytes + CACHE_LINE_BYTES);
        (start..end).step_by(CACHE_LINE_BYTES).for_each(|at| prefetch_index(&self.bytes, at));
    }

    #[inline]
    pub(crate) fn cell(&self, slot: &Slot) -> Cell<'_> {
        Cell::with_layout(&self.bytes[slot.start as usize..slot.end as usize], slot.layout)
    }

    #[inline]
    fn is_before(&self, start: u32, key: &Key<'_>) -> bool {
        let mut input = Input(&self.bytes[offset(start)..]);
        let mut own_key = || {
            let (key_bytes, _value_bytes) = (input.length()?, input.length()?);
            Key::decode(input.take(key_bytes)?)
        };
        own_key().is_some_and(|own| own < *key)
    }

    /// The index of the first cell that is not before `key`.
    #[inline]
    pub(crate) fn search(&self, key: &Key<'_>) -> usize {
        let candidates = self.rows.narrow(key.row, self.len());
        // Most searches are for the start of a row.
        if candidates.is_empty() || !self.is_before(self.starts[candidates.start], key) {
            return candidates.start;
        }
        self.search_within(candidates.start + 1..candidates.end, key)
    }

    #[inline]
    fn search_within(&self, within: Range<usize>, key: &Key<'_>) -> usize {
        within.start + self.starts[within].partition_point(|&start| self.is_before(start, key))
    }

    /// Like [`Self::search`], in a time that grows with the distance ahead of `near`.
    #[inline]
    pub(crate) fn search_near(&self, near: usize, key: &Key<'_>) -> usize {
        if !self.is_before(self.starts[near], key) {
            return self.search(key);
        }
        let (mut before, mut stride) = (near, 1);
        while self.starts.get(before + stride).is_some_and(|&start| self.is_before(start, key)) {
            before += stride;
            stride *= 2;
        }
        self.search_within(before + 1..self.len().min(before + stride), key)
    }
}

/// See [`Cursor::plain_cells`](crate::Cursor::plain_cells). It ends at its first `None`.
pub struct PlainCells<'a> {
    bytes: &'a [u8],
    starts: std::slice::Iter<'a, u32>,
    /// Those that the next start must have.
    marks: u32,
    looks_ahead: bool,
}

impl PlainCells<'_> {
    /// Says whether later rows will be read too. If so, the processor fetches them bit by bit
    /// while it works on these cells.
    #[inline]
    #[must_use]
    pub fn looking_ahead(self, looks_ahead: bool) -> Self {
        if looks_ahead {
            prefetch_index(self.starts.as_slice(), 2 * CACHE_LINE_BYTES / size_of::<u32>());
        }
        Self { looks_ahead, ..self }
    }
}

impl<'a> Iterator for PlainCells<'a> {
    type Item = Cell<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Cell<'a>> {
        let start = *self.starts.next().filter(|&start| start & self.marks == self.marks)?;
        self.marks |= CONTINUES_ROW;
        let rest = self.bytes.get(offset(start)..)?;
        if self.looks_ahead {
            let lines = (0..LOOK_AHEAD_LINES).map(|line| line * CACHE_LINE_BYTES);
            lines.for_each(|at| prefetch_index(rest, LOOK_AHEAD_BYTES + at));
        }
        let mut input = Input(rest);
        let cell_bytes = input.length()? + input.length()?;
        Cell::parse(rest.get(..rest.len() - input.0.len() + cell_bytes)?)
    }
}

#[inline]
fn offset(start: u32) -> usize {
    (start & !(CONTINUES_ROW | IS_PLAIN)) as usize
}

/// The cell at `start`, and where the next one starts.
#[inline(always)]
fn read_cell(bytes: &[u8], start: usize, format: CellFormat) -> Option<(Slot, usize)> {
    let mut input = Input(bytes.get(start..)?);
    let (key_bytes, value_bytes) = (input.length()?, input.length()?);
    input.take(key_bytes + value_bytes)?;
    let mut end = bytes.len() - input.0.len();
    if format.has_tags {
        let tags_bytes = usize::from(u16::from_be_bytes(input.array()?));
        if tags_bytes > 0 {
            input.take(tags_bytes)?;
            end += 2 + tags_bytes;
        }
    }
    let sequence = Sequence(if format.has_sequences { input.varint()? } else { 0 });
    let layout = Cell::parse(&bytes[start..end])?.layout();
    let slot =
        Slot { start: start as u32, end: end as u32, layout, sequence, continues_row: false };
    Some((slot, bytes.len() - input.0.len()))
}
