//! A way to an object store that delays each request, as a distant one would, and counts them.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, pipe, splice};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{RwLock, RwLockWriteGuard};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::Instant;

use crate::{Port, block_on};

const BUFFER_BYTES: usize = 256 << 10;

/// Requests, in the two classes that S3 charges for. Deletions are free.
#[derive(Clone, Copy, Debug)]
pub struct Requests {
    /// GET and HEAD of an object.
    pub reads: u64,
    /// PUT, POST and listings.
    pub writes: u64,
}

#[derive(Default)]
struct Shared {
    reads: AtomicU64,
    writes: AtomicU64,
    /// What one connection takes to the store, or 0 for no limit.
    upload_bytes_per_second: AtomicU64,
    /// Whoever writes to this holds up all requests.
    gate: RwLock<()>,
}

/// A proxy for HTTP/1 on loopback.
pub struct SlowLink {
    pub port: Port,
    shared: Arc<Shared>,
    acceptor: JoinHandle<()>,
}

impl SlowLink {
    pub fn to(store: &Port, delay: Duration) -> Self {
        let (port, store, shared) = (Port::reserve(), store.number(), Arc::<Shared>::default());
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())));
        let (listener, counted) = (listener.expect("a reserved port is free"), shared.clone());
        let accept = async move {
            let mut relays = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                relays.spawn(relay(client, store, delay, counted.clone()));
            }
        };
        #[allow(clippy::async_yields_async, reason = "the task is to run in the background")]
        let acceptor = block_on(async { tokio::spawn(accept) });
        Self { port, shared, acceptor }
    }

    pub fn requests(&self) -> Requests {
        let Shared { reads, writes, .. } = &*self.shared;
        Requests { reads: reads.load(Relaxed), writes: writes.load(Relaxed) }
    }

    /// Slows down what each connection takes to the store.
    pub fn limit_uploads(&self, bytes_per_second: Option<u64>) {
        self.shared.upload_bytes_per_second.store(bytes_per_second.unwrap_or(0), Relaxed);
    }

    /// Lets no new request through until the result is dropped.
    pub fn hold(&self) -> RwLockWriteGuard<'_, ()> {
        self.shared.gate.blocking_write()
    }
}

impl Drop for SlowLink {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

/// The two sides take turns, so a request begins with the client's first bytes after an answer.
async fn relay(
    mut client: TcpStream,
    store: u16,
    delay: Duration,
    shared: Arc<Shared>,
) -> io::Result<()> {
    let mut store = TcpStream::connect((Ipv4Addr::LOCALHOST, store)).await?;
    client.set_nodelay(true).and(store.set_nodelay(true))?;
    // Answers pass through a pipe uncopied, since the proxy shares its cores with what it measures.
    let (outlet, inlet) = pipe()?;
    _ = fcntl_setpipe_size(&inlet, BUFFER_BYTES);
    let mut request = Vec::with_capacity(BUFFER_BYTES);
    let (mut is_answered, mut sent_until) = (true, Instant::now());
    loop {
        let mut answer_bytes = tokio::select! {
            bytes = client.read_buf(&mut request) => bytes.map(|_| 0)?,
            bytes = store.async_io(Interest::READABLE, || pass(&store, &inlet)) => bytes?,
        };
        if answer_bytes == 0 && request.is_empty() {
            return Ok(());
        }
        if is_answered && !request.is_empty() {
            shared.count(&request);
            drop(shared.gate.read().await);
            tokio::time::sleep(delay).await;
            sent_until = Instant::now();
        }
        is_answered = request.is_empty();
        if let rate @ 1.. = shared.upload_bytes_per_second.load(Relaxed) {
            sent_until += Duration::from_secs_f64(request.len() as f64 / rate as f64);
            tokio::time::sleep_until(sent_until).await;
        }
        store.write_all(&request).await?;
        request.clear();
        while answer_bytes > 0 {
            answer_bytes -= client.async_io(Interest::WRITABLE, || pass(&outlet, &client)).await?;
        }
    }
}

fn pass(from: impl AsFd, to: impl AsFd) -> io::Result<usize> {
    Ok(splice(from, None, to, None, BUFFER_BYTES, SpliceFlags::NONBLOCK)?)
}

impl Shared {
    fn count(&self, request: &[u8]) {
        let mut words = request.split(|byte| *byte == b' ');
        // Only a listing is a GET with a query.
        let count = match (words.next(), words.next().is_some_and(|path| path.contains(&b'?'))) {
            (Some(b"DELETE"), _) => return,
            (Some(b"GET" | b"HEAD"), false) => &self.reads,
            _ => &self.writes,
        };
        count.fetch_add(1, Relaxed);
    }
}
