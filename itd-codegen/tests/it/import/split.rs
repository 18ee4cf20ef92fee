//! Documents in several files.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::Out;
use crate::support::folder;

/// A document whose one operation replies with the object `Root`, which has these properties.
fn replying(properties: &str) -> String {
    format!(
        "openapi: 3.1.0
servers: [{{ url: 'https://example.com' }}]
paths:
  /a: {{ get: {{ responses: {{ 200: {{ content: {{ application/json: {{ schema: {{ $ref: '#/components/schemas/Root' }} }} }} }} }} }} }}
components: {{ schemas: {{ Root: {{ properties: {{ {properties} }} }} }} }}"
    )
}

fn import(source: &TempDir) -> (Out, String) {
    let out = Out::new();
    let printed = out.import_file(&source.path().join("doc/api.yaml"), &[]).expect("an import");
    (out, printed)
}

const WHOLE: &str = "
openapi: 3.1.0
servers: [{ url: 'https://example.com' }]
paths:
  /pets:
    get:
      parameters: [{ name: limit, in: query, schema: { type: integer } }]
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } } }
    put:
      parameters: [{ name: limit, in: query, schema: { type: integer } }]
      responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Tag' } } } } }
components:
  schemas:
    Pet:
      oneOf: [{ $ref: '#/components/schemas/Cat' }, { $ref: '#/components/schemas/GuideDog' }]
      discriminator: { propertyName: kind, mapping: { c: '#/components/schemas/Cat', d: '#/components/schemas/GuideDog' } }
    Cat: { properties: { friend: { $ref: '#/components/schemas/Pet' }, tag: { $ref: '#/components/schemas/Tag' } } }
    GuideDog: { properties: { owner: { $ref: '#/components/schemas/Owner' } } }
    Tag: { properties: { parent: { $ref: '#/components/schemas/Tag' } } }
    Owner: { properties: { name: { type: string } } }
";

fn in_parts() -> TempDir {
    folder(&[
        (
            "doc/api.yaml",
            "openapi: 3.1.0
servers: [{ url: 'https://example.com' }]
paths: { /pets: { $ref: paths/pets.yaml } }
components: { schemas: { $ref: schemas/index.yaml } }",
        ),
        (
            "doc/paths/pets.yaml",
            "get:
  parameters: [{ $ref: '../common.json#/limit' }]
  responses: { 200: { content: { application/json: { schema: { $ref: ../schemas/animal.yaml } } } } }
put:
  parameters: [{ $ref: '../common.json#/limit' }]
  responses: { 200: { content: { application/json: { schema: { $ref: '../common.json#/Tag' } } } } }",
        ),
        (
            "doc/common.json",
            r##"{ "limit": { "name": "limit", "in": "query", "schema": { "type": "integer" } },
                  "Tag": { "properties": { "parent": { "$ref": "#/Tag" } } } }"##,
        ),
        (
            "doc/schemas/index.yaml",
            "Pet: { $ref: ./animal.yaml }\nOwner: { properties: { name: { type: string } } }",
        ),
        (
            "doc/schemas/animal.yaml",
            "oneOf: [{ $ref: cat.yaml }, { $ref: guide%20dog.yaml }]
discriminator: { propertyName: kind, mapping: { c: ./cat.yaml, d: guide%20dog.yaml } }",
        ),
        (
            "doc/schemas/cat.yaml",
            "\u{feff}properties:\r\n  friend: { $ref: animal.yaml }\r\n  tag: { $ref: '../common.json#/Tag' }",
        ),
        (
            "doc/schemas/guide dog.yaml",
            "properties: { owner: { $ref: '../api.yaml#/components/schemas/Owner' } }",
        ),
    ])
}

#[test]
fn a_split_document_gives_the_spec_of_the_whole_one() {
    assert_eq!(import(&in_parts()).0.imported(), Out::of(WHOLE).imported());
}

#[test]
fn an_overlay_finds_each_part_where_a_whole_document_has_it() {
    let out = Out::new();
    let overlay = "overlay: 1.0.0\nactions:
  - { target: \"$.paths['/pets'].put\", remove: true }
  - { target: $.components.schemas.cat.properties, update: { lives: { type: integer } } }";
    fs::write(out.path("overlay.yaml"), overlay).unwrap();
    out.import_file(&in_parts().path().join("doc/api.yaml"), &[]).unwrap();
    assert_eq!(out.ids(), ["pets.get"]);
    assert_eq!(out.section("models")["Cat"]["fields"]["lives"], "integer?");
}

#[test]
fn files_with_one_name_are_told_apart_by_their_folders() {
    let (out, _) = import(&folder(&[
        ("doc/api.yaml", replying("a: { $ref: pots/item.yaml }, b: { $ref: pans/item.yaml }")),
        ("doc/pots/item.yaml", "properties: { litres: { type: integer } }".to_owned()),
        ("doc/pans/item.yaml", "properties: { inches: { type: integer } }".to_owned()),
    ]));
    assert_eq!(
        out.section("models")["Root"]["fields"],
        json!({ "a": "PotsItem?", "b": "PansItem?" })
    );
}

#[test]
fn a_file_may_be_only_an_alias_or_a_shared_part_of_a_schema() {
    let (out, _) = import(&folder(&[
        (
            "doc/api.yaml",
            replying("a: { $ref: alias.yaml }, b: { $ref: pot.yaml }, c: { $ref: pan.yaml }")
                .as_str(),
        ),
        ("doc/alias.yaml", "$ref: pot.yaml"),
        (
            "doc/pot.yaml",
            "properties: { litres: { type: integer } }\ndescription: { $ref: text.yaml }",
        ),
        ("doc/pan.yaml", "properties: { litres: { $ref: 'pot.yaml#/properties/litres' } }"),
        ("doc/text.yaml", "A pot."),
    ]));
    let models = out.section("models");
    assert_eq!(models["Root"]["fields"]["a"], "Pot? -- A pot.");
    assert_eq!(models["Root"]["fields"]["b"], "Pot? -- A pot.");
    assert_eq!(models["Pan"]["fields"]["litres"], "integer?");
}

#[test]
fn a_path_whose_file_is_missing_counts_as_left_out() {
    let document = replying("").replace("paths:", "paths:\n  /b: { $ref: b.yaml }");
    let (_, printed) = import(&folder(&[("doc/api.yaml", document)]));
    assert!(printed.contains("imported 1 of 2 operations"), "{printed}");
}

#[test]
fn a_reference_that_cannot_be_followed_costs_its_field_and_gets_a_note() {
    let private = "properties: { private: { type: string } }";
    let source = folder(&[
        ("outside.yaml", private),
        ("doc-2/near.yaml", private),
        ("doc/bad.yaml", "a: ["),
        ("doc/loop.yaml", "$ref: loop.yaml"),
        ("doc/inner/local.yaml", "$ref: '#/components/schemas/Root'"),
        ("doc/inner/climbs.yaml", "$ref: ../../outside.yaml"),
    ]);
    let outside = source.path().join("outside.yaml").display().to_string();
    let mut cases = vec![
        ("../outside.yaml".to_owned(), "leads out of the document's folder"),
        ("%2e%2e/outside.yaml".to_owned(), "leads out of the document's folder"),
        ("../doc-2/near.yaml".to_owned(), "leads out of the document's folder"),
        ("inner/climbs.yaml".to_owned(), "leads out of the document's folder"),
        (format!("file://{outside}"), "is a URL"),
        ("https://example.com/a.yaml".to_owned(), "is a URL"),
        ("//example.com/a.yaml".to_owned(), "is a URL"),
        ("missing.yaml".to_owned(), "cannot be read"),
        ("bad.yaml".to_owned(), "bad YAML"),
        ("inner".to_owned(), "not to a regular file"),
        ("loop.yaml".to_owned(), "go round in a circle"),
        (
            "inner/local.yaml".to_owned(),
            "`inner/local.yaml#/components/schemas/Root` leads nowhere",
        ),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, source.path().join("doc/link.yaml")).unwrap();
        std::os::unix::fs::symlink(source.path(), source.path().join("doc/up")).unwrap();
        for reference in ["link.yaml", "up/outside.yaml", &outside] {
            cases.push((reference.to_owned(), "leads out of the document's folder"));
        }
    }
    for (reference, reason) in cases {
        let document = replying(&format!("a: {{ $ref: '{reference}' }}"));
        fs::write(source.path().join("doc/api.yaml"), document).unwrap();
        let (out, printed) = import(&source);
        assert!(printed.contains(reason), "{reference}: {printed}");
        assert_eq!(out.section("models"), json!({ "Root": { "fields": { "a": "json?" } } }));
    }
}

#[test]
fn files_that_each_refer_twice_to_the_next_are_read_once() {
    let link = |n: usize| format!("a: {{ $ref: {n}.yaml }}, b: {{ $ref: {n}.yaml }}");
    let mut files = vec![("doc/api.yaml".to_owned(), replying(&link(0)))];
    files.extend(
        (0..200).map(|n| (format!("doc/{n}.yaml"), format!("properties: {{ {} }}", link(n + 1)))),
    );
    files.push(("doc/200.yaml".to_owned(), "type: string".to_owned()));
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text)).collect();
    let (_, printed) = import(&folder(&files));
    assert!(printed.ends_with("201 models; 0 left out, 0 fell back to json"), "{printed}");
}
