//! Gets and scans.
//!
//! A read takes a snapshot of the region, and builds for each family a merge of its MemStores and
//! files and a [`matcher`]. The [`walk`] drives them row by row into an [`output`].

mod matcher;
mod output;
mod walk;

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use grampus_filter::FilterState;
use grampus_model::cluster::Sequence;
use grampus_model::{
    Cells, Context, Get, Instant, Query, Result, Scan, ScanBatch, ScanLimits, ScanProgress,
    Scanner, check_row_length,
};

use self::matcher::Matcher;
use self::output::{Cuts, Output};
use self::walk::{FamilyWalk, Pause, Rows, Walk};
use crate::Region;
use crate::memstore::MemStoreCursor;
use crate::merge::{Merge, Source};
use crate::snapshot::Snapshot;
use crate::storefile::{FileCursor, ReadOptions};

const WHOLE_ROW: ScanLimits =
    ScanLimits { results: 1, rows: 1, bytes: usize::MAX, allow_partial_rows: false, until: None };

/// A scan that asks for no more than this at first may want no more at all.
const SHORT_SCAN_ROWS: usize = 100;

/// The index of a family in its region, and the sorted qualifiers to read there.
pub(crate) type Selection = Vec<(usize, Vec<Bytes>)>;

/// On whose behalf a read is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Client,
    RawClient,
    /// A write that holds the row's lock. It sees tags, and writes that are not acknowledged yet.
    Writer,
}

impl Region {
    /// The cells of one row, in key order.
    pub async fn get(self: &Arc<Self>, get: &Get) -> Result<Cells> {
        self.check_row(&get.row)?;
        let selection = self.select(&get.query)?;
        let rows = Rows::One(get.row.clone());
        let mut scanner = self.scanner(rows, selection, &get.query, Reader::Client).await?;
        if get.existence_only && !scanner.cuts.needs_whole_rows {
            scanner.cuts.batch = 1;
        }
        scanner.first_row().await
    }

    /// Starts a scan of the part of its range that lies in this region.
    pub async fn scan(self: &Arc<Self>, scan: &Scan) -> Result<RegionScanner> {
        for row in [&scan.start_row, &scan.stop_row] {
            check_row_length(row)?;
        }
        let (wanted, own) = (scan.range(), &self.info().range);
        let range = wanted.intersect(own);
        let goes_on = !scan.reversed && !own.end.is_empty() && wanted.ends_after(&own.end);
        let is_of_whole_region = !scan.reversed && range == *own;
        let rows = if scan.reversed { Rows::Reversed(range) } else { Rows::Forward(range) };
        let reader = if scan.raw { Reader::RawClient } else { Reader::Client };
        let mut scanner =
            self.scanner(rows, self.select(&scan.query)?, &scan.query, reader).await?;
        scanner.cuts.batch = scan.batch.filter(|&cells| cells > 0).map_or(usize::MAX, |n| n as _);
        scanner.may_be_long = is_of_whole_region;
        scanner.sequel = goes_on.then(|| read_options(&scan.query));
        scanner.walk.resumed =
            scan.resumed_read_point.map(|point| (scan.start_row.clone(), Sequence(point)));
        Ok(scanner)
    }

    /// Reads a row whose lock the caller holds.
    pub(crate) async fn read_locked(
        self: &Arc<Self>,
        row: &Bytes,
        selection: Selection,
        query: &Query,
    ) -> Result<Cells> {
        let rows = Rows::One(row.clone());
        self.scanner(rows, selection, query, Reader::Writer).await?.first_row().await
    }

    /// The families and columns that a query names, in key order.
    pub(crate) fn select(&self, query: &Query) -> Result<Selection> {
        if query.families.is_empty() {
            return Ok(self.user_families().map(|(index, _)| (index, Vec::new())).collect());
        }
        let mut selection = Selection::with_capacity(query.families.len());
        for named in &query.families {
            selection.push((self.user_family(&named.family)?, named.qualifiers.clone()));
        }
        selection.sort_by_key(|(index, _)| *index);
        selection.dedup_by(|(index, qualifiers), (kept_index, kept)| {
            if index == kept_index && (qualifiers.is_empty() || kept.is_empty()) {
                kept.clear();
            } else if index == kept_index {
                kept.append(qualifiers);
            }
            index == kept_index
        });
        selection.iter_mut().for_each(|(_, qualifiers)| qualifiers.sort_unstable());
        Ok(selection)
    }

    async fn scanner(
        self: &Arc<Self>,
        rows: Rows,
        selection: Selection,
        query: &Query,
        reader: Reader,
    ) -> Result<RegionScanner> {
        let (snapshot, stores) = Snapshot::take(self)?;
        let options = read_options(query);
        let single_row = if let Rows::One(row) = &rows { Some(row) } else { None };
        let now_ms = self.env().now_ms();
        let mut families = Vec::with_capacity(selection.len());
        for (index, qualifiers) in selection {
            let (family, store) = (&self.families()[index], &stores[index]);
            let is_raw = reader == Reader::RawClient;
            let matcher = Matcher::new(family, qualifiers, query, is_raw, now_ms)?;
            let mut sources = Vec::new();
            for memstore in store.memstores().filter(|memstore| !memstore.is_empty()) {
                let cursor = MemStoreCursor::new(memstore.clone(), single_row.is_some());
                sources.push(Source::Memory(cursor, options));
            }
            for file in &store.files {
                let is_needed = match single_row {
                    _ if !matcher.overlaps(&file.entry().file) => false,
                    Some(row) => file.may_contain(row, matcher.qualifiers()).await?,
                    None => true,
                };
                if is_needed {
                    sources.push(Source::File(FileCursor::new(file.clone(), options)));
                }
            }
            let merge = Merge::new(sources);
            families.push(FamilyWalk { family: family.name.clone(), merge, matcher });
        }
        let is_reversed = matches!(rows, Rows::Reversed(_));
        let start = |filter| FilterState::new(filter, is_reversed, &|| self.env().random());
        let filter = query.filter.as_ref().map(start).transpose()?;
        let cuts = Cuts {
            batch: usize::MAX,
            needs_whole_rows: filter.as_ref().is_some_and(FilterState::needs_whole_row),
            max_piece_bytes: self.engine().max_result_bytes,
        };
        let is_writer = reader == Reader::Writer;
        let read_point = if is_writer { Sequence::MAX } else { snapshot.read_point() };
        let walk = Walk::new(families, filter, rows, read_point, is_writer || query.with_tags);
        Ok(RegionScanner {
            snapshot,
            walk,
            cuts,
            carried: Cells::default(),
            end: None,
            may_be_long: false,
            sequel: None,
        })
    }
}

fn read_options(query: &Query) -> ReadOptions {
    ReadOptions { cache_blocks: query.cache_blocks, sequential: false }
}

/// A scan of one region, as it was when the scan began.
pub struct RegionScanner {
    snapshot: Snapshot,
    walk: Walk,
    cuts: Cuts,
    /// The start of a row that the last call did not finish.
    carried: Cells,
    end: Option<ScanProgress>,
    /// It goes forward over the whole region, and has had no call yet.
    may_be_long: bool,
    /// How the next region will be read, if the scan goes on there and that is not prepared yet.
    sequel: Option<ReadOptions>,
}

impl RegionScanner {
    /// Once a scan of a distant bucket has asked for all that it needs here, the bucket would be
    /// idle until the client has come to the next region. So this starts to read that region's
    /// files, if `next` can give it.
    pub fn prepare_sequel(&mut self, next: impl FnOnce() -> Option<Arc<Region>>) {
        if let Some(options) = self.sequel
            && self.file_cursors().filter_map(FileCursor::has_ordered_end).min() == Some(true)
        {
            self.sequel = None;
            let Some(next) = next() else { return };
            let families = self.walk.families.iter();
            let families = families.filter_map(|walk| next.family_index(&walk.family));
            let files = families.flat_map(|family| next.files(family));
            files.for_each(|file| file.anticipate_long_run(options));
        }
    }

    fn file_cursors(&self) -> impl Iterator<Item = &FileCursor> {
        self.walk.families.iter().flat_map(|family| family.merge.file_cursors())
    }

    async fn first_row(mut self) -> Result<Cells> {
        Ok(self.read(WHOLE_ROW).await?.rows.pop().map(|row| row.cells).unwrap_or_default())
    }

    async fn read(&mut self, limits: ScanLimits) -> Result<ScanBatch> {
        let mut output = Output::new(limits, self.cuts, &self.carried);
        let progress = match &self.end {
            Some(end) => end.clone(),
            None if output.is_full() => ScanProgress::More,
            None => self.fill(&mut output, limits.until).await?,
        };
        if matches!(progress, ScanProgress::RegionDone | ScanProgress::ScanDone) {
            self.end = Some(progress.clone());
        }
        let (rows_scanned, rows_filtered) = (output.rows_scanned, output.rows_filtered);
        self.snapshot.region().read_requests.fetch_add(rows_scanned, Relaxed);
        if rows_filtered > 0 {
            self.snapshot.region().filtered_reads.fetch_add(rows_filtered, Relaxed);
        }
        let rows;
        (rows, self.carried) = output.finish();
        Ok(ScanBatch { rows, progress, rows_scanned, rows_filtered })
    }

    async fn fill(&mut self, output: &mut Output, until: Option<Instant>) -> Result<ScanProgress> {
        let env = self.snapshot.region().env();
        loop {
            match self.walk.run(output)? {
                Pause::OutputFull => return Ok(ScanProgress::More),
                // HBase ends the whole scan only with an empty answer. Programs rely on what
                // follows from that: a page filter gives a page of each region.
                Pause::FilterDone if output.is_empty() => return Ok(ScanProgress::ScanDone),
                Pause::FilterDone | Pause::RowsDone => return Ok(ScanProgress::RegionDone),
                Pause::TurnOver => env.yield_now().await,
                Pause::Blocked => {
                    let merges = self.walk.families.iter_mut().map(|family| &mut family.merge);
                    try_join_all(merges.filter(|merge| merge.is_blocked()).map(Merge::resume))
                        .await?;
                }
            }
            let has_begun = !self.walk.row.is_empty();
            if has_begun && until.is_some_and(|until| Instant(env.monotonic()) >= until) {
                return Ok(ScanProgress::Heartbeat { cursor: self.walk.row.to_vec().into() });
            }
        }
    }
}

#[async_trait]
impl Scanner for RegionScanner {
    async fn next(&mut self, _context: &Context, limits: ScanLimits) -> Result<ScanBatch> {
        self.snapshot.region().check_open()?;
        if mem::take(&mut self.may_be_long) && limits.rows.min(limits.results) > SHORT_SCAN_ROWS {
            self.walk.families.iter_mut().for_each(|family| family.merge.expect_long_run());
        }
        self.read(limits).await
    }

    fn read_point(&self) -> Option<u64> {
        Some(self.snapshot.read_point().0)
    }

    fn block_bytes(&self) -> u64 {
        self.file_cursors().map(FileCursor::block_bytes).sum()
    }
}
