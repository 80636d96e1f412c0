//! Whether a cluster has come to rest, and whether its storage holds just what it should.

use std::collections::BTreeSet;
use std::time::Duration;

use grampus_catalog::{HEAD, Phase, Snapshot, State};
use grampus_grpc::internal::v1 as stored;
use grampus_model::{Admin, Context};
use prost::Message;

use super::{Cluster, Role};

/// The magic, format version and checksum before the message of the catalog's head.
const ENVELOPE_BYTES: usize = 16;

impl Cluster {
    /// Waits until [`unrest`](Self::unrest) finds nothing.
    ///
    /// # Panics
    /// If that takes two simulated minutes.
    pub async fn settle(&self) {
        let start = self.world.elapsed();
        while let Some(unrest) = self.unrest().await {
            assert!(self.world.elapsed() - start < Duration::from_mins(2), "still, {unrest}");
            self.world.sleep(Duration::from_millis(250)).await;
        }
    }

    /// The first thing that is amiss, if any. At rest there is one active master, no procedure
    /// runs, every region that should be served is open, each region server that runs has one log,
    /// and every log has all the replicas that those servers allow, each up to date.
    pub async fn unrest(&self) -> Option<String> {
        let [master] = &self.active_masters()[..] else {
            return Some(format!("{} masters are active", self.active_masters().len()));
        };
        let catalog = self.catalog();
        if let Some(region) = catalog.in_transition().next() {
            return Some(format!("a region is in transition: {region:?}"));
        }
        if let Some(procedure) = catalog.running_procedures().next() {
            return Some(format!("a procedure is running: {procedure:?}"));
        }
        for table in catalog.tables().filter(|table| table.is_served()) {
            let mut regions = catalog.regions_of(&table.schema.name);
            if let Some(region) = regions.find(|it| it.phase != Phase::Open && !it.is_held) {
                return Some(format!("a region is not served: {region:?}"));
            }
        }
        let mut servers = self.nodes_of(Role::RegionServer);
        servers.retain(|node| node.process().is_some());
        let running: BTreeSet<_> = servers.iter().map(|node| node.name()).collect();
        let writers: BTreeSet<_> = catalog.logs().map(|log| &*log.server.host).collect();
        if writers != running || catalog.logs().count() != running.len() {
            let logs: Vec<_> = catalog.logs().collect();
            return Some(format!("{running:?} are running, and the logs are {logs:?}"));
        }
        let link = self.network.link("supervisor", master.name());
        let health = match link.cluster_health(&Context::default()).await {
            Ok(health) => health,
            Err(error) => return Some(format!("the master does not tell its health: {error}")),
        };
        let short = health.servers.iter().find(|server| {
            server.log_replicas_current < server.log_replicas_wanted.min(running.len() as u32)
        });
        (short.is_some() || health.servers.len() != running.len())
            .then(|| format!("a log is short of replicas: {health:?}"))
    }

    /// The files that the catalog's stores and snapshots have and the bucket lacks.
    pub fn missing_files(&self) -> Vec<String> {
        let (catalog, bucket) = (self.catalog(), self.world.bucket());
        files(&catalog).filter(|name| bucket.object(name).is_none()).map(str::to_owned).collect()
    }

    /// The objects that are in no store or snapshot, and no part of the present catalog.
    pub fn leftovers(&self) -> Vec<String> {
        let (catalog, bucket) = (self.catalog(), self.world.bucket());
        let head = bucket.object(HEAD).expect("a catalog");
        let head = stored::Head::decode(&head[ENVELOPE_BYTES..]).expect("a head");
        let journals = head.checkpoint.iter().chain(&head.deltas).map(|journal| &*journal.name);
        let needed: BTreeSet<_> = files(&catalog).chain(journals).chain([HEAD]).collect();
        bucket.names().into_iter().filter(|name| !needed.contains(&**name)).collect()
    }
}

fn files(catalog: &State) -> impl Iterator<Item = &str> {
    let entries = catalog.all_regions().flat_map(|region| catalog.entries(region.id));
    entries.chain(catalog.snapshots().flat_map(Snapshot::entries)).map(|entry| &*entry.file.name)
}
