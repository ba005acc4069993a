//! `deploy`, against stand-ins for Fly.io and Supabase. No test here can reach either.

mod cloud;
mod containers;
mod fly;
mod supabase;

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use cloud::Cloud;
use serde_json::json;

use crate::bench::{Bench, Running, assert_has, eventually};
use crate::terminal::terminal;

const AWKWARD_KEY: &str = r#"wk $HOME 'a' "b" #c\n="#;
const DEPLOY_TEAMS: &str = "deploy app --env-file live.env";

fn teams() -> Cloud {
    let cloud = Cloud::with_app("next-fastapi", &["teams"]);
    let company = "# Sign-in\nCOMPANY_ISSUER=https://id.example.test\nexport COMPANY_CLIENT_ID = \"live-client\"\n";
    let others = format!(
        "WEATHER_URL=https://weather.example.test\nWEATHER_KEY='{AWKWARD_KEY}'\nPAYMENTS_SECRET=whsec_bGl2ZQ==\n"
    );
    cloud.bench.write("live.env", format!("{company}{others}"));
    cloud
}

fn app_of(cloud: &Cloud, suffix: &str) -> fly::App {
    let name = cloud.name();
    cloud.state().fly.apps[&format!("{name}{suffix}")].clone()
}

/// To the manual's pack.
fn add_hosting(bench: &Bench) {
    let hosting = "\n[hosting]\napi = { dockerfile = \"Dockerfile\", context = \".\", port = 8000 }\n";
    bench.write("python-sqlite/stack.toml", bench.read("python-sqlite/stack.toml") + hosting);
    bench.write("python-sqlite/skeleton/Dockerfile", "FROM debian:trixie-slim\n");
}

fn count(changes: &[String], change: &str) -> usize {
    changes.iter().filter(|made| *made == change).count()
}

#[test]
fn an_app_on_supabase_survives_a_kill_at_every_change_and_a_teammate_migrates_it() {
    let cloud = teams();
    let strangers =
        json!({"ref": "z".repeat(20), "name": "teams", "organization_slug": "acme", "status": "ACTIVE_HEALTHY"});
    cloud.state().supabase.projects.push(strangers);
    cloud
        .factoryctl("deploy app")
        .exits(2)
        .says("needs COMPANY_ISSUER, COMPANY_CLIENT_ID, WEATHER_URL, WEATHER_KEY, PAYMENTS_SECRET;");
    cloud
        .with(DEPLOY_TEAMS, &[("SUPABASE_ACCESS_TOKEN", "sbp_stale")])
        .exits(3)
        .says("Bearer [hidden]")
        .says("check SUPABASE_ACCESS_TOKEN");
    cloud.factoryctl(&format!("{DEPLOY_TEAMS} --dry-run")).exits(0).says("- Create the Supabase project (BILLABLE: ");
    assert_eq!((cloud.changes(), cloud.bench.shell("git -C app status --porcelain").stdout), (vec![], String::new()));

    let (finished, kills) = cloud.killed_at_every_change(&format!("{DEPLOY_TEAMS} --region lhr --json"));
    let outcome = finished.exits(0).json();
    assert_eq!((kills, &outcome["state"], outcome["smoke"].as_array().unwrap().len()), (20, &json!("live"), 4));
    let changes = cloud.changes();
    for once in ["create project", "migrate", "DATABASE_URL NAME-api", "create API key", "v6 NAME", "v6 NAME-api"] {
        assert_eq!(count(&changes, once), 1, "{once} in {changes:#?}");
    }
    let (api, pages, site) = (app_of(&cloud, "-api"), app_of(&cloud, ""), outcome["url"].as_str().unwrap());
    let (env, pages_env) = (&api.machines[0].env, &pages.machines[0].env);
    assert_eq!((api.machines.len(), pages.machines.len(), pages.secrets.len()), (1, 1, 0));
    assert_eq!([&env["WEATHER_KEY"], &env["COMPANY_CLIENT_ID"]], [AWKWARD_KEY, "live-client"]);
    assert_eq!(
        [&pages_env["API_URL"], &pages_env["SUPABASE_PUBLISHABLE_KEY"]],
        [outcome["api_url"].as_str().unwrap(), "sb_publishable_0"]
    );
    {
        let state = &mut *cloud.state();
        assert_eq!(state.containers.signs_in_as(&env["DATABASE_URL"]).unwrap(), "app_api");
        assert_has(
            &state.containers.signs_in_as(&env["DATABASE_URL"].replace('@', "0@")).unwrap_err(),
            "password authentication failed",
        );
        assert_eq!(
            state.supabase.auth,
            json!({"site_url": site, "uri_allow_list": format!("{site}/**"), "mailer_autoconfirm": false})
        );
        assert_eq!(
            [&state.supabase.signing_keys[1]["status"], &state.supabase.projects[1]["region"]],
            ["in_use", "eu-west-2"]
        );
        state.supabase.auth["site_url"] = "https://teams.example.test".into();
    }

    cloud.bench.shell("git clone --quiet app early").exits(0);
    cloud.factoryctl("deploy early").exits(2).says("looks like a deployment of this app");
    cloud.commit("app");
    cloud.bench.shell("git clone --quiet app clone").exits(0);
    cloud.change(
        "clone",
        "supabase/migrations/20260102000101_motto.sql",
        "alter table app.teams add motto text default '\\' -- 'new'",
    );
    cloud.change("clone", "supabase/migrations/20260102000102_data.sql", "update app.teams set moto = '';");
    cloud.factoryctl("deploy clone").exits(2).says("column \"moto\"").says("The database is as it was");
    assert_eq!(cloud.changes(), ["build NAME-api", "build NAME", "stop NAME-api", "start NAME-api"]);

    cloud.change("clone", "supabase/migrations/20260102000102_data.sql", "update app.teams set motto = '';");
    cloud.killed_at_every_change("deploy clone").0.exits(0);
    let changes =
        cloud.changes().into_iter().filter(|change| !change.starts_with("build") && !change.starts_with("release"));
    assert_eq!(Vec::from_iter(changes), ["stop NAME-api", "migrate", "start NAME-api"]);
    assert_eq!(app_of(&cloud, "-api").machines[0].env, *env);
    cloud.factoryctl("deploy app").exits(2).says("a migration, 20260102000101, that this checkout lacks");
    cloud.assert_no_secret_got_out();

    cloud.state().supabase.projects.pop();
    cloud.factoryctl("deploy clone").exits(2).says("your token finds no project");
    cloud.edit("clone/.factory/deploy.json", |record| record["supabase_project"] = "z".repeat(20).into());
    cloud.factoryctl("deploy clone").exits(2).says("may be another app's");
    assert_eq!(cloud.changes(), [""; 0]);
}

#[test]
fn an_api_gets_a_private_mongodb_and_keeps_its_secrets_through_kills_and_a_change() {
    let cloud = Cloud::with_app("elysia-mongo", &["notes"]);
    cloud.state().fly.apps.insert("notes".into(), fly::App::default());
    cloud.bench.write("app/.env", "JWT_SECRET=for-development\n");
    cloud.bench.write("app/node_modules/left/index.js", "");
    insta::assert_snapshot!(cloud::nameless(&cloud.factoryctl("deploy app --dry-run").exits(0).stdout));
    let (finished, kills) = cloud.killed_at_every_change("deploy app");
    finished.exits(0).says("ok      a stranger is refused: ").says("LIVE: http://127.0.0.1:");
    let (api, mongo, changes) = (app_of(&cloud, ""), app_of(&cloud, "-db"), cloud.changes());
    assert_eq!(
        (kills, count(&changes, "JWT_SECRET NAME"), count(&changes, "release NAME-db")),
        (10, 1, 1),
        "{changes:#?}"
    );
    let password = &mongo.machines[0].env["MONGO_INITDB_ROOT_PASSWORD"];
    assert_has(&api.machines[0].env["MONGODB_URL"], &format!("app:{password}@{}-db.internal:", cloud.name()));
    assert!(mongo.has_volume && mongo.ips.is_empty() && mongo.machines[0].config["http_service"].is_null());
    assert_eq!(api.images.values().next().unwrap().digest().to_string(), cloud.bench.source_digest("app"));

    let plan = cloud.bench.read("app/.factory/plan.json");
    cloud.edit("app/.factory/plan.json", |plan| plan["migrations"] = json!([{"name": "tags", "before": []}]));
    cloud.with("deploy app", &[("JWT_SECRET", "from-the-shell")]).exits(0);
    assert_eq!(cloud.changes(), ["build NAME", "stop NAME", "release NAME", "start NAME"]);
    assert_eq!(app_of(&cloud, "").secrets, api.secrets);
    cloud.assert_no_secret_got_out();

    let name = cloud.name();
    cloud.state().fly.apps.remove(&name);
    cloud.factoryctl("deploy app").exits(2).says("holds data, but the API has lost its MONGODB_URL");
    cloud.state().fly.apps.insert(name, {
        let mut api = api;
        api.machines[0].config["env"]["FACTORY_MIGRATIONS"] = "1".into();
        api
    });
    cloud.bench.write("app/.factory/plan.json", plan);
    cloud.factoryctl("deploy app").exits(2).says("has had a migration that this checkout lacks");
    cloud.edit("app/.factory/deploy.json", |record| record["name"] = "notes".into());
    cloud.factoryctl("deploy app").exits(2).says("may be another app's");
    assert_eq!(cloud.changes(), [""; 0]);
}

#[test]
fn deploys_at_once_take_turns_and_each_smoke_check_can_fail() {
    let cloud = Cloud::with_app("elysia-mongo-ui", &["notes", "notes-ui"]);
    let atlas = [
        ("FACTORY_APP_MONGODB_URL", "mongodb+srv://notes:hunter2hunter2@cluster.example.test/notes"),
        ("FACTORY_APP_PEM", "a\n\nb"),
    ];
    let both = [(); 2].map(|()| Running::start(cloud.command("deploy app").envs(atlas)));
    let said = both.map(|running| running.wait().exits(0).stderr).concat();
    assert_eq!(said.matches("a new JWT_SECRET").count(), 1);
    assert_eq!(app_of(&cloud, "-api").secrets["PEM"], "a\n\nb");

    // Only factoryctl is killed, and its flyctl goes on.
    drop(cloud.until_a_new_change("deploy app"));
    cloud.state().answered = None;
    let mut next = Running::start(&mut cloud.command("deploy app"));
    next.wait_for("Waiting for another deploy");
    next.signal("INT");
    next.wait().exits(130);
    cloud.hang_up();

    let wrong = [("/health", (200, "{}")), ("/notes", (200, "[]")), ("/", (200, "{}")), ("/api/health", (404, ""))];
    cloud.state().fly.answers = wrong.into();
    let outcome = cloud.factoryctl("deploy app --json").exits(1).json();
    let failures = Vec::from_iter(outcome["smoke"].as_array().unwrap().iter().map(|check| &check["failure"]));
    assert_eq!(
        failures,
        [
            r#"its answer is not {"status":"ok"}"#,
            "it answered 200, not 401",
            "its answer is not HTML",
            "it answered 404, not 200"
        ]
    );
    assert_eq!(cloud.state().fly.apps.len(), 2, "a MongoDB was made beside the user's own");

    cloud.state().fly.failing = Some(("secrets import", "\u{1b}[2Jcannot take".into()));
    cloud
        .with("deploy app", &atlas[..1])
        .exits(3)
        .says("`flyctl secrets import` failed: ")
        .says(" [2Jcannot take MONGODB_URL=[hidden]");
    assert!(!cloud.state().exposed.contains("hunter2"));
}

#[test]
fn bad_settings_and_places_are_refused_before_anything_is_created() {
    let cloud = Cloud::with_app("elysia-mongo", &["wide"]);
    for (line, why) in [
        ("ADMIN_TOKEN=operator-test-token", "the value that the tests use"),
        ("KEY_DAYS=0", "KEY_DAYS does not fit its type"),
        ("MONGODB_URL=mongodb://127.0.0.1:27017/campsites", "points at this machine"),
        ("PORT=80", "is set by the deploy"),
        ("ADMIN_TOKEN='a \"long #1\" one'", "flyctl would misread the value of ADMIN_TOKEN"),
        ("\nADMIN_TOKEN=\"unclosed", "live.env: line 2 is not NAME=value"),
    ] {
        cloud.bench.write("live.env", line);
        cloud.factoryctl("deploy app --env-file live.env").exits(2).says(why);
    }
    cloud.bench.write("app/.env.production", "");
    cloud.factoryctl("deploy app --env-file app/.env.production").exits(2).says("git does not ignore it");
    cloud.factoryctl("deploy app --region mars").exits(2).says("no Fly.io region is called \"mars\"");
    cloud.state().fly.other_orgs.push("acme");
    cloud
        .factoryctl("deploy app")
        .exits(2)
        .says("set FLY_ORG to the Fly.io organisation that pays: one of acme, personal");
    cloud.state().fly.apps.insert("campsites-0123abcd".into(), fly::App::default());
    let proposal = cloud.factoryctl("deploy app --org acme --new --dry-run --json").exits(2).json();
    assert_eq!([&proposal["missing_settings"], &proposal["fly_org"]], [&json!(["ADMIN_TOKEN"]), &json!("acme")]);
    cloud.edit("app/.factory/app.json", |ledger| ledger["verified"] = json!(null));
    cloud.factoryctl("deploy app --org acme --new").exits(2).says("delivered this app UNVERIFIED");
    assert_eq!(cloud.changes(), [""; 0]);
    assert!(!cloud.bench.path("app/.factory/deploy.json").exists());
}

#[test]
fn a_run_deploys_what_it_verified_and_an_edit_must_pass_the_final_check() {
    let cloud = Cloud::around(Bench::tally(|_| None));
    let (bench, run) = (&cloud.bench, "run --prd prd.md --model openai:scripted -o app --deploy");
    cloud.factoryctl(run).exits(2).says("has no [hosting] table");
    add_hosting(bench);
    cloud.factoryctl(&format!("{run} --detach")).exits(2).says("cannot be used with");
    cloud.with(run, &[("PATH", "/nowhere")]).exits(3).says("flyctl is not on the PATH");
    cloud
        .with(&format!("{run} --stack next-fastapi"), &[("SUPABASE_ACCESS_TOKEN", "")])
        .exits(3)
        .says("set SUPABASE_ACCESS_TOKEN");
    cloud.state().fly.failing = Some(("orgs list", "No access token available".into()));
    cloud.factoryctl(&run.replace("run", "submit")).exits(3).says("No access token available");
    assert!(bench.model.calls().is_empty());

    cloud.state().fly.failing = None;
    cloud.factoryctl(run).exits(0).says("VERIFIED").says("Commit .factory/deploy.json").says("LIVE: ");
    assert_eq!(cloud.changes(), ["create NAME", "v6 NAME", "shared_v4 NAME", "build NAME", "release NAME"]);

    let deploy = || cloud.factoryctl("deploy app --stack ./python-sqlite");
    bench.write("app/tests/own_test.py", "def test_own():\n    assert 1 == 2\n");
    deploy().exits(1).says("assert 1 == 2").says("NOT DEPLOYED");
    assert_eq!(cloud.changes(), [""; 0]);
    bench.write("app/tests/own_test.py", "def test_own():\n    assert 2 == 2\n");
    deploy().exits(0).says("gets the final check first");
    assert!(app_of(&cloud, "").images.values().any(|files| files.get("tests/own_test.py").is_some()));
}

#[test]
fn a_person_at_a_terminal_is_asked_before_anything_is_deployed() {
    let cloud = Cloud::around(Bench::tally(|_| None));
    add_hosting(&cloud.bench);
    let mut script = cloud.aimed(terminal(&cloud.bench, "run --prd prd.md --model openai:scripted -o app"));
    let screen = File::create(cloud.bench.path("screen")).unwrap();
    let mut script = script.stdin(Stdio::piped()).stdout(screen).spawn().unwrap();
    let shows = |text: &str| cloud.bench.read("screen").contains(text);
    let mut keyboard = script.stdin.take().unwrap();
    let mut asks = |question: &str| eventually(question, || shows(question) || script.try_wait().unwrap().is_some());
    asks("Add infrastructure as code");
    keyboard.write_all(b"\n").unwrap();
    asks("Deploy it to Fly.io?");
    assert_eq!(cloud.changes(), [""; 0]);
    keyboard.write_all(b"y\n").unwrap();
    assert!(script.wait().unwrap().success() && shows("LIVE: "), "{}", cloud.bench.read("screen"));
}

fn serves_from_its_own_images(cloud: &Cloud, arguments: &str, checks: usize) {
    cloud.state().containers.builds_images = true;
    assert_eq!(cloud.factoryctl(arguments).exits(0).stdout.matches("ok  ").count(), checks);
}

#[test]
fn a_static_site_serves_from_its_production_image() {
    serves_from_its_own_images(&Cloud::with_app("static-web", &["checklist"]), "deploy app", 1);
}

#[test]
fn the_full_stack_packs_serve_from_their_production_images() {
    serves_from_its_own_images(&Cloud::with_app("elysia-mongo-ui", &["notes", "notes-ui"]), "deploy app", 4);
    serves_from_its_own_images(&teams(), DEPLOY_TEAMS, 4);
}
