//! What a document says becomes a contract, or is listed, or is refused.

use factory_common::plan::Plan;
use factory_common::stack::Stack;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const LIBRARY: &str = include_str!("../../../tests/fixtures/library.yaml");

fn import(text: &str) -> Result<Api, String> {
    static PACK: std::sync::LazyLock<Manifest> =
        std::sync::LazyLock::new(|| Stack::built_in_manifest("elysia-mongo").unwrap());
    Document::parse(text).and_then(|document| Api::import(&document, &PACK)).map_err(|cause| format!("{cause:#}"))
}

#[test]
fn a_document_becomes_endpoints_schemas_guards_and_contracts() {
    insta::assert_snapshot!(serde_json::to_string_pretty(&import(LIBRARY).unwrap()).unwrap());
}

#[test]
fn our_own_documents_come_back_the_same() {
    for text in [
        include_str!("../../../tests/fixtures/notes/plan.json"),
        include_str!("../../../tests/fixtures/wide/plan.json"),
        include_str!("../../../tests/fixtures/outside/plan.json"),
    ] {
        let plan: Plan = serde_json::from_str(text).unwrap();
        let api = import(&plan.openapi().to_string()).unwrap();
        assert_eq!(api.left_out, IndexMap::<String, String>::new());
        let mut again = plan.clone();
        for slice in &mut again.outline.slices {
            slice.endpoints.iter_mut().for_each(|(id, endpoint)| *endpoint = api.endpoints[id].clone());
            again.contracts[&slice.name].iter_mut().for_each(|(id, operation)| *operation = api.contract[id].clone());
        }
        (again.outline.errors, again.outline.health) = (api.errors.unwrap(), api.health.unwrap());
        again.outline.schemas.extend(api.schemas);
        // Descriptions come back on one line.
        let lines = |plan: &Plan| format!("{:#}", plan.openapi()).replace("\\n", " ");
        assert_eq!(lines(&again).lines().zip(lines(&plan).lines()).find(|(ours, theirs)| ours != theirs), None);
    }
}

#[test]
fn a_document_that_cannot_be_used_is_refused_with_its_cause() {
    let loan = "#/components/schemas/Loan";
    for (text, cause) in [
        (LIBRARY.replace(loan, "https://example.com/loan.yaml"), "no other file or address is opened"),
        (LIBRARY.replace(loan, "loan.yaml#/Loan"), "bundle it into one file"),
        (LIBRARY.replace(loan, "#/components/schemas/Ghost"), "which it does not have"),
        (
            LIBRARY
                .replace("allOf: [{ $ref: \"#/components/schemas/Thing", "allOf: [{ $ref: \"#/components/schemas/Loan"),
            "extends itself",
        ),
        (LIBRARY.replace("type: number", "type: float"), "has the type \"float\""),
        (LIBRARY.replace("minLength: 1,", "minLength: 900,"), "no value fits"),
        (LIBRARY.replace("minLength: 1,", "minLength: '1',"), "`minLength` must be a whole number"),
        (LIBRARY.replace("3.0.3", "4.0.0"), "only 3.0 and 3.1"),
        ("swagger: '2.0'".to_owned(), "Swagger 2"),
        ("openapi: 3.1.0\npaths: {}".to_owned(), "no operation"),
        ("openapi: 3.1.0\npaths: [".to_owned(), "line 2"),
        ("A PRD.".to_owned(), "not an OpenAPI document"),
    ] {
        let refusal = import(&text).err().unwrap_or_default();
        assert!(refusal.contains(cause), "wanted {cause:?} in {refusal:?}");
    }
}

#[test]
fn a_planner_places_every_operation_and_rewrites_none() {
    let api = import(LIBRARY).unwrap();
    let laid = |ids: Value| {
        let guards = json!([{"name": "memberAuth", "slice": "a", "principal": "{id: uuid}", "header": "X-Other"}]);
        let mut outline = json!({"slices": [{"endpoints": ids}], "guards": guards, "schemas": {"Loan": "any"}});
        api.lay_into(&mut outline).map(|()| outline).map_err(|problems| problems.join("; "))
    };
    let outline = laid(json!(["listLoans @memberAuth?", "createLoan", "getV1LoansLoanId"])).unwrap();
    assert_eq!(outline["slices"][0]["endpoints"]["listLoans"], "GET /v1/loans @memberAuth?");
    assert_eq!([&outline["guards"][0]["header"], &outline["guards"][0]["slice"]], ["Authorization", "a"]);
    assert_eq!(outline["schemas"]["Loan"], json!(api.schemas["Loan"]));
    let refusal = laid(json!(["listLoans @memberAuth", "other", "getV1LoansLoanId"])).unwrap_err();
    assert!(
        ["needs a `?`", "other is listed twice, or", "createLoan is in no slice"]
            .iter()
            .all(|cause| refusal.contains(cause))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_imported_from_a_damaged_document_can_be_stored(steps in any::<[prop::sample::Index; 8]>(), depth in 2..8usize, junk in 0..6usize) {
        static ROOT: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| Document::parse(LIBRARY).unwrap().root);
        let (mut root, mut pointer) = (ROOT.clone(), String::new());
        for step in &steps[..depth] {
            let keys = Vec::from_iter(entries(root.pointer(&pointer).unwrap()).filter(|(key, value)| !pointer.is_empty() || (value.is_object() && *key != "info")));
            if !keys.is_empty() {
                pointer += &format!("/{}", step.get(&keys).0.replace('/', "~1"));
            }
        }
        *root.pointer_mut(&pointer).unwrap() = json!([null, -1.5, "é/'", [[]], {}, {"$ref": format!("#{pointer}")}])[junk].take();
        if let Ok(api) = import(&root.to_string()) {
            prop_assert_eq!(serde_json::from_value::<Api>(json!(api)).unwrap().contract, api.contract);
        }
    }
}
