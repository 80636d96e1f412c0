//! Queues, throttles and commits compactions. Each store has at most one running.

mod controls;
mod policy;

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use grampus_env::telemetry::SPANS;
use grampus_model::cluster::{NONCE_FAMILY, RegionChange, StoreEntry};
use grampus_model::{CompactionLength, CompactionState, ErrorKind, Result};
use grampus_store::Region;
use grampus_store::storefile::StoreFile;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use tracing::Instrument;

use self::controls::{Controls, Ticket};
pub use self::policy::{select_minor, select_routine};
use crate::RegionServer;
use crate::hosted::Hosted;
use crate::muffler::Muffler;

const CONCURRENT_COMPACTIONS: usize = 2;
/// Only one compaction of this size runs at a time, so that short ones always get a turn.
const LONG_COMPACTION_BYTES: u64 = 512 << 20;
/// How long a minor compaction waits to begin. A flush is often followed by a request for a major
/// one, which then takes its place.
const MINOR_DELAY: Duration = Duration::from_secs(1);
/// How long a store is left alone after a failure, unless someone asks.
const RETRY_PAUSE: Duration = Duration::from_secs(60);
/// The throttle sleeps only once it is this far ahead.
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

/// What all compactions of a server share.
pub(crate) struct Compactor {
    pub controls: Controls,
    turns: Semaphore,
    long_turn: Semaphore,
    /// When the bytes read so far are paid for, on the monotonic clock.
    paid_until: Mutex<Duration>,
    failures: Muffler,
}

impl Default for Compactor {
    fn default() -> Self {
        Self {
            controls: Controls::default(),
            turns: Semaphore::new(CONCURRENT_COMPACTIONS),
            long_turn: Semaphore::new(1),
            paid_until: Mutex::default(),
            failures: Muffler::default(),
        }
    }
}

/// The compactions of one store. Requests that come while one is under way become one.
#[derive(Default)]
pub(crate) struct Queue {
    waiting: Option<Request>,
    running: Option<Effort>,
    quiet_until: Duration,
}

/// How much a compaction is to merge. Of two requests, the greater holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// A minor one that nobody has asked for.
    #[default]
    Routine,
    Minor,
    Major,
}

#[derive(Default)]
struct Request {
    effort: Effort,
    ticket: Ticket,
    askers: Vec<oneshot::Sender<Result<()>>>,
}

impl Queue {
    pub fn state(&self) -> CompactionState {
        let kinds = [self.waiting.as_ref().map(|request| request.effort), self.running];
        let kinds = kinds.map(|effort| effort.map(|effort| effort == Effort::Major));
        CompactionState { minor: kinds.contains(&Some(false)), major: kinds.contains(&Some(true)) }
    }

    fn is_idle(&self) -> bool {
        self.waiting.is_none() && self.running.is_none()
    }
}

impl RegionServer {
    /// As in HBase, a table without COMPACTION_ENABLED has no compactions, whoever asks. Nor has a
    /// server whose switch is off.
    fn may_compact(&self, region: &Region, family: usize) -> bool {
        let is_nonces = region.families()[family].name == NONCE_FAMILY;
        self.compactor.controls.is_on() && (region.settings().compaction_enabled || is_nonces)
    }

    /// The files that are worth merging. Failing that, the entries that have only a part of their
    /// file: the whole file stays in the bucket until every such part is rewritten.
    fn inputs(&self, hosted: &Hosted, family: usize, effort: Effort) -> Vec<Arc<StoreFile>> {
        let files = hosted.region.files(family);
        let sizes: Vec<_> = files.iter().map(|file| file.size_bytes()).collect();
        let chosen = match effort {
            Effort::Routine => select_routine(&sizes),
            Effort::Minor => select_minor(&sizes),
            Effort::Major => return files,
        };
        if chosen.is_empty() && self.env.monotonic() >= self.rewrites_shared_from(hosted) {
            return files
                .into_iter()
                .filter(|file| file.is_cut())
                .take(policy::MAX_FILES)
                .collect();
        }
        chosen.into_iter().map(|index| files[index].clone()).collect()
    }

    /// The size of the files that the next minor compactions of a region would read.
    pub(crate) fn compaction_debt(&self, hosted: &Hosted) -> u64 {
        let families = 0..hosted.region.families().len();
        let inputs = families.flat_map(|family| self.inputs(hosted, family, Effort::Routine));
        inputs.map(|file| file.size_bytes()).sum()
    }

    fn rewrites_shared_from(&self, hosted: &Hosted) -> Duration {
        hosted.since.saturating_add(self.options.shared_file_delay)
    }

    /// When an idle store will have use for a compaction, if nothing but time goes on.
    pub(crate) fn next_compaction(&self, hosted: &Hosted) -> Option<Duration> {
        let (region, now, now_ms) = (&hosted.region, self.env.monotonic(), self.env.now_ms());
        let of_store = |(family, queue): (usize, &Mutex<Queue>)| {
            let queue = Some(queue.lock()).filter(|queue| queue.is_idle());
            let quiet_until = queue.filter(|_| self.may_compact(region, family))?.quiet_until;
            let after = |time_ms: i64| time_ms.saturating_sub(now_ms).max(0).unsigned_abs();
            let has_cut = region.files(family).iter().any(|file| file.is_cut());
            let times = [
                region.next_expiry_ms(family).map(|at| now + Duration::from_millis(after(at))),
                has_cut.then(|| self.rewrites_shared_from(hosted)),
                (!self.inputs(hosted, family, Effort::Routine).is_empty()).then_some(now),
            ];
            Some(times.into_iter().flatten().min()?.max(quiet_until))
        };
        hosted.compactions.iter().enumerate().filter_map(of_store).min()
    }

    /// Queues a minor compaction for each idle store that has use for one.
    pub(crate) fn compact_if_needed(&self, hosted: &Arc<Hosted>) {
        let now = self.env.monotonic();
        for (family, queue) in hosted.compactions.iter().enumerate() {
            let is_available = |queue: &Queue| queue.is_idle() && now >= queue.quiet_until;
            if is_available(&queue.lock()) {
                self.queue_compaction(hosted, family, Effort::Routine);
            }
        }
    }

    /// Queues a compaction, and gives a way to wait for it, unless there is nothing to do.
    pub(crate) fn queue_compaction(
        &self,
        hosted: &Arc<Hosted>,
        family: usize,
        effort: Effort,
    ) -> Option<oneshot::Receiver<Result<()>>> {
        let region = &hosted.region;
        let has_work = || {
            effort == Effort::Major
                || !self.inputs(hosted, family, effort).is_empty()
                || !region.expired_files(family).is_empty()
        };
        if !self.may_compact(region, family) || region.is_closed() || !has_work() {
            return None;
        }
        let mut queue = hosted.compactions[family].lock();
        if queue.is_idle() {
            self.env.background().spawn(self.shared().work_off(hosted.clone(), family));
        }
        let (sender, receiver) = oneshot::channel();
        let request = queue.waiting.get_or_insert_default();
        request.effort = request.effort.max(effort);
        request.ticket = self.compactor.controls.ticket();
        request.askers.retain(|asker| !asker.is_closed());
        request.askers.push(sender);
        Some(receiver)
    }

    /// Runs a store's compactions until its queue is idle.
    async fn work_off(self: Arc<Self>, hosted: Arc<Hosted>, family: usize) {
        let (region, queue) = (&hosted.region, &hosted.compactions[family]);
        if !queue.lock().state().major {
            self.env.sleep(MINOR_DELAY).await;
        }
        let mut has_more = true;
        while has_more {
            let request = {
                let mut queue = queue.lock();
                let request = queue.waiting.take().unwrap_or_default();
                queue.running = Some(request.effort);
                request
            };
            let result = self.compact(&hosted, family, &request).await;
            let mut queue = queue.lock();
            if let Err(error) = &result
                && !region.is_closed()
                && *error.kind() != ErrorKind::Aborted
            {
                let (id, table) = (region.id(), &region.info().table);
                let message = format_args!("cannot compact region {id} of {table}: {error}");
                self.compactor.failures.warn(&self.env, message);
                queue.quiet_until = self.env.monotonic() + RETRY_PAUSE;
            }
            if result.is_ok() && !self.inputs(&hosted, family, Effort::Routine).is_empty() {
                queue.waiting.get_or_insert_default().ticket = self.compactor.controls.ticket();
            }
            queue.running = None;
            has_more = queue.waiting.is_some();
            request.askers.into_iter().for_each(|asker| _ = asker.send(result.clone()));
        }
        self.review_soon(&hosted);
    }

    async fn compact(&self, hosted: &Hosted, family: usize, request: &Request) -> Result<()> {
        let region = &hosted.region;
        region.check_open()?;
        self.replace(hosted, family, region.expired_files(family), None).await?;
        let inputs = self.inputs(hosted, family, request.effort);
        if !inputs.is_empty() {
            let bytes: u64 = inputs.iter().map(|file| file.size_bytes()).sum();
            let is_long = bytes >= LONG_COMPACTION_BYTES;
            let _long_turn =
                OptionFuture::from(is_long.then(|| self.compactor.long_turn.acquire())).await;
            let _turn = self.compactor.turns.acquire().await;
            let length = if is_long { CompactionLength::Long } else { CompactionLength::Short };
            self.compactor.controls.check_ticket(request.ticket, length)?;
            let pace = |bytes| self.pace(region, family, bytes);
            let start = self.env.monotonic();
            let span = tracing::info_span!(target: SPANS, "compaction", region = %region.id());
            let output = region.write_compaction(family, &inputs, pace).instrument(span).await?;
            self.metrics.compactions.record(self.since(start).as_secs_f64(), &[]);
            self.replace(hosted, family, inputs, output).await?;
        }
        self.report_unused_files(hosted).await;
        Ok(())
    }

    async fn replace(
        &self,
        hosted: &Hosted,
        family: usize,
        inputs: Vec<Arc<StoreFile>>,
        output: Option<StoreEntry>,
    ) -> Result<()> {
        if inputs.is_empty() {
            return Ok(());
        }
        let change = RegionChange::Compaction {
            inputs: inputs.iter().map(|file| file.entry().clone()).collect(),
            outputs: output.iter().cloned().collect(),
        };
        self.link.change(&hosted.region, change).await?;
        // Under the lock, so that an entry is never seen as neither current nor replaced.
        let mut replaced = hosted.replaced.lock();
        hosted.region.replace_files(family, &inputs, output);
        replaced.extend(inputs);
        Ok(())
    }

    /// Holds compactions to their rate, and ends that of a region which has closed.
    async fn pace(&self, region: &Region, family: usize, bytes: u64) -> Result<()> {
        region.check_open()?;
        self.compactor.controls.check_on()?;
        if region.files(family).len() >= policy::URGENT_FILES {
            return Ok(());
        }
        let rate = self.options.compaction_bytes_per_second as f64;
        let now = self.env.monotonic();
        let ahead = {
            let mut paid_until = self.compactor.paid_until.lock();
            *paid_until = now.max(*paid_until) + Duration::from_secs_f64(bytes as f64 / rate);
            *paid_until - now
        };
        if ahead >= SHORTEST_SLEEP {
            self.env.sleep(ahead).await;
        }
        Ok(())
    }
}
