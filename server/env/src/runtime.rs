//! Time, randomness and tasks.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Fuse};
use tokio::sync::oneshot;

use crate::Env;

/// What runs a process. Use it through the methods of [`Env`].
pub trait Runtime: Send + Sync {
    /// The wall clock, in milliseconds since 1970. It may step back.
    fn now_ms(&self) -> i64;
    /// The time since some origin. It never steps back, and runs on while the machine sleeps.
    fn monotonic(&self) -> Duration;
    /// Waits.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
    /// A random number.
    fn random(&self) -> u64;
    /// Runs a future until it ends, or the process does.
    fn spawn(&self, future: BoxFuture<'static, ()>);
    /// A runtime whose tasks do not queue behind those of this one.
    fn urgent(self: Arc<Self>) -> Arc<dyn Runtime>;
    /// A runtime behind whose tasks those of this one do not queue.
    fn background(self: Arc<Self>) -> Arc<dyn Runtime>;
    /// Changes each time that the machine starts.
    fn boot_id(&self) -> u128;
}

/// A running task, and a future of its result. Dropping this cancels the task.
/// A task that ends with its process never gives a result.
#[must_use = "dropping a task cancels it"]
pub struct Task<T>(Fuse<oneshot::Receiver<T>>);

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        match self.0.poll_unpin(context) {
            Poll::Ready(Ok(result)) => Poll::Ready(result),
            Poll::Ready(Err(_)) | Poll::Pending => Poll::Pending,
        }
    }
}

impl Env {
    /// The wall clock, in milliseconds since 1970. It may step back.
    pub fn now_ms(&self) -> i64 {
        self.runtime.now_ms()
    }

    /// The time since some origin. It never steps back.
    pub fn monotonic(&self) -> Duration {
        self.runtime.monotonic()
    }

    /// Waits.
    pub fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.runtime.sleep(duration)
    }

    /// The future's result, or `None` if it takes longer than `limit`.
    pub async fn timeout<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            result = future => Some(result),
            () = async { self.sleep(limit).await } => None,
        }
    }

    /// A random number.
    pub fn random(&self) -> u64 {
        self.runtime.random()
    }

    /// A random number wide enough to be an identity.
    pub fn random_id(&self) -> u128 {
        u128::from(self.random()) << 64 | u128::from(self.random())
    }

    /// Runs a future until it ends, or the process does.
    pub fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(Box::pin(future));
    }

    /// Runs a future until it ends, or the returned task is dropped.
    pub fn task<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> Task<T> {
        let (mut sender, receiver) = oneshot::channel();
        self.spawn(async move {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                result = future => drop(sender.send(result)),
            }
        });
        Task(receiver.fuse())
    }

    /// The same world, but its tasks run on a thread of their own, so that no flood of clients'
    /// calls delays them. It is for what keeps a server alive, and never for long computations.
    pub fn urgent(&self) -> Self {
        Self { runtime: self.runtime.clone().urgent(), ..self.clone() }
    }

    /// The same world, but its tasks run on threads that serve no client. It is for flushes and the
    /// like, which hold a thread for long when they write to the disk or free much memory.
    pub fn background(&self) -> Self {
        Self { runtime: self.runtime.clone().background(), ..self.clone() }
    }

    /// Changes each time that the machine starts, which is when unsynced writes may have been lost.
    pub fn boot_id(&self) -> u128 {
        self.runtime.boot_id()
    }

    /// Lets other tasks run. Long computations call this every fraction of a millisecond.
    pub async fn yield_now(&self) {
        tokio::task::yield_now().await;
    }
}
