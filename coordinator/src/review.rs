//! One lens reads verified code, or looks again at code that was mended for its findings.

use factory_common::{Tree, records};
use minijinja::context;
use serde::Deserialize;

use crate::Services;
use crate::attempt::Attempt;
use crate::consult::Consultation;
use crate::prompts::{Role, texts};
use crate::schedule::{Outcome, Sequel};
use crate::workflow::{Finding, Severity};

const SEEING_LENSES: [&str; 2] = ["taste", "change"];
const MAX_SCREENSHOTS: usize = 12;
const VIEWS: [&str; 3] = ["-light.png", "-phone.png", "-dark.png"];
const MAX_FINDINGS: usize = 20;
const MAX_CLAIM_CHARS: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reading {
    findings: Vec<Claim>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claim {
    file: String,
    line: u32,
    severity: Severity,
    behaviour: bool,
    claim: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recheck {
    fixed: Vec<String>,
}

pub async fn review(services: &Services, attempt: &Attempt) -> anyhow::Result<Outcome> {
    let (plan, code) = (attempt.plan().await?, attempt.written_files().await?);
    let (lens, earlier) = (&attempt.step().subject, &attempt.instructions().findings);
    let (focus, files) = (Vec::from_iter(code.keys().copied()), code.values().fold(Tree::default(), Tree::overlaid));
    let change = attempt.inputs.change.as_ref().map(|change| change.briefing_on(&files, &plan, &focus));
    let values = context! { lens, change, files => texts(&files), findings => earlier };
    let screenshots = if SEEING_LENSES.contains(&&**lens) { screenshots(attempt).await? } else { Vec::new() };
    let consultation = Consultation {
        role: Role::Reviewer,
        plan: Some(&plan),
        focus: &focus,
        turn: "turn-review",
        values,
        screenshots,
    };

    if !earlier.is_empty() {
        let check = |recheck: &Recheck| {
            let strangers = recheck.fixed.iter().filter(|id| !earlier.iter().any(|finding| finding.id == **id));
            strangers.map(|id| format!("{id} is not one of the findings to recheck")).collect()
        };
        return Ok(consultation.until_valid(services, attempt, check).await?.map_or_else(
            std::convert::identity,
            |Recheck { fixed }| {
                let accepted = Outcome::accepted(format!("{} of {} findings are fixed", fixed.len(), earlier.len()));
                Outcome { sequel: Sequel::Reviewed { found: Vec::new(), closed: fixed }, ..accepted }
            },
        ));
    }

    let reading = match consultation.until_valid(services, attempt, |reading| problems(reading, &files)).await? {
        Ok(reading) => reading,
        Err(failed) => return Ok(failed),
    };
    let finding = |Claim { file, line, severity, behaviour, claim }| {
        let slice = code.iter().find(|(_, own)| own.get(&file).is_some()).map(|(slice, _)| (*slice).to_owned())?;
        Some(Finding { id: String::new(), lenses: vec![lens.clone()], slice, file, line, severity, behaviour, claim })
    };
    let found: Vec<Finding> = reading.findings.into_iter().filter_map(finding).collect();
    let blocking = found.iter().filter(|finding| finding.severity <= Severity::P1).count();
    let accepted = Outcome::accepted(format!("findings: {blocking} to fix, {} to note", found.len() - blocking));
    Ok(Outcome { sequel: Sequel::Reviewed { found, closed: Vec::new() }, ..accepted })
}

/// When there are too many, every page keeps its first view before any keeps a second.
async fn screenshots(attempt: &Attempt) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let mut all = Tree::default();
    for digest in attempt.needs().filter_map(|(_, outcome)| outcome.exhibits) {
        all = all.overlaid(&attempt.blobs.tree(digest).await?.below(records::SCREENSHOTS));
    }
    let mut named: Vec<_> = all.iter().map(|(name, png)| (name.to_string(), png.to_vec())).collect();
    named.sort_by_key(|(name, _)| VIEWS.iter().position(|view| name.ends_with(view)).unwrap_or(VIEWS.len()));
    named.truncate(MAX_SCREENSHOTS);
    Ok(named)
}

fn problems(reading: &Reading, files: &Tree) -> Vec<String> {
    let mut problems = Vec::from_iter(
        (reading.findings.len() > MAX_FINDINGS).then(|| format!("give at most {MAX_FINDINGS} findings")),
    );
    for Claim { file, line, claim, .. } in &reading.findings {
        if !files.text(file).is_some_and(|text| (1..=text.lines().count()).contains(&(*line as usize))) {
            problems.push(format!("{file}:{line} is not a line of the files that you were shown"));
        }
        if !(1..=MAX_CLAIM_CHARS).contains(&claim.trim().chars().count()) {
            problems.push(format!("the claim at {file}:{line} must have 1 to {MAX_CLAIM_CHARS} characters"));
        }
    }
    problems
}
