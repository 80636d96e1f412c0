//! A cluster made of a real master and fake region servers.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use grampus_catalog::State;
use grampus_env::sim::World;
use grampus_master::{DataDirectory, Master, MasterOptions};
use grampus_model::cluster::{Address, Commit, Coordinator, LogId, Registration, VolumeId};
use grampus_model::{
    Admin, Change, Context, ErrorKind, FamilySchema, Nonce, ProcedureDescription, ProcedureId,
    ProcedureStatus, RegionId, RegionLocation, RegionQuery, Result, ServerName, SnapshotOptions,
    TableDescription, TableName, TableSchema,
};

use crate::host::Host;
use crate::network::Network;

pub fn name(name: &str) -> TableName {
    name.parse().unwrap()
}

pub fn create(table: &str, split_keys: &[&'static str]) -> Change {
    let schema = TableSchema::new(name(table), ["a", "b"].map(FamilySchema::new));
    Change::CreateTable {
        schema,
        split_keys: split_keys.iter().copied().map(Bytes::from).collect(),
    }
}

pub fn add_family(family: &'static str) -> Change {
    Change::AddFamily { table: name("t"), family: FamilySchema::new(family) }
}

pub fn delete_family(family: &'static str) -> Change {
    Change::DeleteFamily { table: name("t"), family: family.into() }
}

/// A table with so many regions.
pub fn create_wide(table: &str, regions: usize) -> Change {
    let schema = TableSchema::new(name(table), [FamilySchema::new("a")]);
    let split_keys = (1..regions).map(|key| format!("{key:05}").into()).collect();
    Change::CreateTable { schema, split_keys }
}

pub fn split(region: RegionId, row: Option<&'static str>) -> Change {
    Change::SplitRegion { region, row: row.map(Bytes::from) }
}

pub fn move_to(region: RegionId, host: &Host) -> Change {
    Change::MoveRegion { region, destination: Some(host.server.clone()) }
}

pub fn drain(host: &Host, move_away: bool) -> Change {
    Change::DrainServer { server: host.server.clone(), move_away }
}

/// A snapshot of table `t`.
pub fn take(snapshot: &str, options: SnapshotOptions) -> Change {
    Change::TakeSnapshot { snapshot: snapshot.to_owned(), table: name("t"), options }
}

pub fn clone(snapshot: &str, table: &str) -> Change {
    Change::CloneSnapshot { snapshot: snapshot.to_owned(), table: name(table) }
}

pub fn restore(snapshot: &str, table: &str) -> Change {
    Change::RestoreSnapshot { snapshot: snapshot.to_owned(), table: name(table) }
}

pub fn kind<T: std::fmt::Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind().clone()
}

fn server_name(number: u128, run: u64) -> ServerName {
    ServerName { host: format!("host{number}"), port: 1, grpc_port: 2, start_code: run }
}

/// For the master of a standalone server, with the volume and the host of this number.
pub fn options(number: u128, run: u64) -> MasterOptions {
    let server = server_name(number, run);
    let address = Address { host: server.host.clone(), port: 3 };
    let directory = DataDirectory {
        volume: VolumeId(number),
        cluster: None,
        catalog_version: 0,
        last_run: run,
    };
    MasterOptions::standalone(server, address, directory)
}

/// For a master on a machine of its own, whose logs have three replicas.
pub fn cluster_options() -> MasterOptions {
    let MasterOptions { server, address, .. } = options(0, 1);
    MasterOptions::new(server, address)
}

pub struct Cluster {
    pub world: World,
    pub network: Arc<Network>,
    pub master: Arc<Master>,
    /// The first region server.
    pub host: Arc<Host>,
    options: MasterOptions,
}

impl Cluster {
    pub async fn standalone(world: &World) -> Self {
        Self::start(world, options(1, 1), 1).await.unwrap()
    }

    /// So many servers, with table `t`, whose regions start at `g` and `p` and have a file each.
    pub async fn with_table(world: &World, servers: u128) -> Self {
        let cluster = Self::start(world, cluster_options(), servers).await.unwrap();
        cluster.run(create("t", &["g", "p"])).await;
        cluster.write("a").await;
        cluster
    }

    pub async fn start(world: &World, options: MasterOptions, servers: u128) -> Result<Self> {
        let network = Network::new(world);
        let master = start_master(&network, &options).await?;
        let first = options.data_directory.map_or(1, |directory| directory.volume.0);
        let host = start_host(&network, first, first, options.server.start_code).await;
        let cluster = Self { world: world.clone(), network, master, host, options };
        for number in first + 1..first + servers {
            start_host(&cluster.network, number, number, 1).await;
        }
        cluster.gossip().await;
        cluster.settle().await;
        Ok(cluster)
    }

    pub fn host(&self, number: u128) -> Arc<Host> {
        self.network.hosts.lock()[&format!("host{number}")].clone()
    }

    /// The running server that has a region open.
    pub fn owner(&self, region: RegionId) -> Option<Arc<Host>> {
        self.network.running().into_iter().find(|host| host.regions().contains(&region))
    }

    /// How many regions each running server has open.
    pub fn counts(&self) -> Vec<usize> {
        self.network.running().iter().map(|host| host.regions().len()).collect()
    }

    /// Registers a run at the host of this number, which has yet to send a heartbeat.
    pub async fn start_host(&self, number: u128, volume: u128, run: u64) -> Arc<Host> {
        start_host(&self.network, number, volume, run).await
    }

    /// Has the running servers send heartbeats until their ensembles stay the same.
    pub async fn gossip(&self) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for host in self.network.running() {
                has_changed |= host.beat().await;
            }
        }
    }

    pub async fn settle(&self) {
        assert_eq!(self.master.settled().await, []);
    }

    /// Stops a server dead, and tells the master.
    pub async fn crash(&self, host: &Host) {
        host.memory.lock().failure_time.get_or_insert(Duration::from_millis(1));
        self.master.declare_dead(host.log).await.unwrap();
    }

    /// Kills the master, and starts another.
    pub async fn replace_master(&mut self) {
        self.world.machine(&self.options.server.host).kill();
        self.options.server.start_code += 1;
        if let Some(directory) = &mut self.options.data_directory {
            directory.cluster = Some(self.master.cluster_id());
            directory.last_run = self.options.server.start_code;
        }
        self.master = start_master(&self.network, &self.options).await.unwrap();
    }

    /// Kills a standalone server and starts its next run. Broken regions stay broken.
    pub async fn restart(mut self) -> Self {
        self.replace_master().await;
        let LogId { writer: VolumeId(number), run } = self.host.log;
        self.host = self.start_host(number, number, run + 1).await;
        self
    }

    pub async fn stop(&self) {
        self.master.begin_shutdown();
        self.host.release_all().await;
        self.master.commit(self.host.caller(), Commit::CloseLog).await.unwrap();
        assert_eq!(self.stored().await.logs().count(), 0);
    }

    /// Flushes a file into a family of each open region.
    pub async fn write(&self, family: &str) {
        for host in self.network.running() {
            host.write(family).await;
        }
    }

    pub async fn abort(&self, id: ProcedureId) -> bool {
        self.master.abort_procedure(&Context::default(), id).await.unwrap()
    }

    pub async fn procedures(&self) -> Vec<ProcedureDescription> {
        self.master.procedures(&Context::default()).await.unwrap()
    }

    /// Starts a change, and waits until it is at `step`.
    pub async fn run_until(&self, change: Change, step: &str) -> ProcedureId {
        let id = self.submit(change, None).await.unwrap();
        self.await_step(id, step).await;
        id
    }

    pub async fn await_step(&self, id: ProcedureId, step: &str) {
        loop {
            let procedure = self.procedures().await.into_iter().find(|it| it.id == id).unwrap();
            if procedure.step == step {
                return;
            }
            assert_eq!(procedure.status, ProcedureStatus::Running);
            self.world.sleep(Duration::from_millis(1)).await;
        }
    }

    /// The regions of table `t`, in row order.
    pub async fn ids(&self) -> Vec<RegionId> {
        self.regions("t").await.unwrap().iter().map(|region| region.info.id()).collect()
    }

    pub async fn submit(&self, change: Change, nonce: Option<Nonce>) -> Result<ProcedureId> {
        self.master.submit(&Context::default(), change, nonce).await
    }

    pub async fn status(&self, id: ProcedureId) -> ProcedureStatus {
        self.master.procedure(&Context::default(), id).await.unwrap()
    }

    pub async fn finish(&self, id: ProcedureId) -> Result<()> {
        for _ in 0..120 {
            match self.status(id).await {
                ProcedureStatus::Running => {}
                ProcedureStatus::Succeeded => return Ok(()),
                ProcedureStatus::Failed(error) => return Err(error),
                ProcedureStatus::NotFound => panic!("{id:?} is unknown"),
            }
        }
        panic!("{id:?} does not end")
    }

    pub async fn try_run(&self, change: Change) -> Result<()> {
        self.finish(self.submit(change, None).await.unwrap()).await
    }

    pub async fn run(&self, change: Change) {
        self.try_run(change).await.unwrap();
    }

    pub async fn table(&self, table: &str) -> Result<TableDescription> {
        self.master.table(&Context::default(), &name(table)).await
    }

    pub async fn regions(&self, table: &str) -> Result<Vec<RegionLocation>> {
        let query = RegionQuery::all(name(table));
        self.master.regions(&Context::default(), &query).await
    }

    pub async fn open_flags(&self) -> Vec<bool> {
        self.regions("t").await.unwrap().iter().map(|region| region.is_open).collect()
    }

    /// The catalog as the bucket has it.
    pub async fn stored(&self) -> State {
        grampus_catalog::read(&self.world.machine("reader").env(), self.world.bucket())
            .await
            .unwrap()
    }
}

async fn start_master(network: &Arc<Network>, options: &MasterOptions) -> Result<Arc<Master>> {
    let (env, bucket) = (network.world.machine(&options.server.host).env(), network.world.bucket());
    let master = Master::start(&env, bucket, network.clone(), options.clone()).await?;
    *network.master.lock() = Arc::downgrade(&master);
    Ok(master)
}

async fn start_host(network: &Arc<Network>, number: u128, volume: u128, run: u64) -> Arc<Host> {
    let (server, log) = (server_name(number, run), LogId { writer: VolumeId(volume), run });
    let host = Arc::new(Host { network: network.clone(), server, log, memory: Default::default() });
    if let Some(last) = network.hosts.lock().insert(host.server.host.clone(), host.clone()) {
        host.memory.lock().broken = last.memory.lock().broken.clone();
    }
    let master = network.master().unwrap();
    let registered = master.register(host.caller(), registration(&host, &master)).await.unwrap();
    network.ensembles.lock().insert(log, registered.ensemble);
    host
}

pub fn registration(host: &Host, master: &Master) -> Registration {
    let (server, address) = (host.server.clone(), host.address());
    Registration { server, address, zone: String::new(), cluster: master.cluster_id() }
}
