//! `Scan`: opens a scanner or goes on with one, and tells the client where the scan stands.

use std::time::Duration;

use grampus_hbase_proto::{Exception, Target, pb};
use grampus_model::{Error, Instant, Result, Row, Scan, ScanBatch, ScanLimits, ScanProgress};

use super::multi::is_region_gone;
use super::scanners::{Found, LEASE, OpenScan, Purpose};
use super::{Answer, Call};
use crate::rpc::{Request, Response};

/// The most bytes of cells after which a call ends, whatever the client asks for.
const MAX_RESULT_BYTES: usize = 16 << 20;
/// The least time that a call gets before a heartbeat, so that it makes progress.
const MIN_HEARTBEAT: Duration = Duration::from_millis(10);

pub(super) async fn scan(call: &Call<'_>, request: &Request) -> Answer {
    let mut message: pb::ScanRequest = request.message()?;
    let scanners = &call.session.server.scanners;
    let results = message.number_of_rows.unwrap_or((!message.close_scanner()).into());
    let purpose = match (message.renew(), message.close_scanner()) {
        (true, _) => Purpose::Renew,
        (false, true) if results == 0 => Purpose::Close,
        _ => Purpose::Read,
    };
    let caller = call.context.identity.as_ref();
    let (loan, mut scan) = match message.scanner_id {
        None => {
            let is_meta = message.region.iter().any(|region| region.target() == Ok(Target::Meta));
            let loan = scanners.open(caller.cloned(), message.next_call_seq, is_meta)?;
            (loan, open(call, &mut message).await?)
        }
        Some(id) => match scanners.find(caller, id, message.next_call_seq, purpose)? {
            Found::Open(loan, scan) => (loan, scan),
            Found::Renewed => return Ok(Response::of(&identify(id))),
            Found::Ended => return Ok(Response::default()),
        },
    };

    let mut reply = identify(loan.id);
    if message.scanner_id.is_none() {
        reply.mvcc_read_point = scan.scanner.read_point();
    }
    let mut response = Response::default();
    (reply.more_results, reply.more_results_in_region) = (Some(true), Some(true));
    if results > 0 && purpose == Purpose::Read {
        let limits = limits(call, &message, &scan, results as usize);
        let earlier_block_bytes = scan.scanner.block_bytes();
        let batch = scan.scanner.next(&call.context, limits).await;
        let batch = batch.map_err(|error| failure(error, message.scanner_id.is_some()))?;
        if message.track_scan_metrics() {
            let block_bytes = scan.scanner.block_bytes().saturating_sub(earlier_block_bytes);
            reply.scan_metrics = Some(metrics(&batch, block_bytes));
        }
        let rows = conclude(batch, limits.rows, &mut scan, &mut reply);
        response.reserve(rows.len());
        reply.cells_per_result.reserve(rows.len());
        reply.partial_flag_per_result.reserve(rows.len());
        for row in rows {
            if call.session.has_codec {
                reply.cells_per_result.push(row.cells.len() as u32);
                reply.partial_flag_per_result.push(row.is_partial);
                response.add_cells(row.cells);
            } else {
                let result = pb::Result::from(&row.cells);
                reply.results.push(pb::Result { partial: Some(row.is_partial), ..result });
            }
        }
    }
    if reply.more_results() && reply.more_results_in_region() && !message.close_scanner() {
        loan.give_back(scan);
    } else {
        loan.end();
    }
    Ok(response.with(&reply))
}

fn identify(scanner_id: u64) -> pb::ScanResponse {
    let ttl = Some(LEASE.as_millis() as u32);
    pb::ScanResponse { scanner_id: Some(scanner_id), ttl, ..Default::default() }
}

async fn open(call: &Call<'_>, message: &mut pb::ScanRequest) -> Result<OpenScan> {
    let (Some(region), Some(scan)) = (&message.region, message.scan.take()) else {
        return Err(Error::invalid("a scan needs a scanner's id, or a region and what to scan"));
    };
    let (data, region) = call.region(region)?;
    let max_result_bytes = match usize::try_from(scan.max_result_size()) {
        Ok(bytes @ 1..MAX_RESULT_BYTES) => bytes,
        _ => MAX_RESULT_BYTES,
    };
    let needs_cursor = scan.need_cursor_result();
    let mut scan = Scan::try_from(scan)?;
    scan.query.with_tags = call.session.with_tags;
    let scanner = data.scan(&call.context, region, scan).await?;
    Ok(OpenScan { scanner, max_result_bytes, needs_cursor, partial_row: None })
}

fn limits(
    call: &Call<'_>,
    message: &pb::ScanRequest,
    scan: &OpenScan,
    results: usize,
) -> ScanLimits {
    let allow_partial_rows = message.client_handles_partials();
    // Half of the client's patience leaves the other half for the reply to reach it.
    let until = (allow_partial_rows && message.client_handles_heartbeats()).then(|| {
        let now = Instant(call.session.server.env.monotonic());
        let patience = call.context.deadline.map_or(LEASE, |end| end.0.saturating_sub(now.0));
        now + (patience.min(LEASE) / 2).max(MIN_HEARTBEAT)
    });
    let rows = match message.limit_of_rows().cast_signed() {
        rows @ 1.. => rows as usize,
        _ => usize::MAX,
    };
    ScanLimits { results, rows, bytes: scan.max_result_bytes, allow_partial_rows, until }
}

/// The scanner is gone after any error, so a client that would send the same call again must be
/// told to open a new one. It does that by itself for a region that has left.
fn failure(error: Error, is_later_call: bool) -> Exception {
    if is_later_call && error.is_retryable() && !is_region_gone(&error) {
        return Exception::new("exceptions.ScannerResetException", error.message());
    }
    error.into()
}

/// Sets the reply's flags, and gives the rows to send.
fn conclude(
    batch: ScanBatch,
    max_rows: usize,
    scan: &mut OpenScan,
    reply: &mut pb::ScanResponse,
) -> Vec<Row> {
    let ScanBatch { mut rows, progress, .. } = batch;
    let is_done = matches!(progress, ScanProgress::RegionDone | ScanProgress::ScanDone);
    if is_done && let Some(last) = rows.last_mut() {
        last.is_partial = false;
    }
    let is_at_limit = cut_to_limit(&mut rows, max_rows, scan.partial_row.as_deref());
    if let Some(last) = rows.last() {
        scan.partial_row = last.is_partial.then(|| last.key().to_vec());
    }
    // As in HBase, a finished filter ends the scan only in a call that has no rows. Otherwise the
    // client goes on to the next region, where the filter starts afresh.
    let is_filter_done = progress == ScanProgress::ScanDone && rows.is_empty();
    reply.more_results = Some(!is_at_limit && !is_filter_done);
    reply.more_results_in_region = Some(!is_done);
    // A client takes an empty reply that is no heartbeat as the end of a partial row.
    let is_heartbeat = rows.is_empty() || matches!(progress, ScanProgress::Heartbeat { .. });
    if is_heartbeat && !is_done && !is_at_limit {
        reply.heartbeat_message = Some(true);
        if let (true, ScanProgress::Heartbeat { cursor }) = (scan.needs_cursor, progress) {
            reply.cursor = Some(pb::Cursor { row: Some(cursor) });
        }
    }
    rows
}

/// Keeps at most `max_rows` complete rows, and says whether there are that many. A row whose last
/// piece was flagged as partial is known to be complete only when another row begins.
fn cut_to_limit(rows: &mut Vec<Row>, max_rows: usize, partial_row: Option<&[u8]>) -> bool {
    let (mut complete, mut partial_row, mut kept) = (0, partial_row, 0);
    for row in rows.iter() {
        complete += usize::from(partial_row.is_some_and(|key| key != row.key()));
        if complete >= max_rows {
            break;
        }
        kept += 1;
        complete += usize::from(!row.is_partial);
        partial_row = row.is_partial.then(|| row.key());
    }
    rows.truncate(kept);
    complete >= max_rows
}

fn metrics(batch: &ScanBatch, block_bytes: u64) -> pb::ScanMetrics {
    let counts = [
        ("ROWS_SCANNED", batch.rows_scanned),
        ("ROWS_FILTERED", batch.rows_filtered),
        ("BLOCK_BYTES_SCANNED", block_bytes),
    ];
    let metrics = counts.map(|(name, count)| pb::NameInt64Pair {
        name: Some(name.to_owned()),
        value: Some(count.cast_signed()),
    });
    pb::ScanMetrics { metrics: metrics.into() }
}
