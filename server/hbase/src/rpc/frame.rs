//! The parts of a request's frame, and of a reply's.

use bytes::{Buf, Bytes};
use grampus_hbase_proto::{Exception, decode, decode_within, pb};
use grampus_model::{Cells, Error, Result};
use prost::Message;

use super::compression::BlockCompression;

/// Takes a varint from the front of a frame, and then that many bytes.
fn take_delimited(frame: &mut Bytes) -> Option<Bytes> {
    let mut rest = &frame[..];
    let length = prost::decode_length_delimiter(&mut rest).ok()?;
    let start = frame.len() - rest.len();
    (length <= rest.len()).then(|| {
        frame.advance(start);
        frame.split_to(length)
    })
}

/// Takes the header from the front of a frame.
pub(super) fn take_header(frame: &mut Bytes) -> Result<pb::RequestHeader> {
    decode(take_delimited(frame).ok_or_else(|| Error::invalid("a request's header is cut"))?)
}

/// One call, in slices of the buffer that it was read into.
pub(crate) struct Request {
    pub header: pb::RequestHeader,
    message: Bytes,
    pub cell_block: Bytes,
    max_fields: usize,
}

impl Request {
    /// Cuts up what follows the header.
    pub(super) fn new(
        header: pb::RequestHeader,
        mut rest: Bytes,
        max_fields: usize,
    ) -> Result<Self> {
        let message = match header.request_param() {
            true => take_delimited(&mut rest).ok_or_else(|| Error::invalid("a request is cut"))?,
            false => Bytes::new(),
        };
        let announced = header.cell_block_meta.unwrap_or_default().length();
        if announced as usize != rest.len() {
            let actual = rest.len();
            return Err(Error::invalid(format!(
                "a request announces a cell block of {announced} bytes, and has {actual}"
            )));
        }
        Ok(Self { header, message, cell_block: rest, max_fields })
    }

    pub fn method(&self) -> &str {
        self.header.method_name()
    }

    pub fn message<M: Message + Default>(&self) -> Result<M> {
        decode_within(self.message.clone(), self.max_fields)
    }
}

/// What a call that succeeded sends back. The default is a message with no fields.
#[derive(Default)]
pub(crate) struct Response {
    pub(super) message: Vec<u8>,
    /// The pieces of the cell block.
    pub(super) cell_block: Vec<Bytes>,
}

impl Response {
    /// A response with no cell block.
    pub fn of(message: &impl Message) -> Self {
        Self::default().with(message)
    }

    /// Sets the message, once its cells have been added.
    pub fn with(self, message: &impl Message) -> Self {
        Self { message: message.encode_to_vec(), ..self }
    }

    /// Makes room for so many calls of [`Self::add_cells`].
    pub fn reserve(&mut self, pieces: usize) {
        self.cell_block.reserve(pieces);
    }

    /// Adds to the cell block, without copying.
    pub fn add_cells(&mut self, cells: Cells) {
        if !cells.is_empty() {
            self.cell_block.push(cells.into_bytes());
        }
    }

    /// Compresses the cell block, if there is one.
    pub(super) fn compressed(mut self, compression: Option<BlockCompression>) -> Result<Self> {
        if let Some(compression) = compression.filter(|_| !self.cell_block.is_empty()) {
            self.cell_block = vec![compression.compress(&self.cell_block)?];
        }
        Ok(self)
    }

    /// A result that has `cells`: in this response's cell block, or else inside itself.
    pub fn add_result(&mut self, cells: Cells, in_cell_block: bool) -> pb::Result {
        if !in_cell_block {
            return (&cells).into();
        }
        let associated_cell_count = Some(cells.len() as i32);
        self.add_cells(cells);
        pb::Result { associated_cell_count, ..Default::default() }
    }
}

/// The answer to one call.
pub(super) struct Reply {
    pub call_id: u32,
    pub result: Result<Response, Exception>,
}

impl Reply {
    /// An answer that belongs to no call.
    pub fn to_connection(result: Result<Response, Exception>) -> Self {
        Self { call_id: u32::MAX, result }
    }
}
