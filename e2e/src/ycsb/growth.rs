//! Grampus against itself, with ten times the data, regions and connections.
//!
//! The two servers take short turns, since a machine's speed drifts by more than they differ.

use std::time::Duration;

use super::driver::{Driver, Stretch, WARM_UP_FACTOR, micros_each};
use super::{MEMORY_BYTES, Plan, cpu_measure};
use crate::{Comparison, Figure};

const FACTOR: u64 = 10;
/// Those of the smaller side. Both have so many threads, which take the connections in turn: with a
/// thread for each of a hundred, the client has too little CPU left to compile its own code.
const CONNECTIONS: u32 = 10;
const ROWS_PER_REGION: u64 = 1500;
const TURNS: u32 = 8;

pub(super) fn tenfold(plan: &Plan) -> Comparison {
    let servers = [(); 2].map(|()| plan.grampus(MEMORY_BYTES).started());
    let mut drivers = servers.each_ref().map(|server| Driver::against(server, plan));
    let mut figures = load(&mut drivers, plan.rows / 5).map(|cost| vec![cost.figure("load")]);
    for driver in &mut drivers {
        driver.threads = CONNECTIONS;
        // This fills the cache, which ten times the rows would take ten times as long to do.
        driver.run("filtered-scan", Duration::ZERO);
    }
    for workload in ["get", "short-scan", "a"] {
        for driver in &mut drivers {
            driver.run(workload, WARM_UP_FACTOR * plan.measured);
        }
        let mut costs = [Cost::default(); 2];
        for _ in 0..TURNS {
            for (cost, driver) in costs.iter_mut().zip(&mut drivers) {
                cost.add(&driver.run(workload, plan.measured / TURNS));
            }
        }
        figures.iter_mut().zip(costs).for_each(|(all, cost)| all.push(cost.figure(workload)));
    }
    figures.iter_mut().zip(&drivers).for_each(|(all, driver)| all.push(driver.peak_memory()));
    Comparison(["tenfold", "onefold"].into_iter().zip(figures).collect())
}

/// While the larger side fills its table, the smaller one fills ten, one after the other.
fn load([large, small]: &mut [Driver; 2], rows: u64) -> [Cost; 2] {
    let regions = rows.div_ceil(ROWS_PER_REGION);
    let create = |driver: &mut Driver, factor| {
        driver.order(&format!("create {}", factor * regions));
        driver.order(&format!("connect {}", factor * u64::from(CONNECTIONS)));
    };
    large.load(regions, rows);
    small.load(regions, rows);
    create(large, FACTOR);
    let (cpu_before, mut operations, mut small_cost) = (large.cpu_time(), 0, Cost::default());
    for _ in 0..FACTOR {
        operations += large.insert(rows).operations;
        create(small, 1);
        small_cost.add(&small.load_more(rows));
    }
    large.order("flush");
    [Cost { operations, server_cpu: large.cpu_time() - cpu_before }, small_cost]
}

#[derive(Clone, Copy, Default)]
struct Cost {
    operations: u64,
    server_cpu: Duration,
}

impl Cost {
    fn add(&mut self, stretch: &Stretch) {
        self.operations += stretch.operations;
        self.server_cpu += stretch.server_cpu;
    }

    fn figure(self, workload: &str) -> Figure {
        Figure::new(cpu_measure(workload), micros_each(self.server_cpu, self.operations))
    }
}
