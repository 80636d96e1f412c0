//! The task that commits in groups to the writer's own volume: it takes all that was appended,
//! writes it, and syncs it once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::BytesMut;
use grampus_model::Result;

use super::state::Shared;

/// The most that an idle buffer keeps.
const IDLE_BYTES: usize = 1 << 20;

pub(super) async fn run(shared: Arc<Shared>) {
    if let Err(error) = write_until_over(&shared).await {
        shared.fail(&error);
    }
}

async fn write_until_over(shared: &Shared) -> Result<()> {
    let Shared { env, replica, .. } = shared;
    let (mut unshared, mut batches, mut written, mut synced) = (BytesMut::new(), Vec::new(), 0, 0);
    loop {
        shared.wake_writer.notified().await;
        let (needs_sync, is_last) = {
            let state = &mut *shared.state.lock();
            if state.has_stopped() {
                return Ok(());
            }
            if state.quorum.peers.is_empty() && state.tail.is_unshared(written) {
                state.tail.swap(&mut unshared);
            } else {
                batches.extend(state.tail.share(written));
            }
            (state.sync_to > synced, state.is_closing)
        };

        for batch in batches.iter().map(|batch| &batch[..]).chain([&unshared[..]]) {
            replica.write(env, written, batch).await?;
            written += batch.len() as u64;
        }
        batches.clear();
        unshared.clear();
        if unshared.capacity() > 2 * IDLE_BYTES {
            unshared = BytesMut::with_capacity(IDLE_BYTES);
        }

        if needs_sync {
            replica.sync().await?;
            shared.syncs.fetch_add(1, Relaxed);
            synced = written;
            // A mark would be overwritten at once by an entry that is waiting.
            if shared.state.lock().tail.end() == written {
                replica.mark()?;
            }
        }
        {
            let mut state = shared.state.lock();
            state.quorum.own_end = written;
            shared.acknowledge(state);
        }
        if is_last {
            return replica.settle().await;
        }
    }
}
