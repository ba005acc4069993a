//! A change as a pull request describes it: what it does, what became of the old tests, of stored data
//! and of people's edits, and what is not proven.

use std::collections::BTreeSet;

use factory_common::plan::{Plan, Revision};
use factory_common::stack::{Stack, template_environment};
use factory_common::wire::{Evidence, TestResult};
use factory_common::{kept_lines, upgrade};
use minijinja::{Value, context};
use serde::Serialize;
use serde_json::json;

use super::branch::Branch;
use super::report::Report;
use crate::change::{Change, why_retirable};
use crate::schedule::{Kind, Run, Sequel};
use crate::workflow::Situation;

pub struct Summary<'a> {
    pub run: &'a Run,
    pub change: &'a Change,
    pub branch: &'a Branch,
    pub stack: &'a Stack,
    pub baseline: Option<&'a Evidence>,
    /// Of the branch's own source, if it was ever checked whole.
    pub check: Option<&'a Evidence>,
}

/// What the report says of a change too.
#[derive(Serialize)]
pub struct Effects {
    pub title: String,
    pub summary: String,
    /// `None` unless the app was checked whole both before and after.
    pub tests: Option<OldTests>,
    pub migration: Option<String>,
    /// The stored data that the migration deletes.
    pub drops: Vec<String>,
    /// What the migration's trial could not show.
    pub unproven: Vec<String>,
}

#[derive(Serialize)]
pub struct OldTests {
    before: usize,
    kept: usize,
    added: usize,
    edited_files: Vec<String>,
    /// Each test's name, and why it could go.
    pub retired: Vec<(String, String)>,
    /// The same for those that are still there, in a file that was edited.
    pub reviewed: Vec<(String, String)>,
}

impl Summary<'_> {
    pub fn effects(&self) -> Effects {
        let (plan, pack) = (&self.branch.plan, &self.stack.manifest);
        let Revision { title, summary, .. } = plan.revision.clone().unwrap_or_default();
        let migration = self.change.migration(plan).filter(|_| pack.migrations.is_some());
        Effects {
            title,
            summary,
            tests: self.baseline.zip(self.check).map(|(before, after)| self.tests(&before.tests, &after.tests)),
            migration: migration.map(|migration| migration.name.clone()),
            drops: migration.map(|_| plan.drops()).unwrap_or_default(),
            unproven: self.check.iter().flat_map(|check| upgrade::unproven(pack, check)).map(str::to_owned).collect(),
        }
    }

    pub fn text(&self, report: &Report<'_>) -> Result<String, minijinja::Error> {
        let Self { change, branch, .. } = self;
        let (old, plan, situation) = (&change.old.plan, &branch.plan, Situation::of(self.run));
        let (untouched, touched): (Vec<_>, Vec<_>) = situation.slices.iter().partition(|slice| slice.is_as_it_was());
        let all = old.outline.slices.iter().chain(&plan.outline.slices).map(|slice| slice.name.as_str());
        let all = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(all));
        let left_out = plan.outline.left_out.iter().filter(|(what, _)| !old.outline.left_out.contains_key(*what));
        let values = context! {
            revision => plan.revision,
            briefing => change.briefing(plan, &all),
            left_out => Vec::from_iter(left_out),
            touched => Vec::from_iter(touched.iter().map(|slice| slice.name())),
            untouched => Vec::from_iter(untouched.iter().map(|slice| slice.name())),
            removed_slices => Vec::from_iter(all.iter().filter(|name| plan.outline.slice(name).is_none())),
            is_source_changed => branch.source != change.old.source,
            data_step => change.migration(plan).and_then(|migration| migration.data_step.as_ref()),
            status => self.run.status(),
            spend => self.run.summary().spend.unwrap_or_default().to_string(),
            hand_edits => self.hand_edits(),
            withheld => change.about.withheld,
            ..Value::from_serialize(report)
        };
        template_environment().render_str(include_str!("../../templates/change.md"), values)
    }

    fn tests(&self, before: &[TestResult], after: &[TestResult]) -> OldTests {
        let after = after.iter().filter(|test| !self.stack.manifest.upgrade_tests().contains(&test.file));
        let (old, new): (BTreeSet<_>, BTreeSet<_>) =
            (before.iter().map(TestResult::id).collect(), after.map(TestResult::id).collect());
        let (mut retired, mut reviewed) = (Vec::new(), Vec::new());
        for test in before {
            let is_rendered = self.stack.manifest.is_rendered_test(&test.file);
            let is_edited = self.branch.is_changed(&test.file, self.change);
            match (new.contains(&test.id()), self.why_released(test, &self.branch.plan)) {
                (true, Some(why)) if is_edited && !is_rendered => reviewed.push((test.name.clone(), why)),
                (true, _) => {}
                (false, Some(why)) => retired.push((test.name.clone(), why)),
                (false, None) if is_rendered => {
                    retired.push((test.name.clone(), "the contract no longer calls for it".into()))
                }
                (false, None) => retired.push((test.name.clone(), "its slice is gone".to_owned())),
            }
        }
        let files = self.change.test_files(self.stack).map(|(_, path)| path);
        let edited_files = files.filter(|path| self.branch.is_changed(path, self.change)).map(str::to_owned).collect();
        let (kept, added) = (old.intersection(&new).count(), new.difference(&old).count());
        OldTests { before: old.len(), kept, added, edited_files, retired, reviewed }
    }

    fn why_released(&self, test: &TestResult, plan: &Plan) -> Option<String> {
        let overruled = self.run.graph.tasks().find(|task| {
            let is_about_it = task.instructions.dispute.iter().any(|dispute| dispute.subject == test.name);
            task.is(Kind::Arbitrate) && is_about_it && matches!(task.sequel(), Sequel::Amended { .. })
        });
        let ruling = overruled.and_then(|task| Some(task.outcome()?.detail.clone()));
        ruling.or_else(|| why_retirable(test, &self.change.old.plan, plan))
    }

    /// Only the files that both a person and the change altered.
    fn hand_edits(&self) -> Vec<serde_json::Value> {
        let (app, now) = (&self.change.old, &self.branch.source);
        let merged = self.branch.fates.iter().map(|(path, fate)| json!({"path": path, "fate": fate}));
        let edited =
            app.edited_files().map(|(path, _)| path).chain(self.change.about.hand_lines.keys().map(String::as_str));
        let rewritten = BTreeSet::from_iter(edited).into_iter();
        let rewritten = rewritten
            .filter(|path| self.branch.is_changed(path, self.change) && !self.branch.fates.contains_key(*path));
        let describe = |path: &str| {
            let lost = self.change.about.hand_lines.get(path).map(|lines| kept_lines::lost(lines, now));
            let kind = match &lost {
                None => "unknown",
                Some(lost) if lost.is_empty() => "kept",
                Some(_) => "overridden",
            };
            json!({"path": path, "fate": {"kind": kind, "detail": lost.unwrap_or_default().join("\n")}})
        };
        merged.chain(rewritten.map(describe)).collect()
    }
}
