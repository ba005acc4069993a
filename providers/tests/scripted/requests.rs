//! What each provider is sent.

use factory_providers::{ErrorKind, Model, Provider, Request};
use serde_json::json;

use crate::server::{Answer, Asked, KEY, Server, model, request};

async fn sent(name: &str, request: Request, settings: &[(&str, &str)]) -> Asked {
    let model: Model = name.parse().unwrap();
    let server = Server::start([Answer::saying(model.provider, "ok")]).await;
    let providers = server.providers(settings);
    // Spawned, which proves that the future is `Send`.
    tokio::spawn(async move { providers.complete(&model, &request, || ()).await }).await.unwrap().unwrap();
    server.asked().remove(0)
}

#[tokio::test]
async fn anthropic_gets_a_breakpoint_after_each_stable_block() {
    let asked = sent("anthropic:tiny", request(), &[]).await;
    let stable = |text| json!({ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } });
    let content = json!([stable("prd\n\n"), stable("contract\n\n"), { "type": "text", "text": "task" }]);
    assert!(asked.head.starts_with("POST /v1/messages "));
    assert!(asked.head.contains(&format!("x-api-key: {KEY}")) && asked.head.contains("anthropic-version: 2023-06-01"));
    assert_eq!(
        asked.body,
        json!({
            "model": "tiny", "max_tokens": 50, "stream": true, "system": [stable("role")],
            "messages": [{ "role": "user", "content": content }],
        })
    );
}

#[tokio::test]
async fn a_compatible_server_gets_plain_strings_and_needs_no_key() {
    let asked = sent("openai:tiny", request(), &[("OPENAI_API_KEY", "")]).await;
    assert!(asked.head.starts_with("POST /v1/chat/completions ") && !asked.head.contains("authorization"));
    assert_eq!(
        asked.body,
        json!({
            "model": "tiny", "max_completion_tokens": 50, "stream": true, "stream_options": { "include_usage": true },
            "messages": [{ "role": "system", "content": "role" }, { "role": "user", "content": "prd\n\ncontract\n\ntask" }],
        })
    );
}

#[tokio::test]
async fn openai_caches_the_stable_blocks_under_one_key_and_never_the_task() {
    let first = sent("openai", request(), &[]).await.body;
    let second = sent("openai", Request { task: "another".into(), ..request() }, &[]).await.body;
    let parts = &first["messages"][1]["content"];
    assert_eq!(first["prompt_cache_options"], json!({ "mode": "explicit" }));
    assert_eq!(parts[1]["prompt_cache_breakpoint"], json!({ "mode": "explicit" }));
    assert_eq!(parts[2], json!({ "type": "text", "text": "task" }));
    assert_eq!(first["prompt_cache_key"].as_str().unwrap(), second["prompt_cache_key"]);
}

#[tokio::test]
async fn images_follow_the_task_in_each_providers_own_shape() {
    let seeing = || Request { images: vec![b"png".to_vec()], ..request() };
    let source = json!({ "type": "base64", "media_type": "image/png", "data": "cG5n" });
    let anthropic = sent("anthropic:tiny", seeing(), &[]).await.body;
    assert_eq!(anthropic["messages"][0]["content"][3], json!({ "type": "image", "source": source }));
    assert_eq!(
        sent("openai:tiny", seeing(), &[]).await.body["messages"][1]["content"],
        json!([
            { "type": "text", "text": "prd\n\ncontract\n\ntask" },
            { "type": "image_url", "image_url": { "url": "data:image/png;base64,cG5n" } },
        ])
    );
    assert_eq!(sent("ollama:tiny", seeing(), &[]).await.body["messages"][1]["images"], json!(["cG5n"]));
}

#[tokio::test]
async fn groq_gets_its_own_path_and_no_stream_options() {
    let asked = sent("groq", request(), &[]).await;
    assert!(asked.head.starts_with("POST /openai/v1/chat/completions "));
    assert!(asked.head.contains(&format!("authorization: Bearer {KEY}")));
    assert!(asked.body.get("stream_options").is_none());
}

#[tokio::test]
async fn ollama_is_told_its_window_and_not_to_cut_the_prompt() {
    let asked =
        sent("ollama:tiny:1b", Request { system: String::new(), ..request() }, &[("OLLAMA_API_KEY", KEY)]).await;
    assert!(asked.head.starts_with("POST /api/chat ") && asked.head.contains(&format!("authorization: Bearer {KEY}")));
    assert_eq!(
        asked.body,
        json!({
            "model": "tiny:1b", "stream": true, "truncate": false, "shift": false,
            "options": { "num_ctx": 4096, "num_predict": 50 },
            "messages": [{ "role": "user", "content": "prd\n\ncontract\n\ntask" }],
        })
    );
}

#[tokio::test]
async fn a_request_no_provider_would_take_is_not_sent() {
    let server = Server::start([]).await;
    for bad in [
        Request { shared: vec!["block".into(); 4], ..request() },
        Request { task: "\n".into(), ..request() },
        Request { max_output: 0, ..request() },
        Request { window: 0, ..request() },
    ] {
        let error = server.providers(&[]).complete(&model(Provider::Anthropic), &bad, || ()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
    }
}
