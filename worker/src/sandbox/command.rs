//! A shell command to run in a sandbox, and who runs it.

use std::collections::BTreeMap;
use std::time::Duration;

use bollard::models::ExecConfig;
use factory_common::{Tree, archive};

pub(super) const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// The status of a command whose files could not be unpacked.
pub(super) const NOT_UNPACKED: i64 = 125;
const DEFAULT_LIMIT: Duration = Duration::from_secs(120);

/// The app and the checker each have a container and a user id of their own, so an app can neither see
/// the tests nor forge their results, and whatever it uses up is not theirs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    App = 1001,
    Checker = 1002,
    Service = 1003,
}

impl User {
    pub(super) fn ids(self) -> String {
        format!("{0}:{0}", self as u32)
    }

    pub(super) fn folder(self) -> &'static str {
        if self == Self::App { "/work/app" } else { "/work/check" }
    }

    pub(super) fn home(self) -> &'static str {
        if self == Self::App { "/work/home" } else { "/tmp" }
    }
}

#[derive(Debug, PartialEq)]
pub enum Ended {
    Exited(i64),
    TimedOut(Duration),
    /// It wrote more than [`MAX_OUTPUT_BYTES`].
    Flooded,
}

impl std::fmt::Display for Ended {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "It exited with status {code}."),
            Self::TimedOut(limit) => write!(f, "It did not finish within {} s.", limit.as_secs()),
            Self::Flooded => write!(f, "It wrote more than {} MB of output.", MAX_OUTPUT_BYTES >> 20),
        }
    }
}

/// Each one costs the engine some 40 ms, so steps that always go together make one command.
pub struct Command {
    pub(super) user: User,
    script: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    pub(super) input: Vec<u8>,
    pub(super) limit: Duration,
}

impl Command {
    pub fn new(user: User, script: &str) -> Self {
        let script = script.to_owned();
        Self { user, script, args: Vec::new(), env: BTreeMap::new(), input: Vec::new(), limit: DEFAULT_LIMIT }
    }

    /// Unpacks a tree into its user's folder first. The engine's own upload refuses a read-only root.
    pub fn after_unpacking(self, tree: &Tree) -> std::io::Result<Self> {
        let input = archive::pack(tree)?;
        // Counting the bytes saves depending on a half-closed connection for the end of input.
        let unpack = format!("head -c {} | tar -x -m --no-same-owner || exit {NOT_UNPACKED}", input.len());
        Ok(Self { script: format!("{unpack}\nexec </dev/null\n{}", self.script), input, ..self })
    }

    /// Arguments reach the script as `"$@"`, never as part of its text.
    pub fn args<'a>(mut self, args: impl Iterator<Item = &'a str>) -> Self {
        self.args.extend(args.map(str::to_owned));
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn envs(mut self, settings: &BTreeMap<String, String>) -> Self {
        self.env.extend(settings.clone());
        self
    }

    pub fn limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    pub(super) fn into_exec(self, has_input: bool) -> ExecConfig {
        let home = self.user.home();
        let Self { user, script, args, env, .. } = self.env("HOME", home).env("TMPDIR", home).env("NO_COLOR", 1);
        ExecConfig {
            cmd: Some([vec!["sh".to_owned(), "-c".to_owned(), script, "sh".to_owned()], args].concat()),
            env: Some(env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            user: Some(user.ids()),
            working_dir: Some(user.folder().to_owned()),
            attach_stdin: Some(has_input),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        }
    }
}
