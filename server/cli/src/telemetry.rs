//! Where logs, metrics and traces go: to standard error, to `/metrics`, and by OTLP wherever the
//! standard `OTEL_*` variables say.

use std::env::var;
use std::fmt::Display;
use std::io::{IsTerminal, stderr};

use grampus_cli::LogFormat;
use grampus_env::telemetry::SPANS;
use grampus_model::{Error, Result};
use opentelemetry::Key;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

/// The exporters of a server.
pub struct Telemetry {
    metrics: SdkMeterProvider,
    traces: Option<SdkTracerProvider>,
}

fn setting(name: &str) -> Option<String> {
    var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty())
}

/// Whether `TRACES` or `METRICS` are exported. Unlike in OpenTelemetry's default, somebody has to
/// ask for that, by naming the exporter or an endpoint.
fn is_exported(signal: &str) -> Result<bool> {
    let name = format!("OTEL_{signal}_EXPORTER");
    let endpoints =
        ["OTEL_EXPORTER_OTLP_ENDPOINT", &format!("OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")];
    match setting(&name).as_deref() {
        _ if setting("OTEL_SDK_DISABLED").is_some_and(|it| it == "true") => Ok(false),
        None => Ok(endpoints.into_iter().any(|name| setting(name).is_some())),
        Some("otlp") => Ok(true),
        Some("none" | "prometheus") => Ok(false),
        Some(other) => Err(Error::invalid(format!("{name} is {other}, and must be otlp or none"))),
    }
}

fn refused(error: impl Display) -> Error {
    Error::invalid(format!("cannot export as the OTEL_* variables say: {error}"))
}

fn resource() -> Resource {
    let stated = Resource::builder().build();
    let name = stated.get(&Key::new("service.name"));
    match name.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        true => Resource::builder().with_service_name("grampus").build(),
        false => stated,
    }
}

/// Logs what `RUST_LOG` asks for, or else `default_filter`.
fn start_logging(format: LogFormat, default_filter: &str, traces: Option<&SdkTracerProvider>) {
    let log = tracing_subscriber::fmt::layer().with_writer(stderr).log_internal_errors(false);
    let log = match format {
        LogFormat::Text => log.with_ansi(stderr().is_terminal()).boxed(),
        LogFormat::Json => log.json().flatten_event(true).boxed(),
    };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| default_filter.into());
    let filter = filter.and(filter_fn(|metadata| metadata.target() != SPANS));
    let export = traces.map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("grampus"));
        let layer = layer.with_location(false).with_threads(false).with_target(false);
        layer.with_filter(Targets::new().with_target(SPANS, Level::INFO))
    });
    let registry = tracing_subscriber::registry().with(log.with_filter(filter));
    // As a layer, `None` would have every library's spans recorded, for nobody.
    match export {
        Some(export) => registry.with(export).init(),
        None => registry.init(),
    }
}

impl Telemetry {
    /// This needs a tokio runtime, and must come before any instrument is made.
    pub fn start(format: LogFormat, default_filter: &str) -> Result<Self> {
        let mut traces = None;
        if is_exported("TRACES")? {
            let exporter = SpanExporter::builder().build().map_err(refused)?;
            let provider = SdkTracerProvider::builder().with_batch_exporter(exporter);
            traces = Some(provider.with_resource(resource()).build());
        }
        start_logging(format, default_filter, traces.as_ref());
        let scraped = opentelemetry_prometheus::exporter().scope_info_enabled(false);
        let scraped = scraped.with_registry(prometheus::default_registry().clone());
        let mut metrics = SdkMeterProvider::builder()
            .with_resource(resource())
            .with_reader(scraped.build().map_err(refused)?);
        if is_exported("METRICS")? {
            metrics =
                metrics.with_periodic_exporter(MetricExporter::builder().build().map_err(refused)?);
        }
        let metrics = metrics.build();
        opentelemetry::global::set_meter_provider(metrics.clone());
        Ok(Self { metrics, traces })
    }

    /// Sends what is left, for a few seconds at most.
    pub fn finish(self) {
        let results = self.traces.iter().map(|it| it.shutdown()).chain([self.metrics.shutdown()]);
        for error in results.filter_map(Result::err) {
            tracing::warn!("cannot export the last traces or metrics: {error}");
        }
    }
}
