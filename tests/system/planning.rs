//! Planning first, editing the plan and building it; and building a user's own OpenAPI document.

use serde_json::json;

use crate::bench::{Bench, Finished, Fixture, Running, assert_has, repository};

const MODEL: &str = "--model openai:scripted";

/// With no container engine to be found.
pub fn plan(bench: &Bench, arguments: &str) -> Finished {
    let mut command = bench.command(&format!("factoryctl plan {arguments}"));
    Running::start(command.env("DOCKER_HOST", format!("unix://{}", bench.path("no-engine").display()))).wait()
}

#[test]
fn an_openapi_document_is_planned_then_edited_then_built_with_no_planner_or_architect() {
    let bench = Bench::quick(|call| {
        let mut outline = Fixture::NOTES.plan()["outline"].take();
        for slice in outline["slices"].as_array_mut().unwrap() {
            slice["endpoints"] = slice["endpoints"].as_object().unwrap().keys().cloned().collect();
        }
        outline["questions"] = json!(["May a note be shared?", "Is there a limit on notes?"]);
        outline["contradictions"] = json!(["Lines 3 and 9 differ on who reads a note."]);
        call.is("planner").then(|| outline.into())
    });
    let notes: factory_common::plan::Plan = serde_json::from_value(Fixture::NOTES.plan()).unwrap();
    bench.write("api.json", notes.openapi().to_string());
    bench.write("taste.md", "Prefer short words.\n");
    let order = format!("--prd prd.md --openapi api.json --taste taste.md {MODEL}");
    plan(&bench, &order).exits(0).says("PLANNED").says("factoryctl run --plan");
    assert_eq!(bench.newest_run()["state"], "planned");
    let text = bench.read("plan.md");
    let headings =
        ["Open questions", "Contradictions", "Assumptions", "Left out", "Requirements", "Slices", "Estimate"];
    assert!(headings.map(|heading| text.find(&format!("\n## {heading}\n")).unwrap()).is_sorted());
    assert_has(&text, "- Cost: about $");
    plan(&bench, &order).exits(2).says("never replaced");

    bench.write("bad.md", text.replace("- R2 (", "- R1 (").replace("GET /notes/{id}", "GET /notes/{key}"));
    let line_of = |wanted: &str| 1 + text.lines().position(|line| line.contains(wanted)).unwrap();
    bench
        .factoryctl(&format!("run --plan bad.md {MODEL}"))
        .exits(2)
        .says(&format!("bad.md:{}: requirement \"R1\" needs an id of its own", line_of("- R2 (")))
        .says(&format!("bad.md:{}: getNote: `params` must have", line_of("GET /notes/{id}")));

    let answered = text.replacen("- Answer:", "- Answer: Never, not even with an admin.", 1);
    bench.write("plan.md", format!("\u{feff}{}", answered.replace('\n', "\r\n")));
    bench.shell("rm prd.md api.json taste.md").exits(0);
    bench.factoryctl(&format!("run --plan plan.md {MODEL}")).exits(0).says("VERIFIED");
    assert_eq!((bench.model.calls_of("planner").len(), bench.model.calls_of("architect").len()), (1, 0));
    for call in [bench.model.calls_of("coder"), bench.model.calls_of("examiner")].concat() {
        assert!(call.prompt.contains("not even with an admin") && call.prompt.contains("Prefer short words."));
    }
    let report = bench.read("app/.factory/report.md");
    let top = report.split("\n## ").nth(1).unwrap();
    for said in
        ["to review before it was built, and edited it", "Open question: Is there", "Contradiction: Lines 3", "**Never"]
    {
        assert_has(top, said);
    }
}

#[test]
fn a_cluster_plans_with_no_worker_and_a_recording_plans_with_no_key() {
    let bench = Bench::new(|_| None);
    let mut coordinator = bench.spawn("coordinator start --listen 127.0.0.1:0");
    coordinator.wait_for("127.0.0.1:");
    let url = regex::Regex::new(r"http://127\.0\.0\.1:\d+").unwrap();
    let url = url.find(&(coordinator.stdout() + &coordinator.stderr())).unwrap().as_str().to_owned();
    plan(&bench, &format!("--prd prd.md {MODEL} --coordinator {url} -o remote.md")).exits(0);
    assert!(!bench.path("home/runs").exists());
    bench.factoryctl(&format!("fetch {} --plan again.md", bench.run_id())).exits(0);
    assert_eq!(bench.read("again.md"), bench.read("remote.md"));
    bench.factoryctl(&format!("submit --plan remote.md {MODEL} --detach")).exits(0);
    crate::bench::eventually("the contracts were asked for", || bench.model.calls_of("architect").len() == 2);
    assert_eq!(bench.model.calls_of("planner").len(), 1);

    let example = repository("examples/todo-api").display().to_string();
    plan(&bench, &format!("--prd {example}/prd.md --replay {example}/recording")).exits(0).says("This is a replay");
    bench.factoryctl(&format!("submit --plan plan.md --replay {example}/recording --detach")).exits(0);
    bench.write("plan.md", bench.read("plan.md").replacen("): ", "): Changed. ", 1));
    bench
        .factoryctl(&format!("submit --plan plan.md --replay {example}/recording --detach"))
        .exits(2)
        .says("only its own");
}
