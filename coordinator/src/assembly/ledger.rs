//! Fills in the ledger that a later `verify` or `change` starts from.

use std::collections::BTreeMap;

use factory_common::plan::Requirement;
use factory_common::records::{FORMAT, Ledger};
use factory_common::{Digest, Tree};

use super::history::History;
use crate::inputs::Inputs;
use crate::schedule::{Run, State};
use crate::workflow::Situation;

pub fn of(run: &Run, inputs: &Inputs, history: &History, source: &Tree) -> Ledger {
    let requirements = history.plan.iter().flat_map(|plan| plan.outline.requirements());
    let mut ledger = Ledger {
        format: FORMAT,
        stack: run.record.stack.clone(),
        extras: inputs.demand.extras.clone(),
        prd: Some(Digest::of(&inputs.demand.prd)),
        prd_lines: inputs.demand.prd.lines().count(),
        last_requirement: requirements.filter_map(Requirement::number).max().unwrap_or(0),
        last_finding: run.record.earlier_findings + Situation::of(run).findings.len() as u32,
        verified: (run.record.state == State::Verified).then(|| source.digest()),
        waivers: run.record.waivers.clone(),
        frozen_tests: digests(&source.filtered(|path| inputs.stack.is_private(path))),
        written: digests(source),
        ..Ledger::default()
    };
    ledger.set_tests(history.check_of(source).iter().flat_map(|evidence| &evidence.tests));
    ledger
}

pub fn digests(files: &Tree) -> BTreeMap<String, Digest> {
    files.iter().map(|(path, content)| (path.to_string(), Digest::of(content))).collect()
}
