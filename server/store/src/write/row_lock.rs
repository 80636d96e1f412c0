//! Row locks. A write takes all of its rows at once or waits, so there is no deadlock.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::MutexGuard;
use tokio::sync::futures::Notified;

use super::Writers;
use super::row_times::Stamps;
use crate::Region;

/// Keeps other writes off some rows until it is dropped.
pub(super) struct RowLock<'a> {
    region: &'a Region,
    rows: BTreeSet<Bytes>,
}

/// What a write waits for before it tries again.
pub(super) enum Obstacle<'a> {
    Lock(Notified<'a>),
    /// A row's time is as far ahead of the region's as it may be.
    Clock,
}

impl Region {
    /// The write mutex and the time, if `rows` can be written now. `adds` says whether the write
    /// does more than delete.
    pub(super) fn try_rows<'a>(
        &self,
        rows: impl Iterator<Item = &'a [u8]> + Clone,
        adds: bool,
    ) -> Result<(MutexGuard<'_, Writers>, Stamps), Obstacle<'_>> {
        let mut writers = self.writers.lock();
        let locked = &writers.locked_rows;
        if !locked.is_empty() && rows.clone().any(|row| locked.contains(row)) {
            return Err(Obstacle::Lock(self.rows_unlocked.notified()));
        }
        // The time is read under the mutex so that timestamps rise with sequence numbers.
        writers.advance_clock(self.env());
        let stamps = writers.row_times.stamps(rows, adds).ok_or(Obstacle::Clock)?;
        Ok((writers, stamps))
    }

    pub(super) async fn wait_out(&self, obstacle: Obstacle<'_>) {
        match obstacle {
            Obstacle::Lock(unlocked) => unlocked.await,
            Obstacle::Clock => self.env().sleep(Duration::from_millis(1)).await,
        }
    }

    /// Locks rows, and gives the time for the write that holds them.
    pub(super) async fn lock_rows(
        &self,
        rows: BTreeSet<Bytes>,
        adds: bool,
    ) -> (RowLock<'_>, Stamps) {
        loop {
            let obstacle = match self.try_rows(rows.iter().map(Bytes::as_ref), adds) {
                Ok((mut writers, stamps)) => {
                    writers.locked_rows.extend(rows.iter().cloned());
                    return (RowLock { region: self, rows }, stamps);
                }
                Err(obstacle) => obstacle,
            };
            self.wait_out(obstacle).await;
        }
    }
}

impl Drop for RowLock<'_> {
    fn drop(&mut self) {
        let mut writers = self.region.writers.lock();
        self.rows.iter().for_each(|row| _ = writers.locked_rows.remove(row));
        drop(writers);
        self.region.rows_unlocked.notify_waiters();
    }
}
