//! The real process's limits and signals. Only `main` needs these, so they are not simulated.

#![allow(clippy::disallowed_methods)]

use std::fs::read_to_string;
use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

/// The machine's memory, or the limit of this process's control group if that is lower.
pub fn memory_bytes() -> u64 {
    let machine = rustix::system::sysinfo();
    let machine_bytes = machine.totalram * u64::from(machine.mem_unit);
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    groups.lines().filter_map(group_limit_bytes).fold(machine_bytes, u64::min)
}

/// The lowest limit on the group that a line of `/proc/self/cgroup` names, or on one above it.
fn group_limit_bytes(line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (root, file) = match controllers {
        "" => ("/sys/fs/cgroup", "memory.max"),
        "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group| read_to_string(Path::new(root).join(group).join(file)).ok();
    Path::new(group).ancestors().filter_map(|group| limit(group)?.trim().parse().ok()).min()
}

/// Waits for SIGTERM or SIGINT. From this call on, neither ends the process by itself.
///
/// # Panics
/// Outside a tokio runtime.
pub fn terminated() -> impl Future<Output = ()> + Send + 'static {
    let [mut terminate, mut interrupt] = [SignalKind::terminate(), SignalKind::interrupt()]
        .map(|kind| signal(kind).expect("any process may handle these signals"));
    async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Lets the process have as many files and connections open as the system allows it.
pub fn raise_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// Says whether memory that the process touches from now on may come in pages of 2 MiB.
pub fn allow_huge_pages(is_allowed: bool) {
    // It is only advice, which a sandbox may refuse.
    _ = rustix::thread::disable_transparent_huge_pages(!is_allowed);
}

/// The text of a small file that configures the process, which may be on a read-only volume.
pub fn read_setting(path: &Path) -> std::io::Result<String> {
    read_to_string(path).map_err(crate::disk::name_path(path))
}
