//! A region to test, and short ways to write and show its cells.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use grampus_env::sim::{self, Machine, World};
use grampus_model::cluster::{
    Assignment, Epoch, LogId, LogPosition, Sequence, StoreEntry, VolumeId,
};
use grampus_model::*;
use grampus_store::storefile::{CacheOptions, Storage};
use grampus_store::{Engine, Region, RegionLog, RegionScanner};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};

pub const NO_LIMITS: ScanLimits = ScanLimits {
    results: usize::MAX,
    rows: usize::MAX,
    bytes: usize::MAX,
    allow_partial_rows: true,
    until: None,
};

/// Keeps its edits in memory. Waits end at once, unless it is stalled.
#[derive(Default)]
pub struct TestLog {
    pub edits: Mutex<Vec<(Sequence, Vec<u8>)>>,
    pub is_stalled: watch::Sender<bool>,
    /// With room for one edit at a time, a write that waits while it holds room blocks all others.
    only_room: Arc<tokio::sync::Mutex<()>>,
}

impl RegionLog for TestLog {
    type Room = (usize, OwnedMutexGuard<()>);

    async fn admit(&self) -> Result<()> {
        Ok(())
    }

    async fn reserve(&self, bytes: usize) -> Result<Self::Room> {
        Ok((bytes, self.only_room.clone().lock_owned().await))
    }

    fn note_unflushed(&self) {}

    fn append(
        &self,
        (room, _guard): Self::Room,
        sequence: Sequence,
        edit: &[u8],
        _: bool,
    ) -> Range<LogPosition> {
        assert!(edit.len() <= room, "an edit of {} bytes reserved {room}", edit.len());
        let mut edits = self.edits.lock();
        edits.push((sequence, edit.to_vec()));
        LogPosition(edits.len() as u64 - 1)..LogPosition(edits.len() as u64)
    }

    async fn wait(&self, _end: LogPosition) -> Result<()> {
        _ = self.is_stalled.subscribe().wait_for(|is_stalled| !is_stalled).await;
        Ok(())
    }
}

pub struct Fixture {
    pub world: World,
    pub machine: Machine,
    pub engine: Arc<Engine>,
    pub assignment: Assignment,
    pub region: Arc<Region>,
    pub log: TestLog,
}

/// Runs a test on a region whose families `f` and `g` have these attributes.
pub fn with_region(attributes: &[(&str, &str)], test: impl AsyncFnOnce(&Fixture)) {
    with_seeded_region(1, attributes, test);
}

pub fn with_seeded_region(
    seed: u64,
    attributes: &[(&str, &str)],
    test: impl AsyncFnOnce(&Fixture),
) {
    sim::run(seed, |world| async move {
        let machine = world.machine("server");
        let caches = CacheOptions { memory_bytes: 1 << 20, disk: None };
        let storage = Storage::open(&machine.env(), world.bucket(), caches).await.expect("storage");
        let engine = Engine::new(machine.env(), storage, 1 << 20);
        let family = |name| {
            let with = |family: FamilySchema, (key, value): &(&str, &str)| family.with(key, value);
            attributes.iter().fold(FamilySchema::new(name), with)
        };
        let table: TableName = "t".parse().expect("a name");
        let range = RowRange { start: Bytes::new(), end: "zzz".into() };
        let assignment = Assignment {
            info: RegionInfo { table: table.clone(), range, created_ms: 1 },
            epoch: Epoch(1),
            owner: LogId { writer: VolumeId(1), run: 1 },
            catalog_version: 1,
            clock_ms: 0,
            schema: Arc::new(TableSchema::new(table, ["f", "g"].map(family))),
            entries: Vec::new(),
            flushed_through: Sequence::default(),
            recover_from: None,
        };
        let region = Region::open(&engine, &assignment).expect("a region");
        test(&Fixture { world, machine, engine, assignment, region, log: TestLog::default() })
            .await;
    });
}

/// A mutation of `row`. Each cell is `family:qualifier`, then `@timestamp` and `=value` if wanted.
pub fn mutation(kind: MutationKind, cell_kind: CellKind, row: &str, cells: &str) -> Mutation {
    let mut builder = CellsBuilder::default();
    for text in cells.split_whitespace() {
        let (text, value) = text.split_once('=').unwrap_or((text, ""));
        let (column, timestamp) = text.split_once('@').unwrap_or((text, ""));
        let (family, qualifier) = column.split_once(':').expect("a column");
        let timestamp = timestamp.parse().unwrap_or(LATEST_TIMESTAMP);
        let key = Key::put(row.as_bytes(), family.as_bytes(), qualifier.as_bytes(), timestamp);
        match kind {
            MutationKind::Increment => {
                builder.push(key, &value.parse::<i64>().expect("an amount").to_be_bytes());
            }
            _ => builder.push(Key { kind: cell_kind, ..key }, value.as_bytes()),
        }
    }
    Mutation::new(kind, row.to_owned(), builder.finish())
}

pub fn put(row: &str, cells: &str) -> Mutation {
    mutation(MutationKind::Put, CellKind::Put, row, cells)
}

pub fn delete(kind: CellKind, row: &str, cells: &str) -> Mutation {
    mutation(MutationKind::Delete, kind, row, cells)
}

pub fn increment(row: &str, cells: &str) -> Mutation {
    mutation(MutationKind::Increment, CellKind::Put, row, cells)
}

/// Cells as [`mutation`] reads them, with a marker's kind in place of its value.
pub fn show(cells: &Cells) -> String {
    let show = |cell: Cell<'_>| {
        let (family, qualifier) = (Printable(cell.family()), Printable(cell.qualifier()));
        let column = format!("{family}:{qualifier}@{}", cell.timestamp());
        match cell.kind() {
            CellKind::Put => format!("{column}={}", Printable(cell.value())),
            kind => format!("{column}/{kind:?}"),
        }
    };
    cells.iter().map(show).collect::<Vec<_>>().join(" ")
}

pub fn number(cells: &Cells) -> i64 {
    let value = cells.iter().next().expect("a cell").value();
    i64::from_be_bytes(value.try_into().expect("eight bytes"))
}

pub fn every_version() -> Query {
    let mut query = Query::default();
    query.max_versions = u32::MAX;
    query
}

/// The rest of a scan, in calls with these limits.
pub async fn drain(scanner: &mut RegionScanner, limits: ScanLimits) -> Vec<Row> {
    let mut rows = Vec::new();
    loop {
        let batch = scanner.next(&Context::default(), limits).await.expect("a scan");
        rows.extend(batch.rows);
        if matches!(batch.progress, ScanProgress::RegionDone | ScanProgress::ScanDone) {
            return rows;
        }
    }
}

impl Fixture {
    pub fn now_ms(&self) -> i64 {
        self.machine.env().now_ms()
    }

    pub async fn try_write(&self, write: impl Into<Write>) -> Result<Outcome> {
        self.region.write(&self.log, &[write.into()]).await?.remove(0)
    }

    pub async fn write(&self, write: impl Into<Write>) -> Outcome {
        self.try_write(write).await.expect("a write")
    }

    pub async fn cells(&self, row: &str, query: Query) -> Cells {
        let mut get = Get::new(row.to_owned());
        get.query = query;
        self.region.get(&get).await.expect("a get")
    }

    /// Every version in a row.
    pub async fn get(&self, row: &str) -> String {
        show(&self.cells(row, every_version()).await)
    }

    /// Every version and marker in the region.
    pub async fn raw(&self) -> String {
        let mut scan = Scan::default();
        (scan.raw, scan.query) = (true, every_version());
        let rows = self.scan(&scan).await;
        rows.iter().map(|row| show(&row.cells)).collect::<Vec<_>>().join(" ")
    }

    pub async fn scan(&self, scan: &Scan) -> Vec<Row> {
        drain(&mut self.region.scan(scan).await.expect("a scanner"), NO_LIMITS).await
    }

    pub async fn flush(&self) {
        let mut entries = Vec::new();
        self.region.write_flush(&self.log, false, &mut entries, |_| ()).await.expect("a flush");
        self.region.finish_flush(&entries);
    }

    /// Merges the files of each family, but for the first `spared`.
    pub async fn compact(&self, spared: usize) {
        for family in 0..self.region.families().len() {
            let inputs: Vec<_> = self.region.files(family).into_iter().skip(spared).collect();
            let output = self.region.write_compaction(family, &inputs, |_| async { Ok(()) }).await;
            self.region.replace_files(family, &inputs, output.expect("a compaction"));
        }
    }

    pub fn entries(&self) -> Vec<StoreEntry> {
        let files = (0..self.region.families().len()).flat_map(|family| self.region.files(family));
        files.map(|file| file.entry().clone()).collect()
    }

    /// A new region of a later epoch, which has the rows of `entries` that lie in `range`.
    pub fn successor(&self, range: RowRange, mut entries: Vec<StoreEntry>) -> Self {
        entries.iter_mut().for_each(|entry| entry.range = entry.range.intersect(&range));
        entries.retain(|entry| !entry.range.is_empty());
        let mut assignment = Assignment { entries, ..self.assignment.clone() };
        assignment.clock_ms = self.region.clock_ms();
        assignment.info.range = range;
        assignment.info.created_ms += 1;
        assignment.epoch.0 += 1;
        Self {
            world: self.world.clone(),
            machine: self.machine.clone(),
            engine: self.engine.clone(),
            region: Region::open(&self.engine, &assignment).expect("a region"),
            assignment,
            log: TestLog::default(),
        }
    }

    pub async fn split(&self, row: impl Into<Bytes>) -> [Self; 2] {
        self.flush().await;
        let (RowRange { start, end }, row) = (self.region.info().range.clone(), row.into());
        let ranges = [RowRange { start, end: row.clone() }, RowRange { start: row, end }];
        ranges.map(|range| self.successor(range, self.entries()))
    }

    /// Joins this region with the one that follows it.
    pub async fn merge(&self, next: &Self) -> Self {
        self.flush().await;
        next.flush().await;
        let [start, end] = [&self.region.info().range.start, &next.region.info().range.end];
        let range = RowRange { start: start.clone(), end: end.clone() };
        let later = if self.region.epoch() > next.region.epoch() { self } else { next };
        later.successor(range, [self.entries(), next.entries()].concat())
    }

    /// Checks a row from the MemStores, from a flushed file and from a compacted one.
    pub async fn assert_always(&self, row: &str, expected: &str) {
        assert_eq!(self.get(row).await, expected, "before a flush");
        self.flush().await;
        assert_eq!(self.get(row).await, expected, "after a flush");
        self.compact(0).await;
        assert_eq!(self.get(row).await, expected, "after a compaction");
    }
}
