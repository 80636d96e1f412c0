//! A filter in the course of one scan.

use grampus_model::{Cell, Cells, CellsBuilder, CellsMark, Filter, Result};

use crate::node::{Node, Value};
use crate::plan::Planner;
use crate::{CellVerdict, RowVerdict, Skip};

/// Runs a [`Filter`]. For each row, call [`begin_row`](Self::begin_row); then
/// [`cell`](Self::cell) for its cells, and [`emit`](Self::emit) for those included; and then
/// [`end_row`](Self::end_row).
pub struct FilterState {
    root: Box<dyn Node>,
    cost: u32,
    needs_whole_row: bool,
    seeks_columns: bool,
    has_left_row: bool,
}

impl FilterState {
    /// The filter before its first row. `random` is called only for a filter that draws lots.
    pub fn new(filter: &Filter, reversed: bool, random: &dyn Fn() -> u64) -> Result<Self> {
        let mut planner = Planner::new(reversed, random);
        let root = planner.node(filter, false)?;
        let needs_whole_row = root.needs_whole_row();
        // HBase never seeks within a row of a reversed scan, so there a filter that tests a
        // column gets to see it, though another filter would jump over it.
        let seeks_columns = !(reversed && needs_whole_row);
        Ok(Self { root, cost: planner.cost(), needs_whole_row, seeks_columns, has_left_row: false })
    }

    /// The work of judging a row or a cell, where a simple filter's is 1.
    #[inline]
    pub fn cost(&self) -> u32 {
        self.cost
    }

    /// Judges a row by its key.
    #[inline]
    pub fn begin_row(&mut self, row: &[u8]) -> Result<RowVerdict> {
        self.has_left_row = false;
        self.root.begin_row(row)
    }

    /// Judges a cell of the row.
    #[inline]
    pub fn cell(&mut self, cell: Cell<'_>) -> Result<CellVerdict> {
        if !self.has_left_row {
            let verdict = self.root.cell(cell)?;
            self.has_left_row = !verdict.includes() && self.root.is_done();
            if !self.has_left_row {
                return Ok(match self.seeks_columns {
                    true => verdict,
                    false => CellVerdict::Judged(verdict.without_seek()),
                });
            }
        }
        Ok(CellVerdict::exclude(Skip::Family))
    }

    /// Adds the cell that was just included to a result, as the filter shapes it.
    pub fn emit(&self, cell: Cell<'_>, result: &mut CellsBuilder) {
        match self.root.transform(Value::Stored { length: cell.value().len() as u32 }) {
            Value::Stored { .. } => result.push_cell(cell),
            Value::Empty => result.push(cell.key(), &[]),
            Value::Length(length) => result.push(cell.key(), &length.to_be_bytes()),
        }
    }

    /// Judges the row, whose cells follow `start` in `result`, and removes those that do not stay.
    #[inline]
    pub fn end_row(&mut self, result: &mut CellsBuilder, start: CellsMark) {
        if !self.needs_whole_row {
            return;
        }
        let stays = |cell: &Cell<'_>| self.root.keeps_cell(*cell);
        if !result.since(start).all(|cell| stays(&cell)) {
            let kept: Cells = result.since(start).filter(stays).collect();
            result.truncate(start);
            kept.iter().for_each(|cell| result.push_cell(cell));
        }
        if result.count_since(start) > 0 && !self.root.keeps_row() {
            result.truncate(start);
        }
    }

    /// Whether no part of a row may be sent before [`end_row`](Self::end_row) has judged it.
    pub fn needs_whole_row(&self) -> bool {
        self.needs_whole_row
    }

    /// Whether no row can pass any more, whatever its key.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.root.is_done()
    }

    /// What is left of one whole row. Rows may come in any order.
    pub fn filter_row(&mut self, row: &Cells) -> Result<Cells> {
        let mut cells = row.iter().peekable();
        let Some(first) = cells.peek() else { return Ok(Cells::default()) };
        if self.begin_row(first.row())? != RowVerdict::Read {
            return Ok(Cells::default());
        }
        let mut result = CellsBuilder::default();
        while let Some(cell) = cells.next() {
            let verdict = self.cell(cell)?;
            if verdict.includes() {
                self.emit(cell, &mut result);
            }
            let is_skipped =
                |next: &Cell<'_>| verdict.covers(cell.family(), cell.qualifier(), *next);
            while cells.next_if(is_skipped).is_some() {}
        }
        self.end_row(&mut result, CellsMark::default());
        Ok(result.finish())
    }
}
