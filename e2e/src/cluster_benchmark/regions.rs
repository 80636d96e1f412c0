//! What many regions cost.

use std::thread;
use std::time::{Duration, Instant};

use super::load::{count_rows, create_table, fill};
use super::{Figure, Scale};
use crate::{Cluster, Node, Role, Site, block_on};

const ROWS_PER_REGION: usize = 100;

pub(super) fn many_regions(site: &Site, scale: &Scale) -> Vec<Figure> {
    [created(site, scale), written(site, scale), idle(site, scale)].concat()
}

fn one_server(site: &Site) -> Cluster {
    Cluster::new(site, 1, 1).flag(Role::Master, "--log-replicas", 1).started()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn created(site: &Site, scale: &Scale) -> Vec<Figure> {
    let cluster = Cluster::new(site, 2, 3).started();
    let (client, regions) = (cluster.client(), scale.created_regions);
    let (_, time) = timed(|| create_table(&client, "t", regions));
    vec![Figure::seconds(format!("creating a table of {regions} regions"), time)]
}

fn written(site: &Site, scale: &Scale) -> Vec<Figure> {
    let cluster = one_server(site);
    let (client, regions) = (cluster.client(), scale.written_regions);
    let (table, rows) = (create_table(&client, "t", regions), regions * ROWS_PER_REGION);
    let ((), writing) = timed(|| fill(&table, regions, rows));
    let ((), flushing) = timed(|| block_on(client.admin().flush_table("t")).expect("a flush"));
    let (count, scanning) = timed(|| count_rows(&table));
    assert_eq!(count, rows);
    let server = &cluster.region_servers()[0];
    assert_eq!(server.restarts(), 0);
    let subject = format!("{regions} written regions on one server");
    vec![
        Figure::seconds(format!("{subject}: writing {rows} rows"), writing),
        Figure::seconds(format!("{subject}: flushing them"), flushing),
        Figure::seconds(format!("{subject}: scanning them"), scanning),
        Figure::mebibytes(format!("{subject}: peak memory"), server.usage().peak_memory_bytes()),
    ]
}

fn idle(site: &Site, scale: &Scale) -> Vec<Figure> {
    let cluster = one_server(site);
    create_table(&cluster.client(), "t", scale.idle_regions);
    cluster.settle();
    let (server, master) = (&cluster.region_servers()[0], &cluster.masters()[0]);
    let (before, watched) = ([server, master].map(|node| node.usage().cpu_time()), scale.idle / 3);
    thread::sleep(watched);
    let percent = |node: &Node, before: Duration| {
        100.0 * (node.usage().cpu_time() - before).div_duration_f64(watched)
    };
    let subject = format!("{} idle regions on one server", scale.idle_regions);
    vec![
        Figure::new(format!("{subject}: its CPU, % of a core"), percent(server, before[0])),
        Figure::new(
            format!("{subject}: the master's CPU, % of a core"),
            percent(master, before[1]),
        ),
        Figure::mebibytes(format!("{subject}: peak memory"), server.usage().peak_memory_bytes()),
    ]
}
