//! Long scans of a distant bucket, whose windows are read side by side.

use std::sync::Arc;

use grampus_env::sim::{self, World};
use grampus_model::{ErrorKind, FamilySettings, Key};
use grampus_store::storefile::{FileCursor, StoreFile};

use crate::support::*;

const ROUND_TRIP_MS: u64 = 30;
/// About 40 MiB.
const ROWS: usize = 40_000;

async fn cold_file(world: &World, cells: &[Stored], disk_bytes: u64) -> Arc<StoreFile> {
    cold_file_with(world, cells, disk_bytes, SETTINGS).await
}

async fn cold_file_with(
    world: &World,
    cells: &[Stored],
    disk_bytes: u64,
    settings: FamilySettings,
) -> Arc<StoreFile> {
    let written = write(&storage(world, 0, 0).await, "file", cells, settings, COLD).await;
    world.bucket().set_latency_ms(ROUND_TRIP_MS / 2..=ROUND_TRIP_MS / 2);
    storage(world, 1024 * MIB, disk_bytes).await.file(written.entry().clone())
}

#[test]
fn a_long_scan_waits_for_few_of_its_requests_and_reads_nothing_twice() {
    sim::run(1, |world| async move {
        let (cells, env) = (rows(ROWS, 1), world.machine("server").env());
        let file = cold_file(&world, &cells, 0).await;
        let start = env.monotonic();
        let gets = scan_gets(&world, &file, &cells).await;
        let round_trips = (env.monotonic() - start).as_millis() as u64 / ROUND_TRIP_MS;
        assert!(gets <= 32 && round_trips <= gets / 2, "{gets} in {round_trips}");
        let size_bytes = file.entry().file.size_bytes;
        assert!(world.bucket().counts().read_bytes <= size_bytes + size_bytes / 50);
    });
}

#[test]
fn a_run_that_is_known_to_be_long_waits_once_for_its_first_megabytes() {
    for disk_bytes in [0, 64 * MIB] {
        sim::run(1, move |world| async move {
            let (cells, env) = (rows(10_000, 1), world.machine("server").env());
            let mut cursor = FileCursor::new(cold_file(&world, &cells, disk_bytes).await, CACHED);
            let start = env.monotonic();
            cursor.seek(&Key::first_on_row(&[]));
            cursor.expect_long_run();
            for expected in &cells[..6000] {
                assert!(settle(&mut cursor).await.unwrap().as_ref() == Some(expected));
                cursor.advance();
            }
            assert_eq!((env.monotonic() - start).as_millis() as u64 / ROUND_TRIP_MS, 1);
        });
    }
}

#[test]
fn a_long_run_does_not_wait_for_each_leaf_of_the_index() {
    sim::run(1, |world| async move {
        let (cells, env) = (rows(15_000, 1), world.machine("server").env());
        let mut settings = SETTINGS;
        settings.block_bytes = 1024;
        let file = cold_file_with(&world, &cells, 0, settings).await;
        let (mut cursor, start) = (FileCursor::new(file, CACHED), env.monotonic());
        cursor.seek(&Key::first_on_row(&[]));
        cursor.expect_long_run();
        for expected in &cells {
            assert!(settle(&mut cursor).await.unwrap().as_ref() == Some(expected));
            cursor.advance();
        }
        let round_trips = (env.monotonic() - start).as_millis() as u64 / ROUND_TRIP_MS;
        assert!(round_trips <= 4, "{round_trips}");
    });
}

#[test]
fn a_short_scan_orders_nothing() {
    sim::run(1, |world| async move {
        let mut cursor = FileCursor::new(cold_file(&world, &rows(10_000, 1), 0).await, CACHED);
        cursor.seek(&Key::first_on_row(&row(100)));
        for _ in 0..100 {
            settle(&mut cursor).await.unwrap().unwrap();
            cursor.advance();
        }
        assert!(world.bucket().counts().read_bytes < MIB / 2);
    });
}

#[test]
fn seeks_and_failures_among_ordered_windows_change_no_cell() {
    let cells = Arc::new(rows(ROWS / 2, 1));
    for (seed, disk_bytes) in [(1, 0), (2, 0), (3, 64 * MIB), (4, 4 * MIB)] {
        let cells = cells.clone();
        sim::run(seed, |world| async move {
            let env = world.machine("server").env();
            let mut cursor = FileCursor::new(cold_file(&world, &cells, disk_bytes).await, CACHED);
            if seed % 2 == 0 {
                cursor.seek(&Key::first_on_row(&[]));
                cursor.expect_long_run();
            }
            world.bucket().set_fault_percent(15);
            let mut place = 0;
            while let Some(expected) = cells.get(place) {
                cursor.seek(&key_of(expected));
                match settle(&mut cursor).await {
                    Ok(found) => assert!(found.as_ref() == Some(expected), "seed {seed}: {place}"),
                    Err(error) => assert_eq!(*error.kind(), ErrorKind::Unavailable, "{error}"),
                }
                place = match env.random() % 200 {
                    0 => place + 2500,
                    1 => place.saturating_sub(300),
                    step => place + step as usize % 20,
                };
            }
        });
    }
}
