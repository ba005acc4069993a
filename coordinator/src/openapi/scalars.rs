//! Turns the schemas of strings and numbers into shapes.

use factory_common::plan::{Bounds, FORMATS, Shape};
use serde_json::{Number, Value};

use super::Importer;

pub const UNCHECKED: &str = "A shape cannot say it, so no rendered code checks it.";

/// Whether a plan can hold it: it must come back the same from the notation.
pub fn is_writable(shape: &Shape) -> bool {
    Shape::try_from(shape.to_string()).is_ok_and(|read| read == *shape)
}

pub fn lengths(schema: &Value, min: &str, max: &str) -> Bounds {
    let [min, max] = [min, max].map(|keyword| schema[keyword].as_u64().map(Number::from));
    Bounds { min, max }
}

type Fits = fn(&Value) -> bool;

/// What each keyword's value must be, in a schema or a parameter.
const KINDS: [(&str, &str, Fits); 7] = [
    ("minLength maxLength minItems maxItems", "a whole number", Value::is_u64),
    ("minimum maximum", "a number", Value::is_number),
    ("exclusiveMinimum exclusiveMaximum", "a number, true or false", |value| value.is_number() || value.is_boolean()),
    ("nullable readOnly writeOnly", "true or false", Value::is_boolean),
    ("required", "a list, true or false", |value| value.is_array() || value.is_boolean()),
    ("enum oneOf anyOf", "a list", Value::is_array),
    ("pattern format", "text", Value::is_string),
];

impl Importer<'_> {
    /// A limit such as `maxLength: "200"` would otherwise be passed over, and the app built without it.
    pub(super) fn require_types(&self, holder: &Value) -> anyhow::Result<()> {
        for (keywords, kind, fits) in KINDS {
            let wrong = keywords.split(' ').find(|keyword| !holder[keyword].is_null() && !fits(&holder[keyword]));
            wrong.map_or(Ok(()), |keyword| {
                Err(anyhow::anyhow!("{}: `{keyword}` must be {kind}, not {}", self.place, holder[keyword]))
            })?;
        }
        Ok(())
    }

    pub(super) fn text(&mut self, schema: &Value) -> Shape {
        let is_file = schema.get("contentMediaType").is_some() && schema.get("contentEncoding").is_none();
        let named = schema["format"].as_str().or(is_file.then_some("binary"));
        let known = FORMATS.into_iter().find(|format| format.1 == named || Some(format.0) == named);
        if let Some(unknown) = named.filter(|name| known.is_none() && *name != "password") {
            self.lose(format!("format `{unknown}`"), UNCHECKED);
        }
        let (format, length) = (known.unwrap_or(FORMATS[0]), lengths(schema, "minLength", "maxLength"));
        let with = |pattern| Shape::Text { format, length: length.clone(), pattern };
        let Some(pattern) = schema["pattern"].as_str().filter(|pattern| !pattern.is_empty()) else { return with(None) };
        // In the notation a bare slash ends the pattern.
        let spellings = [pattern.to_owned(), pattern.replace("\\/", "/").replace('/', "\\/")];
        spellings.into_iter().map(|pattern| with(Some(pattern))).find(is_writable).unwrap_or_else(|| {
            self.lose("`pattern` that JavaScript cannot read", UNCHECKED);
            with(None)
        })
    }

    pub(super) fn number(&mut self, schema: &Value, integer: bool) -> Shape {
        let is_small = integer && schema["format"] == "int32";
        let min = self.bound(schema, ["minimum", "exclusiveMinimum"], integer.then_some(1));
        let max = self.bound(schema, ["maximum", "exclusiveMaximum"], integer.then_some(-1));
        let (min, max) = (min.or(is_small.then(|| i32::MIN.into())), max.or(is_small.then(|| i32::MAX.into())));
        Shape::Number { integer, bounds: Bounds { min, max } }
    }

    /// An exclusive bound is a flag in 3.0 and a number in 3.1. `inward` leads to the next whole number inside it.
    fn bound(&mut self, schema: &Value, [inclusive, exclusive]: [&str; 2], inward: Option<i64>) -> Option<Number> {
        let Some(bound) =
            schema[exclusive].as_number().or(schema[inclusive].as_number().filter(|_| schema[exclusive] == true))
        else {
            return schema[inclusive].as_number().cloned();
        };
        let next = bound.as_i64().zip(inward).and_then(|(bound, step)| bound.checked_add(step));
        if next.is_none() {
            self.lose(format!("`{exclusive}`"), "The bound itself is let through.");
        }
        Some(next.map_or(bound.clone(), Number::from))
    }
}
