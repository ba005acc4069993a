//! A run that changes an app which exists. It starts from the repository's own files and records.

mod briefing;
mod checks;
mod commission;
mod hand_edits;
mod impact;
mod keep;
mod merge;
mod patch;
mod prd_diff;
mod respecify;
mod revise;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Context;
use factory_common::plan::{Migration, Plan, Slice};
use factory_common::program::Fatal;
use factory_common::records::Checkout;
use factory_common::stack::{Stack, code_globs};
use factory_common::{Digest, Tree, wire};
use heck::ToKebabCase;
pub use keep::{keep, why_retirable};
pub use merge::Fate;
pub use respecify::respecify;
pub use revise::revise;
use serde::{Deserialize, Serialize};

use crate::schedule::Record;
use crate::store::Blobs;

const MAX_SLUG_BYTES: usize = 50;

#[derive(Clone)]
pub struct Change {
    /// The app as the change found it.
    pub old: Checkout,
    originals: Tree,
    pub about: About,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct About {
    pub commit: String,
    pub folder: String,
    pub withheld: Vec<String>,
    pub prd_lines: usize,
    /// The paths of each slice's code, as opposed to what is rendered beside it.
    pub code: BTreeMap<String, Vec<String>>,
    /// What people wrote in code and tests that a model may now edit, by path.
    pub hand_lines: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredChange {
    files: Digest,
    originals: Digest,
    about: About,
}

impl Change {
    pub fn admit(sent: wire::Change, stack: &Stack) -> Result<Self, Fatal> {
        let wire::Change { files, originals, commit, folder, withheld, prd_lines } = sent;
        let tree = |files: Option<wire::Tree>| Tree::try_from(files).map_err(Fatal::bad_input);
        let refuse = |why: String| Fatal::BadInput(format!("the app cannot be changed: {why}"));
        let (old, originals) = (Checkout::of(&tree(files)?).map_err(|why| refuse(why.to_string()))?, tree(originals)?);
        if ![40, 64].contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(refuse("its commit is not a full id".to_owned()));
        }
        if old.ledger.stack != stack.manifest.name {
            return Err(refuse(format!("it was built with {}, not {}", old.ledger.stack, stack.manifest.name)));
        }
        let was_sent = |path: &&str| !withheld.iter().any(|other| other == path);
        let edited = Vec::from_iter(old.edited_tests().into_iter().filter(was_sent)).join(", ");
        if !edited.is_empty() {
            return Err(refuse(format!(
                "frozen tests were edited ({edited}); restore them, or accept the edits with `factoryctl verify --refreeze`"
            )));
        }

        let (rendered, mut code) = (stack.render(&old.plan).map_err(|why| refuse(why.to_string()))?, BTreeMap::new());
        for slice in &old.plan.outline.slices {
            let (owned, stubs) = code_globs(&stack.manifest, slice).map_err(|why| refuse(why.to_string()))?;
            let is_code = |path: &&str| stubs.is_match(path) || (owned.is_match(path) && rendered.get(path).is_none());
            code.insert(slice.name.clone(), Vec::from_iter(old.source.paths().filter(is_code).map(str::to_owned)));
        }
        let tests = old.ledger.tests.keys().filter(|file| !stack.manifest.is_rendered_test(file));
        let editable = code.values().flatten().chain(tests.filter(|file| old.ledger.written.contains_key(*file)));
        let hand_lines = hand_edits::lines_by_path(&old, &originals, editable, stack);
        let about = About { commit, folder, withheld, prd_lines: prd_lines as usize, code, hand_lines };
        Ok(Self { old, originals, about })
    }

    /// A new run's record, as that of this change.
    pub fn opened(&self, record: Record) -> Record {
        let ledger = &self.old.ledger;
        Record {
            name: format!("{}, change {}", self.old.plan.outline.name, self.number()),
            stack_reason: "the app is built with it".to_owned(),
            is_change: true,
            earlier_findings: ledger.last_finding,
            waivers: ledger.waivers.clone(),
            ..record
        }
    }

    pub async fn save(&self, blobs: &Blobs) -> anyhow::Result<StoredChange> {
        let files = blobs.put_tree(&self.old.source.clone().overlaid(&self.old.records)).await?;
        Ok(StoredChange { files, originals: blobs.put_tree(&self.originals).await?, about: self.about.clone() })
    }

    pub async fn load(blobs: &Blobs, StoredChange { files, originals, about }: StoredChange) -> anyhow::Result<Self> {
        let (files, originals) = tokio::try_join!(blobs.tree(files), blobs.tree(originals))?;
        Ok(Self { old: Checkout::of(&files)?, originals, about })
    }

    /// As much of a slice's old code as still has a place in it.
    pub fn code_of(&self, slice: &Slice, stack: &Stack) -> anyhow::Result<Tree> {
        let (owned, _) = code_globs(&stack.manifest, slice)?;
        let old = self.about.code.get(&slice.name).context("the slice is new")?;
        Ok(self.old.source.filtered(|path| owned.is_match(path) && old.iter().any(|own| own == path)))
    }

    /// The test files that examiners wrote, each with what stands for `{slice}` in its name.
    pub fn test_files<'a>(&'a self, stack: &'a Stack) -> impl Iterator<Item = (String, &'a str)> {
        let written = self.old.ledger.written.keys().filter(|path| self.old.source.get(path).is_some());
        let written = written.filter(|path| !stack.manifest.is_rendered_test(path));
        written.filter_map(|path| Some((stack.manifest.tests.part_of(path)?, path.as_str())))
    }

    /// What people wrote in some files, unless the planner has said why the change must alter it.
    pub fn guarded_lines(&self, plan: &Plan, is_included: impl Fn(&str) -> bool) -> Vec<String> {
        let guarded = self.about.hand_lines.iter().filter(|(path, _)| is_included(path) && !plan.overrides(path));
        guarded.flat_map(|(_, lines)| lines).cloned().collect()
    }

    /// Whether a person has touched what the sandbox's packages were installed from. If not, any difference
    /// is this version of Factory's, and the change brings the app up to it.
    pub fn has_own_dependencies(&self, stack: &Stack) -> bool {
        let installed_from = stack.image_context().below("skeleton");
        self.old.edited_files().any(|(path, _)| installed_from.get(path).is_some())
    }

    /// The migration that this change adds, if it adds one.
    pub fn migration<'a>(&self, plan: &'a Plan) -> Option<&'a Migration> {
        plan.migrations.get(self.old.plan.migrations.len())
    }

    /// Appends a migration if what is stored has changed, or a data step is asked for, and there is none yet.
    pub fn append_migration(&self, plan: &mut Plan, data_step: Option<String>) {
        let before = self.old.plan.outline.stored_entities();
        if self.migration(plan).is_none() && (data_step.is_some() || before != plan.outline.stored_entities()) {
            plan.migrations.push(Migration { name: self.slug(plan), data_step, before });
        }
    }

    pub fn number(&self) -> usize {
        self.old.ledger.changes.len() + 1
    }

    /// The change's title, fit for the name of a branch or a file.
    pub fn slug(&self, plan: &Plan) -> String {
        let title = plan.revision.as_ref().map_or("", |revision| &revision.title);
        let whole = title
            .to_lowercase()
            .replace(['\'', '’'], "")
            .replace(|c: char| !c.is_ascii_alphanumeric(), " ")
            .to_kebab_case()
            + "-";
        match whole[..whole.len().min(MAX_SLUG_BYTES)].rsplit_once('-') {
            Some((words, _)) if !words.is_empty() => words.to_owned(),
            _ => format!("change-{}", self.number()),
        }
    }
}
