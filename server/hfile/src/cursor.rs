//! Moves through a file's cells, and asks its caller for the blocks.
//!
//! Each move takes a `fetch` function, which gives the decoded block at a handle if it is at hand.
//! When it is not, the cursor stops and [`Cursor::missing`] says what to read. It keeps the blocks
//! from the root down to its cell, so it makes progress even if the caller keeps none.

use std::sync::Arc;

use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Key};
use smallvec::SmallVec;

use crate::block::Block;
use crate::data::{DataBlock, PlainCells, Slot};
use crate::frame::BlockHandle;
use crate::index::IndexBlock;
use crate::metadata::Metadata;
use crate::target::{SavedTarget, Target};

/// An index block on the way to the current cell, and the entry that was followed.
struct Step {
    index: Arc<IndexBlock>,
    entry: usize,
}

/// A position in a file. It starts on no cell.
pub struct Cursor {
    metadata: Arc<Metadata>,
    path: SmallVec<[Step; 2]>,
    /// The block to which a complete `path` leads.
    block: Option<Arc<DataBlock>>,
    /// The cell of `block` that was visited last.
    cell_index: usize,
    slot: Option<Slot>,
    /// The rest of a move, which waits for the block to which `path` leads.
    waiting: Option<Box<SavedTarget>>,
}

impl Cursor {
    /// A cursor on an open file.
    #[inline]
    pub fn new(metadata: Arc<Metadata>) -> Self {
        let path = SmallVec::new();
        Self { metadata, path, block: None, cell_index: 0, slot: None, waiting: None }
    }

    /// The file.
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    /// The cell, unless the last move found none or is not finished.
    #[inline]
    pub fn current(&self) -> Option<(Cell<'_>, Sequence)> {
        let slot = self.slot.as_ref()?;
        Some((self.block.as_ref()?.cell(slot), slot.sequence))
    }

    /// Whether the cell is known to have the row of the one before it.
    #[inline]
    pub fn continues_row(&self) -> bool {
        self.slot.as_ref().is_some_and(|slot| slot.continues_row)
    }

    /// The cells of this row from the current one on, for as long as they are *plain*: a value
    /// without tags, after which its block goes on with another column.
    #[inline]
    pub fn plain_cells(&self) -> Option<PlainCells<'_>> {
        self.slot.as_ref()?;
        Some(self.block.as_ref()?.plain_cells(self.cell_index))
    }

    /// Moves past so many of those cells, which never leaves the block.
    #[inline]
    pub fn pass_plain_cells(&mut self, count: usize) {
        self.visit(self.cell_index + count);
    }

    /// Makes about so many rows quick to read, from the current cell on.
    #[inline]
    pub fn preload_rows(&self, rows: usize) {
        if let (Some(_), Some(block)) = (&self.slot, &self.block) {
            block.preload_rows(self.cell_index, rows);
        }
    }

    /// Whether a move waits for a block.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// The block for which a move waits.
    pub fn missing(&self) -> Option<BlockHandle> {
        self.waiting.as_ref().and_then(|_| self.next_handle())
    }

    /// Goes on with the move that waits, given the [missing](Self::missing) block.
    pub fn supply(&mut self, block: Block, mut fetch: impl FnMut(BlockHandle) -> Option<Block>) {
        let mut supplied = Some(block);
        if let Some(waiting) = self.waiting.take() {
            waiting.with(|target| {
                self.descend(target, |handle| supplied.take().or_else(|| fetch(handle)));
            });
        }
    }

    /// Leaves the cursor on no cell, and gives up any move that waits.
    #[inline]
    pub fn clear(&mut self) {
        self.slot = None;
        self.waiting = None;
    }

    /// Moves to the next cell, if the cursor is on one.
    #[inline]
    pub fn advance(&mut self, fetch: impl FnMut(BlockHandle) -> Option<Block>) {
        if self.slot.is_some() && !self.visit(self.cell_index + 1) && self.turn(Target::First) {
            self.descend(Target::First, fetch);
        }
    }

    /// Moves to a cell, in either direction.
    pub fn seek(
        &mut self,
        target: Target<&Key<'_>>,
        fetch: impl FnMut(BlockHandle) -> Option<Block>,
    ) {
        self.clear();
        if let (Some(block), Target::From(key) | Target::Before(key)) = (&self.block, target) {
            // With a cell of this block on each side of the key, no other block matters.
            let after = block.search_near(self.cell_index, key);
            if 0 < after && after < block.len() {
                self.visit(after - usize::from(matches!(target, Target::Before(_))));
                return;
            }
        }
        match (self.metadata.key_range(), target) {
            (None, _) => return,
            (Some((_, last)), Target::From(key)) if last < *key => return,
            (Some((first, _)), Target::Before(key)) if *key <= first => return,
            _ => {}
        }
        if self.path.is_empty() {
            let index = self.metadata.root.clone();
            self.path.push(Step { entry: target.choose(&index), index });
        } else {
            // The blocks that the old and the new path share need not be fetched again.
            let fork = self.path.iter_mut().position(|step| {
                let entry = target.choose(&step.index);
                std::mem::replace(&mut step.entry, entry) != entry
            });
            if let Some(level) = fork {
                self.cut(level);
            }
        }
        self.descend(target, fetch);
    }

    /// Follows `path` down to the target.
    fn descend(
        &mut self,
        mut target: Target<&Key<'_>>,
        mut fetch: impl FnMut(BlockHandle) -> Option<Block>,
    ) {
        loop {
            let Some(block) = &self.block else {
                match self.next_handle().and_then(&mut fetch) {
                    Some(Block::Data(block)) => (self.block, self.cell_index) = (Some(block), 0),
                    Some(Block::Index(index)) => {
                        self.path.push(Step { entry: target.choose(&index), index });
                    }
                    Some(Block::Bloom(_)) | None => {
                        self.waiting = Some(Box::new(target.save()));
                        return;
                    }
                }
                continue;
            };
            let (found, otherwise) = match target {
                Target::First => (Some(0), Target::First),
                Target::From(key) => (Some(block.search(key)), Target::First),
                Target::Before(key) => (block.search(key).checked_sub(1), Target::Last),
                Target::Last => (block.len().checked_sub(1), Target::Last),
            };
            if found.is_some_and(|index| self.visit(index)) || !self.turn(otherwise) {
                return;
            }
            target = otherwise;
        }
    }

    /// Moves to a cell of the current block, if it has that many.
    #[inline(always)]
    fn visit(&mut self, index: usize) -> bool {
        self.slot = self.block.as_ref().and_then(|block| block.slot(index));
        if self.slot.is_some() {
            self.cell_index = index;
        }
        self.slot.is_some()
    }

    /// Points `path` at the following block for [`Target::First`], and otherwise at the one before.
    /// False if there is none.
    fn turn(&mut self, target: Target<&Key<'_>>) -> bool {
        let stride = if matches!(target, Target::First) { 1 } else { -1 };
        let turn = self.path.iter().enumerate().rev().find_map(|(level, step)| {
            let entry = step.entry.checked_add_signed(stride)?;
            (entry < step.index.len()).then_some((level, entry))
        });
        let Some((level, entry)) = turn else { return false };
        self.path[level].entry = entry;
        self.cut(level);
        true
    }

    /// Lets go of what is below a level whose entry has changed.
    fn cut(&mut self, level: usize) {
        self.path.truncate(level + 1);
        self.block = None;
    }

    /// The block to which `path` leads.
    #[inline]
    fn next_handle(&self) -> Option<BlockHandle> {
        let kind = self.metadata.kind_at(self.path.len());
        self.path.last().map(|step| step.index.handle(step.entry, kind))
    }
}
