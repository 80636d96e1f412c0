//! Three region servers with three copies of each log: on HDFS, and on MinIO.

use super::driver::{Driver, Stretch};
use super::{Plan, Side};
use crate::{Cluster, Comparison, Figure, Hbase, Node, Role, Site};

/// Two for each server.
const REGIONS: u64 = 6;
const MEMORY_GIBIBYTES: u32 = 2;
/// Nine JVMs take long to compile their code. So a stretch is repeated until it takes at least
/// this share of the CPU of the one before, but only so often.
const SETTLED_SHARE: f64 = 0.95;
const MAX_STRETCHES: usize = 8;

/// The CPU is that of all processes but the client and Kubernetes' API server.
pub(super) fn cluster(plan: &Plan) -> Comparison {
    plan.compare(|side| match side {
        Side::Hbase => {
            assert!(!plan.is_synced, "this part compares clusters that do not sync");
            let hbase = Hbase::start_cluster(&[&format!("-Xmx{MEMORY_GIBIBYTES}g")]);
            measure(Driver::start(|java| java.against(&hbase), hbase.cluster_usage(), plan), plan)
        }
        Side::Grampus => Site::take_turn(|site| {
            let cluster = Cluster::new(site, 1, 3)
                .flag(Role::RegionServer, "--memory", format!("{MEMORY_GIBIBYTES}GiB"))
                .flag(Role::RegionServer, "--wal-sync", plan.wal_sync())
                .started();
            let nodes = cluster.nodes().iter().map(Node::usage);
            let servers = nodes.chain([site.minio.process().usage()]).collect();
            measure(Driver::start(|java| java.against_cluster(&cluster), servers, plan), plan)
        }),
    })
}

fn measure(mut driver: Driver, plan: &Plan) -> Vec<Figure> {
    let mut figures = Vec::from(settled(|| driver.load(REGIONS, plan.rows / 3)).figures());
    for workload in ["get", "put", "a"] {
        figures.extend(settled(|| driver.run(workload, 2 * plan.measured)).figures());
    }
    figures.push(driver.peak_memory());
    figures
}

/// Gives the better of the last two stretches.
fn settled(mut run: impl FnMut() -> Stretch) -> Stretch {
    let mut last = run();
    for _ in 1..MAX_STRETCHES {
        let before = std::mem::replace(&mut last, run());
        if last.cpu_micros() >= SETTLED_SHARE * before.cpu_micros() {
            return if last.cpu_micros() < before.cpu_micros() { last } else { before };
        }
    }
    last
}
