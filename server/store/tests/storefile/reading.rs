//! Cursors and Bloom filters give the answers of a sorted list, whatever the file and the caches.

use std::cmp::Reverse;

use bytes::Bytes;
use fastrand::Rng;
use grampus_env::sim;
use grampus_model::cluster::{Sequence, StoreEntry};
use grampus_model::{BloomKind, CellKind, Compression, FamilySettings, Key, RowRange, ttl_tag};
use grampus_store::storefile::FileCursor;

use crate::support::*;

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Few names, many of them prefixes of others. A long common start makes the index deep.
fn random_row(random: &mut Rng, prefix_bytes: usize) -> Vec<u8> {
    let mut row = vec![b'r'; prefix_bytes];
    row.extend((0..random.usize(1..5)).map(|_| pick(random, &[0, 1, 0xff])));
    row
}

fn random_cell(random: &mut Rng, prefix_bytes: usize) -> Stored {
    let kind = pick(random, &[CellKind::Put, CellKind::Put, CellKind::DeleteColumn]);
    let (kind, qualifier) = match random.u8(..30) {
        0 => (CellKind::DeleteFamily, ""),
        _ => (kind, pick(random, &["", "a", "ab", "b"])),
    };
    let row = random_row(random, prefix_bytes);
    let key = Key { kind, ..Key::put(&row, b"f", qualifier.as_bytes(), random.i64(1..4)) };
    let tags = if random.u8(..4) == 0 { &ttl_tag(5)[..] } else { &[] };
    stored(key, &vec![random.u8(..); random.usize(..300)], tags, random.u64(1..1 << 41))
}

async fn compare(world: sim::World, seed: u64) {
    use Compression::{Gzip, Lz4, Snappy, Zstd};
    let random = &mut Rng::with_seed(seed);
    let (prefix_bytes, count) = pick(random, &[(0, 1), (0, 30), (0, 900), (0, 900), (16_000, 70)]);
    let mut cells: Vec<_> = (0..count).map(|_| random_cell(random, prefix_bytes)).collect();
    cells.sort_by(|a, b| (key_of(a), Reverse(a.1)).cmp(&(key_of(b), Reverse(b.1))));
    let settings = FamilySettings {
        block_bytes: pick(random, &[1 << 10, 1 << 10, 4 << 10, 64 << 10, 16 << 20]),
        bloom: pick(random, &[BloomKind::None, BloomKind::Row, BloomKind::RowColumn]),
        compression: [Compression::None, Gzip, Snappy, Lz4, Zstd][seed as usize % 5],
        ..SETTINGS
    };
    let memory_bytes = pick(random, &[0, 20 << 10, 8 * MIB]);
    let storage = storage(&world, memory_bytes, pick(random, &[0, 300 << 10, 8 * MIB])).await;
    let file = write(&storage, "file", &cells, settings, pick(random, &[COLD, WARM])).await;

    let info = &file.entry().file;
    let timestamps = || cells.iter().map(|cell| key_of(cell).timestamp);
    let reaches_back =
        [grampus_model::CellKind::DeleteColumn, grampus_model::CellKind::DeleteFamily];
    let keys = cells.iter().map(key_of);
    let oldest = keys.map(|key| if reaches_back.contains(&key.kind) { 0 } else { key.timestamp });
    assert_eq!(Some(info.min_timestamp), oldest.min());
    assert_eq!(Some(info.max_timestamp), timestamps().max());
    assert_eq!(Some(info.max_sequence), cells.iter().map(|cell| cell.1).max());

    let mut border = || if random.bool() { random_row(random, prefix_bytes) } else { Vec::new() };
    let range = RowRange { start: border().into(), end: border().into() };
    let sequence = (random.u8(..4) == 0).then_some(Sequence(7));
    cells.retain(|cell| range.contains(key_of(cell).row));
    cells.iter_mut().for_each(|cell| cell.1 = sequence.unwrap_or(cell.1));
    let file = storage.file(StoreEntry { range, sequence, ..file.entry().clone() });
    let options = pick(random, &[CACHED, UNCACHED, SEQUENTIAL]);
    assert!(scan(&file, options).await.unwrap() == cells);

    let (mut cursor, mut place) = (FileCursor::new(file.clone(), options), None);
    for _ in 0..60 {
        let probe = random_cell(random, prefix_bytes);
        let key = key_of(&probe);
        let bears_on_column = |cell| {
            let own = key_of(cell);
            own.row == key.row
                && (own.qualifier == key.qualifier || own.kind == CellKind::DeleteFamily)
        };
        if cells.iter().any(bears_on_column) {
            let qualifiers = [Bytes::copy_from_slice(key.qualifier)];
            assert!(file.may_contain(key.row, &qualifiers).await.unwrap());
            assert!(file.may_contain(key.row, &[]).await.unwrap());
        }

        let key = if random.bool() { Key::first_on_row(key.row) } else { key };
        let after = cells.partition_point(|cell| key_of(cell) < key);
        let choice = random.u8(..10);
        if choice < 7 && random.bool() {
            // A seek replaces a move that is still blocked.
            cursor.seek(&Key::first_on_row(&random_row(random, prefix_bytes)));
        }
        let ((), expected) = match choice {
            0 => (cursor.seek_before(None), cells.len().checked_sub(1)),
            1..4 => (cursor.seek(&key), Some(after)),
            4..7 => (cursor.seek_before(Some(&key)), after.checked_sub(1)),
            _ => (_ = cursor.advance(), place.map(|place| place + 1)),
        };
        place = expected.filter(|&place| place < cells.len());
        assert!(settle(&mut cursor).await.unwrap().as_ref() == place.map(|place| &cells[place]));
    }
    assert!(storage.usage().memory_bytes <= memory_bytes);
}

#[test]
fn moves_agree_with_a_sorted_list() {
    (0..100).for_each(|seed| sim::run(seed, |world| compare(world, seed)));
}

#[test]
fn the_largest_cells_pass_through_a_small_cache() {
    sim::run(1, |world| async move {
        let value = vec![3; (10 << 20) - 100];
        let cell = |number| stored(Key::put(&row(number), b"f", b"q", 1), &value, b"", 1);
        let cells = [cell(0), cell(1)];
        let storage = storage(&world, 2 * MIB, 0).await;
        let file = write(&storage, "file", &cells, SETTINGS, WARM).await;
        assert_eq!(scan_gets(&world, &file, &cells).await, 2);
        assert!(storage.usage().memory_bytes < MIB);
    });
}

#[test]
fn absent_rows_and_columns_are_mostly_ruled_out_without_a_data_block() {
    sim::run(1, |world| async move {
        let storage = storage(&world, MIB, 0).await;
        let settings = FamilySettings { bloom: BloomKind::RowColumn, ..SETTINGS };
        let file = write(&storage, "file", &rows(500, 1), settings, COLD).await;
        assert!(!file.may_contain(b"a", &[]).await.unwrap());
        assert!(!file.may_contain(b"z", &[]).await.unwrap());
        let mut passed = 0;
        for number in 0..500 {
            passed += u32::from(file.may_contain(&row(number), &["other".into()]).await.unwrap());
        }
        assert!(passed < 15, "{passed}");
        assert_eq!(world.bucket().counts().gets, 2, "one to open, and one for the filter");

        let range = RowRange { start: row(100).into(), end: row(200).into() };
        let cut = storage.file(StoreEntry { range, ..file.entry().clone() });
        for (number, expected) in [(99, false), (100, true), (199, true), (200, false)] {
            assert_eq!(cut.may_contain(&row(number), &[]).await.unwrap(), expected);
        }
    });
}
