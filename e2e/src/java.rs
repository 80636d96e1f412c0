//! Runs the programs and JUnit classes of `e2e/java`, and answers their requests.
//!
//! Only the harness can kill a server or fill its disk. A Java test asks for such a thing by
//! printing `@harness REQUEST`, and waits for a line in answer (see `Harness.java`).

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::{Cluster, Process, Server, command, e2e_path, is_full, prepare};

const QUICK_START: [&str; 2] = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];
const REQUEST_PREFIX: &str = "@harness ";

/// Only a program that hangs takes this long.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// A Java program, not yet started.
pub struct Java {
    flags: Vec<String>,
    arguments: Vec<String>,
    time_limit: Duration,
    /// Another set of jars than that of our tests, and the folder to run in.
    jars: Option<(String, PathBuf)>,
}

impl Java {
    /// The one set of jars that runs on no later Java.
    pub const NEEDS_JAVA_8: &str = "hive";

    /// The program whose main class is `grampus.CLASS`.
    pub fn main(class: &str) -> Self {
        let arguments = vec![format!("grampus.{class}")];
        let java = Self { flags: Vec::new(), arguments, time_limit: TIME_LIMIT, jars: None };
        java.property("full", is_full())
    }

    /// A class from a set of the reference's jars, or from `folder`, in which it runs.
    pub fn on_jars<'a>(
        set: &str,
        folder: &Path,
        class: &'a str,
        arguments: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut flags = Vec::from(QUICK_START.map(String::from));
        // Java 8 does not know those that open the JDK's modules.
        flags.push("-XX:+IgnoreUnrecognizedVMOptions".to_owned());
        flags.push(format!("-Djava.io.tmpdir={}", folder.display()));
        let arguments = [class].into_iter().chain(arguments).map(String::from).collect();
        Self {
            flags,
            arguments,
            time_limit: TIME_LIMIT,
            jars: Some((set.to_owned(), folder.into())),
        }
    }

    /// The JUnit classes `grampus.CLASS`, in a JVM that favours a quick start.
    pub fn junit(classes: &[&str]) -> Self {
        let mut java = Self::main("support.Runner");
        java.flags.extend(QUICK_START.map(String::from));
        java.arguments.extend(classes.iter().map(|class| format!("grampus.{class}")));
        java
    }

    /// Sets the system property `grampus.NAME`.
    #[must_use]
    pub fn property(mut self, name: &str, value: impl Display) -> Self {
        self.flags.push(format!("-Dgrampus.{name}={value}"));
        self
    }

    /// Gives the JVM more flags.
    #[must_use]
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    /// Names the server under test.
    #[must_use]
    pub fn against(self, server: &dyn Server) -> Self {
        self.property("server", server.name())
            .property("zookeeper", server.zookeeper_address())
            .property("master", server.master_address())
    }

    /// Names all the masters of the cluster under test.
    #[must_use]
    pub fn against_cluster(self, cluster: &Cluster) -> Self {
        self.property("server", "Grampus")
            .property("zookeeper", cluster.master_addresses("--zookeeper-port"))
            .property("master", cluster.master_addresses("--master-port"))
    }

    /// Lets the program run for as long as it likes.
    #[must_use]
    pub fn without_time_limit(mut self) -> Self {
        self.time_limit = Duration::MAX;
        self
    }

    /// Runs it, and fails if it does. What it prints becomes the test's output.
    pub fn run(self) {
        self.run_answering(|request| panic!("nobody answers the request \"{request}\""));
    }

    /// As [`Self::run`], for a program that makes requests. Also gives what it has printed.
    pub fn run_answering(self, mut answer: impl FnMut(&str)) -> String {
        let mut program = self.start();
        while let Some(request) = program.next_request() {
            answer(&request);
            program.answer("done");
        }
        program.process.stdout()
    }

    /// Starts it, for a caller that answers its requests one by one.
    pub(crate) fn start(self) -> Program {
        let mut command = self.launcher();
        command.args(&self.flags).args(&self.arguments);
        let process = Process::spawn("Java", command);
        Program { java: self, process, start: Instant::now(), handled_bytes: 0 }
    }

    fn launcher(&self) -> Command {
        let Some((set, folder)) = &self.jars else {
            prepare("java/launch", &["--prepare"]);
            return command(e2e_path("java/launch"));
        };
        prepare("reference/reference", &["classpath", set]);
        let mut java = command(e2e_path("reference/reference"));
        java.args(["java", set]).env("EXTRA_CLASSPATH", folder).current_dir(folder);
        if set == Self::NEEDS_JAVA_8 {
            java.env("JAVA", prepare("run", &["tool", "java8"]));
        }
        java
    }
}

/// A Java program that has been started.
pub(crate) struct Program {
    java: Java,
    process: Process,
    start: Instant,
    handled_bytes: usize,
}

impl Program {
    /// Waits for its next request, or with `None` for its end. Fails if the program does.
    pub fn next_request(&mut self) -> Option<String> {
        let Java { arguments, time_limit, .. } = &self.java;
        loop {
            let status = self.process.status();
            for line in self.process.stdout()[self.handled_bytes..].split_inclusive('\n') {
                let Some(text) = line.strip_suffix('\n') else { break };
                self.handled_bytes += line.len();
                match text.strip_prefix(REQUEST_PREFIX) {
                    Some(request) => return Some(request.to_owned()),
                    None => println!("{text}"),
                }
            }
            if let Some(status) = status {
                assert!(status.success(), "{arguments:?} failed: {status}");
                return None;
            }
            assert!(self.start.elapsed() < *time_limit, "{arguments:?} hangs");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Answers its last request.
    pub fn answer(&mut self, line: &str) {
        self.process.send_line(line);
    }
}
