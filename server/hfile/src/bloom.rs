//! HBase's compound Bloom filter: chunks of bits among the data blocks, each for a run of keys, and
//! an index of the chunks that is read when the file is opened.

use grampus_model::{BloomKind, CellKind, Key};

use crate::frame::{BlockHandle, BlockKind};
use crate::index::IndexBlock;
use crate::input::{Input, put_counted};
use crate::trailer::KEY_ORDER;

const VERSION: u32 = 3;
const MURMUR_HASH: u32 = 1;
/// With [`HASH_COUNT`], this lets under 1% of absent keys pass.
const BITS_PER_KEY: usize = 10;
const HASH_COUNT: u32 = 7;
/// More hashes than this are the mark of a file that is not what it claims.
const MAX_HASH_COUNT: u32 = 64;
/// Makes chunks of about 30 KiB, which even a small cache can keep.
const KEYS_PER_CHUNK: usize = 24_000;

/// What a filter is asked for.
#[derive(Clone, Copy)]
pub struct BloomKey<'a> {
    row: &'a [u8],
    qualifier: Option<&'a [u8]>,
}

impl<'a> BloomKey<'a> {
    fn new(kind: BloomKind, row: &'a [u8], qualifier: &'a [u8]) -> Self {
        Self { row, qualifier: (kind == BloomKind::RowColumn).then_some(qualifier) }
    }

    /// Calls `read` with pieces that together are the key as HBase hashes and indexes it: a bare
    /// row, or the first key on a column of the empty family.
    #[inline]
    fn with_pieces<T>(&self, read: impl FnOnce(&[&[u8]]) -> T) -> T {
        let Some(qualifier) = self.qualifier else { return read(&[self.row]) };
        let row_length = (self.row.len() as u16).to_be_bytes();
        let (timestamp, kind) = (i64::MAX.to_be_bytes(), [CellKind::Maximum as u8]);
        read(&[&row_length, self.row, &[0], qualifier, &timestamp, &kind])
    }

    #[inline]
    fn hashes(&self) -> Hashes {
        self.with_pieces(|pieces| {
            let first = murmur(pieces, 0);
            Hashes { first, stride: murmur(pieces, first) }
        })
    }

    fn encode(&self) -> Vec<u8> {
        self.with_pieces(|pieces| pieces.concat())
    }
}

#[derive(Clone, Copy)]
struct Hashes {
    first: u32,
    stride: u32,
}

impl Hashes {
    /// The byte and the mask of each of a key's bits.
    #[inline]
    fn bits(self, count: u32, chunk_bytes: usize) -> impl Iterator<Item = (usize, u8)> {
        (0..count).map(move |round| {
            let hash = self.first.wrapping_add(self.stride.wrapping_mul(round));
            let bit = hash.cast_signed().unsigned_abs() % (8 * chunk_bytes as u32);
            (bit as usize / 8, 1 << (bit % 8))
        })
    }
}

/// MurmurHash 2 of the pieces joined, but with the last odd bytes signed, as Java has them.
#[inline]
fn murmur(pieces: &[&[u8]], seed: u32) -> u32 {
    const FACTOR: u32 = 0x5bd1_e995;
    let mix = |hash: u32, word: [u8; 4]| {
        let word = u32::from_le_bytes(word).wrapping_mul(FACTOR);
        hash.wrapping_mul(FACTOR) ^ (word ^ word >> 24).wrapping_mul(FACTOR)
    };
    let mut hash = seed ^ pieces.iter().map(|piece| piece.len() as u32).sum::<u32>();
    let (mut odd, mut odd_count) = ([0; 4], 0);
    for mut piece in pieces.iter().copied() {
        while let Some((&byte, rest)) = piece.split_first() {
            if let (0, Some((word, rest))) = (odd_count, piece.split_first_chunk()) {
                (hash, piece) = (mix(hash, *word), rest);
                continue;
            }
            (odd[odd_count], odd_count, piece) = (byte, (odd_count + 1) % 4, rest);
            if odd_count == 0 {
                hash = mix(hash, odd);
            }
        }
    }
    if odd_count > 0 {
        for (place, byte) in odd[..odd_count].iter().enumerate() {
            hash ^= (i32::from(byte.cast_signed()) << (8 * place)).cast_unsigned();
        }
        hash = hash.wrapping_mul(FACTOR);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(FACTOR);
    hash ^ hash >> 15
}

/// The bits for a run of keys. There is at least one byte of them.
pub struct BloomChunk(Box<[u8]>);

impl BloomChunk {
    pub(crate) fn parse(plain: Vec<u8>) -> Option<Self> {
        (!plain.is_empty()).then(|| Self(plain.into()))
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.0.len()
    }
}

/// The filter of an open file.
pub struct BloomFilter {
    kind: BloomKind,
    hash_count: u32,
    has_family_markers: bool,
    pub(crate) chunks: IndexBlock,
}

impl BloomFilter {
    /// `None` if it is malformed, and `Some(None)` if it is of a sort that we cannot ask.
    pub(crate) fn parse(
        plain: &[u8],
        kind: BloomKind,
        has_family_markers: bool,
    ) -> Option<Option<Self>> {
        let mut input = Input(plain);
        let (version, _bytes) = (input.u32()?, input.u64()?);
        let (hash_count, hash) = (input.u32()?, input.u32()?);
        if kind == BloomKind::None || version != VERSION || hash != MURMUR_HASH {
            return Some(None);
        }
        let (_keys, _max_keys, chunk_count) = (input.u64()?, input.u64()?, input.u32()?);
        let _key_order = input.counted()?;
        let chunks = IndexBlock::parse_root(&mut input, chunk_count)?;
        let is_sound =
            hash_count <= MAX_HASH_COUNT && (kind == BloomKind::Row || chunks.has_cell_keys());
        is_sound.then_some(Some(Self { kind, hash_count, has_family_markers, chunks }))
    }

    /// The keys to ask for: unless one of them passes, the file has nothing that bears on these
    /// columns of `row`. `None` if this filter cannot tell. No qualifiers stand for all.
    #[inline]
    pub fn keys<'a, Q: AsRef<[u8]>>(
        &self,
        row: &'a [u8],
        qualifiers: &'a [Q],
    ) -> Option<impl Iterator<Item = BloomKey<'a>> + use<'a, Q>> {
        let kind = self.kind;
        // A family's delete marker hides every column, and is filed under the empty qualifier.
        let (asks_for_row, qualifiers) = match kind {
            BloomKind::RowColumn if qualifiers.is_empty() => return None,
            BloomKind::RowColumn => (self.has_family_markers, qualifiers),
            _ => (true, &[][..]),
        };
        let columns = qualifiers.iter().map(Q::as_ref).chain(asks_for_row.then_some(&[][..]));
        Some(columns.map(move |qualifier| BloomKey::new(kind, row, qualifier)))
    }

    /// The chunk that would have `key`, or `None` if the key is before all of them.
    #[inline]
    pub fn chunk_for(&self, key: &BloomKey<'_>) -> Option<BlockHandle> {
        let index = self.chunks.last_where(|first| match key.qualifier {
            None => first <= key.row,
            Some(qualifier) => Key::decode(first)
                .is_some_and(|first| (first.row, first.qualifier) <= (key.row, qualifier)),
        })?;
        Some(self.chunks.handle(index, BlockKind::BloomChunk))
    }

    /// All chunks, in the order of their keys.
    pub fn chunks(&self) -> impl ExactSizeIterator<Item = BlockHandle> {
        (0..self.chunks.len()).map(|index| self.chunks.handle(index, BlockKind::BloomChunk))
    }

    /// Whether `key` may be in the file, given its chunk.
    #[inline]
    pub fn passes(&self, key: &BloomKey<'_>, chunk: &BloomChunk) -> bool {
        // With no early exit, the waits for memory overlap.
        let bits = key.hashes().bits(self.hash_count, chunk.0.len());
        bits.fold(0, |missing, (byte, mask)| missing | !chunk.0[byte] & mask) == 0
    }
}

/// Builds a filter. It keeps the hashes of one chunk, and so can size each chunk to its keys.
pub(crate) struct BloomWriter {
    kind: BloomKind,
    hashes: Vec<Hashes>,
    first_key: Vec<u8>,
    chunks: IndexBlock,
    key_count: u64,
    bits_bytes: u64,
}

impl BloomWriter {
    pub fn new(kind: BloomKind) -> Option<Self> {
        (kind != BloomKind::None).then(|| Self {
            kind,
            hashes: Vec::new(),
            first_key: Vec::new(),
            chunks: IndexBlock::default(),
            key_count: 0,
            bits_bytes: 0,
        })
    }

    /// Adds the first cell of a column.
    #[inline]
    pub fn add_column(&mut self, key: &Key<'_>, is_new_row: bool) {
        if is_new_row || self.kind == BloomKind::RowColumn {
            let key = BloomKey::new(self.kind, key.row, key.qualifier);
            if self.hashes.is_empty() {
                self.first_key = key.encode();
            }
            self.hashes.push(key.hashes());
        }
    }

    /// The bits of a chunk, if one is due. The caller then says where it put them.
    pub fn take_chunk(&mut self, is_last: bool) -> Option<Vec<u8>> {
        if self.hashes.len() < if is_last { 1 } else { KEYS_PER_CHUNK } {
            return None;
        }
        // A key's bits fall on each other too often in a very short chunk.
        let mut bits = vec![0; (self.hashes.len() * BITS_PER_KEY).div_ceil(8).max(61)];
        self.key_count += self.hashes.len() as u64;
        self.bits_bytes += bits.len() as u64;
        for hashes in self.hashes.drain(..) {
            hashes.bits(HASH_COUNT, bits.len()).for_each(|(byte, mask)| bits[byte] |= mask);
        }
        Some(bits)
    }

    pub fn chunk_written(&mut self, handle: BlockHandle) {
        self.chunks.push(&self.first_key, handle.offset, handle.size_bytes);
    }

    /// HBase's name for the filter's kind.
    pub fn name(&self) -> &'static [u8] {
        if self.kind == BloomKind::Row { b"ROW" } else { b"ROWCOL" }
    }

    /// The filter's key for a cell.
    pub fn encode_key(&self, key: &Key<'_>) -> Vec<u8> {
        BloomKey::new(self.kind, key.row, key.qualifier).encode()
    }

    /// The contents of the [`BlockKind::BloomIndex`] block.
    pub fn encode_index(&self) -> Vec<u8> {
        let fields: [&[u8]; _] = [
            &VERSION.to_be_bytes(),
            &self.bits_bytes.to_be_bytes(),
            &HASH_COUNT.to_be_bytes(),
            &MURMUR_HASH.to_be_bytes(),
            &self.key_count.to_be_bytes(),
            // The keys that there is room for.
            &self.key_count.to_be_bytes(),
            &(self.chunks.len() as u32).to_be_bytes(),
        ];
        let mut output = fields.concat();
        let key_order = if self.kind == BloomKind::Row { "" } else { KEY_ORDER };
        put_counted(&mut output, key_order.as_bytes());
        self.chunks.encode_root(&mut output);
        output
    }
}
