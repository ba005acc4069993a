//! What an eval found, as figures and as a table.

use factory_common::program::printable;
use factory_common::wire::dollars;
use serde::Serialize;

use super::judge::Judged;
use crate::show;

const MAX_FAILURE_CHARS: usize = 160;

#[derive(Serialize)]
pub struct Outcome {
    pub case: String,
    pub verified: bool,
    pub factory: Judged,
    pub single_shot: Option<Judged>,
}

#[derive(Serialize)]
pub struct Scores {
    replay: bool,
    factory: Total,
    single_shot: Option<Total>,
    /// The cases that Factory called verified and their judges failed.
    pub falsely_verified: Vec<String>,
    cases: Vec<Outcome>,
}

#[derive(Serialize)]
struct Total {
    cases: usize,
    passed: usize,
    calls: u64,
    prompt_tokens: u64,
    output_tokens: u64,
    cost_microusd: u64,
    /// `None` if any case was interrupted.
    millis: Option<u64>,
}

impl Total {
    fn of(all: &[&Judged]) -> Self {
        let sum = |figure: fn(&Judged) -> u64| all.iter().map(|one| figure(one)).sum();
        Self {
            cases: all.len(),
            passed: all.iter().filter(|one| one.passed).count(),
            calls: sum(|one| one.spend.calls),
            prompt_tokens: sum(|one| one.spend.prompt_tokens),
            output_tokens: sum(|one| one.spend.output_tokens),
            cost_microusd: sum(|one| one.spend.cost_microusd),
            millis: all.iter().map(|one| one.millis).sum(),
        }
    }

    fn row(&self, lead: [String; 4]) -> Vec<String> {
        let counts = [self.calls, self.prompt_tokens, self.output_tokens].map(|count| count.to_string());
        let minutes = self.millis.map_or("-".to_owned(), |millis| format!("{:.1}", millis as f64 / 60_000.0));
        lead.into_iter().chain(counts).chain([dollars(self.cost_microusd), minutes]).collect()
    }
}

impl Outcome {
    fn sides(&self) -> impl Iterator<Item = (&'static str, &Judged)> {
        [("factory", &self.factory)].into_iter().chain(self.single_shot.iter().map(|one| ("single shot", one)))
    }
}

impl Scores {
    pub fn of(cases: Vec<Outcome>, replay: bool) -> Self {
        let drafts: Option<Vec<_>> = cases.iter().map(|case| case.single_shot.as_ref()).collect();
        let falsely_verified = cases.iter().filter(|case| case.verified && !case.factory.passed);
        Self {
            replay,
            factory: Total::of(&Vec::from_iter(cases.iter().map(|case| &case.factory))),
            single_shot: drafts.as_deref().map(Total::of),
            falsely_verified: falsely_verified.map(|case| case.case.clone()).collect(),
            cases,
        }
    }

    pub fn text(&self) -> String {
        let headings = ["CASE", "BY", "CALLED", "JUDGE", "CALLS", "TOKENS IN", "OUT", "COST", "MINUTES"];
        let (mut rows, mut notes) = (vec![headings.map(str::to_owned).to_vec()], Vec::new());
        for outcome in &self.cases {
            for (index, (by, one)) in outcome.sides().enumerate() {
                let called = if index > 0 {
                    ""
                } else if outcome.verified {
                    "verified"
                } else {
                    "unverified"
                };
                let verdict =
                    format!("{} {}/{}", if one.passed { "pass" } else { "FAIL" }, one.tests_passed, one.tests_run);
                rows.push(Total::of(&[one]).row([outcome.case.clone(), by.to_owned(), called.to_owned(), verdict]));
                let first =
                    one.failures.first().map(|failure| String::from_iter(failure.chars().take(MAX_FAILURE_CHARS)));
                notes.extend(first.map(|failure| printable(&format!("{}, {by}: {failure}", outcome.case))));
            }
        }
        for (by, total) in [("factory", Some(&self.factory)), ("single shot", self.single_shot.as_ref())] {
            rows.extend(total.map(|total| {
                let rate = format!("{} of {}, {}%", total.passed, total.cases, 100 * total.passed / total.cases);
                total.row(["all".to_owned(), by.to_owned(), String::new(), rate])
            }));
        }
        let names = printable(&self.falsely_verified.join(", "));
        notes.push(format!("Falsely verified: {} {names}", self.falsely_verified.len()).trim_end().to_owned());
        notes.extend(self.replay.then(|| "This is a replay: no model was called, and every check is real.".to_owned()));
        format!("{}\n\n{}", show::table(rows.into_iter()), notes.join("\n"))
    }
}
