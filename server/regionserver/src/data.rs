//! Clients' reads and writes.
//!
//! Each call first makes sure of the read grant, and only then looks at the region. No other
//! server can have served the region at that moment, so all that the call sees was true at some
//! time during the call, however long this process is frozen afterwards.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use grampus_model::cluster::CallKind;
use grampus_model::{
    BulkFile, Cells, CompactionLength, Context, Data, Error, ErrorKind, Eviction, Get, Instant,
    Outcome, RegionId, Result, Scan, ScanBatch, ScanLimits, Scanner, Straddling, TableName, Write,
};
use grampus_store::RegionScanner;

use crate::RegionServer;
use crate::hosted::Hosted;
use crate::regions::{Fate, not_serving};

/// How long a call waits for a grant that has lapsed. A sound log renews it in one round trip.
const GRANT_PATIENCE: Duration = Duration::from_secs(1);

#[async_trait]
impl Data for RegionServer {
    async fn get(&self, context: &Context, region: RegionId, get: &Get) -> Result<Cells> {
        let start = self.env.monotonic();
        let hosted = self.enter(context, region, 1).await?;
        let cells = hosted.region.get(get).await;
        self.end_call(CallKind::Get, start, context, &hosted, &get.row);
        match cells {
            Err(error) => Err(self.redirect(context, &hosted, error).await),
            cells => cells,
        }
    }

    async fn write(
        &self,
        context: &Context,
        region: RegionId,
        writes: &[Write],
    ) -> Result<Vec<Result<Outcome>>> {
        let start = self.env.monotonic();
        let hosted = self.enter(context, region, writes.len() as u64).await?;
        let journal = self.journal(&hosted, context.deadline);
        let written = hosted.region.write(&journal, writes).await;
        self.after_write(&hosted);
        let first = writes.first().and_then(|write| write.mutations.first());
        self.end_call(CallKind::Write, start, context, &hosted, first.map_or(&[], |it| &it.row));
        let mut outcomes = match written {
            Ok(outcomes) => outcomes,
            Err(error) => return Err(self.redirect(context, &hosted, error).await),
        };
        let errors = outcomes.iter_mut().filter_map(|outcome| outcome.as_mut().err());
        let refused: Vec<_> = errors.filter(|error| self.is_too_late(&hosted, error)).collect();
        if let Some(first) = refused.first().map(|error| Error::clone(error)) {
            let redirection = self.redirect(context, &hosted, first).await;
            refused.into_iter().for_each(|error| *error = redirection.clone());
        }
        Ok(outcomes)
    }

    async fn scan(
        &self,
        context: &Context,
        region: RegionId,
        scan: Scan,
    ) -> Result<Box<dyn Scanner>> {
        let hosted = self.enter(context, region, 1).await?;
        match hosted.region.scan(&scan).await {
            Ok(scanner) => {
                let start_row = Bytes::copy_from_slice(&scan.start_row);
                Ok(Box::new(GuardedScanner { server: self.shared(), hosted, scanner, start_row }))
            }
            Err(error) => Err(self.redirect(context, &hosted, error).await),
        }
    }

    async fn table_of(&self, context: &Context, region: RegionId) -> Result<TableName> {
        Ok(self.serving(context, region).await?.region.info().table.clone())
    }

    async fn bulk_load(
        &self,
        context: &Context,
        region: RegionId,
        files: Vec<BulkFile>,
        straddling: Straddling,
    ) -> Result<bool> {
        let hosted = self.enter(context, region, 1).await?;
        match self.load(&hosted, files, straddling).await {
            Err(error) => Err(self.redirect(context, &hosted, error).await),
            is_loaded => is_loaded,
        }
    }

    async fn switch_compactions(&self, _: &Context, is_on: bool) -> Result<bool> {
        let was_on = self.compactor.controls.switch(is_on);
        if is_on && !was_on {
            self.all_hosted().iter().for_each(|hosted| self.review_soon(hosted));
        }
        Ok(was_on)
    }

    async fn clear_compactions(&self, _: &Context, length: CompactionLength) -> Result<()> {
        self.compactor.controls.clear(length);
        Ok(())
    }

    async fn evict_blocks(&self, _: &Context, region: RegionId) -> Result<Eviction> {
        let region = &self.hosted(region)?.region;
        let files: Vec<_> =
            region.user_families().flat_map(|(index, _)| region.files(index)).collect();
        Ok(self.engine.storage.evict_blocks(&files))
    }
}

/// A scanner that needs the grant for each call.
struct GuardedScanner {
    server: Arc<RegionServer>,
    hosted: Arc<Hosted>,
    scanner: RegionScanner,
    start_row: Bytes,
}

#[async_trait]
impl Scanner for GuardedScanner {
    async fn next(&mut self, context: &Context, limits: ScanLimits) -> Result<ScanBatch> {
        let Self { server, hosted, scanner, start_row } = self;
        let start = server.env.monotonic();
        server.check_grant(context.deadline).await?;
        let batch = scanner.next(context, limits).await;
        server.end_call(CallKind::Scan, start, context, hosted, start_row);
        match batch {
            Ok(batch) => {
                scanner.prepare_sequel(|| server.regions.read().after(hosted.region.info()));
                server.meter.count(hosted, batch.rows_scanned.max(1));
                Ok(batch)
            }
            Err(error) => Err(server.redirect(context, hosted, error).await),
        }
    }

    fn read_point(&self) -> Option<u64> {
        self.scanner.read_point()
    }

    fn block_bytes(&self) -> u64 {
        self.scanner.block_bytes()
    }
}

impl RegionServer {
    /// The region, if it may be served now. The waits are boxed to keep this future small.
    async fn enter(
        &self,
        context: &Context,
        region: RegionId,
        requests: u64,
    ) -> Result<Arc<Hosted>> {
        let hosted = self.serving(context, region).await?;
        self.check_grant(context.deadline).await?;
        self.meter.count(&hosted, requests);
        Ok(hosted)
    }

    async fn serving(&self, context: &Context, region: RegionId) -> Result<Arc<Hosted>> {
        let serving = self.regions.read().serving(region).cloned();
        match serving {
            Some(hosted) => Ok(hosted),
            None => Box::pin(self.hold(context, region)).await,
        }
    }

    /// Fails unless no other server can have taken over this one's regions.
    pub(crate) async fn check_grant(&self, deadline: Option<Instant>) -> Result<()> {
        if self.log.has_grant() {
            return Ok(());
        }
        let patience = self.patience(GRANT_PATIENCE, deadline);
        let granted = Box::pin(self.log.await_grant(patience)).await;
        granted.map_err(|error| not_serving(error.to_string()))
    }

    /// How long a call may wait for something, which leaves it time for the work itself.
    pub(crate) fn patience(&self, limit: Duration, deadline: Option<Instant>) -> Duration {
        deadline.map_or(limit, |end| limit.min(end.0.saturating_sub(self.env.monotonic()) / 2))
    }

    /// Whether a call has failed because its epoch ended meanwhile, or may have. Nothing keeps the
    /// files of such an epoch, so that one which is missing is no damage.
    fn is_too_late(&self, hosted: &Hosted, error: &Error) -> bool {
        match error.kind() {
            ErrorKind::NotServingRegion => true,
            ErrorKind::Corrupt => hosted.region.is_closed() || !self.log.has_grant(),
            _ => false,
        }
    }

    /// Where the region has gone, if it has left during a call.
    async fn redirect(&self, context: &Context, hosted: &Hosted, error: Error) -> Error {
        if !self.is_too_late(hosted, &error) {
            return error;
        }
        let refusal = Box::pin(self.hold(context, hosted.region.id())).await.err();
        refusal.unwrap_or_else(|| not_serving(error.message().to_owned()))
    }

    /// Waits a moment for a region that is coming or going.
    async fn hold(&self, context: &Context, region: RegionId) -> Result<Arc<Hosted>> {
        let arrived = self.env.monotonic();
        let end = arrived.saturating_add(self.patience(Duration::MAX, context.deadline));
        let place = self.held_requests.try_acquire();
        loop {
            let changed = self.regions_changed.notified();
            let now = self.env.monotonic();
            let until = {
                let regions = self.regions.read();
                match regions.fate(region, arrived, now) {
                    Fate::Serve(hosted) => return Ok(hosted),
                    Fate::Hold(until) if place.is_ok() && now < end => until.min(end),
                    Fate::Hold(_) | Fate::Refuse => return Err(regions.refusal(region, now)),
                }
            };
            self.env.timeout(until - now, changed).await;
        }
    }
}
