//! The procedures that work on a whole server: its drain, and the recovery from its crash.

use grampus_catalog::{
    Drain, Log, Phase, Procedure, ProcedureKind, Region, State, Step, Subject, Transaction,
};
use grampus_model::cluster::LogId;
use grampus_model::{Change, Error, ErrorKind, ProcedureId, Result, ServerName, is_same_server};

use super::begin::{self, MAX_RUNNING_FOR_OWN, Next, Request};
use super::rollback;
use crate::shared::Shared;
use crate::status::Status;

/// How many moves one drain has under way.
const MAX_CHILDREN: usize = 64;

/// Ends a run whose log is still open, and lists the recovery as a procedure. That has nothing to
/// do but follow the regions, each of which now needs the log sealed and replayed.
pub(crate) fn recover_server(transaction: &mut Transaction, log: LogId) -> Result<()> {
    let Ok(server) = transaction.open_log(log).map(|log| log.server.clone()) else { return Ok(()) };
    transaction.close_log(log)?;
    let (id, started_ms) = (transaction.next_procedure_id(), transaction.now_ms());
    let step = match transaction.log(log) {
        Some(_) => Step::Seal,
        None => Step::Ended { ended_ms: started_ms, result: Ok(()) },
    };
    transaction.put_procedure(Procedure {
        id,
        parent: None,
        kind: ProcedureKind::RecoverServer,
        subject: Subject::Run(log, server),
        nonce: None,
        user: None,
        is_own: true,
        started_ms,
        lock: None,
        step,
    });
    Ok(())
}

pub(super) fn change_server(
    transaction: &mut Transaction,
    server: &ServerName,
    change: &Change,
) -> Next {
    let address = format!("{:.300}", server.address());
    let before = transaction.volumes_at(server).map(|volume| volume.drain).max();
    let before =
        before.ok_or_else(|| Error::invalid(format!("no region server has run at {address}")))?;
    match change {
        Change::DrainServer { move_away: true, .. } => {
            transaction.set_drain(server, Drain::Emptying);
            if owned(transaction, server).next().is_some() && in_service(transaction).count() == 0 {
                return Err(Error::invalid(format!(
                    "no other region server is there to take the regions of {address}"
                )));
            }
            return Ok(Some(Step::MoveRegions(before)));
        }
        Change::DrainServer { .. } => transaction.set_drain(server, before.max(Drain::Cordoned)),
        _ => {
            if let Some(drain) = running_drain(transaction, server).cloned() {
                let message = format!("server {address} was recommissioned");
                rollback::roll_back(transaction, drain, Error::new(ErrorKind::Aborted, message))?;
            }
            transaction.set_drain(server, Drain::None);
        }
    }
    Ok(None)
}

/// The running procedure that does what `change` asks for, if that is to empty a server.
pub(super) fn same_drain(state: &State, change: &Change) -> Option<ProcedureId> {
    let Change::DrainServer { server, move_away: true } = change else { return None };
    running_drain(state, server).map(|drain| drain.id)
}

fn running_drain<'a>(state: &'a State, server: &ServerName) -> Option<&'a Procedure> {
    state.running_procedures().find(|procedure| {
        matches!(procedure.step, Step::MoveRegions(_) | Step::AwaitReplicas(_))
            && matches!(&procedure.subject, Subject::Server(it) if is_same_server(it, server))
    })
}

fn owned<'a>(state: &'a State, server: &'a ServerName) -> impl Iterator<Item = &'a Region> {
    state.volumes_at(server).flat_map(|volume| state.owned(volume.last_log()))
}

/// The logs of the servers that are running and not drained.
fn in_service(state: &State) -> impl Iterator<Item = &Log> {
    state.logs().filter(|log| !log.is_closed && !state.is_draining(log.id.writer))
}

/// The outcome of [`Step::MoveRegions`]. The outer error says that the step is to be repeated.
pub(super) async fn move_regions(
    shared: &Shared,
    drain: &Procedure,
    server: &ServerName,
) -> Result<Result<()>> {
    let attempts = shared.options.open_attempts;
    loop {
        let progress = shared.wait_for(|state, status| {
            if !next_moves(state, status, drain, server).is_empty() {
                return Some(None);
            }
            if !status.is_working(state) || state.running_children(drain.id).next().is_some() {
                return None;
            }
            status.outcome(owned(state, server), attempts).map(Some)
        });
        if let Some(outcome) = progress.await? {
            return Ok(outcome);
        }
        let children = shared.catalog.transact(|transaction| {
            let status = shared.status.borrow();
            for change in next_moves(transaction, &status, drain, server) {
                let (user, parent) = (drain.user.clone(), Some(drain.id));
                let request = Request { user, parent, ..Request::own(change) };
                begin::begin(transaction, &status, &request, attempts)?;
            }
            Ok(())
        });
        children.await?;
    }
}

/// The children that a drain can begin now.
fn next_moves(
    state: &State,
    status: &Status,
    drain: &Procedure,
    server: &ServerName,
) -> Vec<Change> {
    let is_going = state.procedure(drain.id) == Some(drain) && status.is_working(state);
    if !is_going || status.takers(state).next().is_none() {
        return Vec::new();
    }
    let room = MAX_CHILDREN.saturating_sub(state.running_children(drain.id).count());
    let room = room.min(MAX_RUNNING_FOR_OWN.saturating_sub(state.running_count()));
    let is_free = |region: &&Region| {
        region.phase == Phase::Open
            && !state.is_locked(region)
            && !status.awaited_tables.contains_key(&region.info.table)
    };
    let regions = owned(state, server).filter(is_free).take(room);
    regions.map(|region| Change::MoveRegion { region: region.id, destination: None }).collect()
}

/// Whether the other servers' logs have left a server's volume, as far as they have anywhere to go.
pub(super) fn has_shed_replicas(state: &State, server: &ServerName) -> bool {
    let has_spare = |log: &Log| in_service(state).any(|it| !log.members.contains(&it.id.writer));
    state.volumes_at(server).all(|volume| {
        let mut logs = state.logs_on(volume.id);
        !logs.any(|log| !log.is_closed && log.id.writer != volume.id && has_spare(log))
    })
}
