//! What is learnt about a model before any token is spent.

use factory_providers::Provider::{Ollama, OpenAi};
use factory_providers::{ErrorKind, Price, Profile};
use serde_json::{Value, json};

use crate::server::{Answer, KEY, Server, model, providers, table};

fn listing(entries: Value) -> Answer {
    Answer::json(200, json!({ "data": entries }))
}

fn no_route() -> Answer {
    Answer::new(404, "text/plain", "Cannot GET /v1/models/tiny")
}

fn shown(length: u32) -> Answer {
    Answer::json(200, json!({ "model_info": { "general.architecture": "llama", "llama.context_length": length } }))
}

#[tokio::test]
async fn no_key_and_a_wrong_key_are_told_apart() {
    let unset = providers(&[]).unwrap().check(&model(OpenAi)).await.unwrap_err();
    assert_eq!(unset.kind(), ErrorKind::NotConfigured);

    for (key, kind) in [("", ErrorKind::NotConfigured), (KEY, ErrorKind::Rejected)] {
        let server = Server::start([Answer::json(401, json!({}))]).await;
        let error = server.providers(&[("OPENAI_API_KEY", key)]).check(&model(OpenAi)).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains("OPENAI_API_KEY"), "{error}");
    }
}

#[tokio::test]
async fn an_unknown_model_is_named() {
    let denial = Answer::json(404, json!({ "error": { "message": "model 'tiny' not found" } }));
    for (name, script, remedy) in [
        ("anthropic:tiny", vec![listing(json!([{ "id": "a" }])), denial.clone()], "--model"),
        ("openai:tiny", vec![listing(json!([{ "id": "a" }, { "id": "b" }])), no_route()], "--model"),
        ("ollama:tiny", vec![denial], "`ollama pull tiny`"),
    ] {
        let error = Server::start(script).await.check(name).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Rejected);
        assert!(error.to_string().contains("has no model tiny") && error.to_string().contains(remedy), "{error}");
    }
}

#[tokio::test]
async fn a_server_may_list_nothing_or_use_another_name() {
    let unscoped = Answer::json(403, json!({ "error": "Missing scopes: api.model.read" }));
    for script in [
        [no_route(), no_route()],
        [unscoped.clone(), unscoped],
        [listing(json!([{ "id": "a" }, { "id": "tiny:latest" }])), Answer::json(200, json!({ "id": "tiny" }))],
    ] {
        let profile = Server::start(script).await.check("openai:tiny").await.unwrap();
        assert_eq!(profile, Profile { window: 128_000, max_output: 16_384, price: Price::default(), sees: false });
    }
}

#[tokio::test]
async fn a_lone_model_answers_to_any_name_and_reports_its_window() {
    let server = Server::start([listing(json!([{ "id": "x.gguf", "meta": { "n_ctx": 8192 } }])), no_route()]).await;
    let profile = server.check("openai:tiny").await.unwrap();
    assert_eq!((profile.window, profile.max_output), (8192, 4096));
}

#[tokio::test]
async fn a_listed_model_keeps_its_price_behind_a_local_proxy() {
    let entry = json!({ "id": "claude-sonnet-5-6", "max_input_tokens": 200_000, "max_tokens": 64_000 });
    let profile = Server::start([listing(json!([entry]))]).await.check("anthropic").await.unwrap();
    assert_eq!((profile.window, profile.max_output, profile.price.output), (200_000, 64_000, 10_000_000));
}

#[tokio::test]
async fn the_users_table_adds_models_and_overrides_single_fields() {
    let file = table(
        r#"
        models."openai:tiny" = { window = 9000, price = { input = 0.3, output = 1 } }
        models."openai:gpt-6-luna".max_output = 1000
        "#,
    );
    let others = listing(json!([{ "id": "a" }, { "id": "gpt-6-luna" }]));
    let server = Server::start([others.clone(), no_route(), others]).await;
    let providers = server.providers(&[("FACTORY_MODELS", file.path().to_str().unwrap())]);

    let added = providers.check(&model(OpenAi)).await.unwrap();
    assert_eq!((added.window, added.price.cache_read, added.price.estimated), (9000, 300_000, false));
    let changed = providers.check(&"openai:gpt-6-luna".parse().unwrap()).await.unwrap();
    assert_eq!((changed.max_output, changed.price.input), (1000, 100_000));
}

#[tokio::test]
async fn ollamas_window_is_capped_by_the_model_and_the_setting() {
    for (length, setting, window) in [(8192, "", 8192), (262_144, "", 32_768), (262_144, "65536", 65_536)] {
        let server = Server::start([shown(length)]).await;
        let profile = server.providers(&[("OLLAMA_CONTEXT_LENGTH", setting)]).check(&model(Ollama)).await.unwrap();
        assert_eq!((profile.window, profile.price), (window, Price::default()));
    }
}

#[tokio::test]
async fn a_cloud_model_behind_a_local_ollama_is_not_free() {
    let profile = Server::start([shown(131_072)]).await.check("ollama:big:120b-cloud").await.unwrap();
    assert!(profile.price.estimated && profile.price.input > 0);
    assert_eq!(profile.window, 131_072);
}

#[tokio::test]
async fn ollamas_key_is_tried_although_showing_a_model_needs_none() {
    let server = Server::start([shown(8192), Answer::json(401, json!({ "error": "unauthorized" }))]).await;
    let error = server.providers(&[("OLLAMA_API_KEY", KEY)]).check(&model(Ollama)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rejected);
    assert_eq!(server.asked()[1].body["messages"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_answers_is_given_up_on() {
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let providers = providers(&[("OLLAMA_HOST", &mute.local_addr().unwrap().to_string())]).unwrap();
    let start = tokio::time::Instant::now();
    assert_eq!(providers.check(&model(Ollama)).await.unwrap_err().kind(), ErrorKind::Unreachable);
    assert!(start.elapsed().as_secs() <= 10);
}
