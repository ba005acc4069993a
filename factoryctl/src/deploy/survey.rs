//! What the vendors already have of a deployment. Taking a survey changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use factory_common::program::Fatal;

use super::accounts::Accounts;
use super::blueprint::Blueprint;
use super::fly::{Fly, Machine};
use super::record::Record;
use super::supabase::Project;

#[derive(Default)]
pub struct Survey {
    /// Those of the deployment's Fly.io apps that exist.
    pub apps: BTreeMap<String, Found>,
    pub api_secrets: BTreeSet<String>,
    pub mongo_secrets: BTreeSet<String>,
    pub mongo_has_volume: bool,
    pub project: Option<Project>,
    /// The versions of the migrations that the project has had.
    pub applied: BTreeSet<String>,
}

pub struct Found {
    pub machines: Vec<Machine>,
    pub address_kinds: BTreeSet<String>,
}

impl Survey {
    pub async fn take(accounts: &Accounts, blueprint: &Blueprint, record: &Record) -> Result<Self, Fatal> {
        let (fly, mut survey) = (&accounts.fly, Self::default());
        let listed = fly.apps().await?;
        let names = blueprint.servers().map(|server| &server.app).chain(&blueprint.mongo);
        for name in names.filter(|name| listed.iter().any(|app| app.name == **name)) {
            survey.apps.insert(name.clone(), Found::of(fly, name).await?);
        }
        if let Some(api) = blueprint.api.as_ref().filter(|api| survey.apps.contains_key(&api.app)) {
            survey.api_secrets = fly.each(&api.app, "secrets", "name").await?;
        }
        if let Some(mongo) = blueprint.mongo.as_ref().filter(|mongo| survey.apps.contains_key(*mongo)) {
            survey.mongo_secrets = fly.each(mongo, "secrets", "name").await?;
            survey.mongo_has_volume = !fly.each(mongo, "volumes", "id").await?.is_empty();
        }
        if let Some(supabase) = &accounts.supabase
            && let Some(project) = supabase.find(record).await?
        {
            supabase.await_ready(&project).await?;
            survey.applied = supabase.applied(&project).await?;
            survey.project = Some(project);
        }
        Ok(survey)
    }

    pub fn machines(&self, app: &str) -> &[Machine] {
        self.apps.get(app).map_or(&[], |found| &found.machines)
    }
}

impl Found {
    async fn of(fly: &Fly, app: &str) -> Result<Self, Fatal> {
        let (machines, address_kinds) = tokio::try_join!(fly.machines(app), fly.each(app, "ips", "Type"))?;
        Ok(Self { machines, address_kinds })
    }
}
