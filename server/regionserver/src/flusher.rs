//! Decides when regions are flushed.
//!
//! A region is flushed when it reaches its table's MEMSTORE_FLUSHSIZE, when its oldest write is
//! too old or too far back in the log, and, largest first, when all MemStores together pass two
//! thirds of their budget. The last third takes the writes that come in meanwhile. Only the budget
//! ever [holds a write up](crate::back_pressure), so writes go on while the bucket is away.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use grampus_model::RegionId;
use grampus_model::cluster::Epoch;

use crate::RegionServer;
use crate::hosted::Hosted;
use crate::muffler::Muffler;

/// So many flushes run side by side whatever their size, and no more while flushes fail.
const FEW_FLUSHES: usize = 2;
/// Small flushes only wait for the bucket, so more are started, up to this count and size in all.
const MANY_FLUSHES: usize = 128;
const MANY_FLUSHES_BYTES: u64 = 64 << 20;
/// How long a region keeps its turn after a failed flush, which spaces out the attempts.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How often the regions are looked over while a flush runs.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// The memory that each running flush will free.
type Freeing = BTreeMap<(RegionId, Epoch), u64>;

/// What the flusher shares with writes.
#[derive(Default)]
pub(crate) struct Flusher {
    /// When the log's end passes this, some region is too far back. Writes compare with it, so
    /// that they need not look at the other regions.
    alarm_position: AtomicU64,
    /// The log had no room here. What lies before should be flushed, so that it can be trimmed.
    full_position: AtomicU64,
    failures: Muffler,
}

impl RegionServer {
    /// Wakes the flusher if a write has given it something to do.
    pub(crate) fn after_write(&self, hosted: &Hosted) {
        let (region, end) = (&hosted.region, self.log.end().0);
        let active_bytes = region.backlog().active.map_or(0, |active| active.bytes);
        if active_bytes >= region.settings().flush_bytes
            || self.engine.memstore_bytes() >= self.flush_threshold_bytes()
            || end >= self.flusher.alarm_position.load(Relaxed)
        {
            self.flush_wanted.notify_one();
        }
    }

    /// Has all that is in the log flushed, since its disk is full.
    pub(crate) fn free_the_log(&self) {
        self.flusher.full_position.store(self.log.end().0, Relaxed);
        self.flush_wanted.notify_one();
    }

    pub(crate) async fn run_flusher(self: Arc<Self>) {
        let mut running = FuturesUnordered::new();
        let mut freeing = Freeing::new();
        let mut is_failing = false;
        loop {
            for (hosted, bytes) in self.to_flush(&freeing, is_failing) {
                freeing.insert(hosted.key(), bytes);
                running.push(self.detached(|server| server.flush_or_pause(hosted)));
            }
            let is_flushing = !running.is_empty();
            if !is_flushing {
                self.pacer.note_idle(self.env.monotonic());
            }
            // While a flush runs every write may ask for one, so listen only now and then.
            let wanted = async {
                if is_flushing {
                    self.env.sleep(LOOK_INTERVAL).await;
                }
                self.flush_wanted.notified().await;
            };
            let mut ended = tokio::select! {
                biased;
                Some(ended) = running.next() => Some(ended),
                _ = self.env.timeout(self.options.housekeeping_interval, wanted) => None,
            };
            while let Some(Ok((key, has_failed))) = ended {
                freeing.remove(&key);
                is_failing = has_failed;
                ended = running.next().now_or_never().flatten();
            }
        }
    }

    /// Gives the region's key, and whether the flush has failed.
    async fn flush_or_pause(self: Arc<Self>, hosted: Arc<Hosted>) -> ((RegionId, Epoch), bool) {
        let result = self.flush(&hosted, false).await;
        if let Err(error) = &result {
            let (id, table) = (hosted.region.id(), &hosted.region.info().table);
            let failures = &self.flusher.failures;
            failures.warn(&self.env, format_args!("cannot flush region {id} of {table}: {error}"));
            self.env.sleep(RETRY_PAUSE).await;
        }
        (hosted.key(), result.is_err())
    }

    /// Paced writes go on only as flushes do, so the next flush must begin before the last ends.
    fn flush_threshold_bytes(&self) -> u64 {
        self.options.memstore_bytes.min(self.pacer.level_bytes()) / 3 * 2
    }

    /// The regions whose flushes should start now, each with the memory that it will free.
    fn to_flush(&self, freeing: &Freeing, is_failing: bool) -> Vec<(Arc<Hosted>, u64)> {
        let (now, end) = (self.env.monotonic(), self.log.end().0);
        let log_limit = self.options.unflushed_log_bytes;
        let needed_from =
            end.saturating_sub(log_limit).max(self.flusher.full_position.load(Relaxed));

        let mut first_position = end;
        let mut candidates = Vec::new();
        for hosted in self.unflushed.all() {
            let backlog = hosted.region.backlog();
            let position = backlog.first_position().map_or(end, |position| position.0);
            first_position = first_position.min(position);
            let Some(oldest) = backlog.generations().next() else { continue };
            let is_late = position < needed_from
                || now.saturating_sub(oldest.since) >= self.options.unflushed_age;
            if !freeing.contains_key(&hosted.key()) {
                candidates.push((is_late.then_some(Reverse(position)), backlog.bytes(), hosted));
            }
        }
        self.flusher.alarm_position.store(first_position.saturating_add(log_limit), Relaxed);
        // Late ones go first, or busy regions would keep a small one pinning the log for ever.
        candidates.sort_by_key(|(lateness, bytes, _)| Reverse((*lateness, *bytes)));

        let (mut count, mut freed_bytes) = (freeing.len(), freeing.values().sum::<u64>());
        let used_bytes = self.engine.memstore_bytes();
        let mut chosen = Vec::new();
        for (lateness, bytes, hosted) in candidates {
            let has_room = count < MANY_FLUSHES && freed_bytes < MANY_FLUSHES_BYTES;
            if count >= FEW_FLUSHES && (is_failing || !has_room) {
                break;
            }
            if lateness.is_some()
                || used_bytes.saturating_sub(freed_bytes) >= self.flush_threshold_bytes()
                || bytes >= hosted.region.settings().flush_bytes
            {
                (count, freed_bytes) = (count + 1, freed_bytes + bytes);
                chosen.push((hosted, bytes));
            }
        }
        chosen
    }
}
