//! `Get` and `Mutate`: calls about one row.

use std::collections::BTreeSet;

use grampus_hbase_proto::{RequestedMutation, pb};
use grampus_model::{
    Cell, Cells, Condition, Context, Data, Error, ErrorKind, Get, MutationKind, Outcome, RegionId,
    Result, Write,
};

use super::{Answer, Call};
use crate::rpc::{Request, Response};

pub(super) async fn get(call: &Call<'_>, request: &Request) -> Answer {
    let message: pb::GetRequest = request.message()?;
    let (data, region) = call.region(&message.region)?;
    let mut get = Get::try_from(message.get)?;
    get.query.with_tags = call.session.with_tags;
    let cells = data.get(&call.context, region, &get).await?;
    let mut response = Response::default();
    let result = match get.existence_only {
        true => existence(!cells.is_empty()),
        false => response.add_result(cells, call.session.has_codec_for_gets),
    };
    Ok(response.with(&pb::GetResponse { result: Some(result) }))
}

pub(super) fn existence(exists: bool) -> pb::Result {
    pb::Result { exists: Some(exists), ..Default::default() }
}

pub(super) async fn mutate(call: &Call<'_>, request: &Request) -> Answer {
    let message: pb::MutateRequest = request.message()?;
    let (data, region) = call.region(&message.region)?;
    let cells = message.mutation.claim_cells(&mut request.cell_block.clone())?;
    let mutation = message.mutation.resolve(cells, message.nonce_group)?;
    let mut write = AtomicWrite::new([mutation], message.condition)?;
    write.write.with_tags = call.session.with_tags;
    let Outcome { applied, cells } = write.apply(data, &call.context, region).await?;
    let mut response = Response::default();
    let result = write.reads().then(|| response.add_result(cells, call.session.has_codec));
    let result = result.filter(|_| applied);
    Ok(response.with(&pb::MutateResponse { result, processed: Some(applied) }))
}

/// Mutations that are applied together, and which of their cells the client wants back.
pub(super) struct AtomicWrite {
    write: Write,
    /// The places of the increments and appends whose cells it does not want.
    silent: Vec<usize>,
}

impl AtomicWrite {
    pub fn new(
        mutations: impl IntoIterator<Item = RequestedMutation>,
        condition: Option<pb::Condition>,
    ) -> Result<Self> {
        let (mut write, mut silent) = (Write::default(), Vec::new());
        let mutations = mutations.into_iter();
        write.mutations.reserve_exact(mutations.size_hint().0);
        for (place, requested) in mutations.enumerate() {
            if reads(requested.mutation.kind) && !requested.returns_cells {
                silent.push(place);
            }
            write.nonce = requested.nonce.or(write.nonce);
            write.mutations.push(requested.mutation);
        }
        if let Some(condition) = condition.map(Condition::try_from).transpose()? {
            if write.mutations.iter().any(|mutation| mutation.row != condition.row) {
                return Err(Error::invalid("a mutation's row must match its condition's row"));
            }
            write.conditions.push(condition);
        }
        Ok(Self { write, silent })
    }

    /// Whether it has an increment or an append.
    fn reads(&self) -> bool {
        self.write.mutations.iter().any(|mutation| reads(mutation.kind))
    }

    pub async fn apply(
        &self,
        data: &dyn Data,
        context: &Context,
        region: RegionId,
    ) -> Result<Outcome> {
        let outcome = write_one(data, context, region, &self.write).await?;
        Ok(Outcome { cells: self.wanted(outcome.cells), ..outcome })
    }

    fn wanted(&self, cells: Cells) -> Cells {
        fn column(cell: Cell<'_>) -> (&[u8], &[u8], &[u8]) {
            (cell.row(), cell.family(), cell.qualifier())
        }
        if self.silent.is_empty() {
            return cells;
        }
        let mutations = self.write.mutations.iter().enumerate();
        let wanted: BTreeSet<_> = mutations
            .filter(|(place, mutation)| {
                reads(mutation.kind) && self.silent.binary_search(place).is_err()
            })
            .flat_map(|(_, mutation)| mutation.cells.iter().map(column))
            .collect();
        cells.iter().filter(|cell| wanted.contains(&column(*cell))).collect()
    }
}

fn reads(kind: MutationKind) -> bool {
    matches!(kind, MutationKind::Increment | MutationKind::Append)
}

pub(super) async fn write_one(
    data: &dyn Data,
    context: &Context,
    region: RegionId,
    write: &Write,
) -> Result<Outcome> {
    let mut outcomes = data.write(context, region, std::slice::from_ref(write)).await?;
    outcomes.pop().unwrap_or_else(|| Err(missing_outcome()))
}

pub(super) fn missing_outcome() -> Error {
    Error::new(ErrorKind::Internal, "the region did not answer for every write")
}
