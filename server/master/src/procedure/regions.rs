//! The first steps of the changes of regions. Each region is open, closed or stuck by now.

use grampus_catalog::{Phase, Region, State, Step, Transaction};
use grampus_model::cluster::LogId;
use grampus_model::{
    Change, Error, ErrorKind, RegionId, Result, ServerName, Switch, TableSettings,
};

use super::begin::{Next, unknown_change};
use super::checks::check_split_key;
use super::tables::enabled_table;
use crate::assignment::Placement;
use crate::status::Status;

pub(super) fn change_regions(
    transaction: &mut Transaction,
    status: &Status,
    ids: &[RegionId],
    change: &Change,
) -> Next {
    for id in ids {
        let table = &transaction.known_region(*id)?.info.table;
        if !matches!(change, Change::AbandonEdits(_)) {
            enabled_table(transaction, table)?;
        }
    }
    match change {
        Change::SplitRegion { region, row } => {
            check_split(transaction, *region, row.as_deref())?;
            check_open(transaction, *region)?;
            Ok(Some(Step::PrepareSplit(row.clone())))
        }
        Change::MergeRegions(_) => {
            check_merge(transaction, ids)?;
            ids.iter().try_for_each(|id| check_open(transaction, *id))?;
            Ok(Some(Step::PrepareMerge))
        }
        Change::TruncateRegion(region) => {
            check_open(transaction, *region)?;
            transaction.hold(*region, true).map(|()| Some(Step::Truncate))
        }
        Change::MoveRegion { region, destination } => {
            let region = transaction.known_region(*region)?;
            if region.is_held {
                return Err(not_open(region));
            }
            let destination = match destination {
                Some(server) => named_destination(transaction, status, region, server),
                None => any_destination(transaction, status, region),
            }?;
            Ok((region.owner != Some(destination)).then_some(Step::PrepareMove(destination)))
        }
        Change::UnassignRegion(region) => {
            transaction.hold(*region, false).map(|()| Some(Step::AwaitClosed))
        }
        Change::AssignRegion(region) => {
            transaction.lift_hold(*region).map(|()| Some(Step::AwaitOpen))
        }
        Change::AbandonEdits(_) => {
            for id in ids {
                if transaction.known_region(*id)?.recover_from.is_none() {
                    return Err(Error::invalid(format!(
                        "region {id} is not waiting for a log, so it has no edits to abandon"
                    )));
                }
                transaction.abandon_edits(*id)?;
            }
            Ok(Some(Step::AwaitOpen))
        }
        _ => Err(unknown_change()),
    }
}

/// Whether a region may be split, and at `row` if that is known.
pub(super) fn check_split(state: &State, id: RegionId, row: Option<&[u8]>) -> Result<()> {
    let region = state.known_region(id)?;
    let is_enabled = settings(state, region)?.split_enabled;
    check_allowed(state, region, Switch::Split, ("split", "SPLIT_ENABLED", is_enabled))?;
    let Some(row) = row else { return Ok(()) };
    state.halves(id, row)?;
    check_split_key(&region.info.table, row)
}

/// Whether some regions may be merged.
pub(super) fn check_merge(state: &State, ids: &[RegionId]) -> Result<()> {
    let first = state.neighbours(ids)?[0];
    let is_enabled = settings(state, first)?.merge_enabled;
    check_allowed(state, first, Switch::Merge, ("merge", "MERGE_ENABLED", is_enabled))
}

fn settings(state: &State, region: &Region) -> Result<TableSettings> {
    TableSettings::parse(&state.table(&region.info.table)?.schema)
}

fn check_allowed(
    state: &State,
    region: &Region,
    switch: Switch,
    (verb, attribute, is_enabled): (&str, &str, bool),
) -> Result<()> {
    let cause = match (state.switches().is_on(switch), is_enabled) {
        (true, true) => return Ok(()),
        (false, _) => format!("the {verb} switch is off"),
        (_, false) => format!("table {} has {attribute} set to false", region.info.table),
    };
    Err(Error::new(ErrorKind::Refused, format!("cannot {verb} region {}: {cause}", region.id)))
}

fn check_open(state: &State, id: RegionId) -> Result<()> {
    let region = state.known_region(id)?;
    if region.phase == Phase::Open { Ok(()) } else { Err(not_open(region)) }
}

fn not_open(region: &Region) -> Error {
    let cause = match (region.is_held, region.recover_from) {
        (true, _) => "it is unassigned",
        (_, Some(_)) => "it has yet to recover from a log",
        _ => "it is stuck in transition",
    };
    Error::invalid(format!("region {} is not open: {cause}", region.id))
}

fn named_destination(
    state: &State,
    status: &Status,
    region: &Region,
    server: &ServerName,
) -> Result<LogId> {
    let logs = state.volumes_at(server).map(|volume| volume.last_log());
    let logs: Vec<_> = logs.filter(|log| state.open_log(*log).is_ok()).collect();
    let is_fit = |log: &&LogId| status.is_taker(state, **log) || region.owner == Some(**log);
    let address = format!("{:.300}", server.address());
    match (logs.iter().find(is_fit), logs.first()) {
        (Some(log), _) => Ok(*log),
        (_, None) => Err(Error::invalid(format!("no region server is running at {address}"))),
        (_, Some(log)) if state.is_draining(log.writer) => {
            Err(Error::invalid(format!("server {address} is drained: recommission it first")))
        }
        _ => Err(Error::unavailable(format!("server {address} cannot take regions now"))),
    }
}

/// The other server that has the least to do. As in HBase, an only server keeps the region.
fn any_destination(state: &State, status: &Status, region: &Region) -> Result<LogId> {
    let is_only = |owner: &LogId| {
        let mut others = state.logs().filter(|log| !log.is_closed && log.id != *owner);
        status.is_taker(state, *owner) && others.all(|log| state.is_draining(log.id.writer))
    };
    let other = Placement::after_moves(state, status).least_loaded(region);
    other.or(region.owner.filter(is_only)).ok_or_else(|| {
        Error::unavailable(format!("no other region server can take region {} now", region.id))
    })
}
