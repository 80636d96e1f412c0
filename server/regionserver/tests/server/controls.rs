//! An administrator holds back compactions.

use grampus_model::cluster::RegionHost;
use grampus_model::{CompactionLength, Context, Data, ErrorKind};

use crate::support::*;

#[test]
fn the_switch_ends_a_running_compaction_and_its_work_is_taken_up_later() {
    with_cluster(1, async |cluster| {
        cluster.options.compaction_bytes_per_second = 10_000;
        let ([a], context) = (cluster.start().await, Context::default());
        let region = cluster.create(&a).await;
        for first in [0, 200, 400, 600, 800] {
            a.fill(region, first..first + 200).await;
        }
        cluster.world.sleep(5 * SECOND).await;
        assert!(a.server.switch_compactions(&context, false).await.unwrap());
        cluster.world.sleep(600 * SECOND).await;
        assert_eq!(cluster.entries(region).len(), 5);

        assert!(!a.server.switch_compactions(&context, true).await.unwrap());
        cluster.world.sleep(600 * SECOND).await;
        assert_eq!(cluster.entries(region).len(), 1);
    });
}

#[test]
fn clearing_a_queue_drops_only_its_own_compactions() {
    for (length, is_dropped) in [(CompactionLength::Short, true), (CompactionLength::Long, false)] {
        with_cluster(1, async |cluster| {
            let ([a], context) = (cluster.start().await, Context::default());
            let region = cluster.create(&a).await;
            for first in 0..3 {
                a.fill(region, first..first + 1).await;
            }
            let compacted = a.server.compact_region(region, None, false, true);
            let cleared = a.server.clear_compactions(&context, length);
            let (compacted, cleared) = tokio::join!(biased; compacted, cleared);
            cleared.unwrap();
            let failure = compacted.err().map(|error| error.kind().clone());
            assert_eq!(failure, is_dropped.then_some(ErrorKind::Aborted));
            assert_eq!(cluster.entries(region).len(), if is_dropped { 3 } else { 1 });
        });
    }
}
