//! The `command` provider: a program of the user's reads each prompt on stdin and writes the reply on stdout.
//!
//! A model's name only picks among the programs that this process was started with. It is the name that is
//! stored and sent, so no run, recording or submitter can bring a program with it.

mod process;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use process::{Ending, Launch};
use tokio::sync::Semaphore;

use crate::settings::Settings;
use crate::stream::MAX_TEXT_BYTES;
use crate::{Error, ErrorKind, Model, Reply, Request, SETTINGS, Stop, Usage};

const SETTING: &str = "LLM_COMMAND";
const DEFAULT_NAME: &str = "default";
const DEFAULT_AT_ONCE: u32 = 4;
/// Agents print nothing until they have finished, so this is for a whole call.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const BYTES_PER_TOKEN: usize = 3;
/// With the providers' own settings: Factory's secrets, and the way back to the user's folder.
const WITHHELD: [&str; 7] = ["FACTORY_", "LANGSMITH_", "OTEL_", "TELEGRAM_", SETTING, "PWD", "OLDPWD"];

pub type Environment = BTreeMap<OsString, OsString>;

pub(crate) struct Programs {
    flag: Option<String>,
    environment: Environment,
    slots: Semaphore,
    timeout: Duration,
}

/// The environment is left out, since it holds secrets.
impl fmt::Debug for Programs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Programs").finish_non_exhaustive()
    }
}

impl Programs {
    pub fn new(flag: Option<&str>, environment: &Environment, settings: &Settings) -> Result<Self, Error> {
        let timeout = settings.count("LLM_TIMEOUT_MS")?.map(|ms| Duration::from_millis(ms.into()));
        Ok(Self {
            flag: flag.map(str::to_owned),
            environment: environment.clone(),
            slots: Semaphore::new(settings.count("LLM_MAX_PROGRAMS")?.unwrap_or(DEFAULT_AT_ONCE) as usize),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        })
    }

    pub fn has_default(&self) -> bool {
        self.flag.is_some() || self.variable(SETTING).is_some()
    }

    fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The model's program, as a full path, and its arguments. No error shows those, as they may hold a key.
    pub fn find(&self, model: &Model) -> Result<(PathBuf, Vec<String>), Error> {
        let (setting, flag, or_flag) = match &*model.name {
            DEFAULT_NAME => (SETTING.to_owned(), self.flag.as_deref(), ", or pass --command"),
            name => (format!("{SETTING}_{}", name.to_ascii_uppercase().replace('-', "_")), None, ""),
        };
        let line = flag.or_else(|| self.variable(&setting)?.to_str()).ok_or_else(|| {
            let remedy = format!("export {setting}{or_flag} (on a cluster, where the coordinator starts)");
            Error::new(ErrorKind::NotConfigured, format!("{model} has no program; {remedy}; .env cannot name one"))
        })?;
        let origin = if flag.is_some() { "--command" } else { &setting };
        let words = shlex::split(line).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(Error::usage(format!("{origin} must be a program and its arguments, with every quote closed")));
        };
        // A setting outlives a `cd`, so it must not reach for a file in whichever folder is current.
        let found = match (program.contains('/'), flag.is_some() || program.starts_with('/')) {
            (true, true) => path::absolute(program).ok().filter(|path| is_executable(path)),
            (true, false) => return Err(Error::usage(format!("{origin} must give a full path, not {program}"))),
            (false, _) => env::split_paths(self.variable("PATH").unwrap_or_default())
                .map(|folder| folder.join(program))
                .find(|path| path.is_absolute() && is_executable(path)),
        };
        let missing = || format!("{origin} names {program}, which was not found or is not executable");
        Ok((found.ok_or_else(|| Error::new(ErrorKind::Rejected, missing()))?, arguments.to_vec()))
    }

    pub async fn complete(&self, model: &Model, request: &Request, begun: impl FnOnce()) -> Result<Reply, Error> {
        let (program, arguments) = self.find(model)?;
        let parts = [&request.system].into_iter().chain(&request.shared).chain([&request.task]);
        let prompt = parts.map(String::as_str).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let launch = Launch {
            program: &program,
            arguments: &arguments,
            environment: self.environment.iter().filter(|(name, _)| !is_withheld(name)).collect(),
            temporary: Path::new(self.variable("TMPDIR").unwrap_or(OsStr::new("/tmp"))),
            timeout: self.timeout,
        };
        let _slot = self.slots.acquire().await;
        begun();
        let ran = launch.run(prompt.as_bytes()).await.map_err(|cause| {
            Error::new(ErrorKind::Rejected, format!("{model} cannot run {}: {cause}", program.display()))
        })?;

        let mut text = String::from_utf8_lossy(&ran.stdout).into_owned();
        // Its status cannot tell a rate limit from a lapsed login, so every failure is worth another try.
        let failed = |how: &str| {
            Error::new(ErrorKind::Transient, format!("{model} ({}) {how}{}", program.display(), ran.last_words()))
        };
        let stop = match ran.ending {
            Ending::Flooded => Stop::Truncated,
            Ending::TimedOut => Err(failed(&format!("did not finish in {:?} (LLM_TIMEOUT_MS)", self.timeout)))?,
            Ending::Exited(status) if !status.success() => Err(failed(&format!("failed with {status}")))?,
            Ending::Exited(_) if text.trim().is_empty() => Err(failed("wrote no reply on stdout"))?,
            Ending::Exited(_) => Stop::Complete,
        };
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        let [input, output] = [&prompt, &text].map(|text| text.len().div_ceil(BYTES_PER_TOKEN) as u64);
        Ok(Reply { text, stop, usage: Some(Usage { input, output, ..Usage::default() }) })
    }
}

/// An agent that finds its vendor's key bills that instead of the subscription, so even an exported one is withheld.
fn is_withheld(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    SETTINGS.contains(&&*name) || WITHHELD.iter().any(|start| name.starts_with(start))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
