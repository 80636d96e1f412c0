//! Holds writes back when they outrun the flushes.
//!
//! No write waits until the MemStores are full. But a flush frees its memory all at once, at its
//! end, so from then on writes would come in bursts, with a pause as long as a flush after each.
//! Instead they are *paced*: what no flush has written out yet is kept at the level that it had
//! when memory was short. Each byte that goes to the bucket then lets one in, and there is just
//! enough room for what the running flushes still hold. Pacing ends when the flushes have caught
//! up, or have stopped: without a bucket, writes go on until the MemStores are full.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use grampus_env::telemetry::SPANS;
use grampus_model::{Error, ErrorKind, Instant, Result};
use tracing::Instrument;

use crate::RegionServer;
use crate::metrics::Shortage;

/// How often the first of the waiting writes looks for room.
const LOOK_INTERVAL: Duration = Duration::from_millis(4);
/// Flushes that write nothing for this long have stopped.
const STANDSTILL: Duration = Duration::from_secs(1);
/// Flushes have caught up when none runs, and no write has waited for this long.
const CALM: Duration = Duration::from_secs(5);
/// The level while writes are not paced.
const UNPACED: u64 = u64::MAX;

pub(crate) struct Pacer {
    /// The memory whose cells the running flushes have written out.
    written_bytes: AtomicU64,
    /// Writes wait while the rest of the MemStores is this large.
    level_bytes: AtomicU64,
    /// The writes that wait take turns here. It holds the time of the last wait.
    queue: tokio::sync::Mutex<Duration>,
}

impl Default for Pacer {
    fn default() -> Self {
        Self { written_bytes: 0.into(), level_bytes: UNPACED.into(), queue: Default::default() }
    }
}

impl Pacer {
    /// For a flush that is about to begin.
    pub fn progress(&self) -> Progress<'_> {
        Progress { pacer: self, bytes: 0.into() }
    }

    pub fn level_bytes(&self) -> u64 {
        self.level_bytes.load(Relaxed)
    }

    /// Takes note that no flush runs.
    pub fn note_idle(&self, now: Duration) {
        if self.queue.try_lock().is_ok_and(|last_wait| now >= *last_wait + CALM) {
            self.stop();
        }
    }

    fn stop(&self) {
        self.level_bytes.store(UNPACED, Relaxed);
    }
}

/// What one flush has written out. It is dropped when that memory is freed, or the flush fails.
pub(crate) struct Progress<'a> {
    pacer: &'a Pacer,
    bytes: AtomicU64,
}

impl Progress<'_> {
    pub fn add(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
        self.pacer.written_bytes.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.pacer.written_bytes.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}

impl RegionServer {
    /// Whether a write may go ahead now.
    pub(crate) fn has_room(&self) -> bool {
        !self.is_full() && self.unwritten_bytes() < self.pacer.level_bytes()
    }

    /// Waiting here is smoother than a client's back-off, so a write is refused only when the
    /// MemStores are still full after a good while.
    pub(crate) async fn wait_for_room(&self, deadline: Option<Instant>) -> Result<()> {
        let patience = self.patience(self.options.write_patience, deadline);
        let start = self.env.monotonic();
        let room = self.queue_for_room().instrument(tracing::info_span!(target: SPANS, "stall"));
        let has_room = self.env.timeout(patience, room).await.is_some();
        self.metrics.stall(self.since(start));
        if has_room || !self.is_full() {
            return Ok(());
        }
        self.metrics.refuse(Shortage::Memory);
        let limit = self.options.memstore_bytes;
        let message =
            format!("the MemStores are at their limit of {limit} bytes, and wait for a flush");
        Err(Error::new(ErrorKind::Busy, message))
    }

    async fn queue_for_room(&self) {
        let mut last_wait = self.pacer.queue.lock().await;
        let (mut lowest_bytes, mut moved_at) = (u64::MAX, self.env.monotonic());
        while !self.has_room() {
            let unwritten_bytes = self.unwritten_bytes();
            *last_wait = self.env.monotonic();
            if unwritten_bytes < lowest_bytes {
                (lowest_bytes, moved_at) = (unwritten_bytes, *last_wait);
            }
            if self.is_full() {
                // Flushes that begin at half of the budget hold no more than the other half.
                let level_bytes = unwritten_bytes.max(self.options.memstore_bytes / 2);
                self.pacer.level_bytes.fetch_min(level_bytes, Relaxed);
            } else if self.since(moved_at) >= STANDSTILL {
                self.pacer.stop();
            }
            self.flush_wanted.notify_one();
            self.env.sleep(LOOK_INTERVAL).await;
        }
    }

    fn is_full(&self) -> bool {
        self.engine.memstore_bytes() >= self.options.memstore_bytes
    }

    fn unwritten_bytes(&self) -> u64 {
        self.engine.memstore_bytes().saturating_sub(self.pacer.written_bytes.load(Relaxed))
    }
}
