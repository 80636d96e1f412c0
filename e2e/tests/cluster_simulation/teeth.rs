//! The random run must fail when a safety rule is gone. The servers have no switches for that, so
//! the network or the bucket takes each rule away from them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use grampus_catalog::HEAD;
use grampus_env::{Bucket, BucketError, ObjectInfo, ObjectVersion, Swap, Upload};
use grampus_model::Result;
use grampus_model::cluster::{Append, Appended, Assignment, LogPosition, READ_GRANT};
use parking_lot::Mutex;

use crate::harness::{Fate, Kind};
use crate::history::{Action, Operation};
use crate::random::{self, Fault, Plan, Report, Violation};

/// Within so many seeds each sabotage must be found. The rarest harm shows in about one of a hundred.
const SEEDS: u64 = 500;

/// Finds a seed of which a sabotaged run shows the expected harm, and an honest run none.
fn assert_found(harm_under_sabotage: impl Fn(&Plan) -> Option<Violation>) {
    // All three rules guard against a server that goes on after it has been replaced.
    let plans = (0..SEEDS).map(|seed| {
        let faults = vec![Fault::Ostracism];
        Plan { faults, overlap: 1, aimed_percent: 0, ..Plan::of(seed) }
    });
    let mut harms = plans.filter_map(|plan| Some((harm_under_sabotage(&plan)?, plan)));
    let (harm, plan) = harms.next().expect("the checks notice the sabotage");
    println!("seed {}: {harm}", plan.seed);
    assert!(random::run(&plan).violations.is_empty(), "the seed fails without sabotage too");
}

/// A read that has missed a write which another server had acknowledged.
struct Miss<'a> {
    read: &'a Operation,
    write: &'a Operation,
    acknowledged_at: Duration,
    history: &'a [Operation],
}

fn find_miss(report: Report, is_wanted: impl Fn(Miss<'_>) -> bool) -> Option<Violation> {
    report.violations.into_iter().find(|violation| {
        let Violation::NotLinearizable { history, anomaly, .. } = violation else { return false };
        let read = &history[*anomaly];
        let writes = history.iter().filter(|operation| operation.action != Action::Get);
        let answered = writes.filter_map(|write| Some((write.end?.0, write)));
        let last = answered.filter(|(end, _)| *end < read.start).max_by_key(|(end, _)| *end);
        last.is_some_and(|(end, write)| {
            read.action == Action::Get
                && read.server != write.server
                && is_wanted(Miss { read, write, acknowledged_at: end.time, history })
        })
    })
}

#[test]
fn without_the_seal_a_replaced_server_acknowledges_a_write_that_is_lost() {
    assert_found(|plan| {
        let fooled_since = Arc::new(Mutex::new(BTreeMap::new()));
        let report = random::run_with(plan, plan.settings(), |cluster| {
            let (world, fooled_since) = (cluster.world.clone(), fooled_since.clone());
            vec![cluster.network.on_reply(Kind::Append, move |call| {
                let append = call.message::<Append>();
                let end = LogPosition(append.position.0 + append.bytes.len() as u64);
                if let Ok(appended @ Appended::Sealed) = call.reply::<Result<Appended>>() {
                    *appended = Appended::Open { end, doubt: None };
                    fooled_since.lock().entry(call.from.to_owned()).or_insert(world.elapsed());
                }
                Fate::Pass
            })]
        });
        find_miss(report, |Miss { write, acknowledged_at, .. }| {
            fooled_since.lock().get(&write.server).is_some_and(|since| *since <= acknowledged_at)
        })
    });
}

#[test]
fn without_the_wait_for_its_grant_a_replaced_server_answers_a_stale_read() {
    assert_found(|plan| {
        let report = random::run_with(plan, plan.settings(), |cluster| {
            vec![cluster.network.on_request(Kind::OpenRegions, |call| {
                let assignments = call.message::<Vec<Assignment>>().iter_mut();
                for recover_from in assignments.filter_map(|it| it.recover_from.as_mut()) {
                    recover_from.must_outwait_grant = false;
                }
                Fate::Pass
            })]
        });
        find_miss(report, |Miss { read, write, acknowledged_at, history }| {
            let is_earlier = |operation: &&Operation| operation.start < write.start;
            let was_owner =
                history.iter().take_while(is_earlier).any(|it| it.server == read.server);
            was_owner && read.start.time < acknowledged_at + READ_GRANT
        })
    });
}

#[test]
fn without_the_fence_a_replaced_master_undoes_a_commit_and_a_write_is_lost() {
    assert_found(|plan| {
        let has_forced = Arc::new(AtomicBool::new(false));
        let noted = has_forced.clone();
        let settings = plan.settings().with_masters(move |_, options| {
            let outside = options.outside.as_mut().expect("a simulated outside");
            let (bucket, has_forced) = (outside.bucket.clone(), noted.clone());
            outside.bucket = Arc::new(Unfenced { bucket, has_written: false.into(), has_forced });
        });
        find_miss(random::run_with(plan, settings, |_| Vec::new()), |_| has_forced.load(Relaxed))
    });
}

/// A bucket that lets a master which has once written the head write over any other.
struct Unfenced {
    bucket: Arc<dyn Bucket>,
    has_written: AtomicBool,
    has_forced: Arc<AtomicBool>,
}

#[async_trait]
impl Bucket for Unfenced {
    async fn swap(
        &self,
        name: &str,
        expected: Option<&ObjectVersion>,
        bytes: Bytes,
    ) -> Result<Swap, BucketError> {
        let mut swap = self.bucket.swap(name, expected, bytes.clone()).await?;
        if name == HEAD {
            if swap == Swap::Conflict && self.has_written.load(Relaxed) {
                let (_, version) = self.bucket.get(name).await?;
                swap = self.bucket.swap(name, Some(&version), bytes).await?;
                self.has_forced.store(true, Relaxed);
            }
            self.has_written.fetch_or(swap != Swap::Conflict, Relaxed);
        }
        Ok(swap)
    }

    fn url(&self) -> &str {
        self.bucket.url()
    }

    fn is_local(&self) -> bool {
        self.bucket.is_local()
    }

    async fn get(&self, name: &str) -> Result<(Bytes, ObjectVersion), BucketError> {
        self.bucket.get(name).await
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Bytes, BucketError> {
        self.bucket.get_range(name, range).await
    }

    async fn put(&self, name: &str, bytes: Bytes) -> Result<(), BucketError> {
        self.bucket.put(name, bytes).await
    }

    async fn upload(&self, name: &str) -> Result<Box<dyn Upload>, BucketError> {
        self.bucket.upload(name).await
    }

    async fn delete(&self, name: &str) -> Result<(), BucketError> {
        self.bucket.delete(name).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ObjectInfo>, BucketError> {
        self.bucket.list(folder).await
    }
}
