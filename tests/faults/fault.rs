//! The faults, and how each is done and then undone.

use std::thread::sleep;
use std::time::Duration;

use crate::bench::Running;
use crate::cluster::{Cluster, DATA_DIR, IS_DATABASE};
use crate::engine::Dockerd;
use crate::log::Stage;
use crate::relay::Flow;
use crate::{redis, until};

/// How long something stays away when nothing waits for its absence to be noticed.
const OUTAGE: Duration = Duration::from_millis(700);
const ENGINE_AWAY: &str = "the container engine is away";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    WorkerKilled,
    /// Past its lease. It wakes with its checks finished, and reports them.
    WorkerPaused,
    Partition,
    CoordinatorKilled,
    /// It is paused, and wakes when its successor has started and the workers are still its own.
    CoordinatorSuperseded,
    /// The same, but it wakes only when a worker has moved to its successor.
    CoordinatorDeserted,
    PrivateRedisKilled,
    ExternalRedisKilled,
    /// One that is running a command.
    ContainerKilled,
    /// Its container, while a command is running.
    DatabaseKilled,
    EngineCut,
    EngineHung,
    EngineKilled,
}

#[derive(Clone, Copy, Debug)]
pub struct Blow {
    pub fault: Fault,
    pub stage: Stage,
    /// After the stage has begun.
    pub delay: Duration,
    /// Chooses among possible victims.
    pub pick: usize,
}

impl Blow {
    pub fn at(stage: Stage, fault: Fault) -> Self {
        Self { fault, stage, delay: Duration::ZERO, pick: 0 }
    }
}

fn times(program: &Running, text: &str) -> usize {
    program.stderr().matches(text).count()
}

impl Fault {
    pub const ALL: [Self; 13] = [
        Self::WorkerKilled,
        Self::WorkerPaused,
        Self::Partition,
        Self::CoordinatorKilled,
        Self::CoordinatorSuperseded,
        Self::CoordinatorDeserted,
        Self::PrivateRedisKilled,
        Self::ExternalRedisKilled,
        Self::ContainerKilled,
        Self::DatabaseKilled,
        Self::EngineCut,
        Self::EngineHung,
        Self::EngineKilled,
    ];

    pub fn needs_successor(self) -> bool {
        matches!(self, Self::CoordinatorSuperseded | Self::CoordinatorDeserted)
    }

    pub fn needs_external_redis(self) -> bool {
        self == Self::ExternalRedisKilled || self.needs_successor()
    }

    pub fn needs_engine_relay(self) -> bool {
        matches!(self, Self::EngineCut | Self::EngineHung)
    }

    /// Returns when what was taken away is back. False if there was nothing to strike.
    pub fn strike(self, cluster: &mut Cluster, spare: Option<&mut Dockerd>, worker: usize, pick: usize) -> bool {
        match self {
            Self::WorkerKilled => {
                cluster.workers[worker].process.signal("KILL");
                cluster.workers[worker] = cluster.start_worker(worker);
            }
            Self::WorkerPaused => {
                let process = &cluster.workers[worker].process;
                silence(cluster, worker, || process.signal("STOP"), || process.signal("CONT"));
            }
            Self::Partition => {
                let host = &cluster.hosts[worker];
                silence(cluster, worker, || host.disconnect(), || host.connect());
            }
            Self::CoordinatorKilled => {
                cluster.coordinator = None;
                cluster.start_coordinator();
                await_workers(cluster);
            }
            Self::CoordinatorSuperseded | Self::CoordinatorDeserted => supersede(cluster, self),
            Self::PrivateRedisKilled => redis::kill_private(&cluster.bench.path(DATA_DIR)),
            Self::ExternalRedisKilled => {
                let redis = cluster.redis.as_mut().unwrap();
                redis.server = None;
                sleep(OUTAGE);
                redis.start();
            }
            Self::ContainerKilled | Self::DatabaseKilled => return kill_in_mid_check(cluster, self, pick),
            Self::EngineCut | Self::EngineHung => {
                let (relay, _) = cluster.engine.relay.as_ref().unwrap();
                let flow = if self == Self::EngineCut { Flow::Cut } else { Flow::Stalled };
                lose_engine(cluster, || relay.set(flow));
                relay.set(Flow::Open);
                await_workers(cluster);
            }
            Self::EngineKilled => {
                let dockerd = spare.unwrap();
                lose_engine(cluster, || dockerd.kill());
                dockerd.start();
                await_workers(cluster);
            }
        }
        true
    }
}

fn await_workers(cluster: &Cluster) {
    until("every worker was back", || {
        let said = cluster.coordinator().stderr();
        let is_present =
            |name: &str| said.matches(&format!("{name} on ")).count() > said.matches(&format!("{name} left")).count();
        cluster.workers.iter().all(|worker| is_present(&worker.name))
    });
}

fn silence(cluster: &Cluster, worker: usize, begin: impl Fn(), end: impl Fn()) {
    let left = format!("{} left", cluster.workers[worker].name);
    let before = times(cluster.coordinator(), &left);
    begin();
    until("the silent worker was given up", || times(cluster.coordinator(), &left) > before);
    end();
    await_workers(cluster);
}

fn lose_engine(cluster: &Cluster, take_away: impl FnOnce()) {
    let complaints = || cluster.workers.iter().map(|worker| times(&worker.process, ENGINE_AWAY));
    let before: Vec<usize> = complaints().collect();
    take_away();
    until("every worker missed its engine", || complaints().zip(&before).all(|(now, before)| now > *before));
}

fn kill_in_mid_check(cluster: &mut Cluster, fault: Fault, pick: usize) -> bool {
    let mut is_killed = false;
    until("there was a container to kill", || {
        let busy = cluster.engine.containers_where(".ExecIDs");
        is_killed = match busy.get(pick % busy.len().max(1)) {
            None => false,
            Some(victim) if fault == Fault::ContainerKilled => cluster.engine.kill(std::slice::from_ref(victim)),
            Some(_) => cluster.engine.kill(&cluster.engine.containers_where(IS_DATABASE)),
        };
        is_killed || cluster.run_is_over()
    });
    is_killed
}

fn supersede(cluster: &mut Cluster, fault: Fault) {
    cluster.coordinator().signal("STOP");
    let predecessor = cluster.start_successor();
    if fault == Fault::CoordinatorDeserted {
        until("a worker moved to the successor", || times(cluster.coordinator(), " joined ") > 0);
    }
    // With the successor held still, any change would be the predecessor's.
    cluster.coordinator().signal("STOP");
    sleep(OUTAGE);
    let changes = || cluster.redis.as_ref().unwrap().changes().unwrap();
    let before = changes();
    predecessor.signal("CONT");
    predecessor.wait().exits(3).says("another coordinator has taken over");
    assert_eq!(changes(), before, "the superseded coordinator changed something");
    cluster.coordinator().signal("CONT");
    await_workers(cluster);
}
