//! Applies a scan's columns, filter and limits to the rows of `hbase:meta`.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use grampus_env::Env;
use grampus_filter::FilterState;
use grampus_model::{
    Admin, Cell, Cells, Context, Query, Result, Row, Scan, ScanBatch, ScanLimits, ScanProgress,
    Scanner,
};

use super::walk::Walk;

pub(super) struct MetaScanner {
    walk: Walk,
    query: Query,
    filter: Option<FilterState>,
    cells_per_piece: usize,
    /// What is left of the last row that was read.
    pieces: VecDeque<Row>,
}

impl MetaScanner {
    pub fn new(env: &Env, admin: Arc<dyn Admin>, scan: Scan) -> Result<Self> {
        let start = |filter| FilterState::new(filter, scan.reversed, &|| env.random());
        Ok(Self {
            walk: Walk::new(admin, &scan),
            filter: scan.query.filter.as_ref().map(start).transpose()?,
            query: scan.query,
            cells_per_piece: scan.batch.map_or(usize::MAX, |cells| cells.max(1) as usize),
            pieces: VecDeque::new(),
        })
    }

    /// What the query takes from the next row, which may be nothing.
    pub async fn next_row(&mut self, context: &Context) -> Result<Option<Cells>> {
        let Some(row) = self.walk.next(context).await? else { return Ok(None) };
        let mut cells: Cells = row.cells.iter().filter(|cell| selects(&self.query, cell)).collect();
        if let Some(filter) = self.filter.as_mut().filter(|_| !cells.is_empty()) {
            cells = filter.filter_row(&cells)?;
        }
        // Each row has one family.
        let limit = self.query.family_limit.map_or(usize::MAX, |limit| limit as usize);
        Ok(Some(cells.iter().skip(self.query.family_offset as usize).take(limit).collect()))
    }

    fn cut(&mut self, row: &Cells) {
        let cells: Vec<_> = row.iter().collect();
        let mut pieces = cells.chunks(self.cells_per_piece).peekable();
        while let Some(piece) = pieces.next() {
            let cells = piece.iter().copied().collect();
            self.pieces.push_back(Row { cells, is_partial: pieces.peek().is_some() });
        }
    }
}

fn selects(query: &Query, cell: &Cell<'_>) -> bool {
    let range = query.family_time_ranges.get(cell.family()).unwrap_or(&query.time_range);
    let is_named = query.families.iter().any(|selection| {
        let mut qualifiers = selection.qualifiers.iter();
        selection.family == cell.family()
            && (qualifiers.len() == 0 || qualifiers.any(|name| name == cell.qualifier()))
    });
    (range.from..range.to).contains(&cell.timestamp()) && (query.families.is_empty() || is_named)
}

#[async_trait]
impl Scanner for MetaScanner {
    async fn next(&mut self, context: &Context, mut limits: ScanLimits) -> Result<ScanBatch> {
        let progress = ScanProgress::More;
        let mut batch = ScanBatch { rows: Vec::new(), progress, rows_scanned: 0, rows_filtered: 0 };
        while limits.has_room() {
            if let Some(piece) = self.pieces.pop_front() {
                limits.spend(&piece);
                batch.rows.push(piece);
            } else if let Some(row) = self.next_row(context).await? {
                batch.rows_scanned += 1;
                batch.rows_filtered += u64::from(row.is_empty());
                self.cut(&row);
            } else {
                break;
            }
        }
        if self.pieces.is_empty() && self.walk.is_done() {
            batch.progress = ScanProgress::RegionDone;
        }
        Ok(batch)
    }
}
