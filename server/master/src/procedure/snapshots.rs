//! Taking, cloning, restoring, deleting and expiring snapshots.
//!
//! A snapshot is taken in one commit, under the lock of its table. Until then only its procedure
//! holds its name, so one that fails leaves nothing behind.

use std::sync::Arc;

use grampus_catalog::{ProcedureKind, Snapshot, State, Step, Subject, Transaction};
use grampus_model::{
    Change, Error, ErrorKind, Result, SnapshotDescription, SnapshotKind, SnapshotOptions, Switch,
    TableName,
};

use super::begin::{self, Next, Request, unknown_change};
use super::maintenance::visit_regions;
use super::tables::{META_TABLE, check_disabled, check_free};
use crate::observers::{self, Action, Operation};
use crate::shared::Shared;

const MAX_SNAPSHOTS: usize = 10_000;
/// The most regions and store entries of all snapshots together. Every master has them in memory.
const MAX_WEIGHT: usize = 1_000_000;

pub(super) fn change_snapshot(transaction: &mut Transaction, change: &Change) -> Next {
    match change {
        Change::TakeSnapshot { table, .. } if table.as_str() == META_TABLE => {
            Err(Error::invalid(format!("table {table} is a view of the catalog, with no files")))
        }
        Change::TakeSnapshot { snapshot, table, options } => {
            check_name_is_free(transaction, snapshot)?;
            transaction.table(table)?;
            check_room(transaction, table)?;
            Ok(Some(Step::Capture(*options)))
        }
        Change::CloneSnapshot { snapshot, table } => {
            check_unexpired(transaction, snapshot)?;
            check_free(transaction, table)?;
            transaction.clone_snapshot(snapshot, table).map(|()| Some(Step::AwaitOpen))
        }
        Change::RestoreSnapshot { snapshot, table } => {
            check_unexpired(transaction, snapshot)?;
            check_disabled(transaction, table)?;
            transaction.restore_snapshot(snapshot, table).map(|()| None)
        }
        Change::DeleteSnapshot(snapshot) => transaction.delete_snapshot(snapshot).map(|()| None),
        _ => Err(unknown_change()),
    }
}

fn check_name_is_free(state: &State, name: &str) -> Result<()> {
    let is_being_taken = state.running_procedures().any(|it| {
        it.kind == ProcedureKind::TakeSnapshot
            && matches!(&it.subject, Subject::Snapshot(other, _) if other == name)
    });
    let problem = match state.snapshot(name) {
        Ok(_) => "exists already",
        Err(_) if is_being_taken => "is being taken already",
        Err(_) => return Ok(()),
    };
    Err(Error::new(ErrorKind::SnapshotExists, format!("snapshot {name} {problem}")))
}

fn check_room(state: &State, table: &TableName) -> Result<()> {
    let added = state.regions_of(table).map(|region| 1 + state.entries(region.id).count());
    let weight: usize = state.snapshots().map(Snapshot::weight).chain(added).sum();
    let limit = if state.snapshots().count() >= MAX_SNAPSHOTS {
        format!("at most {MAX_SNAPSHOTS} snapshots")
    } else if weight > MAX_WEIGHT {
        format!("at most {MAX_WEIGHT} regions and files in all its snapshots")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("a cluster has {limit}: delete some first")))
}

fn has_expired(snapshot: &Snapshot, now_ms: i64) -> bool {
    snapshot.description.expires_ms().is_some_and(|expires_ms| expires_ms < now_ms)
}

fn check_unexpired(transaction: &Transaction, name: &str) -> Result<()> {
    let snapshot = transaction.snapshot(name)?;
    if has_expired(snapshot, transaction.now_ms()) {
        let ttl_seconds = snapshot.description.ttl_seconds;
        let message = format!("snapshot {name} has outlived its TTL of {ttl_seconds} s");
        return Err(Error::new(ErrorKind::SnapshotExpired, message));
    }
    Ok(())
}

/// The work of [`Step::Capture`]. The outer error says that the master has stepped down.
pub(super) async fn prepare(
    shared: &Shared,
    table: &TableName,
    options: SnapshotOptions,
) -> Result<Result<()>> {
    let is_served = shared.catalog.state()?.table(table)?.is_served();
    if is_served
        && !options.skip_flush
        && let Err(error) = visit_regions(shared, table, &Step::Flush).await?
    {
        return Ok(Err(error));
    }
    let recovered = shared.wait_for(|state, status| {
        let recovering = state.in_transition_of(table).filter(|it| it.recover_from.is_some());
        status.outcome(recovering, shared.options.open_attempts)
    });
    recovered.await
}

/// The effect of [`Step::Capture`]. The outer error says that a server has crashed since the work
/// was done, and so the step is to be repeated.
pub(super) fn capture(
    transaction: &mut Transaction,
    name: &str,
    table: &TableName,
    options: SnapshotOptions,
    user: Option<Arc<str>>,
) -> Result<Result<()>> {
    if let Err(error) = check_room(transaction, table) {
        return Ok(Err(error));
    }
    let kind = match (transaction.table(table)?.is_served(), options.skip_flush) {
        (false, _) => SnapshotKind::Disabled,
        (true, false) => SnapshotKind::Flushed,
        (true, true) => SnapshotKind::Unflushed,
    };
    let mut description =
        SnapshotDescription::new(name.to_owned(), table.clone(), kind, transaction.now_ms());
    (description.ttl_seconds, description.user) = (options.ttl_seconds, user);
    transaction.take_snapshot(description).map(Ok)
}

/// Deletes the snapshots that expired a while ago, unless that is switched off.
pub(crate) async fn expire_snapshots(shared: &Shared) -> Result<()> {
    let grace_ms = i64::try_from(shared.options.garbage_grace.as_millis()).unwrap_or(i64::MAX);
    let is_due = |state: &State, snapshot: &Snapshot| {
        state.switches().is_on(Switch::SnapshotCleanup)
            && has_expired(snapshot, shared.env.now_ms().saturating_sub(grace_ms))
    };
    let is_allowed = |name: &String| {
        let subject = Subject::Snapshot(name.clone(), None);
        let action = Action::Procedure(ProcedureKind::DeleteSnapshot, subject);
        observers::before(shared, &Operation::own(action)).is_ok()
    };
    let names: Vec<_> = {
        let state = shared.catalog.state()?;
        let due = state.snapshots().filter(|snapshot| is_due(&state, snapshot));
        due.map(|snapshot| snapshot.description.name.clone()).filter(is_allowed).collect()
    };
    for name in names {
        let deletion = shared.catalog.transact(|transaction| {
            // By now the name may be that of another snapshot.
            if transaction.snapshot(&name).is_ok_and(|snapshot| is_due(transaction, snapshot)) {
                let change = Change::DeleteSnapshot(name);
                let request = Request::own(change);
                let attempts = shared.options.open_attempts;
                begin::begin(transaction, &shared.status.borrow(), &request, attempts)?;
            }
            Ok(())
        });
        deletion.await?;
    }
    Ok(())
}
