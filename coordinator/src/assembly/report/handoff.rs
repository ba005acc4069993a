//! What remains for the person who takes the app over.

use factory_common::plan::{Outline, Service};
use serde::Serialize;

use super::caveats::{Topic, resting_on};
use super::{Report, counted};

#[derive(Default, Serialize)]
pub struct Handoff<'a> {
    steps: Vec<Step>,
    services: Vec<GoLive<'a>>,
    has_assistant: bool,
}

#[derive(Serialize)]
struct Step {
    text: String,
    /// To run in the app's folder.
    command: Option<String>,
}

/// What a third party's real service needs.
#[derive(Serialize)]
struct GoLive<'a> {
    name: &'a str,
    purpose: &'a str,
    steps: &'a [String],
    settings: Vec<String>,
    requirements: String,
}

impl<'a> Handoff<'a> {
    pub fn of(report: &Report<'_>, outline: Option<&'a Outline>) -> Self {
        let go_live = |service: &'a Service| GoLive {
            name: &service.name,
            purpose: &service.purpose,
            steps: &service.go_live,
            settings: service.settings().into_iter().map(|setting| setting.name).collect(),
            requirements: resting_on(&service.name, &report.requirements),
        };
        Self {
            steps: steps(report),
            services: outline.iter().flat_map(|outline| &outline.services).map(go_live).collect(),
            has_assistant: outline.is_some_and(|outline| outline.assistant.is_some()),
        }
    }
}

fn steps(report: &Report<'_>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut add = |text: String, command: Option<&str>| steps.push(Step { text, command: command.map(str::to_owned) });
    let caveats = |topic| report.not_proven.iter().filter(move |group| group.kind == topic).flat_map(|it| &it.items);
    let listed = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
    let counted = |topic, noun| Some(caveats(topic).count()).filter(|count| *count > 0).map(|it| counted(it, noun));

    if !report.verdict.verified {
        let text =
            "Finish the run. It keeps what was accepted, and takes --hint, another --model or a higher --budget.";
        add(text.to_owned(), Some(&format!("factoryctl resume {}", report.run.id)));
    }
    if let Some(name) = report.change.and_then(|change| change.migration.as_ref()) {
        add(format!("Back up stored data before you deploy the migration {name}."), None);
    }
    if let Some(waivers) = counted(Topic::Waived, "waiver") {
        add(format!("Mend what was excused by {waivers}, or accept it."), None);
    }
    // Until the run is finished, a test may only be waiting.
    let untested = caveats(Topic::Untested).filter(|_| report.verdict.verified);
    if let Some(ids) = listed(untested.map(|it| &*it.subject).collect()) {
        add(format!("Check by hand what no test ran for: {ids}."), None);
    }
    if let Some(questions) = counted(Topic::Questions, "open question") {
        add(format!("Settle {questions}."), None);
    }
    if let Some(passages) = counted(Topic::Uncovered, "passage") {
        add(format!("Read {passages} of the PRD that no requirement covers, for anything that the app must do."), None);
    }
    let features = report.spec.iter().flat_map(|spec| &spec.features).map(|row| row.feature);
    if let Some(names) = listed(features.filter(|it| it.requirements.is_empty()).map(|it| &*it.name).collect()) {
        add(format!("Decide on the features that were left for later: {names}."), None);
    }
    if let Some(ids) = listed(report.findings.iter().filter(|it| it.state == "noted").map(|it| &*it.id).collect()) {
        add(format!("Weigh the review findings that were noted and not fixed: {ids}."), None);
    }
    if report.verdict.verified {
        add("Try the app.".to_owned(), Some("factoryctl preview ."));
        add("Repeat the final check, which needs no key or model.".to_owned(), Some("factoryctl verify ."));
        add("Ask for whatever is missing or wrongly assumed.".to_owned(), Some("factoryctl change . \"…\""));
    }
    steps
}
