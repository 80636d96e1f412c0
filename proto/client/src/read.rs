//! The builders of gets and scans. They never fail: the call that sends one checks it.

use std::mem::swap;
use std::ops::{Bound, RangeBounds};

use bytes::Bytes;
use grampus_grpc::v1;
use grampus_model::filter::SingleColumnValue;
use grampus_model::{
    self as model, Comparator, CompareOperator, Comparison, FamilySelection, Filter, Query, Result,
};

use crate::argument::{copy, time_range};

/// A read of one row: by default the newest version of every column. A row key converts into one.
///
/// ```
/// # use grampus_client::Get;
/// let get = Get::new("ada").family("info").column("stats", "visits").max_versions(3);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Get {
    read: model::Get,
}

impl Get {
    /// A read of `row`.
    pub fn new(row: impl AsRef<[u8]>) -> Self {
        Self { read: model::Get::new(copy(row)) }
    }

    pub(crate) fn existence_only(mut self) -> Self {
        self.read.existence_only = true;
        self
    }

    pub(crate) fn message(self) -> Result<v1::Get> {
        self.read.try_into()
    }
}

impl<Key: AsRef<[u8]>> From<Key> for Get {
    fn from(row: Key) -> Self {
        Self::new(row)
    }
}

/// A read of a range of rows: by default the newest version of every column, in ascending order.
///
/// ```
/// # use grampus_client::Scan;
/// let a_to_m = Scan::range("a".."n").family("info");
/// let last_ten = Scan::prefix("order").reversed().limit(10);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan {
    pub(crate) read: model::Scan,
    pub(crate) limit: Option<u64>,
}

impl Scan {
    /// Every row.
    pub fn all() -> Self {
        Self { read: model::Scan::default(), limit: None }
    }

    /// The rows whose keys are in a range. An empty key, on either side, is the table's edge.
    pub fn range<Key: AsRef<[u8]>>(rows: impl RangeBounds<Key>) -> Self {
        let border = |bound: Bound<&Key>| match bound {
            Bound::Included(row) => (copy(row), true),
            Bound::Excluded(row) => (copy(row), false),
            Bound::Unbounded => (Bytes::new(), true),
        };
        let mut scan = Self::all();
        (scan.read.start_row, scan.read.include_start_row) = border(rows.start_bound());
        (scan.read.stop_row, scan.read.include_stop_row) = border(rows.end_bound());
        scan
    }

    /// The rows whose keys start with `prefix`.
    pub fn prefix(prefix: impl AsRef<[u8]>) -> Self {
        let rows = model::RowRange::of_prefix(copy(prefix));
        Self::range(rows.start..rows.end)
    }

    /// The same rows, in descending order.
    pub fn reversed(mut self) -> Self {
        let scan = &mut self.read;
        if !scan.reversed {
            scan.reversed = true;
            swap(&mut scan.start_row, &mut scan.stop_row);
            swap(&mut scan.include_start_row, &mut scan.include_stop_row);
        }
        self
    }

    /// Ends after this many rows.
    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Returns delete markers and deleted cells too.
    pub fn raw(mut self) -> Self {
        self.read.raw = true;
        self
    }
}

/// Selects one column of a family, or all. Selections add up, so the whole family wins.
fn select(query: &mut Query, family: &[u8], qualifier: Option<Bytes>) {
    match (query.families.iter_mut().find(|selection| selection.family == family), qualifier) {
        (None, qualifier) => {
            query.families.push(FamilySelection::new(copy(family), Vec::from_iter(qualifier)));
        }
        (Some(selection), Some(qualifier)) if !selection.qualifiers.is_empty() => {
            selection.qualifiers.push(qualifier);
        }
        (Some(selection), _) => selection.qualifiers.clear(),
    }
}

fn add_filter(query: &mut Query, filter: Filter) {
    query.filter = Some(match query.filter.take() {
        None => filter,
        Some(Filter::All(mut filters)) => {
            filters.push(filter);
            Filter::All(filters)
        }
        Some(first) => Filter::All(vec![first, filter]),
    });
}

macro_rules! options_of_reads {
    ($($builder:ident),*) => {$(
        impl $builder {
            /// Reads all of this family. Once anything is selected, only that is read.
            pub fn family(mut self, family: impl AsRef<[u8]>) -> Self {
                select(&mut self.read.query, family.as_ref(), None);
                self
            }

            /// Reads this column. Once anything is selected, only that is read.
            pub fn column(mut self, family: impl AsRef<[u8]>, qualifier: impl AsRef<[u8]>) -> Self {
                select(&mut self.read.query, family.as_ref(), Some(copy(qualifier)));
                self
            }

            /// Reads a column that is named as `family:qualifier`, or without a colon a family.
            pub fn select(self, column: impl AsRef<[u8]>) -> Self {
                match model::split_column(column.as_ref()) {
                    (family, Some(qualifier)) => self.column(family, qualifier),
                    (family, None) => self.family(family),
                }
            }

            /// Reads up to this many versions of each column.
            pub fn max_versions(mut self, versions: u32) -> Self {
                self.read.query.max_versions = versions;
                self
            }

            /// Reads only the versions in this range.
            pub fn time_range(mut self, timestamps: impl RangeBounds<i64>) -> Self {
                self.read.query.time_range = time_range(timestamps);
                self
            }

            /// Reads only what passes `filter`, and any filter given before.
            pub fn filter(mut self, filter: Filter) -> Self {
                add_filter(&mut self.read.query, filter);
                self
            }

            /// Reads only rows in which a column, which must be among those read, has `value`.
            pub fn where_equals(
                self,
                family: impl AsRef<[u8]>,
                qualifier: impl AsRef<[u8]>,
                value: impl AsRef<[u8]>,
            ) -> Self {
                let comparator = Comparator::Binary(copy(value));
                self.filter(Filter::SingleColumnValue(SingleColumnValue {
                    family: copy(family),
                    qualifier: copy(qualifier),
                    comparison: Comparison { operator: CompareOperator::Equal, comparator },
                    filter_if_missing: true,
                    latest_version_only: true,
                }))
            }

            /// Keeps what is read out of the server's memory cache, as suits a one-off read.
            pub fn skip_block_cache(mut self) -> Self {
                self.read.query.cache_blocks = false;
                self
            }
        }
    )*};
}

options_of_reads!(Get, Scan);
