//! How far the tests of one tree bear out each requirement and feature.

use std::collections::BTreeSet;

use factory_common::plan::{Feature, Outline, Protocol, Requirement, Service, Spec};
use factory_common::wire::{MustPass, TestResult, TestStatus, Waiver};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    PassedAgainstFake,
    /// Not passed, and excused by a person.
    Waived,
    Failed,
    Skipped,
    Untested,
    NotBuilt,
}

#[derive(Clone, Copy, Serialize)]
pub struct Test<'a> {
    name: &'a str,
    file: &'a str,
    standing: Standing,
    #[serde(skip_serializing_if = "str::is_empty")]
    failure: &'a str,
    #[serde(skip)]
    result: &'a TestResult,
}

#[derive(Serialize)]
pub struct Coverage<'a> {
    pub id: &'a str,
    pub text: &'a str,
    slice: &'a str,
    /// The PRD's, such as `12-14, 30`.
    lines: &'a str,
    pub standing: Standing,
    /// The services that the plan ties it to, and any other that one of its tests had the app call.
    pub fakes: BTreeSet<&'a str>,
    passed: usize,
    tests: Vec<Test<'a>>,
}

#[derive(Serialize)]
pub struct Specification<'a> {
    overview: &'a str,
    audience: &'a str,
    pub features: Vec<FeatureStatus<'a>>,
}

#[derive(Serialize)]
pub struct FeatureStatus<'a> {
    #[serde(flatten)]
    pub feature: &'a Feature,
    status: &'static str,
}

impl<'a> Test<'a> {
    pub fn all(results: impl Iterator<Item = &'a TestResult>, waivers: &[Waiver]) -> Vec<Self> {
        let goal = MustPass { waived: waivers.iter().map(|one| one.subject.clone()).collect(), ..Default::default() };
        let of = |result: &'a TestResult| {
            let standing = match result.status() {
                TestStatus::Passed => Standing::Passed,
                _ if goal.waives(&result.id()) => Standing::Waived,
                TestStatus::Failed => Standing::Failed,
                TestStatus::Skipped => Standing::Skipped,
            };
            Self { name: &result.name, file: &result.file, standing, failure: &result.failure, result }
        };
        results.map(of).collect()
    }

    pub fn has_passed(&self) -> bool {
        self.standing == Standing::Passed
    }

    pub fn cites(&self, id: &str) -> bool {
        self.result.cited_requirements().any(|cited| cited == id)
    }
}

impl<'a> Coverage<'a> {
    pub fn all(outline: &'a Outline, tests: &[Test<'a>], is_built: impl Fn(&str) -> bool) -> Vec<Self> {
        let own = outline.slices.iter().flat_map(|slice| slice.requirements.iter().map(|one| (&*slice.name, one)));
        own.map(|(slice, one)| Self::of(one, slice, is_built(slice), tests, &outline.services)).collect()
    }

    fn of(
        requirement: &'a Requirement,
        slice: &'a str,
        is_built: bool,
        tests: &[Test<'a>],
        services: &[Service],
    ) -> Self {
        let Requirement { id, text, lines, .. } = requirement;
        let tests = Vec::from_iter(tests.iter().copied().filter(|test| test.cites(id)));
        // Nearly every test signs in, and that does not make its requirement one about the identity provider.
        let is_sign_in =
            |name: &String| services.iter().any(|s| s.name == *name && matches!(s.protocol, Protocol::Oidc));
        let used = tests.iter().flat_map(|test| &test.result.fakes).filter(|name| !is_sign_in(name));
        let fakes = BTreeSet::from_iter(used.chain(&requirement.services).map(String::as_str));
        let worst = [Standing::Failed, Standing::Skipped, Standing::Waived]
            .into_iter()
            .find(|standing| tests.iter().any(|test| test.standing == *standing));
        let standing = match worst {
            _ if !is_built => Standing::NotBuilt,
            Some(worst) => worst,
            None if tests.is_empty() => Standing::Untested,
            None if fakes.is_empty() => Standing::Passed,
            None => Standing::PassedAgainstFake,
        };
        let passed = tests.iter().filter(|test| test.has_passed()).count();
        Self { id, text, slice, lines, standing, fakes, passed, tests }
    }
}

impl<'a> Specification<'a> {
    pub fn of(spec: &'a Spec, all: &[Coverage<'_>], app_is_verified: bool) -> Self {
        let mut features = Vec::from_iter(spec.features.iter().map(|one| FeatureStatus::of(one, all, app_is_verified)));
        features.sort_by_key(|row| row.feature.priority);
        Self { overview: &spec.overview, audience: &spec.audience, features }
    }
}

impl<'a> FeatureStatus<'a> {
    /// Nothing in an app that is not verified is called verified.
    fn of(feature: &'a Feature, all: &[Coverage<'_>], app_is_verified: bool) -> Self {
        let own = || all.iter().filter(|row| feature.requirements.iter().any(|id| id == row.id));
        let status = if feature.requirements.is_empty() {
            "left for later"
        } else if own().any(|row| row.passed < row.tests.len()) {
            "failing"
        } else if own().all(|row| row.tests.is_empty()) {
            "not tested"
        } else if own().any(|row| row.tests.is_empty()) {
            "partly tested"
        } else if !app_is_verified {
            "its tests pass; the app is not verified"
        } else if own().any(|row| !row.fakes.is_empty()) {
            "verified against a fake"
        } else {
            "verified"
        };
        Self { feature, status }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_feature_is_only_as_good_as_its_weakest_requirement() {
        let requirements: Vec<Requirement> =
            ["R1", "R2", "R3", "R4"].map(|id| from_value(json!({"id": id, "text": ""})).unwrap()).into();
        let test = |name: &str, status: TestStatus, fakes: &[&str]| TestResult {
            name: name.to_owned(),
            status: status.into(),
            fakes: fakes.iter().map(|name| (*name).to_owned()).collect(),
            ..Default::default()
        };
        let tests = [
            test("[R1 R2] a", TestStatus::Passed, &["google"]),
            test("[R2] b", TestStatus::Failed, &[]),
            test("[R3] c", TestStatus::Passed, &["maps"]),
        ];
        let services =
            [from_value(json!({"name": "google", "purpose": "", "go_live": [], "protocol": "oidc"})).unwrap()];
        let tests = Test::all(tests.iter(), &[]);
        let rows: Vec<_> = requirements.iter().map(|r| Coverage::of(r, "all", true, &tests, &services)).collect();
        for (ids, verified, status) in [
            ("R1", true, "verified"),
            ("R1", false, "its tests pass; the app is not verified"),
            ("R1 R2", true, "failing"),
            ("R1 R3", true, "verified against a fake"),
            ("R1 R4", true, "partly tested"),
            ("R4", true, "not tested"),
            ("", true, "left for later"),
        ] {
            let ids: Vec<&str> = ids.split_whitespace().collect();
            let feature =
                from_value(json!({"name": "", "priority": "could", "text": "", "requirements": ids})).unwrap();
            assert_eq!(FeatureStatus::of(&feature, &rows, verified).status, status, "{ids:?}");
        }
    }
}
