//! Writes a run's repository and recording on the user's machine, as the user, and over nothing.

use std::path::{Path, PathBuf};
use std::{fs, io};

use factory_common::Tree;
use factory_common::program::Fatal;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::extras::dev_settings;
use crate::repository::{Branch, Repository};
use crate::{git, plan};

const STAGING_PREFIX: &str = ".factory-partial-";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Destination {
    pub output: Option<PathBuf>,
    pub record: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    pub export: Option<PathBuf>,
    /// A file, unlike the others.
    pub plan: Option<PathBuf>,
    /// The refs of the repository that was last delivered to `output`. While nobody has touched that
    /// repository, a resumed run may bring it up to date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivered_refs: Option<String>,
    /// `output` is the app that the run changes, and gets a branch.
    #[serde(default)]
    pub is_change: bool,
    pub branch: Option<Branch>,
}

impl Destination {
    /// Absolute, so that a run can be resumed from another folder.
    pub fn new(output: Option<PathBuf>, record: Option<PathBuf>, transcript: Option<PathBuf>) -> Result<Self, Fatal> {
        let (output, record, transcript) = (absolute(output)?, absolute(record)?, absolute(transcript)?);
        Self { output, record, transcript, ..Self::default() }.if_apart()
    }

    pub fn with_export(self, folder: Option<PathBuf>) -> Result<Self, Fatal> {
        Self { export: absolute(folder)?, ..self }.if_apart()
    }

    pub fn with_plan(self, file: Option<PathBuf>) -> Result<Self, Fatal> {
        Ok(Self { plan: file.map(std::path::absolute).transpose().map_err(Fatal::bad_input)?, ..self })
    }

    fn if_apart(self) -> Result<Self, Fatal> {
        if self.folders().any(|folder| self.folders().filter(|other| other.starts_with(folder)).count() > 1) {
            return Err(Fatal::bad_input("the folders to write to must be apart from each other"));
        }
        Ok(self)
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.output, &self.record, &self.transcript, &self.export].into_iter().flatten()
    }

    fn holds_own_delivery(&self, folder: &PathBuf) -> bool {
        self.output.as_ref() == Some(folder)
            && self.delivered_refs.is_some()
            && git::untouched_refs(folder) == self.delivered_refs
    }

    /// Finds out now, before anything is spent, whether delivery can work.
    pub fn check(&self) -> Result<(), Fatal> {
        if self.output.is_some() {
            git::version()?;
        }
        self.plan.as_deref().map(plan::stage).transpose()?;
        let is_new = |folder: &&PathBuf| !(self.is_change && self.output.as_ref() == Some(folder));
        for folder in self.folders().filter(is_new).filter(|folder| !self.holds_own_delivery(folder)) {
            require_vacant(folder)?;
            let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
            tempfile::tempfile_in(nearest).map_err(|cause| cannot_write(folder, cause))?;
        }
        Ok(())
    }

    pub async fn deliver(&mut self, client: &mut Client, id: &str) -> Result<(), Fatal> {
        let kept = |fatal| match fatal {
            Fatal::BadInput(why) => {
                Fatal::BadInput(format!("{why}; nothing is lost: `factoryctl fetch {id} -o DIR` writes it elsewhere"))
            }
            other => other,
        };
        if let Some(folder) = self.output.as_ref().filter(|_| self.is_change) {
            let added = Repository(folder).add_branch(id, &client.repository(id).await?, self.branch.as_ref());
            let why = |cause| {
                format!(
                    "cannot add the change to {}, which must have the commit that it started from: {cause}",
                    folder.display()
                )
            };
            self.branch = added.map_err(|cause| kept(Fatal::BadInput(why(cause))))?;
        } else if let Some(folder) = &self.output {
            let commits = client.repository(id).await?;
            match self.holds_own_delivery(folder) {
                true => git::replace(folder, &commits).map_err(|cause| kept(cannot_write(folder, cause)))?,
                false => fill(folder, |staging| git::create(staging, &commits)).map_err(kept)?,
            }
            dev_settings::make(folder);
            self.delivered_refs = git::untouched_refs(folder);
        }
        let write = |folder, files: Tree| fill(folder, |staging| files.write(staging)).map_err(kept);
        if let Some(folder) = &self.record {
            write(folder, client.recording(id).await?)?;
        }
        if let Some(folder) = &self.transcript {
            write(folder, client.transcript(id).await?)?;
        }
        if let Some(folder) = &self.export {
            write(folder, client.export(id).await?)?;
        }
        if let Some(file) = &self.plan {
            plan::save(file, &client.plan(id).await?).map_err(kept)?;
        }
        Ok(())
    }
}

fn absolute(folder: Option<PathBuf>) -> Result<Option<PathBuf>, Fatal> {
    let tidied = folder.map(|path| std::path::absolute(path).map(|path| path.components().collect()));
    tidied.transpose().map_err(Fatal::bad_input)
}

pub fn unwritable(file: &Path, cause: impl std::fmt::Display) -> Fatal {
    Fatal::BadInput(format!("cannot write {}: {cause}", file.display()))
}

fn cannot_write(folder: &Path, cause: io::Error) -> Fatal {
    Fatal::BadInput(format!("cannot write to {}: {cause}", folder.display()))
}

fn require_vacant(folder: &Path) -> Result<(), Fatal> {
    let mut entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !folder.is_symlink() => return Ok(()),
        other => other.map_err(|cause| cannot_write(folder, cause))?,
    };
    // Finder leaves one of these in any folder it shows, and a killed delivery leaves the other.
    let is_litter = |name: &str| name == ".DS_Store" || name.starts_with(STAGING_PREFIX);
    match entries.all(|entry| entry.is_ok_and(|entry| is_litter(&entry.file_name().to_string_lossy()))) {
        true => Ok(()),
        false => Err(Fatal::BadInput(format!("{} already holds files; name a new or empty folder", folder.display()))),
    }
}

/// The folder itself is never replaced, since it may be a mount point or the user's current one.
fn fill(folder: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Fatal> {
    let failed = |cause| cannot_write(folder, cause);
    require_vacant(folder)?;
    fs::create_dir_all(folder).map_err(failed)?;
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(folder).map_err(failed)?;
    write(staging.path()).map_err(failed)?;
    require_vacant(folder)?;
    let move_up = |entry: io::Result<fs::DirEntry>| {
        entry.and_then(|entry| fs::rename(entry.path(), folder.join(entry.file_name())))
    };
    fs::read_dir(staging.path())
        .and_then(|entries| entries.collect::<Vec<_>>().into_iter().try_for_each(move_up))
        .map_err(failed)
}
