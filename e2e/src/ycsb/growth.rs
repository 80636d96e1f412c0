//! Grampus against itself, with ten times the data, regions and connections.

use std::time::Duration;

use super::driver::{Driver, Stretch};
use super::{MEMORY_BYTES, Plan, turns};
use crate::Comparison;

const FACTOR: u64 = 10;
/// Those of the smaller side. Both have so many threads, which take the connections in turn: with a
/// thread for each of a hundred, the client has too little CPU left to compile its own code.
const CONNECTIONS: u32 = 10;
const ROWS_PER_REGION: u64 = 1500;

pub(super) fn tenfold(plan: &Plan) -> Comparison {
    let servers = [(); 2].map(|()| plan.grampus(MEMORY_BYTES).started());
    let mut drivers = servers.each_ref().map(|server| Driver::against(server, plan));
    let mut figures = load(&mut drivers, plan.rows / 5).map(|load| vec![load.cpu_figure()]);
    for driver in &mut drivers {
        driver.threads = CONNECTIONS;
        // This fills the cache, which ten times the rows would take ten times as long to do.
        driver.run("filtered-scan", Duration::ZERO);
    }
    for workload in ["get", "short-scan", "a"] {
        let stretches = turns::measure(&mut drivers, plan, workload);
        figures.iter_mut().zip(stretches).for_each(|(all, stretch)| all.push(stretch.cpu_figure()));
    }
    figures.iter_mut().zip(&drivers).for_each(|(all, driver)| all.push(driver.peak_memory()));
    Comparison(["tenfold", "onefold"].into_iter().zip(figures).collect())
}

/// While the larger side fills its table, the smaller one fills ten, one after the other.
fn load([large, small]: &mut [Driver; 2], rows: u64) -> [Stretch; 2] {
    let regions = rows.div_ceil(ROWS_PER_REGION);
    let create = |driver: &mut Driver, factor| {
        driver.order(&format!("create {}", factor * regions));
        driver.order(&format!("connect {}", factor * u64::from(CONNECTIONS)));
    };
    // Memory that a process touches for the first time costs more, so each warms up at its size.
    large.load(FACTOR * regions, FACTOR * rows);
    small.load(regions, rows);
    create(large, FACTOR);
    let (cpu_before, mut large_turns, mut small_turns) = (large.cpu_time(), Vec::new(), Vec::new());
    for _ in 0..FACTOR {
        large_turns.push(large.insert(rows));
        create(small, 1);
        small_turns.push(small.load_more(rows));
    }
    large.order("flush");
    let server_cpu = large.cpu_time() - cpu_before;
    [Stretch { server_cpu, ..turns::join(&large_turns) }, turns::join(&small_turns)]
}
