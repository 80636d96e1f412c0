//! What every server's metrics and spans have in common, and those of the bucket.
//!
//! They cost next to nothing unless `main` has set up somewhere for them to go, which a simulation
//! never does. No decision may depend on them.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Histogram, Meter};
use tracing::Instrument;

use crate::{Bucket, BucketError, Env, ObjectInfo, ObjectVersion, Swap, Upload};

/// The target of the spans that are exported as traces. They are kept out of the log.
pub const SPANS: &str = "span";

/// How much of each text a line of the audit log has.
const MAX_AUDIT_CHARACTERS: usize = 4096;

/// From a read of memory to a long compaction, in seconds.
const DURATION_BOUNDS: [f64; 19] = [
    0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
    1.0, 2.5, 5.0, 10.0, 60.0, 600.0,
];

/// Writes a line of the audit log. The last three texts may come from users: they are cut short,
/// quoted and escaped, so that none can pass for another line.
pub fn audit(by: &str, operation: &str, user: &str, subject: &str, outcome: &str) {
    let cut = |text: &str| text.chars().take(MAX_AUDIT_CHARACTERS).collect::<String>();
    let [user, subject, outcome] = [user, subject, outcome].map(cut);
    tracing::info!(target: "audit", %by, user, %operation, subject, outcome);
}

/// Makes instruments. Their names have periods, which Prometheus gets as underscores.
pub fn meter() -> Meter {
    opentelemetry::global::meter("grampus")
}

/// A histogram of seconds.
pub fn durations(name: &'static str, description: &'static str) -> Histogram<f64> {
    let meter = meter();
    let builder = meter.f64_histogram(name).with_unit("s").with_description(description);
    builder.with_boundaries(DURATION_BOUNDS.into()).build()
}

/// The same bucket, with a span and metrics for each request.
pub fn metered(env: &Env, bucket: Arc<dyn Bucket>) -> Arc<dyn Bucket> {
    let meter = meter();
    let errors = meter.u64_counter("grampus.bucket.errors");
    let bytes = meter.u64_counter("grampus.bucket.transferred").with_unit("By");
    let instruments = Instruments {
        env: env.clone(),
        durations: durations("grampus.bucket.request.duration", "Requests to the object store"),
        errors: errors.with_description("Requests that were refused or not answered").build(),
        bytes: bytes.with_description("Bytes read from the object store, or written").build(),
    };
    instruments.errors.add(0, &[]);
    Arc::new(Metered { inner: bucket, instruments: Arc::new(instruments) })
}

struct Instruments {
    env: Env,
    durations: Histogram<f64>,
    errors: Counter<u64>,
    bytes: Counter<u64>,
}

impl Instruments {
    async fn measure<T>(
        &self,
        operation: &'static str,
        object: &str,
        request: impl Future<Output = Result<T, BucketError>>,
    ) -> Result<T, BucketError> {
        let span = tracing::info_span!(target: SPANS, "bucket", operation, object);
        let start = self.env.monotonic();
        let result = request.instrument(span).await;
        let seconds = self.env.monotonic().saturating_sub(start).as_secs_f64();
        self.durations.record(seconds, &[KeyValue::new("operation", operation)]);
        if matches!(result, Err(BucketError::Refused(_) | BucketError::Unavailable(_))) {
            self.errors.add(1, &[]);
        }
        result
    }

    fn count(&self, direction: &'static str, bytes: &Bytes) {
        self.bytes.add(bytes.len() as u64, &[KeyValue::new("direction", direction)]);
    }
}

struct Metered<T> {
    inner: T,
    instruments: Arc<Instruments>,
}

#[async_trait]
impl Bucket for Metered<Arc<dyn Bucket>> {
    fn url(&self) -> &str {
        self.inner.url()
    }

    fn is_local(&self) -> bool {
        self.inner.is_local()
    }

    async fn get(&self, name: &str) -> Result<(Bytes, ObjectVersion), BucketError> {
        let result = self.instruments.measure("get", name, self.inner.get(name)).await;
        result.inspect(|(bytes, _)| self.instruments.count("read", bytes))
    }

    async fn get_range(&self, name: &str, range: Range<u64>) -> Result<Bytes, BucketError> {
        let result = self.instruments.measure("get", name, self.inner.get_range(name, range)).await;
        result.inspect(|bytes| self.instruments.count("read", bytes))
    }

    async fn put(&self, name: &str, bytes: Bytes) -> Result<(), BucketError> {
        self.instruments.count("written", &bytes);
        self.instruments.measure("put", name, self.inner.put(name, bytes)).await
    }

    async fn upload(&self, name: &str) -> Result<Box<dyn Upload>, BucketError> {
        let inner = (self.inner.upload(name).await?, name.to_owned());
        Ok(Box::new(Metered { inner, instruments: self.instruments.clone() }))
    }

    async fn swap(
        &self,
        name: &str,
        expected: Option<&ObjectVersion>,
        bytes: Bytes,
    ) -> Result<Swap, BucketError> {
        self.instruments.count("written", &bytes);
        self.instruments.measure("swap", name, self.inner.swap(name, expected, bytes)).await
    }

    async fn delete(&self, name: &str) -> Result<(), BucketError> {
        self.instruments.measure("delete", name, self.inner.delete(name)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ObjectInfo>, BucketError> {
        self.instruments.measure("list", folder, self.inner.list(folder)).await
    }
}

/// An upload counts as one request, however many parts it has.
#[async_trait]
impl Upload for Metered<(Box<dyn Upload>, String)> {
    async fn write(&mut self, bytes: Bytes) -> Result<(), BucketError> {
        self.instruments.count("written", &bytes);
        self.inner.0.write(bytes).await.inspect_err(|_| self.instruments.errors.add(1, &[]))
    }

    async fn finish(self: Box<Self>) -> Result<(), BucketError> {
        let Self { inner: (upload, name), instruments } = *self;
        instruments.measure("upload", &name, upload.finish()).await
    }
}
