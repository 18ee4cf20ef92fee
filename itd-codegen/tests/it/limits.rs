//! The limits of a spec, as each of its readers gives them.

use std::time::Duration;

use itd_codegen::Spec;
use itd_limiter::{
    Bucket, Ceiling, Cost, CountSources, Host, KeyPart, Limiter, Limits, Pacing, Rate, RefusalRule,
    RefusalScope, Route, Scope, ScopeHeader, Signals, TimeHeader, TimeUnit,
};
use serde_json::{Value, json};

use crate::support::{HEAD, load, repository};

const EVERY_KEY: &str = "\
name: acme
hosts: { api: https://api.example.com, cdn: { url: 'https://cdn.example.com', limit_headers: false } }
credentials: { token: bearer }
rate_limit:
  limit_header: X-Limit
  used_header: X-Used
  reset_header: X-Reset
  bucket_header: X-Bucket
  wait_header: { name: X-Wait, unit: milliseconds }
  scope_header: { name: X-Scope, values: { true: host, user: action } }
  refused_with: [503, { status: 403, when: limited }]
  final_codes: NO_CREDIT
buckets:
  default: { limit: 30, burst: 5, per: token }
ceilings:
  all: { scope: address, limits: { 1m: 90 }, host: api }
  finds: { scope: account, limits: { 1h: 9 }, operations: look }
operations:
  look: { alias_of: find }
  find: { method: GET, path: /find, cost: 2 }
  fetch: { method: POST, path: /fetch, host: cdn, body: { ids: list<string> }, cost: ids }
";

fn spec(rest: &str) -> Spec {
    load(format!("{HEAD}operations: {{ a: {{ method: GET, path: / }} }}\n{rest}")).expect(rest)
}

fn tables(spec: &Spec) -> String {
    let files = spec.client();
    let (_, text) = files.iter().find(|(_, text)| text.contains("static API")).expect("the tables");
    text.split_whitespace().collect::<String>().replace(",)", ")")
}

#[test]
fn every_key_reaches_the_limiter() {
    let counts = CountSources::default()
        .limit_header("x-limit")
        .used_header("x-used")
        .reset_header(TimeHeader::new("x-reset"));
    let signals = Signals::default()
        .counts(counts)
        .bucket_header("x-bucket")
        .wait_header(TimeHeader::new("x-wait").unit(TimeUnit::Milliseconds))
        .scope_header(
            ScopeHeader::new("x-scope")
                .value("true", RefusalScope::Host)
                .value("user", RefusalScope::Action),
        )
        .refused_with(RefusalRule::status(503))
        .refused_with(RefusalRule::status(403).when_limited(true))
        .final_code("NO_CREDIT");
    let rate = |limit, seconds| [Rate::new(limit, Duration::from_secs(seconds))];
    let find = Route::new("GET", "/find").ceiling("finds").cost(Cost::units(2));
    let fetch = Route::new("POST", "/fetch").host("cdn").cost(Cost::units(1).items("ids"));
    let expected = Limits::new("acme")
        .host(Host::new("api", "https://api.example.com"))
        .host(Host::new("cdn", "https://cdn.example.com").limit_headers(false))
        .bucket(Bucket::new("default", 30).burst(5).per([KeyPart::Credential("token".into())]))
        .ceiling(Ceiling::new("all", Scope::Address, rate(90, 60)).host("api"))
        .ceiling(Ceiling::new("finds", Scope::Account, rate(9, 3600)))
        .route(find.clone().operation("find"))
        .route(fetch.operation("fetch"))
        .route(find.operation("look"))
        .signals(signals);

    let spec = load(EVERY_KEY).unwrap();
    assert_eq!((spec.limits(), &spec.blueprint().limits), (&expected, &expected));
    assert_eq!(
        itd_limiter::Router::new(spec.limits()).find("api", "GET", "/find").unwrap().operation,
        "find"
    );
}

#[test]
fn the_limiter_takes_the_limits_of_the_real_specs() {
    for (path, pacing) in
        [("spec/itd.yaml", Pacing::React), ("spec/chastify.yaml", Pacing::Adaptive)]
    {
        let limiter = Limiter::new(Spec::load(repository(path)).unwrap().limits().clone()).unwrap();
        assert_eq!(limiter.limits().pacing, pacing);
    }
}

#[test]
fn a_spec_that_names_no_pacing_is_adaptive() {
    let spec = spec("rate_limit: { remaining_header: x-left }");
    assert_eq!(spec.limits().pacing, Pacing::Adaptive);
    assert!(tables(&spec).contains(".pacing(limiter::Pacing::Adaptive)"));
}

#[test]
fn a_host_may_differ_from_an_api_whose_limit_headers_are_off() {
    let text = EVERY_KEY.replace("limit_headers: false", "limit_headers: true");
    let spec = load(text.replace("rate_limit:", "rate_limit:\n  limit_headers: false")).unwrap();
    let reads: Vec<_> = spec.limits().hosts.iter().map(|host| host.limit_headers).collect();
    assert_eq!(reads, [false, true]);
}

#[test]
fn every_key_reaches_the_tables() {
    let tables = tables(&load(EVERY_KEY).unwrap());
    for expected in [
        r#"limiter::Bucket::new("default",30).burst(5)"#,
        ".cost(limiter::Cost::units(2))",
        r#".cost(limiter::Cost::units(1).items("ids"))"#,
        r#"CountSources::default().limit_header("x-limit").used_header("x-used")"#,
        r#".reset_header(limiter::TimeHeader::new("x-reset"))"#,
        r#".bucket_header("x-bucket")"#,
        r#"TimeHeader::new("x-wait").unit(limiter::TimeUnit::Milliseconds)"#,
        r#".value("true",limiter::RefusalScope::Host)"#,
        ".refused_with(limiter::RefusalRule::status(403).when_limited(true))",
        r#".final_code("NO_CREDIT")"#,
    ] {
        assert!(tables.contains(expected), "no `{expected}` in\n{tables}");
    }
}

#[test]
fn every_key_reaches_the_export() {
    let document: Value = serde_json::from_str(&load(EVERY_KEY).unwrap().openapi()).unwrap();
    let refusals =
        json!([{ "status": 503, "when": "always" }, { "status": 403, "when": "limited" }]);
    for (pointer, expected) in [
        ("/x-rate-limit/buckets/default/burst", json!(5)),
        ("/x-rate-limit/used-header", json!("x-used")),
        ("/x-rate-limit/reset-header", json!({ "name": "x-reset" })),
        ("/x-rate-limit/bucket-header", json!("x-bucket")),
        ("/x-rate-limit/wait-header", json!({ "name": "x-wait", "unit": "milliseconds" })),
        ("/x-rate-limit/scope-header/values", json!({ "true": "host", "user": "action" })),
        ("/x-rate-limit/refused-with", refusals),
        ("/x-rate-limit/final-codes", json!(["NO_CREDIT"])),
        ("/paths/~1find/get/x-rate-limit-cost", json!(2)),
        ("/paths/~1fetch/post/x-rate-limit-cost", json!({ "items-of": "ids" })),
    ] {
        assert_eq!(document.pointer(pointer), Some(&expected), "{pointer}");
    }
    let responses = document["paths"]["/find"]["get"]["responses"].as_object().unwrap();
    assert!(["2XX", "403", "429", "503"].iter().all(|status| responses.contains_key(*status)));
}

#[test]
fn the_reference_pages_show_bursts_costs_and_refusals() {
    let spec = load(EVERY_KEY).unwrap();
    let pages = spec.buckets_page() + &spec.operations_page();
    for expected in [
        "30 per minute, 5 in a row",
        "`default`<br>2 units",
        "a unit for each item of `ids`",
        "a 429, or a 503, or a 403 that names a wait",
        "`x-bucket`",
        "`x-wait`",
        "`x-scope`",
        "`NO_CREDIT`",
    ] {
        assert!(pages.contains(expected), "no `{expected}` in\n{pages}");
    }
}

#[test]
fn a_change_to_any_key_is_listed_as_compatible() {
    let old = load(EVERY_KEY).unwrap();
    for (from, to, line) in [
        ("burst: 5", "burst: 4", "bucket default: burst 5 -> 4"),
        ("cost: 2", "cost: 1", "operation find: cost 2 -> 1"),
        ("cost: ids", "cost: 3", "cost the items of ids -> 3"),
        ("X-Bucket", "X-Route", "bucket_header x-bucket -> x-route"),
        ("X-Used", "X-Spent", "used_header x-used -> x-spent"),
        ("X-Reset", "{ name: X-Reset, unit: epoch_milliseconds }", "x-reset (epoch_milliseconds)"),
        ("unit: milliseconds", "unit: seconds", "x-wait (milliseconds) -> x-wait (seconds)"),
        ("user: action", "user: counter", "-> x-scope (true: host, user: counter)"),
        ("when: limited", "when: always", "refused_with 403 when limited, 503 -> 403, 503"),
        ("NO_CREDIT", "[]", "final_codes NO_CREDIT -> none"),
        ("limit_headers: false", "limit_headers: true", "host cdn: limit_headers false -> true"),
    ] {
        let diff = old.diff(&load(EVERY_KEY.replace(from, to)).unwrap());
        assert!(diff.to_string().contains(line) && !diff.is_breaking(), "no `{line}` in\n{diff}");
    }
}

const NO_LIMIT: &str = "\
name: acme
hosts: { api: https://api.example.com }
operations: { a: { method: GET, path: / } }
";

#[test]
fn an_api_with_no_limit_is_given_no_figure() {
    for buckets in [
        "",
        "buckets: {}",
        "buckets: { default: unlimited }",
        "buckets: { default: { limit: unlimited } }",
    ] {
        let spec = load(format!("{NO_LIMIT}{buckets}")).unwrap();
        assert_eq!(spec.limits().buckets, [Bucket::unlimited("default")]);
        assert!(tables(&spec).contains(r#"limiter::Bucket::unlimited("default")"#));
        assert!(spec.buckets_page().contains("| unlimited |"));
        let document: Value = serde_json::from_str(&spec.openapi()).unwrap();
        assert_eq!(document["x-rate-limit"]["buckets"]["default"], json!({ "limit": "unlimited" }));
        for (path, text) in spec.client().iter() {
            assert!(!text.contains("4294967295") && !text.contains("per minute"), "{path:?}");
        }
    }
}

#[test]
fn a_limit_may_be_added_later() {
    let limited = load(format!("{NO_LIMIT}buckets: {{ default: 60 }}")).unwrap();
    let diff = load(NO_LIMIT).unwrap().diff(&limited);
    assert!(diff.to_string().contains("limit unlimited -> 60") && !diff.is_breaking(), "{diff}");
}

#[test]
fn a_mistake_in_an_unlimited_bucket_is_reported() {
    for (bucket, expected) in [
        ("{ limit: unlimited, burst: 5 }", "`burst` cannot stand in an unlimited bucket"),
        ("none", "or `unlimited`"),
    ] {
        let errors = load(format!("{NO_LIMIT}buckets: {{ default: {bucket} }}")).unwrap_err();
        assert!(errors.to_string().contains(expected), "{errors}");
    }
}
