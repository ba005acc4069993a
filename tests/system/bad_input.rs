//! Bad input gets one line and the right exit status before anything is spent; files as people really
//! save them are not bad input.

use std::net::TcpListener;

use crate::bench::{Bench, Fixture, Reply, Running, assert_has};

type Settings<'a> = &'a [(&'a str, &'a str)];

#[test]
fn bad_input_is_refused_in_one_line_with_nothing_spent_or_touched() {
    let bench = Bench::new(|_| None);
    bench.write("empty.md", " \r\n\n");
    bench.write("binary.md", b"\x89PNG\r\n\x1a\n\0\0");
    bench.write("huge.md", "word ".repeat(420_000));
    bench.write("long.md", "word ".repeat(400_000));
    bench.write("slides/a.key", "?");
    bench.write("old.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    bench.write("cut.docx", b"PK\x03\x04\x14\0");
    bench.write("cut.pdf", "%PDF-1.7\n1 0 obj\n<<");
    bench.write("mine/notes.txt", "precious");
    let closed = format!("http://{}/v1", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let no_engine = format!("unix://{}", bench.path("no.sock").display());

    let model = "--model openai:scripted";
    let cases: [(&str, Settings<'_>, i32, &str); 24] = [
        (&format!("{model} --prd absent.md"), &[], 2, "absent.md cannot be read"),
        (&format!("{model} --prd slides"), &[], 2, "has no text that can be read (files of other kinds: a.key)"),
        (&format!("{model} --prd old.doc"), &[], 2, "save it as a plain .docx or PDF"),
        (&format!("{model} --prd cut.docx"), &[], 2, "cut.docx is damaged"),
        (&format!("{model} --prd cut.pdf"), &[], 2, "cut.pdf is damaged"),
        (&format!("{model} --prd -"), &[], 2, "the PRD is empty"),
        (&format!("{model} --prd empty.md"), &[], 2, "the PRD is empty"),
        (&format!("{model} --prd binary.md"), &[], 2, "is binary"),
        (&format!("{model} --prd huge.md"), &[], 2, "over the limit of 2 MB"),
        (&format!("{model} --prd /dev/zero"), &[], 2, "over the limit of 50 MB"),
        (&format!("{model} --prd long.md"), &[], 2, "too long for openai:scripted"),
        (&format!("{model} --prd prd.md -o mine"), &[], 2, "already holds files"),
        (&format!("{model} --prd prd.md -o mine/notes.txt"), &[], 2, "cannot write to"),
        (&format!("{model} --prd prd.md --record mine"), &[], 2, "already holds files"),
        (&format!("{model} --prd prd.md --stack rails"), &[], 2, "no stack pack is called \"rails\""),
        (&format!("{model} --prd prd.md --name Not_Kebab"), &[], 2, "lower-case words"),
        (&format!("{model} --prd prd.md --limit task.euros=3"), &[], 2, "there is no limit \"task.euros\""),
        (&format!("{model} --prd prd.md --model boss=openai:x"), &[], 2, "role must be one of"),
        ("--prd prd.md --replay mine", &[], 2, "has no recording.json"),
        ("--prd prd.md --model nobody:x", &[], 2, "unknown provider"),
        ("--prd prd.md", &[("OPENAI_API_KEY", ""), ("OPENAI_BASE_URL", "")], 3, "no model provider is configured"),
        (&format!("{model} --prd prd.md"), &[("OPENAI_API_KEY", "sk-wrong-123456789")], 3, "OPENAI_API_KEY"),
        (&format!("{model} --prd prd.md"), &[("OPENAI_BASE_URL", &closed)], 3, "127.0.0.1"),
        (&format!("{model} --prd prd.md"), &[("DOCKER_HOST", &no_engine)], 3, "no container engine answered"),
    ];
    for (arguments, settings, code, cause) in cases {
        let mut command = bench.command(&format!("factoryctl run {arguments}"));
        let refused = Running::start(command.envs(settings.iter().copied())).wait().exits(code).says(cause);
        assert_eq!((refused.stderr.lines().count(), refused.stdout.as_str()), (1, ""), "{}", refused.stderr);
        assert!(!refused.stderr.contains("sk-wrong"));
    }
    assert!(bench.model.calls().is_empty());
    assert_eq!(bench.read("mine/notes.txt"), "precious");
    assert!(!bench.path("app").exists());
    assert_eq!(bench.factoryctl("list --json").exits(0).stdout, "[]\n");
    bench.factoryctl("status abc").exits(2).says("there is no run");
    bench.assert_nothing_is_left();
}

/// The first prompt that a run sends for these bytes.
fn first_prompt(prd: &[u8]) -> String {
    let bench = Bench::new(|_| Some(Reply::Text("No.".into())));
    bench.write("prd.md", prd);
    bench.run("").exits(1);
    bench.model.calls()[0].prompt.clone()
}

#[test]
fn however_a_prd_was_saved_the_model_sees_the_same_text() {
    let clean = Fixture::NOTES.file("prd.md") + "Größe: 5 €, 日本語 🙂\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let expected = first_prompt(clean.as_bytes());
    assert_has(&expected, "Größe: 5 €, 日本語 🙂");
    for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(first_prompt(&saved), expected);
    }
}

#[test]
fn a_prd_with_no_headings_in_another_language_is_built() {
    let bench = Bench::tally(|_| None);
    bench.write("prd.md", "個人のメモを保存するAPI。\n".repeat(9) + "{{ テンプレートではない }} \u{1b}[2J\n");
    bench
        .run("")
        .exits(0)
        .says("VERIFIED: 個人のメモを保存するAPI。")
        .says("Plan: 2 requirements in marks, resets; 0 untestable, 0 left out");
    assert_has(&bench.model.calls()[0].prompt, "10| {{ テンプレートではない }}");
}

#[test]
fn settings_come_from_flags_then_the_environment_then_the_file() {
    let bench = Bench::new(|_| Some(Reply::Text("No.".into())));
    bench.write("factory.toml", "models = [\"openai:from-file\"]\n");
    bench.write(".env", format!("\u{feff}OPENAI_API_KEY={}\r\n", crate::bench::KEY));
    Running::start(bench.command("factoryctl run --prd prd.md -o a").env_remove("OPENAI_API_KEY")).wait().exits(1);
    bench.factoryctl("run --prd prd.md -o b --model openai:from-flag").exits(1);
    let models: Vec<String> = bench.model.calls().into_iter().map(|call| call.model).collect();
    assert_eq!(models, ["from-file", "from-file", "from-flag", "from-flag"]);

    bench.write("factory.toml", "modle = \"x\"\n");
    bench.factoryctl("run --prd prd.md").exits(2).says("factory.toml is not valid: unknown field `modle`");
}

#[test]
fn doctor_names_what_is_missing() {
    let bench = Bench::new(|_| None);
    bench.factoryctl("doctor --model openai:scripted").exits(0).says("openai:scripted answers").says("bad reports in");
    let mut command = bench.command("factoryctl doctor --json");
    let findings = Running::start(command.env("DOCKER_HOST", format!("unix://{}", bench.path("no.sock").display())))
        .wait()
        .exits(3)
        .json();
    let engine = findings.as_array().unwrap().iter().find(|finding| finding["name"] == "engine").unwrap();
    assert_eq!(engine["state"], "failed");
}
