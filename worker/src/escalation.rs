//! Decides who gets the next round: the same model, the next tier, or nobody. A model is left behind when
//! it has used its rounds or has stalled, so stronger ones are paid for only where weaker ones fail.

use std::collections::BTreeSet;

use factory_common::Digest;
use factory_common::wire::{Failure, Impasse};

/// Meeting the same failures this often is a stall, whether in a row or going round in a circle.
const STALL_AFTER: usize = 3;
const STALLED: &str = "the same failures keep coming back";

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Ask the current tier.
    Ask,
    /// Go back to the best tree and ask the current tier, which is a new one, for this reason.
    Escalate(String),
    /// The same, but every tier has failed, so have the failure diagnosed first.
    Diagnose(String),
    GiveUp(String),
}

pub struct Escalation {
    /// The rounds of each tier, then those that follow the diagnosis.
    allowances: Vec<u32>,
    stage: usize,
    used: u32,
    seen: Vec<Digest>,
}

impl Escalation {
    pub fn new(tiers: &[u32], rounds_after_diagnosis: u32) -> Self {
        Self { allowances: [tiers, &[rounds_after_diagnosis]].concat(), stage: 0, used: 0, seen: Vec::new() }
    }

    pub fn tier(&self) -> u32 {
        self.stage.min(self.allowances.len().saturating_sub(2)) as u32
    }

    /// What the coordinator is told about the decision that `next` has just given, after `round` rounds.
    pub fn impasse(&self, decision: &Next, round: u32) -> Option<Impasse> {
        let (why, remedy) = match decision {
            Next::Ask => return None,
            Next::Escalate(why) => (why, format!("moving up to tier {}", self.tier() + 1)),
            Next::Diagnose(why) => (why, "asking for a diagnosis".to_owned()),
            Next::GiveUp(why) => (why, String::new()),
        };
        Some(Impasse { round, stalled: why == STALLED, remedy })
    }

    /// `only_looked` means that the last reply asked to see something and changed nothing.
    pub fn next(&mut self, failures: &[Failure], only_looked: bool) -> Next {
        let now = identity(failures);
        self.seen.extend((!only_looked).then_some(now));
        let why = if self.seen.iter().filter(|seen| **seen == now).count() >= STALL_AFTER {
            STALLED.to_owned()
        } else if self.used >= self.allowances[self.stage] {
            "its rounds are used".to_owned()
        } else {
            self.used += 1;
            return Next::Ask;
        };
        if self.stage + 1 == self.allowances.len() {
            return Next::GiveUp(why);
        }
        (self.stage, self.used, self.seen) = (self.stage + 1, 1, vec![now]);
        if self.stage + 1 == self.allowances.len() { Next::Diagnose(why) } else { Next::Escalate(why) }
    }
}

/// A test's message holds random ids, and a tool's holds line numbers and timings.
fn identity(failures: &[Failure]) -> Digest {
    let of_one = |failure: &Failure| {
        let detail = if failure.rule == "test-failed" { "" } else { &failure.detail };
        format!("{} {} {}\n", failure.rule, failure.subject, detail.replace(|c: char| c.is_ascii_digit(), ""))
    };
    Digest::of(failures.iter().map(of_one).collect::<BTreeSet<_>>().into_iter().collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a round's failing test, and `?` is a round that only looked. Gives the tier that
    /// was asked after each, with `d` for a diagnosis and `x` for giving up.
    fn story(tiers: &[u32], rounds: &str) -> String {
        let (mut escalation, mut failures) = (Escalation::new(tiers, 2), Vec::new());
        let step = |(n, name): (usize, char)| {
            if name != '?' {
                failures = vec![Failure::new("test-failed", name, format!("id {}", Digest::of(n.to_string())))];
            }
            match escalation.next(&failures, name == '?') {
                Next::Ask | Next::Escalate(_) => escalation.tier().to_string(),
                Next::Diagnose(_) => format!("d{}", escalation.tier()),
                Next::GiveUp(_) => "x".to_owned(),
            }
        };
        rounds.chars().enumerate().map(step).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_stall_moves_up_a_tier_then_to_a_diagnosis_then_to_a_person() {
        assert_eq!(story(&[9, 9], "aaaaaaa"), "0 0 1 1 d1 1 x");
    }

    #[test]
    fn going_round_in_a_circle_is_a_stall() {
        assert_eq!(story(&[9, 9], "ababa"), "0 0 0 0 1");
    }

    #[test]
    fn progress_and_looking_are_bounded_by_each_tiers_own_rounds() {
        assert_eq!(story(&[3, 1], "abcdefg"), "0 0 0 1 d1 1 x");
        assert_eq!(story(&[4, 9], "a????"), "0 0 0 0 1");
    }

    #[test]
    fn a_tools_failures_differ_by_their_words_and_not_by_their_line_numbers() {
        let of = |log| identity(&[Failure::new("check-failed", "types", log)]);
        assert_eq!(of("a.ts:10 no foo"), of("a.ts:12 no foo"));
        assert_ne!(of("a.ts:10 no foo"), of("a.ts:10 no bar"));
    }
}
