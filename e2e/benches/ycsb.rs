//! `e2e/run bench`: YCSB on Apache HBase and on Grampus, in one run.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};
use grampus_e2e::ycsb::{self, PARTS, Plan, WORKLOADS};

/// Runs YCSB's workloads on HBase and on Grampus, and prints the figures side by side.
#[derive(Parser)]
#[command(bin_name = "e2e/run bench")]
struct Arguments {
    /// The parts to run.
    #[arg(value_name = "PART", default_value = "core")]
    #[arg(value_parser = PossibleValuesParser::new(PARTS.map(|(name, _)| name)))]
    parts: Vec<String>,

    /// How many rows of 1 kB to load.
    #[arg(long, default_value_t = Plan::default().rows)]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    rows: u64,

    /// How long to measure each workload, after a warm-up of twice as long.
    #[arg(long, default_value_t = Plan::default().measured.as_secs())]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    seconds: u64,

    /// The workloads that `core` runs after its load.
    #[arg(long, value_delimiter = ',', default_values_t = Plan::default().workloads)]
    #[arg(value_parser = WORKLOADS)]
    workloads: Vec<String>,

    /// Client threads for each workload of single calls.
    #[arg(long, default_value_t = Plan::default().threads)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    threads: u32,

    /// Whether both servers sync their logs before they acknowledge a write.
    #[arg(long, default_value = "never", value_parser = ["always", "never"])]
    wal_sync: String,

    /// Run one server only, as for profiling.
    #[arg(long, value_parser = ["hbase", "grampus"])]
    only: Option<String>,

    /// Draw the CPU of `core` in this SVG file, whose path starts from the repository.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["only", "workloads"])]
    chart: Option<PathBuf>,

    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    // `cargo test --all-targets` runs benchmarks too, without that flag.
    if !arguments.bench {
        return;
    }
    let plan = Plan {
        rows: arguments.rows,
        measured: Duration::from_secs(arguments.seconds),
        workloads: arguments.workloads,
        threads: arguments.threads,
        is_synced: arguments.wal_sync == "always",
        only: arguments.only,
    };
    for (name, part) in PARTS.iter().filter(|(name, _)| arguments.parts.contains(&name.to_string()))
    {
        let comparison = part(&plan);
        println!("\n{name}\n\n{comparison}");
        if let Some((path, chart)) = arguments.chart.as_ref().zip(ycsb::chart(&comparison)) {
            std::fs::write(grampus_e2e::e2e_path("..").join(path), chart).expect("a chart's file");
        }
    }
}
