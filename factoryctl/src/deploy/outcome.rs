//! What a deploy would do, or has done, for a person or as JSON.

use factory_common::Digest;
use factory_common::program::printable;
use factory_common::wire::Failure;
use serde::Serialize;

use super::blueprint::Blueprint;
use super::record::{self, Record};
use super::smoke::{Check, Trial};
use super::step::Step;
use crate::checkout::App;

#[derive(Serialize)]
pub struct Outcome {
    state: State,
    name: String,
    url: Option<String>,
    api_url: Option<String>,
    fly_org: String,
    supabase_org: Option<String>,
    region: String,
    tree: Digest,
    /// The tree is not the one that the ledger says was verified.
    pub needs_check: bool,
    pub missing_settings: Vec<String>,
    steps: Vec<Described>,
    /// Of the final check.
    failures: Vec<Failure>,
    smoke: Vec<Check>,
    notes: Vec<String>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    DryRun,
    CheckFailed,
    SmokeFailed,
    Live,
}

#[derive(Serialize)]
struct Described {
    what: String,
    billable: Option<String>,
}

impl Outcome {
    pub fn before(app: &App, record: &Record, steps: &[Step], missing_settings: Vec<String>) -> Self {
        let Record { name, fly_org, region, supabase_org, .. } = record.clone();
        let unusual = app.left_out.iter().filter(|left| !left.why.is_usual());
        let notes = Vec::from_iter(unusual.map(|left| format!("Not uploaded: {left}")));
        Self {
            state: State::DryRun,
            name,
            url: None,
            api_url: None,
            fly_org,
            supabase_org,
            region,
            tree: app.checkout.source.digest(),
            needs_check: !app.is_as_verified(),
            missing_settings,
            steps: steps.iter().map(|step| Described { what: step.to_string(), billable: step.billable() }).collect(),
            failures: Vec::new(),
            smoke: Vec::new(),
            notes,
        }
    }

    pub fn refuse(&mut self, failures: Vec<Failure>) {
        (self.state, self.failures, self.steps) = (State::CheckFailed, failures, Vec::new());
    }

    /// Says whether the smoke test passed.
    pub fn finish(&mut self, blueprint: &Blueprint, steps: &[Step], trial: Trial) -> bool {
        let passed = trial.checks.iter().all(|check| check.failure.is_none());
        self.state = if passed { State::Live } else { State::SmokeFailed };
        (self.url, self.api_url, self.smoke) = (trial.url, trial.api_url, trial.checks);
        let mut note = |applies: bool, text: &str| self.notes.extend(applies.then(|| text.to_owned()));
        note(trial.guard_is_untried, "No guard was tried, since every guarded operation could write.");
        for server in blueprint.servers() {
            note(!passed, &format!("See `flyctl logs --app {}`.", server.app));
        }
        if steps.iter().any(|step| matches!(step, Step::Release { is_first: true, .. })) {
            note(
                self.supabase_org.is_some(),
                "Supabase mails only your own team until you give it an SMTP server, so nobody else can sign up yet.",
            );
            note(true, &format!("Commit {}, so that every clone deploys to this place.", record::PATH));
        }
        passed
    }

    pub fn as_proposal(&self) -> String {
        let supabase = self.supabase_org.as_ref().map_or_else(String::new, |org| format!(" and to {org} on Supabase"));
        let Self { region, fly_org, .. } = self;
        let mut lines = vec![format!("A deploy in {region}, billed to {fly_org} on Fly.io{supabase}, would:")];
        lines.extend(self.needs_check.then(|| "- Run the final check, since this tree is not verified".to_owned()));
        lines.extend(self.steps.iter().map(|Described { what, billable }| match billable {
            Some(cost) => format!("- {what} (BILLABLE: {cost})"),
            None => format!("- {what}"),
        }));
        lines.push("- Try the live app".to_owned());
        self.with_notes(lines, "DRY RUN: nothing was changed.")
    }

    pub fn as_result(&self) -> String {
        let lines = self.smoke.iter().map(|Check { name, url, failure }| match failure {
            None => format!("ok      {name}: {url}"),
            Some(why) => format!("FAILED  {name}: {url}: {why}"),
        });
        let verdict = if self.state == State::Live { "LIVE" } else { "DEPLOYED, BUT ITS SMOKE TEST FAILED" };
        self.with_notes(lines.collect(), &format!("{verdict}: {}", self.url.as_ref().unwrap_or(&self.name)))
    }

    fn with_notes(&self, lines: Vec<String>, last: &str) -> String {
        Vec::from_iter(lines.iter().chain(&self.notes).map(String::as_str).chain([last]).map(printable)).join("\n")
    }
}
