//! The region server's state, and its start.

use std::sync::{Arc, OnceLock, Weak};

use grampus_env::{Env, Task};
use grampus_model::cluster::{Coordinator, LogId, Peers, Registration};
use grampus_model::{Error, RegionId, Result, ServerName};
use grampus_store::Engine;
use grampus_store::storefile::Storage;
use grampus_wal::{Log, Volume};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, Semaphore, oneshot};

use crate::RegionServerOptions;
use crate::back_pressure::Pacer;
use crate::bulk_load::BulkLoads;
use crate::compaction::Compactor;
use crate::flush::Unflushed;
use crate::flusher::Flusher;
use crate::heartbeat::Pulse;
use crate::history::History;
use crate::hosted::Hosted;
use crate::link::Link;
use crate::meter::Meter;
use crate::metrics::Metrics;
use crate::regions::{Regions, not_serving};
use crate::review::Reviews;

/// How many requests may wait for regions that are coming or going. More are refused at once, so
/// that they do not crowd out those for other regions.
const HELD_REQUESTS: usize = 256;
const CONCURRENT_WARMINGS: usize = 8;

/// One run of a region server.
pub struct RegionServer {
    myself: Weak<Self>,
    pub(crate) env: Env,
    pub(crate) options: RegionServerOptions,
    pub(crate) engine: Arc<Engine>,
    pub(crate) volume: Arc<Volume>,
    pub(crate) peers: Arc<dyn Peers>,
    pub(crate) log: Log,
    pub(crate) link: Link,
    pub(crate) registration: OnceLock<Registration>,
    pub(crate) pulse: Pulse,
    pub(crate) regions: RwLock<Regions>,
    pub(crate) regions_changed: Notify,
    pub(crate) held_requests: Semaphore,
    pub(crate) warming_turns: Semaphore,
    pub(crate) meter: Meter,
    pub(crate) metrics: Metrics,
    pub(crate) history: History,
    pub(crate) unflushed: Unflushed,
    pub(crate) flusher: Flusher,
    pub(crate) flush_turns: Semaphore,
    pub(crate) flush_wanted: Notify,
    pub(crate) pacer: Pacer,
    pub(crate) log_freed: Notify,
    pub(crate) bulk_loads: BulkLoads,
    pub(crate) compactor: Compactor,
    pub(crate) reviews: Reviews,
    /// What runs from the registration to the end.
    pub(crate) background: Mutex<Vec<Task<()>>>,
}

impl RegionServer {
    /// Starts a new log on the volume. The server has no regions until it has registered. `env`
    /// must not be the urgent one.
    pub async fn start(
        env: &Env,
        volume: Arc<Volume>,
        storage: Arc<Storage>,
        peers: Arc<dyn Peers>,
        coordinator: Arc<dyn Coordinator>,
        options: RegionServerOptions,
    ) -> Result<Arc<Self>> {
        let log = volume.start_log(peers.clone(), options.log).await?;
        let flush_turns = Semaphore::new(options.flush_turns() as usize);
        let server = Arc::new_cyclic(|myself| Self {
            myself: myself.clone(),
            env: env.clone(),
            engine: Engine::new(env.clone(), storage, options.max_result_bytes),
            link: Link::new(env, coordinator, log.id(), volume.catalog_version()),
            options,
            volume,
            peers,
            log,
            registration: OnceLock::new(),
            pulse: Pulse::default(),
            regions: RwLock::default(),
            regions_changed: Notify::new(),
            held_requests: Semaphore::new(HELD_REQUESTS),
            warming_turns: Semaphore::new(CONCURRENT_WARMINGS),
            meter: Meter::default(),
            metrics: Metrics::default(),
            history: History::default(),
            unflushed: Unflushed::default(),
            flusher: Flusher::default(),
            flush_turns,
            flush_wanted: Notify::new(),
            pacer: Pacer::default(),
            log_freed: Notify::new(),
            bulk_loads: BulkLoads::default(),
            compactor: Compactor::default(),
            reviews: Reviews::default(),
            background: Mutex::default(),
        });
        server.offer_readings();
        Ok(server)
    }

    /// The log of this run.
    pub fn log_id(&self) -> LogId {
        self.log.id()
    }

    /// Tells the master about this run, which ends the volume's earlier ones, and starts the
    /// heartbeats and the background work. It waits for as long as no master gives a clear answer.
    pub async fn register(&self, registration: Registration) -> Result<()> {
        let registered = self.link.register(self.registration.get_or_init(|| registration)).await?;
        self.remember_catalog_version().await?;
        self.log.set_ensemble(registered.ensemble)?;
        let (env, urgent) = (&self.env, self.env.urgent());
        *self.background.lock() = vec![
            urgent.task(self.shared().run_heartbeats(urgent.clone())),
            urgent.task(self.shared().commit_ensembles()),
            env.task(self.shared().run_flusher()),
            env.task(self.shared().run_reviews()),
            env.task(self.shared().run_trimming()),
            env.task(self.shared().follow_verdicts()),
            env.task(self.shared().run_clockwork()),
        ];
        Ok(())
    }

    /// Where clients reach this server, once it has begun to register.
    pub(crate) fn name(&self) -> Option<&ServerName> {
        self.registration.get().map(|registration| &registration.server)
    }

    pub(crate) fn shared(&self) -> Arc<Self> {
        self.myself.upgrade().expect("a region server lives in an Arc")
    }

    pub(crate) fn hosted(&self, region: RegionId) -> Result<Arc<Hosted>> {
        let hosted = self.regions.read().hosted.get(&region).cloned();
        hosted.ok_or_else(|| not_serving(format!("region {region} is not online here")))
    }

    pub(crate) fn all_hosted(&self) -> Vec<Arc<Hosted>> {
        self.regions.read().hosted.values().cloned().collect()
    }

    /// Runs work in the background and to its end, even if the caller stops waiting.
    pub(crate) fn detached<T: Send + 'static, Start, Work>(
        &self,
        work: Start,
    ) -> impl Future<Output = Result<T>> + use<T, Start, Work>
    where
        Start: FnOnce(Arc<Self>) -> Work,
        Work: Future<Output = T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let work = work(self.shared());
        self.env.background().spawn(async move { _ = sender.send(work.await) });
        async { receiver.await.map_err(|_| stopping()) }
    }
}

pub(crate) fn stopping() -> Error {
    Error::unavailable("the region server is stopping")
}
