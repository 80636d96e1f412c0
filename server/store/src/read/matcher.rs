//! Decides which cells of one family a read returns, and where it goes on.
//!
//! The order of the checks is HBase's, since results depend on it: expiry, delete markers, time
//! range, the family's VERSIONS, the filter, and only then the versions that the read asks for.

use std::ops::Range;

use bytes::Bytes;
use grampus_filter::{CellVerdict, FilterState, Skip, Verdict};
use grampus_model::cluster::FileInfo;
use grampus_model::{Cell, Error, FamilySettings, KeepDeletedCells, Key, Query, Result, TimeRange};

use crate::store::Family;
use crate::versions::{Expiry, Versions};

pub(super) struct Matcher {
    /// Sorted. None means all.
    qualifiers: Vec<Bytes>,
    time_range: TimeRange,
    expiry: Expiry,
    is_raw: bool,
    /// A marker that is newer than the time range does not count.
    keeps_deleted_cells: bool,
    versions_before_filter: u32,
    versions_after_filter: u32,
    /// The places, among a row's matching cells, of those that are returned.
    window: Range<u64>,

    versions: Versions,
    /// How many of `qualifiers` this row is past.
    passed_qualifiers: usize,
    /// The filter wants nothing of this row before this qualifier.
    sought_qualifier: Option<Bytes>,
    matched_in_row: u64,
    matched_in_column: u32,
    is_column_done: bool,
}

impl Matcher {
    pub fn new(
        family: &Family,
        qualifiers: Vec<Bytes>,
        query: &Query,
        is_raw: bool,
        now_ms: i64,
    ) -> Result<Self> {
        if is_raw && !qualifiers.is_empty() {
            return Err(Error::invalid("a raw scan cannot name columns, only families"));
        }
        let FamilySettings { max_versions, keep_deleted_cells, .. } = family.settings;
        let expiry = Expiry::new(&family.settings, now_ms);
        let stored_versions = if is_raw { u32::MAX } else { max_versions };
        let versions = query.max_versions.min(stored_versions);
        let offset = u64::from(query.family_offset);
        Ok(Self {
            qualifiers,
            time_range: *query.family_time_ranges.get(&family.name).unwrap_or(&query.time_range),
            expiry: if is_raw { expiry.without_family_ttl() } else { expiry },
            is_raw,
            keeps_deleted_cells: keep_deleted_cells != KeepDeletedCells::False,
            versions_before_filter: if query.filter.is_some() { stored_versions } else { versions },
            versions_after_filter: versions,
            window: offset..query.family_limit.map_or(u64::MAX, |limit| offset + u64::from(limit)),
            versions: Versions::default(),
            passed_qualifiers: 0,
            sought_qualifier: None,
            matched_in_row: 0,
            matched_in_column: 0,
            is_column_done: false,
        })
    }

    pub fn qualifiers(&self) -> &[Bytes] {
        &self.qualifiers
    }

    /// Whether a file's timestamps can matter to the read.
    pub fn overlaps(&self, file: &FileInfo) -> bool {
        file.min_timestamp < self.time_range.to
            && file.max_timestamp >= self.time_range.from
            && !self.expiry.is_gone(file.max_timestamp)
    }

    pub fn begin_row(&mut self) {
        self.versions.begin_row();
        self.passed_qualifiers = 0;
        self.sought_qualifier = None;
        self.matched_in_row = 0;
    }

    #[inline]
    pub fn judge(&mut self, cell: Cell<'_>, filter: Option<&mut FilterState>) -> Result<Verdict> {
        let mut verdict = match self.check(cell) {
            Some(skip) => Verdict::exclude(skip),
            None => self.admit(cell, filter)?,
        };
        if verdict.skip == Skip::Column {
            self.is_column_done = true;
            if self.qualifiers.last().is_some_and(|last| last <= cell.qualifier()) {
                verdict.skip = Skip::Family;
            }
        }
        Ok(verdict)
    }

    /// The timestamps at which [`Self::judge_plain`] can judge a value that is the only cell of its
    /// column, as long as the row has had no other kind of cell.
    #[inline]
    pub fn plain_timestamps(&self) -> Option<Range<i64>> {
        let from = self.time_range.from.max(self.expiry.oldest_live);
        let wants_all = self.qualifiers.is_empty() && self.versions_after_filter > 0;
        wants_all.then_some(from..self.time_range.to)
    }

    /// Judges such a value.
    #[inline(always)]
    pub fn judge_plain(
        &mut self,
        cell: Cell<'_>,
        filter: Option<&mut FilterState>,
    ) -> Result<Verdict> {
        self.matched_in_column = 0;
        self.admit(cell, filter)
    }

    /// Where to go on after [`Skip::Column`], or `None` for the next cell.
    pub fn key_past_column<'a>(&'a self, row: &'a [u8], family: &'a [u8]) -> Option<Key<'a>> {
        let past = self.versions.key_past_column(row, family)?;
        let mut ahead = self.qualifiers[self.passed_qualifiers..].iter();
        let next = ahead.find(|qualifier| &qualifier[..] > past.qualifier);
        let sought = self.sought_qualifier.as_ref().filter(|sought| *sought > past.qualifier);
        Some(next.max(sought).map_or(past, |next| Key::first_on_column(row, family, next)))
    }

    /// What to skip, unless the cell is a live version of a column that the read wants.
    #[inline]
    fn check(&mut self, cell: Cell<'_>) -> Option<Skip> {
        let (qualifier, timestamp, kind) = (cell.qualifier(), cell.timestamp(), cell.kind());
        if self.versions.enter_column(qualifier) {
            self.matched_in_column = 0;
            self.is_column_done = !self.wants_column(qualifier)
                || self.sought_qualifier.as_ref().is_some_and(|sought| *sought > qualifier);
        }
        if let Some(skip) = self.expiry.check(cell, timestamp) {
            return Some(skip);
        }
        if kind.is_delete() && !self.is_raw {
            if timestamp < self.time_range.to || !self.keeps_deleted_cells {
                self.versions.add_marker(timestamp, kind);
            }
            return Some(Skip::Cell);
        }
        if self.is_column_done || timestamp < self.time_range.from {
            return Some(Skip::Column);
        }
        self.versions
            .check_deleted(timestamp)
            .or((timestamp >= self.time_range.to).then_some(Skip::Cell))
            .or_else(|| {
                self.versions.count((timestamp, kind), self.versions_before_filter, &self.expiry)
            })
    }

    #[inline]
    fn wants_column(&mut self, qualifier: &[u8]) -> bool {
        if self.qualifiers.is_empty() {
            return true;
        }
        let ahead = &self.qualifiers[self.passed_qualifiers..];
        self.passed_qualifiers += ahead.iter().take_while(|wanted| *wanted < qualifier).count();
        self.qualifiers.get(self.passed_qualifiers).is_some_and(|wanted| wanted == qualifier)
    }

    /// Puts a live version to the filter, and to the read's limits.
    #[inline(always)]
    fn admit(&mut self, cell: Cell<'_>, filter: Option<&mut FilterState>) -> Result<Verdict> {
        let mut verdict = Verdict::INCLUDE;
        // With named columns a seek follows anyway. Otherwise the next cell is likely a new column.
        if !self.qualifiers.is_empty() && self.versions.puts() >= self.versions_before_filter {
            verdict.skip = Skip::Column;
        }
        if let Some(filter) = filter {
            verdict = verdict.and(match filter.cell(cell)? {
                CellVerdict::Judged(verdict) => verdict,
                CellVerdict::SkipTo(qualifier) => {
                    self.sought_qualifier = Some(qualifier);
                    Verdict::exclude(Skip::Column)
                }
            });
            self.matched_in_column += u32::from(verdict.include);
            if self.matched_in_column > self.versions_after_filter {
                verdict = verdict.and(Verdict::exclude(Skip::Column));
            }
        }
        if verdict.include {
            verdict.include = self.window.contains(&self.matched_in_row);
            self.matched_in_row += 1;
            if self.matched_in_row >= self.window.end {
                verdict.skip = Skip::Family;
            }
        }
        Ok(verdict)
    }
}
