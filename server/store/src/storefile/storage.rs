//! What all the files of a server share: the bucket and the caches.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use grampus_env::{Bucket, BucketError, Env, HashMap};
use grampus_model::cluster::{FileInfo, StoreEntry};
use grampus_model::{Eviction, FamilySettings, Result};
use parking_lot::Mutex;

use super::disk_cache::{DiskCache, PART_BYTES};
use super::memory_cache::MemoryCache;
use super::read_ahead::Budget;
use super::{FileId, FileWriter, StoreFile, WriteOptions};

/// The caps of the caches.
#[derive(Clone, Debug)]
pub struct CacheOptions {
    /// For decoded blocks of all kinds and the metadata of open files. Cursors that read ahead
    /// share another eighth of this, and at least 2 MiB and at most 128 MiB.
    pub memory_bytes: u64,
    /// The disk cache. There is none for a bucket that is itself on the local disk.
    pub disk: Option<DiskCacheOptions>,
}

/// Where the disk cache is, and its cap.
#[derive(Clone, Debug)]
pub struct DiskCacheOptions {
    /// A directory of its own, which may be emptied whenever no server runs.
    pub directory: PathBuf,
    /// The most that its files take.
    pub bytes: u64,
}

/// What the caches hold now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheUsage {
    /// In memory.
    pub memory_bytes: u64,
    /// On the disk.
    pub disk_bytes: u64,
}

/// How often a cache had what was looked for, and how often not.
#[derive(Debug, Default)]
pub struct Lookups([AtomicU64; 2]);

impl Lookups {
    #[inline]
    pub(super) fn count(&self, is_hit: bool) {
        self.0[usize::from(!is_hit)].fetch_add(1, Relaxed);
    }

    /// The hits and the misses so far.
    pub fn read(&self) -> [u64; 2] {
        self.0.each_ref().map(|count| count.load(Relaxed))
    }
}

/// What a read says about the bytes that the disk cache should keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    /// It keeps nothing new.
    None,
    /// It keeps what it lacked, as far as that displaces nothing that is hot.
    Passing,
    /// The same, and what it had becomes hot.
    Lasting,
}

impl Interest {
    /// That of a cursor which reads ahead.
    pub fn ahead(self) -> Self {
        if self == Self::None { self } else { Self::Passing }
    }
}

/// The files in the bucket, seen through the caches.
pub struct Storage {
    /// Of blocks in the memory cache.
    pub memory_lookups: Lookups,
    /// Of ranges in the disk cache.
    pub disk_lookups: Lookups,
    pub(super) env: Env,
    pub(super) bucket: Arc<dyn Bucket>,
    pub(super) memory: MemoryCache,
    pub(super) disk: Option<DiskCache>,
    pub(super) read_ahead: Arc<Budget>,
    /// How many [`StoreFile`]s there are of each file.
    entry_counts: Mutex<HashMap<FileId, usize>>,
}

impl Storage {
    /// Sets up the caches. If the disk cache cannot be opened, this warns and does without.
    pub async fn open(
        env: &Env,
        bucket: Arc<dyn Bucket>,
        options: CacheOptions,
    ) -> Result<Arc<Self>> {
        let mut disk = None;
        if let Some(options) = options.disk.filter(|disk| disk.bytes > 0 && !bucket.is_local()) {
            let opened = DiskCache::open(env, &options).await;
            disk = opened.inspect_err(|error| tracing::warn!("no disk cache: {error}")).ok();
        }
        Ok(Arc::new(Self {
            memory_lookups: Lookups::default(),
            disk_lookups: Lookups::default(),
            env: env.clone(),
            bucket,
            memory: MemoryCache::new(options.memory_bytes)?,
            disk,
            read_ahead: Budget::for_cache(options.memory_bytes),
            entry_counts: Mutex::default(),
        }))
    }

    /// The file of an entry. It is opened when it is first read.
    pub fn file(self: &Arc<Self>, entry: StoreEntry) -> Arc<StoreFile> {
        let id = FileId::of(&entry.file.name);
        self.memory.remember(id);
        *self.entry_counts.lock().entry(id).or_default() += 1;
        Arc::new(StoreFile::new(self.clone(), id, entry))
    }

    /// Takes the blocks of these files out of the memory cache.
    pub fn evict_blocks(&self, files: &[Arc<StoreFile>]) -> Eviction {
        self.memory.evict_blocks(&files.iter().map(|file| file.id).collect())
    }

    pub(super) fn entry_dropped(&self, id: FileId) {
        let mut counts = self.entry_counts.lock();
        if let Some(count) = counts.remove(&id).filter(|count| *count > 1) {
            counts.insert(id, count - 1);
        }
    }

    /// Starts a file. The caches go by name, so none may be used twice, even after a failure.
    pub async fn writer(
        self: &Arc<Self>,
        name: Arc<str>,
        settings: &FamilySettings,
        options: WriteOptions,
    ) -> Result<FileWriter> {
        FileWriter::start(self.clone(), name, settings, options).await
    }

    /// Frees a file's share of the caches. Whoever still reads the file gets the same answers.
    pub fn forget(&self, file: &FileInfo) {
        self.evict(FileId::of(&file.name), file.size_bytes);
    }

    /// Forgets a file, unless this server has an entry of it, as the other half of a split may.
    pub fn forget_unless_used(&self, file: &FileInfo) {
        if !self.entry_counts.lock().contains_key(&FileId::of(&file.name)) {
            self.forget(file);
        }
    }

    /// What the caches hold now.
    pub fn usage(&self) -> CacheUsage {
        let disk_bytes = self.disk.as_ref().map_or(0, DiskCache::used_bytes);
        CacheUsage { memory_bytes: self.memory.used_bytes(), disk_bytes }
    }

    /// Looks through the memory cache. The answer gives a file's share of it, once for each file.
    pub fn survey_memory(&self) -> impl FnMut(&StoreFile) -> u64 + use<> {
        let mut files = self.memory.bytes_by_file();
        move |file| files.remove(&file.id).unwrap_or(0)
    }

    pub(super) fn evict(&self, id: FileId, size_bytes: u64) {
        self.memory.forget(id, size_bytes);
        if let Some(disk) = &self.disk {
            disk.discard(id, 0..size_bytes);
        }
    }

    /// Whether a read at `offset` would wait for a distant bucket.
    pub(super) fn is_far(&self, id: FileId, offset: u64) -> bool {
        !self.bucket.is_local() && !self.disk.as_ref().is_some_and(|disk| disk.has(id, offset))
    }

    /// A range that lies within a file: from the disk cache as far as it goes, and then from one
    /// request to the bucket. There is no request for what lies beyond `needed_end` alone, so the
    /// answer may end early.
    pub(super) async fn read(
        &self,
        id: FileId,
        file: &FileInfo,
        range: Range<u64>,
        needed_end: u64,
        interest: Interest,
    ) -> Result<Bytes, BucketError> {
        let Some(disk) = &self.disk else { return self.bucket.get_range(&file.name, range).await };
        let mut bytes = disk.read(id, range.clone(), interest == Interest::Lasting).await;
        let rest = range.start + bytes.len() as u64..range.end;
        self.disk_lookups.count(rest.start >= needed_end);
        if rest.start < needed_end {
            let admit = interest != Interest::None;
            let grain = if admit { PART_BYTES as u64 } else { 1 };
            let start = rest.start - rest.start % grain;
            let end = rest.end.next_multiple_of(grain).min(file.size_bytes);
            let fetched = self.bucket.get_range(&file.name, start..end).await?;
            if admit {
                disk.write(id, start, &fetched);
            }
            let wanted = (rest.start - start) as usize..(rest.end - start) as usize;
            if bytes.is_empty() {
                return Ok(fetched.slice(wanted));
            }
            bytes.extend_from_slice(&fetched[wanted]);
        }
        Ok(bytes.into())
    }
}
