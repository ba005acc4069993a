//! An app's data model. A plan states a reference only where a grant rests on it, so the others are read from names.

use heck::ToSnakeCase;

use crate::diagrams::{Entity, Field, Labels};
use crate::plan::{self, Grant, Outline, Shape};

/// What a field calls a person, and what an entity of people is called.
const ROLES: [&str; 9] = ["actor", "assignee", "author", "creator", "member", "owner", "recipient", "sender", "user"];
const PEOPLE: [&str; 3] = ["User", "Member", "Person"];

pub fn of(outline: &Outline, labels: &Labels) -> Vec<Entity> {
    let stored = outline.stored_entities();
    let directory = labels.guard.as_ref().map(|guard| format!("User, in {guard}"));
    let model = Model {
        names: stored.iter().map(|entity| (entity.name.to_snake_case(), entity.name.as_str())).collect(),
        people: directory.as_deref().or(PEOPLE.into_iter().find(|name| outline.entity(name).is_some())),
        stored: &stored,
    };
    let drawn = |entity: &plan::Entity| Entity {
        name: entity.name.clone(),
        fields: entity.fields().map(|(name, field)| model.field(entity, name, field)).collect(),
    };
    let mut entities = Vec::from_iter(stored.iter().map(drawn));
    let is_used = |name: &String| entities.iter().flat_map(|e| &e.fields).any(|f| f.refers_to.as_ref() == Some(name));
    if let Some(name) = directory.filter(is_used) {
        entities.insert(0, Entity { name, fields: Vec::new() });
    }
    entities
}

struct Model<'a> {
    stored: &'a [plan::Entity],
    /// In snake case, and as written.
    names: Vec<(String, &'a str)>,
    people: Option<&'a str>,
}

impl<'a> Model<'a> {
    fn field(&self, entity: &plan::Entity, name: &str, field: &plan::Field) -> Field {
        let options = options(&field.shape);
        let stated = self.stated(&entity.name, name);
        let refers_to = stated.or_else(|| self.named_by(name).filter(|_| is_like_an_id(&field.shape)));
        let is_unique =
            |index: &plan::Index| index.unique && index.only_where.is_none() && index.fields().map(|f| f.0).eq([name]);
        Field {
            name: name.to_owned(),
            r#type: type_of(&field.shape),
            values: options.iter().map(|option| literal(option)).collect::<Option<_>>().unwrap_or_default(),
            key: name == "id",
            unique: entity.indexes.iter().any(is_unique),
            optional: field.optional || field.shape.admits(&serde_json::Value::Null),
            refers_to: refers_to.map(str::to_owned),
            inferred: refers_to.is_some() && stated.is_none(),
        }
    }

    fn stated(&self, holder: &str, field: &str) -> Option<&'a str> {
        let mut links = self.stored.iter().flat_map(plan::Entity::links);
        let mut grants = self.stored.iter().flat_map(|entity| entity.grants().map(move |grant| (entity, grant)));
        let is_user = grants.any(|(entity, grant)| match grant {
            Grant::Owner(owner) => entity.name == holder && owner == field,
            Grant::Members { entity, user, .. } => entity == holder && user == field,
            Grant::Parent { .. } | Grant::EveryoneReads => false,
        });
        links.find(|link| (link.0, link.1) == (holder, field)).map(|link| link.2).or(self.people.filter(|_| is_user))
    }

    /// `columnId` names `Column`, or else `BoardColumn` if no other name ends so. `parentTaskIds` names `Task`.
    fn named_by(&self, field: &str) -> Option<&'a str> {
        let field = field.to_snake_case();
        let noun = field.strip_suffix("_id").or(field.strip_suffix("_ids"))?;
        let ends_with = |words: &str, last: &str| format!("_{words}").ends_with(&format!("_{last}"));
        let whole = self.names.iter().filter(|(name, _)| ends_with(noun, name)).max_by_key(|(name, _)| name.len());
        let person = self.people.filter(|_| ROLES.contains(&noun));
        let shortened = match Vec::from_iter(self.names.iter().filter(|(name, _)| ends_with(name, noun)))[..] {
            [(_, only)] => Some(*only),
            _ => None,
        };
        whole.map(|(_, name)| *name).or(person).or(shortened)
    }
}

/// What a shape may be, apart from null.
fn options(shape: &Shape) -> Vec<&Shape> {
    match shape {
        Shape::Union(members) => members.iter().flat_map(options).collect(),
        Shape::Null => Vec::new(),
        other => vec![other],
    }
}

fn literal(shape: &Shape) -> Option<String> {
    let Shape::Literal(value) = shape else { return None };
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn is_like_an_id(shape: &Shape) -> bool {
    ["uuid", "string"].contains(&type_of(shape).trim_end_matches("[]"))
}

pub fn type_of(shape: &Shape) -> String {
    let word = match &options(shape)[..] {
        [Shape::List { item, .. }] => &(type_of(item) + "[]"),
        [Shape::Named(name)] => name,
        [Shape::Text { format, .. }] => format.0,
        [Shape::Number { integer: true, .. }] => "integer",
        [Shape::Number { .. }] => "number",
        [Shape::Boolean] => "boolean",
        [Shape::Map(_)] => "map",
        [Shape::Object(_)] => "object",
        [] => "null",
        options if options.iter().all(|option| literal(option).is_some()) => "enum",
        _ => "any",
    };
    word.to_owned()
}
