use std::cell::RefCell;
use std::io::{Read, Seek};
use std::sync::Mutex;

use tokio::time::sleep;

use super::*;
use crate::notify::courier::{Courier, LAST_CALL, MAX_TRIES};
use crate::notify::destination::{Miss, Retry};

const GAP: Duration = Duration::from_secs(3);

struct Outcome {
    /// Each try, with the second at which it was made.
    tries: Vec<(u64, Message)>,
    complaints: Vec<String>,
    took_to_close: Duration,
}

impl Outcome {
    fn seconds(&self) -> Vec<u64> {
        self.tries.iter().map(|(second, _)| *second).collect()
    }
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn miss(retry: Retry) -> Option<Result<(), Miss>> {
    Some(Err(Miss { cause: "it is down".to_owned(), retry }))
}

/// `answer` is given the number of earlier tries; `None` hangs. The courier is closed when the story ends.
async fn play(answer: impl Fn(usize) -> Option<Result<(), Miss>>, story: impl AsyncFnOnce(&Courier)) -> Outcome {
    let mut log = tempfile::tempfile().unwrap();
    let logs = tracing_subscriber::fmt().with_writer(Mutex::new(log.try_clone().unwrap())).finish();
    let _logging = tracing::subscriber::set_default(logs);
    let (courier, start, tries) = (Courier::new("the chat", GAP, INTERVAL), Instant::now(), RefCell::new(Vec::new()));
    let work = courier.work(|message| {
        let answer = answer(tries.borrow().len());
        tries.borrow_mut().push((start.elapsed().as_secs(), message));
        async { if let Some(answer) = answer { answer } else { std::future::pending().await } }
    });
    let ((), closed_at) = tokio::join!(work, async {
        story(&courier).await;
        courier.close();
        Instant::now()
    });
    let mut logged = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut logged)).unwrap();
    let complaints = logged.lines().map(str::to_owned).collect();
    Outcome { tries: tries.take(), complaints, took_to_close: closed_at.elapsed() }
}

#[tokio::test(start_paused = true)]
async fn two_hundred_tasks_in_a_quarter_of_an_hour_are_a_handful_of_messages_that_lose_nothing() {
    let story = async |courier: &Courier| {
        courier.post(news("a", Kind::RunStarted, ""));
        for task in 1..=200 {
            sleep(seconds(4)).await;
            let ending = if (100..110).contains(&task) { Kind::TaskFailed } else { Kind::TaskPassed };
            [Kind::TaskStarted, ending].into_iter().for_each(|kind| courier.post(news("a", kind, "t")));
            if task % 75 == 0 {
                courier.post(news("a", Kind::Summary, ""));
            }
        }
        courier.post(news("a", Kind::RunComplete, ""));
    };
    let outcome = play(|_| Some(Ok(())), story).await;
    assert_eq!(outcome.seconds(), [0, 300, 460, 600, 800]);
    assert_eq!(outcome.tries.iter().map(|(_, message)| message.news.events.len()).sum::<usize>(), 404);
    assert_eq!((outcome.complaints.len(), outcome.took_to_close), (0, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn runs_share_the_rate_and_an_ending_goes_first() {
    let story = async |courier: &Courier| {
        ["a", "b", "c"].into_iter().for_each(|run| courier.post(news(run, Kind::Summary, "")));
        sleep(seconds(1)).await;
        courier.post(news("d", Kind::RunComplete, ""));
        sleep(seconds(60)).await;
    };
    let tries = play(|_| Some(Ok(())), story).await.tries;
    let order: Vec<_> = tries.iter().map(|(second, message)| (*second, message.news.run.id.as_str())).collect();
    assert_eq!(order, [(0, "a"), (3, "d"), (6, "b"), (9, "c")]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_is_asked_for_is_kept_and_what_happens_meanwhile_joins_the_message() {
    let story = async |courier: &Courier| {
        courier.post(news("a", Kind::RunStarted, ""));
        sleep(seconds(38)).await;
        courier.post(news("a", Kind::RunComplete, ""));
    };
    let outcome = play(|tries| if tries == 0 { miss(Retry::After(seconds(40))) } else { Some(Ok(())) }, story).await;
    assert_eq!((outcome.seconds(), outcome.complaints.len()), (vec![0, 40], 0));
    let kinds: Vec<Kind> = outcome.tries[1].1.news.events.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [Kind::RunStarted, Kind::RunComplete]);
}

#[tokio::test(start_paused = true)]
async fn a_failing_destination_is_tried_less_and_less_and_reported_once() {
    let story = async |courier: &Courier| {
        courier.post(news("a", Kind::RunStarted, ""));
        sleep(seconds(3_600)).await;
        courier.post(news("a", Kind::RunComplete, ""));
    };
    let outcome = play(|_| miss(Retry::Later), story).await;
    assert_eq!(outcome.seconds(), [0, 5, 15, 35, 75, 155, 315, 635, 3_600]);
    assert_eq!((outcome.tries.len(), outcome.took_to_close), (MAX_TRIES as usize + 1, Duration::ZERO));
    assert!(matches!(&outcome.complaints[..], [one] if one.contains("cannot notify the chat: it is down")));

    assert_eq!(play(|_| miss(Retry::Never), story).await.seconds(), [0, 3_600]);
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_hangs_or_asks_for_a_long_wait_delays_the_exit_only_briefly() {
    let answers: [fn(usize) -> _; 2] = [|_| None, |_| miss(Retry::After(seconds(30)))];
    for answer in answers {
        let outcome = play(answer, async |courier| courier.post(news("a", Kind::RunComplete, ""))).await;
        assert_eq!((outcome.tries.len(), outcome.complaints.len(), outcome.took_to_close), (1, 1, LAST_CALL));
    }
}
