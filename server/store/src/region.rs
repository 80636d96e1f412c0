//! A region for one epoch: its families, and the state that reads, writes and flushes share.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use grampus_env::Env;
use grampus_model::cluster::{Assignment, Epoch, NONCE_FAMILY, Sequence};
use grampus_model::{
    Error, ErrorKind, FamilySettings, Printable, RegionId, RegionInfo, Result, SplitPolicy,
    TableSettings, check_row_length,
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::memstore::MemStore;
use crate::snapshot::Readers;
use crate::store::{Family, Store};
use crate::storefile::{Storage, StoreFile};
use crate::write::{Writers, nonce_family};

/// What all regions of a server share.
pub struct Engine {
    /// The outside world.
    pub env: Env,
    /// The files and their caches.
    pub storage: Arc<Storage>,
    /// The most that one row, or piece of a row, may take in a result.
    pub max_result_bytes: usize,
    pub(crate) memstore_bytes: AtomicU64,
}

impl Engine {
    /// An engine with no regions yet.
    pub fn new(env: Env, storage: Arc<Storage>, max_result_bytes: usize) -> Arc<Self> {
        Arc::new(Self { env, storage, max_result_bytes, memstore_bytes: AtomicU64::new(0) })
    }

    /// The memory that the MemStores of all regions take.
    pub fn memstore_bytes(&self) -> u64 {
        self.memstore_bytes.load(Relaxed)
    }
}

/// A range of a table's rows, as one server holds it for one epoch.
pub struct Region {
    engine: Arc<Engine>,
    info: RegionInfo,
    id: RegionId,
    epoch: Epoch,
    settings: TableSettings,
    pub(crate) split_policy: SplitPolicy,
    /// By name, with the nonces' family among them.
    families: Vec<Family>,
    is_closed: AtomicBool,
    /// Taken before `readers`, where both are needed.
    pub(crate) writers: Mutex<Writers>,
    pub(crate) readers: Mutex<Readers>,
    pub(crate) rows_unlocked: Notify,
    pub(crate) read_requests: AtomicU64,
    pub(crate) filtered_reads: AtomicU64,
    pub(crate) write_requests: AtomicU64,
}

impl Region {
    /// Opens a region with empty MemStores. This reads nothing.
    pub fn open(engine: &Arc<Engine>, assignment: &Assignment) -> Result<Arc<Self>> {
        let mut families = vec![nonce_family()];
        for schema in &assignment.schema.families {
            let settings = FamilySettings::parse(schema)?;
            families.push(Family { name: schema.name.clone(), settings });
        }
        families.sort_by(|left, right| left.name.cmp(&right.name));
        let stores = families.iter().map(|family| {
            let entries = assignment.entries.iter().filter(|entry| entry.family == family.name);
            let files = entries.map(|entry| engine.storage.file(entry.clone())).collect();
            Store { active: MemStore::new(), frozen: None, files }
        });
        let start = Sequence::start_of(assignment.epoch);
        let (id, mut writers) = (assignment.info.id(), Writers::new(start));
        writers.clock.follow(&engine.env, id, assignment.clock_ms);
        Ok(Arc::new(Self {
            engine: engine.clone(),
            info: assignment.info.clone(),
            id,
            epoch: assignment.epoch,
            settings: TableSettings::parse(&assignment.schema)?,
            split_policy: SplitPolicy::of(&assignment.schema),
            is_closed: AtomicBool::new(false),
            writers: Mutex::new(writers),
            readers: Mutex::new(Readers::new(stores.collect(), start)),
            families,
            rows_unlocked: Notify::new(),
            read_requests: AtomicU64::new(0),
            filtered_reads: AtomicU64::new(0),
            write_requests: AtomicU64::new(0),
        }))
    }

    /// Its table and rows.
    pub fn info(&self) -> &RegionInfo {
        &self.info
    }

    /// Its id.
    pub fn id(&self) -> RegionId {
        self.id
    }

    /// The epoch for which it was opened.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Its table's settings.
    pub fn settings(&self) -> &TableSettings {
        &self.settings
    }

    /// Its families by name, the one that holds nonces included. Other methods name a family by
    /// its index here.
    pub fn families(&self) -> &[Family] {
        &self.families
    }

    /// The families of the table's schema, each with its index.
    pub fn user_families(&self) -> impl Iterator<Item = (usize, &Family)> {
        self.families.iter().enumerate().filter(|(_, family)| family.name != NONCE_FAMILY)
    }

    /// The index of a family of the table's schema.
    pub fn user_family(&self, name: &[u8]) -> Result<usize> {
        self.family_index(name).filter(|_| name != NONCE_FAMILY).ok_or_else(|| {
            let (family, table) = (Printable::brief(name), &self.info.table);
            let message = format!("Column family {family} does not exist in table {table}");
            Error::new(ErrorKind::NoSuchFamily, message)
        })
    }

    /// The files of a family.
    pub fn files(&self, family: usize) -> Vec<Arc<StoreFile>> {
        self.readers.lock().stores[family].files.clone()
    }

    /// The memory that a family's unflushed cells take.
    pub fn memstore_bytes(&self, family: usize) -> u64 {
        self.readers.lock().stores[family].memstores().map(|memstore| memstore.bytes()).sum()
    }

    /// How many rows were read, and how many mutations made.
    pub fn requests(&self) -> (u64, u64) {
        (self.read_requests.load(Relaxed), self.write_requests.load(Relaxed))
    }

    /// How many of the rows that were read gave no cells.
    pub fn filtered_reads(&self) -> u64 {
        self.filtered_reads.load(Relaxed)
    }

    /// Refuses every read and write from now on. What was written can still be flushed.
    pub fn close(&self) {
        let _no_write_is_under_way = self.writers.lock();
        self.is_closed.store(true, SeqCst);
    }

    /// Whether [`Region::close`] was called.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    /// Fails once the region is closed.
    pub fn check_open(&self) -> Result<()> {
        if self.is_closed() {
            let message = format!("region {} of table {} is closed", self.id, self.info.table);
            return Err(Error::new(ErrorKind::NotServingRegion, message));
        }
        Ok(())
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.check_open()?;
        if self.settings().read_only {
            let message = format!("table {} is read only", self.info().table);
            return Err(Error::new(ErrorKind::ReadOnly, message));
        }
        Ok(())
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn env(&self) -> &Env {
        &self.engine.env
    }

    pub(crate) fn family_index(&self, name: &[u8]) -> Option<usize> {
        self.families.binary_search_by(|family| family.name[..].cmp(name)).ok()
    }

    pub(crate) fn check_row(&self, row: &[u8]) -> Result<()> {
        check_row_length(row)?;
        if row.is_empty() {
            return Err(Error::invalid("a row key cannot be empty"));
        }
        if !self.info.range.contains(row) {
            let message = format!("row {} is not in region {}", Printable(row), self.id);
            return Err(Error::new(ErrorKind::WrongRegion, message));
        }
        Ok(())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.engine.memstore_bytes.fetch_sub(self.backlog().bytes(), Relaxed);
    }
}
