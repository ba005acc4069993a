//! Choosing a stack, and each pack with everything that it offers.

use crate::bench::{Bench, Call, Fixture, assert_has};

#[test]
fn a_brief_that_cannot_be_built_is_refused_before_any_call() {
    let bench = Bench::new(|_| None);
    let run = |arguments: &str| bench.factoryctl(&format!("run --model openai:scripted {arguments}")).exits(2);
    run("--brief 'A blog in Rails'").says("the brief asks for Ruby on Rails (line 1), which no stack pack provides");
    run("--brief 'A blog' --stack rails").says("no stack pack is called \"rails\"");
    run("--brief ' '").says("the brief is empty");
    run(&format!("--brief {}", "x".repeat(4001))).says("pass it as a file, with --prd");
    run("--brief 'A blog' --prd prd.md").says("cannot be used with");
    bench.factoryctl("preview .").exits(2).says("not an app that Factory built");
    assert!(bench.model.calls().is_empty());
}

#[test]
fn a_demand_that_only_the_planner_notices_ends_the_run_after_one_call() {
    let bench = Bench::new(|_| Some(r#"{"wrong_stack": "It demands COBOL."}"#.into()));
    let run = "run --model openai:scripted --brief 'Ein Blog, geschrieben in COBOL'";
    bench
        .factoryctl(run)
        .exits(1)
        .says("the stack next-fastapi does not fit: It demands COBOL. Run it again with --stack");
    assert_eq!(bench.model.calls().len(), 1);
}

#[test]
fn requirements_that_involve_a_third_party_are_verified_against_a_fake_and_say_so() {
    let bench = Bench::with(Fixture::OUTSIDE, |_| None);
    bench.run("").exits(0);
    let report = bench.read("app/.factory/report.md");
    for text in
        ["3 of 3, verified against a fake of maps |", "- [ ] Create an API key.", "- [ ] Set `MAPS_URL`, `MAPS_KEY`."]
    {
        assert_has(&report, text);
    }
    assert!(!bench.read("app/.env.example").contains("127.0.0.1:4100"), "an app could go live on a fake");
    crate::docs::add_docs_to_the_outside_app(&bench);
}

#[test]
fn ui_adds_a_front_end_to_an_api() {
    let bench = Bench::with(Fixture::NOTES_UI, |_| None).with_docs();
    bench.run("--stack elysia-mongo --ui").exits(0).says("Stack: elysia-mongo-ui");
    assert!(!bench.read("app/.factory/evidence/verify/notes.json").contains(r#""name": "build""#));
    assert_has(&bench.read("app/.factory/evidence/final-check.json"), r#""name": "build""#);
    let shows_pictures = |call: &Call| !call.images.is_empty() || call.prompt.contains("pictures that follow");
    assert!(!bench.model.calls().iter().any(shows_pictures), "a model that cannot see was shown pictures");
    let (preview, url) = bench.preview("app");
    crate::docs::assert_documented(&bench, "app", &format!("{url}/api"));
    preview.signal("INT");
    preview.wait().exits(0);
}

#[test]
fn next_fastapi_builds_an_app_with_grants_services_and_a_chat() {
    let bench = Bench::with(Fixture::TEAMS, |_| None);
    bench.run("--stack next-fastapi").exits(0).says("pytest");
    assert_has(&bench.read("app/.factory/report.md"), "**The in-app chat**");
}
