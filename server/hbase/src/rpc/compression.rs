//! Compressed cell blocks. A connection names a Hadoop codec, and both sides then apply it to the
//! cell block of every frame.

use std::io::{self, Read, Write};

use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::{GzEncoder, ZlibEncoder};
use grampus_hbase_proto::compression::{Compressor, unframe};
use grampus_model::{Compression, Error, ErrorKind, Result};

/// How a connection's cell blocks are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockCompression {
    Gzip,
    Zlib,
    /// In Hadoop's block framing, as in files.
    Framed(Compression),
}

impl BlockCompression {
    /// What a codec of Hadoop or of HBase writes.
    pub fn of_class(class: &str) -> Option<Self> {
        Some(match class.strip_prefix("org.apache.hadoop.")? {
            "io.compress.GzipCodec" | "hbase.io.compress.ReusableStreamGzipCodec" => Self::Gzip,
            "io.compress.DefaultCodec" | "io.compress.DeflateCodec" => Self::Zlib,
            "io.compress.SnappyCodec"
            | "hbase.io.compress.xerial.SnappyCodec"
            | "hbase.io.compress.aircompressor.SnappyCodec" => Self::Framed(Compression::Snappy),
            "io.compress.Lz4Codec"
            | "hbase.io.compress.lz4.Lz4Codec"
            | "hbase.io.compress.aircompressor.Lz4Codec" => Self::Framed(Compression::Lz4),
            "hbase.io.compress.zstd.ZstdCodec" | "hbase.io.compress.aircompressor.ZstdCodec" => {
                Self::Framed(Compression::Zstd)
            }
            _ => return None,
        })
    }

    /// The cells of a request, which may take no more than if they had been sent as they are.
    pub fn decompress(self, block: &[u8], max_bytes: usize) -> Result<Bytes> {
        let plain = match self {
            Self::Gzip => read_within_limit(MultiGzDecoder::new(block), max_bytes),
            Self::Zlib => read_within_limit(ZlibDecoder::new(block), max_bytes),
            Self::Framed(compression) => unframe(compression, block, max_bytes),
        };
        plain.map(Bytes::from).ok_or_else(|| {
            Error::invalid(format!(
                "a compressed cell block is malformed, or holds more than {max_bytes} bytes"
            ))
        })
    }

    /// One block for the pieces of a reply's cells.
    pub fn compress(self, pieces: &[Bytes]) -> Result<Bytes> {
        self.encode(&pieces.concat()).map(Bytes::from).map_err(|error| {
            Error::new(ErrorKind::Internal, format!("cannot compress a reply's cells: {error}"))
        })
    }

    fn encode(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let (mut block, level) = (Vec::new(), flate2::Compression::fast());
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(block, level);
                encoder.write_all(plain).and_then(|()| encoder.finish())
            }
            Self::Zlib => {
                let mut encoder = ZlibEncoder::new(block, level);
                encoder.write_all(plain).and_then(|()| encoder.finish())
            }
            Self::Framed(compression) => {
                Compressor::new(compression).compress(plain, &mut block).map(|()| block)
            }
        }
    }
}

fn read_within_limit(decoder: impl Read, max_bytes: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    decoder.take(max_bytes as u64 + 1).read_to_end(&mut plain).ok()?;
    plain.shrink_to_fit();
    (plain.len() <= max_bytes).then_some(plain)
}
