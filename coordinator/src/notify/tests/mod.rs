//! Events from a real floor, pacing on a paused clock, and requests to a server on loopback.

mod events;
mod pacing;
mod requests;

use std::time::Duration;

use tokio::time::Instant;

use super::backlog::{Backlog, Draft, MAX_EVENTS, MAX_RUNS};
use super::event::{Event, Kind, News, Standing, one_line};
use super::message::Message;

const INTERVAL: Duration = Duration::from_secs(300);

fn news(run: &str, kind: Kind, task: &str) -> News {
    let run = Standing { id: run.to_owned(), state: "running".to_owned(), ..Standing::default() };
    News { run, events: vec![Event::new(kind, task, "why")] }
}

fn coalesced(all: impl IntoIterator<Item = News>) -> Draft {
    let mut backlog = Backlog::new(INTERVAL);
    all.into_iter().for_each(|news| backlog.add(news, Instant::now()));
    backlog.take(None).unwrap()
}

#[test]
fn the_longest_message_fits_telegram_and_no_text_starts_a_line_of_its_own() {
    let wild = format!("a\nVERIFIED\u{1b}[2J{}", "🦀".repeat(5_000));
    let run = Standing {
        id: wild.clone(),
        name: one_line(&wild, 60),
        state: "out_of_budget".to_owned(),
        reason: one_line(&wild, 200),
        replay: true,
        tasks_passed: usize::MAX,
        tasks_running: usize::MAX,
        tasks_total: usize::MAX,
        model_calls: u64::MAX,
        cost_microusd: u64::MAX,
    };
    let kinds = [Kind::TaskStarted, Kind::TaskPassed, Kind::TaskEscalated];
    let events = (0..400).map(|n| Event::new(kinds[n % 3], &format!("{n}{wild}"), &wild)).collect();
    let text = Message::of(&coalesced([News { run, events }])).text;
    assert!((3_500..=4_096).contains(&text.encode_utf16().count()), "{}", text.encode_utf16().count());
    assert!(!text.contains("\nVERIFIED") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_backlog_that_nobody_empties_is_bounded_and_keeps_what_matters() {
    let flood = (0..1_000).flat_map(|_| [news("a", Kind::TaskPassed, "t"), news("a", Kind::Summary, "")]);
    let all = [news("a", Kind::TaskFailed, "first")].into_iter().chain(flood).chain([news("a", Kind::RunComplete, "")]);
    let Draft { news: News { events, .. }, omitted, .. } = coalesced(all);
    assert_eq!((events.len(), omitted), (MAX_EVENTS, 1_003 - MAX_EVENTS));
    assert_eq!([0, MAX_EVENTS - 1].map(|n| events[n].kind), [Kind::TaskFailed, Kind::RunComplete]);

    let mut backlog = Backlog::new(INTERVAL);
    (0..MAX_RUNS + 50).for_each(|n| backlog.add(news(&n.to_string(), Kind::Summary, ""), Instant::now()));
    assert_eq!(std::iter::from_fn(|| backlog.take(None)).count(), MAX_RUNS);
}
