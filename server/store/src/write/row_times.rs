//! Keeps the writes of one row in order, though many fall into one millisecond.
//!
//! A delete hides a put of the same timestamp, and an increment dates its cell after the one that
//! it read, which may be ahead of the region's clock. Either would hide a later write that got the
//! clock's time. So such a row has a time of its own, until the clock has passed it.

use std::collections::BTreeMap;

/// How far a row's time may be ahead of the region's clock.
const MAX_LEAD_MS: i64 = 100;

/// The timestamps that a write may give out.
#[derive(Clone, Copy)]
pub(super) struct Stamps {
    pub now_ms: i64,
    /// Only a client dates a cell later than this.
    pub limit_ms: i64,
}

#[derive(Default)]
pub(super) struct RowTimes {
    /// The region's time at its last write.
    clock_ms: i64,
    rows: BTreeMap<Box<[u8]>, Latest>,
    highest_ms: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Latest {
    ms: i64,
    is_delete: bool,
}

impl RowTimes {
    /// Forgets the rows that the clock has passed.
    pub fn advance(&mut self, clock_ms: i64) {
        if clock_ms > self.clock_ms {
            self.clock_ms = clock_ms;
            self.rows.retain(|_, latest| latest.ms >= clock_ms);
        }
    }

    /// The time for a write of `row`. `adds` says whether it does more than delete.
    pub fn now_ms(&self, row: &[u8], adds: bool) -> i64 {
        let after = |latest: &Latest| latest.ms + i64::from(adds && latest.is_delete);
        self.rows.get(row).map_or(self.clock_ms, after)
    }

    /// The timestamps for a write of all `rows`, unless it must wait for the clock.
    pub fn stamps<'a>(&self, rows: impl Iterator<Item = &'a [u8]>, adds: bool) -> Option<Stamps> {
        let now_ms = rows.map(|row| self.now_ms(row, adds)).fold(self.clock_ms, i64::max);
        let limit_ms = self.clock_ms + MAX_LEAD_MS;
        (now_ms <= limit_ms).then_some(Stamps { now_ms, limit_ms })
    }

    /// The latest time that any row has had of its own.
    pub fn highest_ms(&self) -> i64 {
        self.highest_ms
    }

    /// Whether a cell would hide a write at the clock's time.
    pub fn would_hide(&self, ms: i64, is_delete: bool) -> bool {
        ms + i64::from(is_delete) > self.clock_ms
    }

    /// Notes a timestamp that the region gave out.
    pub fn note(&mut self, row: &[u8], ms: i64, is_delete: bool) {
        if self.would_hide(ms, is_delete) {
            let latest = Latest { ms, is_delete };
            self.highest_ms = self.highest_ms.max(ms);
            match self.rows.get_mut(row) {
                Some(known) => *known = latest.max(*known),
                None => _ = self.rows.insert(row.into(), latest),
            }
        }
    }
}
