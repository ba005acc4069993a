//! The part of a plan that bears on a few slices, so that a prompt need not grow with the app.

use std::collections::HashSet;

use super::{Outline, Plan, Schemas, Shape, Side, Slice};

impl Plan {
    /// Only these slices and the ones that they directly depend on, the latter without their requirements.
    pub fn narrowed_to(&self, focus: &[&str]) -> Self {
        let own = self.outline.slices.iter().filter(|slice| focus.contains(&slice.name.as_str()));
        let kept: Vec<&str> =
            own.flat_map(|slice| neighbours(&self.outline, slice)).chain(focus.iter().copied()).collect();
        let mut plan = self.clone();
        plan.outline.slices.retain(|slice| kept.contains(&slice.name.as_str()));
        plan.contracts.retain(|name, _| kept.contains(&name.as_str()));
        plan.screens.retain(|name, _| kept.contains(&name.as_str()));
        plan.outline
            .slices
            .iter_mut()
            .filter(|slice| !focus.contains(&slice.name.as_str()))
            .for_each(|slice| slice.requirements.clear());

        let dropped: Vec<&Slice> = self.outline.slices.iter().filter(|s| !kept.contains(&s.name.as_str())).collect();
        plan.drop_data_of(&dropped);
        plan.outline.drop_remarks_on(&dropped);
        plan
    }

    /// A schema stays if anything that is left mentions it.
    fn drop_data_of(&mut self, slices: &[&Slice]) {
        let outline = &mut self.outline;
        // One slice's entity may have the name of another's schema.
        let is_kept = |name| {
            outline.slices.iter().any(|own| own.data.contains(name)) || !slices.iter().any(|s| s.data.contains(name))
        };
        let entities: Vec<_> = outline.entities.iter().filter(|entity| is_kept(&entity.name)).cloned().collect();
        let exports = outline.slices.iter().flat_map(|slice| &slice.exports);
        let shapes = (self.contracts.values().flat_map(|own| own.values()).flat_map(|operation| operation.shapes()))
            .chain(entities.iter().map(|entity| &entity.shape))
            .chain(outline.guards.iter().map(|guard| &guard.principal))
            .chain(exports.flat_map(|export| [&export.input].into_iter().chain(&export.output)));
        let unowned = outline.schemas.keys().filter(|name| is_kept(name)).map(String::as_str);
        outline.schemas = schemas_reached(&outline.schemas, shapes.flat_map(Shape::names).chain(unowned));
        outline.schema_notes.retain(|name, _| outline.schemas.contains_key(name));
        outline.entities = entities;
    }
}

impl Outline {
    /// A remark that starts with a slice's name and a colon is about that slice alone.
    fn drop_remarks_on(&mut self, slices: &[&Slice]) {
        let is_kept = |remark: &String| {
            remark.split_once(": ").is_none_or(|(name, _)| !slices.iter().any(|slice| slice.name == name))
        };
        for remarks in [&mut self.assumptions, &mut self.questions, &mut self.contradictions] {
            remarks.retain(is_kept);
        }
        self.left_out.retain(|what, _| is_kept(what));
    }
}

/// Pages may call the whole API, but in a large app they say which slices of it they do call.
fn neighbours<'a>(outline: &'a Outline, slice: &'a Slice) -> Vec<&'a str> {
    let is_api = |name: &String| outline.slice(name).is_some_and(|other| other.side() == Side::Api);
    let mut names = outline.dependencies(slice);
    if slice.side() == Side::Pages && slice.depends_on.iter().any(is_api) {
        let guards = outline.guards.iter().flat_map(|guard| &guard.slice);
        names.retain(|name| slice.depends_on.iter().chain(guards.clone()).any(|wanted| wanted == name));
    }
    names
}

/// The schemas of these names, and all that they mention in turn.
pub fn schemas_reached<'a>(schemas: &'a Schemas, names: impl Iterator<Item = &'a str>) -> Schemas {
    let (mut reached, mut waiting) = (HashSet::new(), Vec::from_iter(names));
    while let Some(name) = waiting.pop() {
        if reached.insert(name) {
            waiting.extend(schemas.get(name).into_iter().flat_map(Shape::names));
        }
    }
    schemas.iter().filter(|(name, _)| reached.contains(name.as_str())).map(|(n, s)| (n.clone(), s.clone())).collect()
}
