//! Runs the pure [`Floor`] against Redis: takes the events that have queued up, stores all that they
//! changed in one write, and only then answers and acts.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use factory_common::locked;
use factory_common::telemetry::Span;
use factory_common::wire::Hello;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};

use crate::notify::Notifier;
use crate::schedule::{Act, Assignment, Floor, Run, Venue, WorkerId};
use crate::store::{Store, StoreError};

const MAX_BATCH: usize = 512;
/// An idle coordinator asks this often whether it has been superseded, so that its workers move on.
const HEARTBEAT: Duration = Duration::from_secs(2);

type Answer = Box<dyn FnOnce() + Send>;
type Event = Box<dyn FnOnce(&mut Floor) -> Answer + Send>;
type Inboxes = Mutex<HashMap<WorkerId, mpsc::UnboundedSender<Order>>>;

#[derive(Debug, thiserror::Error)]
#[error("the coordinator is stopping")]
pub struct Stopping;

#[derive(Clone)]
pub struct Scheduler {
    events: mpsc::UnboundedSender<Event>,
    commits: watch::Receiver<u64>,
    inboxes: Arc<Inboxes>,
    workers_seen: Arc<AtomicU64>,
}

pub enum Order {
    Start(Box<Assignment>),
    Revoke { attempt: String },
    RunStopped(String),
    Drained,
}

/// A worker's place on the floor. Dropping it puts the worker's tasks back in the queue.
pub struct Membership {
    pub orders: mpsc::UnboundedReceiver<Order>,
    id: WorkerId,
    scheduler: Scheduler,
}

impl Scheduler {
    /// Loads what is stored. The future must be driven, and ends only if the store fails for good.
    pub async fn load(
        store: Store,
        notifier: Arc<Notifier>,
    ) -> Result<(Self, impl Future<Output = StoreError>), StoreError> {
        let mut floor = Floor::new(uuid::Uuid::new_v4().to_string(), Timestamp::now());
        store.runs().await?.into_iter().for_each(|(record, tasks)| floor.admit(record, tasks));
        let ((events, queue), (committed, commits)) = (mpsc::unbounded_channel(), watch::channel(0));
        let scheduler = Self { events, commits, inboxes: Arc::default(), workers_seen: Arc::default() };
        // Whatever loading changed is stored without waiting for an event.
        scheduler.tell(|_| ());
        let driver = drive(floor, store, queue, committed, scheduler.inboxes.clone(), notifier);
        Ok((scheduler, driver))
    }

    /// Applies an event, and gives its result once its effects are durable.
    pub fn apply<R, F>(&self, event: F) -> impl Future<Output = Result<R, Stopping>> + use<R, F>
    where
        R: Send + 'static,
        F: FnOnce(&mut Floor) -> R + Send + 'static,
    {
        let (answer, answered) = oneshot::channel();
        let _ = self.events.send(Box::new(|floor| {
            let result = event(floor);
            Box::new(|| drop(answer.send(result)))
        }));
        async { answered.await.map_err(|_| Stopping) }
    }

    /// Applies an event without waiting for it.
    pub fn tell<R: Send + 'static>(&self, event: impl FnOnce(&mut Floor) -> R + Send + 'static) {
        drop(self.apply(event));
    }

    /// Changes after every write.
    pub fn commits(&self) -> watch::Receiver<u64> {
        self.commits.clone()
    }

    pub fn join(&self, hello: Hello, venue: Venue) -> Membership {
        let (id, (inbox, orders)) = (self.workers_seen.fetch_add(1, Ordering::Relaxed), mpsc::unbounded_channel());
        locked(&self.inboxes).insert(id, inbox);
        self.tell(move |floor| floor.join(id, hello, venue));
        Membership { orders, id, scheduler: self.clone() }
    }
}

impl Membership {
    pub fn drain(&self) {
        let id = self.id;
        self.scheduler.tell(move |floor| floor.drain(id));
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let id = self.id;
        locked(&self.scheduler.inboxes).remove(&id);
        self.scheduler.tell(move |floor| floor.leave(id));
    }
}

async fn drive(
    mut floor: Floor,
    store: Store,
    mut queue: mpsc::UnboundedReceiver<Event>,
    committed: watch::Sender<u64>,
    inboxes: Arc<Inboxes>,
    notifier: Arc<Notifier>,
) -> StoreError {
    let (mut events, mut batch) = (Vec::new(), 0);
    loop {
        let _ = tokio::time::timeout(HEARTBEAT, queue.recv_many(&mut events, MAX_BATCH)).await;
        floor.set_time(Timestamp::now());
        let answers: Vec<Answer> = events.drain(..).map(|event| event(&mut floor)).collect();
        let effects = floor.take_effects();
        let stored = match effects.writes.is_empty() {
            // A superseded coordinator's answers would be stale, and steady questions would keep it alive.
            true => store.require_newest().await,
            false => {
                batch += 1;
                store.commit(batch, &effects.writes).await.map(|()| committed.send_modify(|last| *last = batch))
            }
        };
        if let Err(cause) = stored {
            return cause;
        }
        notifier.observe(&floor, &effects);
        answers.into_iter().for_each(|answer| answer());
        effects.acts.iter().for_each(|act| announce(act, &floor));
        deliver(effects.acts, &inboxes);
    }
}

/// Puts a run's stop in the log, and in its trace as a span that covers the time that it ran.
fn announce(act: &Act, floor: &Floor) {
    let Act::RunStopped(id) = act else { return };
    let Some(Run { record, .. }) = floor.run(id) else { return };
    let state = record.state.describe().0.label();
    tracing::info!(run = id, state, calls = record.calls, "a run stopped");
    let began = record.resumed_at.try_into().unwrap_or(std::time::UNIX_EPOCH);
    Span::since(began, &record.span, &state).set("factory.run", id.clone()).set("factory.state", state);
}

/// An order for a worker that has gone is dropped: its leaving is already in the queue.
fn deliver(acts: Vec<Act>, inboxes: &Inboxes) {
    let inboxes = locked(inboxes);
    let send = |worker: WorkerId, order| drop(inboxes.get(&worker).map(|inbox| inbox.send(order)));
    for act in acts {
        match act {
            Act::Assign { worker, assignment } => send(worker, Order::Start(assignment)),
            Act::Revoke { worker, attempt } => send(worker, Order::Revoke { attempt }),
            Act::Drained(worker) => send(worker, Order::Drained),
            Act::RunStopped(run) => inboxes.keys().for_each(|&worker| send(worker, Order::RunStopped(run.clone()))),
        }
    }
}
