//! Turns a document's paths into endpoints and their contracts.

use factory_common::plan::{Endpoint, Health, JSON, Operation, Shape};
use heck::ToLowerCamelCase;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::schemas::Way;
use super::{Importer, entries, items, sentences, words};
use crate::planner::{Case, DOCUMENTATION, operation_problems};

const MAX_OPERATIONS: usize = 500;
const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];
/// OpenAPI says to ignore parameters with these names.
const IMPLIED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];
pub const NOT_BUILT: &str = "A plan cannot say it, so it is not built.";

impl Importer<'_> {
    pub(super) fn paths(&mut self) -> anyhow::Result<()> {
        let (document, mut all) = (self.document, Vec::new());
        for (path, item) in entries(&document.root["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
            let item = document.resolved(item)?;
            let operations = entries(item).filter(|(method, _)| METHODS.contains(&method.as_str()));
            all.extend(operations.map(|(method, operation)| (method.to_uppercase(), path, item, operation)));
        }
        anyhow::ensure!(
            all.len() <= MAX_OPERATIONS,
            "it has {} operations, and the limit is {MAX_OPERATIONS}",
            all.len()
        );
        for (method, path, item, operation) in all {
            (self.place, self.named.notes) = (format!("{method} {}{path}", document.base_path()), Vec::new());
            if let Err(why) = self.operation(item, operation)? {
                self.api.left_out.insert(self.place.clone(), format!("It is in the OpenAPI document, but {why}."));
            }
        }
        for (name, _) in entries(&document.root["webhooks"]) {
            self.place = name.clone();
            self.lose("`webhooks`", NOT_BUILT);
        }
        Ok(())
    }

    /// The inner error is why it cannot be built.
    fn operation(&mut self, item: &Value, written: &Value) -> anyhow::Result<Result<(), String>> {
        let Some(mut endpoint) = self.endpoint() else {
            return Ok(Err("a plan has only GET, POST, PUT, PATCH and DELETE, on paths of plain segments".to_owned()));
        };
        if endpoint.parameters().collect::<IndexSet<_>>().len() < endpoint.parameters().count() {
            return Ok(Err("its path uses one parameter name twice".to_owned()));
        }
        let route = endpoint.route();
        let is_provided = DOCUMENTATION.contains(&route.as_str()) || self.pack.reserved.contains(&endpoint.path);
        if is_provided || self.api.endpoints.values().any(|other| other.route() == route) {
            return Ok(Err("the stack or another operation has its route".to_owned()));
        }
        if !self.guard(written, &mut endpoint)? {
            return Ok(Err("a guard takes one credential, and from a header".to_owned()));
        }
        if let Some(health) = health_check(&endpoint, written).filter(|_| self.api.health.is_none()) {
            self.api.health = Some(health);
            return Ok(Ok(()));
        }
        for key in ["callbacks", "servers"].into_iter().filter(|key| written.get(key).or(item.get(key)).is_some()) {
            self.lose(format!("`{key}` of an operation"), NOT_BUILT);
        }

        let mut operation = Operation::default();
        self.parameters(&endpoint, items(&item["parameters"]).chain(items(&written["parameters"])), &mut operation)?;
        let request = self.document.resolved(&written["requestBody"])?;
        (operation.body, operation.body_type) = self.content(request, Way::Request)?.unzip();
        operation.body_type.take_if(|media_type| media_type == JSON);
        if operation.body.is_some() && request["required"] != true {
            self.lose("optional request body", "A body must be sent.");
        }
        self.note("body", &request["description"]);
        self.responses(&written["responses"], &mut operation)?;
        operation.summary = sentences([words(&written["summary"]), words(&written["description"])], &self.named.notes);

        let spelt = written["operationId"].as_str().unwrap_or(&self.place);
        let spelt = if Case::Camel.fits(spelt) { spelt.to_owned() } else { spelt.to_lower_camel_case() };
        let id = self.free_name(&spelt, Case::Camel, self.api.endpoints.keys());
        if let Some(problem) = operation_problems(&id, &endpoint, &operation, &self.api.schemas).first() {
            return Ok(Err(format!("a contract cannot say it ({problem})")));
        }
        self.api.endpoints.insert(id.clone(), endpoint);
        self.api.contract.insert(id, operation);
        Ok(Ok(()))
    }

    fn endpoint(&mut self) -> Option<Endpoint> {
        let place = self.place.clone();
        let trimmed = place.strip_suffix('/').filter(|rest| rest.contains('/'));
        if trimmed.is_some() {
            self.lose("slash at the end of a path", "The route has none.");
        }
        let segments = trimmed.unwrap_or(&place).split('/').map(|segment| match segment.starts_with('{') {
            true => path_name(segment),
            false => segment.to_owned(),
        });
        Endpoint::try_from(segments.collect::<Vec<_>>().join("/")).ok().filter(|endpoint| endpoint.guard.is_none())
    }

    /// An operation's own parameters come after its path's, and replace them.
    fn parameters<'v>(
        &mut self,
        endpoint: &Endpoint,
        written: impl Iterator<Item = &'v Value>,
        operation: &mut Operation,
    ) -> anyhow::Result<()> {
        let [mut path, mut query, mut headers] = [(); 3].map(|()| IndexMap::new());
        for name in endpoint.parameters() {
            let shape = self.text(&Value::Null);
            path.insert(name.to_owned(), self.field(shape, &Value::Null, true)?);
        }
        for parameter in written {
            let parameter = self.document.resolved(parameter)?;
            let [name, place] = ["name", "in"].map(|key| parameter[key].as_str().unwrap_or_default());
            anyhow::ensure!(
                !name.is_empty() && name != "__proto__",
                "{} has a parameter with no usable name",
                self.place
            );
            let (fields, key) = match place {
                "path" => (&mut path, path_name(name)),
                "query" => (&mut query, name.to_owned()),
                "header" if IMPLIED_HEADERS.contains(&name.to_lowercase().as_str()) && endpoint.guard.is_some() => {
                    continue;
                }
                "header" => (&mut headers, name.to_lowercase()),
                _ => {
                    self.lose(format!("`{place}` parameters"), NOT_BUILT);
                    continue;
                }
            };
            let is_encoded = parameter.get("content").is_some();
            let schema = if is_encoded { &json!({"type": "string"}) } else { &parameter["schema"] };
            let shape = self.shape(schema, Way::Request)?;
            let is_repeated = place == "query" && parameter["explode"] != false;
            let is_read = match shape.inlined(&self.api.schemas) {
                Some(Shape::List { .. }) => is_repeated && parameter.get("style").is_none_or(|style| style == "form"),
                Some(Shape::Object(_) | Shape::Map(_)) => false,
                _ => !is_encoded,
            };
            self.require_types(parameter)?;
            let is_required = place == "path" || parameter["required"] == true;
            let field = if is_read {
                self.field(shape, schema, is_required)?
            } else {
                self.lose("lists and objects packed into one parameter", "The operation gets the text as it was sent.");
                self.note(name, &json!(format!("text that holds {shape}")));
                let shape = self.text(&Value::Null);
                self.field(shape, &Value::Null, is_required)?
            };
            fields.insert(key, field);
            self.note(name, &parameter["description"]);
        }
        [operation.params, operation.query, operation.headers] =
            [path, query, headers].map(|fields| (!fields.is_empty()).then_some(Shape::Object(fields)));
        Ok(())
    }
}

/// A parameter's name in a path never goes on the wire.
fn path_name(written: &str) -> String {
    written.replace(['-', '.'], "_").replace("}_", "}.")
}

/// A nameless, open GET with one fixed answer is the health check that every pack renders.
fn health_check(endpoint: &Endpoint, written: &Value) -> Option<Health> {
    let answer = &written["responses"]["200"]["content"][JSON];
    let is_bare = ["operationId", "parameters"].iter().all(|key| written.get(key).is_none());
    let is_open = endpoint.method == "GET" && endpoint.guard.is_none() && endpoint.parameters().count() == 0;
    let is_named =
        ["health", "healthz", "ping", "status", "ready", "live", "up"].contains(&endpoint.path.rsplit('/').next()?);
    let body = answer.get("example").filter(|_| is_bare && is_open && is_named && answer.get("schema").is_none())?;
    Some(Health { path: endpoint.path.clone(), body: body.clone() })
}
