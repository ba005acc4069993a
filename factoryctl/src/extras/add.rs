//! `add`: renders extras for an app that is finished, over nothing that a person wrote.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use factory_common::program::{Fatal, printable};
use factory_common::stack::{Extra, Extras, StackError};
use factory_common::{Digest, Tree, records};
use serde_json::json;

use super::{collection, dev_settings, one_of};
use crate::build::INTERRUPTED;
use crate::checkout::{App, root_of, save_ledger};
use crate::cli::Shared;
use crate::delivery::unwritable;
use crate::repository::Repository;
use crate::show;

#[derive(Args)]
pub struct Addition {
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    #[arg(value_name = "EXTRA", required = true, value_parser = one_of(&Extra::ALL))]
    pub extras: Vec<Extra>,
    /// The folder of the pack that built it, if that was your own
    #[arg(long, value_name = "DIR")]
    pub stack: Option<String>,
}

pub async fn add(Addition { folder, extras, stack }: Addition, shared: &Shared) -> Result<ExitCode, Fatal> {
    let (root, extras) = (root_of(&folder)?, Extras::from_iter(extras));
    let refuse = |why: &dyn Display| Fatal::BadInput(format!("cannot add to {}: {why}", root.display()));
    let app = App::open(&root, stack)?;
    let App { checkout, stack, .. } = &app;
    if let Some(&extra) = extras.iter().find(|extra| !stack.has(**extra)) {
        return Err(refuse(&StackError::NoExtra { pack: stack.manifest.name.clone(), extra }));
    }
    let (mut ledger, repository) = (checkout.ledger.clone(), Repository(&root));
    let rendered = stack.render_extras(&checkout.plan, &extras).map_err(|why| refuse(&why))?;
    // One that Factory wrote before stays as it is, edits and all.
    let mut files = rendered.filtered(|path| !(ledger.written.contains_key(path) && root.join(path).exists()));
    let in_the_way = Vec::from_iter(files.paths().filter(|path| is_in_the_way(&root, path, &files)));
    if !in_the_way.is_empty() {
        return Err(refuse(&format_args!("it has something else at {}; move that aside", in_the_way.join(", "))));
    }
    let is_tracked = repository.tracks(records::LEDGER);
    if is_tracked && !repository.uncommitted(records::LEDGER).map_err(|why| refuse(&why))?.is_empty() {
        return Err(refuse(&format_args!("{} has uncommitted changes; commit them first", records::LEDGER)));
    }

    ledger.written.extend(files.iter().map(|(path, content)| (path.to_string(), Digest::of(content))));
    if extras.contains(&Extra::Docs) && collection::is_missing(&root, &app) {
        let Some(made) = collection::make(&app).await? else { return Ok(INTERRUPTED.into()) };
        files = files.overlaid(&made.filtered(|path| !is_in_the_way(&root, path, &made)));
    }

    let names = Vec::from_iter(extras.iter().map(Extra::to_string)).join(", ");
    let paths = Vec::from_iter(files.paths());
    if !files.is_empty() || !extras.is_subset(&ledger.extras) {
        files.write(&root).map_err(|cause| unwritable(&root, cause))?;
        ledger.extras.extend(&extras);
        save_ledger(&root, &ledger)?;
        // A later change merges people's edits against Factory's version, which it finds in history.
        if is_tracked {
            let committed = repository.commit(&format!("Add {names}"), &[&paths[..], &[records::LEDGER]].concat());
            committed.map_err(|why| refuse(&format_args!("the files are written, but not committed: {why}")))?;
        }
    }
    if extras.contains(&Extra::Devcontainer) {
        dev_settings::make(&root);
    }
    show::data(shared, &json!({"extras": ledger.extras, "added": paths}), || match &paths[..] {
        [] => format!("It has {names} already."),
        paths => {
            let heading = format!("Added {names}{}:", if is_tracked { ", in a commit of its own" } else { "" });
            [heading]
                .into_iter()
                .chain(paths.iter().map(|path| format!("  {}", printable(path))))
                .collect::<Vec<_>>()
                .join("\n")
        }
    });
    Ok(ExitCode::SUCCESS)
}

/// Whether writing would lose something, or follow a link out of the app.
fn is_in_the_way(root: &Path, path: &str, files: &Tree) -> bool {
    let steps = Path::new(path).ancestors().filter(|step| !step.as_os_str().is_empty()).map(|step| root.join(step));
    steps.enumerate().any(|(depth, step)| match step.symlink_metadata() {
        Err(_) => false,
        Ok(found) if depth > 0 => !found.is_dir(),
        Ok(found) => !found.is_file() || std::fs::read(step).ok().as_deref() != files.get(path),
    })
}
