//! Where a pack keeps migrations, and how its templates see one.

use heck::ToKebabCase;
use serde_json::{Value, json};

use super::context::{entities, entity};
use super::{Stack, paths};
use crate::plan::{Altered, Entity, Plan, Transition};

impl Stack {
    /// Whether this file, once it is in a repository, is never rewritten.
    pub fn is_append_only(&self, path: &str) -> bool {
        self.append_only.is_match(path)
    }

    /// The stub that a coder must fill in, if the last migration has a data step.
    pub fn data_step(&self, plan: &Plan) -> Option<String> {
        let last = plan.migrations.last().filter(|last| last.data_step.is_some())?;
        let pattern = &self.manifest.migrations.as_ref()?.data_step;
        Some(paths::for_migration(pattern, &paths::serial(plan.migrations.len()), &last.name))
    }
}

pub(super) fn migration(transition: &Transition<'_>) -> Value {
    let Transition { number, migration, after } = transition;
    let moves = migration.before.iter().flat_map(|old| {
        old.fields().filter_map(|(field, _)| {
            let (new, to) = transition.destination(old, field)?;
            Some(json!({"collection": old.collection, "field": field, "to_collection": new.collection, "to_field": to}))
        })
    });
    json!({
        "number": paths::serial(*number),
        "name": migration.name.to_kebab_case(),
        "data_step": migration.data_step,
        "before": entities(&migration.before),
        "after": entities(after),
        "created": transition.created().map(|new| entity(after, new)).collect::<Value>(),
        "dropped": transition.dropped().map(|old| entity(&migration.before, old)).collect::<Value>(),
        "kept": transition.kept().map(|one| kept(transition, one)).collect::<Value>(),
        "moves": moves.collect::<Value>(),
    })
}

fn kept(transition: &Transition<'_>, kept: Altered<'_>) -> Value {
    let either = |says: &dyn Fn(&Entity) -> bool| says(kept.before) || says(kept.after);
    let rewritten = kept.before.fields().map(|(name, _)| name).filter(|name| either(&|e| transition.rewrites(e, name)));
    let filled = kept.gaps().filter_map(|(name, value)| Some((name.to_owned(), value?.clone())));
    let unique = kept.new_unique_indexes().map(|index| index.fields().map(|(name, _)| name).collect::<Value>());
    json!({
        "before": entity(&transition.migration.before, kept.before),
        "after": entity(&transition.after, kept.after),
        "dropped": kept.dropped().collect::<Value>(),
        "retyped": kept.retyped().collect::<Value>(),
        "filled": Value::Object(filled.collect()),
        "unfilled": kept.gaps().filter(|(_, value)| value.is_none()).map(|(name, _)| name).collect::<Value>(),
        "new_unique": unique.collect::<Value>(),
        "rewritten": rewritten.collect::<Value>(),
        "deletes_rows": either(&|entity| transition.deletes(entity)),
    })
}
