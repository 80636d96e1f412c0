//! What a running process has used of the machine, from `/proc`.

use std::fs;
use std::time::Duration;

/// The usage of the process with this id.
#[derive(Clone, Copy, Debug)]
pub struct Usage(pub u32);

impl Usage {
    /// The most memory that it has had resident.
    pub fn peak_memory_bytes(self) -> u64 {
        self.field("status", "VmHWM:") << 10
    }

    /// The memory that it has resident now.
    pub fn memory_bytes(self) -> u64 {
        self.field("status", "VmRSS:") << 10
    }

    /// What it has written to files, whether or not that has reached the disk.
    pub fn written_bytes(self) -> u64 {
        self.field("io", "write_bytes:")
    }

    /// How many files and sockets it has open.
    pub fn descriptors(self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.0)).expect("a process").count()
    }

    /// The user and system time of all its threads.
    pub fn cpu_time(self) -> Duration {
        let stat = self.read("stat");
        // The name, in brackets, may hold spaces. The two times are the 12th and 13th after it.
        let (_, fields) = stat.rsplit_once(')').expect("a name in brackets");
        let times = fields.split_whitespace().skip(11).take(2);
        let ticks: u64 = times.map(|ticks| ticks.parse::<u64>().expect("a count of ticks")).sum();
        Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
    }

    fn field(self, file: &str, label: &str) -> u64 {
        let text = self.read(file);
        let line = text.lines().find_map(|line| line.strip_prefix(label));
        line.and_then(|line| line.split_whitespace().next()?.parse().ok()).expect("a number")
    }

    fn read(self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.0))
            .unwrap_or_else(|error| panic!("process {} is gone: {error}", self.0))
    }
}
