//! A run cannot pass its limits on money, tokens, turns or time, nor send a prompt that does not fit.

use crate::bench::{Bench, Fixture, Gate, assert_has};

/// A call costs about $0.01, and reserves between $0.04 and $0.05.
const PRICED: &str =
    "[models.\"openai:scripted\"]\nwindow = 100000\nmax_output = 4000\nprice = { input = 1, output = 10 }\n";

fn use_models(bench: &Bench, table: &str) {
    bench.write("models.toml", table);
    bench.write(".env", "FACTORY_MODELS=models.toml\n");
}

fn cost(bench: &Bench) -> u64 {
    bench.newest_run()["spend"]["cost_microusd"].as_u64().unwrap()
}

#[test]
fn a_run_pauses_within_its_budget_and_carries_its_spend_into_a_higher_one() {
    let bench = Bench::quick(|_| None);
    use_models(&bench, PRICED);
    bench.run("--budget 0.065").exits(1).says("OUT OF BUDGET").says("resume with a higher --budget");
    let (spent, calls) = (cost(&bench), bench.model.calls().len());
    assert!((1..=65_000).contains(&spent) && (3..10).contains(&calls), "{spent} in {calls} calls");

    bench.factoryctl("resume").exits(1).says("OUT OF BUDGET");
    assert_eq!((cost(&bench), bench.model.calls().len()), (spent, calls));
    bench.factoryctl("resume --budget 1").exits(0);
    assert!(cost(&bench) > spent && bench.model.calls().iter().all(|call| call.count == 1));
    crate::report::assert_spending_adds_up(&bench);
}

#[test]
fn a_task_that_reaches_its_own_limit_is_blocked_and_a_role_that_does_pauses_the_run() {
    let bench = Bench::tally(|call| call.is("coder/resets").then(|| format!("<read path=\"{}\"/>", call.count).into()));
    bench
        .run("--limit task.turns=2 --limit reviewer.tokens=10")
        .exits(1)
        .says("OUT OF BUDGET")
        .says("--limit reviewer.tokens=N");
    assert_eq!(bench.model.calls_of("coder/resets").len(), 2);
    assert_has(bench.task("draft/resets")["detail"].as_str().unwrap(), "task.turns=2");
    assert_eq!(bench.task("verify/marks")["state"], "accepted");
}

#[test]
fn a_call_that_outlasts_the_limit_on_time_is_cut_off() {
    let never = Gate::default();
    let bench = Bench::new(move |_| {
        never.pass();
        None
    });
    bench.run("--limit run.minutes=0.01").exits(1).says("--limit run.minutes=N");
    assert_eq!(bench.model.calls().len(), 1);
}

#[test]
fn a_prompt_that_does_not_fit_is_shrunk_then_moved_to_a_larger_model_then_deferred() {
    let window = |name, tokens| {
        format!(
            "[models.\"openai:{name}\"]\nwindow = {tokens}\nmax_output = 2000\nprice = {{ input = 0, output = 0 }}\n"
        )
    };
    let bench = Bench::quick(|_| None);
    use_models(&bench, &[window("small", 14_000), window("tiny", 1_000)].concat());
    bench.write("prd.md", Fixture::NOTES.file("prd.md") + &"Background that no requirement cites.\n".repeat(1_000));

    let models = "--model openai:large --model coder=openai:small --model examiner=openai:tiny --model examiner=openai:large --model reviewer=openai:tiny";
    bench
        .run(models)
        .exits(1)
        .says("context was cut down to fit openai:small")
        .says("the prompt does not fit openai:tiny");
    let calls = bench.model.calls();
    assert!(calls.iter().all(|call| call.model != "tiny"));
    let coder = &bench.model.calls_of("coder/notes")[0];
    assert!(
        coder.model == "small"
            && coder.prompt.contains("A user lists their own notes")
            && !coder.prompt.contains("Background")
    );
    assert_has(&bench.model.calls_of("examiner/notes")[0].prompt, "Background");
    bench.factoryctl("resume --model openai:large").exits(0);
}
