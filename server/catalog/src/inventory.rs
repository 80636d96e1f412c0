//! Reads the [`Inventory`] of a cluster that need not be running.

use std::sync::Arc;

use futures::future::BoxFuture;
use grampus_env::{BucketError, Env, Location};
use grampus_model::cluster::{Inventory, RegionFiles, SnapshotFiles};
use grampus_model::{Error, Result};

use crate::{HEAD, Region, Snapshot, SnapshotRegion, State};

/// That of the catalog in `storage` as it is now. This writes nothing.
pub fn read_inventory<'a>(env: &'a Env, storage: &'a Location) -> BoxFuture<'a, Result<Inventory>> {
    Box::pin(read(env, storage))
}

async fn read(env: &Env, storage: &Location) -> Result<Inventory> {
    let failure = |error| match error {
        BucketError::NotFound(_) => Error::invalid(format!("there is no catalog at {storage}")),
        BucketError::Refused(cause) => Error::invalid(cause),
        BucketError::Unavailable(cause) => Error::unavailable(cause),
    };
    // To open a directory as a bucket would create it.
    storage.join(HEAD).map_err(Error::invalid)?.open().await.map_err(failure)?;
    let state = crate::read(env, storage.as_bucket(env).await.map_err(failure)?).await?;
    Ok(Inventory {
        namespaces: state.namespaces().cloned().collect(),
        regions: state.all_regions().map(|region| of_region(&state, region)).collect(),
        snapshots: state.snapshots().map(of_snapshot).collect(),
    })
}

fn of_region(state: &State, region: &Region) -> RegionFiles {
    let entries = state.entries(region.id).cloned().map(Arc::new).collect();
    RegionFiles { info: region.info.clone(), entries }
}

fn of_snapshot(snapshot: &Snapshot) -> SnapshotFiles {
    let of_region = |SnapshotRegion { info, entries, .. }| RegionFiles { info, entries };
    SnapshotFiles {
        description: snapshot.description.clone(),
        schema: snapshot.table.schema.clone(),
        regions: snapshot.regions.iter().cloned().map(of_region).collect(),
    }
}
