//! Walks over the rows of a region, and over each row family by family.
//!
//! The walk is a synchronous state machine. It pauses when it needs a block, when it has worked
//! for a while, and when its output is full, and [`RegionScanner`](super::RegionScanner) does the
//! waiting.

use bytes::Bytes;
use grampus_filter::{FilterState, RowVerdict, Skip};
use grampus_model::cluster::Sequence;
use grampus_model::{CellKind, Key, Result, RowRange};
use smallvec::SmallVec;

use super::matcher::Matcher;
use super::output::Output;
use crate::merge::Merge;

/// How many cells and rows the walk looks at before it lets other tasks run. With a costly
/// filter, each counts for several.
const STEPS_PER_TURN: u32 = 8192;
/// So many plain cells take about as long as one that is merged.
const PLAIN_CELLS_PER_STEP: usize = 4;

pub(super) struct FamilyWalk {
    pub family: Bytes,
    pub merge: Merge,
    pub matcher: Matcher,
}

/// Which rows to walk over.
pub(super) enum Rows {
    One(Bytes),
    Forward(RowRange),
    Reversed(RowRange),
}

/// Why the walk has paused.
pub(super) enum Pause {
    /// A family's merge is blocked.
    Blocked,
    TurnOver,
    OutputFull,
    RowsDone,
    FilterDone,
}

#[derive(Clone, Copy)]
enum Phase {
    /// The merges have been sent towards the next row.
    Before,
    /// At the start of this family in the current row.
    Entering(usize),
    /// Reading this family of the current row.
    Family(usize),
    /// The current row is done, and the merges are still somewhere in it.
    After,
}

pub(super) struct Walk {
    pub families: Vec<FamilyWalk>,
    pub filter: Option<FilterState>,
    /// The current row, or the last one.
    pub row: SmallVec<[u8; 32]>,
    /// A row that is read at an earlier read point than the others.
    pub resumed: Option<(Bytes, Sequence)>,
    rows: Rows,
    read_point: Sequence,
    keeps_tags: bool,
    phase: Phase,
    steps: u32,
}

impl Walk {
    pub fn new(
        mut families: Vec<FamilyWalk>,
        filter: Option<FilterState>,
        rows: Rows,
        read_point: Sequence,
        keeps_tags: bool,
    ) -> Self {
        for FamilyWalk { merge, .. } in &mut families {
            match &rows {
                Rows::One(start) | Rows::Forward(RowRange { start, .. }) => {
                    merge.start(&Key::first_on_row(start));
                }
                Rows::Reversed(range) => merge.step_back(&range.end),
            }
        }
        let (row, phase) = (SmallVec::new(), Phase::Before);
        Self { families, filter, row, resumed: None, rows, read_point, keeps_tags, phase, steps: 0 }
    }

    pub fn run(&mut self, output: &mut Output) -> Result<Pause> {
        loop {
            if self.families.iter().any(|family| family.merge.is_blocked()) {
                return Ok(Pause::Blocked);
            }
            self.steps += 1;
            if self.steps > STEPS_PER_TURN {
                self.steps = 0;
                return Ok(Pause::TurnOver);
            }
            let pause = match self.phase {
                Phase::Before => self.begin_row(output)?,
                Phase::Entering(index) if index == self.families.len() => self.end_row(output),
                Phase::Entering(index) => self.read_plain(index, output)?,
                Phase::Family(index) => self.read(index, output)?,
                Phase::After => self.leave_row(None),
            };
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
    }

    fn begin_row(&mut self, output: &mut Output) -> Result<Option<Pause>> {
        let merges = self.families.iter_mut().map(|family| &mut family.merge);
        let row = match &self.rows {
            Rows::One(row) => Some(&row[..]),
            Rows::Forward(range) => {
                let rows = merges.filter_map(|merge| merge.current().map(|(cell, _)| cell.row()));
                rows.min().filter(|row| range.ends_after(row))
            }
            Rows::Reversed(range) => {
                merges.filter_map(Merge::highest_row).max().filter(|row| range.start <= *row)
            }
        };
        let Some(row) = row else { return Ok(Some(Pause::RowsDone)) };
        self.row.clear();
        self.row.extend_from_slice(row);

        self.steps += self.filter.as_ref().map_or(0, FilterState::cost);
        let verdict = self.filter.as_mut().map(|filter| filter.begin_row(&self.row));
        let border = match verdict.transpose()? {
            None | Some(RowVerdict::Read) => {
                for FamilyWalk { merge, matcher, .. } in &mut self.families {
                    matcher.begin_row();
                    if matches!(self.rows, Rows::Reversed(_)) {
                        merge.enter_row(&self.row);
                    }
                    merge.preload_rows(if matches!(self.rows, Rows::Forward(_)) { 2 } else { 1 });
                }
                self.phase = Phase::Entering(0);
                return Ok(None);
            }
            Some(RowVerdict::Done) => return Ok(Some(Pause::FilterDone)),
            Some(RowVerdict::Skip) => None,
            Some(RowVerdict::SkipTo(border)) => Some(border),
        };
        output.end_row(None);
        Ok(self.leave_row(border.as_deref()))
    }

    fn read_point(&self) -> Sequence {
        match &self.resumed {
            Some((row, earlier)) if row[..] == self.row[..] => self.read_point.min(*earlier),
            _ => self.read_point,
        }
    }

    /// Most rows are in one file, with one value for each column. Those need no merging, and no
    /// tracking of markers and versions. This reads a family for as long as it is of that kind.
    fn read_plain(&mut self, index: usize, output: &mut Output) -> Result<Option<Pause>> {
        let read_point = self.read_point();
        let FamilyWalk { merge, matcher, .. } = &mut self.families[index];
        self.phase = Phase::Family(index);
        let Some(timestamps) = matcher.plain_timestamps() else { return Ok(None) };
        let Some(cells) = merge.plain_cells(&self.row, read_point) else { return Ok(None) };
        let cost = self.filter.as_ref().map_or(1, FilterState::cost);
        let cells = cells.looking_ahead(matches!(self.rows, Rows::Forward(_)));
        let (mut count, mut is_full) = (0, false);
        for cell in cells.take_while(|cell| timestamps.contains(&cell.timestamp())) {
            count += 1;
            self.steps += cost - u32::from(count % PLAIN_CELLS_PER_STEP != 0);
            let verdict = matcher.judge_plain(cell, self.filter.as_mut())?;
            is_full = verdict.include && output.add(cell, self.filter.as_ref())?;
            if verdict.skip == Skip::Family {
                self.phase = Phase::Entering(index + 1);
            }
            if is_full || verdict.skip != Skip::Cell || self.steps >= STEPS_PER_TURN {
                break;
            }
        }
        merge.pass_plain_cells(count);
        Ok(is_full.then_some(Pause::OutputFull))
    }

    /// Reads one family of the current row, to its end or to the next pause.
    fn read(&mut self, index: usize, output: &mut Output) -> Result<Option<Pause>> {
        let read_point = self.read_point();
        let FamilyWalk { family, merge, matcher } = &mut self.families[index];
        let cost = self.filter.as_ref().map_or(1, FilterState::cost);
        let mut continues_row = false;
        while !merge.is_blocked() && self.steps < STEPS_PER_TURN {
            self.steps += cost;
            let current =
                merge.current().filter(|(cell, _)| continues_row || *cell.row() == *self.row);
            let Some((cell, sequence)) = current else {
                self.phase = Phase::Entering(index + 1);
                break;
            };
            if sequence > read_point {
                continues_row = merge.advance();
                continue;
            }
            let verdict = matcher.judge(cell, self.filter.as_mut())?;
            let cell = if self.keeps_tags { cell } else { cell.without_tags() };
            let is_full = verdict.include && output.add(cell, self.filter.as_ref())?;
            continues_row = false;
            match verdict.skip {
                Skip::Cell => continues_row = merge.advance(),
                Skip::Column => match matcher.key_past_column(&self.row, family) {
                    Some(key) => merge.skip_to(&key),
                    None => continues_row = merge.advance(),
                },
                Skip::Family => self.phase = Phase::Entering(index + 1),
            }
            if is_full || verdict.skip == Skip::Family {
                return Ok(is_full.then_some(Pause::OutputFull));
            }
        }
        Ok(None)
    }

    fn end_row(&mut self, output: &mut Output) -> Option<Pause> {
        output.end_row(self.filter.as_mut());
        self.phase = Phase::After;
        if self.filter.as_ref().is_some_and(FilterState::is_done) {
            return Some(Pause::FilterDone);
        }
        output.is_full().then_some(Pause::OutputFull)
    }

    /// Sends the merges past the current row, or to a filter's `border`.
    fn leave_row(&mut self, border: Option<&[u8]>) -> Option<Pause> {
        // No family's name starts with 128 bytes of 0xFF.
        let past_row = Key {
            family: &[u8::MAX; 128],
            timestamp: i64::MIN,
            kind: CellKind::Minimum,
            ..Key::first_on_row(&self.row)
        };
        // A border can be longer than any row, and then than a key can hold.
        let border = border.map(|row| &row[..row.len().min(grampus_model::MAX_ROW_BYTES + 1)]);
        for FamilyWalk { merge, .. } in &mut self.families {
            match self.rows {
                Rows::One(_) => break,
                Rows::Forward(_) => merge.skip_to(&border.map_or(past_row, Key::first_on_row)),
                Rows::Reversed(_) => merge.step_back(border.unwrap_or(&self.row)),
            }
        }
        self.phase = Phase::Before;
        matches!(self.rows, Rows::One(_)).then_some(Pause::RowsDone)
    }
}
