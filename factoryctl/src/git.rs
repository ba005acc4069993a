//! The few things that are asked of the user's git.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use factory_common::program::Fatal;

pub fn version() -> Result<String, Fatal> {
    git(Path::new("/"), &["--version"], &[])
        .map_err(|cause| Fatal::Unavailable(format!("git does not run ({cause}); install it")))
}

/// Makes a repository in an empty folder from a `git fast-import` stream.
pub fn create(folder: &Path, commits: &[u8]) -> io::Result<()> {
    git(folder, &["init", "--quiet", "--initial-branch=main"], &[])?;
    git(folder, &["fast-import", "--quiet"], commits)?;
    git(folder, &["reset", "--quiet", "--hard"], &[]).map(drop)
}

/// Gives an untouched repository a new history. Ignored files, such as `.env`, stay.
pub fn replace(folder: &Path, commits: &[u8]) -> io::Result<()> {
    let fresh = tempfile::tempdir()?;
    create(fresh.path(), commits)?;
    git(folder, &["checkout", "--quiet", "--detach"], &[])?;
    git(folder, &["fetch", "--quiet", "--prune", &fresh.path().to_string_lossy(), "+refs/heads/*:refs/heads/*"], &[])?;
    git(folder, &["checkout", "--quiet", "main"], &[]).map(drop)
}

/// Every ref and its commit. `None` unless a branch is checked out and no file differs from it.
pub fn untouched_refs(folder: &Path) -> Option<String> {
    let ask = |arguments: &[&str]| git(folder, &[&["--git-dir=.git"], arguments].concat(), &[]).ok();
    ask(&["symbolic-ref", "HEAD"])?;
    ask(&["status", "--porcelain", "--untracked-files=all"]).filter(String::is_empty)?;
    ask(&["for-each-ref"])
}

/// With none of the user's settings: `GIT_DIR` would aim it at their repository, and `core.autocrlf`
/// would change the files that were verified.
fn git(folder: &Path, arguments: &[&str], input: &[u8]) -> io::Result<String> {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
    command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    output_of(&mut command, input).map(|output| String::from_utf8_lossy(&output).trim().to_owned())
}

pub fn output_of(git: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input));
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("git says: {}", String::from_utf8_lossy(&output.stderr))));
    }
    written.map(|()| output.stdout)
}

/// With the person's settings, which say what is ignored and what counts as changed. A hook's `GIT_DIR`
/// does not apply, nor may the repository name a program to watch its files.
pub fn as_user(folder: &Path, arguments: &[&str]) -> Command {
    let settings = env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GIT_"));
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor="]).args(arguments).current_dir(folder).env_clear().envs(settings);
    command
}
