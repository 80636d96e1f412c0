//! What the master asks of a region server.
//!
//! These calls arrive on the thread that keeps the server alive, so all work is handed on.

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join_all;
use grampus_model::cluster::{Activity, Assignment, RegionHost, Release, StoreEntry};
use grampus_model::{RegionId, RegionLoad, Result, TableName};

use crate::RegionServer;
use crate::compaction::Effort;
use crate::server::stopping;

#[async_trait]
impl RegionHost for RegionServer {
    async fn open_regions(&self, assignments: Vec<Assignment>) -> Vec<Result<()>> {
        let count = assignments.len();
        let opened = self.detached(|server| server.open(assignments));
        opened.await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn close_region(&self, release: Release) -> Result<()> {
        let Release { region, epoch, catalog_version, successor } = release;
        self.link.hear_of(catalog_version);
        self.detached(|server| async move { server.close(region, epoch, successor).await }).await?
    }

    async fn warm_region(&self, region: RegionId, entries: Vec<StoreEntry>) -> Result<()> {
        let newest = entries.iter().map(|entry| entry.file.max_sequence).max();
        self.regions.write().expect(region, newest.unwrap_or_default(), self.env.monotonic());
        self.env.task(self.shared().warm(entries)).await
    }

    async fn split_point(&self, region: RegionId) -> Result<Option<Bytes>> {
        let hosted = self.hosted(region)?;
        let point = self.env.task(async move { hosted.region.split_point().await });
        Ok(point.await?.map(|point| point.row))
    }

    async fn flush_region(&self, region: RegionId) -> Result<bool> {
        let hosted = self.hosted(region)?;
        self.detached(|server| async move { server.flush(&hosted, false).await }).await?
    }

    async fn compact_region(
        &self,
        region: RegionId,
        family: Option<Bytes>,
        major: bool,
        wait: bool,
    ) -> Result<()> {
        let hosted = self.hosted(region)?;
        let families = match family {
            Some(name) => vec![hosted.region.user_family(&name)?],
            None => hosted.region.user_families().map(|(index, _)| index).collect(),
        };
        let effort = if major { Effort::Major } else { Effort::Minor };
        let queue = |family| self.queue_compaction(&hosted, family, effort);
        let queued: Vec<_> = families.into_iter().filter_map(queue).collect();
        // A closed region queues nothing, and that must not pass for a compaction.
        hosted.region.check_open()?;
        if wait {
            for result in join_all(queued).await {
                result.map_err(|_| stopping())??;
            }
        }
        Ok(())
    }

    async fn region_loads(&self, region: Option<RegionId>) -> Result<Vec<RegionLoad>> {
        if let Some(region) = region {
            return Ok(vec![self.hosted(region)?.load()]);
        }
        let server = self.shared();
        let loads = async move { server.all_hosted().iter().map(|hosted| hosted.load()).collect() };
        Ok(self.env.task(loads).await)
    }

    async fn activity(&self, table: Option<TableName>) -> Result<Activity> {
        let server = self.shared();
        Ok(self.env.task(async move { server.account(table.as_ref()) }).await)
    }
}
