//! What other tests' runs must show in their report and their export, so that neither needs a run of its own.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::bench::{Bench, KEY, assert_has};

fn json(bench: &Bench, path: &str) -> Value {
    serde_json::from_str(&bench.read(path)).unwrap()
}

/// By requirement.
pub fn standings(bench: &Bench) -> BTreeMap<String, String> {
    let (report, text) = (json(bench, "app/.factory/report.json"), |value: &Value| value.as_str().unwrap().to_owned());
    report["requirements"].as_array().unwrap().iter().map(|row| (text(&row["id"]), text(&row["standing"]))).collect()
}

/// For a run in which every call was answered.
pub fn assert_spending_adds_up(bench: &Bench) {
    let (spending, spend) = (&json(bench, "app/.factory/report.json")["spending"], &bench.newest_run()["spend"]);
    assert_eq!(spending["total"], *spend);
    assert_eq!(spending["by_model"]["openai:scripted"], *spend);
    for by in ["by_role", "by_task"] {
        let costs = spending[by].as_object().unwrap().values().map(|row| row["cost_microusd"].as_u64().unwrap());
        assert_eq!(spend["cost_microusd"], costs.sum::<u64>(), "{by}");
    }
}

pub fn assert_is_exported(bench: &Bench, slice: &str, code: &str) {
    let fetch = format!("fetch {} --all all", bench.run_id());
    bench.factoryctl(&format!("{fetch} --transcript all/calls")).exits(2).says("apart from each other");
    bench.factoryctl(&fetch).exits(0);
    bench.factoryctl(&fetch).exits(2).says("already holds files");

    bench.shell(&format!("grep -r {KEY} all")).exits(1);
    assert_eq!(json(bench, "all/settings.json")["model"], "openai:scripted");
    assert_eq!(json(bench, "all/plan.json"), json(bench, "app/.factory/plan.json"));
    assert_eq!(bench.newest_run()["log_length"], json(bench, "all/log.json").as_array().unwrap().len());
    assert_eq!(json(bench, &format!("all/tasks/verify/{slice}/status.json"))["state"], "accepted");
    assert_eq!(bench.read(&format!("all/tasks/verify/{slice}/files/{code}")), bench.read(&format!("app/{code}")));
    assert_eq!(
        json(bench, "all/tasks/final-check/evidence.json"),
        json(bench, "app/.factory/evidence/final-check.json")
    );
    assert_has(&bench.read(&format!("all/tasks/draft/{slice}/rounds/1/prompt.txt")), "# Your role: coder");
    assert_has(&bench.read(&format!("all/tasks/draft/{slice}/rounds/1/reply.txt")), code);
    let round = format!("all/tasks/draft/{slice}/rounds/1");
    assert_eq!(bench.read(&format!("{round}/files/{code}")), bench.read(&format!("app/{code}")));
    assert_has(&bench.read(&format!("{round}/changes.diff")), &format!("+++ b/{code}\n"));
    assert_eq!(json(bench, &format!("{round}/check.json"))["evidence"]["task"], format!("draft/{slice}"));
}
