//! Drives `flyctl`. Secrets go in on its standard input, and are taken out of whatever it says.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::Stdio;
use std::time::{Duration, Instant};

use factory_common::program::{self, Fatal, printable};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{settings, supabase};
use crate::show;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const SETTLING_LIMIT: Duration = Duration::from_secs(3 * 60);
const MAX_QUOTED_LINES: usize = 25;
/// Hiding a shorter value, such as `true`, would only garble a message.
const SHORTEST_HIDDEN: usize = 6;
const TOKENS: [&str; 2] = ["FLY_API_TOKEN", "FLY_ACCESS_TOKEN"];
/// Of the user's settings, these would overrule the record or are none of its business.
const WITHHELD: [&str; 5] = ["FLY_APP", "FLY_ORG", "FLY_ORGANIZATION", "FLY_REGION", supabase::TOKEN];

pub struct Fly {
    /// Each flyctl holds it too, so the next deploy waits for one that has outlived this process.
    lock: Option<File>,
    hidden: RefCell<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct FlyApp {
    pub name: String,
    hostname: String,
}

#[derive(Deserialize)]
pub struct Machine {
    id: String,
    state: String,
    #[serde(default)]
    config: MachineConfig,
}

#[derive(Default, Deserialize)]
struct MachineConfig {
    #[serde(default)]
    env: BTreeMap<String, String>,
}

impl Machine {
    fn is_running(&self) -> bool {
        matches!(&*self.state, "started" | "starting")
    }

    pub fn setting(&self, name: &str) -> Option<&String> {
        self.config.env.get(name)
    }
}

/// The public address of one of `apps`.
pub fn url_of(apps: &[FlyApp], name: &str) -> Result<String, Fatal> {
    let app = apps.iter().find(|app| app.name == name);
    match app.map(|app| &*app.hostname) {
        None => Err(Fatal::Unavailable(format!("Fly.io does not list the app {name}; try again"))),
        Some("") => Ok(format!("https://{name}.fly.dev")),
        Some(loopback) if loopback.starts_with("127.0.0.1:") => Ok(format!("http://{loopback}")),
        Some(host) => Ok(format!("https://{host}")),
    }
}

impl Fly {
    pub fn new(lock: Option<File>) -> Self {
        Self { lock, hidden: RefCell::new(TOKENS.into_iter().filter_map(program::setting).collect()) }
    }

    pub fn hide(&self, secret: &str) {
        let lines = secret.lines().filter(|line| line.len() >= SHORTEST_HIDDEN);
        self.hidden.borrow_mut().extend(lines.map(str::to_owned));
    }

    pub async fn organisations(&self) -> Result<Vec<String>, Fatal> {
        Ok(self.list::<BTreeMap<String, IgnoredAny>>("orgs", &[]).await?.into_keys().collect())
    }

    /// Those of every organisation, since `personal` means another one to a teammate.
    pub async fn apps(&self) -> Result<Vec<FlyApp>, Fatal> {
        self.list("apps", &[]).await
    }

    pub async fn machines(&self, app: &str) -> Result<Vec<Machine>, Fatal> {
        self.list("machine", &["--app", app]).await
    }

    /// One field of each of an app's `things`.
    pub async fn each(&self, app: &str, things: &str, field: &str) -> Result<BTreeSet<String>, Fatal> {
        let rows: Vec<serde_json::Value> = self.list(things, &["--app", app]).await?;
        // Taking an unreadable list for an empty one would replace the secrets that are on it.
        let unreadable = || Fatal::Unavailable(format!("`flyctl {things} list` gives no {field}; upgrade flyctl"));
        rows.iter().map(|row| row[field].as_str().map(str::to_owned).ok_or_else(unreadable)).collect()
    }

    async fn list<T: DeserializeOwned + Default>(&self, things: &str, flags: &[&str]) -> Result<T, Fatal> {
        let output = self.call(&[&[things, "list", "--json"], flags].concat(), None).await?;
        // Go prints an empty list as `null`.
        serde_json::from_slice::<Option<T>>(&output).map(Option::unwrap_or_default).map_err(|cause| {
            Fatal::Unavailable(format!("`flyctl {things} list` gave what this version cannot read: {cause}"))
        })
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<(), Fatal> {
        self.call(arguments, None).await.map(drop)
    }

    pub async fn stop(&self, app: &str) -> Result<(), Fatal> {
        for machine in self.settled_machines(app).await?.iter().filter(|machine| machine.is_running()) {
            self.run(&["machine", "stop", &machine.id, "--app", app, "--wait-timeout", "2m"]).await?;
        }
        Ok(())
    }

    pub async fn start(&self, app: &str) -> Result<(), Fatal> {
        for machine in self.settled_machines(app).await?.iter().filter(|machine| !machine.is_running()) {
            self.run(&["machine", "start", &machine.id, "--app", app]).await?;
        }
        Ok(())
    }

    /// `flyctl deploy` does not wait for a stopped machine's update, during which it cannot be started.
    async fn settled_machines(&self, app: &str) -> Result<Vec<Machine>, Fatal> {
        let deadline = Instant::now() + SETTLING_LIMIT;
        loop {
            let machines = self.machines(app).await?;
            if Instant::now() > deadline || !machines.iter().any(|machine| machine.state.ends_with("ing")) {
                return Ok(machines);
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// They take effect at the app's next release.
    pub async fn stage_secrets(&self, app: &str, secrets: &BTreeMap<String, String>) -> Result<(), Fatal> {
        secrets.values().for_each(|value| self.hide(value));
        let lines: Result<String, Fatal> = secrets.iter().map(|(name, value)| secret_line(name, value)).collect();
        self.call(&["secrets", "import", "--stage", "--app", app], Some(lines?)).await.map(drop)
    }

    async fn call(&self, arguments: &[&str], input: Option<String>) -> Result<Vec<u8>, Fatal> {
        let words = Vec::from_iter(arguments.iter().copied().take(2).take_while(|word| !word.contains(['/', '-'])));
        let failed = |why: &str| Fatal::Unavailable(format!("`flyctl {}` failed: {why}", words.join(" ")));
        let output = match tokio::time::timeout(TIME_LIMIT, self.output_of(arguments, input)).await {
            Ok(Ok(output)) => output,
            Ok(Err(cause)) if cause.kind() == ErrorKind::NotFound => {
                return Err(Fatal::unavailable(
                    "flyctl is not on the PATH; install it (https://fly.io/docs/flyctl/install), then `flyctl auth login`",
                ));
            }
            Ok(Err(cause)) => return Err(failed(&cause.to_string())),
            Err(_) => return Err(failed("it had not finished after half an hour")),
        };
        if output.status.success() {
            return Ok(output.stdout);
        }
        let mut said = String::from_utf8_lossy(&[output.stdout, b"\n".to_vec(), output.stderr].concat()).into_owned();
        let mut hidden = self.hidden.borrow_mut();
        hidden.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        hidden.iter().for_each(|secret| said = said.replace(secret, "[hidden]"));
        let mut lines = Vec::from_iter(said.lines().map(printable).filter(|line| !line.is_empty()));
        let last = lines.pop().unwrap_or_else(|| output.status.to_string());
        lines[lines.len().saturating_sub(MAX_QUOTED_LINES)..].iter().for_each(|line| show::say(&format!("  {line}")));
        Err(failed(last.trim_start_matches("Error: ")))
    }

    async fn output_of(&self, arguments: &[&str], input: Option<String>) -> io::Result<std::process::Output> {
        let holder = self.lock.as_ref().map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let (stdin, stdout) = if input.is_some() { (Stdio::piped(), holder) } else { (holder, Stdio::piped()) };
        let inherited = program::real_environment().iter().filter(|(name, _)| {
            name.to_str().is_none_or(|name| !name.starts_with(settings::PREFIX) && !WITHHELD.contains(&name))
        });
        let mut child = Command::new("flyctl")
            .args(arguments)
            // Where it finds no fly.toml of the user's.
            .current_dir("/")
            .env_clear()
            .envs(inherited)
            .envs(TOKENS.into_iter().filter_map(|name| Some((name, program::setting(name)?))))
            .envs([("NO_COLOR", "1"), ("FLY_NO_UPDATE_CHECK", "1")])
            .stdin(stdin)
            .stdout(stdout)
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let written = match child.stdin.take().zip(input) {
            Some((mut stdin, input)) => stdin.write_all(input.as_bytes()).await,
            None => Ok(()),
        };
        // If it left without reading, its own complaint says why.
        let output = child.wait_with_output().await?;
        if output.status.success() { written.map(|()| output) } else { Ok(output) }
    }
}

/// A line for `secrets import`, whose parser has no escapes. A value that it would silently alter is refused.
pub fn secret_line(name: &str, value: &str) -> Result<String, Fatal> {
    const LONGEST: usize = 60_000;
    let before_hash = value.lines().next().and_then(|first| first.split_once('#')).map_or("", |(before, _)| before);
    let is_cut_short = before_hash.matches('"').count() % 2 == 1;
    if is_cut_short || value.contains("\"\"\"") || value.contains(['\r', '\0']) || value.len() > LONGEST {
        return Err(Fatal::BadInput(format!(
            "flyctl would misread the value of {name}, which has a carriage return, three quotes in a row, a # inside \
             quotes, or over {LONGEST} bytes; leave it out, and give it with `flyctl secrets set`"
        )));
    }
    let quotes = if value.contains(['"', '\'', '#', ' ', '\n']) { "\"\"\"" } else { "" };
    Ok(format!("{name}={quotes}{value}{quotes}\n"))
}
