//! When a step that only waits is over, and what follows each step: pure functions of the state.

use bytes::Bytes;
use grampus_catalog::{Lock, Log, Procedure, Region, State, Step, Subject, Transaction};
use grampus_model::{Error, RegionId, Result, TableState};

use super::regions::{check_merge, check_split};
use super::{rollback, servers, snapshots};
use crate::status::Status;

/// How a step went. Only [`Step::PrepareSplit`] has something to show for it: the row.
pub(super) type Outcome = Result<Option<Bytes>>;

/// How the wait of a procedure's step has ended, if it has.
pub(super) fn awaited(
    state: &State,
    status: &Status,
    procedure: &Procedure,
    attempts: u32,
) -> Option<Result<()>> {
    let is_over = match (&procedure.step, &procedure.subject) {
        // This never gives up on a release: until then, the owner may still be serving. It does
        // give up on a recovery, so that a table whose log is lost can be disabled and dropped.
        (Step::AwaitClosed, _) | (Step::RollBack(_), Subject::Table(_) | Subject::Snapshot(..)) => {
            let is_stuck = |region| status.given_up(region, attempts).is_some();
            in_transition(state, procedure).all(|it| it.recover_from.is_some() && is_stuck(it))
        }
        (Step::RollBack(_), Subject::Server(_)) => {
            state.running_children(procedure.id).next().is_none()
        }
        (Step::AwaitReplicas(_), Subject::Server(server)) => {
            servers::has_shed_replicas(state, server)
        }
        (Step::Seal, Subject::Run(log, _)) => state.log(*log).is_none_or(Log::is_sealed),
        (_, Subject::Run(log, _)) => state.log(*log).is_none(),
        _ => return settled(state, status, procedure, attempts),
    };
    is_over.then_some(Ok(()))
}

/// Something, once each of a procedure's regions is open, is closed, or has been given up on.
fn settled(
    state: &State,
    status: &Status,
    procedure: &Procedure,
    attempts: u32,
) -> Option<Result<()>> {
    // Until a server has called, regions that look open may be those of a dead one.
    if !status.is_working(state) {
        return None;
    }
    status.outcome(in_transition(state, procedure), attempts)
}

fn in_transition<'a>(
    state: &'a State,
    procedure: &'a Procedure,
) -> impl Iterator<Item = &'a Region> {
    let of_table = procedure.subject.table().map(|table| state.in_transition_of(table));
    let named = procedure.regions().iter().filter_map(|id| state.region(*id));
    named.filter(|region| region.is_in_transition()).chain(of_table.into_iter().flatten())
}

/// Commits the effect of a step's outcome, together with the next step.
pub(super) fn advance(
    transaction: &mut Transaction,
    status: &Status,
    procedure: &Procedure,
    outcome: Outcome,
) -> Result<()> {
    if transaction.procedure(procedure.id) != Some(procedure) {
        return Ok(());
    }
    let outcome = outcome.and_then(|row| recheck(transaction, status, procedure, row));
    if let Err(cause) = &outcome
        && rollback::can_roll_back(procedure)
    {
        return rollback::roll_back(transaction, procedure.clone(), cause.clone());
    }
    let (ended_ms, regions) = (transaction.now_ms(), procedure.regions());
    let end = |result: Outcome| Step::Ended { ended_ms, result: result.map(drop) };
    let mut lock = procedure.lock.clone();
    let step = match (&procedure.step, &procedure.subject, outcome) {
        (Step::AwaitOpen, Subject::Table(table) | Subject::Snapshot(_, Some(table)), outcome) => {
            transaction.set_table_state(table, TableState::Enabled)?;
            end(outcome.map_err(|error| unserved(procedure, &error)))
        }
        (Step::AwaitOpen, _, Err(error)) => end(Err(unserved(procedure, &error))),
        (Step::AwaitClosed, Subject::Table(table), outcome) => {
            transaction.set_table_state(table, TableState::Disabled)?;
            end(outcome)
        }
        (Step::RollBack(cause), subject, _) => {
            if let Some(table) = subject.table().filter(|_| rollback::adds_table(procedure)) {
                transaction.remove_table(table)?;
            }
            end(Err(cause.clone()))
        }
        (Step::PrepareSplit(_) | Step::PrepareMerge, _, Ok(row)) => {
            regions.iter().try_for_each(|region| transaction.hold(*region, true))?;
            row.map_or(Step::Merge, Step::Split)
        }
        (Step::Split(row), ..) => {
            pass_on(&mut lock, transaction.split_region(only_region(procedure)?, row)?);
            Step::AwaitOpen
        }
        (Step::Merge, ..) => {
            pass_on(&mut lock, vec![transaction.merge_regions(regions)?]);
            Step::AwaitOpen
        }
        (Step::Truncate, ..) => {
            let region = only_region(procedure)?;
            transaction.truncate_region(region)?;
            transaction.lift_hold(region)?;
            Step::AwaitOpen
        }
        (&Step::Capture(options), Subject::Snapshot(name, Some(table)), _) => {
            let user = procedure.user.clone();
            end(snapshots::capture(transaction, name, table, options, user)?.map(|()| None))
        }
        (&Step::PrepareMove(destination), ..) => {
            let region = only_region(procedure)?;
            if transaction.known_region(region)?.owner != Some(destination) {
                transaction.reassign(region, Some(destination))?;
            }
            Step::Move(destination)
        }
        (Step::MoveRegions(before), ..) => Step::AwaitReplicas(*before),
        (Step::Seal, ..) => Step::AwaitRecovery,
        (.., outcome) => end(outcome),
    };
    transaction.put_procedure(Procedure { lock, step, ..procedure.clone() });
    Ok(())
}

/// Fails a step that went well, if what it relied on has changed meanwhile.
fn recheck(state: &State, status: &Status, procedure: &Procedure, row: Option<Bytes>) -> Outcome {
    match procedure.step {
        Step::PrepareSplit(_) => check_split(state, only_region(procedure)?, row.as_deref())?,
        Step::PrepareMerge => check_merge(state, procedure.regions())?,
        Step::PrepareMove(destination) | Step::Move(destination) => {
            let region = state.known_region(only_region(procedure)?)?;
            let may_get_there =
                procedure.step != Step::Move(destination) && status.is_taker(state, destination);
            if region.owner != Some(destination) && !may_get_there {
                let id = region.id;
                let message = format!("the server that was to take region {id} no longer can");
                return Err(Error::unavailable(message));
            }
        }
        _ => {}
    }
    Ok(row)
}

pub(super) fn only_region(procedure: &Procedure) -> Result<RegionId> {
    let first = procedure.regions().first().copied();
    first.ok_or_else(|| Error::corrupt(format!("procedure {} names no region", procedure.id.0)))
}

/// Has a lock pass from regions that are gone to those that have replaced them.
fn pass_on(lock: &mut Option<Lock>, heirs: Vec<RegionId>) {
    if let Some(Lock::Regions(_, regions)) = lock {
        *regions = heirs;
    }
}

fn unserved(procedure: &Procedure, cause: &Error) -> Error {
    let subject = &procedure.subject;
    let message = format!("the change of {subject} stands, but is not fully served: {cause}");
    Error::new(cause.kind().clone(), message)
}
