//! The final check as a repository's own records describe it, which needs no run behind it.

use globset::GlobSet;

use crate::records::Checkout;
use crate::stack::{Stack, globs};
use crate::wire::test_order::Goal;
use crate::wire::{MustPass, TestOrder};

/// State kept in a process passes every test until a second copy of the app runs.
pub const INSTANCES: u32 = 2;

impl Stack {
    /// Matches the files, in any folder, that are named as this pack names a slice's tests.
    pub fn named_as_tests(&self) -> GlobSet {
        let pattern = self.manifest.tests.file.replace("{slice}", "*").replace("{slice_snake}", "*");
        globs(&[format!("**/{}", pattern.rsplit('/').next().unwrap_or_default())]).unwrap_or_default()
    }
}

impl Checkout {
    /// Every test file but the pack's own.
    fn written_tests(&self, stack: &Stack) -> impl Iterator<Item = String> {
        let named_as_tests = stack.named_as_tests();
        let tests = self.source.paths().filter(move |path| stack.is_private(path) && named_as_tests.is_match(path));
        tests.filter(|path| !stack.manifest.is_rendered_test(path)).map(str::to_owned)
    }

    /// Test files that a person added. They run too, and must pass.
    pub fn own_tests(&self, stack: &Stack) -> Vec<String> {
        self.written_tests(stack).filter(|path| !self.ledger.written.contains_key(path)).collect()
    }

    pub fn whole_check(&self, stack: &Stack) -> TestOrder {
        let (pack, slices) = (&stack.manifest, &self.plan.outline.slices);
        let is_before_restart =
            |file: &String| !pack.restart_tests().contains(file) && !pack.upgrade_tests().contains(file);
        let files: Vec<String> = self.written_tests(stack).chain(pack.rendered_tests().cloned()).collect();
        let goal = MustPass {
            required: self.ledger.test_ids().filter(|id| is_before_restart(&id.file)).collect(),
            // The ledger of an app that never passed may list only some of its tests.
            required_files: files.clone(),
            instances: INSTANCES,
            exercised_operations: slices.iter().flat_map(|slice| slice.ids()).cloned().collect(),
            restart_operations: slices.iter().flat_map(|slice| slice.endpoints.keys()).cloned().collect(),
            waived: self.ledger.waivers.iter().map(|waiver| waiver.subject.clone()).collect(),
            ..MustPass::default()
        };
        TestOrder {
            files,
            env: self.plan.outline.test_settings(),
            with_pages: self.plan.outline.pages().next().is_some(),
            goal: Some(Goal::MustPass(goal)),
        }
    }
}
