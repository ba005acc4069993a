//! The plan as one OpenAPI 3.1 document.

use serde_json::{Map, Value, json};

use super::{Endpoint, ErrorEnvelope, Guard, Operation, Plan, Side, Slice};

impl ErrorEnvelope {
    pub const PLACEHOLDERS: [&str; 5] = ["$message", "$status", "$code", "$details", "$extra"];

    pub fn json_schema(&self) -> Value {
        template_schema(&self.body)
    }
}

fn template_schema(template: &Value) -> Value {
    match template {
        Value::Object(fields) => {
            let required = Vec::from_iter(fields.keys().filter(|name| fields[*name] != "$extra"));
            let properties = Map::from_iter(fields.iter().map(|(name, value)| (name.clone(), template_schema(value))));
            json!({"type": "object", "required": required, "properties": properties})
        }
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(json!({}), template_schema)}),
        Value::Null => json!({"type": "null"}),
        _ => match template.as_str() {
            Some("$message" | "$code") => json!({"type": "string"}),
            Some("$extra") => json!({}),
            Some("$status") => json!({"type": "integer"}),
            Some("$details") => template_schema(&json!([{"field": "$message", "message": "$message"}])),
            _ => json!({"const": template}),
        },
    }
}

impl Plan {
    pub fn openapi(&self) -> Value {
        let outline = &self.outline;
        let mut paths = json!({});
        paths[&outline.health.path]["get"] = json!({
            "summary": "Says whether the app can reach its database.",
            "security": [],
            "responses": {"200": {"description": "Healthy", "content": {super::JSON: {"example": outline.health.body}}}},
        });
        for slice in &outline.slices {
            for (id, endpoint, operation) in self.operations(slice) {
                paths[&endpoint.path][endpoint.method.to_lowercase()] = self.describe(slice, id, endpoint, operation);
            }
        }
        let mut schemas: Map<_, _> = outline.schemas.iter().map(|(name, s)| (name.clone(), s.json_schema())).collect();
        schemas.insert("api.error".to_owned(), outline.errors.json_schema());
        let schemes: Map<_, _> = outline.guards.iter().map(|g| (g.name.clone(), security_scheme(g))).collect();
        json!({
            "openapi": "3.1.0",
            "info": {"title": outline.title, "description": outline.summary, "version": "1.0.0"},
            "tags": outline.slices.iter().filter(|s| s.side() == Side::Api).map(|s| json!({"name": s.name, "description": s.purpose})).collect::<Value>(),
            "paths": paths,
            "components": {"schemas": schemas, "securitySchemes": schemes},
        })
    }

    fn describe(&self, slice: &Slice, id: &str, endpoint: &Endpoint, operation: &Operation) -> Value {
        let mut parameters = Vec::new();
        for (place, shape) in operation.parameters() {
            let shape = shape.inlined(&self.outline.schemas);
            parameters.extend(shape.iter().flat_map(|shape| shape.fields()).flatten().map(|(name, field)| {
                json!({"name": name, "in": place, "required": field.is_required(), "schema": field.json_schema()})
            }));
        }

        let mut success = json!({"description": "Success"});
        if let Some(shape) = &operation.response {
            success["content"] = json!({operation.response_type(): {"schema": shape.json_schema()}});
        }
        for header in &operation.response_headers {
            success["headers"][header] = json!({"schema": {"type": "string"}});
        }
        let mut responses = json!({});
        for status in [operation.status].iter().chain(&operation.other_statuses) {
            responses[status.to_string()] = success.clone();
        }
        let takes_input = !parameters.is_empty() || operation.body.is_some();
        let invalid = takes_input.then_some((self.outline.errors.invalid_status, "The request is not valid."));
        let anonymous = endpoint.guard.as_ref().map(|_| (401, "The credential is missing or wrong."));
        let declared = operation.errors.iter().map(|(status, when)| (*status, when.as_str()));
        for (status, when) in invalid.into_iter().chain(anonymous).chain(declared) {
            let content = json!({super::JSON: {"schema": {"$ref": "#/components/schemas/api.error"}}});
            responses[status.to_string()] = json!({"description": when, "content": content});
        }

        let security = endpoint.guard.iter().map(|guard| json!({guard: []}));
        let security: Value = security.chain(endpoint.guard_optional.then(|| json!({}))).collect();
        let mut described = json!({
            "operationId": id, "summary": operation.summary, "tags": [slice.name],
            "security": security, "parameters": parameters, "responses": responses,
        });
        if let Some(shape) = &operation.body {
            described["requestBody"] =
                json!({"required": true, "content": {operation.body_type(): {"schema": shape.json_schema()}}});
        }
        described
    }
}

fn security_scheme(guard: &Guard) -> Value {
    match guard.scheme.as_deref() {
        Some(scheme @ ("Bearer" | "Basic")) if guard.header.eq_ignore_ascii_case("authorization") => {
            json!({"type": "http", "scheme": scheme.to_lowercase(), "description": guard.summary})
        }
        _ => json!({"type": "apiKey", "in": "header", "name": guard.header, "description": guard.summary}),
    }
}
