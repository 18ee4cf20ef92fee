//! Promises that hold for every operation of the spec, whatever is added to it.

use std::collections::HashSet;
use std::sync::LazyLock;

use itd_api::{BUCKET_LIMITS, Bucket, ErrorKind, Operation, RetryClass, operation_bucket};
use itd_codegen::blueprint::Route;
use itd_codegen::{Blueprint, Spec};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::generated::help;
use crate::scripted::{Answer, Server, TOKEN, call, items, ok, with_files};

static SPEC: LazyLock<Blueprint> = LazyLock::new(|| {
    Spec::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../spec/itd.yaml")).unwrap().blueprint()
});

/// All but the sockets: the scripted server speaks only HTTP, and `chats/` tests them on the mock.
pub(crate) fn routes() -> impl Iterator<Item = &'static Route> {
    SPEC.routes.iter().filter(|route| route.socket.is_none())
}

pub(crate) fn args(route: &Route) -> Value {
    with_files(route.sample_args.clone())
}

fn operation(route: &Route) -> Operation {
    Operation::from_id(&route.id).unwrap()
}

fn returns(route: &Route) -> &'static str {
    help(operation(route)).unwrap().returns
}

fn answer(route: &Route, body: &Value) -> Answer {
    if route.stream { Answer::Text(200, format!("data: {body}\n\n")) } else { ok(body) }
}

fn success(route: &Route) -> Answer {
    answer(route, &route.sample.clone().unwrap_or_default())
}

/// The routes whose reply has a declared shape, each with a sample of it.
pub(crate) fn samples() -> impl Iterator<Item = (&'static Route, Value)> {
    let samples = routes().filter_map(|route| Some((route, route.sample.clone()?)));
    samples.filter(|(route, _)| !matches!(returns(route), "json" | "text" | "bytes"))
}

async fn decode(route: &Route, body: &Value) -> Value {
    let result = Server::always(answer(route, body)).call(&route.id, &args(route)).await;
    result.unwrap_or_else(|error| panic!("{error} in {body}"))
}

fn walk(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| walk(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|value| walk(value, visit)),
        _ => {}
    }
    visit(value);
}

#[test]
fn the_lookups_say_what_the_spec_says() {
    let ids: Vec<_> = Operation::ALL.iter().map(|operation| operation.id()).collect();
    assert_eq!(ids, SPEC.routes.iter().map(|route| &route.id).collect::<Vec<_>>());
    for route in &SPEC.routes {
        assert_eq!(operation(route).method().as_str(), route.method);
        assert_eq!(operation(route).path(), route.path);
        assert_eq!(operation_bucket(&route.id).as_str(), route.bucket);
    }
    assert_eq!(BUCKET_LIMITS.iter().len(), SPEC.limits.buckets.len());
    for bucket in &SPEC.limits.buckets {
        assert_eq!(BUCKET_LIMITS[Bucket::from_name(&bucket.name).unwrap()], bucket.limit);
        assert_eq!(BUCKET_LIMITS.get(&bucket.name), Some(bucket.limit));
    }
    assert_eq!(operation_bucket("no.such.operation"), Bucket::Default);
    assert_eq!(BUCKET_LIMITS.get("no such bucket"), None);
}

#[tokio::test(start_paused = true)]
async fn a_call_counts_against_its_bucket() {
    for route in routes() {
        let server = Server::always(success(route));
        let itd = server.client_for(&route.id);
        call(&itd, &route.id, &args(route)).await.unwrap();
        let used: Vec<_> = itd.rate_limit_state().into_iter().map(|state| state.bucket).collect();
        assert_eq!(used, [route.bucket.as_str()], "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_keys_change_nothing() {
    for (route, mut body) in samples() {
        let expected = decode(route, &body).await;
        walk(&mut body, &mut |value| {
            // In a sample, only the keys of a map start so.
            let is_struct = |map: &&mut serde_json::Map<_, _>| {
                !map.is_empty() && !map.keys().any(|key: &String| key.starts_with("sample"))
            };
            if let Some(object) = value.as_object_mut().filter(is_struct) {
                object.insert("halloween".into(), json!({ "pumpkins": [1, null] }));
            }
        });
        let mut result = decode(route, &body).await;
        walk(&mut result, &mut |value| drop(value.as_object_mut().map(|o| o.remove("halloween"))));
        assert_eq!(result, expected, "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_enum_values_are_kept() {
    let mut checked = 0;
    for (route, mut body) in samples() {
        let mut replaced = 0;
        walk(&mut body, &mut |value| {
            if value
                .as_str()
                .is_some_and(|text| !text.starts_with("sample") && !text.ends_with('Z'))
            {
                *value = json!("brand_new");
                replaced += 1;
            }
        });
        let result = decode(route, &body).await.to_string();
        assert_eq!(result.matches("brand_new").count(), replaced, "{}", route.id);
        checked += replaced;
    }
    assert!(checked > 0);
}

#[tokio::test(start_paused = true)]
async fn a_reply_may_be_wrapped_or_bare() {
    for (route, body) in samples().filter(|(route, _)| !route.stream) {
        let expected = decode(route, &body).await;
        assert_eq!(decode(route, &json!({ "data": body })).await, expected, "{}", route.id);
        let wrapped = json!({ "banner": "new", "data": body, "requestId": 7 });
        assert_eq!(decode(route, &wrapped).await, expected, "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_does_not_fit_names_the_place_and_keeps_the_body() {
    for (route, mut body) in samples().filter(|(route, _)| !route.stream) {
        walk(&mut body, &mut |value| {
            if !value.is_object() && !value.is_array() {
                *value = json!([[]]);
            }
        });
        let error = match Server::always(ok(&body)).call(&route.id, &args(route)).await {
            Ok(page) if returns(route).starts_with("page of") => {
                assert!(page["unreadable"][0]["jsonPath"].is_string(), "{}", route.id);
                continue;
            }
            Ok(details) if details.to_string().contains(r#""unreadable"#) => continue,
            Ok(sent) if sent == args(route) => continue,
            result => result.unwrap_err(),
        };
        assert_eq!(error.kind(), ErrorKind::Decode, "{}", route.id);
        assert_eq!(error.operation(), Some(route.id.as_str()));
        assert!(error.json_path().is_some(), "{error}");
        assert_eq!(error.body(), Some(body.to_string().as_bytes()));
        let operation = Operation::ALL.iter().find(|it| it.id() == route.id).unwrap();
        let is_write = operation.endpoint().retry != RetryClass::Safe;
        assert_eq!(error.outcome_unknown(), is_write, "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn half_an_emoji_costs_no_reply() {
    for (route, body) in samples().filter(|(route, _)| !route.stream) {
        let reply = async |text: &str| {
            let body = body.to_string().replace(r#":"sample""#, &format!(r#":"{text}""#));
            let server = Server::always(Answer::Text(200, body));
            server.call(&route.id, &args(route)).await.unwrap()
        };
        assert_eq!(reply(r"a\ud83d").await, reply("a\u{fffd}").await, "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ignored_reply_may_be_anything() {
    for route in routes().filter(|route| route.sample.is_none()) {
        for (status, text) in [(204, ""), (200, "OK"), (201, r#"{"success":true}"#)] {
            let server = Server::always(Answer::Text(status, text.into()));
            assert_eq!(server.call(&route.id, &args(route)).await.unwrap(), json!(null));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_says_it_failed_is_an_error_also_inside_the_envelope() {
    for route in routes().filter(|route| route.sample.is_none()) {
        for text in [r#"{"success":false}"#, r#"{"data":{"success":false}}"#] {
            let server = Server::always(Answer::Text(200, text.into()));
            assert!(server.call(&route.id, &args(route)).await.is_err(), "{} {text}", route.id);
        }
    }
}

/// Each path parameter that takes text, with its route, and the number of its segment.
fn path_parameters() -> impl Iterator<Item = (&'static Route, &'static str, usize)> {
    routes().flat_map(|route| {
        route.path.split('/').enumerate().filter_map(move |(index, segment)| {
            let name = segment.strip_prefix('{')?.strip_suffix('}')?;
            route.sample_args.get(name)?.is_string().then_some((route, name, index))
        })
    })
}

#[tokio::test(start_paused = true)]
async fn path_values_that_would_name_another_route_are_refused() {
    for (route, name, _) in path_parameters() {
        for value in ["", ".", ".."] {
            let (server, mut args) = (Server::always(success(route)), args(route));
            args[name] = json!(value);
            let error = server.call(&route.id, &args).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{} {value:?}", route.id);
            assert!(server.seen().is_empty());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn odd_text_stays_in_its_segment() {
    for (route, name, index) in path_parameters() {
        for value in ["../me", "a/b?c=d#e", "%2e%2e", "a\\b", "огород 🦀", "{postId}", "a\r\nb"]
        {
            let (server, mut args) = (Server::always(success(route)), args(route));
            args[name] = json!(value);
            server.call(&route.id, &args).await.unwrap();
            // A transport parses the URL again, and that must not move anything.
            let url = url::Url::parse(&server.seen()[0].uri.to_string()).unwrap();
            let segments: Vec<_> = url.path().split('/').collect();
            assert_eq!(segments.len(), route.path.split('/').count(), "{url}");
            assert_eq!(percent_decode_str(segments[index]).decode_utf8().unwrap(), value, "{url}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_what_is_safe_is_sent_again_after_a_fault() {
    for route in routes() {
        for fault in [Answer::Text(502, String::new()), Answer::Silence, Answer::Reset] {
            let (label, then) = (format!("{} after {fault:?}", route.id), success(route));
            let server =
                Server::new(move |seen| if seen.index == 0 { &fault } else { &then }.clone());
            let result = server.call(&route.id, &args(route)).await;
            let seen = server.seen();
            if operation(route).endpoint().retry == RetryClass::Unsafe {
                assert!(result.unwrap_err().outcome_unknown(), "{label}");
                assert_eq!(seen.len(), 1, "{label}");
            } else {
                assert!(result.is_ok(), "{label}");
                assert_eq!((&seen[1].headers, &seen[1].body), (&seen[0].headers, &seen[0].body));
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_is_sent_again_whole() {
    for route in routes() {
        let (refusal, then) = (Answer::Text(429, String::new()), success(route));
        let server =
            Server::new(move |seen| if seen.index == 0 { &refusal } else { &then }.clone());
        server.call(&route.id, &args(route)).await.unwrap();
        let seen = server.seen();
        let [first, second] = [&seen[0], &seen[1]].map(|seen| {
            // Each attempt at an upload has a boundary of its own.
            let media_type = seen.headers.get("content-type").map(|value| value.to_str().unwrap());
            let boundary = media_type.and_then(|value| value.split_once("boundary="));
            let body = String::from_utf8_lossy(&seen.body);
            (&seen.uri, body.replace(boundary.map_or("", |(_, boundary)| boundary), ""))
        });
        assert_eq!(first, second, "{}", route.id);
    }
}

fn takes_token(route: &Route) -> bool {
    route.auth.iter().any(|auth| auth.credential == "access_token")
}

#[tokio::test(start_paused = true)]
async fn the_token_goes_where_it_is_declared_and_nowhere_else() {
    for route in routes() {
        let server = Server::always(success(route));
        server.call(&route.id, &args(route)).await.unwrap();
        let sent = &server.seen()[0];
        let has_token = sent.headers.values().any(|value| value.to_str().unwrap().contains(TOKEN));
        assert_eq!(has_token, takes_token(route), "{}", route.id);
        assert!(!has_token || route.host == SPEC.limits.hosts[0].name, "{}", route.id);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_token_a_call_leaves_only_if_it_needs_none() {
    for route in routes().filter(|route| takes_token(route)) {
        let server = Server::always(success(route));
        let result = call(&server.builder().build().unwrap(), &route.id, &args(route)).await;
        let needs_token = route.auth.iter().any(|auth| auth.required);
        assert_eq!(server.seen().is_empty(), needs_token, "{}", route.id);
        assert!(result.err().is_none_or(|error| error.kind() == ErrorKind::Unauthorized));
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_keeps_its_status_whatever_its_body() {
    for route in routes() {
        for (status, text) in [(403, "<html>Blocked</html>"), (404, ""), (503, "{\"error\":")] {
            let server = Server::always(Answer::Text(status, text.into()));
            let error = server.call(&route.id, &args(route)).await.unwrap_err();
            assert_eq!(error.status().map(u16::from), Some(status), "{}", route.id);
        }
    }
}

/// The sample page with items of these ids, announcing more at `cursor`.
fn endless_page(
    sample: &Value,
    ids: impl IntoIterator<Item = usize>,
    cursor: usize,
) -> Option<Value> {
    let (key, list) = sample.as_object()?.iter().find(|(_, list)| list[0]["id"].is_string())?;
    let item = |id: usize| {
        let mut item = list[0].clone();
        item["id"] = json!(id.to_string());
        item
    };
    let list: Value = ids.into_iter().map(item).collect();
    Some(json!({ key: list, "hasMore": true, "nextCursor": cursor }))
}

#[tokio::test(start_paused = true)]
async fn paging_ends_in_an_error_and_repeats_no_item_if_the_server_always_announces_more() {
    type Script = fn(usize) -> (Vec<usize>, usize);
    let servers: [(&str, Script, usize); 6] = [
        ("nothing", |n| (vec![], n), 0),
        ("one page for ever", |_| (vec![1, 2], 7), 2),
        ("one page under new cursors", |n| (vec![1, 2], n), 2),
        ("a cycle of pages", |n| (vec![n % 3], n % 3), 3),
        ("pages that overlap, then nothing", |n| ((n..n + 3).filter(|_| n < 3).collect(), n), 5),
        ("the same items in new orders", |n| ((0..30).map(|i| (i + n) % 30).collect(), n), 30),
    ];
    let paged = samples().filter(|(route, _)| returns(route).starts_with("page of"));
    let paged: Vec<_> = paged.filter(|(_, page)| endless_page(page, [], 0).is_some()).collect();
    assert!(!paged.is_empty());
    for (route, sample) in paged {
        for (label, script, expected) in servers {
            let sample = sample.clone();
            let server = Server::new(move |seen| {
                let (ids, cursor) = script(seen.index);
                ok(&endless_page(&sample, ids, cursor).unwrap())
            });
            let (items, error) = items(&server.client(), &route.id, &args(route)).await;
            assert_eq!(error.as_deref(), Some("incomplete"), "{} {label}", route.id);
            let distinct: HashSet<_> = items.iter().map(|item| &item["id"]).collect();
            assert_eq!((items.len(), distinct.len()), (expected, expected), "{} {label}", route.id);
            assert!(server.seen().len() <= 13, "{} {label}", route.id);
        }
    }
}
