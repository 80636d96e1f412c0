//! `grampus migrate`: reads a snapshot that HBase took, and has it loaded.

use std::io::Write;

use bytes::Bytes;
use clap::Args;
use futures::{StreamExt, stream};
use grampus_client::{Error, RegionInfo, Result, RowRange, TableName, TableSchema};
use grampus_env::Location;
use grampus_hbase_proto::pb::snapshot_region_manifest::StoreFile;
use grampus_hbase_proto::pb::{self, reference};
use grampus_hfile::{Reader, Source};
use grampus_model::{Key, check_snapshot_name, is_coprocessor};
use prost::Message;

use super::foreign::Foreign;
use super::hbase_layout::{FILE_FOLDERS, Place, SNAPSHOT_FILES, snapshot_path};
use super::image::{self, Image, ImageFile, ImageRegion, Load};
use super::{CONCURRENCY, below, if_present};
use crate::Cluster;

/// The made-up region under which a snapshot lists MOB files starts here, and has the id 0.
const MOB_START_ROW: &[u8] = b".mob";

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// HBase's root directory, or where ExportSnapshot wrote: a directory, or s3://BUCKET/PREFIX.
    #[arg(value_name = "URL", value_parser = Location::from_argument)]
    root: Location,
    /// The snapshot.
    #[arg(long, value_name = "NAME")]
    snapshot: String,
    /// The new table's name [default: the one that it has in HBase]
    #[arg(long = "as", value_name = "TABLE")]
    table: Option<TableName>,
    /// Leave the table's coprocessors out of its schema.
    #[arg(long)]
    without_coprocessors: bool,
    /// Open every file, say what would be done, and change nothing.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(arguments: Arguments, output: &mut impl Write) -> Result<()> {
    let Arguments { root, snapshot, .. } = &arguments;
    check_snapshot_name(snapshot)?;
    let description: pb::SnapshotDescription = read(root, snapshot, SNAPSHOT_FILES[0]).await?;
    let manifest = read(root, snapshot, SNAPSHOT_FILES[1]).await?;
    let client = arguments.cluster.connect().await?;
    let source = format!("{snapshot} {} {}", description.table(), description.creation_time());

    let (mut image, problems) = survey(&arguments, &manifest).await?;
    image::refuse(&problems, output)?;
    loop {
        let load =
            Load { source: source.clone(), images: std::slice::from_ref(&image), namespaces: &[] };
        let Err(error) = load.run(&client, arguments.dry_run, output).await else { return Ok(()) };
        // An HBase that is running moves files to its archive when it compacts them.
        match survey(&arguments, &manifest).await {
            Ok((moved, problems)) if problems.is_empty() && moved != image => image = moved,
            _ => return Err(error),
        }
    }
}

async fn read<M: Message + Default>(root: &Location, snapshot: &str, file: &str) -> Result<M> {
    let location = below(root, &snapshot_path(snapshot, file))?;
    let bytes = if_present(location.read().await)?.ok_or_else(|| {
        Error::invalid(format!(
            "{location} is missing: name a snapshot, and the folder that has .hbase-snapshot"
        ))
    })?;
    M::decode(bytes).map_err(|error| Error::invalid(format!("{location} is damaged: {error}")))
}

/// Opens every file. Gives the table, and all that stands in its way.
async fn survey(
    arguments: &Arguments,
    manifest: &pb::SnapshotDataManifest,
) -> Result<(Image, Vec<String>)> {
    let mut schema = TableSchema::try_from(manifest.table_schema.clone())?;
    let (mut regions, mut problems) = (Vec::new(), Vec::new());
    let table = &schema.name;
    // A parent that has just been split is listed beside its daughters.
    let is_served = |info: &pb::RegionInfo| !info.split() && info.replica_id() == 0;
    let served = manifest.region_manifests.iter().filter(|it| is_served(&it.region_info));
    let surveys = stream::iter(served).map(|region| survey_region(&arguments.root, table, region));
    for (region, found) in surveys.buffered(CONCURRENCY).collect::<Vec<_>>().await {
        regions.extend(region);
        problems.extend(found);
    }
    regions.sort_by(|one, other| one.rows.cmp(&other.rows));
    // Both daughters of a split find a fault in their parent's file.
    problems.sort();
    problems.dedup();

    schema.name = arguments.table.clone().unwrap_or(schema.name);
    if arguments.without_coprocessors {
        schema.attributes.retain(|name, _| !is_coprocessor(name));
    }
    let image = Image { schema, regions };
    let problems = [image.problems(), problems].concat();
    Ok((image, problems))
}

async fn survey_region(
    root: &Location,
    table: &TableName,
    region: &pb::SnapshotRegionManifest,
) -> (Option<ImageRegion>, Vec<String>) {
    let pb::RegionInfo { region_id: created_ms, start_key, end_key, .. } =
        region.region_info.clone();
    let range = RowRange { start: start_key.unwrap_or_default(), end: end_key.unwrap_or_default() };
    let stores = region.family_files.iter();
    let stored = stores.flat_map(|it| it.store_files.iter().map(|file| (&it.family_name, file)));
    if created_ms == 0 && range.start == MOB_START_ROW {
        let problem = |(_, file): (_, &StoreFile)| {
            format!(
                "{} is a MOB file, which Grampus does not read: turn MOB off, and compact the table",
                file.name
            )
        };
        return (None, stored.map(problem).collect());
    }
    let info = RegionInfo { table: table.clone(), range, created_ms };
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    for (family, file) in stored {
        match survey_file(root, &info, family, file).await {
            Ok(file) => files.push(file),
            Err(error) => problems.push(error.to_string()),
        }
    }
    files.sort_by_key(|(sequence, _)| *sequence);
    let files = files.into_iter().map(|(_, file)| file).collect();
    (Some(ImageRegion { rows: info.range, files }), problems)
}

/// Gives the sequence number by which HBase orders the file, too.
async fn survey_file(
    root: &Location,
    region: &RegionInfo,
    family: &Bytes,
    stored: &StoreFile,
) -> Result<(Option<i64>, ImageFile)> {
    let id = region.id().to_string();
    let place = Place::of(&region.table, &id, &stored.name)?;
    let rows = stored.reference.as_ref().map_or(Ok(RowRange::default()), half)?;
    for folder in FILE_FOLDERS {
        let location = below(root, &place.path(folder, family))?;
        if let Some(file) = if_present(location.open().await)? {
            let file = Reader::open(Foreign(file)).await?;
            let sequence = place.sequence().or(file.description.properties.max_sequence());
            let (family, size_bytes) = (family.clone(), file.file().size_bytes());
            return Ok((sequence, ImageFile { family, location, rows, size_bytes }));
        }
    }
    Err(Error::invalid(format!(
        "{} is missing from {root}, and from its archive",
        place.path(FILE_FOLDERS[0], family)
    )))
}

fn half(reference: &pb::Reference) -> Result<RowRange> {
    let key = Key::decode(&reference.splitkey);
    let key = key.ok_or_else(|| Error::invalid("a reference has a malformed key"))?;
    let row = Bytes::copy_from_slice(key.row);
    Ok(match reference.range() {
        reference::Range::Top => RowRange { start: row, end: Bytes::new() },
        reference::Range::Bottom => RowRange { start: Bytes::new(), end: row },
    })
}
