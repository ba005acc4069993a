//! Tells a Telegram chat and a webhook how runs are going. The scheduler only adds to a bounded backlog;
//! each destination has a courier of its own that does the waiting.

mod backlog;
mod courier;
mod destination;
mod event;
mod message;
mod settings;
#[cfg(test)]
mod tests;
mod watcher;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use courier::Courier;
use event::{News, Standing};
use factory_common::locked;
use factory_common::wire::Impasse;
use jiff::Timestamp;
pub use settings::Notifications;
use tokio::task::JoinSet;
use watcher::Watcher;

use crate::schedule::{Assignment, Effects, Floor, State};
use crate::scheduler::Scheduler;

pub struct Notifier {
    watcher: Mutex<Watcher>,
    couriers: Vec<Arc<Courier>>,
    rounds: Mutex<JoinSet<()>>,
    interval: Duration,
}

impl Notifier {
    pub fn start(Notifications { destinations, interval }: Notifications) -> Arc<Self> {
        let (mut couriers, mut rounds) = (Vec::new(), JoinSet::new());
        for destination in destinations {
            let courier = Arc::new(Courier::new(destination.name(), destination.gap(), interval));
            couriers.push(courier.clone());
            rounds.spawn(async move { courier.work(|message| destination.send(message)).await });
        }
        let watcher = Mutex::new(Watcher::since(Timestamp::now()));
        Arc::new(Self { watcher, couriers, rounds: Mutex::new(rounds), interval })
    }

    /// Call it once `effects` are durable, so that nothing is announced and then forgotten.
    pub fn observe(&self, floor: &Floor, effects: &Effects) {
        if !self.couriers.is_empty() {
            self.post(locked(&self.watcher).observe(floor, effects));
        }
    }

    pub fn impasse(&self, assignment: &Assignment, impasse: &Impasse) {
        self.post(locked(&self.watcher).impasse(assignment, impasse));
    }

    /// Sums up each run that is going, every interval, for as long as it is polled.
    pub async fn summarise(self: Arc<Self>, scheduler: Scheduler) -> String {
        while !self.couriers.is_empty() {
            tokio::time::sleep(self.interval).await;
            let notifier = self.clone();
            // Posted from the scheduler's own turn, or a summary could follow the end of its run.
            let posted = scheduler.apply(move |floor| {
                let going = floor.runs().filter(|run| run.record.state == State::Running);
                notifier.post(going.map(|run| News::of(Standing::of(run), event::Kind::Summary)));
            });
            let _ = posted.await;
        }
        std::future::pending().await
    }

    /// Sends what is still waiting, for a few seconds at most.
    pub async fn close(&self) {
        self.post(locked(&self.watcher).interrupt());
        self.couriers.iter().for_each(|courier| courier.close());
        let rounds = std::mem::take(&mut *locked(&self.rounds));
        rounds.join_all().await;
    }

    fn post(&self, news: impl IntoIterator<Item = News>) {
        for news in news {
            self.couriers.iter().for_each(|courier| courier.post(news.clone()));
        }
    }
}
