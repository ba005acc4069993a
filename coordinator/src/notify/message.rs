//! A message, as plain text for a person and as JSON for a program. Every part of the text has a bound, and
//! together they stay under Telegram's 4,096 characters.

use factory_common::wire::dollars;
use serde::Serialize;

use super::backlog::Draft;
use super::event::{Event, Kind, News, one_line};

const MAX_TROUBLES: usize = 8;
const MAX_NAMES: usize = 8;
const MAX_ID: usize = 64;
/// The worst first, since the last may be cut off.
const TROUBLES: [(Kind, &str); 5] = [
    (Kind::TaskBlocked, "Blocked"),
    (Kind::TaskFailed, "Failed"),
    (Kind::TaskDisputed, "Disputed"),
    (Kind::TaskStalled, "Stalled"),
    (Kind::TaskEscalated, "Escalated"),
];

#[derive(Debug, Serialize)]
pub struct Message {
    #[serde(flatten)]
    pub news: News,
    pub events_omitted: usize,
    #[serde(rename = "message")]
    pub text: String,
}

impl Message {
    pub fn of(Draft { news, omitted, .. }: &Draft) -> Self {
        let parts = [heading(news), troubles(&news.events), routine(&news.events, *omitted)];
        let paragraphs: Vec<String> =
            parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
        Self { news: news.clone(), events_omitted: *omitted, text: paragraphs.join("\n\n") }
    }
}

fn heading(News { run, events }: &News) -> Vec<String> {
    let start = of_kind(events, Kind::RunStarted).last().filter(|_| run.state == "running");
    let state = start.map_or(&run.state, |start| &start.detail).replace('_', " ");
    let replay = if run.replay { ", a replay" } else { "" };
    let running = if run.tasks_running == 0 { String::new() } else { format!(", {} running", run.tasks_running) };
    let lines = [
        format!("{}: {} (run {}{replay})", state.to_uppercase(), run.name, one_line(&run.id, MAX_ID)),
        run.reason.clone(),
        format!(
            "Tasks passed: {} of {}{running}. Model calls: {}, {}.",
            run.tasks_passed,
            run.tasks_total,
            run.model_calls,
            dollars(run.cost_microusd)
        ),
    ];
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}

fn of_kind(events: &[Event], kind: Kind) -> impl Iterator<Item = &Event> {
    events.iter().filter(move |event| event.kind == kind)
}

fn troubles(events: &[Event]) -> Vec<String> {
    let is_said_as_blocked = |event: &Event| {
        event.kind == Kind::TaskFailed && of_kind(events, Kind::TaskBlocked).any(|blocked| blocked.task == event.task)
    };
    let lines = TROUBLES.iter().flat_map(|(kind, word)| {
        let told = of_kind(events, *kind).filter(|event| !is_said_as_blocked(event));
        told.map(move |event| format!("{word} {}: {}", event.task, event.detail))
    });
    first_few(lines.collect(), MAX_TROUBLES)
}

fn routine(events: &[Event], omitted: usize) -> Vec<String> {
    let has_ended = |task: &str| {
        let endings = [Kind::TaskPassed, Kind::TaskFailed, Kind::TaskDisputed];
        events.iter().any(|event| event.task == task && endings.contains(&event.kind))
    };
    let list = |word: &str, kind| {
        let told = of_kind(events, kind).filter(|event| kind != Kind::TaskStarted || !has_ended(&event.task));
        let names = first_few(told.map(|event| event.task.clone()).collect(), MAX_NAMES);
        (!names.is_empty()).then(|| format!("{word}: {}", names.join(", ")))
    };
    let omitted = (omitted > 0).then(|| format!("Older events left out: {omitted}"));
    [list("Passed", Kind::TaskPassed), list("Started", Kind::TaskStarted), omitted].into_iter().flatten().collect()
}

fn first_few(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most {
        let rest = items.split_off(most).len();
        items.push(format!("and {rest} more"));
    }
    items
}
