//! Bodies, styles, generated ids and counter keys. `specs/bodies.rs` tests what is sent.

use serde_json::{Value, json};

use crate::errors::{check, operation};
use crate::support::{HEAD, load, read};

const SAMPLE: &str = "itd-codegen/tests/specs/bodies.yaml";

fn export(spec: &str) -> Value {
    serde_json::from_str(&load(spec).expect("a good spec").openapi()).expect("JSON")
}

#[test]
fn what_cannot_be_sent_is_refused() {
    for (keys, expected) in [
        ("»body: text, form: {}", "beside `form`"),
        ("body: »bytes?", "a plain type"),
        ("form: »list<string>", "needs names"),
        ("form: { a: »file }", "cannot hold a file"),
        ("multipart: { a: »map<file> }", "cannot be nested"),
        ("body: text, content_type: »csv", "not a media type"),
        ("body: Post, content_type: »text/csv", "no body is sent in this format"),
        ("body: { a: { type: list<string>, »style: comma } }", "on this parameter"),
        ("query: { a: { type: list<string>, style: »coma } }", "did you mean `comma`"),
        ("query: { a: { type: list<string>, style: pipe } }, cost: »a", "cannot be counted"),
        ("query: { a: { type: string, »generate: uuid_v4 } }", "on this parameter"),
        ("body: { a: { type: integer, generate: »uuid_v4 } }", "cannot hold a generated id"),
        ("body: { a: { type: string = x, generate: »uuid_v4 } }", "always has an id"),
        (
            "body: { a: { type: map<string>, generate: { value: uuid_v7, for_each: »b } }, b: json }",
            "not a list of texts",
        ),
        ("query: { a: string }, per: { »room: a }", "nothing needs to stand for `room`"),
    ] {
        operation(&format!("method: POST, path: /a, {keys}"), expected);
    }
}

#[test]
fn a_secret_cannot_pick_a_counter() {
    let spec = "rate_limit: { per: '{room}' }
operations: { a: { method: GET, path: /a, query: { key: secret }, per: { room: »key } } }";
    check(&format!("{HEAD}{spec}"), &["cannot pick a counter"]);
}

#[test]
fn a_model_hides_the_word_of_its_name() {
    let document = export(&format!(
        "{HEAD}operations: {{ a: {{ method: POST, path: /a, body: text }} }}
models: {{ text: {{ fields: {{ a: string }} }} }}"
    ));
    assert!(
        document["paths"]["/a"]["post"]["requestBody"]["content"]["application/json"].is_object()
    );
}

#[test]
fn the_export_has_media_types_styles_and_keys() {
    let document = export(&read(SAMPLE));
    let form = "post/requestBody/content/application~1x-www-form-urlencoded";
    for (pointer, expected) in [
        ("table/put/requestBody/content/text~1csv/schema/format", json!("binary")),
        ("render/post/requestBody/content/text~1plain/schema/type", json!("string")),
        ("find/get/parameters/0/explode", json!(false)),
        ("find/get/parameters/2/style", json!("pipeDelimited")),
        ("find/get/parameters/4/style", json!("deepObject")),
        ("find/get/parameters/6/content/application~1json/schema", json!({})),
        (&format!("charge/{form}/encoding/cards/style"), json!("deepObject")),
        ("pay/post/x-rate-limit-per", json!({ "channel": "number" })),
        (
            "post/post/requestBody/content/application~1json/schema/properties/id/x-generate",
            json!({ "value": "uuid_v7" }),
        ),
    ] {
        assert_eq!(document.pointer(&format!("/paths/~1{pointer}")), Some(&expected), "{pointer}");
    }
}

#[test]
fn the_export_has_no_parameter_that_openapi_ignores() {
    let document = export(&format!(
        "{HEAD}static_headers: {{ Accept: application/json, Content-Type: application/json }}
operations: {{ a: {{ method: POST, path: /a, body: json, content_type: application/a+json }} }}"
    ));
    let post = &document["paths"]["/a"]["post"];
    assert_eq!(post.get("parameters"), None);
    assert_eq!(post["requestBody"]["content"], json!({ "application/a+json": { "schema": {} } }));
}

#[test]
fn a_change_on_the_wire_is_listed_and_breaks_no_code() {
    let old = read(SAMPLE);
    for (from, to, line) in [
        ("style: pipe", "style: comma", "style pipe -> comma"),
        ("generate: uuid_v7", "generate: uuid_v4", "generate uuid_v7 -> uuid_v4"),
        ("form: Card", "body: Card", "body whole_form -> whole"),
        (", per: { channel: user }", "", "per channel: user -> none"),
    ] {
        let diff = load(&old).expect("old").diff(&load(old.replacen(from, to, 1)).expect("new"));
        assert!(diff.to_string().contains(line) && !diff.is_breaking(), "{diff}");
    }
}
