//! What there is to tell. These types are the webhook's JSON, and all that leaves the machine.

use factory_common::program::printable;
use factory_common::wire::RunState;
use jiff::Timestamp;
use serde::Serialize;

use crate::schedule::Run;

const MAX_NAME: usize = 60;
const MAX_DETAIL: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    RunStarted,
    TaskStarted,
    TaskPassed,
    TaskFailed,
    TaskDisputed,
    TaskStalled,
    TaskEscalated,
    TaskBlocked,
    Summary,
    RunPaused,
    RunCancelled,
    RunInterrupted,
    RunComplete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// It waits for the next summary.
    Routine,
    /// It waits a little, for the others that tend to follow it.
    Trouble,
    Progress,
    /// The run goes no further without a person.
    Ending,
}

impl Kind {
    pub fn urgency(self) -> Urgency {
        match self {
            Self::TaskStarted | Self::TaskPassed => Urgency::Routine,
            Self::TaskFailed | Self::TaskDisputed | Self::TaskStalled | Self::TaskEscalated => Urgency::Trouble,
            Self::RunStarted | Self::Summary => Urgency::Progress,
            Self::TaskBlocked | Self::RunPaused | Self::RunCancelled | Self::RunInterrupted | Self::RunComplete => {
                Urgency::Ending
            }
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub kind: Kind,
    at: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub task: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Event {
    pub fn new(kind: Kind, task: &str, detail: &str) -> Self {
        let at = format!("{:.3}", Timestamp::now());
        Self { kind, at, task: one_line(task, MAX_NAME), detail: one_line(detail, MAX_DETAIL) }
    }
}

/// How far a run has got.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Standing {
    pub id: String,
    pub name: String,
    pub state: String,
    pub reason: String,
    pub replay: bool,
    pub tasks_passed: usize,
    pub tasks_running: usize,
    pub tasks_total: usize,
    pub model_calls: u64,
    pub cost_microusd: u64,
}

impl Standing {
    pub fn of(run: &Run) -> Self {
        let (Run { record, graph, .. }, (state, reason)) = (run, run.record.state.describe());
        Self {
            id: record.id.clone(),
            name: one_line(&record.name, MAX_NAME),
            state: state.as_str_name().to_lowercase(),
            reason: one_line(reason, MAX_DETAIL),
            replay: record.replay,
            tasks_passed: graph.accepted(),
            tasks_running: graph.running(),
            tasks_total: graph.tasks().len(),
            model_calls: record.calls,
            cost_microusd: run.cost_microusd(),
        }
    }

    pub fn interrupted(self) -> Self {
        let (state, reason) = (RunState::Interrupted.label(), "its coordinator stopped".to_owned());
        Self { state, reason, tasks_running: 0, ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct News {
    pub run: Standing,
    /// Oldest first.
    pub events: Vec<Event>,
}

impl News {
    /// One event about the run as a whole.
    pub fn of(run: Standing, kind: Kind) -> Self {
        Self { run, events: vec![Event::new(kind, "", "")] }
    }
}

/// `most` counts UTF-16 units, the strictest reading of Telegram's "characters".
pub fn one_line(text: &str, most: usize) -> String {
    let (line, mut units) = (printable(text), 0);
    let cut = line.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > most
    });
    cut.map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}
