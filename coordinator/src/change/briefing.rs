//! What a model is told of a change, beside the plan as it now is.

use factory_common::Tree;
use factory_common::job::Job;
use factory_common::plan::Plan;
use minijinja::{Value, context};
use serde_json::json;

use super::Change;
use super::impact::fresh_requirements;
use super::prd_diff::changed_lines;
use crate::attempt::Attempt;

impl Change {
    /// For a coder or an examiner.
    pub fn briefing_for(&self, attempt: &Attempt, plan: &Plan, job: &Job) -> Value {
        let (stack, slice) = (&attempt.inputs.stack, attempt.step().subject.as_str());
        let data_step = stack.data_step(plan).filter(|path| job.owns(path)).zip(self.migration(plan));
        let migration = data_step.map(|(path, migration)| {
            let now = plan.outline.stored_entities();
            let before = migration.before.iter().filter(|was| !now.contains(was));
            let guide = stack.guide("coder-migration");
            context! { path, data_step => migration.data_step, before => Vec::from_iter(before), guide }
        });
        context! {
            migration,
            is_new => self.old.plan.outline.slice(slice).is_none(),
            is_old_file => attempt.instructions().is_old_file,
            retirable => attempt.instructions().retirable,
            hand_lines => self.guarded_lines(plan, |path| job.owns(path)),
            ..self.briefing(plan, &[slice])
        }
    }

    /// For a reviewer, who is to judge the change and not what was there before it.
    pub fn briefing_on(&self, files: &Tree, plan: &Plan, slices: &[&str]) -> Value {
        let places = files.texts().filter_map(|(path, text)| {
            let lines = changed_lines(&self.old.source.text(path).unwrap_or_default(), &text);
            let lines = Vec::from_iter(lines.iter().map(|range| format!("{}-{}", range.start(), range.end())));
            (!lines.is_empty()).then(|| format!("{path}: {}", lines.join(", ")))
        });
        context! { places => Vec::from_iter(places), ..self.briefing(plan, slices) }
    }

    pub fn briefing(&self, plan: &Plan, slices: &[&str]) -> Value {
        let (old, revision) = (&self.old.plan, plan.revision.clone().unwrap_or_default());
        let own = || slices.iter().filter_map(|name| plan.outline.slice(name));
        let before = || slices.iter().filter_map(|name| old.outline.slice(name));
        let was = |id: &str| old.outline.requirements().find(|other| other.id == id).map(|other| &other.text);
        let requirements = own().flat_map(|slice| fresh_requirements(slice, old));
        let requirements =
            requirements.map(|r| json!({"id": r.id, "text": r.text, "was": was(&r.id), "untestable": r.untestable}));
        let gone = before().flat_map(|slice| &slice.requirements);
        let gone = gone.filter(|before| plan.outline.requirements().all(|now| now.id != before.id));
        let added = own().flat_map(|slice| slice.ids()).filter(|id| old.owner_of(id).is_none());
        let respecified = own().flat_map(|slice| slice.ids());
        let respecified = respecified.filter_map(|id| Some(json!({"id": id, "how": revision.respecify.get(id)?})));
        context! {
            title => revision.title,
            summary => revision.summary,
            requirements => Vec::from_iter(requirements),
            removed_requirements => Vec::from_iter(gone),
            added => Vec::from_iter(added),
            respecified => Vec::from_iter(respecified),
            removed => Vec::from_iter(before().flat_map(|slice| slice.ids()).filter(|id| plan.owner_of(id).is_none())),
            work => Vec::from_iter(slices.iter().filter_map(|name| revision.work.get(*name))),
        }
    }
}
