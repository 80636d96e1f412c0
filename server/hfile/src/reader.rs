//! Reads an HFile that is not the cluster's, once from front to back and past the caches.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use grampus_env::{BucketError, ForeignFile, Location};
use grampus_hfile::{
    BlockKind, Cursor, Description, Metadata, TRAILER_BYTES, Target, load_on_open_offset,
};
use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Error, Key, Result, RowRange};

/// How much one request reads, unless a block is larger.
const WINDOW_BYTES: u64 = 4 << 20;
/// HBase's root index is about 128 KiB, and the rest of the section is smaller.
const MAX_LOAD_ON_OPEN_BYTES: u64 = 64 << 20;

/// An open HFile, and a position in it. Each error names the file.
pub struct ForeignHFile {
    /// What it says of itself.
    pub description: Description,
    file: ForeignFile,
    cursor: Cursor,
    /// The bytes that were last read for cells, with their offset.
    window: (u64, Bytes),
}

impl ForeignHFile {
    /// Opens a file that must lie in one of `folders`.
    pub async fn open_within(location: &Location, folders: &[Location]) -> Result<Self> {
        let file = location.open_within(folders).await.map_err(unreadable)?;
        let file = file.ok_or_else(|| {
            Error::invalid(format!(
                "{location} is not in a place that this server's --bulk-load-from allows"
            ))
        })?;
        Self::new(file).await
    }

    /// Opens a file, wherever it lies.
    pub async fn open(location: &Location) -> Result<Self> {
        Self::new(location.open().await.map_err(unreadable)?).await
    }

    /// Reads the end of an open file.
    pub async fn new(file: ForeignFile) -> Result<Self> {
        let location = &file.location;
        let (size, named) = (file.size_bytes, |error| refusal(location, error));
        let read_from = async |start| file.read(start..size).await.map_err(unreadable);
        let trailer = read_from(size.saturating_sub(TRAILER_BYTES as u64)).await?;
        let start = load_on_open_offset(&trailer).map_err(named)?;
        if size.checked_sub(start).is_none_or(|bytes| bytes > MAX_LOAD_ON_OPEN_BYTES) {
            return Err(refusal(location, "the trailer does not match the size of the file"));
        }
        let (metadata, description) =
            Metadata::parse_and_describe(&read_from(start).await?, size).map_err(named)?;
        Ok(Self {
            description,
            cursor: Cursor::new(Arc::new(metadata)),
            file,
            window: (0, Bytes::new()),
        })
    }

    /// Its size.
    pub fn size_bytes(&self) -> u64 {
        self.file.size_bytes
    }

    /// What a reader keeps of it.
    pub fn metadata(&self) -> &Metadata {
        self.cursor.metadata()
    }

    /// The narrowest range that has all its rows, unless it has none.
    pub fn rows(&self) -> Option<RowRange> {
        let (first, last) = self.cursor.metadata().key_range()?;
        Some(RowRange { start: first.row.to_vec().into(), end: [last.row, &[0]].concat().into() })
    }

    /// The family of its first cell.
    pub fn family(&self) -> Option<&[u8]> {
        Some(self.cursor.metadata().key_range()?.0.family)
    }

    /// Moves to the first cell of this row, or after it.
    pub fn seek(&mut self, row: &[u8]) {
        self.cursor.seek(Target::From(&Key::first_on_row(row)), |_| None);
    }

    /// Moves to the next cell.
    pub fn advance(&mut self) {
        self.cursor.advance(|_| None);
    }

    /// The cell to which the last move has led.
    pub async fn current(&mut self) -> Result<Option<(Cell<'_>, Sequence)>> {
        while let Some(handle) = self.cursor.missing() {
            let stored = self.read(handle.range(), handle.kind == BlockKind::Data).await?;
            let block = self.cursor.metadata().decode(handle, &stored);
            self.cursor
                .supply(block.map_err(|error| refusal(&self.file.location, error))?, |_| None);
        }
        Ok(self.cursor.current())
    }

    async fn read(&mut self, range: Range<u64>, reads_ahead: bool) -> Result<Bytes> {
        if range.end > self.file.size_bytes {
            return Err(refusal(&self.file.location, format!("it has no bytes {range:?}")));
        }
        let (start, bytes) = &self.window;
        if range.start < *start || range.end > start + bytes.len() as u64 {
            if !reads_ahead {
                return self.file.read(range).await.map_err(unreadable);
            }
            let end = self.file.size_bytes.min(range.start + WINDOW_BYTES).max(range.end);
            self.window =
                (range.start, self.file.read(range.start..end).await.map_err(unreadable)?);
        }
        let (start, bytes) = &self.window;
        Ok(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }
}

/// The fault is the caller's input, and no damage to the cluster's data.
pub(crate) fn refusal(location: &Location, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read {location}: {cause}"))
}

fn unreadable(error: BucketError) -> Error {
    match error {
        BucketError::Unavailable(cause) => Error::unavailable(format!("cannot read {cause}")),
        other => Error::invalid(format!("cannot read {other}")),
    }
}
