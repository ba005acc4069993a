//! `--refreeze`: a person accepts their own edits to the tests.

use std::collections::BTreeSet;
use std::path::Path;

use factory_common::Digest;
use factory_common::program::Fatal;
use factory_common::records::Ledger;
use factory_common::wire::TestId;
use serde::Serialize;

use super::verdict::Verdict;
use crate::checkout::{App, save_ledger};

#[derive(Serialize)]
pub struct Accepted {
    /// Edited, deleted or added.
    pub files: Vec<String>,
    /// Those that had to pass and are gone.
    pub dropped_tests: Vec<String>,
}

/// Freezes the tests as they are now, in memory, and requires whichever they hold. Gives the ledger as it was.
pub fn thaw(App { checkout, stack, .. }: &mut App) -> Ledger {
    let before = checkout.ledger.clone();
    // What a file manager or an editor leaves behind will not be in a clone.
    let is_litter =
        |path: &str| path.rsplit('/').next().is_some_and(|name| name.starts_with('.') || name.ends_with('~'));
    let tests = checkout
        .source
        .filtered(|path| before.frozen_tests.contains_key(path) || (stack.is_private(path) && !is_litter(path)));
    checkout.ledger.frozen_tests =
        tests.iter().map(|(path, content)| (path.to_string(), Digest::of(content))).collect();
    checkout.ledger.tests.clear();
    before
}

/// Writes the new ledger if the verdict is a pass and there is something to accept.
pub fn finish(folder: &Path, before: Ledger, thawed: &Ledger, verdict: &mut Verdict) -> Result<(), Fatal> {
    if !verdict.passed {
        return Ok(());
    }
    let mut after = thawed.clone();
    after.set_tests(&verdict.tests);
    let paths: BTreeSet<&String> = before.frozen_tests.keys().chain(thawed.frozen_tests.keys()).collect();
    let differing = paths.into_iter().filter(|path| before.frozen_tests.get(*path) != after.frozen_tests.get(*path));
    let files: Vec<String> = differing.cloned().collect();
    let kept: BTreeSet<TestId> = after.test_ids().collect();
    if files.is_empty() && kept == before.test_ids().collect() {
        return Ok(());
    }
    after.refrozen.extend(files.iter().cloned());

    save_ledger(folder, &after)?;
    let dropped_tests = before.test_ids().filter(|id| !kept.contains(id)).map(|id| id.to_string()).collect();
    (verdict.refrozen, verdict.accepted) = (after.refrozen, Some(Accepted { files, dropped_tests }));
    Ok(())
}
