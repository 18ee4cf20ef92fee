//! Bursts, costs and refusals, as a spec declares them.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use http::{Method, StatusCode, Uri};
use itd_codegen::Spec;
use itd_limiter::Limiter;
use itd_mock::Mock;
use serde_json::json;
use tokio::time::{Instant, advance};

use crate::wire::Wire;

const OPERATIONS: &str = "\
name: acme
hosts: { api: https://acme.invalid }
operations:
  get: { method: GET, path: /get }
  search: { method: GET, path: /search, cost: 2 }
  tags: { method: GET, path: /tags, query: { tag: list<string> }, cost: tag }
  fetch: { method: POST, path: /fetch, body: { ids: list<integer> }, cost: ids }
  put: { method: PUT, path: /put, body: list<integer>, cost: body }
  upload: { method: POST, path: /upload, multipart: { files: list<file> }, cost: files }
";

fn with_file<T>(limits: &str, read: impl FnOnce(PathBuf) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("acme.yaml");
    std::fs::write(&path, format!("{OPERATIONS}{limits}")).unwrap();
    read(path)
}

fn serve(limits: &str) -> (Mock, Wire) {
    let mock = with_file(limits, Mock::from_spec).unwrap();
    let wire = Wire::to(&mock);
    (mock, wire)
}

/// How many calls in a row are admitted.
async fn admitted(wire: &Wire) -> usize {
    for count in 0..100 {
        if wire.call("GET /get").await.status != 200 {
            return count;
        }
    }
    panic!("nothing is refused");
}

#[tokio::test(start_paused = true)]
async fn a_burst_comes_back_evenly_and_is_never_saved_up() {
    let (_, wire) = serve("buckets: { default: { limit: 30, burst: 5 } }");
    for (pause, expected) in [(0, 5), (1999, 0), (1, 1), (6000, 3), (600_000, 5)] {
        advance(Duration::from_millis(pause)).await;
        assert_eq!(admitted(&wire).await, expected, "after {pause} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_holds_beside_a_rule_of_windows() {
    let (_, wire) =
        serve("rate_limit: { counting: fixed }\nbuckets: { default: { limit: 6, burst: 4 } }");
    for (pause, expected) in [(0, 4), (40, 2), (20, 4)] {
        advance(Duration::from_secs(pause)).await;
        assert_eq!(admitted(&wire).await, expected, "after {pause} s");
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_spends_its_cost_wherever_its_list_travels() {
    let (_, wire) =
        serve("rate_limit: { used_header: x-used }\nbuckets: { default: { limit: 20 } }");
    let part = "--b\r\ncontent-disposition: form-data; name=\"files\"; filename=\"a\"\r\n\r\nx\r\n";
    let form = wire.header("content-type", "multipart/form-data; boundary=b");
    let replies = [
        wire.call("GET /search").await,
        wire.call("GET /tags?tag=a&page=2&t%61g=b&tag=c").await,
        wire.send("POST /fetch", json!({ "ids": [1, 2, 3, 4] })).await,
        wire.send("POST /fetch", json!({ "ids": [] })).await,
        wire.send("PUT /put", json!([1, 2])).await,
        form.try_send("POST /upload", format!("{part}{part}--b--\r\n").into()).await.unwrap(),
        wire.send("PUT /put", json!([1, 2, 3, 4, 5, 6, 7])).await,
    ];
    let used = replies.each_ref().map(|reply| reply.header("x-used").unwrap());
    assert_eq!(used, ["2", "5", "9", "10", "12", "14", "14"]);
    assert_eq!(replies.map(|reply| reply.status), [200, 200, 200, 200, 200, 200, 429]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_has_the_first_status_of_the_spec() {
    for (statuses, status, wait) in [
        ("[503, 420]", 503, None),
        ("[429, 503]", 429, None),
        ("{ status: 403, when: limited }", 403, Some("30")),
    ] {
        let (mock, wire) = serve(&format!(
            "rate_limit: {{ refused_with: {statuses} }}\nbuckets: {{ default: {{ limit: 2 }} }}"
        ));
        wire.call("GET /search").await;
        let refused = wire.call("GET /get").await;
        assert_eq!((refused.status, refused.header("retry-after")), (status, wait));
        assert_eq!(mock.refusals(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn waits_and_resets_are_in_their_units_and_rounded_up() {
    for unit in ["seconds", "milliseconds", "epoch", "epoch_milliseconds"] {
        let (mock, wire) = serve(&format!(
            "rate_limit:
  wait_header: {{ name: x-wait, unit: {unit} }}
  reset_header: {{ name: x-reset, unit: {unit} }}
buckets: {{ default: {{ limit: 4, window: 5s }} }}"
        ));
        assert_eq!(admitted(&wire).await, 4);
        let now = mock.now().duration_since(UNIX_EPOCH).unwrap().as_millis();
        let start = if unit.starts_with("epoch") { now } else { 0 };
        let size = if unit.ends_with("milliseconds") { 1 } else { 1000 };
        let refused = wire.call("GET /search").await;
        for (header, millis) in [("x-wait", 2500), ("x-reset", 5000)] {
            let expected = (start + millis).div_ceil(size).to_string();
            assert_eq!(refused.header(header), Some(&*expected), "{header} in {unit}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn replies_and_refusals_name_their_bucket() {
    let (_, wire) = serve("rate_limit: { bucket_header: x-bucket }\nbuckets: { default: 2 }");
    for status in [200, 200, 429] {
        let reply = wire.call("GET /get").await;
        assert_eq!((reply.status, reply.header("x-bucket")), (status, Some("default")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_how_wide_it_is() {
    let (_, wire) = serve(
        "rate_limit:
  refused_with: 503
  wait_header: x-wait
  scope_header: { name: x-scope, values: { route: counter, user: action, global: host } }
buckets: { default: { limit: 2 } }
ceilings:
  all: { scope: address, limits: { 10s: 3 }, host: api }
  gets: { scope: account, limits: { 1h: 1 }, operations: get }",
    );
    assert_eq!(wire.call("GET /get").await.header("x-scope"), None);
    for (scope, wait) in [("user", "3600"), ("route", "30"), ("global", "10")] {
        let refused = wire.call("GET /get").await;
        let seen = (refused.status, refused.header("x-scope"), refused.header("x-wait"));
        assert_eq!(seen, (503, Some(scope), Some(wait)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_limiter_with_the_same_spec_is_never_refused_and_not_slow() {
    let counts = "limit_header: x-limit, used_header: x-used";
    let reset = |unit| format!("{counts}, reset_header: {{ name: x-reset, unit: {unit} }}");
    for (rate_limit, burst) in [
        ("refused_with: 503".to_owned(), ", burst: 2"),
        (counts.to_owned(), ", burst: 5"),
        (counts.to_owned(), ", burst: 40"),
        (format!("{counts}, counting: fixed"), ", burst: 5"),
        (reset("milliseconds"), ""),
        ("bucket_header: x-bucket".to_owned(), ""),
        ("bucket_header: x-bucket".to_owned(), ", burst: 2"),
        (format!("{counts}, bucket_header: x-bucket"), ""),
        (reset("epoch_milliseconds") + ", counting: fixed", ""),
    ] {
        let limits = format!(
            "rate_limit: {{ {rate_limit} }}\nbuckets: {{ default: {{ limit: 20, window: 10s{burst} }} }}"
        );
        let (mock, wire) = serve(&limits);
        let (spec, clock) = (with_file(&limits, Spec::load).unwrap(), mock.clone());
        let options = itd_limiter::Options::default().clock(move || clock.now());
        let limiter = Limiter::with_options(spec.limits().clone(), options).unwrap();
        let start = Instant::now();
        for path in ["/search", "/get"].repeat(40) {
            let charge = limiter.charge_for(&Method::GET, &Uri::from_static(path));
            let permit = limiter.acquire(charge).await.unwrap();
            let reply = wire.call(&format!("GET {path}")).await;
            permit.settle(StatusCode::from_u16(reply.status).unwrap(), &reply.headers);
        }
        // The 120 units are six windows' worth.
        let (refusals, took) = (mock.refusals(), start.elapsed());
        assert!(refusals == 0 && took.as_secs() < 75, "{refusals} refusals in {took:?}:\n{limits}");
    }
}
