//! Parts of files, as the bucket stores them, on the local disk.
//!
//! One file is an array of slots, each for one part. Every page of a slot ends in a check that
//! covers its bytes and says which page of which file they are. So a page that is damaged, stale,
//! torn by a crash or overwritten during a read is a miss, and nothing needs a sync or a lock.
//! A second file lists each slot's part. It is only a hint, by which a restart finds them again.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use grampus_env::{Env, File};
use grampus_hfile::crc32c;
use parking_lot::Mutex;

use super::disk_slots::{Part, Slots};
use super::{DiskCacheOptions, FileId};

const SLOTS_FILE: &str = "slots-v1";
const LIST_FILE: &str = "list-v1";
const PAGE_BYTES: usize = 4096;
const CHECK_BYTES: usize = 8;
const PAGE_CONTENT_BYTES: usize = PAGE_BYTES - CHECK_BYTES;
const PAGES_PER_SLOT: usize = 64;
const SLOT_BYTES: u64 = (PAGES_PER_SLOT * PAGE_BYTES) as u64;
/// How much of a file one slot holds. A miss fetches whole parts.
pub const PART_BYTES: usize = PAGES_PER_SLOT * PAGE_CONTENT_BYTES;
/// A file's id and a part's number.
const RECORD_BYTES: usize = 24;
/// After a write fails, the cache reuses the space that it has for this long.
const GROWTH_PAUSE: Duration = Duration::from_secs(60);

pub struct DiskCache {
    env: Env,
    slots_file: Arc<dyn File>,
    list_file: Arc<dyn File>,
    max_slots: usize,
    slots: Mutex<Slots>,
    paused_until: Mutex<Duration>,
}

impl DiskCache {
    pub async fn open(env: &Env, options: &DiskCacheOptions) -> io::Result<Self> {
        let max_slots = options.bytes / (SLOT_BYTES + RECORD_BYTES as u64);
        env.disk().create_directory(&options.directory).await?;
        let slots_file =
            open_file(env, &options.directory.join(SLOTS_FILE), max_slots * SLOT_BYTES).await?;
        let list_bytes = slots_file.size().await?.div_ceil(SLOT_BYTES) * RECORD_BYTES as u64;
        // The log is on the same disk, and the cache never gives space back.
        let free_bytes = env.disk().free_bytes(&options.directory).await?;
        let max_slots =
            max_slots.min(free_bytes.saturating_add(slots_file.size().await?) / 2 / SLOT_BYTES);
        let list_file = open_file(env, &options.directory.join(LIST_FILE), list_bytes).await?;
        let list = list_file.read_at(0, list_file.size().await? as usize).await?;
        let mut slots = Slots::default();
        list.chunks_exact(RECORD_BYTES).for_each(|record| slots.restore(decode_record(record)));
        Ok(Self {
            env: env.clone(),
            slots_file,
            list_file,
            max_slots: max_slots as usize,
            slots: Mutex::new(slots),
            paused_until: Mutex::default(),
        })
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.max_slots as u64 * SLOT_BYTES
    }

    pub fn used_bytes(&self) -> u64 {
        self.slots.lock().used() as u64 * SLOT_BYTES
    }

    /// Whether it seems to have the byte at `offset`.
    pub fn has(&self, file: FileId, offset: u64) -> bool {
        self.slots.lock().find(Part { file, number: offset / PART_BYTES as u64 }).is_some()
    }

    /// As much of the start of `range` as the cache has, in a buffer with room for all of it.
    /// With `is_use`, what it finds becomes hot.
    pub async fn read(&self, file: FileId, range: Range<u64>, is_use: bool) -> Vec<u8> {
        let mut output = Vec::with_capacity((range.end - range.start) as usize);
        for part in parts(file, &range) {
            let place = {
                let mut slots = self.slots.lock();
                let Some(place) = slots.find(part) else { break };
                if is_use {
                    slots.note_use(place, self.max_slots);
                }
                place
            };
            let base = part.number * PART_BYTES as u64;
            let start = range.start.saturating_sub(base) as usize;
            let end = PART_BYTES.min((range.end - base) as usize);
            if let Err(error) = self.read_part(part, place, start..end, &mut output).await {
                tracing::debug!("the disk cache drops a part: {error}");
                self.slots.lock().release(part);
                break;
            }
        }
        output
    }

    async fn read_part(
        &self,
        part: Part,
        place: usize,
        range: Range<usize>,
        output: &mut Vec<u8>,
    ) -> io::Result<()> {
        let pages = range.start / PAGE_CONTENT_BYTES..range.end.div_ceil(PAGE_CONTENT_BYTES);
        let offset = place as u64 * SLOT_BYTES + (pages.start * PAGE_BYTES) as u64;
        let stored = self.slots_file.read_at(offset, pages.len() * PAGE_BYTES).await?;
        for (page, bytes) in pages.zip(stored.chunks_exact(PAGE_BYTES)) {
            let (content, stored_check) = bytes.split_at(PAGE_CONTENT_BYTES);
            if stored_check != check(part, page, content) {
                return Err(io::Error::other("a page fails its check"));
            }
            let base = page * PAGE_CONTENT_BYTES;
            let end = PAGE_CONTENT_BYTES.min(range.end - base);
            output.extend_from_slice(&content[range.start.saturating_sub(base)..end]);
        }
        Ok(())
    }

    /// Keeps bytes of a file, if it can. They start with a part, and end with one or with the file.
    pub fn write(&self, file: FileId, offset: u64, bytes: &[u8]) {
        let range = offset..offset + bytes.len() as u64;
        for (part, content) in parts(file, &range).zip(bytes.chunks(PART_BYTES)) {
            let now = self.env.monotonic();
            let limit = if now < *self.paused_until.lock() { 0 } else { self.max_slots };
            let Some(place) = self.slots.lock().assign(part, limit) else { continue };
            if let Err(error) = self.write_part(part, place, content) {
                self.slots.lock().abandon(part);
                if limit > 0 {
                    tracing::warn!("the disk cache cannot write: {error}");
                    *self.paused_until.lock() = now + GROWTH_PAUSE;
                }
            }
        }
    }

    fn write_part(&self, part: Part, place: usize, content: &[u8]) -> io::Result<()> {
        let mut pages = Vec::with_capacity(content.len().div_ceil(PAGE_CONTENT_BYTES) * PAGE_BYTES);
        for (page, content) in content.chunks(PAGE_CONTENT_BYTES).enumerate() {
            let start = pages.len();
            pages.extend_from_slice(content);
            pages.resize(start + PAGE_CONTENT_BYTES, 0);
            pages.extend_from_slice(&check(part, page, &pages[start..]));
        }
        self.slots_file.write_at(place as u64 * SLOT_BYTES, &pages)?;
        let record = [&part.file.0.to_be_bytes()[..], &part.number.to_be_bytes()].concat();
        self.list_file.write_at((place * RECORD_BYTES) as u64, &record)
    }

    /// Drops the parts that hold any of `range`.
    pub fn discard(&self, file: FileId, range: Range<u64>) {
        let mut slots = self.slots.lock();
        parts(file, &range).for_each(|part| slots.release(part));
    }
}

/// Opens a file, or starts it afresh if it is missing or too large, as after a cut in the cap.
async fn open_file(env: &Env, path: &Path, max_bytes: u64) -> io::Result<Arc<dyn File>> {
    match env.disk().open(path).await {
        Ok(file) if file.size().await? <= max_bytes => Ok(file),
        _ => env.disk().create(path).await,
    }
}

fn decode_record(record: &[u8]) -> Option<Part> {
    let (file, number) = record.split_first_chunk()?;
    let file = FileId(u128::from_be_bytes(*file));
    (file.0 != 0).then_some(Part { file, number: u64::from_be_bytes(number.try_into().ok()?) })
}

fn parts(file: FileId, range: &Range<u64>) -> impl Iterator<Item = Part> + use<> {
    let numbers = range.start / PART_BYTES as u64..range.end.div_ceil(PART_BYTES as u64);
    numbers.map(move |number| Part { file, number })
}

/// A sound page of any other place gives another value.
fn check(part: Part, page: usize, content: &[u8]) -> [u8; CHECK_BYTES] {
    let page_of_file = part.number * PAGES_PER_SLOT as u64 + page as u64;
    ((part.file.0 as u64).wrapping_add(page_of_file) ^ u64::from(crc32c(content))).to_be_bytes()
}
