//! What one change does to a plan, and why.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub title: String,
    pub summary: String,
    pub assumptions: Vec<String>,
    pub questions: Vec<String>,
    /// Why each requirement that was changed or removed was, by its id.
    pub reasons: IndexMap<String, String>,
    /// What changes about each operation or page whose contract is written again.
    pub respecify: IndexMap<String, String>,
    /// What the coder of a slice must do.
    pub work: IndexMap<String, String>,
    /// The slice whose coder writes the migration's data step.
    pub migrating_slice: Option<String>,
    /// Why each `Entity` or `Entity.field` whose data is deleted may go.
    pub drops: IndexMap<String, String>,
    /// Why the change must alter what a person wrote in a file, by its path.
    pub overrides: IndexMap<String, String>,
}
