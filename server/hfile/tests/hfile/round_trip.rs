//! What is written is read back, by every kind of move.

use std::cmp::Reverse;

use fastrand::Rng;
use grampus_hfile::{INDEX_BLOCK_BYTES, Target, Writer, WriterOptions};
use grampus_model::{BloomKind, Cell, CellKind, Compression, ErrorKind, Key};

use crate::support::*;

/// From few keys, so that many are equal or are prefixes of each other. Most rows have a run of
/// `stretch` equal bytes in them, at their start or after their first byte.
fn random_cell(random: &mut Rng, kinds: &[CellKind], stretch: usize) -> Stored {
    let mut name = |lengths| -> Vec<u8> {
        (0..random.usize(lengths)).map(|_| [0, 1, 0xff][random.usize(..3)]).collect()
    };
    let (mut row, qualifier) = (name(1..5), name(0..3));
    let at = stretch % 2;
    row.splice(at..at, vec![1; if random.u8(..20) == 0 { stretch / 2 } else { stretch }]);
    let kind = kinds[random.usize(..kinds.len())];
    let key = Key { kind, ..Key::put(&row, b"f", &qualifier, random.i64(0..3)) };
    let tags = vec![7; random.usize(..2) * random.usize(..20)];
    stored(key, &vec![1; random.usize(..40)], &tags, random.u64(..) >> random.u32(1..64))
}

#[test]
fn moves_agree_with_a_sorted_list() {
    use CellKind::{DeleteColumn, Maximum, Minimum, Put};
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let stretch = [0, 3, 4, 5, 8, 38, 39, 50][seed as usize % 8];
        let count = 1 + random.usize(..600) / random.usize(1..4).pow(4);
        let mut cells: Vec<_> =
            (0..count).map(|_| random_cell(random, &[Put, DeleteColumn], stretch)).collect();
        cells.sort_by(|a, b| (key_of(a), Reverse(a.1)).cmp(&(key_of(b), Reverse(b.1))));
        let options = tiny_blocks(CODECS[seed as usize % 5].1, BloomKind::Row);
        let file = write(&cells, WriterOptions { block_bytes: random.usize(1..1000), ..options });
        let mut reader = Reader::open(&file).unwrap();
        assert_eq!(reader.scan().unwrap(), cells, "seed {seed}");

        let mut place = None;
        for _ in 0..300 {
            let probe = random_cell(random, &[Put, DeleteColumn, Minimum, Maximum], stretch);
            let key = key_of(&probe);
            let key = if random.u8(..4) == 0 { Key::first_on_row(key.row) } else { key };
            let after = cells.partition_point(|cell| key_of(cell) < key);
            let (found, expected) = match random.u8(..10) {
                0 => (reader.seek(Target::Last), Some(count - 1)),
                1..4 => (reader.seek(Target::From(&key)), Some(after)),
                4..7 => (reader.seek(Target::Before(&key)), after.checked_sub(1)),
                _ => (reader.advance(), place.map(|place| place + 1)),
            };
            place = expected.filter(|&place| place < count);
            assert_eq!(found.unwrap().as_ref(), place.map(|place| &cells[place]), "seed {seed}");
        }
    }
}

#[test]
fn equal_keys_that_straddle_blocks_are_all_found() {
    let key = |row| Key::put(row, b"f", b"q", 1);
    let mut cells = vec![stored(key(b"a"), b"", b"", 1)];
    cells.extend((1..=30).rev().map(|sequence| stored(key(b"b"), &[0; 400_000], b"", sequence)));
    cells.push(stored(key(b"c"), b"", b"", 1));
    let file = write(&cells, tiny_blocks(Compression::None, BloomKind::Row));
    let mut reader = Reader::open(&file).unwrap();
    assert!(reader.cursor.metadata().index_levels() > 1);
    assert!(reader.seek(Target::Before(&key(b"c"))).unwrap().as_ref() == Some(&cells[30]));
    assert!(reader.seek(Target::From(&key(b"b"))).unwrap().as_ref() == Some(&cells[1]));
    assert!(reader.seek(Target::Before(&key(b"b"))).unwrap().as_ref() == Some(&cells[0]));
}

#[test]
fn a_seek_to_a_row_reads_one_block_of_each_level() {
    let rows: Vec<_> = (0..300u16).map(u16::to_be_bytes).collect();
    let cell = |row: &[u8; 2]| stored(Key::put(row, b"f", b"q", 1), &[0; 100], b"", 1);
    let cells: Vec<_> = rows.iter().map(cell).collect();
    let file = write(&cells, tiny_blocks(Compression::None, BloomKind::None));
    for (row, cell) in rows.iter().zip(&cells) {
        let mut reader = Reader::open(&file).unwrap();
        let found = reader.seek(Target::From(&Key::first_on_row(row))).unwrap();
        assert_eq!(found.as_ref(), Some(cell));
        assert_eq!(reader.blocks_read, reader.cursor.metadata().index_levels(), "row {row:?}");
    }
}

#[test]
fn bloom_filters_of_several_chunks_pass_what_is_there_and_little_else() {
    let cells = sample_cells(30_000);
    for bloom in [BloomKind::Row, BloomKind::RowColumn] {
        let options = WriterOptions {
            block_bytes: 64 << 10,
            index_block_bytes: INDEX_BLOCK_BYTES,
            ..tiny_blocks(Compression::None, bloom)
        };
        let file = write(&cells, options);
        let reader = Reader::open(&file).unwrap();
        let mut false_positives = 0;
        for number in (0..30_000).step_by(29) {
            let row = sample_row(number);
            assert!(reader.passes_bloom(&row, &[b"other", b"a"]).unwrap());
            assert!(reader.passes_bloom(&row, &[]).unwrap());
            if number % 7 == 0 {
                assert!(reader.passes_bloom(&row, &[b"other"]).unwrap(), "a family's marker");
            }
            let absent = [&row[..], b"?"].concat();
            false_positives += u32::from(reader.passes_bloom(&absent, &[b"a"]).unwrap());
        }
        assert!(false_positives < 35, "{bloom:?}: {false_positives} of 1035");
    }
}

#[test]
fn a_cell_out_of_order_fails_the_file() {
    let first = stored(Key::put(b"m", b"f", b"q", 5), b"", b"", 5);
    for second in [
        stored(Key::put(b"a", b"f", b"q", 5), b"", b"", 5),
        stored(Key::put(b"m", b"f", b"p", 5), b"", b"", 5),
        stored(Key::put(b"m", b"f", b"q", 6), b"", b"", 5),
        stored(Key::put(b"m", b"f", b"q", 5), b"", b"", 6),
        stored(Key::put(b"z", b"g", b"q", 5), b"", b"", 5),
    ] {
        let mut writer = Writer::new(tiny_blocks(Compression::None, BloomKind::Row));
        assert!(!writer.append(Cell::parse(&first.0).unwrap(), first.1));
        assert!(writer.append(Cell::parse(&second.0).unwrap(), second.1));
        assert!(writer.output().is_err());
        assert_eq!(*writer.finish().err().unwrap().kind(), ErrorKind::Internal);
    }
}
