//! Rules and tags.

use serde_json::{Value, json};

use crate::support::{HEAD, load};

const OPERATIONS: &str = "
paginations: { by_id: { scheme: cursor, param: after, last_item: id } }
operations:
  issues.list:
    { method: GET, path: '/repos/{repo}/issues', tags: issues, query: { after: string? }, response: Issues }
  issues.get: { method: GET, path: '/repos/{repo}/issues/{id}', tags: issues, response: Issue }
  issues.open: { method: POST, path: '/repos/{repo}/issues', tags: [issues, writes], bucket: default }
  me: { method: GET, path: /me }
  whoami: { alias_of: me }
models:
  Issue: { fields: { id: string } }
  Issues: { fields: { data: list<Issue>? } }
";

fn spec(rules: &str) -> Result<itd_codegen::Spec, itd_codegen::Diagnostics> {
    load(format!("{HEAD}rules: [{rules}]{OPERATIONS}"))
}

fn in_feed(rules: &str) -> String {
    let spec = spec(rules).expect(rules);
    let routes = spec.limits().routes.iter().filter(|route| route.bucket == "feed");
    routes.map(|route| route.operation.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_rule_holds_for_the_operations_that_fit_all_its_keys() {
    for (keys, expected) in [
        ("tag: writes", "issues.open"),
        ("tag: 'is*', method: GET", "issues.list issues.get"),
        ("id: [me, '*.get']", "issues.get me whoami"),
        ("path: '/repos/*/issues'", "issues.list issues.open"),
        ("path: '/*s/*/*/*'", "issues.get"),
        ("", "issues.list issues.get issues.open me whoami"),
    ] {
        assert_eq!(in_feed(&format!("{{ match: {{ {keys} }}, bucket: feed }}")), expected);
    }
}

#[test]
fn for_each_key_the_first_rule_holds() {
    let rules = "{ match: { tag: issues }, bucket: default },
        { match: {}, bucket: feed, cost: 2, retry: idempotent, timeout: 3s, auth: token }";
    assert_eq!(in_feed(rules), "me whoami");
    let export: Value = serde_json::from_str(&spec(rules).unwrap().openapi()).unwrap();
    let open = &export["paths"]["/repos/{repo}/issues"]["post"];
    let keys = ["tags", "x-rate-limit-cost", "x-retry", "x-timeout-seconds", "security"];
    let expected = json!([["issues", "writes"], 2, "idempotent", 3, [{ "token": [] }]]);
    assert_eq!(json!(keys.map(|key| &open[key])), expected);
}

#[test]
fn a_rule_pages_only_the_replies_that_have_its_list() {
    let paged = spec("{ match: { method: GET }, pagination: by_id, items: data }").unwrap();
    let diff = spec("").unwrap().diff(&paged).to_string();
    assert!(diff.contains("issues.list: response Issues -> pages of Issue"), "{diff}");
    assert!(diff.contains("parameter after: type string -> cursor"), "{diff}");
    assert!(!diff.contains("issues.get"), "{diff}");
}

#[test]
fn a_rule_that_sets_nothing_is_pointed_out_and_a_wrong_one_refused() {
    let idle = spec("{ match: { tag: isues }, bucket: feed }").unwrap();
    assert_eq!(idle.warnings()[0].message(), "this rule sets nothing for any operation");
    for (rule, expected) in [
        ("{ match: { tag: nothing }, bucket: fead }", "did you mean `feed`?"),
        ("{ match: {}, pagination: by_ids }", "did you mean `by_id`?"),
        ("{ match: {}, items: data }", "without `pagination`"),
        ("{ match: { tag: issues }, cost: 6 }", "holds at most 5"),
        ("{ bucket: feed }", "`match` is missing"),
    ] {
        let found = spec(rule).unwrap_err();
        assert!(found.errors().len() == 1 && found.to_string().contains(expected), "{found}");
    }
}

#[test]
fn operations_that_share_a_route_are_all_exported() {
    let first = "{ method: POST, path: /token }";
    let shared = "{ method: POST, path: /token, shares_route_with: a }";
    let text = format!("{HEAD}operations: {{ a: {first}, b: {shared}, c: {shared} }}");
    let export: Value = serde_json::from_str(&load(text).unwrap().openapi()).unwrap();
    let paths: Vec<_> = export["paths"].as_object().unwrap().keys().collect();
    assert_eq!(paths, ["/token", "/token#b", "/token#c"]);
}
