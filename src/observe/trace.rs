//! W3C trace context from the client to the API, and spans by OTLP where the standard variables ask for them.

use std::{collections::HashMap, time::Duration};

use http::HeaderMap;
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_otlp::WithHttpConfig;
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};

use super::exporter::Watched;

/// `baggage` is left out: it is free text, by which a model could reach the API.
const FIELDS: [&str; 2] = ["traceparent", "tracestate"];
/// The most of `tracestate` that W3C asks to have passed on.
const MAX_FIELD_BYTES: usize = 512;

/// Starts and exports spans. It does nothing unless the environment asks for traces.
#[derive(Default)]
pub struct Traces(Option<Export>);

struct Export {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// A place in a trace, if there is one.
#[derive(Clone, Default)]
pub struct Trace(Option<Context>);

/// A client like the exporter's own, but with Strait's reading of the proxy variables.
fn export_client(proxy: reqwest::Proxy, timeout: Option<Duration>) -> anyhow::Result<reqwest::blocking::Client> {
    let timeout = timeout.unwrap_or(opentelemetry_otlp::OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT);
    let builder = reqwest::blocking::Client::builder().proxy(proxy).timeout(timeout);
    // A blocking client cannot be built on a thread of the async runtime.
    let built = std::thread::spawn(|| builder.build()).join();
    Ok(built.map_err(|_| anyhow::anyhow!("the client for traces cannot be built"))??)
}

impl Traces {
    pub fn from_environment() -> anyhow::Result<Self> {
        let var = |name: &str| std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.is_empty());
        let setting =
            |name: &str| var(&format!("EXPORTER_OTLP_TRACES_{name}")).or(var(&format!("EXPORTER_OTLP_{name}")));
        let is_wanted = var("TRACES_EXPORTER").map_or(setting("ENDPOINT").is_some(), |names| names.contains("otlp"));
        if !is_wanted || var("SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(Self(None));
        }
        anyhow::ensure!(
            setting("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
            "traces go out as http/protobuf only; set OTEL_EXPORTER_OTLP_PROTOCOL to that, and use the collector's HTTP port"
        );
        let mut exporter = opentelemetry_otlp::SpanExporter::builder().with_http();
        if let Some(proxy) = crate::net::proxy::for_reqwest() {
            let timeout = setting("TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
            exporter = exporter.with_http_client(export_client(proxy, timeout)?);
        }
        let exporter = Watched::new(exporter.build()?);
        let is_named = var("SERVICE_NAME").is_some()
            || var("RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
        let resource = if is_named { Resource::builder() } else { Resource::builder().with_service_name("strait") };
        let provider =
            SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build();
        let tracer = provider.tracer("strait");
        Ok(Self(Some(Export { provider, tracer })))
    }

    /// With no exporter, this is the parent itself.
    pub fn start(&self, parent: &Trace, kind: SpanKind, describe: impl FnOnce() -> (String, Vec<KeyValue>)) -> Trace {
        let Some(Export { tracer, .. }) = &self.0 else { return parent.clone() };
        let (name, attributes) = describe();
        let parent = parent.0.clone().unwrap_or_default();
        let span = tracer.span_builder(name).with_kind(kind).with_attributes(attributes);
        Trace(Some(parent.with_span(span.start_with_context(tracer, &parent))))
    }

    pub fn end(&self, trace: &Trace, describe: impl FnOnce() -> (Option<String>, Vec<KeyValue>)) {
        let (Some(_), Some(context)) = (&self.0, &trace.0) else { return };
        let span = context.span();
        let (error, attributes) = describe();
        span.set_attributes(attributes);
        if let Some(error) = error {
            span.set_attribute(KeyValue::new("error.type", error.clone()));
            span.set_status(Status::error(error));
        }
        span.end();
    }

    pub fn flush(&self) {
        if let Some(export) = &self.0
            && let Err(cause) = export.provider.shutdown_with_timeout(Duration::from_secs(3))
        {
            tracing::warn!(%cause, "the last spans could not be sent");
        }
    }
}

impl Trace {
    /// None unless `field` gives a valid `traceparent`.
    pub fn read<'f>(field: impl Fn(&str) -> Option<&'f str>) -> Option<Self> {
        field(FIELDS[0])?;
        let given =
            |name: &str| Some((name.to_owned(), field(name).filter(|text| text.len() <= MAX_FIELD_BYTES)?.to_owned()));
        let fields: HashMap<_, _> = FIELDS.into_iter().filter_map(given).collect();
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &fields);
        context.has_active_span().then_some(Self(Some(context)))
    }

    pub fn headers(&self) -> HeaderMap {
        let Some(context) = &self.0 else { return HeaderMap::new() };
        let mut fields = HashMap::new();
        TraceContextPropagator::new().inject_context(context, &mut fields);
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        given.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
    }

    pub fn id(&self) -> Option<String> {
        self.0.as_ref().map(|context| context.span().span_context().trace_id().to_string())
    }
}
