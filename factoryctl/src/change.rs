//! `change`: sends an app's HEAD, with what is asked of it, and gets back a branch.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use factory_common::program::Fatal;
use factory_common::records::{self, Checkout};
use factory_common::stack::Stack;
use factory_common::wire::{self, Submission};
use factory_common::{Tree, WorkspacePath};
use factory_coordinator::normalised;
use serde_json::json;

use crate::checkout::App;
use crate::cli::{Means, Shared};
use crate::delivery::Destination;
use crate::prd::{self, Prd};
use crate::repository::Repository;
use crate::{build, request, show};

const MAX_UNCOMMITTED_SHOWN: usize = 5;

#[derive(Args)]
pub struct ChangeOrder {
    /// An app that Factory built, with everything committed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What to change, in words
    #[arg(value_name = "TEXT", required_unless_present = "prd")]
    words: Option<String>,
    /// The whole PRD as it now is, instead
    #[arg(long, value_name = "PATH", conflicts_with = "words")]
    prd: Option<PathBuf>,
    /// The folder of the pack that built it, if that was your own
    #[arg(long, value_name = "DIR")]
    stack: Option<String>,
    /// Have the cluster do the work
    #[arg(long)]
    submit: bool,
    #[command(flatten)]
    means: Means,
}

pub async fn change(order: ChangeOrder, shared: &Shared) -> Result<ExitCode, Fatal> {
    let ChangeOrder { folder, words, prd, stack, submit, means } = order;
    let own_pack = stack.as_deref().is_some_and(Stack::is_folder);
    let (App { checkout: app, stack, .. }, mut sent) = read_head(&folder, stack)?;

    let (old, prd_lines, revised) = (app.prd(), app.ledger.prd_lines, prd.as_deref().map(prd::read).transpose()?);
    let (prd, prd_lines) = match &revised {
        Some(revised) => {
            let revised = normalised("the PRD", &revised.text)?;
            let asked_in_words: String = old.split_inclusive('\n').skip(prd_lines).collect();
            (format!("{revised}{asked_in_words}"), revised.lines().count())
        }
        None => {
            let words = normalised("the change", &words.unwrap_or_default())?;
            (format!("{old}\n## Change {}\n\n{words}", app.ledger.changes.len() + 1), prd_lines)
        }
    };
    let (Prd { mockups, ignored, .. }, saved) = (revised.unwrap_or_default(), folder.join(records::MOCKUPS));
    let mockups = mockups.filtered(|name| fs::read(saved.join(name)).ok().as_deref() != mockups.get(name));
    if prd == old && mockups.is_empty() {
        show::data(shared, &json!({"branch": null}), || {
            "The PRD is as it was, so there is nothing to change.".to_owned()
        });
        return Ok(ExitCode::SUCCESS);
    }

    sent.prd_lines = prd_lines as u32;
    let destination = Destination { is_change: true, ..Destination::new(Some(folder), means.record.clone(), None)? };
    let submission = Submission {
        prd,
        is_brief: app.plan.outline.spec.is_some(),
        stack: (!own_pack).then(|| stack.manifest.name.clone()),
        own_stack: own_pack.then(|| (&stack.files).into()),
        taste: app.records.text(records::TASTE).map(String::from),
        mockups: Some((&mockups).into()),
        ignored,
        change: Some(sent),
        ..request::with_means(means)?
    };
    match submit {
        true => build::run_on_cluster(submission, destination, false, shared).await,
        false => build::run_locally(submission, destination, shared).await,
    }
}

/// The app as HEAD has it, and all of it that may leave this machine.
fn read_head(folder: &Path, pack: Option<String>) -> Result<(App, wire::Change), Fatal> {
    let refuse = |why: &dyn Display| Fatal::BadInput(format!("cannot change {}: {why}", folder.display()));
    let (failed, repository) = (|cause: std::io::Error| refuse(&cause), Repository(folder));
    if !folder.join(records::LEDGER).is_file() {
        return Err(refuse(&records::RecordsError::Missing(records::LEDGER)));
    }
    crate::git::version()?;
    let (commit, uncommitted) = (repository.head().map_err(failed)?, repository.uncommitted().map_err(failed)?);
    if !uncommitted.is_empty() {
        let paths = Vec::from_iter(uncommitted.lines().filter_map(|line| line.get(3..)).take(MAX_UNCOMMITTED_SHOWN));
        return Err(refuse(&format_args!("it has uncommitted changes ({}); commit or stash them", paths.join(", "))));
    }

    let (_place, exported, ignored) = repository.export(&commit).map_err(failed)?;
    let mut app = App::open(&exported, pack)?;
    let Checkout { ledger, source, .. } = &mut app.checkout;
    let mut withheld = Vec::from_iter(app.left_out.iter().map(|left_out| left_out.path.clone()));
    // Links, and names that a model could not be trusted to write, do not cross the wire.
    let is_plain = |path: &str| WorkspacePath::new(path).is_ok();
    withheld.extend(
        source.paths().filter(|path| !is_plain(path)).map(str::to_owned).chain(app.modes.links.keys().cloned()),
    );
    *source = source.filtered(is_plain);
    withheld.extend(ignored.into_iter().filter(|path| !ledger.written.contains_key(path) && source.remove(path)));
    let originals = Tree::read(&exported.join(records::ORIGINALS)).unwrap_or_default();
    let kept = [records::LEDGER, records::PLAN, records::PRD, records::TASTE].map(PathBuf::from).into_iter();
    let kept = kept.chain(originals.paths().map(|path| Path::new(records::ORIGINALS).join(path)));
    app.checkout.records = Tree::read_files(&exported, kept).map_err(failed)?;

    let mut found = Tree::default();
    for (path, digest) in app.checkout.edited_files() {
        let version = match originals.get(path).filter(|content| factory_common::Digest::of(content) == digest) {
            Some(content) => Some(content.to_vec()),
            None => repository.version_of(path, digest, &commit).map_err(failed)?,
        };
        if let (Ok(path), Some(content)) = (WorkspacePath::new(path), version) {
            found.insert(path, content);
        }
    }
    let (files, folder) =
        (app.checkout.source.clone().overlaid(&app.checkout.records), repository.prefix().map_err(failed)?);
    let sent = wire::Change {
        files: Some((&files).into()),
        originals: Some((&found).into()),
        commit,
        folder,
        withheld,
        prd_lines: 0,
    };
    Ok((app, sent))
}
