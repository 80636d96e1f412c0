//! StoreFiles: HFiles in the bucket, read through a memory cache and a disk cache.
//!
//! A server has one [`Storage`]. It gives a [`StoreFile`] for each entry of a store, which a
//! [`FileCursor`] reads, and a [`FileWriter`] for each flush and compaction.
//!
//! Files never change, so the caches need no invalidation. A fault in a cache is a miss. A damaged
//! or missing object is `Corrupt` and an outage is `Unavailable`, and both name the file.

mod cursor;
mod disk_cache;
mod disk_slots;
mod file;
mod memory_cache;
mod orders;
mod read_ahead;
mod shortcut;
mod storage;
mod survey;
mod warm;
mod writer;

pub use cursor::{FileCursor, ReadOptions};
pub use file::StoreFile;
pub use storage::{CacheOptions, CacheUsage, DiskCacheOptions, Lookups, Storage};
pub use writer::{FileWriter, WriteOptions};

/// Stands for a file's name in the caches. Entries that share a file share it, and so do the runs
/// of a server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct FileId(u128);

impl FileId {
    fn of(name: &str) -> Self {
        Self(u128::from_be_bytes(md5::compute(name).0))
    }
}
