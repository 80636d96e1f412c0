//! A way to an object store that delays each request, as a distant one would, and counts them.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{RwLock, RwLockWriteGuard};
use tokio::task::{JoinHandle, JoinSet};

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
    let [mut request, mut answer] = [(); 2].map(|()| Vec::with_capacity(BUFFER_BYTES));
    let mut is_answered = true;
    loop {
        let bytes = tokio::select! {
            bytes = client.read_buf(&mut request) => bytes?,
            bytes = store.read_buf(&mut answer) => bytes?,
        };
        if bytes == 0 {
            return Ok(());
        }
        if is_answered && !request.is_empty() {
            shared.count(&request);
            drop(shared.gate.read().await);
            tokio::time::sleep(delay).await;
        }
        is_answered = request.is_empty();
        store.write_all(&request).await?;
        client.write_all(&answer).await?;
        request.clear();
        answer.clear();
    }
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
