//! The command lines of masters and region servers.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, value_parser};
use grampus_master::Adoption;

use super::values::{bind_address, host_name, kubernetes_name, s3_url};
use super::{ClientArguments, PORTS, Resources};

/// The settings that every server of a cluster has.
#[derive(Clone, Debug, Args)]
pub struct ClusterArguments {
    /// Where the tables are kept: s3://BUCKET/PREFIX, with the usual AWS_* variables.
    #[arg(long, value_name = "URL", value_parser = s3_url)]
    pub storage: String,

    /// The host name by which clients and the other servers reach this one.
    #[arg(long, value_name = "HOST", value_parser = host_name)]
    pub advertise: String,

    /// The IP address to listen on.
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0", value_parser = bind_address)]
    pub bind: IpAddr,

    /// Tells this cluster's Leases from others in the namespace.
    #[arg(long, value_name = "NAME", default_value = "grampus", value_parser = kubernetes_name)]
    pub cluster_name: String,

    /// The Kubernetes namespace of the Leases [default: the pod's, or that of KUBECONFIG]
    #[arg(long, value_name = "NAME", value_parser = kubernetes_name)]
    pub namespace: Option<String>,

    /// How long this server's Lease lasts. It is renewed four times as often.
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = value_parser!(u64).range(2..=3600))]
    pub lease_seconds: u64,

    /// A folder with ca.crt, tls.crt and tls.key, which may be replaced at any time. With it,
    /// servers use mutual TLS between them.
    #[arg(long, value_name = "DIR")]
    pub tls: Option<PathBuf>,

    /// What clients must show.
    #[command(flatten)]
    pub clients: ClientArguments,
}

/// The ports that every server of a cluster has.
#[derive(Clone, Copy, Debug, Args)]
pub struct ServerPorts {
    /// gRPC.
    #[arg(long = "grpc-port", value_name = "PORT", default_value_t = 16030)]
    pub grpc: u16,
    /// HTTP: the web UI, /metrics, /healthz and /readyz.
    #[arg(long = "http-port", value_name = "PORT", default_value_t = 16010)]
    pub http: u16,
    /// Calls from the cluster's other servers.
    #[arg(long = "peer-port", value_name = "PORT", default_value_t = 16040)]
    pub peer: u16,
}

/// The settings of a master.
#[derive(Clone, Debug, Args)]
pub struct MasterArguments {
    /// Those of any server.
    #[command(flatten)]
    pub cluster: ClusterArguments,

    /// On how many region servers each write-ahead log is kept. There must be that many.
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(1..=7))]
    pub log_replicas: u32,

    /// Tells this cluster from another of the same name and namespace, such as the uid of the
    /// Kubernetes resource that it belongs to.
    #[arg(long, value_name = "UID")]
    pub cluster_uid: Option<String>,

    /// Take over storage that belongs to `standalone`, or to the cluster NAMESPACE/NAME.
    #[arg(long, value_name = "OWNER")]
    pub adopt_from: Option<Adoption>,

    /// Where HBase clients look for ZooKeeper.
    #[arg(long, value_name = "PORT", default_value_t = 2181, help_heading = PORTS)]
    pub zookeeper_port: u16,

    /// HBase RPC.
    #[arg(long, value_name = "PORT", default_value_t = 16000, help_heading = PORTS)]
    pub master_port: u16,

    /// The other ports.
    #[command(flatten, next_help_heading = PORTS)]
    pub ports: ServerPorts,
}

/// The settings of a region server.
#[derive(Clone, Debug, Args)]
pub struct RegionServerArguments {
    /// Those of any server.
    #[command(flatten)]
    pub cluster: ClusterArguments,

    /// Where the write-ahead logs and the disk cache are kept.
    #[arg(long, value_name = "DIR")]
    pub data_dir: PathBuf,

    /// What may fail together with this server. A log's replicas are spread over zones.
    #[arg(long, value_name = "NAME")]
    pub zone: Option<String>,

    /// A file that names the zone. The server waits up to 30 s for it to be filled in.
    #[arg(long, value_name = "FILE", conflicts_with = "zone")]
    pub zone_file: Option<PathBuf>,

    /// How memory and disk are used.
    #[command(flatten)]
    pub resources: Resources,

    /// HBase RPC.
    #[arg(long, value_name = "PORT", default_value_t = 16020, help_heading = PORTS)]
    pub regionserver_port: u16,

    /// The other ports.
    #[command(flatten, next_help_heading = PORTS)]
    pub ports: ServerPorts,
}
