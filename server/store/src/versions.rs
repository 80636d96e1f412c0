//! What reads and compactions both track as they pass over the cells of one family of one row:
//! the delete markers so far, and the versions of the current column.
//!
//! A marker sorts before the cells that it covers, so one pass is enough.

use grampus_filter::Skip;
use grampus_model::{Cell, CellKind, FamilySettings, Key};

/// When cells expire, as seen at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Expiry {
    now_ms: i64,
    /// Older timestamps are past the family's TTL.
    pub oldest_live: i64,
    min_versions: u32,
}

impl Expiry {
    pub fn new(settings: &FamilySettings, now_ms: i64) -> Self {
        let oldest_live = settings.ttl_ms.map_or(i64::MIN, |ttl| now_ms - ttl);
        Self { now_ms, oldest_live, min_versions: settings.min_versions }
    }

    /// Only the cells' own times to live count, as in a raw scan.
    pub fn without_family_ttl(self) -> Self {
        Self { oldest_live: i64::MIN, ..self }
    }

    pub fn is_past_ttl(&self, timestamp: i64) -> bool {
        timestamp < self.oldest_live
    }

    /// Whether nothing of this age is kept, not even for MIN_VERSIONS.
    pub fn is_gone(&self, timestamp: i64) -> bool {
        self.min_versions == 0 && self.is_past_ttl(timestamp)
    }

    /// What to skip, if the cell has expired whatever else its column holds.
    #[inline]
    pub fn check(&self, cell: Cell<'_>, timestamp: i64) -> Option<Skip> {
        if self.is_gone(timestamp) {
            return Some(Skip::Column);
        }
        let has_expired = |ttl| timestamp.saturating_add(ttl) < self.now_ms;
        cell.ttl_ms().is_some_and(has_expired).then_some(Skip::Cell)
    }
}

#[derive(Default)]
pub(crate) struct Versions {
    family_deleted_through: Option<i64>,
    /// Descending, as the markers come.
    deleted_family_versions: Vec<i64>,
    qualifier: Vec<u8>,
    column: Option<Column>,
}

#[derive(Clone, Copy, Default)]
struct Column {
    deleted_through: Option<i64>,
    deleted_version: Option<i64>,
    puts: u32,
    last_counted: Option<(i64, CellKind)>,
}

impl Versions {
    pub fn begin_row(&mut self) {
        self.family_deleted_through = None;
        self.deleted_family_versions.clear();
        self.column = None;
    }

    /// Notes the column of the next cell, and says whether it is a new one.
    #[inline]
    pub fn enter_column(&mut self, qualifier: &[u8]) -> bool {
        let is_new = self.column.is_none() || self.qualifier != qualifier;
        if is_new {
            self.qualifier.clear();
            self.qualifier.extend_from_slice(qualifier);
            self.column = Some(Column::default());
        }
        is_new
    }

    /// A key past the current column. The column without a qualifier has none, and must be
    /// walked to its end: the family's delete markers lie among its versions.
    pub fn key_past_column<'a>(&'a self, row: &'a [u8], family: &'a [u8]) -> Option<Key<'a>> {
        let qualifier = Some(&self.qualifier[..]).filter(|qualifier| !qualifier.is_empty())?;
        Some(Key { row, family, qualifier, timestamp: i64::MIN, kind: CellKind::Minimum })
    }

    pub fn add_marker(&mut self, timestamp: i64, kind: CellKind) {
        let column = self.column.get_or_insert_default();
        match kind {
            CellKind::DeleteFamily => _ = self.family_deleted_through.get_or_insert(timestamp),
            CellKind::DeleteFamilyVersion => self.deleted_family_versions.push(timestamp),
            CellKind::DeleteColumn => _ = column.deleted_through.get_or_insert(timestamp),
            _ => column.deleted_version = Some(timestamp),
        }
    }

    /// What to skip, if a marker covers the current column's value of this timestamp.
    #[inline]
    pub fn check_deleted(&self, timestamp: i64) -> Option<Skip> {
        let column = self.column.as_ref()?;
        if Some(timestamp) <= self.family_deleted_through.max(column.deleted_through) {
            return Some(Skip::Column);
        }
        let is_deleted = column.deleted_version == Some(timestamp)
            || self.deleted_family_versions.binary_search_by(|other| timestamp.cmp(other)).is_ok();
        is_deleted.then_some(Skip::Cell)
    }

    /// Counts a version. Says what to skip if it is overwritten, one too many, or expired.
    #[inline]
    pub fn count(
        &mut self,
        (timestamp, kind): (i64, CellKind),
        max_versions: u32,
        expiry: &Expiry,
    ) -> Option<Skip> {
        let column = self.column.as_mut()?;
        if column.last_counted.replace((timestamp, kind)) == Some((timestamp, kind)) {
            return Some(Skip::Cell);
        }
        column.puts += u32::from(kind == CellKind::Put);
        let has_expired = column.puts > expiry.min_versions && expiry.is_past_ttl(timestamp);
        (column.puts > max_versions || has_expired).then_some(Skip::Column)
    }

    /// How many values of the current column were counted.
    pub fn puts(&self) -> u32 {
        self.column.as_ref().map_or(0, |column| column.puts)
    }
}
