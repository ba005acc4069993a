//! The Hoppscotch collection of a finished app, which only a check of that app can make.

use std::path::Path;

use factory_common::program::{self, Fatal};
use factory_common::{Tree, records};

use crate::checkout::App;
use crate::{show, verify};

pub fn is_missing(root: &Path, app: &App) -> bool {
    let path = root.join(records::FOLDER).join(records::COLLECTION);
    app.stack.manifest.commands.collect.is_some() && !path.exists()
}

/// Its files, from the app's root. `None` if the check was interrupted.
pub async fn make(app: &App) -> Result<Option<Tree>, Fatal> {
    let Some(checked) = verify::inspect(app, &program::stop_signal()?, true).await? else { return Ok(None) };
    let files = checked.exhibits.filtered(|path| !path.starts_with(records::SCREENSHOTS));
    if files.is_empty() {
        show::say("Its tests gave no Hoppscotch collection. `factoryctl verify` shows whether they pass.");
    }
    records::placed(&files).map(Some).map_err(Fatal::unavailable)
}
