//! The benchmarks still run. Their figures are not judged here.

use std::time::Duration;

use grampus_e2e::Site;
use grampus_e2e::cluster_benchmark::{PARTS, Scale};
use grampus_e2e::ycsb::{self, Plan};

#[test]
fn every_part_runs_against_hbase() {
    let plan = Plan { rows: 2000, measured: Duration::from_millis(200), ..Plan::default() };
    for (name, part) in ycsb::PARTS {
        // HBase takes long to start, so the short form starts it once.
        let has_hbase = name == "core" || grampus_e2e::is_full();
        let only = (!has_hbase).then(|| "grampus".to_owned());
        let comparison = part(&Plan { only, ..plan.clone() });
        println!("{comparison}");
        for (side, figures) in &comparison.0 {
            assert!(!figures.is_empty(), "{name} of {side}");
            assert!(figures.iter().all(|figure| figure.value.is_finite()), "{name} of {side}");
        }
        assert_eq!(ycsb::chart(&comparison).is_some(), name == "core");
    }
}

#[test]
fn every_part_runs_on_a_cluster() {
    Site::take_turn(|site| {
        for (name, part) in PARTS {
            let figures = part(site, &Scale::SMALL);
            figures.iter().for_each(|figure| println!("{figure}"));
            assert!(!figures.is_empty(), "{name}");
            assert!(figures.iter().all(|figure| figure.value.is_finite()), "{name}");
        }
    });
}
