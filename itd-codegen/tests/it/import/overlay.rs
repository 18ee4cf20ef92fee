//! The user's corrections of a document.

use std::fs;

use serde_json::json;

use super::{Out, zoo};
use crate::support::read;

fn with_overlay(actions: &str) -> Out {
    let out = Out::new();
    let overlay =
        format!("overlay: 1.0.0\ninfo: {{ title: Fixes, version: '1' }}\nactions:{actions}");
    fs::write(out.path("overlay.yaml"), overlay).expect("a write");
    out
}

#[test]
fn actions_apply_in_order_on_each_import() {
    let out = with_overlay(
        "
  - target: $.components.schemas.Named
    update: { required: [age], properties: { age: { type: integer }, name: { type: integer } } }
  - target: $.components.schemas.Named.properties.age.type
    update: number
  - target: $.paths['/animals'].get.parameters[?@.name == 'sort' || @.name == 'born']
    remove: true
  - target: $.paths['/animals'].get.parameters
    update: { name: lang, in: query, schema: { type: string } }
  - target: $.paths.*[?@.operationId == 'buy']
    remove: true
  - target: $.components.schemas.Bird.allOf[1]
    copy: $.components.schemas.Cat.allOf[1]
",
    );
    for _ in 0..2 {
        assert!(!out.import(zoo(), &[]).unwrap().contains("attention"));
        let fields = &out.section("models")["Bird"]["fields"];
        assert_eq!(
            json!([fields["name"], fields["age"], fields["lives"]]),
            json!(["integer", "number", "integer?"])
        );
        let query = &out.section("operations")["animals.list_animals"]["query"];
        assert!(query.as_object().unwrap().keys().eq(["ids", "lang"]), "{query}");
        assert!(!out.ids().iter().any(|id| id.starts_with("tickets")));
    }
}

#[test]
fn an_overlay_leaves_the_order_of_all_else_alone() {
    let out = with_overlay(
        "\n  - { target: $.paths, update: {} }\n  - { target: $.info, update: { x-a: 1 } }",
    );
    out.import(zoo(), &[]).unwrap();
    assert_eq!(out.imported(), Out::of(zoo()).imported());
}

#[test]
fn a_correction_that_no_longer_finds_its_place_needs_attention() {
    let out = with_overlay("\n  - { target: $.components.schemas.Dog, update: { type: object } }");
    let printed = out.import(zoo(), &[]).unwrap();
    assert!(
        printed.ends_with("overlay.yaml: the document has nothing at `$.components.schemas.Dog`")
    );
}

#[test]
fn a_bad_overlay_is_refused_and_nothing_is_written() {
    let deep = format!("{{ target: '$[?{}@.a{}]', remove: true }}", "(".repeat(99), ")".repeat(99));
    for (action, message) in [
        ("{ target: $.paths./animals, remove: true }", "is no JSONPath"),
        ("{ target: $.info, updates: {} }", "unknown key \"updates\""),
        ("{ target: $.info }", "needs `update`"),
        ("{ remove: true }", "no `target`"),
        ("{ target: $, remove: true }", "whole document"),
        ("{ target: $.info, update: 1 }", "must be a mapping"),
        ("{ target: $.info, copy: $.paths.* }", "must select one value"),
        (&deep, "past the limit"),
    ] {
        let out = with_overlay(&format!("\n  - {action}"));
        let error = out.import(zoo(), &[]).unwrap_err();
        assert!(error.contains("overlay.yaml: action 1") && error.contains(message), "{error}");
        assert!(!out.path("api.yaml").exists());
    }
}

#[test]
fn the_manuals_overlay_is_a_good_one() {
    let page = read("docs/import.md");
    let overlay = page.split("```").find_map(|block| block.strip_prefix("yaml\n")).unwrap();
    let out = Out::new();
    fs::write(
        out.path("overlay.yaml"),
        overlay.replace("Pet", "Named").replace("/user/logout", "/guide"),
    )
    .unwrap();
    assert!(!out.import(zoo(), &[]).unwrap().contains("attention"));
    assert_eq!(out.section("models")["Cat"]["fields"]["name"], "string | null");
}
