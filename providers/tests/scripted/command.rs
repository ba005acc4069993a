//! The `command` provider, with shell scripts for programs.

use std::fs;
use std::time::{Duration, Instant};

use factory_providers::{Environment, Error, ErrorKind, Model, Providers, Reply, Request, Stop};

use crate::server::{KEY, request};

fn providers(flag: Option<&str>, exported: &[(&str, &str)]) -> Providers {
    let pairs = [("PATH", "/usr/bin:/bin")].iter().chain(exported);
    let environment: Environment = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let setting = |name: &str| exported.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    Providers::with_programs(&setting, flag, &environment).unwrap()
}

fn model(name: &str) -> Model {
    name.parse().unwrap()
}

async fn ask(line: &str, exported: &[(&str, &str)], request: &Request) -> Result<Reply, Error> {
    providers(Some(line), exported).complete(&model("command"), request, || ()).await
}

async fn run(script: &str, exported: &[(&str, &str)]) -> Result<Reply, Error> {
    ask(&format!("sh -c '{script}'"), exported, &request()).await
}

async fn assert_it_ends(pid: &str) {
    let deadline = Instant::now() + Duration::from_secs(30);
    let state = || std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    while !matches!(state().trim_ascii().first(), None | Some(b'Z')) {
        assert!(Instant::now() < deadline, "process {pid} is still running");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_prompt_of_any_size_and_content_is_piped_as_it_is_and_counted_by_length() {
    let task = "'; exit 1 # $(false) `false` \0 é\n".repeat(30_000);
    let reply =
        ask("cat", &[], &Request { task: task.clone(), shared: vec!["prd".into()], ..request() }).await.unwrap();
    assert!(reply.text == format!("role\n\nprd\n\n{task}") && reply.stop == Stop::Complete);
    let (usage, tokens) = (reply.usage.unwrap(), reply.text.len().div_ceil(3) as u64);
    assert_eq!((usage.input, usage.output), (tokens, tokens));

    let unread = ask("echo '$HOME' | \"two words\"", &[], &Request { task, ..request() }).await.unwrap();
    assert_eq!(unread.text, "$HOME | two words\n");
}

#[tokio::test]
async fn it_runs_in_an_empty_folder_that_is_then_removed_and_gets_none_of_factorys_secrets() {
    let secrets = ["ANTHROPIC_API_KEY", "FACTORY_TOKEN", "FACTORY_REDIS", "LANGSMITH_API_KEY", "LLM_COMMAND_OTHER"];
    let notifiers = ["TELEGRAM_BOT_TOKEN", "FACTORY_WEBHOOK_URL"].map(|name| (name, KEY));
    let exported = [&secrets.map(|name| (name, KEY))[..], &notifiers, &[("AGENT_LOGIN", "mine")]].concat();
    let text = run("pwd; ls -A | wc -l; env; touch notes", &exported).await.unwrap().text;
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    assert!(!fs::exists(lines[0]).unwrap() && lines[1] == "0", "{text}");
    assert!(lines.contains(&"AGENT_LOGIN=mine") && !text.contains(KEY), "{text}");
}

#[tokio::test]
async fn a_failure_shows_the_end_of_what_it_said() {
    for (script, said) in [
        ("seq 100000 >&2; echo log in first >&2; echo half; exit 7", "99999 100000 log in first"),
        ("echo usage limit reached; exit 1", "failed with exit status: 1: usage limit reached"),
        ("echo; echo nothing to say >&2", "wrote no reply on stdout: nothing to say"),
    ] {
        let error = run(script, &[]).await.unwrap_err();
        let message = error.to_string();
        assert!(error.kind() == ErrorKind::Transient && message.ends_with(said) && message.len() < 800, "{message}");
    }
}

#[tokio::test]
async fn endless_output_is_cut_short() {
    let reply = ask("yes", &[], &request()).await.unwrap();
    assert_eq!((reply.stop, reply.text.len()), (Stop::Truncated, 2 << 20));
}

#[tokio::test]
async fn what_it_started_dies_with_it_whether_it_times_out_or_ends() {
    let late = run("sleep 600 & echo $! >&2; wait", &[("LLM_TIMEOUT_MS", "1500")]).await.unwrap_err().to_string();
    let (_, pid) = late.split_once("did not finish in 1.5s (LLM_TIMEOUT_MS): ").expect(&late);
    assert_it_ends(pid).await;
    assert_it_ends(&run("sleep 600 & echo $!", &[]).await.unwrap().text).await;
}

#[tokio::test]
async fn no_more_run_at_once_than_are_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let exported = [("LLM_MAX_PROGRAMS", "1"), ("LOCK", &format!("{}/lock", folder.path().display()))];
    let providers = providers(Some("sh -ec 'mkdir $LOCK; sleep 0.2; rmdir $LOCK; echo alone'"), &exported);
    let (model, request) = (model("command"), request());
    let call = || providers.complete(&model, &request, || ());
    tokio::try_join!(call(), call(), call()).unwrap();
}

#[tokio::test]
async fn a_name_only_picks_among_the_programs_that_the_user_gave() {
    let exported = [("LLM_COMMAND", "echo exported"), ("LLM_COMMAND_TOP_TIER", "echo top")];
    for (flag, name, text) in [
        (None, "command", "exported\n"),
        (Some("echo flag"), "command", "flag\n"),
        (Some("echo flag"), "command:top-tier", "top\n"),
    ] {
        assert_eq!(providers(flag, &exported).complete(&model(name), &request(), || ()).await.unwrap().text, text);
    }
    let providers = providers(None, &exported);
    for name in ["command:cat", "command:/bin/cat"] {
        assert_eq!(providers.check(&model(name)).await.unwrap_err().kind(), ErrorKind::NotConfigured);
    }
    let profile = providers.check(&providers.default_model().unwrap()).await.unwrap();
    assert_eq!((profile.window, profile.price.ceiling(1000, 1000), profile.sees), (128_000, 0, false));
}

#[tokio::test]
async fn a_program_that_cannot_be_run_is_refused_without_showing_its_arguments() {
    let from_here = "../".repeat(40) + "bin";
    for (line, path, cause) in [
        (format!("cat '{KEY}"), "/bin", "every quote closed"),
        (format!("no-such-agent {KEY}"), "/bin", "names no-such-agent, which was not found"),
        (format!("/etc {KEY}"), "/bin", "not executable"),
        (format!("{from_here}/cat"), "/bin", "must give a full path"),
        ("cat".to_owned(), &from_here, "not found"),
    ] {
        let providers = providers(None, &[("LLM_COMMAND", &line), ("PATH", path)]);
        let error = providers.check(&model("command")).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(KEY), "{error}");
    }
}
