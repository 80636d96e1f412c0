//! The little that a master knows beyond the catalog. A new master learns it all again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use grampus_catalog::{Log, Phase, Region, State};
use grampus_model::cluster::{Epoch, LogId};
use grampus_model::{Error, ErrorKind, Printable, RegionId, Result, TableName};

/// What one attempt at moving a region on is about. A region that has left it starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stage {
    pub region: RegionId,
    pub epoch: Epoch,
    pub phase: Phase,
    is_abandoned: bool,
}

impl Stage {
    pub fn of(region: &Region) -> Self {
        let is_abandoned = region.recover_from.is_some_and(|recovery| recovery.is_abandoned);
        Self { region: region.id, epoch: region.epoch, phase: region.phase, is_abandoned }
    }

    pub fn is_current(&self, state: &State) -> bool {
        state.region(self.region).map(Self::of) == Some(*self)
    }
}

/// Why a region is stuck.
#[derive(Debug)]
pub(crate) struct Failure {
    pub stage: Stage,
    pub error: Error,
    pub attempts: u32,
    /// On the monotonic clock.
    pub retry_at: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Status {
    /// The logs whose writers have called this master. A log that is merely open may be that of
    /// a process that died with the last master.
    pub heard_from: BTreeSet<LogId>,
    /// Those of them whose writers were heard lately, have a majority and are not leaving.
    pub takers: BTreeSet<LogId>,
    pub is_stopping: bool,
    pub failures: BTreeMap<RegionId, Failure>,
    /// How many changes are waiting to lock each of these tables.
    pub awaited_tables: BTreeMap<TableName, usize>,
}

impl Status {
    /// The logs of the region servers that can be told to open and close what they own.
    pub fn live_logs<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Log> {
        self.heard_from.iter().filter_map(|log| state.open_log(*log).ok())
    }

    /// Whether `log` is one of [`Status::live_logs`].
    pub fn is_live(&self, state: &State, log: LogId) -> bool {
        self.heard_from.contains(&log) && state.open_log(log).is_ok()
    }

    /// The logs of the region servers that may be given regions.
    pub fn takers<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Log> {
        let undrained = self.takers.iter().filter(|log| !state.is_draining(log.writer));
        undrained.filter_map(|log| state.open_log(*log).ok())
    }

    /// Whether `log` is one of [`Status::takers`].
    pub fn is_taker(&self, state: &State, log: LogId) -> bool {
        self.takers.contains(&log) && !state.is_draining(log.writer) && state.open_log(log).is_ok()
    }

    /// Whether regions and procedures can move on.
    pub fn is_working(&self, state: &State) -> bool {
        !self.is_stopping && self.live_logs(state).next().is_some()
    }

    /// Why the last attempt at a region's present stage failed.
    pub fn failure(&self, region: &Region) -> Option<&Failure> {
        self.failures.get(&region.id).filter(|failure| failure.stage == Stage::of(region))
    }

    /// The error for a procedure, once a region has failed so often that it waits no longer.
    pub fn given_up(&self, region: &Region, attempts: u32) -> Option<Error> {
        let cause = &self.failure(region).filter(|failure| failure.attempts >= attempts)?.error;
        let kind = if cause.is_retryable() { ErrorKind::Unavailable } else { cause.kind().clone() };
        let name = region.info.name();
        Some(Error::new(kind, format!("region {} is offline: {cause}", Printable(&name))))
    }

    /// The end of a wait for regions in transition: once there is none, or the first error once all
    /// of them are given up on.
    pub fn outcome<'a>(
        &self,
        awaited: impl Iterator<Item = &'a Region>,
        attempts: u32,
    ) -> Option<Result<()>> {
        let mut errors = awaited.map(|region| self.given_up(region, attempts));
        errors.try_fold(Ok(()), |outcome, error| Some(outcome.and(Err(error?))))
    }
}
