//! A real MinIO on loopback, with one bucket.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Port, Process, command, isolated_command, prepare, temporary_folder};

const USER: &str = "grampus-test";
const PASSWORD: &str = "grampus-test-password";

/// A running MinIO.
pub struct Minio {
    process: Process,
    port: Port,
    folder: TempDir,
}

impl Minio {
    /// The bucket that it starts with.
    pub const BUCKET: &str = "grampus";

    /// Starts it, and waits until it is ready.
    pub fn start() -> Self {
        let folder = temporary_folder();
        let data = folder.path().join("data");
        fs::create_dir_all(data.join(Self::BUCKET)).expect("a folder for the bucket");
        let port = Port::reserve();
        let mut command = command(prepare("run", &["tool", "minio"]));
        command.arg("--certs-dir").arg(folder.path().join("certs"));
        command.args(["server", "--address", &format!("127.0.0.1:{port}")]).arg(data);
        command.envs([
            ("MINIO_ROOT_USER", USER),
            ("MINIO_ROOT_PASSWORD", PASSWORD),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
            ("MINIO_PROMETHEUS_AUTH_TYPE", "public"),
        ]);
        let mut process = Process::spawn("MinIO", command);
        process.wait_until("ready", |_| port.http_status("/minio/health/cluster") == Some(200));
        Self { process, port, folder }
    }

    /// The folder of the bucket, in which each object is a folder named after its key.
    pub fn bucket_folder(&self) -> PathBuf {
        self.folder.path().join("data").join(Self::BUCKET)
    }

    /// Its process.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The port that it listens on.
    pub fn port(&self) -> &Port {
        &self.port
    }

    /// Sends it a signal, such as one that freezes it.
    pub fn signal(&mut self, signal: rustix::process::Signal) {
        self.process.signal(signal);
    }

    /// Copies a file into the bucket.
    pub fn upload(&self, file: &Path, key: &str) {
        curl(&self.port, key, &["--upload-file".as_ref(), file.as_os_str()]);
    }

    /// Fetches an object `times` times, so many at once, from a port that leads to it.
    pub fn download(port: &Port, key: &str, times: u64, at_once: u32) {
        let at_once = at_once.to_string();
        let arguments = ["--parallel", "--parallel-immediate", "--parallel-max", &at_once];
        let arguments = [&arguments[..], &["--output", "/dev/null"]].concat();
        // To curl this is a list of addresses, whose fragments it does not send.
        curl(port, &format!("{key}#[1-{times}]"), &arguments);
    }

    /// How many S3 requests it has answered, by their kind, such as `GetObject`.
    pub fn requests(&self) -> BTreeMap<String, u64> {
        let metrics = self.port.http_get("/minio/metrics/v3/api/requests").expect("metrics");
        let count = |line: &str| {
            let (labels, count) =
                line.strip_prefix("minio_api_requests_total{")?.split_once("} ")?;
            let (kind, _) = labels.split_once("name=\"")?.1.split_once('"')?;
            Some((kind.to_owned(), count.parse::<f64>().expect("a count") as u64))
        };
        metrics.lines().filter_map(count).collect()
    }

    /// The `AWS_*` variables that lead a client to it.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        Self::variables_for(&self.port)
    }

    /// The same for a port that leads to it.
    pub fn variables_for(port: &Port) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")),
            ("AWS_ALLOW_HTTP", "true".to_owned()),
            ("AWS_REGION", "us-east-1".to_owned()),
            ("AWS_ACCESS_KEY_ID", USER.to_owned()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.to_owned()),
        ]
    }
}

fn curl(port: &Port, key: &str, arguments: &[impl AsRef<OsStr>]) {
    let mut curl = isolated_command("curl");
    curl.args(["--fail-with-body", "--fail-early", "--silent"]);
    curl.args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &format!("{USER}:{PASSWORD}")]);
    curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]).args(arguments);
    curl.arg(format!("http://127.0.0.1:{port}/{}/{key}", Minio::BUCKET));
    let mut curl = Process::spawn("curl", curl);
    assert!(curl.wait().success(), "{}", curl.stdout());
}
