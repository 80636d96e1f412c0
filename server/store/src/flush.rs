//! Flushes: the MemStores of all families are frozen together, written to files, and replaced.
//!
//! The caller commits the files to the catalog between [`Region::write_flush`] and
//! [`Region::finish_flush`], and runs one flush of a region at a time.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::join_all;
use grampus_model::Result;
use grampus_model::cluster::{LogPosition, Sequence, StoreEntry};

use crate::memstore::{Flushed, MemStore, MemStoreCursor};
use crate::merge::Source;
use crate::retention::Scope;
use crate::rewrite::Rewrite;
use crate::storefile::ReadOptions;
use crate::{Region, RegionLog};

/// The writes that one flush takes.
#[derive(Clone, Copy, Debug)]
pub struct Generation {
    /// The memory that they take.
    pub bytes: u64,
    /// The size of their cells alone.
    pub cell_bytes: u64,
    /// When the first was made, on the monotonic clock.
    pub since: Duration,
    /// Where the first that was logged lies in the log.
    pub first_position: Option<LogPosition>,
}

/// What a region has not flushed yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// What the next flush will take.
    pub active: Option<Generation>,
    /// What a flush has taken and not finished, with the last sequence number in it.
    pub frozen: Option<(Generation, Sequence)>,
}

impl Backlog {
    /// The generations, oldest first.
    pub fn generations(&self) -> impl Iterator<Item = Generation> {
        self.frozen.map(|(generation, _)| generation).into_iter().chain(self.active)
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.generations().map(|generation| generation.bytes).sum()
    }

    /// The first place in the log that it needs.
    pub fn first_position(&self) -> Option<LogPosition> {
        self.generations().find_map(|generation| generation.first_position)
    }
}

impl Region {
    /// What the region has not flushed yet.
    pub fn backlog(&self) -> Backlog {
        self.writers.lock().backlog
    }

    /// Calls `action` if the region has nothing to flush, and lets no write in meanwhile.
    pub fn if_flushed(&self, action: impl FnOnce()) {
        let writers = self.writers.lock();
        if writers.backlog.generations().next().is_none() {
            action();
        }
    }

    /// The last sequence number that was given out.
    pub fn last_sequence(&self) -> Sequence {
        self.writers.lock().last_sequence
    }

    /// No write so far has been given a later time, in this epoch or an earlier one.
    pub fn clock_ms(&self) -> i64 {
        self.writers.lock().last_ms()
    }

    /// Freezes the MemStores and adds their files to `entries`, at most one for each family. With
    /// them, the region's files hold every write up to the sequence number that this returns.
    ///
    /// After an error, call it again with the same `entries`: it goes on where it stopped, and
    /// leaves later writes to the next flush. With `warm_memory`, the new blocks enter the cache.
    /// Every so often, `written` is told about how much more of their memory has gone out.
    pub async fn write_flush(
        &self,
        log: &impl RegionLog,
        warm_memory: bool,
        entries: &mut Vec<StoreEntry>,
        written: impl Fn(u64),
    ) -> Result<Sequence> {
        let flushed_through = self.freeze();
        self.publish(log).await?;
        let (stores, oldest_read_point) = {
            let readers = self.readers.lock();
            let behind = Some(readers.oldest_read_point()).filter(|point| *point < flushed_through);
            (readers.stores.clone(), behind.unwrap_or(Sequence::MAX))
        };
        let memory_per_byte = self
            .backlog()
            .frozen
            .map_or(0.0, |(generation, _)| generation.bytes as f64 / generation.cell_bytes as f64);
        let pace = |bytes| {
            written((bytes as f64 * memory_per_byte) as u64);
            async { Ok(()) }
        };
        let mut rewrites = Vec::new();
        for (family, store) in stores.iter().enumerate() {
            let is_written =
                entries.iter().any(|entry| entry.family == self.families()[family].name);
            let Some(frozen) =
                store.frozen.clone().filter(|frozen| !is_written && !frozen.is_empty())
            else {
                continue;
            };
            let options = ReadOptions { cache_blocks: false, sequential: true };
            let sources = vec![Source::Memory(MemStoreCursor::new(frozen, false), options)];
            let rewrite =
                Rewrite { family, sources, scope: Scope::Part, oldest_read_point, warm_memory };
            rewrites.push(self.rewrite(rewrite, pace));
        }
        // Side by side, as a region that moves is paused for its last flush.
        let results = join_all(rewrites).await;
        entries.extend(results.iter().flatten().flatten().cloned());
        results.into_iter().find_map(Result::err).map_or(Ok(flushed_through), Err)
    }

    /// Puts the files of a flush in place of its MemStores, and frees their memory.
    pub fn finish_flush(&self, entries: &[StoreEntry]) {
        let mut retired = Vec::new();
        self.readers.lock().change_stores(|stores| {
            for (store, family) in stores.iter_mut().zip(self.families()) {
                let entry = entries.iter().find(|entry| entry.family == family.name);
                let file = entry.map(|entry| self.engine().storage.file(entry.clone()));
                store.files.extend(file.clone());
                retired.extend(store.frozen.take().map(|frozen| (frozen, Flushed(file))));
            }
        });
        retired.into_iter().for_each(|(memstore, flushed)| memstore.retire(flushed));
        let mut writers = self.writers.lock();
        // Or a region that has no more writes would keep the rows of its last deletes.
        writers.advance_clock(self.env());
        if let Some((generation, _)) = writers.backlog.frozen.take() {
            self.engine().memstore_bytes.fetch_sub(generation.bytes, Relaxed);
        }
    }

    /// The last sequence number in the frozen MemStores.
    fn freeze(&self) -> Sequence {
        let mut writers = self.writers.lock();
        if writers.backlog.frozen.is_none()
            && let Some(active) = writers.backlog.active.take()
        {
            writers.backlog.frozen = Some((active, writers.last_sequence));
            self.readers.lock().change_stores(|stores| {
                for store in stores {
                    store.frozen = Some(std::mem::replace(&mut store.active, MemStore::new()));
                }
            });
        }
        writers.backlog.frozen.map_or(writers.last_sequence, |(_, last_sequence)| last_sequence)
    }
}
