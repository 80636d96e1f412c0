//! A region server's metrics. docs/observability.md lists them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use grampus_env::telemetry::{durations, meter};
use grampus_model::Context;
use grampus_model::cluster::{CallKind, SlowCall};
use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, BoundHistogram, Counter, Histogram};

use crate::RegionServer;
use crate::hosted::Hosted;

/// A call that takes this long is remembered as slow, with so much of its row's key.
const SLOW_CALL: Duration = Duration::from_millis(250);
const SLOW_ROW_BYTES: usize = 128;

/// Those that are recorded as things happen. The others are read when they are asked for.
pub(crate) struct Metrics {
    calls: [BoundHistogram<f64>; 3],
    pub log_waits: BoundHistogram<f64>,
    pub flushes: Histogram<f64>,
    pub compactions: Histogram<f64>,
    stalls: Counter<f64>,
    refusals: Counter<u64>,
}

/// What a write can lack.
#[derive(Clone, Copy)]
pub(crate) enum Shortage {
    Memory,
    Log,
}

impl Shortage {
    fn label(self) -> [KeyValue; 1] {
        [KeyValue::new("cause", ["memory", "log"][self as usize])]
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let (meter, calls) = (meter(), durations("grampus.call.duration", "Calls to regions"));
        let stalls = meter.f64_counter("grampus.write.stall").with_unit("s");
        let refusals = meter.u64_counter("grampus.write.refusals");
        let log_waits = durations("grampus.log.wait.duration", "Waits for a majority of the log");
        let metrics = Self {
            calls: CallKind::ALL.map(|kind| calls.bind(&[KeyValue::new("kind", kind.name())])),
            log_waits: log_waits.bind(&[]),
            flushes: durations("grampus.flush.duration", "Flushes, with their commits"),
            compactions: durations("grampus.compaction.duration", "Compactions of one family"),
            stalls: stalls.with_description("Time that writes have waited for a flush").build(),
            refusals: refusals.with_description("Writes that were told to try again").build(),
        };
        // A rate needs a series that was there before its first event.
        metrics.stall(Duration::ZERO);
        for cause in [Shortage::Memory, Shortage::Log] {
            metrics.refusals.add(0, &cause.label());
        }
        metrics
    }
}

impl Metrics {
    pub fn stall(&self, duration: Duration) {
        self.stalls.add(duration.as_secs_f64(), &[]);
    }

    pub fn refuse(&self, shortage: Shortage) {
        self.refusals.add(1, &shortage.label());
    }
}

/// Reports a figure of the server, once for each set of labels.
type Reading = fn(&RegionServer, &dyn AsyncInstrument<u64>);

fn one(label: &'static str, value: &'static str) -> [KeyValue; 1] {
    [KeyValue::new(label, value)]
}

/// Each with its name, unit and description.
const GAUGES: [(&str, &str, &str, Reading); 8] = [
    ("grampus.regions", "", "Open regions", |server, gauge| {
        gauge.observe(server.regions.read().hosted.len() as u64, &[]);
    }),
    ("grampus.memstore.size", "By", "What the MemStores take", |server, gauge| {
        gauge.observe(server.engine.memstore_bytes(), &[]);
    }),
    ("grampus.memstore.limit", "By", "The size at which writes stall", |server, gauge| {
        gauge.observe(server.options.memstore_bytes, &[]);
    }),
    ("grampus.cache.size", "By", "What a cache holds", |server, gauge| {
        let usage = server.engine.storage.usage();
        gauge.observe(usage.memory_bytes, &one("cache", "memory"));
        gauge.observe(usage.disk_bytes, &one("cache", "disk"));
    }),
    ("grampus.store.files", "", "Files of the open regions", |server, gauge| {
        let files = server.all_hosted().into_iter().map(|it| u64::from(it.load().store_files));
        gauge.observe(files.sum(), &[]);
    }),
    ("grampus.compaction.debt", "By", "Files that are worth merging", |server, gauge| {
        gauge.observe(server.all_hosted().iter().map(|it| server.compaction_debt(it)).sum(), &[]);
    }),
    ("grampus.log.replicas", "", "Replicas of this server's log", |server, gauge| {
        let members = server.log.health().members;
        let behind = members.iter().filter(|member| member.behind_for.is_some()).count();
        gauge.observe((members.len() - behind) as u64, &one("state", "current"));
        gauge.observe(behind as u64, &one("state", "behind"));
    }),
    ("grampus.log.has_majority", "", "1 while this server may serve", |server, gauge| {
        gauge.observe(server.log.has_grant().into(), &[]);
    }),
];

const COUNTERS: [(&str, &str, &str, Reading); 3] = [
    ("grampus.log.syncs", "", "Syncs of the log on this server's volume", |server, counter| {
        counter.observe(server.log.syncs(), &[]);
    }),
    ("grampus.log.written", "By", "Bytes appended to the log", |server, counter| {
        counter.observe(server.log.end().0, &[]);
    }),
    ("grampus.cache.lookups", "", "Look-ups in a cache", |server, counter| {
        let storage = &server.engine.storage;
        for (cache, lookups) in
            [("memory", &storage.memory_lookups), ("disk", &storage.disk_lookups)]
        {
            for (result, count) in ["hit", "miss"].into_iter().zip(lookups.read()) {
                counter.observe(count, &[one("cache", cache), one("result", result)].concat());
            }
        }
    }),
];

impl RegionServer {
    /// Has the server's state read whenever metrics are collected.
    pub(crate) fn offer_readings(self: &Arc<Self>) {
        let callback = |read: Reading| {
            let server = Arc::downgrade(self);
            move |instrument: &dyn AsyncInstrument<u64>| {
                server.upgrade().inspect(|server| read(server, instrument));
            }
        };
        let meter = meter();
        for (name, unit, description, read) in GAUGES {
            let gauge = meter.u64_observable_gauge(name).with_unit(unit);
            gauge.with_description(description).with_callback(callback(read)).build();
        }
        for (name, unit, description, read) in COUNTERS {
            let counter = meter.u64_observable_counter(name).with_unit(unit);
            counter.with_description(description).with_callback(callback(read)).build();
        }
    }

    pub(crate) fn since(&self, start: Duration) -> Duration {
        self.env.monotonic().saturating_sub(start)
    }

    /// Accounts for a call that began at `start` on the monotonic clock, and has just ended.
    pub(crate) fn end_call(
        &self,
        kind: CallKind,
        start: Duration,
        context: &Context,
        hosted: &Hosted,
        row: &[u8],
    ) {
        let duration = self.since(start);
        self.metrics.calls[kind as usize].record(duration.as_secs_f64());
        self.history.count(kind, duration);
        if duration >= SLOW_CALL {
            self.history.note_slow(SlowCall {
                ended_ms: self.env.now_ms(),
                kind,
                duration,
                region: hosted.region.info().clone(),
                row: Bytes::copy_from_slice(&row[..row.len().min(SLOW_ROW_BYTES)]),
                user: context.user.clone(),
            });
        }
    }
}
