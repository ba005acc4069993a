//! `eval`: builds each case with Factory and in a single shot, and has a suite that neither saw judge both apps.

mod case;
mod factory;
mod judge;
mod scores;
mod single_shot;

use std::cell::Cell;
use std::fs;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use case::Case;
use clap::Args;
use factory_common::program::{self, Fatal, printable};
use factory_common::records::to_json;
use factory_common::{Digest, Tree};
use factory_coordinator::parse_models;
use factory_worker::Engine;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, TryFutureExt, stream};
use scores::{Outcome, Scores};
use tokio_util::sync::CancellationToken;

use crate::build::INTERRUPTED;
use crate::cli::Shared;
use crate::delivery::unwritable;
use crate::{local, request, show};

/// Says what a folder of results was made with.
const STAMP: &str = "settings.sha256";

#[derive(Args)]
pub struct Options {
    /// A case's folder, or a folder of them
    #[arg(value_name = "CASES", required = true)]
    cases: Vec<PathBuf>,
    /// Where the apps, replies and results go; the same command again does only what is missing
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// As for `run`; the single shot gets the top tier [default: the configured provider's]
    #[arg(long = "model", value_name = "[ROLE=]PROVIDER:NAME", conflicts_with = "replay")]
    models: Vec<String>,
    /// A folder of prompts that replace the built-in ones of the same name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// Your own taste profile, instead of the built-in one
    #[arg(long, value_name = "FILE")]
    taste: Option<PathBuf>,
    /// The most that each case's run may cost [default: 20]
    #[arg(long, value_name = "USD")]
    budget: Option<String>,
    /// Serve the replies in an earlier eval's folder instead of calling a model
    #[arg(long, value_name = "DIR")]
    replay: Option<PathBuf>,
    /// Make each replayed reply take a second, and then this many tokens a second, on both sides
    #[arg(long, value_name = "TOKENS", requires = "replay")]
    pace: Option<NonZeroU32>,
    /// Skip the single shot
    #[arg(long)]
    no_baseline: bool,
    /// How many cases to work on at once; more than one makes their times longer
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
}

pub async fn eval(mut options: Options, shared: &Shared) -> Result<ExitCode, Fatal> {
    let cases = Case::find_all(&options.cases)?;
    options.models = request::chosen_models(options.models)?;
    claim(&options)?;
    let (stop, engine) = (program::stop_signal()?, Engine::connect().await.map_err(Fatal::unavailable)?);
    // Now, so that no case's time includes building an image.
    for case in &cases {
        let prepared = stop.run_until_cancelled(engine.prepare(&case.stack, show::preparing)).await;
        prepared.transpose().map_err(Fatal::unavailable)?;
    }
    // After a failure no case is begun, and those that are under way finish, since they are being paid for.
    let has_failed = Cell::new(false);
    let begun = cases.iter().take_while(|_| !has_failed.get());
    let each = stream::iter(begun).map(|case| try_case(case, &options, &stop).inspect_err(|_| has_failed.set(true)));
    match each.buffered(options.jobs.get()).collect::<Vec<_>>().await.into_iter().collect::<Result<_, _>>() {
        _ if stop.is_cancelled() => {
            show::say("Stopped. The same command again carries on.");
            Ok(INTERRUPTED.into())
        }
        outcomes => {
            let scores = Scores::of(outcomes?, options.replay.is_some());
            show::data(shared, &scores, || scores.text());
            Ok(if scores.falsely_verified.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    }
}

/// Results that were got with another model, prompt or taste must not pass for these.
fn claim(Options { output, models, prompts, taste, replay, pace, .. }: &Options) -> Result<(), Fatal> {
    let (prompts, taste) = (request::own_prompts(prompts.clone())?, request::own_taste(taste.clone())?);
    let models = if replay.is_some() { Vec::new() } else { parse_models(models, &local::providers()?)? };
    let prompts = Tree::try_from(prompts).map_err(Fatal::bad_input)?.digest();
    let settings = Digest::of(serde_json::json!([models, prompts, taste, replay, pace]).to_string()).to_string();
    let is_new = fs::read_dir(output).map_or(true, |mut entries| entries.next().is_none());
    if !is_new && fs::read_to_string(output.join(STAMP)).ok().as_ref() != Some(&settings) {
        return Err(Fatal::BadInput(format!(
            "{} holds other files, or results for another model, prompt or taste; name a new folder",
            output.display()
        )));
    }
    fs::create_dir_all(output)
        .and_then(|()| fs::write(output.join(STAMP), settings))
        .map_err(|why| unwritable(output, why))
}

/// Apps that were built before are kept, and judged again, since a judge may have been mended.
async fn try_case(case: &Case, options: &Options, stop: &CancellationToken) -> Result<Outcome, Fatal> {
    let folder = options.output.join(&case.name);
    if read_note::<Digest>(&folder.join("prd.json"))?.is_some_and(|built| built != Digest::of(&case.prd)) {
        return Err(Fatal::BadInput(format!("the PRD of {} has changed; delete {}", case.name, folder.display())));
    }
    write_note(&folder.join("prd.json"), &Digest::of(&case.prd))?;
    show::say(&printable(&format!(
        "{}: building; its progress is in {}",
        case.name,
        folder.join(factory::LOG).display()
    )));
    let drafting = (!options.no_baseline).then(|| stop.run_until_cancelled(single_shot::draft(case, &folder, options)));
    // Neither is dropped when the other fails, since both are paid for.
    let (built, drafted) = tokio::join!(factory::build(case, &folder, options, stop), OptionFuture::from(drafting));
    let (built, drafted) = (built?, drafted.flatten().transpose()?);

    let factory = judge::judge(case, built.app, stop).await?;
    let single_shot = match drafted {
        Some(draft) => Some(judge::judge(case, draft, stop).await?),
        None => None,
    };
    let outcome = Outcome { case: case.name.clone(), verified: built.verified, factory, single_shot };
    write_note(&folder.join("result.json"), &outcome)?;
    Ok(outcome)
}

fn read_note<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>, Fatal> {
    let read = || Ok::<_, std::io::Error>(serde_json::from_slice(&fs::read(path)?)?);
    path.exists()
        .then(read)
        .transpose()
        .map_err(|why| Fatal::BadInput(format!("cannot read {}: {why}", path.display())))
}

fn write_note(path: &Path, value: &impl serde::Serialize) -> Result<(), Fatal> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        program::write_whole(path, to_json(value)?)
    };
    write().map_err(|cause| unwritable(path, cause))
}
