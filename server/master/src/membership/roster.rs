//! What the servers have told this master, and when. All times are on its monotonic clock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use grampus_catalog::{Log, State};
use grampus_model::cluster::{Heartbeat, LogHealth, LogId, SplitWish, VolumeId};
use grampus_model::{RegionId, ServerName, is_same_server};

use super::Decisions;

/// For how long a member may be behind before a spare takes its seat.
const MEMBER_PATIENCE: Duration = Duration::from_secs(5);
/// For how long a newcomer may be behind. It has the whole log to copy.
const NEWCOMER_PATIENCE: Duration = Duration::from_secs(15);
/// For how long others are then preferred, unless it catches up or restarts.
const SHUN: Duration = Duration::from_mins(1);
/// For how long a standby is listed after it was heard.
const STANDBY_SILENCE: Duration = Duration::from_secs(4);
/// For how long a writer may lack a majority that its members have, before it counts as cut off.
const CUT_OFF_PATIENCE: Duration = Duration::from_secs(10);
const MAX_STANDBYS: usize = 64;

#[derive(Default)]
pub(crate) struct Roster {
    /// Of the last run of each volume that has called.
    reports: BTreeMap<VolumeId, Report>,
    standbys: BTreeMap<ServerName, Duration>,
    /// A version of the catalog that is beyond this master's.
    pub foreign_version: u64,
    pub decisions: Decisions,
}

/// The latest words of one run.
#[derive(Default)]
pub(crate) struct Report {
    run: u64,
    pub heard_at: Duration,
    pub condition: Condition,
    /// When it last gained or lost its majority, or was first heard.
    majority_changed_at: Duration,
    /// The runs that could not keep up with its log, each with the time until which that counts.
    shunned_until: BTreeMap<LogId, Duration>,
    pub request_rates: Arc<[(RegionId, u32)]>,
    pub splits: Vec<SplitWish>,
}

/// The part of a report that decisions depend on. It is the same from one second to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    /// Its heartbeats have stopped.
    pub is_silent: bool,
    pub is_leaving: bool,
    pub has_majority: bool,
    /// The volumes that keep up with its log.
    pub current: BTreeSet<VolumeId>,
    /// The runs whose volumes have lately failed to.
    pub shunned: BTreeSet<LogId>,
}

impl Roster {
    pub fn report(&self, log: LogId) -> Option<&Report> {
        self.reports.get(&log.writer).filter(|report| report.run == log.run)
    }

    /// Notes a call by the writer of `log`. True if a decision may follow from it.
    pub fn hear(
        &mut self,
        state: &State,
        log: LogId,
        heartbeat: Option<Heartbeat>,
        now: Duration,
    ) -> bool {
        let report = match self.reports.get_mut(&log.writer) {
            Some(report) if report.run > log.run => return false,
            _ if log.run != state.last_run(log.writer) => return false,
            Some(report) => report,
            None => self.reports.entry(log.writer).or_default(),
        };
        let before = (report.run, report.condition.clone());
        if report.run != log.run {
            *report = Report { run: log.run, majority_changed_at: now, ..Report::default() };
            report.condition.current.insert(log.writer);
        }
        report.heard_at = now;
        report.condition.is_silent = false;
        if let Some(heartbeat) = heartbeat {
            report.note_health(state, log, &heartbeat.log, now);
            // A heartbeat that was delayed does not take the news back.
            report.condition.is_leaving |= heartbeat.is_leaving;
            report.request_rates = heartbeat.request_rates.into();
            report.splits = heartbeat.splits;
        }
        (before.0, &before.1) != (report.run, &report.condition)
    }

    /// Notes that the runs last heard before `limit` have fallen silent. True if that is news.
    pub fn mark_silent(&mut self, limit: Duration) -> bool {
        let mut is_news = false;
        for report in self.reports.values_mut().filter(|report| report.heard_at < limit) {
            is_news |= !std::mem::replace(&mut report.condition.is_silent, true);
        }
        is_news
    }

    /// Whether a writer reaches this master but not its members, of which enough are well to have
    /// its log sealed and its regions served elsewhere.
    pub fn is_cut_off(&self, state: &State, log: &Log, now: Duration) -> bool {
        let has_said = |run, has_majority, time| {
            self.report(run).is_some_and(|Report { condition, majority_changed_at, .. }| {
                (condition.has_majority, condition.is_silent) == (has_majority, false)
                    && now >= *majority_changed_at + time
            })
        };
        // Members that are only just back from an outage of their own prove nothing.
        let is_well = |writer: VolumeId| {
            has_said(LogId { writer, run: state.last_run(writer) }, true, CUT_OFF_PATIENCE / 2)
        };
        has_said(log.id, false, CUT_OFF_PATIENCE)
            && log.members.iter().filter(|member| !is_well(**member)).count() < log.majority()
    }

    pub fn note_version(&mut self, version: u64) {
        self.foreign_version = self.foreign_version.max(version);
    }

    pub fn hear_standby(&mut self, standby: ServerName, now: Duration) {
        // A standby that has restarted takes the place of its last run.
        self.standbys.retain(|known, heard_at| {
            now < *heard_at + STANDBY_SILENCE && !is_same_server(known, &standby)
        });
        if self.standbys.len() < MAX_STANDBYS {
            self.standbys.insert(standby, now);
        }
    }

    pub fn standbys(&self, now: Duration) -> impl Iterator<Item = &ServerName> {
        let heard = self.standbys.iter().filter(move |(_, at)| now < **at + STANDBY_SILENCE);
        heard.map(|(standby, _)| standby)
    }
}

impl Report {
    fn note_health(&mut self, state: &State, log: LogId, health: &LogHealth, now: Duration) {
        let committed = state.log(log).map_or(&[][..], |log| &log.members);
        let mut current = BTreeSet::from([log.writer]);
        self.shunned_until.retain(|_, until| now < *until);
        for member in &health.members {
            let run = LogId { writer: member.volume, run: state.last_run(member.volume) };
            let Some(behind_for) = member.behind_for else {
                current.insert(member.volume);
                self.shunned_until.remove(&run);
                continue;
            };
            current.remove(&member.volume);
            let is_member = committed.contains(&member.volume);
            if behind_for >= if is_member { MEMBER_PATIENCE } else { NEWCOMER_PATIENCE } {
                self.shunned_until.insert(run, now + SHUN);
            }
        }
        if self.condition.has_majority != health.has_majority {
            self.majority_changed_at = now;
        }
        self.condition.has_majority = health.has_majority;
        self.condition.current = current;
        self.condition.shunned = self.shunned_until.keys().copied().collect();
    }
}
