//! `preview`: runs an app from its folder, on loopback, with seed data.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;

use factory_common::program::{self, Fatal, printable};
use factory_common::wire::TestOrder;
use factory_common::wire::test_order::Goal;
use factory_worker::{Engine, Preview, PreviewError};
use serde_json::json;
use tokio::net::TcpListener;

use crate::checkout::App;
use crate::cli::Shared;
use crate::show;

const USUAL_PORT: u16 = 3000;

pub async fn preview(
    folder: &Path,
    port: Option<u16>,
    stack: Option<String>,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let (app, listener) = (App::open(folder, stack)?, listen(port).await?);
    let (stack, outline) = (&app.stack, &app.checkout.plan.outline);
    let job = app.job(TestOrder {
        env: outline.test_settings(),
        with_pages: stack.manifest.pages.is_some(),
        goal: Some(Goal::MustPass(Default::default())),
        files: Vec::new(),
    })?;
    for left in app.left_out.iter().filter(|left| !left.why.is_usual()) {
        show::say(&printable(&format!("Left out: {left}")));
    }
    let (stop, engine) = (program::stop_signal()?, Engine::connect().await.map_err(Fatal::unavailable)?);

    let running = stop.run_until_cancelled(async {
        engine.prepare(stack, show::preparing).await?;
        show::say(&printable(&format!("Starting {}…", outline.title)));
        let mut preview = Preview::start(&engine, job).await?;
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

async fn listen(asked: Option<u16>) -> Result<TcpListener, Fatal> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (bind(asked.unwrap_or(USUAL_PORT)).await, asked) {
        (Ok(listener), _) => Ok(listener),
        (Err(_), None) => bind(0).await.map_err(Fatal::unavailable),
        (Err(cause), Some(port)) => Err(Fatal::BadInput(format!("cannot listen on port {port}: {cause}"))),
    }
}
