//! The blocks of JSON in a plan file: how they are laid out, and which line each part of one is on.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Mistake;
use super::markdown::fenced;

const WIDTH: usize = 110;

/// A no-break space is spelt out, since in the file a bare one is read as the space that it looks like.
pub fn block_of(value: &Value) -> String {
    fenced("json", &pretty(value, 0).replace('\u{a0}', "\\u00a0"))
}

/// Whatever fits on a line stays on one.
fn pretty(value: &Value, indent: usize) -> String {
    let (brackets, members): (_, Vec<String>) = match value {
        Value::Array(items) => (["[", "]"], items.iter().map(|item| pretty(item, indent + 2)).collect()),
        Value::Object(fields) => (
            ["{", "}"],
            fields.iter().map(|(key, field)| format!("{}: {}", json!(key), pretty(field, indent + 2))).collect(),
        ),
        scalar => return scalar.to_string(),
    };
    let ([open, close], line) = (brackets, members.join(", "));
    if line.is_empty() || (indent > 0 && indent + line.len() <= WIDTH && !line.contains('\n')) {
        return format!("{open}{line}{close}");
    }
    let (outer, inner) = (" ".repeat(indent), " ".repeat(indent + 2));
    format!("{open}\n{inner}{}\n{outer}{close}", members.join(&format!(",\n{inner}")))
}

pub fn within(place: &str, step: &str) -> String {
    if place.is_empty() { step.to_owned() } else { format!("{place}/{step}") }
}

/// Finds the line of each part of some valid JSON, by name and by position.
pub struct Mapper<'a> {
    pub source: &'a str,
    pub line_starts: Vec<usize>,
    pub first_line: usize,
    pub lines: &'a mut HashMap<String, usize>,
    pub mistakes: &'a mut Vec<Mistake>,
}

impl<'a> Mapper<'a> {
    pub fn map(&mut self, place: &str, json: &'a str) {
        let members: Vec<(Option<String>, &RawValue)> = match json.trim_start().as_bytes().first() {
            Some(b'{') => serde_json::from_str(json).map_or(Vec::new(), |Members(members)| members),
            Some(b'[') => serde_json::from_str::<Vec<_>>(json).into_iter().flatten().map(|item| (None, item)).collect(),
            _ => Vec::new(),
        };
        let mut seen = HashSet::new();
        for (index, (key, member)) in members.into_iter().enumerate() {
            let offset = member.get().as_ptr().addr() - self.source.as_ptr().addr();
            let line = self.first_line + self.line_starts.partition_point(|start| *start <= offset);
            // The second would replace the first without a word.
            if let Some(key) = key.as_ref().filter(|key| !seen.insert(key.to_string())) {
                self.mistakes.push(Mistake { line, text: format!("{key:?} is given twice") });
            }
            let own = within(place, key.as_deref().unwrap_or(&index.to_string()));
            self.lines.entry(within(place, &index.to_string())).or_insert(line);
            self.lines.insert(own.clone(), line);
            self.map(&own, member.get());
        }
    }
}

/// An object's members as they were written, repeats included.
struct Members<'a>(Vec<(Option<String>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, member)) = map.next_entry()? {
            self.0.push((Some(key), member));
        }
        Ok(self)
    }
}
