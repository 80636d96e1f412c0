//! Servers that run at once take short turns, since a machine's speed drifts by more than they differ.

use std::time::Duration;

use super::Plan;
use super::driver::{Driver, Stretch, WARM_UP_FACTOR};

const TURNS: u32 = 8;

/// A workload on each server, after its warm-up.
pub(super) fn measure(drivers: &mut [Driver], plan: &Plan, workload: &str) -> Vec<Stretch> {
    for driver in &mut *drivers {
        driver.run(workload, WARM_UP_FACTOR * plan.measured);
    }
    take(drivers, |driver, _| driver.run(workload, plan.measured / TURNS))
}

/// A load with its flush, after one of twice as many rows, by which the JVMs have compiled their code.
pub(super) fn load(drivers: &mut [Driver], regions: u64, rows: u64) -> Vec<Stretch> {
    for driver in &mut *drivers {
        driver.load(regions, u64::from(WARM_UP_FACTOR) * rows);
        driver.order(&format!("create {regions}"));
    }
    let share = rows / u64::from(TURNS);
    take(drivers, |driver, turn| match turn {
        TURNS => driver.load_more(share),
        _ => driver.insert(share),
    })
}

/// What a server does while it is not its turn counts too, or it could put off work.
fn take(drivers: &mut [Driver], run: impl Fn(&mut Driver, u32) -> Stretch) -> Vec<Stretch> {
    let cpu_before: Vec<_> = drivers.iter().map(Driver::cpu_time).collect();
    let mut turns: Vec<_> = drivers.iter().map(|_| Vec::new()).collect();
    for turn in 1..=TURNS {
        drivers.iter_mut().zip(&mut turns).for_each(|(driver, all)| all.push(run(driver, turn)));
    }
    let cpu = drivers.iter().zip(cpu_before).map(|(driver, before)| driver.cpu_time() - before);
    turns.iter().zip(cpu).map(|(all, server_cpu)| Stretch { server_cpu, ..join(all) }).collect()
}

/// The sum of some stretches of one workload. Its latencies are the medians of theirs.
pub(super) fn join(stretches: &[Stretch]) -> Stretch {
    let median = |latency: fn(&Stretch) -> Duration| {
        let mut all: Vec<_> = stretches.iter().map(latency).collect();
        all.sort();
        all[all.len() / 2]
    };
    Stretch {
        workload: stretches[0].workload.clone(),
        operations: stretches.iter().map(|stretch| stretch.operations).sum(),
        elapsed: stretches.iter().map(|stretch| stretch.elapsed).sum(),
        server_cpu: stretches.iter().map(|stretch| stretch.server_cpu).sum(),
        p99: median(|stretch| stretch.p99),
        p999: median(|stretch| stretch.p999),
    }
}
