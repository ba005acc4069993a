//! Lends sandboxes. A job borrows one only to check, so many jobs share a few. A warm sandbox is
//! wiped between uses and never passes from one run to another.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use factory_common::job::Job;
use factory_common::locked;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Engine, Sandbox, SandboxError};
use crate::checks::Passes;

pub struct Pool {
    engine: Engine,
    size: usize,
    permits: Arc<Semaphore>,
    /// With the run that each belongs to, oldest first.
    idle: Mutex<Vec<(String, Sandbox)>>,
    live_runs: Mutex<HashMap<String, LiveRun>>,
    background: TaskTracker,
}

#[derive(Clone)]
struct LiveRun {
    /// Cancelled when the run stops, so that sandboxes on loan at that moment do not come back.
    stopped: CancellationToken,
    /// Only one of a run's jobs queues for a sandbox at a time, so runs take turns however many jobs each has.
    turn: Arc<tokio::sync::Mutex<()>>,
    passes: Arc<Passes>,
}

/// Goes back to the pool on drop.
pub struct Loan {
    /// What the run has seen pass on this worker.
    pub(crate) passes: Arc<Passes>,
    pool: Arc<Pool>,
    run: String,
    sandbox: Sandbox,
    /// Cancelled if the sandbox is not to be used again.
    retired: CancellationToken,
    permit: Option<OwnedSemaphorePermit>,
}

impl Pool {
    pub fn new(engine: Engine, size: usize) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(size));
        Arc::new(Self {
            engine,
            size,
            permits,
            idle: Mutex::default(),
            live_runs: Mutex::default(),
            background: TaskTracker::new(),
        })
    }

    pub async fn borrow(self: &Arc<Self>, job: &Job) -> Result<Loan, SandboxError> {
        let LiveRun { stopped, turn, passes } = self.live(&job.run);
        let turn = turn.lock().await;
        let permit = self.permits.clone().acquire_owned().await;
        drop(turn);
        let permit = permit.map_err(|_| SandboxError::Broken("the worker was stopping".to_owned()))?;
        let retired = stopped.child_token();
        if job.fresh {
            retired.cancel();
        }
        let sandbox = loop {
            match self.take_idle(job) {
                // One that died while it was idle must not cost the task a try.
                Some(warm) if warm.require_intact().await.is_err() => {}
                Some(warm) => break warm,
                None => break self.create(job).await?,
            }
        };
        Ok(Loan { passes, pool: self.clone(), run: job.run.clone(), sandbox, retired, permit: Some(permit) })
    }

    fn live(&self, run: &str) -> LiveRun {
        let new = || LiveRun { stopped: CancellationToken::new(), turn: Arc::default(), passes: Arc::default() };
        locked(&self.live_runs).entry(run.to_owned()).or_insert_with(new).clone()
    }

    pub fn on_loan(&self) -> usize {
        self.size - self.permits.available_permits()
    }

    /// When none fits, makes room for a new one.
    fn take_idle(&self, job: &Job) -> Option<Sandbox> {
        let mut idle = locked(&self.idle);
        if let Some(fitting) = idle.iter().position(|(run, _)| *run == job.run && !job.fresh) {
            return Some(idle.remove(fitting).1);
        }
        if !idle.is_empty() && idle.len() + self.on_loan() > self.size {
            idle.remove(0);
        }
        None
    }

    async fn create(&self, job: &Job) -> Result<Sandbox, SandboxError> {
        self.engine.prepare(&job.stack, |image| tracing::info!("preparing the image {image}")).await?;
        let (engine, stack) = (self.engine.clone(), job.stack.clone());
        // Spawned, because a job that is aborted between create and start would strand a container.
        let creating = self.background.spawn(async move { Sandbox::create(&engine, &stack).await });
        creating.await.map_err(|cause| SandboxError::Broken(format!("starting: {cause}")))?
    }

    /// Lets go of one run's warm sandboxes, or of everyone's.
    pub fn drop_idle(&self, run: Option<&str>) {
        let ending = |id: &String| run.is_none_or(|run| run == id);
        locked(&self.live_runs).extract_if(|id, _| ending(id)).for_each(|(_, run)| run.stopped.cancel());
        locked(&self.idle).retain(|(id, _)| !ending(id));
    }

    pub async fn close(&self) {
        self.permits.close();
        self.drop_idle(None);
        self.background.close();
        self.background.wait().await;
        self.engine.remove_own().await;
    }
}

impl Deref for Loan {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let (pool, run, sandbox) = (self.pool.clone(), self.run.clone(), self.sandbox.clone());
        let (retired, permit) = (self.retired.clone(), self.permit.take());
        self.pool.background.spawn(async move {
            match retired.run_until_cancelled(sandbox.wipe()).await {
                Some(Ok(())) => {
                    let mut idle = locked(&pool.idle);
                    idle.extend((!retired.is_cancelled()).then_some((run, sandbox)));
                }
                Some(Err(cause)) => tracing::debug!("a sandbox is not reused: {cause}"),
                None => {}
            }
            drop(permit);
        });
    }
}
