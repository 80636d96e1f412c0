//! `grampus backup`: names a backup, has it taken, and deletes those that it outdates.

use std::io::Write;
use std::num::NonZeroUsize;

use clap::Args;
use grampus_client::{Result, TableName};
use grampus_env::{Env, Location};
use grampus_grpc::internal::v1::BackupEntry;
use grampus_model::check_snapshot_name;

use super::shelf::Shelf;
use super::take::{Backup, name_taken, release_snapshots};
use super::{ReadInventory, retention, storage};
use crate::text::time;
use crate::{Cluster, print};

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// Where the backups are kept: s3://BUCKET/PREFIX, or a directory.
    #[arg(value_parser = Location::from_new_argument)]
    url: Location,
    /// The backup's name [default: the time]
    #[arg(long, value_parser = checked_name)]
    name: Option<String>,
    /// Back up only this table. This may be repeated.
    #[arg(long = "table", value_name = "TABLE")]
    tables: Vec<TableName>,
    /// Afterwards, delete all but the newest N of this cluster's backups in the series.
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    /// The series that the backup belongs to, for --keep.
    #[arg(long, value_name = "NAME", default_value = "manual", value_parser = checked_name)]
    series: String,
    /// Succeed, and copy nothing, if a complete backup has the name already.
    #[arg(long, requires = "name")]
    if_absent: bool,
    #[command(flatten)]
    cluster: Cluster,
}

fn checked_name(name: &str) -> Result<String, &'static str> {
    let advice = "a name has at most 255 letters, digits and _-. and does not start with - or .";
    check_snapshot_name(name).map(|()| name.to_owned()).map_err(|_| advice)
}

pub(super) async fn run(
    arguments: Arguments,
    inventory: ReadInventory,
    output: &mut impl Write,
) -> Result<()> {
    let (env, admin) = (&Env::real(), &arguments.cluster.connect().await?.admin());
    let storage = &storage::locate(admin).await?;
    storage::check_outside(&arguments.url, storage)?;
    let shelf = &Shelf::open(env, &arguments.url).await?;
    let started_ms = env.now_ms();
    let start = jiff::Timestamp::from_millisecond(started_ms).unwrap_or_default();
    let name = arguments.name.unwrap_or_else(|| start.strftime("%Y%m%d-%H%M%S%.3f").to_string());
    let (index, _) = shelf.index().await?;
    let backup = match index.backups.into_iter().find(|it| it.name == name && it.is_complete) {
        Some(backup) if arguments.if_absent => {
            print(
                output,
                &format!("The backup {name} was taken at {}.\n", time(backup.started_ms)),
            )?;
            backup
        }
        Some(_) => return Err(name_taken(&name)),
        None => {
            let entry = BackupEntry {
                name,
                series: arguments.series.clone(),
                started_ms,
                cluster_id: admin.cluster_status().await?.cluster_id,
                ..Default::default()
            };
            let outcome = Backup { env, admin, storage, inventory, shelf }
                .take(entry.clone(), &arguments.tables, output)
                .await;
            let released = release_snapshots(admin, &[entry]).await;
            let backup = outcome?;
            released.map(|()| backup)?
        }
    };
    let removed =
        shelf.remove(|index| Ok(retention::outdated(index, &backup, arguments.keep))).await?;
    release_snapshots(admin, &removed).await?;
    retention::report(&removed, output)
}
