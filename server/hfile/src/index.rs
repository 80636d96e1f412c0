//! Index blocks: for each block below, where it is and a key that none of its keys precedes.
//!
//! ```text
//! root:  for each entry: offset (u64), size (u32), key length (varint), key
//! other: count (u32), where each entry starts and the last ends (u32s),
//!        for each entry: offset (u64), size (u32), key
//! ```

use grampus_model::Key;

use crate::directory::Directory;
use crate::frame::{BlockHandle, BlockKind, MAX_BLOCK_BYTES};
use crate::input::{Input, put_counted};

/// The offset and size that start an entry.
const HANDLE_BYTES: usize = 12;

#[derive(Clone, Copy)]
struct Entry {
    offset: u64,
    size_bytes: u32,
    key_start: u32,
    key_end: u32,
}

/// One block of an index, being built or decoded.
#[derive(Default)]
pub struct IndexBlock {
    keys: Vec<u8>,
    entries: Vec<Entry>,
    /// Of a decoded block, if every key is that of a cell.
    rows: Option<Directory>,
}

impl IndexBlock {
    pub(crate) fn push(&mut self, key: &[u8], offset: u64, size_bytes: u32) {
        let key_start = self.keys.len() as u32;
        self.keys.extend_from_slice(key);
        self.entries.push(Entry { offset, size_bytes, key_start, key_end: self.keys.len() as u32 });
    }

    /// Reads `count` entries in the root's layout.
    pub(crate) fn parse_root(input: &mut Input<'_>, count: u32) -> Option<Self> {
        let mut block = Self::default();
        for _ in 0..count {
            let (offset, size_bytes) = (input.u64()?, input.u32()?);
            block.push(input.counted()?, offset, size_bytes);
        }
        block.checked()
    }

    /// Reads a leaf or intermediate block, which has at least one entry.
    pub(crate) fn parse(plain: &[u8]) -> Option<Self> {
        let mut input = Input(plain);
        let count = input.length().filter(|&count| count > 0)?;
        let mut marks = Input(input.take(4 * (count + 1))?);
        let mut start = marks.length()?;
        let mut block = Self::default();
        while let Some(end) = marks.length() {
            let mut entry = Input(input.take(end.checked_sub(start)?)?);
            let (offset, size_bytes) = (entry.u64()?, entry.u32()?);
            block.push(entry.0, offset, size_bytes);
            start = end;
        }
        block.checked().filter(|block| input.0.is_empty() && block.has_cell_keys())
    }

    fn checked(mut self) -> Option<Self> {
        self.keys.shrink_to_fit();
        self.entries.shrink_to_fit();
        let row = |(position, entry)| Some((Key::decode(self.key_of(entry))?.row, position));
        let rows: Option<Vec<_>> = self.entries.iter().enumerate().map(row).collect();
        self.rows = rows.map(|rows| Directory::new(&rows));
        let is_sound = self.entries.iter().all(|entry| entry.size_bytes <= MAX_BLOCK_BYTES as u32);
        is_sound.then_some(self)
    }

    /// Whether every key is that of a cell. Those in the index of a ROW filter are bare rows.
    pub(crate) fn has_cell_keys(&self) -> bool {
        self.rows.is_some()
    }

    pub(crate) fn encode_root(&self, output: &mut Vec<u8>) {
        for entry in &self.entries {
            output.extend_from_slice(&entry.offset.to_be_bytes());
            output.extend_from_slice(&entry.size_bytes.to_be_bytes());
            put_counted(output, self.key_of(entry));
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut output = Vec::with_capacity(self.encoded_bytes());
        output.extend_from_slice(&(self.len() as u32).to_be_bytes());
        output.extend_from_slice(&0u32.to_be_bytes());
        for (count, entry) in (1..).zip(&self.entries) {
            output.extend_from_slice(&(count * HANDLE_BYTES as u32 + entry.key_end).to_be_bytes());
        }
        for entry in &self.entries {
            output.extend_from_slice(&entry.offset.to_be_bytes());
            output.extend_from_slice(&entry.size_bytes.to_be_bytes());
            output.extend_from_slice(self.key_of(entry));
        }
        output
    }

    pub(crate) fn encoded_bytes(&self) -> usize {
        8 + (4 + HANDLE_BYTES) * self.len() + self.keys.len()
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        let entries_bytes = size_of::<Entry>() * self.entries.capacity();
        let rows_bytes = self.rows.as_ref().map_or(0, Directory::heap_bytes);
        size_of::<Self>() + self.keys.capacity() + entries_bytes + rows_bytes
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn key_of(&self, entry: &Entry) -> &[u8] {
        &self.keys[entry.key_start as usize..entry.key_end as usize]
    }

    #[inline]
    pub(crate) fn first_key(&self) -> Option<&[u8]> {
        self.entries.first().map(|entry| self.key_of(entry))
    }

    #[inline]
    pub(crate) fn handle(&self, index: usize, kind: BlockKind) -> BlockHandle {
        let Entry { offset, size_bytes, .. } = self.entries[index];
        BlockHandle { offset, size_bytes, kind }
    }

    /// The row in the key of an entry of the data index.
    pub(crate) fn row(&self, index: usize) -> &[u8] {
        Key::decode(self.key_of(&self.entries[index])).map_or(&[], |key| key.row)
    }

    /// The last entry whose key passes a test that all earlier ones pass too.
    #[inline]
    pub(crate) fn last_where(&self, test: impl Fn(&[u8]) -> bool) -> Option<usize> {
        self.entries.partition_point(|entry| test(self.key_of(entry))).checked_sub(1)
    }

    /// The same in the data index, for a test that keys pass below `row`, and fail above it.
    #[inline]
    pub(crate) fn last_near(&self, row: &[u8], test: impl Fn(Key<'_>) -> bool) -> Option<usize> {
        let near = self.rows.as_ref()?.narrow(row, self.len());
        let passes = |entry: &Entry| Key::decode(self.key_of(entry)).is_some_and(&test);
        (near.start + self.entries[near].partition_point(passes)).checked_sub(1)
    }
}

/// A short key that is after `left` and not after `right`, or `right` if the two are equal.
pub(crate) fn separator<'a>(left: &Key<'_>, right: &Key<'a>) -> Key<'a> {
    fn shorten<'a>(left: &[u8], right: &'a [u8]) -> &'a [u8] {
        let shared = left.iter().zip(right).take_while(|(left, right)| left == right).count();
        right.get(..=shared).unwrap_or(right)
    }
    if left.row != right.row {
        Key::first_on_row(shorten(left.row, right.row))
    } else if left.qualifier != right.qualifier {
        Key::first_on_column(right.row, right.family, shorten(left.qualifier, right.qualifier))
    } else {
        *right
    }
}
