//! One check with no coordinator and no model, for a command that has a tree in hand.

use factory_common::job::Job;
use factory_common::wire::{Evidence, Failure};
use factory_common::{Tree, verdict};
use tokio_util::sync::CancellationToken;

use crate::harness;
use crate::sandbox::{Engine, Pool, SandboxError};

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the check was interrupted")]
    Interrupted,
}

pub struct Inspection {
    pub evidence: Evidence,
    /// None means green.
    pub failures: Vec<Failure>,
    pub exhibits: Tree,
}

/// Checks a job's base tree in a new sandbox.
/// It ends by removing every container of `engine`, so give it one that no worker is using.
/// Cancel it with `stop`, since dropping the future could strand a container that is starting.
pub async fn check_unless(stop: &CancellationToken, engine: &Engine, job: &Job) -> Result<Inspection, CheckError> {
    let pool = Pool::new(engine.clone(), 1);
    let checked = stop.run_until_cancelled(harness::check(job, &job.starting_files(), &pool)).await;
    pool.close().await;
    let checked = checked.ok_or(CheckError::Interrupted)??;
    let failures = verdict::failures(job, &checked.files, &checked.evidence);
    Ok(Inspection { evidence: checked.evidence, failures, exhibits: checked.exhibits })
}
