//! Runs a pack's static checks, but for those that the run has seen pass on the same files.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use factory_common::job::Job;
use factory_common::stack::Check;
use factory_common::wire::ToolResult;
use factory_common::{Digest, Tree, locked};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::harness::{record, settings, tool_result};
use crate::sandbox::{Sandbox, SandboxError, User};

/// The task in which each check first passed, by its name and the digest of all that it reads.
#[derive(Default)]
pub struct Passes(Mutex<HashMap<(String, Digest), String>>);

pub async fn run(job: &Job, tree: &Tree, sandbox: &Sandbox, passes: &Passes) -> Result<Vec<ToolResult>, SandboxError> {
    let checks: Vec<_> = job.checks().map(|check| run_one(job, tree, check, sandbox, passes)).collect();
    // Two of the checker's shells are kept at work, since a third costs more than it saves. Any tests have one.
    stream::iter(checks).buffered(if job.tests.is_some() { 1 } else { 2 }).try_collect().await
}

async fn run_one(
    job: &Job,
    tree: &Tree,
    check: &Check,
    sandbox: &Sandbox,
    passes: &Passes,
) -> Result<ToolResult, SandboxError> {
    let key = check.reads(tree).filter(|_| !job.fresh).map(|read| (check.name.clone(), read.digest()));
    if let Some(task) = key.as_ref().and_then(|key| locked(&passes.0).get(key).cloned()) {
        let log = format!("It passed in {task}, and nothing that it reads has changed.");
        return Ok(tool_result(job, &check.name, Some(0), Duration::ZERO, log));
    }
    let result = record(job, sandbox, &check.name, settings(job, User::Checker, &check.name)).await?;
    locked(&passes.0).extend(key.filter(|_| result.is_green()).map(|key| (key, job.task.clone())));
    Ok(result)
}
