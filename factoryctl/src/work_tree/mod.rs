//! Reads a folder as a clone would hold it if everything were committed. It follows no link.

mod listing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use factory_common::records::FOLDER as RECORDS;
use factory_common::tree::Modes;
use factory_common::{Digest, Tree, WorkspacePath};
use listing::Listing;
use serde::Serialize;

/// A sandbox keeps its files in memory.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct WorkTree {
    pub source: Tree,
    pub modes: Modes,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    Ignored,
    Secrets,
    TooLarge,
    OutsideLink,
    EmptySubmodule,
    OtherRepository,
    UnusableName,
    NotAFile,
}

impl Why {
    /// Whether a person would expect it.
    pub fn is_usual(self) -> bool {
        matches!(self, Self::Ignored | Self::Secrets)
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.why {
            Why::Ignored => "ignored by git",
            Why::Secrets => "may hold secrets",
            Why::TooLarge => &format!("the sandbox takes {} MB, smallest files first", MAX_BYTES >> 20),
            Why::OutsideLink => "a link that is broken, absolute or leaves the app",
            Why::EmptySubmodule => "a submodule that is not checked out",
            Why::OtherRepository => "another repository",
            Why::UnusableName => "its name is not printable UTF-8",
            Why::NotAFile => "a pipe, socket or device",
        };
        write!(f, "{} ({why})", self.path)
    }
}

struct Found {
    path: WorkspacePath,
    about: fs::Metadata,
    is_verbatim: bool,
}

impl WorkTree {
    /// `root` is canonical. What Factory has `written` counts even if ignored, since an archive has no index to say so.
    pub fn read(root: &Path, written: &BTreeMap<String, Digest>) -> io::Result<Self> {
        let mut tree = Self::default();
        let mut files = tree.find(root, Path::new(""), written.keys().map(PathBuf::from).collect())?;
        files.sort_by_key(|file| file.about.len());
        let mut bytes = 0;
        for Found { path, about, is_verbatim } in files {
            bytes += about.len();
            if bytes > MAX_BYTES {
                tree.leave_out(path.as_str(), Why::TooLarge);
                continue;
            }
            let content = fs::read(root.join(path.as_str())).map_err(|e| io::Error::other(format!("{path}: {e}")))?;
            tree.modes.executable.extend((about.permissions().mode() & 0o100 != 0).then(|| path.to_string()));
            let is_as_written = written.get(path.as_str()) == Some(&Digest::of(&content));
            // As the app's `.gitattributes` has git store it.
            match str::from_utf8(&content).ok().filter(|text| !is_verbatim && !is_as_written && !text.contains('\0')) {
                Some(text) => tree.source.insert(path, text.replace("\r\n", "\n")),
                None => tree.source.insert(path, content),
            }
        }
        tree.left_out.sort_by(|a, b| (a.why.is_usual(), &a.path).cmp(&(b.why.is_usual(), &b.path)));
        Ok(tree)
    }

    /// The regular files of the repository at `below`, and of its submodules.
    fn find(&mut self, root: &Path, below: &Path, also: BTreeSet<PathBuf>) -> io::Result<Vec<Found>> {
        let Listing { tracked, untracked, ignored, verbatim } = Listing::of(&root.join(below))?;
        let is_source = |name: &&PathBuf| !below.join(name).starts_with(RECORDS);
        let names: BTreeSet<&PathBuf> = tracked.iter().chain(&untracked).chain(&also).filter(is_source).collect();
        for name in ignored.iter().filter(is_source) {
            // Git also names a folder that holds nothing but ignored files, or those that Factory wrote.
            if !names.range::<&PathBuf, _>(name..).next().is_some_and(|kept| kept.starts_with(name)) {
                self.leave_out(below.join(name), Why::Ignored);
            }
        }

        let mut files = Vec::new();
        for name in names {
            let (relative, whole) = (below.join(name), root.join(below).join(name));
            // It may have been deleted, or its folder replaced by a link.
            let is_in_place = whole.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|to| to == parent));
            let Some(about) = whole.symlink_metadata().ok().filter(|_| is_in_place) else { continue };
            let why = match relative.to_str().and_then(|path| WorkspacePath::as_found(path.to_owned()).ok()) {
                None => Why::UnusableName,
                Some(path) if holds_secrets(path.as_str()) => Why::Secrets,
                Some(path) if about.is_file() => {
                    files.push(Found { path, about, is_verbatim: verbatim.contains(name) });
                    continue;
                }
                Some(path) if about.is_symlink() => match inner_target(root, &whole) {
                    Some(target) => {
                        self.modes.links.insert(path.to_string(), target);
                        continue;
                    }
                    None => Why::OutsideLink,
                },
                Some(_) if !about.is_dir() => Why::NotAFile,
                Some(_) => match (tracked.contains(name), whole.join(".git").exists()) {
                    (true, true) => {
                        files.extend(self.find(root, &relative, BTreeSet::new())?);
                        continue;
                    }
                    (false, true) => Why::OtherRepository,
                    (true, false) if whole.read_dir()?.next().is_none() => Why::EmptySubmodule,
                    // A file has become a folder, whose own files are listed.
                    (_, false) => continue,
                },
            };
            self.leave_out(relative, why);
        }
        Ok(files)
    }

    fn leave_out(&mut self, path: impl AsRef<Path>, why: Why) {
        self.left_out.push(LeftOut { path: path.as_ref().display().to_string(), why });
    }
}

/// Committed or not.
fn holds_secrets(path: &str) -> bool {
    path.split('/').any(|part| part == ".env" || (part.starts_with(".env.") && !part.ends_with(".example")))
}

fn inner_target(root: &Path, link: &Path) -> Option<String> {
    let target = link.read_link().ok().filter(|target| target.is_relative())?;
    link.canonicalize().ok()?.starts_with(root).then(|| target.to_str().map(str::to_owned))?
}
