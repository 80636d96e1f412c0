//! Filters that judge a row before any of its cells is read.

use bytes::Bytes;
use grampus_model::{Result, RowRange};

use crate::node::Node;
use crate::{RowVerdict, Test};

pub(crate) struct RowRanges {
    /// Ascending and apart from each other.
    ranges: Vec<RowRange>,
    reversed: bool,
}

impl RowRanges {
    pub fn new(ranges: &[RowRange], reversed: bool) -> Self {
        let mut ranges: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).cloned().collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = kept.end.is_empty() || next.start <= kept.end;
            if touches && !kept.end.is_empty() && next.ends_after(&kept.end) {
                kept.end = next.end.clone();
            }
            touches
        });
        Self { ranges, reversed }
    }
}

impl Node for RowRanges {
    fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        let begun = self.ranges.partition_point(|range| range.start <= row);
        let (below, above) = (self.ranges[..begun].last(), self.ranges.get(begun));
        let border = match below {
            Some(range) if range.ends_after(row) => return Ok(RowVerdict::Read),
            _ if self.reversed => below.map(|range| &range.end),
            _ => above.map(|range| &range.start),
        };
        Ok(border.cloned().map_or(RowVerdict::Done, RowVerdict::SkipTo))
    }
}

/// One range. Unlike [`RowRanges`], it also rejects the row when a list asks at its end.
pub(crate) struct Prefix {
    range: RowRanges,
    passes: bool,
}

impl Prefix {
    pub fn new(prefix: &Bytes, reversed: bool) -> Self {
        let range = RowRange::of_prefix(prefix.clone());
        Self { range: RowRanges::new(&[range], reversed), passes: false }
    }
}

impl Node for Prefix {
    fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        let verdict = self.range.begin_row(row)?;
        self.passes = verdict == RowVerdict::Read;
        Ok(verdict)
    }

    fn keeps_row(&mut self) -> bool {
        self.passes
    }
}

pub(crate) struct RowKey {
    test: Test,
    passes: bool,
}

impl RowKey {
    pub fn new(test: Test) -> Self {
        Self { test, passes: false }
    }
}

impl Node for RowKey {
    fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        self.passes = self.test.passes(row)?;
        Ok(if self.passes { RowVerdict::Read } else { RowVerdict::Skip })
    }

    fn keeps_row(&mut self) -> bool {
        self.passes
    }
}

pub(crate) struct InclusiveStop {
    pub row: Bytes,
    pub reversed: bool,
}

impl Node for InclusiveStop {
    fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        let is_past = if self.reversed { row < &self.row[..] } else { row > &self.row[..] };
        Ok(if is_past { RowVerdict::Done } else { RowVerdict::Read })
    }
}

pub(crate) struct RandomRows {
    per_billion: u32,
    dice: fastrand::Rng,
    passes: bool,
}

impl RandomRows {
    pub fn new(per_billion: u32, seed: u64) -> Self {
        Self { per_billion, dice: fastrand::Rng::with_seed(seed), passes: false }
    }
}

impl Node for RandomRows {
    fn begin_row(&mut self, _row: &[u8]) -> Result<RowVerdict> {
        self.passes = self.dice.u32(..1_000_000_000) < self.per_billion;
        Ok(if self.passes { RowVerdict::Read } else { RowVerdict::Skip })
    }

    fn keeps_row(&mut self) -> bool {
        self.passes
    }

    /// A scan that resumes inside a row would draw for it again.
    fn needs_whole_row(&self) -> bool {
        true
    }
}
