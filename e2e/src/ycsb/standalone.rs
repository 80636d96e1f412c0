//! One process of each, with its files in a local directory.

use std::time::Instant;

use super::driver::{Driver, Stretch, WARM_UP_FACTOR};
use super::{
    HEADLINE, MEMORY_BYTES, Plan, REGIONS, ROW_VALUE_BYTES, Side, cpu_measure, memory_for_cache,
    turns,
};
use crate::{Comparison, Figure, Server, prepare};

/// Amplification leaps with each compaction, so it is read at several points of a long load.
const LONG_LOAD_STAGES: u64 = 4;
/// How many times the usual time gives enough calls for a p99.9.
const TAIL_FACTOR: u32 = 3;

fn start(side: Side, plan: &Plan) -> Box<dyn Server> {
    match side {
        Side::Hbase => Box::new(plan.hbase(&[])),
        Side::Grampus => Box::new(plan.grampus(MEMORY_BYTES).started()),
    }
}

fn drivers(servers: &[Box<dyn Server>], plan: &Plan) -> Vec<Driver> {
    servers.iter().map(|server| Driver::against(&**server, plan)).collect()
}

/// Every workload on a table that fits in the cache, and then latency at a fixed rate.
pub(super) fn core(plan: &Plan) -> Comparison {
    prepare("reference/reference", &["classpath", "hbase"]);
    let (mut servers, mut figures) = (Vec::new(), Vec::new());
    for (name, side) in plan.sides() {
        let launched = Instant::now();
        let server = start(side, plan);
        let empty = vec![
            Figure::seconds("empty: start-up", launched.elapsed()),
            Figure::mebibytes("empty: memory", server.process().usage().peak_memory_bytes()),
        ];
        figures.push((name, empty));
        servers.push(server);
    }
    let mut drivers = drivers(&servers, plan);
    let mut measured = vec![turns::load(&mut drivers, REGIONS, plan.rows)];
    measured.extend(plan.workloads.iter().map(|name| turns::measure(&mut drivers, plan, name)));
    let mut fixed_rate = None;
    for (index, (driver, (_, figures))) in drivers.iter_mut().zip(&mut figures).enumerate() {
        let stretches: Vec<_> = measured.iter().map(|sides| &sides[index]).collect();
        figures.extend(stretches.iter().flat_map(|stretch| stretch.figures()));
        figures.extend(headline(&stretches));
        if plan.workloads.iter().any(|workload| workload == "a") {
            figures.extend(tail_latency(driver, plan, &mut fixed_rate));
        }
        figures.push(driver.peak_memory());
    }
    Comparison(figures)
}

/// The geometric mean of the CPU of [`HEADLINE`], if all of those were run.
fn headline(stretches: &[&Stretch]) -> Option<Figure> {
    let of = |workload: &str| stretches.iter().find(|stretch| stretch.workload == workload);
    let logarithms = HEADLINE.iter().map(|workload| Some(of(workload)?.cpu_micros().ln()));
    let mean = logarithms.sum::<Option<f64>>()? / HEADLINE.len() as f64;
    Some(Figure::new(cpu_measure("geometric mean"), mean.exp()))
}

/// The side that comes first sets the rate: half of its best, with the same flushes and compactions.
fn tail_latency(driver: &mut Driver, plan: &Plan, fixed_rate: &mut Option<u64>) -> [Figure; 3] {
    driver.order("start-upkeep");
    let best = driver.run("a", WARM_UP_FACTOR * plan.measured).rate();
    driver.fixed_rate = *fixed_rate.get_or_insert((best / 2.0).ceil() as u64);
    let stretch = driver.run("a", TAIL_FACTOR * plan.measured);
    driver.order("stop-upkeep");
    // The next side must not share the cores with this one's compactions.
    driver.order("flush");
    [
        Figure::new("a at a fixed rate: operations/s", stretch.rate()),
        Figure::new("a at a fixed rate: p99, ms", stretch.p99.as_secs_f64() * 1e3),
        Figure::new("a at a fixed rate: p99.9, ms", stretch.p999.as_secs_f64() * 1e3),
    ]
}

/// Reads of a table four times the cache.
pub(super) fn large_table(plan: &Plan) -> Comparison {
    let cache_bytes = plan.quarter_table_bytes();
    let share = cache_bytes as f64 / MEMORY_BYTES as f64;
    let start = |(_, side)| -> Box<dyn Server> {
        match side {
            Side::Hbase => Box::new(plan.hbase(&[&format!("hfile.block.cache.size={share}")])),
            Side::Grampus => Box::new(plan.grampus(memory_for_cache(cache_bytes)).started()),
        }
    };
    let servers: Vec<_> = plan.sides().map(start).collect();
    let mut drivers = drivers(&servers, plan);
    drivers.iter_mut().for_each(|driver| _ = driver.load(REGIONS, plan.rows));
    let measured = ["get", "uniform-get"].map(|name| turns::measure(&mut drivers, plan, name));
    let figures = |index: usize| measured.iter().flat_map(|sides| sides[index].figures()).collect();
    Comparison(plan.sides().enumerate().map(|(index, (name, _))| (name, figures(index))).collect())
}

/// What a long load writes to the log and to files.
pub(super) fn amplification(plan: &Plan) -> Comparison {
    plan.compare(|side| {
        let server = start(side, plan);
        let mut driver = Driver::against(&*server, plan);
        let usage = server.process().usage();
        let before = usage.written_bytes();
        let (mut rows, mut figures) = (0, Vec::new());
        driver.order(&format!("create {REGIONS}"));
        for stage in 1..=LONG_LOAD_STAGES {
            rows += driver.load_more(2 * plan.rows).operations;
            let factor = (usage.written_bytes() - before) as f64 / (rows * ROW_VALUE_BYTES) as f64;
            let measure = format!("{} times the rows: bytes written/byte of values", 2 * stage);
            figures.push(Figure::new(measure, factor));
        }
        figures.push(driver.peak_memory());
        figures
    })
}

/// Puts that are synced before they are acknowledged.
pub(super) fn synced(plan: &Plan) -> Comparison {
    let plan = &Plan { is_synced: true, ..plan.clone() };
    let puts = |driver: &mut Driver| {
        driver.load(REGIONS, plan.rows / 10);
        Vec::from(driver.measure("put").figures())
    };
    plan.compare(|side| match side {
        Side::Hbase => puts(&mut Driver::against(&plan.hbase(&[]), plan)),
        Side::Grampus => {
            let grampus = plan.grampus(MEMORY_BYTES).started();
            let mut driver = Driver::against(&grampus, plan);
            let mut figures = puts(&mut driver);
            let syncs = || grampus.ports().http.metric("grampus_log_syncs_total");
            let before = syncs();
            let count = driver.run("put", plan.measured / 4).operations;
            figures.push(Figure::new("put: operations/sync", count as f64 / (syncs() - before)));
            figures
        }
    })
}
