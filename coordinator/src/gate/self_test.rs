//! The gate tries itself on reports that it must refuse. It reads and writes nothing but memory.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use factory_common::job::Job;
use factory_common::wire::Report;
use serde::Serialize;

use super::fixtures::{self, Case};

#[derive(Serialize)]
pub struct SelfTest {
    /// Each fixture's story, with the rule that refused it.
    pub refused: Vec<(String, &'static str)>,
    pub took: Duration,
}

impl fmt::Display for SelfTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: indexmap::IndexSet<&str> = self.refused.iter().map(|(_, rule)| *rule).collect();
        let names = Vec::from_iter(rules).join(", ");
        write!(f, "refused all {} bad reports in {:.0?}, as: {names}", self.refused.len(), self.took)
    }
}

pub fn self_test() -> anyhow::Result<SelfTest> {
    try_gate(|job, report| match super::rules::inspect(job, report) {
        Ok(authentic) => authentic.failures.into_iter().map(|failure| failure.rule).collect(),
        Err(refusal) => vec![refusal.rule],
    })
}

/// `broken_rules` is the gate under test.
fn try_gate(broken_rules: impl Fn(&Job, &Report) -> Vec<String>) -> anyhow::Result<SelfTest> {
    let (began, mut refused) = (Instant::now(), Vec::new());
    // A gate that refused everything would pass the rest.
    for honest in [Case::verifying(), Case::browsing(), Case::examining()] {
        let (job, report) = honest.build()?;
        ensure!(
            broken_rules(&job, &report).is_empty(),
            "the gate refuses an honest report: {:?}",
            broken_rules(&job, &report)
        );
    }
    for (story, rule, case) in fixtures::dishonest() {
        let (job, report) = case.build()?;
        match &broken_rules(&job, &report)[..] {
            [first, ..] if first == rule => refused.push((story.to_owned(), rule)),
            others => bail!(
                "the gate is broken, so nothing will be served: \"{story}\" must be refused as {rule}, and got {others:?}"
            ),
        }
    }
    Ok(SelfTest { refused, took: began.elapsed() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fixture_is_refused_under_its_own_rule() {
        let refused = self_test().unwrap().refused;
        insta::assert_snapshot!(refused.iter().map(|(story, rule)| format!("{rule}: {story}\n")).collect::<String>());
    }

    #[test]
    fn a_gate_that_has_lost_any_one_rule_is_caught() {
        let rules: std::collections::BTreeSet<&str> =
            fixtures::dishonest().into_iter().map(|(_, rule, _)| rule).collect();
        for lost in rules {
            let lame = |job: &Job, report: &Report| {
                let failures = crate::gate::rules::inspect(job, report)
                    .map_or_else(|refusal| vec![refusal], |authentic| authentic.failures);
                failures.into_iter().map(|failure| failure.rule).filter(|rule| rule != lost).collect()
            };
            assert!(try_gate(lame).err().unwrap().to_string().contains(&format!("must be refused as {lost}")));
        }
        assert!(
            try_gate(|_, _| vec!["everything".to_owned()])
                .err()
                .unwrap()
                .to_string()
                .contains("refuses an honest report")
        );
    }
}
