//! What the fix loop says of its work to people who are watching. The gate reads none of it.

use factory_common::job::{Job, tools};
use factory_common::wire::test_order::Goal;
use factory_common::wire::{Evidence, Failure, TestStatus, ToolResult};

use crate::actions::Action;

const MAX_CHARS: usize = 200;

pub fn action(action: &Action) -> Option<String> {
    let text = match action {
        Action::Write { path, content } => format!("write {path} ({} lines)", content.lines().count()),
        Action::Edit { path, old, new } => format!("edit {path} (-{} +{})", old.lines().count(), new.lines().count()),
        Action::Delete { path } => format!("delete {path}"),
        Action::Read { path } => format!("read {path}"),
        Action::List => "list the files".to_owned(),
        Action::Run { command } => format!("run {command}"),
        Action::Dispute(_) | Action::Done => return None,
    };
    Some(text.chars().take(MAX_CHARS).collect())
}

pub fn check(job: &Job, tool: &ToolResult) -> String {
    let result = match (tool.exit_code, job.goal()) {
        (None, _) => "did not finish",
        (Some(0), _) => "passed",
        (Some(_), Some(Goal::MustFail(_))) if tool.name == tools::TESTS => "failed against the stubs",
        (Some(_), _) => "failed",
    };
    format!("check {}: {result}, {:.2}s", tool.name, tool.millis as f64 / 1000.0)
}

/// How many tests passed, of those that had to. One that is waived, or waits for another slice, is in neither count.
pub fn tally(job: &Job, evidence: &Evidence, failures: &[Failure]) -> (u32, u32) {
    let Some(Goal::MustPass(goal)) = job.goal() else { return (0, 0) };
    let passed = goal.judged(job, evidence).filter(|test| test.status() == TestStatus::Passed).count();
    let failed = failures.iter().filter(|failure| failure.rule.starts_with("test-")).count();
    (passed as u32, (passed + failed) as u32)
}
