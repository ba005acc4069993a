//! Admits a user's OpenAPI document or reviewed plan, and makes sure that the planner can take what is left to it.

use factory_common::Digest;
use factory_common::program::Fatal;
use factory_common::stack::Manifest;
use factory_common::wire::ReviewedPlan;
use minijinja::context;

use super::normalised;
use crate::gateway::room_for_reply;
use crate::inputs::{Inputs, Source};
use crate::openapi::{Api, Document};
use crate::planner::{self, Given, MAX_PRD_BYTES, Reviewed};
use crate::prompts::Role;

const DOCUMENT: &str = "the OpenAPI document";

fn unusable(cause: anyhow::Error) -> Fatal {
    Fatal::BadInput(format!("{DOCUMENT} cannot be used: {cause:#}"))
}

pub fn document(text: &str) -> Result<Document, Fatal> {
    Document::parse(&normalised(DOCUMENT, text)?).map_err(unusable)
}

/// Gives the PRD too, which is made from the document if there is none.
pub fn given(
    prd: String,
    document: Option<Document>,
    plan: Option<ReviewedPlan>,
    pack: &Manifest,
) -> Result<(String, Given), Fatal> {
    if document.is_some() && plan.is_some() {
        return Err(Fatal::bad_input("a plan holds its API already, so it takes no OpenAPI document"));
    }
    let api = document.map(|document| Api::import(&document, pack)).transpose().map_err(unusable)?;
    let read = |ReviewedPlan { outline, contract, edited }| -> serde_json::Result<Reviewed> {
        Ok(Reviewed { outline: serde_json::from_str(&outline)?, contract: serde_json::from_str(&contract)?, edited })
    };
    let mut plan =
        plan.map(read).transpose().map_err(|cause| Fatal::BadInput(format!("the plan is damaged: {cause}")))?;
    plan.iter_mut().for_each(|plan| pack.complete(&mut plan.outline));
    let prd = match &api {
        Some(api) if prd.is_empty() => normalised(DOCUMENT, &api.as_prd())?,
        _ => prd,
    };
    Ok((prd, Given { api, plan }))
}

/// A plan that nobody edited asks what its PRD asks, so one recording answers both.
pub fn digest_with(input: Digest, given: &Given) -> Digest {
    let is_same =
        given.api.is_none() && given.plan.as_ref().is_none_or(|plan| !plan.edited && plan.contract.is_empty());
    if is_same { input } else { Digest::of(serde_json::json!([input, given]).to_string()) }
}

pub fn check(inputs: &Inputs, model: &str) -> Result<(), Fatal> {
    let demand = &inputs.demand;
    if let Some(plan) = &demand.given.plan {
        let first = plan.problems(demand, &inputs.stack.manifest).into_iter().next();
        return first.map_or(Ok(()), |problem| Err(Fatal::BadInput(format!("the plan is unsound: {}", problem.text))));
    }
    if demand.prd.len() > MAX_PRD_BYTES {
        let limit = MAX_PRD_BYTES / 1000;
        return Err(Fatal::BadInput(format!("the PRD is too long for {model} or any model: the limit is {limit} KB")));
    }
    let Source::Models(ladders) = &inputs.source else { return Ok(()) };
    let prompts = planner::first_prompts(inputs, context! { hints => (), rejected => () }).map_err(Fatal::bad_input)?;
    let roomiest = ladders.of(Role::Planner).into_iter().max_by_key(|tier| tier.profile.window);
    match prompts.last().zip(roomiest).map(|(least, tier)| room_for_reply(least, &tier.profile)) {
        Some(Err(why)) => Err(Fatal::BadInput(format!("the PRD is too long for {model}: {why}"))),
        _ => Ok(()),
    }
}
