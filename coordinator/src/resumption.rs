//! Checks what a person wants changed as they resume a run.

use std::collections::BTreeSet;

use factory_common::program::Fatal;
use factory_common::wire::{Evidence, ResumeRequest, TestStatus, Waiver};
use futures_util::future::join_all;

use crate::Services;
use crate::admission::provider_refusal;
use crate::gateway::Ladders;
use crate::inputs::{Inputs, Source};
use crate::schedule::{Kind, Record, Run};
use crate::workflow::Situation;

const MAX_HINT_BYTES: usize = 10_000;

/// Gives the change to make to the run's record. Nothing is changed if any part is refused.
pub async fn revise(
    services: &Services,
    run: &Run,
    mut inputs: Inputs,
    request: ResumeRequest,
) -> Result<impl FnOnce(&mut Record) + use<>, Fatal> {
    let ResumeRequest { limits, models, hint, mut waivers, .. } = request;
    let limits = run.record.limits.clone().with(limits).map_err(Fatal::BadInput)?;
    if hint.as_ref().is_some_and(|hint| hint.trim().is_empty() || hint.len() > MAX_HINT_BYTES) {
        return Err(Fatal::BadInput(format!("a hint must have 1 to {MAX_HINT_BYTES} bytes")));
    }
    for waiver in &mut waivers {
        waiver.subject = waivable(services, run, waiver).await?;
    }

    if run.record.replay && !models.is_empty() {
        return Err(Fatal::bad_input("a replay calls no model; start a run without --replay to use one"));
    }
    let mut model = run.record.model.clone();
    if !models.is_empty() {
        let ladders = Ladders::check(&models, &services.providers).await?;
        (model, inputs.source) = (ladders.to_string(), Source::Models(ladders));
    } else if let Source::Models(ladders) = &inputs.source {
        // One that answers is enough, since the others fail over to it.
        let checks = join_all(ladders.models().map(|model| services.providers.check(model))).await;
        checks.into_iter().reduce(Result::or).transpose().map_err(provider_refusal)?;
    }
    let inputs = inputs.save(&services.store.blobs(&run.record.id)).await.map_err(Fatal::unavailable)?;
    Ok(move |record: &mut Record| {
        (record.limits, record.model, record.inputs) = (limits, model, inputs);
        record.hints.extend(hint);
        record.waivers.extend(waivers);
    })
}

/// The full name of the one open finding or failing test that a waiver is about.
async fn waivable(services: &Services, run: &Run, waiver: &Waiver) -> Result<String, Fatal> {
    let subject = &waiver.subject;
    if waiver.reason.trim().is_empty() {
        return Err(Fatal::bad_input("a waiver needs a --reason, which goes in the report"));
    }
    if Situation::of(run).findings.iter().any(|tracked| tracked.is_blocking() && tracked.finding.id == *subject) {
        // A review that has yet to finish could still change which finding has this id.
        let too_early = || Fatal::bad_input("a finding can be waived once the run has ended; resume it first");
        return run.graph.is_idle().then(|| subject.clone()).ok_or_else(too_early);
    }
    let mut names = BTreeSet::new();
    let failed = run.graph.tasks().filter(|task| !task.is_accepted() && !task.is(Kind::Examine));
    for digest in failed.filter_map(|task| task.outcome()?.evidence) {
        let evidence: Evidence = services.store.blobs(&run.record.id).json(digest).await.map_err(Fatal::unavailable)?;
        let red = evidence.tests.into_iter().filter(|test| test.status() != TestStatus::Passed);
        names.extend(red.map(|test| test.name).filter(|name| name.contains(subject)));
    }
    match Vec::from_iter(&names)[..] {
        _ if names.contains(subject) => Ok(subject.clone()),
        [name] if !subject.is_empty() => Ok(name.clone()),
        [] => Err(Fatal::BadInput(format!(
            "{subject:?} is neither an open finding's id nor part of a failing test's name"
        ))),
        _ => Err(Fatal::BadInput(format!(
            "{subject:?} is part of {} failing tests' names; give more of one",
            names.len()
        ))),
    }
}
