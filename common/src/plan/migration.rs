//! A change to what an app stores. Migrations are only ever appended, since older ones have met real data.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Altered, Entity, Outline, Plan};

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"`?(\w+(?:\.\w+)?)`?";
    Regex::new(&format!(r"\b(?i:(move|rewrite|delete)s?)\s+{name}(?:\s+to\s+{name})?")).expect("the pattern is valid")
});

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Migration {
    /// In kebab-case. Its number is its place in the plan's list, from 1.
    pub name: String,
    /// What must happen to the rows that exist. With none, the pack renders all that there is to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_step: Option<String>,
    /// Every entity as it was, with its shape written out. The next migration's, or the outline, has them after.
    pub before: Vec<Entity>,
}

impl Migration {
    /// The data step's phrases that start with this verb: their subject, and what follows any "to".
    fn claims(&self, verb: &'static str) -> impl Iterator<Item = (&str, Option<&str>)> {
        let all = CLAIM.captures_iter(self.data_step.as_deref().unwrap_or_default());
        all.filter(move |claim| claim[1].eq_ignore_ascii_case(verb))
            .filter_map(|claim| Some((claim.get(2)?.as_str(), claim.get(3).map(|to| to.as_str()))))
    }
}

/// A migration with the entities on both sides of it.
pub struct Transition<'a> {
    pub number: usize,
    pub migration: &'a Migration,
    pub after: Vec<Entity>,
}

impl Transition<'_> {
    /// Every entity that is on both sides. It is known by its collection, or failing that by its name.
    pub fn kept(&self) -> impl Iterator<Item = Altered<'_>> {
        let olds = &self.migration.before;
        let is_new = |new: &Entity| olds.iter().all(|old| old.collection != new.collection);
        olds.iter().filter_map(move |before| {
            let in_place = self.after.iter().find(|new| new.collection == before.collection);
            let after = in_place.or_else(|| self.after.iter().find(|new| new.name == before.name && is_new(new)))?;
            Some(Altered { before, after })
        })
    }

    pub fn created(&self) -> impl Iterator<Item = &Entity> {
        self.after.iter().filter(|new| self.kept().all(|kept| kept.after.name != new.name))
    }

    pub fn dropped(&self) -> impl Iterator<Item = &Entity> {
        self.migration.before.iter().filter(|old| self.kept().all(|kept| kept.before.name != old.name))
    }

    /// The entity and field to which the data step says that it "moves `Entity.field`" unchanged.
    pub fn destination(&self, entity: &Entity, field: &str) -> Option<(&Entity, &str)> {
        let source = format!("{}.{field}", entity.name);
        let (name, field) = self.migration.claims("move").find(|(from, _)| *from == source)?.1?.split_once('.')?;
        Some((self.after.iter().find(|new| new.name == name && new.field(field).is_some())?, field))
    }

    /// Whether the data step says that it "rewrites `Entity.field`".
    pub fn rewrites(&self, entity: &Entity, field: &str) -> bool {
        self.migration.claims("rewrite").any(|(subject, _)| subject.split_once('.') == Some((&entity.name, field)))
    }

    /// Whether the data step says that it "deletes `Entity`" rows.
    pub fn deletes(&self, entity: &Entity) -> bool {
        self.migration.claims("delete").any(|(subject, _)| subject == entity.name)
    }

    /// Each entity that goes, and each field that goes from one that stays.
    fn removed(&self) -> impl Iterator<Item = (String, bool)> {
        let is_moved = |entity, field| self.destination(entity, field).is_some();
        let entities = self.dropped().map(|entity| (entity.name.clone(), false));
        let fields = self.kept().flat_map(move |kept| {
            kept.dropped().map(move |field| (format!("{}.{field}", kept.before.name), is_moved(kept.before, field)))
        });
        entities.chain(fields)
    }

    fn obstacles(&self) -> Vec<String> {
        let removed = self.removed().map(|(name, _)| format!("{name} is dropped, with all that it holds"));
        let old_links = self.migration.before.iter().flat_map(Entity::links).collect::<Vec<_>>();
        let links = self.after.iter().flat_map(Entity::links).filter(|link| !old_links.contains(link));
        let is_filled = |(holder, field, _): &(&str, &str, &str)| {
            self.kept().any(|kept| kept.after.name == *holder && kept.before.field(field).is_some())
        };
        let links = links.filter(is_filled).map(|(holder, field, target)| {
            format!("{holder}.{field} must now name a {target} that exists, and old rows may not")
        });
        self.kept().flat_map(Altered::obstacles).chain(links).chain(removed).collect()
    }
}

impl Plan {
    /// Oldest first.
    pub fn transitions(&self) -> impl Iterator<Item = Transition<'_>> {
        self.migrations.iter().zip(1..).map(|(migration, number)| {
            let next = self.migrations.get(number);
            let after = next.map_or_else(|| self.outline.stored_entities(), |next| next.before.clone());
            Transition { number, migration, after }
        })
    }

    /// Why existing rows would not fit, or would be lost, if the last migration had no data step.
    pub fn needs_data_step(&self) -> Vec<String> {
        self.transitions().last().map(|last| last.obstacles()).unwrap_or_default()
    }

    /// Each `Entity` or `Entity.field` whose data the last migration deletes, rather than moves.
    pub fn drops(&self) -> Vec<String> {
        let last = self.transitions().last();
        last.iter().flat_map(Transition::removed).filter(|(_, is_moved)| !is_moved).map(|(name, _)| name).collect()
    }
}

impl Outline {
    /// The entities with their shapes written out, so that a change to a named schema shows in them.
    pub fn stored_entities(&self) -> Vec<Entity> {
        let written_out = |entity: &Entity| entity.shape.inlined(&self.schemas).unwrap_or_else(|| entity.shape.clone());
        self.entities.iter().map(|entity| Entity { shape: written_out(entity), ..entity.clone() }).collect()
    }
}
