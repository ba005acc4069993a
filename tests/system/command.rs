//! A script serves as the model, and only the user can say which.

use crate::bench::{Bench, Fixture, KEY, Running, assert_has, eventually};
use crate::cluster::Cluster;

/// Answers from files, but first hangs for as long as there is a file named `hang`.
const AGENT: &str = r#"#!/bin/sh
own_part=$(sed -n '/^# Your role: /,$p')
{ env; ls -A; } >>"${0%/*}/seen"
cd "${0%/*}"
if [ -e hang ]; then sleep 600 & mv hang hanging; wait; fi
role=$(printf '%s\n' "$own_part" | sed -n '1s/.*: //p')
slice=$(printf '%s\n' "$own_part" | sed -n 's/.*the slice `\([a-z-]*\)`.*/\1/p' | head -n 1)
cat "replies/$role" || cat "replies/$role-$slice"
"#;

fn bench_with_agent() -> Bench {
    let (bench, fixture) = (Bench::tally(|_| None), Fixture::TALLY);
    bench.write("replies/planner", fixture.plan()["outline"].to_string());
    bench.write("replies/reviewer", r#"{"findings": []}"#);
    for slice in ["marks", "resets"] {
        bench.write(&format!("replies/architect-{slice}"), fixture.plan()["contracts"][slice].to_string());
        bench.write(&format!("replies/coder-{slice}"), fixture.code(slice));
        bench.write(&format!("replies/examiner-{slice}"), fixture.tests(slice));
    }
    bench.write("agent", AGENT);
    bench.shell("chmod +x agent").exits(0);
    bench
}

#[test]
fn a_script_builds_an_app_dies_with_factory_and_is_named_again_to_resume() {
    let bench = bench_with_agent();
    bench.write(".env", "NODE_OPTIONS=planted\nXDG_CONFIG_HOME=planted\nAPP_SECRET=planted\n");
    for signal in ["INT", "KILL"] {
        bench.write("hang", "");
        let run = bench.spawn("factoryctl run --prd prd.md --command ./agent");
        eventually("the script hung", || !bench.path("hang").exists());
        run.signal(signal);
        run.wait();
        eventually("nothing was left", || bench.processes().is_empty());
    }
    bench.factoryctl("resume").exits(3).says("command:default has no program");
    Running::start(bench.command("factoryctl resume").env("LLM_COMMAND", bench.path("agent"))).wait().exits(0);

    assert_has(&bench.read("app/.factory/report.md"), "command:default");
    let seen = bench.read("seen");
    assert!(seen.contains("PATH=") && !seen.contains("planted") && !seen.contains("prd.md"), "{seen}");
    assert!(bench.model.calls().is_empty());
}

#[test]
fn no_file_in_a_folder_and_no_submitter_can_name_the_program() {
    let bench = bench_with_agent();
    let (agent, order) = (bench.path("agent").display().to_string(), "--prd prd.md --stack static-web");
    bench.write(".env", format!("LLM_PROVIDER=command\nLLM_COMMAND={agent}\n"));
    bench.factoryctl(&format!("run {order}")).exits(3).says(".env cannot name one");
    bench.write(".env", "");
    bench.write("factory.toml", format!("models = ['command:{agent}']"));
    bench.factoryctl(&format!("run {order}")).exits(3).says("has no program");
    bench.factoryctl("doctor --stack static-web --command ./agent").exits(0).says("has its program (not run)");

    let cluster = Cluster::start(&bench, 0);
    bench.factoryctl(&format!("submit {order} --command ./agent")).exits(2).says("only its operator");
    let mut submit = bench.command(&format!("factoryctl submit {order} --model command"));
    Running::start(submit.env("LLM_COMMAND", &agent)).wait().exits(3).says("where the coordinator starts");
    cluster.stop();
    assert!(!bench.path("seen").exists());
}

#[test]
fn inside_an_app_its_settings_files_are_not_read() {
    let bench = Bench::new(|_| None);
    bench.write("app/.factory/app.json", "{}");
    for folder in ["app", "app/src"] {
        bench
            .write(&format!("{folder}/.env"), format!("OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={}\n", bench.model.url()));
        bench.write(&format!("{folder}/factory.toml"), "not even TOML");
        let mut run = bench.command("factoryctl run --brief notes");
        run.current_dir(bench.path(folder)).env_remove("OPENAI_API_KEY").env_remove("OPENAI_BASE_URL");
        Running::start(&mut run).wait().exits(3).says("no model provider is configured").says("are not read");
    }
}
