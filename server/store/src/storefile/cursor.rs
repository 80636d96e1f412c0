//! Reads the cells of one entry of a store.
//!
//! A move is synchronous, and goes as far as the memory cache allows. If that is not far enough,
//! it leaves the cursor blocked, and [`FileCursor::resume`] does the reading and finishes it.

use std::sync::Arc;

use grampus_hfile::{
    Block, BlockHandle, BlockKind, Cursor, Metadata, PlainCells, SavedTarget, Target,
};
use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Key, Result};

use super::StoreFile;
use super::read_ahead::ReadAhead;

/// How a cursor treats the caches.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// Whether the caches keep the data blocks that it reads. They keep index blocks anyway.
    pub cache_blocks: bool,
    /// For compactions: it reads ahead from the start, and adds no block to the caches.
    pub sequential: bool,
}

/// A position among the cells of a [`StoreFile`]. It starts on no cell.
pub struct FileCursor {
    file: Arc<StoreFile>,
    options: ReadOptions,
    /// The entry's sequence number for all cells.
    sequence: Option<Sequence>,
    /// `None` until the first move has opened the file.
    inner: Option<Cursor>,
    /// A seek that waits for the file to be opened.
    first_seek: Option<Box<SavedTarget>>,
    /// Whether the file has rows outside the entry's range.
    is_cut: bool,
    ahead: Option<Box<ReadAhead>>,
    block_bytes: u64,
}

impl FileCursor {
    /// A cursor that has read nothing.
    #[inline]
    pub fn new(file: Arc<StoreFile>, options: ReadOptions) -> Self {
        let sequence = file.entry.sequence;
        Self {
            file,
            options,
            sequence,
            inner: None,
            first_seek: None,
            is_cut: false,
            ahead: None,
            block_bytes: 0,
        }
    }

    /// The file that it reads.
    pub fn file(&self) -> &Arc<StoreFile> {
        &self.file
    }

    /// The stored size of the data blocks that it has asked for.
    pub fn block_bytes(&self) -> u64 {
        self.block_bytes
    }

    /// The cell, unless the last move found none or is blocked.
    #[inline]
    pub fn current(&self) -> Option<(Cell<'_>, Sequence)> {
        let (cell, sequence) = self.inner.as_ref()?.current()?;
        Some((cell, self.sequence.unwrap_or(sequence)))
    }

    /// Whether the last move needs [`FileCursor::resume`]. A seek may replace such a move.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        self.inner.as_ref().map_or(self.first_seek.is_some(), Cursor::is_waiting)
    }

    /// Moves to the first cell that is not before `key`.
    #[inline]
    pub fn seek(&mut self, key: &Key<'_>) {
        self.go(Target::From(key));
    }

    /// Moves to the last cell before `key`, or with `None` to the last of all.
    #[inline]
    pub fn seek_before(&mut self, key: Option<&Key<'_>>) {
        self.go(key.map_or(Target::Last, Target::Before));
    }

    /// Moves to the next cell, if it is on a cell. True if that is known to have the same row.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        let Some(inner) = &mut self.inner else { return false };
        inner.advance(look_up(&self.file, self.options, &mut self.block_bytes));
        let continues_row = inner.continues_row();
        if !continues_row {
            self.hide_outside_range();
        }
        continues_row
    }

    /// The [plain cells](Cursor::plain_cells) from here on, if no cell is above `read_point`.
    #[inline]
    pub fn plain_cells(&self, read_point: Sequence) -> Option<PlainCells<'_>> {
        let is_seen = self.sequence.unwrap_or(self.file.entry.file.max_sequence) <= read_point;
        self.inner.as_ref().filter(|_| is_seen)?.plain_cells()
    }

    /// Moves past so many of those cells.
    #[inline]
    pub fn pass_plain_cells(&mut self, count: usize) {
        self.inner.iter_mut().for_each(|inner| inner.pass_plain_cells(count));
        self.hide_outside_range();
    }

    /// Makes about so many rows quick to read, from the current cell on.
    #[inline]
    pub fn preload_rows(&self, rows: usize) {
        self.inner.iter().for_each(|inner| inner.preload_rows(rows));
    }

    /// Says that it has been sent to its first row, and will pass over much of the file. If it has
    /// to wait for that row, it reads ahead meanwhile.
    pub fn expect_long_run(&mut self) {
        if self.is_blocked() {
            let missing = self.inner.as_ref().and_then(Cursor::missing);
            let first = missing.filter(|handle| handle.kind == BlockKind::Data);
            let anticipated = self.file.anticipated.lock().take();
            let ahead = self.ahead.insert(anticipated.unwrap_or_default());
            if !ahead.has_orders() {
                ahead.start_long_run(first.map_or(0, |handle| handle.offset));
                self.file.order_windows(self.options, ahead);
            }
        }
    }

    /// If it reads ahead in a distant bucket: whether it has asked for the end of the file.
    pub fn has_ordered_end(&self) -> Option<bool> {
        let ahead = self.ahead.as_ref()?;
        (ahead.has_orders() || ahead.has_ordered_end()).then(|| ahead.has_ordered_end())
    }

    /// Finishes a blocked move. If it fails or is dropped, the cursor stays blocked on that move.
    pub async fn resume(&mut self) -> Result<()> {
        if self.is_blocked() {
            // Boxed, so that the futures of all reads do not have to be large enough for a miss.
            Box::pin(self.finish_move()).await?;
        }
        Ok(())
    }

    async fn finish_move(&mut self) -> Result<()> {
        if self.inner.is_none() {
            let metadata = self.file.open().await?;
            self.attach(metadata);
            if let Some(target) = self.first_seek.take() {
                target.with(|target| self.go(target));
            }
        }
        while let Some(inner) = &mut self.inner
            && let Some(handle) = inner.missing()
        {
            // Most cursors never miss, so they do without one.
            let new = || Box::new(ReadAhead::new(self.options.sequential));
            let ahead = self.ahead.get_or_insert_with(new);
            let block =
                self.file.load_block(inner.metadata(), handle, self.options, Some(ahead)).await?;
            self.file.order_windows(self.options, ahead);
            inner.supply(block, look_up(&self.file, self.options, &mut self.block_bytes));
        }
        self.hide_outside_range();
        Ok(())
    }

    fn attach(&mut self, metadata: Arc<Metadata>) {
        self.is_cut = self.file.hides_rows(&metadata);
        self.inner = Some(Cursor::new(metadata));
    }

    fn go(&mut self, target: Target<&Key<'_>>) {
        if self.inner.is_none()
            && let Some(metadata) = self.file.cached_metadata()
        {
            self.attach(metadata);
        }
        let Some(inner) = &mut self.inner else {
            self.first_seek = Some(Box::new(target.save()));
            return;
        };
        let range = &self.file.entry.range;
        let (start, end) = (Key::first_on_row(&range.start), Key::first_on_row(&range.end));
        let target = match target {
            _ if !self.is_cut => target,
            Target::From(key) if !range.ends_after(key.row) => return inner.clear(),
            Target::From(key) => Target::From(key.max(&start)),
            Target::First => Target::From(&start),
            Target::Before(key) if *key <= start => return inner.clear(),
            Target::Before(_) | Target::Last if range.end.is_empty() => target,
            Target::Before(key) => Target::Before(key.min(&end)),
            Target::Last => Target::Before(&end),
        };
        inner.seek(target, look_up(&self.file, self.options, &mut self.block_bytes));
        self.hide_outside_range();
    }

    #[inline]
    fn hide_outside_range(&mut self) {
        if self.is_cut
            && let Some(inner) = &mut self.inner
            && inner.current().is_some_and(|(cell, _)| !self.file.entry.range.contains(cell.row()))
        {
            inner.clear();
        }
    }
}

/// Looks for blocks in the memory cache, and counts the data blocks, found or not.
#[inline]
fn look_up(
    file: &StoreFile,
    options: ReadOptions,
    block_bytes: &mut u64,
) -> impl FnMut(BlockHandle) -> Option<Block> {
    move |handle| {
        if handle.kind == BlockKind::Data {
            *block_bytes += handle.range().end - handle.range().start;
        }
        file.cached_block(handle, options)
    }
}
