//! Regions: the ranges of rows into which a table is cut, and where they are served.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;

use crate::{Error, Quoted, Result, ServerName, TableName};

/// The rows from `start` up to, and without, `end`. An empty `end` is the end of the table.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowRange {
    /// The first row.
    pub start: Bytes,
    /// The first row beyond, or empty.
    pub end: Bytes,
}

impl RowRange {
    /// The rows that start with `prefix`.
    pub fn of_prefix(prefix: Bytes) -> Self {
        let end = match prefix.iter().rposition(|&byte| byte != u8::MAX) {
            Some(last) => [&prefix[..last], &[prefix[last] + 1]].concat().into(),
            None => Bytes::new(),
        };
        Self { start: prefix, end }
    }

    /// Whether `row` is in the range.
    #[inline]
    pub fn contains(&self, row: &[u8]) -> bool {
        &self.start[..] <= row && self.ends_after(row)
    }

    /// Whether `row` comes before the end of the range.
    #[inline]
    pub fn ends_after(&self, row: &[u8]) -> bool {
        self.end.is_empty() || row < &self.end[..]
    }

    /// Whether no row is in the range.
    pub fn is_empty(&self) -> bool {
        !self.ends_after(&self.start)
    }

    /// The rows that are in both ranges.
    pub fn intersect(&self, other: &Self) -> Self {
        let is_ours = other.end.is_empty() || !self.ends_after(&other.end);
        Self {
            start: (&self.start).max(&other.start).clone(),
            end: if is_ours { self.end.clone() } else { other.end.clone() },
        }
    }
}

/// What identifies a region. It displays and parses as HBase's encoded region name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(pub u128);

impl RegionId {
    /// The id of a region that is given by its encoded name or its full one.
    pub fn from_name(name: &str) -> Option<Self> {
        let in_full = name.strip_suffix('.').and_then(|stem| stem.rsplit_once('.'));
        in_full.map_or(name, |(_, encoded)| encoded).parse().ok()
    }
}

impl fmt::Display for RegionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl fmt::Debug for RegionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for RegionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match u128::from_str_radix(text, 16) {
            Ok(id) if text.len() == 32 => Ok(Self(id)),
            _ => Err(Error::invalid(format!("{} is not an encoded region name", Quoted(text)))),
        }
    }
}

/// What never changes about a region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegionInfo {
    /// Its table.
    pub table: TableName,
    /// Its rows.
    pub range: RowRange,
    /// When it was made, in milliseconds since 1970. No two regions that start at the same row of
    /// a table of the same name share this.
    pub created_ms: u64,
}

impl RegionInfo {
    fn name_stem(&self) -> Vec<u8> {
        let created = self.created_ms.to_string();
        [self.table.as_str().as_bytes(), &self.range.start, created.as_bytes()].join(&b',')
    }

    /// The region's id: the MD5 of `table,start,created`.
    pub fn id(&self) -> RegionId {
        RegionId(u128::from_be_bytes(md5::compute(self.name_stem()).0))
    }

    /// The region's full name in HBase: `table,start,created.id.`.
    pub fn name(&self) -> Vec<u8> {
        [self.name_stem(), format!(".{}.", self.id()).into_bytes()].concat()
    }
}

/// A region, and who serves it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionLocation {
    /// The region.
    pub info: RegionInfo,
    /// Its owner, or its last owner if it has none now. `None` if it never had one.
    pub server: Option<ServerName>,
    /// Whether `server` serves it.
    pub is_open: bool,
    /// Grows each time that the region is opened.
    pub open_sequence: u64,
}

impl RegionLocation {
    /// A location with these fields.
    pub fn new(
        info: RegionInfo,
        server: Option<ServerName>,
        is_open: bool,
        open_sequence: u64,
    ) -> Self {
        Self { info, server, is_open, open_sequence }
    }
}
