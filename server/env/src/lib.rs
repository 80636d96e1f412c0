//! The outside world: time, randomness, tasks, disk, network, Leases and the object store.
//!
//! Every other server crate reaches the world only through an [`Env`] and a [`Bucket`], so a
//! simulation can replace both and repeat itself from a seed. Clippy enforces that.
//! This crate knows nothing of tables, logs or catalogs.

mod bucket;
mod disk;
mod foreign;
mod kubernetes;
mod lease;
mod local;
mod network;
pub mod process;
mod real;
mod runtime;
mod s3;
pub mod sim;
pub mod telemetry;

use std::sync::Arc;

pub use bucket::{Bucket, BucketError, ObjectInfo, ObjectVersion, Swap, Upload};
pub use disk::{Disk, File, Lock};
pub use foreign::{ForeignFile, Location};
pub use kubernetes::kubernetes_leases;
pub use lease::{Lease, LeaseError, LeaseVersion, Leases};
pub use local::local_bucket;
pub use network::{Connection, Listener, Network, Stream};
pub use real::DISK_THREADS;
pub use runtime::{Runtime, Task};
pub use s3::s3_bucket;

/// A hash map whose hashing is the same in every run. No decision may depend on its order.
#[allow(clippy::disallowed_types)]
pub type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;
pub use foldhash::fast::FixedState;

/// One process's view of the world. Clones share it.
#[derive(Clone)]
pub struct Env {
    runtime: Arc<dyn Runtime>,
    disk: Arc<dyn Disk>,
    network: Arc<dyn Network>,
}

impl Env {
    /// The local disk.
    pub fn disk(&self) -> &dyn Disk {
        &*self.disk
    }

    /// The network.
    pub fn network(&self) -> &dyn Network {
        &*self.network
    }
}
