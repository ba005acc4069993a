//! Tries the live app as a stranger would. It sends nothing but GET, so that even a broken guard lets nothing be written.

use std::time::{Duration, Instant};

use factory_common::plan::{Endpoint, Plan};
use factory_common::program::Fatal;
use factory_providers::{http_client, root_cause};
use reqwest::header::CONTENT_TYPE;
use reqwest::{StatusCode, Url};
use serde::Serialize;
use serde_json::Value;

use super::blueprint::{Blueprint, Server};
use super::fly::{FlyApp, url_of};
use crate::show;

/// A new name takes a while to resolve, and a machine to start.
const PATIENCE: Duration = Duration::from_secs(180);
const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// It fits most parameters, and a guard answers before they are read.
const ANY_ID: &str = "00000000-0000-4000-8000-000000000000";

pub struct Trial {
    pub url: Option<String>,
    pub api_url: Option<String>,
    pub checks: Vec<Check>,
    pub guard_is_untried: bool,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub url: String,
    /// `None` if it passed.
    pub failure: Option<String>,
}

enum Expected<'a> {
    Json(&'a Value),
    Page,
    Refusal,
}

pub async fn test(plan: &Plan, blueprint: &Blueprint, apps: &[FlyApp]) -> Result<Trial, Fatal> {
    let url = |server: &Option<Server>| server.as_ref().map(|server| url_of(apps, &server.app)).transpose();
    let (api, pages, health) = (url(&blueprint.api)?, url(&blueprint.pages)?, &plan.outline.health);
    let endpoints = plan.outline.slices.iter().flat_map(|slice| slice.endpoints.values());
    let guarded = Vec::from_iter(endpoints.filter(|endpoint| endpoint.guard.is_some() && !endpoint.guard_optional));
    let read = guarded.iter().filter(|endpoint| endpoint.method == "GET").min_by_key(|one| one.parameters().count());
    let page = plan.outline.pages().min_by_key(|page| (page.parameters().count(), page.path.len()));
    let proxied = blueprint.api_proxy.as_ref().filter(|_| api.is_some()).map(|proxy| format!("{proxy}{}", health.path));
    let wanted = [
        ("the API is healthy", &api, Some(health.path.clone()), Expected::Json(&health.body)),
        ("a stranger is refused", &api, read.map(|Endpoint { path, .. }| filled(path)), Expected::Refusal),
        ("a page loads", &pages, page.map(|page| filled(&page.path)), Expected::Page),
        ("the pages reach the API", &pages, proxied, Expected::Json(&health.body)),
    ];

    show::say("Trying the live app…");
    let (deadline, mut checks) = (Instant::now() + PATIENCE, Vec::new());
    for (name, base, path, expected) in wanted {
        let Some(url) = base.as_ref().zip(path).map(|(base, path)| format!("{base}/{}", path.trim_start_matches('/')))
        else {
            continue;
        };
        checks.push(Check { name, failure: check(&url, &expected, deadline).await.err(), url });
    }
    let guard_is_untried = read.is_none() && !guarded.is_empty();
    Ok(Trial { url: pages.or_else(|| api.clone()), api_url: api, checks, guard_is_untried })
}

fn filled(path: &str) -> String {
    Vec::from_iter(path.split('/').map(|segment| if segment.starts_with('{') { ANY_ID } else { segment })).join("/")
}

/// Waits while nothing answers, or only Fly.io's proxy does. The app's own answer is final.
async fn check(url: &str, expected: &Expected<'_>, deadline: Instant) -> Result<(), String> {
    let url = Url::parse(url).map_err(|cause| cause.to_string())?;
    let client = http_client(&url).map_err(root_cause)?;
    let response = loop {
        let answer = client.get(url.clone()).timeout(REQUEST_LIMIT).send().await;
        let is_up = answer.as_ref().is_ok_and(|response| !matches!(response.status().as_u16(), 502..=504));
        if is_up || Instant::now() > deadline {
            break answer.map_err(|error| format!("nothing answered ({})", root_cause(error)))?;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    let status = if matches!(expected, Expected::Refusal) { StatusCode::UNAUTHORIZED } else { StatusCode::OK };
    if response.status() != status {
        return Err(format!("it answered {}, not {}", response.status().as_u16(), status.as_u16()));
    }
    let is_html = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    match expected {
        Expected::Page if !is_html => Err("its answer is not HTML".to_owned()),
        Expected::Json(body) if response.json::<Value>().await.ok().as_ref() != Some(body) => {
            Err(format!("its answer is not {body}"))
        }
        _ => Ok(()),
    }
}
