//! The real world: Linux, through tokio.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod disk;
mod network;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::future::BoxFuture;
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Builder, Handle};

use crate::{Env, Runtime};

/// The most threads of one runtime that wait for the disk. Each keeps some memory of its own.
pub const DISK_THREADS: usize = 64;

impl Env {
    /// This process's view of the real world.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn real() -> Self {
        Self {
            runtime: Arc::new(RealRuntime(Handle::current())),
            disk: Arc::new(disk::RealDisk::default()),
            network: Arc::new(network::RealNetwork),
        }
    }
}

fn start(builder: &mut Builder, name: &str) -> tokio::runtime::Runtime {
    builder.thread_name(name).max_blocking_threads(DISK_THREADS).enable_all();
    builder.build().expect("the process can start a thread")
}

struct RealRuntime(Handle);

impl Runtime for RealRuntime {
    fn now_ms(&self) -> i64 {
        let now = clock_gettime(ClockId::Realtime);
        now.tv_sec * 1000 + now.tv_nsec / 1_000_000
    }

    fn monotonic(&self) -> Duration {
        let now = clock_gettime(ClockId::Boottime);
        Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn random(&self) -> u64 {
        // Identities come from here, and must differ between machines that start alike. These
        // keys are drawn from the kernel once for each thread, and then differ at each call.
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) {
        self.0.spawn(future);
    }

    fn urgent(self: Arc<Self>) -> Arc<dyn Runtime> {
        static URGENT: LazyLock<tokio::runtime::Runtime> =
            LazyLock::new(|| start(Builder::new_multi_thread().worker_threads(1), "urgent"));
        Arc::new(Self(URGENT.handle().clone()))
    }

    fn background(self: Arc<Self>) -> Arc<dyn Runtime> {
        static BACKGROUND: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
            // So clients keep half of the processors, however many flushes begin at once.
            let processors = std::thread::available_parallelism().map_or(1, usize::from);
            start(Builder::new_multi_thread().worker_threads(processors.div_ceil(2)), "background")
        });
        Arc::new(Self(BACKGROUND.handle().clone()))
    }

    fn boot_id(&self) -> u128 {
        let text = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        // Where it cannot be known, any start may have followed a loss of power.
        u128::from_str_radix(&text.trim().replace('-', ""), 16).unwrap_or(self.random().into())
    }
}
