//! All of a cluster's metadata, the transactions that change it, and its form in the bucket.
//!
//! A [`State`] is one immutable version of the metadata, and a [`Transaction`] is a pure function
//! of one. The [`Catalog`] commits transactions by a conditional write of one small object, the
//! head, which is the only thing on which a cluster has to agree. A [`Follower`] keeps up with
//! the head, and can become its writer.
//!
//! This crate never shows uncommitted state, never reports a commit as failed while it may still
//! land, never creates a catalog beside other data, and talks to no server.

mod backoff;
mod catalog;
mod format;
mod groups;
mod inventory;
mod records;
mod state;
mod store;
mod transaction;

pub use backoff::backoff;
pub use catalog::{Catalog, Subscription};
pub use format::{FORMAT_VERSION, HEAD};
pub use grampus_grpc::internal::v1::Owner;
pub use inventory::read_inventory;
pub use records::{
    Drain, Lock, Log, Phase, Procedure, ProcedureKind, Recovery, Region, SchemaVersion, Snapshot,
    SnapshotRegion, Step, Subject, Switches, Table, Volume,
};
pub use state::State;
pub use store::{Adoption, CatalogOptions, Follower, Identity, identify, read};
pub use transaction::Transaction;
