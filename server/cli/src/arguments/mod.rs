//! The command line.

mod cluster;
mod gateway;
mod security;
mod values;

use std::net::IpAddr;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};
use grampus_env::Location;

pub use cluster::{ClusterArguments, MasterArguments, RegionServerArguments, ServerPorts};
pub use gateway::{GatewayArguments, GatewayPorts};
pub use security::{ClientArguments, Clients};
use values::{bind_address, host_name, memory_size, storage_url};

/// The heading of the ports in a command's help.
const PORTS: &str = "Ports (0 takes any free port)";

/// HBase for Kubernetes and object storage.
#[derive(Debug, Parser)]
#[command(name = "grampus", version)]
pub struct Arguments {
    /// What to run.
    #[command(subcommand)]
    pub command: Command,

    /// How a server writes its log. RUST_LOG says how much.
    #[arg(long, global = true, env = "GRAMPUS_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", hide_short_help = true)]
    pub log_format: LogFormat,
}

/// How log lines are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    /// For people.
    Text,
    /// One object on each line.
    Json,
}

/// What `grampus` can run.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Serve tables from this one process, to HBase, Thrift and gRPC clients.
    Standalone(StandaloneArguments),
    /// Run one of a cluster's masters. One is active, and the others stand by.
    Master(MasterArguments),
    /// Run one of a cluster's region servers.
    #[command(name = "regionserver")]
    RegionServer(RegionServerArguments),
    /// Serve a whole cluster at one address, to HBase, Thrift and gRPC clients.
    Gateway(GatewayArguments),
    /// What is run against a cluster.
    #[command(flatten)]
    Tool(grampus_tools::Tool),
    /// Migration and backups.
    #[command(flatten)]
    FileTool(grampus_tools::FileTool),
    /// Print the script with which your shell completes these commands and flags.
    ///
    /// For bash, put this into ~/.bashrc: source <(grampus completions bash)
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

/// The settings of a standalone server.
#[derive(Clone, Debug, Args)]
pub struct StandaloneArguments {
    /// Where the write-ahead log and the disk cache are kept, and by default the tables.
    #[arg(long, value_name = "DIR", default_value = "grampus-data")]
    pub data_dir: PathBuf,

    /// Where the tables are kept: s3://BUCKET/PREFIX, with the usual AWS_* variables, or a
    /// directory [default: DIR/bucket]
    #[arg(long, value_name = "URL", value_parser = storage_url)]
    pub storage: Option<StorageUrl>,

    /// The IP address to listen on.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1", value_parser = bind_address)]
    pub bind: IpAddr,

    /// The host name by which clients reach this server.
    #[arg(long, value_name = "HOST", default_value = "localhost", value_parser = host_name)]
    pub advertise: String,

    /// A folder with ca.crt, tls.crt and tls.key, which may be replaced at any time.
    #[arg(long, value_name = "DIR")]
    pub tls: Option<PathBuf>,

    /// What clients must show.
    #[command(flatten)]
    pub clients: ClientArguments,

    /// How memory and disk are used.
    #[command(flatten)]
    pub resources: Resources,

    /// The ports.
    #[command(flatten, next_help_heading = PORTS)]
    pub ports: Ports,
}

/// How a server that hosts regions uses its memory and disk.
#[derive(Clone, Debug, Args)]
pub struct Resources {
    /// Whether a write is on disk before it is acknowledged.
    #[arg(long, value_name = "WHEN", default_value = "always")]
    pub wal_sync: WalSync,

    /// The most memory to use, such as 2GiB. It is taken only as needed [default: a quarter of the
    /// machine's]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    pub memory: Option<ByteSize>,

    /// The most disk to use for caching files from S3. 0 turns the cache off.
    #[arg(long, value_name = "SIZE", default_value = "10GiB")]
    pub disk_cache: ByteSize,

    /// The folders, local or s3://BUCKET/PREFIX, from which bulk loads may read [default: none, but
    /// all local ones for a standalone server on loopback without authentication]
    #[arg(long, value_name = "URL,…", value_delimiter = ',', value_parser = Location::from_argument)]
    pub bulk_load_from: Vec<Location>,
}

/// The ports of a standalone server.
#[derive(Clone, Copy, Debug, Args)]
pub struct Ports {
    /// Where HBase clients look for ZooKeeper.
    #[arg(long = "zookeeper-port", value_name = "PORT", default_value_t = 2181)]
    pub zookeeper: u16,
    /// The master's HBase RPC.
    #[arg(long = "master-port", value_name = "PORT", default_value_t = 16000)]
    pub master: u16,
    /// The region server's HBase RPC.
    #[arg(long = "regionserver-port", value_name = "PORT", default_value_t = 16020)]
    pub regionserver: u16,
    /// Thrift.
    #[arg(long = "thrift-port", value_name = "PORT", default_value_t = 9090)]
    pub thrift: u16,
    /// gRPC.
    #[arg(long = "grpc-port", value_name = "PORT", default_value_t = 16030)]
    pub grpc: u16,
    /// HTTP: the web UI, /metrics, /healthz and /readyz.
    #[arg(long = "http-port", value_name = "PORT", default_value_t = 16010)]
    pub http: u16,
}

/// When the write-ahead log is synced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum WalSync {
    /// Before each acknowledgement. A write survives a loss of power.
    Always,
    /// As HBase by default. A write survives the server's death, but not the machine's.
    Never,
}

/// Where the catalog and the files are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StorageUrl {
    /// A whole `s3://` URL.
    S3(String),
    /// A local directory.
    Directory(PathBuf),
}
