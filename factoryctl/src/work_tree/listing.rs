//! Asks git which files of a folder belong to it. The folder need not be a repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use factory_common::records::LEDGER;

use crate::git::{as_user, output_of};

/// Paths are relative to the folder. A submodule or another repository is one entry.
pub struct Listing {
    pub tracked: BTreeSet<PathBuf>,
    pub untracked: BTreeSet<PathBuf>,
    /// A folder that is ignored whole is one entry.
    pub ignored: BTreeSet<PathBuf>,
    /// Those whose line endings `.gitattributes` says to leave alone.
    pub verbatim: BTreeSet<PathBuf>,
}

impl Listing {
    pub fn of(folder: &Path) -> io::Result<Self> {
        // An archive may have been unpacked inside some other repository, whose rules are not its own.
        let is_in_git = folder.join(".git").exists() || git(folder, &["ls-files", "--error-unmatch", LEDGER]).is_ok();
        let empty = tempfile::tempdir()?;
        let stand_in = format!("--git-dir={}", empty.path().display());
        let place: &[&str] = if is_in_git {
            &[]
        } else {
            git(empty.path(), &["init", "--quiet", "--bare"])?;
            &[&stand_in, "--work-tree=."]
        };
        let list = |which: &[&str]| -> io::Result<BTreeSet<PathBuf>> {
            let listed = git(folder, &[place, &["ls-files", "-z", "--exclude-standard"], which].concat())?;
            let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
            Ok(names.map(|name| Path::new(OsStr::from_bytes(name)).components().collect()).collect())
        };
        Ok(Self {
            tracked: list(&["--cached"])?,
            untracked: list(&["--others"])?,
            ignored: list(&["--others", "--ignored", "--directory"])?,
            verbatim: list(&["--cached", "--others", ":(attr:-text)"])?,
        })
    }
}

fn git(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    output_of(&mut as_user(folder, arguments), &[])
}
