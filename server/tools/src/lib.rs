//! What users run against a cluster, as subcommands of the `grampus` binary.
//!
//! A tool changes a cluster only through the public client, and only reads its storage. It must
//! never print text that came from there unescaped: row keys and users' names could otherwise drive
//! the terminal.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tools run on their user's machine, with its files, clock and terminal"
)]

mod abandon;
mod bulk_load;
mod certificate;
mod cluster;
mod files;
mod json;
mod progress;
mod shell;
mod status;
mod text;
mod transfer;

use std::io::{self, Write};

use clap::Subcommand;
use grampus_client::{Error, RegionId, Result};
use grampus_env::Location;

pub use certificate::CertificateArguments;
pub use cluster::Cluster;
pub use files::{FileTool, ReadInventory};
pub use shell::ShellArguments;
pub use transfer::{ExportArguments, ImportArguments};

/// A tool, with its arguments. Those that move whole files are each a [`FileTool`].
#[derive(Clone, Debug, Subcommand)]
pub enum Tool {
    /// Type the HBase shell's commands, or run a script of them.
    Shell(ShellArguments),
    /// Load CSV, TSV or JSON Lines into a table.
    ///
    /// The first column is the row key, and the header names the others as FAMILY:QUALIFIER. Values
    /// are stored as they are typed, and an empty field makes no cell.
    Import(ImportArguments),
    /// Write a table as CSV, TSV or JSON Lines.
    ///
    /// JSON Lines has every version and every byte, and imports as it was. CSV and TSV have the
    /// newest values.
    Export(ExportArguments),
    /// Say whether a cluster is healthy, and why not.
    Status {
        /// List every server, region and procedure, however many there are.
        #[arg(long)]
        all: bool,
        /// Fail unless the cluster is healthy.
        #[arg(long)]
        check: bool,
        /// The cluster.
        #[command(flatten)]
        cluster: Cluster,
    },
    /// Load HFiles, such as those of HFileOutputFormat2, into a table.
    ///
    /// The region servers copy the files, so they must be able to read the same folder, and their
    /// --bulk-load-from must allow it. Each region takes its rows of all files at once.
    #[command(name = "bulkload")]
    BulkLoad {
        /// A directory or s3://BUCKET/PREFIX, with a folder of HFiles for each family.
        #[arg(value_parser = Location::from_argument)]
        folder: Location,
        /// The table, as NAME or NAMESPACE:NAME. It must exist.
        table: String,
        /// The cluster.
        #[command(flatten)]
        cluster: Cluster,
    },
    /// Make the certificate of a user or a server, and at first an authority.
    Certificate(CertificateArguments),
    /// Open regions whose log is lost. Acknowledged writes to them may be lost for good.
    ///
    /// A region stays offline while too few replicas of its log can be read, and `grampus status`
    /// says so. If their volumes come back, it recovers by itself and loses nothing. Use this only
    /// when they never will.
    AbandonEdits {
        /// The regions' ids, as `grampus status --all` shows them.
        #[arg(value_name = "REGION", required = true)]
        regions: Vec<RegionId>,
        /// The cluster.
        #[command(flatten)]
        cluster: Cluster,
    },
}

/// Runs a tool, which prints to standard output.
pub async fn run(tool: Tool) -> Result<()> {
    run_with_output(tool, &mut io::stdout()).await
}

/// Runs a tool, which prints to `output`.
pub async fn run_with_output(tool: Tool, output: &mut impl Write) -> Result<()> {
    let work = async {
        match tool {
            Tool::Shell(arguments) => shell::run(arguments, output).await,
            Tool::Import(arguments) => transfer::import(arguments, output).await,
            Tool::Export(arguments) => transfer::export(arguments, output).await,
            Tool::Status { all, check, cluster } => {
                let report = status::report(&cluster.connect().await?.admin(), all).await?;
                print(output, &report.text)?;
                match check && !report.problems.is_empty() {
                    true => Err(Error::unavailable("the cluster is not healthy")),
                    false => Ok(()),
                }
            }
            Tool::BulkLoad { folder, table, cluster } => {
                bulk_load::run(&cluster.connect().await?, &table, &folder, output).await
            }
            Tool::Certificate(arguments) => certificate::run(arguments, output),
            Tool::AbandonEdits { regions, cluster } => {
                abandon::run(&cluster.connect().await?.admin(), regions, output).await
            }
        }
    };
    work.await.map_err(escaped)
}

fn escaped(error: Error) -> Error {
    Error::new(error.kind().clone(), text::escape(error.message()))
}

/// Writes text. A reader that has seen enough and left, as `head` does, is no failure.
pub fn print(output: &mut impl Write, text: &str) -> Result<()> {
    printed(output.write_all(text.as_bytes()).and_then(|()| output.flush())).map(drop)
}

/// Whether anybody still reads what has been written.
fn printed(result: io::Result<()>) -> Result<bool> {
    match result {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::unavailable(format!("cannot write: {error}"))),
    }
}
