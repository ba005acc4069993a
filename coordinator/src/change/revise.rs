//! Asks the planner for the difference that a change makes to the plan.

use factory_common::plan::{Contract, Outline, Plan, Revision};
use factory_common::stack::Manifest;
use indexmap::IndexMap;
use minijinja::context;
use serde::Deserialize;
use serde_json::Value;

use super::prd_diff::PrdDiff;
use super::{Change, impact, patch};
use crate::Services;
use crate::attempt::Attempt;
use crate::consult::{Consultation, parse};
use crate::inputs::Demand;
use crate::prompts::Role;
use crate::schedule::{Code, Outcome, Sequel, SliceNode};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    title: String,
    summary: String,
    assumptions: Vec<String>,
    questions: Vec<String>,
    outline: serde_json::Map<String, Value>,
    reasons: IndexMap<String, String>,
    respecify: IndexMap<String, String>,
    contracts: Contract,
    work: IndexMap<String, String>,
    migration: Option<DataStep>,
    drops: IndexMap<String, String>,
    overrides: IndexMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DataStep {
    slice: String,
    data_step: String,
}

pub async fn revise(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let (inputs, change) = (&attempt.inputs, attempt.change()?);
    let (diff, mut old) = (PrdDiff::of(&change.old.prd(), &inputs.demand.prd), change.old.plan.clone());
    for requirement in old.outline.slices.iter_mut().flat_map(|slice| &mut slice.requirements) {
        requirement.lines = diff.renumbered(&requirement.lines);
    }
    let values = context! {
        diff => diff.shown,
        next_requirement => change.old.ledger.last_requirement + 1,
        hand_lines => change.about.hand_lines,
        migrates => inputs.stack.manifest.migrations.is_some(),
        has_api => inputs.stack.manifest.api.is_some(),
        contract_guide => inputs.stack.guide("architect"),
        guide => inputs.stack.guide("planner-change"),
    };
    let consultation = Consultation {
        role: Role::Planner,
        plan: Some(&old),
        focus: &[],
        turn: "turn-change",
        values,
        screenshots: inputs.demand.mockups.shown_to(Role::Planner, &attempt.blobs).await?,
    };
    let read = |reply: &str| revised(reply, &old, change, &inputs.demand, &inputs.stack.manifest);
    let plan = match consultation.until_read(services, attempt, read).await? {
        Ok(plan) => plan,
        Err(failed) => return Ok(failed),
    };

    let mut slices = SliceNode::all(&plan.outline);
    for node in &mut slices {
        node.impact = plan.outline.slice(&node.name).and_then(|slice| impact::of(slice, &old, &plan));
    }
    let touched = slices.iter().filter(|node| node.code() == Code::Changes);
    let touched = Vec::from_iter(touched.map(|node| node.name.as_str()));
    let title = plan.revision.as_ref().map_or("", |revision| &revision.title);
    let accepted = Outcome::accepted(match &touched[..] {
        [] => format!("{title}; it touches no slice"),
        _ => format!("{title}; it touches {} ({} of {} slices)", touched.join(", "), touched.len(), slices.len()),
    });
    Ok(Outcome { plan: Some(attempt.blobs.put_json(&plan).await?), sequel: Sequel::Slices(slices), ..accepted })
}

/// The plan that a reply makes of the old one, or everything that is wrong with the reply.
pub(super) fn revised(
    reply: &str,
    old: &Plan,
    change: &Change,
    demand: &Demand,
    pack: &Manifest,
) -> Result<Plan, Vec<String>> {
    let Reply {
        title,
        summary,
        assumptions,
        questions,
        outline,
        reasons,
        mut respecify,
        contracts,
        work,
        migration,
        drops,
        overrides,
    } = parse(reply).map_err(|problem| vec![problem])?;
    let mut outline = patch::apply(&old.outline, &outline.into()).map_err(|problem| vec![problem])?;
    pack.complete(&mut outline);
    outline.name = old.outline.name.clone();
    outline.assumptions.extend(assumptions.clone());
    outline.questions.extend(questions.clone());
    for (id, endpoint) in outline.slices.iter().flat_map(|slice| &slice.endpoints) {
        let before = old.outline.slices.iter().find_map(|slice| slice.endpoints.get(id));
        if let Some(before) = before.filter(|before| *before != endpoint) {
            respecify.entry(id.clone()).or_insert_with(|| format!("It was `{before}`."));
        }
    }

    for id in contracts.keys().filter(|id| old.owner_of(id).is_some()) {
        respecify.entry(id.clone()).or_insert_with(|| "It has a new contract.".to_owned());
    }

    let (migrating_slice, data_step) = migration.map(|step| (step.slice, step.data_step)).unzip();
    let revision = Revision {
        title,
        summary,
        assumptions,
        questions,
        reasons,
        respecify,
        specified: contracts.keys().cloned().collect(),
        work,
        migrating_slice,
        drops,
        overrides,
    };
    let mut plan = Plan { revision: Some(revision), ..with_old_contracts(outline, old) };
    for (id, operation) in contracts {
        let owner = plan.outline.slices.iter().find(|slice| slice.endpoints.contains_key(&id));
        let owner = owner.ok_or_else(|| vec![format!("`contracts`: there is no operation {id}")])?;
        plan.contracts.entry(owner.name.clone()).or_default().insert(id, operation);
    }
    change.append_migration(&mut plan, data_step);
    let problems = change.problems(&plan, demand, pack);
    if problems.is_empty() { Ok(plan) } else { Err(problems) }
}

/// An operation or page takes its contract along when it moves to another slice.
fn with_old_contracts(outline: Outline, old: &Plan) -> Plan {
    fn carried<T: Clone>(ids: Vec<&String>, old: &IndexMap<String, IndexMap<String, T>>) -> IndexMap<String, T> {
        let find = |id: &String| Some((id.clone(), old.values().find_map(|own| own.get(id))?.clone()));
        ids.into_iter().filter_map(find).collect()
    }
    let mut plan = Plan { migrations: old.migrations.clone(), ..Plan::of(outline) };
    for slice in &plan.outline.slices {
        plan.contracts.insert(slice.name.clone(), carried(slice.endpoints.keys().collect(), &old.contracts));
        plan.screens.insert(slice.name.clone(), carried(slice.pages.keys().collect(), &old.screens));
    }
    plan.contracts.retain(|_, own| !own.is_empty());
    plan.screens.retain(|_, own| !own.is_empty());
    plan
}
