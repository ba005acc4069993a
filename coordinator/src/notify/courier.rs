//! Takes one destination's backlog to it, a message at a time and no faster than it allows.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use factory_common::locked;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::backlog::{Backlog, Draft};
use super::destination::{Miss, Retry};
use super::event::News;
use super::message::Message;

/// How long the last messages may keep the process from ending.
pub const LAST_CALL: Duration = Duration::from_secs(5);
pub const MAX_TRIES: u32 = 8;
const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
/// Being asked to wait for less than this is no failure.
const ORDINARY_WAIT: Duration = Duration::from_secs(60);

pub struct Courier {
    name: &'static str,
    gap: Duration,
    backlog: Mutex<Backlog>,
    posted: Notify,
    closed: CancellationToken,
    has_complained: AtomicBool,
}

impl Courier {
    pub fn new(name: &'static str, gap: Duration, interval: Duration) -> Self {
        let (posted, closed, has_complained) = Default::default();
        Self { name, gap, backlog: Mutex::new(Backlog::new(interval)), posted, closed, has_complained }
    }

    pub fn post(&self, news: News) {
        locked(&self.backlog).add(news, Instant::now());
        self.posted.notify_one();
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Ends soon after [`Self::close`].
    pub async fn work<F: Future<Output = Result<(), Miss>>>(&self, send: impl Fn(Message) -> F) {
        let last_call = async {
            self.closed.cancelled().await;
            sleep(LAST_CALL).await;
        };
        tokio::select! {
            () = self.deliver(send) => {}
            () = last_call => self.complain(&format!("the last message was not taken within {LAST_CALL:?}")),
        }
    }

    async fn deliver<F: Future<Output = Result<(), Miss>>>(&self, send: impl Fn(Message) -> F) {
        let mut allowed_at = Instant::now();
        while let Some(draft) = self.next(allowed_at).await {
            let pause = match send(Message::of(&draft)).await {
                Ok(()) => {
                    self.has_complained.store(false, Ordering::Relaxed);
                    Duration::ZERO
                }
                Err(miss) => self.recover(draft, miss),
            };
            allowed_at = Instant::now() + pause.max(self.gap);
        }
    }

    /// `None` once it is closed and has nothing left.
    async fn next(&self, allowed_at: Instant) -> Option<Draft> {
        loop {
            let (is_closed, due) = (self.closed.is_cancelled(), locked(&self.backlog).next_due());
            if is_closed {
                sleep_until(due.map(|_| allowed_at)?).await;
                return locked(&self.backlog).take(None);
            }
            tokio::select! {
                () = sleep_until(due.unwrap_or(allowed_at).max(allowed_at)), if due.is_some() => {
                    if let Some(draft) = locked(&self.backlog).take(Some(Instant::now())) {
                        return Some(draft);
                    }
                }
                () = self.posted.notified() => {}
                () = self.closed.cancelled() => {}
            }
        }
    }

    /// Gives how long the destination has asked to be left alone.
    fn recover(&self, mut draft: Draft, Miss { cause, retry }: Miss) -> Duration {
        let (pause, back_off) = match retry {
            Retry::After(pause) => (pause, Some(Duration::ZERO)),
            Retry::Later if !self.closed.is_cancelled() => (Duration::ZERO, Some(FIRST_BACK_OFF * (1 << draft.tries))),
            Retry::Later | Retry::Never => (Duration::ZERO, None),
        };
        draft.tries += 1;
        let back_off = back_off.filter(|_| draft.tries < MAX_TRIES);
        if back_off.is_none() || !matches!(retry, Retry::After(pause) if pause < ORDINARY_WAIT) {
            self.complain(&cause);
        }
        if let Some(back_off) = back_off {
            draft.due = Instant::now() + back_off;
            locked(&self.backlog).put_back(draft);
        }
        pause
    }

    /// Once, until a message gets through again. It is an error so that `factoryctl` shows it.
    fn complain(&self, cause: &str) {
        if !self.has_complained.swap(true, Ordering::Relaxed) {
            tracing::error!("cannot notify {}: {cause}; runs are not affected", self.name);
        }
    }
}
