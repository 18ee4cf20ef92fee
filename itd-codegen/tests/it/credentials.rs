//! The kinds of credential, through each reader of a spec.

use serde_json::{Value, json};

use crate::support::{load, read};

fn sample() -> String {
    read("itd-codegen/tests/specs/credentials.yaml")
}

#[test]
fn a_bad_credential_is_refused_with_its_reason() {
    for (from, to, expected) in [
        ("{ query: api_key }", "{ prefix: a }", "nothing carries `key`"),
        ("query: api_key", "query: a, prefix: b", "`prefix` cannot stand beside `query`"),
        ("query: api_key", "query: a, header: b", "`query` cannot stand beside `header`"),
        ("query: api_key", "query: ''", "cannot name a query parameter"),
        ("cookie: sid", "cookie: a=b", "cannot name a cookie"),
        ("[read, write]", "[read write]", "cannot name a scope"),
        ("bucket: tokens", "bucket: token", "unknown bucket"),
        ("token_url: /oauth/token, ", "", "`token_url` is missing"),
        ("/oauth/token", "'ftp://example.com'", "neither http nor https"),
        ("/oauth/token", "'https://a:b@example.com'", "a password"),
        ("/oauth/token", "'/{tenant}/token'", "it has a parameter"),
        (r#""login?", "token?""#, r#"login, "token?""#, "both take the header `authorization`"),
        (r#""login?", "token?""#, r#""login?", app"#, "both take the header `authorization`"),
        (r#""login?", "token?""#, r#""login?", "login?""#, "`login` stands twice"),
    ] {
        let found = load(sample().replacen(from, to, 1)).expect_err(to);
        assert!(found.errors().len() == 1 && found.to_string().contains(expected), "{found}");
    }
}

#[test]
fn the_export_has_a_scheme_for_each_kind_and_keeps_alternatives_apart() {
    let document: Value = serde_json::from_str(&load(sample()).unwrap().openapi()).unwrap();
    let schemes = &document["components"]["securitySchemes"];
    assert_eq!(schemes["login"], json!({ "type": "http", "scheme": "basic" }));
    assert_eq!(schemes["key"], json!({ "type": "apiKey", "in": "query", "name": "api_key" }));
    assert_eq!(schemes["session"], json!({ "type": "apiKey", "in": "cookie", "name": "sid" }));
    let flow = &schemes["app"]["flows"]["clientCredentials"];
    assert_eq!(flow["tokenUrl"], "https://api.example.com/oauth/token");

    let security = |path: &str| &document["paths"][path]["get"]["security"];
    assert_eq!(*security("/either"), json!([{ "login": [] }, { "token": [] }, {}]));
    assert_eq!(*security("/keyed"), json!([{ "key": [], "session": [] }]));
    assert_eq!(*security("/own"), json!([{ "app": ["read", "write"] }]));
}

#[test]
fn a_proxy_finds_the_host_and_bucket_of_a_request_for_a_token() {
    let spec = load(sample().replace("/oauth/token", "oauth/token")).unwrap();
    for (host, path, bucket) in
        [("api", "/oauth/token", "tokens"), ("partner.token", "/token", "default")]
    {
        assert_eq!(
            itd_limiter::Router::new(spec.limits()).find(host, "POST", path).unwrap().bucket,
            bucket
        );
    }
}

#[test]
fn a_change_of_kind_breaks_only_the_callers_that_it_stops() {
    for (from, to, is_breaking) in [
        ("token: bearer", "token: { query: t }", false),
        ("token: bearer", "token: { oauth2: { token_url: token } }", false),
        ("/oauth/token", "/token", false),
        ("token: bearer", "token: basic", true),
        (
            "{ oauth2: { token_url: /oauth/token, scopes: [read, write], bucket: tokens } }",
            "bearer",
            true,
        ),
        ("  keyed:", "  with_key: { method: GET, path: /k }\n  keyed:", true),
    ] {
        let diff = load(sample()).unwrap().diff(&load(sample().replacen(from, to, 1)).unwrap());
        assert!(diff.to_string().contains("credential"), "{diff}");
        assert_eq!(diff.is_breaking(), is_breaking, "{diff}");
    }
}
