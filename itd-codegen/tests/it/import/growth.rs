//! Small documents that could ask for a huge spec. `cargo xtask bench import` has the times.

use serde_json::{Value, json};

use super::Out;

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// After `n` steps of `a` or `b` from `Root`, a value may follow any subset of `Q1` to `Qn`.
fn subsets(combiner: &str) -> Value {
    let mut schemas = json!({ "Q21": { "properties": { "z": { "type": "string" } } } });
    let either = json!({ combiner: [reference("Root"), reference("Q1")] });
    schemas["Root"] = json!({ "properties": { "a": either, "b": reference("Root") } });
    for n in 1..=20 {
        let next = reference(&format!("Q{}", n + 1));
        schemas[format!("Q{n}")] = json!({ "properties": { "a": next, "b": next } });
    }
    let reply = json!({ "content": { "application/json": { "schema": reference("Root") } } });
    json!({
        "openapi": "3.1.0",
        "paths": { "/a": { "get": { "responses": { "200": reply } } } },
        "components": { "schemas": schemas },
    })
}

#[test]
fn schemas_that_combine_in_a_million_ways_give_few_models_and_a_note() {
    for combiner in ["oneOf", "anyOf", "allOf"] {
        let out = Out::of(subsets(combiner).to_string());
        assert!(out.section("models").as_object().unwrap().len() < 400);
        assert!(out.text("imported/notes.txt").contains("in too many ways"));
    }
}
