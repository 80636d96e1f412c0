//! A write that the region dates lies on top of the earlier ones, whatever its clock does. The
//! simulated clock stands still between writes, so they all fall into one millisecond.

use grampus_model::cluster::Epoch;
use grampus_model::*;
use grampus_store::Region;

use crate::fixture::*;

/// More than a row's time may be ahead of the clock, in milliseconds.
const ROUNDS: i64 = 300;

async fn newest_ms(test: &Fixture, row: &str) -> i64 {
    test.cells(row, Query::default()).await.iter().next().unwrap().timestamp()
}

async fn count_up(test: &Fixture, times: i64) {
    for _ in 0..times {
        test.write(increment("r", "f:x=1")).await;
    }
}

#[test]
fn a_put_or_a_delete_replaces_a_counter_that_outran_the_clock() {
    for times in [2, 3, ROUNDS] {
        with_region(&[], async |test| {
            count_up(test, times).await;
            assert_eq!(number(&test.cells("r", Query::default()).await), times);
            test.write(delete(CellKind::DeleteColumn, "r", "f:x")).await;
            assert_eq!(test.get("r").await, "");
            count_up(test, times).await;
            assert_eq!(number(&test.cells("r", Query::default()).await), times);
            test.write(put("r", "f:x=reset")).await;
            test.assert_always("r", &format!("f:x@{}=reset", newest_ms(test, "r").await)).await;
        });
    }
}

#[test]
fn a_hot_counter_stays_near_the_clock_and_takes_no_other_row_along() {
    with_region(&[("VERSIONS", "1000")], async |test| {
        count_up(test, 50).await;
        assert_eq!(test.cells("r", every_version()).await.len(), 50);
        let start_ms = test.now_ms();
        count_up(test, ROUNDS).await;
        assert_eq!((test.now_ms(), newest_ms(test, "r").await), (start_ms, start_ms + 100));
        test.write(put("other", "f:x=a")).await;
        assert_eq!(newest_ms(test, "other").await, start_ms);
        test.world.sleep(std::time::Duration::from_millis(101)).await;
        test.write(put("r", "f:y=a")).await;
        assert!(test.get("r").await.ends_with(&format!("f:y@{}=a", test.now_ms())));
    });
}

#[test]
fn a_put_is_seen_however_soon_it_follows_a_delete() {
    for kind in [CellKind::DeleteColumn, CellKind::DeleteFamily, CellKind::DeleteVersion] {
        with_region(&[], async |test| {
            let column = if kind == CellKind::DeleteFamily { "f:" } else { "f:x" };
            for round in 0..ROUNDS {
                test.write(put("r", &format!("f:x={round}"))).await;
                assert!(test.get("r").await.ends_with(&format!("={round}")), "{kind:?}");
                assert!(newest_ms(test, "r").await <= test.now_ms() + 100);
                test.write(delete(kind, "r", column)).await;
                assert_eq!(test.get("r").await, "");
            }
        });
    }
}

#[test]
fn a_marker_that_a_put_carries_hides_no_later_put() {
    with_region(&[], async |test| {
        test.write(mutation(MutationKind::Put, CellKind::DeleteColumn, "r", "f:x")).await;
        test.write(put("r", "f:x=a")).await;
        assert_eq!(test.get("r").await, format!("f:x@{}=a", test.now_ms() + 1));
    });
}

#[test]
fn a_delete_hides_a_put_of_the_same_batch() {
    with_region(&[], async |test| {
        for _ in 0..3 {
            let batch = [delete(CellKind::DeleteColumn, "r", "f:x"), put("r", "f:x=a")];
            test.region.write(&test.log, &batch.map(Write::from)).await.unwrap();
            assert_eq!(test.get("r").await, "");
        }
    });
}

#[test]
fn the_next_owner_goes_on_after_a_row_that_was_ahead() {
    with_region(&[], async |test| {
        count_up(test, ROUNDS).await;
        for next in successors(test).await {
            next.write(put("r", "f:x=reset")).await;
            assert!(next.get("r").await.ends_with("=reset"));
        }
    });
}

/// The region after a move, and after a replay of its log.
async fn successors(test: &Fixture) -> [Fixture; 2] {
    test.flush().await;
    let range = || test.region.info().range.clone();
    let mut unflushed = test.assignment.clone();
    unflushed.epoch = Epoch(2);
    let mut recovered = test.successor(range(), Vec::new());
    recovered.region = Region::open(&test.engine, &unflushed).unwrap();
    for (sequence, edit) in test.log.edits.lock().iter() {
        recovered.region.replay(*sequence, edit).unwrap();
    }
    [test.successor(range(), test.entries()), recovered]
}

#[test]
fn a_put_wins_over_an_earlier_one_when_the_clock_steps_back() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x=a")).await;
        test.machine.step_clock(-10_000);
        test.write(put("r", "f:x=b")).await;
        assert!(test.get("r").await.ends_with("=b"));
    });
}

#[test]
fn time_goes_on_from_the_last_owner_s_until_the_wall_clock_is_put_right() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x=a")).await;
        test.machine.step_clock(-20_000);
        let [moved, recovered] = successors(test).await;
        for next in [&moved, &recovered] {
            next.write(delete(CellKind::DeleteColumn, "r", "f:x")).await;
            assert_eq!(next.get("r").await, "");
            next.write(put("r", "f:x=b")).await;
            assert!(next.get("r").await.ends_with("=b"));
        }

        test.machine.step_clock(25_000);
        moved.write(put("r", "f:x=c")).await;
        assert_eq!(moved.get("r").await, format!("f:x@{}=c", test.now_ms()));
        test.machine.step_clock(-3_600_000);
        let far_behind = moved.successor(moved.region.info().range.clone(), Vec::new());
        far_behind.write(put("r", "f:x=d")).await;
        assert_eq!(far_behind.get("r").await, format!("f:x@{}=d", test.now_ms()));
    });
}
