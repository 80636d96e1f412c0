//! The `grampus` binary: the process, its signals, and what it prints.

mod greeting;
mod telemetry;

use std::future::pending;
use std::io::Write;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use grampus_catalog::read_inventory;
use grampus_cli::{
    Arguments, Command, Gateway, LogFormat, MasterProcess, MasterProcessOptions,
    RegionServerProcess, RegionServerProcessOptions, Standalone, StandaloneOptions,
};
use grampus_env::{BucketError, DISK_THREADS, Env, process};
use grampus_master::Adoption;
use grampus_model::{Error, Result};
use grampus_regionserver::RegionServerOptions;

use self::telemetry::Telemetry;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long handing over and the last flush may take, as when the bucket is out of reach.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(120);
/// Huge pages make a large cache quicker to search, and waste some tens of MiB. They are used if
/// the MemStores, and so the cache, may take this much.
const HUGE_PAGES_FROM_BYTES: u64 = 512 << 20;
/// What is logged unless `RUST_LOG` says otherwise. The kube client repeats our own warnings.
const STANDALONE_LOG: &str = "warn,audit=info";
const CLUSTER_LOG: &str = "warn,audit=info,grampus=info,kube_client=off";
/// What an unclean stop means, for a server with a log, for a master and for a gateway.
const UNFLUSHED: &str = "keep the data directory, as its log may hold unflushed writes";
const UNRELEASED: &str = "a standby takes over when the Lease expires";
const HARMLESS: &str = "nothing is lost";
/// How a server of a cluster tells its supervisor what the user must correct. Operators of other
/// releases read these codes, so they never change.
const EXIT_CODES: [(&str, u8); 3] =
    [(BucketError::ACCESS_DENIED, 10), (BucketError::NO_BUCKET, 11), (Adoption::ADVICE, 12)];

fn main() -> ExitCode {
    process::allow_huge_pages(false);
    let Arguments { command, log_format } = Arguments::parse();
    let is_in_cluster = matches!(command, Command::Master(_) | Command::RegionServer(_));
    // A task that panics leaves its state half changed. Only a restart from the log is safe.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    match run(command, log_format, if is_in_cluster { CLUSTER_LOG } else { STANDALONE_LOG }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            match log_format == LogFormat::Json && tracing::dispatcher::has_been_set() {
                true => tracing::error!("{error}"),
                false => _ = writeln!(std::io::stderr(), "grampus: {error}"),
            }
            let is_cause = |(cause, _): &&(&str, u8)| error.message().contains(cause);
            let known = EXIT_CODES.iter().find(is_cause).filter(|_| is_in_cluster);
            known.map_or(ExitCode::FAILURE, |(_, code)| ExitCode::from(*code))
        }
    }
}

#[allow(clippy::disallowed_methods, reason = "the real environment runs on this runtime")]
fn run(command: Command, log_format: LogFormat, log_filter: &str) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(DISK_THREADS)
        .enable_all()
        .build()
        .map_err(|error| Error::unavailable(format!("cannot start threads: {error}")))?;
    // Urgent tasks run until the process ends, and would panic on a timer that has shut down.
    let runtime = Box::leak(Box::new(runtime));
    let _entered = runtime.enter();
    let is_server =
        !matches!(command, Command::Tool(_) | Command::FileTool(_) | Command::Completions { .. });
    let telemetry = is_server.then(|| Telemetry::start(log_format, log_filter)).transpose()?;
    let result = runtime.block_on(execute(command));
    telemetry.into_iter().for_each(Telemetry::finish);
    result
}

async fn execute(command: Command) -> Result<()> {
    let env = &Env::real();
    process::raise_file_limit();
    match command {
        Command::Standalone(arguments) => {
            let options = StandaloneOptions::new(arguments.clone(), process::memory_bytes());
            choose_page_size(&options.region_server);
            let greet = |server: &Standalone| greeting::standalone(&arguments, server);
            let start = Standalone::start(env, options);
            serve(env, start, greet, Standalone::failed, Standalone::shut_down, UNFLUSHED).await
        }
        Command::Master(arguments) => {
            use MasterProcess as Process;
            let greet = |server: &Process| greeting::master(&server.arguments);
            let start = Process::start(env, MasterProcessOptions::new(arguments));
            serve(env, start, greet, Process::failed, Process::shut_down, UNRELEASED).await
        }
        Command::RegionServer(arguments) => {
            use RegionServerProcess as Process;
            let options = RegionServerProcessOptions::new(arguments, process::memory_bytes());
            choose_page_size(&options.region_server);
            let greet = |server: &Process| greeting::region_server(&server.arguments);
            let start = Process::start(env, options);
            serve(env, start, greet, Process::failed, Process::shut_down, UNFLUSHED).await
        }
        Command::Gateway(arguments) => {
            let greet = |gateway: &Gateway| greeting::gateway(&gateway.arguments);
            let (never_fails, just_stops) = (async |_: &_| pending().await, async |_: &_| Ok(()));
            serve(env, Gateway::start(env, arguments), greet, never_fails, just_stops, HARMLESS)
                .await
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "grampus", &mut script);
            grampus_tools::print(&mut std::io::stdout(), &String::from_utf8_lossy(&script))
        }
        Command::Tool(tool) => grampus_tools::run(tool).await,
        Command::FileTool(tool) => tool.run(read_inventory, &mut std::io::stdout()).await,
    }
}

fn choose_page_size(options: &RegionServerOptions) {
    process::allow_huge_pages(options.memstore_bytes >= HUGE_PAGES_FROM_BYTES);
}

/// Runs a server until it fails or a signal stops it. `consequence` is that of an unclean stop.
async fn serve<Server>(
    env: &Env,
    start: impl Future<Output = Result<Server>>,
    greet: impl FnOnce(&Server) -> String,
    failed: impl AsyncFnOnce(&Server) -> Error,
    shut_down: impl AsyncFnOnce(&Server) -> Result<()>,
    consequence: &str,
) -> Result<()> {
    let unclean = |cause: &str| Err(Error::unavailable(format!("{consequence}: {cause}")));
    let mut terminated = pin!(process::terminated());
    let server = tokio::select! {
        server = start => server?,
        () = &mut terminated => return unclean("the server was stopped before it was ready"),
    };
    // A server goes on when nobody reads its output.
    _ = std::io::stdout().write_all(greet(&server).as_bytes());
    tokio::select! {
        error = failed(&server) => return Err(error),
        () = terminated => {}
    }
    tokio::select! {
        result = shut_down(&server) => result.or_else(|error| unclean(error.message())),
        () = process::terminated() => unclean("a second signal came"),
        () = env.sleep(SHUTDOWN_LIMIT) => unclean(&format!("stopping took over {SHUTDOWN_LIMIT:?}")),
    }
}
