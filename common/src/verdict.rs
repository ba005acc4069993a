//! Reads evidence and says what stands between a job and green. The fix loop and the gate both use
//! this, so a model is told exactly what would be refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::job::{Job, tools};
use crate::wire::test_order::Goal;
use crate::wire::{Evidence, Failure, MustFail, MustPass, TestId, TestResult, TestStatus, ToolResult};
use crate::{Tree, kept_lines};

static ELISION: LazyLock<Regex> = LazyLock::new(|| {
    let unchanged = r"(the )?(rest|remainder) of (the )?(code|file|class|implementation|tests|methods)\b";
    let existing = r"(existing|previous|other|remaining) (code|methods|tests|implementation)( (goes )?here| unchanged|\s*\.\.\.|\s*$)";
    Regex::new(&format!(
        r"(?im)^\s*(//|#|/\*)\s*((\.\.\.|…)\s*$|(\.\.\.|…)?\s*({unchanged}|{existing})|(?-i:TODO|FIXME):).*"
    ))
    .expect("the pattern is valid")
});

/// A comment that stands in for code, if `source` has one.
pub fn elision(source: &str) -> Option<&str> {
    ELISION.find(source).map(|found| found.as_str().trim())
}

/// Empty means green.
pub fn failures(job: &Job, files: &Tree, evidence: &Evidence) -> Vec<Failure> {
    let failures = failures_before_upgrade(job, files, evidence);
    if failures.is_empty() { crate::upgrade::failures(job, evidence) } else { failures }
}

/// Only a tree that has none is worth an upgrade trial.
pub fn failures_before_upgrade(job: &Job, files: &Tree, evidence: &Evidence) -> Vec<Failure> {
    let mut failures = if job.tiers.is_empty() { Vec::new() } else { source_failures(job, files) };
    if let Some(failure) = tool_failure(evidence, tools::DEPENDENCIES, ToolResult::is_green) {
        failures.push(failure);
        return failures;
    }
    let is_good = |result: &ToolResult| result.is_green() || job.excuses(&result.log, files);
    failures.extend(job.checks().filter_map(|check| tool_failure(evidence, &check.name, is_good)));
    let Some(goal) = job.goal() else { return failures };

    let manifest = &job.stack.manifest;
    let tests = evidence.tests.iter().filter(|test| !job.is_upgrade_test(test));
    let (after_restart, before): (Vec<_>, Vec<_>) =
        tests.partition(|test| manifest.restart_tests().contains(&test.file));
    failures.extend(tool_failure(evidence, tools::CONDUCT, ToolResult::is_green));
    failures.extend(match (run_failure(evidence, &job.starts(), tools::TESTS, &before), goal) {
        (Some(failure), _) => vec![failure],
        (None, Goal::MustFail(goal)) => {
            let unheeded = goal.changed_requirements.iter().filter(|_| *files == job.starting_files());
            let unheeded = unheeded.map(|id| Failure::new("change-untested", id, "it changed, and no test did"));
            unheeded.chain(new_test_failures(goal, files, &before)).collect()
        }
        (None, Goal::MustPass(goal)) => {
            let written = before.iter().filter(|test| !manifest.is_rendered_test(&test.file));
            let called: BTreeSet<&String> = written.flat_map(|test| &test.operations).collect();
            let idle = goal.exercised_operations.iter().filter(|id| !called.contains(id));
            let mut failed = test_failures(goal, &goal.required, &before);
            failed.retain(|failure| !awaits_pages(job, failure));
            // A red test stops early, so what it did not reach says nothing.
            let all_ran_through =
                before.iter().all(|test| test.status() == TestStatus::Passed || goal.waives(&test.id()));
            let idle = idle
                .filter(|_| all_ran_through)
                .map(|id| Failure::new("operation-not-exercised", id, "no acceptance test reaches it"));
            failed.into_iter().chain(idle).collect()
        }
    });
    if let (Goal::MustPass(goal), true) = (goal, failures.is_empty() && job.restarts()) {
        let concerns_job =
            |test: &&TestResult| test.operations.first().is_none_or(|id| goal.restart_operations.contains(id));
        failures = match run_failure(evidence, &[tools::RESTART], tools::TESTS_AFTER_RESTART, &after_restart) {
            Some(failure) => vec![failure],
            None => test_failures(goal, &[], &after_restart.into_iter().filter(concerns_job).collect::<Vec<_>>()),
        };
    }
    if let (Goal::MustPass(goal), true) = (goal, failures.is_empty() && *files == job.starting_files()) {
        let is_waived = |failure: &&Failure| {
            evidence.tests.iter().any(|test| test.id().to_string() == failure.subject && goal.waives(&test.id()))
        };
        let note = "This failed earlier and passed just now, on the same code. Look for a race, or for something left to chance.";
        let unanswered = goal.unanswered.iter().filter(|failure| !is_waived(failure));
        failures.extend(
            unanswered.map(|failure| Failure { detail: format!("{}\n{note}", failure.detail), ..failure.clone() }),
        );
    }
    failures
}

/// A freeze runs the pages' rendered tests only to learn their names: nothing is served for them to pass on.
fn awaits_pages(job: &Job, failure: &Failure) -> bool {
    let mut files = job.stack.manifest.pages.iter().flat_map(|pages| &pages.rendered_tests);
    !job.serves_pages()
        && failure.rule == "test-failed"
        && files.any(|file| failure.subject.starts_with(&format!("{file} > ")))
}

pub(crate) fn tool_failure(evidence: &Evidence, name: &str, good: impl Fn(&ToolResult) -> bool) -> Option<Failure> {
    match evidence.tools.iter().find(|tool| tool.name == name) {
        None => Some(Failure::new("check-missing", name, "this check did not run")),
        Some(result) => (!good(result)).then(|| Failure::new("check-failed", name, &result.log)),
    }
}

/// Why the results of starting the app and running some tests cannot be read at all, if they cannot.
pub(crate) fn run_failure(
    evidence: &Evidence,
    starts: &[&str],
    runner: &str,
    results: &[&TestResult],
) -> Option<Failure> {
    // A runner that exits red with no red test has crashed, or met an error outside any test.
    let any_red = results.iter().any(|test| test.status() == TestStatus::Failed);
    starts
        .iter()
        .find_map(|start| tool_failure(evidence, start, ToolResult::is_green))
        .or_else(|| {
            tool_failure(evidence, runner, |result| result.is_green() || (result.exit_code.is_some() && any_red))
        })
        .or_else(|| results.is_empty().then(|| Failure::new("no-tests", runner, "no test ran")))
}

fn source_failures(job: &Job, files: &Tree) -> Vec<Failure> {
    let lost = kept_lines::lost(&job.kept_lines, files).join("\n");
    let detail = format!("{lost}\n\nThose lines must stay, though you may move them or add to them.");
    let mut failures = Vec::from_iter((!lost.is_empty()).then(|| Failure::new("lines-lost", "your files", detail)));
    for (path, source) in files.texts() {
        let source = job.without_kept_lines(&source);
        let forbidden = job.stack.forbidden_in(path, &source);
        failures.extend(forbidden.map(|(text, why)| Failure::new("forbidden-text", path, format!("`{text}`: {why}"))));
        failures
            .extend(elision(&source).map(|text| Failure::new("placeholder", path, format!("`{text}` is not code"))));
    }
    failures
}

impl MustPass {
    /// By its name, or because it was written for findings that have all been waived.
    pub fn waives(&self, test: &TestId) -> bool {
        let mut findings = test.citations().filter(|id| id.starts_with('F')).peekable();
        self.waived.contains(&test.name)
            || (findings.peek().is_some() && findings.all(|id| self.waived.iter().any(|w| w == id)))
    }

    /// The results that count towards it.
    pub fn judged<'a>(&'a self, job: &'a Job, evidence: &'a Evidence) -> impl Iterator<Item = &'a TestResult> {
        let after_restart = |test: &TestResult| job.stack.manifest.restart_tests().contains(&test.file);
        let tests = evidence.tests.iter().filter(|test| !job.is_upgrade_test(test));
        tests.filter(move |test| self.required.is_empty() || self.required.contains(&test.id()) || after_restart(test))
    }

    /// Whether a red test met an operation that this tree does not have yet.
    pub fn defers(&self, test: &TestResult) -> bool {
        test.status() == TestStatus::Failed && test.operations.iter().any(|id| self.stubbed_operations.contains(id))
    }
}

impl std::fmt::Display for TestId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} > {}", self.file, self.name)
    }
}

/// With nothing `required`, every result is.
pub(crate) fn test_failures(goal: &MustPass, required: &[TestId], results: &[&TestResult]) -> Vec<Failure> {
    let mut by_id: BTreeMap<TestId, Vec<&TestResult>> = BTreeMap::new();
    for result in results {
        by_id.entry(result.id()).or_default().push(result);
    }
    let found = by_id.keys().filter(|id| required.is_empty() || goal.required_files.contains(&id.file));
    let required: BTreeSet<&TestId> = required.iter().chain(found).collect();
    let judge = |id: &TestId| {
        let Some(results) = by_id.get(id) else { return Some(Failure::new("test-missing", id, "it did not run")) };
        results.iter().find_map(|result| match result.status() {
            TestStatus::Skipped => Some(Failure::new("test-skipped", id, "every test must run")),
            TestStatus::Failed if !goal.defers(result) => Some(Failure::new("test-failed", id, &result.failure)),
            TestStatus::Failed | TestStatus::Passed => None,
        })
    };
    required.into_iter().filter(|id| !goal.waives(id)).filter_map(judge).collect()
}

fn new_test_failures(goal: &MustFail, files: &Tree, results: &[&TestResult]) -> Vec<Failure> {
    let (mut failures, mut seen) = (Vec::new(), BTreeSet::new());
    let citable: Vec<&str> = goal.requirements.iter().chain(&goal.optional_requirements).map(String::as_str).collect();
    for test in results {
        // It may be one that a person wrote and froze, who need not follow the rules for models.
        let is_old = goal.keep.contains(&test.id());
        let mut refuse = |rule, detail: &str| failures.push(Failure::new(rule, test.id(), detail));
        match test.status() {
            TestStatus::Failed => {}
            TestStatus::Skipped => refuse("test-skipped", "every test must run"),
            TestStatus::Passed => {
                refuse("test-proves-nothing", "it passes against a server that answers 501 to everything")
            }
        }
        if !seen.insert(test.id()) {
            refuse("test-name-repeated", "each test needs a name of its own");
        }
        let cites_well =
            test.cited_requirements().next().is_some() && test.cited_requirements().all(|id| citable.contains(&id));
        if !cites_well && !is_old {
            refuse("test-cites-no-requirement", &format!("cite one or more of {}", citable.join(" ")));
        }
    }

    let dropped = goal.keep.iter().filter(|id| !seen.contains(id));
    failures.extend(dropped.map(|id| Failure::new("test-dropped", id, "it is frozen, and must stay under this name")));
    let cited: BTreeSet<&str> = results.iter().flat_map(|test| test.cited_requirements()).collect();
    let untested = goal.requirements.iter().filter(|id| !cited.contains(id.as_str()));
    failures.extend(untested.map(|id| Failure::new("requirement-untested", id, "no test cites it")));
    let source: String = files.texts().map(|(_, text)| text).collect();
    let words: BTreeSet<&str> = source.split(|c: char| !c.is_alphanumeric()).collect();
    let uncalled = goal.operations.iter().filter(|id| !words.contains(id.as_str()));
    failures.extend(uncalled.map(|id| Failure::new("operation-untested", id, "no test calls it")));
    failures
}

#[cfg(test)]
mod tests {
    use super::elision;

    #[test]
    fn comments_that_stand_in_for_code_are_found() {
        for line in [
            "// ...",
            "  // ... rest of the code unchanged",
            "# existing code here",
            "/* ... other methods ... */",
            "// TODO: finish",
        ] {
            assert!(elision(&format!("a();\n{line}\nb();")).is_some(), "{line}");
        }
        for line in [
            "// Todo: a thing to do.",
            "// Other tests share this database.",
            "const rest = [...all];",
            "// The rest of the day is free.",
        ] {
            assert_eq!(elision(line), None);
        }
    }
}
