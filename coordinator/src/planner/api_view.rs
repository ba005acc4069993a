//! A user's API as the planner is shown it.

use factory_common::plan::Endpoint;
use minijinja::{Value, context};

use crate::openapi::Api;

const SUMMARY_CHARS: usize = 80;

/// These operations with their contracts, and the schemas that they mention.
pub fn in_full<'a>(api: &'a Api, ids: impl Iterator<Item = &'a String> + Clone) -> Value {
    let line =
        |id: &String| Some(format!("{id} {} {}", api.endpoints.get(id)?, serde_json::json!(api.contract.get(id)?)));
    let operations: Vec<String> = ids.clone().filter_map(line).collect();
    let describe = |(name, shape)| {
        let notes = api.schema_notes.get(&name).map(|notes| format!(" ({notes})"));
        format!("{name} = {shape}{}", notes.unwrap_or_default())
    };
    let schemas: Vec<String> = api.schemas_of(ids).into_iter().map(describe).collect();
    context! { operations, schemas, guards => api.guards, has_errors => api.errors.is_some() }
}

/// Enough of every operation to put it in a slice.
pub fn in_brief(api: &Api) -> Value {
    let line = |(id, endpoint): (&String, &Endpoint)| {
        format!("{id} {endpoint} {}", String::from_iter(api.contract[id].summary.chars().take(SUMMARY_CHARS)))
    };
    let operations: Vec<String> = api.endpoints.iter().map(line).collect();
    let schemas = [Vec::from_iter(api.schemas.keys().map(String::as_str)).join(", ")];
    context! { operations, schemas, guards => api.guards, has_errors => api.errors.is_some() }
}
