//! Asks the planner for the difference that a change makes to the plan, and has the contracts that it
//! names written again.

use anyhow::Context;
use factory_common::plan::{Outline, Plan, Revision};
use factory_common::stack::Manifest;
use indexmap::IndexMap;
use minijinja::context;
use serde::Deserialize;
use serde_json::Value;

use super::prd_diff::PrdDiff;
use super::{Change, impact, patch};
use crate::attempt::Attempt;
use crate::consult::{Consultation, parse};
use crate::inputs::Demand;
use crate::prompts::Role;
use crate::schedule::{Code, Outcome, Sequel, SliceNode};
use crate::{Services, planner};

const MAX_TITLE_CHARS: usize = 72;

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

    let (migrating_slice, data_step) = migration.map(|step| (step.slice, step.data_step)).unzip();
    let revision = Revision {
        title,
        summary,
        assumptions,
        questions,
        reasons,
        respecify,
        work,
        migrating_slice,
        drops,
        overrides,
    };
    let mut plan = Plan { revision: Some(revision.clone()), ..with_old_contracts(outline, old) };
    change.append_migration(&mut plan, data_step);
    let mut problems = plan_problems(&plan, demand, pack);
    problems.extend(revision_problems(&revision, &plan, change));
    problems.extend(migration_problems(&revision, &plan, change, pack));
    if pack.migrations.is_none() {
        plan.migrations.clear();
    }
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

/// What is about to be specified cannot be wrong yet.
fn plan_problems(plan: &Plan, demand: &Demand, pack: &Manifest) -> Vec<String> {
    let pending = Vec::from_iter(plan.outline.slices.iter().flat_map(|slice| impact::unspecified(slice, plan)));
    let mut settled = plan.clone();
    settled.contracts.values_mut().for_each(|own| own.retain(|id, _| !pending.contains(&id)));
    settled.screens.values_mut().for_each(|own| own.retain(|id, _| !pending.contains(&id)));
    let mut problems = planner::problems(&settled, demand, pack);
    problems.retain(|problem| !pending.iter().any(|id| *problem == format!("{id} is missing")));
    problems
}

fn revision_problems(revision: &Revision, plan: &Plan, change: &Change) -> Vec<String> {
    let (old, outline, mut problems) = (&change.old, &plan.outline, Vec::new());
    let mut unless = |holds: bool, problem: String| problems.extend((!holds).then_some(problem));
    let is_line = (1..=MAX_TITLE_CHARS).contains(&revision.title.chars().count());
    unless(is_line, format!("`title` must have 1 to {MAX_TITLE_CHARS} characters"));
    unless(!revision.summary.trim().is_empty(), "`summary` is missing".to_owned());
    for before in old.plan.outline.requirements() {
        let (id, is_as_it_was) = (&before.id, outline.requirements().any(|now| impact::says_the_same(before, now)));
        unless(
            is_as_it_was || revision.reasons.contains_key(id),
            format!("{id} is changed or gone; say why in `reasons`"),
        );
    }
    let last = old.ledger.last_requirement;
    for new in outline.requirements().filter(|new| old.plan.outline.requirements().all(|before| before.id != new.id)) {
        unless(
            new.number() > Some(last),
            format!("{} has been used before; number new ones from R{}", new.id, last + 1),
        );
    }
    for id in revision.respecify.keys() {
        unless(plan.owner_of(id).is_some(), format!("`respecify`: there is no operation or page {id}"));
    }
    for name in revision.work.keys() {
        unless(outline.slice(name).is_some(), format!("`work`: there is no slice {name}"));
    }
    for path in revision.overrides.keys() {
        unless(change.about.hand_lines.contains_key(path), format!("`overrides`: nobody has edited {path}"));
    }
    problems
}

fn migration_problems(revision: &Revision, plan: &Plan, change: &Change, pack: &Manifest) -> Vec<String> {
    let Some(migration) = change.migration(plan) else { return Vec::new() };
    let (misfits, dropped) = (plan.needs_data_step(), plan.drops());
    if pack.migrations.is_none() {
        let asked = migration.data_step.iter().map(|_| "`migration` is given".to_owned());
        let way_out = "this stack has no migrations, so stored records must fit as they are";
        return misfits.into_iter().chain(asked).map(|why| format!("{why}, and {way_out}")).collect();
    }
    let unannounced = dropped.iter().filter(|what| !revision.drops.contains_key(*what));
    let mut problems = Vec::from_iter(
        unannounced.map(|what| format!("this deletes the data of {what}; put it back, or say why in `drops`")),
    );
    match revision.migrating_slice.as_ref().map(|name| plan.outline.slice(name)) {
        None => problems.extend(misfits.into_iter().map(|why| format!("{why}; give a `migration`"))),
        Some(Some(slice)) if !slice.endpoints.is_empty() => {}
        Some(_) => problems.push("the `slice` of `migration` must be one that has endpoints".to_owned()),
    }
    problems
}

/// The contract of a slice that had one. Only what the change names is asked for, so the rest cannot drift.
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
        let amended: Plan = serde_path_to_error::deserialize(&whole).map_err(|error| vec![error.to_string()])?;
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
