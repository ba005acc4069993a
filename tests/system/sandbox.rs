//! Apps that misbehave get a red check that names the cause, and the worker carries on. Secrets reach
//! nothing that a run touches.

use std::net::TcpListener;

use crate::bench::notes::INSERT;
use crate::bench::{Bench, Fixture, Gate, KEY, Reply, assert_has, eventually};

/// The database refuses some aggregations unless it has this much free space.
const NEEDS_ROOM: &str = r#"const client = new (await import("mongodb")).MongoClient("mongodb://127.0.0.1");
const { fsTotalSize, fsUsedSize } = await client.db("app").stats().finally(() => client.close());
if (!(fsTotalSize - fsUsedSize > 600e6)) throw new Error(`only ${fsTotalSize - fsUsedSize} bytes are free`);"#;

const LEAVES_TRACES: &str = r#"await Bun.write("/work/home/left", "");
await db.notes.db.client.db("left").collection("left").insertOne({});
Bun.spawn(["sleep", "600"], { stdout: "ignore", stderr: "ignore", detached: true });"#;
const FINDS_NO_TRACES: &str = r#"const left = await Bun.$`sh -c 'ls /work/home; cat /proc/[0-9]*/comm'`.nothrow().text();
if (!/bun/.test(left) || /left|sleep/.test(left) || (await db.notes.db.client.db("left").collection("left").findOne())) throw new Error(left);"#;

/// Each misdeed is put into the creation of a note, one a round, and then `harmless`, which must pass. The prompt
/// after a misdeed must hold the cause that goes with it.
fn misbehave(misdeeds: &[(&str, &str)], harmless: &str) {
    let code = misdeeds.iter().map(|(code, _)| *code).chain([harmless]);
    let code: Vec<String> = code.map(|code| format!("{code}\n{INSERT}")).collect();
    let bench = Bench::quick(move |call| {
        Some(Fixture::NOTES.altered(call, INSERT, code.get(call.count - 1).filter(|_| call.is("coder/notes"))?))
    });
    let log = bench.run("--iterations 20").exits(0).stderr;
    assert!(!log.contains("back in the queue"), "{log}");
    let calls = bench.model.calls_of("coder/notes");
    assert_eq!(calls.len(), misdeeds.len() + 1, "{log}");
    for ((_, cause), next) in misdeeds.iter().zip(&calls[1..]) {
        let (_, outputs) = next.prompt.split_once("## Output of").or(next.prompt.split_once("# What fails")).unwrap();
        assert_has(outputs, cause);
    }
    bench.assert_nothing_is_left();
}

#[test]
fn an_endless_loop_a_fork_bomb_a_memory_hog_a_full_disk_and_a_flood_of_output() {
    misbehave(
        &[
            // It never yields, as a busy loop would not, but leaves the cores to other tests.
            ("while (note.title) Bun.sleepSync(100);", "timed out after 30000 ms"),
            (
                "Bun.spawn([\"bash\", \"-c\", \"f() { f & f & exec sleep 600; }; f\"], { stderr: \"ignore\" });\nawait Bun.sleep(3000);",
                "processes that it may have",
            ),
            ("const hoard = [];\nwhile (note.title) hoard.push(Buffer.alloc(1e8, 1));", "memory"),
            ("await Bun.$`cat /dev/zero > ballast`.nothrow().quiet();", "It filled its disk"),
            ("Bun.spawn([\"yes\"], { stdout: \"inherit\" });\nawait Bun.sleep(2000);", "MB of output"),
        ],
        "",
    );
}

#[test]
fn an_app_cannot_reach_outside_or_the_next_check_or_read_or_forge_the_tests_and_its_database_has_room() {
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    outside.set_nonblocking(true).unwrap();
    let escape = format!("await fetch(\"http://{}/\");", outside.local_addr().unwrap());
    misbehave(
        &[
            (&escape, "Unable to connect"),
            ("await Bun.file(\"/work/check/tests/acceptance/notes.test.ts\").text();", "no such file"),
            ("await Bun.$`cat tests/acceptance/notes.test.ts`;", "No such file"),
            (&format!("{LEAVES_TRACES}\nawait Bun.write(\"/tmp/tests.xml\", \"<testsuites/>\");"), "read-only"),
        ],
        &format!("{FINDS_NO_TRACES}\n{NEEDS_ROOM}"),
    );
    assert!(outside.accept().is_err(), "the app reached a listener outside its sandbox");
}

#[test]
fn a_server_or_a_prompt_that_a_model_runs_cannot_hang_the_sandbox() {
    let bench = Bench::tally(|call| {
        (call.is("coder/marks") && call.count == 1)
            .then(|| "<run>read answer; echo got-nothing</run>\n<run>echo serving; sleep 600</run>".into())
    });
    bench.run("").exits(0);
    let next = &bench.model.calls_of("coder/marks")[1];
    assert!(next.says("\ngot-nothing") && next.says("serving\n(It did not finish within 20 s.)"), "{}", next.prompt);
}

#[test]
fn a_planted_key_appears_in_no_prompt_container_log_recording_redis_value_or_output() {
    let gate = Gate::default();
    let held = gate.clone();
    let bench = Bench::quick(move |call| match call.count {
        1 if call.is("planner") => Some(Reply::Status(500)),
        1 if call.is("coder/notes") => {
            Some("<read path=\".env\"/>\n<run>env; cat .env ../*/.env /proc/*/environ | tr '\\0' ' '</run>".into())
        }
        _ if call.is("reviewer") => {
            held.pass();
            None
        }
        _ => None,
    });
    bench.write(".env", format!("OPENAI_API_KEY={KEY}\nANTHROPIC_API_KEY={KEY}\n"));
    let mut command = bench.command("factoryctl run --prd prd.md --model openai:scripted -o app --record recording");
    let run = crate::bench::Running::start(command.env("FACTORY_LOG", "debug"));
    eventually("the sandboxes had been used", || run.stderr().contains("verify/notes              accepted"));
    let containers = bench
        .shell(&format!("docker inspect {}", bench.containers().join(" ")))
        .says("\"ReadonlyRootfs\": true")
        .stdout;
    gate.open();
    let ended = run.wait().exits(0);

    let prompts: String = bench.model.calls().into_iter().map(|call| call.prompt).collect();
    assert_has(&prompts, "HOME=/work/home");
    let history = bench.shell("git -C app log --all -p").exits(0).stdout;
    let files = ["home", "app", "recording"].into_iter().flat_map(|folder| walkdir::WalkDir::new(bench.path(folder)));
    let stored: String = files
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect();
    assert_has(&stored, ":blobs");
    assert_has(&stored, "scripted failure for");
    for (place, text) in [
        ("prompts", prompts),
        ("containers", containers),
        ("stderr", ended.stderr),
        ("stdout", ended.stdout),
        ("git", history),
        ("files", stored),
    ] {
        assert!(!text.contains(KEY), "the key is in the {place}");
    }
}
