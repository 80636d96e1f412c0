//! Chooses owners, so that the servers have about as many regions each, of each table too.

use std::collections::BTreeMap;

use grampus_catalog::{Region, State, Step};
use grampus_model::TableName;
use grampus_model::cluster::LogId;

use crate::status::Status;

/// The loads of the servers that can take regions, with the choices made so far.
pub(crate) struct Placement<'a> {
    state: &'a State,
    loads: BTreeMap<LogId, usize>,
    added: BTreeMap<(&'a TableName, LogId), usize>,
}

impl<'a> Placement<'a> {
    pub fn new(state: &'a State, status: &Status) -> Self {
        let loads = status.takers(state).map(|log| (log.id, state.owned_count(log.id))).collect();
        Self { state, loads, added: BTreeMap::new() }
    }

    /// The same, but regions that are being moved count at their destinations.
    pub fn after_moves(state: &'a State, status: &Status) -> Self {
        let mut placement = Self::new(state, status);
        for procedure in state.running_procedures() {
            if let Step::PrepareMove(destination) | Step::Move(destination) = procedure.step
                && let Some(region) = procedure.regions().first().and_then(|id| state.region(*id))
                && region.owner != Some(destination)
            {
                placement.add(region, destination);
            }
        }
        placement
    }

    /// Counts a region towards the load of a server.
    pub fn add(&mut self, region: &'a Region, owner: LogId) {
        self.loads.entry(owner).and_modify(|load| *load += 1);
        *self.added.entry((&region.info.table, owner)).or_default() += 1;
    }

    /// How many regions the servers have together.
    pub fn total(&self) -> usize {
        self.loads.values().sum()
    }

    /// The server, other than its owner, with the least of a region's table, and then of all.
    pub fn least_loaded(&self, region: &Region) -> Option<LogId> {
        let others = self.loads.iter().filter(|(log, _)| region.owner != Some(**log));
        let least =
            others.min_by_key(|(log, load)| (self.share(&region.info.table, **log), **load));
        least.map(|(log, _)| *log)
    }

    /// The server that a region is meant for. Or else the one on whose volume it was last, which
    /// has its files cached, unless that would then be well past its part of the table or of the
    /// `total` of regions.
    pub fn preferred(&self, region: &Region, total: usize) -> Option<LogId> {
        if let Some(destination) = region.destination.filter(|log| self.loads.contains_key(log)) {
            return Some(destination);
        }
        let (table, home) = (&region.info.table, self.state.volume(region.home?)?.last_log());
        let load = *self.loads.get(&home)?;
        let limit = |regions: usize| (regions + regions / 4).div_ceil(self.loads.len()) + 1;
        let has_room =
            load < limit(total) && self.share(table, home) < limit(self.state.region_count(table));
        has_room.then_some(home)
    }

    fn share(&self, table: &TableName, log: LogId) -> usize {
        self.state.share_of(table, log) + self.added.get(&(table, log)).copied().unwrap_or(0)
    }
}
