//! The report, as one model of the plan and the evidence. `report.json` is this model, and the page and the
//! Markdown are rendered from it.

mod caveats;
mod coverage;
mod handoff;
mod prd;
mod render;
mod spending;
#[cfg(test)]
mod tests;
mod verdict;

use caveats::Caveats;
use coverage::{Coverage, Specification, Test};
use factory_common::Tree;
use factory_common::plan::{Answer, Outline};
use factory_common::records;
use factory_common::wire::{Blocker, Evidence, FindingSummary, ToolResult};
use handoff::Handoff;
use prd::Prd;
use serde::Serialize;
pub use spending::Spending;
use verdict::Verdict;

use super::history::History;
use super::summary::Effects;
use crate::gateway::Call;
use crate::inputs::Inputs;
use crate::schedule::{Run, Task};
use crate::workflow::Situation;

/// Raised when a field of `report.json` is removed, or changes its meaning.
const FORMAT: u32 = 1;

pub struct Sources<'a> {
    pub run: &'a Run,
    pub inputs: &'a Inputs,
    pub history: &'a History,
    pub calls: &'a [Call],
    /// The tree that is delivered.
    pub source: &'a Tree,
    pub change: Option<&'a Effects>,
}

#[derive(Serialize)]
pub struct Report<'a> {
    format: u32,
    title: &'a str,
    verdict: Verdict,
    change: Option<&'a Effects>,
    blockers: Vec<Blocker>,
    missing_slices: Vec<MissingSlice<'a>>,
    /// `None` if the run has no plan.
    plan: Option<PlanReview<'a>>,
    not_proven: Vec<Caveats>,
    /// Only for a brief.
    spec: Option<Specification<'a>>,
    requirements: Vec<Coverage<'a>>,
    /// Those that cite no requirement: the pack's own, and those written for findings.
    other_tests: Vec<Test<'a>>,
    checks: Vec<Check<'a>>,
    /// Relative to the report.
    screenshots: Vec<&'a str>,
    /// `None` if the app has no API reference.
    docs: Option<Docs<'a>>,
    findings: Vec<FindingSummary>,
    spending: Spending<'a>,
    handoff: Handoff<'a>,
    run: RunFacts<'a>,
    tasks: Vec<TaskRow>,
    prd: Prd<'a>,
}

/// Paths are relative to the report.
#[derive(Serialize)]
struct Docs<'a> {
    reference: &'a str,
    /// `None` if the final check made none.
    collection: Option<&'a str>,
}

#[derive(Serialize)]
struct MissingSlice<'a> {
    name: &'a str,
    problem: String,
    branch: Option<String>,
}

#[derive(Serialize)]
struct PlanReview<'a> {
    review: &'static str,
    answers: &'a [Answer],
}

#[derive(Serialize)]
struct Check<'a> {
    name: &'a str,
    passed: bool,
}

#[derive(Serialize)]
struct RunFacts<'a> {
    id: &'a str,
    state: String,
    stack: &'a str,
    model: &'a str,
    replay: bool,
}

#[derive(Serialize)]
struct TaskRow {
    name: String,
    state: String,
    detail: String,
    /// Relative to the report.
    evidence: Option<String>,
}

impl<'a> Sources<'a> {
    fn outline(&self) -> Option<&'a Outline> {
        self.history.plan.as_ref().map(|plan| &plan.outline)
    }

    fn tests(&self, check: Option<&'a Evidence>) -> Vec<Test<'a>> {
        // A migration's trial is told of in the change's summary, and is no test of the app as it stands.
        let trial = self.inputs.stack.manifest.upgrade_tests();
        let results = check.into_iter().flat_map(|check| &check.tests).filter(|test| !trial.contains(&test.file));
        Test::all(results, &self.run.record.waivers)
    }

    fn missing_slices(&self) -> Vec<MissingSlice<'a>> {
        let situation = Situation::of(self.run);
        let missing = situation.slices.iter().filter(|_| !situation.is_change()).filter_map(|standing| {
            let name = standing.slice.name.as_str();
            let branch = self.history.attempts.contains_key(name).then(|| format!("attempt/{name}"));
            Some(MissingSlice { name, problem: situation.problem(standing)?, branch })
        });
        missing.collect()
    }

    fn plan_review(&self) -> &'static str {
        match self.inputs.demand.given.plan.as_ref().map(|plan| plan.edited) {
            None => "Nobody reviewed the plan of this run.",
            Some(true) => "A person had the plan to review before it was built, and edited it.",
            Some(false) => "A person had the plan to review before it was built, and changed nothing.",
        }
    }
}

impl<'a> Report<'a> {
    pub fn new(sources: &Sources<'a>) -> Self {
        let Sources { run, inputs, history, calls, source, change } = *sources;
        let (record, status, outline, check) = (&run.record, run.status(), sources.outline(), history.check_of(source));
        let (tests, missing_slices) = (sources.tests(check), sources.missing_slices());
        let is_built = |slice: &str| missing_slices.iter().all(|missing| missing.name != slice);
        let requirements = outline.map(|outline| Coverage::all(outline, &tests, is_built)).unwrap_or_default();
        let verdict = Verdict::of(sources, &tests, &requirements);
        let spec = outline.and_then(|outline| outline.spec.as_ref());
        let spec = spec.map(|spec| Specification::of(spec, &requirements, verdict.verified));
        let prd = Prd::of(&inputs.demand.prd, outline.filter(|_| spec.is_none()));
        let is_other = |test: &&Test<'_>| !requirements.iter().any(|row| test.cites(row.id));
        let tool = |tool: &'a ToolResult| Check { name: &tool.name, passed: tool.is_green() };
        let has_evidence = |task: &Task| task.outcome().is_some_and(|outcome| outcome.evidence.is_some());
        let tasks = run.graph.tasks().zip(status.tasks).map(|(task, row)| TaskRow {
            evidence: has_evidence(task).then(|| format!("evidence/{}.json", row.name)),
            name: row.name,
            state: row.state,
            detail: row.detail,
        });
        let exhibits = || history.exhibits.paths().filter_map(|path| Some(path.split_once('/')?.1));
        let mut report = Self {
            format: FORMAT,
            title: outline.map_or(&record.name, |outline| &outline.title),
            change,
            blockers: status.blockers,
            plan: outline.map(|outline| PlanReview { review: sources.plan_review(), answers: &outline.answers }),
            not_proven: caveats::all(sources, &requirements, &prd),
            other_tests: tests.iter().filter(is_other).copied().collect(),
            checks: check.into_iter().flat_map(|check| &check.tools).map(tool).collect(),
            screenshots: exhibits().filter(|path| path.starts_with(records::SCREENSHOTS)).collect(),
            docs: sources.source.get("docs/api.md").map(|_| Docs {
                reference: "../docs/api.md",
                collection: exhibits().find(|path| *path == records::COLLECTION),
            }),
            findings: status.findings,
            spending: Spending::of(calls, run),
            handoff: Handoff::default(),
            run: RunFacts {
                id: &record.id,
                state: record.state.describe().0.label(),
                stack: &record.stack,
                model: &record.model,
                replay: record.replay,
            },
            tasks: tasks.collect(),
            verdict,
            missing_slices,
            spec,
            requirements,
            prd,
        };
        report.handoff = Handoff::of(&report, outline);
        report
    }

    pub fn commit_message(&self) -> String {
        format!("Report: {}", if self.verdict.verified { "verified" } else { "UNVERIFIED" })
    }
}

/// Such as "1 question" or "3 questions".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
