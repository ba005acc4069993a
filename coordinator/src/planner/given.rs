//! What a user hands over beside the PRD, which no model may rewrite.

use factory_common::plan::{Contract, Health, Outline, Plan};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::problems::{Problem, in_slices};
use super::{contract_checks, outline_checks};
use crate::inputs::Demand;
use crate::openapi::Api;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Given {
    /// From `--openapi`.
    pub api: Option<Api>,
    /// From `--plan`.
    pub plan: Option<Reviewed>,
}

/// An outline that a person has had to review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reviewed {
    pub outline: Outline,
    /// The operations that came from an OpenAPI document.
    pub contract: Contract,
    pub edited: bool,
}

impl Given {
    /// The operations that no architect is asked for.
    pub fn contract(&self) -> Option<&Contract> {
        self.api.as_ref().map(|api| &api.contract).or(self.plan.as_ref().map(|plan| &plan.contract))
    }

    /// The ways in which a plan, such as an amended one, departs from the given operations.
    pub fn departures(&self, plan: &Plan) -> Vec<String> {
        let given = self.contract().into_iter().flatten();
        let schemas =
            self.api.as_ref().map(|api| &api.schemas).or(self.plan.as_ref().map(|plan| &plan.outline.schemas));
        let names = given.clone().flat_map(|(_, operation)| operation.shapes()).flat_map(|shape| shape.names());
        let schemas = schemas.map(|all| factory_common::plan::schemas_reached(all, names)).unwrap_or_default();
        let altered = given
            .filter(|(id, operation)| {
                plan.contracts.values().filter_map(|own| own.get(*id)).any(|now| now != *operation)
            })
            .map(|(id, _)| id)
            .chain(
                schemas.iter().filter(|(name, shape)| plan.outline.schemas.get(*name) != Some(shape)).map(|(n, _)| n),
            );
        altered.map(|name| format!("{name} is from the user's OpenAPI document, and cannot be changed")).collect()
    }
}

impl Reviewed {
    pub fn problems(&self, demand: &Demand, stack: &factory_common::stack::Manifest) -> Vec<Problem> {
        let (outline, mut problems) = (&self.outline, outline_checks::placed(&self.outline, demand, stack));
        for (place, (id, endpoint)) in in_slices(outline, "endpoints", |slice| &slice.endpoints) {
            let Some(operation) = self.contract.get(id) else { continue };
            let found = contract_checks::operation_problems(id, endpoint, operation, &outline.schemas);
            problems.extend(found.into_iter().map(|text| Problem { place: place.clone(), text }));
        }
        problems
    }
}

impl Api {
    /// Turns a planner's reply, whose slices only list operation ids, into a whole outline.
    pub fn lay_into(&self, outline: &mut Value) -> Result<(), Vec<String>> {
        let (mut problems, mut unplaced) = (Vec::new(), self.endpoints.clone());
        for slice in outline["slices"].as_array_mut().into_iter().flatten() {
            let Some(listed) = slice.get_mut("endpoints") else { continue };
            let Ok(entries) = serde_json::from_value::<Vec<String>>(listed.take()) else {
                return Err(vec!["a slice's `endpoints` is a list of operation ids".to_owned()]);
            };
            *listed = json!({});
            for entry in entries {
                let (id, guard) = entry.split_once(" @").map_or((&*entry, None), |(id, guard)| (id, Some(guard)));
                let Some(mut endpoint) = unplaced.shift_remove(id) else {
                    problems.push(format!("{id} is listed twice, or is not an operation of the API"));
                    continue;
                };
                if let Some(guard) = guard.filter(|_| endpoint.guard.is_none()) {
                    problems
                        .extend((!guard.ends_with('?')).then(|| format!("{id} is open, so a guard on it needs a `?`")));
                    (endpoint.guard, endpoint.guard_optional) = (Some(guard.trim_end_matches('?').to_owned()), true);
                }
                listed[id] = json!(endpoint);
            }
        }
        problems.extend(unplaced.keys().map(|id| format!("the operation {id} is in no slice")));
        self.lay_guards_into(outline);
        for (key, given) in [("schemas", json!(self.schemas)), ("left_out", json!(self.left_out))] {
            let mut all = outline[key].as_object().cloned().unwrap_or_default();
            all.extend(given.as_object().cloned().unwrap_or_default());
            outline[key] = all.into();
        }
        outline["schema_notes"] = json!(self.schema_notes);
        if let Some(errors) = &self.errors {
            let codes = outline["errors"].get("codes").cloned().unwrap_or(json!({}));
            let malformed = outline["errors"].get("malformed").cloned().unwrap_or(json!({}));
            outline["errors"] = json!({"body": errors.body, "invalid_status": errors.invalid_status, "codes": codes, "malformed": malformed});
        }
        let usual = Health::default();
        if let Some(health) = &self.health {
            outline["health"] = json!(health);
        } else if self.endpoints.values().any(|endpoint| endpoint.path == usual.path) {
            outline["health"] = json!(Health { path: "/_health".to_owned(), ..usual });
        }
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// The planner adds what a document cannot say: who issues a credential, whom it stands for, and any word before it.
    fn lay_guards_into(&self, outline: &mut Value) {
        let mut guards = outline["guards"].as_array().cloned().unwrap_or_default();
        for given in &self.guards {
            let planned = guards.extract_if(.., |guard| guard["name"] == given.name).last().unwrap_or_default();
            let mut guard = json!(given);
            let open =
                ["slice", "principal", "scheme"].into_iter().filter(|key| *key != "scheme" || given.scheme.is_none());
            for (key, value) in open.filter_map(|key| Some((key, planned.get(key)?))) {
                guard[key] = value.clone();
            }
            guards.push(guard);
        }
        outline["guards"] = guards.into();
    }
}
