//! Three lenses read the code, and what they find keeps the gate red until it is closed.

use serde_json::json;

use crate::bench::notes::{INSERT, SERVICE};
use crate::bench::tally::{self, MARKS};
use crate::bench::{Bench, Fixture, Reply, assert_has, edit, write};

fn finding(file: &str, line: u32, severity: &str, behaviour: bool, claim: &str) -> Option<Reply> {
    Some(json!({"findings": [{"file": file, "line": line, "severity": severity, "behaviour": behaviour, "claim": claim}]}).into())
}

#[test]
fn a_claim_about_behaviour_is_pooled_tested_blind_and_fixed() {
    const CLIPS: &str = "note.title = note.title.slice(0, 50);";
    const TEST: &str = r#"import { acceptance, expect, uniqueEmail } from "../support";
acceptance("F1", "keeps a long title whole", async (api) => {
  const ann = api.as((await api.register({ body: { email: uniqueEmail(), password: "correct-horse" } })).token);
  expect((await ann.createNote({ body: { title: "x".repeat(100) } })).title).toHaveLength(100);
});
"#;
    let bench = Bench::quick(|call| match call.count {
        1 if call.is("coder/notes") => Some(Fixture::NOTES.altered(call, INSERT, &format!("{CLIPS}\n{INSERT}"))),
        1 if call.is("reviewer/requirements") => finding(SERVICE, 900, "P1", true, "Long titles are cut."),
        _ if call.is("reviewer/requirements") => finding(SERVICE, 11, "P1", true, "Long titles are cut."),
        _ if call.is("reviewer/security") => finding(SERVICE, 12, "P0", true, "Part of a title is lost."),
        _ if call.is("reviewer/taste") => finding(SERVICE, 1, "P2", false, "Imports could be tidier."),
        2 if call.is("examiner/notes") => Some(write("tests/acceptance/notes.review-2.test.ts", TEST).into()),
        _ => None,
    });
    let findings = bench.run("--json").exits(0).json()["findings"].take();
    assert_has(&bench.model.calls_of("reviewer/requirements")[1].prompt, ":900 is not a line of the files");
    assert_eq!(
        (&findings[0]["severity"], &findings[0]["lenses"]),
        (&json!("P0"), &json!(["requirements", "security"]))
    );
    assert_eq!([&findings[0]["state"], &findings[1]["state"]], ["settled by a frozen test in repair/notes", "noted"]);
    assert!(!bench.model.calls_of("examiner/notes")[1].prompt.contains(CLIPS));
    assert!(!bench.read(&format!("app/{SERVICE}")).contains(CLIPS));
    assert_has(&bench.read("app/.factory/app.json"), "notes.review-2.test.ts");
}

#[test]
fn another_finding_stays_open_until_its_lens_agrees_or_a_person_waives_it() {
    let bench = Bench::tally(|call| match call.count {
        1 if call.is("reviewer/taste") => finding(MARKS, 4, "P1", false, "It needs a reason."),
        1 if call.is("reviewer/security") => finding(MARKS, 1, "P1", false, "It worries me."),
        _ if call.is("reviewer/taste") => Some(json!({"fixed": ["F2"]}).into()),
        _ if call.is("reviewer/security") => Some(json!({"fixed": []}).into()),
        2 if call.is("coder/marks") => {
            Some(edit(MARKS, tally::INSERT, &format!("{}  # Stored first, so that it lasts.", tally::INSERT)).into())
        }
        3.. if call.is("coder/marks") => Some("I disagree.".into()),
        _ => None,
    });
    bench.run("--iterations 1").exits(1).says("finding F1 (P1) is open: It worries me.");
    assert_has(&bench.model.calls_of("reviewer/taste")[1].prompt, "Stored first");
    assert_eq!(bench.model.calls_of("reviewer/requirements").len(), 1);

    bench.factoryctl("resume --waive F2 --reason closed").exits(2).says("neither an open finding");
    bench.factoryctl("resume --waive F1 --reason 'It is only a worry.'").exits(0).says("VERIFIED WITH WAIVERS");
    let report = bench.read("app/.factory/report.md");
    ["# Verified with waivers", "It is only a worry.", "fixed, as rechecked in review/taste.2"]
        .iter()
        .for_each(|text| assert_has(&report, text));
}

#[test]
fn a_repair_that_only_breaks_things_leaves_the_green_code_in_the_app_and_the_finding_open() {
    let bench = Bench::tally(|call| match call.count {
        1 if call.is("reviewer/taste") => finding(MARKS, 4, "P1", false, "It needs a reason."),
        _ if call.is("reviewer/taste") => Some(json!({"fixed": ["F1"]}).into()),
        2 if call.is("coder/marks") => Some(edit(MARKS, tally::INSERT, "pass").into()),
        3.. if call.is("coder/marks") => Some("<done/>".into()),
        _ => None,
    });
    bench.run("--iterations 1").exits(1).says("finding F1 (P1) is open");
    assert_has(&bench.read(&format!("app/{MARKS}")), tally::INSERT);
    assert_eq!(bench.model.calls_of("reviewer/taste").len(), 1, "unchanged code was offered as fixed");
}
