//! The time that a region gives its writes.
//!
//! It never steps back, though the wall clock may, or a later owner's may be behind: the write
//! would lie under earlier ones. Nor does it stand still, or a delete would hide later puts. So
//! while the wall clock is behind, the region's runs ahead of it.

use std::time::Duration;

use grampus_env::Env;
use grampus_model::RegionId;

/// An earlier owner whose clock was further ahead than this had a broken one.
const MAX_SKEW_MS: i64 = 30_000;
/// A wall clock that gains this much on the monotonic one has been set forward.
const STEP_MS: i64 = 1000;

#[derive(Default)]
pub(crate) struct Clock {
    last_ms: i64,
    lead: Option<Lead>,
    has_warned: bool,
}

/// How far the region is ahead of the wall clock.
struct Lead {
    ms: i64,
    /// The region's time when it began, and the monotonic clock's.
    since: (i64, Duration),
}

impl Clock {
    /// It has given out no later time.
    pub fn last_ms(&self) -> i64 {
        self.last_ms
    }

    pub fn now_ms(&mut self, env: &Env) -> i64 {
        let wall_ms = env.now_ms();
        if wall_ms > self.last_ms {
            self.lead = None;
        } else if let Some(lead) = &mut self.lead {
            // A wall clock that is put right must not take the region's along.
            let elapsed_ms = env.monotonic().saturating_sub(lead.since.1).as_millis() as i64;
            let needed_ms = lead.since.0 + elapsed_ms - wall_ms;
            if needed_ms + STEP_MS < lead.ms {
                lead.ms = needed_ms.max(0);
            }
        }
        let mut now_ms = wall_ms + self.lead.as_ref().map_or(0, |lead| lead.ms);
        if now_ms < self.last_ms {
            now_ms = self.last_ms + 1;
            self.lead = Some(Lead { ms: now_ms - wall_ms, since: (now_ms, env.monotonic()) });
        }
        self.last_ms = now_ms;
        now_ms
    }

    /// Goes on after an earlier owner's time, unless that is too far ahead to be believed.
    pub fn follow(&mut self, env: &Env, region: RegionId, earlier_ms: i64) {
        if earlier_ms < self.last_ms {
            return;
        }
        let skew_ms = earlier_ms.saturating_sub(env.now_ms());
        if skew_ms <= MAX_SKEW_MS {
            self.last_ms = earlier_ms + 1;
        } else if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                "region {region} was written by a clock {skew_ms} ms ahead of this server's, so \
                 those cells hide new ones until then; set the servers' clocks"
            );
        }
    }
}
