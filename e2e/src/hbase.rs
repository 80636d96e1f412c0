//! Apache HBase: the reference for behaviour, and the baseline for speed.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::{Port, Process, Server, Usage, command, e2e_path, prepare, temporary_folder};

/// A running HBase.
pub struct Hbase {
    process: Process,
    zookeeper: Port,
    master: Port,
    _other_port: Port,
    folder: TempDir,
}

impl Hbase {
    /// An HBase for tests, with a 1 GiB heap, that is quick to start and to end procedures.
    pub fn start() -> Self {
        let settings = [
            "hbase.procedure.remote.dispatcher.delay.msec=5",
            "hbase.master.wait.on.regionservers.maxtostart=1",
            // With 2 MiB set aside for each store, many small tables would force flushes.
            "hbase.hregion.memstore.mslab.enabled=false",
            // Compactions are waited for, so they should not be throttled.
            "hbase.regionserver.throughput.controller=\
             org.apache.hadoop.hbase.regionserver.throttle.NoLimitThroughputController",
        ];
        Self::start_with(&["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"], &settings)
    }

    /// An HBase with the given JVM flags and `KEY=VALUE` settings, and otherwise its defaults.
    pub fn start_with(jvm_flags: &[&str], settings: &[&str]) -> Self {
        let mut hbase = Self::launch("serve", jvm_flags, settings);
        hbase.process.wait_until("ready", |process| {
            process.stderr().contains("Master has completed initialization")
        });
        hbase
    }

    /// Nine JVMs: a master and three region servers, ZooKeeper, and HDFS with three DataNodes.
    pub fn start_cluster(jvm_flags: &[&str]) -> Self {
        let mut hbase = Self::launch("serve-cluster", jvm_flags, &[]);
        hbase.process.wait_until("ready", |process| process.stdout().contains("ready"));
        hbase
    }

    fn launch(form: &str, jvm_flags: &[&str], settings: &[&str]) -> Self {
        prepare("reference/reference", &["classpath", "hbase"]);
        let folder = temporary_folder();
        let [zookeeper, master, other_port] = [(); 3].map(|()| Port::reserve());
        let mut command = command(e2e_path("reference/reference"));
        command.arg(form).arg(folder.path()).args(settings);
        command.env("JVM_FLAGS", jvm_flags.join(" "));
        command.env("ZK_PORT", zookeeper.to_string()).env("MASTER_PORT", master.to_string());
        match form {
            "serve" => command.env("REGIONSERVER_PORT", other_port.to_string()),
            _ => command.env("REGIONSERVER_PORT", "0").env("NAMENODE_PORT", other_port.to_string()),
        };
        let process = Process::spawn("HBase", command);
        Self { process, zookeeper, master, _other_port: other_port, folder }
    }

    /// The usage of each JVM of a cluster.
    pub fn cluster_usage(&self) -> Vec<Usage> {
        let files = fs::read_dir(self.folder.path()).expect("a folder").flatten();
        let files =
            files.map(|file| file.path()).filter(|path| path.extension() == Some("pid".as_ref()));
        let ids = files.map(|path| fs::read_to_string(path).expect("a file"));
        ids.map(|id| Usage(id.trim().parse().expect("a process id"))).collect()
    }

    /// Its `hbase.rootdir`.
    pub fn root_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Starts HBase's Thrift server beside it, and waits until that listens.
    pub fn start_thrift(&self, port: &Port) -> Process {
        let mut command = command(e2e_path("reference/reference"));
        command.args(["java", "hbase", "org.apache.hadoop.hbase.thrift.ThriftServer", "start"]);
        command.args(["-b", "127.0.0.1", "-p", &port.to_string()]);
        command.env("EXTRA_CLASSPATH", self.folder.path().join("conf"));
        let mut process = Process::spawn("HBase's Thrift server", command);
        process
            .wait_until("listening", |_| TcpStream::connect(("127.0.0.1", port.number())).is_ok());
        process
    }
}

impl Server for Hbase {
    fn name(&self) -> &'static str {
        "HBase"
    }

    fn zookeeper_address(&self) -> String {
        format!("localhost:{}", self.zookeeper)
    }

    fn master_address(&self) -> String {
        format!("localhost:{}", self.master)
    }

    fn process(&self) -> &Process {
        &self.process
    }
}
