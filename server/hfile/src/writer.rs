//! Writes a file as a stream.
//!
//! The writer holds one data block, one index block for each level, and one chunk of the Bloom
//! filter. Each goes out between the data blocks as soon as it is full, so all that grows with the
//! file is an entry for each leaf of the index and each chunk of the filter.

use std::cmp::Ordering;
use std::mem;

use grampus_hbase_proto::pb::HfileTrailer;
use grampus_model::cluster::Sequence;
use grampus_model::{
    BloomKind, Cell, CellKind, Compression, Error, ErrorKind, FamilySettings, Key, Result,
};

use crate::block::WrittenBlock;
use crate::bloom::BloomWriter;
use crate::data::{self, MAX_CELL_OVERHEAD_BYTES};
use crate::frame::{BlockHandle, BlockKind, Packer};
use crate::index::{self, IndexBlock};
use crate::properties::{self, Properties};
use crate::summary::Summary;
use crate::trailer::{self, KEY_ORDER, TRAILER_BYTES};
use crate::{FORMAT_VERSION, codec};

/// A good size for the blocks of the index.
pub const INDEX_BLOCK_BYTES: usize = 60 << 10;
/// Keeps the index shallow, however long the keys are.
const MIN_INDEX_ENTRIES: usize = 4;
/// HBase's seeks expect equal keys to share a block, so a block may grow by this much for them.
const EQUAL_KEYS_BYTES: usize = 1 << 20;

/// How to write a file.
#[derive(Clone, Copy, Debug)]
pub struct WriterOptions {
    /// The size of a data block before compression. A larger cell has a block to itself.
    pub block_bytes: usize,
    /// The size at which a block of the index is full.
    pub index_block_bytes: usize,
    /// What the Bloom filter holds.
    pub bloom: BloomKind,
    /// The codec of all blocks.
    pub compression: Compression,
    /// Whether a major compaction writes the file.
    pub is_major: bool,
    /// The time, in milliseconds since 1970.
    pub created_ms: i64,
}

impl WriterOptions {
    /// Those of a family's files.
    pub fn of_family(settings: &FamilySettings, is_major: bool, created_ms: i64) -> Self {
        let FamilySettings { block_bytes, bloom, compression, .. } = *settings;
        let index_block_bytes = INDEX_BLOCK_BYTES;
        Self { block_bytes, index_block_bytes, bloom, compression, is_major, created_ms }
    }
}

/// The part of a file that is ready. The caller takes from the front of both lists.
pub struct Output<'a> {
    /// The next bytes of the file.
    pub bytes: &'a mut Vec<u8>,
    /// The blocks that were finished, for a cache.
    pub blocks: &'a mut Vec<WrittenBlock>,
}

/// The end of a file.
pub struct Finished {
    /// All the bytes that were not taken before. They include the whole load-on-open section.
    pub bytes: Vec<u8>,
    /// The blocks that were not taken before.
    pub blocks: Vec<WrittenBlock>,
    /// The size of the whole file.
    pub size_bytes: u64,
    /// Where its load-on-open section starts.
    pub load_on_open_offset: u64,
    /// Facts about its cells.
    pub summary: Summary,
}

/// Turns the cells of one family, in key order, into the bytes of a file.
pub struct Writer {
    options: WriterOptions,
    packer: Packer,
    written: Vec<WrittenBlock>,
    block: Vec<u8>,
    /// The key under which the index will have `block`.
    block_key: Vec<u8>,
    last_key: Vec<u8>,
    last_sequence: Sequence,
    last_data_offset: u64,
    /// The unfinished index block of each level, from the leaf up. The top one becomes the root.
    levels: Vec<IndexBlock>,
    /// Each finished leaf and its count of entries, by which to find the middle key.
    leaves: Vec<(BlockHandle, usize)>,
    index_bytes: u64,
    bloom: Option<BloomWriter>,
    summary: Summary,
    failure: Option<Error>,
}

impl Writer {
    /// A writer with no cell yet.
    pub fn new(options: WriterOptions) -> Self {
        Self {
            options,
            packer: Packer::new(options.compression),
            written: Vec::new(),
            block: Vec::new(),
            block_key: Vec::new(),
            last_key: Vec::new(),
            last_sequence: Sequence::MAX,
            last_data_offset: 0,
            levels: vec![IndexBlock::default()],
            leaves: Vec::new(),
            index_bytes: 0,
            bloom: BloomWriter::new(options.bloom),
            summary: Summary::EMPTY,
            failure: None,
        }
    }

    /// Adds a cell. Of equal keys, the higher sequence number comes first. True if the caller
    /// should now call [`Writer::output`], which also reports a cell that is out of order.
    #[inline]
    pub fn append(&mut self, cell: Cell<'_>, sequence: Sequence) -> bool {
        let offset = self.packer.offset;
        if self.failure.is_none() {
            self.failure = self.try_append(cell, sequence).err();
        }
        self.packer.offset != offset || self.failure.is_some()
    }

    fn try_append(&mut self, cell: Cell<'_>, sequence: Sequence) -> Result<()> {
        let (key, last) = (cell.key(), Key::decode(&self.last_key));
        let (order, is_new_row, is_new_column) = match &last {
            None => (Ordering::Less, true, true),
            Some(last) if last.family != key.family => return Err(misplaced(&key, Some(last))),
            Some(last) => match (last.row.cmp(key.row), last.qualifier.cmp(key.qualifier)) {
                (Ordering::Equal, Ordering::Equal) => (last.cmp(&key), false, false),
                (Ordering::Equal, columns) => (columns, false, true),
                (rows, _) => (rows, true, true),
            },
        };
        if order.then(sequence.cmp(&self.last_sequence)).is_gt() || key.kind == CellKind::Maximum {
            return Err(misplaced(&key, last.as_ref()));
        }

        // A block ends before it outgrows its size, which an allocator would round up by a lot.
        let limit = self.options.block_bytes + if order.is_eq() { EQUAL_KEYS_BYTES } else { 0 };
        let cell_bytes = cell.bytes().len() + MAX_CELL_OVERHEAD_BYTES;
        if self.block.is_empty() || self.block.len() + cell_bytes > limit {
            let mut block_key = Vec::new();
            last.map_or(key, |last| index::separator(&last, &key)).encode(&mut block_key);
            self.finish_block(false)?;
            self.block_key = block_key;
            self.block.reserve_exact(self.options.block_bytes.max(cell_bytes));
        }
        data::put_cell(&mut self.block, cell, sequence);
        if is_new_column && let Some(bloom) = &mut self.bloom {
            bloom.add_column(&key, is_new_row);
        }
        self.summary.add(cell, sequence);
        self.last_key.clear();
        self.last_key.extend_from_slice(cell.key_bytes());
        self.last_sequence = sequence;
        Ok(())
    }

    /// What is ready to be stored.
    pub fn output(&mut self) -> Result<Output<'_>> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(Output { bytes: &mut self.packer.output, blocks: &mut self.written }),
        }
    }

    /// The size of the file so far, with the unfinished block as if it did not compress.
    pub fn size_bytes(&self) -> u64 {
        self.packer.offset + self.block.len() as u64
    }

    fn write(&mut self, kind: BlockKind, plain: Vec<u8>) -> Result<BlockHandle> {
        let handle = self.packer.pack(kind, &plain)?;
        self.written.push(WrittenBlock { handle, plain });
        Ok(handle)
    }

    /// Writes the data block, and then the index blocks and the Bloom chunk that are due.
    fn finish_block(&mut self, is_last: bool) -> Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let plain = mem::take(&mut self.block);
        let handle = self.write(BlockKind::Data, plain)?;
        self.last_data_offset = handle.offset;
        self.levels[0].push(&self.block_key, handle.offset, handle.size_bytes);
        for level in 0..self.levels.len() {
            let index = &self.levels[level];
            let is_due = if is_last {
                index.len() > 0 && level + 1 < self.levels.len()
            } else {
                index.len() >= MIN_INDEX_ENTRIES
                    && index.encoded_bytes() >= self.options.index_block_bytes
            };
            if is_due {
                self.finish_index_block(level)?;
            }
        }
        if let Some(bloom) = &mut self.bloom
            && let Some(plain) = bloom.take_chunk(is_last)
        {
            let handle = self.packer.pack(BlockKind::BloomChunk, &plain)?;
            bloom.chunk_written(handle);
            self.written.push(WrittenBlock { handle, plain });
        }
        Ok(())
    }

    fn finish_index_block(&mut self, level: usize) -> Result<()> {
        let index = mem::take(&mut self.levels[level]);
        let kind = if level == 0 { BlockKind::LeafIndex } else { BlockKind::IntermediateIndex };
        let handle = self.write(kind, index.encode())?;
        self.index_bytes += index.encoded_bytes() as u64;
        if level == 0 {
            self.leaves.push((handle, index.len()));
        }
        if level + 1 == self.levels.len() {
            self.levels.push(IndexBlock::default());
        }
        let first_key = index.first_key().unwrap_or_default();
        self.levels[level + 1].push(first_key, handle.offset, handle.size_bytes);
        Ok(())
    }

    /// Ends the file. `None` if it has no cell, and so no bytes.
    pub fn finish(mut self) -> Result<Option<Finished>> {
        self.output()?;
        self.finish_block(true)?;
        let Some(last_key) = Key::decode(&self.last_key) else { return Ok(None) };
        let properties = self.properties(&last_key);
        let index_levels = self.levels.len() as u32;
        let root = self.levels.pop().unwrap_or_default();
        let mut plain_root = Vec::new();
        root.encode_root(&mut plain_root);
        self.put_middle_key(&mut plain_root);

        let load_on_open_offset = self.packer.pack(BlockKind::RootIndex, &plain_root)?.offset;
        // The index of meta blocks, of which we write none.
        self.packer.pack(BlockKind::RootIndex, &[])?;
        let properties = self.packer.pack(BlockKind::Properties, &properties.encode())?;
        if let Some(bloom) = &self.bloom {
            self.packer.pack(BlockKind::BloomIndex, &bloom.encode_index())?;
        }
        self.packer.output.extend_from_slice(&trailer::encode(&HfileTrailer {
            properties_offset: Some(properties.offset),
            load_on_open_offset: Some(load_on_open_offset),
            index_bytes: Some(self.index_bytes + plain_root.len() as u64),
            plain_bytes: Some(self.packer.plain_bytes + TRAILER_BYTES as u64),
            root_entries: Some(root.len() as u32),
            meta_blocks: Some(0),
            cells: Some(self.summary.cells),
            index_levels: Some(index_levels),
            first_data_offset: Some(0),
            last_data_offset: Some(self.last_data_offset),
            key_order: Some(KEY_ORDER.into()),
            codec: Some(codec::code(self.options.compression)),
            wrapped_key: None,
        }));
        Ok(Some(Finished {
            bytes: self.packer.output,
            blocks: self.written,
            size_bytes: self.packer.offset + TRAILER_BYTES as u64,
            load_on_open_offset,
            summary: self.summary,
        }))
    }

    /// Appends the leaf and the entry of the middle data block, where HBase would split the file.
    fn put_middle_key(&self, root: &mut Vec<u8>) {
        let blocks: usize = self.leaves.iter().map(|(_, entries)| entries).sum();
        let mut middle = blocks.saturating_sub(1) / 2;
        for &(leaf, entries) in &self.leaves {
            if middle < entries {
                root.extend_from_slice(&leaf.offset.to_be_bytes());
                root.extend_from_slice(&leaf.size_bytes.to_be_bytes());
                root.extend_from_slice(&(middle as u32).to_be_bytes());
                return;
            }
            middle -= entries;
        }
    }

    fn properties(&self, last_key: &Key<'_>) -> Properties {
        let mut properties = Properties::default();
        properties.add(properties::FORMAT_VERSION, FORMAT_VERSION.to_be_bytes());
        properties.add(properties::LAST_KEY, &self.last_key);
        properties.add("hfile.CREATE_TIME_TS", self.options.created_ms.to_be_bytes());
        properties.add("MAJOR_COMPACTION_KEY", [if self.options.is_major { 0xff } else { 0 }]);
        self.summary.describe(&mut properties);
        if let Some(bloom) = &self.bloom {
            properties.add(properties::BLOOM_KIND, bloom.name());
            properties.add("LAST_BLOOM_KEY", bloom.encode_key(last_key));
        }
        properties
    }
}

#[cold]
fn misplaced(key: &Key<'_>, last: Option<&Key<'_>>) -> Error {
    let place = last.map_or("first".into(), |last| format!("after {last:?}"));
    Error::new(ErrorKind::Internal, format!("the cell {key:?} cannot come {place} in a file"))
}
