//! One entry of a store: opens its file, loads its blocks, and names it in every error.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use grampus_env::BucketError;
use grampus_hfile::{Block, BlockHandle, BlockKind, BloomChunk, BloomFilter, Metadata};
use grampus_model::cluster::StoreEntry;
use grampus_model::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use super::read_ahead::ReadAhead;
use super::shortcut::Shortcut;
use super::storage::Interest;
use super::survey::CACHED;
use super::{FileId, ReadOptions, Storage};

/// The rows of a file that belong to a store. This keeps nothing of the file: the caches do.
pub struct StoreFile {
    pub(super) storage: Arc<Storage>,
    pub(super) id: FileId,
    pub(super) entry: StoreEntry,
    /// Once it is measured: the entry's size, if the file has rows outside its range.
    pub(super) cut_bytes: OnceLock<Option<u64>>,
    metadata: Shortcut<Metadata>,
    /// To the Bloom filter, if that has one chunk.
    only_chunk: Shortcut<BloomChunk>,
    /// The first windows of a run that is expected.
    pub(super) anticipated: Mutex<Option<Box<ReadAhead>>>,
}

impl Drop for StoreFile {
    fn drop(&mut self) {
        self.storage.entry_dropped(self.id);
    }
}

impl StoreFile {
    pub(super) fn new(storage: Arc<Storage>, id: FileId, entry: StoreEntry) -> Self {
        let (cut_bytes, metadata, only_chunk, anticipated) = Default::default();
        Self { storage, id, entry, cut_bytes, metadata, only_chunk, anticipated }
    }

    /// What the catalog says about it.
    #[inline]
    pub fn entry(&self) -> &StoreEntry {
        &self.entry
    }

    /// The size of its cells before compression: the entry's share of the file's.
    pub fn uncompressed_bytes(&self) -> u64 {
        let file = &self.entry.file;
        let share = u128::from(file.uncompressed_bytes) * u128::from(self.size_bytes());
        (share / u128::from(file.size_bytes.max(1))) as u64
    }

    /// False if the entry surely has nothing that bears on these columns of `row`, delete markers
    /// included. No qualifiers stand for every column.
    pub async fn may_contain(&self, row: &[u8], qualifiers: &[Bytes]) -> Result<bool> {
        if !self.entry.range.contains(row) {
            return Ok(false);
        }
        // The misses are boxed to keep this future small.
        let metadata = match self.cached_metadata() {
            Some(metadata) => metadata,
            None => Box::pin(self.open()).await?,
        };
        let keys =
            metadata.bloom().and_then(|filter| Some((filter, filter.keys(row, qualifiers)?)));
        let Some((filter, keys)) = keys else {
            let range = metadata.key_range();
            return Ok(range.is_some_and(|(first, last)| first.row <= row && row <= last.row));
        };
        // The filter has no chunk for what is before the first row.
        if metadata.last_key().is_none_or(|last| last.row < row) {
            return Ok(false);
        }
        let mut held: Option<(BlockHandle, Arc<BloomChunk>)> = None;
        for key in keys {
            let Some(handle) = filter.chunk_for(&key) else { continue };
            let same = held.take().filter(|(held, _)| *held == handle).map(|(_, chunk)| chunk);
            let chunk = match same.or_else(|| self.cached_chunk(filter, handle)) {
                None => Box::pin(self.load_block(&metadata, handle, CACHED, None)).await?.bloom(),
                cached => cached,
            };
            match chunk {
                Some(chunk) if !filter.passes(&key, &chunk) => held = Some((handle, chunk)),
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// A timestamp that no value in the file is older than.
    pub async fn earliest_put_timestamp(&self) -> Result<i64> {
        Ok(self.open().await?.earliest_put_timestamp())
    }

    #[inline]
    pub(super) fn cached_metadata(&self) -> Option<Arc<Metadata>> {
        self.metadata.get(|| self.storage.memory.metadata(self.id))
    }

    #[inline]
    fn cached_chunk(&self, filter: &BloomFilter, handle: BlockHandle) -> Option<Arc<BloomChunk>> {
        let search = || self.storage.memory.block(self.id, handle)?.bloom();
        let chunk = if filter.chunks().len() == 1 { self.only_chunk.get(search) } else { search() };
        self.storage.memory_lookups.count(chunk.is_some());
        chunk
    }

    #[inline]
    pub(super) fn cached_block(&self, handle: BlockHandle, options: ReadOptions) -> Option<Block> {
        if options.sequential {
            return self.storage.memory.peek_block(self.id, handle);
        }
        let block = self.storage.memory.block(self.id, handle);
        self.storage.memory_lookups.count(block.is_some());
        block
    }

    pub(super) async fn open(&self) -> Result<Arc<Metadata>> {
        let file = &self.entry.file;
        let range = file.load_on_open_offset..file.size_bytes;
        let parse = |tail: &[u8]| Metadata::parse(tail, file.size_bytes);
        self.storage
            .memory
            .load_metadata(self.id, self.read(range, Interest::Lasting, None, parse))
            .await
    }

    /// Reads a block that the memory cache did not have.
    pub(super) async fn load_block(
        &self,
        metadata: &Metadata,
        handle: BlockHandle,
        options: ReadOptions,
        ahead: Option<&mut ReadAhead>,
    ) -> Result<Block> {
        let is_data = handle.kind == BlockKind::Data;
        let admit = !options.sequential && (options.cache_blocks || !is_data);
        let ahead = ahead.filter(|_| is_data);
        let interest = if admit { Interest::Lasting } else { Interest::None };
        // A long scan's first pass leaves its blocks on the disk, and only a second in memory.
        let is_passing = ahead.as_ref().is_some_and(|ahead| ahead.has_orders());
        let admit = admit && !(is_passing && self.storage.disk.is_some());
        let read =
            self.read(handle.range(), interest, ahead, |bytes| metadata.decode(handle, bytes));
        if admit { self.storage.memory.load_block(self.id, handle, read).await } else { read.await }
    }

    /// Brings a range into the disk cache.
    pub(super) async fn prefetch(&self, range: Range<u64>) -> Result<()> {
        self.read(range, Interest::Passing, None, |_| Ok(())).await
    }

    /// Reads a range and decodes it.
    async fn read<T>(
        &self,
        range: Range<u64>,
        interest: Interest,
        mut ahead: Option<&mut ReadAhead>,
        decode: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let (storage, file) = (&*self.storage, &self.entry.file);
        if range.is_empty() || range.end > file.size_bytes {
            return Err(self.named(&Error::corrupt(format!("it has no bytes {range:?}"))));
        }
        let decoded = match &mut ahead {
            None => decode(&self.fetch(range.clone(), range.end, interest).await?),
            Some(ahead) if let Some(bytes) = ahead.get(&range) => decode(bytes),
            Some(ahead) => decode(&self.read_ahead(range.clone(), interest, ahead).await?),
        };
        let Err(error) = &decoded else { return decoded };

        // Bad bytes must not outlive a repair of the object, and only the bucket's are an error.
        if let Some(ahead) = ahead {
            ahead.discard();
        }
        let Some(disk) = &storage.disk else { return Err(self.named(error)) };
        disk.discard(self.id, range.clone());
        let read = storage.bucket.get_range(&file.name, range).await;
        decode(&read.map_err(|error| self.unreadable(&error))?).map_err(|error| self.named(&error))
    }

    /// Reads a block that is not in the cursor's window, and what is likely to follow it.
    async fn read_ahead(
        &self,
        block: Range<u64>,
        interest: Interest,
        ahead: &mut ReadAhead,
    ) -> Result<Bytes> {
        if let Some(bytes) = ahead.await_ordered(&block).await {
            return Ok(bytes);
        }
        let limit = self.entry.file.load_on_open_offset;
        let plan = ahead.plan(block.clone(), limit, &self.storage.read_ahead);
        let interest = if plan.is_in_run() { interest.ahead() } else { interest };
        let bytes = self.fetch(plan.range.clone(), block.end, interest).await?;
        let start = (block.start - plan.range.start) as usize;
        let wanted = bytes.slice(start..start + (block.end - block.start) as usize);
        ahead.keep(plan, bytes);
        Ok(wanted)
    }

    async fn fetch(&self, range: Range<u64>, needed_end: u64, interest: Interest) -> Result<Bytes> {
        let read = self.storage.read(self.id, &self.entry.file, range, needed_end, interest);
        read.await.map_err(|error| self.unreadable(&error))
    }

    fn named(&self, error: &Error) -> Error {
        let (name, url) = (&self.entry.file.name, self.storage.bucket.url());
        let is_damaged = *error.kind() == ErrorKind::Corrupt;
        let state = if is_damaged { "is damaged" } else { "cannot be read" };
        Error::new(error.kind().clone(), format!("the file {name} in {url} {state}: {error}"))
    }

    fn unreadable(&self, error: &BucketError) -> Error {
        let name = &self.entry.file.name;
        match error {
            BucketError::NotFound(_) => {
                Error::corrupt(format!("the file {name} is missing or cut short: {error}"))
            }
            _ => Error::unavailable(format!("cannot read the file {name}: {error}")),
        }
    }
}
