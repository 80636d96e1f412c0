//! Reads: gets, scans and what they return.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{Cells, Filter, RowRange};

/// The timestamps from `from` up to, and without, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    /// The oldest timestamp.
    pub from: i64,
    /// The first timestamp beyond.
    pub to: i64,
}

impl TimeRange {
    /// Every timestamp.
    pub const ALL: Self = Self { from: 0, to: i64::MAX };
}

impl Default for TimeRange {
    fn default() -> Self {
        Self::ALL
    }
}

/// What a read takes from one family.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FamilySelection {
    /// The family.
    pub family: Bytes,
    /// Its columns, in any order. None means all.
    pub qualifiers: Vec<Bytes>,
}

impl FamilySelection {
    /// The given columns of a family, or all of them if none is given.
    pub fn new(family: impl Into<Bytes>, qualifiers: Vec<Bytes>) -> Self {
        Self { family: family.into(), qualifiers }
    }
}

/// Which cells of a row a get or scan returns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// The families and columns, in any order. None means all.
    pub families: Vec<FamilySelection>,
    /// The timestamps.
    pub time_range: TimeRange,
    /// Families that have a time range of their own.
    pub family_time_ranges: BTreeMap<Bytes, TimeRange>,
    /// How many versions of each column.
    pub max_versions: u32,
    /// Decides on each row and cell.
    pub filter: Option<Filter>,
    /// How many cells to skip in each family of each row.
    pub family_offset: u32,
    /// How many cells to return from each family of each row.
    pub family_limit: Option<u32>,
    /// Whether the blocks that are read should enter the memory cache.
    pub cache_blocks: bool,
    /// Whether the cells keep their tags.
    pub with_tags: bool,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            families: Vec::new(),
            time_range: TimeRange::ALL,
            family_time_ranges: BTreeMap::new(),
            max_versions: 1,
            filter: None,
            family_offset: 0,
            family_limit: None,
            cache_blocks: true,
            with_tags: false,
        }
    }
}

/// A read of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Get {
    /// The row.
    pub row: Bytes,
    /// Its cells.
    pub query: Query,
    /// Only whether there is a cell matters, so the result may stop after the first.
    pub existence_only: bool,
}

impl Get {
    /// A read of the newest version of every column of `row`.
    pub fn new(row: impl Into<Bytes>) -> Self {
        Self { row: row.into(), query: Query::default(), existence_only: false }
    }
}

/// A read of a range of rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scan {
    /// Where the scan starts: its highest row, if it is reversed. Empty is the table's edge.
    pub start_row: Bytes,
    /// Whether `start_row` itself is read.
    pub include_start_row: bool,
    /// Where the scan stops. Empty is the table's edge.
    pub stop_row: Bytes,
    /// Whether `stop_row` itself is read.
    pub include_stop_row: bool,
    /// Rows come in descending order. The cells within a row still ascend.
    pub reversed: bool,
    /// Delete markers and deleted cells are returned too.
    pub raw: bool,
    /// Cuts rows into pieces of at most this many cells.
    pub batch: Option<u32>,
    /// For a scan that takes over from one which stopped inside `start_row`: that one's
    /// [read point](crate::Scanner::read_point). The rest of the row is then read as it was, as far
    /// as those versions are still kept. Later rows are read as they are now.
    pub resumed_read_point: Option<u64>,
    /// The cells of each row.
    pub query: Query,
}

impl Default for Scan {
    fn default() -> Self {
        Self {
            start_row: Bytes::new(),
            include_start_row: true,
            stop_row: Bytes::new(),
            include_stop_row: false,
            reversed: false,
            raw: false,
            batch: None,
            resumed_read_point: None,
            query: Query::default(),
        }
    }
}

impl Scan {
    /// The rows that the scan covers, whichever way it runs.
    pub fn range(&self) -> RowRange {
        let start = (&self.start_row, self.include_start_row);
        let stop = (&self.stop_row, self.include_stop_row);
        let (low, high) = if self.reversed { (stop, start) } else { (start, stop) };
        let border = |row: &Bytes, is_after_row: bool| match is_after_row && !row.is_empty() {
            true => [row, &[0][..]].concat().into(),
            false => row.clone(),
        };
        RowRange { start: border(low.0, !low.1), end: border(high.0, high.1) }
    }
}

/// A row of a scan, or a piece of one. It has at least one cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The cells, in key order.
    pub cells: Cells,
    /// Whether more cells of this row may follow.
    pub is_partial: bool,
}

impl Row {
    /// The row key.
    pub fn key(&self) -> &[u8] {
        self.cells.iter().next().map_or(&[], |cell| cell.row())
    }
}

/// Where one call to a [`Scanner`](crate::Scanner) stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanLimits {
    /// The most [`Row`]s to return, pieces included.
    pub results: usize,
    /// The most rows to complete.
    pub rows: usize,
    /// The call ends once it has this many bytes of cells.
    pub bytes: usize,
    /// Whether `bytes` and `until` may cut a row.
    pub allow_partial_rows: bool,
    /// When to answer with what there is, perhaps nothing.
    pub until: Option<crate::Instant>,
}

impl ScanLimits {
    /// Whether a call that has these limits left may return another [`Row`].
    pub fn has_room(&self) -> bool {
        self.results > 0 && self.rows > 0 && self.bytes > 0
    }

    /// Leaves what remains after `row`.
    pub fn spend(&mut self, row: &Row) {
        self.results = self.results.saturating_sub(1);
        self.rows = self.rows.saturating_sub(usize::from(!row.is_partial));
        self.bytes = self.bytes.saturating_sub(row.cells.bytes().len());
    }
}

/// Why a call to a [`Scanner`](crate::Scanner) returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScanProgress {
    /// A limit on results, rows or bytes was reached. There may be more.
    More,
    /// The time was up. There may be more.
    Heartbeat {
        /// The row that the scan has reached.
        cursor: Bytes,
    },
    /// The region has no more rows in the range. The next region may have.
    RegionDone,
    /// The filter lets no more rows through, so the whole scan is over.
    ScanDone,
}

/// What one call to a [`Scanner`](crate::Scanner) returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScanBatch {
    /// The rows, in the scan's order.
    pub rows: Vec<Row>,
    /// Why there are no more here.
    pub progress: ScanProgress,
    /// How many rows the call looked at.
    pub rows_scanned: u64,
    /// How many of those gave no cells.
    pub rows_filtered: u64,
}
