//! A standalone Grampus on MinIO, with 30 ms added to each request.

use std::time::{Duration, Instant};
use std::{fs, thread};

use super::driver::{Driver, Stretch};
use super::{MEMORY_BYTES, Plan, REGIONS, ROW_FILE_BYTES, memory_for_cache, turns};
use crate::slow_link::SlowLink;
use crate::{Comparison, Figure, Grampus, Minio, Server, temporary_folder, wait_for};

const DELAY: Duration = Duration::from_millis(30);
/// S3 Standard's list prices in us-east-1, for a thousand requests.
const READ_DOLLARS: f64 = 0.0004;
const WRITE_DOLLARS: f64 = 0.005;
/// A sustained load is watched in so many windows, each an eighth of the measured time.
const WINDOWS: u32 = 24;
/// What a connection takes to a bucket that cannot keep up with the load.
const SLOW_UPLOAD_BYTES_PER_SECOND: u64 = 32 << 20;
/// One is short, so the median of so many counts.
const COLD_SCANS: usize = 7;
/// After the first restarts of its server, the client compiles its code again.
const WARM_UP_SCANS: usize = 3;
/// The store's own rate is that of so many requests of this size, as a long scan makes them.
const READS_AT_ONCE: u32 = 16;
const READ_BYTES: u64 = 2 << 20;

pub(super) fn slow_bucket(plan: &Plan) -> Comparison {
    let minio = Minio::start();
    let link = SlowLink::to(minio.port(), DELAY);
    let grampus = plan.grampus(MEMORY_BYTES).on_minio(&minio);
    let grampus = grampus.variables(Minio::variables_for(&link.port)).started();
    let driver = Driver::against(&grampus, plan);
    let mut bench = Bench { plan, link: &link, grampus, driver, figures: Vec::new() };
    bench.sustained_load();
    bench.price("load", |driver| driver.load(REGIONS, plan.rows));
    bench.driver.order("compact");
    bench.cold_scan(&minio);

    let memory = memory_for_cache(plan.quarter_table_bytes()).to_string();
    bench.restart(&[("--memory", &memory)]);
    bench.price("gets that hit the disk cache", |driver| driver.run("uniform-get", plan.measured));
    bench.restart(&[("--disk-cache", "0")]);
    bench.driver.run("uniform-get", plan.measured / 8);
    bench.price("gets with no disk cache", |driver| driver.run("uniform-get", plan.measured / 2));
    bench.restart(&[("--disk-cache", "10GiB")]);
    bench.price("a", |driver| {
        let stretch = driver.run("a", plan.measured);
        driver.order("flush");
        stretch
    });
    bench.full_memory();
    let memory = memory_for_cache(4 * plan.quarter_table_bytes()).to_string();
    bench.restart(&[("--memory", &memory)]);
    bench.outrun_bucket();
    Comparison(vec![("Grampus", bench.figures)])
}

fn whole_scan(driver: &mut Driver) -> Stretch {
    driver.run("whole-scan", Duration::ZERO)
}

struct Bench<'a> {
    plan: &'a Plan,
    link: &'a SlowLink,
    driver: Driver,
    grampus: Grampus,
    figures: Vec<Figure>,
}

impl Bench<'_> {
    fn note(&mut self, measure: impl Into<String>, value: f64) {
        self.figures.push(Figure::new(measure, value));
    }

    /// Empties the memory, and changes some flags for good.
    fn restart(&mut self, flags: &[(&str, &str)]) {
        assert!(self.grampus.terminate().success());
        flags.iter().for_each(|(name, value)| self.grampus.set_flag(name, value));
        self.resume();
    }

    fn resume(&mut self) {
        self.grampus.start();
        self.driver.servers = vec![self.grampus.process().usage()];
        self.driver.run("get", Duration::ZERO);
    }

    fn price(&mut self, subject: &str, work: impl FnOnce(&mut Driver) -> Stretch) -> Stretch {
        let before = self.link.requests();
        let stretch = work(&mut self.driver);
        let (after, millions) = (self.link.requests(), stretch.operations as f64 / 1e6);
        let reads = (after.reads - before.reads) as f64 / millions;
        let writes = (after.writes - before.writes) as f64 / millions;
        self.note(format!("{subject}: server CPU/operation, µs"), stretch.cpu_micros());
        self.note(format!("{subject}: GETs/million"), reads);
        self.note(format!("{subject}: PUTs and listings/million"), writes);
        let dollars = (reads * READ_DOLLARS + writes * WRITE_DOLLARS) / 1000.0;
        self.note(format!("{subject}: dollars/million"), dollars);
        stretch
    }

    fn sustained_load(&mut self) {
        self.driver.load(REGIONS, self.plan.rows / 2);
        // By the end of this, flushes and compactions are running.
        self.driver.run("load", self.plan.measured);
        self.watch_load("sustained load");
    }

    /// The windows begin once the MemStores have been full.
    fn outrun_bucket(&mut self) {
        self.link.limit_uploads(Some(SLOW_UPLOAD_BYTES_PER_SECOND));
        self.fill_memstores();
        self.driver.run("load", self.plan.measured);
        self.watch_load("outrunning load");
        self.link.limit_uploads(None);
    }

    fn watch_load(&mut self, subject: &str) {
        let (window, waited) = (self.plan.measured / 8, self.waited_seconds());
        let windows: Vec<_> = (0..WINDOWS).map(|_| self.driver.run("load", window)).collect();
        let mean = turns::join(&windows).rate();
        let slowest = windows.iter().map(Stretch::rate).fold(mean, f64::min);
        let pause = windows.iter().map(|window| window.p999).max().unwrap_or_default();
        self.note(format!("{subject}: rows/s"), mean);
        self.note(format!("{subject}: slowest window, as a share of that"), slowest / mean);
        self.note(format!("{subject}: worst p99.9 of a window, ms"), pause.as_secs_f64() * 1e3);
        self.note(
            format!("{subject}: writes waited for flushes, s"),
            self.waited_seconds() - waited,
        );
    }

    fn waited_seconds(&self) -> f64 {
        self.grampus.ports().http.metric("grampus_write_stall_seconds_total")
    }

    fn cold_scan(&mut self, minio: &Minio) {
        self.driver.run("whole-scan", self.plan.measured);
        let rounds: Vec<_> =
            (0..WARM_UP_SCANS + COLD_SCANS).map(|_| self.cold_and_warm()).collect();
        let median = |figure: fn(&(f64, f64)) -> f64| {
            let mut all: Vec<_> = rounds[WARM_UP_SCANS..].iter().map(figure).collect();
            all.sort_by(f64::total_cmp);
            all[COLD_SCANS / 2]
        };
        self.note("warm scan: rows/s", median(|(_, warm)| *warm));
        self.note("cold scan: as a share of that", median(|(cold, warm)| cold / warm));
        let own = self.own_rate(minio);
        self.note("the store's own rate: rows/s", own);
        self.note("cold scan: as a share of the store's own", median(|(cold, _)| *cold) / own);
        self.empty_caches();
        self.price("cold scan", whole_scan);
    }

    /// The rates of a scan with empty caches, and soon after of one that finds all in memory.
    fn cold_and_warm(&mut self) -> (f64, f64) {
        self.empty_caches();
        let [cold, _from_disk, warm] = [(); 3].map(|()| whole_scan(&mut self.driver).rate());
        (cold, warm)
    }

    fn empty_caches(&mut self) {
        assert!(self.grampus.terminate().success());
        fs::remove_dir_all(self.grampus.data_dir().join("cache")).expect("a disk cache");
        self.resume();
    }

    /// The rows a second that the store sends to a reader which has nothing else to do.
    fn own_rate(&self, minio: &Minio) -> f64 {
        let folder = temporary_folder();
        let file = folder.path().join("probe");
        fs::write(&file, vec![1; READ_BYTES as usize]).expect("room for a file");
        minio.upload(&file, "probe");
        let (reads, start) =
            ((self.plan.rows * ROW_FILE_BYTES).div_ceil(READ_BYTES), Instant::now());
        Minio::download(&self.link.port, "probe", reads, READS_AT_ONCE);
        (reads * READ_BYTES / ROW_FILE_BYTES) as f64 / start.elapsed().as_secs_f64()
    }

    /// The cache is full of reads already.
    fn full_memory(&mut self) {
        let limit = self.fill_memstores();
        self.driver.run("load", self.plan.measured / 2);
        self.figures.push(Figure::mebibytes("full: the two budgets", 2 * limit));
        let peak_bytes = self.grampus.process().usage().peak_memory_bytes();
        self.figures.push(Figure::mebibytes("full: peak memory", peak_bytes));
    }

    /// Holds the bucket up until a load has filled the MemStores, and gives their size.
    fn fill_memstores(&mut self) -> u64 {
        let Self { plan, link, driver, grampus, .. } = self;
        let http = &grampus.ports().http;
        let limit = http.metric("grampus_memstore_limit_bytes");
        thread::scope(|scope| {
            let held = link.hold();
            let watcher = scope.spawn(|| {
                let is_full = || http.metric("grampus_memstore_size_bytes") >= limit;
                wait_for("full MemStores", || is_full().then_some(()));
                drop(held);
            });
            while !watcher.is_finished() {
                driver.run("load", plan.measured / 8);
            }
        });
        limit as u64
    }
}
