//! Runs of cells in one shared buffer.
//!
//! The buffer is laid out as HBase's cell block: each cell follows its length (a big-endian
//! `u32`). A request's cells are therefore a slice of the bytes that were read from the socket,
//! and a result's cells are written to the socket as they are.

use std::fmt;

use bytes::Bytes;

use crate::{Cell, Error, Key, Result};

/// Well-formed cells in one buffer. Cloning shares the buffer.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Cells {
    bytes: Bytes,
    count: usize,
}

impl Cells {
    /// Checks and takes the first `count` cells of `block`, without copying them.
    pub fn take(block: &mut Bytes, count: usize) -> Result<Self> {
        let mut rest = &block[..];
        for index in 0..count {
            let problem = || Error::invalid(format!("cell {index} of {count} is cut or malformed"));
            (_, rest) = split_cell(rest).ok_or_else(problem)?;
        }
        let length = block.len() - rest.len();
        Ok(Self { bytes: block.split_to(length), count })
    }

    /// Checks and takes all of `block`, without copying it.
    pub fn parse(block: Bytes) -> Result<Self> {
        let (mut rest, mut count) = (&block[..], 0);
        while !rest.is_empty() {
            let problem = || Error::invalid(format!("cell {count} is cut or malformed"));
            (_, rest) = split_cell(rest).ok_or_else(problem)?;
            count += 1;
        }
        Ok(Self { bytes: block, count })
    }

    /// How many cells there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are no cells.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The cell block.
    #[inline]
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The cell block, with no count of references changed.
    #[inline]
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    /// The cells, in order.
    #[inline]
    pub fn iter(&self) -> CellIterator<'_> {
        CellIterator(&self.bytes)
    }

    /// The value of the first cell of a column, which in a result is its newest version.
    pub fn value(&self, family: impl AsRef<[u8]>, qualifier: impl AsRef<[u8]>) -> Option<&[u8]> {
        let column = (family.as_ref(), qualifier.as_ref());
        self.iter()
            .find(|cell| (cell.family(), cell.qualifier()) == column)
            .map(|cell| cell.value())
    }
}

#[inline]
fn split_cell(block: &[u8]) -> Option<(Cell<'_>, &[u8])> {
    let (length, rest) = block.split_first_chunk()?;
    let (cell, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    Some((Cell::parse(cell)?, rest))
}

/// Walks over cells in a buffer.
#[derive(Clone)]
pub struct CellIterator<'a>(&'a [u8]);

impl<'a> Iterator for CellIterator<'a> {
    type Item = Cell<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cell<'a>> {
        let (cell, rest) = split_cell(self.0)?;
        self.0 = rest;
        Some(cell)
    }
}

impl<'a> IntoIterator for &'a Cells {
    type Item = Cell<'a>;
    type IntoIter = CellIterator<'a>;

    #[inline]
    fn into_iter(self) -> CellIterator<'a> {
        self.iter()
    }
}

impl<'a> FromIterator<Cell<'a>> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut builder = CellsBuilder::default();
        cells.into_iter().for_each(|cell| builder.push_cell(cell));
        builder.finish()
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self).finish()
    }
}

/// Collects cells in one buffer.
#[derive(Clone, Debug, Default)]
pub struct CellsBuilder {
    buffer: Vec<u8>,
    count: usize,
}

/// A place between two cells of a [`CellsBuilder`]. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CellsMark {
    bytes: usize,
    count: usize,
}

impl CellsBuilder {
    /// A builder that holds `bytes` before it has to grow.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { buffer: Vec::with_capacity(bytes), count: 0 }
    }

    /// Copies a cell, with its tags.
    #[inline]
    pub fn push_cell(&mut self, cell: Cell<'_>) {
        self.buffer.extend_from_slice(&(cell.bytes().len() as u32).to_be_bytes());
        self.buffer.extend_from_slice(cell.bytes());
        self.count += 1;
    }

    /// Adds a cell. The key must pass [`Key::check_lengths`], as any key read from a cell does.
    #[inline]
    pub fn push(&mut self, key: Key<'_>, value: &[u8]) {
        self.push_tagged(key, value, &[]);
    }

    /// Adds a cell with encoded tags, of which there are less than 64 KiB.
    pub fn push_tagged(&mut self, key: Key<'_>, value: &[u8], tags: &[u8]) {
        debug_assert!(key.row.len() <= u16::MAX.into() && key.family.len() <= u8::MAX.into());
        let tags_bytes = if tags.is_empty() { 0 } else { 2 + tags.len() };
        let length = 8 + key.encoded_len() + value.len() + tags_bytes;
        self.buffer.reserve(4 + length);
        for length in [length, key.encoded_len(), value.len()] {
            self.buffer.extend_from_slice(&(length as u32).to_be_bytes());
        }
        key.encode(&mut self.buffer);
        self.buffer.extend_from_slice(value);
        if !tags.is_empty() {
            self.buffer.extend_from_slice(&(tags.len() as u16).to_be_bytes());
            self.buffer.extend_from_slice(tags);
        }
        self.count += 1;
    }

    /// The place after the last cell.
    #[inline]
    pub fn mark(&self) -> CellsMark {
        CellsMark { bytes: self.buffer.len(), count: self.count }
    }

    /// How many cells follow `mark`.
    #[inline]
    pub fn count_since(&self, mark: CellsMark) -> usize {
        self.count - mark.count
    }

    /// How many bytes follow `mark`.
    #[inline]
    pub fn bytes_since(&self, mark: CellsMark) -> usize {
        self.buffer.len() - mark.bytes
    }

    /// The cells that follow `mark`.
    #[inline]
    pub fn since(&self, mark: CellsMark) -> CellIterator<'_> {
        CellIterator(&self.buffer[mark.bytes..])
    }

    /// Drops the cells that follow `mark`.
    #[inline]
    pub fn truncate(&mut self, mark: CellsMark) {
        self.buffer.truncate(mark.bytes);
        self.count = mark.count;
    }

    /// Gives back the buffer's spare room.
    pub fn shrink_to_fit(&mut self) {
        self.buffer.shrink_to_fit();
    }

    /// The cells so far.
    pub fn finish(self) -> Cells {
        Cells { bytes: self.buffer.into(), count: self.count }
    }

    /// The cells so far, in runs that share one buffer and end at `ends`, which ascend.
    pub fn finish_runs(
        self,
        ends: impl IntoIterator<Item = CellsMark>,
    ) -> impl Iterator<Item = Cells> {
        let bytes = Bytes::from(self.buffer);
        ends.into_iter().scan(CellsMark::default(), move |previous, end| {
            let start = std::mem::replace(previous, end);
            Some(Cells {
                bytes: bytes.slice(start.bytes..end.bytes),
                count: end.count - start.count,
            })
        })
    }
}
