//! Stand-ins for Fly.io and Supabase on loopback, and a bench whose `factoryctl` can reach only those.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::{env, fs, io, thread};

use factory_common::plan::Plan;
use factory_common::records::{self, Ledger};
use factory_common::stack::Stack;
use factory_common::{Digest, Tree};
use serde_json::Value;

use super::containers::Containers;
use super::{fly, supabase};
use crate::bench::{Bench, Finished, Running, eventually, repository};

/// Passes its arguments, environment and input to the stand-in, which answers with a status and the output.
const FLYCTL: &str = r#"#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/PORT
printf '%s\0' $# "$@" "$(env)" "$(cat)" >&3
read -r status <&3
[ "$status" = 0 ] || exec >&2
cat <&3
exit "$status"
"#;

#[derive(Default)]
pub struct State {
    pub fly: fly::Account,
    pub supabase: supabase::Account,
    pub containers: Containers,
    /// Every change that was made, in order.
    pub changes: Vec<String>,
    /// All that a vendor might log, or `ps` show: arguments, environments, configuration and SQL.
    pub exposed: String,
    /// While this is `Some`, a change that is not in it is made but never answered.
    pub answered: Option<BTreeSet<String>>,
    unanswered: Vec<TcpStream>,
}

pub type Shared = Weak<Mutex<State>>;

pub struct Cloud {
    pub bench: Bench,
    state: Arc<Mutex<State>>,
    api_port: u16,
}

pub struct Request {
    pub method: String,
    pub path: String,
    pub head: String,
    pub body: Value,
}

impl Cloud {
    pub fn around(bench: Bench) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::downgrade(&state);
        bench.write("bin/flyctl", FLYCTL.replace("PORT", &listen(&shared, fly::serve).to_string()));
        fs::set_permissions(bench.path("bin/flyctl"), PermissionsExt::from_mode(0o755)).unwrap();
        Self { bench, api_port: listen(&shared, supabase::serve), state }
    }

    /// A fixture as the repository `app`, as if a run had verified it.
    pub fn with_app(pack: &str, fixtures: &[&str]) -> Self {
        let (cloud, stack) = (Self::around(Bench::new(|_| None)), Stack::built_in(pack).unwrap());
        let file = |fixture: &str, path: &str| repository(&format!("tests/fixtures/{fixture}/{path}"));
        let mut plan: Plan =
            serde_json::from_slice(&fs::read(file(fixtures.last().unwrap(), "plan.json")).unwrap()).unwrap();
        stack.manifest.complete(&mut plan.outline);
        let code = fixtures.iter().map(|fixture| Tree::read(&file(fixture, "files")).unwrap());
        let source = code.fold(stack.render(&plan).unwrap(), |tree, layer| tree.overlaid(&layer));
        source.write(&cloud.bench.path("app")).unwrap();
        let ledger = Ledger {
            format: records::FORMAT,
            stack: pack.into(),
            verified: Some(source.digest()),
            ..Ledger::default()
        };
        cloud.bench.write("app/.factory/app.json", records::to_json(&ledger).unwrap());
        cloud.bench.write("app/.factory/plan.json", records::to_json(&plan).unwrap());
        cloud.bench.shell("git init --quiet app").exits(0);
        cloud.commit("app");
        cloud
    }

    pub fn commit(&self, app: &str) {
        let commit = "git -c user.name=T -c user.email=t@example.test commit --quiet --message Work";
        self.bench.shell(&format!("cd {app}; git add --all; {commit}")).exits(0);
    }

    /// Adds a file as a verified change would.
    pub fn change(&self, app: &str, path: &str, content: &str) {
        self.bench.write(&format!("{app}/{path}"), content);
        self.commit(app);
        let digest: Digest = self.bench.source_digest(app).parse().unwrap();
        self.edit(&format!("{app}/.factory/app.json"), |ledger| ledger["verified"] = digest.to_string().into());
    }

    pub fn edit(&self, file: &str, edit: impl FnOnce(&mut Value)) {
        let mut json = serde_json::from_str(&self.bench.read(file)).unwrap();
        edit(&mut json);
        self.bench.write(file, json.to_string());
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Takes the changes since the last call.
    pub fn changes(&self) -> Vec<String> {
        self.state().changes.drain(..).map(|change| nameless(&change)).collect()
    }

    /// The deployment's name, from the record in `app`.
    pub fn name(&self) -> String {
        serde_json::from_str::<Value>(&self.bench.read("app/.factory/deploy.json")).unwrap()["name"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.aimed(self.bench.command(&format!("factoryctl {arguments}")))
    }

    pub fn aimed(&self, mut command: Command) -> Command {
        command
            .env("PATH", format!("{}:{}", self.bench.path("bin").display(), env::var("PATH").unwrap()))
            .env("TMPDIR", self.bench.path(""))
            .env("SUPABASE_API_URL", format!("http://127.0.0.1:{}", self.api_port))
            .env("SUPABASE_ACCESS_TOKEN", supabase::TOKEN);
        command
    }

    pub fn factoryctl(&self, arguments: &str) -> Finished {
        self.with(arguments, &[])
    }

    pub fn with(&self, arguments: &str, env: &[(&str, &str)]) -> Finished {
        let finished = Running::start(self.command(arguments).envs(env.iter().copied())).wait();
        self.state().exposed += &format!("{}{}", finished.stdout, finished.stderr);
        finished
    }

    /// Starts a command, and returns when it has ended or is waiting for the answer to a change that it has made.
    pub fn until_a_new_change(&self, arguments: &str) -> Running {
        self.state().answered.get_or_insert_default();
        let mut running = Running::start(&mut self.command(arguments));
        eventually("it made a change", || !self.state().unanswered.is_empty() || running.has_ended());
        running
    }

    pub fn hang_up(&self) {
        self.state().unanswered.clear();
    }

    /// Kills it after each change that it has not made before, and runs it again. Gives the number of kills too.
    pub fn killed_at_every_change(&self, arguments: &str) -> (Finished, usize) {
        for kills in 0.. {
            let mut running = self.until_a_new_change(arguments);
            if running.has_ended() {
                self.state().answered = None;
                return (running.wait(), kills);
            }
            running.signal("KILL");
            let said = running.wait().stderr;
            self.state().exposed += &said;
            self.hang_up();
        }
        unreachable!()
    }

    #[track_caller]
    pub fn assert_no_secret_got_out(&self) {
        let files = self.bench.shell("find app home -type f -exec cat {} + | tr -cd '[:print:]'").exits(0).stdout;
        let state = self.state();
        assert!(!state.fly.secret_values.is_empty());
        // The password in a URL is as secret without the rest.
        let passwords = state.fly.secret_values.iter().filter_map(|url| url.split_once('@')?.0.rsplit(':').next());
        for secret in state.fly.secret_values.iter().map(String::as_str).chain(passwords).chain([supabase::TOKEN]) {
            assert!(!state.exposed.contains(secret) && !files.contains(secret), "{secret} got out");
        }
    }
}

/// With a deployment's random name as `NAME`.
pub fn nameless(text: &str) -> String {
    regex::Regex::new(r"[a-z]+-[0-9a-f]{8}").unwrap().replace_all(text, "NAME").into_owned()
}

type Serve = fn(&mut State, &Shared, &mut BufReader<&TcpStream>) -> io::Result<String>;

/// Answers one caller at a time.
pub fn listen(shared: &Shared, serve: Serve) -> u16 {
    let (listener, shared) = (TcpListener::bind("127.0.0.1:0").unwrap(), shared.clone());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Some(state) = shared.upgrade() else { return };
            let state = &mut *state.lock().unwrap();
            let before = state.changes.len();
            let Ok(answer) = serve(state, &shared, &mut BufReader::new(&stream)) else { continue };
            let change = state.changes.get(before).cloned();
            match state.answered.as_mut().zip(change).is_some_and(|(answered, change)| answered.insert(change)) {
                true => state.unanswered.push(stream),
                false => drop(stream.write_all(answer.as_bytes())),
            }
        }
    });
    port
}

impl Request {
    pub fn read(reader: &mut BufReader<&TcpStream>) -> io::Result<Self> {
        let lines = Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
        let mut words = lines.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
        let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let body = serde_json::from_slice(&body).unwrap_or_default();
        Ok(Self { method: words.next().unwrap(), path: words.next().unwrap(), head: lines.join("\n"), body })
    }
}

pub fn response(status: u16, kind: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Stand-in\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n{body}")
}
