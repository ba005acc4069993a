//! How each of the three programs starts, stops and says that it failed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{env, fmt, io};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::{records, telemetry};

pub const UNREAD_SETTINGS: &str = "inside an app, .env and factory.toml are not read";

static REAL_ENVIRONMENT: OnceLock<BTreeMap<OsString, OsString>> = OnceLock::new();

/// An error that ends a program: one line, and the exit status that goes with it.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Fatal {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Unavailable(String),
}

impl Fatal {
    pub fn bad_input(cause: impl fmt::Display) -> Self {
        Self::BadInput(format!("{cause:#}"))
    }

    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::Unavailable(format!("{cause:#}"))
    }
}

impl From<tonic::Status> for Fatal {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            tonic::Code::InvalidArgument | tonic::Code::NotFound => Self::bad_input(status.message()),
            tonic::Code::OutOfRange => Self::BadInput(format!("it is too large to send ({})", status.message())),
            _ => Self::unavailable(status.message()),
        }
    }
}

impl From<Fatal> for tonic::Status {
    fn from(fatal: Fatal) -> Self {
        match fatal {
            Fatal::BadInput(message) => Self::invalid_argument(message),
            Fatal::Unavailable(message) => Self::failed_precondition(message),
        }
    }
}

/// Loads `.env`, starts logging at `level` unless `FACTORY_LOG` says otherwise, and runs `body`.
pub fn main(name: &str, level: &str, body: impl AsyncFnOnce() -> Result<ExitCode, Fatal>) -> ExitCode {
    let _ = cryptography().install_default();
    let loaded = load_dotenv();
    start_logging(level);
    let outcome = loaded.and_then(|()| {
        telemetry::start(name)?;
        tokio::runtime::Runtime::new().map_err(Fatal::unavailable)?.block_on(body())
    });
    telemetry::stop();
    outcome.unwrap_or_else(|fatal| {
        match logs_json() && tracing::enabled!(tracing::Level::ERROR) {
            true => tracing::error!("{fatal}"),
            false => eprintln!("error: {}", printable(&fatal.to_string())),
        }
        ExitCode::from(if matches!(fatal, Fatal::BadInput(_)) { 2 } else { 3 })
    })
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn logs_json() -> bool {
    setting("FACTORY_LOG_FORMAT").is_some_and(|format| format == "json")
}

fn start_logging(level: &str) {
    let usual = || EnvFilter::new(format!("{level},opentelemetry=error"));
    let filter = EnvFilter::try_from_env("FACTORY_LOG").unwrap_or_else(|_| usual());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(io::stderr);
    match logs_json() {
        true => logs.json().flatten_event(true).init(),
        false => logs.with_ansi(io::IsTerminal::is_terminal(&io::stderr())).init(),
    }
}

/// The environment that this process was started with, which has nothing of `.env` in it.
pub fn real_environment() -> &'static BTreeMap<OsString, OsString> {
    REAL_ENVIRONMENT.get_or_init(|| env::vars_os().collect())
}

/// In an app that Factory built, `.env` is the app's own and `factory.toml` could be anyone's, so neither is read.
pub fn is_inside_an_app() -> bool {
    env::current_dir().is_ok_and(|here| here.ancestors().any(|folder| folder.join(records::LEDGER).exists()))
}

fn load_dotenv() -> Result<(), Fatal> {
    // Noted now, before the file adds to it.
    real_environment();
    if is_inside_an_app() {
        return Ok(());
    }
    match dotenvy::from_path(".env") {
        // The line itself may hold a secret, so only its name is shown.
        Err(dotenvy::Error::LineParse(line, _)) => {
            let name: String = line.chars().take_while(|c| c.is_ascii_uppercase() || *c == '_').collect();
            Err(Fatal::BadInput(format!(".env has a line that is not NAME=value ({name}…); quote values with spaces")))
        }
        // Python projects often call their virtual environment `.env`.
        Err(dotenvy::Error::Io(cause))
            if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::IsADirectory) =>
        {
            Ok(())
        }
        other => other.map_err(|cause| Fatal::BadInput(format!("cannot read .env: {cause}"))),
    }
}

/// One line with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.trim().chars().map(|c| if c.is_control() || reorders_text(c) { ' ' } else { c }).collect()
}

/// Cancelled by Ctrl-C or SIGTERM.
pub fn stop_signal() -> Result<CancellationToken, Fatal> {
    on_signal(&[SignalKind::interrupt(), SignalKind::terminate()])
}

pub fn on_signal(kinds: &[SignalKind]) -> Result<CancellationToken, Fatal> {
    let stop = CancellationToken::new();
    for &kind in kinds {
        let (mut arrivals, stop) = (signal(kind).map_err(Fatal::unavailable)?, stop.clone());
        tokio::spawn(async move { arrivals.recv().await.inspect(|()| stop.cancel()) });
    }
    Ok(stop)
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

pub fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder that holds local runs and the default coordinator's data.
pub fn home() -> Result<PathBuf, Fatal> {
    let data = || setting("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    let home = setting("FACTORY_HOME").map(PathBuf::from).or_else(|| Some(data()?.join("factory")));
    home.ok_or_else(|| Fatal::unavailable("there is no home folder to keep runs in; set FACTORY_HOME"))
}

/// Writes a file that only its owner can read, whole or not at all.
pub fn write_whole(path: &std::path::Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut file, content.as_ref())?;
    file.persist(path)?;
    Ok(())
}
