//! `doctor`: tries each thing that a run needs, and spends nothing.

use std::process::ExitCode;

use factory_common::program::{self, Fatal};
use factory_common::stack::Stack;
use factory_coordinator::{Config, Coordinator};
use factory_providers::{ErrorKind, Provider};
use factory_worker::Engine;
use serde::Serialize;

use crate::cli::Shared;
use crate::{git, local, request, show};

#[derive(Serialize)]
struct Finding {
    name: String,
    /// `ok`, `note` or `failed`.
    state: &'static str,
    detail: String,
}

type Found = Result<(&'static str, String), Fatal>;

fn finding(name: &str, found: Found) -> Finding {
    let (state, detail) = found.unwrap_or_else(|fatal| ("failed", fatal.to_string()));
    Finding { name: name.to_owned(), state, detail }
}

pub async fn doctor(
    prepare: bool,
    stacks: Vec<String>,
    models: Vec<String>,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let models = request::chosen_models(models)?;
    let mut findings =
        vec![finding("git", git::version().map(|version| ("ok", version))), finding("redis", redis().await)];
    let gate = factory_coordinator::self_test().map(|test| ("ok", test.to_string()));
    findings.push(finding("gate", gate.map_err(Fatal::unavailable)));
    let engine = Engine::connect().await.map_err(|cause| cause.to_string());
    let version = async { engine.as_ref().map_err(Fatal::unavailable)?.describe().await.map_err(Fatal::unavailable) };
    findings.push(finding("engine", version.await.map(|text| ("ok", text))));
    for name in if stacks.is_empty() { Stack::built_in_names() } else { stacks } {
        findings.push(finding(&name, stack(engine.as_ref().ok(), &name, prepare).await));
    }
    if program::is_inside_an_app() {
        findings.push(finding("settings", Ok(("note", program::UNREAD_SETTINGS.to_owned()))));
    }
    findings.push(finding("model", provider(&models).await));

    let rows =
        || findings.iter().map(|finding| vec![finding.state.to_owned(), finding.name.clone(), finding.detail.clone()]);
    show::data(shared, &findings, || show::table(rows()));
    Ok(ExitCode::from(if findings.iter().any(|finding| finding.state == "failed") { 3 } else { 0 }))
}

async fn redis() -> Found {
    let folder = tempfile::tempdir().map_err(Fatal::unavailable)?;
    Coordinator::start(Config::private(folder.path().to_owned())).await?.stop().await;
    Ok(("ok", "a private server starts".to_owned()))
}

async fn stack(engine: Option<&Engine>, name: &str, prepare: bool) -> Found {
    let stack = Stack::find(name).map_err(Fatal::bad_input)?;
    stack.validate().map_err(Fatal::bad_input)?;
    let Some(engine) = engine else { return Ok(("ok", "it is sound".to_owned())) };
    if prepare {
        engine.prepare(&stack, show::preparing).await.map_err(Fatal::unavailable)?;
    }
    Ok(match &engine.missing_images(&stack).await.map_err(Fatal::unavailable)?[..] {
        [] => ("ok", "it is sound, and its images are ready".to_owned()),
        missing => ("note", format!("it is sound; its first run, or --prepare, gets {}", missing.join(" and "))),
    })
}

/// Having no provider is only a note, because replays need none.
async fn provider(chosen: &[String]) -> Found {
    let providers = local::providers()?;
    if let (Err(cause), []) = (providers.default_model(), chosen)
        && cause.kind() == ErrorKind::NotConfigured
    {
        return Ok(("note", cause.to_string()));
    }
    let mut answers = Vec::new();
    for (_, model) in factory_coordinator::parse_models(chosen, &providers)? {
        let profile = providers.check(&model).await.map_err(Fatal::unavailable)?;
        let state = if model.provider == Provider::Command { "has its program (not run)" } else { "answers" };
        answers.push(format!("{model} {state}, with a window of {} tokens", profile.window));
    }
    Ok(("ok", answers.join("; ")))
}
