//! Has a change's new and altered operations or pages specified. Nothing else is asked for, so nothing
//! else can drift.

use anyhow::Context;
use factory_common::plan::Plan;
use indexmap::IndexMap;
use minijinja::context;
use serde_json::Value;

use super::impact;
use crate::attempt::Attempt;
use crate::consult::{Consultation, from_value, parse};
use crate::prompts::Role;
use crate::schedule::Outcome;
use crate::{Services, planner};

pub async fn respecify(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let (plan, inputs) = (attempt.plan().await?, &attempt.inputs);
    let slice = plan.outline.slice(&attempt.step().subject).context("the outline has no such slice")?;
    let ids = Vec::from_iter(impact::unspecified(slice, &plan).map(String::as_str));
    let (role, key) = if slice.pages.is_empty() { (Role::Architect, "contracts") } else { (Role::Designer, "screens") };
    let focus = [slice.name.as_str()];
    let values = context! { slice => slice.name, ids, change => attempt.change()?.briefing(&plan, &focus) };
    let consultation = Consultation {
        role,
        plan: Some(&plan),
        focus: &focus,
        turn: "turn-respecify",
        values,
        screenshots: inputs.demand.mockups.shown_to(role, &attempt.blobs).await?,
    };

    let read = |reply: &str| {
        let written: IndexMap<String, Value> = parse(reply).map_err(|problem| vec![problem])?;
        if written.len() != ids.len() || !ids.iter().all(|id| written.contains_key(*id)) {
            return Err(vec![format!("give exactly these, each in full: {}", ids.join(", "))]);
        }
        let mut whole = serde_json::json!(plan);
        written.into_iter().for_each(|(id, contract)| whole[key][&slice.name][id] = contract);
        let amended: Plan = from_value(&whole)?;
        let problems = planner::slice_problems(&amended, slice, &inputs.stack.manifest);
        if problems.is_empty() { Ok(whole[key][&slice.name].take()) } else { Err(problems) }
    };
    Ok(match consultation.until_read(services, attempt, read).await? {
        Ok(contract) => {
            Outcome { plan: Some(attempt.blobs.put_json(&contract).await?), ..Outcome::accepted(ids.join(", ")) }
        }
        Err(failed) => failed,
    })
}
