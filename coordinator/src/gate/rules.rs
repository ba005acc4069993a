//! The gate's rules. A report claims nothing: it passes only if its evidence shows every required check
//! green on exactly the submitted tree, in this very attempt.

use std::collections::HashSet;

use factory_common::job::Job;
use factory_common::tree::TreeError;
use factory_common::wire::{Evidence, Failure, Report, TestStatus};
use factory_common::{Digest, Tree, archive, records, verdict};

/// A report whose evidence is really about it. It passes if there are no failures.
pub struct Authentic {
    pub files: Tree,
    pub evidence: Evidence,
    pub exhibits: Tree,
    pub failures: Vec<Failure>,
}

fn require(holds: bool, rule: &str, subject: &str, detail: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::new(rule, subject, detail)) }
}

pub fn inspect(job: &Job, report: &Report) -> Result<Authentic, Failure> {
    let files = owned_files(job, &report.files)?;
    let evidence =
        report.evidence.clone().ok_or_else(|| Failure::new("no-evidence", &job.task, "no tree was ever checked"))?;
    require(evidence.run == job.run, "other-run", &job.task, "the evidence is from another run")?;
    require(evidence.task == job.task, "other-task", &job.task, "the evidence is from another task")?;
    require(evidence.attempt == job.attempt, "other-attempt", &job.task, "the evidence is from another attempt")?;
    require(
        evidence.tree == job.tree_with(&files).digest().to_string(),
        "other-tree",
        &job.task,
        "another tree was checked",
    )?;

    let mut seen = HashSet::new();
    for tool in &evidence.tools {
        let command = job.command(&tool.name);
        require(command.is_some(), "unregistered-tool", &tool.name, "the stack pack has no such check for this task")?;
        require(command == Some(&tool.command), "wrong-command", &tool.name, "it is not the stack pack's command")?;
        require(
            tool.log_digest == Digest::of(&tool.log).to_string(),
            "wrong-digest",
            &tool.name,
            "its log has another digest",
        )?;
        require(seen.insert(&tool.name), "tool-repeated", &tool.name, "it has two results")?;
    }
    let restart_tests = job.stack.manifest.restart_tests().iter().filter(|_| job.restarts());
    let ordered: Vec<&String> =
        job.tests.iter().flat_map(|order| &order.files).chain(restart_tests).chain(job.upgrade_tests()).collect();
    for test in &evidence.tests {
        let is_well_formed = !test.name.is_empty() && TestStatus::try_from(test.status).is_ok();
        require(is_well_formed, "malformed-report", &test.file, "a result has no name, or an unknown status")?;
        require(
            ordered.contains(&&test.file),
            "unregistered-test",
            &test.file,
            "it is not one of the files that were to run",
        )?;
    }
    let exhibits =
        Tree::try_from(report.exhibits.clone()).map_err(|cause| Failure::new("bad-path", &job.task, cause))?;
    if let Some(stray) = exhibits.paths().find(|path| !records::is_exhibit(path)) {
        return Err(Failure::new("bad-path", stray, "a check leaves no such file"));
    }
    require(exhibits.digests() == evidence.exhibits, "wrong-digest", &job.task, "the evidence lists other exhibits")?;
    Ok(Authentic { failures: verdict::failures(job, &files, &evidence), files, evidence, exhibits })
}

fn owned_files(job: &Job, packed: &[u8]) -> Result<Tree, Failure> {
    let files = archive::unpack(packed).map_err(|cause| {
        let rule = match cause {
            TreeError::Path(_) | TreeError::Clash(_) => "bad-path",
            TreeError::NotRegular(_) => "not-a-regular-file",
            TreeError::Archive(_) | TreeError::Encoding(_) => "malformed-report",
        };
        Failure::new(rule, &job.task, cause)
    })?;
    for (path, content) in files.iter().map(|(path, content)| (path.as_str(), content)) {
        let rule = if job.base.get(path).is_some() { "frozen-file-changed" } else { "file-not-owned" };
        require(job.owns(path), rule, path, "the task may not write it")?;
        require(
            job.tiers.is_empty() || str::from_utf8(content).is_ok(),
            "not-text",
            path,
            "a model's files are UTF-8",
        )?;
    }
    Ok(files)
}
