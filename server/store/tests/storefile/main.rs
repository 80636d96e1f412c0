//! Tests of StoreFiles and their caches, in the simulation.

#![allow(clippy::unwrap_used)]

mod caching;
mod faults;
mod read_ahead;
mod reading;
mod support;
