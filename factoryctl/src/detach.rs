//! `--detach` for a local run. The user's process reads the input and has the run accepted, so it reports
//! whatever is wrong. Only then does a process with no terminal take over the run's folder.

use std::fs::{self, File};
use std::process::{ExitCode, Stdio};

use factory_common::program::Fatal;
use factory_coordinator::Coordinator;
use tokio::io::AsyncReadExt;

use crate::cli::Shared;
use crate::client::Client;
use crate::local::{self, LocalRun};
use crate::{build, hosting, show};

/// What the host would have said on a terminal.
const HOST_LOG: &str = "host.log";

/// Returns once the new host answers for the run. `coordinator` has not begun to plan, so nothing is cut off.
pub async fn hand_over(run: LocalRun, coordinator: Coordinator, shared: &Shared) -> Result<ExitCode, Fatal> {
    let saved = run.save();
    coordinator.stop().await;
    saved?;
    show::opening(&run.summary);
    let (id, log) = (run.id(), local::folder(run.id())?.join(HOST_LOG));
    let started = async {
        let mut host = local::own_command(&["host", id])?.stdout(Stdio::piped()).stderr(File::create(&log)?).spawn()?;
        match host.stdout.take().expect("it is piped").read(&mut [0]).await? {
            0 => Err(std::io::Error::other(fs::read_to_string(&log)?)),
            _ => Ok(()),
        }
    };
    started.await.map_err(|cause| {
        Fatal::Unavailable(format!(
            "run {id} did not start in the background ({cause}); `factoryctl resume` carries on"
        ))
    })?;
    Ok(show::detached(shared, &run.summary))
}

/// Its first output tells [`hand_over`] that it has the run.
pub async fn host(id: &str, shared: &Shared) -> Result<ExitCode, Fatal> {
    // In a session of its own, neither Ctrl-C nor the terminal's closing reaches it.
    rustix::process::setsid().map_err(Fatal::unavailable)?;
    let run = LocalRun::reread(id)?;
    let engine = build::engine_for(&run.destination).await?;
    let summary = async |client: &mut Client| Ok(client.status(run.id()).await?.run.unwrap_or_default());
    let (coordinator, client, _) = hosting::open(run.id(), summary).await?;
    show::data(shared, &id, || id.to_owned());
    hosting::work(run, coordinator, client, engine, shared).await
}
