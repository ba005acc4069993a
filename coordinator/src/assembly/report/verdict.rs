//! The report's first words: whether the app is verified, and on what evidence.

use serde::Serialize;

use super::Sources;
use super::coverage::{Coverage, Standing, Test};
use crate::schedule::State;

#[derive(Serialize)]
pub struct Verdict {
    pub verified: bool,
    headline: &'static str,
    /// What was checked, or why the run stopped.
    grounds: String,
    /// What qualifies those grounds.
    notes: Vec<String>,
    tests_passed: usize,
    tests_run: usize,
    /// Those that have tests, all of which passed.
    requirements_passed: usize,
    /// Of the tree that passed the final check.
    source_digest: Option<String>,
}

impl Verdict {
    pub fn of(sources: &Sources<'_>, tests: &[Test<'_>], requirements: &[Coverage<'_>]) -> Self {
        let (record, pack) = (&sources.run.record, &sources.inputs.stack.manifest);
        let verified = record.state == State::Verified;
        let (tests_passed, tests_run) = (tests.iter().filter(|test| test.has_passed()).count(), tests.len());
        let count = |standing| requirements.iter().filter(|row| row.standing == standing).count();
        let (faked, mut notes) = (count(Standing::PassedAgainstFake), Vec::new());

        let grounds = if verified {
            let api = pack.api.as_ref().map_or("", |_| ", with two copies of the API on one database and a restart");
            let pages = "Every page was opened in a browser, in both themes and at phone width. ";
            let pages = pack.pages.as_ref().map_or("", |_| pages);
            format!(
                "{tests_passed} of {tests_run} tests passed on a fresh install{api}. {pages}\
                 Every other check is green, and no P0 or P1 finding is open."
            )
        } else {
            match record.state.describe() {
                (state, "") => format!("The run is {}.", state.label()),
                (state, reason) => format!("The run is {}: {reason}", state.label()),
            }
        };
        // Their tests did not run, so a count of passes alone would flatter the app.
        if let unbuilt @ 1.. = count(Standing::NotBuilt) {
            notes.push(format!("{unbuilt} of {} requirements are not built.", requirements.len()));
        } else if !verified && tests_run > 0 {
            notes.push(format!("{tests_passed} of the {tests_run} tests that were run on this tree passed."));
        }
        if verified && faked > 0 {
            notes.push(format!(
                "{faked} of {} requirements are verified against a fake, since the sandbox reaches no third party.",
                requirements.len()
            ));
        }
        if record.replay {
            let replay =
                "This run was a replay. Its model replies came from a recording. Its checks and tests ran for real.";
            notes.push(replay.to_owned());
        }
        let headline = match (verified, record.waivers.is_empty()) {
            (true, true) => "Verified",
            (true, false) => "Verified with waivers",
            (false, _) => "UNVERIFIED",
        };
        Self {
            verified,
            headline,
            grounds,
            notes,
            tests_passed,
            tests_run,
            requirements_passed: count(Standing::Passed) + faked,
            source_digest: verified.then(|| sources.source.digest().to_string()),
        }
    }
}
