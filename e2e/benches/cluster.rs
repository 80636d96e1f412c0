//! `e2e/run bench-cluster`: what a cluster's failures, regions and replicas cost.

use clap::Parser;
use clap::builder::PossibleValuesParser;
use grampus_e2e::cluster_benchmark::{PARTS, Scale};
use grampus_e2e::{Figure, Site};

/// `e2e/run` runs this part, which is a benchmark of the master's crate.
const CATALOG: &str = "catalog";

/// Measures clusters of real processes with default settings, and prints the figures.
#[derive(Parser)]
#[command(bin_name = "e2e/run bench-cluster")]
struct Arguments {
    /// The parts to run [default: all but soak, which takes an hour]
    #[arg(value_name = "PART")]
    #[arg(value_parser = PossibleValuesParser::new(PARTS.iter().map(|part| part.0).chain([CATALOG])))]
    parts: Vec<String>,

    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Arguments { parts, bench } = Arguments::parse();
    let is_chosen =
        |name| parts.is_empty() && name != "soak" || parts.iter().any(|part| part == name);
    let chosen: Vec<_> = PARTS.into_iter().filter(|(name, _)| is_chosen(*name)).collect();
    // `cargo test --all-targets` runs benchmarks too, without that flag.
    if !bench || chosen.is_empty() {
        return;
    }
    println!("{}", Figure::HEADER);
    Site::take_turn(|site| {
        for (_, part) in chosen {
            part(site, &Scale::FULL).iter().for_each(|figure| println!("{figure}"));
        }
    });
}
