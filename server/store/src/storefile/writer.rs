//! Streams a new file to the bucket, through the caches.

use std::mem;
use std::sync::Arc;

use bytes::Bytes;
use grampus_env::{BucketError, Upload};
use grampus_hfile::{Metadata, Writer, WriterOptions, WrittenBlock};
use grampus_model::cluster::{FileInfo, Sequence};
use grampus_model::{Cell, Error, ErrorKind, FamilySettings, Result};

use super::disk_cache::PART_BYTES;
use super::{FileId, Storage};

/// What a file is written for.
#[derive(Clone, Copy, Debug)]
pub struct WriteOptions {
    /// Whether a major compaction writes it.
    pub is_major: bool,
    /// Whether its blocks enter the memory cache, as far as there is free room.
    pub warm_memory: bool,
}

/// A file being written. It appears in the bucket when it is finished, and never if it is dropped.
pub struct FileWriter {
    writer: Writer,
    upload: Box<dyn Upload>,
    sink: Sink,
    /// Set while bytes are on their way, so it stays set if they were lost.
    is_broken: bool,
    uncompressed_bytes: u64,
    major_compaction_ms: Option<i64>,
}

impl FileWriter {
    pub(super) async fn start(
        storage: Arc<Storage>,
        name: Arc<str>,
        settings: &FamilySettings,
        options: WriteOptions,
    ) -> Result<Self> {
        let upload =
            storage.bucket.upload(&name).await.map_err(|error| unwritten(&name, &error))?;
        let created_ms = storage.env.now_ms();
        let writer = Writer::new(WriterOptions::of_family(settings, options.is_major, created_ms));
        let (id, warm_memory) = (FileId::of(&name), options.warm_memory);
        let sink = Sink { storage, name, id, warm_memory, offset: 0, evict_bytes: 0 };
        let major_compaction_ms = options.is_major.then_some(created_ms);
        Ok(Self {
            writer,
            upload,
            sink,
            is_broken: false,
            uncompressed_bytes: 0,
            major_compaction_ms,
        })
    }

    /// Adds a cell, in key order, and of equal keys the higher sequence number first. True when a
    /// block was finished: the caller must then [drain](Self::drain), or memory grows.
    #[inline]
    pub fn append(&mut self, cell: Cell<'_>, sequence: Sequence) -> bool {
        self.uncompressed_bytes += cell.bytes().len() as u64;
        self.writer.append(cell, sequence)
    }

    /// Sends on what is ready, and lets other tasks run. After an error, drop the writer.
    pub async fn drain(&mut self) -> Result<()> {
        self.check_unbroken()?;
        self.is_broken = true;
        let output = self.writer.output()?;
        self.sink.warm(mem::take(output.blocks))?;
        let whole_parts_bytes = output.bytes.len() - output.bytes.len() % PART_BYTES;
        if whole_parts_bytes > 0 {
            let rest = output.bytes.split_off(whole_parts_bytes);
            self.sink.send(&mut *self.upload, mem::replace(output.bytes, rest).into()).await?;
        }
        self.is_broken = false;
        self.sink.storage.env.yield_now().await;
        Ok(())
    }

    /// About how large the file would be if it ended now.
    pub fn size_bytes(&self) -> u64 {
        self.writer.size_bytes()
    }

    /// Makes the file durable. `None`, and no object, if it has no cell.
    pub async fn finish(self) -> Result<Option<FileInfo>> {
        self.check_unbroken()?;
        let Self { writer, mut upload, mut sink, .. } = self;
        let Some(end) = writer.finish()? else { return Ok(None) };
        // A file that could not be opened must never reach the catalog.
        let metadata = Metadata::parse(&end.bytes, end.size_bytes)?;
        sink.warm(end.blocks)?;
        sink.send(&mut *upload, end.bytes.into()).await?;
        upload.finish().await.map_err(|error| unwritten(&sink.name, &error))?;
        if sink.warm_memory && sink.storage.memory.has_room(metadata.memory_bytes()) {
            sink.storage.memory.insert_metadata(sink.id, metadata);
        }
        sink.evict_bytes = 0;
        Ok(Some(FileInfo {
            name: sink.name.clone(),
            size_bytes: end.size_bytes,
            load_on_open_offset: end.load_on_open_offset,
            max_sequence: end.summary.max_sequence,
            min_timestamp: end.summary.min_timestamp,
            max_timestamp: end.summary.max_timestamp,
            uncompressed_bytes: self.uncompressed_bytes,
            major_compaction_ms: self.major_compaction_ms,
        }))
    }

    fn check_unbroken(&self) -> Result<()> {
        if self.is_broken {
            let message = format!("the file {} is written after a failure", self.sink.name);
            return Err(Error::new(ErrorKind::Internal, message));
        }
        Ok(())
    }
}

/// Where the output goes. It takes an unfinished file out of the caches again.
struct Sink {
    storage: Arc<Storage>,
    name: Arc<str>,
    id: FileId,
    warm_memory: bool,
    /// How much was sent.
    offset: u64,
    /// How much of the file is to leave the caches when this is dropped.
    evict_bytes: u64,
}

impl Sink {
    fn warm(&mut self, blocks: Vec<WrittenBlock>) -> Result<()> {
        for block in blocks {
            if self.warm_memory && self.storage.memory.has_room(block.plain_bytes()) {
                let handle = block.handle();
                self.evict_bytes = self.evict_bytes.max(handle.range().end);
                self.storage.memory.insert_block(self.id, handle, block.decode()?);
            }
        }
        Ok(())
    }

    async fn send(&mut self, upload: &mut dyn Upload, bytes: Bytes) -> Result<()> {
        if let Some(disk) = &self.storage.disk {
            disk.write(self.id, self.offset, &bytes);
        }
        self.offset += bytes.len() as u64;
        self.evict_bytes = self.evict_bytes.max(self.offset);
        upload.write(bytes).await.map_err(|error| unwritten(&self.name, &error))
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        if self.evict_bytes > 0 {
            self.storage.evict(self.id, self.evict_bytes);
        }
    }
}

fn unwritten(name: &str, error: &BucketError) -> Error {
    Error::unavailable(format!("cannot write the file {name}: {error}"))
}
