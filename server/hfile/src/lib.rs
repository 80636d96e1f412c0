//! Reads and writes HFile v3, as `docs/formats/hfile.md` describes it.
//!
//! A [`Writer`] turns cells into bytes. [`Metadata`] opens a file from one read of its end, and
//! decodes the blocks for which a [`Cursor`] or a [`BloomFilter`] asks. A [`Reader`] joins them for a
//! single pass.
//!
//! This crate does no I/O. It must never panic on a file's bytes, nor trust a size or a cell before
//! its checksum has passed.

mod block;
mod bloom;
mod checker;
mod codec;
mod cursor;
mod data;
mod directory;
mod encoding;
mod frame;
mod index;
mod input;
mod metadata;
mod properties;
mod reader;
mod summary;
mod tag_dictionary;
mod target;
mod trailer;
mod writer;

pub use block::{Block, WrittenBlock};
pub use bloom::{BloomChunk, BloomFilter, BloomKey};
pub use checker::Checker;
pub use cursor::Cursor;
pub use data::{CACHE_LINE_BYTES, DataBlock, PlainCells};
pub use frame::{BlockHandle, BlockKind, crc32c};
pub use index::IndexBlock;
pub use metadata::{Description, Metadata};
pub use properties::Properties;
pub use reader::{Reader, Source};
pub use summary::Summary;
pub use target::{SavedTarget, Target};
pub use trailer::{TRAILER_BYTES, load_on_open_offset};
pub use writer::{Finished, INDEX_BLOCK_BYTES, Output, Writer, WriterOptions};

/// The version of what Grampus adds to HFile v3. A file with a higher one is refused.
pub const FORMAT_VERSION: u32 = 1;
