//! What a log's callers and its tasks share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::time::Duration;

use grampus_env::Env;
use grampus_model::Error;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::LogOptions;
use super::quorum::Quorum;
use super::tail::Tail;
use crate::record::HEADER_BYTES;
use crate::replica::Replica;

/// A peer that is further behind than this is sent the log from the disk.
const KEPT_BYTES: u64 = 16 << 20;

/// Positions are in the order `synced <= end <= end + reserved_bytes <= allocated`.
pub(super) struct State {
    pub tail: Tail,
    /// The end of the last entry that must be synced before it is acknowledged.
    pub sync_to: u64,
    /// A majority has synced all up to here.
    pub synced: u64,
    /// The end of the tail, unless entries were appended after the log was over.
    pub end: u64,
    /// What all rooms still hold.
    pub reserved_bytes: u64,
    /// Where the last segment ends.
    pub allocated: u64,
    pub trimmed_to: u64,

    /// With less free space than this, the next segment is made ahead of need.
    pub low_space_bytes: u64,
    /// The smallest reservation that waits for space.
    pub demand_bytes: Option<u64>,
    /// Counts the allocator's attempts, so that a caller can tell a fresh refusal from an old one.
    pub attempts: u64,
    /// The last attempt that failed, and why.
    pub refusal: Option<(u64, Error)>,

    /// The starts of the segments that `end` has not reached.
    pub segment_starts: VecDeque<u64>,
    /// In each segment that it has reached, the first position between two entries.
    pub trim_points: VecDeque<u64>,

    pub quorum: Quorum,
    /// The quorum's obstacle, which is too costly to work out for each write.
    pub obstacle: Option<Error>,
    /// A position that the writer's own volume was seen to lack, and when.
    pub own_lag: Option<(u64, Duration)>,

    pub is_closing: bool,
    pub is_closed: bool,
    pub failure: Option<Error>,
}

impl State {
    /// The space that nobody has a claim on. There is always room for a mark after the last entry.
    pub fn free_bytes(&self) -> u64 {
        self.allocated.saturating_sub(self.end + self.reserved_bytes + HEADER_BYTES as u64)
    }

    /// It takes no more entries.
    pub fn is_over(&self) -> bool {
        self.is_closing || self.failure.is_some()
    }

    /// It acknowledges no more entries.
    pub fn has_stopped(&self) -> bool {
        self.is_closed || self.failure.is_some()
    }
}

pub(crate) struct Shared {
    pub(super) env: Env,
    pub(super) options: LogOptions,
    /// The copy on the writer's own volume.
    pub replica: Arc<Replica>,
    pub(super) state: Mutex<State>,
    /// A majority has every entry up to here, as durably as it asked for. Set under the lock.
    pub(super) acknowledged: AtomicU64,
    /// When the read grant ends, on the monotonic clock. Set under the lock.
    pub(super) grant_until_ns: AtomicU64,
    /// How often the writer has synced its own volume.
    pub(super) syncs: AtomicU64,
    pub(super) wake_writer: Notify,
    pub(super) wake_replicator: Notify,
    pub(super) wake_allocator: Notify,
    /// Tells those who wait that `acknowledged` has moved, or never will.
    pub(super) progress: Notify,
    /// Tells of any member's progress, and that there may be room now, or a refusal.
    pub(super) room: Notify,
    /// Tells of a new grant, or of a step towards the next ensemble.
    pub(super) standing: Notify,
    pub(super) failed: Notify,
}

impl Shared {
    pub(super) fn new(env: &Env, replica: Arc<Replica>, options: LogOptions) -> Self {
        let quorum = Quorum::new(replica.log.writer);
        let state = State {
            tail: Tail::default(),
            sync_to: 0,
            synced: 0,
            end: 0,
            reserved_bytes: 0,
            allocated: 0,
            trimmed_to: 0,
            low_space_bytes: 1,
            demand_bytes: None,
            attempts: 0,
            refusal: None,
            segment_starts: VecDeque::new(),
            trim_points: [0].into(),
            obstacle: quorum.obstacle(),
            quorum,
            own_lag: None,
            is_closing: false,
            is_closed: false,
            failure: None,
        };
        Self {
            env: env.clone(),
            options,
            replica,
            state: Mutex::new(state),
            acknowledged: AtomicU64::new(0),
            grant_until_ns: AtomicU64::new(0),
            syncs: AtomicU64::new(0),
            wake_writer: Notify::new(),
            wake_replicator: Notify::new(),
            wake_allocator: Notify::new(),
            progress: Notify::new(),
            room: Notify::new(),
            standing: Notify::new(),
            failed: Notify::new(),
        }
    }

    /// Follows up on a member's new end.
    pub(super) fn acknowledge(&self, mut guard: MutexGuard<'_, State>) {
        let state = &mut *guard;
        let end = state.quorum.end();
        let has_moved = !state.has_stopped() && end > self.acknowledged.load(Acquire);
        if has_moved {
            self.acknowledged.store(end, Release);
            if self.options.sync {
                state.synced = end;
            } else if end >= state.sync_to {
                state.synced = state.sync_to;
            }
        }
        let working = state.quorum.peers.values().filter(|peer| peer.failure.is_none());
        let slowest = working.filter_map(|peer| peer.end).min().unwrap_or(u64::MAX);
        let kept_from = slowest.max(state.tail.end().saturating_sub(KEPT_BYTES));
        state.tail.forget(kept_from.min(state.quorum.own_end));
        let is_changing = state.quorum.is_changing();
        drop(guard);
        if has_moved {
            self.progress.notify_waiters();
        }
        if is_changing {
            self.standing.notify_waiters();
        }
        self.room.notify_waiters();
    }

    /// Follows up on anything new about the peers or the ensembles.
    pub(super) fn review(&self, mut state: MutexGuard<'_, State>) {
        state.quorum.advance();
        state.obstacle = state.quorum.obstacle();
        if !state.is_over() {
            let until_ns = state.quorum.grant_until().as_nanos().try_into().unwrap_or(u64::MAX);
            self.grant_until_ns.store(until_ns, SeqCst);
        }
        self.acknowledge(state);
        self.standing.notify_waiters();
    }

    /// Ends the run. Once this returns, there is no grant and nothing more is acknowledged.
    pub fn fail(&self, cause: &Error) {
        let mut state = self.state.lock();
        if !state.has_stopped() {
            state.failure = Some(Error::unavailable(format!("the log has failed: {cause}")));
        }
        self.stop(state);
    }

    /// Follows up on the log being over.
    pub(super) fn stop(&self, state: MutexGuard<'_, State>) {
        self.grant_until_ns.store(0, SeqCst);
        drop(state);
        for task in [&self.wake_writer, &self.wake_replicator, &self.wake_allocator] {
            task.notify_one();
        }
        for callers in [&self.progress, &self.room, &self.standing, &self.failed] {
            callers.notify_waiters();
        }
    }
}
