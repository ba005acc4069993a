//! The shape of a value. Plans write shapes in a notation like TypeScript's, which is shorter than
//! JSON Schema; templates and the OpenAPI document get JSON Schema.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

pub type Schemas = IndexMap<String, Shape>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Shape {
    Any,
    Null,
    Boolean,
    Number { integer: bool, bounds: Bounds },
    Text { format: Format, length: Bounds, pattern: Option<String> },
    Literal(Value),
    Named(String),
    List { item: Box<Shape>, length: Bounds },
    Map(Box<Shape>),
    Object(IndexMap<String, Field>),
    Union(Vec<Shape>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub shape: Shape,
    pub optional: bool,
    pub default: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: Option<Number>,
    pub max: Option<Number>,
}

/// A kind of string: its word in the notation, and its JSON Schema format.
pub type Format = (&'static str, Option<&'static str>);

pub const FORMATS: [Format; 7] = [
    ("string", None),
    ("email", Some("email")),
    ("uuid", Some("uuid")),
    ("datetime", Some("date-time")),
    ("date", Some("date")),
    ("url", Some("uri")),
    ("binary", Some("binary")),
];

impl Shape {
    pub fn non_empty_text() -> Self {
        Self::Text { format: FORMATS[0], length: Bounds { min: Some(1.into()), max: None }, pattern: None }
    }

    pub fn json_schema(&self) -> Value {
        let mut schema = match self {
            Self::Any => json!({}),
            Self::Null => json!({"type": "null"}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::Number { integer, bounds } => {
                json!({"type": if *integer { "integer" } else { "number" }, "minimum": bounds.min, "maximum": bounds.max})
            }
            Self::Text { format, length, pattern } => json!({
                "type": "string", "format": format.1, "minLength": length.min, "maxLength": length.max, "pattern": pattern,
            }),
            Self::Literal(value) => json!({"const": value}),
            Self::Named(name) => json!({"$ref": format!("#/components/schemas/{name}")}),
            Self::List { item, length } => {
                json!({"type": "array", "items": item.json_schema(), "minItems": length.min, "maxItems": length.max})
            }
            Self::Map(value) => json!({"type": "object", "additionalProperties": value.json_schema()}),
            Self::Object(fields) => {
                let properties: Map<_, _> = fields.iter().map(|(name, f)| (name.clone(), f.json_schema())).collect();
                let required: Vec<_> = fields.iter().filter(|(_, f)| f.is_required()).map(|(name, _)| name).collect();
                json!({"type": "object", "properties": properties, "required": required})
            }
            Self::Union(members) => union_schema(members),
        };
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|_, value| !value.is_null());
        }
        schema
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List { item: inner, .. } | Self::Map(inner) => vec![inner],
            Self::Object(fields) => fields.values().map(|field| &field.shape).collect(),
            Self::Union(members) => members.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The named schemas that this shape mentions directly.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Named(name) => vec![name],
            _ => self.parts().into_iter().flat_map(Self::names).collect(),
        }
    }

    /// This shape with every name replaced by its definition. `None` if one is unknown or recursive,
    /// or if the result would be absurdly large.
    pub fn inlined(&self, schemas: &Schemas) -> Option<Self> {
        let mut shape = self.clone();
        shape.inline(schemas, 0, &mut 10_000).then_some(shape)
    }

    fn inline(&mut self, schemas: &Schemas, depth: usize, budget: &mut usize) -> bool {
        if depth > 64 || *budget == 0 {
            return false;
        }
        *budget -= 1;
        let mut descend = |shape: &mut Self| shape.inline(schemas, depth + 1, budget);
        match self {
            Self::Named(name) => schemas.get(name).is_some_and(|definition| {
                *self = definition.clone();
                descend(self)
            }),
            Self::List { item: inner, .. } | Self::Map(inner) => descend(inner),
            Self::Object(fields) => fields.values_mut().all(|field| descend(&mut field.shape)),
            Self::Union(members) => members.iter_mut().all(descend),
            _ => true,
        }
    }

    /// Whether a value has this shape, which must be inlined. A string's format is not checked.
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any, _) | (Self::Null, Value::Null) | (Self::Boolean, Value::Bool(_)) => true,
            (Self::Literal(literal), _) => literal == value,
            (Self::Number { integer, bounds }, Value::Number(number)) => {
                number.as_f64().is_some_and(|n| bounds.hold(n) && (!integer || n.fract() == 0.0))
            }
            (Self::Text { length, pattern, .. }, Value::String(text)) => {
                let matches = |pattern: &String| regress::Regex::new(pattern).is_ok_and(|r| r.find(text).is_some());
                length.hold(text.chars().count() as f64) && pattern.iter().all(matches)
            }
            (Self::List { item, length }, Value::Array(items)) => {
                length.hold(items.len() as f64) && items.iter().all(|one| item.admits(one))
            }
            (Self::Map(shape), Value::Object(entries)) => entries.values().all(|one| shape.admits(one)),
            (Self::Object(fields), Value::Object(entries)) => fields
                .iter()
                .all(|(name, field)| entries.get(name).map_or(!field.is_required(), |one| field.shape.admits(one))),
            (Self::Union(members), _) => members.iter().any(|member| member.admits(value)),
            _ => false,
        }
    }

    pub fn fields(&self) -> Option<&IndexMap<String, Field>> {
        if let Self::Object(fields) = self { Some(fields) } else { None }
    }
}

/// String literals fold into one `enum`, which is what documentation tools display well.
fn union_schema(members: &[Shape]) -> Value {
    let (mut words, mut options) = (Vec::new(), Vec::new());
    for member in members {
        match member {
            Shape::Literal(word @ Value::String(_)) => words.push(word),
            other => options.push(other.json_schema()),
        }
    }
    if !words.is_empty() {
        options.insert(0, json!({"type": "string", "enum": words}));
    }
    if options.len() == 1 { options.remove(0) } else { json!({"anyOf": options}) }
}

impl Bounds {
    fn hold(&self, number: f64) -> bool {
        let [min, max] = [&self.min, &self.max].map(|bound| bound.as_ref().and_then(Number::as_f64));
        min.is_none_or(|min| min <= number) && max.is_none_or(|max| number <= max)
    }
}

impl Field {
    pub fn is_required(&self) -> bool {
        !self.optional && self.default.is_none()
    }

    pub fn json_schema(&self) -> Value {
        let mut schema = self.shape.json_schema();
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        schema
    }
}

impl From<Shape> for String {
    fn from(shape: Shape) -> Self {
        shape.to_string()
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |bound: &Option<Number>| bound.as_ref().map(Number::to_string).unwrap_or_default();
        if *self == Self::default() { Ok(()) } else { write!(f, "{}..{}", show(&self.min), show(&self.max)) }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let constrained = |f: &mut fmt::Formatter<'_>, word: &str, bounds: &Bounds, pattern: Option<&String>| {
            let mut constraints = vec![bounds.to_string(), pattern.map(|p| format!("/{p}/")).unwrap_or_default()];
            constraints.retain(|constraint| !constraint.is_empty());
            if constraints.is_empty() { f.write_str(word) } else { write!(f, "{word}({})", constraints.join(", ")) }
        };
        let grouped =
            |shape: &Self| if matches!(shape, Self::Union(_)) { format!("({shape})") } else { shape.to_string() };
        match self {
            Self::Any => f.write_str("any"),
            Self::Null => f.write_str("null"),
            Self::Boolean => f.write_str("boolean"),
            Self::Number { integer, bounds } => {
                constrained(f, if *integer { "integer" } else { "number" }, bounds, None)
            }
            Self::Text { format, length, pattern } => constrained(f, format.0, length, pattern.as_ref()),
            Self::Literal(value) => f.write_str(&literal(value)),
            Self::Named(name) => f.write_str(name),
            Self::List { item, length } => write!(f, "{}[{length}]", grouped(item)),
            Self::Map(value) => write!(f, "map<{value}>"),
            Self::Union(members) => f.write_str(&members.iter().map(grouped).collect::<Vec<_>>().join(" | ")),
            Self::Object(fields) => {
                let show = |(name, field): (&String, &Field)| {
                    let bare = !name.is_empty() && name.chars().all(super::notation::is_word_char);
                    let name = if bare { name.clone() } else { literal(&json!(name)) };
                    let default = field.default.as_ref().map(|value| format!(" = {}", literal(value)));
                    let mark = if field.optional { "?" } else { "" };
                    format!("{name}{mark}: {}{}", field.shape, default.unwrap_or_default())
                };
                write!(f, "{{{}}}", fields.iter().map(show).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// Single quotes, because shapes sit inside JSON strings.
fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")),
        other => other.to_string(),
    }
}
