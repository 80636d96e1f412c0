//! Works out the cells of a write that reads: conditions, increments, appends, and deletes of
//! the newest version. The caller holds the locks of the rows.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use grampus_filter::Test;
use grampus_model::{
    Cell, Cells, CellsBuilder, Check, Condition, Error, FamilySelection, Key, LATEST_TIMESTAMP,
    Mutation, MutationKind, Outcome, Query, Result, TimeRange, Write,
};

use super::check::deletes_newest_version;
use super::edit::{CELL_FRAMING_BYTES, push, stamped};
use super::row_times::Stamps;
use super::{nonce, tags};
use crate::Region;

impl Region {
    /// The write's outcome, and the edit that it makes: none if it is a repeat or is not applied.
    pub(super) async fn resolve(
        self: &Arc<Self>,
        write: &Write,
        stamps: Stamps,
    ) -> Result<(Outcome, Cells)> {
        let now_ms = stamps.now_ms;
        let nonce = write.nonce.zip(write.mutations.first().map(|mutation| &mutation.row));
        if let Some((nonce, row)) = nonce
            && let Some(cells) = self.recall(row, nonce).await?
        {
            return Ok((Outcome { applied: true, cells }, Cells::default()));
        }
        // A put must not lie under the cell that it was checked against.
        let mut put_timestamp = now_ms;
        for condition in &write.conditions {
            let (holds, seen_timestamp) = self.test(condition).await?;
            if !holds {
                return Ok(Default::default());
            }
            put_timestamp = put_timestamp.max(seen_timestamp.unwrap_or(now_ms));
        }

        let (mut edit, mut results) = (CellsBuilder::default(), CellsBuilder::default());
        for mutation in &write.mutations {
            match mutation.kind {
                MutationKind::Put => _ = self.push_blind(mutation, put_timestamp, &mut edit),
                MutationKind::Delete => self.push_delete(mutation, now_ms, &mut edit).await?,
                MutationKind::Increment | MutationKind::Append => {
                    self.push_sums(mutation, stamps, &mut edit, &mut results).await?;
                }
            }
        }
        let results = results.finish();
        let mut sorted: Vec<_> = results.iter().collect();
        sorted.sort_by_key(Cell::key);
        let shown =
            sorted.into_iter().map(|cell| if write.with_tags { cell } else { cell.without_tags() });
        let cells: Cells = shown.collect();
        if let Some((nonce, row)) = nonce {
            nonce::remember(&mut edit, row, nonce, now_ms, &cells);
        }
        // The MemStore keeps this buffer, so it must have no spare room that nobody counts.
        edit.shrink_to_fit();
        Ok((Outcome { applied: true, cells }, edit.finish()))
    }

    /// Whether a condition holds, and the timestamp of the cell that it saw.
    async fn test(self: &Arc<Self>, condition: &Condition) -> Result<(bool, Option<i64>)> {
        let mut query = Query::default();
        query.time_range = condition.time_range;
        let mut comparison = None;
        match &condition.check {
            Check::Column { family, qualifier, comparison: test } => {
                query.families =
                    vec![FamilySelection::new(family.clone(), vec![qualifier.clone()])];
                comparison = Some(test);
            }
            Check::Filter(filter) => query.filter = Some(filter.clone()),
            other => return Err(Error::unsupported(format!("unknown condition {other:?}"))),
        }
        let found = self.read_locked(&condition.row, self.select(&query)?, &query).await?;
        let cell = found.iter().next();
        let holds = match comparison {
            Some(comparison) => Test::new(comparison)?.is_met_by(cell.map(|cell| cell.value()))?,
            None => cell.is_some(),
        };
        Ok((holds, cell.map(|cell| cell.timestamp())))
    }

    /// The newest versions of the columns of `cells`, which are of the mutation's row.
    async fn read_columns(
        self: &Arc<Self>,
        mutation: &Mutation,
        cells: impl Iterator<Item = Cell<'_>>,
        time_range: TimeRange,
        max_versions: u32,
    ) -> Result<Cells> {
        let slice = |part| -> Bytes { mutation.cells.bytes().slice_ref(part) };
        let mut query = Query::default();
        query.families = cells
            .map(|cell| FamilySelection::new(slice(cell.family()), vec![slice(cell.qualifier())]))
            .collect();
        (query.time_range, query.max_versions) = (time_range, max_versions);
        self.read_locked(&mutation.row, self.select(&query)?, &query).await
    }

    async fn push_delete(
        self: &Arc<Self>,
        mutation: &Mutation,
        now_ms: i64,
        edit: &mut CellsBuilder,
    ) -> Result<()> {
        if mutation.cells.is_empty() {
            self.push_blind(mutation, now_ms, edit);
        }
        // Deleting the newest version twice deletes the newest two.
        let mut deleted: BTreeMap<(&[u8], &[u8]), u32> = BTreeMap::new();
        for cell in &mutation.cells {
            let mut key = stamped(cell, now_ms);
            if deletes_newest_version(cell) {
                let count = deleted.entry((key.family, key.qualifier)).or_default();
                *count += 1;
                let column = std::iter::once(cell);
                let versions = self.read_columns(mutation, column, TimeRange::ALL, *count).await?;
                let version = versions.iter().nth(*count as usize - 1);
                key.timestamp = version.map_or(now_ms, |version| version.timestamp());
            }
            push(edit, key, cell, mutation.ttl_ms);
        }
        Ok(())
    }

    /// Adds the cells that an increment or append results in.
    async fn push_sums(
        self: &Arc<Self>,
        mutation: &Mutation,
        Stamps { now_ms, limit_ms }: Stamps,
        edit: &mut CellsBuilder,
        results: &mut CellsBuilder,
    ) -> Result<()> {
        let stored =
            self.read_columns(mutation, mutation.cells.iter(), mutation.time_range, 1).await?;
        let stored: BTreeMap<_, _> =
            stored.iter().map(|cell| ((cell.family(), cell.qualifier()), cell)).collect();
        for delta in &mutation.cells {
            let old = stored.get(&(delta.family(), delta.qualifier()));
            let value: Cow<'_, [u8]> = match (mutation.kind, old) {
                (MutationKind::Append, None) => delta.value().into(),
                (MutationKind::Append, Some(old)) => [old.value(), delta.value()].concat().into(),
                (_, old) => {
                    let old = old.map_or(Ok(0), |old| as_number(*old))?;
                    old.wrapping_add(as_number(delta)?).to_be_bytes().to_vec().into()
                }
            };
            let key = stamped(delta, now_ms);
            let after = |old: &Cell<'_>| match old.timestamp() {
                // A counter that outruns the clock for long keeps a version for each millisecond.
                old_ms if old_ms == limit_ms => old_ms,
                old_ms => (old_ms + 1).min(LATEST_TIMESTAMP - 1).max(now_ms),
            };
            let key = Key { timestamp: old.map_or(key.timestamp, after), ..key };
            self.check_cell_size(CELL_FRAMING_BYTES + key.encoded_len() + value.len())?;
            let tags = tags::carry(delta, old.copied(), mutation.ttl_ms)?;
            edit.push_tagged(key, &value, &tags);
            results.push_tagged(key, &value, &tags);
        }
        Ok(())
    }
}

fn as_number(cell: Cell<'_>) -> Result<i64> {
    cell.value().try_into().map(i64::from_be_bytes).map_err(|_| {
        let (key, width) = (cell.key(), cell.value().len());
        Error::invalid(format!("Field is not a long, it's {width} bytes wide, in {key:?}"))
    })
}
