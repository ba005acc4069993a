//! Lays a new rendering of the plan over a repository that people have edited. Their work is merged
//! with it or reported, and never overwritten.

use std::collections::{BTreeMap, BTreeSet};

use diffy::{ConflictStyle, MergeOptions};
use factory_common::plan::Plan;
use factory_common::stack::{Stack, code_globs};
use factory_common::wire::Failure;
use factory_common::{Digest, Tree, WorkspacePath};
use serde::Serialize;

use super::Change;

const LINES_OF_A_CONFLICT: usize = 40;

pub struct Merged {
    /// All of the app but its slices' code and their tests. Each slice is a stub.
    pub skeleton: Tree,
    /// What became of each file that both a person and the change altered.
    pub fates: BTreeMap<String, Fate>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind", content = "detail")]
pub enum Fate {
    Merged,
    /// The person deleted it, or made it something that Factory cannot read.
    LeftAlone,
    /// Factory no longer writes it, and the person's version stays.
    Orphaned,
    /// The person's version stays, without the change. This shows where they collide.
    Conflict(String),
}

impl Merged {
    /// A page of prose can wait for a person. Without any other file's update the change cannot be built.
    pub fn obstacles(&self) -> Vec<Failure> {
        let conflicts = self.fates.iter().filter(|(path, _)| !path.ends_with(".md"));
        let conflicts = conflicts.filter_map(|(path, fate)| match fate {
            Fate::Conflict(shown) => Some((path, shown)),
            _ => None,
        });
        let way_out = "Your edit collides with the change. Revert it in a commit, make the change, then redo it.";
        conflicts.map(|(path, shown)| Failure::new("edit-conflicts", path, format!("{way_out}\n{shown}"))).collect()
    }
}

impl Change {
    pub fn merge(&self, rendered: &Tree, plan: &Plan, stack: &Stack) -> anyhow::Result<Merged> {
        let (head, written) = (&self.old.source, &self.old.ledger.written);
        let mut merged = Merged { skeleton: Tree::default(), fates: BTreeMap::new() };

        // What the slices' own tasks carry is no part of the skeleton.
        let (mut carried, mut stubs) = (BTreeSet::new(), BTreeSet::new());
        for slice in plan.outline.slices.iter().filter(|slice| self.about.code.contains_key(&slice.name)) {
            carried.extend(self.code_of(slice, stack)?.paths().map(str::to_owned));
            let (_, own_stubs) = code_globs(&stack.manifest, slice)?;
            stubs.extend(rendered.paths().filter(|path| own_stubs.is_match(path)));
        }
        let is_still_tested =
            |part: &str| part.split('.').next().is_some_and(|name| plan.outline.slice(name).is_some());
        carried
            .extend(self.test_files(stack).filter(|(part, _)| is_still_tested(part)).map(|(_, path)| path.to_owned()));

        for path in BTreeSet::from_iter(rendered.paths().chain(head.paths())) {
            let (theirs, new, last_written) = (head.get(path), rendered.get(path), written.get(path).copied());
            let is_withheld = self.about.withheld.iter().any(|other| other == path);
            let is_edited = theirs.map(Digest::of) != last_written || self.about.hand_lines.contains_key(path);
            let (content, fate) = match (theirs, new) {
                _ if carried.contains(path) => (new.filter(|_| stubs.contains(path)).map(Vec::from), None),
                (Some(theirs), _) if stack.is_append_only(path) => (Some(theirs.into()), None),
                _ if !is_edited && !is_withheld => (new.map(Vec::from), None),
                _ if new.map(Digest::of) == last_written || new == theirs => (theirs.map(Vec::from), None),
                (None, _) => (None, Some(Fate::LeftAlone)),
                (Some(theirs), None) => (Some(theirs.into()), Some(Fate::Orphaned)),
                (Some(theirs), Some(new)) => match three_way(self.originals.get(path), theirs, new) {
                    Ok(both) => (Some(both), Some(Fate::Merged)),
                    Err(shown) => (Some(theirs.into()), Some(Fate::Conflict(shown))),
                },
            };
            if let Some(content) = content {
                merged.skeleton.insert(WorkspacePath::new(path)?, content);
            }
            merged.fates.extend(fate.map(|fate| (path.to_owned(), fate)));
        }
        Ok(merged)
    }
}

fn three_way(original: Option<&[u8]>, theirs: &[u8], new: &[u8]) -> Result<Vec<u8>, String> {
    let Some(original) = original else {
        return Err(
            "History has no version of it by Factory to merge from. In a shallow clone, run `git fetch --unshallow`."
                .to_owned(),
        );
    };
    MergeOptions::new().set_conflict_style(ConflictStyle::Merge).merge_bytes(original, theirs, new).map_err(|marked| {
        let marked = String::from_utf8_lossy(&marked);
        let mut lines = Vec::from_iter(marked.lines().skip_while(|line| !line.starts_with("<<<<<<<")));
        let end = lines.iter().position(|line| line.starts_with(">>>>>>>")).map_or(lines.len(), |at| at + 1);
        lines.truncate(end.min(LINES_OF_A_CONFLICT));
        lines.join("\n").replace("<<<<<<< ours", "<<<<<<< yours").replace(">>>>>>> theirs", ">>>>>>> the change's")
    })
}
