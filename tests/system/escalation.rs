//! Stronger models are asked only where weaker ones stall, and a person only when all have.

use crate::bench::notes::{INSERT, NO_OWNER_FILTER, OWNER_FILTER};
use crate::bench::tally::{DELETE, NO_DELETE};
use crate::bench::{Bench, Call, Fixture, Reply, assert_has};

fn models(calls: Vec<Call>) -> String {
    calls.into_iter().map(|call| call.model).collect::<Vec<_>>().join(" ")
}

fn leaky(call: &Call) -> Option<Reply> {
    Some(Fixture::NOTES.altered(call, OWNER_FILTER, NO_OWNER_FILTER))
}

#[test]
fn a_model_that_goes_round_in_a_circle_hands_its_best_tree_to_the_next_tier() {
    let bench = Bench::quick(|call| match call.count % 2 {
        _ if !call.is("coder/notes") || call.model == "strong" => None,
        1 => leaky(call),
        _ => Some(Fixture::NOTES.code("notes").replace(INSERT, "").replace(OWNER_FILTER, NO_OWNER_FILTER).into()),
    });
    bench
        .run("--model openai:weak --model openai:strong --model examiner=openai:tester --iterations 20")
        .exits(0)
        .says("moving up to tier 2");
    assert_eq!(models(bench.model.calls_of("coder/notes")), "weak weak weak weak weak strong");
    assert_eq!(models(bench.model.calls_of("coder/accounts")), "weak");
    assert_eq!(models(bench.model.calls_of("examiner")), "tester tester");
}

#[test]
fn after_the_last_tier_a_different_model_diagnoses_for_one_more_try() {
    let bench = Bench::tally(|call| match call.role.as_str() {
        "diagnostician" => Some("The query deletes nothing.".into()),
        _ if call.is("coder/resets") && !call.says("deletes nothing") => {
            Some(Fixture::TALLY.altered(call, DELETE, NO_DELETE))
        }
        _ => None,
    });
    bench.run("--model openai:weak --model openai:strong --iterations 2,1").exits(0);
    assert_eq!(models(bench.model.calls_of("coder/resets")), "weak weak weak strong strong");
    assert_eq!(models(bench.model.calls_of("diagnostician")), "weak");
}

#[test]
fn a_blocked_task_tells_a_person_all_they_need_and_takes_their_hint() {
    const WRONG: &str = "if (!user) throw unauthorized";
    let bench = Bench::new(|call| match call.count {
        _ if !call.is("coder/accounts") || call.says("Check the password.") => None,
        1 => Some(Fixture::NOTES.code("accounts").replace("if (!user || !matches) throw unauthorized", WRONG).into()),
        _ => Some(Fixture::NOTES.code("accounts").replace("tokens.sign(id)", "Promise.reject(new Error())").into()),
    });
    let blocked = bench.run("--iterations 1").exits(1).says("BLOCKED: verify/accounts needs a person").stdout;
    for wanted in [
        "R2 (PRD lines 6): The right password",
        "Expected: 401",
        "Received: 200",
        "Holds up     notes",
        "git switch attempt/accounts && ",
    ] {
        assert_has(&blocked, wanted);
    }
    let best =
        bench.shell("git -C app show attempt/accounts:src/features/accounts/accounts.service.ts").exits(0).stdout;
    assert!(best.contains(WRONG) && !best.contains("Promise.reject"), "it kept the last tree rather than the best");
    bench.shell("git -C app switch -q attempt/accounts").exits(0);
    crate::example::run_own_tests(&bench, "app").exits(1).says("(fail) [R2] logs in with the right password only");

    bench.write("app/mine.txt", "precious");
    bench.factoryctl("resume --hint 'Check the password.'").exits(2).says("already holds files");
    bench.shell("mv app/mine.txt app/.env").exits(0);
    let calls = bench.model.calls().len();
    bench.factoryctl("resume --hint 'Check the password.' --model openai:better --iterations 2").exits(0);
    assert_eq!(models(bench.model.calls().split_off(calls)), "better better better better");
    assert_eq!(bench.shell("cd app; git branch; git status --short; cat .env").exits(0).stdout, "* main\nprecious");
    assert!(bench.read("app/.factory/report.md").starts_with("# Verified"));
}

#[test]
fn a_person_may_waive_a_test_on_the_record() {
    let bench = Bench::tally(|call| {
        call.is("examiner/resets").then(|| Fixture::TALLY.altered(call, "\"c\"}) == 1", "\"c\"}) == 7"))
    });
    bench.run("--iterations 1").exits(1);
    let calls = bench.model.calls_of("coder").len();
    bench.factoryctl("resume --waive 'starts the count'").exits(2);
    bench
        .factoryctl("resume --waive 'starts the count' --reason 'The test is wrong.'")
        .exits(0)
        .says("1 failed and waived");
    assert_eq!(bench.model.calls_of("coder").len(), calls);
    bench
        .factoryctl("verify app --stack ./python-sqlite")
        .exits(0)
        .says("PASSED WITH WAIVERS")
        .says("(The test is wrong.)");
    assert_has(&bench.read("app/.factory/report.md"), "count again, by an unnamed user: The test is wrong.");
    assert_has(&bench.read("app/features/resets.py"), DELETE);
}

#[test]
fn provider_trouble_spends_no_round_and_a_dead_provider_fails_over() {
    let bench = Bench::tally(|call| match (call.model.as_str(), call.count) {
        ("flaky", 1) if call.is("planner") => Some(Reply::Status(429)),
        ("flaky", 2) if call.is("planner") => Some(Reply::Status(529)),
        ("flaky", 3) if call.is("planner") => Some(Reply::Broken),
        ("flaky", _) if call.is("coder") => Some(Reply::Status(503)),
        _ => None,
    });
    bench
        .run("--model openai:flaky --model openai:steady --iterations 1")
        .exits(0)
        .says("failing over to openai:steady");
    assert_eq!(models(bench.model.calls_of("planner")), "flaky flaky flaky flaky");
    let log = bench.factoryctl(&format!("logs {}", bench.run_id())).exits(0).stdout;
    assert!(!log.contains("reply 2") && !log.contains(crate::bench::KEY), "{log}");
}

#[test]
fn a_silent_provider_times_out_and_with_no_other_tier_the_run_pauses() {
    let bench = Bench::new(|call| match call.count {
        1 if call.is("planner") => {
            std::thread::sleep(std::time::Duration::from_secs(5));
            None
        }
        // The run pauses on the other call, and must wait for this one, which is being paid for.
        _ if call.is("architect/notes") => {
            std::thread::sleep(std::time::Duration::from_millis(1_000));
            None
        }
        _ if call.is("architect") && call.model == "scripted" => {
            std::thread::sleep(std::time::Duration::from_millis(300));
            Some(Reply::Status(403))
        }
        _ if call.is("architect") => Some("{}".into()),
        _ => None,
    });
    let mut command = bench.command("factoryctl run --prd prd.md --model openai:scripted -o app");
    crate::bench::Running::start(command.env("LLM_TIMEOUT_MS", "2000"))
        .wait()
        .exits(3)
        .says("PAUSED")
        .says("trying again");
    assert!(!bench.path("app").exists());
    bench.factoryctl("resume --model openai:other").exits(1).says("contract/accounts failed");
    assert_eq!(["planner", "architect/notes"].map(|who| bench.model.calls_of(who).len()), [2, 1]);
}
