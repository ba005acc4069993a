//! What an app's deployment consists of, from its pack's `[hosting]` table and its plan.

use factory_common::Digest;
use factory_common::program::Fatal;
use factory_common::stack::{Container, Database, DatabaseKind, Hosting, Stack};

use super::record::Record;
use super::supabase::Migration;
use crate::checkout::App;

pub struct Blueprint {
    pub api: Option<Server>,
    pub pages: Option<Server>,
    pub database: Option<Database>,
    /// The Fly.io app for a MongoDB, should the user bring none.
    pub mongo: Option<String>,
    pub generated: Vec<String>,
    /// Where the pages pass requests on to the API.
    pub api_proxy: Option<String>,
    pub health_path: String,
    /// Those that are applied from here, rather than by the app as it starts.
    pub sql: Vec<Migration>,
    /// How many migrations the plan has had, of either kind.
    pub generation: usize,
    pub tree: Digest,
}

/// A Fly.io app that is built from the tree, and is public.
#[derive(Clone)]
pub struct Server {
    pub app: String,
    pub container: Container,
    pub is_api: bool,
}

pub fn hosting_of(stack: &Stack) -> Result<&Hosting, Fatal> {
    let refuse = |why| Fatal::BadInput(format!("apps of the pack {} cannot be deployed: {why}", stack.manifest.name));
    match &stack.manifest.hosting {
        None => Err(refuse("its stack.toml has no [hosting] table")),
        Some(Hosting { api: None, pages: None, .. }) => Err(refuse("its [hosting] table has neither api nor pages")),
        Some(Hosting { api: None, database: Some(_), .. }) => {
            Err(refuse("its [hosting] table has a database but no api"))
        }
        Some(Hosting { database: Some(Database { kind: DatabaseKind::Supabase, role: None, .. }), .. }) => {
            Err(refuse("its hosting.database names no role for the API to sign in as"))
        }
        Some(hosting) => Ok(hosting),
    }
}

impl Blueprint {
    pub fn of(App { checkout, .. }: &App, hosting: &Hosting, Record { name, .. }: &Record) -> Result<Self, Fatal> {
        let server = |container: &Container, app, is_api| Server { app, container: container.clone(), is_api };
        // By the pack and not the plan, so that an API keeps its name when a change adds the first page.
        let api_name = if hosting.pages.is_some() { format!("{name}-api") } else { name.clone() };
        let pages = hosting.pages.as_ref().filter(|_| checkout.plan.outline.pages().next().is_some());
        let kind = hosting.database.as_ref().map(|database| database.kind);
        let blueprint = Self {
            api: hosting.api.as_ref().map(|container| server(container, api_name, true)),
            pages: pages.map(|container| server(container, name.clone(), false)),
            database: hosting.database.clone(),
            mongo: (kind == Some(DatabaseKind::Mongodb)).then(|| format!("{name}-db")),
            generated: hosting.generated.clone(),
            api_proxy: hosting.api_proxy.clone(),
            health_path: checkout.plan.outline.health.path.clone(),
            sql: if kind == Some(DatabaseKind::Supabase) { Migration::all_in(&checkout.source)? } else { Vec::new() },
            generation: checkout.plan.migrations.len(),
            tree: checkout.source.digest(),
        };
        let dockerfiles = Vec::from_iter(blueprint.servers().map(|server| server.container.dockerfile.clone()));
        match dockerfiles.iter().find(|path| checkout.source.get(path).is_none()) {
            Some(path) => Err(Fatal::BadInput(format!("the app has no {path} to build its image from"))),
            None => Ok(blueprint),
        }
    }

    /// The API first, since the pages need it.
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.api.iter().chain(&self.pages)
    }

    /// The one that people visit.
    pub fn front(&self) -> Option<&Server> {
        self.servers().last()
    }
}
