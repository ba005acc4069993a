//! The architect's contract for one slice: what each of its operations takes and gives.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Shape, is_default};

/// By operation id. The outline fixes the ids, routes and guards and holds every named schema, so
/// contracts written at the same moment cannot collide.
pub type Contract = IndexMap<String, Operation>;

pub const JSON: &str = "application/json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub summary: String,
    /// What its path names belongs to one owner or tenant, and every other caller must be refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner_only: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub params: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: Option<Shape>,
    /// A media type other than JSON.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body_type: Option<String>,
    pub status: u16,
    /// Other success statuses, with the same body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_statuses: Vec<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_headers: Vec<String>,
    /// When each error status is given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors: IndexMap<u16, String>,
}

impl Operation {
    pub fn body_type(&self) -> &str {
        self.body_type.as_deref().unwrap_or(JSON)
    }

    pub fn response_type(&self) -> &str {
        self.response_type.as_deref().unwrap_or(JSON)
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        [&self.params, &self.query, &self.headers, &self.body, &self.response].into_iter().flatten()
    }

    /// The parts of the request that are named values, under OpenAPI's word for where each is.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &Shape)> {
        let places = [("path", &self.params), ("query", &self.query), ("header", &self.headers)];
        places.into_iter().filter_map(|(place, shape)| Some((place, shape.as_ref()?)))
    }
}
