//! Replays the edits of ended epochs from a closed log, before their regions serve.
//!
//! The regions that are assigned together share one pass over the log. What a region replayed is
//! flushed and committed in one step, which decides for good which unacknowledged writes count.
//! Until then the catalog keeps the log, so a recovery that fails can start over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use grampus_model::cluster::{
    Commit, Epoch, READ_GRANT, RecoverFrom, RegionChange, Sequence, StoreEntry,
};
use grampus_model::{RegionId, Result};
use grampus_store::Region;
use grampus_wal::Replay;

use crate::RegionServer;
use crate::opening::Ticket;

/// For an old owner whose clock runs slower than ours.
const DRIFT_MARGIN: Duration = Duration::from_millis(100);
/// How much is replayed before other tasks get a turn.
const TURN_BYTES: u64 = 128 << 10;
/// To start over costs another pass and another wait, so a failed upload is tried again.
const WRITE_ATTEMPTS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Recovery {
    ticket: Ticket,
    /// The epoch whose edits count. Those of the region's earlier stays on that server are flushed,
    /// and may have been deleted and compacted away since.
    epoch: Epoch,
    flushed_through: Sequence,
    /// Until then the old owner may answer reads, which must not miss a write of ours.
    commits_from: Duration,
    /// The files written so far.
    entries: Vec<StoreEntry>,
    /// An error once the region cannot recover.
    health: Result<()>,
}

impl Recovery {
    pub fn new(ticket: Ticket, source: &RecoverFrom, flushed_through: Sequence) -> Self {
        let wait =
            if source.must_outwait_grant { READ_GRANT + DRIFT_MARGIN } else { Duration::ZERO };
        let commits_from = ticket.hosted.since + wait;
        let (epoch, entries) = (source.epoch, Vec::new());
        Self { ticket, epoch, flushed_through, commits_from, entries, health: Ok(()) }
    }

    fn region(&self) -> &Region {
        &self.ticket.hosted.region
    }

    fn is_going_on(&self) -> bool {
        self.health.is_ok() && !self.region().is_closed()
    }

    /// Moves what was replayed so far out of memory.
    async fn spill(&mut self, server: &RegionServer) {
        let mut entries = Vec::new();
        for attempt in 1..=WRITE_ATTEMPTS {
            if !self.is_going_on() {
                break;
            }
            match server.write_files(&self.ticket.hosted, false, &mut entries, |_| ()).await {
                Ok(_) => {
                    self.region().finish_flush(&entries);
                    break;
                }
                Err(error) if attempt == WRITE_ATTEMPTS => self.health = Err(error),
                Err(_) => server.env.sleep(RETRY_PAUSE).await,
            }
        }
        self.entries.append(&mut entries);
    }
}

impl RegionServer {
    /// Ends the openings of regions that recover from one log.
    pub(crate) async fn recover(self: Arc<Self>, source: RecoverFrom, recoveries: Vec<Recovery>) {
        // Of two epochs of one region, the earlier has been closed.
        let (going_on, closed) =
            recoveries.into_iter().partition::<Vec<_>, _>(Recovery::is_going_on);
        let mut recoveries = going_on.into_iter().map(|each| (each.region().id(), each)).collect();
        let replayed = self.replay(&source, &mut recoveries).await;
        for mut recovery in recoveries.into_values().chain(closed) {
            recovery.health = recovery.health.and(replayed.clone());
            // Each by itself: files are written on all cores, and commits share their requests.
            self.env.spawn(self.clone().finish_recovery(recovery));
        }
    }

    async fn replay(
        &self,
        source: &RecoverFrom,
        recoveries: &mut BTreeMap<RegionId, Recovery>,
    ) -> Result<()> {
        let regions = recoveries.keys().copied().collect();
        let mut replay =
            Replay::new(&self.env, self.peers.clone(), self.volume.clone(), source, regions);
        let budget_bytes = self.options.memstore_bytes;
        let (mut turn_bytes, mut unspilled_bytes) = (0, 0);
        while let Some(entry) = replay.next().await? {
            turn_bytes += entry.payload.len() as u64;
            if let Some(recovery) = recoveries.get_mut(&entry.region)
                && recovery.is_going_on()
                && entry.sequence.epoch() == recovery.epoch
                && entry.sequence > recovery.flushed_through
            {
                recovery.health = recovery.region().replay(entry.sequence, &entry.payload);
                unspilled_bytes += entry.payload.len() as u64;
            }
            // Short of the limit, so that writes to other regions go on. If those hold most of
            // the memory, tiny files of ours would not free it.
            if self.engine.memstore_bytes() >= budget_bytes / 6 * 5
                && unspilled_bytes >= budget_bytes / 64
            {
                self.spill_larger(recoveries).await;
                unspilled_bytes = 0;
            }
            if turn_bytes >= TURN_BYTES {
                if !recoveries.values().any(Recovery::is_going_on) {
                    break;
                }
                self.env.yield_now().await;
                turn_bytes = 0;
            }
        }
        Ok(())
    }

    /// Frees at least half of the memory that the recoveries hold.
    async fn spill_larger(&self, recoveries: &mut BTreeMap<RegionId, Recovery>) {
        let bytes = |recovery: &Recovery| recovery.region().backlog().bytes();
        let going_on: Vec<_> = recoveries.values_mut().filter(|each| each.is_going_on()).collect();
        let sum_bytes: u64 = going_on.iter().map(|each| bytes(each)).sum();
        let least_bytes = sum_bytes.checked_div(2 * going_on.len() as u64).unwrap_or(0);
        let larger = going_on.into_iter().filter(|each| bytes(each) > least_bytes);
        join_all(larger.map(|each| each.spill(self)).collect::<Vec<_>>()).await;
    }

    async fn finish_recovery(self: Arc<Self>, mut recovery: Recovery) {
        recovery.spill(&self).await;
        if recovery.is_going_on() {
            // By the clock, since a timer may run at another rate.
            while let wait = recovery.commits_from.saturating_sub(self.env.monotonic())
                && !wait.is_zero()
            {
                self.env.sleep(wait).await;
            }
        }
        let Recovery { ticket, entries, health, .. } = recovery;
        let region = &ticket.hosted.region;
        let (id, epoch) = ticket.hosted.key();
        if let Err(error) = health.and(region.check_open()) {
            self.finish_opening(ticket, Err(error));
            // The next attempt writes its own files, so each failure would leave some behind.
            if !entries.is_empty() {
                entries.iter().for_each(|entry| self.engine.storage.forget(&entry.file));
                let names = entries.into_iter().map(|entry| entry.file.name).collect();
                let change = RegionChange::Unused(names);
                _ = self.link.commit(Commit::Region { region: id, epoch, change }).await;
            }
            return;
        }
        let (flushed_through, clock_ms) = (region.last_sequence(), region.clock_ms());
        let change = RegionChange::Flush { entries, flushed_through, clock_ms, release: false };
        let committed = self.link.change(region, change).await;
        self.finish_opening(ticket, committed);
    }
}
