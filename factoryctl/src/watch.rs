//! `watch`: follows a run that another process is working on, and ends as that process does.

use std::process::ExitCode;
use std::time::Duration;

use factory_common::program::{self, Fatal};

use crate::build::{INTERRUPTED, exit_code, has_result};
use crate::cli::Shared;
use crate::delivery::Destination;
use crate::local::{self, LocalRun};
use crate::manage::{Reach, with_run};
use crate::progress::Progress;
use crate::{dashboard, show};

/// How long a stopped run's host may take to deliver it and leave.
const DELIVERY_LIMIT: Duration = Duration::from_secs(60);

pub async fn watch(id: &str, shared: &Shared) -> Result<ExitCode, Fatal> {
    program::stop_signal()?.run_until_cancelled(until_it_stops(id, shared)).await.unwrap_or_else(|| {
        show::interrupted(id, "it goes on, unless you `factoryctl cancel` it");
        Ok(ExitCode::from(INTERRUPTED))
    })
}

async fn until_it_stops(id: &str, shared: &Shared) -> Result<ExitCode, Fatal> {
    let mut progress = Progress::from_entry(0, shared);
    let follow = async |run: &mut Reach| {
        if run.dormant {
            return Ok(());
        }
        let full_id = run.status().await?.run.unwrap_or_default().id;
        dashboard::announce(run.client.access(), &full_id);
        progress.follow(&mut run.client, id).await
    };
    let note = match (with_run(id, shared, follow).await, LocalRun::find(id)?) {
        (followed, None) => followed.map(|_| None)?,
        // A local run's host leaves when the run stops, and may not wait for its watchers.
        (_, Some(run)) => Some(once_its_host_has_left(run.id()).await?),
    };
    let failure = note.as_ref().and_then(|run| run.failure.clone());
    let written = note
        .filter(|run| run.delivered && has_result(&run.summary, &run.destination))
        .map_or_else(Destination::default, |run| run.destination);

    let mut code = ExitCode::SUCCESS;
    let conclude = async |run: &mut Reach| {
        progress.catch_up(&mut run.client, id).await?;
        let status = run.status().await?;
        progress.finish(&status);
        show::result(shared, &status, &written);
        code = exit_code(&status.run.unwrap_or_default());
        Ok(())
    };
    with_run(id, shared, conclude).await?;
    failure.map_or(Ok(code), Err)
}

async fn once_its_host_has_left(id: &str) -> Result<LocalRun, Fatal> {
    let left = async {
        while local::is_hosted(id) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let _ = tokio::time::timeout(DELIVERY_LIMIT, left).await;
    LocalRun::reread(id)
}
