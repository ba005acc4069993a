//! A stand-in for `flyctl` and for Fly.io's proxy, written from flyctl's source. It has only some of the real
//! commands and flags, and refuses the rest.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;

use factory_common::Tree;
use serde_json::{Value, json};

use super::cloud::{Request, Shared, State, listen, response};

/// Each command's number of arguments, and its flags. One that ends in `=` takes a value.
const COMMANDS: [(&str, usize, &str); 13] = [
    ("orgs list", 0, "json"),
    ("apps list", 0, "json"),
    ("apps create", 1, "org="),
    ("ips list", 0, "app= json"),
    ("ips allocate-v4", 0, "app= shared"),
    ("ips allocate-v6", 0, "app="),
    ("secrets list", 0, "app= json"),
    ("secrets import", 0, "app= stage"),
    ("volumes list", 0, "app= json"),
    ("machine list", 0, "app= json"),
    ("machine stop", 1, "app= wait-timeout="),
    ("machine start", 1, "app="),
    (
        "deploy",
        1,
        "app= config= ha build-only push remote-only dockerfile= image-label= image= no-public-ips vm-memory=",
    ),
];

pub type Settings = BTreeMap<String, String>;

#[derive(Default)]
pub struct Account {
    pub apps: BTreeMap<String, App>,
    pub other_orgs: Vec<&'static str>,
    /// A command that fails, and what it says.
    pub failing: Option<(&'static str, String)>,
    /// Answers that replace those of a sound app, by path.
    pub answers: BTreeMap<&'static str, (u16, &'static str)>,
    pub secret_values: Vec<String>,
}

#[derive(Clone, Default)]
pub struct App {
    port: u16,
    pub secrets: Settings,
    pub ips: Vec<&'static str>,
    pub has_volume: bool,
    /// The context of each image that was pushed.
    pub images: BTreeMap<String, Tree>,
    pub machines: Vec<Machine>,
}

#[derive(Clone)]
pub struct Machine {
    state: &'static str,
    pub config: Value,
    /// Its secrets and settings, as they were at its last release.
    pub env: Settings,
}

pub fn serve(state: &mut State, shared: &Shared, reader: &mut BufReader<&TcpStream>) -> io::Result<String> {
    let mut fields = reader.split(0).map(|field| field.map(|bytes| String::from_utf8(bytes).unwrap()));
    let mut next = || fields.next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()));
    let arguments = (0..next()?.parse().unwrap()).map(|_: usize| next()).collect::<io::Result<Vec<_>>>()?;
    let (env, input) = (next()?, next()?);
    state.exposed += &format!("{arguments:?}{env}");
    Ok(match run(state, shared, &arguments, &input) {
        Ok(output) => format!("0\n{output}\n"),
        Err(why) => format!("1\nError: {why}\n"),
    })
}

fn parse(arguments: &[String]) -> Result<(&'static str, Vec<String>, Settings), String> {
    let is_named = |name: &str| name.split(' ').eq(arguments.iter().take(name.split(' ').count()));
    let (command, count, known) = COMMANDS.into_iter().find(|(name, ..)| is_named(name)).ok_or("unknown command")?;
    let (mut rest, mut plain, mut flags) =
        (arguments[command.split(' ').count()..].iter(), Vec::new(), Settings::new());
    while let Some(word) = rest.next() {
        let Some(flag) = word.strip_prefix("--") else {
            plain.push(word.clone());
            continue;
        };
        let (name, joined) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let kind =
            known.split(' ').find(|one| one.trim_end_matches('=') == name).ok_or(format!("unknown flag: {word}"))?;
        let value =
            joined.or_else(|| if kind.ends_with('=') { rest.next().map(|value| &**value) } else { Some("true") });
        flags.insert(name.to_owned(), value.ok_or(format!("flag needs an argument: {word}"))?.to_owned());
    }
    match plain.len() == count && (flags.contains_key("json") || !command.ends_with("list")) {
        true => Ok((command, plain, flags)),
        false => Err(format!("{command} accepts {count} arg(s), received {}", plain.len())),
    }
}

fn run(state: &mut State, shared: &Shared, arguments: &[String], input: &str) -> Result<String, String> {
    let (command, plain, flags) = parse(arguments)?;
    let State { fly, changes, .. } = state;
    if let Some((_, why)) = fly.failing.as_ref().filter(|(failing, _)| *failing == command) {
        return Err(format!("{why} {input}"));
    }
    let orgs = || ["personal"].iter().chain(&fly.other_orgs).copied();
    // Go prints an empty list as null.
    let list = |rows: Vec<Value>| Ok(json!(Some(rows).filter(|rows| !rows.is_empty())).to_string());
    match command {
        "orgs list" => return Ok(Value::from_iter(orgs().map(|slug| (slug, "An organisation"))).to_string()),
        "apps list" => {
            let row =
                |(name, app): (&String, &App)| json!({"Name": name, "Hostname": format!("127.0.0.1:{}", app.port)});
            return list(fly.apps.iter().map(row).collect());
        }
        "apps create" if !orgs().any(|slug| flags.get("org").is_some_and(|org| org == slug)) => {
            return Err("org slug must be specified when not running interactively".into());
        }
        "apps create" if fly.apps.contains_key(&plain[0]) => return Err("Name has already been taken".into()),
        "apps create" => {
            fly.apps.insert(plain[0].clone(), App { port: listen(shared, proxy), ..App::default() });
            changes.push(format!("create {}", plain[0]));
            return Ok(format!("New app created: {}", plain[0]));
        }
        _ => {}
    }

    let name = flags.get("app").ok_or("the config for your app is missing an app name")?;
    let app = fly.apps.get_mut(name).ok_or(format!("Could not find App \"{name}\""))?;
    let change = match command {
        "ips list" => return list(app.ips.iter().map(|kind| json!({"Type": kind})).collect()),
        "secrets list" => return list(app.secrets.keys().map(|name| json!({"name": name, "digest": "0"})).collect()),
        "volumes list" => return list(Vec::from_iter(app.has_volume.then(|| json!({"id": "vol_1", "name": "data"})))),
        "machine list" => {
            let row = |(id, Machine { state, config, .. }): (usize, &mut Machine)| {
                let state = std::mem::replace(state, if *state == "replacing" { "stopped" } else { state });
                json!({"id": id.to_string(), "state": state, "config": {"env": config["env"]}})
            };
            return list(app.machines.iter_mut().enumerate().map(row).collect());
        }
        "ips allocate-v4" if !flags.contains_key("shared") => return Err("yes flag must be specified".into()),
        // The real one allocates another IPv6 address each time.
        "ips allocate-v4" | "ips allocate-v6" => {
            app.ips.push(if flags.contains_key("shared") { "shared_v4" } else { "v6" });
            app.ips.last().unwrap().to_string()
        }
        "secrets import" => {
            let secrets = parse_secrets(input).filter(|secrets| !secrets.is_empty() && flags.contains_key("stage"));
            let secrets = secrets.ok_or("Secrets must be provided as NAME=VALUE pairs")?;
            fly.secret_values.extend(secrets.values().cloned());
            app.secrets.extend(secrets.clone());
            Vec::from_iter(secrets.into_keys()).join(",")
        }
        "machine stop" | "machine start" => {
            let machine =
                plain[0].parse().ok().and_then(|id: usize| app.machines.get_mut(id)).ok_or("machine not found")?;
            if machine.state == "replacing" {
                return Err("unable to start machine from current state: 'replacing'".into());
            }
            machine.state = if command == "machine start" { "started" } else { "stopped" };
            command.replace("machine ", "")
        }
        _ => deploy(state, name, Path::new(&plain[0]), &flags)?.to_owned(),
    };
    state.changes.push(format!("{change} {name}"));
    Ok(String::new())
}

/// With the real parser's rules for comments and quotes.
fn parse_secrets(input: &str) -> Option<Settings> {
    let (mut secrets, mut lines) = (Settings::new(), input.lines());
    while let Some(line) = lines.next() {
        let (name, value) = line.split_once('=')?;
        let comment = value.split_once('#').filter(|(before, _)| before.matches('"').count() % 2 == 0);
        let mut value = comment.map_or(value, |(before, _)| before.trim_end()).trim_start().to_owned();
        if value.starts_with("\"\"\"") {
            while value.len() < 6 || !value.ends_with("\"\"\"") {
                value += &format!("\n{}", lines.next()?);
            }
            value = value[3..value.len() - 3].to_owned();
        } else if ['"', '\''].iter().any(|quote| value.starts_with(*quote) && value.ends_with(*quote)) {
            value = value[1..value.len() - 1].to_owned();
        }
        secrets.insert(name.to_owned(), value);
    }
    Some(secrets)
}

fn deploy(state: &mut State, name: &str, context: &Path, flags: &Settings) -> Result<&'static str, String> {
    let text = std::fs::read_to_string(&flags["config"]).map_err(|cause| cause.to_string())?;
    let config: Value = toml::from_str(&text).map_err(|cause| cause.to_string())?;
    state.exposed += &text;
    let ports = Vec::from_iter(state.fly.apps.iter().map(|(name, app)| (name.clone(), app.port)));
    let app = state.fly.apps.get_mut(name).unwrap();
    if config["app"] != name || !context.is_dir() {
        return Err("the config or the working directory is not this app's".into());
    }
    if flags.contains_key("build-only") {
        let (image, dockerfile) =
            (format!("registry.fly.io/{name}:{}", flags["image-label"]), Path::new(&flags["dockerfile"]));
        let files = dockerfile.is_file().then(|| Tree::read(context).unwrap()).ok_or("Dockerfile not found")?;
        state.containers.build(name, context, dockerfile)?;
        app.images.extend(flags.contains_key("push").then_some((image, files)));
        return Ok("build");
    }
    let image = &flags["image"];
    if image.starts_with("registry.fly.io/") && !app.images.contains_key(image) {
        return Err(format!("Could not find image \"{image}\""));
    }
    let plain = config["env"].as_object().into_iter().flatten();
    let plain = plain.map(|(name, value)| (name.clone(), value.as_str().unwrap().to_owned()));
    let machine = Machine { state: "started", env: plain.chain(app.secrets.clone()).collect(), config };
    state.containers.release(name, image, &machine, &ports);
    if app.machines.is_empty() {
        app.has_volume |= machine.config["mounts"].is_array();
        app.machines = vec![machine.clone(); if flags.get("ha").is_some_and(|ha| ha == "false") { 1 } else { 2 }];
    }
    // A stopped machine is updated in the background, and stays stopped.
    for old in &mut app.machines {
        *old = Machine { state: if old.state == "started" { "started" } else { "replacing" }, ..machine.clone() };
    }
    Ok("release")
}

/// Passes a request to the app's container or, if none was built, answers as a sound app would.
fn proxy(state: &mut State, _: &Shared, reader: &mut BufReader<&TcpStream>) -> io::Result<String> {
    let (port, request) = (reader.get_ref().local_addr()?.port(), Request::read(reader)?);
    assert_eq!(request.method, "GET", "a smoke test must write nothing");
    let (name, app) = state.fly.apps.iter().find(|(_, app)| app.port == port).unwrap();
    let service =
        app.machines.iter().find(|machine| machine.state == "started").map(|machine| &machine.config["http_service"]);
    let Some(service) = service.filter(|_| app.ips.len() > 1) else { return Ok(response(500, "text/plain", "Down")) };
    if let Some(answer) = state.containers.forward(name, &service["internal_port"], &request) {
        return Ok(answer);
    }
    Ok(match (state.fly.answers.get(&*request.path), service["checks"].is_array()) {
        (Some((status, body)), _) => response(*status, "application/json", body),
        _ if request.path.ends_with("/health") => response(200, "application/json", r#"{"status":"ok"}"#),
        (_, true) => response(401, "application/json", "{}"),
        (_, false) => response(200, "text/html", "<!doctype html>"),
    })
}
