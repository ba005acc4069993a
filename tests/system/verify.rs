//! What people do to a finished app, and what `verify` makes of it. Tests that build an app anyway call these.

use factory_common::stack::Stack;
use regex::Regex;

use crate::bench::{Bench, Running, assert_has, eventually};

/// `app` is the manual's small one, whose check takes a moment.
pub fn live_with_the_tally_app(bench: &Bench) {
    let verify = |arguments: &str| bench.factoryctl(&format!("verify copy --stack ./python-sqlite {arguments}"));
    bench.factoryctl("verify").exits(2).says("not an app that Factory built");
    bench.shell("mkdir copy; git -C app archive HEAD | tar -xC copy; sed -i.old 's/$/\r/' copy/tests/*; rm copy/tests/*.old").exits(0);
    verify("--junit prd.md/report.xml").exits(2).says("cannot write prd.md/report.xml");
    let mut engineless = bench.command("factoryctl verify copy --stack ./python-sqlite");
    Running::start(engineless.env("DOCKER_HOST", format!("unix://{}", bench.path("no.sock").display())))
        .wait()
        .exits(3);

    bench.write("copy/.env", "KEY=secret\n");
    bench.write("copy/my tools/prüf.sh", "#!/bin/sh\n[ ! -e .env ]\n");
    bench.shell("cd copy; chmod +x my*/*; ln -s 'my tools' tools").exits(0);
    let own = "import subprocess\ndef test_own():\n    assert subprocess.call('tools/prüf.sh') == 7\n";
    bench.write("copy/tests/my own_test.py", own);
    let frozen = bench.read("copy/tests/marks_test.py");
    bench.write("copy/tests/marks_test.py", frozen.replace("each name's", "the"));
    let ledger = bench.read("copy/.factory/app.json");
    verify("--refreeze")
        .exits(1)
        .says("(1 problem; ")
        .says("my own_test.py > test_own\n  AssertionError: assert 0 == 7");
    assert_eq!(bench.read("copy/.factory/app.json"), ledger);

    bench.write("copy/tests/my own_test.py", own.replace('7', "0"));
    verify("--refreeze").exits(0).says("no longer required:\n  tests/marks_test.py > [R1] counts each name's marks");
    verify("").exits(0).says("refrozen:\n  tests/marks_test.py\n  tests/my own_test.py\nPASSED").says(".env (may hold");

    let interrupted = bench.spawn("factoryctl verify copy --stack ./python-sqlite");
    eventually("a container was made", || !bench.containers().is_empty());
    interrupted.signal("INT");
    interrupted.wait().exits(130);
    assert_eq!(bench.containers(), [""; 0]);
}

pub fn clone_and_spoil_the_todo_api(bench: &Bench) {
    bench.shell(r#"git clone --quiet --depth 1 --config core.autocrlf=true "file://$PWD/todo-api" clone"#).exits(0);
    bench.factoryctl("verify clone").exits(0).says("This is the tree that Factory verified.");

    let change = |path: &str, from: &str, to: &str| {
        assert_has(&bench.read(path), from);
        bench.write(path, bench.read(path).replacen(from, to, 1));
    };
    change(
        "clone/src/features/todos/todos.repository.ts",
        "findOne({ id, ownerId })",
        "findOne({ id, $comment: ownerId })",
    );
    bench.factoryctl("verify clone --junit out/report.xml").exits(1).says("Expected: 404").says("Received: 200");
    assert_has(&bench.read("out/report.xml"), r#"type="test-failed""#);

    bench.shell("git -C clone checkout --quiet .").exits(0);
    change("clone/tests/acceptance/todos.test.ts", "status).toBe(404)", "status).toBeLessThan(500)");
    let weakened = bench.factoryctl("verify clone --json").exits(1).json();
    let failures = weakened["failures"].as_array().unwrap().iter().map(|one| [&one["rule"], &one["subject"]]);
    assert_eq!(failures.collect::<Vec<_>>(), [["frozen-test-edited", "tests/acceptance/todos.test.ts"]]);
}

#[test]
fn each_packs_workflow_installs_the_tools_that_its_sandbox_has() {
    let pin = Regex::new(r"\w+(@|==)[\d.]+").unwrap();
    for name in Stack::built_in_names() {
        let pack = Stack::built_in(&name).unwrap().files;
        let steps: String = pack.filtered(|path| path.contains("ci")).texts().map(|(_, text)| text).collect();
        let dockerfile = pack.text("Dockerfile").unwrap();
        let pins: Vec<_> = pin.find_iter(&dockerfile).collect();
        assert!(!pins.is_empty());
        pins.iter().for_each(|pin| assert_has(&steps, &format!(" {}\n", pin.as_str())));
    }
}
