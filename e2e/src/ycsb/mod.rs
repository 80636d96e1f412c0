//! YCSB through the stock Java client, on Grampus and on Apache HBase. docs/performance.md has the
//! method.

mod bucket;
mod chart;
mod driver;
mod floor;
mod growth;
mod replicated;
mod rust_client;
mod standalone;
mod turns;

use std::time::Duration;

pub use self::chart::chart;
use crate::{Comparison, Figure, Grampus, Hbase};

/// HBase's heap, and Grampus's whole budget, unless a part says otherwise.
const MEMORY_BYTES: u64 = 4 << 30;
/// The values of one row.
const ROW_VALUE_BYTES: u64 = 1000;
/// About what one row takes in a file.
const ROW_FILE_BYTES: u64 = 1500;
const REGIONS: u64 = 4;

/// A part starts servers of its own, and measures them.
pub type Part = fn(&Plan) -> Comparison;

/// The parts, by name.
pub const PARTS: [(&str, Part); 9] = [
    ("core", standalone::core),
    ("large", standalone::large_table),
    ("amplification", standalone::amplification),
    ("synced", standalone::synced),
    ("cluster", replicated::cluster),
    ("bucket", bucket::slow_bucket),
    ("growth", growth::tenfold),
    ("floor", floor::floor),
    ("grpc", rust_client::over_grpc),
];

/// The workloads that follow the load of the part `core`.
pub const WORKLOADS: [&str; 11] =
    ["get", "multi-get", "short-scan", "filtered-scan", "put", "a", "b", "c", "d", "e", "f"];

/// The operations whose CPU is the headline. `a` is half gets and half puts.
const HEADLINE: [&str; 7] = ["load", "get", "put", "a", "multi-get", "short-scan", "filtered-scan"];

/// How much to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How many rows to load.
    pub rows: u64,
    /// How long each workload is measured. It is first warmed up for twice as long.
    pub measured: Duration,
    /// Those of [`WORKLOADS`] that the part `core` runs.
    pub workloads: Vec<String>,
    /// How many client threads a workload of single calls has.
    pub threads: u32,
    /// Whether servers sync their logs before they acknowledge a write.
    pub is_synced: bool,
    /// `hbase` or `grampus`, to leave the other out.
    pub only: Option<String>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            rows: 300_000,
            measured: Duration::from_secs(8),
            workloads: WORKLOADS.map(String::from).into(),
            threads: 16,
            is_synced: false,
            only: None,
        }
    }
}

/// Which of the two is measured.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Hbase,
    Grampus,
}

impl Plan {
    /// The sides that are measured, HBase first, with their names.
    fn sides(&self) -> impl Iterator<Item = (&'static str, Side)> {
        let is_chosen =
            |name: &str| self.only.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(name));
        let sides = [("HBase", Side::Hbase), ("Grampus", Side::Grampus)].into_iter();
        sides.filter(move |(name, _)| is_chosen(name))
    }

    /// Measures one side after the other.
    fn compare(&self, mut measure: impl FnMut(Side) -> Vec<Figure>) -> Comparison {
        Comparison(self.sides().map(|(name, side)| (name, measure(side))).collect())
    }

    /// A fresh HBase, with default settings but for the heap, durability and `settings`.
    fn hbase(&self, settings: &[&str]) -> Hbase {
        // The local file system ignores a sync, unless it is the raw one.
        let synced =
            ["hbase.wal.hsync=true", "fs.file.impl=org.apache.hadoop.fs.RawLocalFileSystem"];
        let settings = [settings, if self.is_synced { &synced } else { &[] }].concat();
        Hbase::start_with(&[&format!("-Xmx{MEMORY_BYTES}")], &settings)
    }

    /// A Grampus that is not started yet.
    fn grampus(&self, memory_bytes: u64) -> Grampus {
        Grampus::new()
            .flag("--memory", memory_bytes.to_string())
            .flag("--wal-sync", self.wal_sync())
    }

    fn wal_sync(&self) -> &'static str {
        if self.is_synced { "always" } else { "never" }
    }

    /// A size of cache that holds a quarter of the table.
    fn quarter_table_bytes(&self) -> u64 {
        self.rows * ROW_FILE_BYTES / 4
    }
}

/// The `--memory` that gives the cache this much, and the MemStores too: see docs/standalone.md.
fn memory_for_cache(cache_bytes: u64) -> u64 {
    const FIXED_BYTES: u64 = 128 << 20;
    let shared_bytes = cache_bytes * 100 / 35;
    (shared_bytes + shared_bytes.min(FIXED_BYTES)).max(FIXED_BYTES)
}

fn cpu_measure(workload: &str) -> String {
    format!("{workload}: server CPU/operation, µs")
}
