//! Folds `allOf` into one schema, since a shape cannot extend another.

use serde_json::{Map, Value, json};

use super::{Importer, entries, items};

const MAX_ANCESTORS: usize = 32;
const LOWER_BOUNDS: [&str; 3] = ["minimum", "minLength", "minItems"];
const UPPER_BOUNDS: [&str; 3] = ["maximum", "maxLength", "maxItems"];

impl Importer<'_> {
    /// One schema, with no `$ref` or `allOf` at its top, that says all that this one does.
    pub(super) fn merged(&mut self, schema: &Value) -> anyhow::Result<Value> {
        let mut merged = Map::new();
        self.merge(schema, &mut merged, 0)?;
        Ok(merged.into())
    }

    fn merge(&mut self, schema: &Value, merged: &mut Map<String, Value>, depth: usize) -> anyhow::Result<()> {
        anyhow::ensure!(depth < MAX_ANCESTORS, "{} extends itself", self.place);
        self.document.take_step()?;
        if let Some(reference) = schema["$ref"].as_str() {
            self.merge(self.document.target(reference)?, merged, depth + 1)?;
        }
        for member in items(&schema["allOf"]) {
            self.merge(member, merged, depth + 1)?;
        }
        // A parent may list its kinds, of which the schema that extends it is one.
        let is_parent = depth > 0 && schema.get("discriminator").is_some();
        for (keyword, value) in entries(schema) {
            match (keyword.as_str(), merged.get_mut(keyword)) {
                ("$ref" | "allOf", _) => {}
                ("oneOf" | "anyOf" | "discriminator", _) if is_parent => {}
                (_, Some(earlier)) if earlier != value => self.combine(keyword, earlier, value),
                _ => drop(merged.insert(keyword.clone(), value.clone())),
            }
        }
        Ok(())
    }

    fn combine(&mut self, keyword: &str, earlier: &mut Value, later: &Value) {
        let both = |earlier: &Value, later: &Value| json!({"allOf": [earlier, later]});
        match (keyword, &mut *earlier) {
            ("properties", Value::Object(fields)) => {
                for (name, field) in entries(later) {
                    fields.insert(name.clone(), fields.get(name).map_or(field.clone(), |old| both(old, field)));
                }
            }
            ("required", Value::Array(names)) => names.extend(items(later).cloned()),
            ("enum", Value::Array(values)) => values.retain(|value| items(later).any(|other| other == value)),
            ("items", _) => *earlier = both(earlier, later),
            _ if LOWER_BOUNDS.contains(&keyword) || UPPER_BOUNDS.contains(&keyword) => {
                if (later.as_f64() > earlier.as_f64()) == LOWER_BOUNDS.contains(&keyword) {
                    *earlier = later.clone();
                }
            }
            _ => {
                if !is_annotation(keyword) {
                    self.lose(format!("second `{keyword}` in an `allOf`"), "Only the last is checked.");
                }
                *earlier = later.clone();
            }
        }
    }
}

/// It says nothing about which values are valid, or is read where the schema is used.
pub fn is_annotation(keyword: &str) -> bool {
    const ANNOTATIONS: &str = "title description summary example examples deprecated externalDocs xml default \
        nullable readOnly writeOnly $comment $schema $id $anchor $defs definitions contentMediaType";
    keyword.starts_with("x-") || ANNOTATIONS.split(' ').any(|known| known == keyword)
}
