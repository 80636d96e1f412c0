//! `grampus restore`: reads a backup, and has its tables loaded.

use std::io::Write;

use clap::Args;
use futures::{StreamExt, stream};
use grampus_client::{Error, Result, RowRange, TableName};
use grampus_env::Location;
use grampus_grpc::internal::v1::{BackupEntry, BackupFile, BackupIndex, BackupRegion, BackupTable};

use super::foreign;
use super::image::{self, Image, ImageFile, ImageRegion, Load};
use super::{CONCURRENCY, below, shelf};
use crate::text::{escape, time};
use crate::{Cluster, print};

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// Where the backups are kept: s3://BUCKET/PREFIX, or a directory.
    #[arg(value_parser = Location::from_argument)]
    url: Location,
    /// The backup [default: the newest complete one]
    #[arg(long)]
    name: Option<String>,
    /// Restore only this table. This may be repeated.
    #[arg(long = "table", value_name = "TABLE")]
    tables: Vec<TableName>,
    /// The new name of the one table that is restored.
    #[arg(long = "as", value_name = "TABLE")]
    new_name: Option<TableName>,
    /// Open every file, say what would be done, and change nothing.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(arguments: Arguments, output: &mut impl Write) -> Result<()> {
    let Arguments { url, name, tables, new_name, dry_run, cluster } = arguments;
    let index = shelf::read_index(&url).await?;
    let backup = choose(&index, name.as_deref())?;
    let manifest = shelf::read_manifest(&url, backup).await?;
    let mut images: Vec<_> =
        manifest.tables.into_iter().map(|it| to_image(&url, it)).collect::<Result<_>>()?;
    if let Some(absent) =
        tables.iter().find(|name| images.iter().all(|it| it.schema.name != **name))
    {
        return Err(Error::invalid(format!("the backup {} has no table {absent}", backup.name)));
    }
    images.retain(|image| tables.is_empty() || tables.contains(&image.schema.name));
    match (new_name, &mut images[..]) {
        (Some(name), [image]) => image.schema.name = name,
        (Some(_), _) => {
            return Err(Error::invalid("--as renames one table: choose it with --table"));
        }
        (None, _) => {}
    }

    let client = cluster.connect().await?;
    let files = images.iter().flat_map(|image| &image.regions).flat_map(|region| &region.files);
    let openings = stream::iter(files).map(|file| foreign::open(&file.location));
    let failures = openings.buffered(CONCURRENCY).filter_map(async |file| file.err());
    let mut problems: Vec<_> = failures.map(|error| error.to_string()).collect().await;
    problems.extend(images.iter().flat_map(Image::problems));
    image::refuse(&problems, output)?;

    print(
        output,
        &format!("The backup {} was taken at {}.\n", escape(&backup.name), time(backup.started_ms)),
    )?;
    let namespaces: Vec<_> = manifest.namespaces.into_iter().map(Into::into).collect();
    let load = Load { source: backup.id.clone(), images: &images, namespaces: &namespaces };
    if tables.is_empty() && !dry_run {
        for namespace in &namespaces {
            load.ensure_namespace(&client.admin(), &namespace.name).await?;
        }
    }
    load.run(&client, dry_run, output).await
}

fn choose<'a>(index: &'a BackupIndex, name: Option<&str>) -> Result<&'a BackupEntry> {
    let Some(name) = name else {
        let newest = index.backups.iter().rfind(|backup| backup.is_complete);
        return newest.ok_or_else(|| Error::invalid("no backup there is complete"));
    };
    let backup = Some(shelf::find(index, name)?).filter(|backup| backup.is_complete);
    backup.ok_or_else(|| Error::invalid(format!("the backup {name} is unfinished")))
}

fn to_image(url: &Location, table: BackupTable) -> Result<Image> {
    let file = |file: BackupFile| {
        let location = below(url, &shelf::file_path(&file))?;
        let rows = RowRange { start: file.start_row, end: file.end_row };
        Ok(ImageFile { family: file.family, location, rows, size_bytes: file.size_bytes })
    };
    let region = |region: BackupRegion| {
        let files = region.files.into_iter().map(file).collect::<Result<_>>()?;
        Ok(ImageRegion { rows: RowRange { start: region.start_row, end: region.end_row }, files })
    };
    let schema =
        table.schema.ok_or_else(|| Error::corrupt("a table of the backup has no schema"))?;
    let regions = table.regions.into_iter().map(region).collect::<Result<_>>()?;
    Ok(Image { schema: schema.try_into()?, regions })
}
