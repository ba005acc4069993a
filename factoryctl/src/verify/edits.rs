//! How a folder differs from what Factory wrote, apart from its frozen tests.

use std::collections::BTreeSet;

use factory_common::Digest;
use factory_common::records::Checkout;
use factory_common::stack::{StackError, expand};
use serde::Serialize;

use crate::checkout::App;

#[derive(Serialize)]
pub struct Edits {
    /// Settings, platform code and what comes from the plan. An edit here can weaken a check.
    pub rendered: Vec<String>,
    pub code: Vec<String>,
    pub added: Vec<String>,
    /// Added test files that ran, and those that did not.
    pub own_tests: Vec<String>,
    pub tests_not_run: Vec<String>,
}

impl Edits {
    pub fn of(App { checkout, stack, modes, .. }: &App) -> Result<Self, StackError> {
        let (Checkout { ledger, plan, source, .. }, pack) = (checkout, &stack.manifest);
        let stubs = plan.outline.slices.iter().filter_map(|s| Some(expand(&pack.layout(s.side())?.stubs, s)));
        let (skeleton, stubs): (_, BTreeSet<String>) = (stack.render(plan)?, stubs.flatten().collect());
        let is_frozen = |path: &str| ledger.frozen_tests.contains_key(path);

        let edited = ledger.written.iter().filter(|(path, digest)| source.get(path).map(Digest::of) != Some(**digest));
        let edited = edited.map(|(path, _)| path.clone()).filter(|path| !is_frozen(path) && !stack.is_private(path));
        let (rendered, code) = edited.partition(|path| skeleton.get(path).is_some() && !stubs.contains(path));

        let (own_tests, named_as_tests) = (checkout.own_tests(stack), stack.named_as_tests());
        let all = source.paths().map(str::to_owned).chain(modes.links.keys().cloned());
        let new =
            all.filter(|path| !ledger.written.contains_key(path) && !is_frozen(path) && !own_tests.contains(path));
        let (tests_not_run, added) = new.partition(|path| named_as_tests.is_match(path));
        Ok(Self { rendered, code, added, own_tests, tests_not_run })
    }
}

/// The app's manifests and lockfiles that are not those from which the sandbox's packages were installed.
pub fn dependency_files(App { checkout, stack, .. }: &App) -> Vec<String> {
    let installed_from = stack.image_context().below("skeleton");
    let differing = installed_from.iter().filter(|(path, content)| checkout.source.get(path.as_str()) != Some(content));
    differing.map(|(path, _)| path.to_string()).collect()
}
