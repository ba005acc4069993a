//! A local run that is killed, interrupted or cancelled loses nothing and leaves nothing behind.

use crate::bench::{Bench, Gate, Running, eventually};

/// A run in which every call has finished except the one for the code of `resets`.
fn held_run() -> (Bench, Running, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let bench = Bench::tally(move |call| {
        if call.is("coder/resets") {
            held.pass();
        }
        None
    });
    let run = bench.start_run("");
    eventually("the rest was done", || run.stderr().matches("accepted:").count() == 8);
    assert!(!bench.containers().is_empty() && bench.processes().contains(&"redis-server\n".to_owned()));
    (bench, run, gate)
}

#[track_caller]
fn assert_only_the_cut_off_call_was_repeated(bench: &Bench) {
    let repeated: Vec<_> =
        bench.model.calls().into_iter().filter(|call| call.count > 1).map(|call| call.role + &call.subject).collect();
    assert_eq!(repeated, ["coderresets"]);
    assert_eq!(bench.factoryctl("list --json").exits(0).json().as_array().unwrap().len(), 1);
    bench.assert_nothing_is_left();
}

#[test]
fn after_kill_9_the_same_command_finishes_the_run() {
    let (bench, run, gate) = held_run();
    bench.run("").exits(2).says("still going in another process");
    run.signal("KILL");
    run.wait();
    eventually("its containers and Redis went too", || bench.containers().is_empty() && bench.processes().is_empty());
    assert_eq!(bench.newest_run()["state"], "interrupted");
    assert_eq!(bench.task("verify/marks")["state"], "accepted");

    gate.open();
    bench.run("").exits(0).says("Resuming run");
    assert_only_the_cut_off_call_was_repeated(&bench);
}

#[test]
fn ctrl_c_leaves_nothing_behind_and_resume_finishes_the_run() {
    let (bench, run, gate) = held_run();
    run.signal("INT");
    run.wait().exits(130);
    bench.assert_nothing_is_left();
    assert!(!bench.path("app").exists());

    gate.open();
    bench.factoryctl("resume").exits(0);
    assert!(bench.read("app/.factory/report.md").starts_with("# Verified"));
    assert_only_the_cut_off_call_was_repeated(&bench);
    bench.factoryctl("resume").exits(2).says("no local run is unfinished");
}

#[test]
fn ctrl_c_while_sandboxes_are_starting_leaves_nothing_behind() {
    let bench = Bench::tally(|_| None);
    let mut run = bench.start_run("");
    run.wait_for("freeze");
    eventually("a container was created", || !bench.containers().is_empty());
    run.signal("INT");
    run.wait().exits(130);
    bench.assert_nothing_is_left();
}

#[test]
fn a_live_run_can_be_cancelled_from_another_terminal() {
    let (bench, run, _gate) = held_run();
    assert_eq!(bench.newest_run()["state"], "running");
    bench.factoryctl(&format!("cancel {}", bench.run_id())).exits(0);
    run.wait().exits(1).says("CANCELLED");
    bench.assert_nothing_is_left();
}

#[test]
fn files_that_appear_in_the_output_folder_during_a_run_are_kept_and_so_is_the_run() {
    let (bench, run, gate) = held_run();
    bench.write("app/README.md", "mine");
    gate.open();
    run.wait().exits(2).says("already holds files").says("nothing is lost");
    assert_eq!(bench.read("app/README.md"), "mine");
    bench.factoryctl(&format!("fetch {} -o elsewhere", bench.run_id())).exits(0).says("VERIFIED");
}
