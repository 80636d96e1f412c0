//! The standalone server that inputs are sent to. It is replaced before they have worn it down.

use std::cell::RefCell;
use std::time::Duration;

use clap::Parser;
use grampus_catalog::read_inventory;
use grampus_cli::{Arguments, Command, Standalone, StandaloneOptions};
use grampus_client::{Client, FamilySchema, Put, RegionId, TableSchema};
use grampus_env::Env;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

const INPUTS_PER_SERVER: usize = 500;
/// An input may rightly make a call wait, as for a table that it has disabled.
const PATIENCE: Duration = Duration::from_secs(if cfg!(fuzzing) { 1 } else { 60 });
const PORTS: [&str; 6] = ["zookeeper", "master", "regionserver", "thrift", "grpc", "http"];

/// It has a table `t` with the families `f` and `g`, and rows in a file and in memory.
pub(crate) struct Server {
    pub standalone: Standalone,
    pub region: RegionId,
    pub folder: TempDir,
}

thread_local! {
    /// With the number of inputs that it has had.
    static RUNNING: RefCell<Option<(Runtime, Server, usize)>> = const { RefCell::new(None) };
}

/// Runs `work` against the server, and gives false if that takes too long.
pub(crate) fn with_server(work: impl AsyncFnOnce(&Server) -> bool) -> bool {
    RUNNING.with_borrow_mut(|running| {
        running.take_if(|(.., inputs)| *inputs >= INPUTS_PER_SERVER);
        let (runtime, server, inputs) = running.get_or_insert_with(|| {
            let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
            let server = runtime.block_on(Server::start()).expect("a server");
            (runtime, server, 0)
        });
        *inputs += 1;
        let answer = runtime.block_on(async { tokio::time::timeout(PATIENCE, work(server)).await });
        answer.inspect_err(|_| *inputs = INPUTS_PER_SERVER).unwrap_or(false)
    })
}

/// Stops this thread's server, if it has one.
pub fn stop_server() {
    RUNNING.take();
}

impl Server {
    async fn start() -> grampus_model::Result<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        let path = folder.path().display();
        let mut words = ["grampus", "standalone", "--wal-sync=never"].map(String::from).to_vec();
        words.extend([format!("--data-dir={path}/data"), format!("--bulk-load-from={path}")]);
        words.extend(PORTS.map(|port| format!("--{port}-port=0")));
        let Command::Standalone(arguments) = Arguments::parse_from(words).command else {
            unreachable!("the command line names another command");
        };
        let options = StandaloneOptions::new(arguments, 1 << 30);
        let standalone = Standalone::start(&Env::real(), options).await?;
        let client = Client::connect(format!("127.0.0.1:{}", standalone.ports.grpc)).await?;
        let families = ["f", "g"].map(|name| FamilySchema::new(name).with("VERSIONS", 3));
        client.admin().create_table(TableSchema::new("t".parse()?, families)).await?;
        let region = client.admin().regions("t").await?[0].info.id();
        for (row, value) in [("a", "1"), ("ab", "text"), ("b", "\0\0\0\0\0\0\0\x07"), ("a", "2")] {
            if value == "2" {
                client.admin().flush_region(region).await?;
            }
            let put = Put::new(row).column("f", "q", value).column("g", row, value);
            client.table("t")?.put(put).await?;
        }
        Ok(Self { standalone, region, folder })
    }

    /// Runs `grampus COMMAND…` against it, and says whether that succeeds.
    pub async fn run_tool(&self, command: &[&str]) -> bool {
        let cluster = format!("--cluster=127.0.0.1:{}", self.standalone.ports.grpc);
        let line = Arguments::try_parse_from([&["grampus"], command, &[&cluster]].concat());
        let output = &mut std::io::sink();
        match line.map(|line| line.command) {
            Ok(Command::Tool(tool)) => grampus_tools::run_with_output(tool, output).await.is_ok(),
            Ok(Command::FileTool(tool)) => tool.run(read_inventory, output).await.is_ok(),
            _ => false,
        }
    }
}

/// Sends bytes on a new connection, and gives all that comes back.
pub(crate) async fn exchange(port: u16, bytes: &[u8]) -> Vec<u8> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await.expect("the server listens");
    let ((mut reader, mut writer), mut answer) = (stream.into_split(), Vec::new());
    let send = async move { writer.write_all(bytes).await };
    _ = tokio::join!(send, reader.read_to_end(&mut answer));
    answer
}

/// Bytes after their length.
pub(crate) fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub(crate) fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}
