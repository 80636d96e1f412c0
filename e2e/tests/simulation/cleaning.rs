//! The log and the bucket shrink to what is live, and never further.

use std::time::Duration;

use grampus_env::sim;
use grampus_model::{Change, Context, FamilySchema, Scan, ScanLimits, TableSchema};

use crate::server::{Server, Storage, schema, table};

/// Longer than the grace period of garbage.
const LONG: Duration = Duration::from_mins(5);

fn major_compaction() -> Change {
    Change::CompactTable { table: table(), family: None, major: true }
}

fn log_bytes(server: &Server) -> usize {
    let files = server.machine.files("/data/wal");
    files.iter().filter_map(|path| server.machine.read_file(path)).map(|bytes| bytes.len()).sum()
}

#[test]
fn churn_leaves_only_live_files_and_an_idle_region_does_not_pin_the_log() {
    sim::run(1, |world| async move {
        let mut server = Server::with_table(&world, Storage::ObjectStore, schema(), |_| {}).await;
        for _ in 0..2 {
            let mut client = server.client().await;
            client.put("z-idle", b"once").await.unwrap();
            for index in 0..1000 {
                client.put(&format!("a{}", index % 50), &[1; 1000]).await.unwrap();
            }
            assert!(log_bytes(&server) < 1 << 20, "2 MB were written");
            world.sleep(Duration::from_secs(10)).await;
            assert!(server.load().await.store_files < 10);
            server.kill();
            server.start().await;
        }
        server.change(major_compaction()).await;
        world.sleep(LONG).await;
        assert_eq!(server.hfiles().len(), 4, "one for each family of each region");
        assert!(log_bytes(&server) < 200 << 10);

        server.change(Change::DisableTable(table())).await;
        server.change(Change::DeleteTable(table())).await;
        world.sleep(LONG).await;
        assert_eq!(server.hfiles(), [""; 0]);
    });
}

#[test]
fn a_replaced_file_stays_for_as_long_as_a_scanner_needs_it() {
    sim::run(1, |world| async move {
        let server = Server::with_table(&world, Storage::ObjectStore, schema(), |_| {}).await;
        server.client().await.put("a", b"old").await.unwrap();
        server.change(Change::FlushTable(table())).await;
        let (context, [region, _]) = (Context::default(), server.regions().await);
        let data = server.running().data();
        let mut scanner = data.scan(&context, region, Scan::default()).await.unwrap();
        server.change(major_compaction()).await;
        world.sleep(LONG).await;
        assert_eq!(server.hfiles().len(), 4);
        let limits =
            ScanLimits { results: 9, rows: 9, bytes: 999, allow_partial_rows: false, until: None };
        let batch = scanner.next(&context, limits).await.unwrap();
        assert_eq!(batch.rows[0].cells.value("f", "q"), Some(&b"old"[..]));
        drop(scanner);
        world.sleep(LONG).await;
        assert_eq!(server.hfiles().len(), 2);
    });
}

#[test]
fn an_expired_file_is_dropped_without_being_read() {
    sim::run(1, |world| async move {
        let families = ["f", "g"].map(|name| FamilySchema::new(name).with("TTL", 60));
        let schema = TableSchema::new(table(), families);
        let server = Server::with_table(&world, Storage::ObjectStore, schema, |options| {
            options.arguments.resources.disk_cache.0 = 0;
        });
        let server = server.await;
        server.client().await.put("a", b"brief").await.unwrap();
        server.change(Change::FlushTable(table())).await;
        let (files, reads) = (server.hfiles().len(), world.bucket().counts().gets);
        world.sleep(LONG).await;
        assert_eq!((files, server.hfiles().len()), (2, 0));
        assert_eq!(world.bucket().counts().gets, reads);
    });
}

#[test]
fn a_table_is_flushed_at_its_own_size_and_compacted_only_if_it_allows_that() {
    sim::run(1, |world| async move {
        let schema = || schema().with("MEMSTORE_FLUSHSIZE", 1 << 20);
        let uncompacted = schema().with("COMPACTION_ENABLED", false);
        let server = Server::with_table(&world, Storage::ObjectStore, uncompacted, |options| {
            options.region_server = Default::default();
        });
        let server = server.await;
        let mut client = server.client().await;
        for files in [2, 4, 6, 8, 10] {
            client.put(&format!("a{files}"), &[1; 600_000]).await.unwrap();
            world.sleep(LONG).await;
            assert_eq!(server.load().await.store_files, files);
        }
        server.change(Change::ModifyTable(schema())).await;
        world.sleep(LONG).await;
        assert_eq!(server.load().await.store_files, 2);
    });
}

#[test]
fn after_a_shutdown_the_bucket_alone_holds_every_write() {
    sim::run(1, |world| async move {
        let mut server = Server::with_table(&world, Storage::ObjectStore, schema(), |_| {}).await;
        server.client().await.put("a", b"kept").await.unwrap();
        server.shut_down().await;
        server.machine.files("/data").iter().for_each(|path| server.machine.remove_file(path));
        server.start().await;
        assert_eq!(server.client().await.get("a").await.unwrap(), ["kept"; 2]);
    });
}

#[test]
fn runs_that_crash_with_nothing_to_recover_leave_no_log_behind() {
    sim::run(1, |world| async move {
        let mut server = Server::new(&world, Storage::ObjectStore, |_| {});
        let mut sizes = Vec::new();
        for _ in 0..3 {
            server.start().await;
            world.sleep(LONG).await;
            sizes.push(log_bytes(&server));
            server.kill();
        }
        assert_eq!(sizes, [sizes[0]; 3]);
    });
}
