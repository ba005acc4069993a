//! Checks that a dispute is one that an arbiter can rule on, so that a muddled one costs only a round.

use factory_common::job::Job;
use factory_common::wire::{Dispute, Failure};

const MAX_ARGUMENT_CHARS: usize = 1_500;
const FAILURES_QUOTED: usize = 3;

/// Adds what the harness saw, so that the arbiter need not take the coder's word for it.
pub fn complete(job: &Job, mut dispute: Dispute, failures: &[Failure]) -> Result<Dispute, String> {
    let allowed = job.disputable.as_ref().ok_or("this task may dispute nothing more")?;
    dispute.requirement =
        dispute.requirement.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_owned();
    if !allowed.requirements.contains(&dispute.requirement) || dispute.argument.is_empty() {
        return Err("it needs a line `requirement: R…` with one of the outline's ids, and an argument that quotes it"
            .to_owned());
    }
    let among = |names: &[String]| match names.contains(&dispute.subject) {
        true => Ok(failures.iter().take(FAILURES_QUOTED).collect()),
        false => Err(format!("the {} must be one of {names:?}", dispute.target)),
    };
    let quoted: Vec<&Failure> = match dispute.target.as_str() {
        "contract" => failures.iter().take(FAILURES_QUOTED).collect(),
        "slice" => among(&allowed.slices)?,
        "finding" => among(&allowed.findings)?,
        "test" => {
            let named: Vec<_> =
                failures.iter().filter(|f| f.rule == "test-failed" && f.subject.contains(&dispute.subject)).collect();
            let Some((file, name)) =
                named.first().filter(|_| named.len() == 1).and_then(|f| f.subject.split_once(" > "))
            else {
                return Err("`test:` must give the name of exactly one test that is failing".to_owned());
            };
            if job.stack.manifest.is_rendered_test(file) {
                return Err("that test is rendered from the contract, so dispute the contract".to_owned());
            }
            (dispute.file, dispute.subject) = (file.to_owned(), name.to_owned());
            named
        }
        _ => return Err("it must start with `test:`, `contract:`, `slice:` or `finding:`".to_owned()),
    };
    dispute.failure = quoted.iter().map(|failure| format!("{}\n{}\n", failure.subject, failure.detail)).collect();
    // Code stays out, because the arbiter of a test must not see any.
    dispute.argument =
        dispute.argument.split("```").step_by(2).collect::<String>().chars().take(MAX_ARGUMENT_CHARS).collect();
    Ok(dispute)
}
