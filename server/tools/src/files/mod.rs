//! The tools that move or read whole files: migration, backups, and their checks.
//!
//! Tables leave a cluster as copies of a snapshot's files, which the tool reads from the cluster's
//! storage. They enter it as an [`image::Image`], whose files the region servers read.

mod backup;
mod copy;
mod export_snapshot;
pub(crate) mod foreign;
mod hbase_layout;
mod hfile;
mod image;
mod migrate;
mod restore;
mod retention;
mod shelf;
mod storage;
mod take;
mod verify;

use std::io::Write;

use clap::Subcommand;
use grampus_client::{Error, Result};
use grampus_env::{BucketError, Location};

pub use self::storage::ReadInventory;

/// A tool, with its arguments.
#[derive(Clone, Debug, Subcommand)]
pub enum FileTool {
    /// Create a table from a snapshot that HBase took.
    ///
    /// The region servers copy the files, so their --bulk-load-from must allow the URL. The table
    /// appears once it is whole. After a failure, the same command goes on where it stopped.
    Migrate(migrate::Arguments),
    /// Write a snapshot in HBase's layout, for HBase to clone.
    ExportSnapshot(export_snapshot::Arguments),
    /// Copy tables to another bucket, prefix or directory.
    ///
    /// Only the files that are not there yet are copied, also after a failure.
    Backup(backup::Arguments),
    /// List the backups at a URL, or delete one.
    Backups(retention::Arguments),
    /// Create tables from a backup.
    ///
    /// The region servers copy the files, so their --bulk-load-from must allow the URL. The tables
    /// appear once all are whole. After a failure, the same command goes on where it stopped.
    Restore(restore::Arguments),
    /// Read every file of a cluster or of its backups, and report those that are missing or damaged.
    Verify(verify::Arguments),
    /// Print an HFile's metadata, or its cells.
    Hfile(hfile::Arguments),
}

impl FileTool {
    /// Runs it. It prints to `output`.
    pub async fn run(self, inventory: ReadInventory, output: &mut impl Write) -> Result<()> {
        let outcome = match self {
            Self::Migrate(arguments) => migrate::run(arguments, output).await,
            Self::ExportSnapshot(arguments) => {
                export_snapshot::run(arguments, inventory, output).await
            }
            Self::Backup(arguments) => backup::run(arguments, inventory, output).await,
            Self::Backups(arguments) => retention::run(arguments, output).await,
            Self::Restore(arguments) => restore::run(arguments, output).await,
            Self::Verify(arguments) => verify::run(arguments, inventory, output).await,
            Self::Hfile(arguments) => hfile::run(arguments, output).await,
        };
        outcome.map_err(crate::escaped)
    }
}

/// How many files, or tables, a tool works on at a time.
const CONCURRENCY: usize = 8;

fn failure(error: BucketError) -> Error {
    match error {
        BucketError::Unavailable(cause) => Error::unavailable(cause),
        BucketError::NotFound(cause) | BucketError::Refused(cause) => Error::invalid(cause),
    }
}

fn if_present<T>(result: Result<T, BucketError>) -> Result<Option<T>> {
    match result {
        Err(BucketError::NotFound(_)) => Ok(None),
        result => result.map(Some).map_err(failure),
    }
}

fn below(folder: &Location, path: &str) -> Result<Location> {
    folder.join(path).map_err(Error::invalid)
}

/// 32 hexadecimal digits that stand for some text.
fn digest(text: &str) -> String {
    format!("{:x}", md5::compute(text))
}
