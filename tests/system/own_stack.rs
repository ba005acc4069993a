//! Follows the manual's page on writing a stack pack, word for word.

use crate::bench::{Bench, Fixture, assert_has, notes};
use crate::cluster::Cluster;

#[test]
fn the_manuals_pack_passes_doctor_builds_an_app_and_previews_it() {
    let bench = Bench::with(Fixture::TALLY, |call| {
        (call.is("coder/marks") && call.count == 1)
            .then(|| Fixture::TALLY.altered(call, " WHERE name = :name\", body", "\""))
    });
    let commands = bench.follow_the_manual();
    assert_eq!(commands.len(), 2);
    bench.spawn(&commands[0]).wait().exits(0).says("it is sound, and its images are ready");
    bench.spawn(&format!("{} --model openai:scripted", commands[1])).wait().exits(0).says("Stack: python-sqlite");
    assert_has(&bench.model.calls_of("coder/marks")[1].prompt, "[1, 2, 3] == [1, 2, 1]");
    assert_has(&bench.read("app/.factory/report.md"), "| R1 | 3 | Marks are counted by name. | 1 of 1 |");

    bench.factoryctl("preview app").exits(2).says("give its folder with --stack");
    let (preview, url) = bench.preview("app --stack ./python-sqlite");
    let mark = || bench.shell(&format!(r#"curl -s {url}/marks -d '{{"name": "x"}}'"#)).exits(0).stdout;
    assert_eq!([mark(), mark()], ["1", "2"]);
    preview.signal("INT");
    preview.wait().exits(0);
    crate::verify::live_with_the_tally_app(&bench);
    bench.assert_nothing_is_left();
}

#[test]
fn a_pack_that_extends_another_adds_its_own_rules_and_advice() {
    let bench = Bench::new(|call| {
        let guessable = format!("{} void Math.random();", notes::INSERT);
        call.is("coder/notes").then(|| Fixture::NOTES.altered(call, notes::INSERT, &guessable))
    });
    bench.follow_the_manual();
    let mut run = bench.start_run("--stack house-api");
    run.wait_for("`Math.random`: it is guessable");
    run.signal("INT");
    run.wait().exits(130);
    let prompt = &bench.model.calls_of("coder/notes")[0].prompt;
    assert!(prompt.contains("withLock") && prompt.contains("Log every refused request"));
}

#[test]
fn an_unsound_pack_is_refused_with_its_cause_before_any_call() {
    let bench = Bench::with(Fixture::TALLY, |_| None);
    for (file, right, wrong, cause) in [
        ("stack.toml", "memory_mb", "memory", "unknown field `memory`"),
        ("stack.toml", "private = [\"tests/**\"]", "", "`private` must cover tests.file"),
        ("stack.toml", "stubs = [\"features/", "stubs = [\"src/", "no template gives the stub src/things.py"),
        ("stack.toml", "name = \"lint\"", "name = \"tests\"", "the name of the check \"tests\" is taken"),
        ("stack.toml", "summary", "extends = [\"parts/nothing\"]\nsummary", "extends \"parts/nothing\""),
        ("templates/routes.py.j2", "op.path", "op.paht", "routes.py.j2:8"),
    ] {
        bench.follow_the_manual();
        let path = format!("python-sqlite/{file}");
        bench.write(&path, bench.read(&path).replace(right, wrong));
        bench.factoryctl("doctor --stack ./python-sqlite").exits(3).says(cause);
        bench.run("--stack ./python-sqlite").exits(2).says(cause);
    }
    bench.run("--stack ./nowhere").exits(2).says("the stack pack in ./nowhere cannot be read");
    assert!(bench.model.calls().is_empty());
}

#[test]
fn a_cluster_builds_no_submitters_dockerfile_unless_it_is_told_to() {
    let bench = Bench::with(Fixture::TALLY, |_| None);
    bench.follow_the_manual();
    let cluster = Cluster::start(&bench, 0);
    let submit = "submit --prd prd.md --model openai:scripted --stack ./python-sqlite --detach";
    bench.factoryctl(submit).exits(2).says("--trust-submitters");
    cluster.stop();
}
