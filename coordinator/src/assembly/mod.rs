//! Makes a run's git repository: a commit for each accepted task, the report, and a branch for each
//! slice that did not make it.

mod coverage;
mod fast_import;
mod history;
mod ledger;
mod report;

use anyhow::{Context, ensure};
use factory_common::records::{self, FOLDER as RECORDS, source_of};
use fast_import::FastImport;
use history::History;

use crate::Services;
use crate::attempt::Attempt;
use crate::inputs::Inputs;
use crate::schedule::{Kind, Outcome, Run, State};
use crate::store::Blobs;

/// Gives the source tree that the commits add up to, which is what the final check then runs on.
pub async fn assemble(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let id = attempt.assignment.run.id.clone();
    let run = services.scheduler.apply(move |floor| floor.run(&id).cloned()).await?.context("the run is gone")?;
    let history = History::of(&attempt.blobs, &run, &attempt.inputs).await?;
    let source = source_of(&history.head());
    let detail = format!("{} files in {} commits", source.paths().count(), history.commits.len());
    Ok(Outcome { files: Some(attempt.blobs.put_tree(&source).await?), ..Outcome::accepted(detail) })
}

/// The repository as the run stands, as a `git fast-import` stream.
pub async fn repository(blobs: &Blobs, run: &Run, inputs: &Inputs) -> anyhow::Result<Vec<u8>> {
    let history = History::of(blobs, run, inputs).await?;
    let mut head = history.head();
    if run.record.state == State::Verified {
        let checked = history.last_check.as_ref().filter(|(step, _)| step.kind == Kind::FinalCheck);
        let same = checked.is_some_and(|(_, evidence)| evidence.tree == source_of(&head).digest().to_string());
        ensure!(same, "the assembled tree is not the one that passed the final check");
    }

    let mut stream = FastImport::new(run.record.updated_at);
    for commit in &history.commits {
        stream.commit_on_main(&commit.message, &commit.tree);
    }
    let report = report::Report::new(run, &history, &inputs.stack.manifest, &source_of(&head));
    let mut report_files = report.files(&head)?;
    if history.plan.is_some() {
        let ledger = ledger::of(run, inputs, &history, &source_of(&head));
        report_files.add(records::LEDGER, records::to_json(&ledger)?)?;
    }
    head = head.overlaid(&history.failed_evidence).overlaid(&history.screenshots).overlaid(&report_files);
    stream.commit_on_main(&report.commit_message(), &head);
    for (slice, files) in &history.attempts {
        let message = format!("Attempt {slice}\n\nThe best tree that was checked for it. It is not verified.");
        stream.branch_from_main(&format!("attempt/{slice}"), &message, &head.clone().overlaid(files));
    }
    Ok(stream.finish())
}
