use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::*;
use crate::notify::Notifications;
use crate::notify::destination::{Destination, Miss, Retry};

const TOKEN: &str = "123456:planted-Secret_9";

fn read(pairs: &[(&str, &str)]) -> Result<Notifications, String> {
    let lookup = |name: &str| pairs.iter().rfind(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    Notifications::read(lookup).map_err(|fatal| fatal.to_string())
}

/// Telegram and the webhook, both at this address.
fn destinations(base: &str, chat: &str) -> [Destination; 2] {
    let (token, hook) = (format!(" {TOKEN}\r\n"), format!("{base}/hook/planted?key=planted"));
    let telegram = [("TELEGRAM_BOT_TOKEN", &*token), ("TELEGRAM_CHAT_ID", chat), ("TELEGRAM_BASE_URL", base)];
    let settings = read(&[&telegram[..], &[("FACTORY_WEBHOOK_URL", &*hook)]].concat()).unwrap();
    assert!(!format!("{settings:?}").contains("planted"));
    settings.destinations.try_into().unwrap()
}

/// Sends to both, through a server that gives this answer with the request's URL in place of `URL`.
async fn send(status: u16, answer: Value) -> ([Result<(), Miss>; 2], Vec<(Uri, Value)>) {
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let ([telegram, webhook], kept) =
        (destinations(&format!("http://{}", listener.local_addr().unwrap()), "42"), seen.clone());
    let serve = move |uri: Uri, body: String| {
        let answer = answer.to_string().replace("URL", &uri.to_string());
        kept.lock().unwrap().push((uri, serde_json::from_str(&body).unwrap_or_default()));
        let headers = [("location", "/elsewhere"), ("retry-after", "9")];
        std::future::ready((StatusCode::from_u16(status).unwrap(), headers, answer))
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    let message = || Message::of(&coalesced([news("a", Kind::TaskFailed, "<b>*t*")]));
    let results = [telegram.send(message()).await, webhook.send(message()).await];
    (results, seen.lock().unwrap().clone())
}

#[tokio::test]
async fn telegram_gets_plain_text_and_the_webhook_the_body_in_the_manual() {
    let (results, seen) = send(200, json!({"ok": true, "result": {"message_id": 1}})).await;
    assert_eq!(results, [Ok(()), Ok(())]);
    let [(telegram_url, telegram), (webhook_url, webhook)] = &seen[..] else { panic!("{seen:?}") };
    assert_eq!(telegram_url.to_string(), format!("/bot{TOKEN}/sendMessage"));
    assert_eq!(webhook_url, "/hook/planted?key=planted");
    let text = webhook["message"].as_str().unwrap();
    assert!(text.ends_with("Failed <b>*t*: why"), "{text}");
    assert_eq!(*telegram, json!({"chat_id": "42", "text": text, "link_preview_options": {"is_disabled": true}}));

    let manual = include_str!("../../../../docs/notifications.md").split("```").find_map(|b| b.strip_prefix("json"));
    let shown: Value = serde_json::from_str(manual.unwrap()).unwrap();
    for part in ["", "/run", "/events/0"] {
        let keys = |body: &Value| body.pointer(part).unwrap().as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert_eq!(keys(webhook), keys(&shown));
    }
}

#[tokio::test]
async fn a_refusal_says_whether_to_try_again_and_shows_no_secret() {
    let after = |seconds| Retry::After(Duration::from_secs(seconds));
    for (status, retries) in [
        (429, [after(7), after(9)]),
        (502, [Retry::Later; 2]),
        (400, [Retry::Never; 2]),
        (302, [Retry::Never; 2]),
        (307, [Retry::Never; 2]),
    ] {
        let answer = json!({"ok": false, "description": "no chat at URL", "parameters": {"retry_after": 7}});
        let (results, seen) = send(status, answer).await;
        let misses = results.map(Result::unwrap_err);
        assert_eq!((misses.each_ref().map(|miss| miss.retry), seen.len()), (retries, 2));
        assert!(misses[0].cause.contains(&format!("{status} (no chat at /bot123456:[hidden]/sendMessage)")));
        assert!(!format!("{misses:?}").contains("planted"), "{misses:?}");
    }
    let ([telegram, _], _) = send(200, json!("a sign-in page")).await;
    assert_eq!(telegram.unwrap_err().cause, "it answered 200 (not as the Bot API does)");
}

#[tokio::test]
async fn a_broken_connection_is_tried_again_and_shows_no_url() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let both = destinations(&format!("http://{}", listener.local_addr().unwrap()), "-1001");
    assert_eq!(both.each_ref().map(|destination| destination.gap().as_secs()), [3, 1]);
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for destination in both {
        let miss = destination.send(Message::of(&coalesced([news("a", Kind::Summary, "")]))).await.unwrap_err();
        assert!(miss.retry == Retry::Later && !miss.cause.contains("planted") && !miss.cause.contains("127."));
    }
}

#[test]
fn a_bad_setting_is_named_and_its_value_is_not() {
    let whole = [("TELEGRAM_BOT_TOKEN", TOKEN), ("TELEGRAM_CHAT_ID", "@ours"), ("TELEGRAM_BASE_URL", "http://[::1]:1")];
    assert_eq!(read(&whole).unwrap().interval, INTERVAL);
    assert!(read(&[]).unwrap().destinations.is_empty());
    assert!(read(&whole[2..]).unwrap_err().starts_with("TELEGRAM_BASE_URL is set without TELEGRAM_BOT_TOKEN"));
    for (name, value, said) in [
        ("TELEGRAM_CHAT_ID", " ", "TELEGRAM_BOT_TOKEN is set without TELEGRAM_CHAT_ID"),
        ("TELEGRAM_BOT_TOKEN", "", "TELEGRAM_CHAT_ID is set without TELEGRAM_BOT_TOKEN"),
        ("TELEGRAM_BOT_TOKEN", "bot1:planted", "TELEGRAM_BOT_TOKEN must look like"),
        ("TELEGRAM_BOT_TOKEN", "1:planted/getMe?", "TELEGRAM_BOT_TOKEN must look like"),
        ("TELEGRAM_CHAT_ID", TOKEN, "TELEGRAM_CHAT_ID must be"),
        ("TELEGRAM_BASE_URL", "planted:8081", "TELEGRAM_BASE_URL is not a web address"),
        ("FACTORY_WEBHOOK_URL", "hooks.test/planted", "FACTORY_WEBHOOK_URL is not a web address"),
        ("NOTIFICATION_INTERVAL_MS", "5m", "NOTIFICATION_INTERVAL_MS must be"),
        ("NOTIFICATION_INTERVAL_MS", "300", "NOTIFICATION_INTERVAL_MS must be"),
    ] {
        let error = read(&[&whole[..], &[(name, value)]].concat()).unwrap_err();
        assert!(error.starts_with(said) && !error.contains("planted"), "{error}");
    }
}
