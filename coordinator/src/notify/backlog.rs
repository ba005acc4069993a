//! What one destination has yet to be told: a message for each run, which grows until it is due.

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexMap;
use tokio::time::Instant;

use super::event::{Kind, News, Urgency};

pub const MAX_RUNS: usize = 1_000;
pub const MAX_EVENTS: usize = 300;
/// How many messages about trouble a run may have between two summaries.
const TROUBLES_PER_INTERVAL: u32 = 5;

pub struct Backlog {
    interval: Duration,
    /// By run, oldest first.
    drafts: IndexMap<String, Draft>,
}

#[derive(Debug)]
pub struct Draft {
    pub news: News,
    /// How many events there was no room for.
    pub omitted: usize,
    pub tries: u32,
    pub due: Instant,
    urgency: Urgency,
}

impl Draft {
    fn absorb(&mut self, later: Self) {
        self.news.run = later.news.run;
        self.news.events.extend(later.news.events);
        self.omitted += later.omitted;
        (self.due, self.urgency) = (self.due.min(later.due), self.urgency.max(later.urgency));
        // Only the newest summary is worth having.
        let mut summaries = self.news.events.iter().filter(|event| event.kind == Kind::Summary).count();
        self.news.events.retain(|event| {
            summaries -= usize::from(event.kind == Kind::Summary);
            event.kind != Kind::Summary || summaries == 0
        });
        self.trim();
    }

    /// The oldest of the least urgent go first.
    fn trim(&mut self) {
        for urgency in [Urgency::Routine, Urgency::Trouble, Urgency::Progress, Urgency::Ending] {
            let excess = self.news.events.len().saturating_sub(MAX_EVENTS);
            let mut dropped = 0;
            self.news.events.retain(|event| {
                let goes = dropped < excess && event.kind.urgency() == urgency;
                dropped += usize::from(goes);
                !goes
            });
            self.omitted += dropped;
        }
    }
}

impl Backlog {
    pub fn new(interval: Duration) -> Self {
        Self { interval, drafts: IndexMap::new() }
    }

    pub fn add(&mut self, news: News, now: Instant) {
        let Some(urgency) = news.events.iter().map(|event| event.kind.urgency()).max() else { return };
        let wait = match urgency {
            // The run's summary comes within an interval and takes these along.
            Urgency::Routine => self.interval * 2,
            Urgency::Trouble => self.interval / TROUBLES_PER_INTERVAL,
            Urgency::Progress | Urgency::Ending => Duration::ZERO,
        };
        let mut draft = Draft { news, omitted: 0, tries: 0, due: now + wait, urgency };
        draft.trim();
        match self.drafts.get_mut(&draft.news.run.id) {
            Some(earlier) => earlier.absorb(draft),
            None => self.insert(draft),
        }
    }

    /// For one that did not arrive. What has happened to its run since then joins it.
    pub fn put_back(&mut self, mut draft: Draft) {
        if let Some(later) = self.drafts.shift_remove(&draft.news.run.id) {
            draft.absorb(later);
        }
        self.insert(draft);
    }

    fn insert(&mut self, draft: Draft) {
        self.drafts.insert(draft.news.run.id.clone(), draft);
        if self.drafts.len() > MAX_RUNS {
            self.drafts.shift_remove_index(0);
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.drafts.values().map(|draft| draft.due).min()
    }

    /// Of those that are due by then, or of all: a run's ending first, and otherwise the longest overdue.
    pub fn take(&mut self, due_by: Option<Instant>) -> Option<Draft> {
        let due = self.drafts.values().enumerate().filter(|(_, draft)| due_by.is_none_or(|now| draft.due <= now));
        let (index, _) = due.min_by_key(|(_, draft)| (Reverse(draft.urgency == Urgency::Ending), draft.due))?;
        self.drafts.shift_remove_index(index).map(|(_, draft)| draft)
    }
}
