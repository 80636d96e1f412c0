//! `grampus standalone`, on ports and in a folder of its own.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use crate::{Minio, Port, Process, Server, SmallDisk, isolated_command, temporary_folder};

/// The binary under test: `GRAMPUS_BINARY`, or else the one built with this test's profile.
pub fn grampus_binary() -> PathBuf {
    let binary = std::env::var_os("GRAMPUS_BINARY").map(PathBuf::from).unwrap_or_else(|| {
        let test = std::env::current_exe().expect("the test's own path");
        test.ancestors().nth(2).expect("tests are in PROFILE/deps").join("grampus")
    });
    assert!(binary.is_file(), "{} is missing: build grampus-cli first", binary.display());
    binary
}

/// The ports of one server.
#[allow(missing_docs, reason = "each is named after its flag")]
pub struct Ports {
    pub zookeeper: Port,
    pub master: Port,
    pub regionserver: Port,
    pub thrift: Port,
    pub grpc: Port,
    pub http: Port,
}

impl Ports {
    /// Each port with the flag that sets it.
    pub fn flags(&self) -> [(&'static str, &Port); 6] {
        [
            ("--zookeeper-port", &self.zookeeper),
            ("--master-port", &self.master),
            ("--regionserver-port", &self.regionserver),
            ("--thrift-port", &self.thrift),
            ("--grpc-port", &self.grpc),
            ("--http-port", &self.http),
        ]
    }
}

/// A standalone server. It keeps its ports and its data from one run to the next.
///
/// ```no_run
/// let mut grampus = grampus_e2e::Grampus::new().flag("--wal-sync", "never").started();
/// grampus.kill();
/// grampus.start();
/// ```
pub struct Grampus {
    // First, so that it is dead before its folder and ports are given up.
    process: Option<Process>,
    ports: Ports,
    data_dir: PathBuf,
    flags: Vec<[OsString; 2]>,
    variables: Vec<(&'static str, String)>,
    launcher: Vec<String>,
    _folder: TempDir,
}

impl Default for Grampus {
    fn default() -> Self {
        Self::new()
    }
}

impl Grampus {
    /// A server with default settings, not yet started.
    pub fn new() -> Self {
        let folder = temporary_folder();
        Self {
            process: None,
            ports: Ports {
                zookeeper: Port::reserve(),
                master: Port::reserve(),
                regionserver: Port::reserve(),
                thrift: Port::reserve(),
                grpc: Port::reserve(),
                http: Port::reserve(),
            },
            data_dir: folder.path().join("grampus"),
            flags: Vec::new(),
            variables: Vec::new(),
            launcher: Vec::new(),
            _folder: folder,
        }
    }

    /// Adds a flag to the command.
    #[must_use]
    pub fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.flags.push([name.into(), value.as_ref().into()]);
        self
    }

    /// Gives a flag this value in place of any other, from the next start on.
    pub fn set_flag(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.flags.retain(|[other, _]| other != name);
        self.flags.push([name.into(), value.as_ref().into()]);
    }

    /// Uses this data directory, in place of a new one.
    #[must_use]
    pub fn in_data_dir(mut self, data_dir: &Path) -> Self {
        self.data_dir = data_dir.into();
        self
    }

    /// Keeps the data directory on a small disk.
    #[must_use]
    pub fn on_disk(mut self, disk: &SmallDisk) -> Self {
        self.launcher = disk.launcher();
        self.in_data_dir(&disk.mount_point().join("grampus"))
    }

    /// Stores its files in MinIO's bucket.
    #[must_use]
    pub fn on_minio(self, minio: &Minio) -> Self {
        self.on_minio_at(minio, &format!("s3://{}/cluster", Minio::BUCKET))
    }

    /// Stores its files in MinIO, at an `s3://` URL.
    #[must_use]
    pub fn on_minio_at(mut self, minio: &Minio, url: &str) -> Self {
        self.variables = minio.variables();
        self.flag("--storage", url)
    }

    /// Gives it these `AWS_*` and `OTEL_*` variables, and no others.
    #[must_use]
    pub fn variables(mut self, variables: Vec<(&'static str, String)>) -> Self {
        self.variables = variables;
        self
    }

    /// Starts it, and waits until it is ready.
    #[must_use]
    pub fn started(mut self) -> Self {
        self.start();
        self
    }

    /// Starts it, for the first time or again, and waits until it is ready.
    pub fn start(&mut self) {
        assert!(self.process.is_none(), "the server is already running");
        let mut process = self.spawn();
        process.wait_until("ready", |_| self.ports.http.http_status("/readyz") == Some(200));
        self.process = Some(process);
    }

    /// Runs the command and waits for nothing, for a start that should fail.
    pub fn spawn(&self) -> Process {
        Process::spawn("Grampus", self.command())
    }

    fn command(&self) -> Command {
        let mut words = self.launcher.iter().map(PathBuf::from).chain([grampus_binary()]);
        let mut command = isolated_command(words.next().expect("the binary, at least"));
        command.args(words).arg("standalone").arg("--data-dir").arg(&self.data_dir);
        for (flag, port) in self.ports.flags() {
            command.arg(flag).arg(port.to_string());
        }
        command.args(self.flags.as_flattened()).envs(self.variables.clone());
        command
    }

    /// Sends SIGKILL, and waits.
    pub fn kill(&mut self) {
        self.process.take().expect("a running server").kill();
    }

    /// Sends SIGTERM, and waits.
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.take().expect("a running server").terminate()
    }

    /// Its ports.
    pub fn ports(&self) -> &Ports {
        &self.ports
    }

    /// Its data directory.
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// `HOST:PORT` of its gRPC service.
    pub fn grpc_address(&self) -> String {
        format!("localhost:{}", self.ports.grpc)
    }
}

impl Server for Grampus {
    fn name(&self) -> &'static str {
        "Grampus"
    }

    fn zookeeper_address(&self) -> String {
        format!("localhost:{}", self.ports.zookeeper)
    }

    fn master_address(&self) -> String {
        format!("localhost:{}", self.ports.master)
    }

    fn process(&self) -> &Process {
        self.process.as_ref().expect("a running server")
    }
}
