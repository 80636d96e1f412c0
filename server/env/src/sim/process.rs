//! One process on a simulated machine: its tasks, and its view of time.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, Waker};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::machine::Hardware;
use crate::Runtime;

#[derive(Default)]
struct Pause {
    is_on: AtomicBool,
    /// The tasks that would have run.
    due: Mutex<Vec<Waker>>,
}

pub(super) struct Process {
    pub hardware: Arc<Hardware>,
    runtime: Handle,
    is_alive: AtomicBool,
    pause: Arc<Pause>,
    tasks: Mutex<Vec<AbortHandle>>,
}

impl Process {
    pub fn start(hardware: &Arc<Hardware>) -> Arc<Self> {
        Arc::new(Self {
            hardware: hardware.clone(),
            runtime: Handle::current(),
            is_alive: AtomicBool::new(true),
            pause: Arc::default(),
            tasks: Mutex::default(),
        })
    }

    pub fn end(&self) {
        self.is_alive.store(false, Relaxed);
        std::mem::take(&mut *self.tasks.lock()).iter().for_each(AbortHandle::abort);
        self.pause.due.lock().clear();
    }

    /// Destructors run after a kill, and tests may hold on to things. Neither may have an effect.
    pub fn check_alive(&self) -> io::Result<()> {
        match self.is_alive.load(Relaxed) {
            true => Ok(()),
            false => Err(io::Error::other("the process has ended")),
        }
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_on.load(Relaxed)
    }

    pub fn pause(&self) {
        self.pause.is_on.store(true, Relaxed);
    }

    /// All that fell due runs in a seeded order, so a client's call may overtake a timer.
    pub fn resume(&self) {
        self.pause.is_on.store(false, Relaxed);
        let mut due = std::mem::take(&mut *self.pause.due.lock());
        while !due.is_empty() {
            due.swap_remove(self.hardware.universe.random(0..due.len() as u64) as usize).wake();
        }
    }
}

impl Runtime for Process {
    fn now_ms(&self) -> i64 {
        self.hardware.clock.lock().wall_ms(self.hardware.universe.elapsed())
    }

    fn monotonic(&self) -> Duration {
        self.hardware.monotonic()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let hardware = self.hardware.clone();
        let end = hardware.monotonic().saturating_add(duration);
        Box::pin(async move {
            // The clock may slow down meanwhile, and still no sleep ends early.
            let mut left = end.saturating_sub(hardware.monotonic());
            loop {
                let length = hardware.clock.lock().true_length(left);
                tokio::time::sleep(length).await;
                left = end.saturating_sub(hardware.monotonic());
                if left.is_zero() {
                    return;
                }
            }
        })
    }

    fn random(&self) -> u64 {
        self.hardware.universe.random(..)
    }

    fn urgent(self: Arc<Self>) -> Arc<dyn Runtime> {
        self
    }

    fn background(self: Arc<Self>) -> Arc<dyn Runtime> {
        self
    }

    fn boot_id(&self) -> u128 {
        self.hardware.boots.load(Relaxed).into()
    }

    fn spawn(&self, mut future: BoxFuture<'static, ()>) {
        if self.check_alive().is_err() {
            return;
        }
        let (hardware, pause) = (self.hardware.clone(), self.pause.clone());
        let task = self.runtime.spawn(std::future::poll_fn(move |context| {
            if pause.is_on.load(Relaxed) {
                pause.due.lock().push(context.waker().clone());
                return Poll::Pending;
            }
            let _in_machine = hardware.span.enter();
            catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(context))).unwrap_or_else(
                |panic| {
                    hardware.universe.report_panic(panic);
                    Poll::Ready(())
                },
            )
        }));
        let mut tasks = self.tasks.lock();
        if tasks.len() == tasks.capacity() {
            tasks.retain(|task| !task.is_finished());
            // Without room to spare, each further spawn might look at all tasks again.
            let count = tasks.len();
            tasks.reserve(count);
        }
        tasks.push(task.abort_handle());
    }
}
