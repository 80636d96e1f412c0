//! Evens out the regions over the servers that take them, by number and by request rate.
//!
//! [`plan_moves`] says what to move. This module says when: a few seconds after the servers have
//! changed, and otherwise now and then, if regions or rates have. Waiting those seconds, and
//! stopping when a server begins to leave, lets a rolling restart fill each restarted server with
//! the regions of the next.

mod layout;
mod plan;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, ready};
use futures::{StreamExt, stream};
use grampus_catalog::{ProcedureKind, State};
use grampus_model::cluster::LogId;
use grampus_model::{Balanced, Change, RegionId, Result, Switch};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::plan::{Move, Placed, plan_moves};
use crate::shared::Shared;
use crate::{errands, procedure};

const CONCURRENT_MOVES: usize = 16;
/// For how long the takers must have been the same before regions are moved.
const QUIET: Duration = Duration::from_secs(5);
/// How often the rates are sampled, and how much of its mean each sample makes up.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
const SAMPLE_WEIGHT: f32 = 0.125;
/// For how long a move holds the balancer up.
const MOVE_PATIENCE: Duration = Duration::from_mins(1);
/// How often a catalog that has changed is looked through, even if no server's count has.
const REVIEW_INTERVAL: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(crate) struct Balancer {
    /// The smoothed requests per second of the regions that have any to speak of.
    rates: Mutex<BTreeMap<RegionId, f32>>,
    /// An administrator has started a plan, and the task is to finish it.
    is_asked: Notify,
}

/// A move in the catalog's terms.
struct Order {
    region: RegionId,
    from: LogId,
    to: LogId,
}

/// Runs the balancer on request. It starts the first moves, and leaves the rest to [`run`].
pub(crate) async fn balance(shared: &Arc<Shared>, is_dry_run: bool) -> Result<Balanced> {
    let (state, takers) = (shared.catalog.state()?, takers(shared)?);
    let is_allowed = is_dry_run || state.switches().is_on(Switch::Balancer);
    if !is_allowed || !is_calm(shared, &state) {
        return Ok(Balanced::default());
    }
    let orders = plan(shared, &state, &takers);
    let first = orders.iter().take(if is_dry_run { 0 } else { CONCURRENT_MOVES });
    let changes: Vec<_> = first.filter_map(|order| order.change(&state)).collect();
    let submissions = changes.into_iter().map(|change| procedure::submit_own(shared, change));
    let started = join_all(submissions).await.into_iter().flatten().count();
    if !is_dry_run && started < orders.len() {
        shared.balancer.is_asked.notify_one();
    }
    Ok(Balanced {
        has_run: true,
        moves_planned: orders.len() as u32,
        moves_started: started as u32,
    })
}

/// Runs until the master steps down.
pub(crate) async fn run(shared: Arc<Shared>) {
    tokio::select! {
        biased;
        _ = sample_rates(&shared) => {}
        _ = keep_balanced(&shared) => {}
    }
}

async fn sample_rates(shared: &Shared) -> Result<()> {
    loop {
        shared.env.sleep(SAMPLE_INTERVAL).await;
        let takers = takers(shared)?;
        let roster = shared.membership.roster.lock();
        let reports = takers.iter().filter_map(|log| roster.report(*log));
        let samples: Vec<_> = reports.map(|report| report.request_rates.clone()).collect();
        drop(roster);
        let mut rates = shared.balancer.rates.lock();
        rates.retain(|_, rate| {
            *rate *= 1.0 - SAMPLE_WEIGHT;
            *rate >= SAMPLE_WEIGHT / 2.0
        });
        for (region, rate) in samples.iter().flat_map(|samples| samples.iter()) {
            *rates.entry(*region).or_default() += *rate as f32 * SAMPLE_WEIGHT;
        }
    }
}

async fn keep_balanced(shared: &Shared) -> Result<()> {
    let (mut last_takers, mut due_at) = (Vec::new(), Duration::ZERO);
    let mut balanced: Option<Survey> = None;
    loop {
        let asked = shared.env.timeout(SAMPLE_INTERVAL, shared.balancer.is_asked.notified()).await;
        let (state, takers, now) =
            (shared.catalog.state()?, takers(shared)?, shared.env.monotonic());
        if takers != last_takers {
            (last_takers, due_at, balanced) = (takers, now + QUIET, None);
            continue;
        }
        if asked.is_some() {
            (due_at, balanced) = (now, None);
        }
        if now < due_at || !state.switches().is_on(Switch::Balancer) || !is_calm(shared, &state) {
            continue;
        }
        let survey = Survey::new(shared, &state, &takers, now);
        if balanced.as_ref().is_none_or(|balanced| survey.differs_from(balanced)) {
            let orders = plan(shared, &state, &takers);
            drop(state);
            balanced = orders.is_empty().then_some(survey);
            carry_out(shared, &takers, orders).await;
        }
        due_at = shared.env.monotonic() + shared.options.balancer_interval;
    }
}

/// What can be seen of the balance without looking at every region.
struct Survey {
    taken_at: Duration,
    catalog_version: u64,
    counts: Vec<usize>,
    loads: Vec<u64>,
}

impl Survey {
    fn new(shared: &Shared, state: &State, takers: &[LogId], taken_at: Duration) -> Self {
        let mut loads = vec![0; takers.len()];
        for (region, rate) in shared.balancer.rates.lock().iter() {
            let owner = state.region(*region).and_then(|region| region.owner);
            if let Some(server) = owner.and_then(|owner| takers.binary_search(&owner).ok()) {
                loads[server] += *rate as u64;
            }
        }
        let counts = takers.iter().map(|log| state.owned_count(*log)).collect();
        Self { taken_at, catalog_version: state.version(), counts, loads }
    }

    /// Whether a plan may find something, given that it found nothing at the time of `balanced`.
    fn differs_from(&self, balanced: &Self) -> bool {
        let mean = self.loads.iter().sum::<u64>() / self.loads.len().max(1) as u64;
        let is_skewed = self.loads.iter().any(|load| plan::is_overloaded(*load, mean));
        let mut loads = self.loads.iter().zip(&balanced.loads);
        let is_old = self.taken_at >= balanced.taken_at + REVIEW_INTERVAL;
        self.counts != balanced.counts
            || (is_skewed && (is_old || loads.any(|(now, then)| now.abs_diff(*then) > mean / 10)))
            || (is_old && self.catalog_version != balanced.catalog_version)
    }
}

/// Sorted.
fn takers(shared: &Shared) -> Result<Vec<LogId>> {
    shared.observe().look(|state, status| status.takers(state).map(|log| log.id).collect())
}

/// Whether regions are where they are going to be. Those that are stuck hold nothing up.
fn is_calm(shared: &Shared, state: &State) -> bool {
    let since_ms = shared.env.now_ms() - MOVE_PATIENCE.as_millis() as i64;
    let mut running = state.running_procedures();
    let status = shared.status.borrow();
    !running.any(|it| it.kind == ProcedureKind::MoveRegion && it.started_ms > since_ms)
        && state.in_transition().all(|region| status.failure(region).is_some())
}

fn plan(shared: &Shared, state: &State, takers: &[LogId]) -> Vec<Order> {
    let rates = shared.balancer.rates.lock().clone();
    let (mut tables, mut ids, mut regions) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (server, log) in takers.iter().enumerate() {
        for region in state.owned(*log).filter(|region| !region.is_in_transition()) {
            let next_table = tables.len();
            let table = *tables.entry(&region.info.table).or_insert(next_table);
            let rate = rates.get(&region.id).map_or(0, |rate| rate.round() as u32);
            regions.push(Placed { table, server, rate });
            ids.push(region.id);
        }
    }
    let order = |Move { region, to }| Order {
        region: ids[region],
        from: takers[regions[region].server],
        to: takers[to],
    };
    plan_moves(takers.len(), &regions).into_iter().map(order).collect()
}

/// Makes the moves a few at a time, for as long as the plan is for the servers that there are.
async fn carry_out(shared: &Shared, planned_for: &[LogId], orders: Vec<Order>) {
    if !orders.is_empty() {
        tracing::info!("the balancer moves {} regions", orders.len());
    }
    let is_wanted = || {
        let is_on = shared.catalog.last_state().switches().is_on(Switch::Balancer);
        is_on && takers(shared).is_ok_and(|takers| takers == planned_for)
    };
    let orders = stream::iter(orders).take_while(|_| ready(is_wanted()));
    let moves = orders.for_each_concurrent(CONCURRENT_MOVES, |order| async move {
        let Some(change) = order.change(&shared.catalog.last_state()) else { return };
        let outcome = shared.env.timeout(MOVE_PATIENCE, errands::carry_out(shared, change)).await;
        if let Some(Err(error)) = outcome {
            tracing::debug!("the balancer cannot move region {} for now: {error}", order.region);
        }
    });
    moves.await;
}

impl Order {
    /// `None` if something else has happened to the region since the plan.
    fn change(&self, state: &State) -> Option<Change> {
        let region = state.region(self.region).filter(|region| region.owner == Some(self.from))?;
        let destination = Some(state.open_log(self.to).ok()?.server.clone());
        (!state.is_locked(region)).then_some(Change::MoveRegion { region: region.id, destination })
    }
}
