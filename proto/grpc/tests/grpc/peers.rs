//! What one server says to another arrives as it was said, and so does the answer.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::executor::block_on;
use grampus_grpc::peer::{OwnCluster, Remote, Transport, master_router, region_server_router};
use grampus_model::cluster::*;
use grampus_model::*;
use tonic::body::Body;
use tower::ServiceExt;

/// Answers each call with an error that spells out its arguments, or else with the samples.
struct Peer {
    echoes: bool,
}

impl Peer {
    fn answer<T>(&self, arguments: impl Debug, sample: T) -> Result<T> {
        if self.echoes { Err(Error::invalid(fingerprint(arguments))) } else { Ok(sample) }
    }
}

/// Short enough for a status.
fn fingerprint(value: impl Debug) -> String {
    let text = format!("{value:?}");
    let sum = text.bytes().fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    format!("{sum} {text:.500}")
}

#[async_trait]
impl Coordinator for Peer {
    async fn register(&self, caller: Caller, registration: Registration) -> Result<Registered> {
        self.answer((caller, registration), Registered { catalog_version: 5, ensemble: ensemble() })
    }
    async fn commit(&self, caller: Caller, commit: Commit) -> Result<u64> {
        self.answer((caller, commit), 6)
    }
    async fn heartbeat(&self, caller: Caller, heartbeat: Heartbeat) -> Result<Guidance> {
        self.answer((caller, heartbeat), guidance())
    }
    async fn follow(&self, standby: ServerName) -> Result<Lead> {
        let mut status = ClusterStatus::new("id".into(), server(), vec![server()]);
        status.standby_masters.push(standby.clone());
        self.answer(standby, Lead { catalog_version: 7, status })
    }
}

#[async_trait]
impl RegionHost for Peer {
    async fn open_regions(&self, assignments: Vec<Assignment>) -> Vec<Result<()>> {
        assignments.into_iter().map(|assignment| self.answer(assignment, ())).collect()
    }
    async fn close_region(&self, release: Release) -> Result<()> {
        self.answer(release, ())
    }
    async fn warm_region(&self, region: RegionId, entries: Vec<StoreEntry>) -> Result<()> {
        self.answer((region, entries), ())
    }
    async fn split_point(&self, region: RegionId) -> Result<Option<Bytes>> {
        self.answer(region, Some("m".into()))
    }
    async fn flush_region(&self, region: RegionId) -> Result<bool> {
        self.answer(region, true)
    }
    async fn compact_region(
        &self,
        region: RegionId,
        family: Option<Bytes>,
        major: bool,
        wait: bool,
    ) -> Result<()> {
        self.answer((region, family, major, wait), ())
    }
    async fn region_loads(&self, region: Option<RegionId>) -> Result<Vec<RegionLoad>> {
        self.answer(region, Vec::new())
    }
}

#[async_trait]
impl LogHost for Peer {
    async fn append(&self, append: Append) -> Result<Appended> {
        let open = Appended::Open { end: LogPosition(8), doubt: Some(9) };
        self.answer(&append, if append.sync { open } else { Appended::Sealed })
    }
    async fn seal(&self, volume: VolumeId, log: LogId) -> Result<()> {
        self.answer((volume, log), ())
    }
    async fn read(&self, read: LogRead) -> Result<LogPage> {
        let cause = Error::corrupt("torn");
        let ends = [
            PageEnd::More,
            PageEnd::End,
            PageEnd::Doubtful(cause.clone()),
            PageEnd::Damaged(cause),
        ];
        let end = ends[read.from.0 as usize].clone();
        let (next, resumes_at) = (LogPosition(10), Some(LogPosition(70)));
        self.answer(read, LogPage { records: "records".into(), next, end, resumes_at })
    }
}

const LOG: LogId = LogId { writer: VolumeId(11 << 100), run: 12 };
const CALLER: Caller = Caller { log: LOG, catalog_version: 13 };
const REGION: RegionId = RegionId(14 << 100);

fn server() -> ServerName {
    ServerName { host: "a".into(), port: 1, grpc_port: 2, start_code: 3 }
}

fn address() -> Address {
    Address { host: "::1".into(), port: 4 }
}

fn ensemble() -> Ensemble {
    let members = vec![Member { volume: VolumeId(15), address: address() }];
    Ensemble { generation: 16, seats: 3, members }
}

fn entries(name: &str) -> Vec<StoreEntry> {
    let file = FileInfo {
        name: name.into(),
        size_bytes: 17,
        load_on_open_offset: 18,
        max_sequence: Sequence(19),
        min_timestamp: 20,
        max_timestamp: 21,
        uncompressed_bytes: 23,
        major_compaction_ms: Some(24),
    };
    let range = RowRange { start: "b".into(), end: "c".into() };
    vec![StoreEntry { family: "f".into(), file, range, sequence: Some(Sequence(22)) }]
}

fn guidance() -> Guidance {
    Guidance {
        catalog_version: 23,
        ensemble: Some(ensemble()),
        verdicts: vec![(LOG, Verdict::Finished), (LOG, Verdict::TrimmedTo(LogPosition(24)))],
        departure: Departure::Release,
        masters: vec![server()],
    }
}

fn cluster(id: u128) -> OwnCluster {
    Arc::new(move || Some(ClusterId(id)))
}

/// A member of the cluster `id` that calls whatever `router` serves.
fn remote(router: axum::Router, id: u128) -> Remote {
    let service = router.into_service::<Body>().map_response(|reply| reply.map(Body::new));
    let service = service.map_err(|never| match never {});
    Remote::new(Transport::new(service), cluster(id), address())
}

/// Checks that a call has the same outcome through gRPC as when it is made directly.
macro_rules! same {
    ($router:expr, $method:ident($($argument:expr),*)) => {
        for echoes in [false, true] {
            let peer = Arc::new(Peer { echoes });
            let direct = format!("{:?}", block_on(peer.$method($($argument.clone()),*)));
            let through = block_on(remote($router(peer), 1).$method($($argument.clone()),*));
            assert_eq!(format!("{through:?}").replace(&format!("{}: ", address()), ""), direct);
        }
    };
}

fn master(peer: Arc<Peer>) -> axum::Router {
    master_router(cluster(1), peer)
}

fn region_server(peer: Arc<Peer>) -> axum::Router {
    region_server_router(cluster(1), peer.clone(), peer)
}

#[test]
fn calls_to_the_master() {
    let (zone, cluster) = ("z".to_owned(), ClusterId(1));
    let registration = Registration { server: server(), address: address(), zone, cluster };
    same!(master, register(CALLER, registration));
    let changes = [
        RegionChange::Flush {
            entries: entries("x"),
            flushed_through: Sequence(1),
            clock_ms: 9,
            release: true,
        },
        RegionChange::Compaction { inputs: entries("x"), outputs: entries("y") },
        RegionChange::Unused(vec!["x".into()]),
    ];
    let commits = changes.map(|change| Commit::Region { region: REGION, epoch: Epoch(2), change });
    let others = [Commit::Trim(LogPosition(3)), Commit::Ensemble(ensemble()), Commit::CloseLog];
    for commit in commits.into_iter().chain(others) {
        same!(master, commit(CALLER, commit));
    }
    let behind_for = Some(Duration::from_millis(1500));
    let members = vec![MemberHealth { volume: VolumeId(4), behind_for }];
    let heartbeat = Heartbeat {
        log: LogHealth { generation: 5, members, has_majority: true },
        held_logs: vec![LOG],
        request_rates: vec![(REGION, 6)],
        splits: vec![SplitWish { region: REGION, row: "m".into() }],
        is_leaving: true,
    };
    same!(master, heartbeat(CALLER, heartbeat));
    same!(master, follow(server()));
}

#[test]
fn calls_about_regions() {
    let assignment = |name: &str| {
        let table: TableName = name.parse().unwrap();
        Assignment {
            info: RegionInfo { table: table.clone(), range: RowRange::default(), created_ms: 1 },
            epoch: Epoch(2),
            owner: LOG,
            catalog_version: 3,
            schema: Arc::new(TableSchema::new(table, [FamilySchema::new("f")])),
            entries: entries("x"),
            flushed_through: Sequence(4),
            clock_ms: 9,
            recover_from: Some(RecoverFrom {
                log: LOG,
                epoch: Epoch(1),
                start: LogPosition(5),
                ensemble: ensemble(),
                must_outwait_grant: name == "t",
                is_abandoned: name != "t",
            }),
        }
    };
    let first = assignment("t");
    let assignments = vec![first.clone(), assignment("u"), first];
    same!(region_server, open_regions(assignments));
    let successor = Some(server());
    let release = Release { region: REGION, epoch: Epoch(1), catalog_version: 2, successor };
    same!(region_server, close_region(release));
    same!(region_server, warm_region(REGION, entries("x")));
    same!(region_server, split_point(REGION));
    same!(region_server, flush_region(REGION));
    same!(region_server, compact_region(REGION, Some(Bytes::from("f")), true, false));
    same!(region_server, region_loads(Some(REGION)));
}

fn append(sync: bool, size_bytes: usize) -> Append {
    Append {
        volume: VolumeId(1),
        log: LOG,
        position: LogPosition(2),
        bytes: vec![b'r'; size_bytes].into(),
        sync,
        trimmed_to: LogPosition(3),
        whole_at: Some((4, LogPosition(5))),
    }
}

#[test]
fn small_appends_share_a_stream_unless_the_peer_is_too_old_for_that() {
    for (has_streams, expected_calls) in [(true, 2), (false, 1502)] {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let watch = move |mut request: axum::extract::Request| {
            counted.fetch_add(1, Relaxed);
            if !has_streams {
                let uri = request.uri().to_string().replace("AppendEach", "Unknown");
                *request.uri_mut() = uri.parse().unwrap();
            }
            request
        };
        let served = region_server(Arc::new(Peer { echoes: false })).map_request(watch);
        let remote = remote(axum::Router::new().fallback_service(served), 1);
        for sync in (0..1500).map(|number| number % 3 == 0) {
            let answer = block_on(remote.append(append(sync, 7))).unwrap();
            assert_eq!(matches!(answer, Appended::Open { .. }), sync);
        }
        assert_eq!(calls.load(Relaxed), expected_calls);
    }
}

#[test]
fn calls_about_logs() {
    for append in [append(false, 7), append(true, 7), append(true, 1 << 20)] {
        same!(region_server, append(append));
    }
    same!(region_server, seal(VolumeId(1), LOG));
    for from in (0..4).map(LogPosition) {
        let read = LogRead { volume: VolumeId(1), log: LOG, from, regions: vec![REGION] };
        same!(region_server, read(read));
    }
}

#[test]
fn a_stranger_at_a_known_address_refuses_nothing_for_good() {
    let peer = Arc::new(Peer { echoes: false });
    let other_cluster = remote(region_server(peer.clone()), 2);
    let error = block_on(other_cluster.append(append(true, 7))).unwrap_err();
    assert!(error.is_retryable() && error.message().contains("another cluster"), "{error}");
    for stranger in [remote(master(peer.clone()), 2), remote(region_server(peer), 1)] {
        let error = block_on(stranger.commit(CALLER, Commit::CloseLog)).unwrap_err();
        assert_eq!(*error.kind(), ErrorKind::Unavailable, "{error}");
    }
}
