//! Merges the MemStores and files of one store into one run of cells.
//!
//! Moves are plain function calls. One that needs a block which is not in memory leaves the merge
//! *blocked*, and the caller awaits [`Merge::resume`]. So a cached read never touches a future.

use std::cmp::Ordering;

use futures::future::try_join_all;
use grampus_hfile::PlainCells;
use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Key, Result};
use smallvec::SmallVec;

use crate::memstore::{Flushed, MemStoreCursor};
use crate::storefile::{FileCursor, ReadOptions};

/// One sorted run of cells.
pub(crate) enum Source {
    Memory(MemStoreCursor, ReadOptions),
    File(FileCursor),
    Empty,
}

impl Source {
    #[inline(always)]
    fn current(&self) -> Option<(Cell<'_>, Sequence)> {
        match self {
            Self::Memory(cursor, _) => cursor.current(),
            Self::File(cursor) => cursor.current(),
            Self::Empty => None,
        }
    }

    /// Orders sources by their current cells. A source without one comes last.
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        match (self.current(), other.current()) {
            // Most comparisons end with the rows, and need not take the rest of the keys apart.
            (Some((ours, our_sequence)), Some((theirs, their_sequence))) => {
                (ours.row().cmp(theirs.row()))
                    .then_with(|| ours.key().cmp(&theirs.key()))
                    .then(their_sequence.cmp(&our_sequence))
            }
            (ours, theirs) => theirs.is_some().cmp(&ours.is_some()),
        }
    }

    #[inline]
    fn is_blocked(&self) -> bool {
        matches!(self, Self::File(cursor) if cursor.is_blocked())
    }

    /// The file that has taken a MemStore's place, after `first_move`.
    fn follow(flushed: Flushed, options: ReadOptions, first_move: impl FnOnce(&mut Self)) -> Self {
        let cursor = flushed.0.map(|file| FileCursor::new(file, options));
        let mut source = cursor.map_or(Self::Empty, Self::File);
        first_move(&mut source);
        source
    }

    /// True if the next cell is known to have the same row.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        match self {
            Self::File(cursor) => cursor.advance(),
            Self::Memory(..) => self.advance_in_memory(),
            Self::Empty => false,
        }
    }

    fn advance_in_memory(&mut self) -> bool {
        let Self::Memory(cursor, options) = self else { return false };
        match cursor.advance() {
            Ok(continues_row) => return continues_row,
            // The file shows the same key once more, which readers pass over as a duplicate.
            Err(flushed) if let Some((cell, _)) = cursor.current() => {
                *self = Self::follow(flushed, *options, |file| file.seek(&cell.key()));
            }
            Err(_) => {}
        }
        false
    }

    #[inline]
    fn row(&self) -> Option<&[u8]> {
        self.current().map(|(cell, _)| cell.row())
    }

    fn seek(&mut self, key: &Key<'_>) {
        match self {
            Self::File(cursor) => cursor.seek(key),
            Self::Memory(cursor, options) => {
                if let Err(flushed) = cursor.seek(key) {
                    *self = Self::follow(flushed, *options, |file| file.seek(key));
                }
            }
            Self::Empty => {}
        }
    }

    fn seek_before(&mut self, key: Option<&Key<'_>>) {
        match self {
            Self::File(cursor) => cursor.seek_before(key),
            Self::Memory(cursor, options) => {
                if let Err(flushed) = cursor.seek_before(key) {
                    *self = Self::follow(flushed, *options, |file| file.seek_before(key));
                }
            }
            Self::Empty => {}
        }
    }
}

/// Cells in key order; of those with equal keys, the one written last comes first.
pub(crate) struct Merge {
    sources: Vec<Source>,
    /// The sources that take part, by their current cell. In a reversed scan the others rest on
    /// the last cell of a lower row.
    order: SmallVec<[usize; 8]>,
    /// All other sources are known to be on later rows than the first. Until that leaves its row,
    /// it stays the first.
    is_first_alone: bool,
    is_blocked: bool,
}

impl Merge {
    /// A merge that has no cell until [`Merge::start`] or [`Merge::step_back`].
    pub fn new(sources: Vec<Source>) -> Self {
        Self { sources, order: SmallVec::new(), is_first_alone: false, is_blocked: false }
    }

    /// The current cell. The merge must not be blocked.
    #[inline(always)]
    pub fn current(&self) -> Option<(Cell<'_>, Sequence)> {
        self.sources[*self.order.first()?].current()
    }

    #[inline]
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    /// Says that it is about to pass over much of each file.
    pub fn expect_long_run(&mut self) {
        for source in &mut self.sources {
            if let Source::File(cursor) = source {
                cursor.expect_long_run();
            }
        }
    }

    /// The cursors of its files.
    pub fn file_cursors(&self) -> impl Iterator<Item = &FileCursor> {
        self.sources.iter().filter_map(|source| match source {
            Source::File(cursor) => Some(cursor),
            Source::Memory(..) | Source::Empty => None,
        })
    }

    /// Finishes the last move, reading the blocks that it needs side by side.
    pub async fn resume(&mut self) -> Result<()> {
        let blocked = self.sources.iter_mut().filter_map(|source| match source {
            Source::File(cursor) if cursor.is_blocked() => Some(cursor.resume()),
            _ => None,
        });
        try_join_all(blocked).await?;
        self.settle();
        Ok(())
    }

    /// Moves to the first cell from `key` on.
    pub fn start(&mut self, key: &Key<'_>) {
        self.sources.iter_mut().for_each(|source| source.seek(key));
        self.order.extend(0..self.sources.len());
        self.settle();
    }

    /// Moves to the next cell. True if that is known to have the same row.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        let continues_row = self.sources[self.order[0]].advance();
        if !(continues_row && self.is_first_alone) {
            self.reorder();
        }
        continues_row
    }

    /// Makes about so many rows of the current cell's source quick to read.
    #[inline]
    pub fn preload_rows(&self, rows: usize) {
        if let Some(Source::File(cursor)) = self.order.first().map(|&first| &self.sources[first]) {
            cursor.preload_rows(rows);
        }
    }

    /// If one file alone has the current cell's row, and nothing that is above `read_point`: the
    /// [plain cells](grampus_hfile::Cursor::plain_cells) from there on.
    #[inline]
    pub fn plain_cells(&self, row: &[u8], read_point: Sequence) -> Option<PlainCells<'_>> {
        let first @ Source::File(cursor) = &self.sources[*self.order.first()?] else { return None };
        let has_row = |&index: &usize| self.sources[index].row() == Some(row);
        let is_alone = first.row() == Some(row) && !self.order.get(1).is_some_and(has_row);
        is_alone.then(|| cursor.plain_cells(read_point))?
    }

    /// Moves past so many of those cells.
    #[inline]
    pub fn pass_plain_cells(&mut self, count: usize) {
        if let (1.., Source::File(cursor)) = (count, &mut self.sources[self.order[0]]) {
            cursor.pass_plain_cells(count);
            self.reorder();
        }
    }

    /// Puts the first source in its place, after it has moved.
    fn reorder(&mut self) {
        let first = &self.sources[self.order[0]];
        let Some(row) = first.row() else {
            self.is_blocked = first.is_blocked();
            self.is_first_alone = false;
            if !self.is_blocked {
                self.order.remove(0);
            }
            return;
        };
        let second_row = self.order.get(1).and_then(|&second| self.sources[second].row());
        self.is_first_alone = second_row.is_none_or(|second_row| row < second_row);
        if !self.is_first_alone {
            let is_ahead = |other: &&usize| self.sources[**other].compare(first).is_lt();
            let passed = self.order[1..].iter().take_while(is_ahead).count();
            self.order[..=passed].rotate_left(1);
        }
    }

    /// Moves on to the first cell from `key` on, unless it is there or beyond already.
    pub fn skip_to(&mut self, key: &Key<'_>) {
        let mut has_moved = false;
        for &index in &self.order {
            let source = &mut self.sources[index];
            if source.current().is_none_or(|(cell, _)| cell.key() >= *key) {
                break;
            }
            source.seek(key);
            has_moved = true;
        }
        if has_moved {
            self.settle();
        }
    }

    /// Leaves each source on its last cell below the row `border`, which is empty for "no border".
    /// Sources that rest there from an earlier step are not disturbed.
    pub fn step_back(&mut self, border: &[u8]) {
        let key = Key::first_on_row(border);
        for source in &mut self.sources {
            if source.current().is_none_or(|(cell, _)| cell.row() >= border) {
                source.seek_before((!border.is_empty()).then_some(&key));
            }
        }
        self.order.clear();
        self.settle();
    }

    /// After [`Merge::step_back`], the highest row on which a source rests. Sources with no
    /// lower row are dropped here, or the next step would take them for having run off their end.
    pub fn highest_row(&mut self) -> Option<&[u8]> {
        self.sources.retain(|source| source.current().is_some());
        self.sources.iter().filter_map(Source::current).map(|(cell, _)| cell.row()).max()
    }

    /// After [`Merge::step_back`], moves to the first cell of `row`, if a source rests on it.
    pub fn enter_row(&mut self, row: &[u8]) {
        for (index, source) in self.sources.iter_mut().enumerate() {
            if source.current().is_some_and(|(cell, _)| cell.row() == row) {
                source.seek(&Key::first_on_row(row));
                self.order.push(index);
            }
        }
        self.settle();
    }

    fn settle(&mut self) {
        self.is_first_alone = false;
        self.is_blocked = self.sources.iter().any(Source::is_blocked);
        if !self.is_blocked {
            let sources = &self.sources;
            self.order.retain(|&mut index| sources[index].current().is_some());
            self.order.sort_unstable_by(|&left, &right| sources[left].compare(&sources[right]));
        }
    }
}
