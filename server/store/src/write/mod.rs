//! Writes.
//!
//! A write is checked, turned into final cells, and then, under the region's one mutex, given a
//! sequence number, appended to the log and put into the MemStores. After that it cannot fail. It
//! becomes visible, and is answered, once the log has it.
//!
//! Puts and most deletes are *blind*: they take no row lock, and those of one batch become one
//! edit. A write that reads first locks its rows, but only until its edit is appended. The next
//! one reads what is not safe yet, and waits for the same log write before it answers. So even
//! increments of one hot row share their syncs.

mod check;
mod clock;
mod edit;
mod nonce;
mod resolve;
mod row_lock;
mod row_times;
mod tags;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use grampus_env::Env;
use grampus_model::cluster::{LogPosition, Sequence};
use grampus_model::{Cells, Durability, Error, ErrorKind, Outcome, Result, Write};

pub(crate) use self::check::problem_with_cell;
use self::clock::Clock;
use self::edit::{adds, mutations};
pub use self::nonce::NONCE_LIFETIME;
pub(crate) use self::nonce::nonce_family;
use self::row_times::RowTimes;
use crate::Region;
use crate::flush::{Backlog, Generation};
use crate::memstore::{Edit, Run};

/// Blind writes are joined into one edit up to this size, which bounds how long the mutex is held.
const JOINED_EDIT_BYTES: usize = 256 << 10;
/// Once the increments and appends of one call have produced this much, the rest must wait.
const BATCH_RESULT_BYTES: usize = 16 << 20;

/// The write-ahead log and the server's back-pressure, as one region sees them.
pub trait RegionLog: Sync {
    /// Space that was set aside for an entry.
    type Room: Send;

    /// Waits until the server has memory for another edit, or refuses it.
    fn admit(&self) -> impl Future<Output = Result<()>> + Send;

    /// Sets space aside. This is the last point at which a write can be refused.
    fn reserve(&self, bytes: usize) -> impl Future<Output = Result<Self::Room>> + Send;

    /// Notes that the region is about to have an edit in empty MemStores, logged or not. This is
    /// called under the region's mutex, and so never during [`Region::if_flushed`].
    fn note_unflushed(&self);

    /// Appends an edit, and says where it lies.
    fn append(
        &self,
        room: Self::Room,
        sequence: Sequence,
        edit: &[u8],
        force_sync: bool,
    ) -> Range<LogPosition>;

    /// Waits until the log is safe up to `end`.
    fn wait(&self, end: LogPosition) -> impl Future<Output = Result<()>> + Send;
}

/// What the region's write mutex guards.
pub(crate) struct Writers {
    pub last_sequence: Sequence,
    /// The end of the last edit that must be safe before it is seen.
    awaited_position: LogPosition,
    pub clock: Clock,
    row_times: RowTimes,
    locked_rows: BTreeSet<Bytes>,
    pub backlog: Backlog,
}

impl Writers {
    pub fn new(start: Sequence) -> Self {
        Self {
            last_sequence: start,
            awaited_position: LogPosition::default(),
            clock: Clock::default(),
            row_times: RowTimes::default(),
            locked_rows: BTreeSet::new(),
            backlog: Backlog::default(),
        }
    }

    pub fn next_sequence(&mut self) -> Result<Sequence> {
        self.last_sequence = self.last_sequence.next().ok_or_else(|| {
            let message =
                "the region has used up its sequence numbers; disable and enable its table";
            Error::new(ErrorKind::Internal, message)
        })?;
        Ok(self.last_sequence)
    }

    /// Reads the region's time, and forgets the rows whose own time it has passed.
    pub fn advance_clock(&mut self, env: &Env) {
        self.row_times.advance(self.clock.now_ms(env));
    }

    /// No write so far has been given a later time.
    pub fn last_ms(&self) -> i64 {
        self.clock.last_ms().max(self.row_times.highest_ms())
    }
}

impl Region {
    /// Applies each write by itself and in order. See [`grampus_model::Data::write`].
    pub async fn write(
        self: &Arc<Self>,
        log: &impl RegionLog,
        writes: &[Write],
    ) -> Result<Vec<Result<Outcome>>> {
        self.check_writable()?;
        let plans: Vec<_> = writes.iter().map(|write| self.check_write(write)).collect();
        let mut outcomes = Vec::with_capacity(writes.len());
        let mut result_bytes = 0;
        while let Some(plan) = plans.get(outcomes.len()) {
            let first = outcomes.len();
            // A small batch of appends can make any amount of cells, so each edit asks anew.
            if let Err(refusal) = self.check_result_bytes(result_bytes).and(log.admit().await) {
                outcomes.resize(writes.len(), Err(refusal));
                break;
            }
            match plan {
                Err(error) => outcomes.push(Err(error.clone())),
                Ok(plan) if plan.reads => {
                    let outcome = self.write_reading(log, &writes[first], plan.durability);
                    let outcome = Box::pin(outcome).await;
                    result_bytes +=
                        outcome.as_ref().map_or(0, |outcome| outcome.cells.bytes().len());
                    outcomes.push(outcome);
                }
                Ok(plan) => {
                    let (count, bytes) = check::joinable(&plans[first..], JOINED_EDIT_BYTES);
                    let group = &writes[first..first + count];
                    let result = self.write_blind(log, group, plan.durability, bytes).await;
                    let applied = Outcome { applied: true, cells: Cells::default() };
                    outcomes.resize(first + count, result.map(|()| applied));
                }
            }
        }
        self.write_requests.fetch_add(writes.len() as u64, Relaxed);
        self.publish(log).await?;
        Ok(outcomes)
    }

    /// Puts an edit of an earlier epoch, read from the log, into the MemStores. Cells of families
    /// that the table no longer has are left out.
    pub fn replay(&self, sequence: Sequence, edit: &[u8]) -> Result<()> {
        let (clock_ms, cells) = edit::decode(edit).map_err(|error| {
            Error::corrupt(format!("a logged edit of region {} is malformed: {error}", self.id()))
        })?;
        let mut writers = self.writers.lock();
        writers.clock.follow(self.env(), self.id(), clock_ms);
        self.insert(&mut writers, Edit { cells, sequence }, None);
        Ok(())
    }

    /// Waits until every write so far is safe, and shows them to readers.
    pub(crate) async fn publish(&self, log: &impl RegionLog) -> Result<()> {
        let (sequence, position) = {
            let writers = self.writers.lock();
            (writers.last_sequence, writers.awaited_position)
        };
        log.wait(position).await?;
        self.readers.lock().publish(sequence);
        Ok(())
    }

    fn check_result_bytes(&self, bytes: usize) -> Result<()> {
        let limit = self.engine().max_result_bytes.min(BATCH_RESULT_BYTES);
        if bytes > limit {
            let message =
                format!("the batch's results have passed {limit} bytes; send the rest again");
            return Err(Error::new(ErrorKind::Busy, message));
        }
        Ok(())
    }

    async fn write_blind(
        &self,
        log: &impl RegionLog,
        writes: &[Write],
        durability: Durability,
        edit_bytes: usize,
    ) -> Result<()> {
        let (rows, adds) = (mutations(writes).map(|mutation| &*mutation.row), adds(writes));
        loop {
            let room = reserve(log, durability, edit_bytes).await?;
            let obstacle = match self.try_rows(rows.clone(), adds) {
                Ok((mut writers, _)) => {
                    let cells = self.date_blind(&mut writers.row_times, writes, adds, edit_bytes);
                    return self.append(&mut writers, log, room, durability, cells);
                }
                Err(obstacle) => obstacle,
            };
            // The holder of the row may be waiting for this very room.
            drop(room);
            self.wait_out(obstacle).await;
        }
    }

    async fn write_reading(
        self: &Arc<Self>,
        log: &impl RegionLog,
        write: &Write,
        durability: Durability,
    ) -> Result<Outcome> {
        let changed = write.mutations.iter().map(|mutation| &mutation.row);
        let rows = changed.chain(write.conditions.iter().map(|condition| &condition.row));
        let adds = adds(std::slice::from_ref(write));
        let (_lock, stamps) = self.lock_rows(rows.cloned().collect(), adds).await;
        let (outcome, cells) = self.resolve(write, stamps).await?;
        if !cells.is_empty() {
            let room = reserve(log, durability, cells.bytes().len()).await?;
            let mut writers = self.writers.lock();
            for key in cells.iter().map(|cell| cell.key()) {
                if key.timestamp <= stamps.limit_ms {
                    writers.row_times.note(key.row, key.timestamp, key.kind.is_delete());
                }
            }
            self.append(&mut writers, log, room, durability, cells)?;
        }
        Ok(outcome)
    }

    fn append<Log: RegionLog>(
        &self,
        writers: &mut Writers,
        log: &Log,
        room: Option<Log::Room>,
        durability: Durability,
        cells: Cells,
    ) -> Result<()> {
        self.check_open()?;
        let sequence = writers.next_sequence()?;
        if writers.backlog.active.is_none() {
            log.note_unflushed();
        }
        let force_sync = durability == Durability::FsyncWal;
        let encoded = || edit::encode(writers.last_ms(), &cells);
        let logged = room.map(|room| log.append(room, sequence, &encoded(), force_sync));
        if let Some(logged) = logged.as_ref().filter(|_| durability >= Durability::SyncWal) {
            writers.awaited_position = logged.end;
        }
        self.insert(writers, Edit { cells, sequence }, logged.map(|logged| logged.start));
        Ok(())
    }

    fn insert(&self, writers: &mut Writers, edit: Edit, position: Option<LogPosition>) {
        let (edit, stores) = (Arc::new(edit), self.readers.lock().stores.clone());
        let (mut bytes, mut run) = (edit.memory_bytes(), Run::new());
        let mut entries = edit.entries().peekable();
        while let Some((entry, cell)) = entries.next() {
            run.push(entry);
            let place = (cell.row(), cell.family());
            if entries.peek().is_none_or(|(_, next)| (next.row(), next.family()) != place) {
                if let Some(index) = self.family_index(cell.family()) {
                    bytes += stores[index].active.insert(cell.row(), &mut run);
                }
                run.clear();
            }
        }
        self.engine().memstore_bytes.fetch_add(bytes, Relaxed);
        let generation = writers.backlog.active.get_or_insert_with(|| Generation {
            bytes: 0,
            cell_bytes: 0,
            since: self.env().monotonic(),
            first_position: None,
        });
        generation.bytes += bytes;
        generation.cell_bytes += edit.cells.bytes().len() as u64;
        generation.first_position = generation.first_position.or(position);
    }
}

async fn reserve<Log: RegionLog>(
    log: &Log,
    durability: Durability,
    bytes: usize,
) -> Result<Option<Log::Room>> {
    match durability {
        Durability::SkipWal => Ok(None),
        _ => log.reserve(edit::CLOCK_BYTES + bytes).await.map(Some),
    }
}
