//! `preview`: runs an app from its folder, on loopback, with seed data.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;

use factory_common::Tree;
use factory_common::plan::Plan;
use factory_common::program::{self, Fatal, printable};
use factory_common::records::Ledger;
use factory_worker::{Engine, Preview, PreviewError};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;

use crate::cli::Shared;
use crate::{checkout, git, request, show};

const USUAL_PORT: u16 = 3000;

pub async fn preview(
    folder: &Path,
    port: Option<u16>,
    stack: Option<String>,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let (ledger, plan): (Ledger, Plan) = (record(folder, "app.json")?, record(folder, "plan.json")?);
    let stack = checkout::pack_of(&ledger, stack)?;
    let (tree, listener) = (source(folder)?, listen(port).await?);
    let (stop, engine) = (program::stop_signal()?, Engine::connect().await.map_err(Fatal::unavailable)?);

    let running = stop.run_until_cancelled(async {
        engine.prepare(&stack, show::preparing).await?;
        show::say(&printable(&format!("Starting {}…", plan.outline.title)));
        let mut preview = Preview::start(&engine, &stack, &tree, plan.outline.test_settings()).await?;
        let url = format!("http://{}", listener.local_addr().map_err(factory_worker::SandboxError::from)?);
        let notes = preview.notes.iter().map(|note| printable(note));
        let lines = || [url.clone()].into_iter().chain(notes).collect::<Vec<_>>().join("\n");
        show::data(shared, &json!({"url": url, "notes": preview.notes}), lines);
        show::say("Ctrl-C stops it. What it stores is thrown away.");
        Err::<(), _>(preview.serve(&listener).await)
    });
    let ended = running.await;
    engine.remove_own().await;
    match ended {
        Some(Err(PreviewError::App(why))) => {
            format!("The app is not running: {why}").lines().for_each(|line| show::say(&printable(line)));
            Ok(ExitCode::FAILURE)
        }
        Some(Err(other)) => Err(Fatal::unavailable(other)),
        Some(Ok(())) | None => Ok(ExitCode::SUCCESS),
    }
}

fn record<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T, Fatal> {
    let path = folder.join(".factory").join(name);
    let text = request::read_text("this is not an app that Factory built: its", &path)?;
    serde_json::from_str(&text).map_err(|cause| Fatal::BadInput(format!("{} is damaged: {cause}", path.display())))
}

/// The work tree with its edits, but nothing that git ignores, so that `.env` stays out of the sandbox.
fn source(folder: &Path) -> Result<Tree, Fatal> {
    let read = git::unignored_files(folder)
        .and_then(|paths| Tree::read_files(folder, paths.into_iter().filter(|path| !path.starts_with(".factory"))));
    read.map_err(|cause| Fatal::BadInput(format!("the app in {} cannot be read: {cause}", folder.display())))
}

async fn listen(asked: Option<u16>) -> Result<TcpListener, Fatal> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (bind(asked.unwrap_or(USUAL_PORT)).await, asked) {
        (Ok(listener), _) => Ok(listener),
        (Err(_), None) => bind(0).await.map_err(Fatal::unavailable),
        (Err(cause), Some(port)) => Err(Fatal::BadInput(format!("cannot listen on port {port}: {cause}"))),
    }
}
