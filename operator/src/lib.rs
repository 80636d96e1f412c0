//! The Kubernetes operator of Grampus: it makes pods, volumes and tables what the resources say.
//!
//! Each reconciliation looks everything up afresh, builds what should be, decides the next steps,
//! and applies them. Building and deciding are plain functions of what was found.
//!
//! A cluster never needs the operator to serve. The operator never touches a bucket, never stops a
//! serving pod or deletes a volume unless the cluster says that it is safe, and writes nothing
//! while nothing changes.

pub mod api;
mod backup;
pub mod certificates;
pub mod cluster;
pub mod condition;
mod connections;
mod context;
mod controllers;
pub mod election;
mod error;
mod jobs;
mod metrics;
mod objects;
pub mod reachability;
pub mod table;
mod user;

pub use controllers::{Options, run};
