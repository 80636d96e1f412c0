//! A region server: it hosts regions, gives them one log and one memory budget, and decides when
//! they are flushed and compacted.
//!
//! Clients reach it through [`grampus_model::Data`], and the master through
//! [`grampus_model::cluster::RegionHost`]. It changes the catalog only by asking the master, never
//! serves an epoch that it has left, answers nothing without its log's read grant, and never
//! deletes an object. A client's request to an open region never waits for a master.

mod admin;
mod back_pressure;
mod bulk_load;
mod closing;
mod compaction;
mod data;
mod departure;
mod flush;
mod flusher;
mod heartbeat;
mod history;
mod host;
mod hosted;
mod housekeeping;
mod journal;
mod link;
pub mod membership;
mod meter;
mod metrics;
mod muffler;
mod opening;
mod options;
mod recovery;
mod regions;
mod review;
mod server;

pub use compaction::{select_minor, select_routine};
pub use options::RegionServerOptions;
pub use server::RegionServer;
