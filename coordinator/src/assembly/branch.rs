//! A change's result: the app's source as it now is, and the records that the next change starts from.

use std::collections::BTreeMap;

use anyhow::Context;
use factory_common::plan::Plan;
use factory_common::records::{self, Ledger};
use factory_common::stack::{Stack, for_slice};
use factory_common::{Tree, kept_lines};

use crate::change::{Change, Fate};
use crate::schedule::{Run, Task};
use crate::store::Blobs;
use crate::workflow::Situation;

pub struct Branch {
    pub plan: Plan,
    pub source: Tree,
    pub fates: BTreeMap<String, Fate>,
    /// Each file that Factory has a version of, without what a person's edits added in a merge.
    written: Tree,
}

impl Branch {
    /// `None` until the new plan has been rendered. A slice that is not verified has its best attempt.
    pub async fn of(blobs: &Blobs, run: &Run, change: &Change, stack: &Stack) -> anyhow::Result<Option<Self>> {
        let situation = Situation::of(run);
        let Some(freeze) = situation.freeze.and_then(Task::outcome) else { return Ok(None) };
        let (rendered, plan) = freeze.files.zip(freeze.plan).context("the freeze left nothing")?;
        let (rendered, plan): (Tree, Plan) = tokio::try_join!(blobs.tree(rendered), blobs.json(plan))?;

        let mut slices = Tree::default();
        for standing in &situation.slices {
            let old =
                Vec::from_iter(standing.old_tests().iter().map(|old| for_slice(&stack.manifest.tests.file, &old.file)));
            slices = slices.overlaid(&change.old.source.filtered(|path| old.iter().any(|own| own == path)));
            for digest in standing.tests.values().copied().chain(standing.code).filter_map(Task::files) {
                slices = slices.overlaid(&blobs.tree(digest).await?);
            }
        }
        let merged = change.merge(&rendered, &plan, stack)?;
        let past_migrations =
            change.old.source.filtered(|path| stack.is_append_only(path) && rendered.get(path).is_some());
        let written = rendered.overlaid(&past_migrations).overlaid(&slices);
        Ok(Some(Self { plan, source: merged.skeleton.overlaid(&slices), fates: merged.fates, written }))
    }

    /// The app's old records, less those that this change replaces, and Factory's version of what it merged.
    pub fn records(&self, change: &Change) -> anyhow::Result<Tree> {
        let mut kept = change.old.records.filtered(|path| !path.starts_with(&format!("{}/", records::ORIGINALS)));
        for (path, ours) in self.written.iter() {
            if self.source.get(path.as_str()).is_some_and(|theirs| theirs != ours) {
                kept.add(format!("{}/{path}", records::ORIGINALS), ours)?;
            }
        }
        Ok(kept)
    }

    /// `ledger` is what a first build would have noted of the same source.
    pub fn continued(&self, mut ledger: Ledger, change: &Change) -> Ledger {
        let old = &change.old.ledger;
        ledger.frozen_tests.retain(|path, _| self.written.get(path).is_some() || old.frozen_tests.contains_key(path));
        let unseen = old.frozen_tests.iter().filter(|(path, _)| change.about.withheld.contains(path));
        ledger.frozen_tests.extend(unseen.map(|(path, digest)| (path.clone(), *digest)));
        ledger.tests.retain(|file, _| ledger.frozen_tests.contains_key(file));
        let mut written = super::ledger::digests(&self.written);
        // Code that was only carried along is no more Factory's than it was.
        for path in change.about.code.values().flatten().filter(|path| !self.is_changed(path, change)) {
            written.remove(path);
            written.extend(old.written.get(path).map(|digest| (path.clone(), *digest)));
        }
        let title = self.plan.revision.iter().map(|revision| revision.title.clone());
        Ledger {
            prd_lines: change.about.prd_lines,
            changes: old.changes.iter().cloned().chain(title).collect(),
            last_requirement: ledger.last_requirement.max(old.last_requirement),
            refrozen: old.refrozen.iter().filter(|path| self.source.get(path).is_some()).cloned().collect(),
            written,
            hand_lines: self.hand_lines(change),
            ..ledger
        }
    }

    pub fn is_changed(&self, path: &str, change: &Change) -> bool {
        self.source.get(path) != change.old.source.get(path)
    }

    /// The lines that people wrote, by the file that has each now.
    fn hand_lines(&self, change: &Change) -> BTreeMap<String, Vec<String>> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (origin, lines) in &change.about.hand_lines {
            let (mut left, changed) =
                (lines.clone(), self.written.paths().filter(|path| self.is_changed(path, change)));
            for path in [origin.as_str()].into_iter().chain(changed) {
                let found = kept_lines::surviving(&left, &self.source.filtered(|other| other == path));
                left.retain(|line| !found.contains(line));
                found.into_iter().for_each(|line| by_path.entry(path.to_owned()).or_default().push(line));
            }
        }
        by_path
    }
}
