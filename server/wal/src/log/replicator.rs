//! The task that sends the log to the peers, with one append in flight for each.
//!
//! Each answer names the peer's end, and the next append starts there. So one rule serves a peer
//! that keeps up, one that has restarted and one that is new, and no call needs to be repeated as
//! it was. What has left the tail is read from the writer's own volume.
//!
//! An append costs both ends far more than an entry does. So a peer whose last answer came too late
//! to count rests for a moment, and then gets all that has gathered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::{BoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use grampus_model::cluster::{Address, Append, Appended, LogHost, LogPosition, Peers, VolumeId};
use grampus_model::{Error, ErrorKind, Result};

use super::peer::Sent;
use super::state::{Shared, State};

/// A peer whose disk hangs keeps its connection alive, so its calls need a limit of their own.
const CALL_PATIENCE: Duration = Duration::from_secs(5);
const SLOWEST_BYTES_PER_MS: u64 = 10_000;
/// Entries that wait for space on the peers hold up the flushes that would make it. Ending the run
/// breaks that circle, as recovery needs no space.
const FULL_DISK_PATIENCE: Duration = Duration::from_secs(60);

enum Entries {
    Shared(Vec<Bytes>),
    /// They are on the writer's own volume, before this position.
    Stored(u64),
}

struct Call {
    address: Address,
    /// Without its bytes.
    append: Append,
    entries: Entries,
    sent: Sent,
}

pub(super) async fn run(shared: Arc<Shared>, peers: Arc<dyn Peers>) {
    let (mut calls, mut called) = (FuturesUnordered::new(), BTreeSet::new());
    // A peer's host is kept while it answers, as it may have a stream open.
    let mut hosts: BTreeMap<Address, Arc<dyn LogHost>> = BTreeMap::new();
    let mut alarm: Option<(Duration, BoxFuture<'static, ()>)> = None;
    let mut stuck_since = None;
    loop {
        let now = shared.env.monotonic();
        let due_at = {
            let state = &mut *shared.state.lock();
            if state.has_stopped() {
                return;
            }
            let members = state.quorum.peers.values();
            let working = members.filter(|peer| peer.failure.is_none());
            hosts.retain(|address, _| working.clone().any(|peer| peer.address == *address));
            while let Some(call) = next_call(&shared, state, &called, now) {
                called.insert(call.append.volume);
                let host = hosts.entry(call.address.clone());
                let host = host.or_insert_with(|| peers.log_host(&call.address));
                calls.push(send(&shared, host.clone(), call));
            }
            let is_full = state.obstacle.as_ref().is_some_and(|it| *it.kind() == ErrorKind::Busy);
            let is_stuck = is_full && shared.acknowledged.load(Acquire) < state.tail.end();
            stuck_since = is_stuck.then(|| stuck_since.unwrap_or(now));
            let idle = state.quorum.peers.iter().filter(|(volume, _)| !called.contains(*volume));
            idle.map(|(_, peer)| peer.next_call_at(state.tail.end(), state.trimmed_to)).min()
        };
        if stuck_since.is_some_and(|since| now - since > FULL_DISK_PATIENCE) {
            return shared.fail(&Error::unavailable("its replicas' disks have stayed full"));
        }
        // An alarm that rings too early does no harm, so a busy log seldom sets one.
        if let Some(due_at) = due_at
            && alarm.as_ref().is_none_or(|(at, _)| due_at < *at)
        {
            alarm = Some((due_at, shared.env.sleep(due_at.saturating_sub(now))));
        }
        tokio::select! {
            biased;
            Some((volume, sent, answer)) = calls.next() => {
                called.remove(&volume);
                note(&shared, volume, sent, answer);
            }
            () = shared.wake_replicator.notified() => {}
            Some(()) = OptionFuture::from(alarm.as_mut().map(|(_, sleep)| sleep)) => alarm = None,
        }
    }
}

/// A call to make now, to a peer that has none in flight.
fn next_call(
    shared: &Shared,
    state: &mut State,
    called: &BTreeSet<VolumeId>,
    now: Duration,
) -> Option<Call> {
    let State { tail, quorum, trimmed_to, sync_to, .. } = state;
    quorum.peers.iter().filter(|(volume, _)| !called.contains(*volume)).find_map(
        |(volume, peer)| {
            if now < peer.next_call_at(tail.end(), *trimmed_to) {
                return None;
            }
            let position = peer.position(*trimmed_to);
            let has_entries = peer.is_owed_entries(tail.end(), *trimmed_to);
            let entries = match has_entries {
                false => Entries::Shared(Vec::new()),
                true if position < tail.start() => Entries::Stored(tail.start()),
                true => Entries::Shared(tail.message(position)),
            };
            // This covers whatever an earlier, unanswered append may have left there too.
            let sync = shared.options.sync || *sync_to > peer.synced;
            let append = Append {
                volume: *volume,
                log: shared.replica.log,
                position: LogPosition(position),
                bytes: Bytes::new(),
                sync,
                trimmed_to: LogPosition(*trimmed_to),
                whole_at: peer.whole_at,
            };
            let acknowledged = shared.acknowledged.load(Acquire);
            let sent = Sent { at: now, has_entries, sync, acknowledged };
            Some(Call { address: peer.address.clone(), append, entries, sent })
        },
    )
}

async fn send(
    shared: &Shared,
    host: Arc<dyn LogHost>,
    call: Call,
) -> (VolumeId, Sent, Result<Appended>) {
    let Call { address, mut append, entries, mut sent } = call;
    let (volume, position) = (append.volume, append.position);
    append.bytes = match entries {
        Entries::Shared(mut parts) if parts.len() == 1 => parts.swap_remove(0),
        Entries::Shared(parts) => parts.concat().into(),
        Entries::Stored(end) => read_stored(shared, position.0, end).await,
    };
    sent.has_entries = !append.bytes.is_empty();
    let patience =
        CALL_PATIENCE + Duration::from_millis(append.bytes.len() as u64 / SLOWEST_BYTES_PER_MS);
    let answer = match shared.env.timeout(patience, host.append(append)).await {
        Some(Ok(Appended::Open { end, .. })) if sent.has_entries && end == position => {
            Err(Error::unavailable(format!("{address} took none of the entries")))
        }
        Some(answer) => answer,
        None => Err(Error::unavailable(format!("{address} did not answer in {patience:?}"))),
    };
    (volume, sent, answer)
}

/// Gives nothing if the entries have been trimmed meanwhile, or the run ends for want of them.
async fn read_stored(shared: &Shared, start: u64, end: u64) -> Bytes {
    let replica = shared.replica.clone();
    let read = shared.env.task(async move { replica.read_entries(start..end).await });
    read.await.unwrap_or_else(|error| {
        if shared.replica.start() <= start {
            shared.fail(&error);
        }
        Bytes::new()
    })
}

fn note(shared: &Shared, volume: VolumeId, sent: Sent, answer: Result<Appended>) {
    let answer = match answer {
        Ok(Appended::Open { end, doubt }) => Ok((end.0, doubt)),
        Ok(Appended::Sealed) => {
            let log = shared.replica.log;
            return shared.fail(&Error::unavailable(format!("{log} is sealed on volume {volume}")));
        }
        Err(error) => Err(error),
    };
    let mut state = shared.state.lock();
    let log_end = state.tail.end();
    let Some(peer) = state.quorum.peers.get_mut(&volume) else { return };
    let was_failing = peer.failure.is_some();
    match answer {
        Ok((end, doubt)) if end <= log_end => {
            peer.note_answer(sent, end, doubt, log_end);
            if sent.has_entries {
                let acknowledged = shared.acknowledged.load(Acquire);
                peer.rest_if_spare(acknowledged, log_end, shared.env.monotonic());
            }
        }
        Ok((end, _)) => {
            let error = Error::corrupt(format!("it claims {end} bytes of a log of {log_end}"));
            peer.note_failure(error, shared.env.monotonic());
        }
        Err(error) => peer.note_failure(error, shared.env.monotonic()),
    }
    let news = (peer.failure.is_some() != was_failing).then(|| peer.failure.clone());
    shared.review(state);
    match news {
        Some(Some(error)) => tracing::warn!("the log's replica on volume {volume} fails: {error}"),
        Some(None) => tracing::info!("the log's replica on volume {volume} works again"),
        None => {}
    }
}
