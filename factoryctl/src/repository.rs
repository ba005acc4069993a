//! A person's own git repository: a change reads its HEAD and adds a branch, and `add` commits its own files.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use factory_common::Digest;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::git::{as_user, output_of};

/// How far back a file's history is searched for Factory's version of it.
const MAX_VERSIONS: &str = "--max-count=1000";

pub struct Repository<'a>(pub &'a Path);

#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: String,
    /// The commit's message, which describes the change for a pull request.
    pub summary: String,
}

/// The folder as a commit has it, in a temporary place.
pub struct Export {
    pub folder: PathBuf,
    /// Files that are committed, though git would ignore them.
    pub ignored: Vec<String>,
    /// Files that are not there, because git would decrypt or download them, as git-crypt and LFS have it do.
    pub filtered: Vec<String>,
    _place: TempDir,
}

impl Repository<'_> {
    fn git(&self, arguments: &[&str]) -> Command {
        as_user(self.0, &[&["--literal-pathspecs"], arguments].concat())
    }

    fn ask(&self, arguments: &[&str]) -> io::Result<String> {
        let output = output_of(&mut self.git(arguments), &[])?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
    }

    pub fn head(&self) -> io::Result<String> {
        self.ask(&["rev-parse", "--verify", "HEAD"])
    }

    /// Where the folder is in the repository: empty, or a path that ends in a slash.
    pub fn prefix(&self) -> io::Result<String> {
        self.ask(&["rev-parse", "--show-prefix"])
    }

    /// What has changed at this path since HEAD, as `git status` puts it.
    pub fn uncommitted(&self, path: &str) -> io::Result<String> {
        self.ask(&["--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--", path])
    }

    pub fn tracks(&self, path: &str) -> bool {
        self.ask(&["ls-files", "--error-unmatch", "--", path]).is_ok()
    }

    /// Commits these files alone, as they are: whatever else is staged stays so, and no hook rewrites them.
    pub fn commit(&self, message: &str, paths: &[&str]) -> io::Result<()> {
        self.ask(&[&["add", "--force", "--"], paths].concat())?;
        let settings = ["-c", "user.name=Factory", "-c", "user.email=factory@localhost"];
        let commit = ["commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", message, "--only", "--"];
        self.ask(&[&settings[..], &commit, paths].concat()).map(drop)
    }

    /// The work tree may differ from a commit even when it is clean, by `--assume-unchanged` for one.
    pub fn export(&self, commit: &str) -> io::Result<Export> {
        let place = tempfile::tempdir()?;
        let git = |arguments: &[&str], input: &[u8]| {
            output_of(as_user(self.0, arguments).env("GIT_INDEX_FILE", place.path().join("index")), input)
        };
        git(&["read-tree", commit], &[])?;
        let filtered = git(&["ls-files", "-z", "--", ".", ":(exclude,attr:!filter)"], &[])?;
        git(&["update-index", "--force-remove", "-z", "--stdin"], &filtered)?;
        let target = format!("--prefix={}/files/", place.path().display());
        git(&["-c", "core.autocrlf=false", "-c", "core.eol=lf", "checkout-index", "--all", &target], &[])?;

        let ignored = git(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"], &[])?;
        let names = |listed: &[u8]| String::from_utf8_lossy(listed).split_terminator('\0').map(str::to_owned).collect();
        let folder = place.path().join("files").join(self.prefix()?);
        Ok(Export { folder, ignored: names(&ignored), filtered: names(&filtered), _place: place })
    }

    /// The version of a file that has this digest, if the commit's history holds it.
    pub fn version_of(&self, path: &str, digest: Digest, commit: &str) -> io::Result<Option<Vec<u8>>> {
        let changes =
            self.ask(&["log", "--format=", "--raw", "--no-abbrev", "--follow", MAX_VERSIONS, commit, "--", path])?;
        // Each line is `:MODE MODE OLD NEW STATUS PATH`.
        let blobs = changes.lines().filter_map(|line| line.split(' ').nth(3));
        let mut versions = blobs.filter_map(|blob| output_of(&mut self.git(&["cat-file", "blob", blob]), &[]).ok());
        Ok(versions.find(|content| Digest::of(content) == digest))
    }

    fn tip(&self, branch: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")]).ok()
    }

    pub fn has(&self, branch: &Branch) -> bool {
        self.tip(&branch.name).as_ref() == Some(&branch.commit)
    }

    /// Takes in a change's commit and gives it a branch that nobody has. `earlier` is what the same run
    /// delivered before, which is replaced unless somebody has moved it or has it checked out.
    pub fn add_branch(&self, run: &str, commits: &[u8], earlier: Option<&Branch>) -> io::Result<Option<Branch>> {
        let arrivals = format!("refs/factory/{run}/");
        output_of(&mut self.git(&["fast-import", "--quiet", "--force"]), commits)?;
        let listed = self.ask(&["for-each-ref", "--format=%(objectname) %(refname)", &arrivals])?;
        let Some((commit, arrival)) = listed.lines().next().and_then(|line| line.split_once(' ')) else {
            return Ok(None);
        };

        if let Some(earlier) = earlier.filter(|earlier| self.has(earlier)) {
            // Git refuses if it is checked out, and it then stays.
            let _ = self.ask(&["branch", "--delete", "--force", &earlier.name]);
        }
        let slug = arrival.trim_start_matches(&arrivals);
        // A branch called `factory` leaves no room for any under `factory/`.
        let wanted = format!("factory{}{slug}", if self.tip("factory").is_some() { '-' } else { '/' });
        let mut names = [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}-{number}")));
        let name = names.find(|name| self.tip(name).is_none_or(|tip| tip == commit)).unwrap_or_default();
        self.ask(&["update-ref", &format!("refs/heads/{name}"), commit])?;
        self.ask(&["update-ref", "-d", arrival])?;
        let summary = self.ask(&["log", "--max-count=1", "--format=%B", "--no-show-signature", commit])?;
        Ok(Some(Branch { name, commit: commit.to_owned(), summary }))
    }
}
