//! `MasterService`: the state of the cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use grampus_hbase_proto::pb::region_state::State;
use grampus_hbase_proto::pb::security_capabilities_response::Capability;
use grampus_hbase_proto::{Target, pb};
use grampus_model::{
    ErrorKind, RegionId, RegionInTransition, RegionQuery, Result, Scope, ServerHealth, Switch,
    TableName, Transition,
};

use super::Call;
use crate::rpc::{Request, Response};

/// The release of HBase whose protocol this is. Clients parse the three numbers.
const VERSION: &str = concat!("2.6.4-grampus-", env!("CARGO_PKG_VERSION"));
/// For how long a status waits for the loads of one server.
const LOAD_PATIENCE: Duration = Duration::from_secs(3);

/// Answers the call, if its method is one of this module's.
pub(super) async fn call(call: &Call<'_>, request: &Request) -> Result<Option<Response>> {
    Ok(Some(match request.method() {
        "IsMasterRunning" => Response::of(&pb::IsMasterRunningResponse { is_master_running: true }),
        "IsMasterInMaintenanceMode" => {
            Response::of(&pb::IsInMaintenanceModeResponse { in_maintenance_mode: false })
        }
        "getSecurityCapabilities" => {
            let capabilities =
                match call.admin().actions(&call.context, None, &Scope::Cluster).await {
                    Ok(_) => vec![Capability::SecureAuthentication, Capability::Authorization],
                    Err(error) if error.is_retryable() => return Err(error),
                    Err(_) => vec![Capability::SimpleAuthentication],
                };
            let capabilities = capabilities.into_iter().map(Into::into).collect();
            Response::of(&pb::SecurityCapabilitiesResponse { capabilities })
        }
        "GetClusterStatus" => {
            let cluster_status = cluster_status(call, request.message()?).await?;
            Response::of(&pb::GetClusterStatusResponse { cluster_status })
        }
        "getLastMajorCompactionTimestamp" => {
            let message: pb::MajorCompactionTimestampRequest = request.message()?;
            timestamp(major_compaction_ms(call, &message.table_name.try_into()?).await?)
        }
        "getLastMajorCompactionTimestampForRegion" => {
            let message: pb::MajorCompactionTimestampForRegionRequest = request.message()?;
            timestamp(region_major_compaction_ms(call, &message.region).await?)
        }
        // The catalog has nothing that is not in the bucket already.
        "FlushMasterStore" => Response::default(),
        _ => return Ok(None),
    }))
}

fn timestamp(time_ms: Option<i64>) -> Response {
    let compaction_timestamp = time_ms.unwrap_or(0);
    Response::of(&pb::MajorCompactionTimestampResponse { compaction_timestamp })
}

/// The earliest over the table's open regions. As in HBase, one that has none makes it none.
async fn major_compaction_ms(call: &Call<'_>, table: &TableName) -> Result<Option<i64>> {
    let (admin, context) = (call.admin(), &call.context);
    let servers = admin.cluster_status(context).await?.region_servers;
    let loads =
        try_join_all(servers.iter().map(|server| admin.server_load(context, server))).await?;
    let of_table = loads.iter().flatten().filter(|load| load.info.table == *table);
    Ok(of_table.map(|load| load.major_compaction_ms).min().flatten())
}

/// As in HBase, a region that no server has open has none.
async fn region_major_compaction_ms(
    call: &Call<'_>,
    region: &pb::RegionSpecifier,
) -> Result<Option<i64>> {
    let Ok(Target::Region(region)) = region.target() else { return Ok(None) };
    match call.admin().region_load(&call.context, region).await {
        Err(error) if error.needs_relocation() || *error.kind() == ErrorKind::UnknownRegion => {
            Ok(None)
        }
        load => Ok(load?.major_compaction_ms),
    }
}

async fn cluster_status(
    call: &Call<'_>,
    message: pb::GetClusterStatusRequest,
) -> Result<pb::ClusterStatus> {
    use pb::Option::{DeadServers, LiveServers, RegionsInTransition, TableToRegionsCount};
    let wants =
        |part: pb::Option| message.options.is_empty() || message.options.contains(&part.into());
    let status = call.admin().cluster_status(&call.context).await?;
    let mut reply = pb::ClusterStatus {
        hbase_version: Some(pb::HBaseVersionFileContent { version: VERSION.to_owned() }),
        cluster_id: Some(pb::ClusterId { cluster_id: status.cluster_id }),
        master: Some((&status.master).into()),
        backup_masters: status.standby_masters.iter().map(Into::into).collect(),
        balancer_on: Some(call.admin().is_switched_on(&call.context, Switch::Balancer).await?),
        servers_name: status.region_servers.iter().map(Into::into).collect(),
        ..Default::default()
    };
    if ![LiveServers, DeadServers, RegionsInTransition, TableToRegionsCount].into_iter().any(wants)
    {
        return Ok(reply);
    }
    let health = call.admin().cluster_health(&call.context).await?;
    reply.dead_servers = health.dead_servers.iter().map(Into::into).collect();
    if wants(LiveServers) {
        let servers = health.servers.iter().map(|server| live_server(call, server));
        reply.live_servers = try_join_all(servers).await?;
    }
    if wants(RegionsInTransition) {
        reply.regions_in_transition = health.regions_in_transition.iter().map(transition).collect();
    }
    if wants(TableToRegionsCount) {
        let moving = health.regions_in_transition.iter().map(|region| region.info.id()).collect();
        for table in call.admin().tables(&call.context).await? {
            match count_regions(call, &table.schema.name, &moving).await {
                // It was deleted just now.
                Err(error) if *error.kind() == ErrorKind::TableNotFound => {}
                counts => reply.table_region_states_count.push(counts?),
            }
        }
    }
    Ok(reply)
}

/// A status is needed most while a server is failing, so one that is silent only lacks its loads.
async fn live_server(call: &Call<'_>, health: &ServerHealth) -> Result<pb::LiveServerInfo> {
    let loads = call.admin().server_load(&call.context, &health.server);
    let loads = match call.session.server.env.timeout(LOAD_PATIENCE, loads).await {
        Some(Ok(loads)) => Some(loads),
        Some(Err(error)) if *error.kind() == ErrorKind::NotActiveMaster => return Err(error),
        Some(Err(_)) | None => None,
    };
    let requests = loads.iter().flatten().map(|load| load.read_requests + load.write_requests);
    let meta = call.session.server.is_meta_on_region_server().then(pb::RegionLoad::meta);
    let now_ms = Some(call.session.server.env.now_ms().cast_unsigned());
    let server_load = pb::ServerLoad {
        number_of_requests: Some(health.requests_per_second),
        total_number_of_requests: loads.is_some().then(|| requests.sum()),
        region_loads: meta.into_iter().chain(loads.iter().flatten().map(Into::into)).collect(),
        // The loads are fetched for each call, and not reported from time to time.
        report_start_time: now_ms,
        report_end_time: now_ms,
    };
    Ok(pb::LiveServerInfo { server: (&health.server).into(), server_load })
}

fn transition(region: &RegionInTransition) -> pb::RegionInTransition {
    let state = match region.transition {
        Transition::Offline => State::Offline,
        Transition::Opening => State::Opening,
        Transition::Closing => State::Closing,
    };
    pb::RegionInTransition {
        spec: (&region.info).into(),
        region_state: pb::RegionState { region_info: (&region.info).into(), state: state.into() },
    }
}

async fn count_regions(
    call: &Call<'_>,
    table: &TableName,
    in_transition: &BTreeSet<RegionId>,
) -> Result<pb::TableRegionStatesCount> {
    let all = RegionQuery::all(table.clone());
    let mut counts = pb::RegionStatesCount::default();
    for region in call.admin().regions(&call.context, &all).await? {
        counts.total_regions += 1;
        match (in_transition.contains(&region.info.id()), region.is_open) {
            (true, _) => counts.regions_in_transition += 1,
            (false, true) => counts.open_regions += 1,
            (false, false) => counts.closed_regions += 1,
        }
    }
    Ok(pb::TableRegionStatesCount { table_name: table.into(), region_states_count: counts })
}
