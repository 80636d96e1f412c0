//! Turns puts and deletes into the cells that are logged and stored.

use bytes::Bytes;
use grampus_model::{
    Cell, CellKind, Cells, CellsBuilder, Error, Key, LATEST_TIMESTAMP, Mutation, MutationKind,
    Result, Write,
};

use super::row_times::RowTimes;
use super::tags;
use crate::Region;

/// What a cell block spends on a cell beside its key and value.
pub(super) const CELL_FRAMING_BYTES: usize = 3 * size_of::<u32>();
/// What a time to live adds to a cell: the length of the tags, and the one tag.
const TTL_BYTES: usize = 2 + tags::TTL_TAG_BYTES;

/// What a logged edit has before its cells.
pub(super) const CLOCK_BYTES: usize = size_of::<i64>();

/// An edit as the log has it: the region's clock, and then a cell block.
pub(super) fn encode(clock_ms: i64, cells: &Cells) -> Vec<u8> {
    [&clock_ms.to_be_bytes()[..], cells.bytes()].concat()
}

pub(super) fn decode(edit: &[u8]) -> Result<(i64, Cells)> {
    let (clock, cells) =
        edit.split_first_chunk().ok_or_else(|| Error::corrupt("it is too short"))?;
    Ok((i64::from_be_bytes(*clock), Cells::parse(Bytes::copy_from_slice(cells))?))
}

/// Adds a mutation's cell under its final key.
pub(super) fn push(edit: &mut CellsBuilder, key: Key<'_>, cell: Cell<'_>, ttl_ms: Option<i64>) {
    match ttl_ms {
        Some(_) => edit.push_tagged(key, cell.value(), &tags::gather([cell], ttl_ms)),
        None => edit.push_tagged(key, cell.value(), cell.tags()),
    }
}

/// The key of `cell`, with `now_ms` in place of the latest timestamp.
pub(super) fn stamped(cell: Cell<'_>, now_ms: i64) -> Key<'_> {
    let key = cell.key();
    Key { timestamp: stamp(key.timestamp, now_ms), ..key }
}

fn stamp(timestamp: i64, now_ms: i64) -> i64 {
    if timestamp == LATEST_TIMESTAMP { now_ms } else { timestamp }
}

pub(super) fn mutations(writes: &[Write]) -> impl Iterator<Item = &Mutation> + Clone {
    writes.iter().flat_map(|write| &write.mutations)
}

/// Whether the writes do more than delete.
pub(super) fn adds(writes: &[Write]) -> bool {
    mutations(writes).any(|mutation| mutation.kind != MutationKind::Delete)
}

impl Region {
    /// The one edit of some blind writes. As in HBase, those of one row get the same time.
    pub(super) fn date_blind(
        &self,
        times: &mut RowTimes,
        writes: &[Write],
        adds: bool,
        bytes: usize,
    ) -> Cells {
        let (mut edit, mut dated) = (CellsBuilder::with_capacity(bytes), Vec::new());
        for mutation in mutations(writes) {
            let now_ms = times.now_ms(&mutation.row, adds);
            let is_delete = self.push_blind(mutation, now_ms, &mut edit);
            if times.would_hide(now_ms, is_delete) {
                dated.push((&mutation.row, now_ms, is_delete));
            }
        }
        dated.into_iter().for_each(|(row, now_ms, is_delete)| times.note(row, now_ms, is_delete));
        edit.finish()
    }

    /// Adds the cells of a put or delete. True if one is a marker of the time `now_ms`.
    pub(super) fn push_blind(
        &self,
        mutation: &Mutation,
        now_ms: i64,
        edit: &mut CellsBuilder,
    ) -> bool {
        let mut deletes_now = false;
        for cell in &mutation.cells {
            let key = stamped(cell, now_ms);
            deletes_now |= key.kind.is_delete() && key.timestamp == now_ms;
            push(edit, key, cell, mutation.ttl_ms);
        }
        for marker in self.row_markers(mutation, now_ms) {
            deletes_now |= marker.timestamp == now_ms;
            edit.push(marker, &[]);
        }
        deletes_now
    }

    /// The most that [`Region::push_blind`] adds.
    pub(super) fn blind_bytes(&self, mutation: &Mutation) -> usize {
        let tag_bytes = mutation.ttl_ms.map_or(0, |_| mutation.cells.len() * TTL_BYTES);
        let markers = self.row_markers(mutation, 0);
        let marker_bytes: usize = markers.map(|key| CELL_FRAMING_BYTES + key.encoded_len()).sum();
        mutation.cells.bytes().len() + tag_bytes + marker_bytes
    }

    /// For a delete of a whole row, a marker for each family.
    fn row_markers<'a>(
        &'a self,
        mutation: &'a Mutation,
        now_ms: i64,
    ) -> impl Iterator<Item = Key<'a>> {
        let families = self.user_families().take_while(|_| mutation.cells.is_empty());
        families.map(move |(_, family)| Key {
            kind: CellKind::DeleteFamily,
            ..Key::put(&mutation.row, &family.name, &[], stamp(mutation.timestamp, now_ms))
        })
    }
}
