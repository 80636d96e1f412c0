//! What a large catalog costs the master: in each commit, and in a run of the balancer.
//!
//! The bucket is simulated and waiting for it is free, so these are times of the processor.

#![allow(clippy::unwrap_used, clippy::disallowed_methods, clippy::print_stdout)]

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use grampus_catalog::{Catalog, CatalogOptions, Transaction};
use grampus_env::sim::{self, World};
use grampus_master::{Master, MasterOptions, Placed, plan_moves};
use grampus_model::cluster::*;
use grampus_model::{Admin, Context, FamilySchema, Result, ServerName, TableSchema, TableState};

const SERVERS: usize = 300;
const REGIONS_PER_TABLE: usize = 500;
const SMALL: usize = 1_000;
const LARGE: usize = 100_000;
/// Enough for the large catalog to write several checkpoints.
const COMMITS: usize = 60_000;
/// How many commits share a PUT in a busy cluster.
const COMMITS_AT_ONCE: usize = 500;

fn main() {
    let [small, large] = [SMALL, LARGE].map(|size| sim::run(1, |world| measure(world, size)));
    println!("{:<34}{SMALL:>12}{LARGE:>12}{:>8}", "regions", "ratio");
    for (name, small, large) in [
        ("commit, median", small.median_commit, large.median_commit),
        ("commit, mean with checkpoints", small.mean_commit, large.mean_commit),
        ("commit, mean of many at once", small.shared_commit, large.shared_commit),
        ("balancer run, with a new server", small.balancer, large.balancer),
    ] {
        let ratio = large.as_secs_f64() / small.as_secs_f64();
        println!("{name:<34}{small:>12.1?}{large:>12.1?}{ratio:>8.2}");
    }
    println!("\nthe balancer's plan alone, for {LARGE} regions and {SERVERS} servers");
    time_plan("all on one server", |index| Placed { table: index / 500, server: 0, rate: 0 });
    time_plan("two to a table, on one server", |index| Placed {
        table: index / 2,
        server: 0,
        rate: 0,
    });
    time_plan("a tenth of the servers hot", |index| {
        let server = index % SERVERS;
        let rate = index % 97 * if server < SERVERS / 10 { 20 } else { 1 };
        Placed { table: index / (2 * SERVERS), server, rate: rate as u32 }
    });
}

fn time_plan(name: &str, place: impl Fn(usize) -> Placed) {
    let regions: Vec<_> = (0..LARGE).map(place).collect();
    let start = Instant::now();
    let moves = plan_moves(SERVERS, &regions).len();
    println!("{name:<34}{:>12.1?}{moves:>12} moves", start.elapsed());
}

struct Costs {
    median_commit: Duration,
    mean_commit: Duration,
    shared_commit: Duration,
    balancer: Duration,
}

async fn measure(world: World, size: usize) -> Costs {
    let (env, Leader { server, address }) = (world.machine("master").env(), leader("master"));
    let options = CatalogOptions::new(leader("loader"));
    let loader = Catalog::open(&env, world.bucket(), &options, |_| Ok(())).await.unwrap();
    loader.transact(|it| populate(it, loader.cluster_id(), size)).await.unwrap();
    world.sleep(Duration::from_secs(1)).await;
    let state = loader.state().unwrap();
    drop(loader);
    let options = MasterOptions { log_replicas: 1, ..MasterOptions::new(server, address) };
    let master = Master::start(&env, world.bucket(), Arc::new(NoPeers), options).await.unwrap();
    let caller = |log| Caller { log, catalog_version: 0 };
    for server in 0..SERVERS {
        master.heartbeat(caller(log(server)), Heartbeat::default()).await.unwrap();
    }

    let start = Instant::now();
    assert!(master.balance(&Context::default(), true).await.unwrap().has_run);
    let balancer = start.elapsed();

    let regions: Vec<_> = state.all_regions().collect();
    let flush = async |region: usize, number: usize| {
        let region = regions[region % size];
        let (epoch, entries) = (region.epoch, Vec::new());
        let flushed_through = Sequence(Sequence::start_of(epoch).0 + number as u64);
        let change = RegionChange::Flush { entries, flushed_through, release: false, clock_ms: 0 };
        let commit = Commit::Region { region: region.id, epoch, change };
        master.commit(caller(region.owner.unwrap()), commit).await.unwrap();
    };
    let mut times = Vec::new();
    for number in 1..=COMMITS {
        let start = Instant::now();
        flush(world.random_below(size as u64) as usize, number).await;
        times.push(start.elapsed());
    }
    times.sort();
    let mean_commit = times.iter().sum::<Duration>() / COMMITS as u32;

    let start = Instant::now();
    for first in (COMMITS + 1..=2 * COMMITS).step_by(COMMITS_AT_ONCE) {
        join_all((first..first + COMMITS_AT_ONCE).map(|number| flush(number, number))).await;
    }
    let shared_commit = start.elapsed() / COMMITS as u32;
    Costs { median_commit: times[COMMITS / 2], mean_commit, shared_commit, balancer }
}

/// Opens `size` regions on all servers but the last.
fn populate(transaction: &mut Transaction, cluster: ClusterId, size: usize) -> Result<()> {
    for index in 0..SERVERS {
        let Leader { server, address } = leader(&format!("server-{index}"));
        let registration = Registration { server, address, zone: String::new(), cluster };
        transaction.register(log(index), &registration, 1)?;
    }
    let keys: Vec<_> = (1..REGIONS_PER_TABLE).map(|key| format!("row{key:08}").into()).collect();
    for table in 0..size / REGIONS_PER_TABLE {
        let schema = TableSchema::new(format!("t{table}").parse()?, [FamilySchema::new("f")]);
        let name = schema.name.clone();
        transaction.create_table(schema, &keys);
        transaction.set_table_state(&name, TableState::Enabled)?;
        let regions: Vec<_> = transaction.regions_of(&name).map(|region| region.id).collect();
        for (index, region) in regions.into_iter().enumerate() {
            transaction.assign(region, log((table * REGIONS_PER_TABLE + index) % (SERVERS - 1)))?;
            transaction.mark_open(region, Epoch(1))?;
        }
    }
    Ok(())
}

fn log(server: usize) -> LogId {
    LogId { writer: VolumeId(server as u128), run: 1 }
}

fn leader(host: &str) -> Leader {
    let server = ServerName { host: host.to_owned(), port: 16020, grpc_port: 16030, start_code: 1 };
    Leader { server, address: Address { host: host.to_owned(), port: 16040 } }
}

/// With every region open, the master calls nobody.
struct NoPeers;

impl Peers for NoPeers {
    fn coordinator(&self, _: &Address) -> Arc<dyn Coordinator> {
        unreachable!()
    }

    fn region_host(&self, _: &Address) -> Arc<dyn RegionHost> {
        unreachable!()
    }

    fn log_host(&self, _: &Address) -> Arc<dyn LogHost> {
        unreachable!()
    }
}
