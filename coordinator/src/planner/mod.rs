//! Asks for the outline and the contracts, and has them mended until they hold together.

mod contract_checks;
mod entity_checks;
mod outline_checks;
mod page_checks;
mod problems;
mod service_checks;
mod spec_checks;
#[cfg(test)]
mod tests;

use anyhow::Context;
use factory_common::plan::{Contract, Outline, Plan, Screens, Side, Slice};
use factory_common::stack::{Manifest, Stack};
use minijinja::context;
pub use outline_checks::names_endpoints;
pub use problems::is_kebab_case;
use serde::Deserialize;

use crate::Services;
use crate::attempt::Attempt;
use crate::consult::{Consultation, checked, parse};
use crate::inputs::Demand;
use crate::prompts::Role;
use crate::schedule::{Outcome, Sequel, SliceNode};

/// The planner's reply when the text asks for something that the chosen stack is not.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Objection {
    wrong_stack: String,
}

pub async fn outline(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let (inputs, pack) = (&attempt.inputs, &attempt.inputs.stack.manifest);
    let values = context! { slice => () };
    let screenshots = inputs.demand.mockups.shown_to(Role::Planner, &attempt.blobs).await?;
    let consultation =
        Consultation { role: Role::Planner, plan: None, focus: &[], turn: "turn-plan", values, screenshots };
    let completed = |outline: &Outline| {
        let mut outline = outline.clone();
        pack.complete(&mut outline);
        outline
    };
    let read = |reply: &str| match parse::<Objection>(reply) {
        Ok(objection) if !inputs.demand.stack_is_named => Ok(Err(objection)),
        _ => checked(reply, |outline| outline_checks::check(&completed(outline), &inputs.demand, pack)).map(Ok),
    };
    let mut outline = match consultation.until_read(services, attempt, read).await? {
        Ok(Ok(outline)) => completed(&outline),
        Ok(Err(Objection { wrong_stack })) => {
            let packs = Stack::built_in_names().join(", ");
            let way_out = format!("Run it again with --stack and the folder of your own pack, or one of {packs}");
            return Ok(Outcome::failed(format!("the stack {} does not fit: {wrong_stack} {way_out}", pack.name)));
        }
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
    let (focus, values) = (&[slice.name.as_str()], context! { slice });
    let screenshots = attempt.inputs.demand.mockups.shown_to(role, &attempt.blobs).await?;
    let consultation = Consultation { role, plan: Some(&plan), focus, turn: "turn-plan", values, screenshots };
    let written = match slice.side() {
        Side::Api => {
            let check = |contract: &Contract| contract_checks::check(contract, slice, &plan.outline);
            consultation.until_valid(services, attempt, check).await?.map(serde_json::to_value)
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
    all
}

/// What is wrong with a slice's contract, if it has one yet.
pub fn slice_problems(plan: &Plan, slice: &Slice, stack: &Manifest) -> Vec<String> {
    let (outline, name) = (&plan.outline, &slice.name);
    let operations = plan.contracts.get(name).into_iter().flat_map(|own| contract_checks::check(own, slice, outline));
    let pages = plan.screens.get(name).into_iter().flat_map(|own| page_checks::screens(own, slice, outline, stack));
    operations.chain(pages).collect()
}
