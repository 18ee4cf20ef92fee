//! Several buckets for one request, costs from its arguments, routes and presets.

use std::time::Duration;

use itd_codegen::Spec;
use itd_limiter::{Bucket, Cost, CountSources, KeyPart, Limiter, RefusalRule, RefusalScope, Route};
use serde_json::{Value, json};

use crate::support::{load, read, repository};

const PRESETS: [&str; 5] = ["openai", "anthropic", "github", "shopify", "discord"];

fn sample() -> String {
    let preset = repository("spec/presets/openai.yaml");
    let text = read("itd-codegen/tests/specs/counters.yaml");
    text.replace("../../../spec/presets/openai.yaml", &json!(preset).to_string())
}

fn route(spec: &Spec, method: &str, path: &str) -> Route {
    itd_limiter::Router::new(spec.limits()).find("api", method, path).expect(path).clone()
}

#[test]
fn every_preset_is_a_spec_without_operations_that_the_limiter_takes() {
    for name in PRESETS {
        let spec = Spec::load(repository(&format!("spec/presets/{name}.yaml"))).unwrap();
        assert!(spec.warnings().is_empty() && spec.blueprint().routes.is_empty(), "{name}");
        assert_ne!(route(&spec, "GET", "/any/path").bucket, "default", "{name}");
        Limiter::new(spec.limits().clone()).unwrap();
    }
}

#[test]
fn every_key_reaches_the_limiter() {
    let spec = load(sample()).unwrap();
    let limits = spec.limits();
    let counts = CountSources::default()
        .limit_at("quota.most")
        .remaining_at("quota.left")
        .refill_at("quota.rate")
        .rounded_to(10);
    let points = Bucket::new("points", 1000)
        .burst(Bucket::WHOLE_LIMIT)
        .per([KeyPart::Header("x-team".into())])
        .counts(counts)
        .cost_at(["quota.spent"])
        .needed_at("quota.needed");
    assert_eq!(limits.find_bucket("points"), Some(&points));
    let rules = [
        RefusalRule::status(200).code("SLOW_DOWN"),
        RefusalRule::status(200).value("state", "busy").bucket("points"),
        RefusalRule::status(403).message("too fast").scope(RefusalScope::Host),
    ];
    assert_eq!(limits.signals.refused_with, rules);
    assert_eq!(limits.concurrency, Some(50));
    assert!(limits.signals.errors.wait_in_milliseconds);

    let search = route(&spec, "GET", "/v1/search");
    let cost = Cost::units(5).number(["limit"]).steps([(100, 5), (500, 25)]).like(["q"]);
    assert_eq!(search.costs().collect::<Vec<_>>(), [("points", &cost), ("calls", &Cost::units(2))]);
    let file = route(&spec, "GET", "/v1/files/a/b");
    assert_eq!((&*file.bucket, &*file.cost.free_with), ("calls", &[304][..]));
    assert_eq!(file.timeout, Some(Duration::from_secs(120)));
}

#[test]
fn an_included_preset_fills_in_what_the_spec_leaves_out() {
    let spec = load(sample()).unwrap();
    assert_eq!(spec.limits().hosts[0].url, "https://tutor.invalid");
    assert!(spec.limits().signals.final_codes.contains(&"insufficient_quota".to_owned()));

    let complete = route(&spec, "POST", "/v1/completions");
    assert_eq!(complete.operation, "complete");
    let buckets: Vec<_> = complete.costs().map(|(bucket, _)| bucket).collect();
    assert_eq!(buckets, ["requests", "tokens"]);
    assert_eq!(complete.per, [("model".to_owned(), "model".to_owned())]);

    let own = load(sample().replace("buckets:", "buckets:\n  tokens: 900")).unwrap();
    assert_eq!(own.limits().find_bucket("tokens"), Some(&Bucket::new("tokens", 900)));
}

#[test]
fn every_key_reaches_the_export() {
    let document: Value = serde_json::from_str(&load(sample()).unwrap().openapi()).unwrap();
    let cost =
        json!({ "units": 5, "number": ["limit"], "steps": { "100": 5, "500": 25 }, "like": ["q"] });
    for (pointer, expected) in [
        ("/x-rate-limit/concurrency", json!(50)),
        ("/x-rate-limit/buckets/points/burst", json!("limit")),
        ("/x-rate-limit/buckets/points/per", json!([{ "header": "x-team" }])),
        ("/x-rate-limit/buckets/points/cost-at", json!(["quota.spent"])),
        ("/x-rate-limit/refused-with/2/message", json!("too fast")),
        ("/x-rate-limit/routes/0/path", json!("/v1/files/*")),
        ("/paths/~1v1~1search/get/x-rate-limit-cost", cost),
        ("/paths/~1v1~1search/get/x-rate-limit-also", json!({ "calls": 2 })),
    ] {
        assert_eq!(document.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_change_to_any_key_is_listed_as_compatible() {
    let old = load(sample()).unwrap();
    for (from, to, line) in [
        ("concurrency: 50", "concurrency: 9", "concurrency 50 -> 9"),
        ("wait_unit: milliseconds", "wait_unit: seconds", "wait_unit milliseconds -> seconds"),
        ("SLOW_DOWN", "WAIT", "200 with the code WAIT"),
        ("is: busy", "is: full", r#"200 with "full" at state in points"#),
        ("scope: host", "scope: counter", r#"403 saying "too fast" for the counter"#),
        ("burst: limit", "burst: 50", "burst limit -> 50"),
        ("quota.left", "left", "remaining_at quota.left -> left"),
        ("quota.spent", "spent", "cost_at quota.spent -> spent"),
        ("rounded_to: 10", "rounded_to: 5", "rounded_to 10 -> 5"),
        ("X-Calls", "X-Used", "used_header x-calls -> x-used"),
        ("timeout: 2m", "timeout: 3m", "route GET /v1/files/*: timeout"),
        ("500: 25", "500: 30", "30 up to 500"),
        ("calls: 2", "calls: 3", "also calls: 2 -> calls: 3"),
    ] {
        let diff = old.diff(&load(sample().replace(from, to)).unwrap());
        assert!(diff.to_string().contains(line) && !diff.is_breaking(), "no `{line}` in\n{diff}");
    }
}

#[test]
fn a_mistake_in_any_key_is_reported() {
    for (from, to, expected) in [
        ("status: 200, code: SLOW_DOWN", "status: 200", "a refusal only by what its body says"),
        ("at: state, ", "", "`at`"),
        ("message: too fast", "message: ' '", "every message has this in it"),
        ("header: X-Team }]", "header: Authorization }]", "holds a secret"),
        ("    limit_at: quota.most\n", "", "`refill_at` cannot stand without `limit_at`"),
        ("/v1/files/*", "/v1/file*", "a `*` stands for whole segments"),
        ("/v1/files/*", "/*/a/*/b", "more than one `*`"),
        ("bucket: calls", "bucket: call", "bucket `call`"),
        ("timeout: 2m", "per: { model: name }", "nothing needs to stand for `model`"),
        ("number: limit", "number: limits", "argument `limits`"),
        ("number: limit, ", "", "`steps` cannot stand without `number`"),
        ("100: 5", "many: 5", "`many` is not a whole number"),
        ("calls: 2", "points: 2", "`points` is its own bucket"),
        ("calls: 2", "calls: 41", "costs 41 units, and the bucket `calls` holds at most 40"),
        ("limit: 40,", "limit: 40, concurrency: 51,", "more than a whole host"),
    ] {
        assert!(sample().contains(from), "{from}");
        let errors = load(sample().replace(from, to)).expect_err(to).to_string();
        assert!(errors.contains(expected), "no `{expected}` in\n{errors}");
    }
}

#[test]
fn a_star_in_the_path_of_an_operation_is_pointed_out() {
    let spec = load(sample().replace("/v1/search", "/search/*")).unwrap();
    let [warning] = spec.warnings() else { panic!("{:?}", spec.warnings()) };
    assert!(warning.to_string().contains("list them under `routes`"), "{warning}");
    assert_eq!(route(&spec, "GET", "/search/code").bucket, "points");
}

#[test]
fn the_github_preset_knows_what_creates_content() {
    let spec = Spec::load(repository("spec/presets/github.yaml")).unwrap();
    let creates = |path| route(&spec, "POST", path).costs().any(|(it, _)| it == "new_content");
    for path in ["/repos/a/b/issues", "/gists", "/gists/1/comments", "/user/repos", "/orgs/a/repos"]
    {
        assert!(creates(path), "{path}");
    }
    assert!(!creates("/markdown"));
}
