//! Adds to a check's failures those that only the app's records can show.

use std::collections::BTreeSet;

use factory_common::Digest;
use factory_common::job::tools;
use factory_common::program::Fatal;
use factory_common::records::Checkout;
use factory_common::wire::{Evidence, Failure, MustPass, TestResult, TestStatus, ToolResult, Waiver};
use serde::Serialize;

use super::edits::{Edits, dependency_files};
use super::refreeze::Accepted;
use crate::checkout::App;
use crate::work_tree::LeftOut;

#[derive(Serialize)]
pub struct Verdict {
    pub passed: bool,
    pub name: String,
    pub digest: Digest,
    pub tree: Standing,
    pub failures: Vec<Failure>,
    pub waivers: Vec<Waiver>,
    pub refrozen: BTreeSet<String>,
    /// What `--refreeze` has just written.
    pub accepted: Option<Accepted>,
    pub edits: Edits,
    pub left_out: Vec<LeftOut>,
    pub checks: Vec<ToolResult>,
    pub tests: Vec<TestResult>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    AsVerified,
    Changed,
    NeverVerified,
}

impl Verdict {
    pub fn text(&self) -> String {
        super::text::of(self)
    }

    pub fn of(app: &App, evidence: Evidence, checked: Vec<Failure>) -> Result<Self, Fatal> {
        let Checkout { ledger, plan, source, .. } = &app.checkout;
        let mut failures: Vec<Failure> = frozen_failures(&app.checkout).collect();
        failures.extend(checked.into_iter().map(|failure| explained(app, failure)));
        let edits = Edits::of(app).map_err(Fatal::bad_input)?;
        // When no test ran, the failure that stopped them says it all.
        if failures.is_empty() || !evidence.tests.is_empty() {
            failures.extend(unproven(&app.checkout, &evidence.tests, &failures));
            let silent = edits.own_tests.iter().filter(|file| evidence.tests.iter().all(|test| test.file != **file));
            failures.extend(silent.map(|file| Failure::new("no-tests", file, "It holds no test, or did not load.")));
        }
        Ok(Self {
            passed: failures.is_empty(),
            name: plan.outline.name.clone(),
            digest: source.digest(),
            tree: match ledger.verified {
                Some(_) if app.is_as_verified() => Standing::AsVerified,
                Some(_) => Standing::Changed,
                None => Standing::NeverVerified,
            },
            failures,
            waivers: ledger.waivers.clone(),
            refrozen: ledger.refrozen.clone(),
            accepted: None,
            edits,
            left_out: app.left_out.clone(),
            checks: evidence.tools,
            tests: evidence.tests,
        })
    }
}

fn frozen_failures(checkout: &Checkout) -> impl Iterator<Item = Failure> {
    checkout.edited_tests().into_iter().map(|path| {
        let rule = if checkout.source.get(path).is_some() { "frozen-test-edited" } else { "frozen-test-deleted" };
        Failure::new(rule, path, "Restore it or, if you meant the change, accept it with --refreeze.")
    })
}

/// An installer's own complaint is about the network, which is not the cause.
fn explained(app: &App, failure: Failure) -> Failure {
    let files = if failure.subject == tools::DEPENDENCIES { dependency_files(app) } else { Vec::new() };
    if files.is_empty() {
        return failure;
    }
    let detail = format!(
        "The sandbox has no network, and holds only the packages of this version of the pack {}.\n\
         A dependency that was added or upgraded cannot be installed there, so nothing was tested.\n\
         Undo that change, or run the tests outside the sandbox:\n  {}\nThe installer said:\n{}",
        app.stack.manifest.name, app.stack.manifest.commands.reproduce, failure.detail
    );
    Failure::new("dependencies-changed", files.join(", "), detail)
}

/// The requirements that no test bears out, unless a failure already says why.
fn unproven(Checkout { ledger, plan, .. }: &Checkout, tests: &[TestResult], failures: &[Failure]) -> Vec<Failure> {
    let goal = MustPass { waived: ledger.waivers.iter().map(|w| w.subject.clone()).collect(), ..MustPass::default() };
    let failing: BTreeSet<&String> = failures.iter().map(|failure| &failure.subject).collect();
    let counts = |test: &&TestResult| {
        test.status() == TestStatus::Passed || goal.waives(&test.id()) || failing.contains(&test.id().to_string())
    };
    let cited: BTreeSet<&str> = tests.iter().filter(counts).flat_map(TestResult::cited_requirements).collect();
    let untested = plan.outline.requirements().filter(|one| !one.untestable && !cited.contains(one.id.as_str()));
    untested
        .map(|one| Failure::new("requirement-untested", &one.id, format!("No passing test cites it: {}", one.text)))
        .collect()
}
