//! Turns JSON Schema into shapes.

use std::collections::HashMap;

use factory_common::plan::{Field, Shape};
use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::merging::is_annotation;
use super::scalars::{UNCHECKED, is_writable, lengths};
use super::{Importer, entries, items, sentences, words};
use crate::planner::Case;

const COMPONENTS: &str = "#/components/schemas/";
const MAX_DEPTH: usize = 16;
const MAX_OPEN_NAMES: usize = 12;
const EXPRESSED: &str = "type enum const oneOf anyOf properties required additionalProperties items minItems maxItems \
    format pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum";

/// A request has no `readOnly` field, and a response no `writeOnly` one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    Request,
    Response,
}

#[derive(Default)]
pub struct Named {
    names: HashMap<(String, Way), String>,
    /// The names of the schemas that are being read, outermost first.
    open: Vec<String>,
    /// What has been said in words since the schema or operation began.
    pub notes: Vec<String>,
}

impl Importer<'_> {
    pub(super) fn shape(&mut self, schema: &Value, way: Way) -> anyhow::Result<Shape> {
        let shape = self.nested(schema, if self.document.has_one_way_fields { way } else { Way::Response }, 0)?;
        anyhow::ensure!(is_writable(&shape), "{} has a schema that no value fits, or that is too deep", self.place);
        Ok(shape)
    }

    fn nested(&mut self, schema: &Value, way: Way, depth: usize) -> anyhow::Result<Shape> {
        self.document.take_step()?;
        if depth > MAX_DEPTH {
            self.lose("very deep nesting", "Any value is taken there.");
            return Ok(Shape::Any);
        }
        let shape = match component_of(schema) {
            Some(reference) => self.named(reference, way)?,
            None => {
                let merged = self.merged(schema)?;
                let shape = self.plain(&merged, way, depth + 1)?;
                if merged["nullable"] == true { union(vec![shape, Shape::Null]) } else { shape }
            }
        };
        Ok(if schema["nullable"] == true { union(vec![shape, Shape::Null]) } else { shape })
    }

    fn named(&mut self, reference: &str, way: Way) -> anyhow::Result<Shape> {
        let key = (reference.to_owned(), way);
        let (known, open) = (self.named.names.get(&key).cloned(), &self.named.open);
        if known.as_ref().map_or(open.len() >= MAX_OPEN_NAMES, |name| open.contains(name) && open.last() != Some(name))
        {
            self.lose("schemas that hold each other, or nest very deeply", "The inner one takes any value.");
            return Ok(Shape::Any);
        }
        if let Some(name) = known {
            return Ok(Shape::Named(name));
        }
        let written = &reference[COMPONENTS.len()..];
        let mut spelt = if Case::Pascal.fits(written) { written.to_owned() } else { written.to_upper_camel_case() };
        let as_response = (way == Way::Request).then(|| self.named(reference, Way::Response)).transpose()?;
        spelt.extend(as_response.as_ref().map(|_| "Input"));
        let name = self.free_name(&spelt, Case::Pascal, self.named.names.values());
        self.named.names.insert(key.clone(), name.clone());

        let definition = self.document.target(reference)?;
        self.document.resolved(definition)?;
        let outer_notes = std::mem::replace(&mut self.named.notes, vec![words(&definition["description"])]);
        let outer_place = std::mem::replace(&mut self.place, format!("schema {written}"));
        self.named.open.push(name.clone());
        let shape = self.shape(definition, way)?;
        self.named.open.pop();
        self.place = outer_place;
        let notes = sentences([], &std::mem::replace(&mut self.named.notes, outer_notes));

        if let Some(Shape::Named(same)) = as_response
            && self.api.schemas.get(&same) == Some(&shape)
        {
            self.named.names.insert(key, same.clone());
            return Ok(Shape::Named(same));
        }
        self.api.schema_notes.extend((!notes.is_empty()).then(|| (name.clone(), notes)));
        self.api.schemas.insert(name.clone(), shape);
        Ok(Shape::Named(name))
    }

    fn plain(&mut self, schema: &Value, way: Way, depth: usize) -> anyhow::Result<Shape> {
        self.require_types(schema)?;
        if schema["required"].is_boolean() {
            self.lose("`required: true` inside a field's own schema", "Only the object's list makes a field required.");
        }
        if let Some(keyword) = ["oneOf", "anyOf"].into_iter().find(|keyword| schema[keyword].is_array()) {
            return self.choice(schema, keyword, way, depth);
        }
        let is_lost = |keyword: &str| !is_annotation(keyword) && !EXPRESSED.split(' ').any(|known| known == keyword);
        for (keyword, _) in
            entries(schema).filter(|(key, value)| is_lost(key) && (*key != "uniqueItems" || **value == true))
        {
            self.lose(format!("`{keyword}`"), UNCHECKED);
        }
        let values: Vec<&Value> = schema.get("const").into_iter().chain(items(&schema["enum"])).collect();
        if values.iter().any(|value| value.is_array() || value.is_object()) {
            self.lose("`enum` of lists or objects", UNCHECKED);
        } else if !values.is_empty() {
            let literal = |value: &Value| if value.is_null() { Shape::Null } else { Shape::Literal(value.clone()) };
            return Ok(union(values.into_iter().map(literal).collect()));
        }
        let mut members = Vec::new();
        for kind in types_of(schema) {
            members.push(match kind {
                "null" => Shape::Null,
                "boolean" => Shape::Boolean,
                "string" => self.text(schema),
                "integer" | "number" => self.number(schema, kind == "integer"),
                "array" => Shape::List {
                    item: Box::new(self.nested(&schema["items"], way, depth)?),
                    length: lengths(schema, "minItems", "maxItems"),
                },
                "object" => self.object(schema, way, depth)?,
                _ => anyhow::bail!("{} has the type {kind:?}, which OpenAPI does not", self.place),
            });
        }
        Ok(union(members))
    }

    /// Whatever stands beside the choice holds for each of its members.
    fn choice(&mut self, schema: &Value, keyword: &str, way: Way, depth: usize) -> anyhow::Result<Shape> {
        if keyword == "oneOf" {
            self.lose("`oneOf`", "It is read as `anyOf`: a value that fits several members is let through.");
        }
        if schema.get("discriminator").is_some() {
            self.lose("`discriminator`", "Members are told apart by their shapes.");
        }
        let is_shared = |key: &str| ![keyword, "discriminator"].contains(&key) && !is_annotation(key);
        let shared: Value = entries(schema).filter(|(key, _)| is_shared(key)).map(|(k, v)| (k, v.clone())).collect();
        let is_alone = entries(&shared).all(|(key, value)| key == "type" && value == "object");
        let members = items(&schema[keyword]).map(|member| match is_alone {
            true => self.nested(member, way, depth),
            false => self.nested(&json!({"allOf": [shared, member]}), way, depth),
        });
        Ok(union(members.collect::<anyhow::Result<_>>()?))
    }

    fn object(&mut self, schema: &Value, way: Way, depth: usize) -> anyhow::Result<Shape> {
        let (others, required) = (&schema["additionalProperties"], Vec::from_iter(items(&schema["required"])));
        if schema.get("properties").is_none() && required.is_empty() && *others != false {
            return Ok(Shape::Map(Box::new(self.nested(others, way, depth)?)));
        }
        if *others == false {
            self.lose("`additionalProperties: false`", "Unknown fields in a request are dropped, and not refused.");
        } else if !others.is_null() {
            self.lose("`additionalProperties` beside `properties`", "Fields that are not named are dropped.");
        }
        let (mut fields, other_way) = (IndexMap::new(), if way == Way::Request { "readOnly" } else { "writeOnly" });
        let undescribed =
            required.iter().filter_map(|name| name.as_str()).filter(|name| schema["properties"][name].is_null());
        let described = entries(&schema["properties"]).map(|(name, field)| (name.as_str(), field));
        for (name, field) in described.chain(undescribed.map(|name| (name, &Value::Null))) {
            if self.merged(field)?[other_way] != true {
                let shape = self.nested(field, way, depth)?;
                fields.insert(name.to_owned(), self.field(shape, field, required.iter().any(|own| *own == name))?);
                self.note(name, &field["description"]);
            }
        }
        Ok(Shape::Object(fields))
    }

    pub(super) fn field(&mut self, shape: Shape, schema: &Value, is_required: bool) -> anyhow::Result<Field> {
        let mut default = self.merged(schema)?.get("default").filter(|_| !is_required).cloned();
        let inlined = default.as_ref().and_then(|_| shape.inlined(&self.api.schemas));
        let is_usable = |value: &Value| {
            let is_plain = items(value).next().is_none() && entries(value).next().is_none();
            is_plain && inlined.as_ref().is_none_or(|shape| shape.admits(value))
        };
        if default.take_if(|value| !is_usable(value)).is_some() {
            self.lose("`default` that is not one plain value of its type", "The field is optional, with no default.");
        }
        Ok(Field { shape, optional: !is_required && default.is_none(), default })
    }

    pub(super) fn note(&mut self, name: &str, description: &Value) {
        let text = words(description);
        self.named.notes.extend((!text.is_empty()).then(|| format!("{name}: {text}")));
    }
}

/// The component that a schema stands for, if it adds nothing to it.
fn component_of(schema: &Value) -> Option<&str> {
    match Vec::from_iter(entries(schema).filter(|(keyword, _)| !is_annotation(keyword)))[..] {
        [(keyword, Value::String(reference))] if keyword == "$ref" => {
            reference.strip_prefix(COMPONENTS).filter(|name| !name.contains('/')).map(|_| reference.as_str())
        }
        [(keyword, Value::Array(members))] if keyword == "allOf" && members.len() == 1 => component_of(&members[0]),
        _ => None,
    }
}

/// Many documents leave out a type that the other keywords make plain.
pub fn types_of(schema: &Value) -> Vec<&str> {
    const TELLTALES: [(&str, &[&str]); 4] = [
        ("object", &["properties", "required", "additionalProperties"]),
        ("array", &["items", "minItems", "maxItems"]),
        ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
        ("string", &["pattern", "minLength", "maxLength", "format", "contentMediaType"]),
    ];
    let implied = TELLTALES.iter().find(|(_, keywords)| keywords.iter().any(|keyword| schema.get(keyword).is_some()));
    match &schema["type"] {
        Value::Null => Vec::from_iter(implied.map(|(kind, _)| *kind)),
        Value::String(kind) => vec![kind],
        kinds => items(kinds).map(|kind| kind.as_str().unwrap_or("null")).collect(),
    }
}

fn union(members: Vec<Shape>) -> Shape {
    let (mut flat, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for member in members {
        flat.extend(if let Shape::Union(inner) = member { inner } else { vec![member] });
    }
    flat.retain(|member| seen.insert(member.to_string()));
    match flat.len() {
        _ if flat.is_empty() || flat.contains(&Shape::Any) => Shape::Any,
        1 => flat.remove(0),
        _ => Shape::Union(flat),
    }
}
