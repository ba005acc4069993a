//! Has a description sketched in place of an outline. It is tied to no stack pack, since nothing will be built.

use std::collections::HashSet;

use factory_common::Tree;
use factory_common::diagrams::{PAGE, Sketch};
use factory_common::plan::Schemas;

use super::problems::{Problems, texts};
use crate::Services;
use crate::attempt::Attempt;
use crate::consult::{Dialogue, checked, illustrated};
use crate::prompts::Role;
use crate::schedule::Outcome;

/// Of any one list. A block of steps cannot be drawn in pieces, and this keeps it within Mermaid's limits.
const MOST: usize = 60;
const MOST_STEPS: usize = 30;

pub async fn sketch(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let inputs = &attempt.inputs;
    let pictures = inputs.demand.mockups.shown_to(Role::Planner, &attempt.blobs).await?;
    let prompts = |retry| illustrated(&pictures, retry, |values| inputs.sketch_prompts(values));
    let dialogue = Dialogue { role: Role::Planner, first_round: 1 };
    let sketch = match dialogue.hold(services, attempt, prompts, |reply| checked(reply, check)).await? {
        Ok(sketch) => sketch,
        Err(failed) => return Ok(failed),
    };
    let mut files = Tree::default();
    files.add(PAGE, inputs.stack.render_sketch(&sketch)?)?;
    let counts = Vec::from_iter(sizes(&sketch).map(|(list, size, _)| format!("{list} ({size})"))).join(", ");
    Ok(Outcome { files: Some(attempt.blobs.put_tree(&files).await?), ..Outcome::accepted(counts) })
}

/// Each list's name and length, and the least that it may have.
fn sizes(Sketch { parts, entities, flows, tasks, .. }: &Sketch) -> [(&'static str, usize, usize); 4] {
    [("parts", parts.len(), 1), ("entities", entities.len(), 0), ("flows", flows.len(), 1), ("tasks", tasks.len(), 1)]
}

fn check(sketch: &Sketch) -> Vec<String> {
    let no_schemas = Schemas::new();
    let mut problems = Problems::new(&no_schemas, &[]);
    for (list, size, least) in sizes(sketch) {
        problems.unless((least..=MOST).contains(&size), format_args!("there must be {least} to {MOST} {list}"));
    }
    parts(sketch, &mut problems);
    let mut names = HashSet::new();
    for name in sketch.entities.iter().map(|entity| &entity.name) {
        problems.unless(names.insert(name), format_args!("two entities are called {name:?}"));
    }
    for field in sketch.entities.iter().flat_map(|entity| &entity.fields) {
        let name = &field.name;
        problems.unless(!name.is_empty() && !field.r#type.is_empty(), "every field needs a name and a type");
        let is_known = field.refers_to.iter().all(|other| names.contains(other));
        problems.unless(is_known, format_args!("the field {name:?} refers to something that is not an entity's name"));
    }
    let mut earlier = HashSet::new();
    for task in &sketch.tasks {
        let id = &task.id;
        for other in &task.after {
            problems.unless(earlier.contains(other), format_args!("the task {id:?} needs {other:?} listed before it"));
        }
        problems.unless(earlier.insert(id), format_args!("two tasks have the id {id:?}"));
        problems.unless(!task.name.is_empty(), format_args!("the task {id:?} needs a name"));
    }
    texts(problems.found)
}

fn parts(sketch: &Sketch, problems: &mut Problems<'_>) {
    let (mut ids, mut linked) = (HashSet::new(), HashSet::new());
    let part = |id: &str| sketch.parts.iter().find(|part| part.id == id);
    let is_inside = |id: &str, group: &String| part(id).is_some_and(|part| part.inside.as_ref() == Some(group));
    for one in &sketch.parts {
        let id = &one.id;
        problems.unless(ids.insert(id), format_args!("two parts have the id {id:?}"));
        let has_room = one.inside.iter().all(|group| part(group).is_some_and(|group| group.inside.is_none()));
        problems.unless(has_room, format_args!("{id:?}: `inside` must be the id of a part that is itself inside none"));
    }
    for (from, to) in sketch.links.iter().map(|link| (&link.from, &link.to)) {
        problems.unless(linked.insert((from, to)), format_args!("there are two links from {from:?} to {to:?}"));
        let is_nested = is_inside(from, to) || is_inside(to, from);
        problems.unless(!is_nested, format_args!("one of {from:?} and {to:?} is inside the other; drop their link"));
    }
    let steps = sketch.flows.iter().flat_map(|flow| &flow.steps).map(|step| (&step.from, &step.to));
    let links = sketch.links.iter().map(|link| (&link.from, &link.to));
    for id in links.chain(steps).flat_map(|(from, to)| [from, to]).collect::<indexmap::IndexSet<_>>() {
        problems.unless(ids.contains(id), format_args!("a link or a step names {id:?}, which is no part's id"));
    }
    for flow in &sketch.flows {
        let fits = (1..=MOST_STEPS).contains(&flow.steps.len());
        problems.unless(fits, format_args!("the flow {:?} must have 1 to {MOST_STEPS} steps", flow.title));
    }
}
