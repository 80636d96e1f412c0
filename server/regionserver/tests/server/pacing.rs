//! Writes that outrun the flushes.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::join_all;
use grampus_model::RegionId;

use crate::support::*;

const BUDGET_BYTES: u64 = 48 << 20;
const VALUE_BYTES: u64 = 32 << 10;
const WRITERS: usize = 32;

/// Puts as fast as the server takes it, and gives the time of each put in the order of their ends.
async fn flood(cluster: &Cluster, node: &Node, regions: &[RegionId], bytes: u64) -> Vec<Duration> {
    let (value, times) = ("v".repeat(VALUE_BYTES as usize), RefCell::new(Vec::new()));
    let next = Cell::new(0);
    let writer = async |_| {
        while let row = next.replace(next.get() + 1)
            && row < bytes / VALUE_BYTES
        {
            let (region, row) = (regions[row as usize % regions.len()], row.to_string());
            let ((), time) = cluster.timed(node.put(region, &row, &value)).await;
            times.borrow_mut().push(time);
        }
    };
    join_all((0..WRITERS).map(writer)).await;
    times.into_inner()
}

async fn start(cluster: &mut Cluster, regions: usize) -> (Node, Vec<RegionId>) {
    cluster.options.memstore_bytes = BUDGET_BYTES;
    cluster.options.log.segment_bytes = 16 << 20;
    cluster.options.log.sync = false;
    cluster.world.bucket().set_upload_ms(10..=12);
    let [node] = cluster.start().await;
    let regions = cluster.create_many(&node, regions).await;
    (node, regions)
}

#[test]
fn after_a_pause_writes_keep_step_with_the_flushes() {
    for regions in [1, 4] {
        with_cluster(1, async |cluster| {
            let (node, regions) = start(cluster, regions).await;
            let times = flood(cluster, &node, &regions, 5 * BUDGET_BYTES).await;
            let longest = |budgets: std::ops::Range<f64>| {
                let place = |budgets| (budgets * (BUDGET_BYTES / VALUE_BYTES) as f64) as usize;
                *times[place(budgets.start)..place(budgets.end)].iter().max().unwrap()
            };
            let (before, pause, after) = (longest(0.0..0.9), longest(0.9..2.0), longest(3.0..5.0));
            assert!(before < pause / 20 && after < pause / 4, "{before:?}, {pause:?}, {after:?}");
            assert!(node.memstore_bytes().await <= BUDGET_BYTES + WRITERS as u64 * VALUE_BYTES);
        });
    }
}

#[test]
fn pacing_ends_when_the_flushes_catch_up_or_stop() {
    for is_bucket_away in [false, true] {
        with_cluster(1, async |cluster| {
            let (node, regions) = start(cluster, 4).await;
            flood(cluster, &node, &regions, 2 * BUDGET_BYTES).await;
            cluster.world.bucket().set_available(!is_bucket_away);
            cluster.world.sleep(20 * SECOND).await;
            let room_bytes = BUDGET_BYTES - node.memstore_bytes().await;
            assert!(room_bytes > BUDGET_BYTES / 20, "{room_bytes}");
            let (_, time) =
                cluster.timed(flood(cluster, &node, &regions, room_bytes / 10 * 9)).await;
            assert!(time < SECOND / 4 + u32::from(is_bucket_away) * SECOND, "{time:?}");
        });
    }
}
