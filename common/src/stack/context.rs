//! The plan as templates see it: every shape is JSON Schema, every list is in dependency order, and
//! nothing is left for a template to look up.

use serde_json::{Value, json};

use super::Manifest;
use super::migrations::migration;
use crate::diagrams::Sketch;
use crate::plan::{
    Call, Endpoint, Entity, Field, Grant, Guard, Operation, Plan, Protocol, Service, Setting, Shape, Slice,
};

pub fn context(plan: &Plan, pack: &Manifest) -> Value {
    let (outline, stored) = (&plan.outline, plan.outline.stored_entities());
    let requirements = outline.slices.iter().flat_map(|slice| {
        slice
            .requirements
            .iter()
            .map(|requirement| json!({"id": requirement.id, "text": requirement.text, "slice": slice.name}))
    });
    let schemas = outline.schemas_in_order().unwrap_or_default().into_iter().map(|name| {
        let shape = &outline.schemas[name];
        json!({"name": name, "schema": shape.json_schema(), "recursive": shape.names().contains(&name)})
    });
    json!({
        "name": outline.name,
        "title": outline.title,
        "summary": outline.summary,
        "requirements": requirements.collect::<Value>(),
        "assumptions": outline.assumptions,
        "questions": outline.questions,
        "has_api": pack.api.is_some(),
        "has_pages": pack.pages.is_some(),
        "stack": {"name": pack.name, "summary": pack.summary},
        "hosting": pack.hosting,
        "look": outline.look,
        "assistant": outline.assistant,
        "pages": outline.slices.iter().flat_map(|s| pages(plan, s)).collect::<Value>(),
        "services": outline.services.iter().map(|s| service(plan, s)).collect::<Value>(),
        "health": outline.health,
        "errors": {
            "body": outline.errors.body,
            "schema": outline.errors.json_schema(),
            "invalid_status": outline.errors.invalid_status,
            "codes": outline.errors.codes,
            "malformed": outline.errors.malformed,
        },
        "settings": outline.all_settings().iter().map(|s| setting(plan, s)).collect::<Value>(),
        "schemas": schemas.collect::<Value>(),
        "entities": entities(&stored),
        "first_entities": entities(plan.migrations.first().map_or(&stored, |first| &first.before)),
        "migrations": plan.transitions().map(|transition| migration(&transition)).collect::<Value>(),
        "guards": outline.guards.iter().map(guard).collect::<Value>(),
        "slices": outline.slices_in_order().unwrap_or_default().into_iter().map(|s| slice(plan, s)).collect::<Value>(),
        "openapi": plan.openapi(),
        "diagrams": Sketch::of(plan, pack).drawn(),
    })
}

fn inlined(plan: &Plan, shape: &Shape) -> Shape {
    shape.inlined(&plan.outline.schemas).unwrap_or_else(|| shape.clone())
}

fn written_out(plan: &Plan, shape: &Option<Shape>) -> Option<Value> {
    shape.as_ref().map(|shape| inlined(plan, shape).json_schema())
}

fn setting(plan: &Plan, setting: &Setting) -> Value {
    let field = Field { shape: inlined(plan, &setting.shape), optional: false, default: setting.default.clone() };
    json!({
        "name": setting.name, "purpose": setting.purpose, "schema": field.json_schema(),
        "secret": setting.secret, "test_value": setting.test_value,
    })
}

pub(super) fn entities(all: &[Entity]) -> Value {
    Entity::in_order(all).unwrap_or_default().into_iter().map(|one| entity(all, one)).collect()
}

/// One of `all`, whose shapes are written out.
pub(super) fn entity(all: &[Entity], entity: &Entity) -> Value {
    let indexes = entity.indexes.iter().map(|index| {
        json!({
            "fields": index.fields().map(|(name, kind)| json!({"name": name, "kind": kind})).collect::<Value>(),
            "unique": index.unique, "where": index.only_where, "expires_after_seconds": index.expires_after_seconds,
        })
    });
    let collection = |name: &str| all.iter().find(|other| other.name == name).map(|other| &other.collection);
    let access = entity.grants().map(|grant| match grant {
        Grant::Owner(field) => json!({"kind": "owner", "field": field}),
        Grant::Parent { entity, by } => {
            json!({"kind": "parent", "field": by, "entity": entity, "collection": collection(entity)})
        }
        Grant::Members { entity, by, user } => {
            json!({"kind": "members", "field": by, "user": user, "entity": entity, "collection": collection(entity)})
        }
        Grant::EveryoneReads => json!({"kind": "everyone-reads"}),
    });
    json!({
        "name": entity.name, "collection": entity.collection, "access": access.collect::<Value>(),
        "schema": entity.shape.json_schema(), "indexes": indexes.collect::<Value>(),
    })
}

fn guard(guard: &Guard) -> Value {
    json!({
        "name": guard.name, "slice": guard.slice, "summary": guard.summary,
        "header": guard.header, "scheme": guard.scheme, "principal": guard.principal.json_schema(),
    })
}

fn slice(plan: &Plan, slice: &Slice) -> Value {
    let exports = slice.exports.iter().map(|export| {
        json!({
            "name": export.name, "summary": export.summary,
            "input": export.input.json_schema(), "output": export.output.as_ref().map(Shape::json_schema),
        })
    });
    json!({
        "name": slice.name,
        "purpose": slice.purpose,
        "side": slice.side(),
        "pages": pages(plan, slice),
        "depends_on": plan.outline.dependencies(slice),
        "guards": plan.outline.guards.iter().filter(|g| g.slice.as_ref() == Some(&slice.name)).map(guard).collect::<Value>(),
        "exports": exports.collect::<Value>(),
        "operations": plan.operations(slice).map(|(id, e, o)| operation(plan, id, e, o)).collect::<Value>(),
    })
}

fn operation(plan: &Plan, id: &str, endpoint: &Endpoint, operation: &Operation) -> Value {
    let values = |shape: &Option<Shape>| written_out(plan, shape);
    json!({
        "id": id,
        "method": endpoint.method,
        "path": endpoint.path,
        "summary": operation.summary,
        "guard": endpoint.guard,
        "guard_optional": endpoint.guard_optional,
        "owner_only": operation.owner_only,
        "webhook": plan.outline.services.iter().find(|service| service.receives(id)).map(|service| &service.name),
        "params": values(&operation.params),
        "query": values(&operation.query),
        "headers": values(&operation.headers),
        "body": operation.body.as_ref().map(|s| json!({"media_type": operation.body_type(), "schema": s.json_schema()})),
        "response": {
            "status": operation.status,
            "other_statuses": operation.other_statuses,
            "media_type": operation.response.as_ref().map(|_| operation.response_type()),
            "schema": operation.response.as_ref().map(Shape::json_schema),
            "headers": operation.response_headers,
        },
        "errors": operation.errors.iter().map(|(status, when)| json!({"status": status, "when": when})).collect::<Value>(),
    })
}

fn pages(plan: &Plan, slice: &Slice) -> Vec<Value> {
    let designed =
        slice.pages.iter().filter_map(|(id, page)| Some((id, page, plan.screens.get(&slice.name)?.get(id)?)));
    let described = designed.map(|(id, page, screen)| {
        let elements = screen.elements.iter().map(|(id, e)| {
            json!({"id": id, "role": e.role, "name": e.name, "placeholders": e.placeholders(), "does": e.does})
        });
        json!({
            "id": id, "slice": slice.name, "path": page.path, "route": page.route(), "title": page.title,
            "guard": page.guard, "icon": page.icon, "parameters": page.parameters().collect::<Value>(),
            "summary": screen.summary, "elements": elements.collect::<Value>(),
        })
    });
    described.collect()
}

fn service(plan: &Plan, service: &Service) -> Value {
    let call = |(id, call): (&String, &Call)| {
        json!({
            "id": id, "method": call.method, "path": call.path, "summary": call.summary,
            "parameters": call.parameters().collect::<Value>(), "query": written_out(plan, &call.query),
            "body": written_out(plan, &call.body), "response": written_out(plan, &call.response),
            "example": call.example,
        })
    };
    let mut described = json!({
        "name": service.name, "purpose": service.purpose, "go_live": service.go_live, "prefix": service.prefix(),
        "key": null, "calls": [], "operation": null, "signature": null, "header": null,
    });
    let particulars = match &service.protocol {
        Protocol::Oidc => vec![("kind", json!("oidc"))],
        Protocol::Http { key, calls } => {
            vec![("kind", json!("http")), ("key", json!(key)), ("calls", calls.iter().map(call).collect())]
        }
        Protocol::Webhook { operation, signature, header } => vec![
            ("kind", json!("webhook")),
            ("operation", json!(operation)),
            ("signature", json!(signature)),
            ("header", json!(header)),
        ],
    };
    for (key, value) in particulars {
        described[key] = value;
    }
    described
}
