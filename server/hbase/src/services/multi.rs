//! `Multi`: gets and mutations for several regions in one call.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::join_all;
use grampus_hbase_proto::{Exception, pb};
use grampus_model::{Cells, Data, Error, ErrorKind, Get, RegionId, Result, Write};

use super::rows::{AtomicWrite, existence, missing_outcome};
use super::{Answer, Call, coprocessors};
use crate::rpc::{Request, Response};

/// Once a response has this many bytes of cells, the client must send its other actions again.
const MAX_RESPONSE_BYTES: usize = 100 << 20;
/// How many region actions run at once, so that their waits for the log overlap.
const CONCURRENT_REGION_ACTIONS: usize = 64;
/// How many gets run before other tasks get a turn.
const GETS_PER_TURN: usize = 32;

/// A region action, with the cells that each of its actions has in the cell block.
type Claimed = (pb::RegionAction, Vec<Cells>);

/// What one action of a plain batch gives.
enum Value {
    Written,
    Exists(bool),
    Cells(Cells),
    Coprocessor(Box<pb::CoprocessorServiceResult>),
}

enum RegionResult {
    /// The actions' indexes and what came of each.
    Plain(Vec<(u32, Result<Value, Exception>)>),
    /// The answer is complete, since it has its cells inside it.
    Atomic(pb::RegionActionResult),
}

struct Batch<'a> {
    call: &'a Call<'a>,
    nonce_group: Option<u64>,
    response_bytes: AtomicUsize,
}

pub(super) async fn multi(call: &Call<'_>, request: &Request) -> Answer {
    let mut message: pb::MultiRequest = request.message()?;
    if let Some(condition) = message.condition.take() {
        let [only] = &mut message.region_action[..] else {
            return Err(Error::invalid("a request's condition needs one region action").into());
        };
        only.condition = Some(condition);
    }
    let region_actions = claim_cells(message.region_action, request.cell_block.clone())?;
    let batch = Batch { call, nonce_group: message.nonce_group, response_bytes: 0.into() };

    // Clients send a region's plain actions before its atomic ones, and HBase runs them so.
    let (atomic, plain) =
        region_actions.into_iter().enumerate().partition(|(_, (action, _))| is_atomic(action));
    let mut results = batch.run_all(plain).await;
    results.extend(batch.run_all(atomic).await);
    results.sort_by_key(|(place, _)| *place);
    // Clients take their longer pause only if the whole call is turned away.
    let is_turned_away = |result: &Result<_, _>| result.as_ref().is_err_and(Exception::is_overload);
    if let Some((_, Err(exception))) = results.first()
        && results.iter().all(|(_, result)| is_turned_away(result))
    {
        return Err(exception.clone());
    }

    let (mut response, mut reply) = (Response::default(), pb::MultiResponse::default());
    for (_, result) in results {
        let result = encode(result, &mut response, call.session.has_codec);
        reply.processed = result.processed.or(reply.processed);
        reply.region_action_result.push(result);
    }
    Ok(response.with(&reply))
}

fn is_atomic(region_action: &pb::RegionAction) -> bool {
    region_action.atomic() || region_action.condition.is_some()
}

/// Shares out the block before anything runs: past a bad cell, nobody's cells can be found.
fn claim_cells(region_actions: Vec<pb::RegionAction>, mut block: Bytes) -> Result<Vec<Claimed>> {
    let actions = region_actions.iter().flat_map(|region_action| &region_action.action);
    pb::MutationProto::inline_bytes(actions.filter_map(|action| action.mutation.as_ref()))?;
    let mut claimed = Vec::with_capacity(region_actions.len());
    for region_action in region_actions {
        let mut cells = Vec::with_capacity(region_action.action.len());
        for action in &region_action.action {
            cells.push(match &action.mutation {
                Some(mutation) => mutation.claim_cells(&mut block)?,
                None => Cells::default(),
            });
        }
        claimed.push((region_action, cells));
    }
    Ok(claimed)
}

impl Batch<'_> {
    /// Runs region actions side by side. Each comes and goes with its place in the request.
    async fn run_all(
        &self,
        all: Vec<(usize, Claimed)>,
    ) -> Vec<(usize, Result<RegionResult, Exception>)> {
        let (mut results, mut rest) = (Vec::with_capacity(all.len()), all.into_iter());
        while rest.len() > 0 {
            if !results.is_empty() {
                self.call.session.server.env.yield_now().await;
            }
            let group = rest.by_ref().take(CONCURRENT_REGION_ACTIONS);
            results.extend(
                join_all(
                    group.map(|(place, claimed)| {
                        self.run(claimed).map(move |result| (place, result))
                    }),
                )
                .await,
            );
        }
        results
    }

    fn check_response_bytes(&self) -> Result<(), Exception> {
        if self.response_bytes.load(Ordering::Relaxed) > MAX_RESPONSE_BYTES {
            let message = format!("the response has reached {MAX_RESPONSE_BYTES} bytes");
            return Err(Exception::retryable("MultiActionResultTooLarge", message));
        }
        Ok(())
    }

    async fn run(&self, (region_action, cells): Claimed) -> Result<RegionResult, Exception> {
        self.check_response_bytes()?;
        let (data, region) = self.call.region(&region_action.region)?;
        if is_atomic(&region_action) {
            Ok(RegionResult::Atomic(self.run_atomic(data, region, (region_action, cells)).await?))
        } else {
            Ok(RegionResult::Plain(self.run_plain(data, region, (region_action, cells)).await?))
        }
    }

    async fn run_atomic(
        &self,
        data: &dyn Data,
        region: RegionId,
        (region_action, cells): Claimed,
    ) -> Result<pb::RegionActionResult> {
        let count = region_action.action.len();
        let mut mutations = Vec::with_capacity(count);
        for (action, cells) in region_action.action.into_iter().zip(cells) {
            let problem = || Error::invalid("an atomic action may only have mutations");
            mutations.push(action.mutation.ok_or_else(problem)?.resolve(cells, self.nonce_group)?);
        }
        let mut reply = pb::RegionActionResult { processed: Some(true), ..Default::default() };
        if mutations.is_empty() {
            return Ok(reply);
        }
        // Clients before 2.4 read `processed` only for entries that have no result.
        let empty_result = region_action.condition.is_none().then(pb::Result::default);
        let write = AtomicWrite::new(mutations, region_action.condition)?;
        let outcome = write.apply(data, &self.call.context, region).await?;
        self.response_bytes.fetch_add(outcome.cells.bytes().len(), Ordering::Relaxed);
        // The first entry carries the cells of all increments and appends.
        let mut cells = (!outcome.cells.is_empty()).then(|| pb::Result::from(&outcome.cells));
        reply.processed = Some(outcome.applied);
        reply.result_or_exception.extend((0..count as u32).map(|index| pb::ResultOrException {
            index: Some(index),
            result: cells.take().or_else(|| empty_result.clone()),
            ..Default::default()
        }));
        Ok(reply)
    }

    /// Runs the gets, and then all mutations in one call, so that they share a write to the log.
    async fn run_plain(
        &self,
        data: &dyn Data,
        region: RegionId,
        (region_action, cells): Claimed,
    ) -> Result<Vec<(u32, Result<Value, Exception>)>> {
        let count = region_action.action.len();
        let mut entries = Vec::with_capacity(count);
        let (mut writes, mut writers) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for (place, (action, cells)) in region_action.action.into_iter().zip(cells).enumerate() {
            let index = action.index.unwrap_or(place as u32);
            let value = if let Some(get) = action.get {
                if entries.len() % GETS_PER_TURN == GETS_PER_TURN - 1 {
                    self.call.session.server.env.yield_now().await;
                }
                self.get(data, region, *get).await?
            } else if let Some(mutation) = action.mutation {
                match mutation.resolve(cells, self.nonce_group) {
                    Ok(requested) => {
                        let mut write = Write::from(requested.mutation);
                        write.nonce = requested.nonce;
                        write.with_tags = self.call.session.with_tags;
                        writes.push(write);
                        writers.push((index, requested.returns_cells));
                        continue;
                    }
                    Err(error) => Err(error.into()),
                }
            } else if let Some(wanted) = action.service_call {
                let answer = Box::pin(coprocessors::run(self.call, data, region, *wanted)).await;
                let result = |value| pb::CoprocessorServiceResult { value: Some(value) };
                answer.map(|value| Value::Coprocessor(Box::new(result(value))))
            } else {
                Err(Error::invalid("an action has no get or mutation").into())
            };
            entries.push((index, value));
        }
        if writes.is_empty() {
            return Ok(entries);
        }
        let outcomes = match data.write(&self.call.context, region, &writes).await {
            Ok(outcomes) if outcomes.len() == writes.len() => outcomes,
            Ok(_) => return Err(missing_outcome()),
            Err(error) if entries.is_empty() => return Err(error),
            Err(error) => vec![Err(error); writes.len()],
        };
        for ((index, returns_cells), outcome) in writers.into_iter().zip(outcomes) {
            let value = outcome.map(|outcome| match returns_cells {
                true => self.count(outcome.cells),
                false => Value::Written,
            });
            entries.push((index, value.map_err(Exception::from)));
        }
        Ok(entries)
    }

    /// The outer error stands for the whole region, to which nothing has been written yet.
    async fn get(
        &self,
        data: &dyn Data,
        region: RegionId,
        get: pb::Get,
    ) -> Result<Result<Value, Exception>> {
        let mut get = match self.check_response_bytes().and_then(|()| Get::try_from(get)) {
            Ok(get) => get,
            Err(exception) => return Ok(Err(exception)),
        };
        get.query.with_tags = self.call.session.with_tags;
        match data.get(&self.call.context, region, &get).await {
            Ok(cells) if get.existence_only => Ok(Ok(Value::Exists(!cells.is_empty()))),
            Ok(cells) => Ok(Ok(self.count(cells))),
            Err(error) if is_region_gone(&error) || *error.kind() == ErrorKind::Overloaded => {
                Err(error)
            }
            Err(error) => Ok(Err(error.into())),
        }
    }

    fn count(&self, cells: Cells) -> Value {
        self.response_bytes.fetch_add(cells.bytes().len(), Ordering::Relaxed);
        Value::Cells(cells)
    }
}

pub(super) fn is_region_gone(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotServingRegion | ErrorKind::RegionMoved { .. })
}

fn encode(
    result: Result<RegionResult, Exception>,
    response: &mut Response,
    in_cell_block: bool,
) -> pb::RegionActionResult {
    let entries = match result {
        Ok(RegionResult::Plain(entries)) => entries,
        Ok(RegionResult::Atomic(result)) => return result,
        Err(exception) => {
            let exception = Some((&exception).into());
            return pb::RegionActionResult { exception, ..Default::default() };
        }
    };
    let entries = entries.into_iter().map(|(index, value)| {
        let mut entry = pb::ResultOrException { index: Some(index), ..Default::default() };
        match value {
            Ok(Value::Written) => entry.result = Some(pb::Result::default()),
            Ok(Value::Exists(exists)) => entry.result = Some(existence(exists)),
            Ok(Value::Cells(cells)) => {
                entry.result = Some(response.add_result(cells, in_cell_block))
            }
            Ok(Value::Coprocessor(result)) => entry.service_result = Some(result),
            Err(exception) => entry.exception = Some((&exception).into()),
        }
        entry
    });
    pb::RegionActionResult { result_or_exception: entries.collect(), ..Default::default() }
}
