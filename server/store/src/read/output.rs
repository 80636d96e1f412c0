//! Collects the cells of one call to a scanner, and cuts them into rows and pieces of rows.
//!
//! A row is cut only when its next cell has been found. So a piece that is marked as partial
//! always has a successor, and the cell that did not fit is carried over to the next call.

use grampus_filter::FilterState;
use grampus_model::{
    Cell, Cells, CellsBuilder, CellsMark, Error, ErrorKind, Result, Row, ScanLimits,
};
use smallvec::SmallVec;

use super::SHORT_SCAN_ROWS;

/// A get starts with room for a typical row, and a scan for those of a short scan. Buffers of
/// few sizes are reused sooner, while the processor still has them.
const GET_BUFFER_BYTES: usize = 2 << 10;
const SCAN_BUFFER_BYTES: usize = 160 << 10;

/// How a scan's rows may be cut.
#[derive(Clone, Copy)]
pub(super) struct Cuts {
    /// The most cells in a piece.
    pub batch: usize,
    /// The filter may take back a row at its end, so nothing of it can be sent before.
    pub needs_whole_rows: bool,
    /// The most that a row or piece may take.
    pub max_piece_bytes: usize,
}

pub(super) struct Output {
    cells: CellsBuilder,
    limits: ScanLimits,
    cuts: Cuts,
    /// Where each finished piece ends, and whether it is partial.
    pieces: SmallVec<[(CellsMark, bool); 1]>,
    /// Where the open piece starts.
    start: CellsMark,
    complete_rows: usize,
    pub rows_scanned: u64,
    pub rows_filtered: u64,
}

impl Output {
    pub fn new(limits: ScanLimits, cuts: Cuts, carried: &Cells) -> Self {
        let mut cells = CellsBuilder::with_capacity(if limits.rows > 1 {
            SCAN_BUFFER_BYTES
        } else {
            GET_BUFFER_BYTES
        });
        carried.iter().for_each(|cell| cells.push_cell(cell));
        let pieces = SmallVec::with_capacity(limits.rows.min(limits.results).min(SHORT_SCAN_ROWS));
        Self {
            cells,
            limits,
            cuts,
            pieces,
            start: CellsMark::default(),
            complete_rows: 0,
            rows_scanned: 0,
            rows_filtered: 0,
        }
    }

    /// Adds a cell, as the filter shapes it. True if the call is now full.
    #[inline(always)]
    pub fn add(&mut self, cell: Cell<'_>, filter: Option<&FilterState>) -> Result<bool> {
        let mark = self.cells.mark();
        match filter {
            Some(filter) => filter.emit(cell, &mut self.cells),
            None => self.cells.push_cell(cell),
        }
        let earlier_cells = self.cells.count_since(self.start) - 1;
        let has_bytes = self.cuts_by_size() && self.bytes_before(mark) >= self.limits.bytes;
        if earlier_cells >= self.cuts.batch || (has_bytes && earlier_cells > 0) {
            if self.cuts.needs_whole_rows {
                return Err(Error::invalid("this filter judges whole rows, so it allows no batch"));
            }
            self.end_piece(mark, true);
            return Ok(self.is_full());
        }
        if earlier_cells > 0 && self.cells.bytes_since(self.start) > self.cuts.max_piece_bytes {
            let limit = self.cuts.max_piece_bytes;
            let message = format!(
                "a row is over the limit of {limit} bytes for one result; scan it in batches or \
                 with partial results, and with no filter that judges whole rows"
            );
            return Err(Error::new(ErrorKind::RowTooBig, message));
        }
        Ok(false)
    }

    /// Whether the current row has any cell.
    fn has_open_row(&self) -> bool {
        self.cells.count_since(self.start) > 0
    }

    /// Ends the current row, of which the filter may still take back some or all.
    pub fn end_row(&mut self, filter: Option<&mut FilterState>) {
        if let Some(filter) = filter {
            filter.end_row(&mut self.cells, self.start);
        }
        self.rows_scanned += 1;
        if self.has_open_row() {
            self.complete_rows += 1;
            self.end_piece(self.cells.mark(), false);
        } else {
            self.rows_filtered += 1;
        }
    }

    pub fn is_full(&self) -> bool {
        self.pieces.len() >= self.limits.results
            || self.complete_rows >= self.limits.rows
            || self.bytes_before(self.start) >= self.limits.bytes.max(1)
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The finished pieces, and the cells to carry over.
    pub fn finish(mut self) -> (Vec<Row>, Cells) {
        // A reply that waits for its client counts for its length alone.
        if self.cells.bytes_since(CellsMark::default()) < SCAN_BUFFER_BYTES / 4
            && self.limits.rows > 1
        {
            self.cells.shrink_to_fit();
        }
        let carried = if self.has_open_row() {
            self.cells.since(self.start).collect()
        } else {
            Cells::default()
        };
        let runs = self.cells.finish_runs(self.pieces.iter().map(|(end, _)| *end));
        let rows =
            runs.zip(&self.pieces).map(|(cells, &(_, is_partial))| Row { cells, is_partial });
        (rows.collect(), carried)
    }

    fn cuts_by_size(&self) -> bool {
        self.limits.allow_partial_rows && !self.cuts.needs_whole_rows
    }

    fn bytes_before(&self, mark: CellsMark) -> usize {
        self.cells.bytes_since(CellsMark::default()) - self.cells.bytes_since(mark)
    }

    fn end_piece(&mut self, end: CellsMark, is_partial: bool) {
        self.pieces.push((end, is_partial));
        self.start = end;
    }
}
