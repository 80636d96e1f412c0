//! How many requests reads take, and what the caches keep.

use futures::FutureExt;
use futures::future::join_all;
use grampus_env::sim;
use grampus_model::Key;
use grampus_store::storefile::{CacheUsage, FileCursor};

use crate::support::*;

#[test]
fn a_cached_get_never_waits() {
    sim::run(1, |world| async move {
        let (storage, cells) = (storage(&world, 8 * MIB, 0).await, rows(200, 1));
        let file = write(&storage, "file", &cells, SETTINGS, COLD).await;
        assert_eq!((world.bucket().counts().gets, storage.usage().memory_bytes), (0, 0));
        let (found, gets) = counted(&world, get(&file, &row(50))).await;
        assert_eq!((found.unwrap().as_ref(), gets), (Some(&cells[50]), 3));

        assert_eq!(file.may_contain(&row(50), &[]).now_or_never(), Some(Ok(true)));
        let mut cursor = FileCursor::new(storage.file(file.entry().clone()), CACHED);
        cursor.seek(&Key::first_on_row(&row(50)));
        assert!(!cursor.is_blocked());
        assert_eq!(cursor.current().unwrap().0.bytes(), cells[50].0);
    });
}

#[test]
fn concurrent_misses_share_one_read() {
    sim::run(1, |world| async move {
        let (storage, cells) = (storage(&world, 8 * MIB, 0).await, rows(200, 1));
        let file = write(&storage, "file", &cells, SETTINGS, COLD).await;
        let row = row(50);
        let (found, gets) = counted(&world, join_all((0..20).map(|_| get(&file, &row)))).await;
        assert!(found.into_iter().all(|found| found.unwrap().as_ref() == Some(&cells[50])));
        assert_eq!(gets, 3);
    });
}

#[test]
fn scans_read_ahead_in_both_directions() {
    sim::run(1, |world| async move {
        // 256 blocks.
        let (storage, cells) = (storage(&world, 64 * MIB, 0).await, rows(4096, 1));
        let file = write(&storage, "file", &cells, SETTINGS, COLD).await;
        let size_bytes = file.entry().file.size_bytes;
        for (options, max_gets) in [(SEQUENTIAL, 4), (UNCACHED, 11)] {
            let before = world.bucket().counts().read_bytes;
            let (read, gets) = counted(&world, scan(&file, options)).await;
            assert!(read.unwrap() == cells && gets <= max_gets, "{options:?}: {gets}");
            assert!(world.bucket().counts().read_bytes - before < size_bytes + size_bytes / 10);
            assert!(storage.usage().memory_bytes < 20 << 10, "only the metadata is cached");
        }

        let before = world.bucket().counts().gets;
        let mut cursor = FileCursor::new(file, CACHED);
        cursor.seek_before(None);
        for cell in cells.iter().rev() {
            assert!(settle(&mut cursor).await.unwrap().as_ref() == Some(cell));
            cursor.seek_before(Some(&key_of(cell)));
        }
        assert!(world.bucket().counts().gets - before <= 11);
    });
}

#[test]
fn many_cursors_read_ahead_within_one_budget() {
    sim::run(1, |world| async move {
        let storage = storage(&world, 16 * MIB, 0).await;
        let file = write(&storage, "file", &rows(4096, 1), SETTINGS, COLD).await;
        let mut cursors: Vec<_> =
            (0..30).map(|_| FileCursor::new(file.clone(), SEQUENTIAL)).collect();
        for cursor in &mut cursors {
            cursor.seek(&Key::first_on_row(b""));
            cursor.resume().await.unwrap();
        }
        let one_block_each = 30 * SETTINGS.block_bytes as u64;
        assert!(world.bucket().counts().read_bytes <= 2 * MIB + one_block_each);
        drop(cursors);
        assert!(counted(&world, scan(&file, SEQUENTIAL)).await.1 <= 10, "the budget is back");
    });
}

#[test]
fn the_hot_set_outlasts_a_large_scan_and_a_large_flush() {
    sim::run(1, |world| async move {
        let storage = storage(&world, MIB, 0).await;
        let (hot_cells, large_cells) = (rows(300, 1), rows(5000, 2));
        let large = write(&storage, "large", &large_cells, SETTINGS, WARM).await;
        let hot = write(&storage, "hot", &hot_cells, SETTINGS, COLD).await;
        // The cache is full by now, so these blocks have to earn their place.
        for _ in 0..3 {
            for number in (0..300).step_by(4) {
                get(&hot, &row(number)).await.unwrap().unwrap();
            }
        }
        scan_gets(&world, &large, &large_cells).await;
        write(&storage, "another", &large_cells, SETTINGS, WARM).await;
        assert!(storage.usage().memory_bytes <= MIB);
        assert_eq!(scan_gets(&world, &hot, &hot_cells).await, 0);
    });
}

#[test]
fn a_writer_fills_the_caches_and_forgetting_empties_them() {
    for (memory_bytes, disk_bytes) in [(8 * MIB, 0), (0, 8 * MIB)] {
        sim::run(1, |world| async move {
            let (storage, cells) = (storage(&world, memory_bytes, disk_bytes).await, rows(900, 1));
            let file = write(&storage, "file", &cells, SETTINGS, WARM).await;
            assert_eq!(scan_gets(&world, &file, &cells).await, 0);
            assert_eq!(counted(&world, get(&file, &row(7))).await.1, 0);
            storage.forget(&file.entry().file);
            assert_eq!(storage.usage(), CacheUsage { memory_bytes: 0, disk_bytes: 0 });
            assert!(scan_gets(&world, &file, &cells).await > 0);
            assert_eq!(scan_gets(&world, &file, &cells).await, 0);
        });
    }
}

#[test]
fn warming_reads_an_entry_s_own_rows_as_far_as_the_caches_can_spare() {
    for (disk_bytes, is_enough) in [(64 * MIB, true), (4 * MIB, false), (0, false)] {
        sim::run(1, |world| async move {
            let (cells, bucket) = (rows(9000, 1), world.bucket());
            let settings = grampus_model::FamilySettings { block_bytes: 1024, ..SETTINGS };
            let written = write(&storage(&world, 0, 0).await, "file", &cells, settings, COLD).await;
            let mut entry = written.entry().clone();
            (entry.range.start, entry.range.end) = (row(3000).into(), row(5000).into());

            let storage = storage(&world, 8 * MIB, disk_bytes).await;
            storage.warm(vec![entry.clone()]).await.unwrap();
            assert!(bucket.counts().read_bytes < entry.file.size_bytes / 2);
            assert!(storage.usage().disk_bytes <= disk_bytes / 2);
            let file = storage.file(entry);
            assert_eq!(counted(&world, get(&file, b"row-004000-absent")).await.1, 0);
            let gets = counted(&world, get(&file, &row(4000))).await.1;
            assert_eq!(gets, u64::from(!is_enough), "only the cell's block may be missing");
            assert_eq!(scan_gets(&world, &file, &cells[3000..5000]).await == 0, is_enough);
        });
    }
}

#[test]
fn the_disk_cache_survives_a_restart_and_keeps_to_its_cap() {
    sim::run(1, |world| async move {
        let (machine, cells) = (world.machine("server"), rows(1500, 1));
        let first = storage(&world, 0, 4 * MIB).await;
        for name in ["a", "b", "c"] {
            write(&first, name, &rows(1500, 2), SETTINGS, COLD).await;
        }
        let entry = write(&first, "d", &cells, SETTINGS, COLD).await.entry().clone();
        assert!((3 * MIB..=4 * MIB).contains(&machine.disk_used_bytes()));

        machine.kill();
        let second = storage(&world, 0, 4 * MIB).await;
        assert_eq!(scan_gets(&world, &second.file(entry.clone()), &cells).await, 0);

        machine.kill();
        let smaller = storage(&world, 0, MIB).await;
        assert!(scan_gets(&world, &smaller.file(entry), &cells).await > 0);
        assert!(machine.disk_used_bytes() <= MIB);
    });
}

#[test]
fn the_hot_set_of_the_disk_cache_outlasts_scans_and_new_files() {
    sim::run(1, |world| async move {
        let storage = storage(&world, 0, 8 * MIB).await;
        let (hot_cells, large_cells) = (rows(2000, 1), rows(20_000, 2));
        let large = write(&storage, "large", &large_cells, SETTINGS, COLD).await;
        let hot = write(&storage, "hot", &hot_cells, SETTINGS, COLD).await;
        for number in (0..2000).step_by(50) {
            assert_eq!(counted(&world, get(&hot, &row(number))).await.1, 0);
        }
        for options in [CACHED, SEQUENTIAL, CACHED] {
            assert!(scan(&large, options).await.unwrap() == large_cells);
        }
        write(&storage, "another", &large_cells, SETTINGS, COLD).await;
        assert_eq!(scan_gets(&world, &hot, &hot_cells).await, 0);

        // A new hot set does displace it.
        for number in (0..20_000).step_by(50) {
            get(&large, &row(number)).await.unwrap().unwrap();
        }
        assert!(scan_gets(&world, &hot, &hot_cells).await > 0);
    });
}

#[test]
fn a_cold_get_takes_one_request_once_the_index_and_the_filter_are_cached() {
    for disk_bytes in [0, 64 * MIB] {
        sim::run(1, |world| async move {
            let cells = rows(3000, 1);
            let written = write(&storage(&world, 0, 0).await, "file", &cells, SETTINGS, COLD).await;
            let file = storage(&world, 8 * MIB, disk_bytes).await.file(written.entry().clone());
            get(&file, &row(0)).await.unwrap().unwrap();
            for number in [700, 1400, 2100] {
                assert_eq!(counted(&world, get(&file, &row(number))).await.1, 1);
            }
        });
    }
}
