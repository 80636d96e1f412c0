//! Accepts the connections of one port.

use std::fmt::Display;
use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use grampus_env::{Connection, Env, Listener};
use grampus_model::{Error, ErrorKind};
use grampus_tls::{Certified, Tls};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::Semaphore;

use crate::pass::unauthenticated;
use crate::{Demand, Outbox, Pass, Replies};

/// The protocol that logs its own refusals, for each request, since it answers probes from anybody.
pub const HTTP: &str = "HTTP";
/// How many connections a port serves by default.
pub const MAX_CONNECTIONS: usize = 10_000;
/// How many more are being told that they are too many. Any beyond those are just closed.
const MAX_REFUSED: usize = 256;
/// For a handshake, and for all the life of a connection that is refused.
const PATIENCE: Duration = Duration::from_secs(10);
/// No request of any of our protocols starts with this byte.
const TLS_HANDSHAKE: u8 = 0x16;

/// A port, and what it demands.
pub struct Door {
    listener: Box<dyn Listener>,
    tls: Option<Tls>,
    demand: Demand,
    max_connections: usize,
    replies: Option<Arc<Replies>>,
}

/// A port that is open to all, without TLS.
impl From<Box<dyn Listener>> for Door {
    fn from(listener: Box<dyn Listener>) -> Self {
        Self::new(listener, None, Demand::Nothing, MAX_CONNECTIONS)
    }
}

impl Door {
    /// Without `tls`, no caller can meet any demand.
    pub fn new(
        listener: Box<dyn Listener>,
        tls: Option<Tls>,
        demand: Demand,
        max_connections: usize,
    ) -> Self {
        Self { listener, tls, demand, max_connections, replies: None }
    }

    /// The same, with its connections' replies among these.
    #[must_use]
    pub fn with_replies(self, replies: Arc<Replies>) -> Self {
        Self { replies: Some(replies), ..self }
    }

    /// Its number.
    pub fn port(&self) -> u16 {
        self.listener.address().port()
    }

    /// Runs `serve` for each connection, in a task of its own. It never returns: drop it to accept
    /// no more connections.
    pub async fn serve<Serving: Future<Output = io::Result<()>> + Send>(
        self,
        env: Env,
        protocol: &'static str,
        serve: impl Fn(Connection, Pass) -> Serving + Clone + Send + 'static,
    ) {
        let Self { mut listener, tls, demand, max_connections, replies } = self;
        let [places, spare] = [max_connections, MAX_REFUSED].map(Semaphore::new).map(Arc::new);
        let porter = Porter { env: env.clone(), protocol, tls, demand, replies };
        loop {
            let (stream, client) = listener.accept().await;
            let (place, crowding) = match places.clone().try_acquire_owned() {
                Ok(place) => (Ok(place), None),
                Err(_) => (spare.clone().try_acquire_owned(), Some(too_many(max_connections))),
            };
            let Ok(place) = place else { continue };
            let (porter, serve) = (porter.clone(), serve.clone());
            env.spawn(async move {
                if let Err(error) = porter.attend(stream, client, crowding, serve).await {
                    tracing::debug!(protocol, %client, %error, "a connection broke off");
                }
                drop(place);
            });
        }
    }
}

fn too_many(limit: usize) -> Error {
    Error::new(ErrorKind::Overloaded, format!("this port is at its limit of {limit} connections"))
}

#[derive(Clone)]
struct Porter {
    env: Env,
    protocol: &'static str,
    tls: Option<Tls>,
    demand: Demand,
    replies: Option<Arc<Replies>>,
}

/// What a connection has turned out to be.
enum Opened {
    Plain,
    Encrypted(Option<Certified>),
}

impl Porter {
    async fn attend<Serving: Future<Output = io::Result<()>>>(
        &self,
        stream: Connection,
        client: SocketAddr,
        crowding: Option<Error>,
        serve: impl Fn(Connection, Pass) -> Serving,
    ) -> io::Result<()> {
        let may_idle = self.demand == Demand::Nothing && crowding.is_none();
        let (stream, opened) = Box::pin(self.open(stream, client, may_idle)).await?;
        let (shown, expires) = match opened {
            Opened::Plain if self.demand == Demand::Nothing => (Ok(None), None),
            Opened::Plain => (Err(unauthenticated("this port of Grampus needs TLS")), None),
            Opened::Encrypted(Some(Certified { identity, validity, .. })) => {
                let is_server = identity.as_ref().is_ok_and(|identity| identity.is_server());
                let identity = match identity {
                    Err(_) if self.demand < Demand::User => Ok(None),
                    identity => identity.map(Some).map_err(|it| unauthenticated(it.message())),
                };
                (identity, Some(validity.end).filter(|_| !is_server))
            }
            Opened::Encrypted(None) => (Ok(None), None),
        };
        let outbox = Outbox::new(self.replies.clone());
        let pass = Pass::new(self.demand, crowding.map_or(shown, Err), outbox.clone());
        let time_left = match &pass.admission {
            Ok(_) => expires.map(|end| end - self.env.now_ms() / 1000),
            Err(error) => {
                if self.protocol != HTTP {
                    self.audit(client, error);
                }
                Some(PATIENCE.as_secs().cast_signed())
            }
        };
        let expiry = async {
            let Some(seconds) = time_left else { return pending().await };
            self.env.sleep(Duration::from_secs(seconds.try_into().unwrap_or(0))).await;
        };
        tokio::select! {
            biased;
            result = serve(stream, pass) => result,
            () = expiry => timed_out(),
            () = outbox.evicted() => {
                tracing::warn!("closing the connection from {client}, which is slow to read replies");
                timed_out()
            }
        }
    }

    async fn open(
        &self,
        stream: Connection,
        client: SocketAddr,
        may_idle: bool,
    ) -> io::Result<(Connection, Opened)> {
        let Some(tls) = &self.tls else { return Ok((stream, Opened::Plain)) };
        // Any larger read passes this buffer by.
        let mut stream = BufReader::with_capacity(1, stream);
        let peek = async { Ok(stream.fill_buf().await?.first().copied()) };
        let first = match may_idle {
            true => peek.await,
            false => self.env.timeout(PATIENCE, peek).await.unwrap_or_else(timed_out),
        };
        if first?.ok_or(io::ErrorKind::UnexpectedEof)? != TLS_HANDSHAKE {
            return Ok((Box::new(stream), Opened::Plain));
        }
        let accepted = self.env.timeout(PATIENCE, tls.accept(stream)).await;
        let accepted = accepted.unwrap_or_else(timed_out);
        let (stream, certified) = accepted.inspect_err(|error| self.audit(client, error))?;
        Ok((Box::new(stream), Opened::Encrypted(certified)))
    }

    fn audit(&self, client: SocketAddr, cause: &dyn Display) {
        audit_refusal(&format!("{} from {client}", self.protocol), cause);
    }
}

/// Logs that somebody has not been let in.
pub fn audit_refusal(subject: &str, cause: &dyn Display) {
    grampus_env::telemetry::audit("client", "Connect", "", subject, &format!("Refused: {cause}"));
}

fn timed_out<T>() -> io::Result<T> {
    Err(io::ErrorKind::TimedOut.into())
}
