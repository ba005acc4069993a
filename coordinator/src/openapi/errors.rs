//! Works out an app's one error format from a document's error responses.

use factory_common::plan::ErrorEnvelope;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::schemas::types_of;
use super::{Importer, entries, items};

const MAX_DEPTH: usize = 6;

pub struct ErrorBody {
    pub place: String,
    /// Such as `404`, `4XX` or `default`.
    pub status: String,
    /// Null if the response has no JSON body.
    pub schema: Value,
}

impl Importer<'_> {
    /// The format that most responses have is the app's.
    pub(super) fn error_envelope(&mut self) -> anyhow::Result<()> {
        let bodies = std::mem::take(&mut self.error_bodies);
        let mut formats: IndexMap<String, (Value, Vec<&ErrorBody>)> = IndexMap::new();
        for body in bodies.iter().filter(|body| !body.schema.is_null()) {
            self.place = body.place.clone();
            let template = self.template("", &body.schema, 0)?;
            formats.entry(template.to_string()).or_insert((template, Vec::new())).1.push(body);
        }
        let usable = formats.values().rev().filter(|(template, _)| entries(template).next().is_some());
        let commonest = usable.max_by_key(|(_, users)| users.len()).map(|(template, _)| template);
        for body in formats.values().filter(|(template, _)| Some(template) != commonest).flat_map(|(_, users)| users) {
            self.place = body.place.clone();
            self.lose("other error bodies", "An app has one error format, which is an object.");
        }
        let count = |status| bodies.iter().filter(|body| body.status == status).count();
        let invalid_status = if count("422") > count("400") { 422 } else { 400 };
        if commonest.is_some() || invalid_status == 422 {
            let usual = ErrorEnvelope::default();
            self.api.errors =
                Some(ErrorEnvelope { body: commonest.cloned().unwrap_or(usual.body), invalid_status, ..usual });
        }
        Ok(())
    }

    /// A value of this schema, with placeholders where the parts of an error go.
    fn template(&mut self, name: &str, schema: &Value, depth: usize) -> anyhow::Result<Value> {
        let schema = self.merged(schema)?;
        let first = |keyword: &str| items(&schema[keyword]).next();
        if let Some(value) = schema.get("const").or(first("enum")) {
            if items(&schema["enum"]).count() > 1 {
                self.lose(format!("choices for an error's `{name}`"), "Every error has the first.");
            }
            return Ok(if value.to_string().contains('$') { json!("$code") } else { value.clone() });
        }
        if let Some(member) = first("oneOf").or(first("anyOf")).filter(|_| depth < MAX_DEPTH) {
            return self.template(name, member, depth + 1);
        }
        Ok(match types_of(&schema).into_iter().min_by_key(|kind| *kind == "null") {
            Some("integer" | "number") => json!("$status"),
            Some("boolean") => json!(false),
            Some("null") => Value::Null,
            Some("array") if depth >= MAX_DEPTH => json!([]),
            Some("array") => match self.template(name, &schema["items"], depth + 1)? {
                item if item == json!({"field": "$message", "message": "$message"}) => json!("$details"),
                item => json!([item]),
            },
            Some("object") => {
                let mut fields = json!({});
                for (name, field) in entries(&schema["properties"]).filter(|_| depth < MAX_DEPTH) {
                    let is_extra = *field == json!({}) && !items(&schema["required"]).any(|required| required == name);
                    fields[name] = if is_extra { json!("$extra") } else { self.template(name, field, depth + 1)? };
                }
                fields
            }
            _ => {
                if schema.get("format").is_some() || schema.get("pattern").is_some() {
                    self.lose(format!("format of an error's `{name}`"), "It holds the error's message or code.");
                }
                let is_code = ["code", "type"].iter().any(|word| name.to_lowercase().ends_with(word));
                json!(if is_code { "$code" } else { "$message" })
            }
        })
    }
}
