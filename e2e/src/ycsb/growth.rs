//! Grampus against itself, with ten times the data, regions and connections.

use super::driver::Driver;
use super::{MEMORY_BYTES, Plan};
use crate::{Comparison, Figure};

/// Those of the smaller side. Both have so many threads, which take the connections in turn: with a
/// thread for each of a hundred, the client has too little CPU left to compile its own code.
const CONNECTIONS: u32 = 10;
const ROWS_PER_REGION: u64 = 1500;

pub(super) fn tenfold(plan: &Plan) -> Comparison {
    Comparison(vec![("tenfold", measure(plan, 10)), ("onefold", measure(plan, 1))])
}

fn measure(plan: &Plan, factor: u32) -> Vec<Figure> {
    let grampus = plan.grampus(MEMORY_BYTES).started();
    let mut driver = Driver::against(&grampus, plan);
    let rows = plan.rows / 5;
    let (regions, factor) = (rows.div_ceil(ROWS_PER_REGION), u64::from(factor));
    driver.load(regions, rows);
    let mut figures = Vec::from(driver.load(factor * regions, factor * rows).figures());
    driver.threads = CONNECTIONS;
    driver.order(&format!("connect {}", factor * u64::from(CONNECTIONS)));
    // This fills the cache, which ten times the rows would take ten times as long to do.
    driver.run("filtered-scan", plan.measured / 8);
    for workload in ["get", "short-scan", "a"] {
        figures.extend(driver.measure(workload).figures());
    }
    figures.push(driver.peak_memory());
    figures
}
