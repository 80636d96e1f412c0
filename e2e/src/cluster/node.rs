//! One master or region server, from one run to the next.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use parking_lot::Mutex;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::has_given_up;
use crate::{Port, Process, Usage, grampus_binary, isolated_command, temporary_folder, wait_for};

/// What a node runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `grampus master`.
    Master,
    /// `grampus regionserver`.
    RegionServer,
}

impl Role {
    fn command(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::RegionServer => "regionserver",
        }
    }

    /// The first is for HBase's RPC.
    fn port_flags(self) -> &'static [&'static str] {
        match self {
            Self::Master => {
                &["--master-port", "--zookeeper-port", "--grpc-port", "--http-port", "--peer-port"]
            }
            Self::RegionServer => {
                &["--regionserver-port", "--grpc-port", "--http-port", "--peer-port"]
            }
        }
    }
}

/// A server of a cluster. It keeps its ports and its data from one run to the next.
pub struct Node {
    // First, so that it is dead before its folder and ports are given up.
    runs: Mutex<Runs>,
    role: Role,
    ports: BTreeMap<&'static str, Port>,
    flags: Mutex<BTreeMap<String, OsString>>,
    variables: Vec<(&'static str, OsString)>,
    _folder: TempDir,
}

#[derive(Default)]
struct Runs {
    /// The run that should be going on.
    current: Option<Process>,
    /// The runs that have ended by themselves, kept for their logs.
    given_up: Vec<Process>,
}

impl Node {
    pub(super) fn new(role: Role, variables: Vec<(&'static str, OsString)>) -> Self {
        let folder = temporary_folder();
        let data_dir = folder.path().join("grampus");
        let ports = role.port_flags().iter().map(|&flag| (flag, Port::reserve())).collect();
        let (runs, flags) = Default::default();
        let node = Self { runs, role, ports, flags, variables, _folder: folder };
        node.flag("--bind", "127.0.0.1").flag("--advertise", "localhost");
        for (flag, port) in &node.ports {
            node.flag(flag, port.to_string());
        }
        if role == Role::RegionServer {
            node.flag("--data-dir", data_dir);
        }
        node
    }

    /// Sets a flag, from its next start on.
    pub fn flag(&self, name: &str, value: impl AsRef<OsStr>) -> &Self {
        self.flags.lock().insert(name.to_owned(), value.as_ref().into());
        self
    }

    /// What it runs.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The port that a flag sets.
    pub fn port(&self, flag: &str) -> &Port {
        &self.ports[flag]
    }

    /// The port in its `ServerName`.
    pub fn rpc_port(&self) -> u16 {
        self.port(self.role.port_flags()[0]).number()
    }

    /// `HOST:PORT` of its gRPC service.
    pub fn grpc_address(&self) -> String {
        format!("localhost:{}", self.port("--grpc-port"))
    }

    /// A region server's data directory.
    pub fn data_dir(&self) -> PathBuf {
        Path::new(&self.flags.lock()["--data-dir"]).into()
    }

    /// The command that starts it.
    pub fn command(&self) -> Command {
        let mut command = isolated_command(grampus_binary());
        command.arg(self.role.command()).envs(self.variables.clone());
        for (name, value) in self.flags.lock().iter() {
            command.arg(name).arg(value);
        }
        command
    }

    /// Runs the command with no supervisor, for a start that should fail.
    pub fn spawn(&self) -> Process {
        Process::spawn(&self.name(), self.command())
    }

    fn name(&self) -> String {
        format!("{}-{}", self.role.command(), self.rpc_port())
    }

    /// Starts it unless it runs, and does not wait. From now on it is restarted if it exits.
    pub fn launch(&self) {
        self.runs.lock().current.get_or_insert_with(|| self.spawn());
    }

    /// Starts it unless it runs, and waits until it is ready.
    pub fn start(&self) {
        self.launch();
        let restarts = self.restarts();
        wait_for(&format!("{} to be ready", self.name()), || {
            assert!(self.restarts() < restarts + 3, "{} keeps exiting", self.name());
            (self.port("--http-port").http_status("/readyz") == Some(200)).then_some(())
        });
    }

    /// Whether it has been started, and not been stopped.
    pub fn is_running(&self) -> bool {
        self.runs.lock().current.is_some()
    }

    /// Sends SIGKILL, and waits.
    pub fn kill(&self) {
        let mut process = self.release();
        if process.status().is_some() {
            return self.runs.lock().given_up.push(process);
        }
        process.signal_if_running(Signal::KILL);
        process.wait();
    }

    /// Sends SIGTERM, and waits.
    pub fn terminate(&self) -> ExitStatus {
        let mut process = self.release();
        let status = process.terminate();
        if !status.success() {
            eprintln!("{} has ended with {status}: {}", self.name(), process.stderr());
        }
        status
    }

    /// Takes its process from the supervisor.
    pub fn release(&self) -> Process {
        self.runs.lock().current.take().expect("a running server")
    }

    /// Has it stand still, with its connections open.
    pub fn freeze(&self) {
        self.with_process(|process| process.signal(Signal::STOP));
    }

    /// Lets it go on. It may have given up, and be about to be restarted.
    pub fn thaw(&self) {
        self.with_process(|process| process.signal_if_running(Signal::CONT));
    }

    /// Leaves a stopped region server with a new, empty disk.
    pub fn wipe(&self) {
        assert!(!self.is_running(), "{} is using its disk", self.name());
        fs::remove_dir_all(self.data_dir()).expect("a data directory");
    }

    /// What its current run has used of the machine.
    pub fn usage(&self) -> Usage {
        self.with_process(|process| process.usage())
    }

    /// Runs `work` on its current run.
    fn with_process<T>(&self, work: impl FnOnce(&mut Process) -> T) -> T {
        work(self.runs.lock().current.as_mut().expect("a running server"))
    }

    /// How often it has exited by itself.
    pub fn restarts(&self) -> usize {
        self.runs.lock().given_up.len()
    }

    /// A server may give up with an error, but never crash.
    pub(super) fn assert_never_crashed(&self) {
        let runs = &mut *self.runs.lock();
        for process in runs.given_up.iter_mut().chain(&mut runs.current) {
            let is_sound = process.status().is_none_or(has_given_up);
            assert!(is_sound, "{} has crashed: {}", self.name(), process.stderr());
        }
    }

    /// Starts it again if it has exited by itself.
    pub(super) fn supervise(&self) {
        let mut runs = self.runs.lock();
        let Some(status) = runs.current.as_mut().and_then(Process::status) else { return };
        let ended = runs.current.replace(self.spawn()).expect("a run that has ended");
        let log = ended.stderr();
        println!(
            "{} is restarted after {status}: {}",
            self.name(),
            log.lines().last().unwrap_or("")
        );
        runs.given_up.push(ended);
    }
}
