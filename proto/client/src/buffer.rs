//! Writes that are collected, and sent in batches by a task of their own.
//!
//! One batch is in flight while the next is collected. Since a batch keeps the order within a row,
//! and the next starts only when it has ended, so does the whole stream.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use grampus_model::{Error, ErrorKind, Printable};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::{Table, Write};

const MAX_BUFFER_BYTES: usize = 1 << 28;

/// When a [`BufferedMutator`] sends what it has collected: as soon as any of three limits is met.
#[derive(Clone, Debug)]
#[must_use]
pub struct BufferOptions {
    max_bytes: usize,
    max_writes: usize,
    interval: Option<Duration>,
}

impl Default for BufferOptions {
    fn default() -> Self {
        Self { max_bytes: 2 << 20, max_writes: 1000, interval: Some(Duration::from_secs(1)) }
    }
}

impl BufferOptions {
    /// The memory that the writes may take. The default is 2 MiB, and the most 256 MiB.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { max_bytes: bytes.clamp(1, MAX_BUFFER_BYTES), ..self }
    }

    /// How many writes there may be. The default is 1,000.
    pub fn max_writes(self, writes: usize) -> Self {
        Self { max_writes: writes.clamp(1, MAX_BUFFER_BYTES), ..self }
    }

    /// How long the oldest may wait, if there is such a limit. The default is one second.
    pub fn interval(self, interval: impl Into<Option<Duration>>) -> Self {
        Self { interval: interval.into(), ..self }
    }
}

/// A write that a [`BufferedMutator`] has given up on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedWrite {
    /// The write.
    pub write: Write,
    /// Why. If this [`is_retryable`](Error::is_retryable), the write may have been applied. One
    /// whose condition did not hold is [`Refused`](ErrorKind::Refused).
    pub error: Error,
}

/// The writes that have failed since the last report, in the order in which they were given.
#[derive(Clone, Debug)]
pub struct FailedWrites(pub Vec<FailedWrite>);

impl fmt::Display for FailedWrites {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, others)) = self.0.split_first() else { return Ok(()) };
        let row = first.write.row();
        write!(formatter, "the write to row {}", Printable::brief(row))?;
        if !others.is_empty() {
            write!(formatter, ", and {} more,", others.len())?;
        }
        write!(formatter, " failed: {}", first.error)
    }
}

impl std::error::Error for FailedWrites {}

/// Has the kind of the first failure.
impl From<FailedWrites> for Error {
    fn from(failed: FailedWrites) -> Self {
        let kind = failed.0.first().map_or(ErrorKind::Internal, |first| first.error.kind().clone());
        Self::new(kind, failed.to_string())
    }
}

enum Order {
    Write { write: Write, given: Instant, room: OwnedSemaphorePermit },
    Flush(oneshot::Sender<()>),
}

/// Collects the writes of a stream, and sends them in batches. It comes from
/// [`Table::buffered_mutator`].
///
/// - The writes of one row are applied in the order given.
/// - Each is logged before it counts as done, even if it or its table asks for less durability.
/// - It holds at most two buffers of writes. Beyond that, [`mutate`](Self::mutate) waits.
/// - Each write that fails is reported once, by a later call. Those after it are still sent.
///
/// When it is dropped, the rest is sent, but nobody hears what came of that: flush first.
///
/// ```
/// # use grampus_client::{BufferOptions, Put, Table};
/// # async fn example(table: Table) -> grampus_client::Result<()> {
/// let mut sink = table.buffered_mutator(BufferOptions::default().max_writes(100));
/// for number in 0..1000 {
///     sink.mutate(Put::new(format!("row{number}")).column("info", "seen", "yes")).await?;
/// }
/// sink.flush().await?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct BufferedMutator {
    orders: mpsc::Sender<Order>,
    /// A permit for each byte of two buffers.
    room: Arc<Semaphore>,
    max_bytes: usize,
    failures: Arc<Mutex<Vec<FailedWrite>>>,
}

impl BufferedMutator {
    pub(crate) fn start(table: Table, options: BufferOptions) -> Self {
        let (orders, received) = mpsc::channel(options.max_writes);
        let (max_bytes, failures) = (options.max_bytes, Arc::<Mutex<_>>::default());
        tokio::spawn(send_batches(table, options, received, failures.clone()));
        Self { orders, room: Arc::new(Semaphore::new(2 * max_bytes)), max_bytes, failures }
    }

    /// Takes a write, once there is room for it. An error is about earlier ones, and this one is
    /// taken all the same. If the future is dropped before its end, it is not.
    ///
    /// # Panics
    /// If the runtime on which the mutator was made has shut down.
    pub async fn mutate(&mut self, write: impl Into<Write>) -> Result<(), FailedWrites> {
        let write = write.into().logged();
        let bytes = write.bytes().min(self.max_bytes) as u32;
        let room = self.room.clone().acquire_many_owned(bytes).await.expect("it is never closed");
        self.order(Order::Write { write, given: Instant::now(), room }).await;
        self.report()
    }

    /// Returns when each write so far is durable or has failed. So if neither this nor an earlier
    /// call has returned an error, a checkpoint may be taken.
    ///
    /// # Panics
    /// If the runtime on which the mutator was made has shut down.
    pub async fn flush(&mut self) -> Result<(), FailedWrites> {
        let (sender, flushed) = oneshot::channel();
        self.order(Order::Flush(sender)).await;
        flushed.await.expect("the mutator's runtime is running");
        self.report()
    }

    async fn order(&self, order: Order) {
        self.orders.send(order).await.expect("the mutator's runtime is running");
    }

    fn report(&self) -> Result<(), FailedWrites> {
        let failures = std::mem::take(&mut *self.failures.lock());
        if failures.is_empty() { Ok(()) } else { Err(FailedWrites(failures)) }
    }
}

/// Runs until the mutator is dropped, and all that it was given is sent.
async fn send_batches(
    table: Table,
    options: BufferOptions,
    mut orders: mpsc::Receiver<Order>,
    failures: Arc<Mutex<Vec<FailedWrite>>>,
) {
    while !(orders.is_closed() && orders.is_empty()) {
        let Batch { writes, room, flush } = collect(&options, &mut orders).await;
        let outcomes = table.batch(writes.iter().cloned()).await;
        let failed = writes.into_iter().zip(outcomes).filter_map(|(write, outcome)| {
            let error = match outcome {
                Ok(outcome) if outcome.applied => return None,
                Ok(_) => Error::new(ErrorKind::Refused, "its condition did not hold"),
                Err(error) => error,
            };
            Some(FailedWrite { write, error })
        });
        failures.lock().extend(failed);
        drop(room);
        flush.map(|flushed| flushed.send(()));
    }
}

#[derive(Default)]
struct Batch {
    writes: Vec<Write>,
    room: Vec<OwnedSemaphorePermit>,
    flush: Option<oneshot::Sender<()>>,
}

async fn collect(options: &BufferOptions, orders: &mut mpsc::Receiver<Order>) -> Batch {
    let (mut batch, mut bytes, mut due) = (Batch::default(), 0, None);
    while batch.flush.is_none()
        && batch.writes.len() < options.max_writes
        && bytes < options.max_bytes
    {
        let order = match due {
            Some(due) => timeout_at(due, orders.recv()).await.unwrap_or(None),
            None => orders.recv().await,
        };
        match order {
            Some(Order::Write { write, given, room }) => {
                due = due.or_else(|| given.checked_add(options.interval?));
                bytes += room.num_permits();
                batch.writes.push(write);
                batch.room.push(room);
            }
            Some(Order::Flush(flushed)) => batch.flush = Some(flushed),
            None => break,
        }
    }
    batch
}
