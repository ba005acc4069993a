//! The upgrade trial: the old version of an app writes data, and the new one must take it over.

use crate::Tree;
use crate::job::{Job, tools};
use crate::stack::{Manifest, StackError, for_slice};
use crate::verdict::{run_failure, test_failures, tool_failure};
use crate::whole_check::INSTANCES;
use crate::wire::test_order::Goal;
use crate::wire::{self, Evidence, Failure, MustPass, TestOrder, TestResult, TestStatus, ToolResult};

#[derive(Clone)]
pub struct Previous {
    files: Tree,
    tests: TestOrder,
}

impl TryFrom<wire::Previous> for Previous {
    type Error = StackError;

    fn try_from(previous: wire::Previous) -> Result<Self, StackError> {
        Ok(Self { files: previous.files.try_into()?, tests: previous.tests.unwrap_or_default() })
    }
}

impl Job {
    /// The old version, if this job must take over its data.
    fn predecessor(&self) -> Option<&Previous> {
        let can = self.stack.manifest.migrations.is_some() && !matches!(self.goal(), Some(Goal::MustFail(_)));
        self.previous.as_ref().filter(|_| can)
    }

    pub fn upgrade_tests(&self) -> &[String] {
        self.predecessor().map_or(&[], |_| self.stack.manifest.upgrade_tests())
    }

    pub fn is_upgrade_test(&self, test: &TestResult) -> bool {
        self.upgrade_tests().contains(&test.file)
    }

    pub(crate) fn upgrade_command(&self, tool: &str) -> Option<&str> {
        let manifest = self.predecessor().map(|_| &self.stack.manifest)?;
        Some(match tool {
            tools::OLD_START | tools::UPGRADE => &manifest.api.as_ref()?.start,
            tools::OLD_TESTS | tools::TESTS_AFTER_UPGRADE => &manifest.tests.run,
            tools::OLD_ROWS => &manifest.migrations.as_ref()?.save_rows,
            _ => return None,
        })
    }

    /// The two halves of the trial, as jobs that run an API alone: the old version's, then that of `tree`.
    pub fn upgrade_halves(&self, tree: &Tree) -> Option<[Self; 2]> {
        let (old, manifest) = (self.predecessor()?, &self.stack.manifest);
        let api = manifest.api.as_ref()?;
        let is_of_the_api = |file: &&String| {
            let part = manifest.tests.part_of(file);
            let slice = part.as_deref().and_then(|part| part.split('.').next());
            let has_code = |slice| api.stubs.iter().any(|stub| old.files.get(&for_slice(stub, slice)).is_some());
            api.rendered_tests.contains(file) || slice.is_some_and(has_code)
        };
        let half = |base: &Tree, files: Vec<String>, order: &TestOrder| {
            let goal = Some(Goal::MustPass(MustPass { instances: INSTANCES, ..MustPass::default() }));
            let mut job = self.clone();
            job.tests = Some(TestOrder { files, env: order.env.clone(), with_pages: false, goal });
            (job.base, job.fresh) = (base.clone(), false);
            job
        };
        Some([
            half(&old.files, old.tests.files.iter().filter(is_of_the_api).cloned().collect(), &old.tests),
            half(tree, self.upgrade_tests().to_vec(), self.tests.as_ref().unwrap_or(&old.tests)),
        ])
    }
}

/// The old version's tests are there only to write data, so it does not matter whether they passed.
pub(crate) fn failures(job: &Job, evidence: &Evidence) -> Vec<Failure> {
    if job.predecessor().is_none() {
        return Vec::new();
    }
    let explained = |tool, cause: &str| {
        let failure = tool_failure(evidence, tool, ToolResult::is_green)?;
        Some(Failure { detail: format!("{cause}\n{}", failure.detail), ..failure })
    };
    let ran: Vec<_> = results(job, evidence).filter(|test| test.status() != TestStatus::Skipped).collect();
    let waived = match job.goal() {
        Some(Goal::MustPass(goal)) => goal.waived.clone(),
        _ => Vec::new(),
    };
    explained(tools::OLD_START, "The app as it was before this change does not start, so it could write no data.")
        .or_else(|| explained(tools::OLD_ROWS, "What the app stored before this change could not be read."))
        .or_else(|| explained(tools::UPGRADE, "The app does not start on the data that its last version wrote."))
        .or_else(|| run_failure(evidence, &[], tools::TESTS_AFTER_UPGRADE, &ran))
        .map_or_else(|| test_failures(&MustPass { waived, ..MustPass::default() }, &[], &ran), |failure| vec![failure])
}

fn results<'a>(job: &'a Job, evidence: &'a Evidence) -> impl Iterator<Item = &'a TestResult> {
    evidence.tests.iter().filter(|test| job.is_upgrade_test(test))
}

/// What the trial had no data to try, in the words of the tests that it skipped for that reason.
pub fn unproven<'a>(pack: &'a Manifest, evidence: &'a Evidence) -> impl Iterator<Item = &'a str> {
    let trial = evidence.tests.iter().filter(|test| pack.upgrade_tests().contains(&test.file));
    let skipped = trial.filter(|test| test.status() == TestStatus::Skipped);
    skipped.map(|test| test.name.split_once("] ").map_or(&*test.name, |(_, words)| words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stack::Stack;

    #[test]
    fn every_step_of_the_trial_must_be_there_and_green() {
        let migrates = |stack: &Stack| stack.manifest.migrations.is_some();
        let stack = Stack::built_in_names().iter().map(|name| Stack::built_in(name).unwrap()).find(migrates).unwrap();
        let (stack, previous) = (Some((&stack.files).into()), Some(wire::Previous::default()));
        let job = Job::parse(String::new(), wire::Job { stack, previous, ..Default::default() }).unwrap();
        let tool = |name: &str| ToolResult { name: name.to_owned(), exit_code: Some(0), ..Default::default() };
        let file = job.upgrade_tests()[0].clone();
        let passed = TestResult { file, name: "keeps".into(), status: TestStatus::Passed.into(), ..Default::default() };
        let green = Evidence { tools: tools::OF_UPGRADE.map(tool).into(), tests: vec![passed], ..Default::default() };
        let verdict = |spoil: &dyn Fn(&mut Evidence)| {
            let mut evidence = green.clone();
            spoil(&mut evidence);
            Failure::headline(&failures(&job, &evidence))
        };
        assert_eq!(verdict(&|_| {}), "");
        assert_eq!(verdict(&|evidence| evidence.tools[1].exit_code = Some(1)), "");
        assert!(verdict(&|evidence| evidence.tools.clear()).starts_with("check-missing: old-start"));
        assert!(
            verdict(&|evidence| evidence.tools[3].exit_code = Some(1)).starts_with("check-failed: upgrade: The app")
        );
        assert!(verdict(&|evidence| evidence.tests[0].set_status(TestStatus::Failed)).starts_with("test-failed"));
        assert!(verdict(&|evidence| evidence.tests[0].set_status(TestStatus::Skipped)).starts_with("no-tests"));
    }
}
