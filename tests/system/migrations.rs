//! Migrations on real databases, tried on the data that the old version of a fixture writes.

use std::fs;

use factory_common::job::{Job, tools};
use factory_common::plan::{Migration, Plan};
use factory_common::stack::Stack;
use factory_common::wire::test_order::Goal;
use factory_common::wire::{self, Evidence, MustPass, TestOrder};
use factory_common::{Tree, WorkspacePath, upgrade};
use factory_worker::{Engine, Inspection, check_unless};
use serde_json::{Value, json};

use crate::bench::notes::{REPOSITORY, SERVICE};
use crate::bench::{Bench, Fixture, assert_has, repository};

/// A fixture at some point in its history.
#[derive(Clone)]
struct Version {
    stack: Stack,
    plan: Plan,
    written: Tree,
}

impl Version {
    fn first(stack: &str, name: &str, fixture: Fixture) -> Self {
        let (stack, mut plan) =
            (Stack::built_in(stack).unwrap(), serde_json::from_value::<Plan>(fixture.plan()).unwrap());
        stack.manifest.complete(&mut plan.outline);
        Self { stack, plan, written: Tree::read(&repository(&format!("tests/fixtures/{name}/files"))).unwrap() }
    }

    fn migrated(&self, name: &str, data_step: Option<&str>, change: impl FnOnce(&mut Vec<Value>)) -> Self {
        let (mut next, before) = (self.clone(), self.plan.outline.stored_entities());
        let mut entities = before.iter().map(|entity| json!(entity)).collect();
        change(&mut entities);
        next.plan.outline.entities = serde_json::from_value(json!(entities)).unwrap();
        next.plan.migrations.push(Migration { name: name.to_owned(), data_step: data_step.map(str::to_owned), before });
        assert_eq!(next.plan.needs_data_step().is_empty(), data_step.is_none());
        next
    }

    #[track_caller]
    fn edited(mut self, path: &str, old: &str, new: &str) -> Self {
        let text = self.tree().text(path).unwrap().into_owned();
        assert_has(&text, old);
        self.written.insert(WorkspacePath::new(path).unwrap(), text.replace(old, new));
        self
    }

    fn with_step(&self, code: &str) -> Self {
        let path = self.stack.data_step(&self.plan).unwrap();
        let stub = self.tree().text(&path).unwrap().into_owned();
        let (marker, _) = self.stack.forbidden_in(&path, &stub).next().unwrap();
        self.clone().edited(&path, stub.lines().find(|line| line.contains(marker)).unwrap(), code)
    }

    fn tree(&self) -> Tree {
        self.stack.render(&self.plan).unwrap().overlaid(&self.written)
    }

    fn api_tests(&self) -> TestOrder {
        let own = self.written.paths().filter(|path| path.starts_with("tests/") && !path.contains("home"));
        TestOrder {
            files: own.map(str::to_owned).chain(["tests/probes.test.ts".to_owned()]).collect(),
            env: self.plan.outline.test_settings(),
            with_pages: false,
            goal: Some(Goal::MustPass(MustPass { instances: 2, ..MustPass::default() })),
        }
    }

    /// The trial alone, which is all that tells one data step from another.
    fn job_after(&self, old: &Self) -> wire::Job {
        let mut pack = self.stack.files.clone();
        let mut manifest: toml::Table = pack.text("stack.toml").unwrap().parse().unwrap();
        manifest["checks"] = Vec::<String>::new().into();
        pack.insert(WorkspacePath::new("stack.toml").unwrap(), manifest.to_string());
        let previous = wire::Previous { files: Some((&old.tree()).into()), tests: Some(old.api_tests()) };
        wire::Job {
            stack: Some((&pack).into()),
            base: Some((&self.tree()).into()),
            previous: Some(previous),
            ..Default::default()
        }
    }

    /// With the pack's own checks, after tidying.
    fn whole_job_after(&self, old: &Self) -> wire::Job {
        wire::Job {
            stack: Some((&self.stack.files).into()),
            owned: vec!["**".to_owned()],
            tests: Some(self.api_tests()),
            ..self.job_after(old)
        }
    }
}

/// The evidence, and every failure as text.
async fn check(job: wire::Job) -> (Evidence, String) {
    let (engine, job) = (Engine::connect().await.unwrap(), Job::parse(String::new(), job).unwrap());
    let Inspection { evidence, failures, .. } = check_unless(&Default::default(), &engine, &job).await.unwrap();
    (evidence, failures.iter().map(|failure| format!("{}: {}\n", failure.subject, failure.detail)).collect())
}

async fn assert_upgrades(job: wire::Job, kept: &str, unproven: &[&str]) -> Evidence {
    let (evidence, failures) = check(job.clone()).await;
    assert!(failures.is_empty(), "{failures}");
    assert!(evidence.tests.iter().any(|test| test.name.ends_with(&format!("{kept} keeps its data"))));
    let job = Job::parse(String::new(), job).unwrap();
    assert_eq!(upgrade::unproven(&job.stack.manifest, &evidence).collect::<Vec<_>>(), unproven);
    evidence
}

/// The old version has a data step of its own behind it, and an entity that no test stores. The new one also changes a
/// rule, and its test: a list shows only the newest note.
fn notes_before_and_after() -> (Version, Version) {
    let old = Version::first("elysia-mongo", "notes", Fixture::NOTES)
        .migrated("drafts", Some("Nothing has repeated yet."), |entities| {
            entities[1]["indexes"] =
                json!([{"on": ["ownerId"]}, {"on": ["createdAt", "title", "ownerId"], "unique": true}]);
            entities.push(json!({"name": "Draft", "collection": "drafts", "shape": "{id: uuid}"}));
            entities.push(json!({"name": "Tag", "collection": "tags", "shape": "{id: uuid}"}));
        })
        .with_step(r#"await _rewrite(_db.notes, (note) => ({ text: note.text.trim() }));"#);
    let step = "Moves Note.text to Note.body, rewrites Note.createdAt to be a day later, and gives each a slug.";
    let new = old
        .migrated("slugs", Some(step), |entities| {
            entities[1] = json!({
                "name": "Note", "collection": "memos", "indexes": [{"on": ["slug"], "unique": true}],
                "shape": "{id: uuid, ownerId: uuid, title: string, body: string = '', slug: string, createdAt: datetime,
                    seenAt: datetime = '2020-01-01T00:00:00Z', due: date | null}",
            });
            entities[2]["shape"] = json!("{id: uuid, done: boolean = false}");
            entities.pop();
        })
        .edited(REPOSITORY, "({ notes }", "({ memos: notes }")
        .edited(
            SERVICE,
            "{ ...body, id",
            "{ title: body.title, body: body.text, slug: newId(), seenAt: new Date(), due: null, id",
        )
        .edited(SERVICE, "return note;", "return shown(note);")
        .edited(
            SERVICE,
            "({ caller }) => notes.list(caller.id)",
            "async ({ caller }) => (await notes.list(caller.id)).slice(0, 1).map(shown)",
        )
        .edited("tests/acceptance/notes.test.ts", r#"["Second", "First"]"#, r#"["Second"]"#)
        .edited(
            SERVICE,
            r#"found(await notes.find(params.id, caller.id), "Note not found")"#,
            r#"shown(found(await notes.find(params.id, caller.id), "Note not found"))"#,
        )
        .edited(
            SERVICE,
            "export function",
            "const shown = (note: NoteDoc) => ({ ...note, text: note.body });\n\nexport function",
        );
    (old, new)
}

#[tokio::test]
async fn mongodb_takes_a_right_data_step_once_and_refuses_wrong_ones() {
    let (old, new) = notes_before_and_after();
    let right = "await _rewrite(_db.memos, ({ id, text, createdAt }) =>
        ({ body: text, slug: id, createdAt: new Date(createdAt.getTime() + 86_400_000) }));";
    let unproven = ["the old tests stored no Draft, so its migration is not proven"];
    let evidence = assert_upgrades(new.with_step(right).whole_job_after(&old), "Note", &unproven).await;
    let log = &evidence.tools.iter().find(|tool| tool.name == tools::UPGRADE).unwrap().log;
    assert_eq!((log.matches("migrating").count(), log.matches("listening").count()), (1, 2), "{log}");

    let careless = r#"await _db.memos.deleteOne({ title: "Other" });
        await _db.users.updateOne({}, { $set: { email: "nobody" } });
        await _rewrite(_db.memos, ({ id }) => ({ slug: id, seenAt: "2020-01-01T00:00:00Z" }));"#;
    let (_, failures) = check(new.with_step(careless).job_after(&old)).await;
    for text in [
        "A row was lost",
        "Note.text was not moved to Note.body",
        r#"User.email changed, and the step does not say "rewrites User.email" (1)"#,
        "User.email does not fit",
        "textInsteadOfDate",
        "On data that the last version wrote, Private is gone",
    ] {
        assert_has(&failures, text);
    }
}

/// Runs a script in a bare container of a pack's image, among these files and beside any database.
fn run_script(stack: &Stack, files: &Tree, name: &str) {
    let bench = Bench::new(|_| None);
    files.write(&bench.path("app")).unwrap();
    bench.write("app/script.test.ts", fs::read(repository(&format!("tests/fixtures/upgrades/{name}.ts"))).unwrap());
    let network = match stack.manifest.services.first().and_then(|service| service.image.as_ref()) {
        Some(image) => format!(
            r#"database=$(docker run -d --rm --network none {image})
            trap 'docker rm -fv "$database" >/dev/null' EXIT
            network=container:$database"#
        ),
        None => "network=none".to_owned(),
    };
    let test = "tar -x; rm bunfig.toml; ln -s /opt/factory/node_modules .; bun test --timeout 60000 ./script.test.ts";
    let run = format!(r#"docker run --rm -i --network "$network" -w /app {} sh -ec '{test}'"#, stack.image());
    bench.shell(&format!("{network}\ntar -cC app . | {run}")).exits(0).says(" 1 pass");
}

#[test]
fn a_mongodb_migration_that_was_cut_short_drops_nothing_and_carries_on() {
    let (_, new) = notes_before_and_after();
    run_script(&new.stack, &new.tree(), "interrupted");
}

#[test]
fn rows_in_a_browser_outlive_the_changes_that_need_no_data_step() {
    let item = |collection, fields| json!({"name": "Item", "collection": collection, "shape": format!("{{id: uuid, {fields}}}")});
    let mut old = Version::first("static-web", "checklist", Fixture::CHECKLIST);
    old.plan.outline.entities = serde_json::from_value(json!([item("items", "size: 's' | 'm'")])).unwrap();
    let new = old
        .migrated("tasks", None, |all| all[0] = item("tasks", "size: string, due: date | null, done: boolean = false"))
        .migrated("items", None, |all| {
            all.push(json!({"name": "Other", "collection": "items", "shape": "{id: uuid}"}))
        });
    run_script(&new.stack, &new.tree(), "browser");
}

const TEAMS: &str = "backend/app/features/teams/service.py";

/// Every kind of change at once: columns, a table's name, indexes, tables and grants.
fn teams_before_and_after() -> (Version, Version) {
    let old = Version::first("next-fastapi", "teams", Fixture::TEAMS).migrated("sizes", None, |entities| {
        entities[0]["shape"] = json!(
            "{id: uuid, name: string, paid: boolean = false, createdAt: datetime, seats: integer = 5,
                size: string = '12', tier: 'free' | 'pro' = 'free'}"
        );
        let access = json!([{"parent": {"entity": "Team", "by": "teamId"}}, {"owner": "userId"}]);
        let shape = "{id: uuid, teamId: uuid, userId: uuid}";
        entities.push(json!({"name": "Poll", "collection": "polls", "shape": shape, "access": access}));
    });
    let step = "Turn each size into a number, and make each team's first member its founder.";
    let new = old
        .migrated("founders", Some(step), |entities| {
            entities[0]["collection"] = json!("squads");
            entities[0]["shape"] = json!(
                r"{id: uuid, name: string, paid: boolean = false, createdAt: datetime, seats: number = 5,
                    size: integer | null, tier: 'free' | 'pro' | 'max' = 'free', founderId: uuid,
                    tags: string[] = [], motto: {text: string} | string = 'Let\'s go'}"
            );
            entities[0]["access"].as_array_mut().unwrap().push(json!({"owner": "founderId"}));
            entities[2]["indexes"] = json!([{"on": ["subject"], "unique": true}, {"on": ["userId", "subject"]}]);
            entities.pop();
        })
        .edited(TEAMS, "name=call.body.name", "name=call.body.name, founder_id=call.caller.id");
    (old, new)
}

#[tokio::test]
async fn postgresql_takes_a_right_data_step_with_its_policies_and_refuses_a_wrong_one() {
    let (old, new) = teams_before_and_after();
    let founders = "update app.squads set founder_id = (select min(user_id::text)::uuid from app.memberships where team_id = squads.id);";
    let right = format!("{founders}\nupdate app.squads set size = size__old::bigint;");
    assert_upgrades(new.with_step(&right).whole_job_after(&old), "Team", &[]).await;

    let careless = format!("{founders}\nupdate app.squads set name = upper(name);\ndelete from app.memberships;");
    let (_, failures) = check(new.with_step(&careless).job_after(&old)).await;
    for text in ["Team.size was not converted", "Team.name changed", "deletes Membership"] {
        assert_has(&failures, text);
    }
}

#[test]
fn a_new_migration_leaves_the_earlier_ones_as_they_were() {
    for (old, new) in [notes_before_and_after(), teams_before_and_after()] {
        let past = |version: &Version| version.tree().filtered(|path| version.stack.is_append_only(path)).digests();
        let (before, mut after) = (past(&old), past(&new));
        assert!(after.remove(&new.stack.data_step(&new.plan).unwrap()).is_some());
        after.retain(|path, _| before.contains_key(path));
        assert!(!before.is_empty() && before == after);
    }
}
