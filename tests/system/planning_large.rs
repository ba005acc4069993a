//! A 200 KB PRD with 150 operations, planned by a model that enforces its window and its output limit.

use std::time::Instant;

use serde_json::{Value, json};

use crate::bench::{Bench, Call, Reply, assert_has};
use crate::planning::plan;

const AREAS: usize = 30;
const RULES_PER_OPERATION: usize = 6;
const OPERATIONS: [(&str, &str, &str); 5] = [
    ("add", "POST", ""),
    ("list", "GET", ""),
    ("get", "GET", "/{id}"),
    ("edit", "PATCH", "/{id}"),
    ("drop", "DELETE", "/{id}"),
];
const LINES_PER_AREA: usize = 1 + OPERATIONS.len() * (1 + RULES_PER_OPERATION);
const WINDOWS: [(&str, usize); 3] = [("roomy", 128_000), ("small", 24_000), ("tiny", 6_000)];
const MAX_OUTPUT: usize = 8_000;

/// The bench knows a slice by a name of letters alone.
fn area(n: usize) -> String {
    format!("area-{}{}", char::from(b'a' + (n / 26) as u8), char::from(b'a' + (n % 26) as u8))
}

fn prd() -> String {
    let mut prd = "# Depot\nEvery amount is in cents.\n".to_owned();
    for name in (0..AREAS).map(area) {
        prd += &format!("## {name}\n");
        for (verb, method, tail) in OPERATIONS {
            prd += &format!("- `{method} /{name}{tail}` lets a clerk {verb} a record.\n");
            prd += &format!(
                "  - In {name}, {}it is refused.\n",
                "when a record is past the limit set for it, ".repeat(4) + "or is locked, "
            )
            .repeat(RULES_PER_OPERATION);
        }
    }
    prd
}

fn skeleton() -> Value {
    let slice = |n: usize| {
        let endpoint = |(verb, method, tail)| (format!("{verb}{n}"), format!("{method} /{}{tail}", area(n)));
        json!({
            "name": area(n), "purpose": "Keeps one kind of record.", "depends_on": Vec::from_iter((n > 0).then(|| area(n / 3))),
            "lines": format!("{}-{}", 3 + n * LINES_PER_AREA, 2 + (n + 1) * LINES_PER_AREA),
            "entities": [format!("Record{n}")], "schemas": [format!("Record{n}")],
            "endpoints": OPERATIONS.map(endpoint).into_iter().collect::<Value>(),
        })
    };
    json!({"name": "depot", "title": "Depot", "summary": "Records.", "general_lines": "1-2", "slices": Value::from_iter((0..AREAS).map(slice))})
}

fn details(n: usize, collection: &str) -> Value {
    let requirement = |k: usize| {
        let text =
            "A record that is past the limit set for it, or is locked, is refused with 409 and is left as it was.";
        json!({"id": format!("R{k}"), "lines": (3 + n * LINES_PER_AREA + k).to_string(), "text": text})
    };
    let (name, shape) =
        (format!("Record{n}"), "{id: uuid, name: string(1..80), amount: integer(0..), locked: boolean}");
    json!({
        "entities": [{"name": name, "collection": collection, "shape": shape}], "schemas": {name: shape},
        "assumptions": ["Records are listed newest first."], "requirements": Value::from_iter((1..=15).map(requirement)),
    })
}

/// Its first skeleton overlooks some lines, and two of its slices choose one collection.
fn planner(call: &Call) -> Option<Reply> {
    let text = match (0..AREAS).find(|n| area(*n) == call.subject) {
        None if call.prompt.contains("could not be used") => skeleton().to_string(),
        None => skeleton().to_string().replace("\"1-2\"", "\"1\""),
        Some(7) if !call.prompt.contains("is used twice") => details(7, "records6").to_string(),
        Some(n) => details(n, &format!("records{n}")).to_string(),
    };
    let window = WINDOWS.iter().find(|(name, _)| *name == call.model)?.1;
    assert!((call.prompt.len() + text.len()) / 4 <= window, "the prompt outgrew {}", call.model);
    Some(if text.len() / 4 > MAX_OUTPUT { Reply::CutOff(text) } else { text.into() })
}

#[test]
fn a_large_prd_plans_in_pieces_that_fit_and_replay() {
    let bench = Bench::new(planner);
    let profile = |(name, window)| {
        format!(
            "[models.\"openai:{name}\"]\nwindow = {window}\nmax_output = {MAX_OUTPUT}\nprice = {{ input = 2, output = 10 }}\n"
        )
    };
    bench.write("models.toml", WINDOWS.map(profile).concat());
    bench.write(".env", "FACTORY_MODELS=models.toml\n");
    bench.write("prd.md", prd());
    assert!(prd().len() > 200_000);

    for model in ["roomy", "small"] {
        let start = Instant::now();
        plan(
            &bench,
            &format!("--prd prd.md --model openai:{model} -o {model}.md --record {model} --limit task.turns=4"),
        )
        .exits(0)
        .says("450 requirements");
        let calls = Vec::from_iter(bench.model.calls().into_iter().filter(|call| call.model == model));
        let (first, pieces): (Vec<_>, Vec<_>) = calls.iter().partition(|call| call.subject.is_empty());
        let [skeleton, piece] =
            [&first, &pieces].map(|calls| calls.iter().map(|call| call.prompt.len()).max().unwrap());
        let all: usize = calls.iter().map(|call| call.prompt.len()).sum();
        println!(
            "{model}: {} calls, {all} bytes; largest {skeleton} and {piece}; {:.1?}",
            calls.len(),
            start.elapsed()
        );
        assert_eq!((first.len(), pieces.len()), (2, AREAS + 1));
        assert_has(&first[1].prompt, "lines 2-2 are in no slice");
        assert!(piece < 30_000 && pieces.iter().all(|call| call.prompt.contains("Every amount is in cents")));
    }
    plan(&bench, "--prd prd.md --model openai:tiny").exits(2).says("too long for openai:tiny");

    plan(&bench, "--prd prd.md --replay small").exits(0);
    let without_estimate =
        |name| bench.read(name).lines().filter(|line| !line.starts_with("- Cost")).collect::<String>();
    assert!(without_estimate("plan.md") == without_estimate("roomy.md"));
}
