//! What a cluster does under too much load, and under steady load for a long time.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use futures::TryStreamExt;
use grampus_client::{Client, Increment, Scan, Table};

use super::load::{create_table, key, put};
use super::{Figure, Scale};
use crate::{Authority, Cluster, Node, Role, Server, Site, block_on};

const MEMORY_BYTES: u64 = 256 << 20;
const REGIONS: usize = 6;
const ROWS_PER_REGION: usize = 10_000;
/// So many writers, each with one batch under way, keep a server busy.
const ENOUGH_WRITERS: usize = 8;
const OVERLOAD_BATCH_ROWS: usize = 500;
const WINDOWS: u32 = 6;
/// A soak's steps, of which each writes a batch, reads, scans and counts.
const STEP: Duration = Duration::from_millis(250);
const SOAK_BATCH_ROWS: usize = 100;

async fn write_batch(table: &Table, rows: usize) {
    let row = |_| put(fastrand::usize(..REGIONS), fastrand::usize(..ROWS_PER_REGION));
    for outcome in table.batch((0..rows).map(row).collect::<Vec<_>>()).await {
        outcome.expect("a write");
    }
}

/// Enough writers to keep a small server busy, and then ten times as many.
pub(super) fn overload(site: &Site, scale: &Scale) -> Vec<Figure> {
    let grampus = crate::Grampus::new()
        .on_minio_at(&site.minio, &format!("s3://{}/overload", crate::Minio::BUCKET));
    let grampus = grampus.flag("--memory", MEMORY_BYTES.to_string()).started();
    let options = grampus_client::Options::default().timeout(crate::PATIENCE);
    let connect = || block_on(Client::connect_with(grampus.grpc_address(), options.clone()));
    create_table(&connect().expect("a client"), "t", REGIONS);
    let [enough, too_many] = [ENOUGH_WRITERS, 10 * ENOUGH_WRITERS].map(|writers| {
        let written = std::sync::Arc::new(AtomicU64::new(0));
        let start = |_| {
            let table = connect().and_then(|client| client.table("t")).expect("a table");
            let written = written.clone();
            let write = async move {
                loop {
                    write_batch(&table, OVERLOAD_BATCH_ROWS).await;
                    written.fetch_add(OVERLOAD_BATCH_ROWS as u64, Relaxed);
                }
            };
            block_on(async { [tokio::spawn(write)] })
        };
        let tasks: Vec<_> = (0..writers).flat_map(start).collect();
        let window = |_| {
            thread::sleep(scale.busy);
            written.swap(0, Relaxed) as f64 / scale.busy.as_secs_f64()
        };
        let rates: Vec<_> = (0..=WINDOWS).map(window).collect();
        assert!(tasks.iter().all(|task| !task.is_finished()), "a write has failed");
        tasks.iter().for_each(|task| task.abort());
        rates[1..].to_vec()
    });
    let mean = |rates: &[f64]| (rates.iter().sum::<f64>() / rates.len() as f64).max(1.0);
    let slowest = too_many.iter().copied().fold(f64::MAX, f64::min);
    let memory = grampus.process().usage().peak_memory_bytes() as f64 / MEMORY_BYTES as f64;
    vec![
        Figure::new("overload: rows/s with enough writers", mean(&enough)),
        Figure::new("overload: with ten times as many, ratio", mean(&too_many) / mean(&enough)),
        Figure::new("overload: their slowest window, to their mean", slowest / mean(&too_many)),
        Figure::new("overload: peak memory, to --memory", memory),
    ]
}

pub(super) fn folder_bytes(path: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => folder_bytes(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    fs::read_dir(path).into_iter().flatten().flatten().map(size).sum()
}

const GAUGES: [&str; 5] = [
    "region servers' memory, MiB",
    "masters' memory, MiB",
    "descriptors",
    "volumes, MiB",
    "bucket, MiB",
];

fn gauges(cluster: &Cluster) -> [u64; 5] {
    let memory =
        |nodes: &[Node]| -> u64 { nodes.iter().map(|node| node.usage().memory_bytes()).sum() };
    let descriptors = cluster.nodes().iter().map(|node| node.usage().descriptors());
    let volumes = cluster.region_servers().iter().map(|node| folder_bytes(&node.data_dir()));
    [
        memory(cluster.region_servers()) >> 20,
        memory(cluster.masters()) >> 20,
        descriptors.sum::<usize>() as u64,
        volumes.sum::<u64>() >> 20,
        folder_bytes(cluster.storage_folder()) >> 20,
    ]
}

/// Overwrites the same rows of an authenticating cluster, while clients and tables come and go.
pub(super) fn soak(site: &Site, scale: &Scale) -> Vec<Figure> {
    let authority = Authority::default();
    let cluster = Cluster::new(site, 2, 3).secured_by(&authority);
    let cluster = cluster.flag(Role::RegionServer, "--memory", MEMORY_BYTES);
    let cluster = cluster.flag(Role::RegionServer, "--disk-cache", "128MiB").started();
    let (root, address) = (cluster.client(), cluster.masters()[0].grpc_address());
    create_table(&root, "t", REGIONS);
    let everything = (grampus_client::Actions::ALL, grampus_client::Scope::Cluster);
    block_on(root.admin().grant("ada", everything.0, everything.1)).expect("a grant");

    let (start, mut steps, mut peaks) = (Instant::now(), 0, [[0; GAUGES.len()]; 4]);
    while start.elapsed() < scale.soak {
        let quarter = (4.0 * start.elapsed().div_duration_f64(scale.soak)) as usize;
        let ada = authority.connect(&address, "ada").expect("a client");
        let table = ada.table("t").expect("a name");
        create_table(&ada, "passing", 2);
        for _ in 0..scale.soak.div_duration_f64(STEP * 4).clamp(1.0, 60.0) as usize {
            block_on(step(&table)).expect("a step");
            steps += 1;
            thread::sleep((STEP * steps).saturating_sub(start.elapsed()));
        }
        block_on(ada.admin().disable_table("passing")).expect("a disabled table");
        block_on(ada.admin().delete_table("passing")).expect("a dropped table");
        for (peak, now) in peaks[quarter.min(3)].iter_mut().zip(gauges(&cluster)) {
            *peak = now.max(*peak);
        }
    }
    let restarts = cluster.nodes().iter().map(Node::restarts).sum::<usize>();
    let mut figures = vec![
        Figure::new("soak: rows written", f64::from(steps) * SOAK_BATCH_ROWS as f64),
        Figure::new("soak: restarts of servers", restarts as f64),
    ];
    for (index, gauge) in GAUGES.iter().enumerate() {
        figures.extend((1..).zip(peaks).map(|(quarter, peaks)| {
            Figure::new(format!("soak: peak in quarter {quarter} of {gauge}"), peaks[index] as f64)
        }));
    }
    figures
}

async fn step(table: &Table) -> grampus_client::Result<()> {
    write_batch(table, SOAK_BATCH_ROWS).await;
    let row = key(fastrand::usize(..REGIONS), fastrand::usize(..ROWS_PER_REGION));
    table.get(&*row).await?;
    table.scan(Scan::range(&*row..).limit(10)).try_collect::<Vec<_>>().await?;
    table.increment(Increment::new(&row).column("f", "n", 1)).await.map(drop)
}
