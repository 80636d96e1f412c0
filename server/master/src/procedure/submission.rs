//! How a change gets to its first step: past the observers, and past whoever holds its locks.

use std::time::Duration;

use grampus_catalog::Lock;
use grampus_model::{Change, Context, Error, ErrorKind, Nonce, ProcedureId, Result, TableName};

use super::begin::{self, Begun, Request};
use super::checks;
use crate::observers::{self, Action, Operation};
use crate::shared::Shared;

/// Checks a client's change and starts it, waiting at most `limit` for its locks and its commit.
pub(crate) async fn submit(
    shared: &Shared,
    context: &Context,
    change: Change,
    nonce: Option<Nonce>,
    limit: Duration,
) -> Result<ProcedureId> {
    let earlier = shared.catalog.state().map(|state| state.procedure_of(nonce?))?;
    if let Some(id) = earlier {
        return Ok(id);
    }
    let (kind, subject) = begin::classify(&change)?;
    let operation = Operation::by(context, Action::Procedure(kind, subject));
    let mut awaited = "the object store has not answered".to_owned();
    let submission = async {
        observers::before(shared, &operation)?;
        let (change, user) = (checks::normalized(change)?, context.user.clone());
        let identity = context.identity.clone();
        let request = Request { change, nonce, user, identity, parent: None, is_own: false };
        begin_in_turn(shared, &request, &mut awaited).await
    };
    let answer = shared.env.timeout(limit, submission).await.unwrap_or_else(|| {
        let message = format!("the change is still waiting, since {awaited}");
        Err(Error::new(ErrorKind::DeadlineExceeded, message))
    });
    // The observers hear of a procedure that has begun when it ends.
    answer.inspect_err(|error| observers::after(shared, &operation, Err(error)))
}

/// Starts a change that the master wants. One that would have to wait is refused as busy.
pub(crate) async fn submit_own(shared: &Shared, change: Change) -> Result<ProcedureId> {
    let (kind, subject) = begin::classify(&change)?;
    let action = Action::Procedure(kind, subject);
    observers::before(shared, &Operation::own(action))?;
    let change = checks::normalized(change)?;
    let request = Request::own(change);
    match try_to_begin(shared, &request).await? {
        Begun::As(id) => Ok(id),
        Begun::Blocked(reason) => Err(Error::new(ErrorKind::Busy, reason)),
    }
}

async fn try_to_begin(shared: &Shared, request: &Request) -> Result<Begun> {
    let attempts = shared.options.open_attempts;
    let begin =
        |transaction: &mut _| begin::begin(transaction, &shared.status.borrow(), request, attempts);
    shared.catalog.transact(begin).await
}

async fn begin_in_turn(
    shared: &Shared,
    request: &Request,
    awaited: &mut String,
) -> Result<ProcedureId> {
    let (change, attempts) = (&request.change, shared.options.open_attempts);
    let mut claim = None;
    loop {
        match try_to_begin(shared, request).await? {
            Begun::As(id) => return Ok(id),
            Begun::Blocked(reason) => *awaited = reason,
        }
        if let Some(Lock::Table(table)) = begin::lock_for(&*shared.catalog.state()?, change) {
            claim.get_or_insert_with(|| Claim::new(shared, table));
        }
        let turn = shared.wait_for(|state, status| {
            let has_begun = request.nonce.is_some_and(|nonce| state.procedure_of(nonce).is_some());
            (has_begun || begin::obstacle(state, status, change, attempts).is_none()).then_some(())
        });
        turn.await?;
    }
}

/// While this exists, no procedure begins on a region of the table. Otherwise a stream of moves
/// could keep a change of the whole table waiting for ever.
struct Claim<'a> {
    shared: &'a Shared,
    table: TableName,
}

impl<'a> Claim<'a> {
    fn new(shared: &'a Shared, table: TableName) -> Self {
        shared.status.send_modify(|it| *it.awaited_tables.entry(table.clone()).or_default() += 1);
        Self { shared, table }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.shared.status.send_modify(|status| match status.awaited_tables.get_mut(&self.table) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = status.awaited_tables.remove(&self.table),
        });
    }
}
