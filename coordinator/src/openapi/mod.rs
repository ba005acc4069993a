//! Reads a user's OpenAPI document into the terms of a plan. No model retypes any of it, and whatever a plan
//! cannot say is listed.

mod bodies;
mod document;
mod errors;
mod merging;
mod operations;
mod scalars;
mod schemas;
mod security;
#[cfg(test)]
mod tests;

use anyhow::{bail, ensure};
pub use document::Document;
use factory_common::plan::{Contract, Endpoint, ErrorEnvelope, Guard, Health, Schemas, Shape, schemas_reached};
use factory_common::stack::Manifest;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::planner::{Case, folded};

const MAX_PLACES_LISTED: usize = 8;
/// Leaves room for a suffix within the longest name that a plan may have.
const MAX_STEM_LENGTH: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Api {
    pub title: String,
    pub description: String,
    pub endpoints: IndexMap<String, Endpoint>,
    pub contract: Contract,
    pub schemas: Schemas,
    pub schema_notes: IndexMap<String, String>,
    /// Their slices and principals are left to the planner.
    pub guards: Vec<Guard>,
    pub errors: Option<ErrorEnvelope>,
    pub health: Option<Health>,
    /// What the document says and the app will not do, each with its reason.
    pub left_out: IndexMap<String, String>,
}

/// An import that is under way.
struct Importer<'a> {
    document: &'a Document,
    pack: &'a Manifest,
    api: Api,
    /// The operation or schema that is being read.
    place: String,
    /// The places where each kind of thing was lost, and what is done instead.
    losses: IndexMap<String, (&'static str, IndexSet<String>)>,
    named: schemas::Named,
    /// The guard for each security scheme.
    guards: IndexMap<String, String>,
    error_bodies: Vec<errors::ErrorBody>,
}

impl Api {
    /// Names are respelt as the pack needs them, which changes nothing on the wire.
    pub fn import(document: &Document, pack: &Manifest) -> anyhow::Result<Self> {
        ensure!(pack.api.is_some(), "the stack {} has no API; choose another with --stack", pack.name);
        let info = &document.root["info"];
        let (title, description) = (words(&info["title"]), info["description"].as_str().unwrap_or_default().to_owned());
        let mut importer = Importer {
            document,
            pack,
            api: Self { title, description, ..Self::default() },
            place: String::new(),
            losses: IndexMap::new(),
            named: schemas::Named::default(),
            guards: IndexMap::new(),
            error_bodies: Vec::new(),
        };
        importer.paths()?;
        importer.error_envelope()?;
        importer.finish()
    }

    /// Stands in for a PRD, so that requirements have lines to cite.
    pub fn as_prd(&self) -> String {
        let line = |(id, endpoint): (&String, &Endpoint)| {
            format!("- `{} {}` ({id}): {}\n", endpoint.method, endpoint.path, self.contract[id].summary)
        };
        let operations: String = self.endpoints.iter().map(line).collect();
        format!("# {}\n\n{}\n\n## Operations\n\n{operations}", self.title, self.description.trim())
    }

    /// The schemas that these operations mention, directly or not.
    pub fn schemas_of<'a>(&'a self, ids: impl Iterator<Item = &'a String>) -> Schemas {
        let shapes = ids.filter_map(|id| self.contract.get(id)).flat_map(|operation| operation.shapes());
        schemas_reached(&self.schemas, shapes.flat_map(Shape::names))
    }
}

impl Importer<'_> {
    fn lose(&mut self, what: impl ToString, instead: &'static str) {
        self.losses.entry(what.to_string()).or_insert((instead, IndexSet::new())).1.insert(self.place.clone());
    }

    /// `spelt` if a plan may use it, or else the nearest name that it may.
    fn free_name<'n>(&self, spelt: &str, case: Case, taken: impl Iterator<Item = &'n String>) -> String {
        let taken: IndexSet<String> = taken.map(|name| folded(name)).collect();
        let mut stem = spelt.to_owned();
        if !case.fits(&stem) {
            stem = stem.chars().filter(char::is_ascii_alphanumeric).take(MAX_STEM_LENGTH).collect();
        }
        if !case.fits(&stem) {
            stem.insert_str(0, if matches!(case, Case::Pascal) { "Api" } else { "api" });
        }
        let short = &stem[..stem.len().min(MAX_STEM_LENGTH)];
        let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{short}{number}")));
        candidates.find(|name| !taken.contains(&folded(name)) && !self.pack.reserved.contains(name)).unwrap_or_default()
    }

    fn finish(mut self) -> anyhow::Result<Api> {
        if self.api.endpoints.is_empty() {
            let why = self.api.left_out.first().map(|(what, why)| format!(" that can be built ({what}: {why})"));
            bail!("it has no operation{}", why.unwrap_or_default());
        }
        let mut api = std::mem::take(&mut self.api);
        api.schemas = api.schemas_of(api.endpoints.keys());
        api.schema_notes.retain(|name, _| api.schemas.contains_key(name));
        api.guards.retain(|guard| api.endpoints.values().any(|endpoint| endpoint.guard.as_ref() == Some(&guard.name)));
        for (what, (instead, places)) in self.losses {
            let shown = Vec::from_iter(places.iter().take(MAX_PLACES_LISTED).map(String::as_str)).join(", ");
            let more = places.len().checked_sub(MAX_PLACES_LISTED + 1).map(|n| format!(" and {} more", n + 1));
            api.left_out
                .insert(format!("OpenAPI's {what}"), format!("{instead} In {shown}{}.", more.unwrap_or_default()));
        }
        Ok(api)
    }
}

/// A description, on one line.
fn words(text: &Value) -> String {
    text.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn sentences<const N: usize>(first: [String; N], rest: &[String]) -> String {
    let all: IndexSet<&str> = first.iter().chain(rest).map(String::as_str).filter(|text| !text.is_empty()).collect();
    all.into_iter().fold(String::new(), |said, next| match said.trim_end_matches('.') {
        "" => next.to_owned(),
        said => format!("{said}. {next}"),
    })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
