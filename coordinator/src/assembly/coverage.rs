//! How far the tests of one tree bear out each requirement and feature.

use std::collections::BTreeSet;

use factory_common::plan::{Feature, Protocol, Requirement, Service};
use factory_common::wire::{TestResult, TestStatus};
use serde::Serialize;

#[derive(Serialize)]
pub struct Coverage<'a> {
    requirement: &'a Requirement,
    passed: usize,
    tests: usize,
    /// The services that the plan ties it to, and any other that one of its tests had the app call.
    fakes: BTreeSet<&'a str>,
}

#[derive(Serialize)]
pub struct FeatureStatus<'a> {
    feature: &'a Feature,
    status: &'static str,
}

pub fn passed<'a>(tests: impl Iterator<Item = &'a TestResult>) -> usize {
    tests.filter(|test| test.status() == TestStatus::Passed).count()
}

impl<'a> Coverage<'a> {
    pub fn of(requirement: &'a Requirement, tests: &[&'a TestResult], services: &[Service]) -> Self {
        let citing = tests.iter().copied().filter(|test| test.cited_requirements().any(|id| id == requirement.id));
        // Nearly every test signs in, and that does not make its requirement one about the identity provider.
        let is_sign_in =
            |name: &String| services.iter().any(|s| s.name == *name && matches!(s.protocol, Protocol::Oidc));
        let used = citing.clone().flat_map(|test| &test.fakes).filter(|name| !is_sign_in(name));
        let fakes = used.chain(&requirement.services);
        Self {
            requirement,
            passed: passed(citing.clone()),
            tests: citing.count(),
            fakes: fakes.map(String::as_str).collect(),
        }
    }
}

impl<'a> FeatureStatus<'a> {
    /// Nothing in an app that is not verified is called verified.
    pub fn of(feature: &'a Feature, all: &[Coverage<'_>], app_is_verified: bool) -> Self {
        let own = || all.iter().filter(|row| feature.requirements.contains(&row.requirement.id));
        let status = if feature.requirements.is_empty() {
            "left for later"
        } else if own().any(|row| row.passed < row.tests) {
            "failing"
        } else if own().all(|row| row.tests == 0) {
            "not tested"
        } else if own().any(|row| row.tests == 0) {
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
        let rows: Vec<_> = requirements.iter().map(|r| Coverage::of(r, &tests.each_ref(), &services)).collect();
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
