//! What a reader should not take on trust, gravest first. It is worded here, once for every format.

use factory_common::plan::Outline;
use serde::Serialize;

use super::Sources;
use super::coverage::{Coverage, Standing};
use super::prd::{Passage, Prd};
use crate::schedule::{Kind, Sequel, Task};

const MAX_QUOTED_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Caveats {
    pub kind: Topic,
    title: &'static str,
    pub items: Vec<Caveat>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Waived,
    Disputed,
    Retired,
    Migration,
    Untested,
    Faked,
    Questions,
    LeftOut,
    Uncovered,
    Ignored,
    Assumptions,
}

#[derive(Serialize)]
pub struct Caveat {
    /// Empty if the text stands alone.
    pub subject: String,
    text: String,
    /// The first line of the PRD that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

fn caveat(subject: impl ToString, text: impl ToString) -> Caveat {
    Caveat { subject: subject.to_string(), text: text.to_string(), line: None }
}

fn labelled<'a>(subject: &'a str, texts: &'a [String]) -> impl Iterator<Item = Caveat> {
    texts.iter().map(move |text| caveat(subject, text))
}

pub fn all(sources: &Sources<'_>, requirements: &[Coverage<'_>], prd: &Prd<'_>) -> Vec<Caveats> {
    let (record, outline, change) = (&sources.run.record, sources.outline(), sources.change);
    let waived = record.waivers.iter().map(|one| caveat(format!("{}, by {}", one.subject, one.by), &one.reason));
    let disputed = sources.run.graph.tasks().filter(|task| task.is(Kind::Arbitrate)).map(dispute);
    let retired = change.iter().flat_map(|change| &change.tests).flat_map(|tests| {
        let gone = tests.retired.iter().map(|(name, why)| caveat(format!("{name}, retired"), why));
        gone.chain(tests.reviewed.iter().map(|(name, why)| caveat(format!("{name}, open to revision"), why)))
    });
    let migration =
        change.iter().flat_map(|it| labelled("It deletes", &it.drops).chain(labelled("Not proven", &it.unproven)));
    let questions = outline
        .iter()
        .flat_map(|it| labelled("Open question", &it.questions).chain(labelled("Contradiction", &it.contradictions)));
    let left_out = outline.iter().flat_map(|outline| &outline.left_out).map(|(what, why)| caveat(what, why));
    let groups: [(_, _, Vec<Caveat>); 11] = [
        (Topic::Waived, "Waived by a person", waived.collect()),
        (Topic::Disputed, "Disputed by a coder", disputed.collect()),
        (Topic::Retired, "Old tests that this change retired or could revise", retired.collect()),
        (Topic::Migration, "Stored data", migration.collect()),
        (Topic::Untested, "Requirements that no test ran for", untested(sources, requirements)),
        (Topic::Faked, "Met only as a fake", outline.map(|it| fakes(it, requirements)).unwrap_or_default()),
        (Topic::Questions, "Open questions", questions.collect()),
        (Topic::LeftOut, "Left out", left_out.collect()),
        (Topic::Uncovered, "PRD text that no requirement covers", prd.uncovered().iter().map(quote).collect()),
        (Topic::Ignored, "Ignored in the PRD", labelled("", &record.ignored).collect()),
        (Topic::Assumptions, "Assumptions", assumptions(sources)),
    ];
    let groups = groups.into_iter().filter(|(_, _, items)| !items.is_empty());
    groups.map(|(kind, title, items)| Caveats { kind, title, items }).collect()
}

fn untested(sources: &Sources<'_>, requirements: &[Coverage<'_>]) -> Vec<Caveat> {
    if sources.history.check_of(sources.source).is_none() && !requirements.is_empty() {
        return vec![caveat("All of them", "This tree was never checked as a whole.")];
    }
    requirements.iter().filter(|row| row.standing == Standing::Untested).map(|row| caveat(row.id, row.text)).collect()
}

fn dispute(task: &Task) -> Caveat {
    let ruling = if matches!(task.sequel(), Sequel::Amended { .. }) { ", and the coder won" } else { "" };
    let detail = task.outcome().map_or("There is no ruling yet.", |outcome| &outcome.detail);
    caveat(format!("Disputed ({}){ruling}", task.step), detail)
}

/// The requirements that met the fake of a service.
pub fn resting_on(service: &str, requirements: &[Coverage<'_>]) -> String {
    Vec::from_iter(requirements.iter().filter(|row| row.fakes.contains(service)).map(|row| row.id)).join(", ")
}

fn fakes(outline: &Outline, requirements: &[Coverage<'_>]) -> Vec<Caveat> {
    let services = outline.services.iter().map(|service| match resting_on(&service.name, requirements).as_str() {
        "" => caveat(&service.name, &service.purpose),
        ids => caveat(format!("{} ({ids})", service.name), &service.purpose),
    });
    services
        .chain(outline.assistant.iter().map(|_| caveat("The in-app chat", "No real model has answered it.")))
        .collect()
}

fn quote(passage: &Passage<'_>) -> Caveat {
    let Passage { first, last, heading, lines } = passage;
    let mut subject = if first == last { format!("Line {first}") } else { format!("Lines {first}-{last}") };
    subject.extend(heading.map(|heading| format!(", under {}", clipped(heading))));
    Caveat { subject, text: clipped(&lines.join(" ")), line: Some(*first) }
}

fn clipped(text: &str) -> String {
    text.char_indices().nth(MAX_QUOTED_CHARS).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// A change's own come before those that the app had already.
fn assumptions(sources: &Sources<'_>) -> Vec<Caveat> {
    let Some(plan) = &sources.history.plan else { return Vec::new() };
    let own = plan.revision.as_ref().map_or(&[][..], |revision| &revision.assumptions);
    let older = plan.outline.assumptions.iter().filter(|text| !own.contains(text));
    labelled("For this change", own).chain(older.map(|text| caveat("", text))).collect()
}
