//! Gets, scans and the batches that scans return.

use std::collections::BTreeMap;

use bytes::Bytes;
use grampus_model::{
    Error, FamilySelection, Get, Printable, Query, Result, Scan, ScanBatch, ScanProgress,
    check_row_length,
};

use super::cell::{time_range, time_range_message};
use super::{convert_all, required, unknown_value};
use crate::limits::check_row;
use crate::v1;

fn positive(number: Option<u32>, field: &str) -> Result<Option<u32>> {
    match number {
        Some(0) => Err(Error::invalid(format!("{field} must be at least 1"))),
        _ => Ok(number),
    }
}

impl TryFrom<v1::Query> for Query {
    type Error = Error;

    fn try_from(message: v1::Query) -> Result<Self> {
        let mut family_time_ranges = BTreeMap::new();
        for entry in message.family_time_ranges {
            let range = time_range(entry.time_range)?;
            if family_time_ranges.insert(entry.family.clone(), range).is_some() {
                let family = Printable::brief(&entry.family);
                return Err(Error::invalid(format!("family {family} has two time ranges")));
            }
        }
        let selection =
            |family: v1::FamilySelection| FamilySelection::new(family.family, family.qualifiers);
        let mut query = Self::default();
        query.families = message.families.into_iter().map(selection).collect();
        query.time_range = time_range(message.time_range)?;
        query.family_time_ranges = family_time_ranges;
        query.max_versions = positive(message.max_versions, "Query.max_versions")?.unwrap_or(1);
        query.filter = message.filter.map(TryInto::try_into).transpose()?;
        query.family_offset = message.family_offset;
        query.family_limit = message.family_limit;
        query.cache_blocks = !message.skip_block_cache;
        Ok(query)
    }
}

impl TryFrom<Query> for v1::Query {
    type Error = Error;

    fn try_from(query: Query) -> Result<Self> {
        let families = query.families.into_iter().map(|selection| v1::FamilySelection {
            family: selection.family,
            qualifiers: selection.qualifiers,
        });
        let ranges = query.family_time_ranges.into_iter().map(|(family, range)| {
            v1::FamilyTimeRange { family, time_range: time_range_message(range) }
        });
        Ok(Self {
            families: families.collect(),
            time_range: time_range_message(query.time_range),
            family_time_ranges: ranges.collect(),
            max_versions: Some(query.max_versions).filter(|&versions| versions != 1),
            filter: query.filter.map(TryInto::try_into).transpose()?,
            family_offset: query.family_offset,
            family_limit: query.family_limit,
            skip_block_cache: !query.cache_blocks,
        })
    }
}

impl TryFrom<v1::Get> for Get {
    type Error = Error;

    fn try_from(message: v1::Get) -> Result<Self> {
        check_row(&message.row)?;
        let mut get = Self::new(message.row);
        get.query = message.query.unwrap_or_default().try_into()?;
        get.existence_only = message.existence_only;
        Ok(get)
    }
}

impl TryFrom<Get> for v1::Get {
    type Error = Error;

    fn try_from(get: Get) -> Result<Self> {
        check_row(&get.row)?;
        let query = Some(get.query.try_into()?);
        Ok(Self { row: get.row, query, existence_only: get.existence_only })
    }
}

impl TryFrom<v1::Scan> for Scan {
    type Error = Error;

    fn try_from(message: v1::Scan) -> Result<Self> {
        check_row_length(&message.start_row)?;
        check_row_length(&message.stop_row)?;
        let mut scan = Self::default();
        scan.start_row = message.start_row;
        scan.include_start_row = !message.exclude_start_row;
        scan.stop_row = message.stop_row;
        scan.include_stop_row = message.include_stop_row;
        scan.reversed = message.reversed;
        scan.raw = message.raw;
        scan.batch = positive(message.max_piece_cells, "Scan.max_piece_cells")?;
        scan.query = message.query.unwrap_or_default().try_into()?;
        Ok(scan)
    }
}

impl TryFrom<Scan> for v1::Scan {
    type Error = Error;

    fn try_from(scan: Scan) -> Result<Self> {
        check_row_length(&scan.start_row)?;
        check_row_length(&scan.stop_row)?;
        Ok(Self {
            start_row: scan.start_row,
            exclude_start_row: !scan.include_start_row,
            stop_row: scan.stop_row,
            include_stop_row: scan.include_stop_row,
            reversed: scan.reversed,
            raw: scan.raw,
            max_piece_cells: scan.batch,
            query: Some(scan.query.try_into()?),
        })
    }
}

impl From<ScanBatch> for v1::ScanResponse {
    fn from(batch: ScanBatch) -> Self {
        let (progress, cursor) = match batch.progress {
            ScanProgress::More => (v1::ScanProgress::More, Bytes::new()),
            ScanProgress::Heartbeat { cursor } => (v1::ScanProgress::Heartbeat, cursor),
            ScanProgress::RegionDone => (v1::ScanProgress::RegionDone, Bytes::new()),
            ScanProgress::ScanDone => (v1::ScanProgress::Done, Bytes::new()),
        };
        Self {
            rows: batch.rows.into_iter().map(Into::into).collect(),
            progress: progress.into(),
            cursor,
            rows_scanned: batch.rows_scanned,
            rows_filtered: batch.rows_filtered,
        }
    }
}

impl TryFrom<&v1::ScanResponse> for ScanProgress {
    type Error = Error;

    fn try_from(response: &v1::ScanResponse) -> Result<Self> {
        match v1::ScanProgress::try_from(response.progress) {
            Ok(v1::ScanProgress::More) => Ok(Self::More),
            Ok(v1::ScanProgress::Heartbeat) => {
                Ok(Self::Heartbeat { cursor: response.cursor.clone() })
            }
            Ok(v1::ScanProgress::RegionDone) => Ok(Self::RegionDone),
            Ok(v1::ScanProgress::Done) => Ok(Self::ScanDone),
            Ok(v1::ScanProgress::Unspecified) | Err(_) => {
                Err(unknown_value("ScanResponse.progress", response.progress))
            }
        }
    }
}

impl TryFrom<v1::ScanResponse> for ScanBatch {
    type Error = Error;

    fn try_from(response: v1::ScanResponse) -> Result<Self> {
        Ok(Self {
            progress: (&response).try_into()?,
            rows: convert_all(response.rows)?,
            rows_scanned: response.rows_scanned,
            rows_filtered: response.rows_filtered,
        })
    }
}

impl From<Result<v1::Row>> for v1::GetResult {
    fn from(result: Result<v1::Row>) -> Self {
        let result = match result {
            Ok(row) => v1::get_result::Result::Row(row),
            Err(error) => v1::get_result::Result::Error(error.into()),
        };
        Self { result: Some(result) }
    }
}

impl v1::GetResult {
    /// The row, or the error in its place.
    pub fn into_result(self) -> Result<v1::Row> {
        match required(self.result, "GetResult.result")? {
            v1::get_result::Result::Row(row) => Ok(row),
            v1::get_result::Result::Error(error) => Err(error.into()),
        }
    }
}
