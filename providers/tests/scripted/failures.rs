//! How refusals are classified, and what their messages may not show.

use std::time::{Duration, SystemTime};

use factory_providers::ErrorKind::{Rejected, TooLarge, Transient, Unreachable};
use factory_providers::Provider::{self, Anthropic, Groq, Ollama, OpenAi};
use serde_json::json;

use crate::server::{Answer, KEY, Server, model, outcome, providers, request};

#[tokio::test]
async fn each_refusal_gets_its_class() {
    let spend_cap = json!({ "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } });
    let mut cases = vec![
        (Anthropic, 401, json!({ "type": "authentication_error" }), Rejected),
        (Anthropic, 403, json!({ "type": "permission_error" }), Rejected),
        (Anthropic, 404, json!({ "type": "not_found_error", "message": "model: tiny" }), Rejected),
        (Anthropic, 429, spend_cap, Rejected),
        (Anthropic, 400, json!({ "message": "prompt is too long: 9 tokens > 8 maximum" }), TooLarge),
        (Anthropic, 400, json!({ "message": "messages: roles must alternate" }), Rejected),
        (OpenAi, 429, json!({ "type": "insufficient_quota" }), Rejected),
        (OpenAi, 429, json!({ "code": "organization_spend_limit_exceeded" }), Rejected),
        (OpenAi, 429, json!({ "message": "Request too large for tiny on tokens per min" }), TooLarge),
        (OpenAi, 400, json!({ "code": "context_length_exceeded" }), TooLarge),
        (OpenAi, 400, json!({ "code": 400, "type": "exceed_context_size_error" }), TooLarge),
        // llama.cpp, when calls that each fit fill its cache together.
        (OpenAi, 500, json!({ "message": "Context size has been exceeded." }), Transient),
        (Groq, 413, json!({ "code": "rate_limit_exceeded" }), TooLarge),
        (Groq, 429, json!({ "code": "rate_limit_exceeded", "message": "Upgrade at /settings/billing" }), Transient),
        (Ollama, 400, json!("the input length exceeds the context length"), TooLarge),
        (Ollama, 500, json!("model requires more system memory (9 GiB) than is available"), Rejected),
    ];
    cases.extend([408, 409, 429, 498, 500, 503, 529].map(|status| (Anthropic, status, json!({}), Transient)));
    for (provider, status, error, kind) in cases {
        let error = outcome(provider, Answer::json(status, json!({ "error": error }))).await.unwrap_err();
        assert_eq!((error.kind(), error.may_be_billed()), (kind, false), "{error}");
    }
}

#[tokio::test]
async fn retry_after_is_read_in_each_spelling() {
    let wait = async |header: &str| {
        outcome(OpenAi, Answer::json(429, json!({})).header(header)).await.unwrap_err().retry_after()
    };
    assert_eq!(wait("retry-after: 7").await, Some(Duration::from_secs(7)));
    assert_eq!(wait("retry-after: 1\r\nretry-after-ms: 250").await, Some(Duration::from_millis(250)));
    assert_eq!(wait("retry-after: -1").await, None);
    assert_eq!(wait("retry-after: 1e18").await, Some(Duration::from_secs(86_400)));
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
    assert!((50..=100).contains(&wait(&format!("retry-after: {date}")).await.unwrap().as_secs()));
}

#[tokio::test]
async fn something_other_than_the_api_names_the_setting_to_correct() {
    for answer in [
        Answer::new(200, "text/html", "<html>Welcome</html>"),
        Answer::new(404, "text/plain", "404 page not found"),
        Answer::json(200, json!({ "choices": [] })),
    ] {
        let error = outcome(OpenAi, answer).await.unwrap_err();
        assert_eq!(error.kind(), Rejected);
        assert!(error.to_string().contains("OPENAI_BASE_URL"), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([Answer::saying(Anthropic, "ok")]).await;
    let redirect = Answer::json(307, json!({})).header(&format!("location: {}/v1/messages", elsewhere.url));
    assert_eq!(outcome(Anthropic, redirect).await.unwrap_err().kind(), Rejected);
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn an_echoed_key_is_hidden_and_the_message_is_one_short_line() {
    let echo = json!({ "type": "error", "error": { "message": format!("bad\n\x1b[31m{}", KEY.repeat(500)) } });
    for provider in Provider::SERVERS {
        let answers = [400, 401, 403, 404, 500].map(|status| Answer::json(status, echo.clone()));
        for answer in answers.into_iter().chain([Answer::stream(provider, std::slice::from_ref(&echo))]) {
            let server = Server::start([answer]).await;
            let providers = server.providers(&[("OLLAMA_API_KEY", KEY)]);
            let error = providers.complete(&model(provider), &request(), || ()).await.unwrap_err();
            assert!(!format!("{error:?} {providers:?}").contains(&KEY[..6]), "{error}");
            assert!(error.to_string().len() < 500 && !error.to_string().contains(char::is_control), "{error}");
        }
    }
}

#[tokio::test]
async fn credentials_in_a_url_are_sent_but_never_shown() {
    let basic = "YWxpY2U6cEBzc3dvcmQ=";
    let server = Server::start([Answer::new(500, "text/plain", format!("p@ssword {basic} hunter2"))]).await;
    let url = server.url.replace("//", "//alice:p%40ssword@") + "/v1?key=hunter2";
    let providers = server.providers(&[("OPENAI_BASE_URL", &url), ("OPENAI_API_KEY", "")]);
    let error = providers.complete(&model(OpenAi), &request(), || ()).await.unwrap_err();
    let (shown, head) = (format!("{error:?} {providers:?}"), server.asked().remove(0).head);
    assert!(head.starts_with("POST /v1/chat/completions?key=hunter2 ") && head.contains(basic), "{head}");
    assert!(["alice", "ssword", basic, "hunter2"].iter().all(|secret| !shown.contains(secret)), "{shown}");
}

#[tokio::test]
async fn a_closed_port_is_unreachable() {
    // Bound but not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let providers = providers(&[("OLLAMA_HOST", &format!("me:{KEY}@{}", socket.local_addr().unwrap()))]).unwrap();
    let called = providers.complete(&model(Ollama), &request(), || ()).await.unwrap_err();
    for error in [called, providers.check(&model(Ollama)).await.unwrap_err()] {
        assert_eq!((error.kind(), error.may_be_billed()), (Unreachable, false));
        assert!(error.to_string().contains("OLLAMA_HOST") && !error.to_string().contains(KEY), "{error}");
    }
}
