//! What servers say to each other. None of this is public API.
//!
//! A region server calls the [`Coordinator`], the master calls each [`RegionHost`], and both call
//! each [`LogHost`]. Every call may be lost, late or repeated, so each names the epoch or the log
//! that it is about and is idempotent.

mod activity;
mod coordinator;
mod files;
mod grants;
mod host;
mod ids;
mod inventory;
mod lease;
mod replica;

use std::sync::Arc;

pub use activity::*;
pub use coordinator::*;
pub use files::*;
pub use grants::*;
pub use host::*;
pub use ids::*;
pub use inventory::*;
pub use lease::*;
pub use replica::*;

/// How a server reaches others. Getting a peer costs little and connects to nothing.
///
/// Every call ends. One whose peer is dead, frozen or cut off fails within about three seconds
/// with [`Unavailable`](crate::ErrorKind::Unavailable), and may still arrive later.
pub trait Peers: Send + Sync {
    /// The master at an address.
    fn coordinator(&self, address: &Address) -> Arc<dyn Coordinator>;
    /// The region server at an address.
    fn region_host(&self, address: &Address) -> Arc<dyn RegionHost>;
    /// The volume of the region server at an address.
    fn log_host(&self, address: &Address) -> Arc<dyn LogHost>;
}
