//! Diagrams of a system. A [`Sketch`] says what they show: code makes one from a plan, or a model from a description.
//! Only `mermaid` writes Mermaid, so no text of a model's is ever read as syntax.

mod mermaid;
mod of_plan;

use serde::{Deserialize, Serialize};

use crate::plan::Outline;

/// The file that holds them all.
pub const PAGE: &str = "diagrams.md";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sketch {
    pub title: String,
    pub summary: String,
    /// What is drawn although the description does not say it.
    #[serde(default)]
    pub assumptions: Vec<String>,
    pub parts: Vec<Part>,
    #[serde(default)]
    pub links: Vec<Link>,
    #[serde(default)]
    pub entities: Vec<Entity>,
    pub flows: Vec<Flow>,
    /// Each after all that it waits for.
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub id: String,
    pub name: String,
    pub kind: Kind,
    #[serde(default)]
    pub detail: String,
    /// The part that is drawn around it, which is itself inside none.
    pub inside: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Person,
    Code,
    Store,
    Queue,
    /// Run by somebody else.
    Outside,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub label: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entity {
    pub name: String,
    #[serde(default)]
    pub fields: Vec<Field>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub name: String,
    /// One word. With `[]` after it, a reference is to many.
    pub r#type: String,
    /// All that it may hold, if those are few.
    pub values: Vec<String>,
    pub key: bool,
    pub unique: bool,
    pub optional: bool,
    /// The name of an entity.
    pub refers_to: Option<String>,
    /// Nothing states that reference, and it is drawn dotted.
    pub inferred: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub title: String,
    #[serde(default)]
    pub about: String,
    pub steps: Vec<Step>,
}

/// A message between two parts.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub from: String,
    pub to: String,
    pub text: String,
    pub reply: bool,
    /// A condition, which it shares with the steps beside it that have the same.
    pub when: String,
    /// The condition is an alternative to the one before.
    pub otherwise: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Task {
    pub id: String,
    pub name: String,
    pub detail: String,
    pub after: Vec<String>,
    /// As for a part.
    #[serde(skip)]
    pub inside: Option<String>,
}

/// What a pack calls the parts of its apps.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub api: String,
    pub pages: String,
    pub store: Option<String>,
    /// The third party behind the pack's own guard.
    pub guard: Option<String>,
    pub assistant: Option<String>,
}

impl Sketch {
    /// For templates. Each diagram is a list of Mermaid sources, since one that is too large comes in pieces.
    pub fn drawn(&self) -> serde_json::Value {
        let flow = |flow: &Flow| {
            let figures = mermaid::sequence(&self.parts, &flow.steps);
            serde_json::json!({"title": flow.title, "about": flow.about, "figures": figures})
        };
        serde_json::json!({
            "architecture": mermaid::flowchart("LR", &self.parts, &self.links),
            "data_model": mermaid::data_model(&self.entities),
            "has_inferences": self.entities.iter().flat_map(|entity| &entity.fields).any(|field| field.inferred),
            "flows": Vec::from_iter(self.flows.iter().map(flow)),
            "tasks": mermaid::task_graph("TB", &self.tasks),
        })
    }
}

/// The order in which slices are checked, as Mermaid sources.
pub fn order_of_slices(outline: &Outline) -> Vec<String> {
    mermaid::task_graph("LR", &of_plan::slices_as_tasks(outline))
}

impl Part {
    fn new(id: &str, name: &str, kind: Kind, detail: &str) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), kind, detail: detail.to_owned(), inside: None }
    }
}
