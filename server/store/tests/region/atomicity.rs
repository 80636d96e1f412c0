//! When writes become visible, and what runs beside them.

use std::pin::pin;

use futures::future::join_all;
use futures::poll;
use grampus_model::*;

use crate::fixture::*;

#[test]
fn a_write_is_seen_only_once_the_log_has_it() {
    with_region(&[], async |test| {
        test.log.is_stalled.send_replace(true);
        let mut write = pin!(test.write(put("r", "f:x@1=a g:x@1=a")));
        assert!(poll!(&mut write).is_pending());
        assert_eq!(test.get("r").await, "");
        test.log.is_stalled.send_replace(false);
        write.await;
        assert_eq!(test.get("r").await, "f:x@1=a g:x@1=a");
    });
}

#[test]
fn increments_of_one_row_share_a_wait_for_the_log() {
    with_region(&[], async |test| {
        test.log.is_stalled.send_replace(true);
        let mut all = pin!(join_all((0..5).map(|_| test.write(increment("r", "f:x=1")))));
        assert!(poll!(&mut all).is_pending());
        assert_eq!(test.log.edits.lock().len(), 5);
        test.log.is_stalled.send_replace(false);
        let sums: Vec<_> = all.await.iter().map(|outcome| number(&outcome.cells)).collect();
        assert_eq!(sums, [1, 2, 3, 4, 5]);
    });
}

#[test]
fn writes_wait_for_an_increment_that_is_reading_their_row_from_the_bucket() {
    with_region(&[], async |test| {
        test.write(increment("r", "f:x=1")).await;
        test.flush().await;
        let mut first = pin!(test.write(increment("r", "f:x=1")));
        assert!(poll!(&mut first).is_pending());
        let mut second = pin!(test.write(increment("r", "f:x=1")));
        let mut blind = pin!(test.write(put("r", "g:x=a")));
        assert!(poll!(&mut second).is_pending() && poll!(&mut blind).is_pending());
        assert!(poll!(pin!(test.write(put("other", "g:x=a")))).is_ready());
        let (first, second, _) = futures::join!(first, second, blind);
        assert_eq!([number(&first.cells), number(&second.cells)], [2, 3]);
    });
}

#[test]
fn a_dropped_write_frees_its_row() {
    with_region(&[], async |test| {
        test.write(increment("r", "f:x=1")).await;
        test.flush().await;
        assert!(poll!(Box::pin(test.write(increment("r", "f:x=100")))).is_pending());
        assert_eq!(number(&test.write(increment("r", "f:x=1")).await.cells), 2);
    });
}

#[test]
fn an_open_scanner_keeps_its_view_and_holds_no_memstore_memory() {
    with_region(&[], async |test| {
        let rows: Vec<_> = (0..100).map(|row| format!("r{row:02}")).collect();
        for row in &rows {
            test.write(put(row, "f:x@1=old g:x@1=old")).await;
        }
        let mut scanner = test.region.scan(&Scan::default()).await.unwrap();
        for row in &rows {
            test.write(put(row, "f:x@1=new g:x@2=new")).await;
        }
        test.flush().await;
        test.compact(0).await;
        assert_eq!(test.engine.memstore_bytes(), 0);
        let seen = drain(&mut scanner, NO_LIMITS).await;
        let seen: Vec<_> = seen.iter().map(|row| show(&row.cells)).collect();
        assert_eq!(seen, ["f:x@1=old g:x@1=old"; 100]);
    });
}

#[test]
fn a_failed_flush_loses_nothing_and_is_taken_up_again() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x@1=a")).await;
        test.world.bucket().set_available(false);
        assert!(test.region.write_flush(&test.log, false, &mut Vec::new(), |_| ()).await.is_err());
        test.write(put("r", "f:y@1=b")).await;
        assert_eq!(test.get("r").await, "f:x@1=a f:y@1=b");
        test.world.bucket().set_available(true);
        test.flush().await;
        assert_eq!(test.region.backlog().first_position(), Some(cluster::LogPosition(1)));
        test.assert_always("r", "f:x@1=a f:y@1=b").await;
        assert_eq!(test.engine.memstore_bytes(), 0);
    });
}

#[test]
fn a_closed_region_refuses_everything_but_a_flush() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x@1=a")).await;
        let mut scanner = test.region.scan(&Scan::default()).await.unwrap();
        test.region.close();
        let errors = [
            test.try_write(put("r", "f:x=b")).await.unwrap_err(),
            test.region.get(&Get::new("r")).await.unwrap_err(),
            scanner.next(&Context::default(), NO_LIMITS).await.unwrap_err(),
        ];
        assert!(errors.iter().all(|error| *error.kind() == ErrorKind::NotServingRegion));
        test.flush().await;
        assert_eq!(test.world.bucket().names().len(), 1);
    });
}

#[test]
fn a_flush_under_an_open_scanner_keeps_a_new_write_beneath_surplus_versions() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x@10=a f:x@9=b")).await;
        let _scanner = test.region.scan(&Scan::default()).await.unwrap();
        test.write(delete(CellKind::DeleteVersion, "r", "f:x@10 f:x@9")).await;
        test.write(put("r", "f:x@8=c")).await;
        test.assert_always("r", "f:x@8=c").await;
    });
}

#[test]
fn a_scan_that_resumes_inside_a_row_finishes_it_as_it_was() {
    with_region(&[], async |test| {
        test.write(put("a", "f:x@1=old g:x@1=old")).await;
        let mut scan = Scan::default();
        scan.resumed_read_point = test.region.scan(&scan).await.unwrap().read_point();
        scan.start_row = "a".into();
        test.write(put("a", "f:x@2=new g:x@2=new")).await;
        test.write(put("b", "f:x@2=new")).await;
        let rows: Vec<_> = test.scan(&scan).await.iter().map(|row| show(&row.cells)).collect();
        assert_eq!(rows, ["f:x@1=old g:x@1=old", "f:x@2=new"]);
    });
}
