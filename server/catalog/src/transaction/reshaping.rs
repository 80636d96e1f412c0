//! Splits and merges, which replace closed regions by new ones over the same files, and the
//! emptying of a closed region.
//!
//! An entry's range only ever shrinks. Two entries of one file are never joined, even if they meet
//! again in a merged region: a row that one side has deleted and compacted away would come back.

use std::sync::Arc;

use bytes::Bytes;
use grampus_model::cluster::{NONCE_FAMILY, StoreEntry};
use grampus_model::{Error, Printable, RegionId, RegionInfo, Result, RowRange};

use crate::records::Edit;
use crate::{Phase, Region, State, Transaction};

impl State {
    /// The halves into which `row` cuts a region, if it does.
    pub fn halves(&self, id: RegionId, row: &[u8]) -> Result<[RowRange; 2]> {
        let range = &self.known_region(id)?.info.range;
        if !range.contains(row) || row == range.start {
            let row = Printable::brief(row);
            return Err(Error::invalid(format!(
                "region {id} cannot be split at \"{row}\", which is its first row or outside it"
            )));
        }
        // The copy keeps the catalog from pinning the buffer of a whole request.
        let row = Bytes::copy_from_slice(row);
        Ok([
            RowRange { end: row.clone(), ..range.clone() },
            RowRange { start: row, ..range.clone() },
        ])
    }

    /// Some regions in row order, if they are two or more of one table that follow each other.
    pub fn neighbours(&self, ids: &[RegionId]) -> Result<Vec<&Region>> {
        let mut regions =
            ids.iter().map(|id| self.known_region(*id)).collect::<Result<Vec<_>>>()?;
        if regions.len() < 2 {
            return Err(Error::invalid("a merge needs at least two regions"));
        }
        regions.sort_by_key(|region| &region.info.range.start);
        for (left, right) in regions.iter().zip(&regions[1..]) {
            let problem = if left.id == right.id {
                "are the same"
            } else if left.info.table != right.info.table {
                "belong to different tables"
            } else if left.info.range.end != right.info.range.start {
                "do not follow each other"
            } else {
                continue;
            };
            let (left, right) = (left.id, right.id);
            return Err(Error::invalid(format!("regions {left} and {right} {problem}")));
        }
        Ok(regions)
    }
}

impl Transaction {
    /// Replaces a closed region by two, of which the second starts at `row`.
    pub fn split_region(&mut self, id: RegionId, row: &[u8]) -> Result<Vec<RegionId>> {
        let before = self.so_far();
        self.reshape(&before, &[before.known_region(id)?], &before.halves(id, row)?)
    }

    /// Replaces closed regions that follow each other by one.
    pub fn merge_regions(&mut self, ids: &[RegionId]) -> Result<RegionId> {
        let before = self.so_far();
        let sources = before.neighbours(ids)?;
        let start = sources[0].info.range.start.clone();
        let end = sources[sources.len() - 1].info.range.end.clone();
        Ok(self.reshape(&before, &sources, &[RowRange { start, end }])?[0])
    }

    /// Drops the cells of a closed region. Its nonces stay, or a retry could bring a write back.
    pub fn truncate_region(&mut self, id: RegionId) -> Result<()> {
        check_closed(self.known_region(id)?)?;
        self.drop_entries(id, |family| family != NONCE_FAMILY);
        Ok(())
    }

    fn reshape(
        &mut self,
        before: &State,
        sources: &[&Region],
        ranges: &[RowRange],
    ) -> Result<Vec<RegionId>> {
        sources.iter().copied().try_for_each(check_closed)?;
        let mut pattern = Region { is_held: false, ..sources[0].clone() };
        for source in sources {
            pattern.epoch = pattern.epoch.max(source.epoch);
            pattern.flushed_through = pattern.flushed_through.max(source.flushed_through);
            pattern.clock_ms = pattern.clock_ms.max(source.clock_ms);
            self.edit(Edit::RemoveRegion(source.id));
        }
        let created_ms = self.next_created_ms();
        let mut ids = Vec::new();
        for range in ranges {
            let info = RegionInfo { range: range.clone(), created_ms, ..pattern.info.clone() };
            let id = info.id();
            self.steer(Region { id, info, ..pattern.clone() })?;
            for source in sources {
                self.inherit(id, before.entries(source.id), &range.intersect(&source.info.range));
            }
            ids.push(id);
        }
        sources.iter().for_each(|source| self.drop_entries(source.id, |_| true));
        Ok(ids)
    }

    fn inherit<'a>(
        &mut self,
        heir: RegionId,
        entries: impl Iterator<Item = &'a StoreEntry>,
        rows: &RowRange,
    ) {
        for entry in entries {
            let range = entry.range.intersect(rows);
            if !range.is_empty() {
                self.edit(Edit::PutEntry(heir, Arc::new(StoreEntry { range, ..entry.clone() })));
            }
        }
    }
}

/// A closed region has no owner and no log to replay, so its files hold all of it.
fn check_closed(region: &Region) -> Result<()> {
    match region.phase {
        Phase::Closed => Ok(()),
        _ => Err(Error::invalid(format!("region {} is not closed", region.id))),
    }
}
