//! Administration: a region server answers about itself, and says who the masters are.

use async_trait::async_trait;
use bytes::Bytes;
use grampus_model::cluster::RegionHost;
use grampus_model::{
    Actions, Admin, Balanced, Change, ClusterHealth, ClusterStatus, Context, Error, ErrorKind,
    Grant, GrantChange, Namespace, Nonce, ProcedureDescription, ProcedureId, ProcedureStatus,
    RegionId, RegionLoad, RegionLocation, RegionQuery, Result, Scope, ServerName,
    SnapshotDescription, Switch, TableDescription, TableName, is_same_server,
};

use crate::RegionServer;

fn ask_a_master<T>() -> Result<T> {
    Err(Error::new(ErrorKind::NotActiveMaster, "this is a region server; ask the active master"))
}

#[async_trait]
impl Admin for RegionServer {
    /// As the last answer to a heartbeat had it. Of the region servers, it knows only itself.
    async fn cluster_status(&self, _: &Context) -> Result<ClusterStatus> {
        let masters = self.pulse.guidance.borrow().as_ref().map(|it| it.masters.clone());
        let masters = masters.unwrap_or_default();
        let (Some(registration), Some((active, standbys))) =
            (self.registration.get(), masters.split_first())
        else {
            return Err(Error::unavailable("this region server has not heard from a master yet"));
        };
        let (cluster, myself) = (registration.cluster.to_string(), registration.server.clone());
        let mut status = ClusterStatus::new(cluster, active.clone(), vec![myself]);
        status.standby_masters = standbys.to_vec();
        Ok(status)
    }

    async fn flush_region(&self, _: &Context, region: RegionId) -> Result<bool> {
        RegionHost::flush_region(self, region).await
    }

    async fn compact_region(
        &self,
        _: &Context,
        region: RegionId,
        family: Option<Bytes>,
        major: bool,
    ) -> Result<()> {
        RegionHost::compact_region(self, region, family, major, false).await
    }

    async fn region_load(&self, _: &Context, region: RegionId) -> Result<RegionLoad> {
        Ok(self.hosted(region)?.load())
    }

    async fn server_load(&self, _: &Context, server: &ServerName) -> Result<Vec<RegionLoad>> {
        match self.name() {
            Some(name) if is_same_server(name, server) => self.region_loads(None).await,
            _ => ask_a_master(),
        }
    }

    async fn cluster_health(&self, _: &Context) -> Result<ClusterHealth> {
        ask_a_master()
    }

    async fn is_switched_on(&self, _: &Context, _: Switch) -> Result<bool> {
        ask_a_master()
    }

    async fn set_switch(&self, _: &Context, _: Switch, _: bool) -> Result<bool> {
        ask_a_master()
    }

    async fn balance(&self, _: &Context, _: bool) -> Result<Balanced> {
        ask_a_master()
    }

    async fn namespaces(&self, _: &Context) -> Result<Vec<Namespace>> {
        ask_a_master()
    }

    async fn tables(&self, _: &Context) -> Result<Vec<TableDescription>> {
        ask_a_master()
    }

    async fn table(&self, _: &Context, _: &TableName) -> Result<TableDescription> {
        ask_a_master()
    }

    async fn regions(&self, _: &Context, _: &RegionQuery) -> Result<Vec<RegionLocation>> {
        ask_a_master()
    }

    async fn region(&self, _: &Context, _: RegionId) -> Result<RegionLocation> {
        ask_a_master()
    }

    async fn submit(&self, _: &Context, _: Change, _: Option<Nonce>) -> Result<ProcedureId> {
        ask_a_master()
    }

    async fn procedure(&self, _: &Context, _: ProcedureId) -> Result<ProcedureStatus> {
        ask_a_master()
    }

    async fn snapshots(&self, _: &Context) -> Result<Vec<SnapshotDescription>> {
        ask_a_master()
    }

    async fn procedures(&self, _: &Context) -> Result<Vec<ProcedureDescription>> {
        ask_a_master()
    }

    async fn abort_procedure(&self, _: &Context, _: ProcedureId) -> Result<bool> {
        ask_a_master()
    }

    async fn grants(&self, _: &Context, _: &Scope) -> Result<Vec<Grant>> {
        ask_a_master()
    }

    async fn change_grant(&self, _: &Context, _: GrantChange, _: Grant) -> Result<()> {
        ask_a_master()
    }

    async fn actions(&self, _: &Context, _: Option<&str>, _: &Scope) -> Result<Actions> {
        ask_a_master()
    }
}
