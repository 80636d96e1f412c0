//! Scanners. Each belongs to the connection that opened it, and ends with that.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Included};

use grampus_client::{Error, ErrorKind, Scan, Scanner};

use super::value::{Fields, Value};
use super::{Answer, Fault, Session, reads};

/// When a connection opens more, its oldest is closed.
const MAX_SCANNERS: usize = 256;
/// Some clients take a short answer for the scan's end, so one past this is an error.
const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Scanners {
    open: BTreeMap<i32, OpenScan>,
    last_id: i32,
}

struct OpenScan {
    rows: Scanner,
    is_sorted: bool,
    cells_per_result: usize,
    /// The results that are left of the last row, each with about its size.
    pieces: VecDeque<(Value, usize)>,
    /// A failed call has lost rows, so the scan must not go on, nor seem to have ended.
    failure: Option<Error>,
}

impl OpenScan {
    async fn next(&mut self, count: usize) -> Result<Vec<Value>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (mut results, mut bytes) = (Vec::new(), 0);
        while results.len() < count {
            if bytes > MAX_ANSWER_BYTES {
                let message =
                    format!("{count} rows take over {MAX_ANSWER_BYTES} bytes: ask for fewer");
                return Err(Error::new(ErrorKind::RowTooBig, message));
            }
            if let Some((piece, piece_bytes)) = self.pieces.pop_front() {
                results.push(piece);
                bytes += piece_bytes;
                continue;
            }
            let Some(row) = self.rows.next_row().await? else { break };
            self.pieces.extend(row.cells.chunks(self.cells_per_result).map(|cells| {
                let sizes = cells.iter().map(|cell| cell.qualifier.len() + cell.value.len());
                let bytes = sizes.sum::<usize>() + cells.len() * 4 * size_of::<Value>();
                (reads::row(&row.key, cells, self.is_sorted), row.key.len() + bytes)
            }));
        }
        Ok(results)
    }
}

fn unknown(id: i32) -> Fault {
    Fault::Illegal(format!("scanner ID is invalid: this connection has no open scanner {id}"))
}

/// The columns of one field, before the timestamp of another, if the call has those.
fn narrowed(scan: Scan, fields: &Fields, columns: i16, before: Option<i16>) -> Result<Scan, Fault> {
    let before = before.map_or(Ok(None), |id| fields.optional(id))?.unwrap_or(i64::MAX);
    Ok(fields.list::<&[u8]>(columns)?.into_iter().fold(scan.time_range(..before), Scan::select))
}

/// From a `TScan`.
fn described(fields: &Fields) -> Result<Scan, Fault> {
    let (start, stop) = (fields.bytes(1)?, fields.bytes(2)?);
    let scan = match fields.optional(9)? {
        // HBase takes this for a get.
        _ if start == stop && !start.is_empty() => Scan::range(start..=stop),
        Some(true) => Scan::range::<&[u8]>((Excluded(stop), Included(start))).reversed(),
        _ => Scan::range(start..stop),
    };
    let mut scan = narrowed(scan, fields, 4, Some(3))?;
    if let Some(text) = fields.optional(6)? {
        let filter = grampus_filter::language::parse(text);
        scan = scan.filter(filter.map_err(|error| Fault::Illegal(error.to_string()))?);
    }
    Ok(if fields.optional(10)? == Some(false) { scan.skip_block_cache() } else { scan })
}

impl Scanners {
    pub async fn call(
        &mut self,
        session: &Session<'_>,
        method: &str,
        arguments: &Fields,
    ) -> Answer {
        let count = match method {
            "scannerGet" => 1,
            "scannerGetList" => arguments.required::<i32>(2)?.try_into().unwrap_or(0),
            "scannerClose" => {
                let id = arguments.required(1)?;
                return self.open.remove(&id).map(|_| None).ok_or_else(|| unknown(id));
            }
            _ => return self.open_scanner(session, method, arguments),
        };
        let id = arguments.required(1)?;
        let scan = self.open.get_mut(&id).ok_or_else(|| unknown(id))?;
        let results = scan.next(count).await;
        scan.failure = results.as_ref().err().cloned();
        Ok(Some(Value::records(results?)))
    }

    fn open_scanner(&mut self, session: &Session<'_>, method: &str, arguments: &Fields) -> Answer {
        let from = || Ok::<_, Fault>(Scan::range(arguments.bytes(2)?..));
        let between = || Ok::<_, Fault>(Scan::range(arguments.bytes(2)?..arguments.bytes(3)?));
        let (mut is_sorted, mut cells_per_result) = (false, usize::MAX);
        let scan = match method {
            "scannerOpen" => narrowed(from()?, arguments, 3, None)?,
            "scannerOpenTs" => narrowed(from()?, arguments, 3, Some(4))?,
            "scannerOpenWithStop" => narrowed(between()?, arguments, 4, None)?,
            "scannerOpenWithStopTs" => narrowed(between()?, arguments, 4, Some(5))?,
            "scannerOpenWithPrefix" => {
                narrowed(Scan::prefix(arguments.bytes(2)?), arguments, 3, None)?
            }
            "scannerOpenWithScan" => {
                let fields: &Fields = arguments.required(2)?;
                is_sorted = fields.optional(8)?.unwrap_or(false);
                if let Some(cells @ 1..) = fields.optional::<i32>(7)? {
                    cells_per_result = cells as usize;
                }
                described(fields)?
            }
            _ => return Err(Fault::UnknownMethod),
        };
        let rows = session.table(arguments)?.scan(scan);
        let Self { open, last_id } = self;
        if open.len() == MAX_SCANNERS {
            open.pop_first();
        }
        *last_id = last_id.wrapping_add(1);
        let pieces = VecDeque::new();
        open.insert(
            *last_id,
            OpenScan { rows, is_sorted, cells_per_result, pieces, failure: None },
        );
        Ok(Some(Value::Int(*last_id)))
    }
}
