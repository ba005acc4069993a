//! Reads an app from a person's folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use factory_common::Tree;
use factory_common::job::Job;
use factory_common::program::{self, Fatal};
use factory_common::records::{self, Checkout, Ledger};
use factory_common::stack::Stack;
use factory_common::tree::Modes;
use factory_common::wire::{self, TestOrder};

use crate::git;
use crate::work_tree::{LeftOut, WorkTree};

/// An app as it stands in its folder, uncommitted edits and all.
pub struct App {
    pub checkout: Checkout,
    pub stack: Stack,
    pub modes: Modes,
    pub left_out: Vec<LeftOut>,
}

impl App {
    pub fn open(folder: &Path, pack: Option<String>) -> Result<Self, Fatal> {
        let refuse = |why: &dyn Display| Fatal::BadInput(format!("cannot use {}: {why}", folder.display()));
        let root = root_of(folder)?;
        let records = Tree::read_files(&root, [records::LEDGER, records::PLAN].map(PathBuf::from).into_iter());
        let checkout = Checkout::of(&records.map_err(|cause| refuse(&cause))?).map_err(|cause| refuse(&cause))?;
        let stack = pack_of(&checkout.ledger, pack)?;
        git::version()?;
        let WorkTree { source, modes, left_out } =
            WorkTree::read(&root, &checkout.ledger.written).map_err(|cause| refuse(&cause))?;
        Ok(Self { checkout: Checkout { source, ..checkout }, stack, modes, left_out })
    }

    /// Whether it is the tree that passed Factory's final check.
    pub fn is_as_verified(&self) -> bool {
        self.checkout.ledger.verified == Some(self.checkout.source.digest()) && self.modes.links.is_empty()
    }

    pub fn job(&self, tests: TestOrder) -> Result<Job, Fatal> {
        let job = wire::Job { stack: Some((&self.stack.files).into()), tests: Some(tests), ..Default::default() };
        let mut job = Job::parse(String::new(), job).map_err(Fatal::bad_input)?;
        (job.base, job.modes) = (self.checkout.source.clone(), self.modes.clone());
        Ok(job)
    }
}

/// The app that a folder is, or is inside.
pub fn root_of(folder: &Path) -> Result<PathBuf, Fatal> {
    let refuse = |why: &dyn Display| Fatal::BadInput(format!("cannot use {}: {why}", folder.display()));
    let whole = folder.canonicalize().map_err(|cause| refuse(&cause))?;
    let root = whole.ancestors().find(|folder| folder.join(records::LEDGER).is_file());
    root.map(Path::to_owned).ok_or_else(|| refuse(&records::RecordsError::Missing(records::LEDGER)))
}

pub fn save_ledger(root: &Path, ledger: &Ledger) -> Result<(), Fatal> {
    let path = root.join(records::LEDGER);
    let save = || {
        let permissions = path.metadata()?.permissions();
        program::write_whole(&path, records::to_json(ledger)?)?;
        std::fs::set_permissions(&path, permissions)
    };
    save().map_err(|cause| crate::delivery::unwritable(&path, cause))
}

/// A pack's Dockerfile runs with a network, so one is never taken from the app's own folder.
pub fn pack_of(ledger: &Ledger, named: Option<String>) -> Result<Stack, Fatal> {
    match named {
        Some(named) => Stack::find(&named).map_err(Fatal::bad_input),
        None => Stack::built_in(&ledger.stack).map_err(|_| {
            Fatal::BadInput(format!("this app was built with the pack {}; give its folder with --stack", ledger.stack))
        }),
    }
}
