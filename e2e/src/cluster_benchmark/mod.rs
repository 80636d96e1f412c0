//! What a cluster's failures, regions and replicas cost. docs/performance.md has the method.

mod costs;
mod endurance;
mod load;
mod pauses;
mod regions;

use std::time::Duration;

use crate::{Figure, Site};

/// A part starts clusters of its own, and measures them.
pub type Part = fn(&Site, &Scale) -> Vec<Figure>;

/// The parts, by name.
pub const PARTS: [(&str, Part); 8] = [
    ("failover", pauses::failover),
    ("master", pauses::master_death),
    ("move", pauses::planned_move),
    ("regions", regions::many_regions),
    ("replicas", costs::replicas),
    ("idle", costs::idle_requests),
    ("overload", endurance::overload),
    ("soak", endurance::soak),
];

/// How much to measure.
#[derive(Clone, Debug)]
pub struct Scale {
    /// The unflushed log of a server that dies.
    pub log_mebibytes: usize,
    /// The unflushed cells of a region that moves.
    pub moved_mebibytes: usize,
    /// How often it moves.
    pub moves: usize,
    /// The regions of a new table.
    pub created_regions: usize,
    /// The regions of one server that are all written to.
    pub written_regions: usize,
    /// The regions of one server that nobody uses.
    pub idle_regions: usize,
    /// How long each load of writes is measured.
    pub busy: Duration,
    /// How long an idle cluster is watched.
    pub idle: Duration,
    /// How long a soak lasts.
    pub soak: Duration,
}

impl Scale {
    /// That of the figures in the manual.
    pub const FULL: Self = Self {
        log_mebibytes: 256,
        moved_mebibytes: 64,
        moves: 5,
        created_regions: 2000,
        written_regions: 1000,
        idle_regions: 10_000,
        busy: Duration::from_secs(5),
        idle: Duration::from_secs(60),
        soak: Duration::from_secs(3600),
    };

    /// Just enough to show that each part runs.
    pub const SMALL: Self = Self {
        log_mebibytes: 2,
        moved_mebibytes: 1,
        moves: 1,
        created_regions: 20,
        written_regions: 10,
        idle_regions: 100,
        busy: Duration::from_millis(300),
        idle: Duration::from_secs(1),
        soak: Duration::from_secs(2),
    };
}
