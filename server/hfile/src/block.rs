//! The blocks that are read on demand, in the form in which a cache keeps them.

use std::sync::Arc;

use grampus_model::Result;

use crate::bloom::BloomChunk;
use crate::data::{CellFormat, DataBlock};
use crate::frame::{BlockHandle, BlockKind};
use crate::index::IndexBlock;

/// A block that has been checked and decoded. It shares no buffer with anything else.
#[derive(Clone)]
pub enum Block {
    /// Cells.
    Data(Arc<DataBlock>),
    /// A leaf or intermediate block of the data index.
    Index(Arc<IndexBlock>),
    /// A part of the Bloom filter.
    Bloom(Arc<BloomChunk>),
}

impl Block {
    pub(crate) fn parse(handle: BlockHandle, plain: Vec<u8>, format: CellFormat) -> Result<Self> {
        let block = match handle.kind {
            BlockKind::Data => DataBlock::parse(plain, format).map(Arc::new).map(Self::Data),
            BlockKind::LeafIndex | BlockKind::IntermediateIndex => {
                IndexBlock::parse(&plain).map(Arc::new).map(Self::Index)
            }
            BlockKind::BloomChunk => BloomChunk::parse(plain).map(Arc::new).map(Self::Bloom),
            BlockKind::RootIndex | BlockKind::BloomIndex | BlockKind::Properties => None,
        };
        block.ok_or_else(|| handle.damaged("is malformed"))
    }

    /// The chunk of the Bloom filter, if it is one.
    #[inline]
    pub fn bloom(self) -> Option<Arc<BloomChunk>> {
        if let Self::Bloom(chunk) = self { Some(chunk) } else { None }
    }

    /// The memory that it holds.
    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Data(block) => block.memory_bytes(),
            Self::Index(block) => block.memory_bytes(),
            Self::Bloom(block) => block.memory_bytes(),
        }
    }
}

/// A block that a writer has just finished, for a cache to take without reading it back.
pub struct WrittenBlock {
    pub(crate) handle: BlockHandle,
    pub(crate) plain: Vec<u8>,
}

impl WrittenBlock {
    /// Where it is in the file.
    pub fn handle(&self) -> BlockHandle {
        self.handle
    }

    /// Its size before compression.
    pub fn plain_bytes(&self) -> usize {
        self.plain.len()
    }

    /// The block, as a reader would decode it.
    pub fn decode(&self) -> Result<Block> {
        // A copy, since the writer's buffer may have much room to spare.
        Block::parse(self.handle, self.plain.clone(), CellFormat::WRITTEN)
    }
}
