//! A region server's stream of rows, handed out in the portions that a client asks for.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use grampus_grpc::convert::error_from_status;
use grampus_grpc::v1;
use grampus_model::{
    Context, Error, RegionId, Result, Row, ScanBatch, ScanLimits, ScanProgress, Scanner,
};
use tonic::Streaming;

use super::Owners;

pub(super) struct RelayedScanner {
    owners: Arc<Owners>,
    region: RegionId,
    responses: Streaming<v1::ScanResponse>,
    /// What is left of the last response.
    rows: VecDeque<Row>,
    /// What follows those.
    progress: ScanProgress,
}

impl RelayedScanner {
    pub fn new(
        owners: Arc<Owners>,
        region: RegionId,
        responses: Streaming<v1::ScanResponse>,
    ) -> Self {
        Self { owners, region, responses, rows: VecDeque::new(), progress: ScanProgress::More }
    }

    fn is_stream_over(&self) -> bool {
        matches!(self.progress, ScanProgress::RegionDone | ScanProgress::ScanDone)
    }

    /// Takes in a response, and adds its counts to `batch`.
    async fn receive(&mut self, batch: &mut ScanBatch) -> Result<()> {
        let response = self.responses.message().await;
        let response =
            response.map_err(|it| self.owners.learn(self.region, error_from_status(it)))?;
        let cut_short = || Error::unavailable("a scan's stream ended before its last rows");
        let received = ScanBatch::try_from(response.ok_or_else(cut_short)?)?;
        batch.rows_scanned += received.rows_scanned;
        batch.rows_filtered += received.rows_filtered;
        (self.rows, self.progress) = (received.rows.into(), received.progress);
        if self.is_stream_over() {
            // Dropped before its end, a stream is reset, and servers limit resets.
            _ = self.responses.message().await;
        }
        Ok(())
    }
}

#[async_trait]
impl Scanner for RelayedScanner {
    async fn next(&mut self, _: &Context, mut limits: ScanLimits) -> Result<ScanBatch> {
        let progress = ScanProgress::More;
        let mut batch = ScanBatch { rows: Vec::new(), progress, rows_scanned: 0, rows_filtered: 0 };
        while limits.has_room() {
            if let Some(row) = self.rows.pop_front() {
                limits.spend(&row);
                batch.rows.push(row);
            } else if self.is_stream_over() {
                break;
            } else if matches!(self.progress, ScanProgress::Heartbeat { .. })
                && limits.until.is_some()
            {
                batch.progress = std::mem::replace(&mut self.progress, ScanProgress::More);
                break;
            } else if !batch.rows.is_empty() && limits.until.is_some() {
                // Many responses that each come in time could together take too long.
                break;
            } else {
                self.receive(&mut batch).await?;
            }
        }
        if self.rows.is_empty() && self.is_stream_over() {
            batch.progress = self.progress.clone();
        }
        Ok(batch)
    }
}
