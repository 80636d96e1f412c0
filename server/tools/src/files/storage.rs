//! A cluster's storage, which tools only read.

use futures::future::BoxFuture;
use grampus_client::{Admin, Error, Result};
use grampus_env::{Env, Location};
use grampus_model::cluster::Inventory;

/// Reads the catalog in a cluster's storage. Its format is the servers' affair, so they supply this.
pub type ReadInventory = for<'a> fn(&'a Env, &'a Location) -> BoxFuture<'a, Result<Inventory>>;

/// Where a cluster says that it is.
pub(super) async fn locate(admin: &Admin) -> Result<Location> {
    Location::from_argument(&admin.cluster_health().await?.storage).map_err(|cause| {
        Error::invalid(format!(
            "cannot read the server's storage, so run this on its machine: {cause}"
        ))
    })
}

/// What is written there would share the cluster's fate, and be taken for its own.
pub(super) fn check_outside(target: &Location, storage: &Location) -> Result<()> {
    match target.below(storage) {
        Some(_) => Err(Error::invalid(format!("{target} lies in the cluster's own storage"))),
        None => Ok(()),
    }
}
