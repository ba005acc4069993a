//! A private copy of the tree that passed, so that nothing else is uploaded, whatever happens in the app's folder.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use factory_common::program::Fatal;
use tempfile::TempDir;

use crate::checkout::App;

pub struct Upload(TempDir);

impl Upload {
    pub fn of(app: &App) -> Result<Self, Fatal> {
        let copied =
            tempfile::tempdir().map(Self).and_then(|upload| copy(app, &upload.0.path().join("app")).map(|()| upload));
        copied.map_err(|cause| Fatal::Unavailable(format!("cannot copy the app to a temporary folder: {cause}")))
    }

    pub fn path(&self, in_app: &str) -> String {
        self.0.path().join("app").join(in_app).components().collect::<PathBuf>().to_string_lossy().into_owned()
    }

    /// Writes a `fly.toml` outside the tree, and gives its path.
    pub fn beside(&self, config: &toml::Table) -> Result<String, Fatal> {
        let path = self.0.path().join("fly.toml");
        fs::write(&path, config.to_string()).map_err(|cause| crate::delivery::unwritable(&path, cause))?;
        Ok(path.to_string_lossy().into_owned())
    }
}

/// Modes reach the image, whose user owns none of the files, so they must not depend on this user's umask.
fn copy(app: &App, root: &Path) -> io::Result<()> {
    app.checkout.source.write(root)?;
    // Factory verifies no file as executable. In any other tree, the final check has seen those that are.
    let executable = if app.is_as_verified() { &[][..] } else { &app.modes.executable };
    for path in app.checkout.source.paths() {
        let is_executable = executable.iter().any(|other| other == path);
        fs::set_permissions(root.join(path), Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }))?;
        for folder in Path::new(path).ancestors().skip(1) {
            fs::set_permissions(root.join(folder), Permissions::from_mode(0o755))?;
        }
    }
    for (link, target) in &app.modes.links {
        let link = root.join(link);
        fs::create_dir_all(link.parent().unwrap_or(root))?;
        symlink(target, link)?;
    }
    Ok(())
}
