//! Each pack's devcontainer, brought up by Compose as in a fresh clone.

use std::os::unix::fs::{MetadataExt, lchown};
use std::process::Command;
use std::{env, fs};

use factory_common::plan::Plan;
use factory_common::stack::{Extra, Stack};
use serde_json::json;
use walkdir::WalkDir;

use crate::bench::{Bench, Finished, Fixture, Running, assert_has, eventually, repository};

/// Who owns the clone when the tests run as root.
const DEVELOPER: u32 = 4321;
const AWKWARD: &str = "it's $HOME # <random:8>";
const QUOTED: &str = r#"{"a": "b `c`"}"#;

struct Devcontainer {
    bench: Bench,
    pack: String,
    has_api: bool,
}

impl Devcontainer {
    /// An app with an API gets settings that have no default and are hard to satisfy.
    fn up(stack: &str, fixture: Fixture) -> Self {
        let (stack, mut plan) = (Stack::built_in(stack).unwrap(), fixture.plan());
        let has_api = stack.manifest.api.is_some();
        if has_api {
            plan["outline"]["settings"] = json!([
                {"name": "SHORT", "purpose": "a\nB=c", "shape": "string(8..20)", "secret": true, "test_value": "for-tests"},
                {"name": "LONG", "purpose": "", "shape": "string(99..)", "secret": true, "test_value": "a".repeat(99)},
                {"name": "SHAPED", "purpose": "", "shape": "string(/^sk_/)", "secret": true, "test_value": "sk_1"},
                {"name": "AWKWARD", "purpose": "", "shape": "string", "test_value": AWKWARD},
                {"name": "QUOTED", "purpose": "", "shape": "string", "test_value": QUOTED},
            ]);
        }
        let mut plan: Plan = serde_json::from_value(plan).unwrap();
        stack.manifest.complete(&mut plan.outline);
        let extra = stack.render_extras(&plan, &[Extra::Devcontainer].into()).unwrap();
        let app = Self { bench: Bench::with(fixture, |_| None), pack: stack.manifest.name.clone(), has_api };
        stack.render(&plan).unwrap().overlaid(&extra).overlaid(&fixture.files()).write(&app.bench.path("app")).unwrap();
        if let Some(bundle) = env::var_os("FACTORY_CA_BUNDLE").or(env::var_os("SSL_CERT_FILE")) {
            fs::copy(bundle, app.bench.path("app/ca-bundle.crt")).unwrap();
        }
        app.bench.shell("git init --quiet app; git -C app add --all").exits(0);
        if app.owners() == [0] {
            app.entries().for_each(|entry| lchown(entry.path(), Some(DEVELOPER), Some(DEVELOPER)).unwrap());
        }
        app.compose(&["up", "--build", "--detach"]).exits(0);
        app
    }

    fn project(&self) -> String {
        format!("factory-test-{}-{}", std::process::id(), self.pack)
    }

    fn compose(&self, arguments: &[&str]) -> Finished {
        let has_bridge = self.bench.shell("docker network inspect bridge").code == Some(0);
        let network = env::var("FACTORY_BUILD_NETWORK").unwrap_or(if has_bridge { "default" } else { "host" }.into());
        let mut command = Command::new(repository("scripts/lib/test-tool"));
        command.args(["compose", "--file", "app/.devcontainer/compose.yaml"]).args(arguments);
        command.envs([("API_PORT", "0"), ("WEB_PORT", "0"), ("BUILD_NETWORK", &network)]);
        Running::start(command.env("COMPOSE_PROJECT_NAME", self.project()).current_dir(self.bench.path(""))).wait()
    }

    fn run(&self, script: &str) -> String {
        self.compose(&["exec", "-T", "app", "sh", "-ec", script]).exits(0).stdout
    }

    /// Waits until the app gives this text to the machine outside the container.
    fn answers(&self, port: &str, path: &str, wanted: &str) {
        let address = self.compose(&["port", if self.has_api { "database" } else { "app" }, port]).exits(0).stdout;
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        let ask = format!("sleep 0.5; curl --silent --fail --noproxy '*' http://{}{path}", address.trim());
        eventually(&format!("{path} gave {wanted}"), || self.bench.shell(&ask).stdout.contains(wanted));
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        let path = format!("app/{path}");
        assert_has(&self.bench.read(&path), old);
        self.bench.write(&path, self.bench.read(&path).replace(old, new));
    }

    /// It is healthy, and whatever it wrote is the developer's and ignored by git.
    fn assert_is_in_order(&self) {
        self.compose(&["up", "--wait", "--wait-timeout", "300"]).exits(0);
        assert_eq!(self.run("git ls-files --others --exclude-standard; touch written"), "");
        assert!(matches!(self.owners()[..], [owner] if owner != 0), "{:?}", self.owners());
    }

    fn entries(&self) -> impl Iterator<Item = walkdir::DirEntry> {
        WalkDir::new(self.bench.path("app")).into_iter().flatten()
    }

    fn owners(&self) -> Vec<u32> {
        let owners = self.entries().filter_map(|entry| Some(entry.metadata().ok()?.uid()));
        Vec::from_iter(std::collections::BTreeSet::from_iter(owners))
    }
}

impl Drop for Devcontainer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.compose(&["logs", "app"]).stdout);
        }
        self.compose(&["down", "--volumes", "--timeout", "1"]);
        // Its images are the next run's build cache, and keep one name between runs.
        for service in ["app", "database"] {
            let (built, kept) = (format!("{}-{service}", self.project()), format!("{}-{service}", self.pack));
            self.bench.shell(&format!("docker tag {built} factory-devcontainer:{kept}; docker rmi {built}"));
        }
    }
}

/// Gives the secret in an `elysia-mongo` app's `.env`, which is for its owner alone.
fn generated_secret(bench: &Bench, app: &str) -> String {
    let settings = bench.read(&format!("{app}/.env"));
    assert_eq!(bench.path(&format!("{app}/.env")).metadata().unwrap().mode() & 0o777, 0o600);
    let secret = settings.lines().find_map(|line| line.strip_prefix("JWT_SECRET=")).unwrap();
    assert!(secret.len() == 64 && secret.bytes().all(|digit| digit.is_ascii_hexdigit()), "{secret}");
    secret.to_owned()
}

/// For two deliveries of one app.
pub fn assert_has_a_secret_of_its_own(bench: &Bench, app: &str, twin: &str) {
    let secret = generated_secret(bench, app);
    assert_ne!(secret, generated_secret(bench, twin));
    let search = format!("git -C {app} log --all --patch >history; grep -rl {secret} .");
    assert_eq!(bench.shell(&search).exits(0).stdout, format!("./{app}/.env\n"));
}

#[test]
fn an_api_starts_with_no_vendor_s_settings_and_restarts_on_an_edit() {
    let app = Devcontainer::up("elysia-mongo", Fixture::OUTSIDE);
    app.answers("3000", "/health", "ok");
    app.edit("contract/conventions.ts", "\"ok\"", "\"edited\"");
    app.answers("3000", "/health", "edited");
    let read = app.run("bun -e 'console.log(process.env.AWKWARD, process.env.QUOTED)'");
    assert_eq!(read.trim(), format!("{AWKWARD} {QUOTED}"));
    app.assert_is_in_order();

    let secret = generated_secret(&app.bench, "app");
    app.run("sh .devcontainer/make-env.sh");
    assert_eq!(generated_secret(&app.bench, "app"), secret);
    app.run("rm .env; sh .devcontainer/make-env.sh");
    assert_ne!(generated_secret(&app.bench, "app"), secret);
}

#[test]
fn an_api_with_pages_serves_both() {
    let app = Devcontainer::up("elysia-mongo-ui", Fixture::NOTES_UI);
    app.answers("4000", "/api/health", "ok");
    app.assert_is_in_order();
}

#[test]
fn next_fastapi_has_its_own_postgresql_and_reloads_both_sides() {
    let app = Devcontainer::up("next-fastapi", Fixture::TEAMS);
    app.answers("4000", "/", "Teams</title>");
    app.answers("3000", "/health", "ok");
    app.edit("backend/app/conventions.py", "\"ok\"", "\"edited\"");
    app.edit("web/src/app.config.ts", "\"Teams\"", "\"Edited\"");
    app.answers("3000", "/health", "edited");
    app.answers("4000", "/", "Edited</title>");
    let read = app.run("cd backend; uv run --no-project --env-file .env printenv AWKWARD QUOTED");
    assert_eq!(read, format!("{AWKWARD}\n{QUOTED}\n"));
    assert_eq!(app.run("psql --no-align --tuples-only --command 'select count(*) from app.teams'"), "0\n");
    app.assert_is_in_order();
}

#[test]
fn a_static_site_is_served_and_its_tests_have_a_browser() {
    let app = Devcontainer::up("static-web", Fixture::CHECKLIST);
    app.answers("4000", "/", "Checklist</title>");
    app.run("bun test ./tests/disk.test.ts");
    app.assert_is_in_order();
}
