//! `dashboard`: gives the link to a run's dashboard, and serves it if no process does.

use std::io::{IsTerminal, stderr};
use std::process::ExitCode;

use factory_common::access::{Access, Holder};
use factory_common::program::{self, Fatal};
use factory_coordinator::Coordinator;
use serde_json::json;

use crate::cli::Shared;
use crate::local::{self, LocalRun};
use crate::{manage, show};

pub async fn dashboard(id: Option<String>, shared: &Shared) -> Result<ExitCode, Fatal> {
    let local = match &id {
        Some(id) => LocalRun::find(id)?,
        None if manage::has_cluster(shared)? => None,
        None => {
            let nothing =
                || Fatal::bad_input("there is no run to show; `coordinator start` serves a dashboard for many");
            Some(LocalRun::all()?.into_iter().next().ok_or_else(nothing)?)
        }
    };
    let print = |access: &Access, id: Option<&str>| {
        let url = link(access, id, true);
        show::data(shared, &json!({"url": url}), || url.clone());
    };
    let Some(run) = local else {
        let mut client = manage::cluster_with(id.as_deref().unwrap_or_default(), shared).await?;
        let id = match id {
            Some(id) => client.status(&id).await?.run.map(|run| run.id),
            None => client.workers().await.map(|_| None)?,
        };
        print(client.access(), id.as_deref());
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(access) = local::access_to_host(run.id()) {
        print(&access, Some(run.id()));
        return Ok(ExitCode::SUCCESS);
    }

    // A copy, so that the run can be resumed or removed meanwhile.
    let (stop, place) = (program::stop_signal()?, tempfile::tempdir().map_err(Fatal::unavailable)?);
    let mut coordinator = Coordinator::start_on_copy(&local::folder(run.id())?, place.path().join("run")).await?;
    print(&coordinator.doorplate().access(Holder::User), Some(run.id()));
    show::say("It shows the run as it stands now. Ctrl-C stops it.");
    let failure = stop.run_until_cancelled(coordinator.failure()).await;
    coordinator.stop().await;
    failure.map_or(Ok(ExitCode::SUCCESS), Err)
}

/// Tells where a run can be watched. A token goes in no log, and on a screen only if it is of no use on another machine.
pub fn announce(access: &Access, id: &str) {
    let is_signed = stderr().is_terminal() && access.url.starts_with("http://") && program::setting("CI").is_none();
    let hint =
        if is_signed { String::new() } else { format!(" (`factoryctl dashboard {id}` gives a link that signs in)") };
    show::say(&format!("Dashboard: {}{hint}", link(access, Some(id), is_signed)));
}

/// What follows `#` is never sent, and the page takes the token out of the address at once.
fn link(access: &Access, id: Option<&str>, is_signed: bool) -> String {
    let page = id.map(|id| format!("runs/{id}")).unwrap_or_default();
    let token =
        if is_signed { format!("?token={}.{}", access.token.holder, access.token.secret) } else { String::new() };
    format!("{}/#/{page}{token}", access.url)
}
