//! The steps between what is there and what should be. A dry run prints them and a deploy takes them.

use std::fmt;

use factory_common::program::Fatal;

use super::blueprint::{Blueprint, Server};
use super::fly_config::{GENERATION, MONGO_IMAGE, MONGO_MEMORY_MB, MONGO_PASSWORD, MONGO_VOLUME_GB, SERVER_MEMORY_MB};
use super::settings::Settings;
use super::supabase::Migration;
use super::survey::Survey;

pub enum Step {
    CreateApp(String),
    AllocateV6(String),
    AllocateV4(String),
    Build(Server),
    CreateProject,
    ConfigureAuth,
    SetSettings {
        given: Vec<String>,
        generated: Vec<String>,
    },
    /// Only while the API has no database, so that a password in use is never replaced.
    SetMongoPassword(String),
    SetRolePassword,
    StartMongo(String),
    StopApi,
    Migrate(Vec<Migration>),
    Release {
        server: Server,
        is_first: bool,
    },
}

/// Images are built first, so that one that fails costs no database and no downtime.
pub fn remaining(blueprint: &Blueprint, survey: &Survey, settings: &Settings) -> Result<Vec<Step>, Fatal> {
    let mut steps = Vec::new();
    for Server { app, .. } in blueprint.servers() {
        let has = |kind: &str| survey.apps.get(app).is_some_and(|found| found.address_kinds.contains(kind));
        steps.extend((!survey.apps.contains_key(app)).then(|| Step::CreateApp(app.clone())));
        // flyctl would allocate these itself, but only on a first release, and only warns if it cannot.
        steps.extend((!has("v6")).then(|| Step::AllocateV6(app.clone())));
        steps.extend((!has("shared_v4") && !has("v4")).then(|| Step::AllocateV4(app.clone())));
    }
    steps.extend(blueprint.servers().cloned().map(Step::Build));

    let is_set = |name: &str| settings.has(name) || survey.api_secrets.contains(name);
    let generated = Vec::from_iter(blueprint.generated.iter().filter(|name| !is_set(name)).cloned());
    let given = Vec::from_iter(settings.0.keys().cloned());
    steps.extend((given.len() + generated.len() > 0).then_some(Step::SetSettings { given, generated }));

    let stop = must_stop(blueprint, survey)?.then_some(Step::StopApi);
    match (&blueprint.database, &blueprint.mongo) {
        (None, _) => steps.extend(stop),
        (Some(database), Some(_)) if settings.has(&database.setting) => steps.extend(stop),
        (Some(database), Some(app)) => steps.extend(for_mongo(app, &database.setting, survey)?.into_iter().chain(stop)),
        (Some(database), None) => {
            let pending = pending(blueprint, survey);
            steps.extend(survey.project.is_none().then_some(Step::CreateProject));
            steps.extend([Step::ConfigureAuth].into_iter().chain(stop));
            steps.extend((!pending.is_empty()).then_some(Step::Migrate(pending)));
            steps.extend((survey.project.is_none() || !is_set(&database.setting)).then_some(Step::SetRolePassword));
        }
    }
    let release =
        |server: &Server| Step::Release { server: server.clone(), is_first: survey.machines(&server.app).is_empty() };
    steps.extend(blueprint.servers().map(release));
    Ok(steps)
}

/// The API is given the password before MongoDB first starts, which is when MongoDB stores it for good.
fn for_mongo(app: &str, setting: &str, survey: &Survey) -> Result<Vec<Step>, Fatal> {
    let start = Step::StartMongo(app.to_owned());
    if survey.api_secrets.contains(setting) {
        // With no password of ours, the URL is one that the user gave an earlier deploy.
        let is_unstarted = survey.mongo_secrets.contains(MONGO_PASSWORD) && survey.machines(app).is_empty();
        return Ok(Vec::from_iter(is_unstarted.then_some(start)));
    }
    if survey.mongo_has_volume {
        return Err(Fatal::BadInput(format!(
            "{app} holds data, but the API has lost its {setting}, and a new password would not open it; give that \
             setting, with the password from `flyctl ssh console --app {app} --command 'printenv {MONGO_PASSWORD}'`"
        )));
    }
    let create = (!survey.apps.contains_key(app)).then(|| Step::CreateApp(app.to_owned()));
    Ok(create.into_iter().chain([Step::SetMongoPassword(app.to_owned()), start]).collect())
}

fn pending(blueprint: &Blueprint, survey: &Survey) -> Vec<Migration> {
    blueprint.sql.iter().filter(|migration| !survey.applied.contains(&migration.version)).cloned().collect()
}

/// Whether the data changes shape under a running API. Refuses a tree that is older than the data.
fn must_stop(blueprint: &Blueprint, survey: &Survey) -> Result<bool, Fatal> {
    let machines = blueprint.api.as_ref().map_or(&[][..], |api| survey.machines(&api.app));
    let live = machines.iter().filter_map(|machine| machine.setting(GENERATION)?.parse::<usize>().ok()).max();
    let unknown = survey.applied.iter().find(|version| blueprint.sql.iter().all(|file| file.version != **version));
    if unknown.is_some() || live > Some(blueprint.generation) {
        return Err(Fatal::BadInput(format!(
            "the live database has had a migration{} that this checkout lacks; pull or merge the newer version first",
            unknown.map_or_else(String::new, |version| format!(", {version},"))
        )));
    }
    let reshapes = live.is_some_and(|live| live < blueprint.generation) || !pending(blueprint, survey).is_empty();
    Ok(reshapes && !machines.is_empty())
}

impl Step {
    /// What it adds to a bill.
    pub fn billable(&self) -> Option<String> {
        match self {
            Self::Build(_) => Some("any time on a Fly.io builder".to_owned()),
            Self::CreateProject => Some("a project, unless the organisation's plan is free".to_owned()),
            Self::StartMongo(_) => {
                Some(format!("a machine of {MONGO_MEMORY_MB} MB, always on, and a volume of {MONGO_VOLUME_GB} GB"))
            }
            Self::Release { server, is_first: true } => {
                let when = if server.is_api { "always on" } else { "stopped when idle" };
                Some(format!("a machine of {SERVER_MEMORY_MB} MB, {when}"))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CreateApp(app) => write!(f, "Create the Fly.io app {app}"),
            Self::AllocateV6(app) => write!(f, "Give {app} an IPv6 address"),
            Self::AllocateV4(app) => write!(f, "Give {app} a shared IPv4 address"),
            Self::Build(Server { app, container, .. }) => write!(f, "Build {} for {app}", container.dockerfile),
            Self::CreateProject => write!(f, "Create the Supabase project"),
            Self::ConfigureAuth => write!(f, "Set Supabase Auth's addresses, signing key and email confirmation"),
            Self::SetSettings { given, generated } => {
                let generated = generated.iter().map(|name| format!("a new {name}"));
                write!(f, "Give the API {}", Vec::from_iter(given.iter().cloned().chain(generated)).join(", "))
            }
            Self::SetMongoPassword(_) | Self::SetRolePassword => write!(f, "Give the API a new database password"),
            Self::StartMongo(app) => write!(f, "Start {MONGO_IMAGE} in {app}, on the private network"),
            Self::StopApi => write!(f, "Stop the API's old version, since the data changes shape"),
            Self::Migrate(files) => write!(f, "Apply {}", Vec::from_iter(files.iter().map(Migration::file)).join(", ")),
            Self::Release { server, .. } => write!(f, "Release {}", server.app),
        }
    }
}
