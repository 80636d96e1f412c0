//! Volumes, and the logs that are kept on them.

use grampus_model::cluster::{Address, LogId, LogPosition, VolumeId};
use grampus_model::{ServerName, is_same_server};

/// How far a server is being taken out of service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drain {
    /// It is not.
    #[default]
    None,
    /// It gets no more regions or log replicas.
    Cordoned,
    /// It also gives up those that it has.
    Emptying,
}

/// The local disk of a region server, as its last run has registered it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    /// Its identity.
    pub id: VolumeId,
    /// No run up to this one can register again.
    pub last_run: u64,
    /// Where clients reach its server.
    pub server: ServerName,
    /// Where other servers do.
    pub address: Address,
    /// What may fail together with it, or empty.
    pub zone: String,
    /// Whether its server is being taken out of service.
    pub drain: Drain,
    /// Another volume has taken its address, and so it no longer stands for a server.
    pub is_forgotten: bool,
}

impl Volume {
    /// Whether it is to get no more regions or log replicas.
    pub fn is_draining(&self) -> bool {
        self.drain != Drain::None
    }

    /// Whether clients reach it at the host and port of `server`, whatever the run.
    pub fn is_at(&self, server: &ServerName) -> bool {
        is_same_server(&self.server, server)
    }

    /// The log of its last run.
    pub fn last_log(&self) -> LogId {
        LogId { writer: self.id, run: self.last_run }
    }
}

/// The log of one run of a region server. It stays while it is open or a region needs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// Its volume and run.
    pub id: LogId,
    /// Its writer.
    pub server: ServerName,
    /// Counts its ensembles, from 1.
    pub generation: u64,
    /// How many members its ensemble should have. An empty seat counts against a majority.
    pub seats: u32,
    /// The volumes that hold it, with the writer's own first.
    pub members: Vec<VolumeId>,
    /// Every edit before this place is flushed.
    pub trimmed_to: LogPosition,
    /// Its run is over.
    pub is_closed: bool,
    /// The members that have confirmed its seal.
    pub sealed: Vec<VolumeId>,
}

impl Log {
    /// How many members must have an entry before it is acknowledged.
    pub fn majority(&self) -> usize {
        self.seats as usize / 2 + 1
    }

    /// The members that have not confirmed its seal.
    pub fn unsealed(&self) -> impl Iterator<Item = VolumeId> {
        self.members.iter().copied().filter(|member| !self.sealed.contains(member))
    }

    /// Whether its writer can never again gather a majority.
    pub fn is_sealed(&self) -> bool {
        self.is_closed && self.unsealed().count() < self.majority()
    }
}
