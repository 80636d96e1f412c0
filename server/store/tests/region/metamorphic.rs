//! Random writes read the same as a plain map says, whenever flushes and compactions happen, and
//! however the reads are cut. Scanners stay open across all of that.

use std::collections::BTreeMap;

use bytes::Bytes;
use fastrand::Rng;
use grampus_model::*;

use crate::fixture::*;

const VERSIONS: usize = 3;
/// The last three are alike for as long as a MemStore's entry holds of them.
const QUALIFIERS: [&str; 5] = ["", "a", "columns", "columns1", "columns2"];

/// The kept versions of each row, family and qualifier, newest first.
type Model = BTreeMap<(String, &'static str, &'static str), Vec<(i64, String)>>;

fn row(random: &mut Rng) -> String {
    // One row has more cells than a MemStore keeps in a list. Others end just within the start of
    // the key that it holds inline, or just beyond it, or are alike for longer.
    let prefix =
        ["", "thirteen-byte", "fourteen-bytes", "a-long-common-prefix-"][random.usize(..4)];
    if random.u32(..4) == 0 { "busy".into() } else { format!("{prefix}{:02}", random.u32(..8)) }
}

/// Timestamps only rise, and no single version is deleted. Otherwise the answer would depend on
/// when files are written, as it does in HBase.
fn random_mutation(random: &mut Rng, model: &mut Model, now: i64) -> Mutation {
    let (row, family) = (row(random), ["f", "g"][random.usize(..2)]);
    let qualifier = QUALIFIERS[random.usize(..QUALIFIERS.len())];
    match random.u32(..12) {
        0 => {
            model.retain(|key, _| (&key.0, key.1) != (&row, family));
            delete(CellKind::DeleteFamily, &row, &format!("{family}:@{now}"))
        }
        1 => {
            model.remove(&(row.clone(), family, qualifier));
            delete(CellKind::DeleteColumn, &row, &format!("{family}:{qualifier}@{now}"))
        }
        _ => {
            let value = now.to_string().repeat(random.usize(..60));
            let versions = model.entry((row.clone(), family, qualifier)).or_default();
            versions.insert(0, (now, value.clone()));
            versions.truncate(VERSIONS);
            put(&row, &format!("{family}:{qualifier}@{now}={value}"))
        }
    }
}

fn random_scan(random: &mut Rng) -> Scan {
    let mut scan = Scan::default();
    let mut border = || if random.bool() { row(random).into() } else { Bytes::new() };
    (scan.start_row, scan.stop_row) = (border(), border());
    (scan.include_start_row, scan.include_stop_row) = (random.bool(), random.bool());
    scan.reversed = random.bool();
    scan.batch = random.bool().then(|| random.u32(1..5));
    scan.query.max_versions = random.u32(1..5);
    scan.query.cache_blocks = random.bool();
    for family in ["g", "f"].into_iter().take(random.usize(..3)) {
        let qualifiers = QUALIFIERS.into_iter().rev().filter(|_| random.bool()).map(Bytes::from);
        scan.query.families.push(FamilySelection::new(family, qualifiers.collect()));
    }
    scan
}

fn expected(model: &Model, scan: &Scan) -> Vec<String> {
    let is_selected = |family: &str, qualifier: &str| {
        let names = |selection: &FamilySelection| {
            let qualifiers = &selection.qualifiers;
            selection.family == family
                && (qualifiers.is_empty() || qualifiers.iter().any(|name| name == qualifier))
        };
        scan.query.families.is_empty() || scan.query.families.iter().any(names)
    };
    let mut cells = Vec::new();
    for ((row, family, qualifier), versions) in model {
        if scan.range().contains(row.as_bytes()) && is_selected(family, qualifier) {
            for (timestamp, value) in versions.iter().take(scan.query.max_versions as usize) {
                cells.push((row, format!("{row}/{family}:{qualifier}/{timestamp}/Put={value}")));
            }
        }
    }
    if scan.reversed {
        cells.sort_by(|left, right| right.0.cmp(left.0));
    }
    cells.into_iter().map(|(_, cell)| cell).collect()
}

fn texts(cells: &Cells) -> impl Iterator<Item = String> {
    cells.iter().map(|cell| format!("{cell:?}"))
}

async fn run(test: &Fixture, random: &mut Rng) {
    let mut model = Model::new();
    let mut open = Vec::new();
    let mut finished_scans = 0;
    for now in 1..1500 {
        test.write(random_mutation(random, &mut model, now)).await;
        match random.u32(..100) {
            0 => test.flush().await,
            1 => test.compact(random.usize(..2)).await,
            2..8 => {
                let scan = random_scan(random);
                let scanner = test.region.scan(&scan).await.expect("a scanner");
                open.push((scanner, expected(&model, &scan), Vec::new()));
            }
            8..30 => {
                let (row, mut scan) = (row(random), random_scan(random));
                (scan.start_row, scan.stop_row) = (row.clone().into(), row.clone().into());
                (scan.include_start_row, scan.include_stop_row) = (true, true);
                let cells = test.cells(&row, scan.query.clone()).await;
                assert_eq!(texts(&cells).collect::<Vec<_>>(), expected(&model, &scan));
            }
            _ if !open.is_empty() => {
                let index = random.usize(..open.len());
                let (scanner, expected, seen) = &mut open[index];
                let (results, bytes) = (random.usize(1..20), random.usize(1..4000));
                let limits = ScanLimits { results, bytes, ..NO_LIMITS };
                let batch = scanner.next(&Context::default(), limits).await.expect("a scan");
                seen.extend(batch.rows.iter().flat_map(|row| texts(&row.cells)));
                if batch.progress == ScanProgress::RegionDone {
                    assert_eq!(seen, expected);
                    open.swap_remove(index);
                    finished_scans += 1;
                }
            }
            _ => {}
        }
    }
    assert!(finished_scans > 20);
}

/// Splits and merges at random. Together the regions must always read as the model does.
async fn run_with_splits(test: &Fixture, random: &mut Rng) {
    let mut model = Model::new();
    let mut regions = vec![test.successor(test.region.info().range.clone(), Vec::new())];
    let (mut splits, mut merges) = (0, 0);
    for now in 1..1000 {
        let owner = |row: &[u8]| {
            let holds = |each: &Fixture| each.region.info().range.contains(row);
            regions.iter().position(holds).expect("an owner")
        };
        let mutation = random_mutation(random, &mut model, now);
        regions[owner(&mutation.row)].write(mutation).await;
        let (row, mut scan) = (row(random), random_scan(random));
        let index = owner(row.as_bytes());
        let chosen = &regions[index];
        match random.u32(..100) {
            0..4 => chosen.flush().await,
            4..7 => chosen.compact(random.usize(..3)).await,
            7..10 if chosen.region.info().range.start != row => {
                let daughters = chosen.split(row).await;
                regions.splice(index..=index, daughters);
                splits += 1;
            }
            10..15 if index > 0 => {
                let merged = regions[index - 1].merge(chosen).await;
                regions.splice(index - 1..=index, [merged]);
                merges += 1;
            }
            15..30 => {
                let mut parts = Vec::new();
                for region in &regions {
                    parts.push(region.scan(&scan).await);
                }
                if scan.reversed {
                    parts.reverse();
                }
                let seen = parts.iter().flatten().flat_map(|row| texts(&row.cells));
                assert_eq!(seen.collect::<Vec<_>>(), expected(&model, &scan));
            }
            _ => {
                (scan.start_row, scan.stop_row) = (row.clone().into(), row.clone().into());
                (scan.include_start_row, scan.include_stop_row) = (true, true);
                let cells = chosen.cells(&row, scan.query.clone()).await;
                assert_eq!(texts(&cells).collect::<Vec<_>>(), expected(&model, &scan));
            }
        }
    }
    assert!(splits > 10 && merges > 10, "{splits} splits and {merges} merges");
}

#[test]
fn reads_match_a_map_under_any_schedule() {
    with_random_settings(run);
}

#[test]
fn reads_match_a_map_across_splits_and_merges() {
    with_random_settings(run_with_splits);
}

fn with_random_settings(run: impl AsyncFn(&Fixture, &mut Rng)) {
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let attributes = [
            ("VERSIONS", "3"),
            ("BLOCKSIZE", ["1024", "65536"][random.usize(..2)]),
            ("BLOOMFILTER", ["NONE", "ROW", "ROWCOL"][random.usize(..3)]),
            ("KEEP_DELETED_CELLS", ["FALSE", "TRUE"][random.usize(..2)]),
        ];
        with_seeded_region(seed, &attributes, async |test| run(test, &mut random).await);
    }
}
