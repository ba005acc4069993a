//! Where notifications go. Only the coordinator's own environment says, and no error repeats a value.

use std::time::Duration;

use factory_common::program::{self, Fatal};
use reqwest::Url;

use super::destination::{Destination, Service};

const TOKEN: &str = "TELEGRAM_BOT_TOKEN";
const CHAT: &str = "TELEGRAM_CHAT_ID";
const BASE_URL: &str = "TELEGRAM_BASE_URL";
const WEBHOOK: &str = "FACTORY_WEBHOOK_URL";
const INTERVAL: &str = "NOTIFICATION_INTERVAL_MS";
const TELEGRAM: &str = "https://api.telegram.org";
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Notifications {
    pub(super) destinations: Vec<Destination>,
    pub(super) interval: Duration,
}

/// Nobody is told anything.
impl Default for Notifications {
    fn default() -> Self {
        Self { destinations: Vec::new(), interval: Duration::from_secs(5 * 60) }
    }
}

impl Notifications {
    pub fn from_environment() -> Result<Self, Fatal> {
        Self::read(program::setting)
    }

    pub(super) fn read(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, Fatal> {
        let setting = |name| lookup(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let half = |given, missing| Fatal::BadInput(format!("{given} is set without {missing}; set both, or neither"));
        let telegram = match (setting(TOKEN), setting(CHAT), setting(BASE_URL)) {
            (Some(token), Some(chat), base) => Some(telegram(&token, chat, base.as_deref().unwrap_or(TELEGRAM))?),
            (Some(_), None, _) => return Err(half(TOKEN, CHAT)),
            (None, Some(_), _) => return Err(half(CHAT, TOKEN)),
            (None, None, Some(_)) => return Err(half(BASE_URL, TOKEN)),
            (None, None, None) => None,
        };
        let webhook = setting(WEBHOOK).map(|url| web_address(WEBHOOK, &url)).transpose()?;
        let targets = telegram.into_iter().chain(webhook.map(|url| (Service::Webhook, url)));
        let destinations = targets.map(|(service, url)| Destination::new(service, url)).collect::<Result<_, _>>();
        Ok(Self {
            destinations: destinations
                .map_err(|cause| Fatal::Unavailable(format!("cannot set up notifications: {cause}")))?,
            interval: setting(INTERVAL).map_or(Ok(Self::default().interval), |text| interval(&text))?,
        })
    }
}

fn telegram(token: &str, chat: String, base: &str) -> Result<(Service, Url), Fatal> {
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let Some((_, secret)) = token.split_once(':').filter(|(bot, secret)| bot.parse::<u64>().is_ok() && is_word(secret))
    else {
        return Err(Fatal::BadInput(format!("{TOKEN} must look like 123456:ABC-def; copy it again from @BotFather")));
    };
    if chat.parse::<i64>().is_err() && !chat.strip_prefix('@').is_some_and(is_word) {
        return Err(Fatal::BadInput(format!("{CHAT} must be a chat's number, such as -1001234, or a channel's @name")));
    }
    let mut url = web_address(BASE_URL, base)?;
    url.set_path(&format!("{}/bot{token}/sendMessage", url.path().trim_end_matches('/')));
    Ok((Service::Telegram { chat, secret: secret.to_owned() }, url))
}

fn web_address(name: &str, text: &str) -> Result<Url, Fatal> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Fatal::BadInput(format!("{name} is not a web address; it must start with https:// or http://")))
}

fn interval(text: &str) -> Result<Duration, Fatal> {
    let interval = text.parse::<u32>().map(|ms| Duration::from_millis(ms.into()));
    interval.ok().filter(|interval| *interval >= SHORTEST_INTERVAL).ok_or_else(|| {
        Fatal::BadInput(format!(
            "{INTERVAL} must be a whole number of milliseconds, 1000 or more; five minutes is 300000"
        ))
    })
}
