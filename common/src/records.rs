//! What an app's repository keeps under `.factory/`, so that any machine can verify or change it.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::stack::Extras;
use crate::tree::TreeError;
use crate::wire::{TestId, TestResult, Waiver};
use crate::{Digest, Tree};

/// Everything outside this folder is the app's source.
pub const FOLDER: &str = ".factory";
pub const LEDGER: &str = ".factory/app.json";
pub const PLAN: &str = ".factory/plan.json";
pub const PRD: &str = ".factory/prd.md";
pub const TASTE: &str = ".factory/taste.md";
pub const MOCKUPS: &str = ".factory/mockups";
/// Holds Factory's own version of each file that it merged with a person's edits, for the next merge.
pub const ORIGINALS: &str = ".factory/originals";
/// From here on, paths are under [`FOLDER`].
pub const SCREENSHOTS: &str = "screenshots";
pub const COLLECTION: &str = "hoppscotch.json";
pub const COLLECTION_ENVIRONMENT: &str = "hoppscotch.env.json";
/// These tell of the latest run alone, so a change replaces them.
pub const OF_LATEST_RUN: [&str; 4] = ["evidence", SCREENSHOTS, COLLECTION, COLLECTION_ENVIRONMENT];

/// Raising it needs a migration.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    #[error("it is not an app that Factory built, since it has no {0}")]
    Missing(&'static str),
    #[error("its {0} is damaged: {1}")]
    Damaged(&'static str, serde_json::Error),
    #[error("its {LEDGER} has format {0}, and this version reads format {FORMAT}; upgrade Factory")]
    Format(serde_json::Value),
}

/// What Factory wrote and proved, by which a person's edits are told from its own work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub format: u32,
    pub stack: String,
    /// What is rendered beside the app, and again by each change.
    #[serde(default)]
    pub extras: Extras,
    /// The `prd.md` that the app was built from, which a person may have edited since.
    pub prd: Option<Digest>,
    /// How many of the lines of `prd.md` are the PRD's own. The rest are changes that were asked for in words.
    pub prd_lines: usize,
    /// The title of each change since the first build.
    pub changes: Vec<String>,
    /// The highest numbers ever given. None is given twice, since tests and people cite them.
    pub last_requirement: u32,
    pub last_finding: u32,
    /// The source that passed the final check. `None` if the app was delivered unverified.
    pub verified: Option<Digest>,
    pub waivers: Vec<Waiver>,
    /// The names of the tests that must pass, by file.
    pub tests: BTreeMap<String, Vec<String>>,
    /// The tests and all that they run on.
    pub frozen_tests: BTreeMap<String, Digest>,
    /// Frozen files that a person edited and froze again.
    pub refrozen: BTreeSet<String>,
    /// Each file as Factory last wrote it, before any merge with a person's edits.
    pub written: BTreeMap<String, Digest>,
    /// Lines that a person wrote in files that Factory has written since.
    pub hand_lines: BTreeMap<String, Vec<String>>,
}

impl Ledger {
    pub fn test_ids(&self) -> impl Iterator<Item = TestId> {
        self.tests
            .iter()
            .flat_map(|(file, names)| names.iter().map(|name| TestId { file: file.clone(), name: name.clone() }))
    }

    pub fn set_tests<'a>(&mut self, results: impl IntoIterator<Item = &'a TestResult>) {
        self.tests.clear();
        results.into_iter().for_each(|test| self.tests.entry(test.file.clone()).or_default().push(test.name.clone()));
    }
}

/// An app as its repository holds it, with whatever people have done to it.
#[derive(Clone)]
pub struct Checkout {
    pub ledger: Ledger,
    pub plan: Plan,
    pub source: Tree,
    pub records: Tree,
}

impl Checkout {
    pub fn of(files: &Tree) -> Result<Self, RecordsError> {
        let format = read::<serde_json::Value>(files, LEDGER)?["format"].take();
        if format != FORMAT {
            return Err(RecordsError::Format(format));
        }
        let (ledger, plan) = (read(files, LEDGER)?, read(files, PLAN)?);
        Ok(Self { ledger, plan, source: source_of(files), records: files.filtered(is_record) })
    }

    pub fn prd(&self) -> String {
        self.records.text(PRD).unwrap_or_default().into_owned()
    }

    /// The files that Factory wrote and a person has changed.
    pub fn edited_files(&self) -> impl Iterator<Item = (&str, Digest)> {
        let written = self.ledger.written.iter().map(|(path, digest)| (path.as_str(), *digest));
        written.filter(|(path, digest)| self.source.get(path).is_some_and(|now| Digest::of(now) != *digest))
    }

    /// The frozen files that have been changed or deleted.
    pub fn edited_tests(&self) -> Vec<&str> {
        let frozen = self.ledger.frozen_tests.iter();
        frozen
            .filter(|(path, digest)| self.source.get(path).map(Digest::of) != Some(**digest))
            .map(|(p, _)| &**p)
            .collect()
    }
}

fn read<T: DeserializeOwned>(files: &Tree, path: &'static str) -> Result<T, RecordsError> {
    let text = files.text(path).ok_or(RecordsError::Missing(path))?;
    serde_json::from_str(&text).map_err(|cause| RecordsError::Damaged(path, cause))
}

pub fn is_record(path: &str) -> bool {
    path.split('/').next() == Some(FOLDER)
}

/// Whether a check may leave a file at this path under [`FOLDER`].
pub fn is_exhibit(path: &str) -> bool {
    match path.split_once('/') {
        Some((folder, name)) => folder == SCREENSHOTS && name.ends_with(".png") && !name.contains('/'),
        None => [COLLECTION, COLLECTION_ENVIRONMENT].contains(&path),
    }
}

/// A check's exhibits, by their paths from the app's root.
pub fn placed(exhibits: &Tree) -> Result<Tree, TreeError> {
    let mut tree = Tree::default();
    exhibits.iter().try_for_each(|(path, content)| tree.add(format!("{FOLDER}/{path}"), content))?;
    Ok(tree)
}

pub fn source_of(files: &Tree) -> Tree {
    files.filtered(|path| !is_record(path))
}

/// A record's text, which people read in diffs.
pub fn to_json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|text| text + "\n")
}
