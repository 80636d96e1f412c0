//! The names of namespaces, tables and servers.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, Quoted, Result};

/// The namespace of a table whose name has none.
pub const DEFAULT_NAMESPACE: &str = "default";
/// The namespace that HBase keeps for itself.
pub const SYSTEM_NAMESPACE: &str = "hbase";
/// The longest namespace, and the longest table name within one. Each becomes a folder's name.
pub const MAX_NAME_BYTES: usize = 255;

fn check_name(what: &str, name: &str, punctuation: &str) -> Result<()> {
    let problem = if name.is_empty() {
        "it is empty".to_owned()
    } else if name.len() > MAX_NAME_BYTES {
        format!("it is longer than {MAX_NAME_BYTES} bytes")
    } else if name.starts_with(['.', '-']) {
        "it starts with punctuation".to_owned()
    } else if !name.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c)) {
        format!("it may only have letters, digits and any of `{punctuation}`")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("{} is not a valid {what} name: {problem}", Quoted(name))))
}

/// Refuses what cannot be a namespace's name.
pub fn check_namespace(namespace: &str) -> Result<()> {
    check_name("namespace", namespace, "_")
}

/// Refuses what cannot be a snapshot's name.
pub fn check_snapshot_name(snapshot: &str) -> Result<()> {
    check_name("snapshot", snapshot, "_-.")
}

/// A table's valid name. It displays, parses and sorts as `namespace:table`, or as `table` alone
/// in the default namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableName(Arc<str>);

impl TableName {
    /// The table `qualifier` in `namespace`.
    pub fn new(namespace: &str, qualifier: &str) -> Result<Self> {
        check_namespace(namespace)?;
        check_name("table", qualifier, "_-.")?;
        Ok(Self(match namespace {
            DEFAULT_NAMESPACE => qualifier.into(),
            _ => format!("{namespace}:{qualifier}").into(),
        }))
    }

    /// The namespace.
    pub fn namespace(&self) -> &str {
        self.0.split_once(':').map_or(DEFAULT_NAMESPACE, |(namespace, _)| namespace)
    }

    /// The name within the namespace.
    pub fn qualifier(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, qualifier)| qualifier)
    }

    /// The name as it displays.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (namespace, qualifier) = name.split_once(':').unwrap_or((DEFAULT_NAMESPACE, name));
        Self::new(namespace, qualifier)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Debug for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// One run of a server, and where clients reach it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServerName {
    /// The host name that the server advertises.
    pub host: String,
    /// Its HBase RPC port.
    pub port: u16,
    /// Its gRPC port.
    pub grpc_port: u16,
    /// When this run started, in milliseconds since 1970.
    pub start_code: u64,
}

/// Displays as HBase names a server: `host,port,start code`.
impl fmt::Display for ServerName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{},{},{}", self.host, self.port, self.start_code)
    }
}

impl ServerName {
    /// `HOST:PORT` of its HBase RPC, by which it is known across its runs.
    pub fn address(&self) -> String {
        join_address(&self.host, self.port)
    }

    /// `HOST:PORT` of its gRPC.
    pub fn grpc_address(&self) -> String {
        join_address(&self.host, self.grpc_port)
    }
}

/// Whether two names are those of one server, in the same run or not.
pub fn is_same_server(one: &ServerName, other: &ServerName) -> bool {
    (&one.host, one.port) == (&other.host, other.port)
}

/// `HOST:PORT`, with an IPv6 address in brackets.
pub fn join_address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// The family and the qualifier of `family:qualifier`. Without a colon, it names a whole family.
pub fn split_column(column: &[u8]) -> (&[u8], Option<&[u8]>) {
    match column.iter().position(|byte| *byte == b':') {
        Some(colon) => (&column[..colon], Some(&column[colon + 1..])),
        None => (column, None),
    }
}
