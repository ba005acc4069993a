//! Traces. A run is one trace across every process that works on it. Nothing is exported unless the
//! user has named a receiver, and no span holds text from a PRD or a model unless they ask for that too.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue, StringValue, Value};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;

use crate::program::{Fatal, setting};

const TRACEPARENT: &str = "traceparent";
const LANGSMITH: &str = "https://api.smith.langchain.com";
const FLUSH_LIMIT: Duration = Duration::from_secs(3);

static PROVIDER: OnceLock<SdkTracerProvider> = OnceLock::new();

fn is_on(name: &str) -> bool {
    setting(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Whether model calls' spans should hold their prompts and replies.
pub fn captures_text() -> bool {
    PROVIDER.get().is_some() && is_on("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
}

pub(crate) fn start(program: &str) -> Result<(), Fatal> {
    let exporters = exporters()?;
    if exporters.is_empty() || is_on("OTEL_SDK_DISABLED") {
        return Ok(());
    }
    let resource = Resource::builder().with_service_name(setting("OTEL_SERVICE_NAME").unwrap_or(program.to_owned()));
    let builder = SdkTracerProvider::builder().with_resource(resource.build());
    let _ = PROVIDER.set(exporters.into_iter().fold(builder, |builder, one| builder.with_batch_exporter(one)).build());
    Ok(())
}

fn exporters() -> Result<Vec<SpanExporter>, Fatal> {
    let otlp = |name: &str| {
        setting(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or(setting(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let mut builders = Vec::new();
    if otlp("ENDPOINT").is_some() && setting("OTEL_TRACES_EXPORTER").is_none_or(|name| name != "none") {
        match otlp("PROTOCOL").filter(|protocol| protocol != "http/protobuf") {
            // Such settings are often a whole machine's, so they are no reason to refuse to run.
            Some(other) => eprintln!("warning: no traces are exported: Factory speaks http/protobuf, not {other:?}"),
            None => builders.push(SpanExporter::builder().with_http()),
        }
    }
    // A key alone sends nothing: it may be there for another program.
    if is_on("LANGSMITH_TRACING") {
        let key = setting("LANGSMITH_API_KEY")
            .ok_or_else(|| Fatal::bad_input("LANGSMITH_TRACING needs LANGSMITH_API_KEY"))?;
        let (base, project) =
            (setting("LANGSMITH_ENDPOINT").unwrap_or(LANGSMITH.to_owned()), setting("LANGSMITH_PROJECT"));
        if otlp("HEADERS").is_some() {
            return Err(Fatal::bad_input(
                "OTEL_EXPORTER_OTLP_HEADERS would be sent to LangSmith too; unset it or LANGSMITH_TRACING",
            ));
        }
        let headers = [("x-api-key", key), ("Langsmith-Project", project.unwrap_or("factory".to_owned()))];
        let builder =
            SpanExporter::builder().with_http().with_endpoint(format!("{}/otel/v1/traces", base.trim_end_matches('/')));
        builders.push(builder.with_headers(headers.map(|(name, value)| (name.to_owned(), value)).into()));
    }
    let built = builders.into_iter().map(|builder| builder.build());
    built.collect::<Result<_, _>>().map_err(|cause| Fatal::BadInput(format!("traces cannot be exported: {cause}")))
}

/// Exports what is waiting. It blocks, briefly.
pub(crate) fn stop() {
    PROVIDER.get().map(|provider| provider.shutdown_with_timeout(FLUSH_LIMIT));
}

/// Ends when it is dropped. Without a receiver it does nothing.
pub struct Span(Context);

impl Span {
    pub fn root(name: &str) -> Self {
        Self::start(Context::new(), name, SpanKind::Internal, SystemTime::now())
    }

    /// `parent` is another span's [`Self::id`]. It is empty if the run is not traced, and then so is this.
    pub fn under(parent: &str, name: impl ToString) -> Self {
        Self::with(parent, name, SpanKind::Internal, SystemTime::now())
    }

    pub fn of_call(parent: &str, name: impl ToString) -> Self {
        Self::with(parent, name, SpanKind::Client, SystemTime::now())
    }

    pub fn since(began: SystemTime, parent: &str, name: impl ToString) -> Self {
        Self::with(parent, name, SpanKind::Internal, began)
    }

    fn with(parent: &str, name: impl ToString, kind: SpanKind, began: SystemTime) -> Self {
        let parent =
            TraceContextPropagator::new().extract(&HashMap::from([(TRACEPARENT.to_owned(), parent.to_owned())]));
        if parent.has_active_span() { Self::start(parent, name, kind, began) } else { Self(parent) }
    }

    fn start(parent: Context, name: impl ToString, kind: SpanKind, began: SystemTime) -> Self {
        let Some(provider) = PROVIDER.get() else { return Self(Context::new()) };
        let tracer = provider.tracer("factory");
        let builder = tracer.span_builder(name.to_string()).with_kind(kind).with_start_time(began);
        Self(parent.with_span(builder.start_with_context(&tracer, &parent)))
    }

    /// A W3C `traceparent`, to store or to send to another process.
    pub fn id(&self) -> String {
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.0, &mut carrier);
        carrier.remove(TRACEPARENT).unwrap_or_default()
    }

    pub fn set(&self, key: &'static str, value: impl Into<Value>) -> &Self {
        self.0.span().set_attribute(KeyValue::new(key, value));
        self
    }

    pub fn set_list(&self, key: &'static str, words: &[&'static str]) {
        self.set(key, Value::Array(words.iter().map(|word| StringValue::from(*word)).collect::<Vec<_>>().into()));
    }

    /// `kind` is a fixed word, since an error's own message may quote a prompt.
    pub fn fail(&self, kind: &'static str) {
        self.set("error.type", kind).0.span().set_status(Status::error(kind));
    }
}
