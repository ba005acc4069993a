//! Runs the pure [`Floor`] against Redis: takes the events that have queued up, stores all that they
//! changed in one write, and only then answers and acts.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use factory_common::locked;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};

use crate::schedule::{Act, Assignment, Floor, Venue, WorkerId};
use crate::store::{Store, StoreError};

const MAX_BATCH: usize = 512;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const MAX_RETRIES: u32 = 120;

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
}

/// A worker's place on the floor. Dropping it puts the worker's tasks back in the queue.
pub struct Membership {
    pub orders: mpsc::UnboundedReceiver<Order>,
    id: WorkerId,
    scheduler: Scheduler,
}

impl Scheduler {
    /// Loads what is stored. The future must be driven, and ends only if the store fails for good.
    pub async fn load(store: Store) -> Result<(Self, impl Future<Output = StoreError>), StoreError> {
        let mut floor = Floor::new(uuid::Uuid::new_v4().to_string(), Timestamp::now());
        store.runs().await?.into_iter().for_each(|(record, tasks)| floor.admit(record, tasks));
        let ((events, queue), (committed, commits)) = (mpsc::unbounded_channel(), watch::channel(0));
        let scheduler = Self { events, commits, inboxes: Arc::default(), workers_seen: Arc::default() };
        let driver = drive(floor, store, queue, committed, scheduler.inboxes.clone());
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

    pub fn join(&self, name: String, venue: Venue, slots: u32) -> Membership {
        let (id, (inbox, orders)) = (self.workers_seen.fetch_add(1, Ordering::Relaxed), mpsc::unbounded_channel());
        locked(&self.inboxes).insert(id, inbox);
        self.tell(move |floor| floor.join(id, &name, venue, slots));
        Membership { orders, id, scheduler: self.clone() }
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
) -> StoreError {
    let (mut events, mut batch) = (Vec::new(), 0);
    while queue.recv_many(&mut events, MAX_BATCH).await > 0 {
        floor.set_time(Timestamp::now());
        let answers: Vec<Answer> = events.drain(..).map(|event| event(&mut floor)).collect();
        let effects = floor.take_effects();
        if !effects.writes.is_empty() {
            batch += 1;
            for retries in 0.. {
                match store.commit(batch, &effects.writes).await {
                    Ok(()) => break,
                    Err(cause @ StoreError::Redis(_)) if retries < MAX_RETRIES => {
                        tracing::warn!("{cause}; trying again")
                    }
                    Err(cause) => return cause,
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            committed.send_replace(batch);
        }
        answers.into_iter().for_each(|answer| answer());
        deliver(effects.acts, &inboxes);
    }
    std::future::pending().await
}

/// An order for a worker that has gone is dropped: its leaving is already in the queue.
fn deliver(acts: Vec<Act>, inboxes: &Inboxes) {
    let inboxes = locked(inboxes);
    let send = |worker: WorkerId, order| drop(inboxes.get(&worker).map(|inbox| inbox.send(order)));
    for act in acts {
        match act {
            Act::Assign { worker, assignment } => send(worker, Order::Start(assignment)),
            Act::Revoke { worker, attempt } => send(worker, Order::Revoke { attempt }),
            Act::RunStopped(run) => inboxes.keys().for_each(|&worker| send(worker, Order::RunStopped(run.clone()))),
        }
    }
}
