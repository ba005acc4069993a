//! Turns the scheduler's effects into events. It speaks only of tasks that it saw start, so whatever was
//! loaded from the store is never news.

use std::collections::{HashMap, HashSet};

use factory_common::wire::{Failure, Impasse};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::event::{Event, Kind, News, Standing};
use crate::schedule::{Act, Assignment, Effects, Floor, Outcome, Run, Sequel, State, Write};
use crate::workflow::Situation;

pub struct Watcher {
    since: Timestamp,
    /// The runs that are going and have started a task here.
    runs: HashMap<String, Watched>,
}

#[derive(Default)]
struct Watched {
    standing: Standing,
    unsettled: HashSet<String>,
}

impl Watcher {
    pub fn since(since: Timestamp) -> Self {
        Self { since, runs: HashMap::new() }
    }

    pub fn observe(&mut self, floor: &Floor, effects: &Effects) -> Vec<News> {
        let mut events: IndexMap<&str, Vec<Event>> = IndexMap::new();
        for write in &effects.writes {
            // A settled task is written again if a call that outlived it is charged.
            if let Write::Task { run, task, .. } = write
                && let Some(outcome) = task.outcome()
                && self.runs.get_mut(run).is_some_and(|watched| watched.unsettled.remove(&task.name()))
            {
                events.entry(run).or_default().push(settlement(&task.name(), outcome));
            }
        }
        for act in &effects.acts {
            match act {
                Act::Assign { assignment, .. } => {
                    events.entry(&assignment.run.id).or_default().extend(self.start(assignment));
                }
                Act::RunStopped(id) => {
                    self.runs.remove(id);
                    events.entry(id).or_default().extend(floor.run(id).into_iter().flat_map(ending));
                }
                _ => {}
            }
        }
        for write in &effects.writes {
            if let Write::Run(record) = write
                && let Some((watched, run)) = self.runs.get_mut(&record.id).zip(floor.run(&record.id))
            {
                watched.standing = Standing::of(run);
            }
        }
        events.into_iter().filter_map(|(id, events)| Some(News { run: Standing::of(floor.run(id)?), events })).collect()
    }

    /// A task that was only put back in the queue has been announced already.
    fn start(&mut self, Assignment { run, task, .. }: &Assignment) -> impl Iterator<Item = Event> {
        let has_begun = !self.runs.contains_key(&run.id) && run.resumed_at >= self.since;
        let how = if run.resumed_at > run.created_at { "resumed" } else { "started" };
        let is_new = self.runs.entry(run.id.clone()).or_default().unsettled.insert(task.name());
        let begun = has_begun.then(|| Event::new(Kind::RunStarted, "", how));
        begun.into_iter().chain(is_new.then(|| Event::new(Kind::TaskStarted, &task.name(), "")))
    }

    pub fn impasse(&self, Assignment { run, task, .. }: &Assignment, impasse: &Impasse) -> Option<News> {
        // A task that is tried again goes through its journaled rounds, and meets their impasses again.
        let is_old = u64::from(impasse.round) < task.account.spent.turns + task.account.reserved.turns;
        let watched = self.runs.get(&run.id).filter(|_| !is_old)?;
        let stall = format!("the same failures keep coming back, after round {}", impasse.round);
        let stall = impasse.stalled.then(|| Event::new(Kind::TaskStalled, &task.name(), &stall));
        let remedy =
            (!impasse.remedy.is_empty()).then(|| Event::new(Kind::TaskEscalated, &task.name(), &impasse.remedy));
        let events: Vec<Event> = stall.into_iter().chain(remedy).collect();
        (!events.is_empty()).then(|| News { run: watched.standing.clone(), events })
    }

    /// The coordinator is stopping under the runs that are going.
    pub fn interrupt(&mut self) -> Vec<News> {
        self.runs.drain().map(|(_, watched)| News::of(watched.standing.interrupted(), Kind::RunInterrupted)).collect()
    }
}

fn settlement(task: &str, outcome: &Outcome) -> Event {
    match outcome.sequel {
        _ if outcome.accepted => Event::new(Kind::TaskPassed, task, ""),
        Sequel::Dispute(_) => Event::new(Kind::TaskDisputed, task, &outcome.detail),
        _ => Event::new(Kind::TaskFailed, task, &outcome.detail),
    }
}

/// Until a run ends, a later wave may still mend a failed task. So only then is one known to be blocked.
fn ending(run: &Run) -> Vec<Event> {
    let (kind, blockers) = match run.record.state {
        State::Running => return Vec::new(),
        State::Verified | State::Planned => (Kind::RunComplete, Vec::new()),
        State::Unverified(_) => (Kind::RunComplete, Situation::of(run).blockers()),
        State::Paused(_) | State::OutOfBudget(_) => (Kind::RunPaused, Vec::new()),
        State::Cancelled => (Kind::RunCancelled, Vec::new()),
    };
    let blocked = blockers
        .iter()
        .map(|blocker| Event::new(Kind::TaskBlocked, &blocker.task, &Failure::headline(blocker.failure.as_slice())));
    blocked.chain([Event::new(kind, "", run.record.state.describe().1)]).collect()
}
