//! `grampus export-snapshot`: writes a snapshot as HBase's ExportSnapshot would.
//!
//! HBase's references cannot name just any rows of a file. So a file of which a region has only a
//! part is cut, and any other is copied as it is.

use std::collections::BTreeMap;
use std::io::Write;
use std::mem;

use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use grampus_client::{Error, Result, RowRange, TableSchema};
use grampus_env::{Env, Location};
use grampus_hbase_proto::pb;
use grampus_hbase_proto::pb::snapshot_region_manifest::{FamilyFiles, StoreFile};
use grampus_hfile::{Reader, Writer, WriterOptions};
use grampus_model::FamilySettings;
use grampus_model::cluster::{RegionFiles, SnapshotFiles, StoreEntry};
use prost::Message;

use super::copy::Target;
use super::foreign::{self, Foreign};
use super::hbase_layout::{self, ARCHIVE, Place, SNAPSHOT_FILES, SNAPSHOT_VERSION, snapshot_path};
use super::{CONCURRENCY, ReadInventory, below, digest, failure, if_present, storage};
use crate::progress::progress;
use crate::text::files;
use crate::{Cluster, print};

#[derive(Clone, Debug, Args)]
pub struct Arguments {
    /// The snapshot.
    snapshot: String,
    /// HBase's root directory, or any other: a directory, or s3://BUCKET/PREFIX.
    #[arg(value_name = "URL", value_parser = Location::from_new_argument)]
    root: Location,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(
    arguments: Arguments,
    inventory: ReadInventory,
    output: &mut impl Write,
) -> Result<()> {
    let (Arguments { snapshot: name, root, cluster }, env) = (&arguments, &Env::real());
    let storage = &storage::locate(&cluster.connect().await?.admin()).await?;
    storage::check_outside(root, storage)?;
    let catalog = inventory(env, storage).await?;
    let snapshot = catalog.snapshot(name)?;
    let [description_path, manifest_path] = SNAPSHOT_FILES.map(|file| snapshot_path(name, file));
    if if_present(below(root, &description_path)?.open().await)?.is_some() {
        return Err(Error::invalid(format!("{root} has a snapshot {name} already")));
    }

    let (bucket, schema) = (&*root.as_bucket(env).await.map_err(failure)?, &*snapshot.schema);
    let folder = format!("{ARCHIVE}/{}/{}", schema.name.namespace(), schema.name.qualifier());
    let present = bucket.list(&folder).await.map_err(failure)?.into_iter();
    let entries = snapshot.regions.iter().flat_map(RegionFiles::users_entries);
    let progress = &progress(Some(entries.map(|it| it.file.size_bytes).sum()), "Exporting");
    let export = Export {
        storage,
        schema,
        target: Target { location: root, bucket, progress },
        present: present.map(|object| (object.name, object.size_bytes)).collect(),
        now_ms: env.now_ms(),
    };
    let regions = stream::iter(&snapshot.regions).map(|region| export.region(region));
    let region_manifests: Vec<_> = regions.buffered(CONCURRENCY).try_collect().await?;
    progress.finish_and_clear();
    let stores = region_manifests.iter().flat_map(|region| &region.family_files);
    let written = files(stores.flat_map(|store| &store.store_files).map(StoreFile::file_size));

    // The snapshot exists once its description does.
    let manifest = pb::SnapshotDataManifest { table_schema: schema.into(), region_manifests };
    bucket.put(&manifest_path, manifest.encode_to_vec().into()).await.map_err(failure)?;
    bucket
        .put(&description_path, describe(snapshot).encode_to_vec().into())
        .await
        .map_err(failure)?;
    print(output, &format!("Exported {name}, with {written}, to {root}.\n"))
}

/// It is given no TTL, since it is meant to be kept.
fn describe(snapshot: &SnapshotFiles) -> pb::SnapshotDescription {
    pb::SnapshotDescription {
        name: snapshot.description.name.clone(),
        table: Some(snapshot.description.table.to_string()),
        creation_time: Some(snapshot.description.created_ms),
        version: Some(SNAPSHOT_VERSION),
        ..Default::default()
    }
}

struct Export<'a> {
    storage: &'a Location,
    schema: &'a TableSchema,
    target: Target<'a>,
    /// The table's files that the target has already, with their sizes.
    present: BTreeMap<String, u64>,
    now_ms: i64,
}

impl Export<'_> {
    async fn region(&self, region: &RegionFiles) -> Result<pb::SnapshotRegionManifest> {
        let mut stores = BTreeMap::<_, Vec<_>>::new();
        for entry in region.users_entries() {
            stores.entry(entry.family.clone()).or_default().extend(self.file(region, entry).await?);
        }
        let store = |(family_name, store_files)| FamilyFiles { family_name, store_files };
        let family_files = stores.into_iter().map(store).collect();
        Ok(pb::SnapshotRegionManifest { region_info: (&region.info).into(), family_files })
    }

    /// `None` if the entry has no cell.
    async fn file(&self, region: &RegionFiles, entry: &StoreEntry) -> Result<Option<StoreFile>> {
        let (source, rows) = (below(self.storage, &entry.file.name)?, &entry.range);
        let name = digest(&format!("{} {rows:?}", entry.file.name));
        let name =
            entry.sequence.map_or(name.clone(), |it| hbase_layout::with_sequence(&name, it.0));
        let id = region.info.id().to_string();
        let path = Place::of(&self.schema.name, &id, &name)?.path(ARCHIVE, &entry.family);
        let size_bytes = if let Some(&size_bytes) = self.present.get(&path) {
            self.target.read_back(&path, size_bytes).await?;
            Some(size_bytes)
        } else {
            let file = foreign::open(&source).await?;
            if file.rows().is_some_and(|own| own.intersect(rows) == own) {
                self.target.copy(&source, entry.file.size_bytes, &path).await?;
                Some(entry.file.size_bytes)
            } else {
                self.cut(file, &entry.family, rows, &path).await?
            }
        };
        Ok(size_bytes.map(|size| StoreFile { name, reference: None, file_size: Some(size) }))
    }

    /// Writes some rows of a file, if it has any, and gives the new file's size.
    async fn cut(
        &self,
        mut source: Reader<Foreign>,
        family: &[u8],
        rows: &RowRange,
        path: &str,
    ) -> Result<Option<u64>> {
        let family = self.schema.family(family);
        let family =
            family.ok_or_else(|| Error::corrupt("the snapshot has a file of no family"))?;
        let options = WriterOptions::of_family(&FamilySettings::parse(family)?, false, self.now_ms);
        let mut writer = Writer::new(options);
        let mut upload = self.target.bucket.upload(path).await.map_err(failure)?;
        source.seek(&rows.start);
        while let Some((cell, sequence)) = source.current().await?
            && rows.ends_after(cell.row())
        {
            if writer.append(cell, sequence) {
                let output = writer.output()?;
                output.blocks.clear();
                upload.write(mem::take(output.bytes).into()).await.map_err(failure)?;
            }
            source.advance();
        }
        let Some(end) = writer.finish()? else { return Ok(None) };
        upload.write(end.bytes.into()).await.map_err(failure)?;
        upload.finish().await.map_err(failure)?;
        self.target.read_back(path, end.size_bytes).await.map(|()| Some(end.size_bytes))
    }
}
