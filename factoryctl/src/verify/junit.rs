//! A verdict as JUnit XML, which has a failed case exactly when the verdict has a failure.

use std::collections::BTreeMap;
use std::time::Duration;

use factory_common::records::Ledger;
use factory_common::wire::{Failure, TestStatus};
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::verdict::Verdict;

pub fn of(verdict: &Verdict, ledger: &Ledger) -> Result<String, SerializeError> {
    let mut failures: BTreeMap<&str, &Failure> = verdict.failures.iter().map(|one| (&*one.subject, one)).collect();
    let mut suites = BTreeMap::<&str, Vec<TestCase>>::new();
    let mut add = |suite, name: &str, status, millis: Option<u64>| {
        let mut case = TestCase::new(name, status);
        case.set_classname(suite).time = millis.map(Duration::from_millis);
        suites.entry(suite).or_default().push(case);
    };
    // What is red and yet no failure was waived.
    let mut status = |subject: &str, is_green: bool| match failures.remove(subject) {
        Some(failure) => failed(failure),
        None if is_green => TestCaseStatus::success(),
        None => TestCaseStatus::skipped(),
    };
    for path in ledger.frozen_tests.keys() {
        add("frozen files", path, status(path, true), None);
    }
    // A test runner is red whenever a test is, and the tests speak for themselves.
    let has_failed = |name: &String| verdict.failures.iter().any(|failure| failure.subject == *name);
    for check in verdict.checks.iter().filter(|check| check.is_green() || has_failed(&check.name)) {
        add("checks", &check.name, status(&check.name, check.is_green()), Some(check.millis));
    }
    for test in &verdict.tests {
        add(&test.file, &test.name, status(&test.id().to_string(), test.status() == TestStatus::Passed), None);
    }
    for (subject, failure) in failures {
        add(&failure.rule, subject, failed(failure), None);
    }

    let mut report = Report::new(&verdict.name);
    for (name, cases) in suites {
        let mut suite = TestSuite::new(name);
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    // The library drops control characters, but not these two, which XML forbids as well.
    Ok(report.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

fn failed(Failure { rule, detail, .. }: &Failure) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_type(rule).set_message(detail.trim().lines().next().unwrap_or(rule)).set_description(detail);
    status
}
