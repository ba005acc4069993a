//! One run with faults done to it, and the promises that it must keep all the same.

use std::io::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;

use crate::bench::Running;
use crate::cluster::Cluster;
use crate::engine::Dockerd;
use crate::fault::{Blow, Fault};
use crate::log::{Entry, Log, Stage};
use crate::model::{self, Fix};
use crate::until;

/// An undisturbed run.
pub static USUAL: LazyLock<Ending> = LazyLock::new(|| Trial::start(&[], None, Fix::Prompt).finish());

pub struct Trial<'a> {
    pub cluster: Cluster,
    spare: Option<&'a mut Dockerd>,
}

pub struct Ending {
    source_digest: String,
    log: Log,
}

/// A fault that struck while the run was going.
#[derive(Debug)]
pub struct Hit {
    pub fault: Fault,
    pub stage: Stage,
    /// From the fault until a task that it took from a worker was started again.
    pub resumed_after: Option<Duration>,
}

struct Struck {
    stage: Stage,
    worker: String,
    during: Range<Timestamp>,
}

/// Prints past the test harness, which hides what a passing test says.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Panics unless the run keeps every promise.
pub fn survive(blows: &[Blow], spare: Option<&mut Dockerd>) -> Vec<Hit> {
    let faults: Vec<Fault> = blows.iter().map(|blow| blow.fault).collect();
    let mut trial = Trial::start(&faults, spare, Fix::Prompt);
    let struck: Vec<_> = blows.iter().filter_map(|blow| Some((blow.fault, trial.deal(blow)?))).collect();
    let log = trial.finish().require_usual();
    // Were a goodbye said as an engine goes down, a task that keeps killing engines would never be blocked.
    let is_goodbye = |entry: &Entry| entry.is_requeue() && entry.text.ends_with(" left");
    assert!(!log.0.iter().any(is_goodbye), "a loss was not counted against its task: {log:#?}");
    let hit = |(fault, Struck { stage, worker, during })| {
        let resumed_after = log.resumption(&worker, &during).map(|at| at.duration_since(during.start).unsigned_abs());
        Hit { fault, stage, resumed_after }
    };
    struck.into_iter().map(hit).collect()
}

impl<'a> Trial<'a> {
    pub fn start(faults: &[Fault], spare: Option<&'a mut Dockerd>, fix: Fix) -> Self {
        let mut cluster = Cluster::start(faults, spare.as_deref());
        if fix == Fix::Prompt {
            cluster.fix.open();
        }
        let mut submit =
            cluster.factoryctl("submit --prd prd.md --model openai:scripted --stack ./python-sqlite -o app");
        cluster.submit.insert(Running::start(&mut submit)).wait_for("Model: ");
        Self { cluster, spare }
    }

    /// `None` if the run was over first.
    fn deal(&mut self, blow: &Blow) -> Option<Struck> {
        let cluster = &mut self.cluster;
        until("the stage was reached", || cluster.log().has_reached(blow.stage) || cluster.run_is_over());
        std::thread::sleep(blow.delay);
        if cluster.run_is_over() {
            return None;
        }
        let log = cluster.log();
        let holders = log.running().into_values();
        let busy: Vec<usize> = holders.filter_map(|name| cluster.workers.iter().position(|w| w.name == name)).collect();
        let index = busy.get(blow.pick % busy.len().max(1)).copied().unwrap_or(blow.pick % cluster.workers.len());
        let (worker, began) = (cluster.workers[index].name.clone(), Timestamp::now());
        let has_struck = blow.fault.strike(cluster, self.spare.as_deref_mut(), index, blow.pick);
        // The coordinator may hear of a loss a moment after the worker's replacement has joined.
        has_struck.then(|| Struck {
            stage: log.stage(),
            worker,
            during: began..Timestamp::now() + Duration::from_secs(2),
        })
    }

    pub fn finish(&mut self) -> Ending {
        let cluster = &mut self.cluster;
        until("the run ended", || cluster.submit.as_mut().unwrap().has_ended());
        let followed = cluster.log();
        let printed = cluster.submit.take().unwrap().wait().exits(0).says("VERIFIED").stderr;
        let id = printed.lines().find_map(|line| line.strip_prefix("Run ")?.split(':').next()).unwrap();
        let stored = Running::start(&mut cluster.factoryctl(&format!("logs {id} --json"))).wait().exits(0);
        let log = Log::stored(&stored.stdout);

        let gist = |log: &Log| -> Vec<_> {
            log.0.iter().map(|entry| (entry.task.clone(), entry.text.split(' ').next().map(str::to_owned))).collect()
        };
        assert!(gist(&log) == gist(&followed), "the submitter heard other than what was kept:\n{printed}");
        for reign in &cluster.reigns {
            let mut paid_for = reign.journaled_before.clone();
            for task in reign.model.calls().iter().map(model::task_of) {
                assert!(!paid_for.contains(&task), "the call of {task} was made again:\n{printed}");
                paid_for.push(task);
            }
        }
        cluster.stop();
        Ending { source_digest: cluster.bench.source_digest("app"), log }
    }
}

impl Ending {
    pub fn require_usual(self) -> Log {
        let Self { source_digest, log } = self;
        assert!(log.replies().contains(&"verify/marks".to_owned()), "there was no fix round: {log:#?}");
        assert_eq!(log.accepted(), USUAL.log.accepted(), "each task is accepted once: {log:#?}");
        assert_eq!(log.replies(), USUAL.log.replies(), "each reply is journaled once: {log:#?}");
        assert_eq!(source_digest, USUAL.source_digest);
        log
    }
}
