//! The codecs that a file may name, and the decompression of its blocks.
//!
//! Gzip and bzip2 are one plain stream, and the others use Hadoop's block framing. Zstandard is also
//! read as bare frames, which is how Hadoop's native library writes it.

use std::io::Read;

use grampus_hbase_proto::compression::{unframe, unframe_with};
use grampus_model::{Compression, Error, Result};

/// As a group's length this would be 683 MB, so it tells the two framings apart.
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The number by which a trailer names a codec.
pub(crate) fn code(compression: Compression) -> u32 {
    match compression {
        Compression::Gzip => 1,
        Compression::None => 2,
        Compression::Snappy => 3,
        Compression::Lz4 => 4,
        Compression::Zstd => 6,
    }
}

/// A codec that can be read.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Codec {
    Written(Compression),
    Lzo,
    Bzip2,
}

/// The codec that a trailer names, and HBase's name for it.
pub(crate) fn from_code(code: u32) -> Result<(Codec, &'static str)> {
    let name = match code {
        0 => return Ok((Codec::Lzo, "LZO")),
        1 => return Ok((Codec::Written(Compression::Gzip), "GZ")),
        2 => return Ok((Codec::Written(Compression::None), "NONE")),
        3 => return Ok((Codec::Written(Compression::Snappy), "SNAPPY")),
        4 => return Ok((Codec::Written(Compression::Lz4), "LZ4")),
        5 => return Ok((Codec::Bzip2, "BZIP2")),
        6 => return Ok((Codec::Written(Compression::Zstd), "ZSTD")),
        7 => "LZMA",
        8 => "BROTLI",
        _ => return Err(Error::corrupt(format!("the trailer names an unknown codec, {code}"))),
    };
    Err(Error::unsupported(format!("Grampus does not read {name} compression")))
}

/// Exactly `plain_bytes` in a buffer of their own, or `None` if `stored` holds anything else.
pub(crate) fn decompress(codec: Codec, stored: &[u8], plain_bytes: usize) -> Option<Vec<u8>> {
    let read_whole = |decoder: &mut dyn Read| {
        let mut plain = vec![0; plain_bytes];
        decoder.read_exact(&mut plain).ok()?;
        (decoder.read(&mut [0]).ok()? == 0).then_some(plain)
    };
    let plain = match codec {
        Codec::Written(Compression::None) => stored.to_vec(),
        Codec::Written(Compression::Gzip) => {
            read_whole(&mut flate2::bufread::GzDecoder::new(stored))?
        }
        Codec::Written(Compression::Zstd) if stored.starts_with(&ZSTD_MAGIC) => {
            zstd::bulk::decompress(stored, plain_bytes).ok()?
        }
        Codec::Written(compression) => unframe(compression, stored, plain_bytes)?,
        Codec::Bzip2 => read_whole(&mut bzip2::bufread::BzDecoder::new(stored))?,
        Codec::Lzo => unframe_with(stored, plain_bytes, |chunk, room| {
            lzokay::decompress::decompress(chunk, room).ok()
        })?,
    };
    (plain.len() == plain_bytes).then_some(plain)
}

#[cfg(test)]
mod tests {
    use grampus_hbase_proto::compression::Compressor;

    use super::*;

    #[test]
    fn zstd_is_read_as_bare_frames() {
        let frames = [b"one", b"two"].map(|part| zstd::bulk::compress(part, 0).unwrap()).concat();
        assert_eq!(decompress(Codec::Written(Compression::Zstd), &frames, 6).unwrap(), b"onetwo");
        assert_eq!(decompress(Codec::Written(Compression::Zstd), &frames, 5), None);
        assert_eq!(decompress(Codec::Written(Compression::Zstd), &frames, 7), None);
    }

    #[test]
    fn a_framed_block_must_have_just_the_size_that_its_header_gives() {
        for compression in [Compression::Snappy, Compression::Lz4, Compression::Zstd] {
            let (codec, mut stored) = (Codec::Written(compression), Vec::new());
            for group in [&b"one"[..], b"two", b""] {
                Compressor::new(compression).compress(group, &mut stored).unwrap();
            }
            assert_eq!(decompress(codec, &stored, 6).unwrap(), b"onetwo");
            assert_eq!(decompress(codec, &stored, 7), None);
        }
    }
}
