//! Traces, metrics, logs and health, as a loopback receiver and a scraper see them.

use std::collections::{BTreeSet, HashMap};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use tokio::runtime::Runtime;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};

use crate::bench::{Bench, Fixture, Gate, KEY, Running, assert_has, eventually};
use crate::cluster::Cluster;

type Export = (Uri, HeaderMap, Bytes);

struct Receiver {
    url: String,
    exports: Arc<Mutex<Vec<Export>>>,
    runtime: Runtime,
}

impl Receiver {
    fn start() -> Self {
        let (runtime, exports) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Export>>>::default());
        let (listener, kept) =
            (runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap(), exports.clone());
        let keep = move |uri, headers, body| {
            kept.lock().unwrap().push((uri, headers, body));
            std::future::ready(())
        };
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(keep)).into_future());
        Self { url, exports, runtime }
    }

    /// Each with the name of the program that sent it.
    fn spans(&self) -> Vec<(String, Span)> {
        let exports = self.exports.lock().unwrap();
        let resources =
            exports.iter().flat_map(|(.., body)| ExportTraceServiceRequest::decode(&body[..]).unwrap().resource_spans);
        let spans = resources.flat_map(|sent| {
            let name = sent.resource.unwrap().attributes.into_iter().find(|pair| pair.key == "service.name");
            let name = format!("{name:?}").rsplit('"').nth(1).unwrap().to_owned();
            sent.scope_spans.into_iter().flat_map(|scope| scope.spans).map(move |span| (name.clone(), span))
        });
        spans.collect()
    }

    fn has_seen(&self, text: &str) -> bool {
        self.exports.lock().unwrap().iter().any(|(.., body)| String::from_utf8_lossy(body).contains(text))
    }
}

#[test]
fn a_run_is_one_trace_with_no_prompt_text_and_a_draining_worker_finishes_its_tasks() {
    let (receiver, coders) = (Receiver::start(), Gate::default());
    let gate = coders.clone();
    let bench = Bench::tally(move |call| call.is("coder").then(|| gate.pass()).and(None));
    let settings =
        format!("OTEL_EXPORTER_OTLP_ENDPOINT={0}\nLANGSMITH_API_KEY=unasked\nLANGSMITH_ENDPOINT={0}\n", receiver.url);
    bench.write(".env", settings + "FACTORY_LOG_FORMAT=json\n");
    let monitor = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let cluster = Cluster::with(&bench, &format!("--trust-submitters --monitor {monitor}"), 0);
    let scrape = |path: &str| bench.shell(&format!("curl -sf http://{monitor}/{path}")).exits(0).stdout;

    let id = bench
        .factoryctl("submit --prd prd.md --model openai:scripted --stack ./python-sqlite --detach")
        .exits(0)
        .stdout;
    let watch = bench.spawn(&format!("factoryctl watch {id}"));
    eventually("the queue showed", || scrape("metrics").contains("\nfactory_queue_depth 1\n"));
    let mut leaving = bench.spawn("worker join");
    eventually("both coders were asked", || bench.model.calls_of("coder").len() == 2);
    leaving.signal("TERM");
    leaving.wait_for("draining");
    eventually("it showed as draining", || {
        bench.factoryctl("workers").exits(0).says(":draft/marks").stdout.contains("draining")
    });
    coders.open();
    let log = leaving.wait().exits(0).stderr;
    assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["level"].is_string()));
    assert_eq!(["draft/marks", "verify/marks"].map(|task| bench.task(task)["state"].take()), ["accepted", "ready"]);

    let staying = bench.spawn("worker join");
    assert!(!watch.wait().exits(0).says("VERIFIED").stderr.contains("back in the queue"));
    let metrics = scrape("metrics");
    for sample in [
        "factory_runs{state=\"verified\"} 1",
        "factory_model_calls_total 10",
        "factory_workers 1",
        "factory_queue_depth 0",
    ] {
        assert_has(&metrics, &format!("\n{sample}\n"));
    }
    scrape("healthz");
    let health = receiver.runtime.block_on(async {
        let channel =
            tonic::transport::Channel::from_shared(format!("http://{monitor}")).unwrap().connect().await.unwrap();
        HealthClient::new(channel).check(HealthCheckRequest::default()).await.unwrap().into_inner().status()
    });
    assert_eq!(health, ServingStatus::Serving);
    staying.signal("TERM");
    staying.wait().exits(0);
    cluster.stop();

    let spans = receiver.spans();
    let by_id: HashMap<_, _> = spans.iter().map(|(_, span)| (&span.span_id, span)).collect();
    let roots: Vec<_> =
        spans.iter().filter(|(_, span)| !by_id.contains_key(&span.parent_span_id)).map(|(_, s)| &s.name).collect();
    assert_eq!(roots, ["run"]);
    assert_eq!(spans.iter().map(|(_, span)| &span.trace_id).collect::<BTreeSet<_>>().len(), 1);
    let (program, lint) = spans.iter().find(|(_, span)| span.name == "lint").unwrap();
    assert!(program == "factory-worker" && by_id[&lint.parent_span_id].name.starts_with("work "));
    let calls: Vec<&Span> = spans.iter().map(|(_, span)| span).filter(|span| span.name == "chat scripted").collect();
    assert_eq!(calls.len(), 10);
    for key in ["gen_ai.system", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.output_tokens"] {
        assert!(calls.iter().all(|span| span.attributes.iter().any(|pair| pair.key == key)), "{key}");
    }
    assert!(
        receiver.has_seen("verified")
            && ["adds a mark", "Tally", "INSERT", KEY].iter().all(|text| !receiver.has_seen(text))
    );
    assert!(
        receiver.exports.lock().unwrap().iter().all(|(uri, ..)| uri == "/v1/traces"),
        "a key alone reached LangSmith"
    );
}

#[test]
fn langsmith_gets_its_headers_and_prompt_text_when_both_are_asked_for() {
    let (receiver, bench) = (Receiver::start(), Bench::with(Fixture::TALLY, |_| Some("No plan today.".into())));
    let settings = format!(
        "LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=ls-key\nLANGSMITH_PROJECT=apps\nLANGSMITH_ENDPOINT={}\n",
        receiver.url
    );
    bench.write(".env", settings + "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true\n");
    bench.run("").exits(1);
    assert!(receiver.has_seen("adds a mark") && receiver.has_seen("No plan today."));
    for (uri, headers, _) in receiver.exports.lock().unwrap().iter() {
        assert!(uri == "/otel/v1/traces" && headers["x-api-key"] == "ls-key" && headers["langsmith-project"] == "apps");
    }
    let id = bench.run_id();
    bench.factoryctl(&format!("watch {id}")).exits(1).says("UNVERIFIED");
    bench.factoryctl(&format!("rm {id}")).exits(0);
    assert!(!bench.path(&format!("home/runs/{id}")).exists() && bench.path("app/README.md").exists());
}

#[test]
fn a_bad_env_file_is_reported_when_logs_are_json() {
    let bench = Bench::with(Fixture::TALLY, |_| None);
    bench.write(".env", "not a setting\n");
    let mut worker = bench.command("worker join");
    Running::start(worker.env("FACTORY_LOG_FORMAT", "json")).wait().exits(2).says(r#""message":".env has a line"#);
}
