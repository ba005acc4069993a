//! The coordinator's end of a worker's stream. A worker is heard only about the attempts that were
//! sent down that same stream.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{bail, ensure};
use factory_common::wire::answer::Outcome;
use factory_common::wire::work_server::Work;
use factory_common::wire::{self, FromWorker, ToWorker, from_worker, to_worker};
use futures_util::{FutureExt, StreamExt};
use prost::Message;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Answered, Api, Streamed};
use crate::attempt::Attempt;
use crate::gateway::NoReply;
use crate::jobs::Commission;
use crate::rounds::Snapshot;
use crate::schedule::{self, Assignment, Venue};
use crate::scheduler::Order;
use crate::{Services, gate};

#[derive(Clone)]
struct Outbox(mpsc::UnboundedSender<ToWorker>);

impl Outbox {
    fn send(&self, attempt: &str, body: to_worker::Body) {
        // If the stream has closed, the session is about to end.
        let _ = self.0.send(ToWorker { attempt: attempt.to_owned(), body: Some(body) });
    }
}

#[tonic::async_trait]
impl Work for Api {
    type JoinStream = Streamed<ToWorker>;

    async fn join(&self, request: Request<Streaming<FromWorker>>) -> Answered<Self::JoinStream> {
        let mut incoming = request.into_inner();
        let Some(FromWorker { body: Some(from_worker::Body::Hello(hello)), .. }) = incoming.message().await? else {
            return Err(Status::invalid_argument("a worker must say hello first"));
        };
        let (outbox, outgoing) = mpsc::unbounded_channel();
        tokio::spawn(session(self.0.clone(), hello, incoming, Outbox(outbox)));
        Ok(Response::new(UnboundedReceiverStream::new(outgoing).map(Ok).boxed()))
    }
}

async fn session(services: Arc<Services>, hello: wire::Hello, mut incoming: Streaming<FromWorker>, outbox: Outbox) {
    let short = |text: &str| factory_common::program::printable(text).chars().take(64).collect::<String>();
    let (name, host) = (short(&hello.name), short(&hello.host));
    tracing::info!("{name} on {host} joined with {} slots", hello.slots);
    outbox.send("", to_worker::Body::Welcome(wire::Welcome {}));
    let mut membership = services.scheduler.join(wire::Hello { name: name.clone(), host, ..hello }, Venue::Worker);
    let (mut running, mut attempts) = (JoinSet::new(), HashMap::new());
    loop {
        tokio::select! {
            order = membership.orders.recv() => match order {
                Some(Order::Start(assignment)) => {
                    let (attempt, (inbox, messages)) = (assignment.attempt.clone(), mpsc::unbounded_channel());
                    let handle = running.spawn(oversee(services.clone(), *assignment, messages, outbox.clone()));
                    attempts.insert(attempt, (inbox, handle));
                }
                Some(Order::Revoke { attempt }) => {
                    attempts.remove(&attempt).iter().for_each(|(_, handle)| handle.abort());
                    outbox.send(&attempt, to_worker::Body::Revoke(wire::Revoke {}));
                }
                Some(Order::RunStopped(run)) => outbox.send("", to_worker::Body::RunStopped(run)),
                Some(Order::Drained) => outbox.send("", to_worker::Body::Drained(wire::Drain {})),
                None => break,
            },
            message = incoming.message() => match message {
                Ok(Some(FromWorker { body: Some(from_worker::Body::Drain(_)), .. })) => membership.drain(),
                Ok(Some(FromWorker { attempt, body: Some(body) })) => {
                    if let Some((inbox, _)) = attempts.get(&attempt) {
                        let _ = inbox.send(body);
                    }
                }
                _ => break,
            },
            Some(Ok(attempt)) = running.join_next() => drop(attempts.remove(&attempt)),
        }
    }
    tracing::info!("{name} left");
}

/// Sees one attempt through, and always tells the scheduler how it ended.
async fn oversee(
    services: Arc<Services>,
    assignment: Assignment,
    mut messages: mpsc::UnboundedReceiver<from_worker::Body>,
    outbox: Outbox,
) -> String {
    let token = assignment.attempt.clone();
    let conversation = async {
        let (commission, job) = Commission::prepare(Attempt::load(&services.store, assignment).await?).await?;
        // Sending it would break the stream, and with it every other job of this worker's.
        if job.encoded_len() > wire::MESSAGE_LIMIT - 1024 {
            let limit = wire::MESSAGE_LIMIT >> 20;
            return Ok(schedule::Outcome::failed(format!("the app and its pack are over the limit of {limit} MB")));
        }
        outbox.send(&token, to_worker::Body::Job(job));
        loop {
            match messages.recv().await {
                Some(from_worker::Body::Question(question)) => {
                    let outcome = Some(answer(&services, &commission, question).await?);
                    outbox.send(&token, to_worker::Body::Answer(wire::Answer { outcome }));
                }
                Some(from_worker::Body::Progress(text)) => {
                    let token = token.clone();
                    services.scheduler.tell(move |floor| floor.report_progress(&token, text));
                }
                Some(from_worker::Body::Headway(headway)) => {
                    let token = token.clone();
                    services.scheduler.tell(move |floor| floor.report_headway(&token, headway));
                }
                Some(from_worker::Body::ToolUse(text)) => {
                    let token = token.clone();
                    services.scheduler.tell(move |floor| floor.report_tool_use(&token, text));
                }
                Some(from_worker::Body::Snapshot(sent)) => {
                    let (token, snapshot) = (token.clone(), Snapshot::keep(&commission.attempt.blobs, sent).await?);
                    services.scheduler.tell(move |floor| floor.report_snapshot(&token, snapshot));
                }
                Some(from_worker::Body::Report(report)) => {
                    return Ok(commission.attempt.conclude(gate::judge(&commission, report).await?));
                }
                Some(from_worker::Body::Impasse(impasse)) => {
                    services.notifier.impasse(&commission.attempt.assignment, &impasse);
                }
                Some(from_worker::Body::Fault(cause)) => bail!(cause),
                Some(from_worker::Body::Hello(_) | from_worker::Body::Drain(_)) | None => {
                    bail!("the worker broke the protocol")
                }
            }
        }
    };
    let ended = std::panic::AssertUnwindSafe(conversation).catch_unwind().await;
    let attempt = token.clone();
    match ended.unwrap_or_else(|_| bail!("the coordinator panicked; see its log")) {
        Ok(outcome) => services.scheduler.tell(move |floor| floor.settle(&attempt, outcome)),
        Err(cause) => services.scheduler.tell(move |floor| floor.set_back(&attempt, &format!("{cause:#}"))),
    }
    token
}

async fn answer(services: &Services, commission: &Commission, question: wire::Question) -> anyhow::Result<Outcome> {
    let (job, round, tier) = (&commission.job, question.round, question.tier as usize);
    let rounds = job.tiers.iter().sum::<u32>() + job.rounds_after_diagnosis();
    ensure!(
        round <= rounds && tier < job.tiers.len(),
        "the worker asked for round {round} of {rounds}, on tier {tier}"
    );
    let (role, prompts) = commission.prompts(question)?;
    Ok(match commission.attempt.ask(&services.gateway, role, round, tier, prompts).await {
        Ok(call) => call.into_text().map_or_else(Outcome::Unusable, Outcome::Text),
        Err(NoReply::Halt(reason)) => Outcome::Halt(reason),
        Err(NoReply::Interrupted(cause)) => bail!(cause),
    })
}
