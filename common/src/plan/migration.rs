//! A change to what an app stores. Migrations are only ever appended, since older ones have met real data.

use serde::{Deserialize, Serialize};

use super::Entity;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Migration {
    /// In kebab-case. Its number is its place in the plan's list, from 1.
    pub name: String,
    /// What must happen to the rows that exist. With none, the pack renders all that there is to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_step: Option<String>,
    /// Every entity as it was, with its shape written out. The next migration's, or the outline, has them after.
    pub before: Vec<Entity>,
}
