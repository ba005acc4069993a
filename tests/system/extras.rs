//! Choosing extras: by flag, at the offer after a run, and later.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::bench::{Bench, eventually};
use crate::terminal::{on_a_terminal, terminal};

/// The manual's pack, with a little Terraform.
fn bench() -> Bench {
    let bench = Bench::tally(|_| None);
    bench.write("python-sqlite/extras/terraform/infra/name.tf.j2", "# {{ name }}\n");
    bench
}

fn extras(bench: &Bench) -> Value {
    serde_json::from_str::<Value>(&bench.read("app/.factory/app.json")).unwrap()["extras"].take()
}

#[test]
fn what_a_flag_declined_is_added_later_over_nothing_of_the_users() {
    let bench = bench();
    bench.run("--iac cdk").exits(2).says("the stack pack python-sqlite has no templates for cdk");
    assert!(bench.model.calls().is_empty());
    let run = "run --prd prd.md --model openai:scripted -o app --no-docs --no-diagrams --iac terraform";
    assert!(!on_a_terminal(&bench, run, &[]).wait().exits(0).stdout.contains("Add infrastructure"));
    assert!(bench.path("app/infra/name.tf").exists() && !bench.path("app/docs").exists());

    let add = || bench.factoryctl("add app diagrams --stack ./python-sqlite");
    bench.shell("mkdir elsewhere; ln -s ../elsewhere app/docs").exits(0);
    add().exits(2).says("it has something else at docs/diagrams.md");
    bench.shell("rm app/docs; mkdir app/docs; echo mine >app/docs/diagrams.md").exits(0);
    add().exits(2).says("it has something else at docs/diagrams.md");
    bench.shell("cd app; mv docs/diagrams.md docs/mine.md; git add docs").exits(0);
    add().exits(0).says("Added diagrams, in a commit of its own");
    assert_eq!(bench.shell("git -C app status --porcelain").exits(0).stdout, "A  docs/mine.md\n");
    assert_eq!(extras(&bench), json!(["diagrams", "devcontainer", "terraform"]));

    bench.write("app/docs/diagrams.md", "edited");
    add().exits(0).says("It has diagrams already.");
    assert_eq!(bench.read("app/docs/diagrams.md"), "edited");
    bench.factoryctl("verify app --stack ./python-sqlite").exits(0);

    bench.write("python-sqlite/extras/devcontainer/.devcontainer/env.template", "KEY=<random:8>\n");
    bench.write("app/.git/info/exclude", ".env\n");
    bench.factoryctl("add app devcontainer --stack ./python-sqlite").exits(0);
    assert_eq!(bench.read("app/.env").len(), "KEY=12345678\n".len());
}

#[test]
fn a_person_at_a_terminal_is_offered_infrastructure_and_what_they_typed_earlier_answers_nothing() {
    let bench = bench();
    let mut script = terminal(&bench, "run --prd prd.md --model openai:scripted -o app");
    let screen = std::fs::File::create(bench.path("screen")).unwrap();
    let mut script = script.stdin(Stdio::piped()).stdout(screen).spawn().unwrap();
    let mut keyboard = script.stdin.take().unwrap();
    keyboard.write_all(b"no\n").unwrap();
    let question = "Add infrastructure as code, for AWS? [terraform/No]";
    eventually("it asked", || bench.read("screen").contains(question) || script.try_wait().unwrap().is_some());
    keyboard.write_all(b"t\n").unwrap();
    assert!(script.wait().unwrap().success(), "{}", bench.read("screen"));
    assert_eq!(bench.shell("git -C app log -1 --format=%s").exits(0).stdout, "Add terraform\n");
    assert_eq!(bench.read("app/infra/name.tf"), "# tally\n");
}
