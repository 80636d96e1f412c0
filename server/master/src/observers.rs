//! Observers, which see each operation before and after it runs, and may refuse it.

use std::fmt;
use std::sync::Arc;

use grampus_catalog::{ProcedureKind, Subject};
use grampus_env::telemetry::audit;
use grampus_model::{Context, Error, ErrorKind, Grant, GrantChange, ProcedureId, Result, Switch};

use crate::shared::Shared;

/// Something that changes a cluster, other than a write of rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Runs a procedure.
    Procedure(ProcedureKind, Subject),
    /// Turns a switch on or off.
    SetSwitch(Switch, bool),
    /// Runs the balancer.
    Balance {
        /// Nothing is moved.
        is_dry_run: bool,
    },
    /// Aborts a procedure.
    Abort(ProcedureId),
    /// Grants or revokes.
    ChangeGrant(GrantChange, Grant),
}

/// An action, and who wants it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What is to be done.
    pub action: Action,
    /// The user of the call, or the one of the parent procedure.
    pub user: Option<Arc<str>>,
    /// The master has begun it, and no client.
    pub is_own: bool,
}

impl Operation {
    pub(crate) fn by(context: &Context, action: Action) -> Self {
        Self { action, user: context.user.clone(), is_own: false }
    }

    pub(crate) fn own(action: Action) -> Self {
        Self { action, user: None, is_own: true }
    }
}

/// Sees the operations of the active master. Its methods must not block.
pub trait MasterObserver: fmt::Debug + Send + Sync {
    /// May refuse an operation, with a reason. Nobody is asked about the recovery of a server, the
    /// children of a procedure, or a request whose nonce shows that it has begun.
    fn before(&self, _operation: &Operation) -> Result<(), String> {
        Ok(())
    }

    /// Learns that an operation has ended, or that a client's was refused. For a procedure, it is
    /// the master that commits its end who tells, unless it dies just then.
    fn after(&self, _operation: &Operation, _outcome: Result<(), &Error>) {}
}

/// Logs one line for each operation, with the target `audit`.
#[derive(Clone, Copy, Debug)]
pub struct AuditLog;

impl MasterObserver for AuditLog {
    fn after(&self, Operation { action, user, is_own }: &Operation, outcome: Result<(), &Error>) {
        let (operation, subject) = match action {
            Action::Procedure(kind, subject) => (format!("{kind:?}"), subject.to_string()),
            Action::SetSwitch(switch, true) => ("SwitchOn".to_owned(), format!("{switch:?}")),
            Action::SetSwitch(switch, false) => ("SwitchOff".to_owned(), format!("{switch:?}")),
            Action::Balance { is_dry_run: true } => ("PlanBalance".to_owned(), "cluster".into()),
            Action::Balance { is_dry_run: false } => ("Balance".to_owned(), "cluster".into()),
            Action::Abort(id) => ("AbortProcedure".to_owned(), format!("procedure {}", id.0)),
            Action::ChangeGrant(how, Grant { grantee, scope, actions }) => {
                (format!("{how:?}Grant"), format!("{actions} on {scope} for {grantee}"))
            }
        };
        let outcome = outcome.map_or_else(|it| format!("{:?}: {it}", it.kind()), |()| "ok".into());
        let by = if *is_own { "master" } else { "client" };
        audit(by, &operation, user.as_deref().unwrap_or_default(), &subject, &outcome);
    }
}

pub(crate) fn before(shared: &Shared, operation: &Operation) -> Result<()> {
    let verdict = shared.options.observers.iter().try_for_each(|it| it.before(operation));
    verdict.map_err(|reason| Error::new(ErrorKind::Refused, reason))
}

pub(crate) fn after(shared: &Shared, operation: &Operation, outcome: Result<(), &Error>) {
    shared.options.observers.iter().for_each(|observer| observer.after(operation, outcome));
}
