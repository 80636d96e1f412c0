//! Child processes that cannot outlive the test that started them.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::{Usage, wait_for};

/// How much of a process's log a failing test shows.
const SHOWN_LOG_LINES: usize = 40;

/// A command that the kernel kills when this process dies, even if no destructor runs.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL"]).arg(program);
    command
}

/// As [`command`], but without the contributor's own settings, which could lead off this machine.
pub fn isolated_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    let is_kept = |name: &OsStr| name == "PATH" || name.as_encoded_bytes().starts_with(b"RUST_");
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_kept(name)));
    // Without this, the home folder would be found in the list of users.
    command.env("HOME", "/nonexistent");
    command
}

/// Whether a server has ended with an error of its own, and not by a crash.
pub(crate) fn has_given_up(status: ExitStatus) -> bool {
    matches!(status.code(), Some(1 | 10..=12))
}

/// The kernel sends the death signal when the parent *thread* ends, so all children are started
/// by one thread that never does.
fn spawn_from_lasting_thread(command: Command) -> io::Result<Child> {
    type Request = (Command, mpsc::SyncSender<io::Result<Child>>);
    static SPAWNER: LazyLock<mpsc::SyncSender<Request>> = LazyLock::new(|| {
        let (sender, requests) = mpsc::sync_channel::<Request>(0);
        thread::spawn(move || {
            for (mut command, reply) in requests {
                reply.send(command.spawn()).expect("the caller waits for its child");
            }
        });
        sender
    });
    let (reply, child) = mpsc::sync_channel(1);
    SPAWNER.send((command, reply)).expect("the spawning thread never ends");
    child.recv().expect("the spawning thread answers")
}

/// A running or finished process, with its output. Dropping it kills it.
pub struct Process {
    name: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    /// Starts a command that was made by [`command`].
    pub fn spawn(name: &str, mut command: Command) -> Self {
        let log = || NamedTempFile::new().expect("a temporary file");
        let (stdout, stderr) = (log(), log());
        let writer = |log: &NamedTempFile| log.reopen().expect("a second handle on a log");
        command.stdin(Stdio::piped()).stdout(writer(&stdout)).stderr(writer(&stderr));
        let child = spawn_from_lasting_thread(command)
            .unwrap_or_else(|error| panic!("cannot start {name} through setpriv: {error}"));
        Self { name: name.to_owned(), child, stdout, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed on its standard output.
    pub fn stdout(&self) -> String {
        read_log(&self.stdout)
    }

    /// What it has printed on its standard error.
    pub fn stderr(&self) -> String {
        read_log(&self.stderr)
    }

    /// Writes a line to its standard input.
    pub fn send_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("the input is a pipe");
        writeln!(stdin, "{line}").unwrap_or_else(|error| panic!("{}: {error}", self.name));
    }

    /// How it ended, or `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("a child can be waited for")
    }

    /// Waits until it ends.
    pub fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || self.status())
    }

    /// Waits until `is_ready`, and fails if the process ends first.
    pub fn wait_until(&mut self, state: &str, mut is_ready: impl FnMut(&Self) -> bool) {
        wait_for(&format!("{} to be {state}", self.name), || {
            if let Some(status) = self.status() {
                panic!("{} ended before it was {state}: {status}", self.name);
            }
            is_ready(self).then_some(())
        });
    }

    /// Waits until it refuses to start: with an error and one line of error, with each of `words`.
    #[track_caller]
    pub fn assert_refuses(&mut self, words: &[&str]) {
        let status = self.wait();
        let message = self.stderr();
        assert!(has_given_up(status), "{status}: {message}");
        assert_eq!(message.lines().count(), 1, "{message}");
        for word in words {
            assert!(message.contains(word), "\"{word}\" is not in: {message}");
        }
    }

    /// Sends SIGKILL, and waits. Fails if the process had already ended.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.wait();
    }

    /// Sends SIGTERM, and waits. Fails if the process had already ended.
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    /// Sends a signal. Fails if the process had already ended.
    pub fn signal(&mut self, signal: Signal) {
        if let Some(status) = self.status() {
            panic!("{} ended by itself: {status}", self.name);
        }
        kill_process(Pid::from_child(&self.child), signal).expect("a child can be signalled");
    }

    /// Sends a signal, unless the process has ended.
    pub fn signal_if_running(&mut self, signal: Signal) {
        if self.status().is_none() {
            kill_process(Pid::from_child(&self.child), signal).expect("a child can be signalled");
        }
    }

    /// What it has used of the machine.
    pub fn usage(&self) -> Usage {
        Usage(self.id())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the process has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if let Some(folder) = std::env::var_os("GRAMPUS_LOGS") {
            let copy = Path::new(&folder).join(format!("{}-{}.log", self.name, self.id()));
            if let Err(error) = fs::copy(self.stderr.path(), &copy) {
                eprintln!("cannot write {}: {error}", copy.display());
            }
        }
        if thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join("\n");
            eprintln!("---- the end of {}'s log ----\n{tail}", self.name);
        }
    }
}

fn read_log(log: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(log.path()).expect("a readable log")).into_owned()
}
