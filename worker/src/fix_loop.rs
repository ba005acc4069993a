//! The fix loop: check, digest the failures, ask, apply, check again.

use std::sync::Arc;

use factory_common::job::{DIAGNOSIS_ROUND, Job, tools};
use factory_common::wire::answer::Outcome;
use factory_common::wire::{Dispute, Evidence, Failure, Headway, Observation, Question, Report, Snapshot, TestStatus};
use factory_common::{Tree, archive, verdict};

use crate::actions::{self, Action};
use crate::escalation::{Escalation, Next};
use crate::harness::{self, Checked};
use crate::sandbox::{Pool, SandboxError};
use crate::session::Line;
use crate::{disputes, edits, narration};

const MAX_LOOKS: usize = 8;
const MAX_OBSERVATION_CHARS: usize = 16_000;

/// A checked tree and what was wrong with it.
#[derive(Clone)]
struct Tested {
    checked: Arc<Checked>,
    failures: Vec<Failure>,
}

impl Tested {
    /// Passing tests count before the number of failures: an app that does not start has only one.
    fn rank(&self) -> impl Ord + use<> {
        let passed = self.checked.evidence.tests.iter().filter(|test| test.status() == TestStatus::Passed).count();
        (self.failures.is_empty(), passed, std::cmp::Reverse(self.failures.len()))
    }
}

enum Ending {
    Green,
    GaveUp(String),
    Disputed(Dispute),
}

struct Loop<'a> {
    job: &'a Job,
    pool: &'a Arc<Pool>,
    line: &'a mut Line,
    /// `None` until something has been checked; the files are then the job's starting ones.
    current: Option<Tested>,
    best: Option<Tested>,
    /// Why the last reply was not applied.
    refusals: Vec<Failure>,
    looks: Vec<Observation>,
    diagnosis: Option<Observation>,
    headway: Headway,
}

/// Reports the best tree that was checked, never one that was not.
pub async fn run(job: &Job, pool: &Arc<Pool>, line: &mut Line) -> Result<Report, SandboxError> {
    let (current, best, refusals, looks, diagnosis, headway) = Default::default();
    let mut state = Loop { job, pool, line, current, best, refusals, looks, diagnosis, headway };
    let ending = state.work().await?;
    // Files that were asked to improve, and did not, are still as good as they were.
    let is_revision = job.write_first && job.tests.is_some() && !job.starting_files().is_empty();
    if is_revision && !matches!(ending, Ending::Green) {
        state.check(&job.starting_files()).await?;
    }
    let (gave_up, dispute) = match ending {
        Ending::Green => (String::new(), None),
        Ending::GaveUp(why) if state.best.is_none() && !state.refusals.is_empty() => {
            (format!("{why}; {}", Failure::headline(&state.refusals)), None)
        }
        Ending::GaveUp(why) => (why, None),
        Ending::Disputed(dispute) => (String::new(), Some(dispute)),
    };
    state.tell_headway(state.best.as_ref(), false);
    let best = state.best.map(|best| best.checked);
    let files = archive::pack(&best.as_ref().map(|best| best.files.clone()).unwrap_or_default())?;
    let exhibits = best.as_ref().map(|best| (&best.exhibits).into());
    Ok(Report { files, exhibits, evidence: best.map(|best| best.evidence.clone()), gave_up, dispute })
}

impl Loop<'_> {
    async fn work(&mut self) -> Result<Ending, SandboxError> {
        let job = self.job;
        if !job.write_first && self.check_round(&job.starting_files()).await? {
            return Ok(Ending::Green);
        }
        if job.tiers.is_empty() {
            return Ok(Ending::GaveUp(String::new()));
        }
        let (mut escalation, mut only_looked, mut round) =
            (Escalation::new(&job.tiers, job.rounds_after_diagnosis()), false, 0);
        loop {
            let decision = escalation.next(&self.failures(), only_looked);
            let impasse = escalation.impasse(&decision, round).inspect(|impasse| self.line.impasse(impasse.clone()));
            let remedy = impasse.unwrap_or_default().remedy;
            match decision {
                Next::Ask => {}
                Next::Escalate(why) => self.return_to_best(format!("{why}; {remedy}")),
                Next::Diagnose(why) => {
                    self.return_to_best(format!("{why}; {remedy}"));
                    if let Outcome::Text(text) = self.ask(DIAGNOSIS_ROUND, 0).await {
                        self.diagnosis = Some(observation("another engineer's diagnosis".to_owned(), &text));
                    }
                }
                Next::GiveUp(why) => return Ok(Ending::GaveUp(why)),
            }

            round += 1;
            (self.headway.round, self.headway.tier) = (round, escalation.tier() + 1);
            let parsed = match self.ask(round, escalation.tier()).await {
                Outcome::Text(text) => actions::parse(&text),
                Outcome::Unusable(why) => Err(why),
                Outcome::Halt(reason) => return Ok(Ending::GaveUp(reason)),
            };
            (self.refusals, only_looked) = (Vec::new(), false);
            match parsed.map_err(unusable).and_then(|actions| self.interpret(actions)) {
                Ok(Reply::Dispute(dispute)) => return Ok(Ending::Disputed(dispute)),
                Ok(Reply::Work { files, actions }) => {
                    let (changed, looked) = (files != self.files(), self.look(&files, &actions).await?);
                    let is_left_as_it_was = !looked && self.current.is_none();
                    if (changed || is_left_as_it_was) && self.check_round(&files).await? {
                        return Ok(Ending::Green);
                    }
                    only_looked = looked && !changed;
                    if !looked && !changed {
                        self.refusals = unusable("it changed nothing".to_owned());
                    }
                }
                Err(refusals) => self.refusals = refusals,
            }
            if !self.refusals.is_empty() {
                self.line.progress(format!("round {round} applied nothing: {}", Failure::headline(&self.refusals)));
                self.tell_snapshot(&self.files(), self.refusals.clone(), None);
            }
        }
    }

    fn interpret(&self, actions: Vec<Action>) -> Result<Reply, Vec<Failure>> {
        let Some(dispute) =
            actions.iter().find_map(|action| if let Action::Dispute(dispute) = action { Some(dispute) } else { None })
        else {
            return Ok(Reply::Work { files: edits::apply(self.job, &self.files(), &actions)?, actions });
        };
        let completed = disputes::complete(self.job, dispute.clone(), &self.failures());
        completed.map(Reply::Dispute).map_err(|why| vec![Failure::new("dispute-refused", "your last reply", why)])
    }

    fn files(&self) -> Tree {
        self.current.as_ref().map_or_else(|| self.job.starting_files(), |current| current.checked.files.clone())
    }

    fn failures(&self) -> Vec<Failure> {
        self.refusals.iter().chain(self.current.iter().flat_map(|current| &current.failures)).cloned().collect()
    }

    fn tell_headway(&self, tested: Option<&Tested>, is_asking: bool) {
        let tally = |tested: &Tested| narration::tally(self.job, &tested.checked.evidence, &tested.failures);
        let (tests_passed, tests_total) = tested.map(tally).unwrap_or_default();
        self.line.headway(Headway { is_asking, tests_passed, tests_total, ..self.headway });
    }

    /// A new model starts from the best tree so far, not from wherever the last one wandered.
    fn return_to_best(&mut self, why: String) {
        self.line.progress(why);
        (self.current, self.refusals, self.looks) = (self.best.clone(), Vec::new(), Vec::new());
    }

    /// A job that asks no model has no rounds, and its report says all there is.
    fn tell_snapshot(&self, before: &Tree, failures: Vec<Failure>, evidence: Option<Evidence>) {
        if !self.job.tiers.is_empty() {
            let (before, after) = (Some(before.into()), Some((&self.files()).into()));
            self.line.snapshot(Snapshot { round: self.headway.round, before, after, failures, evidence });
        }
    }

    async fn check_round(&mut self, files: &Tree) -> Result<bool, SandboxError> {
        let before = self.files();
        let green = self.check(files).await?;
        self.tell_snapshot(
            &before,
            self.failures(),
            self.current.as_ref().map(|current| current.checked.evidence.clone()),
        );
        Ok(green)
    }

    /// Whether the files are green.
    async fn check(&mut self, files: &Tree) -> Result<bool, SandboxError> {
        let checked = Arc::new(harness::check(self.job, files, self.pool).await?);
        checked.evidence.tools.iter().for_each(|tool| self.line.tool_use(narration::check(self.job, tool)));
        let tested = Tested { failures: verdict::failures(self.job, &checked.files, &checked.evidence), checked };
        let green = tested.failures.is_empty();
        if !green {
            self.line.progress(format!("red: {}", Failure::headline(&tested.failures)));
        }
        if self.best.as_ref().is_none_or(|best| tested.rank() >= best.rank()) {
            self.best = Some(tested.clone());
        }
        self.current = Some(tested);
        Ok(green)
    }

    async fn ask(&mut self, round: u32, tier: u32) -> Outcome {
        let (job, failures) = (self.job, self.failures());
        // Rendered tests say all there is to say in their messages.
        let has_failing_test = |path: &str| {
            let fails = failures.iter().any(|failure| failure.subject.starts_with(&format!("{path} > ")));
            fails && !job.owns(path) && !job.stack.manifest.is_rendered_test(path)
        };
        let files = job.base.filtered(has_failing_test).overlaid(&self.files());
        let tools = self.current.iter().flat_map(|current| &current.checked.evidence.tools);
        let app_logs =
            tools.filter(|tool| [tools::START, tools::SERVE, tools::UPGRADE].contains(&&*tool.name) && tool.is_green());
        let app_logs = app_logs.map(|tool| observation("the app's log".to_owned(), &tool.log));
        let observations = self.looks.iter().cloned().chain(app_logs).chain(self.diagnosis.clone()).collect();
        self.tell_headway(self.current.as_ref(), true);
        let outcome =
            self.line.ask(Question { round, tier, files: Some((&files).into()), failures, observations }).await;
        self.tell_headway(self.current.as_ref(), false);
        outcome
    }

    /// Whether there was anything to look at. Each round is a fresh request, so recent looks are kept.
    async fn look(&mut self, files: &Tree, actions: &[Action]) -> Result<bool, SandboxError> {
        let (tree, mut looks) = (self.job.tree_with(files), Vec::new());
        for action in actions {
            let is_look = matches!(action, Action::Read { .. } | Action::List | Action::Run { .. });
            if is_look && looks.len() == MAX_LOOKS {
                continue;
            }
            narration::action(action).into_iter().for_each(|text| self.line.tool_use(text));
            looks.push(match action {
                Action::Read { path } => {
                    observation(format!("read {path}"), &tree.text(path).unwrap_or("there is no such file".into()))
                }
                Action::List => observation("list".to_owned(), &tree.paths().collect::<Vec<_>>().join("\n")),
                Action::Run { command } => {
                    observation(format!("run {command}"), &harness::look(self.job, &tree, command, self.pool).await?)
                }
                Action::Write { .. }
                | Action::Edit { .. }
                | Action::Delete { .. }
                | Action::Dispute(_)
                | Action::Done => continue,
            });
        }
        let looked = !looks.is_empty();
        self.looks.extend(looks);
        self.looks.drain(..self.looks.len().saturating_sub(MAX_LOOKS));
        Ok(looked)
    }
}

enum Reply {
    Work { files: Tree, actions: Vec<Action> },
    Dispute(Dispute),
}

fn unusable(why: String) -> Vec<Failure> {
    vec![Failure::new("reply-unusable", "your last reply", why)]
}

fn observation(action: String, output: &str) -> Observation {
    Observation { action, output: output.chars().take(MAX_OBSERVATION_CHARS).collect() }
}
