//! The filter for row keys in which some bytes are fixed and others are free.
//!
//! A row that does not fit a pattern tells where the next one that could fit is, much as an
//! odometer does whose fixed wheels are stuck. The pattern then waits until the scan gets there,
//! so a seek costs little even with thousands of patterns.

use std::collections::BTreeSet;

use bytes::Bytes;
use grampus_model::{Result, RowRange};

use crate::RowVerdict;
use crate::node::Node;

pub(crate) struct Fuzzy {
    patterns: Vec<Vec<Option<u8>>>,
    reversed: bool,
    /// The patterns that the next row may fit.
    due: Vec<usize>,
    /// The others, each with the border before which no row fits it.
    waiting: BTreeSet<(Bytes, usize)>,
    last_row: Option<Vec<u8>>,
    passes: bool,
}

impl Fuzzy {
    pub fn new(patterns: &[Vec<Option<u8>>], reversed: bool) -> Self {
        // Free bytes at the end ask for nothing, not even that the key is so long.
        let trim = |pattern: &Vec<Option<u8>>| {
            pattern[..pattern.iter().rposition(Option::is_some).map_or(0, |last| last + 1)].to_vec()
        };
        let (patterns, waiting) = (patterns.iter().map(trim).collect(), BTreeSet::new());
        Self { patterns, reversed, due: Vec::new(), waiting, last_row: None, passes: false }
    }

    fn nearest(&self) -> Option<&(Bytes, usize)> {
        if self.reversed { self.waiting.last() } else { self.waiting.first() }
    }

    /// Makes the patterns due whose borders the scan has reached with `row`.
    fn advance(&mut self, row: &[u8]) {
        // The rows of `hbase:meta` are not in the order of their bytes.
        let is_in_order =
            self.last_row.as_ref().is_some_and(|last| (row < &last[..]) == self.reversed);
        row.clone_into(self.last_row.get_or_insert_default());
        if !is_in_order {
            self.waiting.clear();
            self.due = (0..self.patterns.len()).collect();
        }
        while let Some(nearest) = self.nearest().cloned()
            && (row < &nearest.0[..]) == self.reversed
        {
            self.waiting.remove(&nearest);
            self.due.push(nearest.1);
        }
    }
}

impl Node for Fuzzy {
    fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        self.advance(row);
        while let Some(&index) = self.due.last() {
            let pattern = &self.patterns[index];
            // As in HBase, a key that ends early is judged by the bytes that it has.
            let differs = |(byte, fixed): (&u8, &Option<u8>)| fixed.is_some_and(|it| it != *byte);
            let Some(mismatch) = row.iter().zip(pattern).position(differs) else { break };
            self.due.pop();
            let border = next_border(pattern, &row[..=mismatch], self.reversed);
            self.waiting.extend(border.map(|border| (border, index)));
        }
        self.passes = !self.due.is_empty();
        Ok(match self.nearest() {
            _ if self.passes => RowVerdict::Read,
            Some((border, _)) => RowVerdict::SkipTo(border.clone()),
            None => RowVerdict::Done,
        })
    }

    fn keeps_row(&mut self) -> bool {
        self.passes
    }
}

/// Where rows can fit again, after one that starts with `head`, of which only the last byte is
/// against the pattern.
fn next_border(pattern: &[Option<u8>], head: &[u8], reversed: bool) -> Option<Bytes> {
    let (&wrong, fitting) = head.split_last()?;
    let mut key = fitting.to_vec();
    let is_fixed_byte_ahead = (pattern[fitting.len()]? < wrong) == reversed;
    if !is_fixed_byte_ahead {
        // Turn the last free byte that can still turn.
        let turn = |byte: u8| if reversed { byte.checked_sub(1) } else { byte.checked_add(1) };
        let mut free = (0..key.len()).rev().filter(|&place| pattern[place].is_none());
        let (place, turned) = free.find_map(|place| Some((place, turn(key[place])?)))?;
        key.truncate(place);
        key.push(turned);
    }
    let first_free_byte = if reversed { u8::MAX } else { 0 };
    let rest = &pattern[key.len()..];
    key.extend(rest.iter().map(|fixed| fixed.unwrap_or(first_free_byte)));
    Some(if reversed { RowRange::of_prefix(key.into()).end } else { key.into() })
}
