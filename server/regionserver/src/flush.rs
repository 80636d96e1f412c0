//! One flush of one region, and the set of regions that have something to flush.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::OptionFuture;
use grampus_env::telemetry::SPANS;
use grampus_model::cluster::{Epoch, RegionChange, Sequence, StoreEntry};
use grampus_model::{RegionId, Result};
use grampus_store::Region;
use parking_lot::Mutex;
use tracing::Instrument;

use crate::hosted::Hosted;
use crate::{RegionServer, RegionServerOptions};

/// A flush takes one turn for each this much that its uploads may hold in memory. So a few large
/// ones run side by side, or many small ones, whose time is all spent waiting for the bucket.
const TURN_BYTES: u64 = 1 << 20;
const MAX_TURNS: u64 = 128;
/// The most that the upload of one file holds.
const UPLOAD_BYTES: u64 = 16 << 20;

impl RegionServerOptions {
    /// Uploads may hold a quarter as much as the MemStores, but one can always run.
    pub(crate) fn flush_turns(&self) -> u64 {
        ((self.memstore_bytes / 4).max(UPLOAD_BYTES) / TURN_BYTES).min(MAX_TURNS)
    }
}

pub(crate) struct LastFlush {
    through: Sequence,
    has_released: bool,
    /// How many rows had been read by then.
    reads: u64,
    /// The files of a flush that has failed part way.
    unfinished: Vec<StoreEntry>,
}

impl LastFlush {
    pub fn none(region: &Region) -> Self {
        let through = region.last_sequence();
        Self { through, has_released: false, reads: 0, unfinished: Vec::new() }
    }
}

/// The regions with writes in their MemStores. A region is here before its edit is in the log, so
/// whoever looks after flushes and the log can ignore all others.
#[derive(Default)]
pub(crate) struct Unflushed(Mutex<BTreeMap<(RegionId, Epoch), Arc<Hosted>>>);

impl Unflushed {
    pub fn insert(&self, hosted: &Arc<Hosted>) {
        self.0.lock().insert(hosted.key(), hosted.clone());
    }

    pub fn remove(&self, hosted: &Hosted) {
        self.0.lock().remove(&hosted.key());
    }

    pub fn all(&self) -> Vec<Arc<Hosted>> {
        self.0.lock().values().cloned().collect()
    }
}

impl RegionServer {
    /// Flushes every write that the region has had so far. True if there was any. With `release`,
    /// for a closed region, the last commit also ends the epoch.
    ///
    /// The caller must not drop this half way, or a commit could land without the region's knowing.
    pub(crate) async fn flush(&self, hosted: &Arc<Hosted>, release: bool) -> Result<bool> {
        self.flush_with(hosted, release, Vec::new()).await
    }

    /// A [flush](Self::flush) whose last commit also adds the copies of a bulk load.
    pub(crate) async fn flush_with(
        &self,
        hosted: &Arc<Hosted>,
        release: bool,
        mut copies: Vec<StoreEntry>,
    ) -> Result<bool> {
        let region = &hosted.region;
        let mut goal = region.last_sequence();
        let mut last = hosted.last_flush.lock().await;
        if !copies.is_empty() {
            goal = region.number_copies(&mut copies)?;
        }
        // A region that is only written to should not fill the cache.
        let reads = region.requests().0;
        let warm_memory = std::mem::replace(&mut last.reads, reads) < reads && !release;
        let has_writes = last.through < goal;
        // It takes two rounds if an earlier flush has failed, and left its MemStores frozen.
        while last.through < goal || (release && !last.has_released) {
            let start = self.env.monotonic();
            let span = tracing::info_span!(target: SPANS, "flush", region = %region.id());
            let progress = self.pacer.progress();
            let written = |bytes| progress.add(bytes);
            let writing = self.write_files(hosted, warm_memory, &mut last.unfinished, written);
            let flushed_through = writing.instrument(span).await?;
            let copies = if flushed_through >= goal { &copies[..] } else { &[] };
            let entries = [&last.unfinished, copies].concat();
            let release = release && flushed_through == goal;
            let clock_ms = region.clock_ms();
            let change = RegionChange::Flush { entries, flushed_through, clock_ms, release };
            self.link.change(region, change).await?;
            self.metrics.flushes.record(self.since(start).as_secs_f64(), &[]);
            region.finish_flush(&std::mem::take(&mut last.unfinished));
            drop(progress);
            region.add_copies(copies);
            (last.through, last.has_released) = (flushed_through, release);
            region.if_flushed(|| self.unflushed.remove(hosted));
            self.log_freed.notify_one();
        }
        self.compact_if_needed(hosted);
        self.review_soon(hosted);
        Ok(has_writes)
    }

    /// [`Region::write_flush`], when it is this region's turn.
    pub(crate) async fn write_files(
        &self,
        hosted: &Arc<Hosted>,
        warm_memory: bool,
        entries: &mut Vec<StoreEntry>,
        written: impl Fn(u64),
    ) -> Result<Sequence> {
        let region = &hosted.region;
        let bytes = region.backlog().bytes().min(UPLOAD_BYTES * region.families().len() as u64);
        let turns = bytes.div_ceil(TURN_BYTES).min(self.options.flush_turns()) as u32;
        // Clients wait for a closed region, so its last few writes go ahead of the queue.
        let must_queue = turns > u32::from(region.is_closed());
        let turn = must_queue.then(|| self.flush_turns.acquire_many(turns));
        let _turn = OptionFuture::from(turn).await;
        region.write_flush(&self.journal(hosted, None), warm_memory, entries, written).await
    }
}
