//! The limits that `grampus.v1` states, and the checks that both of its ends make.

use bytes::Bytes;
use grampus_model::{Error, Result, STEPS_PER_FIELD, check_row_length, decode_counted};
use prost::Message;

use crate::v1;
use crate::v1::mutation::Operation;

/// The largest request, measured as by [`write_bytes`].
pub const MAX_REQUEST_BYTES: usize = 64 << 20;
/// The same, with room for what surrounds its gets or writes.
pub const MAX_MESSAGE_BYTES: usize = MAX_REQUEST_BYTES + (64 << 10);
/// What a cell is taken to weigh beyond its bytes. That keeps a request within its limit of fields.
const CELL_OVERHEAD_BYTES: usize = 192;
/// The most gets or writes in one request.
pub const MAX_BATCH_ITEMS: usize = 10_000;
/// The size at which a multi-get stops reading, and the most that a scan's response may ask for.
pub const FULL_RESPONSE_BYTES: usize = 16 << 20;
/// How deep filters may nest. A level of lists is two messages, and protobuf libraries stop at 100.
pub const MAX_FILTER_DEPTH: usize = 32;
/// The most scans that one server keeps open.
pub const MAX_OPEN_SCANS: usize = 1024;
/// How long a scan may go unread before the server may end it.
pub const SCAN_LEASE: std::time::Duration = std::time::Duration::from_secs(60);

/// Refuses what cannot be a row's key.
pub fn check_row(row: &[u8]) -> Result<()> {
    if row.is_empty() {
        return Err(Error::invalid("a row key must not be empty"));
    }
    check_row_length(row)
}

/// Refuses a negative timestamp.
pub fn check_timestamp(timestamp: i64) -> Result<i64> {
    match timestamp {
        0.. => Ok(timestamp),
        _ => Err(Error::invalid(format!("the timestamp {timestamp} is negative"))),
    }
}

/// How many cells or markers a mutation names.
pub fn cell_count(mutation: &v1::Mutation) -> usize {
    match &mutation.operation {
        Some(Operation::Put(put)) => put.columns.len(),
        Some(Operation::Delete(delete)) => delete.markers.len(),
        Some(Operation::Increment(increment)) => increment.columns.len(),
        Some(Operation::Append(append)) => append.columns.len(),
        Some(Operation::DeleteRow(_)) | None => 0,
    }
}

/// The size of a write as the server holds it, where each cell has its row key and some overhead.
pub fn write_bytes(write: &v1::Write) -> usize {
    let cells = write.mutations.iter().map(|mutation| {
        let cell_bytes = mutation.row.len() + CELL_OVERHEAD_BYTES;
        cell_bytes.saturating_mul(cell_count(mutation).saturating_sub(1))
    });
    cells.fold(write.encoded_len(), usize::saturating_add)
}

/// Refuses the message of a call to `path` if it has too many fields. Only a large one can, and
/// that is decoded once for this.
pub fn check_fields(path: &str, message: Bytes, max_fields: usize) -> Result<()> {
    fn check<Request: Message + Default>(message: Bytes, max_fields: usize) -> Result<()> {
        decode_counted(message, max_fields, |counted| Request::decode(counted)).map(drop)
    }
    let harmless_bytes = STEPS_PER_FIELD * max_fields;
    let check = match path.strip_prefix("/grampus.v1.").unwrap_or(path) {
        _ if message.len() <= harmless_bytes => return Ok(()),
        "Data/Get" => check::<v1::GetRequest>,
        "Data/MultiGet" => check::<v1::MultiGetRequest>,
        "Data/Write" => check::<v1::WriteRequest>,
        "Data/BatchWrite" => check::<v1::BatchWriteRequest>,
        "Data/Scan" => check::<v1::ScanRequest>,
        "Data/BulkLoad" => check::<v1::BulkLoadRequest>,
        "Admin/SubmitChange" => check::<v1::SubmitChangeRequest>,
        _ => return Err(Error::invalid(format!("this request may have {harmless_bytes} bytes"))),
    };
    check(message, max_fields)
}

/// Refuses a request that is larger than [`MAX_REQUEST_BYTES`].
pub fn check_request_bytes(bytes: usize) -> Result<()> {
    check_bytes_within(bytes, MAX_REQUEST_BYTES)
}

/// Refuses a request that is larger than `limit`.
pub fn check_bytes_within(bytes: usize, limit: usize) -> Result<()> {
    let message = || format!("a request of {bytes} bytes is larger than the limit of {limit}");
    if bytes <= limit { Ok(()) } else { Err(Error::invalid(message())) }
}
