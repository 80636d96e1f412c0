//! Which column each heading of a file stands for, and which is the row key.

use std::collections::BTreeSet;
use std::io::BufRead;

use clap::Args;
use grampus_client::{Bytes, Result};
use grampus_model::Quoted;

use super::delimited::Fields;
use super::{Record, Value, at_line};

/// The flags that name columns.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Columns")]
pub(super) struct Naming {
    /// The heading of the row key [default: the first]
    #[arg(long, value_name = "HEADING")]
    pub key: Option<String>,
    /// The family of the headings that name none.
    #[arg(long)]
    family: Option<String>,
    /// Store a heading's values in this column. This may be repeated.
    #[arg(long, value_name = "HEADING=FAMILY:QUALIFIER", value_parser = mapping)]
    map: Vec<(String, String)>,
    /// Leave a heading's values out. This may be repeated.
    #[arg(long, value_name = "HEADING")]
    ignore: Vec<String>,
    /// The headings of a file that has no header.
    #[arg(long, value_name = "HEADING,…", value_delimiter = ',')]
    pub columns: Vec<String>,
}

type Column = (Bytes, Bytes);

fn mapping(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.rsplit_once('=').filter(|(_, column)| column_of(column).is_some());
    pair.map(|(heading, column)| (heading.trim().into(), column.into()))
        .ok_or("expected HEADING=FAMILY:QUALIFIER")
}

/// `info:name` is a column, while `Start: day` and `Time of day:h` are words.
fn column_of(heading: &str) -> Option<Column> {
    let (family, qualifier) = heading.split_once(':')?;
    let is_column = !family.is_empty() && !family.contains(' ') && !qualifier.starts_with(' ');
    is_column.then(|| (family.to_owned().into(), qualifier.to_owned().into()))
}

impl Naming {
    /// The column of a heading, unless that is to be left out.
    pub fn column(&self, heading: &str, line: u64) -> Result<Option<Column>> {
        if self.ignore.iter().any(|ignored| ignored == heading) {
            return Ok(None);
        }
        let mapped = self.map.iter().rfind(|(name, _)| name == heading).map(|(_, column)| column);
        let in_family = || Some((self.family.clone()?.into(), heading.to_owned().into()));
        column_of(mapped.map_or(heading, |column| column)).or_else(in_family).map(Some).ok_or_else(
            || {
                let advice = "name a family for such headings, as in --family info";
                at_line(
                    line,
                    format!("the heading {} is not FAMILY:QUALIFIER; {advice}", Quoted(heading)),
                )
            },
        )
    }

    /// Refuses a flag for a heading that is not among these.
    fn check(&self, headings: &[String], line: u64) -> Result<()> {
        let named = self.key.iter().chain(self.map.iter().map(|it| &it.0)).chain(&self.ignore);
        match named.into_iter().find(|name| !headings.contains(name)) {
            Some(name) => {
                let all = headings.join(", ");
                Err(at_line(line, format!("there is no heading {name:?}, only {all:.300}")))
            }
            None => Ok(()),
        }
    }
}

/// The records of CSV or TSV.
pub(super) struct Rows<R> {
    fields: Fields<R>,
    headings: Vec<String>,
    header_line: u64,
    key: usize,
    columns: Vec<Option<Column>>,
}

const TITLE_ADVICE: &str = "if a title stands above the header, pass over it with --skip-lines";

impl<R: BufRead> Rows<R> {
    /// Reads the header. `None` if the file has nothing at all.
    pub fn new(mut fields: Fields<R>, naming: &Naming) -> Result<Option<Self>> {
        let header = if naming.columns.is_empty() {
            fields.next()?
        } else {
            Some((1, naming.columns.clone()))
        };
        let Some((line, headings)) = header else { return Ok(None) };
        let mut headings: Vec<String> = headings.iter().map(|it| it.trim().to_owned()).collect();
        while headings.pop_if(|heading| heading.is_empty()).is_some() {}
        if headings.len() < 2 {
            let message =
                "a header needs a row key and a column, between commas, semicolons or tabs";
            return Err(at_line(line, format!("{message}; {TITLE_ADVICE}")));
        }
        naming.check(&headings, line)?;
        let key = headings.iter().position(|it| Some(it) == naming.key.as_ref()).unwrap_or(0);
        let (mut columns, mut seen) = (Vec::new(), BTreeSet::new());
        for (index, heading) in headings.iter().enumerate() {
            let is_stored = !heading.is_empty()
                && (index != key || naming.map.iter().any(|it| it.0 == *heading));
            let column = if is_stored { naming.column(heading, line)? } else { None };
            if column.as_ref().is_some_and(|column| !seen.insert(column.clone())) {
                return Err(at_line(
                    line,
                    format!("the column of {} is named twice", Quoted(heading)),
                ));
            }
            columns.push(column);
        }
        Ok(Some(Self { fields, headings, header_line: line, key, columns }))
    }

    pub fn families(&self) -> impl Iterator<Item = (Bytes, u64)> {
        self.columns.iter().flatten().map(|(family, _)| (family.clone(), self.header_line))
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        let (line, mut fields) = loop {
            match self.fields.next()? {
                // Files that were joined have it again.
                Some((_, fields)) if fields.iter().map(|it| it.trim()).eq(&self.headings) => {}
                Some(record) => break record,
                None => return Ok(None),
            }
        };
        let (count, expected) = (fields.len(), self.headings.len());
        let is_unnamed = |index: usize| {
            index != self.key && self.headings.get(index).is_none_or(String::is_empty)
        };
        let stray =
            (0..count).find(|index| is_unnamed(*index) && !fields[*index].trim().is_empty());
        if let Some(index) = stray.filter(|index| *index < expected) {
            let header = self.header_line;
            return Err(at_line(
                line,
                format!("field {} has a value, and on line {header} no heading", index + 1),
            ));
        } else if count < expected || stray.is_some() {
            let (delimiter, header) = (char::from(self.fields.delimiter), self.header_line);
            return Err(at_line(
                line,
                format!(
                    "the header on line {header} has {expected} fields, and this has {count}; a value with a \
                 {delimiter:?} or a line break needs quotes, and {TITLE_ADVICE}"
                ),
            ));
        }
        let key = fields[self.key].clone().into();
        let values = self.columns.iter().zip(fields.drain(..)).filter_map(|(column, text)| {
            let (family, qualifier) = column.clone().filter(|_| !text.is_empty())?;
            Some(Value { family, qualifier, timestamp: None, bytes: text.into() })
        });
        Ok(Some(Record { line, key, values: values.collect() }))
    }
}
