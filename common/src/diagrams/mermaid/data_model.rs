//! Entities, their fields and their references.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{in_pieces, label};
use crate::diagrams::{Entity, Field};

const MAX_ENTITIES: usize = 12;
const MAX_FIELDS: usize = 30;

/// A field's name and type cannot be quoted.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[A-Za-z_][A-Za-z0-9_]{0,47}(\[\])*$").expect("the pattern is valid"));

/// An entity from another piece is only named.
pub fn data_model(entities: &[Entity]) -> Vec<String> {
    let target = |field: &Field| entities.iter().position(|entity| Some(&entity.name) == field.refers_to.as_ref());
    let named = |n: usize| format!("  e{n}[\"{}\"]", label(&entities[n].name, 48));
    let draw = |own: &[usize]| {
        let (mut lines, mut relations, mut others) = (vec!["erDiagram".to_owned()], Vec::new(), BTreeSet::new());
        for &n in own {
            let (all, fields) = (entities[n].fields.len(), shown(&entities[n]));
            if fields.is_empty() {
                lines.push(named(n));
                continue;
            }
            lines.push(named(n) + " {");
            lines.extend(fields.iter().map(|field| attribute(field)));
            lines.extend((all > fields.len()).then(|| format!("    and more \"{} not shown\"", all - fields.len())));
            lines.push("  }".to_owned());
            for (field, other) in fields.into_iter().filter_map(|field| Some((field, target(field)?))) {
                relations.push(format!("  e{other} {} e{n} : \"{}\"", relation(field), label(&field.name, 48)));
                others.extend((!own.contains(&other)).then_some(other));
            }
        }
        lines.into_iter().chain(others.into_iter().map(named)).chain(relations).collect()
    };
    in_pieces(&Vec::from_iter(0..entities.len()), MAX_ENTITIES, &draw)
}

/// Where there are too many, keys and references come first.
fn shown(entity: &Entity) -> Vec<&Field> {
    let mut fields = Vec::from_iter(&entity.fields);
    if fields.len() > MAX_FIELDS {
        fields.sort_by_key(|field| !field.key && field.refers_to.is_none());
        fields.truncate(MAX_FIELDS);
    }
    fields
}

fn attribute(field: &Field) -> String {
    let mut remarks = Vec::new();
    let mut word = |text: &str, instead: &str| {
        let is_key_mark = ["PK", "FK", "UK"].contains(&&*text.trim_end_matches("[]").to_ascii_uppercase());
        let is_plain = WORD.is_match(text) && !is_key_mark;
        remarks.extend((!is_plain).then(|| text.to_owned()));
        if is_plain { text } else { instead }.to_owned()
    };
    let (name, kind) = (word(&field.name, "field"), word(&field.r#type, "other"));
    remarks.extend(field.optional.then(|| "optional".to_owned()));
    remarks.extend((!field.values.is_empty()).then(|| field.values.join(", ")));
    let marks = [(field.key, "PK"), (field.refers_to.is_some(), "FK"), (field.unique && !field.key, "UK")];
    let marks = Vec::from_iter(marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark))).join(", ");
    let remark = if remarks.is_empty() { String::new() } else { format!("\"{}\"", label(&remarks.join("; "), 48)) };
    format!("    {}", Vec::from_iter([kind, name, marks, remark].into_iter().filter(|part| !part.is_empty())).join(" "))
}

/// From the entity that is referred to, to the one that has the field.
fn relation(field: &Field) -> String {
    let referred = match (field.r#type.ends_with("[]"), field.optional) {
        (true, _) => "}o",
        (false, true) => "|o",
        (false, false) => "||",
    };
    format!("{referred}{}{}", if field.inferred { ".." } else { "--" }, if field.unique { "o|" } else { "o{" })
}
