//! Checks an outline's data model.

use factory_common::plan::{Entity, Grant, Outline, Shape};
use factory_common::stack::{Manifest, Offer};

use super::problems::{Problems, members};

pub fn entities(outline: &Outline, stack: &Manifest, problems: &mut Problems<'_>) {
    for (place, one) in members("entities", &outline.entities) {
        entity(one, problems.at(place));
        match stack.offers.contains(&Offer::RowSecurity) {
            true => access(one, outline, problems),
            false => {
                problems.unless(one.access.is_none(), format_args!("entity {}: this stack has no `access`", one.name))
            }
        }
    }
    if let Err(tangled) = outline.entities_in_order() {
        problems
            .at("entities")
            .unless(false, format_args!("these entities' `parent` grants go round in a circle: {tangled:?}"));
    }
}

fn access(entity: &Entity, outline: &Outline, problems: &mut Problems<'_>) {
    let name = &entity.name;
    problems.unless(entity.access.is_some(), format_args!("entity {name} needs `access`; [] opens it to no user"));
    let is_id = |holder: &str, field: &str| {
        let shape = outline.entity(holder).and_then(|holder| holder.shape.inlined(&outline.schemas));
        shape.is_some_and(|shape| {
            shape.fields().and_then(|fields| fields.get(field)).is_some_and(|f| is_text_of("uuid", &f.shape))
        })
    };
    for grant in entity.grants() {
        let ids: Vec<(&str, &str)> = match grant {
            Grant::Owner(field) => vec![(name, field)],
            Grant::Parent { entity: parent, by } => vec![(name, by), (parent, "id")],
            Grant::Members { entity: members, by, user } => vec![(name, "id"), (members, by), (members, user)],
            Grant::EveryoneReads => Vec::new(),
        };
        for (holder, field) in ids {
            problems.unless(
                is_id(holder, field),
                format_args!("entity {name}'s access: {holder} has no uuid field {field:?}"),
            );
        }
    }
}

/// Nullable or not.
fn is_text_of(word: &str, shape: &Shape) -> bool {
    match shape {
        Shape::Union(members) => members.iter().all(|member| *member == Shape::Null || is_text_of(word, member)),
        other => matches!(other, Shape::Text { format, .. } if format.0 == word),
    }
}

fn entity(entity: &Entity, problems: &mut Problems<'_>) {
    let name = &entity.name;
    let Some(Shape::Object(fields)) = problems.object(&format!("entity {name}"), &entity.shape) else { return };
    let has_id = fields.get("id").is_some_and(|id| id.is_required() && matches!(id.shape, Shape::Text { .. }));
    problems.unless(has_id, format_args!("entity {name} needs a required `id` that is a uuid or a string"));
    for index in &entity.indexes {
        problems.unless(!index.on.is_empty(), format_args!("entity {name} has an index on nothing"));
        let filtered = index.only_where.iter().flat_map(|filter| filter.keys()).map(String::as_str);
        for field in index.fields().map(|(field, _)| field).chain(filtered) {
            let known = field.split('.').next().is_some_and(|top| fields.contains_key(top));
            problems.unless(known, format_args!("entity {name} has no field {field:?} to index"));
        }
        for (field, value) in index.only_where.iter().flatten() {
            let fits = fields.get(field).is_none_or(|own| own.shape.admits(value) || (own.optional && value.is_null()));
            problems.unless(
                fits && !value.is_array() && !value.is_object(),
                format_args!(
                    "entity {name}: `where` can only say that {field} equals one plain value that it may have"
                ),
            );
        }
        let is_time = |field: &str| fields.get(field).is_some_and(|own| is_text_of("datetime", &own.shape));
        let can_expire =
            index.only_where.is_none() && index.on.len() == 1 && index.fields().all(|(field, _)| is_time(field));
        problems.unless(
            index.expires_after_seconds.is_none() || can_expire,
            format_args!(
                "entity {name}: an expiring index has one datetime field and no `where`; a null never expires"
            ),
        );
    }
    let text_indexes = entity.indexes.iter().filter(|index| index.fields().any(|(_, kind)| kind == "text"));
    problems.unless(text_indexes.count() <= 1, format_args!("entity {name} may have only one text index"));
}
