//! Uploads a tree with the executable bits and links that it had in a person's folder.

use factory_common::Tree;
use factory_common::tree::Modes;

use super::{Command, Sandbox, SandboxError, User};

/// Keeps a command line short, even from a disk that calls every file executable.
const PATHS_AT_ONCE: usize = 1000;
const LINK: &str =
    r#"while [ $# -gt 0 ]; do mkdir -p "$(dirname "./$1")" && ln -s -- "$2" "./$1" || exit; shift 2; done"#;

impl Sandbox {
    pub async fn upload(&self, user: User, uploaded: &Tree, modes: &Modes) -> Result<(), SandboxError> {
        self.plumbing("copying files in", Command::new(user, "").after_unpacking(uploaded)?).await?;
        let executable = modes.executable.iter().filter(|path| uploaded.get(path).is_some()).collect();
        let links: Vec<_> = modes.links.iter().flat_map(|(path, target)| [path, target]).collect();
        for (script, paths) in [(r#"chmod +x -- "$@""#, executable), (LINK, links)] {
            for some in paths.chunks(PATHS_AT_ONCE) {
                let command = Command::new(user, script).args(some.iter().map(|path| path.as_str()));
                self.plumbing("restoring links and executable bits", command).await?;
            }
        }
        Ok(())
    }
}
