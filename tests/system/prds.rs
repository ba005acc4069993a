//! PRDs that are more than one text file. How each format is read is tested in `documents/`.

use std::fs;

use crate::bench::{Bench, Fixture, Reply, assert_has, repository};

fn write_folder(bench: &Bench, prd: &str) {
    bench.write("spec/prd.md", format!("{prd}\n![Home](art/Home%20page.png) ![Logo](http://127.0.0.1:9/logo.png)\n"));
    bench.write("spec/art/Home page.png", fs::read(repository("documents/tests/files/shot.png")).unwrap());
    bench.write("spec/tags.csv", "Tag;Colour\r\nurgent;red\r\n");
    bench.write("spec/[deck].key", "?");
    bench.write("spec/.env", "SECRET=hunter2\n");
}

#[test]
fn a_folder_is_built_with_its_mock_ups_shown_and_saved_and_the_rest_listed() {
    let bench = Bench::with(Fixture::CHECKLIST, |_| None).without_static_checks("static-web", |_| {});
    write_folder(&bench, &Fixture::CHECKLIST.file("prd.md"));
    bench.write("models.toml", "[models.\"openai:scripted\"]\nsees = true\n");
    bench.write(".env", "FACTORY_MODELS=models.toml\n");
    let run = bench.factoryctl("run --prd spec --model openai:scripted").exits(0);
    run.says("Ignored files of other kinds: [deck].key").says("never fetched: http://127.0.0.1:9/logo.png");

    let calls = bench.model.calls();
    let shown: Vec<_> = calls.iter().filter(|call| call.prompt.contains("in this order: home-page.png.")).collect();
    let viewers: Vec<_> = shown.iter().map(|call| (call.role.as_str(), call.images.len())).collect();
    assert_eq!(viewers, [("planner", 1), ("designer", 1)]);
    assert!(calls.iter().all(|call| call.prompt.contains("| urgent | red |") && !call.prompt.contains("hunter2")));

    assert_has(&bench.read("app/.factory/prd.md"), "![Home](mockups/home-page.png)");
    assert!(fs::read(bench.path("app/.factory/mockups/home-page.png")).unwrap().starts_with(b"\x89PNG"));
    let report = bench.read("app/.factory/report.md");
    assert_has(&report, "## Ignored in the PRD\n\n- dotfiles, dependencies, symlinks and what git ignores: .env\n");
    assert_has(&report, r"\[deck\].key");
}

#[test]
fn a_model_that_cannot_see_is_named_and_standard_input_takes_a_word_file() {
    let bench = Bench::new(|_| Some(Reply::Text("No.".into())));
    let mut command = bench.command("factoryctl run --prd - --model openai:scripted");
    let run = command.stdin(fs::File::open(repository("documents/tests/files/pandoc.docx")).unwrap()).output().unwrap();
    assert_has(&String::from_utf8_lossy(&run.stderr), "Ignored mock-ups, by openai:scripted, which cannot see: image-");

    let first = &bench.model.calls()[0];
    assert_has(&first.prompt, "| 3. Fines are 20 cents a day.");
    assert!(first.images.is_empty() && !first.prompt.contains("pictures that follow"));
}
