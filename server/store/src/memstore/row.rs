//! One row of a MemStore: its key, and its entries in order.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::{mem, slice};

use grampus_model::Key;

use super::abbreviate;
use super::entry::{ENTRY_BYTES, Entry, Run};

/// Beyond this, a tree takes less time for an insert than a list.
const MAX_LISTED_ENTRIES: usize = 64;

/// Sorts as the row's key does, and mostly without a look at `rest`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowKey {
    start: u128,
    rest: Box<[u8]>,
}

impl RowKey {
    pub fn new(row: &[u8]) -> Self {
        let rest = row.get(size_of::<u128>() - 1..).unwrap_or_default();
        Self { start: u128::from_be_bytes(abbreviate(row)), rest: rest.into() }
    }

    /// What a row takes in a tree that is about half full, beyond what its first cell counts for.
    pub fn memory_bytes(&self) -> usize {
        2 * size_of::<(Self, RowCells)>() - ENTRY_BYTES + self.rest.len()
    }
}

pub(super) enum RowCells {
    One(Entry),
    Few(Vec<Entry>),
    Many(BTreeSet<Entry>),
}

impl Default for RowCells {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl RowCells {
    /// Empties `entries`. Each takes the place of an equal one.
    pub fn insert_all(&mut self, entries: &mut Run) {
        *self = match mem::take(self) {
            Self::Few(list) if list.is_empty() && entries.len() == 1 => {
                Self::One(entries.remove(0))
            }
            Self::One(entry) => Self::list(vec![entry], entries),
            Self::Few(list) => Self::list(list, entries),
            Self::Many(tree) => Self::tree(tree, entries),
        };
    }

    fn list(mut list: Vec<Entry>, entries: &mut Run) -> Self {
        if list.len() + entries.len() > MAX_LISTED_ENTRIES {
            return Self::tree(list.into_iter().collect(), entries);
        }
        list.reserve(entries.len());
        for entry in entries.drain(..) {
            match list.binary_search(&entry) {
                Ok(index) => list[index] = entry,
                Err(index) => list.insert(index, entry),
            }
        }
        Self::Few(list)
    }

    fn tree(mut tree: BTreeSet<Entry>, entries: &mut Run) -> Self {
        entries.drain(..).for_each(|entry| drop(tree.replace(entry)));
        Self::Many(tree)
    }

    /// The entries, unless they are in a tree.
    fn listed(&self) -> &[Entry] {
        match self {
            Self::One(entry) => slice::from_ref(entry),
            Self::Few(list) => list,
            Self::Many(_) => &[],
        }
    }

    /// The entries from a bound on.
    pub fn starting<'a>(
        &'a self,
        start: Bound<&Entry>,
    ) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let passed = self.listed().partition_point(|entry| match start {
            Included(start) => entry < start,
            Excluded(start) => entry <= start,
            Unbounded => false,
        });
        let in_tree =
            if let Self::Many(tree) = self { Some(tree.range((start, Unbounded))) } else { None };
        self.listed()[passed..].iter().chain(in_tree.into_iter().flatten())
    }

    /// The last entry before `end`, or with `None` the last of all.
    pub fn last_before(&self, end: Option<&Entry>) -> Option<&Entry> {
        let Self::Many(tree) = self else {
            return self.listed().iter().rfind(|entry| end.is_none_or(|end| *entry < end));
        };
        tree.range((Unbounded, end.map_or(Unbounded, Excluded))).next_back()
    }

    /// Where a key of this row lies among the entries, or `None` if it is before them all.
    pub fn probe(&self, key: &Key<'_>) -> Option<Entry> {
        if key.family.is_empty() {
            return None;
        }
        let order = key.family.cmp(self.starting(Unbounded).next()?.cell().family());
        (order != Ordering::Less).then(|| Entry::probe(key, order == Ordering::Greater))
    }
}
