//! What the writer knows of one other member of its ensemble. There is no I/O here.

use std::time::Duration;

use grampus_model::Error;
use grampus_model::cluster::{Address, LogPosition};

/// How often an idle log renews its read grant.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// How long a member is left alone after the others have made a majority without it. It then gets
/// many entries in one append, and if one of the others fails, a write waits at most this longer.
const REST: Duration = Duration::from_millis(2);
/// A member that lacks this much gains nothing by waiting for more.
const REST_LIMIT_BYTES: u64 = 256 << 10;
/// A member that has not been seen to keep up for this long is behind.
pub(super) const LAG_LIMIT: Duration = Duration::from_millis(1500);

/// What the writer remembers of an append until it is answered.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    /// No later than when it left.
    pub at: Duration,
    pub has_entries: bool,
    pub sync: bool,
    /// What the log had acknowledged by then.
    pub acknowledged: u64,
}

pub(super) struct Peer {
    pub address: Address,
    /// The end that it last named. That goes back if it has lost something.
    pub end: Option<u64>,
    pub synced: u64,
    /// When the last append that it accepted was sent.
    pub accepted_at: Option<Duration>,
    /// Its doubt, and where the log ended when the writer heard of that.
    pub whole_at: Option<(u64, LogPosition)>,
    /// Why it takes no entries.
    pub failure: Option<Error>,
    /// The last call failed. So the next one is empty, which even a full disk accepts.
    needs_probe: bool,
    /// By its last answer it has all that had been acknowledged, and no doubt.
    pub keeps_up: bool,
    kept_up_at: Duration,
    /// When to call it even with nothing to send. A probe is not sent earlier.
    due_at: Duration,
    /// It is sent no entries before this.
    rests_until: Duration,
    pause: Duration,
}

impl Peer {
    pub fn new(address: Address, now: Duration) -> Self {
        Self {
            address,
            end: None,
            synced: 0,
            accepted_at: None,
            whole_at: None,
            failure: None,
            needs_probe: true,
            keeps_up: false,
            kept_up_at: now,
            due_at: now,
            rests_until: now,
            pause: FIRST_PAUSE,
        }
    }

    /// Notes an answer that came when the log ended at `log_end`.
    pub fn note_answer(&mut self, sent: Sent, end: u64, doubt: Option<u64>, log_end: u64) {
        self.end = Some(end);
        self.synced = if sent.sync { end } else { self.synced.min(end) };
        self.accepted_at = Some(sent.at);
        self.whole_at = doubt.map(|doubt| {
            let known = self.whole_at.filter(|(known, _)| *known == doubt);
            known.unwrap_or((doubt, LogPosition(log_end)))
        });
        if sent.has_entries || end == log_end {
            (self.failure, self.pause) = (None, FIRST_PAUSE);
        }
        self.keeps_up = end >= sent.acknowledged && doubt.is_none() && self.failure.is_none();
        if self.keeps_up {
            self.kept_up_at = sent.at;
        }
        (self.needs_probe, self.due_at) = (false, sent.at + IDLE_INTERVAL);
    }

    /// Follows an answer to entries that came when the log was acknowledged up to `acknowledged`.
    pub fn rest_if_spare(&mut self, acknowledged: u64, log_end: u64, now: Duration) {
        if self.end.is_some_and(|end| end <= acknowledged && log_end - end < REST_LIMIT_BYTES) {
            self.rests_until = now + REST;
        }
    }

    /// Where its next append starts.
    pub fn position(&self, trimmed_to: u64) -> u64 {
        self.end.unwrap_or(0).max(trimmed_to)
    }

    /// Whether its next append has entries.
    pub fn is_owed_entries(&self, log_end: u64, trimmed_to: u64) -> bool {
        !self.needs_probe && self.position(trimmed_to) < log_end
    }

    /// When its next append is due.
    pub fn next_call_at(&self, log_end: u64, trimmed_to: u64) -> Duration {
        if self.is_owed_entries(log_end, trimmed_to) { self.rests_until } else { self.due_at }
    }

    pub fn note_failure(&mut self, error: Error, now: Duration) {
        (self.failure, self.needs_probe, self.keeps_up) = (Some(error), true, false);
        self.due_at = now + self.pause;
        self.pause = IDLE_INTERVAL.min(2 * self.pause);
    }

    pub fn behind_for(&self, now: Duration) -> Option<Duration> {
        Some(now.saturating_sub(self.kept_up_at)).filter(|lag| !self.keeps_up || *lag > LAG_LIMIT)
    }
}
