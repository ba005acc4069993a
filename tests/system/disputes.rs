//! What is frozen can be wrong. A run recovers through the arbiter, and cannot argue for ever.

use serde_json::json;

use crate::bench::tally::{DELETE, NO_DELETE};
use crate::bench::{Bench, Fixture, Reply, assert_has, write};

fn dispute(target: &str, requirement: &str) -> Option<Reply> {
    Some(format!("<dispute>\n{target}\nrequirement: {requirement}\nThe PRD says otherwise.\n```\ncreateNotesService\n```\n</dispute>").into())
}

#[test]
fn a_wrong_test_is_amended_by_an_arbiter_who_never_sees_the_code() {
    let bench = Bench::quick(|call| match call.count {
        1 if call.is("examiner/notes") => {
            Some(Fixture::NOTES.altered(call, "[\"Second\", \"First\"]", "[\"First\", \"Second\"]"))
        }
        2 if call.is("coder/notes") => dispute("test: no such test", "R4"),
        3 if call.is("coder/notes") => dispute("test: lists own notes", "R4"),
        _ if call.is("arbiter") => {
            Some(json!({"reason": "Newest means Second comes first.", "coder_is_right": true}).into())
        }
        _ => None,
    });
    bench.run("").exits(0);
    assert!(bench.model.calls_of("coder/notes")[2].says("exactly one test that is failing"));
    assert_eq!(bench.model.calls_of("coder/notes").len(), 3, "the code was rechecked before a model was asked");
    let (arbiter, examiner) = (&bench.model.calls_of("arbiter")[0], &bench.model.calls_of("examiner/notes")[1]);
    assert_has(&arbiter.prompt, "[\"First\", \"Second\"]");
    assert!(examiner.says("Newest means Second comes first."));
    assert!(!arbiter.prompt.contains("createNotesService") && !examiner.prompt.contains("createNotesService"));
    assert_has(&bench.read("app/.factory/report.md"), "Disputed (arbitrate/notes)");
}

#[test]
fn a_missing_contract_field_is_added_and_only_what_it_affects_calls_a_model() {
    let whole = Fixture::NOTES.plan()["contracts"]["notes"]["createNote"].clone();
    let bench = Bench::new(move |call| {
        match call.count {
        _ if call.is("architect/notes") => Some(Fixture::NOTES.altered(call, ", text: string = ''", "")),
        1 if call.is("examiner/notes") => Some(Fixture::NOTES.tests("notes").replace(", text: \"Private\"", "").into()),
        2 if call.is("coder/notes") => dispute("contract: createNote", "R3"),
        1 if call.is("arbiter") => Some(json!({"reason": "It lacks text.", "coder_is_right": true}).into()),
        _ if call.is("arbiter") => {
            Some(json!({"reason": "It lacks text.", "coder_is_right": true, "amendment": {"operations": {"createNote": whole}}}).into())
        }
        _ => None,
    }
    });
    bench.run("").exits(0);
    let openapi: serde_json::Value = serde_json::from_str(&bench.read("app/openapi.json")).unwrap();
    assert!(openapi["paths"]["/notes"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]["text"].is_object());
    assert_has(&bench.read("app/tests/acceptance/notes.test.ts"), "Private");
    assert_eq!(bench.task("verify/accounts.2")["state"], "accepted");
    assert_eq!(
        ["coder/accounts", "examiner/accounts", "coder/notes"].map(|who| bench.model.calls_of(who).len()),
        [1, 1, 2]
    );
}

#[test]
fn a_broken_foundation_gets_a_test_and_a_fix_and_the_slice_that_met_it_carries_on() {
    const RIGHT: &str = "return claims && users.findById(claims.sub);";
    const EVERYONE_IS_ONE_USER: &str = "return claims && { id: \"00000000-0000-4000-8000-000000000000\" };";
    // The fault shows only through a guarded operation, and accounts has none of its own.
    const TEST: &str = r#"import { acceptance, expect, uniqueEmail } from "../support";
acceptance("F1", "tells two users apart", async (api) => {
  const signUp = async () => api.as((await api.register({ body: { email: uniqueEmail(), password: "correct-horse" } })).token);
  const [ann, bob] = await Promise.all([signUp(), signUp()]);
  await ann.createNote({ body: { title: "Mine" } });
  expect(await bob.listNotes()).toEqual([]);
});
"#;
    let bench = Bench::quick(|call| match call.count {
        1 if call.is("coder/accounts") => Some(Fixture::NOTES.altered(call, RIGHT, EVERYONE_IS_ONE_USER)),
        2 if call.is("examiner/accounts") => Some(write("tests/acceptance/accounts.review-2.test.ts", TEST).into()),
        2.. if call.is("coder/notes") => dispute("slice: accounts", "R5"),
        _ if call.is("arbiter") => Some(json!({"reason": "Two tokens give one user.", "coder_is_right": true}).into()),
        _ => None,
    });
    bench.run("").exits(0);
    assert_has(&bench.model.calls_of("arbiter")[0].prompt, EVERYONE_IS_ONE_USER);
    assert!(bench.model.calls_of("coder/accounts")[1].says("Two tokens give one user."));
    assert_has(&bench.read("app/src/features/accounts/accounts.service.ts"), RIGHT);
    assert_eq!(bench.model.calls_of("arbiter").len(), 1);
}

#[test]
fn a_coder_who_keeps_disputing_a_right_test_is_blocked() {
    let bench = Bench::tally(|call| match call.count {
        1 if call.is("coder/resets") => Some(Fixture::TALLY.altered(call, DELETE, NO_DELETE)),
        _ if call.is("coder/resets") => dispute("test: starts the count again", "R2"),
        _ if call.is("arbiter") => Some(json!({"reason": "The marks must go.", "coder_is_right": false}).into()),
        _ => None,
    });
    bench.run("--iterations 1").exits(1).says("may dispute nothing more").says("BLOCKED: verify/resets.3");
    assert_eq!(bench.model.calls_of("arbiter").len(), 2);
    let calls = bench.model.calls_of("coder/resets");
    assert!(calls[2].says("stands: The marks must go."));
    assert_eq!(bench.model.calls_of("examiner/resets").len(), 1);
}
