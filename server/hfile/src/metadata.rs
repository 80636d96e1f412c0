//! Opens a file from its load-on-open section: the root of the data index, the index of meta
//! blocks, the properties, the indexes of Bloom filters, and the trailer.

use std::sync::Arc;

use grampus_model::{BloomKind, Compression, Error, Key, Printable, Result, RowRange};

use crate::block::Block;
use crate::bloom::BloomFilter;
use crate::codec::Codec;
use crate::data::CellFormat;
use crate::frame::{self, BlockHandle, BlockKind};
use crate::index::IndexBlock;
use crate::input::Input;
use crate::properties::{self, Properties};
use crate::target::Target;
use crate::trailer::{self, TRAILER_BYTES};
use crate::{FORMAT_VERSION, codec, encoding};

/// HBase builds no deeper index, and ours would need four billion blocks.
const MAX_INDEX_LEVELS: usize = 16;
/// A root above other index blocks ends with the place of the file's middle key.
const MIDDLE_KEY_BYTES: usize = 16;

/// What a reader keeps of an open file.
pub struct Metadata {
    codec: Codec,
    format: CellFormat,
    pub(crate) root: Arc<IndexBlock>,
    index_levels: usize,
    last_key: Box<[u8]>,
    bloom: Option<BloomFilter>,
    earliest_put: i64,
}

/// What a file says of itself, beyond what a reader needs.
pub struct Description {
    /// How many cells it has.
    pub cells: u64,
    /// HBase's name for its codec.
    pub codec: &'static str,
    /// Its file info.
    pub properties: Properties,
}

impl Metadata {
    /// Opens a file of `file_bytes`, given its end from the load-on-open offset or earlier.
    pub fn parse(tail: &[u8], file_bytes: u64) -> Result<Self> {
        Self::parse_and_describe(tail, file_bytes).map(|(metadata, _)| metadata)
    }

    /// The same, with the file's description.
    pub fn parse_and_describe(tail: &[u8], file_bytes: u64) -> Result<(Self, Description)> {
        let trailer = trailer::parse(tail)?;
        let fields = &trailer.fields;
        let (codec, codec_name) =
            codec::from_code(fields.codec.unwrap_or(codec::code(Compression::None)))?;
        let offset = fields.load_on_open_offset();
        let blocks = file_bytes
            .checked_sub(offset)
            .and_then(|bytes| tail.len().checked_sub(bytes.try_into().ok()?))
            .and_then(|start| tail.get(start..tail.len() - TRAILER_BYTES))
            .ok_or_else(|| Error::corrupt("the trailer does not match the size of the file"))?;
        let mut section = Section { input: Input(blocks), offset, codec };

        let root = section.read(BlockKind::RootIndex)?;
        section.skip()?;
        let properties = Properties::parse(&section.read(BlockKind::Properties)?)
            .ok_or_else(|| malformed("the file info"))?;
        check_format(&properties, trailer.is_verified)?;
        let bloom = read_bloom(section, &properties)?;

        // HBase's trailers have no checksum. A wrong count of entries shows here, and a wrong count
        // of levels or a wrong codec shows as soon as a block is not what it should be.
        let index_levels = fields.index_levels() as usize;
        let rest_bytes = if index_levels > 1 { MIDDLE_KEY_BYTES } else { 0 };
        let mut input = Input(&root);
        let root = IndexBlock::parse_root(&mut input, fields.root_entries())
            .filter(|root| root.has_cell_keys() && input.0.len() == rest_bytes)
            .filter(|_| (1..=MAX_INDEX_LEVELS).contains(&index_levels))
            .ok_or_else(|| malformed("the root of the index"))?;
        let last_key = properties.get(properties::LAST_KEY).unwrap_or_default();
        if Key::decode(last_key).is_some() != (root.len() > 0) {
            return Err(malformed("the last key"));
        }
        let format = CellFormat {
            has_tags: properties.get(properties::MAX_TAGS_BYTES).is_some(),
            has_sequences: properties.get(properties::CELL_VERSION) == Some(&1u32.to_be_bytes()),
            has_tag_dictionary: properties
                .get(properties::TAGS_COMPRESSED)
                .is_some_and(|it| it != [0]),
        };
        let (root, last_key) = (Arc::new(root), last_key.into());
        let earliest_put = properties.get(properties::EARLIEST_PUT).and_then(<[u8]>::first_chunk);
        let earliest_put = earliest_put.map_or(i64::MIN, |bytes| i64::from_be_bytes(*bytes));
        let metadata = Self { codec, format, root, index_levels, last_key, bloom, earliest_put };
        Ok((metadata, Description { cells: fields.cells(), codec: codec_name, properties }))
    }

    /// Checks and decodes the bytes that are stored at `handle`.
    pub fn decode(&self, handle: BlockHandle, stored: &[u8]) -> Result<Block> {
        let mut plain = frame::unpack(handle, stored, self.codec)?;
        if stored.starts_with(frame::ENCODED_DATA_MAGIC) {
            let decoded = encoding::decode(&plain, self.format);
            plain = decoded.ok_or_else(|| handle.damaged("is wrongly encoded"))?;
        }
        Block::parse(handle, plain, self.format)
    }

    /// The first and the last key, unless the file has no cell.
    #[inline]
    pub fn key_range(&self) -> Option<(Key<'_>, Key<'_>)> {
        Some((Key::decode(self.root.first_key()?)?, self.last_key()?))
    }

    /// The last key alone.
    #[inline]
    pub fn last_key(&self) -> Option<Key<'_>> {
        Key::decode(&self.last_key)
    }

    /// The Bloom filter, if there is one that we can ask.
    #[inline]
    pub fn bloom(&self) -> Option<&BloomFilter> {
        self.bloom.as_ref()
    }

    /// A timestamp that no value in the file is older than.
    pub fn earliest_put_timestamp(&self) -> i64 {
        self.earliest_put
    }

    /// How many levels the data index has, with its root.
    pub fn index_levels(&self) -> usize {
        self.index_levels
    }

    /// The top of the data index.
    pub fn root(&self) -> &IndexBlock {
        &self.root
    }

    /// The blocks that may hold rows of `range`, of those to which an index block points that lies
    /// `depth` levels below the root. Each comes with a row that none of its cells precedes.
    pub fn blocks_below<'a>(
        &self,
        index: &'a IndexBlock,
        depth: usize,
        range: &'a RowRange,
    ) -> impl Iterator<Item = (&'a [u8], BlockHandle)> + use<'a> {
        let kind = self.kind_at(depth + 1);
        let is_reached = self.key_range().is_some_and(|(_, last)| range.start <= last.row);
        let first = Target::From(&Key::first_on_row(&range.start)).choose(index);
        let blocks = (first..index.len()).map(move |at| (index.row(at), index.handle(at, kind)));
        blocks.take_while(move |(row, _)| is_reached && range.ends_after(row))
    }

    /// What the blocks hold that lie `depth` levels below the root.
    #[inline]
    pub(crate) fn kind_at(&self, depth: usize) -> BlockKind {
        match self.index_levels.saturating_sub(depth) {
            0 => BlockKind::Data,
            1 => BlockKind::LeafIndex,
            _ => BlockKind::IntermediateIndex,
        }
    }

    /// The memory that this holds.
    pub fn memory_bytes(&self) -> usize {
        let bloom_bytes = self.bloom.as_ref().map_or(0, |bloom| bloom.chunks.memory_bytes());
        size_of::<Self>() + self.root.memory_bytes() + self.last_key.len() + bloom_bytes
    }
}

fn malformed(part: &str) -> Error {
    Error::corrupt(format!("{part} is malformed"))
}

fn check_format(properties: &Properties, is_trailer_verified: bool) -> Result<()> {
    if let Some(version) = properties.get(properties::FORMAT_VERSION) {
        let version = Input(version).u32().ok_or_else(|| malformed("the format version"))?;
        if version > FORMAT_VERSION {
            return Err(Error::unsupported(format!(
                "it has format version {version}, and this Grampus reads up to {FORMAT_VERSION}"
            )));
        }
        if !is_trailer_verified {
            return Err(trailer::checksum_error());
        }
    }
    let named = |name| properties.get(name).filter(|encoding| encoding != b"NONE");
    let of_data = named(properties::DATA_ENCODING);
    let unknown = of_data.filter(|name| !encoding::NAMES.contains(name));
    if let Some(name) = unknown.or(named(properties::INDEX_ENCODING)) {
        let name = Printable(name);
        return Err(Error::unsupported(format!("Grampus does not read the block encoding {name}")));
    }
    Ok(())
}

/// Checks the blocks that follow the properties, and finds the general Bloom filter among them.
fn read_bloom(mut section: Section<'_>, properties: &Properties) -> Result<Option<BloomFilter>> {
    let kind = match properties.get(properties::BLOOM_KIND) {
        Some(b"ROW") => BloomKind::Row,
        Some(b"ROWCOL") => BloomKind::RowColumn,
        _ => BloomKind::None,
    };
    let has_family_markers = properties.get(properties::FAMILY_MARKERS) != Some(&[0; 8]);
    let mut bloom = None;
    while !section.input.0.is_empty() {
        if section.input.0.starts_with(BlockKind::BloomIndex.magic()) {
            let plain = section.read(BlockKind::BloomIndex)?;
            bloom = BloomFilter::parse(&plain, kind, has_family_markers)
                .ok_or_else(|| malformed("the index of the Bloom filter"))?;
        } else {
            section.skip()?;
        }
    }
    Ok(bloom)
}

/// The blocks of the load-on-open section that are still to be read.
struct Section<'a> {
    input: Input<'a>,
    offset: u64,
    codec: Codec,
}

impl Section<'_> {
    fn read(&mut self, kind: BlockKind) -> Result<Vec<u8>> {
        let stored = frame::split_block(&mut self.input).unwrap_or_default();
        let handle = BlockHandle { offset: self.offset, size_bytes: stored.len() as u32, kind };
        self.offset += stored.len() as u64;
        frame::unpack(handle, stored, self.codec)
    }

    fn skip(&mut self) -> Result<()> {
        let stored = frame::split_block(&mut self.input).unwrap_or_default();
        frame::verify(stored).ok_or_else(|| {
            Error::corrupt(format!("the block at offset {} fails its checksum", self.offset))
        })?;
        self.offset += stored.len() as u64;
        Ok(())
    }
}
