//! Procedures: changes of several steps, each step committed together with its effect.
//!
//! A submission waits for its locks, and then one transaction checks the change, takes the first
//! step and records the procedure. So whatever can be refused is refused on the first call, and the
//! catalog holds no procedure that has not begun. A `|` marks the point of no return:
//!
//! ```text
//! namespaces, delete, cordon, recommission   |
//! restore or delete a snapshot               |
//! take a snapshot                            Capture |
//! create, clone                              add a hidden table, AwaitOpen | show it
//! enable, truncate, alter, assign, abandon   | change, AwaitOpen
//! disable, unassign                          | change, AwaitClosed
//! flush, compact                             Flush or Compact |
//! move                                       PrepareMove | order the release, Move
//! split, merge                               Prepare…, hold, Split or Merge | replace, AwaitOpen
//! truncate a region                          hold, Truncate | empty it, AwaitOpen
//! drain                                      cordon, MoveRegions, AwaitReplicas |
//! recovery of a server                       | close its log, Seal, AwaitRecovery
//! ```
//!
//! Before that point, a failure or an abort rolls back. After it, a region that will not open makes
//! the procedure fail while the change stands: to undo it for the sake of one region would keep all
//! the rest from being served.

mod begin;
mod checks;
mod maintenance;
mod ownership;
mod preparation;
mod regions;
mod rollback;
mod servers;
mod snapshots;
mod steps;
mod submission;
mod tables;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use grampus_catalog::{Procedure, State, Step, Subject};
use grampus_env::Task;
use grampus_model::{ProcedureId, Result};

pub(crate) use checks::schema_bytes;
pub use checks::{MAX_REGIONS_PER_CREATE, MAX_SCHEMA_BYTES, MAX_SPLIT_KEYS_BYTES};
pub(crate) use rollback::abort;
pub(crate) use servers::recover_server;
pub(crate) use snapshots::expire_snapshots;
pub(crate) use submission::{submit, submit_own};

use self::steps::{Outcome, only_region};
use crate::observers::{self, Action, Operation};
use crate::shared::Shared;

/// The pause after a step that the catalog could not take.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Keeps a task on the step of each running procedure, whichever master began it, until this one
/// steps down. A procedure that is aborted leaves its step, which cancels the task.
pub(crate) fn run(shared: Arc<Shared>) -> impl Future<Output = ()> + Send {
    let mut catalog = shared.catalog.subscribe();
    // This is taken before any client can call, so that the observers miss no procedure.
    let inherited = catalog.state();
    async move {
        let Ok(mut earlier) = inherited else { return };
        let mut tasks: BTreeMap<ProcedureId, (Step, Task<()>)> = BTreeMap::new();
        while let Ok(state) = catalog.state() {
            report_ends(&shared, &earlier, &state);
            let resume = |procedure: &Procedure| {
                let task = tasks.remove(&procedure.id).filter(|(step, _)| *step == procedure.step);
                let start = || shared.env.task(take_step(shared.clone(), procedure.clone()));
                (procedure.id, task.unwrap_or_else(|| (procedure.step.clone(), start())))
            };
            tasks = state.running_procedures().map(resume).collect();
            earlier = state;
            catalog.changed().await;
        }
    }
}

fn report_ends(shared: &Shared, earlier: &State, state: &State) {
    let were_running = earlier.running_procedures().filter_map(|it| state.procedure(it.id));
    for procedure in were_running.chain(state.procedures_since(earlier)) {
        if let Step::Ended { result, .. } = &procedure.step {
            let Procedure { kind, subject, user, is_own, .. } = procedure.clone();
            let operation = Operation { action: Action::Procedure(kind, subject), user, is_own };
            observers::after(shared, &operation, result.as_ref().copied());
        }
    }
}

/// Does the work of a procedure's step, and commits what follows.
async fn take_step(shared: Arc<Shared>, procedure: Procedure) {
    let Procedure { id: ProcedureId(id), kind, subject, .. } = &procedure;
    let attempt = || async {
        let outcome = work(&shared, &procedure).await?;
        if let Err(error) = &outcome {
            tracing::warn!(id, ?kind, "a procedure on {subject} fails: {error}");
        }
        let advance = shared.catalog.transact(|transaction| {
            steps::advance(transaction, &shared.status.borrow(), &procedure, outcome)
        });
        advance.await
    };
    while let Err(error) = attempt().await {
        tracing::debug!(id, "a procedure's step will be repeated: {error}");
        shared.env.sleep(RETRY_PAUSE).await;
    }
}

/// An error, as opposed to an outcome that is one, says that the step is to be repeated.
async fn work(shared: &Shared, procedure: &Procedure) -> Result<Outcome> {
    let attempts = shared.options.open_attempts;
    let wait =
        || shared.wait_for(|state, status| steps::awaited(state, status, procedure, attempts));
    let result = match (&procedure.step, &procedure.subject) {
        (step @ (Step::Flush | Step::Compact { .. }), Subject::Table(table)) => {
            maintenance::visit_regions(shared, table, step).await?
        }
        (Step::Capture(options), Subject::Snapshot(_, Some(table))) => {
            snapshots::prepare(shared, table, *options).await?
        }
        (Step::PrepareSplit(None), _) => {
            return Ok(preparation::find_middle(shared, only_region(procedure)?).await?.map(Some));
        }
        (Step::PrepareSplit(row), _) => {
            preparation::flush(shared, procedure.regions()).await;
            return Ok(wait().await?.map(|()| row.clone()));
        }
        (Step::PrepareMerge, _) => {
            preparation::flush(shared, procedure.regions()).await;
            wait().await?
        }
        (&Step::PrepareMove(destination), _) => {
            preparation::prepare_move(shared, only_region(procedure)?, destination).await;
            // A recovery that has begun meanwhile is not cut short, and a stuck region may move.
            wait().await?.or(Ok(()))
        }
        (Step::MoveRegions(_), Subject::Server(server)) => {
            servers::move_regions(shared, procedure, server).await?
        }
        _ => wait().await?,
    };
    Ok(result.map(|()| None))
}
