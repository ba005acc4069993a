//! `coordinator start`, `worker join` and `factoryctl submit` as separate processes.

use std::net::TcpListener;

use crate::bench::{Bench, Gate, Running, eventually};

pub struct Cluster {
    start_line: String,
    coordinator: Running,
    workers: Vec<Running>,
}

impl Cluster {
    pub fn url(&self) -> String {
        format!("http://{}", self.start_line.split(' ').nth(3).unwrap())
    }

    pub fn start(bench: &Bench, workers: usize) -> Self {
        Self::with(bench, "", workers)
    }

    pub fn with(bench: &Bench, flags: &str, workers: usize) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let start_line = format!("coordinator start --listen {address} {flags}");
        let mut coordinator = bench.spawn(&start_line);
        coordinator.wait_for("listening");
        coordinator.wait_for("the gate refused all");
        let mut workers: Vec<Running> = (0..workers).map(|_| bench.spawn("worker join --sandboxes 1")).collect();
        workers.iter_mut().for_each(|worker| worker.wait_for("joined"));
        Self { start_line, coordinator, workers }
    }

    pub fn stop(self) {
        for program in self.workers.into_iter().chain([self.coordinator]) {
            program.signal("TERM");
            program.wait().exits(0);
        }
    }
}

#[test]
fn a_run_outlives_a_killed_worker_and_a_killed_coordinator_and_pays_once() {
    let (coders, reviewers) = (Gate::default(), Gate::default());
    let gates = (coders.clone(), reviewers.clone());
    let bench = Bench::tally(move |call| {
        match call.role.as_str() {
            "coder" => gates.0.pass(),
            "reviewer" => gates.1.pass(),
            _ => {}
        }
        None
    });
    let mut cluster = Cluster::with(&bench, "--trust-submitters", 2);
    let mut submit = bench.spawn("factoryctl submit --prd prd.md --model openai:scripted -o app");

    eventually("both coders were asked", || bench.model.calls_of("coder").len() == 2);
    drop(cluster.workers.remove(0));
    submit.wait_for("was lost");
    coders.open();
    eventually("every reply was journaled", || submit.stderr().matches("reply 1:").count() == 7);

    cluster.coordinator.signal("KILL");
    cluster.coordinator = bench.spawn(&cluster.start_line);
    reviewers.open();
    submit.wait().exits(0);
    assert!(
        bench.model.calls().iter().all(|call| call.count == 1 || call.is("reviewer")),
        "a finished call was made again"
    );
    eventually("the workers let go of the run's sandboxes", || bench.containers().is_empty());
    cluster.stop();
}

#[test]
fn a_detached_run_can_be_listed_cancelled_resumed_and_fetched() {
    let bench = Bench::tally(|_| None);
    bench.factoryctl("submit --prd prd.md").exits(3).says("run `coordinator start`");
    let mut cluster = Cluster::with(&bench, "--trust-submitters", 0);
    let id = bench.factoryctl("submit --prd prd.md --model openai:scripted --detach").exits(0).stdout.trim().to_owned();
    eventually("it waited for a worker", || bench.task("freeze")["state"] == "ready");

    bench.factoryctl(&format!("cancel {}", &id[..5])).exits(0);
    assert_eq!(bench.newest_run()["state"], "cancelled");
    bench.factoryctl(&format!("fetch {id} -o early")).exits(0);
    assert!(bench.read("early/README.md").contains("UNVERIFIED"));

    cluster.workers.push(bench.spawn("worker join"));
    bench.factoryctl(&format!("resume {id}")).exits(0);
    bench.factoryctl(&format!("logs {id}")).exits(0).says("cancelled").says("resumed").says("final-check");
    bench.factoryctl(&format!("fetch {id} -o app")).exits(0).says("VERIFIED");
    bench.factoryctl(&format!("cancel {id}")).exits(2).says("has already ended verified");
    assert_eq!(bench.model.calls_of("planner").len(), 1);
    cluster.stop();
}
