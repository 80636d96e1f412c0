//! Reads messages and writes replies, in whichever protocol and transport the client uses.
//!
//! A message's first bytes tell which. The binary protocol starts with 0x80 and the compact one
//! with 0x82. Anything else is a length: of a frame, or in the oldest binary protocol of the
//! method's name, which a letter then follows.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use grampus_door::{Account, Outbox, REQUEST_TIME_LIMIT, RequestMemory};
use grampus_env::{Connection, Env};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol,
    TInputProtocol, TMessageIdentifier, TOutputProtocol,
};
use thrift::{ProtocolError, ProtocolErrorKind, TConfiguration, TransportErrorKind};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::value::{Decoder, Fields, Value};

pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 16 << 10;
const MAX_READ_BYTES: usize = 1 << 20;
/// A call of this size is read even while the memory for requests is spent.
const ALLOWANCE_BYTES: usize = 64 << 10;
const LENGTH_BYTES: usize = 4;
const BINARY: u8 = 0x80;
const COMPACT: u8 = 0x82;
/// Only decoding shows where a message without a frame ends. Past this size, that is tried only
/// when the client pauses, or the work would grow with the square of the size.
const LARGE_BYTES: usize = 256 << 10;
const PAUSE: Duration = Duration::from_millis(5);

type Message = (TMessageIdentifier, Fields);

pub(super) struct Messages<'a> {
    env: &'a Env,
    stream: Connection,
    buffer: BytesMut,
    /// A connection that is only to be refused has none, and must keep within its allowance.
    account: Option<Account>,
    outbox: Outbox,
    /// How much longer the client may take over the message that it has begun.
    time_left: Duration,
    // Those of the last message.
    is_framed: bool,
    is_compact: bool,
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

fn too_large() -> io::Error {
    invalid(format!("this is no Thrift call of at most {MAX_MESSAGE_BYTES} bytes"))
}

fn too_slow() -> io::Error {
    invalid(format!("a call must arrive within {REQUEST_TIME_LIMIT:?}"))
}

impl<'a> Messages<'a> {
    pub fn new(
        env: &'a Env,
        stream: Connection,
        memory: Option<Arc<RequestMemory>>,
        outbox: Outbox,
    ) -> Self {
        let account = memory.map(|memory| Account::new(memory, ALLOWANCE_BYTES));
        let (buffer, time_left) = (BytesMut::new(), REQUEST_TIME_LIMIT);
        Self {
            env,
            stream,
            buffer,
            account,
            outbox,
            time_left,
            is_framed: false,
            is_compact: false,
        }
    }

    /// The next message, or `None` once the client has hung up.
    pub async fn read(&mut self) -> io::Result<Option<Message>> {
        self.time_left = REQUEST_TIME_LIMIT;
        loop {
            if let Some(message) = self.take()? {
                // An idle connection keeps no more than it must.
                if self.buffer.len() <= READ_BYTES {
                    self.buffer = BytesMut::from(&self.buffer[..]);
                }
                return Ok(Some(message));
            }
            if !self.fill(Duration::MAX).await?.ok_or_else(too_slow)? {
                return Ok(None);
            }
            while !self.is_framed
                && self.buffer.len() > LARGE_BYTES
                && self.fill(PAUSE).await? == Some(true)
            {}
        }
    }

    /// Waits for memory, and then for a while for bytes. False at the end of the stream.
    async fn fill(&mut self, patience: Duration) -> io::Result<Option<bool>> {
        match &mut self.account {
            _ if self.buffer.len() > MAX_MESSAGE_BYTES + LENGTH_BYTES => return Err(too_large()),
            Some(account) => poll_fn(|context| account.poll_room(context, false)).await,
            None if self.buffer.len() > ALLOWANCE_BYTES => {
                return Err(invalid("this connection has been refused".to_owned()));
            }
            None => {}
        }
        let is_idle = self.buffer.is_empty();
        self.buffer.reserve(READ_BYTES);
        let mut room = (&mut self.buffer).limit(MAX_READ_BYTES);
        let read = self.stream.read_buf(&mut room);
        let bytes = if is_idle {
            Some(read.await)
        } else {
            let start = self.env.monotonic();
            let bytes = self.env.timeout(patience.min(self.time_left), read).await;
            self.time_left = self.time_left.saturating_sub(self.env.monotonic() - start);
            bytes
        };
        self.settle();
        Ok(bytes.transpose()?.map(|bytes| bytes > 0))
    }

    /// Leaves only the buffer on the account.
    fn settle(&mut self) {
        self.account.iter_mut().for_each(|account| account.set(self.buffer.len()));
    }

    /// Takes a message out of the buffer, if that has a whole one.
    fn take(&mut self) -> io::Result<Option<Message>> {
        let Some(&[length @ .., next]) = self.buffer.first_chunk::<5>() else { return Ok(None) };
        let has_length = ![BINARY, COMPACT].contains(&length[0]);
        self.is_framed = has_length && [BINARY, COMPACT, 0].contains(&next);
        let length = u32::from_be_bytes(length) as usize;
        if has_length && length > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
        let mut rest = match self.is_framed {
            true if self.buffer.len() < LENGTH_BYTES + length => return Ok(None),
            true => &self.buffer[LENGTH_BYTES..][..length],
            false => &self.buffer[..],
        };
        self.is_compact = rest.first() == Some(&COMPACT);
        match decode(&mut rest, self.is_compact) {
            Ok(message) => {
                let unframed_bytes = self.buffer.len() - rest.len();
                let bytes = if self.is_framed { LENGTH_BYTES + length } else { unframed_bytes };
                self.buffer.advance(bytes);
                Ok(Some(message))
            }
            Err(thrift::Error::Transport(error))
                if error.kind == TransportErrorKind::EndOfFile && !self.is_framed =>
            {
                Ok(None)
            }
            Err(thrift::Error::Protocol(error)) if !self.is_framed && may_yet_arrive(&error) => {
                Ok(None)
            }
            Err(thrift::Error::Protocol(error)) => Err(invalid(error.message)),
            Err(error) => Err(invalid(format!("a Thrift call is malformed: {error}"))),
        }
    }

    /// Answers in the manner of the last message.
    pub async fn write(&mut self, header: &TMessageIdentifier, body: Value) -> io::Result<()> {
        // A client that does not read its answer must not sit on memory that others wait for.
        self.settle();
        let mut bytes = vec![0; if self.is_framed { LENGTH_BYTES } else { 0 }];
        let encode = |output: &mut dyn TOutputProtocol| {
            output.write_message_begin(header)?;
            body.write(output)?;
            output.write_message_end()
        };
        let encoded = match self.is_compact {
            true => encode(&mut TCompactOutputProtocol::new(&mut bytes)),
            false => encode(&mut TBinaryOutputProtocol::new(&mut bytes, true)),
        };
        encoded.map_err(io::Error::other)?;
        drop(body);
        if self.is_framed {
            let length = i32::try_from(bytes.len() - LENGTH_BYTES).map_err(io::Error::other)?;
            bytes[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        }
        let length = bytes.len();
        self.stream.write_all(&self.outbox.track(bytes.into(), length)).await?;
        self.stream.flush().await
    }
}

/// Whether a text is longer than what has arrived, and within our limit. The library gives its
/// length only in words.
fn may_yet_arrive(error: &ProtocolError) -> bool {
    let length = error.message.split(' ').find_map(|word| word.parse::<usize>().ok());
    error.kind == ProtocolErrorKind::SizeLimit && length.is_some_and(|it| it <= MAX_MESSAGE_BYTES)
}

fn decode(bytes: &mut &[u8], is_compact: bool) -> thrift::Result<Message> {
    let read = |input: &mut dyn TInputProtocol| {
        let message = (input.read_message_begin()?, Decoder::arguments(input)?);
        input.read_message_end().map(|()| message)
    };
    // The library takes a text's memory on the word of its length, unless that is past its limit.
    let limits = TConfiguration::builder().max_string_size(Some(bytes.len())).build()?;
    match is_compact {
        true => read(&mut TCompactInputProtocol::with_config(bytes, limits)),
        false => read(&mut TBinaryInputProtocol::with_config(bytes, false, limits)),
    }
}
