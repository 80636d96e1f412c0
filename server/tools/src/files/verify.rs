//! `grampus verify`: reads every file that a catalog or some backups name.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use grampus_client::{Error, ErrorKind, Result};
use grampus_env::{Env, Location};
use grampus_model::cluster::{Inventory, RegionFiles};

use super::{CONCURRENCY, ReadInventory, below, copy, shelf, storage};
use crate::progress::progress;
use crate::text::{counted, escape, files};
use crate::{Cluster, print};

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// Read this storage, whose cluster need not be running [default: the cluster's]
    #[arg(long, value_name = "URL", value_parser = Location::from_argument)]
    storage: Option<Location>,
    /// Read the complete backups at this URL instead.
    #[arg(long, value_name = "URL", value_parser = Location::from_argument, conflicts_with = "storage")]
    backups: Option<Location>,
    #[command(flatten)]
    cluster: Cluster,
}

/// For each file's path, its size and what needs it.
#[derive(Default)]
struct Needs(BTreeMap<String, (u64, BTreeSet<String>)>);

impl Needs {
    fn add(&mut self, path: String, size_bytes: u64, user: String) {
        self.0.entry(path).or_insert((size_bytes, BTreeSet::new())).1.insert(user);
    }

    fn of_cluster(inventory: &Inventory) -> Self {
        let mut needs = Self::default();
        let mut add = |region: &RegionFiles, user: &str| {
            for file in region.entries.iter().map(|entry| &entry.file) {
                needs.add(file.name.to_string(), file.size_bytes, user.to_owned());
            }
        };
        for region @ RegionFiles { info, .. } in &inventory.regions {
            add(region, &format!("region {} of {}", info.id(), info.table));
        }
        for snapshot in &inventory.snapshots {
            let user = format!("snapshot {}", snapshot.description.name);
            snapshot.regions.iter().for_each(|region| add(region, &user));
        }
        needs
    }

    async fn of_backups(url: &Location) -> Result<Self> {
        let mut needs = Self::default();
        for backup in shelf::read_index(url).await?.backups.iter().filter(|it| it.is_complete) {
            for file in shelf::files_of(&shelf::read_manifest(url, backup).await?) {
                needs.add(
                    shelf::file_path(file),
                    file.size_bytes,
                    format!("backup {}", backup.name),
                );
            }
        }
        Ok(needs)
    }
}

pub(super) async fn run(
    arguments: Arguments,
    inventory: ReadInventory,
    output: &mut impl Write,
) -> Result<()> {
    let root = &match arguments.backups.clone().or(arguments.storage) {
        Some(root) => root,
        None => storage::locate(&arguments.cluster.connect().await?.admin()).await?,
    };
    let read_needs = async || match arguments.backups {
        Some(_) => Needs::of_backups(root).await,
        None => Ok(Needs::of_cluster(&inventory(&Env::real(), root).await?)),
    };
    let needs = read_needs().await?;
    let sizes = needs.0.values().map(|(size_bytes, _)| *size_bytes);
    let bar = progress(Some(sizes.clone().sum()), "Reading");
    let checks = stream::iter(&needs.0).map(async |(path, (size_bytes, _))| {
        let outcome = copy::check(&below(root, path)?, *size_bytes).await;
        bar.inc(*size_bytes);
        match outcome {
            Err(error) if *error.kind() == ErrorKind::Corrupt => Ok(Some((path, error))),
            outcome => outcome.map(|()| None),
        }
    });
    let faults: Vec<_> = checks.buffered(CONCURRENCY).try_collect().await?;
    bar.finish_and_clear();

    // A file that was compacted away meanwhile is not missing.
    let (still, mut count) = (read_needs().await?, 0);
    for (path, error) in faults.into_iter().flatten() {
        let Some((_, users)) = still.0.get(path) else { continue };
        let users = Vec::from_iter(users.iter().map(String::as_str)).join(", ");
        print(output, &format!("{}\n", escape(&format!("{error}. It is needed by {users}."))))?;
        count += 1;
    }
    match count {
        0 => print(output, &format!("Read {}, and found no fault.\n", files(sizes))),
        _ => Err(Error::corrupt(format!("found {} missing or damaged", counted(count, "file")))),
    }
}
