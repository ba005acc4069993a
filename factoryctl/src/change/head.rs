//! An app as its repository's HEAD has it, less all that may not leave this machine.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use factory_common::program::Fatal;
use factory_common::records::{self, Checkout};
use factory_common::stack::Stack;
use factory_common::{Digest, Tree, WorkspacePath, wire};

use crate::checkout::App;
use crate::repository::{Export, Repository};

const MAX_UNCOMMITTED_SHOWN: usize = 5;

pub struct Head {
    /// Its PRD is the one that it was built from.
    pub app: Checkout,
    pub stack: Stack,
    /// With any edit that a person has made to it since.
    pub saved_prd: String,
    pub sent: wire::Change,
}

impl Head {
    pub fn read(folder: &Path, pack: Option<String>) -> Result<Self, Fatal> {
        let refuse = |why: &dyn Display| Fatal::BadInput(format!("cannot change {}: {why}", folder.display()));
        let (failed, repository) = (|cause: io::Error| refuse(&cause), Repository(folder));
        crate::git::version()?;
        let (commit, uncommitted) = (repository.head().map_err(failed)?, repository.uncommitted(".").map_err(failed)?);
        if !uncommitted.is_empty() {
            let paths =
                Vec::from_iter(uncommitted.lines().filter_map(|line| line.get(3..)).take(MAX_UNCOMMITTED_SHOWN));
            return Err(refuse(&format_args!(
                "it has uncommitted changes ({}); commit or stash them",
                paths.join(", ")
            )));
        }
        let export = repository.export(&commit).map_err(failed)?;
        if !export.folder.join(records::LEDGER).is_file() {
            return Err(refuse(&format_args!(
                "HEAD does not have {}; commit it, with `git add -f` if need be",
                records::FOLDER
            )));
        }
        let app = App::open(&export.folder, pack)?;
        Self::gather(app, &export, &repository, commit).map_err(failed)
    }

    fn gather(app: App, export: &Export, repository: &Repository<'_>, commit: String) -> io::Result<Self> {
        let App { checkout: mut app, stack, modes, left_out } = app;
        let is_ignored = |path: &str| export.ignored.iter().any(|other| other == path);
        // Links, and names that a model could not be trusted to write, do not cross the wire.
        let stays = |path: &str| {
            WorkspacePath::new(path).is_err() || (is_ignored(path) && !app.ledger.written.contains_key(path))
        };
        let mut withheld = Vec::from_iter(app.source.paths().filter(|path| stays(path)).map(str::to_owned));
        withheld.extend(left_out.into_iter().map(|left_out| left_out.path).chain(modes.links.into_keys()));
        withheld.extend(export.filtered.iter().filter(|path| !records::is_record(path)).cloned());
        app.source = app.source.filtered(|path| !stays(path));

        let merged = Tree::read(&export.folder.join(records::ORIGINALS)).unwrap_or_default();
        let needed = [records::LEDGER, records::PLAN, records::PRD, records::TASTE].map(PathBuf::from).into_iter();
        let needed = needed.chain(merged.paths().map(|path| Path::new(records::ORIGINALS).join(path)));
        app.records = Tree::read_files(&export.folder, needed)?;
        let saved_prd = app.prd();
        if let Some(digest) = app.ledger.prd.filter(|digest| *digest != Digest::of(&saved_prd)) {
            let lost = || {
                io::Error::other(format!("{} has been edited, and history does not have it as it was", records::PRD))
            };
            app.records
                .add(records::PRD, repository.version_of(records::PRD, digest, &commit)?.ok_or_else(lost)?)
                .map_err(io::Error::other)?;
        }

        let mut originals = Tree::default();
        for (path, digest) in app.edited_files() {
            let version = match merged.get(path).filter(|content| Digest::of(content) == digest) {
                Some(content) => Some(content.to_vec()),
                None => repository.version_of(path, digest, &commit)?,
            };
            version.map(|content| originals.add(path, content)).transpose().map_err(io::Error::other)?;
        }
        let (files, originals) = (Some((&app.source.clone().overlaid(&app.records)).into()), Some((&originals).into()));
        let sent = wire::Change { files, originals, commit, folder: repository.prefix()?, withheld, prd_lines: 0 };
        Ok(Self { app, stack, saved_prd, sent })
    }
}
