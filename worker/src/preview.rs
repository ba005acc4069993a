//! Runs a finished app for a person to click through. It stays in a sandbox with no network, and each
//! connection to it travels through the engine's API, so a remote engine works too.

use std::time::Duration;

use factory_common::job::Job;
use factory_common::wire::ToolResult;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::app::{App, FIRST_API_PORT, PAGES_PORT};
use crate::harness::lay_out;
use crate::sandbox::{Command, Ended, Engine, Log, Sandbox, SandboxError, User};

/// The line with which a pack's `demo` command says that the seed data is in.
const READY: &str = "ready";
const SEED_LIMIT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum PreviewError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// The app's own fault, with what it logged.
    #[error("{0}")]
    App(String),
}

pub struct Preview {
    /// What the pack has to tell the person, such as the demo login.
    pub notes: Vec<String>,
    sandbox: Sandbox,
    app: App,
    port: u32,
    /// It goes on serving the fakes of third-party services.
    _demo: Option<AbortOnDropHandle<Result<Ended, SandboxError>>>,
}

impl Preview {
    /// Runs the job's base tree, with the settings of its tests.
    pub async fn start(engine: &Engine, job: Job) -> Result<Self, PreviewError> {
        let (stack, tree, sandbox) = (&job.stack, &job.base, Sandbox::create(engine, &job.stack).await?);
        let laid =
            tokio::try_join!(lay_out(&job, &sandbox, User::App, tree), lay_out(&job, &sandbox, User::Checker, tree))?;
        require_green([laid.0, laid.1])?;
        let app = App::start(&job, &sandbox).await?;
        require_green(app.start_results(&job))?;

        let port = if job.serves_pages() { PAGES_PORT } else { FIRST_API_PORT };
        let mut preview = Self { notes: Vec::new(), sandbox, app, port, _demo: None };
        if let Some(script) = &stack.manifest.commands.demo {
            let command = job.tests.iter().fold(Command::new(User::Checker, script), |c, order| c.envs(&order.env));
            preview.seed(preview.app.introduce(&job, command)).await?;
        }
        Ok(preview)
    }

    async fn seed(&mut self, command: Command) -> Result<(), PreviewError> {
        let (sandbox, log, deadline) = (self.sandbox.clone(), Log::default(), tokio::time::Instant::now() + SEED_LIMIT);
        let (command, output) = (command.limit(Duration::MAX), log.clone());
        let demo = AbortOnDropHandle::new(tokio::spawn(async move { sandbox.run(command, output).await }));
        loop {
            let (has_ended, text) = (demo.is_finished(), log.text());
            if let Some(count) = text.lines().position(|line| line == READY) {
                (self.notes, self._demo) = (text.lines().take(count).map(str::to_owned).collect(), Some(demo));
                return Ok(());
            }
            if has_ended || tokio::time::Instant::now() > deadline {
                return Err(PreviewError::App(format!("its seed data could not be loaded\n{text}")));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Returns only if the app stops.
    pub async fn serve(&mut self, listener: &TcpListener) -> PreviewError {
        let (mut connections, death) = (JoinSet::new(), self.app.first_death());
        tokio::pin!(death);
        loop {
            tokio::select! {
                ended = &mut death => {
                    return ended.map_or_else(Into::into, |how| PreviewError::App(format!("it stopped. {how}")));
                }
                accepted = listener.accept() => match accepted {
                    Ok((connection, _)) => {
                        let (sandbox, port) = (self.sandbox.clone(), self.port);
                        connections.spawn(async move { sandbox.tunnel(connection, port).await });
                    }
                    Err(cause) => return SandboxError::from(cause).into(),
                },
                // A connection that breaks concerns only its client.
                Some(_) = connections.join_next() => {}
            }
        }
    }
}

fn require_green(results: impl IntoIterator<Item = ToolResult>) -> Result<(), PreviewError> {
    let red = results.into_iter().find(|result| !result.is_green());
    red.map_or(Ok(()), |result| Err(PreviewError::App(format!("its `{}` step failed\n{}", result.name, result.log))))
}
