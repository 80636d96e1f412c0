//! Sends a log's appends to one peer over one stream, since a call costs more than a small append.

use futures::channel::mpsc::{self, UnboundedSender};
use parking_lot::Mutex;
use tonic::{Code, Response, Status, Streaming};

use super::{Remote, Reply, Transport};
use crate::internal::v1::peer::log_host_client::LogHostClient;
use crate::internal::v1::peer::{AppendRequest, Appended};

/// A larger append is a call, whose buffers go with it. Those of a stream would stay.
const MAX_STREAMED_BYTES: usize = 256 << 10;
/// After this many, a stream is opened anew. That checks the caller again, and finds out whether a
/// peer has been upgraded.
const APPENDS_PER_STREAM: u32 = 1000;

/// The way to a peer, between appends. An append takes it, and puts it back only with its answer.
/// So one that fails or is dropped ends the stream, and no answer can reach the wrong caller.
#[derive(Default)]
pub(super) struct Appends(Mutex<Option<Way>>);

struct Way {
    /// `None` for a peer of a release that has no streams.
    stream: Option<(UnboundedSender<AppendRequest>, Streaming<Appended>)>,
    appends_left: u32,
}

impl Remote {
    pub(super) async fn send_append(
        &self,
        mut client: LogHostClient<Transport>,
        request: AppendRequest,
    ) -> Reply<Appended> {
        if request.records.len() > MAX_STREAMED_BYTES {
            return client.append(self.request(request)).await;
        }
        let way = self.appends.0.lock().take().filter(|way| way.appends_left > 0);
        let mut way = match way {
            Some(way) => way,
            None => Box::pin(self.open_way(&mut client)).await?,
        };
        let answer = match &mut way.stream {
            Some((requests, answers)) => {
                // If the stream has ended, its answers say why.
                _ = requests.unbounded_send(request);
                let answer = answers.message().await?;
                Response::new(answer.ok_or_else(|| Status::unavailable("its stream has ended"))?)
            }
            None => client.append(self.request(request)).await?,
        };
        way.appends_left -= 1;
        *self.appends.0.lock() = Some(way);
        Ok(answer)
    }

    async fn open_way(&self, client: &mut LogHostClient<Transport>) -> Result<Way, Status> {
        let (requests, receiver) = mpsc::unbounded();
        let stream = match client.append_each(self.request(receiver)).await {
            Ok(answers) => Some((requests, answers.into_inner())),
            Err(status) if status.code() == Code::Unimplemented => None,
            Err(status) => return Err(status),
        };
        Ok(Way { stream, appends_left: APPENDS_PER_STREAM })
    }
}
