//! Gives orders to the stock client (`Ycsb.java`), and watches what they cost the servers.

use std::time::{Duration, Instant};

use super::{Plan, cpu_measure};
use crate::java::Program;
use crate::{Figure, Java, PATIENCE, Server, Usage};

/// The client's own pauses count in every latency, so they are kept short and rare.
const JVM_FLAGS: [&str; 3] = ["-XX:+UseSerialGC", "-Xms1500m", "-Xmn1g"];
pub(super) const ROWS_PER_BATCH: u64 = 100;
pub(super) const BATCH_THREADS: u32 = 4;
pub(super) const WARM_UP_FACTOR: u32 = 2;

/// One workload for a while.
pub(super) struct Stretch {
    pub workload: String,
    /// YCSB's operations. In a batch or a scan of the whole table, each row is one.
    pub operations: u64,
    pub elapsed: Duration,
    pub server_cpu: Duration,
    /// Of a call.
    pub p99: Duration,
    pub p999: Duration,
}

impl Stretch {
    pub fn rate(&self) -> f64 {
        self.operations as f64 / self.elapsed.as_secs_f64()
    }

    pub fn cpu_micros(&self) -> f64 {
        self.server_cpu.as_secs_f64() * 1e6 / self.operations as f64
    }

    pub fn cpu_figure(&self) -> Figure {
        Figure::new(cpu_measure(&self.workload), self.cpu_micros())
    }

    pub fn figures(&self) -> [Figure; 3] {
        let workload = &self.workload;
        [
            self.cpu_figure(),
            Figure::new(format!("{workload}: operations/s"), self.rate()),
            Figure::new(format!("{workload}: p99, ms"), self.p99.as_secs_f64() * 1e3),
        ]
    }
}

pub(super) struct Driver {
    client: Program,
    /// The processes whose usage counts.
    pub servers: Vec<Usage>,
    pub threads: u32,
    /// Calls a second, or 0 for as many as the server takes.
    pub fixed_rate: u64,
    measured: Duration,
}

impl Driver {
    pub fn against(server: &dyn Server, plan: &Plan) -> Self {
        Self::start(|java| java.against(server), vec![server.process().usage()], plan)
    }

    pub fn start(aim: impl FnOnce(Java) -> Java, servers: Vec<Usage>, plan: &Plan) -> Self {
        let java = Java::main("benchmark.Ycsb").flags(&JVM_FLAGS).without_time_limit();
        let mut client = aim(java).start();
        client.next_request();
        Self { client, servers, threads: plan.threads, fixed_rate: 0, measured: plan.measured }
    }

    pub fn order(&mut self, order: &str) -> String {
        self.client.answer(order);
        self.client.next_request().expect("the client runs until it is killed")
    }

    /// Fills a new table, which takes the place of the last.
    pub fn load(&mut self, regions: u64, rows: u64) -> Stretch {
        self.order(&format!("create {regions}"));
        self.load_more(rows)
    }

    /// Adds rows, and leaves them unflushed.
    pub fn insert(&mut self, rows: u64) -> Stretch {
        self.run_within("load", 100 * PATIENCE, rows.div_ceil(ROWS_PER_BATCH))
    }

    /// This includes a flush and the compactions that follow, or a server could put off work.
    pub fn load_more(&mut self, rows: u64) -> Stretch {
        let (start, cpu_before) = (Instant::now(), self.cpu_time());
        let stretch = self.insert(rows);
        self.order("flush");
        Stretch { elapsed: start.elapsed(), server_cpu: self.cpu_time() - cpu_before, ..stretch }
    }

    /// A workload after its warm-up.
    pub fn measure(&mut self, workload: &str) -> Stretch {
        self.run(workload, WARM_UP_FACTOR * self.measured);
        self.run(workload, self.measured)
    }

    /// Runs a workload for so long, and for one call at least.
    pub fn run(&mut self, workload: &str, duration: Duration) -> Stretch {
        self.run_within(workload, duration, i64::MAX as u64)
    }

    fn run_within(&mut self, workload: &str, duration: Duration, calls: u64) -> Stretch {
        let threads = match workload {
            "load" | "multi-get" => BATCH_THREADS,
            "whole-scan" | "filtered-scan" => 1,
            _ => self.threads,
        };
        let ids: Vec<_> = self.servers.iter().map(|usage| usage.0).collect();
        eprintln!("running {workload} on the processes {ids:?}");
        let (millis, rate, cpu_before) = (duration.as_millis(), self.fixed_rate, self.cpu_time());
        let result = self.order(&format!("{workload} {threads} {millis} {calls} {rate}"));
        let server_cpu = self.cpu_time() - cpu_before;
        let mut numbers = result.split(' ').map(|number| number.parse().expect("a number"));
        let mut next = || numbers.next().expect("four numbers");
        let operations = next();
        let [elapsed, p99, p999] = [(); 3].map(|()| Duration::from_micros(next()));
        Stretch { workload: workload.to_owned(), operations, elapsed, server_cpu, p99, p999 }
    }

    pub fn cpu_time(&self) -> Duration {
        self.servers.iter().map(|usage| usage.cpu_time()).sum()
    }

    pub fn peak_memory(&self) -> Figure {
        let bytes = self.servers.iter().map(|usage| usage.peak_memory_bytes()).sum();
        Figure::mebibytes("peak memory", bytes)
    }
}
