//! A plan file comes back as it was written, and each mistake in one is given its line.

use factory_common::plan::Answer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

fn text_of(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn fixture(name: &str, stack: &str) -> PlanFile {
    let mut plan: Plan = serde_json::from_str(&text_of(&format!("tests/fixtures/{name}/plan.json"))).unwrap();
    Stack::built_in_manifest(stack).unwrap().complete(&mut plan.outline);
    plan.outline.questions = vec!["May a note be shared?".to_owned()];
    let (prd, origin) =
        (text_of(&format!("tests/fixtures/{name}/prd.md")), Origin { stack: stack.to_owned(), ..Origin::default() });
    let mut file = PlanFile { outline: plan.outline, contract: Contract::new(), prd, taste: None, origin };
    file.origin.digest = file.digest();
    file
}

fn opened(text: &str) -> Result<Submission, Vec<Mistake>> {
    let mut submission = Submission::default();
    open(text, &mut submission).map(|()| submission)
}

#[test]
fn every_fixture_opens_unedited_however_it_was_saved() {
    for (name, stack) in [("wide", "elysia-mongo"), ("teams", "next-fastapi"), ("checklist", "static-web")] {
        let file = fixture(name, stack);
        let text = file.write("- Cost: none.");
        let clean = opened(&text).unwrap();
        assert!(!clean.plan.as_ref().unwrap().edited && clean.prd == file.prd && clean.stack.as_deref() == Some(stack));
        let restyled = text.replace("\n- R", "\n\n*   R").replace("May a note", "May a\n  note  <!-- or not -->");
        for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replace('\n', " \u{a0}\n"), restyled] {
            assert_eq!(opened(&saved).unwrap(), clean);
        }
    }
}

#[test]
fn answers_and_new_requirements_reach_the_outline() {
    let text = fixture("notes", "elysia-mongo").write("");
    let edited = text.replace("- Answer:", "- Answer: No, _never_.").replacen(
        "- R4 ",
        "- R9: A `title` may be 2 < 3.\n- R4 ",
        1,
    );
    let plan = opened(&edited).unwrap().plan.unwrap();
    let outline: Value = serde_json::from_str(&plan.outline).unwrap();
    assert!(plan.edited && outline.get("questions").is_none());
    assert_eq!(outline["answers"], json!([{"question": "May a note be shared?", "answer": "No, *never*."}]));
    assert!(plan.outline.contains(r#"{"id":"R9","lines":"added","text":"A `title` may be 2 < 3."}"#));
}

#[test]
fn nothing_that_runs_on_from_the_item_above_is_lost_in_it() {
    let text = fixture("notes", "elysia-mongo").write("");
    for (before, added) in [
        ("- R4 ", "R99: Notes expire.\n"),
        ("- R4 ", "  - **R99**: Notes expire.\n"),
        ("## Conventions", "- R99: x\n\n"),
    ] {
        let found = opened(&text.replacen(before, &format!("{added}{before}"), 1)).unwrap_err();
        assert!(found[0].text.starts_with("R99 must be an item of its own"), "{found:?}");
    }
    let plan = opened(&text.replace("- Answer:", "Answer: No.")).unwrap().plan.unwrap();
    assert!(plan.outline.contains(r#"{"question":"May a note be shared?","answer":"No."}"#), "{}", plan.outline);
}

/// Each edit's new text is where its mistake must be reported.
#[track_caller]
fn assert_reported(edits: &[(&str, &str, &str)]) {
    let mut text = fixture("notes", "elysia-mongo").write("");
    for (old, new, _) in edits {
        assert!(text.contains(old), "{old}");
        text = text.replacen(old, new, 1);
    }
    let found = opened(&text).unwrap_err();
    for (_, new, cause) in edits {
        let line = text[..text.find(new).unwrap() + new.len()].lines().count();
        assert!(found.iter().any(|one| one.line == line && one.text.contains(cause)), "{line}: {cause} in {found:?}");
    }
    assert_eq!(found.len(), edits.len(), "{found:?}");
}

#[test]
fn every_mistake_is_reported_at_once_with_its_line() {
    assert_reported(&[
        ("## Assumptions", "## Assumptions\n\nI think so too", "nothing would read this"),
        ("## Conventions", "## Wishes", "no section \"Wishes\""),
        ("- R2 (lines ", "- R1 (lines 1, ", "needs an id of its own"),
        ("- R3 (lines ", "- R3 (lines 900, ", "must cite lines"),
        ("- R4 (", "- Also (", "a requirement is like"),
        ("GET /notes/{id} @user", "GET /notes/{id} @ghost", "no guard ghost"),
        ("\"collection\": \"users\"", "\"collection\": \"users\", \"collection\": \"users\"", "given twice"),
        ("\"invalid_status\": 4", "\"invalid_status\": 14", "must be 400 or 422"),
    ]);
}

#[test]
fn a_block_that_cannot_be_read_hides_no_other_mistake_and_invents_none() {
    let requirement = ("- R3 (lines ", "- R3 (lines 900, ", "must cite lines");
    assert_reported(&[("\"POST /notes @user\"", "\"POST /notes @user\" oops", "not a valid JSON"), requirement]);
    assert_reported(&[("\"guards\": [", "\"guards\" [", "not a valid JSON"), requirement]);
    assert_reported(&[
        ("\"POST /notes ", "\"SEND /notes ", "is not like"),
        ("\"GET /notes/", "\"GET notes/", "is not like"),
    ]);
    assert_reported(&[("\"shape\": \"{id: uuid", "\"shape\": \"{id: int", "expected a type"), requirement]);
    assert_reported(&[("\n3| ", "\nA new line.", "must start with `3|`")]);
    assert_eq!(opened("# Notes\n\nA PRD.").unwrap_err()[0].line, 1);
}

#[test]
fn what_it_was_planned_with_is_carried_or_asked_for() {
    let mut file = fixture("notes", "elysia-mongo");
    file.taste = Some("Be brief.\n".to_owned());
    assert_eq!(opened(&file.write("")).unwrap().taste, file.taste);
    let refusal = |file: &PlanFile, mut named| open(&file.write(""), &mut named).unwrap_err().remove(0).text;
    assert!(refusal(&file, Submission { taste: Some("Other".into()), ..Default::default() }).contains("its own taste"));
    assert!(
        refusal(&file, Submission { stack: Some("static-web".into()), ..Default::default() }).contains("you named")
    );
    file.origin.own_stack = true;
    assert!(refusal(&file, Submission::default()).contains("pass its folder with --stack"));
    (file.origin.own_stack, file.origin.own_prompts) = (false, true);
    assert!(refusal(&file, Submission::default()).contains("pass --prompts"));
    file.origin.own_prompts = false;
    assert!(refusal(&file, Submission { prd: "Other".into(), ..Default::default() }).contains("another PRD"));
    file.origin.mockups = true;
    assert!(refusal(&file, Submission::default()).contains("pass --prd again"));
}

#[test]
fn the_estimate_is_near_each_recording() {
    let examples = [("todo-api", "elysia-mongo"), ("static-todo", "static-web"), ("kanban", "next-fastapi")];
    for (example, stack) in examples {
        let (is_brief, file) = (example != "todo-api", |name: &str| text_of(&format!("examples/{example}/{name}")));
        let inputs = Inputs::sample(stack, &file(if is_brief { "brief.txt" } else { "prd.md" }), is_brief);
        let plan = Plan::of(crate::consult::parse(&file("recording/outline-reply-1.txt")).unwrap());
        let estimate = estimate::Estimate::of(&plan, &inputs).unwrap();
        let recording: Value = serde_json::from_str(&file("recording/recording.json")).unwrap();
        let calls =
            Vec::from_iter(recording["calls"].as_array().unwrap().iter().filter(|call| call["task"] != "outline"));
        let [input, output] =
            ["input", "output"].map(|kind| calls.iter().map(|c| c["usage"][kind].as_f64().unwrap()).sum::<f64>());
        let (our_input, our_output) = (estimate.usage.input as f64, estimate.usage.output as f64);
        let errors = [our_input / input, our_output / output, (our_input + 5.0 * our_output) / (input + 5.0 * output)];
        println!("{example}: in, out and cost are off by {:.0?}%", errors.map(|ratio| (ratio - 1.0) * 100.0));
        assert!(estimate.calls == calls.len() as u64 && errors.iter().all(|ratio| (0.7..1.3).contains(ratio)));
    }
}

/// Markdown cannot hold a NUL, so that alone is left out.
fn awkward_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        3 => "[ -~]",
        2 => "[ \t\n\r`*_&#<>\\\\\u{a0}\u{85}\u{2028}\u{feff}]",
        1 => "[^\0]",
        2 => "```|&amp;|&#35;|<!--|-->|1\\. |- |## |Answer:|None\\.|\\[a\\]\\(b\\)|`a b`|a_b|\\): |http://a\\.b/c_d",
    ];
    prop::collection::vec(piece, 0..10).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn writing_then_reading_changes_nothing(texts in prop::array::uniform12(awkward_text())) {
        let [title, question, asked, answer, clash, assumed, what, why, rule, text, purpose, source] = texts;
        let outline = json!({
            "name": "a", "title": title, "summary": purpose, "questions": [question], "contradictions": [clash],
            "answers": [Answer { question: asked, answer: answer + "." }], "assumptions": [assumed, rule],
            "left_out": {what: why}, "conventions": [rule],
            "slices": [{"name": "a", "purpose": purpose, "requirements": [
                {"id": "R1", "lines": " 1,  2", "text": text, "untestable": true, "services": ["a", "b"]},
                {"id": "R2", "lines": "added", "text": text},
            ]}],
        });
        let prd = normalised("", &format!("{source}\nThe end.")).unwrap();
        let outline = serde_json::from_value(outline).unwrap();
        let file = PlanFile { outline, contract: Contract::new(), taste: Some(prd.clone()), prd, origin: Origin::default() };
        let (read, reading) = Reading::of(&file.write("")).unwrap();
        prop_assert_eq!(reading.mistakes, []);
        prop_assert_eq!(json!(read), json!(file));
    }

    #[test]
    fn a_damaged_plan_is_opened_or_refused_with_a_line_that_it_has(at in any::<prop::sample::Index>(), junk in awkward_text()) {
        static TEXT: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| fixture("notes", "elysia-mongo").write(""));
        let mut text = TEXT.clone();
        text.insert_str(text.floor_char_boundary(at.index(text.len())), &junk.replace('\r', ""));
        let mistakes = Reading::of(&text).map_or_else(|mistakes| mistakes, |(_, reading)| reading.mistakes);
        prop_assert!(mistakes.iter().all(|mistake| (1..=text.lines().count()).contains(&mistake.line)));
    }
}
