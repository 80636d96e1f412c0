//! HBase's Thrift 1 service, `Hbase`, which happybase speaks.
//!
//! `framing` cuts a connection into messages, and `value` decodes each into a tree. The methods,
//! in `tables`, `reads`, `scans` and `writes`, pick their arguments out of that by field number.

mod clients;
mod framing;
mod reads;
mod scans;
mod tables;
mod value;
mod writes;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ::thrift::protocol::{TMessageIdentifier, TMessageType};
use grampus_client::{Client, Table};
use grampus_door::{Door, Pass, RequestMemory};
use grampus_env::{Connection, Env};
use grampus_hbase_proto::Exception;
use grampus_model::{Error, ErrorKind, Result};
use tokio::sync::OnceCell;

pub use self::clients::Clients;
use self::framing::Messages;
use self::scans::Scanners;
use self::value::{Fields, Value};

/// The methods that declare `IllegalArgument`. In the others it becomes an `IOError`.
const WITH_ILLEGAL_ARGUMENT: [&str; 6] =
    ["createTable", "mutateRow", "atomicIncrement", "scannerGet", "scannerClose", "checkAndPut"];
/// Kinds of Thrift's own `TApplicationException`.
const UNKNOWN_METHOD: i32 = 1;
const PROTOCOL_ERROR: i32 = 7;

/// Why a method has failed.
enum Fault {
    UnknownMethod,
    /// The arguments are wrong, whatever the cluster holds.
    Illegal(String),
    Failed(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a method returns, unless it is `void`.
type Answer = Result<Option<Value>, Fault>;

/// Serves the Thrift service.
pub struct Thrift {
    env: Env,
    clients: Clients,
    memory: Arc<RequestMemory>,
}

/// What one connection's calls share.
struct Session<'a> {
    env: &'a Env,
    client: &'a Client,
    /// When its last delete was acknowledged, on the monotonic clock.
    deleted_at: Option<Duration>,
}

impl Thrift {
    /// For the cluster of `clients`. Requests take their share of `memory` until they are answered.
    pub fn new(env: &Env, clients: Clients, memory: Arc<RequestMemory>) -> Arc<Self> {
        Arc::new(Self { env: env.clone(), clients, memory })
    }

    /// Never returns: drop it to accept no more connections. None is closed for being idle.
    pub async fn serve(self: Arc<Self>, door: impl Into<Door>) {
        let env = self.env.clone();
        let converse = move |stream, pass| self.clone().converse(stream, pass);
        door.into().serve(env, "Thrift", converse).await;
    }

    async fn converse(self: Arc<Self>, stream: Connection, pass: Pass) -> io::Result<()> {
        let memory = pass.admission.is_ok().then(|| self.memory.clone());
        let mut messages = Messages::new(&self.env, stream, memory, pass.outbox.clone());
        let client = OnceCell::new();
        let (mut session, mut scanners) = (None, Scanners::default());
        loop {
            let (mut header, arguments) = match messages.read().await {
                Ok(Some(message)) => message,
                Ok(None) => return Ok(()),
                Err(error) => {
                    let header = TMessageIdentifier::new("", TMessageType::Exception, 0);
                    messages.write(&header, refusal(PROTOCOL_ERROR, error.to_string())).await?;
                    return Err(error);
                }
            };
            let answer = async {
                let user = pass.admission.as_ref().map_err(Error::clone)?.as_deref();
                let client = client.get_or_try_init(|| self.clients.of(user)).await?;
                let session =
                    session.get_or_insert(Session { env: &self.env, client, deleted_at: None });
                session.call(&mut scanners, &header.name, &arguments).await
            };
            let (kind, reply) = reply(&header.name, answer.await);
            // Writing takes as long as the client likes, and gives the call's memory back.
            drop(arguments);
            header.message_type = kind;
            messages.write(&header, reply).await?;
        }
    }
}

/// A result has the returned value as field 0, or else one of the method's exceptions.
fn reply(method: &str, answer: Answer) -> (TMessageType, Value) {
    let has_illegal = WITH_ILLEGAL_ARGUMENT.iter().any(|name| method.starts_with(name));
    let exception = |field, message: String| vec![(field, Value::record([Value::text(message)]))];
    let fields = match answer {
        Ok(value) => value.into_iter().map(|value| (0, value)).collect(),
        Err(Fault::UnknownMethod) => {
            let message = format!("Grampus does not support the Thrift method {method:.100}");
            return (TMessageType::Exception, refusal(UNKNOWN_METHOD, message));
        }
        Err(Fault::Illegal(message)) => exception(if has_illegal { 2 } else { 1 }, message),
        Err(Fault::Failed(error))
            if method == "createTable" && *error.kind() == ErrorKind::TableExists =>
        {
            exception(3, "table name already in use".to_owned())
        }
        // Programs look for the names of HBase's exceptions in this text.
        Err(Fault::Failed(error)) => exception(1, Exception::from(error).text()),
    };
    (TMessageType::Reply, Value::Struct(Fields(fields)))
}

fn refusal(kind: i32, message: String) -> Value {
    Value::record([Value::text(message), Value::Int(kind)])
}

impl Session<'_> {
    async fn call(&mut self, scanners: &mut Scanners, method: &str, arguments: &Fields) -> Answer {
        match method {
            "get" | "getVer" | "getVerTs" => self.get_cells(method, arguments).await,
            _ if method.starts_with("getRow") => self.get_rows(method, arguments).await,
            _ if method.starts_with("scanner") => scanners.call(self, method, arguments).await,
            _ => match self.write(method, arguments).await {
                Err(Fault::UnknownMethod) => self.administer(method, arguments).await,
                answer => answer,
            },
        }
    }

    /// The table that field 1 names, as it does in nearly every call.
    fn table(&self, fields: &Fields) -> Result<Table, Fault> {
        Ok(self.client.table(fields.string(1)?)?)
    }
}
