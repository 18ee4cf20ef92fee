//! What single shapes of a document become. ferry.rs shows such shapes on the wire.

use serde_json::{Value, json};

use super::Out;

/// The one operation of a document as it is imported, and the notes.
fn import(version: &str, operation: Value) -> (Value, String) {
    let servers = json!([{ "url": "https://example.com" }]);
    let paths = json!({ "/a": { "post": operation } });
    let out =
        Out::of(json!({ "openapi": version, "servers": servers, "paths": paths }).to_string());
    let notes = out.text("imported/notes.txt").lines().skip(1).collect();
    (out.section("operations")["a.post"].take(), notes)
}

fn content(formats: &[&str], schema: &Value) -> Value {
    let formats = formats.iter().map(|&name| (name.to_owned(), json!({ "schema": schema })));
    json!({ "content": Value::Object(formats.collect()) })
}

const JSON: &str = "application/json";

#[test]
fn a_file_is_known_however_a_framework_describes_it() {
    let bytes = json!({ "type": "string", "format": "byte" });
    let object = json!({ "type": "object" });
    for (formats, schema, expected, is_noted) in [
        (&[JSON, "application/octet-stream"][..], &json!({}), "bytes", false),
        (&[JSON, "application/zip"], &object, "bytes", false),
        (&[JSON, "text/csv"], &json!({}), "text", false),
        (&["*/*"], &bytes, "bytes", false),
        (&["*/*", JSON], &bytes, "bytes", false),
        (&["text/plain", JSON], &bytes, "string", false),
        (&[JSON, "application/xml"], &object, "json", false),
        (&["*/*"], &object, "json", true),
    ] {
        let replies = json!({ "responses": { "200": content(formats, schema) } });
        let (operation, notes) = import("3.0.3", replies);
        assert_eq!(operation["response"], expected, "{formats:?}");
        assert_eq!(!notes.is_empty(), is_noted, "{notes}");
    }
}

#[test]
fn a_second_success_is_told_apart_or_gets_a_note() {
    let file = content(&["image/png"], &json!({}));
    let with = |key: &str| content(&[JSON], &json!({ "properties": { key: {} } }));
    for (replies, not_ready, note) in [
        (json!({ "200": file, "202": {} }), json!("json"), ""),
        (json!({ "202": with("job"), "2XX": file }), json!("APostNotReady"), ""),
        (json!({ "202": file }), json!(null), ""),
        (json!({ "200": file, "201": with("job") }), json!(null), "in the format of the first"),
        (json!({ "200": with("sum"), "202": with("job") }), json!(null), "are one model"),
    ] {
        let (operation, notes) = import("3.0.3", json!({ "responses": replies }));
        assert_eq!(operation["not_ready"], not_ready, "{replies}");
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{notes}");
    }
}

#[test]
fn a_part_with_no_type_is_a_file_since_3_1_unless_it_is_json() {
    let parts = json!({ "a": {}, "b": { "type": "array", "items": {} }, "c": {}, "d": {} });
    let mut body = content(&["multipart/form-data"], &json!({ "properties": parts }));
    body["content"]["multipart/form-data"]["encoding"] =
        json!({ "c": { "contentType": "image/png" }, "d": { "contentType": JSON } });
    let json_part = json!({ "type": "json?", "style": "json" });
    for (version, a, b) in [("3.1.0", "file?", "list<file>?"), ("3.0.3", "json?", "list<json>?")] {
        let (operation, _) = import(version, json!({ "requestBody": body }));
        assert_eq!(operation["multipart"], json!({ "a": a, "b": b, "c": "file?", "d": json_part }));
    }
}

#[test]
fn no_object_is_sent_as_a_json_patch() {
    let [patch, merge] = ["application/json-patch+json", "application/merge-patch+json"];
    let object = json!({ "type": "object" });
    let (both, _) = import("3.0.3", json!({ "requestBody": content(&[patch, merge], &object) }));
    assert_eq!(both["content_type"], merge);
    let (alone, notes) = import("3.0.3", json!({ "requestBody": content(&[patch], &object) }));
    assert_eq!(alone["body"], "list<json>");
    assert!(notes.contains("a list of edits"), "{notes}");
}

#[test]
fn a_body_is_demanded_only_as_the_document_says_or_with_a_note() {
    let schema = json!({ "required": ["a"], "properties": { "a": { "type": "string" } } });
    for (required, expected, is_noted) in [
        (json!(true), json!({ "a": "string" }), false),
        (json!(false), json!("APostBody?"), false),
        (json!(null), json!({ "a": "string" }), true),
    ] {
        let mut body = content(&[JSON], &schema);
        body["required"] = required;
        let (operation, notes) = import("3.0.3", json!({ "requestBody": body }));
        assert_eq!(operation["body"], expected);
        assert_eq!(notes.contains("is always sent"), is_noted);
    }
}

#[test]
fn a_required_key_with_no_schema_can_be_given() {
    let schema = json!({ "required": ["b"], "properties": { "a": { "type": "string" } } });
    let (operation, notes) = import("3.0.3", json!({ "requestBody": content(&[JSON], &schema) }));
    assert_eq!(operation["body"], json!({ "a": "string?", "b": "json?" }));
    assert!(notes.contains("the required key `b` has no schema"), "{notes}");
}

#[test]
fn a_stream_is_asked_for_by_whatever_parameter_chooses_it() {
    let replies = json!({ "200": content(&[JSON, "text/event-stream"], &json!({})) });
    for (name, schema, expected) in [
        ("stream", json!({ "type": "boolean" }), "boolean = true"),
        ("alt", json!({ "enum": ["json", "sse"] }), "string = \"sse\""),
        ("live", json!({ "type": "boolean" }), "boolean?"),
    ] {
        let parameters = json!([{ "name": name, "in": "query", "schema": schema }]);
        let post = json!({ "parameters": parameters, "responses": replies });
        let out =
            Out::of(json!({ "openapi": "3.1.0", "paths": { "/a": { "post": post } } }).to_string());
        let twin = &out.section("operations")["a.post_stream"];
        assert_eq!((&twin["query"][name], &twin["stream_end"]), (&json!(expected), &json!(null)));
        assert_eq!(out.text("imported/notes.txt").contains("only its header"), name == "live");
    }
}

#[test]
fn a_string_enum_keeps_the_spelling_of_values_that_lack_their_quotes() {
    let document = r##"{"openapi": "3.0.3",
        "paths": {"/a": {"get": {"parameters": [{"name": "v", "in": "query", "schema": {"$ref": "#/components/schemas/V"}}]}}},
        "components": {"schemas": {"V": {"enum": [1.10, "2.0", 3e2], "type": "string"}}}}"##;
    for text in [document.to_owned(), format!("# YAML\n{document}")] {
        assert_eq!(Out::of(text).section("models")["V"]["enum"], json!(["1.10", "2.0", "3e2"]));
    }
}

#[test]
fn scopes_and_a_refresh_url_are_kept_or_get_a_note() {
    let import = |flows: Value| {
        let get = json!({ "summary": "Reads", "security": [{ "app": ["a.read"] }] });
        let schemes = json!({ "app": { "type": "oauth2", "flows": flows } });
        let components = json!({ "securitySchemes": schemes });
        let paths = json!({ "/a": { "get": get } });
        Out::of(json!({ "openapi": "3.0.3", "paths": paths, "components": components }).to_string())
    };
    let flow = json!({ "tokenUrl": "/issue", "refreshUrl": "/renew", "scopes": { "a.read": "" } });

    let for_user = import(json!({ "authorizationCode": flow }));
    assert!(for_user.text("api.yaml").contains("token_url: /renew"));
    assert_eq!(for_user.section("operations")["a.get"]["doc"], "Reads. OAuth scopes: `a.read`.");

    let for_program = import(json!({ "clientCredentials": flow }));
    assert!(for_program.text("api.yaml").contains("token_url: /issue"));
    let notes = for_program.text("imported/notes.txt");
    assert!(notes.contains("ask for no scope") && notes.contains("`/renew`"), "{notes}");
}

#[test]
fn a_version_in_a_media_type_or_in_accept_is_sent() {
    let versioned = "application/json; version=2";
    for (format, expected) in
        [(versioned, json!(versioned)), ("application/json; charset=utf-8", json!(null))]
    {
        let body = content(&[format], &json!({ "type": "object" }));
        let (operation, _) =
            import("3.0.3", json!({ "requestBody": body, "responses": { "200": body } }));
        assert_eq!(operation["content_type"], expected);
        assert_eq!(operation["static_headers"]["Accept"], expected);
    }
    let schema = json!({ "type": "string", "enum": [versioned] });
    let accept = json!({ "name": "Accept", "in": "header", "required": true, "schema": schema });
    let (operation, _) = import("3.0.3", json!({ "parameters": [accept] }));
    assert_eq!(operation["static_headers"]["Accept"], versioned);
}

#[test]
fn what_a_spec_cannot_say_gets_a_note() {
    let text = json!({ "type": "string" });
    let parts = json!({ "a": { "type": "string", "format": "binary" }, "b": text });
    let mut upload = content(&["multipart/form-data"], &json!({ "properties": parts }));
    upload["content"]["multipart/form-data"]["encoding"] =
        json!({ "a": { "contentType": "image/png" }, "b": { "contentType": "text/csv" } });
    let conditional = content(
        &[JSON],
        &json!({
            "properties": { "a": text },
            "if": { "required": ["a"] },
            "then": { "properties": { "b": text } },
            "dependentSchemas": { "a": { "properties": { "c": text } } },
        }),
    );
    let time = json!({ "type": "string", "format": "date-time" });
    let since = json!({ "name": "If-Modified-Since", "in": "header", "schema": time });
    for (operation, expected) in [
        (json!({ "requestBody": upload }), "the caller makes `a` `image/png`"),
        (json!({ "requestBody": upload }), "the part `b` is not marked as `text/csv`"),
        (json!({ "requestBody": conditional }), "the conditional key `b`"),
        (json!({ "requestBody": conditional }), "the conditional key `c`"),
        (json!({ "responses": { "200": {} } }), "its 200 names no content"),
        (json!({ "parameters": [since] }), "it is a string: HTTP's dates"),
    ] {
        let (_, notes) = import("3.1.0", operation);
        assert!(notes.contains(expected), "{expected}: {notes}");
    }

    let schemes =
        json!({ "app": { "type": "oauth2", "flows": { "password": { "tokenUrl": "/t" } } } });
    let paths = json!({ "/a": { "get": { "security": [{ "app": [] }] } } });
    let components = json!({ "securitySchemes": schemes });
    let out = Out::of(
        json!({ "openapi": "3.0.3", "paths": paths, "components": components }).to_string(),
    );
    assert!(out.text("imported/notes.txt").contains("the client sends no password"));
}
