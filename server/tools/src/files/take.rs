//! Takes one backup: a snapshot of each table, and a copy of the files that the target lacks.
//!
//! No run goes on with another's snapshots. One that follows a failure takes its own, and shares
//! the files that were copied before.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use futures::{StreamExt, TryStreamExt, stream};
use grampus_client::{Admin, Error, ErrorKind, Result, SnapshotOptions, TableName, TableSchema};
use grampus_env::{Env, Location};
use grampus_grpc::internal::v1::{
    BackupEntry, BackupFile, BackupIndex, BackupManifest, BackupRegion, BackupTable,
};
use grampus_model::SYSTEM_NAMESPACE;
use grampus_model::cluster::{RegionFiles, SnapshotFiles, StoreEntry};

use super::copy::Target;
use super::shelf::{self, Shelf, file_path, files_of};
use super::{CONCURRENCY, ReadInventory, below, digest, failure};
use crate::print;
use crate::progress::progress;
use crate::text::{counted, files};

/// For how long the snapshots of a run that was killed keep their files, at most.
const SNAPSHOT_TTL_SECONDS: u64 = 7 * 24 * 3600;

pub(super) fn name_taken(name: &str) -> Error {
    Error::invalid(format!("a backup is named {name} already"))
}

fn snapshot_prefix(backup: &BackupEntry) -> String {
    format!("backup-{}-{:.8}-", backup.started_ms, digest(&backup.name))
}

pub(super) async fn release_snapshots(admin: &Admin, backups: &[BackupEntry]) -> Result<()> {
    let prefixes: Vec<_> = backups.iter().map(snapshot_prefix).collect();
    let mut snapshots = admin.snapshots().await?;
    snapshots.retain(|snapshot| prefixes.iter().any(|prefix| snapshot.name.starts_with(prefix)));
    let deletions = stream::iter(&snapshots).map(async |snapshot| {
        match admin.delete_snapshot(&snapshot.name).await {
            Err(error) if *error.kind() == ErrorKind::SnapshotNotFound => Ok(()),
            outcome => outcome,
        }
    });
    deletions.buffer_unordered(CONCURRENCY).try_collect().await
}

pub(super) struct Backup<'a> {
    pub env: &'a Env,
    pub admin: &'a Admin,
    pub storage: &'a Location,
    pub inventory: ReadInventory,
    pub shelf: &'a Shelf,
}

/// A file that the target has.
struct Shared {
    copied_by: String,
    /// A complete backup has it, so it was read back.
    is_checked: bool,
}

impl Backup<'_> {
    pub async fn take(
        &self,
        mut entry: BackupEntry,
        tables: &[TableName],
        output: &mut impl Write,
    ) -> Result<BackupEntry> {
        let mut manifest = self.capture(&entry, tables).await?;
        let sizes: BTreeMap<_, _> =
            files_of(&manifest).map(|it| (it.name.clone(), it.size_bytes)).collect();
        entry.size_bytes = sizes.values().sum();
        let schemas = manifest.tables.iter().filter_map(|table| table.schema.as_ref());
        entry.tables = schemas.map(|schema| schema.name.clone()).collect();

        let enter = async |index: &mut BackupIndex| {
            let shared = self.shared_files(index).await?;
            entry.id = shelf::new_id(self.env);
            let regions = manifest.tables.iter_mut().flat_map(|table| &mut table.regions);
            for file in regions.flat_map(|region| &mut region.files) {
                file.copied_by =
                    shared.get(&file.name).map_or(&entry.id, |it| &it.copied_by).clone();
            }
            let replaced: Vec<_> =
                index.backups.extract_if(.., |it| it.name == entry.name).collect();
            if replaced.iter().any(|backup| backup.is_complete) {
                return Err(name_taken(&entry.name));
            }
            self.shelf.put_manifest(&entry, &manifest).await?;
            index.backups.push(entry.clone());
            Ok((shared, replaced))
        };
        let (shared, replaced) = self.shelf.update(enter).await?;
        release_snapshots(self.admin, &replaced).await?;
        self.copy(&manifest, &shared).await?;

        let complete = async |index: &mut BackupIndex| {
            let found = index.backups.iter_mut().find(|backup| backup.id == entry.id);
            let found = found
                .ok_or_else(|| Error::invalid("another run has removed this backup meanwhile"))?;
            found.is_complete = true;
            Ok(found.clone())
        };
        let entry = self.shelf.update(complete).await?;
        let copied = files(sizes.iter().filter(|it| !shared.contains_key(it.0)).map(|it| *it.1));
        let (tables, all) =
            (counted(entry.tables.len() as u64, "table"), files(sizes.into_values()));
        print(
            output,
            &format!(
                "Backed up {tables} as {}. Of its {all}, {copied} had to be copied.\n",
                entry.name
            ),
        )?;
        Ok(entry)
    }

    /// Takes the snapshots, and describes them.
    async fn capture(&self, entry: &BackupEntry, chosen: &[TableName]) -> Result<BackupManifest> {
        let mut tables = BTreeSet::from_iter(chosen.iter().cloned());
        if chosen.is_empty() {
            tables.extend(self.admin.tables().await?.iter().map(|table| table.schema.name.clone()));
            tables.retain(|table| table.namespace() != SYSTEM_NAMESPACE);
        }
        let options = SnapshotOptions::default().with_ttl_seconds(SNAPSHOT_TTL_SECONDS);
        let take = async |(number, table): (usize, &TableName)| {
            let name = format!("{}{number}", snapshot_prefix(entry));
            match self.admin.take_snapshot_with(&name, table.as_str(), options).await {
                Err(error) if *error.kind() == ErrorKind::TableNotFound && chosen.is_empty() => {
                    Ok(None)
                }
                outcome => outcome.map(|()| Some(name)),
            }
        };
        // All are waited for, so that none is taken after a failure has been tidied up.
        let taken: Vec<_> =
            stream::iter(tables.iter().enumerate()).map(take).buffered(CONCURRENCY).collect().await;
        let names: Vec<_> =
            taken.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let catalog = (self.inventory)(self.env, self.storage).await?;
        Ok(BackupManifest {
            namespaces: catalog.namespaces.iter().cloned().map(Into::into).collect(),
            tables: names
                .iter()
                .map(|name| catalog.snapshot(name).map(describe))
                .collect::<Result<_>>()?,
        })
    }

    /// By their names in the cluster, the files that are in the target and belong to a backup.
    async fn shared_files(&self, index: &BackupIndex) -> Result<BTreeMap<String, Shared>> {
        let objects = self.shelf.bucket.list(shelf::FILES).await.map_err(failure)?;
        let present: BTreeMap<_, _> =
            objects.into_iter().map(|it| (it.name, it.size_bytes)).collect();
        let mut shared = BTreeMap::<_, Shared>::new();
        for backup in &index.backups {
            let manifest = match shelf::read_manifest(&self.shelf.url, backup).await {
                // A damaged backup must not keep a sound one from being taken.
                Err(error) if *error.kind() == ErrorKind::Corrupt => continue,
                outcome => outcome?,
            };
            for file in
                files_of(&manifest).filter(|it| present.get(&file_path(it)) == Some(&it.size_bytes))
            {
                if shared.get(&file.name).is_none_or(|known| !known.is_checked) {
                    let found = Shared {
                        copied_by: file.copied_by.clone(),
                        is_checked: backup.is_complete,
                    };
                    shared.insert(file.name.clone(), found);
                }
            }
        }
        Ok(shared)
    }

    async fn copy(
        &self,
        manifest: &BackupManifest,
        shared: &BTreeMap<String, Shared>,
    ) -> Result<()> {
        let unchecked = files_of(manifest)
            .filter(|file| shared.get(&file.name).is_none_or(|it| !it.is_checked));
        let unchecked: BTreeMap<_, _> = unchecked.map(|file| (file_path(file), file)).collect();
        let progress =
            &progress(Some(unchecked.values().map(|file| file.size_bytes).sum()), "Copying");
        let target = &Target { location: &self.shelf.url, bucket: &*self.shelf.bucket, progress };
        let copies = stream::iter(unchecked).map(async |(path, file)| {
            match shared.contains_key(&file.name) {
                true => target.read_back(&path, file.size_bytes).await,
                false => {
                    target.copy(&below(self.storage, &file.name)?, file.size_bytes, &path).await
                }
            }
        });
        copies.buffer_unordered(CONCURRENCY).try_collect().await
    }
}

fn describe(snapshot: &SnapshotFiles) -> BackupTable {
    let file = |entry: &StoreEntry| BackupFile {
        family: entry.family.clone(),
        copied_by: String::new(),
        name: entry.file.name.to_string(),
        size_bytes: entry.file.size_bytes,
        start_row: entry.range.start.clone(),
        end_row: entry.range.end.clone(),
    };
    let region = |region: &RegionFiles| BackupRegion {
        start_row: region.info.range.start.clone(),
        end_row: region.info.range.end.clone(),
        files: region.users_entries().into_iter().map(file).collect(),
    };
    BackupTable {
        schema: Some(TableSchema::clone(&snapshot.schema).into()),
        regions: snapshot.regions.iter().map(region).collect(),
    }
}
