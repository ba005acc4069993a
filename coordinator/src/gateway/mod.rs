//! The one door to the models. It reserves budget before each call and journals each reply, and a
//! call outlives whoever asked for it, so no finished call is paid for twice.

mod calling;
mod ladders;
mod pacing;
mod recording;
mod spans;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use calling::room_for_reply;
use factory_common::{Digest, locked};
use factory_providers::{Providers, Stop, Usage};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
pub use ladders::{Ladders, parse_models};
use pacing::Pacing;
pub use recording::{Recording, paced};
use serde::{Deserialize, Serialize};

use crate::inputs::{Inputs, Source};
use crate::prompts::{Prompt, Role};
use crate::schedule::{Amount, Payer, State};
use crate::scheduler::Scheduler;
use crate::store::Store;

/// A finished call, as the journal and recordings keep it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub task: String,
    pub round: u32,
    pub role: Role,
    pub model: String,
    pub stop: Stop,
    pub usage: Usage,
    /// What the run was charged for it. A recording leaves it out, since a replay is free.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub microusd: Option<u64>,
    /// How long the model took. A recording leaves it out too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// The blobs that hold the prompt's parts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompt: Vec<Digest>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl Call {
    pub fn key(task: &str, round: u32) -> String {
        format!("{task}#{round}")
    }

    pub fn file_name(&self, part: &str) -> String {
        format!("{}-{part}-{}.txt", self.task, self.round)
    }

    /// Its text, or why no part of that may be used.
    pub fn into_text(self) -> Result<String, String> {
        match self.stop {
            Stop::Complete => Ok(self.text),
            Stop::Truncated => Err("it hit the output limit; write less in one reply".to_owned()),
            Stop::Refused => Err("the model refused to answer".to_owned()),
        }
    }
}

#[derive(Clone, Debug)]
pub enum NoReply {
    /// None will come for this task until a person changes something.
    Halt(String),
    /// The attempt should be dropped. The task can be tried again later.
    Interrupted(String),
}

fn interrupted(cause: impl ToString) -> NoReply {
    NoReply::Interrupted(cause.to_string())
}

pub struct Question {
    pub payer: Payer,
    pub round: u32,
    pub tier: usize,
    /// The same question with less and less context.
    pub prompts: Vec<Prompt>,
    pub inputs: Arc<Inputs>,
    /// Its attempt's.
    pub span: String,
}

type Pending = Shared<BoxFuture<'static, Result<Call, NoReply>>>;

pub struct Gateway {
    providers: Providers,
    scheduler: Scheduler,
    store: Store,
    pub pacing: Pacing,
    /// Once set, no call is begun: it would be cut off, and paid for again.
    is_closing: AtomicBool,
    in_flight: Mutex<HashMap<(String, String), Pending>>,
}

impl Gateway {
    pub fn new(providers: Providers, scheduler: Scheduler, store: Store) -> Arc<Self> {
        Arc::new(Self {
            providers,
            scheduler,
            store,
            pacing: Pacing::default(),
            is_closing: false.into(),
            in_flight: Mutex::default(),
        })
    }

    pub async fn ask(self: &Arc<Self>, question: Question) -> Result<Call, NoReply> {
        if self.is_closing.load(Ordering::Relaxed) {
            return std::future::pending().await;
        }
        let key = (question.payer.run.clone(), Call::key(&question.payer.task, question.round));
        let start = || {
            let (gateway, key) = (self.clone(), key.clone());
            let call = tokio::spawn(async move {
                let answer = gateway.answer(&question).await;
                locked(&gateway.in_flight).remove(&key);
                answer
            });
            call.map(|ended| ended.map_err(interrupted)?).boxed().shared()
        };
        let pending = locked(&self.in_flight).entry(key.clone()).or_insert_with(start).clone();
        pending.await
    }

    pub fn close(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    /// Waits until every call that has been made is journaled.
    pub async fn finish_calls(&self) {
        let pending: Vec<Pending> = locked(&self.in_flight).values().cloned().collect();
        futures_util::future::join_all(pending).await;
    }

    async fn answer(&self, question: &Question) -> Result<Call, NoReply> {
        let (payer, round) = (&question.payer, question.round);
        if let Some(journaled) = self.store.call(&payer.run, &payer.task, round).await.map_err(interrupted)? {
            return Ok(journaled);
        }
        let recording = match &question.inputs.source {
            Source::Models(ladders) => return self.climb(question, ladders).await,
            Source::Replay(recording) => recording,
        };
        let Some(call) = recording.reply(&payer.task, round) else {
            let reason = format!("the run diverged from its recording, which has no reply {round} for {}", payer.task);
            return Err(self.stop(&payer.run, State::Unverified(reason)).await);
        };
        let took = paced(call.usage.output, recording.pace);
        let millis = recording.pace.map(|_| took.as_millis() as u64);
        let call = Call { millis, prompt: self.keep(payer, &question.prompts[0]).await?, ..call.clone() };
        let span = spans::begin(question, &call.model, &question.prompts[0]);
        span.set("factory.replay", true);
        tokio::time::sleep(took).await;
        spans::end(span, &call, 0);
        self.charge(payer, Amount::default(), Amount::default(), Some(call.clone())).await.map(|()| call)
    }

    /// Parts are stored apart, so what prompts share is stored once.
    async fn keep(&self, payer: &Payer, prompt: &Prompt) -> Result<Vec<Digest>, NoReply> {
        let blobs = self.store.blobs(&payer.run);
        futures_util::future::try_join_all(prompt.parts().map(|part| blobs.put_json(part))).await.map_err(interrupted)
    }

    async fn charge(&self, payer: &Payer, reserved: Amount, used: Amount, call: Option<Call>) -> Result<(), NoReply> {
        let payer = payer.clone();
        self.scheduler.apply(move |floor| floor.charge(&payer, reserved, used, call)).await.map_err(interrupted)
    }

    fn note(&self, payer: &Payer, text: String) {
        let payer = payer.clone();
        self.scheduler.tell(move |floor| floor.note(&payer.run, &payer.task, text));
    }

    async fn stop(&self, run: &str, state: State) -> NoReply {
        let (run, reason) = (run.to_owned(), interrupted(state.describe().1));
        self.scheduler.apply(move |floor| floor.stop(&run, state)).await.map_or_else(interrupted, |()| reason)
    }
}
