//! Runs from a PRD to a repository, green and red.

use crate::bench::notes::{NO_OWNER_FILTER, OWNER_FILTER, REPOSITORY};
use crate::bench::{Bench, Fixture, Reply, assert_has, edit};

#[test]
fn a_prd_becomes_a_verified_repository_and_a_recording_that_replays() {
    let bench = Bench::quick(|_| None);
    bench.write("taste.md", "Prefer short names.\n");
    let result = bench.run("--taste taste.md --name jotter --record recording --json").exits(0).json();
    assert_eq!(result["run"]["state"], "verified");
    assert_eq!(result["run"]["spend"]["calls"], bench.model.calls().len());
    bench.model.calls().iter().for_each(|call| assert_has(&call.prompt, "Prefer short names."));
    assert!(!bench.model.calls_of("examiner/notes")[0].prompt.contains("createNotesService"), "the examiner saw code");

    insta::assert_snapshot!(
        bench.shell("cd app; git log --reverse --format=%s; git status --short; git branch").exits(0).stdout
    );
    assert_has(&bench.read("app/.factory/report.md"), &bench.source_digest("app"));
    assert_has(bench.read("app/.factory/report.md").split("\n## ").nth(1).unwrap(), "Nobody reviewed the plan");
    assert_has(&bench.read("app/.factory/plan.json"), "\"jotter\"");
    bench.assert_nothing_is_left();

    bench.factoryctl(&format!("fetch {} --transcript calls", bench.run_id())).exits(0);
    assert_has(&bench.read("calls/draft/notes-prompt-1.txt"), "# Your role: coder");
    assert_has(&bench.read("calls/draft/notes-reply-1.txt"), OWNER_FILTER);
    crate::report::assert_is_exported(&bench, "notes", REPOSITORY);

    let calls = bench.model.calls().len();
    let replay = "run --prd prd.md --taste taste.md --name jotter --replay recording";
    bench.factoryctl(&format!("{replay} -o again")).exits(0).says("This is a replay");
    assert_eq!(bench.source_digest("again"), bench.source_digest("app"));
    assert_has(&bench.read("again/.factory/report.md"), "This run was a replay");
    crate::devcontainer::assert_has_a_secret_of_its_own(&bench, "app", "again");

    bench.write("recording/draft/notes-reply-1.txt", "No code here.");
    bench
        .factoryctl(&format!("{replay} -o third"))
        .exits(1)
        .says("diverged from its recording, which has no reply 2 for draft/notes");
    bench.write("prd.md", "Something else.");
    bench.factoryctl(&format!("{replay} -o fourth")).exits(2).says("made for another PRD");
    assert_eq!(bench.model.calls().len(), calls);
}

#[test]
fn everything_that_a_plan_can_express_renders_and_passes() {
    let bench = Bench::with(Fixture::WIDE, |_| None).with_docs();
    bench.run("").exits(0);
    crate::docs::assert_the_wide_collection_runs_with_its_secret_alone(&bench);
}

#[test]
fn a_failing_test_is_shown_to_the_coder_whose_loosely_written_files_and_edit_all_apply() {
    let bench = Bench::quick(|call| match call.count {
        _ if !call.is("coder/notes") => None,
        1 => {
            let fenced = Fixture::NOTES
                .code("notes")
                .replace("path=\"", "path=\"`")
                .replace(".ts\">\n", ".ts`\">\n```typescript\n")
                .replace("</write>", "```\n</write>");
            Some(fenced.replace(OWNER_FILTER, NO_OWNER_FILTER).into())
        }
        2 => Some(Reply::Text("<run>echo sum=$((6 * 7))</run>\n<read path=\"src/container.ts\"/>".into())),
        _ => Some(Reply::Text(edit(REPOSITORY, &NO_OWNER_FILTER.replace(' ', "   "), OWNER_FILTER))),
    });
    bench.run("").exits(0);
    let prompts: Vec<String> = bench.model.calls_of("coder/notes").into_iter().map(|call| call.prompt).collect();
    assert_eq!(prompts.len(), 3);
    for wanted in ["[R5] shows a note to its owner only", "Expected: 404", "Received: 200", NO_OWNER_FILTER] {
        assert_has(&prompts[1], wanted);
    }
    assert_has(&prompts[2], "sum=42");
    assert_has(&prompts[2], "createAccountsService");
    assert_has(&bench.read(&format!("app/{REPOSITORY}")), OWNER_FILTER);
}

#[test]
fn a_red_run_delivers_a_marked_repository_whose_failing_slice_answers_501() {
    let bench =
        Bench::new(|call| call.is("coder/notes").then(|| Fixture::NOTES.altered(call, OWNER_FILTER, NO_OWNER_FILTER)));
    bench.run("").exits(1).says("UNVERIFIED").says("verify/notes failed").says("shows a note to its owner only");
    assert!(bench.read("app/README.md").starts_with("> **UNVERIFIED.**"));
    assert!(bench.read("app/.factory/report.md").starts_with("# UNVERIFIED"));
    assert_has(&bench.read("app/.factory/report.html"), "<h2>Blocked: verify&#x2f;notes</h2>");
    let standings = crate::report::standings(&bench);
    assert_eq!((&*standings["R1"], &*standings["R5"]), ("passed", "not_built"));
    assert_has(&bench.shell(&format!("git -C app show attempt/notes:{REPOSITORY}")).exits(0).stdout, NO_OWNER_FILTER);
    bench.factoryctl("verify app").exits(1).says("delivered this app UNVERIFIED");

    let own_tests =
        crate::example::run_own_tests(&bench, "app").exits(1).says("(pass) [R1]").says("not implemented").says("501");
    assert!(!own_tests.stderr.contains("(fail) [R1]") && !own_tests.stderr.contains("(pass) [R3]"));
}

#[test]
fn a_model_that_cannot_plan_ends_the_run_soon_with_the_reason() {
    let bench = Bench::new(|_| Some(Reply::Text("Once upon a time.".into())));
    bench
        .run("")
        .exits(1)
        .says("outline failed: openai:scripted gave no usable reply in 2 tries; the last: it holds no JSON object");
    assert_eq!(bench.model.calls().len(), 2);
    assert_has(&bench.read("app/.factory/report.md"), "no JSON object");
}

#[test]
fn an_unsound_or_cut_off_plan_is_sent_back_before_anything_is_built_on_it() {
    let bench = Bench::new(|call| match call.count {
        1 if call.is("planner") => Some(Reply::CutOff(Fixture::NOTES.plan()["outline"].to_string())),
        2 if call.is("planner") => Some(Fixture::NOTES.altered(call, "GET /notes/{id}", "GET /memos/{id}")),
        _ if call.is("architect") => Some(Reply::Text("{}".into())),
        _ => None,
    });
    bench.run("").exits(1).says("contract/accounts failed");
    let planner = bench.model.calls_of("planner");
    assert_has(&planner[1].prompt, "it hit the output limit");
    assert_has(&planner[2].prompt, "the PRD names GET /notes/{}, which is neither in a slice");
    assert!(bench.model.calls_of("coder").is_empty());
}
