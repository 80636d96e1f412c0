//! Reads a file once from front to back, with no cache. Its [`Source`] does the I/O.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use grampus_model::cluster::Sequence;
use grampus_model::{Cell, Error, Key, Result, RowRange};

use crate::{BlockKind, Cursor, Description, Metadata, TRAILER_BYTES, Target, load_on_open_offset};

/// How much one request reads, unless a block is larger.
const WINDOW_BYTES: u64 = 4 << 20;
/// HBase's root index is about 128 KiB, and the rest of the section is smaller.
const MAX_LOAD_ON_OPEN_BYTES: u64 = 64 << 20;

/// The bytes of a file.
pub trait Source {
    /// What errors call it.
    fn name(&self) -> impl Display;
    /// Its size.
    fn size_bytes(&self) -> u64;
    /// Exactly this range, or an error that names the file.
    fn read(&self, range: Range<u64>) -> impl Future<Output = Result<Bytes>> + Send;

    /// The error for a fault in the file. That is someone's input, and no damage to a cluster's data.
    fn refusal(&self, cause: impl Display) -> Error {
        Error::invalid(format!("cannot read {}: {cause}", self.name()))
    }
}

/// An open file, and a position in it. Each error names the file.
pub struct Reader<File> {
    /// What it says of itself.
    pub description: Description,
    file: File,
    cursor: Cursor,
    /// The bytes that were last read for cells, with their offset.
    window: (u64, Bytes),
}

impl<File: Source> Reader<File> {
    /// Reads the end of a file.
    pub async fn open(file: File) -> Result<Self> {
        let (size, named) = (file.size_bytes(), |error| file.refusal(error));
        let read_from = |start| file.read(start..size);
        let trailer = read_from(size.saturating_sub(TRAILER_BYTES as u64)).await?;
        let start = load_on_open_offset(&trailer).map_err(named)?;
        if size.checked_sub(start).is_none_or(|bytes| bytes > MAX_LOAD_ON_OPEN_BYTES) {
            return Err(file.refusal("the trailer does not match the size of the file"));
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

    /// What it reads.
    pub fn file(&self) -> &File {
        &self.file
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
            self.cursor.supply(block.map_err(|error| self.file.refusal(error))?, |_| None);
        }
        Ok(self.cursor.current())
    }

    async fn read(&mut self, range: Range<u64>, reads_ahead: bool) -> Result<Bytes> {
        if range.end > self.file.size_bytes() {
            return Err(self.file.refusal(format!("it has no bytes {range:?}")));
        }
        let (start, bytes) = &self.window;
        if range.start < *start || range.end > start + bytes.len() as u64 {
            if !reads_ahead {
                return self.file.read(range).await;
            }
            let end = self.file.size_bytes().min(range.start + WINDOW_BYTES).max(range.end);
            self.window = (range.start, self.file.read(range.start..end).await?);
        }
        let (start, bytes) = &self.window;
        Ok(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }
}
