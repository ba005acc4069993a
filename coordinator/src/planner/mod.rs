//! Asks for the outline and the contracts, and has them mended until they hold together.

mod api_view;
mod contract_checks;
mod entity_checks;
mod given;
mod outline_checks;
mod page_checks;
mod pieces;
mod problems;
mod service_checks;
mod skeleton;
mod sketch;
mod spec_checks;
#[cfg(test)]
mod tests;

use anyhow::Context;
pub use contract_checks::operation_problems;
use factory_common::plan::{Contract, Outline, Plan, Screens, Side, Slice};
use factory_common::stack::{Manifest, Stack};
pub use given::{Given, Reviewed};
use minijinja::context;
pub use outline_checks::{DOCUMENTATION, names_endpoints};
pub use problems::{Case, Problem, folded, is_http_token, is_kebab_case};
use serde::Deserialize;
use serde_json::Value;
pub use skeleton::is_needed as needs_pieces;
use skeleton::{MAX_BYTES_PER_SLICE, MAX_GENERAL_BYTES, Skeleton};

use crate::Services;
use crate::attempt::Attempt;
use crate::consult::{Consultation, Dialogue, from_value, illustrated, parse};
use crate::excerpt::Excerpt;
use crate::inputs::{Demand, Inputs};
use crate::prompts::{Prompt, Role};
use crate::schedule::{Outcome, Sequel, SliceNode};

/// What the most slices can hold between them, with room for uneven ones.
pub const MAX_PRD_BYTES: usize = outline_checks::MAX_SLICES * MAX_BYTES_PER_SLICE * 2 / 3;

/// The planner's reply when the text asks for something that the chosen stack is not.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Objection {
    wrong_stack: String,
}

/// The question that the planner is asked first, with less and less context.
pub fn first_prompts(inputs: &Inputs, retry: minijinja::Value) -> Result<Vec<Prompt>, minijinja::Error> {
    let (demand, api) = (&inputs.demand, inputs.demand.given.api.as_ref());
    if demand.is_sketch {
        return inputs.sketch_prompts(retry);
    }
    if !needs_pieces(inputs) {
        let api = api.map(|api| api_view::in_full(api, api.endpoints.keys()));
        return inputs.prompts(Role::Planner, None, &[], "turn-plan", context! { slice => (), api, ..retry });
    }
    let values = context! {
        api => api.map(api_view::in_brief),
        last_line => demand.prd.lines().count(),
        max_slices => outline_checks::MAX_SLICES,
        slice_kb => MAX_BYTES_PER_SLICE / 1000,
        general_kb => MAX_GENERAL_BYTES / 1000,
        ..retry
    };
    inputs.prompts_of(Role::Planner, &Excerpt::abridgements(&demand.prd), false, "turn-skeleton", values)
}

/// A reply, with whatever the user and the pack provide laid in.
fn outline_from(mut reply: Value, inputs: &Inputs) -> Result<Outline, Vec<String>> {
    inputs.demand.given.api.iter().try_for_each(|api| api.lay_into(&mut reply))?;
    let mut outline: Outline = from_value(&reply)?;
    inputs.stack.manifest.complete(&mut outline);
    if inputs.demand.is_brief {
        outline.slices.iter_mut().flat_map(|slice| &mut slice.requirements).for_each(|one| one.lines.clear());
    }
    match outline.answers.is_empty() {
        true => Ok(outline),
        false => Err(vec!["only a person gives `answers`; list yours under `assumptions`".to_owned()]),
    }
}

async fn ask_first<T>(
    services: &Services,
    attempt: &Attempt,
    read: impl Fn(Value) -> Result<T, Vec<String>>,
) -> anyhow::Result<Result<T, Outcome>> {
    let inputs = &attempt.inputs;
    let read = |reply: &str| match parse::<Objection>(reply) {
        Ok(objection) if !inputs.demand.stack_is_named => Ok(Err(objection)),
        _ => read(parse(reply).map_err(|problem| vec![problem])?).map(Ok),
    };
    let dialogue = Dialogue { role: Role::Planner, first_round: 1 };
    let objected = |Objection { wrong_stack }| {
        let packs = Stack::built_in_names().join(", ");
        let way_out = format!("Run it again with --stack and the folder of your own pack, or one of {packs}");
        Outcome::failed(format!("the stack {} does not fit: {wrong_stack} {way_out}", inputs.stack.manifest.name))
    };
    let mockups = inputs.demand.mockups.shown_to(Role::Planner, &attempt.blobs).await?;
    let prompts = |retry| illustrated(&mockups, retry, |values| first_prompts(inputs, values));
    Ok(match dialogue.hold(services, attempt, prompts, read).await? {
        Ok(reply) => reply.map_err(objected),
        Err(failed) => Err(failed),
    })
}

async fn obtain(services: &Services, attempt: &Attempt) -> anyhow::Result<Result<Outline, Outcome>> {
    let inputs = &attempt.inputs;
    if let Some(reviewed) = &inputs.demand.given.plan {
        return Ok(Ok(reviewed.outline.clone()));
    }
    if needs_pieces(inputs) {
        return match ask_first(services, attempt, |reply| Skeleton::read(reply, inputs)).await? {
            Ok(skeleton) => skeleton.complete(services, attempt).await,
            Err(failed) => Ok(Err(failed)),
        };
    }
    let read = |reply| {
        let outline = outline_from(reply, inputs)?;
        let problems = outline_checks::check(&outline, &inputs.demand, &inputs.stack.manifest);
        if problems.is_empty() { Ok(outline) } else { Err(problems) }
    };
    ask_first(services, attempt, read).await
}

pub async fn outline(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let inputs = &attempt.inputs;
    if inputs.demand.is_sketch {
        return sketch::sketch(services, attempt).await;
    }
    let mut outline = match obtain(services, attempt).await? {
        Ok(outline) => outline,
        Err(failed) => return Ok(failed),
    };
    outline.name = inputs.demand.name.clone().unwrap_or(outline.name);

    let slices = SliceNode::all(&outline);
    let names: Vec<&str> = slices.iter().map(|slice| slice.name.as_str()).collect();
    let (all, left_out) = (outline.requirements().count(), outline.left_out.len());
    let untestable = outline.requirements().filter(|requirement| requirement.untestable).count();
    let counts = format!("{untestable} untestable, {left_out} left out, {} assumed", outline.assumptions.len());
    let accepted = Outcome::accepted(format!("{all} requirements in {}; {counts}", names.join(", ")));
    Ok(Outcome { plan: Some(attempt.blobs.put_json(&outline).await?), sequel: Sequel::Slices(slices), ..accepted })
}

pub async fn contract(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let plan = attempt.plan().await?;
    let slice = plan.outline.slice(&attempt.step().subject).context("the outline has no such slice")?;
    let (pack, role) =
        (&attempt.inputs.stack.manifest, if slice.side() == Side::Api { Role::Architect } else { Role::Designer });
    let given = attempt.inputs.demand.given.contract().into_iter().flatten();
    let given: Contract =
        given.filter(|(id, _)| slice.endpoints.contains_key(*id)).map(|(id, one)| (id.clone(), one.clone())).collect();
    let mut open: Slice = slice.clone();
    open.endpoints.retain(|id, _| !given.contains_key(id));
    let (focus, values) = (&[slice.name.as_str()], context! { slice => open });
    let screenshots = attempt.inputs.demand.mockups.shown_to(role, &attempt.blobs).await?;
    let consultation = Consultation { role, plan: Some(&plan), focus, turn: "turn-plan", values, screenshots };
    let written = match slice.side() {
        Side::Api if open.endpoints.is_empty() => Ok(serde_json::to_value(given)),
        Side::Api => {
            let check = |contract: &Contract| contract_checks::check(contract, &open, &plan.outline);
            let with_given =
                |written: Contract| serde_json::to_value(Contract::from_iter(given.into_iter().chain(written)));
            consultation.until_valid(services, attempt, check).await?.map(with_given)
        }
        Side::Pages => {
            let check = |screens: &Screens| page_checks::screens(screens, slice, &plan.outline, pack);
            consultation.until_valid(services, attempt, check).await?.map(serde_json::to_value)
        }
    };
    Ok(match written {
        Ok(contract) => {
            let ids: Vec<&str> = slice.ids().map(String::as_str).collect();
            Outcome { plan: Some(attempt.blobs.put_json(&contract?).await?), ..Outcome::accepted(ids.join(", ")) }
        }
        Err(failed) => failed,
    })
}

/// Everything that is wrong with a whole plan.
pub fn problems(plan: &Plan, demand: &Demand, stack: &Manifest) -> Vec<String> {
    let mut all = outline_checks::check(&plan.outline, demand, stack);
    all.extend(plan.outline.slices.iter().flat_map(|slice| slice_problems(plan, slice, stack)));
    all.extend(demand.given.departures(plan));
    all
}

/// What is wrong with a slice's contract, if it has one yet.
pub fn slice_problems(plan: &Plan, slice: &Slice, stack: &Manifest) -> Vec<String> {
    let (outline, name) = (&plan.outline, &slice.name);
    let operations = plan.contracts.get(name).into_iter().flat_map(|own| contract_checks::check(own, slice, outline));
    let pages = plan.screens.get(name).into_iter().flat_map(|own| page_checks::screens(own, slice, outline, stack));
    operations.chain(pages).collect()
}
