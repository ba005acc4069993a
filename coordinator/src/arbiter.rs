//! Rules on a coder's dispute: what is frozen is upheld, or is amended.

use anyhow::Context;
use factory_common::Tree;
use factory_common::plan::{Amendment, Plan};
use minijinja::context;
use serde::Deserialize;

use crate::attempt::Attempt;
use crate::consult::Consultation;
use crate::prompts::{Role, texts};
use crate::schedule::{Outcome, Sequel};
use crate::workflow::{Finding, Severity};
use crate::{Services, planner};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ruling {
    reason: String,
    coder_is_right: bool,
    #[serde(default)]
    amendment: Amendment,
}

pub async fn arbitrate(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let (instructions, slice) = (attempt.instructions(), attempt.step().subject.as_str());
    let dispute = instructions.dispute.as_ref().context("there is no dispute to rule on")?;
    let (plan, shown) = (attempt.plan().await?, attempt.written_files().await?);
    let focus: Vec<&str> = shown.keys().copied().chain([slice]).collect();
    let files = texts(&shown.values().fold(Tree::default(), Tree::overlaid));
    let values = context! { slice, dispute, files, findings => instructions.findings };
    let consultation = Consultation {
        role: Role::Arbiter,
        plan: Some(&plan),
        focus: &focus,
        turn: "turn-dispute",
        values,
        screenshots: Vec::new(),
    };

    let amends_plan = |ruling: &Ruling| ruling.coder_is_right && dispute.target == "contract";
    let check = |ruling: &Ruling| match (amends_plan(ruling), ruling.amendment.is_empty()) {
        (true, false) => problems(&plan, &ruling.amendment, attempt),
        (true, true) => vec!["if the contract is wrong, give the `amendment` that mends it".to_owned()],
        (false, false) => vec!["there is an `amendment` only when a disputed contract is wrong".to_owned()],
        (false, true) => Vec::new(),
    };
    let ruling = match consultation.until_valid(services, attempt, check).await? {
        Ok(ruling) => ruling,
        Err(failed) => return Ok(failed),
    };
    let word = if ruling.coder_is_right { "is wrong" } else { "stands" };
    let mut outcome =
        Outcome::accepted(format!("the {} \"{}\" {word}: {}", dispute.target, dispute.subject, ruling.reason));
    if amends_plan(&ruling) {
        outcome.plan = Some(attempt.blobs.put_json(&ruling.amendment).await?);
    }
    if ruling.coder_is_right {
        // A fault in another slice goes the way of any claim about behaviour: a frozen test, then a fix.
        let found = (dispute.target == "slice").then(|| Finding {
            id: String::new(),
            lenses: vec!["arbiter".to_owned()],
            slice: dispute.subject.clone(),
            file: String::new(),
            line: 0,
            severity: Severity::P0,
            behaviour: true,
            claim: ruling.reason,
        });
        outcome.sequel =
            Sequel::Amended { retest: affected_slices(&plan, &ruling.amendment), found: Vec::from_iter(found) };
    }
    Ok(outcome)
}

fn problems(plan: &Plan, amendment: &Amendment, attempt: &Attempt) -> Vec<String> {
    let unknown = amendment.operations.keys().filter(|id| !plan.contracts.values().any(|own| own.contains_key(*id)));
    let unknown =
        unknown.chain(amendment.pages.keys().filter(|id| !plan.screens.values().any(|own| own.contains_key(*id))));
    let mut amended = plan.clone();
    amendment.clone().apply(&mut amended);
    let unsound = planner::problems(&amended, &attempt.inputs.demand, &attempt.inputs.stack.manifest);
    unknown
        .map(|id| format!("there is no operation or page {id}, and an amendment cannot add one"))
        .chain(unsound)
        .chain(attempt.inputs.change.iter().flat_map(|change| change.amendment_problems(plan, &amended)))
        .collect()
}

/// The slices with a page or an operation that the amendment changes, itself or through a schema that it names.
fn affected_slices(plan: &Plan, amendment: &Amendment) -> Vec<String> {
    let affected = plan.contracts.iter().filter(|(_, contract)| {
        contract.iter().any(|(id, operation)| {
            let mut names = operation.body.iter().chain(&operation.response).flat_map(|shape| shape.names());
            amendment.operations.contains_key(id) || names.any(|name| amendment.schemas.contains_key(name))
        })
    });
    let redesigned = amendment.pages.keys().filter_map(|id| plan.owner_of(id));
    affected.map(|(slice, _)| slice.as_str()).chain(redesigned).map(str::to_owned).collect()
}
