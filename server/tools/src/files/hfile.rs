//! `grampus hfile`: prints what one file holds.

use std::io::{BufWriter, Write};

use clap::Args;
use grampus_client::Result;
use grampus_env::Location;
use grampus_hfile::{Reader, Source};
use grampus_model::{Key, Printable, Readable};

use super::foreign::{self, Foreign};
use crate::text::{align, escape};
use crate::{print, printed};

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// A file of Grampus or of HBase: a path, or s3://BUCKET/KEY.
    #[arg(value_parser = Location::from_argument)]
    file: Location,
    /// Print each cell: its row, column, timestamp, type, sequence number, value and tags, between tabs.
    #[arg(long)]
    cells: bool,
}

pub(super) async fn run(arguments: Arguments, output: &mut impl Write) -> Result<()> {
    let mut file = foreign::open(&arguments.file).await?;
    if !arguments.cells {
        return print(output, &describe(&file));
    }
    let mut output = BufWriter::new(output);
    file.seek(b"");
    while let Some((cell, sequence)) = file.current().await? {
        let tags = cell.split_tags().map(|tag| format!("\t{}={}", tag.kind, Printable(tag.value)));
        let (key, value) = (key_text(&cell.key(), "\t"), Readable(cell.value()));
        if !printed(writeln!(output, "{key}\t{}\t{value}{}", sequence.0, tags.collect::<String>()))?
        {
            break;
        }
        file.advance();
    }
    printed(output.flush()).map(drop)
}

fn key_text(key: &Key<'_>, separator: &str) -> String {
    let column = format!("{}:{}", Readable(key.family), Readable(key.qualifier));
    [Readable(key.row).to_string(), column, key.timestamp.to_string(), format!("{:?}", key.kind)]
        .join(separator)
}

fn describe(file: &Reader<Foreign>) -> String {
    let (metadata, description) = (file.metadata(), &file.description);
    let mut facts = vec![
        ("Bytes", file.file().size_bytes().to_string()),
        ("Cells", description.cells.to_string()),
        ("Compression", description.codec.to_owned()),
        ("Index levels", metadata.index_levels().to_string()),
    ];
    if let Some((first, last)) = metadata.key_range() {
        facts.extend([("First key", key_text(&first, " ")), ("Last key", key_text(&last, " "))]);
    }
    let facts: Vec<_> =
        facts.into_iter().map(|(name, value)| vec![name.to_owned(), value]).collect();
    let property = |(name, value)| vec![escape(&Readable(name).to_string()), property_text(value)];
    let properties: Vec<_> = description.properties.iter().map(property).collect();
    format!(
        "{}File info\n{}",
        align(&facts, &mut [0; 2], ""),
        align(&properties, &mut [0; 2], "  ")
    )
}

/// The file does not say which values are numbers. All that have the size of one are, but for names.
fn property_text(value: &[u8]) -> String {
    let numbers = value.as_chunks().0.iter().map(|bytes| i64::from_be_bytes(*bytes).to_string());
    match *value {
        _ if value.iter().all(u8::is_ascii_graphic) => Printable(value).to_string(),
        [flag] => (flag != 0).to_string(),
        [first, second, third, fourth] => {
            i32::from_be_bytes([first, second, third, fourth]).to_string()
        }
        _ if [8, 16].contains(&value.len()) => numbers.collect::<Vec<_>>().join(" to "),
        _ => Printable(value).to_string(),
    }
}
