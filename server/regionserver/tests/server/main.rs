//! Region servers with a stand-in for the master. With the real one, they are tested in `e2e`.

mod controls;
mod epochs;
mod grants;
mod master;
mod moves;
mod network;
mod pacing;
mod policy;
mod pressure;
mod recovery;
mod runs;
mod scans;
mod splits;
mod support;
