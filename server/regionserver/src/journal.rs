//! What a write needs of the server: memory, and a place in the log.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use grampus_env::telemetry::SPANS;
use grampus_model::cluster::{LogPosition, Sequence};
use grampus_model::{Error, ErrorKind, Instant, Result};
use grampus_store::RegionLog;
use grampus_wal::Room;
use tracing::Instrument;

use crate::RegionServer;
use crate::hosted::Hosted;
use crate::metrics::Shortage;

/// How often one who waits for the log makes sure that it still has a majority.
const MAJORITY_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// The server's log and back-pressure, for one call to one region.
pub(crate) struct Journal<'a> {
    server: &'a RegionServer,
    hosted: &'a Arc<Hosted>,
    deadline: Option<Instant>,
}

impl RegionServer {
    pub(crate) fn journal<'a>(
        &'a self,
        hosted: &'a Arc<Hosted>,
        deadline: Option<Instant>,
    ) -> Journal<'a> {
        Journal { server: self, hosted, deadline }
    }
}

impl RegionLog for Journal<'_> {
    type Room = Room;

    async fn admit(&self) -> Result<()> {
        if !self.server.has_room() {
            Box::pin(self.server.wait_for_room(self.deadline)).await?;
        }
        // A write that is not logged, or changes nothing, has no other way to meet a seal.
        self.server.check_grant(self.deadline).await
    }

    async fn reserve(&self, bytes: usize) -> Result<Room> {
        self.server.log.reserve(bytes, 1).await.inspect_err(|error| {
            if *error.kind() == ErrorKind::Busy {
                self.server.metrics.refuse(Shortage::Log);
                self.server.free_the_log();
            }
        })
    }

    fn note_unflushed(&self) {
        self.server.unflushed.insert(self.hosted);
    }

    fn append(
        &self,
        mut room: Room,
        sequence: Sequence,
        edit: &[u8],
        force_sync: bool,
    ) -> Range<LogPosition> {
        self.server.log.append(&mut room, self.hosted.region.id(), sequence, edit, force_sync)
    }

    async fn wait(&self, end: LogPosition) -> Result<()> {
        let RegionServer { env, log, metrics, .. } = self.server;
        let start = env.monotonic();
        loop {
            let wait = log.wait(end).instrument(tracing::info_span!(target: SPANS, "log"));
            match env.timeout(MAJORITY_CHECK_INTERVAL, wait).await {
                Some(result) => {
                    metrics.log_waits.record(self.server.since(start).as_secs_f64());
                    return result;
                }
                None if log.has_grant() => {}
                None => {
                    let id = log.id();
                    return Err(Error::unavailable(format!(
                        "a write may or may not be kept: it has not reached a majority of {id}"
                    )));
                }
            }
        }
    }
}
