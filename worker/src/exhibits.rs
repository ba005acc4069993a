//! What a check leaves for people beside its verdict: screenshots, and a collection of requests.

use std::time::Duration;

use factory_common::job::Job;
use factory_common::{Tree, records};

use crate::app::App;
use crate::sandbox::{Command, Ended, Log, Sandbox, SandboxError, User};

/// Laid out as they will be under `.factory/`.
const FOLDER: &str = "/tmp/exhibits";
const TRAFFIC_FILE: &str = "/tmp/traffic.jsonl";
const LIMIT: Duration = Duration::from_secs(30);

/// Tells the tests where to leave what this job keeps.
pub fn invite(job: &Job, command: Command) -> Command {
    let command = if job.serves_pages() { with_screenshots(command) } else { command };
    if job.documents { command.env("TRAFFIC_FILE", TRAFFIC_FILE) } else { command }
}

fn with_screenshots(command: Command) -> Command {
    command.env("SCREENSHOT_DIR", format!("{FOLDER}/{}", records::SCREENSHOTS))
}

/// Runs one of the pack's commands that document an API. Nothing that it does bears on the verdict.
pub async fn make(job: &Job, sandbox: &Sandbox, app: &App, script: Option<&str>) -> Result<(), SandboxError> {
    let Some(script) = script.filter(|_| job.documents && app.is_up()) else { return Ok(()) };
    let command = job.tests.iter().fold(Command::new(User::Checker, script), |command, order| command.envs(&order.env));
    let command = with_screenshots(command).env("TRAFFIC_FILE", TRAFFIC_FILE).env("COLLECTION_DIR", FOLDER);
    let log = Log::default();
    let ended = sandbox.run(app.introduce(job, command).limit(LIMIT), log.clone()).await?;
    if ended != Ended::Exited(0) {
        tracing::warn!("the API's documentation will lack a part. {ended} {:?}", log.text());
    }
    Ok(())
}

pub async fn gather(job: &Job, sandbox: &Sandbox) -> Result<Tree, SandboxError> {
    if job.serves_pages() || job.documents {
        sandbox.download_some(FOLDER, records::is_exhibit).await
    } else {
        Ok(Tree::default())
    }
}
