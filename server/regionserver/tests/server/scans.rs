//! Scans of a distant bucket that pass from one region to the next.

use std::time::Duration;

use grampus_model::{Context, Data, RegionId, RowRange, Scan, ScanLimits};

use crate::support::*;

const ROWS: usize = 500;
const ROUND_TRIP: Duration = Duration::from_millis(30);

/// Two neighbours on a server whose caches are empty.
async fn cold_regions(cluster: &Cluster) -> (Node, [RegionId; 2]) {
    let [writer, reader] = cluster.start().await;
    let lower = RowRange { end: "row0500".into(), ..RowRange::default() };
    let upper = RowRange { start: lower.end.clone(), ..RowRange::default() };
    let regions = [lower, upper].map(|range| cluster.derive(range, &[]));
    cluster.open(&writer, &regions).await;
    for (place, region) in regions.into_iter().enumerate() {
        writer.fill(region, place * ROWS..(place + 1) * ROWS).await;
        cluster.close(&writer, region).await;
    }
    cluster.open(&reader, &regions).await;
    cluster.world.bucket().set_latency_ms(15..=15);
    (reader, regions)
}

async fn read_all(node: &Node, region: RegionId, scan: &Scan) {
    let (context, all) = (Context::default(), usize::MAX);
    let limits =
        ScanLimits { results: all, rows: all, bytes: all, allow_partial_rows: false, until: None };
    let mut scanner = node.server.scan(&context, region, scan.clone()).await.expect("a scanner");
    assert_eq!(scanner.next(&context, limits).await.expect("rows").rows.len(), ROWS);
}

#[test]
fn the_next_region_is_read_before_the_client_comes_to_it() {
    for pause in [2 * ROUND_TRIP, 10 * SECOND] {
        with_cluster(1, async |cluster| {
            let ((node, [lower, upper]), scan) = (cold_regions(cluster).await, Scan::default());
            let before = cluster.world.bucket().counts().gets;
            assert!(cluster.timed(read_all(&node, lower, &scan)).await.1 >= ROUND_TRIP);
            cluster.world.sleep(pause).await;
            assert!(cluster.timed(read_all(&node, upper, &scan)).await.1 < ROUND_TRIP);
            assert_eq!(cluster.world.bucket().counts().gets - before, 4);
        });
    }
}

#[test]
fn a_scan_that_ends_with_its_region_reads_no_other() {
    with_cluster(1, async |cluster| {
        let (node, [lower, _]) = cold_regions(cluster).await;
        let before = cluster.world.bucket().counts().gets;
        let mut scan = Scan::default();
        scan.stop_row = "row0500".into();
        read_all(&node, lower, &scan).await;
        cluster.world.sleep(SECOND).await;
        assert_eq!(cluster.world.bucket().counts().gets - before, 2);
    });
}
