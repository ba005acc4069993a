use factory_common::records::{Checkout, Ledger};
use factory_common::stack::Stack;
use factory_common::wire::{Evidence, Failure, TestResult, TestStatus, Waiver};
use factory_common::{Digest, Tree};

use super::{App, Verdict, junit, text};

const FROZEN: &str = "tests/acceptance/things.test.ts";

/// An app with the requirements R1 and R2, as it was verified.
fn app() -> App {
    let stack = Stack::built_in("elysia-mongo-ui").unwrap();
    let plan = serde_json::from_str(include_str!("../../../common/src/stack/sample-plan.json")).unwrap();
    let mut source = stack.render(&plan).unwrap();
    source.add(FROZEN, "").unwrap();
    let digests = |files: &Tree| files.iter().map(|(path, content)| (path.to_string(), Digest::of(content))).collect();
    let ledger = Ledger {
        frozen_tests: digests(&source.filtered(|path| stack.is_private(path))),
        written: digests(&source),
        verified: Some(source.digest()),
        ..Ledger::default()
    };
    let checkout = Checkout { ledger, plan, source, records: Tree::default() };
    App { checkout, stack, modes: Default::default(), left_out: Vec::new() }
}

fn judge(app: &App, tests: &[(&str, TestStatus)], failures: Vec<Failure>) -> Verdict {
    let result = |(name, status): &(&str, TestStatus)| TestResult {
        file: FROZEN.to_owned(),
        name: (*name).to_owned(),
        status: (*status).into(),
        ..Default::default()
    };
    Verdict::of(app, Evidence { tests: tests.iter().map(result).collect(), ..Default::default() }, failures).unwrap()
}

fn broken_rules(verdict: &Verdict) -> Vec<(&str, &str)> {
    verdict.failures.iter().map(|failure| (&*failure.rule, &*failure.subject)).collect()
}

#[test]
fn every_testable_requirement_needs_a_test_that_passes_or_is_waived() {
    let (mut app, tests) = (app(), [("[R1] a", TestStatus::Passed), ("[R2] b", TestStatus::Failed)]);
    assert_eq!(broken_rules(&judge(&app, &tests[..1], vec![])), [("requirement-untested", "R2")]);
    assert!(!judge(&app, &tests, vec![]).passed);

    app.checkout.ledger.waivers = vec![Waiver { subject: "[R2] b".into(), reason: "wrong".into(), by: "Ana".into() }];
    let expected = "Waived by Ana: [R2] b (wrong)\nPASSED WITH WAIVERS: sample (1 of 2 tests passed)\n\
                    This is the tree that Factory verified.";
    assert_eq!(text::of(&judge(&app, &tests, vec![])), expected);

    app.checkout.plan.outline.slices[1].requirements[0].untestable = true;
    assert!(judge(&app, &tests[..1], vec![]).passed);
}

#[test]
fn each_kind_of_edit_is_told_apart() {
    let (mut app, code) = (app(), "src/features/things/things.service.ts");
    for path in [FROZEN, code, "tsconfig.json", ".oxlintignore", "tests/unit/mine.test.ts", "src/near.test.ts"] {
        app.checkout.source.add(path, "edited").unwrap();
    }
    app.checkout.source.remove("tests/probes.test.ts");
    let verdict = judge(&app, &[("[R1 R2] a", TestStatus::Passed)], vec![]);
    assert_eq!(
        broken_rules(&verdict),
        [
            ("frozen-test-edited", FROZEN),
            ("frozen-test-deleted", "tests/probes.test.ts"),
            ("no-tests", "tests/unit/mine.test.ts")
        ]
    );
    let edits = serde_json::json!({
        "rendered": ["tsconfig.json"], "code": [code], "added": [".oxlintignore"],
        "own_tests": ["tests/unit/mine.test.ts"], "tests_not_run": ["src/near.test.ts"],
    });
    assert_eq!(serde_json::to_value(&verdict.edits).unwrap(), edits);
    assert!(text::of(&verdict).contains("This is not the tree that Factory verified"));
}

#[test]
fn an_install_that_fails_after_a_manifest_has_changed_says_why() {
    let (mut app, refused) = (app(), || vec![Failure::new("check-failed", "dependencies", "ConnectionRefused")]);
    assert_eq!(broken_rules(&judge(&app, &[], refused())), [("check-failed", "dependencies")]);
    app.checkout.source.add("web/package.json", "{}").unwrap();
    assert_eq!(broken_rules(&judge(&app, &[], refused())), [("dependencies-changed", "web/package.json")]);
}

#[test]
fn hostile_text_stays_text_in_junit_and_on_the_terminal() {
    let (app, name) = (app(), "[R1] \"/><testcase name='x'/>]]>&");
    let failure = Failure::new("test-failed", format!("{FROZEN} > {name}"), "</failure>\0\u{ffff}\n  \x1b[2Jgone");
    let verdict = judge(&app, &[(name, TestStatus::Failed)], vec![failure]);
    assert!(!text::of(&verdict).contains(['\0', '\x1b']));

    let xml = junit::of(&verdict, &app.checkout.ledger).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failed = document.descendants().filter(|node| node.has_tag_name("failure"));
    let failed: Vec<_> = failed.map(|node| (node.parent().unwrap().attribute("name").unwrap(), node.text())).collect();
    let untested = ("R2", Some("No passing test cites it: Things are shown."));
    assert_eq!(failed, [untested, (name, Some("</failure>\u{fffd}\n  gone"))]);
}
