//! The final check as a repository's own records describe it, which needs no run behind it.

use crate::records::Checkout;
use crate::stack::{Stack, for_slice, globs};
use crate::wire::test_order::Goal;
use crate::wire::{MustPass, TestOrder};

/// State kept in a process passes every test until a second copy of the app runs.
pub const INSTANCES: u32 = 2;

impl Checkout {
    /// Test files that a person added beside the frozen ones. They run too, and must pass.
    pub fn own_tests(&self, stack: &Stack) -> Vec<String> {
        let test_files = globs(&[for_slice(&stack.manifest.tests.file, "*")]).unwrap_or_default();
        let added = self.source.paths().filter(|path| !self.ledger.frozen_tests.contains_key(*path));
        added.filter(|path| test_files.is_match(path)).map(str::to_owned).collect()
    }

    pub fn whole_check(&self, stack: &Stack) -> TestOrder {
        let (pack, slices) = (&stack.manifest, &self.plan.outline.slices);
        let test_files = globs(&[for_slice(&pack.tests.file, "*")]).unwrap_or_default();
        let written = self.source.paths().filter(|path| test_files.is_match(path) && !pack.is_rendered_test(path));
        let is_before_restart =
            |file: &String| !pack.restart_tests().contains(file) && !pack.upgrade_tests().contains(file);
        let goal = MustPass {
            required: self.ledger.test_ids().filter(|id| is_before_restart(&id.file)).collect(),
            required_files: self.own_tests(stack),
            instances: INSTANCES,
            exercised_operations: slices.iter().flat_map(|slice| slice.ids()).cloned().collect(),
            restart_operations: slices.iter().flat_map(|slice| slice.endpoints.keys()).cloned().collect(),
            waived: self.ledger.waivers.iter().map(|waiver| waiver.subject.clone()).collect(),
            ..MustPass::default()
        };
        TestOrder {
            files: written.map(str::to_owned).chain(pack.rendered_tests().cloned()).collect(),
            env: self.plan.outline.test_settings(),
            with_pages: self.plan.outline.pages().next().is_some(),
            goal: Some(Goal::MustPass(goal)),
        }
    }
}
