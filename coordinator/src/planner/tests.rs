//! Each way in which a plan can be unsound is named to its author.

use factory_common::Digest;
use factory_common::plan::Plan;
use factory_common::stack::Stack;
use serde_json::{Value, json};

use crate::consult::parse;
use crate::inputs::Demand;

const PRD: &str = include_str!("../../../tests/fixtures/notes/prd.md");
const PLAN: &str = include_str!("../../../tests/fixtures/notes/plan.json");

fn problems(plan: &str, prd: &str) -> Vec<String> {
    problems_on("elysia-mongo", plan, prd, false)
}

fn problems_on(stack: &str, plan: &str, prd: &str, is_brief: bool) -> Vec<String> {
    let mut plan: Plan = match parse(plan) {
        Ok(plan) => plan,
        Err(problem) => return vec![problem],
    };
    let (prd, taste, input_digest) = (prd.to_owned(), String::new(), Digest::of(""));
    let pack = Stack::built_in_manifest(stack).unwrap();
    pack.complete(&mut plan.outline);
    super::problems(&plan, &Demand { prd, is_brief, taste, name: None, stack_is_named: true, input_digest }, &pack)
}

fn with(pointer: &str, value: Value) -> String {
    altered(PLAN, pointer, value)
}

fn altered(plan: &str, pointer: &str, value: Value) -> String {
    let mut plan: Value = serde_json::from_str(plan).unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    plan.pointer_mut(parent).unwrap()[key] = value;
    plan.to_string()
}

#[test]
fn the_fixtures_are_sound() {
    assert_eq!(problems(PLAN, PRD), [""; 0]);
    let wide =
        [include_str!("../../../tests/fixtures/wide/plan.json"), include_str!("../../../tests/fixtures/wide/prd.md")];
    assert_eq!(problems(wide[0], wide[1]), [""; 0]);
}

#[test]
fn each_unsound_plan_is_refused_with_its_cause() {
    for (pointer, value, cause) in [
        ("/outline/slices", json!([]), "1 to 60 slices"),
        ("/outline/slices/0/depends_on", json!(["notes"]), "in a circle"),
        ("/outline/slices/0/depends_on", json!(["ghost"]), "not a slice"),
        ("/outline/slices/1/name", json!("../etc"), "kebab-case"),
        ("/outline/slices/1/name", json!("accounts"), "used twice"),
        ("/outline/slices/1/requirements", json!([]), "no testable requirement"),
        ("/outline/slices/1/requirements/0/lines", json!("900"), "must cite lines"),
        ("/outline/slices/1/endpoints/x", json!("GET /x @nobody"), "no guard nobody"),
        ("/outline/slices/1/endpoints/x", json!("GET /docs"), "provided already"),
        ("/outline/slices/1/endpoints/x", json!("GET /x?y=1"), "there is no query"),
        ("/outline/slices/1/endpoints/try", json!("GET /x"), "is reserved"),
        ("/outline/schemas", json!({"A": "{b: B}", "B": "{a: A}"}), "mention each other"),
        ("/outline/entities/0/shape", json!("{name: string}"), "required `id`"),
        ("/outline/entities/0/shape", json!("{id: int}"), "outline.entities[0].shape: expected a type"),
        ("/outline/entities/0/indexes", json!([{"on": ["-nothing"]}]), "no field \"nothing\""),
        ("/outline/errors/body", json!({"error": "$msg"}), "errors.body"),
        ("/outline/settings", json!([{"name": "KEY", "purpose": "", "shape": "string"}]), "default or a test_value"),
        ("/contracts/notes/getNote/params", json!("{other: uuid}"), "`params` must have exactly"),
        ("/contracts/notes/getNote/response", json!("Ghost"), "Ghost is not in"),
        ("/contracts/notes/getNote/errors", json!({"501": "later"}), "`errors` holds"),
        ("/contracts/accounts/login/owner_only", json!(true), "owner_only needs"),
        ("/contracts/notes", json!({}), "getNote is missing"),
    ] {
        let found = problems(&with(pointer, value), PRD);
        assert!(found.iter().any(|problem| problem.contains(cause)), "{pointer}: wanted {cause:?} in {found:?}");
    }
}

#[test]
fn a_planner_cannot_excuse_most_requirements_from_testing() {
    let excusing = |lines: &[&str]| {
        lines.iter().fold(PLAN.to_owned(), |plan, id| plan.replace(id, &format!("{id}, \"untestable\": true")))
    };
    assert_eq!(problems(&excusing(&["\"R4\""]), PRD), [""; 0]);
    assert!(problems(&excusing(&["\"R4\"", "\"R5\""]), PRD)[0].starts_with("over a third"));
}

#[test]
fn an_endpoint_that_the_prd_names_is_built_or_left_out_on_the_record() {
    let prd = format!("{PRD}\n| `DELETE` | `/notes/:id` | later |\nFor example, GET /notes/42.\n");
    assert_eq!(
        problems(PLAN, &prd),
        ["the PRD names DELETE /notes/{}, which is neither in a slice nor a key of `left_out`"]
    );
    assert_eq!(problems(&with("/outline/left_out", json!({"DELETE /notes/{id}": "Marked as later."})), &prd), [""; 0]);
}

#[test]
fn json_is_found_among_prose_and_fences() {
    for reply in ["{\"a\": 1}", "Here, with {braces}:\n```json\n{\"a\": 1}\n```\nDone.", "```\n{\"a\": 1}\n```"] {
        assert_eq!(parse::<Value>(reply).unwrap(), json!({"a": 1}));
    }
    assert_eq!(parse::<Value>("I cannot.").unwrap_err(), "it holds no JSON object");
}
