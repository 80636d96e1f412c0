//! The command line of a gateway.

use std::net::IpAddr;

use clap::Args;

use super::values::{bind_address, host_name};
use super::{ClientArguments, PORTS};

/// The settings of a gateway.
#[derive(Clone, Debug, Args)]
pub struct GatewayArguments {
    /// The cluster that it serves.
    #[command(flatten)]
    pub cluster: grampus_tools::Cluster,

    /// The IP address to listen on.
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1", value_parser = bind_address)]
    pub bind: IpAddr,

    /// The host name by which clients reach the gateway, at these very ports.
    #[arg(long, value_name = "HOST", default_value = "localhost", value_parser = host_name)]
    pub advertise: String,

    /// What clients must show.
    #[command(flatten)]
    pub clients: ClientArguments,

    /// The ports.
    #[command(flatten, next_help_heading = PORTS)]
    pub ports: GatewayPorts,
}

/// The ports of a gateway.
#[derive(Clone, Copy, Debug, Args)]
pub struct GatewayPorts {
    /// Where HBase clients look for ZooKeeper.
    #[arg(long = "zookeeper-port", value_name = "PORT", default_value_t = 2181)]
    pub zookeeper: u16,
    /// HBase RPC, for administration and for rows.
    #[arg(long = "rpc-port", value_name = "PORT", default_value_t = 16000)]
    pub rpc: u16,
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
