//! `eval`, and the cases that ship with it.

use crate::bench::{Bench, assert_has, in_the_browser_image, repository, write};

const JUDGE: &str = r#"def test_counts(api):
    """a second mark makes two"""
    assert [api("addMark", {"name": "hidden-name"}) for _ in "ab"] == [1, 2]
"#;

#[test]
fn both_sides_are_judged_by_a_suite_that_no_model_sees_and_a_false_verdict_is_counted() {
    let bench = Bench::tally(|call| (call.role == "sole engineer").then(|| write("server.py", "exit(7)\n").into()));
    let eval = |more: &str| bench.factoryctl(&format!("eval cases {more}"));
    let results = "-o results --model openai:scripted";
    bench.write("cases/tally/prd.md", bench.read("prd.md"));
    bench.write("cases/case.toml", "stack = \"../python-sqlite\"\n");
    eval(results).exits(2).says("it has no judge_test.py");
    bench.write("cases/tally/judge_test.py", JUDGE);

    let scores = eval(&format!("{results} --json")).exits(0).json();
    let calls = bench.model.calls();
    assert!(!calls.iter().any(|call| call.says("hidden-name")));
    assert_eq!([&scores["factory"]["passed"], &scores["single_shot"]["passed"]], [1, 0]);
    assert_eq!(scores["factory"]["calls"], calls.len() - 1);
    assert_has(scores["cases"][0]["single_shot"]["failures"][0].as_str().unwrap(), "start: ");

    bench.write("cases/tally/judge_test.py", JUDGE.replace("[1, 2]", "[1, 1]"));
    eval(results).exits(1).says("verified  FAIL 0/1").says("Falsely verified: 1 tally");
    eval("-o results --model openai:other").exits(2).says("results for another model");
    bench.write("cases/tally/judge_test.py", JUDGE);

    let replayed = eval("-o again --replay results --pace 100000 --json").exits(0).json();
    assert_eq!(replayed["factory"]["output_tokens"], scores["factory"]["output_tokens"]);
    assert!(replayed["single_shot"]["millis"].as_u64().unwrap() >= 1000);
    let log = bench.factoryctl(&format!("logs {} --json", bench.run_id())).exits(0).stdout;
    assert_eq!(log.matches(r#""millis":100"#).count(), calls.len() - 1, "{log}");
    assert_eq!(bench.model.calls().len(), calls.len());
    bench.assert_nothing_is_left();
}

#[test]
fn each_shipped_judge_passes_a_right_app_and_fails_each_wrong_one() {
    let bench = Bench::new(|_| None);
    // The cases are read before the folder for their results is looked at.
    bench
        .factoryctl(&format!("eval '{}' -o . --replay none", repository("evals").display()))
        .exits(2)
        .says("holds other files");
    let script = "cd evals; oxfmt --check; oxlint; tsc; bun check.ts";
    bench.shell(&in_the_browser_image("evals", "--network none", script)).exits(0);
}
