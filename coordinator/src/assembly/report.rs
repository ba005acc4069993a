//! The report: the verdict, what is not proven, and each requirement with the tests that bear on it.

use std::collections::BTreeMap;

use factory_common::Tree;
use factory_common::plan::Outline;
use factory_common::stack::{Manifest, template_environment};
use factory_common::wire::{RunStatus, TestResult};
use serde::Serialize;

use super::RECORDS;
use super::coverage::{Coverage, FeatureStatus, passed};
use super::history::History;
use crate::schedule::{Run, State};
use crate::workflow::Situation;

#[derive(Serialize)]
pub struct Report<'a> {
    verified: bool,
    state: String,
    status: RunStatus,
    spend: String,
    source_digest: String,
    outline: Option<&'a Outline>,
    missing_slices: Vec<MissingSlice<'a>>,
    requirements: Vec<Coverage<'a>>,
    features: Vec<FeatureStatus<'a>>,
    /// The settings that each third-party service needs, by its name.
    service_settings: BTreeMap<&'a str, Vec<String>>,
    /// Relative to the report.
    screenshots: Vec<&'a str>,
    has_api: bool,
    has_pages: bool,
    tests_passed: usize,
    tests_run: usize,
}

#[derive(Serialize)]
struct MissingSlice<'a> {
    name: &'a str,
    problem: String,
    has_branch: bool,
}

impl<'a> Report<'a> {
    pub fn new(run: &'a Run, history: &'a History, pack: &Manifest, source: &Tree) -> Self {
        let (outline, source_digest) = (history.plan.as_ref().map(|plan| &plan.outline), source.digest().to_string());
        let tests = history.check_of(source).into_iter().flat_map(|evidence| &evidence.tests);
        // A migration's trial is told of in the change's summary, and is no test of the app as it stands.
        let tests: Vec<&TestResult> = tests.filter(|test| !pack.upgrade_tests().contains(&test.file)).collect();
        let verified = run.record.state == State::Verified;
        let services = outline.map_or(&[][..], |outline| &outline.services);
        let requirements: Vec<_> = outline
            .into_iter()
            .flat_map(Outline::requirements)
            .map(|one| Coverage::of(one, &tests, services))
            .collect();
        let features = outline.iter().flat_map(|outline| &outline.spec).flat_map(|spec| &spec.features);
        let mut features: Vec<_> = features.collect();
        features.sort_by_key(|feature| feature.priority);
        let situation = Situation::of(run);
        let missing = situation.slices.iter().filter(|_| !situation.is_change()).filter_map(|standing| {
            let name = standing.slice.name.as_str();
            Some(MissingSlice {
                name,
                problem: situation.problem(standing)?,
                has_branch: history.attempts.contains_key(name),
            })
        });
        Self {
            verified,
            state: run.record.state.describe().0.label(),
            status: run.status(),
            spend: run.summary().spend.unwrap_or_default().to_string(),
            missing_slices: missing.collect(),
            features: features.into_iter().map(|one| FeatureStatus::of(one, &requirements, verified)).collect(),
            requirements,
            service_settings: services
                .iter()
                .map(|s| (&*s.name, s.settings().into_iter().map(|s| s.name).collect()))
                .collect(),
            screenshots: history.screenshots.paths().filter_map(|path| Some(path.split_once('/')?.1)).collect(),
            has_api: pack.api.is_some(),
            has_pages: pack.pages.is_some(),
            tests_passed: passed(tests.iter().copied()),
            tests_run: tests.len(),
            outline,
            source_digest,
        }
    }

    /// The report, and for a new app that is not verified a warning where nobody can miss it.
    pub fn files(&self, head: &Tree) -> anyhow::Result<Tree> {
        let (mut environment, mut files) = (template_environment(), Tree::default());
        environment.add_template("ignored.md", include_str!("../../templates/ignored.md"))?;
        files.add(
            format!("{RECORDS}/report.md"),
            environment.render_str(include_str!("../../templates/report.md"), self)?,
        )?;
        if !self.features.is_empty() {
            files.add(
                format!("{RECORDS}/spec.md"),
                environment.render_str(include_str!("../../templates/spec.md"), self)?,
            )?;
        }
        if !self.verified && self.status.run.iter().all(|run| !run.is_change) {
            let warning = environment.render_str(include_str!("../../templates/unverified.md"), self)?;
            files.add("README.md", warning + &head.text("README.md").unwrap_or_default())?;
        }
        Ok(files)
    }

    pub fn commit_message(&self) -> String {
        format!("Report: {}", if self.verified { "verified" } else { "UNVERIFIED" })
    }
}
