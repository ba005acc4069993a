//! `change`: sends an app's HEAD, with what is asked of it, and gets back a branch.

mod head;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use factory_common::program::Fatal;
use factory_common::records;
use factory_common::stack::Stack;
use factory_common::wire::Submission;
use factory_coordinator::normalised;
use head::Head;
use serde_json::json;

use crate::checkout::root_of;
use crate::cli::{Means, Shared};
use crate::delivery::Destination;
use crate::prd::{self, Prd};
use crate::{build, request, show};

#[derive(Args)]
pub struct ChangeOrder {
    /// An app that Factory built, with everything committed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What to change, in words
    #[arg(value_name = "TEXT")]
    words: Option<String>,
    /// The whole PRD as it now is, instead
    #[arg(long, value_name = "PATH", conflicts_with = "words")]
    prd: Option<PathBuf>,
    /// The folder of the pack that built it, if that was your own
    #[arg(long, value_name = "DIR")]
    stack: Option<String>,
    /// Have the cluster do the work, as --coordinator implies
    #[arg(long)]
    submit: bool,
    /// Print the run's id and return; it goes on in the background, and `watch` follows it
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    means: Means,
}

pub async fn change(order: ChangeOrder, shared: &Shared) -> Result<ExitCode, Fatal> {
    let ChangeOrder { folder, words, prd, stack, submit, detach, means } = order;
    if words.is_none() && prd.is_none() {
        return Err(Fatal::bad_input(
            "name the app and the change, as in `factoryctl change . \"add tags\"`, or give --prd",
        ));
    }
    let folder = root_of(&folder)?;
    let own_pack = stack.as_deref().is_some_and(Stack::is_folder);
    let Head { app, stack, saved_prd, mut sent } = Head::read(&folder, stack)?;

    let (old, revised) = (app.prd(), prd.as_deref().map(prd::read).transpose()?);
    let earlier: String = old.split_inclusive('\n').skip(app.ledger.prd_lines).collect();
    let text = normalised("the PRD", revised.as_ref().map_or(&saved_prd, |revised| &revised.text))?;
    let (own, asked_in_words) = parts(&text, &earlier);
    let mut prd = format!("{own}{asked_in_words}");
    if let Some(words) = words {
        prd += &format!("\n## Change {}\n\n{}", app.ledger.changes.len() + 1, normalised("the change", &words)?);
    }
    let (Prd { mockups, ignored, .. }, saved) = (revised.unwrap_or_default(), folder.join(records::MOCKUPS));
    let mockups = mockups.filtered(|name| fs::read(saved.join(name)).ok().as_deref() != mockups.get(name));
    if prd == old && mockups.is_empty() {
        show::data(shared, &json!({"branch": null}), || {
            "The PRD is as it was, so there is nothing to change.".to_owned()
        });
        return Ok(ExitCode::SUCCESS);
    }

    sent.prd_lines = own.lines().count() as u32;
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
    match submit || shared.coordinator.is_some() {
        true => build::run_on_cluster(submission, destination, detach, shared).await,
        false => build::run_locally(submission, destination, detach, shared).await,
    }
}

/// A PRD's own text, and the changes that were asked for in words: the `earlier` ones, unless it has them
/// already, as a copy of the saved PRD does.
fn parts<'a>(text: &'a str, earlier: &'a str) -> (&'a str, &'a str) {
    let start = earlier.lines().nth(1).and_then(|heading| text.rfind(&format!("\n\n{heading}\n")));
    start.map_or((text, earlier), |at| text.split_at(at + 1))
}
