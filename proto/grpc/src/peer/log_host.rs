//! Calls to a volume that holds replicas of logs.

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use grampus_model::Result;
use grampus_model::cluster::{
    Append, Appended, LogHost, LogId, LogPage, LogPosition, LogRead, PageEnd, VolumeId,
};
use tonic::{Request, Status, Streaming};

use super::common::{id_bytes, region_id, volume_id};
use super::{MAX_MESSAGE_BYTES, Remote, Reply, Served, Transport};
use crate::convert::{convert_required, error_to_status, required};
use crate::internal::v1::peer as wire;
use wire::Nothing;
use wire::append_request::WholeAt;
use wire::appended::{Answer, Open};
use wire::log_host_client::LogHostClient;
use wire::log_page::Follows;

impl Remote {
    fn log_host(&self) -> Result<LogHostClient<Transport>> {
        Ok(self.client(LogHostClient::with_origin)?.max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

#[async_trait]
impl LogHost for Remote {
    async fn append(&self, append: Append) -> Result<Appended> {
        let whole_at = |(doubt, LogPosition(position))| WholeAt { doubt, position };
        let request = wire::AppendRequest {
            volume: id_bytes(append.volume.0),
            log: Some(append.log.into()),
            position: append.position.0,
            records: append.bytes,
            sync: append.sync,
            trimmed_to: append.trimmed_to.0,
            whole_at: append.whole_at.map(whole_at),
        };
        self.answer(self.send_append(self.log_host()?, request).await, |appended| {
            Ok(match required(appended.answer, "Appended.answer")? {
                Answer::Open(Open { end, doubt }) => {
                    Appended::Open { end: LogPosition(end), doubt }
                }
                Answer::Sealed(_) => Appended::Sealed,
            })
        })
    }

    async fn seal(&self, volume: VolumeId, log: LogId) -> Result<()> {
        let message = wire::SealRequest { volume: id_bytes(volume.0), log: Some(log.into()) };
        self.answer(self.log_host()?.seal(self.request(message)).await, |_| Ok(()))
    }

    async fn read(&self, read: LogRead) -> Result<LogPage> {
        let request = self.request(wire::LogRead {
            volume: id_bytes(read.volume.0),
            log: Some(read.log.into()),
            from: read.from.0,
            regions: read.regions.iter().map(|region| id_bytes(region.0)).collect(),
        });
        self.answer(self.log_host()?.read(request).await, |page| {
            let end = match required(page.follows, "LogPage.follows")? {
                Follows::More(_) => PageEnd::More,
                Follows::End(_) => PageEnd::End,
                Follows::Doubtful(cause) => PageEnd::Doubtful(cause.into()),
                Follows::Damaged(cause) => PageEnd::Damaged(cause.into()),
            };
            let resumes_at = page.resumes_at.map(LogPosition);
            Ok(LogPage { records: page.records, next: LogPosition(page.next), end, resumes_at })
        })
    }
}

async fn append(host: &dyn LogHost, message: wire::AppendRequest) -> Result<wire::Appended> {
    let append = Append {
        volume: volume_id(&message.volume)?,
        log: convert_required(message.log, "AppendRequest.log")?,
        position: LogPosition(message.position),
        bytes: message.records,
        sync: message.sync,
        trimmed_to: LogPosition(message.trimmed_to),
        whole_at: message.whole_at.map(|at| (at.doubt, LogPosition(at.position))),
    };
    let answer = match host.append(append).await? {
        Appended::Open { end, doubt } => Answer::Open(Open { end: end.0, doubt }),
        Appended::Sealed => Answer::Sealed(Nothing {}),
    };
    Ok(wire::Appended { answer: Some(answer) })
}

#[async_trait]
impl wire::log_host_server::LogHost for Served<dyn LogHost> {
    type AppendEachStream = BoxStream<'static, Result<wire::Appended, Status>>;

    async fn append(&self, request: Request<wire::AppendRequest>) -> Reply<wire::Appended> {
        self.serve(request, |message| append(&*self.target, message)).await
    }

    async fn append_each(
        &self,
        request: Request<Streaming<wire::AppendRequest>>,
    ) -> Reply<Self::AppendEachStream> {
        let host = self.target.clone();
        let answer = move |message| {
            let host = host.clone();
            async move { append(&*host, message).await.map_err(error_to_status) }
        };
        self.serve(request, |messages| async { Ok(messages.and_then(answer).boxed()) }).await
    }

    async fn seal(&self, request: Request<wire::SealRequest>) -> Reply<Nothing> {
        self.serve(request, |message| async move {
            let log = convert_required(message.log, "SealRequest.log")?;
            self.target.seal(volume_id(&message.volume)?, log).await.map(|()| Nothing {})
        })
        .await
    }

    async fn read(&self, request: Request<wire::LogRead>) -> Reply<wire::LogPage> {
        self.serve(request, |message| async move {
            let read = LogRead {
                volume: volume_id(&message.volume)?,
                log: convert_required(message.log, "LogRead.log")?,
                from: LogPosition(message.from),
                regions: message.regions.iter().map(|id| region_id(id)).collect::<Result<_>>()?,
            };
            let page = self.target.read(read).await?;
            let follows = match page.end {
                PageEnd::More => Follows::More(Nothing {}),
                PageEnd::End => Follows::End(Nothing {}),
                PageEnd::Doubtful(cause) => Follows::Doubtful(cause.into()),
                PageEnd::Damaged(cause) => Follows::Damaged(cause.into()),
            };
            let (next, resumes_at) = (page.next.0, page.resumes_at.map(|position| position.0));
            Ok(wire::LogPage { records: page.records, next, follows: Some(follows), resumes_at })
        })
        .await
    }
}
