//! Rules and tags.

use serde_json::{Value, json};

use crate::support::{FEED_ROUTE, HEAD, load};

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
    load(format!("{HEAD}rules: [{rules}]{OPERATIONS}{FEED_ROUTE}"))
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
fn what_a_rule_says_of_the_next_page_must_be_in_the_reply() {
    let rest = "operations: { find: { method: GET, path: /find, response: Found } }
models:
  Found: { fields: { rows: list<string>, next: string?, meta: Meta, extra: json } }
  Meta: { fields: { count: integer } }";
    for (keys, missing) in [
        ("next: next, total: meta.count, has_more: extra.more", None),
        ("next: [cursor, next]", None),
        ("next: nxt", Some("nxt")),
        ("next: next, has_more: more", Some("more")),
        ("next: next, total: meta.total", Some("meta.total")),
    ] {
        let pagination = format!("{{ scheme: cursor, param: after, {keys} }}");
        let rules = format!("rules: [{{ match: {{}}, pagination: {pagination}, items: rows }}]");
        let found = load(format!("{HEAD}{rules}\n{rest}")).err();
        let message = found.map(|found| found.errors()[0].message().to_owned());
        assert_eq!(message, missing.map(|place| format!("the reply of `find` has no `{place}`")));
    }
}

#[test]
fn a_paging_parameter_that_the_body_has_does_not_join_the_query() {
    let models = "models:
  Found: { fields: { rows: list<string>, next: string? } }
  Query: { fields: { after: string? | null } }
  Either: { union: { query: Query, text: string } }
  Other: { fields: { text: string } }";
    for (body, param, is_in_query) in [
        ("body: Query", "after", false),
        ("body: Either?", "after", false),
        ("body: { after: string? }", "after", false),
        ("form: { after: string? }", "after", false),
        ("body: { page: Query? }", "page.after", false),
        ("body: json, body_overrides: { after: cursor? }", "after", false),
        ("body: Other", "after", true),
    ] {
        let pagination = format!("{{ scheme: cursor, param: {param}, next: next }}");
        let rules = format!("rules: [{{ match: {{}}, pagination: {pagination}, items: rows }}]");
        let find = format!("{{ method: POST, path: /find, {body}, response: Found }}");
        let spec = load(format!("{HEAD}{rules}\noperations: {{ find: {find} }}\n{models}"));
        let export: Value = serde_json::from_str(&spec.expect(body).openapi()).unwrap();
        let in_query = export["paths"]["/find"]["post"]["parameters"][0]["in"] == "query";
        assert_eq!(in_query, is_in_query, "{body}");
    }
}

#[test]
fn a_rule_that_sets_nothing_is_pointed_out_and_a_wrong_one_refused() {
    for rules in [
        "{ match: { method: DELETE }, bucket: feed }",
        "{ match: {}, bucket: default }, { match: { tag: issues }, bucket: feed }",
    ] {
        let idle = spec(rules).unwrap();
        assert_eq!(idle.warnings().len(), 1);
        assert_eq!(idle.warnings()[0].message(), "this rule sets nothing for any operation");
    }
    for (rule, expected) in [
        ("{ match: { tag: nothing }, bucket: fead }", "did you mean `feed`?"),
        ("{ match: {}, pagination: by_ids }", "did you mean `by_id`?"),
        ("{ match: {}, items: data }", "without `pagination`"),
        ("{ match: { tag: issues }, cost: 6 }", "holds at most 5"),
        ("{ match: {}, timout: 3s }", "did you mean `timeout`?"),
        ("{ match: {}, timeout: soon }", "not a length of time"),
        ("{ bucket: feed }", "`match` is missing"),
    ] {
        let found = spec(rule).unwrap_err();
        assert!(found.errors().len() == 1 && found.to_string().contains(expected), "{found}");
    }
}

#[test]
fn each_pattern_must_bring_an_operation_under_its_rule() {
    for (keys, expected) in [
        ("tag: isues", "no operation has the tag `isues`"),
        ("id: [me, issues.close]", "no operation has the id `issues.close`"),
        ("id: whoami", "no operation has the id `whoami`"),
        ("tag: issues, path: '/repo/*'", "no operation has the path `/repo/*`"),
        ("tag: writes, id: [issues.open, me]", "no operation with the id `me` fits the rest"),
    ] {
        let found = spec(&format!("{{ match: {{ {keys} }}, bucket: feed }}")).unwrap_err();
        assert!(found.errors().len() == 1 && found.to_string().contains(expected), "{found}");
    }
}

#[test]
fn a_rule_takes_every_key_that_an_operation_has() {
    let schema: Value = serde_json::from_str(&itd_codegen::Spec::json_schema()).unwrap();
    let of_operation = &schema["properties"]["operations"]["additionalProperties"]["properties"];
    let of_rule = &schema["properties"]["rules"]["anyOf"][0]["properties"];
    assert!(of_operation.as_object().unwrap().keys().all(|key| of_rule.get(key).is_some()));

    let head = format!("{HEAD}models: {{ Post: {{ fields: {{ id: string }} }} }}");
    for (own, set, same_as) in [
        ("stream: sse", "stream_end: '[DONE]'", "stream: sse, stream_end: '[DONE]'"),
        ("response: json", "response: Post, error: Post", "response: Post, error: Post"),
        ("", "idempotency_key: Key, doc: Posts.", "idempotency_key: Key, doc: Posts."),
        ("body: text, content_type: text/csv", "form: Post", "form: Post"),
        (
            "query: { a: string, b: string? }",
            "query: { a: integer, c: boolean? }",
            "query: { a: integer, b: string?, c: boolean? }",
        ),
        (
            "response: list<Post>",
            "pagination: { scheme: page, param: n }",
            "response: list<Post>, pagination: { scheme: page, param: n }",
        ),
    ] {
        let operation = |keys| format!("operations: {{ a: {{ method: POST, path: /a, {keys} }} }}");
        let ruled =
            format!("{head}{FEED_ROUTE}{}\nrules: [{{ match: {{}}, {set} }}]", operation(own));
        let ruled = load(ruled).unwrap();
        let written = load(format!("{head}{FEED_ROUTE}{}", operation(same_as))).unwrap();
        assert!(ruled == written && ruled.warnings().is_empty(), "{set}: {}", ruled.diff(&written));
    }
}

#[test]
fn rules_add_to_each_others_headers_and_the_first_holds_for_each_name() {
    let both = "{ match: {}, static_headers: { a: one } },
        { match: {}, static_headers: { a: two, b: two } }";
    let both = spec(both).unwrap();
    assert!(both == spec("{ match: {}, static_headers: { a: one, b: two } }").unwrap());
    assert!(both.warnings().is_empty());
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
