//! The OpenAPI export. `.ci/validate-exports.py` also puts it through an independent validator.

use serde_json::{Value, json};

use crate::support::{HEAD, load};

fn export(text: &str) -> Value {
    serde_json::from_str(&load(text).expect("a good spec").openapi()).expect("JSON")
}

#[test]
fn an_operation_keeps_its_limits_parameters_and_reply() {
    let document = export(&format!(
        "{HEAD}operations:
  posts.get:
    method: GET
    path: /posts/{{id}}
    bucket: feed
    auth: token?
    query: {{ tag: list<string>? }}
    response: {{ at: post.likes, type: boolean }}
  articles.get: {{ alias_of: posts.get }}"
    ));
    let strings = json!({ "type": "array", "items": { "type": "string" } });
    let get = &document["paths"]["/posts/{id}"]["get"];
    assert_eq!(get["x-rate-limit-bucket"], "feed");
    assert_eq!(
        document["x-rate-limit"]["buckets"]["feed"],
        json!({ "limit": 9, "window-seconds": 60 })
    );
    assert_eq!(get["x-aliases"], json!(["articles.get"]));
    assert_eq!(get["security"], json!([{ "token": [] }, {}]));
    assert_eq!(
        get["parameters"],
        json!([
            { "name": "id", "in": "path", "required": true, "schema": { "type": "string" } },
            { "name": "tag", "in": "query", "required": false, "schema": strings },
        ])
    );
    let reply = &get["responses"]["2XX"]["content"]["application/json"]["schema"];
    assert_eq!(reply["properties"]["post"]["properties"]["likes"], json!({ "type": "boolean" }));
}

#[test]
fn paths_that_openapi_cannot_tell_apart_lose_no_operation() {
    let document = export(
        "name: acme
hosts: { api: https://a.example.com, cdn: https://b.example.com }
buckets: { default: { limit: 5 } }
operations:
  get: { method: GET, path: '/{id}' }
  remove: { method: DELETE, path: '/{name}' }
  fetch: { method: GET, path: '/{id}', host: cdn }",
    );
    let paths = &document["paths"];
    assert_eq!(paths["/{id}"]["get"]["operationId"], "get");
    assert_eq!(paths["/{id}"]["delete"]["parameters"][0]["name"], "id");
    assert_eq!(paths["/{id}#cdn"]["get"]["servers"][0]["url"], "https://b.example.com");
}
