//! After a successful run, asks a person at a terminal about what no flag chose. Nobody else is ever asked.

use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::path::Path;
use std::process::ExitCode;

use factory_common::program::{self, Fatal};
use factory_common::stack::Extra;
use rustix::process::getpgrp;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use super::add::{Addition, add};
use crate::checkout::App;
use crate::cli::Shared;
use crate::{deploy, show};

const INFRASTRUCTURE: [Extra; 2] = [Extra::Terraform, Extra::Cdk];

/// `pack` is the folder of the user's own, if they named one.
pub async fn offer(folder: &Path, pack: Option<String>, may_deploy: bool, shared: &Shared) -> Result<ExitCode, Fatal> {
    if !is_attended(shared) {
        return Ok(ExitCode::SUCCESS);
    }
    let Ok(App { checkout, stack, .. }) = App::open(folder, pack.clone()) else { return Ok(ExitCode::SUCCESS) };
    let has_infrastructure = INFRASTRUCTURE.iter().any(|extra| checkout.ledger.extras.contains(extra));
    let tools = Vec::from_iter(INFRASTRUCTURE.into_iter().filter(|extra| !has_infrastructure && stack.has(*extra)));
    if !tools.is_empty() {
        let names = Vec::from_iter(tools.iter().map(|extra| extra.name()));
        let Some(answer) = ask("Add infrastructure as code, for AWS?", &names).await? else {
            return Ok(ExitCode::SUCCESS);
        };
        if let Some(index) = answer {
            add(Addition { folder: folder.to_owned(), extras: vec![tools[index]], stack: pack.clone() }, shared)
                .await?;
        }
    }
    let question = "Deploy it to Fly.io? That is billable; `factoryctl deploy DIR --dry-run` says what for.";
    if may_deploy && stack.manifest.hosting.is_some() && ask(question, &["yes"]).await?.flatten().is_some() {
        return deploy::with_defaults(folder, pack, shared).await;
    }
    Ok(ExitCode::SUCCESS)
}

/// A job in the background would be stopped by reading, and some CI systems give their jobs a terminal.
fn is_attended(shared: &Shared) -> bool {
    let is_in_front = tcgetpgrp(stdin()).is_ok_and(|group| group == getpgrp());
    is_in_front && stdout().is_terminal() && stderr().is_terminal() && !shared.json && program::setting("CI").is_none()
}

/// Which of `choices` was typed, in part or whole; `Some(None)` for none of them, and `None` to be asked no more.
async fn ask(question: &str, choices: &[&str]) -> Result<Option<Option<usize>>, Fatal> {
    let stop = program::stop_signal()?;
    loop {
        // Keys that were pressed during the run answer nothing.
        let _ = tcflush(stdin(), QueueSelector::IFlush);
        let _ = write!(stderr(), "\n{question} [{}/No] ", choices.join("/"));
        // A thread of its own, since the runtime would wait for one of its own threads after Ctrl-C.
        let (answer, answered) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| answer.send(stdin().lines().next()));
        let Some(Ok(Some(Ok(line)))) = stop.run_until_cancelled(answered).await else {
            show::say("");
            return Ok(None);
        };
        let typed = line.trim().to_lowercase();
        if "no".starts_with(&typed) {
            return Ok(Some(None));
        }
        if let Some(index) = choices.iter().position(|choice| choice.starts_with(&typed)) {
            return Ok(Some(Some(index)));
        }
    }
}
