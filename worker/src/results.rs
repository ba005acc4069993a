//! Reads a test run's JUnit file, which gives the verdicts, and its trace, which says what each test
//! called and why it failed.

use std::collections::HashMap;

use factory_common::wire::{TestResult, TestStatus};
use serde::Deserialize;

const MAX_FAILURE_CHARS: usize = 5_000;

#[derive(Default, Deserialize)]
struct Trace {
    #[serde(default)]
    file: Option<String>,
    test: String,
    operations: Vec<String>,
    #[serde(default)]
    fakes: Vec<String>,
    failure: Option<String>,
}

/// A file that is missing or damaged gives no results, and the verdict refuses that.
pub fn parse(junit: &str, trace: &str) -> Vec<TestResult> {
    let traces = trace.lines().filter_map(|line| serde_json::from_str::<Trace>(line).ok());
    let traces: HashMap<_, _> = traces.map(|trace| ((trace.file.clone(), trace.test.clone()), trace)).collect();
    let Ok(document) = roxmltree::Document::parse(junit) else { return Vec::new() };

    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let mut results: Vec<_> = cases
        .map(|case| {
            let name = case.attribute("name").unwrap_or_default().to_owned();
            let file = case.ancestors().find_map(|node| node.attribute("file")).unwrap_or_default();
            let file = file.trim_start_matches("./").to_owned();
            let child = |tag| case.children().find(|node| node.has_tag_name(tag));
            let problem = child("failure").or_else(|| child("error"));
            let status = match (problem, child("skipped")) {
                (Some(_), _) => TestStatus::Failed,
                (None, Some(_)) => TestStatus::Skipped,
                (None, None) => TestStatus::Passed,
            };
            let trace = [Some(file.clone()), None].into_iter().find_map(|file| traces.get(&(file, name.clone())));
            let failure = problem.and_then(|problem| {
                let traced = trace.and_then(|trace| trace.failure.as_deref());
                traced.or(problem.attribute("message")).or(problem.text()).or(problem.attribute("type"))
            });
            TestResult {
                operations: trace.map(|trace| trace.operations.clone()).unwrap_or_default(),
                fakes: trace.map(|trace| trace.fakes.clone()).unwrap_or_default(),
                failure: failure.unwrap_or_default().chars().take(MAX_FAILURE_CHARS).collect(),
                status: status.into(),
                file,
                name,
            }
        })
        .collect();
    // Concurrent tests finish in any order; prompts and reports should not.
    results.sort_by_key(TestResult::id);
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn junit_gives_the_verdict_and_the_trace_gives_the_story() {
        let junit = r#"<testsuites><testsuite file="./t.ts"><testcase name="c"><skipped/></testcase>
            <testcase name="b &amp; b"><failure type="AssertionError"/></testcase><testcase name="a"/></testsuite></testsuites>"#;
        let trace = "{\"test\":\"b & b\",\"operations\":[\"login\"],\"failure\":\"expected 200\"}\nnot json";
        let results = parse(junit, trace);
        let seen: Vec<_> = results.iter().map(|r| (r.id().to_string(), r.status(), r.failure.as_str())).collect();
        assert_eq!(
            seen,
            [
                ("t.ts > a".to_owned(), TestStatus::Passed, ""),
                ("t.ts > b & b".to_owned(), TestStatus::Failed, "expected 200"),
                ("t.ts > c".to_owned(), TestStatus::Skipped, ""),
            ]
        );
        assert_eq!(results[1].operations, ["login"]);
        assert_eq!(parse("<testsuites><testcase name=\"cut off", trace), []);
    }
}
