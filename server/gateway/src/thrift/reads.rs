//! The methods that read given rows, and the forms in which cells and rows are returned.

use grampus_client::{Bytes, Cell, Get};
use thrift::protocol::TType;

use super::framing::MAX_MESSAGE_BYTES;
use super::value::{Fields, Value};
use super::{Answer, Fault, Session};

/// The variants of `getRow` and `getRows`, each with the fields of its columns and its timestamp.
const VARIANTS: [(&str, Option<i16>, Option<i16>); 4] = [
    ("", None, None),
    ("WithColumns", Some(3), None),
    ("Ts", None, Some(3)),
    ("WithColumnsTs", Some(3), Some(4)),
];

/// A `TCell`.
pub(super) fn cell(cell: &Cell) -> Value {
    Value::record([Value::text(cell.value.clone()), Value::Long(cell.timestamp)])
}

/// A `TRowResult`, which has its columns as a map, or as a list if they are to be sorted.
pub(super) fn row(key: &Bytes, cells: &[Cell], is_sorted: bool) -> Value {
    let columns = cells.iter().map(|it| (Bytes::from(it.column()), cell(it)));
    let columns = match is_sorted {
        true => {
            (3, Value::records(columns.map(|(name, it)| Value::record([Value::Text(name), it]))))
        }
        false => (2, Value::Map(TType::Struct, columns.collect())),
    };
    Value::Struct(Fields(vec![(1, Value::text(key.clone())), columns]))
}

impl Session<'_> {
    /// `get`, `getVer` and `getVerTs`. As everywhere, a timestamp is the first that is left out.
    pub(super) async fn get_cells(&self, method: &str, arguments: &Fields) -> Answer {
        let (before, versions): (i64, i32) = match method {
            "get" => (i64::MAX, 1),
            "getVer" => (i64::MAX, arguments.required(4)?),
            _ => (arguments.required(4)?, arguments.required(5)?),
        };
        let get = Get::new(arguments.bytes(2)?).select(arguments.bytes(3)?);
        let get = get.time_range(..before).max_versions(versions.try_into().unwrap_or(0));
        let found = self.table(arguments)?.get(get).await?;
        Ok(Some(Value::records(found.iter().flat_map(|row| &row.cells).map(cell))))
    }

    /// `getRow` and `getRows`, in all their variants. Rows that do not exist are left out.
    pub(super) async fn get_rows(&self, method: &str, arguments: &Fields) -> Answer {
        let (is_plural, variant) = match method.strip_prefix("getRows") {
            Some(variant) => (true, variant),
            None => (false, method.trim_start_matches("getRow")),
        };
        let found = VARIANTS.into_iter().find(|(name, ..)| *name == variant);
        let (_, columns, before) = found.ok_or(Fault::UnknownMethod)?;
        let keys = if is_plural { arguments.list(2)? } else { vec![arguments.bytes(2)?] };
        let columns: Vec<&[u8]> = columns.map_or(Ok(Vec::new()), |id| arguments.list(id))?;
        let before = before.map_or(Ok(i64::MAX), |id| arguments.required(id))?;
        // Each get has its own copy of the columns.
        let column_bytes: usize = columns.iter().map(|name| name.len() + size_of::<Bytes>()).sum();
        if keys.len().saturating_mul(column_bytes) > MAX_MESSAGE_BYTES {
            let (rows, columns) = (keys.len(), columns.len());
            return Err(Fault::Illegal(format!(
                "{columns} columns of {rows} rows are too many for one call: ask for fewer"
            )));
        }
        let get = |key| columns.iter().fold(Get::new(key).time_range(..before), Get::select);
        let gets: Vec<Get> = keys.into_iter().map(get).collect();
        let mut rows = Vec::new();
        for found in self.table(arguments)?.get_many(gets).await {
            rows.extend(found?.map(|found| row(&found.key, &found.cells, false)));
        }
        Ok(Some(Value::records(rows)))
    }
}
