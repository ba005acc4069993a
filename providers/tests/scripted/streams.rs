//! How streams become replies.

use std::time::Duration;

use factory_providers::Provider::{Anthropic, Groq, Ollama, OpenAi};
use factory_providers::{ErrorKind, Provider, Reply, Stop, Usage};
use serde_json::json;
use tokio::sync::oneshot;

use crate::server::{Answer, Ending, Server, closing, model, opening, outcome, request};

#[tokio::test]
async fn text_and_usage_survive_any_split_and_leave_out_thinking() {
    let text = "naïve\n\ndata: 日本語 🦀\r\n";
    for (provider, input, cache_read, cache_write) in
        [(Anthropic, 10, 60, 30), (OpenAi, 10, 60, 30), (Groq, 40, 60, 0), (Ollama, 100, 0, 0)]
    {
        let usage = Some(Usage { input, cache_read, cache_write, output: 7 });
        for piece in [1, 2, 3, 7, 64, 4096] {
            let reply = outcome(provider, Answer::saying(provider, text).in_pieces(piece, Duration::ZERO)).await;
            assert_eq!(reply.unwrap(), Reply { text: text.into(), stop: Stop::Complete, usage }, "{provider} {piece}");
        }
    }
}

#[tokio::test]
async fn truncation_and_refusal_are_replies_with_usage() {
    for (provider, reason, stop) in [
        (Anthropic, "max_tokens", Stop::Truncated),
        (Anthropic, "model_context_window_exceeded", Stop::Truncated),
        (Anthropic, "refusal", Stop::Refused),
        (OpenAi, "length", Stop::Truncated),
        (OpenAi, "content_filter", Stop::Refused),
        (Groq, "length", Stop::Truncated),
        (Ollama, "length", Stop::Truncated),
    ] {
        let events = [opening(provider, "half"), closing(provider, Some(reason))].concat();
        let reply = outcome(provider, Answer::stream(provider, &events)).await.unwrap();
        assert_eq!((reply.stop, reply.usage.unwrap().prompt()), (stop, 100), "{provider} {reason}");
    }
}

#[tokio::test]
async fn an_openai_refusal_outweighs_its_ordinary_finish() {
    let events = [vec![json!({ "choices": [{ "delta": { "refusal": "No." } }] })], closing(OpenAi, None)].concat();
    let reply = outcome(OpenAi, Answer::stream(OpenAi, &events)).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.stop), ("No.", Stop::Refused));
}

#[tokio::test]
async fn inline_thinking_is_dropped_only_at_the_start() {
    for (written, kept) in [("<think>a</think>\n\nb", "b"), ("\n<think>cut off", ""), ("a <think>", "a <think>")] {
        assert_eq!(outcome(Groq, Answer::saying(Groq, written)).await.unwrap().text, kept);
    }
}

#[tokio::test]
async fn a_sparing_server_gives_a_reply_without_usage() {
    let content = json!([{ "type": "thinking", "text": "hmm" }, { "type": "text", "text": "ok" }]);
    let event = json!({ "choices": [{ "delta": { "content": content }, "finish_reason": "stop" }] });
    let reply = outcome(OpenAi, Answer::new(200, "text/event-stream", format!("data: {event}"))).await.unwrap();
    assert_eq!(reply, Reply { text: "ok".into(), stop: Stop::Complete, usage: None });
}

#[tokio::test]
async fn a_stream_that_ends_early_is_transient_and_may_be_billed() {
    let mut cases = Vec::new();
    for provider in Provider::SERVERS {
        let half = Answer::stream(provider, &opening(provider, "half"));
        cases.extend([(provider, half.clone().then(Ending::Cut)), (provider, half)]);
    }
    for (provider, tail) in [
        (Anthropic, closing(Anthropic, None)[..1].to_vec()),
        (OpenAi, vec![json!("[DONE]")]),
        (OpenAi, vec![json!("{not json")]),
        (OpenAi, closing(OpenAi, Some("error"))),
    ] {
        cases.push((provider, Answer::stream(provider, &[opening(provider, "half"), tail].concat())));
    }
    for (provider, answer) in cases {
        let error = outcome(provider, answer).await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_billed()), (ErrorKind::Transient, true), "{error}");
    }
}

#[tokio::test]
async fn an_error_in_mid_stream_is_classified_like_any_other() {
    let typed = |kind| json!({ "type": "error", "error": { "type": kind, "message": "trouble" } });
    for (provider, event, kind) in [
        (Anthropic, typed("overloaded_error"), ErrorKind::Transient),
        (Anthropic, typed("invalid_request_error"), ErrorKind::Rejected),
        (OpenAi, typed("insufficient_quota"), ErrorKind::Rejected),
        (OpenAi, json!({ "error": { "code": 502, "message": "trouble" } }), ErrorKind::Transient),
        (Groq, json!({ "choices": [], "x_groq": { "error": "trouble" } }), ErrorKind::Transient),
        (Ollama, json!({ "error": "trouble: the input length exceeds the context length" }), ErrorKind::TooLarge),
    ] {
        let events = [opening(provider, "half"), vec![event], closing(provider, None)].concat();
        let error = outcome(provider, Answer::stream(provider, &events)).await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_billed()), (kind, true), "{error}");
        assert!(error.to_string().contains("trouble"), "{error}");
    }
}

#[tokio::test]
async fn an_endless_reply_is_cut_short() {
    let events = vec![json!({ "message": { "content": "語".repeat(100_000) } }); 8];
    let reply = outcome(Ollama, Answer::stream(Ollama, &events).then(Ending::Hang)).await.unwrap();
    assert_eq!((reply.stop, reply.usage), (Stop::Truncated, None));
    assert!(reply.text.len() <= 2 << 20);
}

#[tokio::test]
async fn an_endless_event_is_an_error() {
    for provider in [OpenAi, Ollama] {
        let answer = Answer::new(200, "text/plain", format!("data: {}", "x".repeat(5 << 20))).then(Ending::Hang);
        assert_eq!(outcome(provider, answer).await.unwrap_err().kind(), ErrorKind::Transient);
    }
}

#[tokio::test]
async fn silence_times_out_and_a_comment_is_not_a_first_event() {
    let server = Server::start([Answer::stream(OpenAi, &[]).after(": waiting\n\n").then(Ending::Hang)]).await;
    let providers = server.providers(&[("LLM_TIMEOUT_MS", "100")]);
    let error = providers.complete(&model(OpenAi), &request(), || panic!("nothing began")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Transient);
    assert!(error.to_string().contains("LLM_TIMEOUT_MS"));
}

#[tokio::test]
async fn comments_keep_a_slow_call_alive() {
    let slow = Answer::saying(OpenAi, "ok").after(&": waiting\n\n".repeat(600));
    let server = Server::start([slow.in_pieces(110, Duration::from_millis(20))]).await;
    let reply = server.providers(&[("LLM_TIMEOUT_MS", "1000")]).complete(&model(OpenAi), &request(), || ()).await;
    assert_eq!(reply.unwrap().text, "ok");
}

#[tokio::test]
async fn begun_fires_before_the_end_and_dropping_the_call_hangs_up() {
    let server = Server::start([Answer::stream(Anthropic, &opening(Anthropic, "half")).then(Ending::Hang)]).await;
    let (providers, model, request) = (server.providers(&[]), model(Anthropic), request());
    let (begin, begun) = oneshot::channel();
    tokio::select! {
        ended = providers.complete(&model, &request, || begin.send(()).unwrap()) => panic!("ended: {ended:?}"),
        signal = begun => signal.unwrap(),
    }
    tokio::time::timeout(Duration::from_secs(10), server.parted.notified()).await.unwrap();
}
