//! The API reference, and the Hoppscotch collection as Hoppscotch's own CLI runs it.

use std::collections::BTreeSet;

use factory_common::plan::Plan;
use factory_common::stack::{Extra, Stack};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::bench::{Bench, Finished, Fixture, assert_has, repository};

fn json_file(bench: &Bench, path: &str) -> Value {
    serde_json::from_str(&bench.read(path)).unwrap()
}

/// Runs an app's collection twice, against the API at `url`. `exports` are for its secrets.
pub fn hopp(bench: &Bench, app: &str, url: &str, exports: &str) -> Finished {
    let environment = bench.read(&format!("{app}/.factory/hoppscotch.env.json"));
    bench.write("environment.json", environment.replace("http://127.0.0.1:3000", url));
    let (tool, collection) = (repository("scripts/lib/test-tool"), format!("{app}/.factory/hoppscotch.json"));
    bench.shell(&format!("{exports} {tool:?} hopp test {collection} --env environment.json --iteration-count 2"))
}

/// The collection calls every operation and runs green, and the report shows Swagger UI.
#[track_caller]
pub fn assert_documented(bench: &Bench, app: &str, url: &str) {
    let collection = json_file(bench, &format!("{app}/.factory/hoppscotch.json"));
    let plan: Plan = serde_json::from_str(&bench.read(&format!("{app}/.factory/plan.json"))).unwrap();
    let count = plan.outline.slices.iter().map(|slice| slice.endpoints.len()).sum::<usize>();
    assert_has(collection["description"].as_str().unwrap(), &format!("Calls {count} of the API's {count} operations"));
    let folders = collection["folders"].as_array().unwrap().iter();
    let requests = folders.map(|folder| folder["requests"].as_array().unwrap().len()).sum::<usize>();
    assert!((count..2 * count + 2).contains(&requests), "{requests} requests for {count} operations");
    assert!(!collection.to_string().contains("eyJ"), "it holds a token");
    hopp(bench, app, url, "").exits(0).says(&format!("Test Cases: 0 failed {} passed", 2 * requests));

    assert_has(&bench.read(&format!("{app}/.factory/report.html")), "swagger-ui.png");
    let picture = std::fs::read(bench.path(&format!("{app}/.factory/screenshots/swagger-ui.png"))).unwrap();
    // A blank page comes to 5 kB.
    assert!(picture.starts_with(b"\x89PNG") && picture.len() > 25_000, "{} bytes", picture.len());
}

/// For the app with forms, an upload, a redirect, hostile text and an operator's token.
pub fn assert_the_wide_collection_runs_with_its_secret_alone(bench: &Bench) {
    let files = bench.read("app/.factory/hoppscotch.json") + &bench.read("app/.factory/hoppscotch.env.json");
    assert_has(&files, "Calls 12 of the API's 13 operations");
    assert_has(&files, "`follow`: redirects");
    assert!(!files.contains("operator-test-token"));
    let (preview, url) = bench.preview("app");
    hopp(bench, "app", &url, "ADMIN_TOKEN=operator-test-token").exits(0);
    hopp(bench, "app", &url, "ADMIN_TOKEN=another").exits(1).says("Expected '401' to be '201'");
    preview.signal("INT");
    preview.wait().exits(0);
}

/// For the app whose every operation needs a third party.
pub fn add_docs_to_the_outside_app(bench: &Bench) {
    assert!(!bench.path("app/.factory/hoppscotch.json").exists() && !bench.path("app/.factory/screenshots").exists());
    bench.factoryctl("add app docs").exits(0).says("docs/api.md").says(".factory/hoppscotch.json");
    assert_eq!(bench.shell("git -C app status --porcelain").exits(0).stdout, "");
    let description = json_file(bench, "app/.factory/hoppscotch.json")["description"].to_string();
    assert_has(&description, "`signIn`, `getParcel`, `getQuote`: needs a token or key that comes from outside");
    assert_has(&description, "`receiveScan`: needs a third party's signature");
    bench.factoryctl("add app docs").exits(0).says("It has docs already.");
}

#[test]
fn commands_that_fail_to_document_an_app_leave_it_verified_and_its_records_alone() {
    let bench = Bench::tally(|_| None).with_docs();
    let broken = r#"[commands]
        photograph = "exit 1"
        collect = 'mkdir "$COLLECTION_DIR" && echo spoiled >"$COLLECTION_DIR/plan.json" && exit 1'"#;
    bench.write("python-sqlite/stack.toml", bench.read("python-sqlite/stack.toml").replace("[commands]", broken));
    bench.run("").exits(0);
    assert_has(&bench.read("app/.factory/report.md"), "The final check made no Hoppscotch collection.");
    assert_has(&bench.read("app/.factory/plan.json"), "outline");
    assert!(!bench.read("app/docs/api.md").contains("Hoppscotch"), "it offers what this pack does not make");
}

fn reference(pack: &str, plan: Value) -> Option<String> {
    let (stack, mut plan) = (Stack::built_in(pack).unwrap(), serde_json::from_value::<Plan>(plan).unwrap());
    stack.manifest.complete(&mut plan.outline);
    Some(stack.render_extras(&plan, &[Extra::Docs].into()).unwrap().text("docs/api.md")?.into_owned())
}

#[test]
fn the_reference_has_every_operation_and_its_text_stays_text() {
    const HOSTILE: &str = "'; touch planted; ' ``` | <script> [a](b)\n# $(touch planted)";
    let mut strained = Fixture::WIDE.plan();
    let (literal, deep) = (format!("'{}'", HOSTILE.replace('\'', "\\'")), "[1..]".repeat(20));
    strained["contracts"]["places"]["createPlace"]["body"] =
        json!(format!("{{{literal}: {literal}, deep: string(1..3){deep}, loop: Record, any: any, none: {{}}}}"));
    let plans = [
        ("elysia-mongo", strained),
        ("elysia-mongo", Fixture::OUTSIDE.plan()),
        ("next-fastapi", Fixture::TEAMS.plan()),
    ];
    let bench = Bench::new(|_| None);

    for (pack, plan) in plans {
        let page = reference(pack, plan.clone()).unwrap();
        let (mut anchors, mut links, mut script, mut is_shell) = (BTreeSet::new(), Vec::new(), String::new(), false);
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            match event {
                Event::InlineHtml(tag) | Event::Html(tag) => match tag.strip_prefix("<a id=\"") {
                    Some(id) => assert!(anchors.insert(format!("#{}", id.trim_end_matches("\">"))), "{id} twice"),
                    None => assert!(["</a>", "<code>", "</code>"].contains(&&*tag), "{tag} in:\n{page}"),
                },
                Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url.to_string()),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => is_shell = &*language == "sh",
                Event::Text(text) if is_shell => script += &text,
                _ => is_shell = false,
            }
        }
        anchors.extend(["#getting-started", "#authentication", "#errors", "#schemas"].map(str::to_owned));
        assert_eq!(links.iter().find(|link| !anchors.contains(*link)), None);

        bench.write("examples.sh", format!("curl() {{ echo \"$*\"; }}; npx() {{ :; }}\n{script}"));
        let sent = bench.shell("sh -e examples.sh; test ! -e planted").exits(0).stdout;
        let plan: Plan = serde_json::from_value(plan).unwrap();
        for (id, endpoint) in plan.outline.slices.iter().flat_map(|slice| &slice.endpoints) {
            assert_has(&page, &format!("`{} {}` · `{id}`", endpoint.method, endpoint.path));
            if !plan.outline.services.iter().any(|service| service.receives(id)) {
                assert_has(&sent, &format!(":3000{}", endpoint.path.replace('{', "<").replace('}', ">")));
            }
        }
    }
    let page = reference("elysia-mongo", Fixture::WIDE.plan()).unwrap();
    assert_has(&page, "| `limit` | query | integer |  | 1 to 50; default `20` |");
    assert_eq!(reference("static-web", Fixture::CHECKLIST.plan()), None);
}
