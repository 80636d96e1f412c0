//! One region on the simulation, with a log that the test controls.

#![allow(clippy::unwrap_used)]

mod atomicity;
mod fixture;
mod metamorphic;
mod scans;
mod seeks;
mod splits;
mod timestamps;
mod versions;
mod writes;
