//! Hadoop's compression, which HBase applies to cell blocks and to the blocks of files alike.
//!
//! Gzip is one plain stream. The other codecs use *block framing*: groups of a plain length and then
//! chunks, each after its compressed length.

use std::io::{self, Write};

use grampus_model::Compression;

/// Java's decompressors fail on a chunk that outgrows their buffer of 256 KiB.
const CHUNK_BYTES: usize = 128 << 10;

/// A codec, with the state that it reuses from block to block.
#[allow(missing_docs, reason = "the names of the codecs")]
pub enum Compressor {
    None,
    Gzip,
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    /// A compressor that has compressed nothing.
    pub fn new(compression: Compression) -> Self {
        match compression {
            Compression::None => Self::None,
            Compression::Gzip => Self::Gzip,
            Compression::Snappy => Self::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Lz4 => Self::Lz4,
            Compression::Zstd => Self::Zstd(zstd::bulk::Compressor::default()),
        }
    }

    /// Appends the compressed form of `plain`.
    pub fn compress(&mut self, plain: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::None => output.write_all(plain),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(output, Default::default());
                encoder.write_all(plain)?;
                encoder.try_finish()
            }
            Self::Snappy(encoder) => frame(plain, output, |chunk| Ok(encoder.compress_vec(chunk)?)),
            Self::Lz4 => frame(plain, output, |chunk| Ok(lz4_flex::block::compress(chunk))),
            Self::Zstd(encoder) => frame(plain, output, |chunk| encoder.compress(chunk)),
        }
    }
}

fn frame(
    plain: &[u8],
    output: &mut Vec<u8>,
    mut compress: impl FnMut(&[u8]) -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    output.extend_from_slice(&(plain.len() as u32).to_be_bytes());
    for chunk in plain.chunks(CHUNK_BYTES) {
        let compressed = compress(chunk)?;
        output.extend_from_slice(&(compressed.len() as u32).to_be_bytes());
        output.extend_from_slice(&compressed);
    }
    Ok(())
}

/// What `stored` holds in Hadoop's block framing. `None` if it is malformed, if it holds more than
/// `max_bytes`, or if the codec has no such framing.
pub fn unframe(compression: Compression, stored: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
    unframe_with(stored, max_bytes, |chunk, room| match compression {
        Compression::Snappy => snap::raw::Decoder::new().decompress(chunk, room).ok(),
        Compression::Lz4 => lz4_flex::block::decompress_into(chunk, room).ok(),
        Compression::Zstd => zstd::bulk::decompress_to_buffer(chunk, room).ok(),
        Compression::None | Compression::Gzip => None,
    })
}

/// The same for any codec: `fill` decompresses a chunk into the start of a buffer, and says how far.
pub fn unframe_with(
    mut stored: &[u8],
    max_bytes: usize,
    fill: impl Fn(&[u8], &mut [u8]) -> Option<usize>,
) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    while !stored.is_empty() {
        let (start, length) = (plain.len(), take_length(&mut stored)?);
        if length > max_bytes - start {
            return None;
        }
        if start == 0 {
            plain = vec![0; length];
        } else {
            plain.resize(start + length, 0);
        }
        let mut room = &mut plain[start..];
        while !room.is_empty() {
            let length = take_length(&mut stored)?;
            let filled = fill(stored.split_off(..length)?, room)?;
            room.split_off_mut(..filled)?;
        }
    }
    plain.shrink_to_fit();
    Some(plain)
}

fn take_length(stored: &mut &[u8]) -> Option<usize> {
    let length = stored.split_off(..size_of::<u32>())?;
    Some(u32::from_be_bytes(length.try_into().ok()?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_framing_may_have_several_groups_and_an_empty_last_one() {
        for compression in [Compression::Snappy, Compression::Lz4, Compression::Zstd] {
            let groups = [&vec![1; 2 * CHUNK_BYTES + 1][..], b"more", b""];
            let mut stored = Vec::new();
            for group in groups {
                Compressor::new(compression).compress(group, &mut stored).unwrap();
            }
            let plain = groups.concat();
            assert_eq!(unframe(compression, &stored, plain.len() - 1), None);
            assert_eq!(unframe(compression, &stored, plain.len()), Some(plain));
        }
    }
}
