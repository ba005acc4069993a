//! One request to Telegram or to the webhook. Either's URL is a credential, so no error shows it.

use std::fmt;
use std::time::Duration;

use factory_providers::{http_client, root_cause};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::{Value, json};

use super::event::one_line;
use super::message::Message;

const TIMEOUT: Duration = Duration::from_secs(15);
/// Telegram's answer repeats the message, escaped.
const MAX_ANSWER_BYTES: usize = 256 << 10;
const MAX_CAUSE: usize = 200;

pub struct Destination {
    service: Service,
    url: Url,
    client: Client,
}

pub enum Service {
    /// `secret` is the token after its colon, which is spelled alike in a URL that a server echoes.
    Telegram {
        chat: String,
        secret: String,
    },
    Webhook,
}

#[derive(Debug, PartialEq)]
pub struct Miss {
    pub cause: String,
    pub retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Never,
    Later,
    /// Nothing at all may be sent for this long.
    After(Duration),
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Destination {
    pub fn new(service: Service, url: Url) -> Result<Self, String> {
        Ok(Self { client: http_client(&url).map_err(root_cause)?, service, url })
    }

    pub fn name(&self) -> &'static str {
        match self.service {
            Service::Telegram { .. } => "Telegram",
            Service::Webhook => "the webhook",
        }
    }

    /// Telegram allows a message a second in a chat, and twenty a minute in a group. Only a person's id is positive.
    pub fn gap(&self) -> Duration {
        match &self.service {
            Service::Telegram { chat, .. } if chat.starts_with(['-', '@']) => Duration::from_secs(3),
            _ => Duration::from_secs(1),
        }
    }

    pub async fn send(&self, message: Message) -> Result<(), Miss> {
        let request = self.client.post(self.url.clone()).timeout(TIMEOUT);
        let request = match &self.service {
            // With no `parse_mode` it is plain text. A preview would have Telegram fetch a link that a model wrote.
            Service::Telegram { chat, .. } => request
                .json(&json!({"chat_id": chat, "text": message.text, "link_preview_options": {"is_disabled": true}})),
            Service::Webhook => request.json(&message),
        };
        let unanswered = |error| Miss { cause: self.quote(&root_cause(error)), retry: Retry::Later };
        let response = request.send().await.map_err(unanswered)?;
        let status = response.status();
        let asked_wait = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        match self.service {
            Service::Webhook if status.is_success() => Ok(()),
            // Its body is not quoted, since an error page often repeats the URL.
            Service::Webhook => Err(refusal(status, "", asked_wait)),
            Service::Telegram { .. } => {
                let answer = json_of(response).await.map_err(unanswered)?;
                if answer["ok"] == true {
                    return Ok(());
                }
                let said = self.quote(answer["description"].as_str().unwrap_or("not as the Bot API does"));
                let wait = answer["parameters"]["retry_after"].as_u64().and_then(|seconds| seconds.try_into().ok());
                Err(refusal(status, &format!(" ({said})"), wait.or(asked_wait)))
            }
        }
    }

    /// A certificate's error names the host, which for some webhooks is the secret.
    fn quote(&self, text: &str) -> String {
        let secret = match &self.service {
            Service::Telegram { secret, .. } => secret,
            Service::Webhook => self.url.host_str().unwrap_or_default(),
        };
        one_line(&text.replace(secret, "[hidden]"), MAX_CAUSE)
    }
}

fn refusal(status: StatusCode, said: &str, wait_seconds: Option<u32>) -> Miss {
    let retry = match (status, wait_seconds) {
        (StatusCode::TOO_MANY_REQUESTS, Some(seconds)) => Retry::After(Duration::from_secs(seconds.into())),
        (StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT, _) => Retry::Later,
        _ if status.is_server_error() => Retry::Later,
        _ => Retry::Never,
    };
    let redirect = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    Miss { cause: format!("it answered {}{said}{redirect}", status.as_u16()), retry }
}

/// Null if it is not JSON.
async fn json_of(mut response: Response) -> reqwest::Result<Value> {
    let mut body = Vec::new();
    while body.len() < MAX_ANSWER_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}
