//! Which regions are here, on their way here, or gone: what may be opened, and what a client's
//! request is told. These are plain functions of the state and the time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::Shared;
use grampus_model::cluster::{Assignment, Epoch, Sequence};
use grampus_model::{Error, ErrorKind, RegionId, RegionInfo, Result, ServerName};
use grampus_store::Region;
use tokio::sync::oneshot;

use crate::hosted::Hosted;
use crate::server::stopping;

/// How long requests wait for a region that is on the move. A client that is refused sleeps for
/// longer each time, and so would come back well after the move has ended.
const MOVE_HOLD: Duration = Duration::from_secs(2);
/// How long they wait for one that is opening, which may have a log to replay.
const OPENING_HOLD: Duration = Duration::from_secs(5);
/// How long clients are sent after a region that has moved. They believe it without asking the
/// master, so old directions could lead them round in a circle.
const DIRECTION_LIFETIME: Duration = Duration::from_secs(10);
/// How long the server remembers that a region has gone, or was announced.
const MEMORY: Duration = Duration::from_secs(120);

/// The result of an opening, for all who have asked for it.
pub(crate) type Opened = Shared<oneshot::Receiver<Result<()>>>;

pub(crate) struct Opening {
    pub hosted: Arc<Hosted>,
    pub opened: Opened,
}

/// The last epoch of a region that this server has given up.
struct Left {
    epoch: Epoch,
    /// When it was left, and then when it ended.
    since: Duration,
    successor: Option<ServerName>,
    /// A version of the catalog in which the epoch is over, once one is known.
    ended_in: Option<u64>,
}

struct Expected {
    since: Duration,
    /// The caches were warmed with the files that hold the writes up to here.
    warmed_through: Sequence,
}

/// What becomes of a client's request.
pub(crate) enum Fate {
    Serve(Arc<Hosted>),
    /// Ask again when something changes, or at this time.
    Hold(Duration),
    Refuse,
}

#[derive(Default)]
pub(crate) struct Regions {
    /// A region stays here until its release is committed.
    pub hosted: BTreeMap<RegionId, Arc<Hosted>>,
    pub opening: BTreeMap<RegionId, Opening>,
    /// The regions that are about to move here.
    expected: BTreeMap<RegionId, Expected>,
    left: BTreeMap<RegionId, Left>,
    /// Each epoch that was left and then forgotten is over in this version of the catalog. So any
    /// assignment of one is from an earlier version.
    forgotten_version: u64,
    pub is_stopping: bool,
}

impl Regions {
    pub fn serving(&self, region: RegionId) -> Option<&Arc<Hosted>> {
        self.hosted.get(&region).filter(|hosted| !hosted.region.is_closed())
    }

    /// The region that follows this one in its table, if it is here. This looks at them all.
    pub fn after(&self, before: &RegionInfo) -> Option<Arc<Region>> {
        let follows =
            |info: &RegionInfo| info.range.start == before.range.end && info.table == before.table;
        self.hosted.values().map(|hosted| &hosted.region).find(|it| follows(it.info())).cloned()
    }

    pub fn in_epoch(&self, region: RegionId, epoch: Epoch) -> Option<&Arc<Hosted>> {
        self.hosted.get(&region).filter(|hosted| hosted.region.epoch() == epoch)
    }

    /// The fate of a request that came at `arrived`.
    pub fn fate(&self, region: RegionId, arrived: Duration, now: Duration) -> Fate {
        if let Some(hosted) = self.serving(region) {
            return Fate::Serve(hosted.clone());
        }
        let releasing = self.left.get(&region).filter(|left| left.ended_in.is_none());
        let holds = [
            self.opening.get(&region).map(|opening| opening.hosted.since + OPENING_HOLD),
            releasing.map(|left| left.since + MOVE_HOLD),
            self.expected.get(&region).map(|_| arrived + MOVE_HOLD),
        ];
        holds
            .into_iter()
            .flatten()
            .max()
            .filter(|until| now < *until)
            .map_or(Fate::Refuse, Fate::Hold)
    }

    /// What a client is told of a region that is not served.
    pub fn refusal(&self, region: RegionId, now: Duration) -> Error {
        match self.left.get(&region).filter(|left| now < left.since + DIRECTION_LIFETIME) {
            Some(Left { epoch, successor: Some(server), ended_in: Some(_), .. }) => {
                let open_sequence = Sequence::start_of(Epoch(epoch.0.saturating_add(1))).0;
                let kind = ErrorKind::RegionMoved { server: server.clone(), open_sequence };
                Error::new(kind, format!("region {region} has moved to {server}"))
            }
            _ => not_serving(format!("region {region} is not online here")),
        }
    }

    /// Refuses an epoch that this server must not serve.
    pub fn check_may_serve(&self, region: RegionId, epoch: Epoch) -> Result<()> {
        if self.is_stopping {
            return Err(stopping());
        }
        if self.left.get(&region).is_some_and(|left| left.epoch >= epoch)
            || self.present(region).any(|hosted| hosted.region.epoch() > epoch)
        {
            return Err(not_serving(format!("epoch {} of region {region} is over", epoch.0)));
        }
        Ok(())
    }

    /// Refuses an assignment that may be of an epoch which was left and forgotten.
    pub fn check_is_recent(&self, assignment: &Assignment) -> Result<()> {
        let (version, forgotten) = (assignment.catalog_version, self.forgotten_version);
        if version < forgotten {
            return Err(Error::unavailable(format!(
                "the assignment of region {} is from version {version} of the catalog, which is \
                 too old: this server takes them from version {forgotten} on",
                assignment.info.id()
            )));
        }
        Ok(())
    }

    pub fn expect(&mut self, region: RegionId, warmed_through: Sequence, now: Duration) {
        self.expected.insert(region, Expected { since: now, warmed_through });
    }

    /// How far the caches have a region that is expected.
    pub fn warmed_through(&self, region: RegionId) -> Option<Sequence> {
        self.expected.get(&region).map(|expected| expected.warmed_through)
    }

    /// Notes an epoch that has passed [`Regions::check_may_serve`]. Earlier ones are over.
    pub fn begin_opening(&mut self, opening: Opening) {
        let region = opening.hosted.region.id();
        self.present(region).for_each(|earlier| earlier.region.close());
        self.expected.remove(&region);
        if let Some(left) = self.left.get_mut(&region) {
            left.successor = None;
        }
        self.opening.insert(region, opening);
    }

    /// Serves a region that was opening, unless that has failed or the epoch has been left.
    pub fn end_opening(&mut self, hosted: &Arc<Hosted>, result: Result<()>) -> Result<()> {
        let region = hosted.region.id();
        if self.opening.get(&region).is_some_and(|opening| Arc::ptr_eq(&opening.hosted, hosted)) {
            self.opening.remove(&region);
        }
        self.check_may_serve(region, hosted.region.epoch())?;
        result.and(hosted.region.check_open())?;
        self.hosted.insert(region, hosted.clone());
        Ok(())
    }

    /// Stops serving an epoch for good, or keeps it from ever being served.
    pub fn leave(
        &mut self,
        region: RegionId,
        epoch: Epoch,
        successor: Option<ServerName>,
        now: Duration,
    ) {
        let is_this_epoch = |hosted: &&Arc<Hosted>| hosted.region.epoch() == epoch;
        self.present(region).filter(is_this_epoch).for_each(|hosted| hosted.region.close());
        if self.left.get(&region).is_none_or(|left| left.epoch < epoch) {
            self.left.insert(region, Left { epoch, since: now, successor, ended_in: None });
        }
    }

    /// Notes that an epoch which was left is over in a version of the catalog.
    pub fn end_epoch(&mut self, region: RegionId, epoch: Epoch, version: u64, now: Duration) {
        if self.in_epoch(region, epoch).is_some() {
            self.hosted.remove(&region);
        }
        let left = self.left.get_mut(&region);
        if let Some(left) = left.filter(|left| left.epoch == epoch && left.ended_in.is_none()) {
            (left.since, left.ended_in) = (now, Some(version));
        }
    }

    /// Takes no more regions, and gives up on those that are opening.
    pub fn stop(&mut self) {
        self.is_stopping = true;
        self.expected.clear();
        std::mem::take(&mut self.opening).values().for_each(|each| each.hosted.region.close());
    }

    pub fn forget_old(&mut self, now: Duration) {
        self.expected.retain(|_, expected| now < expected.since + MEMORY);
        self.left.retain(|_, left| {
            let forgotten = left.ended_in.filter(|_| now >= left.since + MEMORY);
            self.forgotten_version = self.forgotten_version.max(forgotten.unwrap_or(0));
            forgotten.is_none()
        });
    }

    /// The epochs of a region that are hosted or opening.
    fn present(&self, region: RegionId) -> impl Iterator<Item = &Arc<Hosted>> {
        let opening = self.opening.get(&region).map(|opening| &opening.hosted);
        self.hosted.get(&region).into_iter().chain(opening)
    }
}

pub(crate) fn not_serving(message: String) -> Error {
    Error::new(ErrorKind::NotServingRegion, message)
}
