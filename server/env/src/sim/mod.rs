//! A simulated world, in which a seed decides everything and so repeats any run.
//!
//! All machines share one thread. Time stands still while any task can run, and then jumps to the
//! next timer, so waiting costs nothing. Disks, the network, the Leases and the bucket live in
//! memory, take seeded amounts of time, and fail when a test tells them to.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod bucket;
mod clock;
mod disk;
mod file_system;
mod leases;
mod links;
mod machine;
mod network;
mod pipe;
mod process;
mod route;
mod universe;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

pub use bucket::SimBucket;
pub use leases::SimLeases;
pub use machine::Machine;
use network::Switch;
pub use route::{Fault, Request, RequestCounts};
pub use universe::Trace;
use universe::Universe;

/// A run that lasts this long in simulated time is waiting for something that will never happen.
const TIME_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Runs a test in a new world, and returns its result. The test itself belongs to no machine.
///
/// # Panics
/// If the test or any task panics, or if the test never ends.
pub fn run<T, F: Future<Output = T>>(seed: u64, test: impl FnOnce(World) -> F) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    #[cfg(tokio_unstable)]
    builder.rng_seed(tokio::runtime::RngSeed::from_bytes(&seed.to_le_bytes()));
    let runtime = builder.build().expect("a runtime without I/O needs nothing of the system");
    let _seed = NameSeedOnPanic(seed);
    runtime.block_on(async {
        let world = World::new(seed);
        let result = tokio::select! {
            biased;
            () = world.universe.task_panicked() => None,
            result = test(world.clone()) => Some(result),
            () = tokio::time::sleep(TIME_LIMIT) => panic!("the test waits for ever"),
        };
        let machines = std::mem::take(&mut *world.machines.lock());
        machines.values().for_each(Machine::end_process);
        world.universe.resume_panic();
        result.expect("only a panic ends a test early")
    })
}

struct NameSeedOnPanic(u64);

impl Drop for NameSeedOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the simulation failed with seed {}", self.0);
        }
    }
}

/// The machines, the network between them, one bucket and one API server. Clones share it.
#[derive(Clone)]
pub struct World {
    universe: Arc<Universe>,
    switch: Arc<Switch>,
    bucket: Arc<SimBucket>,
    leases: Arc<SimLeases>,
    machines: Arc<Mutex<BTreeMap<String, Machine>>>,
}

impl World {
    fn new(seed: u64) -> Self {
        let universe = Arc::new(Universe::new(seed));
        let bucket = Arc::new(SimBucket::new(universe.clone()));
        let leases = Arc::new(SimLeases::new(universe.clone()));
        Self { universe, switch: Arc::default(), bucket, leases, machines: Arc::default() }
    }

    /// The machine with this host name. It starts with an empty disk when first named.
    pub fn machine(&self, name: &str) -> Machine {
        let mut machines = self.machines.lock();
        let index = machines.len() as u32;
        machines.entry(name.to_owned()).or_insert_with(|| Machine::new(name, index, self)).clone()
    }

    /// The object store.
    pub fn bucket(&self) -> Arc<SimBucket> {
        self.bucket.clone()
    }

    /// The API server's Leases.
    pub fn leases(&self) -> Arc<SimLeases> {
        self.leases.clone()
    }

    /// Stops all that one machine sends to another, but not what comes the other way. A socket's
    /// bytes arrive once the link is whole again. Its end, or a reset, still gets through.
    pub fn cut(&self, from: &str, to: &str) {
        self.universe.event(format_args!("{from} is cut off from {to}"));
        self.switch.links.cut(from, to);
    }

    /// Cuts two machines off from each other.
    pub fn partition(&self, one: &str, other: &str) {
        self.cut(one, other);
        self.cut(other, one);
    }

    /// Ends any cut between two machines, both ways.
    pub fn heal(&self, one: &str, other: &str) {
        self.universe.event(format_args!("{one} and {other} are joined"));
        self.switch.links.heal(one, other);
    }

    /// Ends all cuts between machines.
    pub fn heal_all(&self) {
        self.universe.event(format_args!("all machines are joined"));
        self.switch.links.heal_all();
    }

    /// Whether what one machine sends reaches another.
    pub fn can_reach(&self, from: &str, to: &str) -> bool {
        self.switch.links.is_open(from, to)
    }

    /// The simulated time since the run began.
    pub fn elapsed(&self) -> Duration {
        self.universe.elapsed()
    }

    /// Lets simulated time pass.
    pub async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    /// Waits until a condition holds.
    ///
    /// # Panics
    /// If it does not within a simulated hour.
    pub async fn until(&self, mut condition: impl FnMut() -> bool) {
        let start = self.elapsed();
        while !condition() {
            let waited = self.elapsed() - start;
            assert!(waited < Duration::from_secs(3600), "the condition never came to hold");
            self.sleep(Duration::from_millis(1).max(waited / 100)).await;
        }
    }

    /// A seeded random number below `limit`, which is not zero.
    pub fn random_below(&self, limit: u64) -> u64 {
        self.universe.random(0..limit)
    }

    /// Adds an event of the test's own to the trace.
    pub fn note(&self, event: std::fmt::Arguments<'_>) {
        self.universe.event(event);
    }

    /// Keeps the text of each event from now on, to show where two traces part.
    pub fn record_events(&self) {
        self.universe.record_events();
    }

    /// Every disk, network, Lease and bucket event so far, with its time and the bytes that it moved.
    pub fn trace(&self) -> Trace {
        self.universe.trace()
    }
}
