//! The calls between servers, over gRPC: for each trait of the model's `cluster` module, a
//! service that passes calls on to it, and a [`Remote`] that makes them.
//!
//! Only a peer's own answer can be final. Whatever else goes wrong, such as another cluster's
//! server at a known address, leaves the outcome open and is a retryable error.

mod activity;
mod appends;
mod common;
mod coordinator;
mod log_host;
mod region_host;

use std::sync::Arc;

use grampus_model::cluster::{Address, ClusterId, Coordinator, LogHost, RegionHost};
use grampus_model::{Error, Result, join_address};
use tonic::body::Body;
use tonic::codegen::http;
use tonic::metadata::MetadataValue;
use tonic::service::Routes;
use tonic::{Request, Response, Status};
use tower::util::BoxCloneSyncService;

use crate::convert::{error_from_status, error_to_status};
use crate::internal::v1::peer::coordinator_server::CoordinatorServer;
use crate::internal::v1::peer::log_host_server::LogHostServer;
use crate::internal::v1::peer::region_host_server::RegionHostServer;

const CLUSTER_HEADER: &str = "grampus-cluster-bin";
/// Room for the largest entry of a log, with a batch around it.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// Sends a request to the server that its URI names.
pub type Transport = BoxCloneSyncService<http::Request<Body>, http::Response<Body>, Status>;

/// Gives this server's cluster, once it knows that.
pub type OwnCluster = Arc<dyn Fn() -> Option<ClusterId> + Send + Sync>;

/// What a master serves on its peer port.
pub fn master_router(cluster: OwnCluster, coordinator: Arc<dyn Coordinator>) -> axum::Router {
    let service = CoordinatorServer::new(Served { cluster, target: coordinator });
    Routes::new(service.max_decoding_message_size(MAX_MESSAGE_BYTES)).prepare().into_axum_router()
}

/// What a region server serves on its peer port.
pub fn region_server_router(
    cluster: OwnCluster,
    regions: Arc<dyn RegionHost>,
    logs: Arc<dyn LogHost>,
) -> axum::Router {
    let regions = RegionHostServer::new(Served { cluster: cluster.clone(), target: regions });
    let logs = LogHostServer::new(Served { cluster, target: logs });
    Routes::new(regions.max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(logs.max_decoding_message_size(MAX_MESSAGE_BYTES))
        .prepare()
        .into_axum_router()
}

type Reply<T> = Result<Response<T>, Status>;

/// One of this server's traits, as a service.
struct Served<T: ?Sized> {
    cluster: OwnCluster,
    target: Arc<T>,
}

impl<T: ?Sized> Served<T> {
    /// The one way in: checks who calls, and replies with what `answer` makes of the message.
    async fn serve<Message, Answer, Call: Future<Output = Result<Answer>>>(
        &self,
        request: Request<Message>,
        answer: impl FnOnce(Message) -> Call,
    ) -> Reply<Answer> {
        self.check_cluster(&request).map_err(error_to_status)?;
        reply(answer(request.into_inner()).await)
    }

    fn check_cluster<Message>(&self, request: &Request<Message>) -> Result<()> {
        let header = request.metadata().get_bin(CLUSTER_HEADER);
        let theirs = header.and_then(|header| common::id(&header.to_bytes().ok()?).ok());
        match (self.cluster)() {
            Some(ours) if theirs == Some(ours.0) => Ok(()),
            Some(ours) => Err(Error::unavailable(format!("it is of another cluster, {ours}"))),
            None => Err(Error::unavailable("it has not joined a cluster yet")),
        }
    }
}

fn reply<Answer>(answer: Result<Answer>) -> Reply<Answer> {
    answer.map(Response::new).map_err(error_to_status)
}

/// Another server, as a [`Coordinator`], a [`RegionHost`] or a [`LogHost`].
pub struct Remote {
    transport: Transport,
    cluster: OwnCluster,
    address: Address,
    origin: Option<http::Uri>,
    appends: appends::Appends,
}

impl Remote {
    /// The server at an address.
    pub fn new(transport: Transport, cluster: OwnCluster, address: Address) -> Self {
        let origin = format!("http://{}", join_address(&address.host, address.port));
        Self {
            transport,
            cluster,
            origin: origin.parse().ok(),
            address,
            appends: Default::default(),
        }
    }

    /// A generated client of this server.
    fn client<Client>(&self, new: impl FnOnce(Transport, http::Uri) -> Client) -> Result<Client> {
        let origin = self.origin.clone().ok_or_else(|| self.unanswered("that is no address"))?;
        Ok(new(self.transport.clone(), origin))
    }

    fn request<Message>(&self, message: Message) -> Request<Message> {
        let mut request = Request::new(message);
        if let Some(cluster) = (self.cluster)() {
            let value = MetadataValue::from_bytes(&cluster.0.to_be_bytes());
            request.metadata_mut().insert_bin(CLUSTER_HEADER, value);
        }
        request
    }

    /// What `read` makes of the peer's message, or the peer's error.
    fn answer<Message, Answer>(
        &self,
        reply: Reply<Message>,
        read: impl FnOnce(Message) -> Result<Answer>,
    ) -> Result<Answer> {
        match reply {
            Ok(response) => read(response.into_inner()).map_err(|error| self.unanswered(error)),
            Err(status) if status.details().is_empty() => {
                Err(self.unanswered(error_from_status(status)))
            }
            Err(status) => {
                let error = error_from_status(status);
                Err(Error::new(error.kind().clone(), format!("{}: {error}", self.address)))
            }
        }
    }

    fn unanswered(&self, cause: impl std::fmt::Display) -> Error {
        Error::unavailable(format!("no answer from {}: {cause}", self.address))
    }
}
