//! What replicas cost a write, and what an idle cluster asks of its bucket.

use std::thread;
use std::time::{Duration, Instant};

use futures::future::join_all;
use grampus_client::Table;

use super::load::{create_table, fill, put};
use super::{Figure, Scale};
use crate::{Cluster, Role, Site, block_on};

/// Two for each server.
const REGIONS: usize = 6;

/// The writers of the load whose CPU is measured.
const WRITERS: usize = 16;

pub(super) fn replicas(site: &Site, scale: &Scale) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (sync, replicas) in [("always", 1), ("always", 3), ("never", 1), ("never", 3)] {
        let cluster = Cluster::new(site, 1, 3)
            .flag(Role::Master, "--log-replicas", replicas)
            .flag(Role::RegionServer, "--wal-sync", sync)
            .started();
        let table = create_table(&cluster.client(), "t", REGIONS);
        write(&table, WRITERS, scale.busy / 5);
        let alone = write(&table, 1, scale.busy);
        let cpu_time =
            || cluster.nodes().iter().map(|node| node.usage().cpu_time()).sum::<Duration>();
        let before = cpu_time();
        let together = write(&table, WRITERS, scale.busy);
        let (cpu_micros, puts) = ((cpu_time() - before).as_secs_f64() * 1e6, together.len() as f64);
        let measures = [
            (1, "median, ms", percentile_ms(&alone, 50)),
            (1, "p99, ms", percentile_ms(&alone, 99)),
            (WRITERS, "p99, ms", percentile_ms(&together, 99)),
            (WRITERS, "puts/s", puts / scale.busy.as_secs_f64()),
            (WRITERS, "servers' CPU/put, µs", cpu_micros / puts),
        ];
        figures.extend(measures.map(|(writers, measure, value)| {
            let setting = format!("sync {sync}, replicas {replicas}, writers {writers}");
            Figure::new(format!("{setting}: {measure}"), value)
        }));
    }
    figures
}

/// Has each writer put one row after another. Returns the latencies, in order of size.
fn write(table: &Table, writers: usize, duration: Duration) -> Vec<Duration> {
    let end = Instant::now() + duration;
    let writer = async |_| {
        let mut latencies = Vec::new();
        while Instant::now() < end {
            let put = put(fastrand::usize(0..REGIONS), fastrand::usize(0..1_000_000));
            let start = Instant::now();
            table.put(put).await.expect("a write");
            latencies.push(start.elapsed());
        }
        latencies
    };
    let mut latencies = block_on(join_all((0..writers).map(writer))).concat();
    latencies.sort();
    latencies
}

fn percentile_ms(sorted: &[Duration], percent: usize) -> f64 {
    sorted[sorted.len() * percent / 100].as_secs_f64() * 1e3
}

pub(super) fn idle_requests(site: &Site, scale: &Scale) -> Vec<Figure> {
    let at_start = site.minio.requests();
    let cluster = Cluster::new(site, 2, 3).started();
    fill(&create_table(&cluster.client(), "t", REGIONS), REGIONS, REGIONS);
    // Standbys are still catching up, and a new master has yet to make its first sweep.
    thread::sleep(scale.idle / 4);
    let before = site.minio.requests();
    assert_ne!(before, at_start, "MinIO counts no requests");
    thread::sleep(scale.idle);
    let periods_per_hour = Duration::from_secs(3600).div_duration_f64(scale.idle);
    let mut rates = Vec::new();
    for (kind, count) in site.minio.requests() {
        let new = count - before.get(&kind).unwrap_or(&0);
        rates.extend((new > 0).then_some((kind, new as f64 * periods_per_hour)));
    }
    rates.push(("all".to_owned(), rates.iter().fold(0.0, |sum, (_, rate)| sum + rate)));
    let subject = "2 masters and 3 region servers, idle: bucket requests/hour";
    rates.into_iter().map(|(kind, rate)| Figure::new(format!("{subject}, {kind}"), rate)).collect()
}
