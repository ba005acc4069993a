//! `verify`: repeats the final check on an app's folder, with no key, model or Redis.

mod edits;
mod junit;
mod refreeze;
#[cfg(test)]
mod tests;
mod text;
mod verdict;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use factory_common::program::{self, Fatal, printable};
use factory_worker::{CheckError, Engine, Inspection, check_unless};
use tokio_util::sync::CancellationToken;
use verdict::Verdict;

use crate::build::INTERRUPTED;
use crate::checkout::{App, root_of};
use crate::cli::Shared;
use crate::delivery::unwritable;
use crate::show;

#[derive(Args)]
pub struct Options {
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Write the results as JUnit XML too
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Accept your edits to the tests, if everything passes with them
    #[arg(long)]
    refreeze: bool,
    /// The folder of the pack that built it, if that was your own
    #[arg(long, value_name = "DIR")]
    stack: Option<String>,
}

pub async fn verify(Options { folder, junit, refreeze, stack }: Options, shared: &Shared) -> Result<ExitCode, Fatal> {
    let folder = root_of(&folder)?;
    let mut app = App::open(&folder, stack)?;
    let refrozen = refreeze.then(|| refreeze::thaw(&mut app));
    // Now, so that a bad path costs no wait and an older report cannot pass for this one.
    let junit = junit.as_deref().map(|path| create(path).map(|file| (path, file))).transpose()?;
    let Some(mut verdict) = check(&app, &program::stop_signal()?).await? else { return Ok(INTERRUPTED.into()) };
    if let Some(before) = refrozen {
        refreeze::finish(&folder, before, &app.checkout.ledger, &mut verdict)?;
    }
    show::data(shared, &verdict, || verdict.text());
    if let Some((path, mut file)) = junit {
        let report = junit::of(&verdict, &app.checkout.ledger).map_err(Fatal::unavailable)?;
        file.write_all(report.as_bytes()).map_err(|cause| unwritable(path, cause))?;
    }
    Ok(if verdict.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The final check. `None` if it was stopped.
pub async fn check(app: &App, stop: &CancellationToken) -> Result<Option<Verdict>, Fatal> {
    let inspection = inspect(app, stop, false).await?;
    inspection.map(|Inspection { evidence, failures, .. }| Verdict::of(app, evidence, failures)).transpose()
}

/// The same, before it is judged. With `documents`, it also makes the API's exhibits.
pub async fn inspect(app: &App, stop: &CancellationToken, documents: bool) -> Result<Option<Inspection>, Fatal> {
    let mut job = app.job(app.checkout.whole_check(&app.stack))?;
    (job.fresh, job.documents) = (true, documents);
    let engine = Engine::connect().await.map_err(Fatal::unavailable)?;
    let prepared = stop.run_until_cancelled(engine.prepare(&app.stack, show::preparing)).await;
    prepared.transpose().map_err(Fatal::unavailable)?;
    show::say(&printable(&format!("Checking {} on a fresh install…", app.checkout.plan.outline.title)));
    match check_unless(stop, &engine, &job).await {
        Err(CheckError::Interrupted) => Ok(None),
        checked => checked.map(Some).map_err(Fatal::unavailable),
    }
}

fn create(path: &Path) -> Result<File, Fatal> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| File::create(path)).map_err(|cause| unwritable(path, cause))
}
