//! Replies that wait for the socket, so that all of them leave in one write.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use grampus_door::Outbox;
use grampus_env::Connection;
use grampus_hbase_proto::pb;
use prost::Message;
use tokio::io::AsyncWrite;

use super::frame::{Reply, Response};

/// A smaller reply is copied beside its neighbours. A larger one is written from where it is.
const SHARED_REPLY_BYTES: usize = 8 << 10;
/// To copy a smaller piece of a reply costs less than to hand it to the kernel by itself.
const SHARED_PIECE_BYTES: usize = 512;
/// The most pieces that one system call takes.
const MAX_PIECES_PER_WRITE: usize = 1024;

#[derive(Default)]
pub(super) struct Output {
    pieces: VecDeque<Bytes>,
    /// Bytes that follow `pieces`.
    tail: Vec<u8>,
    unsent_bytes: usize,
    needs_flush: bool,
    outbox: Outbox,
}

impl Output {
    pub fn new(outbox: Outbox) -> Self {
        Self { outbox, ..Self::default() }
    }

    pub fn unsent_bytes(&self) -> usize {
        self.unsent_bytes
    }

    pub fn push(&mut self, reply: Reply) {
        let (response, exception) = match reply.result {
            Ok(response) => (response, None),
            Err(exception) => (Response::default(), Some((&exception).into())),
        };
        let block_bytes: usize = response.cell_block.iter().map(Bytes::len).sum();
        let cell_block_meta =
            (block_bytes > 0).then_some(pb::CellBlockMeta { length: Some(block_bytes as u32) });
        let header =
            pb::ResponseHeader { call_id: Some(reply.call_id), exception, cell_block_meta };
        let header_bytes = header.encoded_len();
        let message_bytes = header.exception.is_none().then_some(response.message.len());
        let delimited = |bytes: usize| prost::length_delimiter_len(bytes) + bytes;
        let length = delimited(header_bytes) + message_bytes.map_or(0, delimited) + block_bytes;
        let is_large = length >= SHARED_REPLY_BYTES;

        self.unsent_bytes += 4 + length;
        self.tail.reserve(if is_large { SHARED_PIECE_BYTES } else { 4 + length });
        self.tail.extend_from_slice(&(length as u32).to_be_bytes());
        prost::encoding::encode_varint(header_bytes as u64, &mut self.tail);
        header.encode_raw(&mut self.tail);
        if let Some(message_bytes) = message_bytes {
            prost::encoding::encode_varint(message_bytes as u64, &mut self.tail);
            self.append(response.message, is_large);
        }
        self.pieces.reserve(if is_large { response.cell_block.len() + 1 } else { 0 });
        response.cell_block.into_iter().for_each(|piece| self.append(piece, is_large));
        if is_large {
            self.seal_tail();
            let last = self.pieces.pop_back().map(|last| self.outbox.track(last, length));
            self.pieces.extend(last);
        }
    }

    fn append(&mut self, piece: impl AsRef<[u8]> + Into<Bytes>, may_share: bool) {
        if may_share && piece.as_ref().len() >= SHARED_PIECE_BYTES {
            self.seal_tail();
            self.pieces.push_back(piece.into());
        } else {
            self.tail.extend_from_slice(piece.as_ref());
        }
    }

    fn seal_tail(&mut self) {
        if !self.tail.is_empty() {
            self.pieces.push_back(std::mem::take(&mut self.tail).into());
        }
    }

    /// Writes until nothing is left.
    pub fn poll_send(
        &mut self,
        stream: &mut Connection,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        let mut stream = Pin::new(stream);
        self.seal_tail();
        while let Some(first) = self.pieces.front() {
            let written = if self.pieces.len() == 1 {
                ready!(stream.as_mut().poll_write(context, first))?
            } else {
                let pieces = self.pieces.iter().take(MAX_PIECES_PER_WRITE);
                let slices: Vec<_> = pieces.map(|piece| IoSlice::new(piece)).collect();
                ready!(stream.as_mut().poll_write_vectored(context, &slices))?
            };
            if written == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            self.forget(written);
        }
        if self.needs_flush {
            ready!(stream.poll_flush(context))?;
            self.needs_flush = false;
            self.pieces.shrink_to(4);
        }
        Poll::Ready(Ok(()))
    }

    fn forget(&mut self, mut written: usize) {
        self.unsent_bytes -= written;
        self.needs_flush = true;
        while let Some(first) = self.pieces.front_mut() {
            if written < first.len() {
                return first.advance(written);
            }
            written -= first.len();
            self.pieces.pop_front();
        }
    }
}
