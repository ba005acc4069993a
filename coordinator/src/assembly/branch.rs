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
        let surviving = change.about.hand_lines.iter().map(|(path, lines)| {
            (path.clone(), kept_lines::surviving(lines, &self.source.filtered(|other| other == path)))
        });
        let title = self.plan.revision.iter().map(|revision| revision.title.clone());
        Ledger {
            prd_lines: change.about.prd_lines,
            changes: old.changes.iter().cloned().chain(title).collect(),
            last_requirement: ledger.last_requirement.max(old.last_requirement),
            refrozen: old.refrozen.iter().filter(|path| self.source.get(path).is_some()).cloned().collect(),
            written: super::ledger::digests(&self.written),
            hand_lines: surviving.filter(|(_, lines)| !lines.is_empty()).collect(),
            ..ledger
        }
    }
}
