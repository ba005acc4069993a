//! What happened in each round of a task, for people to read. The gate reads none of it.

use std::collections::{BTreeMap, BTreeSet};

use diffy::DiffOptions;
use factory_common::wire::{self, Evidence, Failure};
use factory_common::{Digest, Tree};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::gateway::Call;
use crate::schedule::Task;
use crate::store::Blobs;

/// The blobs of a [`wire::Snapshot`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    round: u32,
    before: Digest,
    after: Digest,
    check: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub failures: Vec<Failure>,
    /// `None` if the reply was not applied, or changed nothing.
    pub evidence: Option<Evidence>,
}

/// Round 0 is the check of a task's starting files, and any diagnosis.
#[derive(Default)]
pub struct Round {
    /// With its prompt.
    pub call: Option<(Call, String)>,
    pub work: Option<Work>,
}

pub struct Work {
    pub before: Tree,
    pub after: Tree,
    pub check: Check,
}

impl Snapshot {
    pub async fn keep(blobs: &Blobs, sent: wire::Snapshot) -> anyhow::Result<Self> {
        let wire::Snapshot { round, before, after, failures, evidence } = sent;
        let (before, after, check) = (before.try_into()?, after.try_into()?, Check { failures, evidence });
        let (before, after, check) =
            tokio::try_join!(blobs.put_tree(&before), blobs.put_tree(&after), blobs.put_json(&check))?;
        Ok(Self { round, before, after, check })
    }
}

/// Those of the task's last attempt, which went through the replies of any earlier one again.
pub async fn of(blobs: &Blobs, task: &Task, calls: &[Call]) -> anyhow::Result<BTreeMap<u32, Round>> {
    let (name, mut rounds) = (task.name(), BTreeMap::<u32, Round>::new());
    for call in calls.iter().filter(|call| call.task == name) {
        rounds.entry(call.round).or_default().call = Some((call.clone(), prompt_of(blobs, call).await?));
    }
    for Snapshot { round, before, after, check } in &task.course.snapshots {
        let (before, after, check) = tokio::try_join!(blobs.tree(*before), blobs.tree(*after), blobs.json(*check))?;
        rounds.entry(*round).or_default().work.get_or_insert(Work { before, after, check });
    }
    Ok(rounds)
}

pub async fn prompt_of(blobs: &Blobs, call: &Call) -> anyhow::Result<String> {
    let parts: Vec<String> = try_join_all(call.prompt.iter().map(|part| blobs.json(*part))).await?;
    Ok(parts.join("\n"))
}

impl Work {
    /// A unified diff of each file that the round changed, by its path.
    pub fn diffs(&self) -> BTreeMap<&str, String> {
        let paths = BTreeSet::from_iter(self.before.paths().chain(self.after.paths()));
        let diff = |path| {
            let [old, new] = [&self.before, &self.after].map(|files| files.text(path));
            let name =
                |side, text: &Option<_>| text.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"));
            let mut options = DiffOptions::new();
            options.set_original_filename(name("a", &old)).set_modified_filename(name("b", &new));
            (path, options.create_patch(&old.unwrap_or_default(), &new.unwrap_or_default()).to_string())
        };
        paths.into_iter().filter(|path| self.before.get(path) != self.after.get(path)).map(diff).collect()
    }
}
