//! Factory's side of a case: an ordinary `run`, in a process of its own.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use factory_common::program::Fatal;
use factory_common::wire::{RunState, RunStatus, RunSummary};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::case::{Case, PRD};
use super::judge::Entry;
use super::{Options, read_note, write_note};
use crate::checkout::App;
use crate::delivery::unwritable;
use crate::local;

pub const LOG: &str = "run.log";
const RECORDING: &str = "recording";

pub struct Built {
    pub verified: bool,
    pub app: Entry,
}

#[derive(Serialize, Deserialize)]
struct Note {
    run: RunSummary,
    /// `None` if it was interrupted on the way.
    millis: Option<u64>,
}

pub async fn build(case: &Case, folder: &Path, options: &Options, stop: &CancellationToken) -> Result<Built, Fatal> {
    let (path, app) = (folder.join("run.json"), folder.join("app"));
    let Note { run, millis } = match read_note(&path)? {
        Some(note) => note,
        None => run(case, folder, options, stop).await.and_then(|note| write_note(&path, &note).map(|()| note))?,
    };
    let mut entry = Entry { spend: run.spend.unwrap_or_default(), millis, ..Entry::default() };
    // A run that has no plan, or stopped at a limit, delivers nothing that could start.
    match App::open(&app, Some(case.pack.clone())) {
        Ok(App { checkout, .. }) => {
            (entry.settings, entry.files) = (checkout.plan.outline.test_settings(), checkout.source);
        }
        Err(failure) if run.state() == RunState::Verified => return Err(failure),
        Err(_) => entry.flaw = Some(format!("its run ended {}. {}", run.state().label(), run.reason)),
    }
    Ok(Built { verified: run.state() == RunState::Verified, app: entry })
}

async fn run(case: &Case, folder: &Path, options: &Options, stop: &CancellationToken) -> Result<Note, Fatal> {
    let mut command = local::own_command(&["run", "--json", "--stack", &case.pack]).map_err(Fatal::unavailable)?;
    let paths = [
        ("--prd", Some(case.folder.join(PRD))),
        ("--output", Some(folder.join("app"))),
        ("--record", Some(folder.join(RECORDING))),
        ("--replay", options.replay.as_ref().map(|earlier| earlier.join(&case.name).join(RECORDING))),
        ("--prompts", options.prompts.clone()),
        ("--taste", options.taste.clone()),
    ];
    for (flag, path) in paths {
        command.args(path.iter().flat_map(|path| [flag.as_ref(), path.as_os_str()]));
    }
    command.args(options.models.iter().filter(|_| options.replay.is_none()).map(|model| format!("--model={model}")));
    command.args(options.budget.iter().map(|usd| format!("--budget={usd}")));
    command.args(options.pace.map(|pace| format!("--pace={pace}")));

    let log = folder.join(LOG);
    let (was_begun, began) = (log.exists(), Instant::now());
    let progress = File::options().create(true).append(true).open(&log).map_err(|cause| unwritable(&log, cause))?;
    let child = command.stdout(Stdio::piped()).stderr(progress).spawn().map_err(Fatal::unavailable)?;
    let (id, mut ended) =
        (child.id().and_then(|id| Pid::from_raw(id as i32)), std::pin::pin!(child.wait_with_output()));
    let ended = match stop.run_until_cancelled(&mut ended).await {
        Some(ended) => ended,
        None => {
            let _ = id.map(|id| kill_process(id, Signal::TERM));
            ended.await
        }
    };
    let (ended, millis) = (ended.map_err(Fatal::unavailable)?, began.elapsed().as_millis() as u64);
    let run = serde_json::from_slice::<RunStatus>(&ended.stdout).ok().and_then(|status| status.run);
    match (ended.status.code(), run) {
        (Some(0 | 1), Some(run)) => Ok(Note { run, millis: (!was_begun).then_some(millis) }),
        // A provider or an engine that fails says nothing of the case's quality.
        (code, run) => {
            let last_words =
                || fs::read_to_string(&log).ok()?.lines().last().map(|line| line.replacen("error: ", "", 1));
            let why = format!("{}: {}", case.name, run.map(|run| run.reason).or_else(last_words).unwrap_or_default());
            Err(if code == Some(2) { Fatal::BadInput(why) } else { Fatal::Unavailable(why) })
        }
    }
}
