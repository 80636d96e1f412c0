//! `grampus bulkload`: loads a folder of HFiles, as HFileOutputFormat2 writes it, into a table.

use std::io::Write;

use futures::{StreamExt, TryStreamExt, stream};
use grampus_client::{BulkFile, Client, Error, ErrorKind, Result, TableSchema};
use grampus_env::Location;
use grampus_model::Printable;

use crate::files::foreign;
use crate::print;
use crate::text::counted;

const CONCURRENT_OPENINGS: usize = 8;

pub(crate) async fn run(
    client: &Client,
    table: &str,
    folder: &Location,
    output: &mut impl Write,
) -> Result<()> {
    let schema = client.admin().describe_table(table).await?.schema;
    let listed = folder.list_two_levels().await;
    let mut locations = listed.map_err(|error| Error::invalid(format!("cannot list {error}")))?;
    locations.retain(|location| location.below(folder).is_some_and(|names| names.len() == 2));
    if locations.is_empty() {
        return Err(Error::invalid(format!("{folder} has no files of the form FAMILY/FILE")));
    }
    // A wrong file stops the command before any region has loaded the others.
    let files = stream::iter(&locations).map(|location| examine(&schema, folder, location));
    let files: Vec<_> = files.buffered(CONCURRENT_OPENINGS).try_collect().await?;
    client.table(table)?.bulk_load(files.into_iter().flatten()).await?;
    let files = counted(locations.len() as u64, "file");
    print(output, &format!("Loaded {files} into {}.\n", schema.name))
}

/// `None` for a file without cells.
async fn examine(
    schema: &TableSchema,
    folder: &Location,
    location: &Location,
) -> Result<Option<BulkFile>> {
    let family = location.below(folder).and_then(<[_]>::first).cloned().unwrap_or_default();
    if !schema.families.iter().any(|declared| declared.name == family) {
        let message = format!("cannot load {location}: {} has no family {family}", schema.name);
        return Err(Error::new(ErrorKind::NoSuchFamily, message));
    }
    let file = foreign::open(location).await?;
    if let Some(other) = file.family().filter(|other| *other != family.as_bytes()) {
        let other = Printable(other);
        return Err(Error::invalid(format!("cannot load {location}: its family is {other}")));
    }
    Ok(file.rows().map(|rows| BulkFile::new(family, location.to_string()).within(rows)))
}
