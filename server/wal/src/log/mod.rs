//! The writing end of a log: reserve, append, wait.
//!
//! An append only copies its entry into the `tail`. The `writer` takes what has gathered there to
//! the server's own volume, and the `replicator` to each peer, all at their own pace. After each
//! answer the `quorum` says how far the log is acknowledged, and for how long reads are granted.

mod allocator;
mod ensemble;
mod peer;
mod quorum;
mod replicator;
mod state;
mod tail;
mod writer;

use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{self, BoxFuture};
use grampus_env::{Env, Task};
use grampus_model::cluster::{LogId, LogPosition, Peers, Sequence};
use grampus_model::{Error, RegionId, Result};

use crate::record::{HEADER_BYTES, Header, MAX_PAYLOAD_BYTES};
use crate::replica::Replica;
pub(crate) use state::Shared;
use state::State;

/// No room is given while this much is reserved, unacknowledged or not on the writer's own volume.
/// So at most this and one more reservation waits in memory, and a large one cannot starve.
const BUFFER_BYTES: u64 = 32 << 20;
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

/// How a log is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogOptions {
    /// Whether every entry is synced before it is acknowledged, or only handed to the kernel.
    pub sync: bool,
    /// The size to which segments grow, also those of other logs on the same volume. One is larger
    /// only if a single write is.
    pub segment_bytes: u64,
}

impl Default for LogOptions {
    fn default() -> Self {
        Self { sync: true, segment_bytes: 16 << 20 }
    }
}

/// The log of this run. Clones share it, and dropping the last one stops it as a crash would.
#[derive(Clone)]
pub struct Log {
    shared: Arc<Shared>,
    /// Ends when the writer and the allocator have.
    disk_tasks: future::Shared<BoxFuture<'static, ((), ())>>,
    replicator: future::Shared<Task<()>>,
}

/// Space on disk and in the buffer, set aside for entries. Dropping it returns what is unused.
pub struct Room {
    shared: Arc<Shared>,
    size_bytes: u64,
}

impl Drop for Room {
    fn drop(&mut self) {
        if self.size_bytes > 0 {
            self.shared.state.lock().reserved_bytes -= self.size_bytes;
            self.shared.room.notify_waiters();
        }
    }
}

impl Log {
    pub(crate) fn start(
        env: &Env,
        replica: Arc<Replica>,
        peers: Arc<dyn Peers>,
        options: LogOptions,
    ) -> Self {
        let shared = Arc::new(Shared::new(env, replica, options));
        let writer = env.task(writer::run(shared.clone()));
        let allocator = env.task(allocator::run(shared.clone()));
        let replicator = env.urgent().task(replicator::run(shared.clone(), peers));
        let disk_tasks = future::join(writer, allocator).boxed().shared();
        Self { shared, disk_tasks, replicator: replicator.shared() }
    }

    pub(crate) fn downgrade(&self) -> Weak<Shared> {
        Arc::downgrade(&self.shared)
    }

    /// Its identity.
    pub fn id(&self) -> LogId {
        self.shared.replica.log
    }

    /// Where the next entry will start.
    pub fn end(&self) -> LogPosition {
        LogPosition(self.shared.state.lock().end)
    }

    /// How often it has synced the writer's own volume.
    pub fn syncs(&self) -> u64 {
        self.shared.syncs.load(Acquire)
    }

    /// Sets space aside for `entries` entries whose payloads have `payload_bytes` in all. Only here
    /// is a write refused: with [`Busy`](grampus_model::ErrorKind::Busy) while disks are full, and
    /// with another retryable error while a majority is out of reach.
    /// This waits while the buffer is full, so a caller must not hold one room and ask for another.
    pub async fn reserve(&self, payload_bytes: usize, entries: usize) -> Result<Room> {
        if payload_bytes > MAX_PAYLOAD_BYTES || entries > MAX_PAYLOAD_BYTES / HEADER_BYTES {
            return Err(Error::invalid(format!(
                "a write of {payload_bytes} bytes in {entries} entries is past the log's limit \
                 of {MAX_PAYLOAD_BYTES} bytes"
            )));
        }
        let size_bytes = (payload_bytes + entries * HEADER_BYTES) as u64;
        let mut asked_after = None;
        loop {
            let changed = self.shared.room.notified();
            if self.try_reserve(size_bytes, &mut asked_after)? {
                return Ok(Room { shared: self.shared.clone(), size_bytes });
            }
            changed.await;
        }
    }

    /// `asked_after` is how many attempts the allocator had begun when this caller first asked it.
    fn try_reserve(&self, size_bytes: u64, asked_after: &mut Option<u64>) -> Result<bool> {
        let state = &mut *self.shared.state.lock();
        if state.is_over() {
            return Err(self.why_over(state));
        }
        if let Some(obstacle) = &state.obstacle {
            return Err(obstacle.clone());
        }
        if size_bytes > state.free_bytes() {
            let asked_after = *asked_after.get_or_insert(state.attempts);
            if let Some((attempt, refusal)) = &state.refusal
                && *attempt > asked_after
            {
                return Err(refusal.clone());
            }
            state.demand_bytes = Some(size_bytes.min(state.demand_bytes.unwrap_or(u64::MAX)));
            self.shared.wake_allocator.notify_one();
            return Ok(false);
        }
        let done = state.quorum.own_end.min(self.shared.acknowledged.load(Acquire));
        if state.end - done + state.reserved_bytes >= BUFFER_BYTES {
            return Ok(false);
        }
        state.reserved_bytes += size_bytes;
        if state.free_bytes() < state.low_space_bytes {
            self.shared.wake_allocator.notify_one();
        }
        Ok(true)
    }

    fn why_over(&self, state: &State) -> Error {
        let closed = || Error::unavailable(format!("{} is closed", self.id()));
        state.failure.clone().unwrap_or_else(closed)
    }

    /// Appends an entry, for which `room` must have space, and returns its place. If the log has
    /// failed or is closed, [`wait`](Self::wait) says so.
    pub fn append(
        &self,
        room: &mut Room,
        region: RegionId,
        sequence: Sequence,
        payload: &[u8],
        force_sync: bool,
    ) -> Range<LogPosition> {
        let size_bytes = (HEADER_BYTES + payload.len()) as u64;
        debug_assert!(size_bytes <= room.size_bytes, "an entry is larger than its room");
        debug_assert!(Arc::ptr_eq(&room.shared, &self.shared), "the room is another log's");
        let used_bytes = size_bytes.min(room.size_bytes);
        room.size_bytes -= used_bytes;
        let mut header = Header::entry(region, sequence, payload);

        let mut guard = self.shared.state.lock();
        let state = &mut *guard;
        (header.position, header.synced) = (LogPosition(state.end), LogPosition(state.synced));
        state.reserved_bytes -= used_bytes;
        state.end += size_bytes;
        let (end, mut starts_batch) = (state.end, false);
        if !state.is_over() {
            starts_batch = state.tail.push(&header.encode(self.id()), payload);
            if force_sync || self.shared.options.sync {
                state.sync_to = end;
            }
        }
        let has_peers = !state.quorum.peers.is_empty();
        while state.segment_starts.pop_front_if(|start| *start <= end).is_some() {
            state.trim_points.push_back(end);
        }
        drop(guard);

        if starts_batch {
            if has_peers {
                self.shared.wake_replicator.notify_one();
            }
            self.shared.wake_writer.notify_one();
        }
        header.position..LogPosition(end)
    }

    /// Waits until a majority has all entries up to `end`, and has synced them if the options or
    /// one of them asks for that. After an error they may or may not be in the log.
    pub async fn wait(&self, end: LogPosition) -> Result<()> {
        let is_acknowledged = || self.shared.acknowledged.load(Acquire) >= end.0;
        loop {
            let progress = self.shared.progress.notified();
            if is_acknowledged() {
                return Ok(());
            }
            if self.shared.state.lock().has_stopped() {
                break;
            }
            progress.await;
        }
        if is_acknowledged() { Ok(()) } else { Err(self.why_over(&self.shared.state.lock())) }
    }

    /// Where reading must start so as to see every entry from `before` on: at the first entry that
    /// starts in the segment that holds `before`. It changes only once for each segment.
    pub fn trim_point(&self, before: LogPosition) -> LogPosition {
        let state = self.shared.state.lock();
        let point = state.trim_points.iter().rfind(|point| **point <= before.0);
        point.map_or(before, |point| LogPosition(*point))
    }

    /// Deletes the segments that lie wholly before a trim point, here and in time on the peers. The
    /// catalog must have that point already.
    pub async fn trim(&self, point: LogPosition) -> Result<()> {
        // A flush can overtake the writer, whose segments must stay until it is through.
        let point = loop {
            let moved = self.shared.room.notified();
            {
                let state = &mut *self.shared.state.lock();
                let point = point.0.min(state.tail.end());
                state.trimmed_to = state.trimmed_to.max(point);
                if state.quorum.own_end >= point {
                    let passed = state.trim_points.partition_point(|other| *other <= point);
                    state.trim_points.drain(..passed.saturating_sub(1));
                    break point;
                }
                if state.has_stopped() {
                    return Err(self.why_over(state));
                }
            }
            moved.await;
        };
        self.shared.replica.trim(point).await
    }

    /// Waits until the writer's own volume fails, or any member is found sealed. That ends the run.
    pub async fn failed(&self) -> Error {
        loop {
            let failed = self.shared.failed.notified();
            if let Some(error) = self.shared.state.lock().failure.clone() {
                return error;
            }
            failed.await;
        }
    }

    /// Gives up the read grant, waits until all that was appended is acknowledged and is synced on
    /// the writer's own volume, and stops. If that takes five seconds, the log fails.
    pub async fn close(&self) -> Result<()> {
        let end = {
            let mut state = self.shared.state.lock();
            state.is_closing = true;
            state.sync_to = state.tail.end();
            let end = LogPosition(state.sync_to);
            self.shared.stop(state);
            end
        };
        let finish = future::join(self.wait(end), self.disk_tasks.clone());
        if self.shared.env.timeout(CLOSE_PATIENCE, finish).await.is_none() {
            self.shared.fail(&Error::unavailable("its last entries could not be stored in time"));
        }
        {
            let mut state = self.shared.state.lock();
            state.is_closed = true;
            self.shared.stop(state);
        }
        self.replicator.clone().await;
        self.shared.state.lock().failure.clone().map_or(Ok(()), Err)
    }
}
