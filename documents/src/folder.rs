//! Lists the files of a folder that may be read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;

use crate::files::{Content, Files, PRIVATE, canonical, extension, is_litter, is_private};
use crate::{Ignored, Refusal, archive};

pub fn everything(root: &Path) -> Result<Files, Refusal> {
    let root = root.canonicalize()?;
    let (mut files, mut passed_over) = (Files::default(), BTreeSet::new());
    for entry in walk(&root, |_| true) {
        let (path, kind) = entry?;
        let name = relative(&root, &path);
        passed_over.remove(&name);
        if kind.is_dir() {
            for child in fs::read_dir(&path)? {
                let child = child?;
                files.admit(1, 0)?;
                if !is_litter(&child.file_name().to_string_lossy()) {
                    passed_over.insert(relative(&root, &child.path()));
                }
            }
        } else if extension(&name) == "zip" {
            let zip = Content::OnDisk(path);
            archive::unpack_nested(&zip.bytes().map_err(|cause| cause.inside(&name))?, &name, 1, &mut files)?;
        } else {
            files.contents.insert(name, Content::OnDisk(path));
        }
    }
    files.ignored.extend(passed_over.into_iter().map(|name| Ignored::new(name, PRIVATE)));
    Ok(files)
}

/// Those of `wanted` that [`everything`] would give, without a look at the rest of the folder.
pub fn only(root: &Path, wanted: BTreeSet<String>) -> Files {
    let mut files = Files::default();
    let leads_there = move |name: &str| wanted.iter().any(|path| Path::new(path).starts_with(name));
    if let Ok(root) = root.canonicalize() {
        let found = walk(&root, leads_there).flatten().filter(|(_, kind)| kind.is_file());
        files.contents.extend(found.map(|(path, _)| (relative(&root, &path), Content::OnDisk(path))));
    }
    files
}

fn walk(
    root: &Path,
    is_wanted: impl Fn(&str) -> bool + Send + Sync + 'static,
) -> impl Iterator<Item = io::Result<(PathBuf, fs::FileType)>> {
    // Outside a repository, only the folder's own .gitignore files count.
    let (in_git, top) = (root.ancestors().any(|folder| folder.join(".git").exists()), root.to_owned());
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).ignore(false).parents(in_git).git_global(in_git).require_git(in_git);
    walk.sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_dir())
            && !is_private(&name)
            && !is_litter(&name)
            && is_wanted(&relative(&top, entry.path()))
    });
    walk.build().map(|entry| {
        let path = entry.map_err(io::Error::other)?.into_path();
        fs::symlink_metadata(&path).map(|found| (path, found.file_type()))
    })
}

fn relative(root: &Path, path: &Path) -> String {
    canonical(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())
}
