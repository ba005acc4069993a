//! Runs the upgrade trial: the old version's tests fill an empty database, and the new version starts on it.

use std::sync::Arc;

use factory_common::Tree;
use factory_common::job::{Job, tools};
use factory_common::wire::{Evidence, ToolResult};

use crate::app::App;
use crate::harness::{STATE_FILE, TESTS_LIMIT, lay_out, record, settings};
use crate::results;
use crate::sandbox::{Pool, Sandbox, SandboxError, User};

const ROWS_FILE: &str = "/tmp/rows.json";

/// Adds the trial's results to the evidence, if the job has one. It stops at the first step that fails.
pub async fn trial(job: &Job, tree: &Tree, pool: &Arc<Pool>, evidence: &mut Evidence) -> Result<(), SandboxError> {
    let Some([old, new]) = job.upgrade_halves(tree) else { return Ok(()) };
    let sandbox = pool.borrow(job).await?;
    let mut trial = Trial { sandbox: &sandbox, evidence };
    if trial.write_data(&old).await? {
        trial.take_over(&new).await?;
    }
    sandbox.require_intact().await
}

struct Trial<'a> {
    sandbox: &'a Sandbox,
    evidence: &'a mut Evidence,
}

impl Trial<'_> {
    async fn write_data(&mut self, old: &Job) -> Result<bool, SandboxError> {
        let app = self.start(old).await?;
        self.note_start(old, &app, tools::OLD_START);
        if !app.is_up() {
            return Ok(false);
        }
        let tests = self.test(old, &app, tools::OLD_TESTS).await?;
        self.sandbox.kill_app().await?;
        let save = settings(old, User::Checker, tools::OLD_ROWS).env("ROWS_FILE", ROWS_FILE);
        let saved = record(old, self.sandbox, tools::OLD_ROWS, save).await?;
        let is_saved = saved.is_green();
        self.evidence.tools.extend([tests, saved]);
        Ok(is_saved)
    }

    async fn take_over(&mut self, new: &Job) -> Result<(), SandboxError> {
        let (app, runner) = (self.start(new).await?, tools::TESTS_AFTER_UPGRADE);
        if app.is_up() {
            let tests = self.test(new, &app, runner).await?;
            self.evidence.tools.push(tests);
            let [junit, trace] = result_files(runner);
            let [junit, trace] = self.sandbox.read([&junit, &trace]).await?;
            self.evidence.tests.extend(results::parse(&junit, &trace));
        }
        self.note_start(new, &app, tools::UPGRADE);
        Ok(())
    }

    /// Puts a version in place of any other. Dependencies that are missing show when it starts.
    async fn start(&self, version: &Job) -> Result<App, SandboxError> {
        let replace = |user| async move {
            self.sandbox.empty_folder(user).await?;
            lay_out(version, self.sandbox, user, &version.base).await
        };
        tokio::try_join!(replace(User::App), replace(User::Checker))?;
        App::start(version, self.sandbox).await
    }

    fn note_start(&mut self, version: &Job, app: &App, tool: &str) {
        let started = app.start_results(version).into_iter();
        self.evidence.tools.extend(started.map(|result| ToolResult { name: tool.to_owned(), ..result }));
    }

    async fn test(&self, version: &Job, app: &App, runner: &str) -> Result<ToolResult, SandboxError> {
        let files = version.tests.iter().flat_map(|order| &order.files).map(String::as_str);
        let [junit, trace] = result_files(runner);
        let command = app.introduce(version, settings(version, User::Checker, runner).args(files));
        let command = command.env("JUNIT_FILE", junit).env("TRACE_FILE", trace).limit(TESTS_LIMIT);
        record(version, self.sandbox, runner, command.env("STATE_FILE", STATE_FILE).env("ROWS_FILE", ROWS_FILE)).await
    }
}

fn result_files(runner: &str) -> [String; 2] {
    ["xml", "jsonl"].map(|kind| format!("/tmp/{runner}.{kind}"))
}
