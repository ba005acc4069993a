//! How one entity differs on the two sides of a migration, and what that asks of its rows.

use serde_json::Value;

use super::{Entity, Field, Index};

#[derive(Clone, Copy)]
pub struct Altered<'a> {
    pub before: &'a Entity,
    pub after: &'a Entity,
}

impl<'a> Altered<'a> {
    pub fn dropped(self) -> impl Iterator<Item = &'a str> {
        self.before.fields().map(|(name, _)| name).filter(move |name| self.after.field(name).is_none())
    }

    /// The fields in which an old value may no longer be allowed.
    pub fn retyped(self) -> impl Iterator<Item = &'a str> {
        let fits = move |name, new: &Field| self.before.field(name).is_none_or(|old| new.shape.covers(&old.shape));
        self.after.fields().filter(move |(name, new)| !fits(name, new)).map(|(name, _)| name)
    }

    /// The fields that every row must now have and some may lack, each with the value that those get, if any.
    pub fn gaps(self) -> impl Iterator<Item = (&'a str, Option<&'a Value>)> {
        let was_stored = move |name| self.before.field(name).is_some_and(Field::is_always_stored);
        self.after
            .fields()
            .filter(move |(name, new)| new.is_always_stored() && !was_stored(name))
            .map(|(name, new)| (name, new.default.as_ref().or(new.shape.admits(&Value::Null).then_some(&Value::Null))))
    }

    /// The unique indexes that old rows may break.
    pub fn new_unique_indexes(self) -> impl Iterator<Item = &'a Index> {
        let has = |index: &Index, field: &str| index.fields().any(|(name, _)| name == field);
        let is_implied = move |new: &Index| {
            let mut olds = self.before.indexes.iter().filter(|old| old.unique);
            has(new, "id")
                || olds.any(|old| {
                    (old.only_where.is_none() || old.only_where == new.only_where)
                        && old.fields().all(|(field, _)| has(new, field))
                })
        };
        // Any number of rows may leave an index's only field unset.
        let starts_unset = move |index: &Index| {
            let is_unset = |name| self.gaps().all(|(gap, value)| gap != name || value == Some(&Value::Null));
            let is_new = |name| self.before.field(name).is_none() && self.after.field(name).is_some();
            index.on.len() == 1 && index.fields().all(|(name, _)| is_new(name) && is_unset(name))
        };
        self.after.indexes.iter().filter(move |new| new.unique && !is_implied(new) && !starts_unset(new))
    }

    /// The indexes that would delete rows which used to be kept for longer.
    fn new_expiries(self) -> impl Iterator<Item = &'a Index> {
        let was_as_short = move |new: &Index, seconds| {
            let mut olds = self.before.indexes.iter().filter(|old| old.on == new.on);
            olds.any(|old| old.expires_after_seconds.is_some_and(|old_seconds| old_seconds <= seconds))
        };
        self.after.indexes.iter().filter(move |new| {
            new.expires_after_seconds.is_some_and(|seconds| !was_as_short(new, seconds))
                && new.fields().any(|(name, _)| self.before.field(name).is_some())
        })
    }

    pub(super) fn obstacles(self) -> impl Iterator<Item = String> {
        let entity = &self.after.name;
        let unfilled = self.gaps().filter(|(_, value)| value.is_none());
        let unfilled =
            unfilled.map(move |(name, _)| format!("{entity}.{name} is required with no default, and old rows lack it"));
        let retyped = self.retyped().filter_map(move |name| {
            let (old, new) = (&self.before.field(name)?.shape, &self.after.field(name)?.shape);
            Some(format!("{entity}.{name} was `{old}` and is `{new}`, which old values may not fit"))
        });
        let unique = self.new_unique_indexes().map(move |index| {
            format!("{entity} has a new unique index on {}, and old rows may repeat", index.on.join(", "))
        });
        let expiring = self
            .new_expiries()
            .map(move |index| format!("{entity} now expires by {}, which deletes old rows", index.on.join(", ")));
        unfilled.chain(retyped).chain(unique).chain(expiring)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::plan::Plan;

    fn note(fields: &str, indexes: Value) -> Value {
        json!({"name": "Note", "collection": "notes", "shape": format!("{{id: uuid, {fields}}}"), "indexes": indexes})
    }

    fn plan(before: Value, after: Value, data_step: Option<&str>) -> Plan {
        let outline = json!({
            "name": "a", "title": "A", "summary": "A.", "slices": [], "entities": after, "schemas": {"Title": "string"},
        });
        let migrations = json!([{"name": "change", "before": before, "data_step": data_step}]);
        serde_json::from_value(json!({"outline": outline, "migrations": migrations})).unwrap()
    }

    #[test]
    fn a_data_step_is_needed_only_where_old_rows_may_not_fit() {
        let unique = |on: &[&str]| json!([{"on": on, "unique": true}]);
        let (old, none) = ("title: string, at: datetime, tag?: string", json!([]));
        let added = |field: &str| format!("{old}, {field}");
        for (fields, indexes, reason) in [
            ("title: Title | null, at: datetime, tag: string = ''".to_owned(), none.clone(), ""),
            (added("done: boolean = false, due: date | null, note?: string"), none.clone(), ""),
            (added("slug: string | null"), unique(&["slug"]), ""),
            (old.to_owned(), unique(&["at", "title"]), ""),
            (added("slug: string = ''"), unique(&["slug"]), "Note has a new unique index on slug"),
            (old.to_owned(), unique(&["title"]), "Note has a new unique index on title"),
            (old.to_owned(), json!([{"on": ["at"], "expires_after_seconds": 9}]), "Note now expires by at"),
            (added("rank: integer"), none.clone(), "Note.rank is required"),
            (old.replace('?', ""), none.clone(), "Note.tag is required"),
            (old.replace("title: string", "title: string(1..)"), none.clone(), "Note.title was `string` and is"),
            (old.replace("title: string, ", ""), none.clone(), "Note.title is dropped"),
        ] {
            let reasons =
                plan(json!([note(old, unique(&["at"]))]), json!([note(&fields, indexes)]), None).needs_data_step();
            assert_eq!(reasons.len(), usize::from(!reason.is_empty()), "{fields}: {reasons:?}");
            assert!(reasons.concat().starts_with(reason), "{fields}: {reasons:?}");
        }
    }

    #[test]
    fn what_is_renamed_or_moved_is_not_dropped() {
        let tag = json!({"name": "Tag", "collection": "tags", "shape": "{id: uuid}"});
        let before = json!([note("text: string, colour: string", json!([])), tag]);
        let mut after = note("body: string", json!([]));
        after["collection"] = json!("memos");
        let step = "Moves `Note.text` to `Note.body`. It moves Note.colour to Note.nowhere.";
        assert_eq!(plan(before, json!([after]), Some(step)).drops(), ["Tag", "Note.colour"]);
    }
}
