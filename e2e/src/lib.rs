//! The harness of the tests and benchmarks that start a whole system: Grampus, Apache HBase,
//! MinIO, Kubernetes' API server and Java programs, each a real process with ports and folders of
//! its own.
//!
//! Nothing here outlives its owner, and nothing listens or connects beyond loopback, but for
//! [`installation`], which works on the Kubernetes that it is given. This is test code: whatever
//! goes wrong is a panic, which shows the end of each process's log.

mod authority;
mod cluster;
pub mod cluster_benchmark;
mod disk;
mod figure;
mod gateway;
mod grampus;
mod hbase;
pub mod installation;
mod java;
mod kubernetes;
mod minio;
mod port;
mod process;
mod slow_link;
mod tool;
mod usage;
pub mod ycsb;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio::runtime::Runtime;

pub use crate::authority::Authority;
pub use crate::cluster::{Cluster, Node, Role, Site};
pub use crate::disk::SmallDisk;
pub use crate::figure::{Comparison, Figure};
pub use crate::gateway::Gateway;
pub use crate::grampus::{Grampus, Ports, grampus_binary};
pub use crate::hbase::Hbase;
pub use crate::java::Java;
pub use crate::kubernetes::Kubernetes;
pub use crate::minio::Minio;
pub use crate::port::Port;
pub use crate::process::{Process, command, isolated_command};
pub use crate::tool::{Ran, Tool};
pub use crate::usage::Usage;

/// How long a wait may last. It is long, since it should end only tests that would hang.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A server that HBase's clients can use.
pub trait Server {
    /// `Grampus` or `HBase`.
    fn name(&self) -> &'static str;

    /// `HOST:PORT` for a client that starts from ZooKeeper.
    fn zookeeper_address(&self) -> String;

    /// `HOST:PORT` for a client that starts from the RPC registry.
    fn master_address(&self) -> String;

    /// Its current process.
    fn process(&self) -> &Process;
}

/// Whether tests should run their full forms.
pub fn is_full() -> bool {
    std::env::var_os("GRAMPUS_FULL").is_some_and(|value| value == "1")
}

/// Polls until `poll` has a result, and fails after [`PATIENCE`].
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = poll() {
            return result;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        // Short waits are timed closely, and long ones cost little.
        let pause = start.elapsed() / 50;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

/// Runs a future to its end, on a runtime that lasts as long as the process.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads"));
    RUNTIME.block_on(future)
}

/// A path below the `e2e` folder.
pub fn e2e_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A new folder, which is removed when it is dropped.
pub fn temporary_folder() -> TempDir {
    TempDir::with_prefix("grampus-e2e-").expect("a temporary folder")
}

/// Runs one of the scripts that fetch or compile, for as long as it takes. Returns what it prints.
pub fn prepare(script: &str, arguments: &[&str]) -> String {
    let output = command(e2e_path(script)).args(arguments).output().expect("setpriv runs");
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
