//! The HBase messages that Grampus speaks, and their conversions to and from the data model.
//!
//! The definitions in `proto/` have only the fields that Grampus reads or writes, under HBase's
//! names and numbers. A conversion refuses what would change an answer and cannot be honoured; it
//! must never drop that silently. This crate does no I/O.

mod comparator;
pub mod compression;
mod exception;
mod filter;
mod grant;
mod procedure;
mod read;
mod region;
mod schema;
mod snapshot;
mod switch;
mod write;

use bytes::Bytes;
use grampus_model::{Error, Result, decode_counted};
use prost::Message;

pub use exception::Exception;
pub use grant::name;
pub use region::Target;
pub use switch::switch;
pub use write::{RequestedMutation, nonce};

/// The messages, generated from the files in `proto/`.
#[allow(missing_docs, clippy::all)]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/hbase.pb.rs"));
}

/// The files in `proto/` as a `FileDescriptorSet`, which a test compares with HBase's.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors"));

/// The largest request that any server takes, with its header and cell block.
pub const MAX_REQUEST_BYTES: usize = 256 << 20;

/// The most fields of a header, or of a message that another carries as bytes, such as a filter.
/// That is room for 100,000 ranges of rows.
const MAX_INNER_FIELDS: usize = 700_000;

/// Decodes a header, or an inner message. Its `bytes` fields share the buffer.
pub fn decode<M: Message + Default>(encoded: Bytes) -> Result<M> {
    decode_within(encoded, MAX_INNER_FIELDS)
}

/// Decodes a message of at most so many fields.
pub fn decode_within<M: Message + Default>(encoded: Bytes, max_fields: usize) -> Result<M> {
    decode_counted(encoded, max_fields, |counted| M::decode(counted))
}

/// A message as HBase stores it in a cell or a ZooKeeper node: after the four bytes `PBUF`.
pub fn encode_with_magic(message: &impl Message) -> Vec<u8> {
    [b"PBUF", &message.encode_to_vec()[..]].concat()
}

/// The variant that has this number. The generated getters would pass off an unknown one as the
/// default.
fn enumeration<E: TryFrom<i32>>(code: i32, what: &str) -> Result<E> {
    E::try_from(code).map_err(|_| Error::unsupported(format!("{code} is not a known {what}")))
}

fn attribute<'a>(attributes: &'a [pb::NameBytesPair], name: &str) -> Option<&'a [u8]> {
    attributes.iter().rfind(|attribute| attribute.name == name).map(pb::NameBytesPair::value)
}

fn flag_attribute(attributes: &[pb::NameBytesPair], name: &str) -> Result<Option<bool>> {
    match attribute(attributes, name) {
        None => Ok(None),
        Some([byte]) => Ok(Some(*byte != 0)),
        Some(_) => Err(Error::invalid(format!("the attribute {name} must have one byte"))),
    }
}
