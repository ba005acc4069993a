//! A verdict as a person reads it: the failures, then what to bear in mind, then the result.

use std::fmt::Display;

use factory_common::program::printable;
use factory_common::records::LEDGER;
use factory_common::wire::{Failure, TestStatus};

use super::verdict::{Standing, Verdict};

const MAX_DETAIL_LINES: usize = 30;
const MAX_LISTED: usize = 20;

pub fn of(verdict: &Verdict) -> String {
    let Verdict { edits, waivers, tests, failures, .. } = verdict;
    let mut lines: Vec<String> = failures.iter().flat_map(failure).collect();
    lines.extend(list("Left out of the sandbox", &verdict.left_out));
    lines.extend(list("Edited code", &edits.code));
    lines.extend(list("Edited settings and rendered files, which can weaken a check", &edits.rendered));
    lines.extend(list("Added files", &edits.added));
    lines.extend(list("Added tests, which must pass too", &edits.own_tests));
    lines.extend(list("Added tests that were not run, being links or away from the frozen ones", &edits.tests_not_run));
    lines.extend(list("Tests that a person has changed and refrozen", &verdict.refrozen));
    if let Some(accepted) = &verdict.accepted {
        lines.extend(list("Tests that are no longer required", &accepted.dropped_tests));
        lines.push(format!("The tests are frozen as they are now. Commit {LEDGER} with them."));
    }
    lines.extend(waivers.iter().map(|w| printable(&format!("Waived by {}: {} ({})", w.by, w.subject, w.reason))));

    let result = match (verdict.passed, waivers.is_empty()) {
        (true, true) => "PASSED",
        (true, false) => "PASSED WITH WAIVERS",
        (false, _) => "FAILED",
    };
    let green = tests.iter().filter(|test| test.status() == TestStatus::Passed).count();
    let problems = match failures.len() {
        0 => String::new(),
        1 => "1 problem; ".to_owned(),
        count => format!("{count} problems; "),
    };
    lines.push(printable(&format!("{result}: {} ({problems}{green} of {} tests passed)", verdict.name, tests.len())));
    let tree = match verdict.tree {
        Standing::AsVerified => "This is the tree that Factory verified.",
        Standing::Changed => "This is not the tree that Factory verified: it has changed since.",
        Standing::NeverVerified => "Factory delivered this app UNVERIFIED. See .factory/report.md for open findings.",
    };
    lines.push(tree.to_owned());
    lines.join("\n")
}

fn failure(Failure { rule, subject, detail }: &Failure) -> Vec<String> {
    // A diff of expected and actual values needs its indentation.
    let indented = |line: &str| " ".repeat(line.len() - line.trim_start_matches(' ').len()) + &printable(line);
    let detail = detail.lines().filter(|line| !line.trim().is_empty()).map(indented);
    [vec![printable(&format!("{rule}: {subject}"))], first(MAX_DETAIL_LINES, detail), vec![String::new()]].concat()
}

fn list(title: &str, items: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    let shown = first(MAX_LISTED, items.into_iter().map(|item| printable(&item.to_string())));
    if shown.is_empty() { shown } else { [vec![format!("{title}:")], shown].concat() }
}

fn first(most: usize, mut lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown: Vec<String> = lines.by_ref().take(most).map(|line| format!("  {line}")).collect();
    let rest = lines.count();
    shown.extend((rest > 0).then(|| format!("  … and {rest} more, which --json gives")));
    shown
}
