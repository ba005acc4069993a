//! `run`, `submit` and `resume`: start a run, follow it, and deliver what it made.

use std::process::ExitCode;

use factory_common::program::{self, Fatal};
use factory_common::wire::{ResumeRequest, RunState, RunStatus, RunSummary, Submission};
use factory_common::{Digest, diagrams};
use factory_coordinator::parse_models;
use factory_worker::Engine;
use prost::Message;

use crate::cli::{Order, Resumption, Shared};
use crate::client::Client;
use crate::delivery::Destination;
use crate::local::{self, LocalRun};
use crate::progress::Progress;
use crate::{dashboard, deploy, detach, extras, hosting, request, show};

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

pub async fn run(order: Order, detach: bool, deploy: bool, shared: &Shared) -> Result<ExitCode, Fatal> {
    build(order, detach, deploy, shared, run_locally).await
}

pub async fn submit(order: Order, detach: bool, deploy: bool, shared: &Shared) -> Result<ExitCode, Fatal> {
    build(order, detach, deploy, shared, run_on_cluster).await
}

async fn build(
    order: Order,
    detach: bool,
    deploy: bool,
    shared: &Shared,
    carry_out: impl AsyncFnOnce(Submission, Destination, bool, &Shared) -> Result<ExitCode, Fatal>,
) -> Result<ExitCode, Fatal> {
    let pack = request::own_pack(order.stack.clone())?;
    let (submission, destination) = request::prepare(order)?;
    let output = destination.output.clone();
    if deploy {
        deploy::check_prerequisites(&submission).await?;
        show::say("This command deploys the app once it is verified. `resume` does not: follow it with `deploy`.");
    }
    let code = carry_out(submission, destination, detach, shared).await?;
    let Some(folder) = output.filter(|_| code == ExitCode::SUCCESS && !detach) else {
        if deploy {
            show::say("Nothing was deployed. Once the app is verified, `factoryctl deploy DIR` does that.");
        }
        return Ok(code);
    };
    if !deploy {
        return extras::offer(&folder, pack, true, shared).await;
    }
    // First, since nobody may be there to answer a question.
    let code = deploy::with_defaults(&folder, pack.clone(), shared).await?;
    if code == ExitCode::SUCCESS { extras::offer(&folder, pack, false, shared).await } else { Ok(code) }
}

/// A run that only plans has no use for one.
pub async fn engine_for(destination: &Destination) -> Result<Option<Engine>, Fatal> {
    if destination.plan.is_some() { Ok(None) } else { Engine::connect().await.map(Some).map_err(Fatal::unavailable) }
}

pub async fn run_locally(
    submission: Submission,
    destination: Destination,
    detach: bool,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let order = fingerprint(&submission, &destination)?;
    let unfinished =
        |run: &LocalRun| run.order == order && !run.delivered && run.summary.state() != RunState::Cancelled;
    let runs = LocalRun::all()?;
    if let Some(branch) = runs.iter().filter(|run| run.order == order).find_map(LocalRun::standing_branch) {
        let name = &branch.name;
        let text =
            || format!("This change is made and verified, on the branch {name}. Delete that to have it made afresh.");
        show::data(shared, &serde_json::json!({"branch": branch}), text);
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(mut earlier) = runs.into_iter().find(unfinished) {
        earlier.destination.plan = destination.plan;
        earlier.destination.record = destination.record.or(earlier.destination.record);
        return resume_local(
            earlier,
            ResumeRequest { limits: submission.limits, ..Default::default() },
            detach,
            shared,
        )
        .await;
    }

    destination.check()?;
    let (id, engine) = (submission.id.clone(), engine_for(&destination).await?);
    match hosting::open(&id, async |client| client.submit(submission).await).await {
        Ok((coordinator, client, summary)) => {
            let run = LocalRun { order, destination, delivered: false, summary, failure: None };
            match detach {
                true => detach::hand_over(run, coordinator, shared).await,
                false => hosting::work(run, coordinator, client, engine, shared).await,
            }
        }
        Err(refusal) => {
            let _ = std::fs::remove_dir_all(local::folder(&id)?);
            Err(refusal)
        }
    }
}

/// The same for the same command. It covers the models that the environment chooses, so that a user who
/// has switched providers is never sent back to the old one.
fn fingerprint(submission: &Submission, destination: &Destination) -> Result<Digest, Fatal> {
    let models = match submission.replay {
        Some(_) => Vec::new(),
        None => parse_models(&submission.models, &local::providers()?)?,
    };
    let asked =
        Submission { id: String::new(), limits: None, models: Vec::new(), ..submission.clone() }.encode_to_vec();
    Ok(Digest::of(
        serde_json::json!([Digest::of(asked), models, destination.output.as_ref().map(|path| path.to_string_lossy())])
            .to_string(),
    ))
}

pub async fn run_on_cluster(
    submission: Submission,
    mut destination: Destination,
    detach: bool,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    if !detach {
        destination.check()?;
    } else if destination.record.is_some() {
        return Err(Fatal::bad_input("a detached run on a cluster writes nothing here; use `fetch --record` later"));
    }
    let mut client = crate::manage::connect(shared).await?;
    let summary = client.submit(submission).await?;
    if client.workers().await?.is_empty() {
        show::say("No worker has joined yet, so the run will wait after planning; start one with `worker join`.");
    }
    if detach {
        return Ok(show::detached(shared, &summary));
    }
    watch_remote(client, &summary, &mut destination, shared).await
}

pub async fn resume(resumption: Resumption, shared: &Shared) -> Result<ExitCode, Fatal> {
    let mut asked = Destination::new(resumption.output.clone(), None, None)?;
    let is_done = |run: &LocalRun| run.delivered && has_succeeded(&run.summary);
    let local = match &resumption.id {
        Some(id) => LocalRun::find(id)?,
        None => LocalRun::all()?.into_iter().find(|run| !is_done(run) && !local::is_hosted(run.id())),
    };
    let (detach, request) = (resumption.detach, request::resumption(resumption)?);
    match local {
        Some(run) if is_done(&run) && run.destination.plan.is_some() => Err(Fatal::BadInput(format!(
            "run {0} is planned; `factoryctl fetch {0} --plan FILE` writes its plan again",
            run.id()
        ))),
        Some(run) if is_done(&run) => Err(Fatal::BadInput(format!(
            "run {0} is verified; `factoryctl fetch {0} -o DIR` writes it again",
            run.id()
        ))),
        Some(mut run) if run.destination.plan.is_some() => {
            let file = asked.output.map(|path| if run.summary.is_sketch { path.join(diagrams::PAGE) } else { path });
            run.destination.plan = file.or(run.destination.plan);
            resume_local(run, request, detach, shared).await
        }
        Some(mut run) => {
            run.destination.output = asked.output.or(run.destination.output);
            resume_local(run, request, detach, shared).await
        }
        None if request.id.is_empty() => {
            Err(Fatal::bad_input("no local run is unfinished; `factoryctl list` shows the runs"))
        }
        None if detach && asked.output.is_some() => {
            Err(Fatal::bad_input("a detached run on a cluster writes nothing here; use `fetch -o` later"))
        }
        None => {
            let mut client = crate::manage::cluster_with(&request.id, shared).await?;
            asked.is_change = client.status(&request.id).await?.run.is_some_and(|run| run.is_change);
            asked.check()?;
            let summary = client.resume(request).await?;
            match detach {
                true => Ok(show::detached(shared, &summary)),
                false => watch_remote(client, &summary, &mut asked, shared).await,
            }
        }
    }
}

async fn resume_local(run: LocalRun, request: ResumeRequest, detach: bool, shared: &Shared) -> Result<ExitCode, Fatal> {
    run.destination.check()?;
    let (id, engine) = (run.id(), engine_for(&run.destination).await?);
    let first_call = async |client: &mut Client| {
        // A run that ended and was never delivered is only delivered, unless something was asked of it.
        let summary = client.status(id).await?.run.unwrap_or_default();
        let is_plain = request.hint.is_none() && request.models.is_empty() && request.waivers.is_empty();
        if has_ended(&summary) && !run.delivered && is_plain {
            return Ok(summary);
        }
        client.resume(ResumeRequest { id: id.to_owned(), ..request }).await
    };
    let (coordinator, client, summary) = match hosting::open(id, first_call).await {
        Err(_) if local::is_hosted(id) => {
            return Err(Fatal::BadInput(format!(
                "run {id} is still going in another process; see `factoryctl watch {id}`"
            )));
        }
        opened => opened?,
    };
    let run = LocalRun { summary, delivered: false, failure: None, ..run };
    match detach {
        true => detach::hand_over(run, coordinator, shared).await,
        false => hosting::work(run, coordinator, client, engine, shared).await,
    }
}

pub async fn watch_remote(
    mut client: Client,
    summary: &RunSummary,
    destination: &mut Destination,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let stop = program::stop_signal()?;
    show::opening(summary);
    dashboard::announce(client.access(), &summary.id);
    match stop.run_until_cancelled(follow(&mut client, summary, shared)).await {
        Some(status) => conclude(&mut client, &status?, destination, shared).await,
        None => {
            show::interrupted(&summary.id, "it goes on in the cluster; see `factoryctl status`, `fetch` and `cancel`");
            Ok(ExitCode::from(INTERRUPTED))
        }
    }
}

pub async fn follow(client: &mut Client, summary: &RunSummary, shared: &Shared) -> Result<RunStatus, Fatal> {
    let mut progress = Progress::from_entry(summary.log_length, shared);
    progress.follow(client, &summary.id).await?;
    client.status(&summary.id).await.inspect(|status| progress.finish(status))
}

pub fn has_ended(summary: &RunSummary) -> bool {
    has_succeeded(summary) || summary.state() == RunState::Unverified
}

fn has_succeeded(summary: &RunSummary) -> bool {
    matches!(summary.state(), RunState::Verified | RunState::Planned)
}

/// A run that can still be resumed delivers nothing, so that its folder stays free for the result.
pub fn has_result(summary: &RunSummary, destination: &Destination) -> bool {
    if destination.plan.is_some() { has_succeeded(summary) } else { has_ended(summary) }
}

pub async fn conclude(
    client: &mut Client,
    status: &RunStatus,
    destination: &mut Destination,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let summary = status.run.clone().unwrap_or_default();
    let written = if has_result(&summary, destination) { destination } else { &mut Destination::default() };
    written.deliver(client, &summary.id).await?;
    show::result(shared, status, written);
    Ok(exit_code(&summary))
}

pub fn exit_code(summary: &RunSummary) -> ExitCode {
    ExitCode::from(match summary.state() {
        RunState::Verified | RunState::Planned => 0,
        RunState::Paused => 3,
        _ => 1,
    })
}
