//! Calls a coordinator, whether it is a cluster's or is hosted in this process.

use std::time::{Duration, Instant};

use factory_common::Tree;
use factory_common::access::{Access, Connection};
use factory_common::program::Fatal;
use factory_common::wire::runs_client::RunsClient;
use factory_common::wire::{self, Chunk, LogEntry, LogsRequest, RunRef, RunStatus, RunSummary};
use futures_util::TryStreamExt;
use prost::Message;
use tonic::{Code, Response, Status, Streaming};

/// How long a coordinator may be away, as for a restart, before a call to it is given up.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Client {
    runs: RunsClient<Connection>,
    access: Access,
    /// Whether it has ever answered. Until then a failure more likely means a wrong address than a restart.
    has_answered: bool,
    patience: Duration,
}

fn named(id: &str) -> RunRef {
    RunRef { id: id.to_owned() }
}

async fn joined(chunks: Response<Streaming<Chunk>>) -> Result<Vec<u8>, Status> {
    chunks.into_inner().map_ok(|chunk| chunk.data).try_concat().await
}

/// The connection failed, as opposed to the coordinator saying no.
fn is_lost(status: &Status) -> bool {
    std::error::Error::source(status).is_some()
        || matches!(status.code(), Code::Aborted | Code::Internal | Code::Unknown)
}

impl Client {
    pub async fn connect(access: &Access) -> Result<Self, Fatal> {
        let runs = RunsClient::new(access.connect().await?).max_decoding_message_size(wire::MESSAGE_LIMIT);
        Ok(Self { runs, access: access.clone(), has_answered: false, patience: PATIENCE })
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    /// For a local run's coordinator, which never comes back at the same address.
    pub fn impatient(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    /// Outlasts a lost connection, so `call` must be safe to repeat.
    async fn patiently<T, F: Future<Output = Result<T, Status>>>(
        &mut self,
        mut call: impl FnMut(RunsClient<Connection>) -> F,
    ) -> Result<T, Fatal> {
        let mut lost_at = None;
        loop {
            match call(self.runs.clone()).await {
                Err(status) if is_lost(&status) && !self.has_answered => {
                    let hint = "if it listens beyond loopback, its address starts with https://";
                    return Err(Fatal::Unavailable(format!(
                        "the connection to the coordinator failed ({}); {hint}",
                        status.message()
                    )));
                }
                Err(status)
                    if is_lost(&status)
                        && lost_at.map_or(Duration::ZERO, |at: Instant| at.elapsed()) < self.patience =>
                {
                    lost_at.get_or_insert_with(|| {
                        crate::show::say("The coordinator is away; waiting for it.");
                        Instant::now()
                    });
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
                answer => {
                    self.has_answered = true;
                    return Ok(answer?);
                }
            }
        }
    }

    /// The submission has its id, so sending it twice makes one run.
    pub async fn submit(&mut self, submission: wire::Submission) -> Result<RunSummary, Fatal> {
        if submission.encoded_len() > wire::MESSAGE_LIMIT {
            let limit = wire::MESSAGE_LIMIT >> 20;
            return Err(Fatal::BadInput(format!(
                "the prompts, pack and recording are together over the limit of {limit} MB"
            )));
        }
        // Makes sure of the address first, so that a connection lost during the submission is waited out.
        self.workers().await?;
        let submission = &submission;
        Ok(self.patiently(|mut runs| async move { runs.submit(submission.clone()).await }).await?.into_inner())
    }

    pub async fn list(&mut self) -> Result<Vec<RunSummary>, Fatal> {
        Ok(self.patiently(|mut runs| async move { runs.list(wire::ListRequest {}).await }).await?.into_inner().runs)
    }

    pub async fn workers(&mut self) -> Result<Vec<wire::WorkerSummary>, Fatal> {
        Ok(self
            .patiently(|mut runs| async move { runs.workers(wire::ListRequest {}).await })
            .await?
            .into_inner()
            .workers)
    }

    pub async fn status(&mut self, id: &str) -> Result<RunStatus, Fatal> {
        Ok(self.patiently(|mut runs| async move { runs.status(named(id)).await }).await?.into_inner())
    }

    pub async fn resume(&mut self, request: wire::ResumeRequest) -> Result<RunSummary, Fatal> {
        Ok(self.runs.resume(request).await?.into_inner())
    }

    pub async fn cancel(&mut self, id: &str) -> Result<RunSummary, Fatal> {
        Ok(self.patiently(|mut runs| async move { runs.cancel(named(id)).await }).await?.into_inner())
    }

    pub async fn remove(&mut self, id: &str) -> Result<RunSummary, Fatal> {
        Ok(self.runs.remove(named(id)).await?.into_inner())
    }

    pub async fn repository(&mut self, id: &str) -> Result<Vec<u8>, Fatal> {
        self.patiently(|mut runs| async move { joined(runs.fetch_repository(named(id)).await?).await }).await
    }

    pub async fn plan(&mut self, id: &str) -> Result<Vec<u8>, Fatal> {
        self.patiently(|mut runs| async move { joined(runs.fetch_plan(named(id)).await?).await }).await
    }

    pub async fn recording(&mut self, id: &str) -> Result<Tree, Fatal> {
        let bytes =
            self.patiently(|mut runs| async move { joined(runs.fetch_recording(named(id)).await?).await }).await?;
        Tree::decode(&bytes).map_err(Fatal::unavailable)
    }

    pub async fn transcript(&mut self, id: &str) -> Result<Tree, Fatal> {
        let bytes =
            self.patiently(|mut runs| async move { joined(runs.fetch_transcript(named(id)).await?).await }).await?;
        Tree::decode(&bytes).map_err(Fatal::unavailable)
    }

    pub async fn export(&mut self, id: &str) -> Result<Tree, Fatal> {
        let bytes = self.patiently(|mut runs| async move { joined(runs.fetch_export(named(id)).await?).await }).await?;
        Tree::decode(&bytes).map_err(Fatal::unavailable)
    }

    /// Gives `each` every entry from `from` on, exactly once, however often the connection is lost.
    pub async fn logs(
        &mut self,
        id: &str,
        mut from: u64,
        follow: bool,
        mut each: impl FnMut(LogEntry),
    ) -> Result<(), Fatal> {
        loop {
            let request = &LogsRequest { id: id.to_owned(), from, follow };
            let mut entries =
                self.patiently(|mut runs| async move { runs.logs(request.clone()).await }).await?.into_inner();
            loop {
                match entries.message().await {
                    Ok(Some(entry)) => each(entry),
                    Ok(None) => return Ok(()),
                    Err(status) if is_lost(&status) => break,
                    Err(status) => return Err(status.into()),
                }
                from += 1;
            }
        }
    }
}
