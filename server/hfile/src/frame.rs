//! What surrounds every block: a header, compression and checksums.
//!
//! ```text
//! magic (8), bytes after the header (u32), plain bytes (u32), offset of the previous block of this
//! kind (i64), checksum type (u8), bytes per checksum (u32), bytes of header and contents (u32),
//! compressed contents, a checksum (u32) for each stretch of header and contents
//! ```

use std::ops::Range;

use crc_fast::CrcAlgorithm;
use grampus_hbase_proto::compression::Compressor;
use grampus_model::{Compression, Error, ErrorKind, Result};

use crate::codec::{self, Codec};
use crate::input::Input;

pub(crate) const HEADER_BYTES: usize = 33;
/// No block is larger, stored or plain. This bounds what a file can make a reader allocate.
pub(crate) const MAX_BLOCK_BYTES: usize = 128 << 20;
const BYTES_PER_CHECKSUM: usize = 16 << 10;
/// That of a block of cells in one of HBase's [encodings](crate::encoding).
pub(crate) const ENCODED_DATA_MAGIC: &[u8; 8] = b"DATABLKE";
const CRC32: u8 = 1;
const CRC32C: u8 = 2;

/// What a block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockKind {
    /// Cells.
    Data,
    /// An index of data blocks.
    LeafIndex,
    /// An index of other index blocks.
    IntermediateIndex,
    /// The top of an index.
    RootIndex,
    /// The bits of a Bloom filter for a run of keys.
    BloomChunk,
    /// The index of the Bloom filter's chunks.
    BloomIndex,
    /// Named facts about the file.
    Properties,
}

impl BlockKind {
    const COUNT: usize = Self::Properties as usize + 1;

    pub(crate) fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Data => b"DATABLK*",
            Self::LeafIndex => b"IDXLEAF2",
            Self::IntermediateIndex => b"IDXINTE2",
            Self::RootIndex => b"IDXROOT2",
            Self::BloomChunk => b"BLMFBLK2",
            Self::BloomIndex => b"BLMFMET2",
            Self::Properties => b"FILEINF2",
        }
    }
}

/// Where a block is stored, and what it must turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockHandle {
    /// Where its header starts.
    pub offset: u64,
    /// Its stored size, with header and checksums.
    pub size_bytes: u32,
    /// What it holds.
    pub kind: BlockKind,
}

impl BlockHandle {
    /// The bytes of the file that it takes.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size_bytes.into())
    }

    pub(crate) fn damaged(&self, fault: &str) -> Error {
        Error::corrupt(format!("the {:?} block at offset {} {fault}", self.kind, self.offset))
    }
}

/// The CRC32C of some bytes.
pub fn crc32c(bytes: &[u8]) -> u32 {
    crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32
}

/// Takes the next whole block from a run of them, going by its header, which is not yet checked.
pub(crate) fn split_block<'a>(input: &mut Input<'a>) -> Option<&'a [u8]> {
    let rest_bytes = Input(input.0.get(8..)?).length()?;
    input.take(HEADER_BYTES + rest_bytes)
}

/// Checks a stored block, and returns its magic, its plain size and its compressed contents.
pub(crate) fn verify(stored: &[u8]) -> Option<([u8; 8], usize, &[u8])> {
    let mut header = Input(stored);
    let (magic, rest_bytes, plain_bytes) = (header.array()?, header.length()?, header.length()?);
    let _previous_offset = header.u64()?;
    let algorithm = match header.array()? {
        [CRC32] => CrcAlgorithm::Crc32IsoHdlc,
        [CRC32C] => CrcAlgorithm::Crc32Iscsi,
        _ => return None,
    };
    let stretch_bytes = header.length().filter(|&bytes| bytes > 0)?;
    let (covered, checksums) = stored.split_at_checked(header.length()?)?;
    let stretches = covered.chunks(stretch_bytes);
    let is_sound = HEADER_BYTES + rest_bytes == stored.len()
        && checksums.len() == 4 * stretches.len()
        && stretches.zip(checksums.chunks(4)).all(|(stretch, checksum)| {
            (crc_fast::checksum(algorithm, stretch) as u32).to_be_bytes() == checksum
        });
    is_sound.then_some((magic, plain_bytes, covered.get(HEADER_BYTES..)?))
}

/// The plain contents of a stored block, in a buffer of their own.
pub(crate) fn unpack(handle: BlockHandle, stored: &[u8], codec: Codec) -> Result<Vec<u8>> {
    let (magic, plain_bytes, contents) =
        verify(stored).ok_or_else(|| handle.damaged("fails its checksum"))?;
    let is_encoded = handle.kind == BlockKind::Data && &magic == ENCODED_DATA_MAGIC;
    if &magic != handle.kind.magic() && !is_encoded {
        return Err(handle.damaged("is of another kind"));
    }
    if plain_bytes > MAX_BLOCK_BYTES {
        return Err(handle.damaged(&format!("is past the limit of {MAX_BLOCK_BYTES} bytes")));
    }
    codec::decompress(codec, contents, plain_bytes)
        .ok_or_else(|| handle.damaged("does not decompress"))
}

/// Lays blocks one after another.
pub(crate) struct Packer {
    compressor: Compressor,
    previous_offsets: [Option<u64>; BlockKind::COUNT],
    /// The end of the file so far, which the caller has not taken yet.
    pub output: Vec<u8>,
    /// The size of the file so far.
    pub offset: u64,
    /// What that would be with no compression and no checksums.
    pub plain_bytes: u64,
}

impl Packer {
    pub fn new(compression: Compression) -> Self {
        Self {
            compressor: Compressor::new(compression),
            previous_offsets: Default::default(),
            output: Vec::new(),
            offset: 0,
            plain_bytes: 0,
        }
    }

    pub fn pack(&mut self, kind: BlockKind, plain: &[u8]) -> Result<BlockHandle> {
        let internal = |message| Error::new(ErrorKind::Internal, message);
        let start = self.output.len();
        self.output.resize(start + HEADER_BYTES, 0);
        self.compressor
            .compress(plain, &mut self.output)
            .map_err(|error| internal(format!("cannot compress a block: {error}")))?;
        let covered_bytes = self.output.len() - start;
        let size_bytes = covered_bytes + 4 * covered_bytes.div_ceil(BYTES_PER_CHECKSUM);
        if size_bytes.max(plain.len()) > MAX_BLOCK_BYTES {
            return Err(internal(format!("a {kind:?} block is past {MAX_BLOCK_BYTES} bytes")));
        }
        let previous_offset = self.previous_offsets[kind as usize].replace(self.offset);
        let header: [&[u8]; _] = [
            kind.magic(),
            &((size_bytes - HEADER_BYTES) as u32).to_be_bytes(),
            &(plain.len() as u32).to_be_bytes(),
            &previous_offset.unwrap_or(u64::MAX).to_be_bytes(),
            &[CRC32C],
            &(BYTES_PER_CHECKSUM as u32).to_be_bytes(),
            &(covered_bytes as u32).to_be_bytes(),
        ];
        self.output[start..start + HEADER_BYTES].copy_from_slice(&header.concat());
        let stretches = self.output[start..].chunks(BYTES_PER_CHECKSUM);
        let checksums: Vec<_> = stretches.map(|stretch| crc32c(stretch).to_be_bytes()).collect();
        self.output.extend_from_slice(checksums.as_flattened());

        let handle = BlockHandle { offset: self.offset, size_bytes: size_bytes as u32, kind };
        self.offset += size_bytes as u64;
        self.plain_bytes += (HEADER_BYTES + plain.len()) as u64;
        Ok(handle)
    }
}
