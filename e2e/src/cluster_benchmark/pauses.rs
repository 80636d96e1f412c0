//! How long clients wait when a server dies, or a region moves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use grampus_client::{Client, Namespace, Options, Result, Switch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::endurance::folder_bytes;
use super::load::{VALUE_BYTES, count_rows, create_table, fill, key, put};
use super::{Figure, Scale};
use crate::{Cluster, Java, Node, PATIENCE, Site, block_on};

const TABLE: &str = "t";

/// So many that none of them fills its MemStore before the log is full.
const REGIONS: usize = 8;

/// A little more than a row takes in the log, so that the log stays just short of its limit.
const LOGGED_ROW_BYTES: usize = VALUE_BYTES + 100;

const PROBE_INTERVAL: Duration = Duration::from_millis(5);

/// How long probes go on after a new master has answered.
const AFTERMATH: Duration = Duration::from_secs(2);

type Fault = fn(&Node);
const FAULTS: [(&str, Fault); 2] = [("SIGKILL", Node::kill), ("SIGSTOP", Node::freeze)];

/// A client that soon tries again, so that the time measured is the cluster's and not its own.
fn impatient_client(cluster: &Cluster) -> Client {
    let attempt = Duration::from_millis(250);
    cluster.client_with(Options::default().attempt_timeout(attempt).timeout(2 * attempt))
}

async fn until_success<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) {
    let start = Instant::now();
    while let Err(error) = call().await {
        assert!(start.elapsed() < PATIENCE, "gave up: {error}");
        sleep(PROBE_INTERVAL).await;
    }
}

pub(super) fn failover(site: &Site, scale: &Scale) -> Vec<Figure> {
    let measure = |(signal, fault): (&str, Fault)| {
        let cluster = Cluster::new(site, 2, 3).started();
        let client = cluster.client();
        let table = create_table(&client, TABLE, REGIONS);
        let victim = block_on(gather_regions(&client)).map(|port| cluster.node_at(port));
        let victim = victim.expect("all regions on one server");
        let rows = (scale.log_mebibytes << 20) / LOGGED_ROW_BYTES;
        fill(&table, REGIONS, rows);
        assert!(!cluster.storage_folder().join("data").exists(), "some of the log was flushed");
        let log_bytes = folder_bytes(&victim.data_dir().join("wal"));

        let probed = impatient_client(&cluster).table(TABLE).expect("a name");
        let probe = |region| {
            let table = &probed;
            until_success(move || table.put(put(region, 0)))
        };
        block_on(join_all((0..REGIONS).map(probe)));
        let start = Instant::now();
        fault(victim);
        block_on(join_all((0..REGIONS).map(probe)));
        let pause = start.elapsed();
        assert_eq!(count_rows(&cluster.client().table(TABLE).expect("a name")), rows);
        [
            Figure::mebibytes(format!("{signal} of a region server: its log"), log_bytes),
            Figure::seconds(format!("{signal} of a region server: until all regions serve"), pause),
        ]
    };
    FAULTS.into_iter().flat_map(measure).collect()
}

/// Moves all regions to the server of the first, for good. Returns that server's port.
async fn gather_regions(client: &Client) -> Result<u16> {
    let admin = client.admin();
    admin.set_switch(Switch::Balancer, false).await?;
    let regions = admin.regions(TABLE).await?;
    let server = regions[0].server.clone().expect("an open region");
    for region in regions.iter().filter(|region| region.server.as_ref() != Some(&server)) {
        admin.move_region(region.info.id(), Some(&server)).await?;
    }
    Ok(server.port)
}

/// Repeats a call until it `is_over`, and gives the longest that one took to succeed.
fn watch<T: Send, F: Future<Output = Result<T>> + Send>(
    is_over: &Arc<AtomicBool>,
    client: &Client,
    call: impl Fn(Client) -> F + Send + Sync + 'static,
) -> JoinHandle<Duration> {
    let (is_over, client) = (is_over.clone(), client.clone());
    tokio::spawn(async move {
        let mut longest = Duration::ZERO;
        while !is_over.load(Ordering::Relaxed) {
            let start = Instant::now();
            until_success(|| call(client.clone())).await;
            longest = longest.max(start.elapsed());
            sleep(PROBE_INTERVAL).await;
        }
        longest
    })
}

async fn write_and_read(client: Client) -> Result<()> {
    let table = client.table(TABLE)?;
    let region = fastrand::usize(0..REGIONS);
    table.put(put(region, 0)).await?;
    table.get(key(region, 0)).await.map(drop)
}

async fn look_up(client: Client) -> Result<()> {
    client.admin().regions(TABLE).await.map(drop)
}

async fn administer(client: Client) -> Result<()> {
    let namespace = Namespace { name: "default".to_owned(), ..Namespace::default() };
    client.admin().modify_namespace(namespace).await
}

pub(super) fn master_death(site: &Site, _: &Scale) -> Vec<Figure> {
    let cluster = Cluster::new(site, 2, 3).started();
    let client = cluster.client();
    fill(&create_table(&client, TABLE, REGIONS), REGIONS, REGIONS);
    let mut figures = Vec::new();
    for (signal, fault) in FAULTS {
        let (victim, impatient) = (cluster.active_master(), impatient_client(&cluster));
        let is_over = Arc::new(AtomicBool::new(false));
        let pauses = block_on(async {
            let probes = [
                watch(&is_over, &client, write_and_read),
                watch(&is_over, &impatient, look_up),
                watch(&is_over, &impatient, administer),
            ];
            sleep(AFTERMATH / 2).await;
            fault(victim);
            until_success(|| administer(impatient.clone())).await;
            sleep(AFTERMATH).await;
            is_over.store(true, Ordering::Relaxed);
            join_all(probes).await
        });
        for (call, pause) in ["located put and get", "look-up", "administration"].iter().zip(pauses)
        {
            let measure = format!("{signal} of the active master: the longest {call}");
            figures.push(Figure::seconds(measure, pause.expect("a probe")));
        }
        if victim.is_running() {
            victim.thaw();
        }
        cluster.start();
        cluster.settle();
    }
    figures
}

pub(super) fn planned_move(site: &Site, scale: &Scale) -> Vec<Figure> {
    let cluster = Cluster::new(site, 2, 3).started();
    let (client, mut pauses) = (cluster.client(), Vec::new());
    let (admin, table) = (client.admin(), create_table(&client, TABLE, 1));
    let region = || block_on(admin.regions(TABLE)).expect("a table").remove(0);
    let java = Java::main("benchmark.MovePause").against_cluster(&cluster);
    java.property("table", TABLE).property("moves", scale.moves).run_answering(|request| {
        match request.split(' ').collect::<Vec<_>>()[..] {
            ["fill"] => fill(&table, 1, (scale.moved_mebibytes << 20) / VALUE_BYTES),
            ["move"] => {
                let before = region();
                block_on(admin.move_region(before.info.id(), None)).expect("a move");
                assert_ne!(region().server, before.server);
            }
            ["longest", micros] => {
                pauses.push(Duration::from_micros(micros.parse().expect("a latency")));
            }
            _ => panic!("unknown request \"{request}\""),
        }
    });
    pauses.sort();
    let subject = format!("pause of a move with {} MiB unflushed", scale.moved_mebibytes);
    vec![
        Figure::seconds(format!("{subject}: median"), pauses[pauses.len() / 2]),
        Figure::seconds(format!("{subject}: longest"), pauses[pauses.len() - 1]),
    ]
}
