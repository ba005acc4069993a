//! What a Telegram chat and a webhook are told. Both are a stand-in on loopback, written from the Bot API's docs.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::bench::tally::{DELETE, NO_DELETE};
use crate::bench::{Bench, Fixture, Gate, Running, assert_has, eventually};
use crate::cluster::Cluster;

const TOKEN: &str = "123456:planted-token";

#[derive(Default)]
struct Heard {
    chat: Vec<String>,
    /// By path.
    hooks: Vec<(String, Value)>,
    chat_opens_at: Option<Instant>,
    was_flooded: bool,
}

impl Heard {
    /// The first message is always told to wait.
    fn send_message(&mut self, body: &Value) -> (StatusCode, Value) {
        let (now, text) = (Instant::now(), body["text"].as_str().unwrap_or_default());
        let opens_at = self.chat_opens_at.replace(now + Duration::from_secs(1));
        self.was_flooded |= opens_at.is_some_and(|opens_at| now < opens_at);
        if body["chat_id"] != "42" || !(1..=4_096).contains(&text.encode_utf16().count()) {
            return (StatusCode::BAD_REQUEST, json!({"ok": false, "error_code": 400, "description": "Bad Request"}));
        }
        if opens_at.is_none() {
            let wait = json!({"ok": false, "error_code": 429, "parameters": {"retry_after": 1}});
            return (StatusCode::TOO_MANY_REQUESTS, wait);
        }
        self.chat.push(text.to_owned());
        (StatusCode::OK, json!({"ok": true, "result": {"message_id": self.chat.len(), "text": text}}))
    }
}

struct StandIn {
    url: String,
    heard: Arc<Mutex<Heard>>,
    _runtime: Runtime,
}

impl StandIn {
    fn start() -> Self {
        let (runtime, heard) = (Runtime::new().unwrap(), Arc::<Mutex<Heard>>::default());
        let (listener, kept) = (runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap(), heard.clone());
        let answer = move |uri: Uri, body: String| {
            let (mut heard, body) = (kept.lock().unwrap(), serde_json::from_str(&body).unwrap());
            let (status, answer) = if uri.path() == format!("/bot{TOKEN}/sendMessage") {
                heard.send_message(&body)
            } else {
                heard.hooks.push((uri.path().to_owned(), body));
                (StatusCode::OK, Value::Null)
            };
            std::future::ready((status, answer.to_string()))
        };
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { url, heard, _runtime: runtime }
    }

    fn telegram(&self) -> String {
        format!("TELEGRAM_BASE_URL={}\nTELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_CHAT_ID=42\n", self.url)
    }

    /// The kinds of the webhook's events about a task, or with "" about the run.
    fn events(&self, task: &str) -> Vec<String> {
        let heard = self.heard.lock().unwrap();
        let events = heard.hooks.iter().flat_map(|(_, body)| body["events"].as_array().unwrap());
        let own = events.filter(|event| event["task"].as_str().unwrap_or_default() == task);
        own.map(|event| event["kind"].as_str().unwrap().to_owned()).collect()
    }

    fn count(&self) -> usize {
        let heard = self.heard.lock().unwrap();
        heard.chat.len() + heard.hooks.len()
    }
}

#[test]
fn a_local_run_tells_of_its_stalls_and_its_blocked_task_before_it_exits_and_never_again() {
    let stand_in = StandIn::start();
    let bench = Bench::tally(|call| call.is("coder/resets").then(|| Fixture::TALLY.altered(call, DELETE, NO_DELETE)));
    bench.write(".env", format!("{}FACTORY_WEBHOOK_URL={}/hook\n", stand_in.telegram(), stand_in.url));
    let ran = bench.run("--model openai:weak --model openai:strong --iterations 5").exits(1);
    assert!(!ran.stderr.contains("cannot notify"), "{}", ran.stderr);

    assert_eq!(stand_in.events(""), ["run_started", "run_complete"]);
    assert_eq!(stand_in.events("verify/marks"), ["task_started", "task_passed"]);
    assert_eq!(
        stand_in.events("verify/resets").join(" ").replace("task_", ""),
        "started stalled escalated stalled escalated stalled failed blocked"
    );
    let (chat, was_flooded) = stand_in.heard.lock().map(|heard| (heard.chat.clone(), heard.was_flooded)).unwrap();
    assert!(!was_flooded && chat[0].starts_with("STARTED: "), "{chat:?}");
    for wanted in ["UNVERIFIED: ", "\nBlocked verify/resets: test-failed: "] {
        assert_has(chat.last().unwrap(), wanted);
    }
    assert_has(&chat.concat(), "\nEscalated verify/resets: moving up to tier 2");

    let sent = stand_in.count();
    bench.factoryctl(&format!("status {}", bench.run_id())).exits(0);
    assert_eq!(stand_in.count(), sent);
}

#[test]
fn a_cluster_sums_up_to_its_own_destination_and_a_restart_repeats_nothing() {
    let (stand_in, planner) = (StandIn::start(), Gate::default());
    let gate = planner.clone();
    let bench = Bench::with(Fixture::TALLY, move |_| {
        gate.pass();
        Some("No plan today.".into())
    });
    bench.write(".env", format!("FACTORY_WEBHOOK_URL={}/operator\nNOTIFICATION_INTERVAL_MS=1000\n", stand_in.url));
    let cluster = Cluster::start(&bench, 0);
    let mut submit = bench.command("factoryctl submit --prd prd.md --model openai:scripted -o app");
    let submit = Running::start(submit.env("FACTORY_WEBHOOK_URL", format!("{}/submitter", stand_in.url)));
    eventually("a summary came", || stand_in.events("").iter().any(|kind| kind == "summary"));
    planner.open();
    submit.wait().exits(1);
    cluster.stop();
    assert_eq!(stand_in.events("").last().unwrap(), "run_complete");
    assert!(stand_in.heard.lock().unwrap().hooks.iter().all(|(path, _)| path == "/operator"));

    let sent = stand_in.count();
    Cluster::start(&bench, 0).stop();
    assert_eq!(stand_in.count(), sent);
}

#[test]
fn a_hanging_webhook_is_reported_once_and_half_a_configuration_is_refused() {
    let (stand_in, silent) = (StandIn::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let bench = Bench::with(Fixture::TALLY, |_| None);
    let plan = || bench.command("factoryctl plan --prd prd.md --model openai:scripted");
    bench.write(".env", stand_in.telegram().replace("=42", "="));
    Running::start(&mut plan()).wait().exits(2).says("TELEGRAM_BOT_TOKEN is set without TELEGRAM_CHAT_ID");
    assert!(bench.model.calls().is_empty());

    let hook = format!("FACTORY_WEBHOOK_URL=http://{}/planted-path\n", silent.local_addr().unwrap());
    bench.write(".env", stand_in.telegram() + &hook);
    let log = Running::start(plan().env("FACTORY_LOG", "trace")).wait().exits(0).stderr;
    assert_eq!(log.matches("cannot notify").count(), 1);
    assert_has(&log, "cannot notify the webhook");
    assert!(!log.contains("planted-path") && !log.contains("planted-token"));
    assert_has(stand_in.heard.lock().unwrap().chat.last().unwrap(), "PLANNED: ");
}
