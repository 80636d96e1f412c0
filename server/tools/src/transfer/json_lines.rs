//! JSON Lines, in two forms. An export has `{"row": …, "cells": [{"column": …, "timestamp": …,
//! "value": …}]}`. Any other object is flat, with a member for each heading.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::io::BufRead;

use grampus_client::{Bytes, Cell, Result};
use grampus_model::{Quoted, split_column};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::headings::Naming;
use super::{Record, Value, at_line, not_utf8, read_line};
use crate::json::Binary;

/// Cells of one row, without loss.
#[derive(Serialize, Deserialize)]
pub(super) struct ExactRow {
    row: Binary,
    cells: Vec<ExactCell>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExactCell {
    column: Binary,
    timestamp: Option<i64>,
    value: Binary,
}

impl ExactRow {
    pub fn new(key: &Bytes, cells: &[Cell]) -> Self {
        let exact = |cell: &Cell| ExactCell {
            column: Binary(cell.column().into()),
            timestamp: Some(cell.timestamp),
            value: Binary(cell.value.clone()),
        };
        Self { row: Binary(key.clone()), cells: cells.iter().map(exact).collect() }
    }

    fn into_record(self, line: u64) -> Result<Record> {
        let value =
            |ExactCell { column: Binary(column), timestamp, value }| match split_column(&column) {
                _ if timestamp.is_some_and(i64::is_negative) => {
                    Err(at_line(line, "a timestamp is negative"))
                }
                (family, Some(qualifier)) => {
                    let [family, qualifier] = [family, qualifier].map(Bytes::copy_from_slice);
                    Ok(Value { family, qualifier, timestamp, bytes: value.0 })
                }
                (_, None) => Err(at_line(line, "a cell's column is not FAMILY:QUALIFIER")),
            };
        Ok(Record {
            line,
            key: self.row.0,
            values: self.cells.into_iter().map(value).collect::<Result<_>>()?,
        })
    }
}

/// The members of an object in their order, each as it was typed.
#[derive(Default)]
struct Members<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'de>>(mut self, mut map: Map) -> Result<Self, Map::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// A string's text, or `{"base64": …}`'s bytes. `null` is nothing, and any other value its JSON.
fn bytes_of(value: &RawValue, line: u64) -> Result<Option<Bytes>> {
    match (value.get(), serde_json::from_str(value.get())) {
        ("null", _) => Ok(None),
        (_, Ok(Binary(bytes))) => Ok(Some(bytes)),
        (text, Err(error)) if text.starts_with('"') => Err(malformed(line, &error)),
        (text, Err(_)) => Ok(Some(text.to_owned().into())),
    }
}

fn malformed(line: u64, error: &serde_json::Error) -> grampus_client::Error {
    let cause = error.to_string().replace(" at line 1 column ", " at column ");
    at_line(line, format!("{cause}; each line must be one JSON object, as `jq -c` writes them"))
}

pub(super) struct Lines<'a, R> {
    input: R,
    naming: &'a Naming,
    /// The one that was read last.
    line: u64,
    /// The name of the row key: the first member of the first object, unless it is given.
    key: Option<String>,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub fn new(input: R, naming: &'a Naming, first_line: u64) -> Self {
        Self { input, naming, line: first_line - 1, key: naming.key.clone() }
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        let mut buffer = Vec::new();
        while buffer.trim_ascii().is_empty() {
            buffer.clear();
            self.line += 1;
            if !read_line(&mut self.input, &mut buffer, self.line)? {
                return Ok(None);
            }
        }
        let line = self.line;
        let text = str::from_utf8(&buffer)
            .map_err(|_| not_utf8(line))?
            .trim_start_matches('\u{FEFF}')
            .trim_end();
        let mut json = serde_json::Deserializer::from_str(text);
        let members =
            json.deserialize_map(Members::default()).and_then(|it| json.end().map(|()| it.0));
        let members = members.map_err(|error| malformed(line, &error))?;
        let has = |name: &str| members.iter().any(|member| member.0 == name);
        if members.len() == 2 && has("row") && has("cells") {
            let row: ExactRow =
                serde_json::from_str(text).map_err(|error| malformed(line, &error))?;
            return row.into_record(line).map(Some);
        }
        self.flat(&members).map(Some)
    }

    fn flat(&mut self, members: &[(Cow<'_, str>, &RawValue)]) -> Result<Record> {
        let line = self.line;
        let first = || members.first().map(|member| member.0.to_string()).unwrap_or_default();
        let key_name = self.key.get_or_insert_with(first);
        let (mut key, mut values, mut seen) = (None, Vec::new(), BTreeSet::new());
        for (name, value) in members {
            let Some(bytes) = bytes_of(value, line)? else { continue };
            if !seen.insert(name) {
                return Err(at_line(line, format!("the member {} is there twice", Quoted(name))));
            } else if name == key_name {
                key = Some(bytes);
            } else if let Some((family, qualifier)) = self.naming.column(name, line)? {
                values.push(Value { family, qualifier, timestamp: None, bytes });
            }
        }
        let missing = || {
            at_line(line, format!("there is no row key, {}; --key names another", Quoted(key_name)))
        };
        Ok(Record { line, key: key.ok_or_else(missing)?, values })
    }
}
