//! The attributes of tables and families that have an effect, parsed and checked.

use std::ops::RangeInclusive;

use crate::{
    Attributes, Durability, Error, FamilySchema, MAX_CELL_BYTES, Printable, Quoted, Result,
    SplitPolicy, TableSchema,
};

/// HBase's TTL for cells that never expire.
const FOREVER_SECONDS: i64 = i32::MAX as i64;
/// The table attribute that changes the largest cell, and the most that it can allow.
const CELL_LIMIT: &str = "hbase.server.keyvalue.maxsize";
/// The one coprocessor whose work Grampus does itself, on every table.
const BUILT_IN_COPROCESSOR: &[u8] = b"org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint";
const HIGHEST_CELL_LIMIT_BYTES: i64 = 64 << 20;

/// What a table's attributes ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableSettings {
    /// MEMSTORE_FLUSHSIZE: a region is flushed when its MemStores reach this size.
    pub flush_bytes: u64,
    /// DURABILITY, for mutations that state none.
    pub durability: Durability,
    /// READONLY.
    pub read_only: bool,
    /// COMPACTION_ENABLED.
    pub compaction_enabled: bool,
    /// MAX_FILESIZE: a region is split when one of its stores passes this size.
    pub max_store_bytes: u64,
    /// SPLIT_ENABLED, unless the split policy is the one that forbids splits.
    pub split_enabled: bool,
    /// MERGE_ENABLED.
    pub merge_enabled: bool,
    /// `hbase.server.keyvalue.maxsize`: the largest cell, with its length.
    pub max_cell_bytes: usize,
}

impl TableSettings {
    /// Reads a table's attributes, and refuses those that Grampus cannot honour.
    pub fn parse(schema: &TableSchema) -> Result<Self> {
        let owner = format!("table {}", schema.name);
        if let Some(class) = coprocessors(schema).find(|class| *class != BUILT_IN_COPROCESSOR) {
            let class = Printable::brief(class);
            return Err(Error::unsupported(format!(
                "{owner} asks for the coprocessor {class}, and Grampus runs no Java code"
            )));
        }
        let reader = Reader { attributes: &schema.attributes, owner };
        let durabilities = [
            ("USE_DEFAULT", Durability::UseDefault),
            ("SKIP_WAL", Durability::SkipWal),
            ("ASYNC_WAL", Durability::AsyncWal),
            ("SYNC_WAL", Durability::SyncWal),
            ("FSYNC_WAL", Durability::FsyncWal),
        ];
        let stated = reader.number(CELL_LIMIT, MAX_CELL_BYTES as i64, i64::MIN..=i64::MAX)?;
        // Zero or less asks for no limit, and gets the highest.
        let max_cell_bytes = match stated {
            1..=HIGHEST_CELL_LIMIT_BYTES => stated,
            _ => HIGHEST_CELL_LIMIT_BYTES,
        };
        // As in HBase, zero or less asks for the default.
        let stated = reader.number("MAX_FILESIZE", 0, i64::MIN..=i64::MAX)?;
        let max_store_bytes = if stated > 0 { stated } else { 10 << 30 };
        Ok(Self {
            max_cell_bytes: max_cell_bytes as usize,
            flush_bytes: reader.number("MEMSTORE_FLUSHSIZE", 128 << 20, 1..=i64::MAX)? as u64,
            durability: reader.choice("DURABILITY", &durabilities)?,
            read_only: reader.flag("READONLY", false)?,
            compaction_enabled: reader.flag("COMPACTION_ENABLED", true)?,
            max_store_bytes: max_store_bytes as u64,
            split_enabled: reader.flag("SPLIT_ENABLED", true)?
                && SplitPolicy::of(schema) != SplitPolicy::Disabled,
            merge_enabled: reader.flag("MERGE_ENABLED", true)?,
        })
    }
}

/// Whether the attribute of this name names a coprocessor.
pub fn is_coprocessor(attribute: &[u8]) -> bool {
    attribute.to_ascii_lowercase().starts_with(b"coprocessor$")
}

/// The classes that a table asks for, each in an attribute as `[jar]|class|[priority]|[arguments]`
/// or by itself.
fn coprocessors(schema: &TableSchema) -> impl Iterator<Item = &[u8]> {
    let stated = schema.attributes.iter().filter(move |(key, _)| is_coprocessor(key));
    stated.map(|(_, value)| value.split(|byte| *byte == b'|').nth(1).unwrap_or(value).trim_ascii())
}

/// Whether deleted cells stay readable by time range and raw scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepDeletedCells {
    /// They go at the next flush or compaction.
    False,
    /// They stay until VERSIONS or TTL removes them.
    True,
    /// They stay until their delete marker is older than TTL.
    Ttl,
}

/// What a file's Bloom filter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BloomKind {
    /// There is no filter.
    None,
    /// Row keys.
    Row,
    /// Row keys with qualifiers.
    RowColumn,
}

/// How a file's blocks are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names of the codecs")]
pub enum Compression {
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

/// What a family's attributes ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FamilySettings {
    /// VERSIONS: how many versions of a column are kept.
    pub max_versions: u32,
    /// MIN_VERSIONS: how many are kept even when they have expired.
    pub min_versions: u32,
    /// TTL, or `None` for ever.
    pub ttl_ms: Option<i64>,
    /// KEEP_DELETED_CELLS.
    pub keep_deleted_cells: KeepDeletedCells,
    /// BLOCKSIZE, before compression.
    pub block_bytes: usize,
    /// BLOOMFILTER.
    pub bloom: BloomKind,
    /// COMPRESSION.
    pub compression: Compression,
}

impl FamilySettings {
    /// Reads a family's attributes, and refuses those that Grampus cannot honour.
    pub fn parse(schema: &FamilySchema) -> Result<Self> {
        let owner = format!("family {}", Printable(&schema.name));
        let reader = Reader { attributes: &schema.attributes, owner };
        if reader.flag("NEW_VERSION_BEHAVIOR", false)? {
            return Err(Error::unsupported(format!(
                "{} asks for NEW_VERSION_BEHAVIOR, and Grampus has only HBase's default rules for \
                 versions and deletes",
                reader.owner
            )));
        }
        if reader.text("ENCRYPTION").is_some() {
            return Err(Error::unsupported(format!(
                "{} asks for ENCRYPTION, and Grampus leaves that to the bucket and the volumes",
                reader.owner
            )));
        }
        let max_versions = reader.number("VERSIONS", 1, 1..=i32::MAX.into())?;
        let ttl_seconds = reader.number("TTL", FOREVER_SECONDS, 1..=FOREVER_SECONDS)?;
        let keep_deleted_cells = [
            ("FALSE", KeepDeletedCells::False),
            ("TRUE", KeepDeletedCells::True),
            ("TTL", KeepDeletedCells::Ttl),
        ];
        let blooms = [
            ("ROW", BloomKind::Row),
            ("ROWCOL", BloomKind::RowColumn),
            ("ROWPREFIX_FIXED_LENGTH", BloomKind::Row),
            ("NONE", BloomKind::None),
        ];
        // Codecs that Grampus does not write get the nearest one that it does.
        let codecs = [
            ("NONE", Compression::None),
            ("GZ", Compression::Gzip),
            ("SNAPPY", Compression::Snappy),
            ("LZ4", Compression::Lz4),
            ("ZSTD", Compression::Zstd),
            ("LZO", Compression::Lz4),
            ("BZIP2", Compression::Zstd),
            ("LZMA", Compression::Zstd),
            ("BROTLI", Compression::Zstd),
        ];
        Ok(Self {
            max_versions: max_versions as u32,
            min_versions: reader.number("MIN_VERSIONS", 0, 0..=max_versions)? as u32,
            ttl_ms: (ttl_seconds != FOREVER_SECONDS).then_some(ttl_seconds * 1000),
            keep_deleted_cells: reader.choice("KEEP_DELETED_CELLS", &keep_deleted_cells)?,
            block_bytes: reader.number("BLOCKSIZE", 64 << 10, 1..=16 << 20)? as usize,
            bloom: reader.choice("BLOOMFILTER", &blooms)?,
            compression: reader.choice("COMPRESSION", &codecs)?,
        })
    }
}

/// Refuses what HBase takes for a mistake in a new schema, unless the table asks it not to.
pub(crate) fn check_sanity(schema: &TableSchema) -> Result<()> {
    let table = Reader { attributes: &schema.attributes, owner: format!("table {}", schema.name) };
    if !table.flag("hbase.table.sanity.checks", true)? {
        return Ok(());
    }
    table.number("MEMSTORE_FLUSHSIZE", 0, 1 << 20..=i64::MAX)?;
    table.number("MAX_FILESIZE", 0, 2 << 20..=i64::MAX)?;
    table.number("REGION_REPLICATION", 0, 1..=i32::MAX.into())?;
    for FamilySchema { name, attributes, .. } in &schema.families {
        let family = Reader { attributes, owner: format!("family {}", Printable(name)) };
        family.number("BLOCKSIZE", 0, 1 << 10..=16 << 20)?;
        family.number("REPLICATION_SCOPE", 0, 0..=2)?;
    }
    Ok(())
}

struct Reader<'a> {
    attributes: &'a Attributes,
    owner: String,
}

impl Reader<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into())
    }

    fn refuse(&self, name: &str, text: &str, expected: &str) -> Error {
        Error::invalid(format!(
            "{name} of {} is {}, and must be {expected}",
            self.owner,
            Quoted(text)
        ))
    }

    fn number(&self, name: &str, default: i64, range: RangeInclusive<i64>) -> Result<i64> {
        let Some(text) = self.text(name) else { return Ok(default) };
        text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            self.refuse(name, &text, &format!("a number from {} to {}", range.start(), range.end()))
        })
    }

    fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let words = ["false", "true"];
        self.choice(name, &[default, !default].map(|flag| (words[usize::from(flag)], flag)))
    }

    /// The first choice is the default.
    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let Some(text) = self.text(name) else { return Ok(choices[0].1) };
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.refuse(name, &text, &format!("one of {}", words.join(", ")))
        })
    }
}
