//! What the crate generated from awkward.yaml sends and reads. It names no other crate of ours.

use std::sync::{Arc, Mutex};

use awk_ward2_api::models::{self, Kind, Shape, Size};
use awk_ward2_api::runtime::{Body, BoxFuture, TransportError};
use awk_ward2_api::serde_json::{Value, from_value, json};
use awk_ward2_api::{AwkWard2Client, Bucket, ErrorKind, Operation, Patch, Transport, Upload};
use futures_util::TryStreamExt;

/// Gives its replies in turn, and keeps each request as one line.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<(Vec<Value>, Vec<String>)>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.try_collect::<Vec<_>>().await.unwrap().concat());
            let mut line = format!("{} {}", head.method, head.uri.path_and_query().unwrap());
            for name in ["authorization", "x-code", "x-trace-id"] {
                line.extend(head.headers.get(name).map(|v| format!(" [{}]", v.to_str().unwrap())));
            }
            let (replies, seen) = &mut *self.0.lock().unwrap();
            seen.push(format!("{line} {}", body.unwrap()).trim_end().to_owned());
            let reply = replies.get(seen.len() - 1).cloned().unwrap_or_default();
            Ok(http::Response::new(reply.to_string().into()))
        })
    }
}

fn client(replies: impl Into<Vec<Value>>) -> (AwkWard2Client, impl Fn() -> Vec<String>) {
    let server = Server(Arc::new(Mutex::new((replies.into(), vec![]))));
    let builder = AwkWard2Client::builder().base_url("http://127.0.0.1:9").type_("t").build_("b");
    (builder.transport(server.clone()).build().unwrap(), move || server.0.lock().unwrap().1.clone())
}

#[tokio::test]
async fn wire_names_never_change() {
    let (api, seen) = client([]);
    let call = api.keywords().fn_("m", "me").type_([Kind::N3d, Kind::Moss]).filter_a_b("x&y");
    call.x_trace_id(4).gen_(2.0).clear_into_().form([vec![1.0, 1.5]]).await.unwrap();
    let query = "type=3-D&type=%D0%BC%D0%BE%D1%85&timeout=-5&filter%5Ba+b%5D=x%26y&2nd=-1";
    let body = r#""self":"me","gen":2,"form":[[1,1.5]],"new":"say \"hi\"","into":null,"#;
    let defaults = r#""is_ready":true,"to_do":{},"reply":null"#;
    let ratio = "ratio=3.14159265358979";
    assert_eq!(seen(), [format!("PATCH /keywords/m?{query}&{ratio} [4] {{{body}{defaults}}}")]);
}

#[tokio::test]
async fn a_number_that_json_lacks_is_refused_rather_than_sent_as_null() {
    let (api, seen) = client([]);
    let error = api.keywords().fn_("m", "me").gen_(f64::NAN).await.unwrap_err();
    assert_eq!((error.kind(), seen().len()), (ErrorKind::InvalidInput, 0));
}

#[tokio::test]
async fn a_scope_binds_its_values_for_everything_under_it() {
    let (api, seen) = client([]);
    let handle = api.mod_(models::Count::from(5), 6, "code");
    handle.get().await.unwrap();
    handle.deep().er().get("x").await.unwrap();
    api.new_().await.unwrap();
    assert_eq!(seen(), ["GET /m/5/6 [code]", "GET /m/5/6/x [Bearer t] [code]", "HEAD /new [Token b]"]);
    assert_eq!(Operation::ModGet.bucket(), Bucket::N2ndBucket);
}

#[tokio::test]
async fn lists_in_a_form_repeat_their_part() {
    let (api, seen) = client([]);
    let files = [Upload::bytes("a.txt", "A"), Upload::bytes("b.txt", "B")];
    api.upload(files).sizes([1, 2]).await.unwrap();
    let parts = |name| seen()[0].matches(&format!(" name=\"{name}\"")).count();
    assert_eq!((parts("files"), parts("sizes"), parts("extra")), (2, 2, 0));
}

#[tokio::test]
async fn a_tagged_variant_is_sent_and_read_with_its_tags() {
    let (api, seen) = client([json!({ "first": { "kind": "square", "v": 2, "size": 3 } })]);
    let reply = api.lookups().call(Shape::Circle(Size::new(1.0))).await.unwrap();
    assert_eq!(seen(), [r#"POST /call {"kind":"circle","size":1}"#]);
    assert!(matches!(reply, Shape::Group(group) if group.first == Shape::Square(Size::new(3.0))));
}

#[tokio::test]
async fn pages_without_ids_are_cut_short_when_they_repeat() {
    let (api, seen) = client([json!([1, 1]), json!([2]), json!([2])]);
    let mut numbers = Vec::new();
    let ended = api.pages().numbers().items().map_ok(|it| numbers.push(it)).try_collect::<()>().await;
    assert_eq!((numbers, ended.unwrap_err().kind()), (vec![1, 1, 2], ErrorKind::Incomplete));
    assert_eq!(seen(), ["GET /numbers?p=0", "GET /numbers?p=1", "GET /numbers?p=2"]);
}

#[tokio::test]
async fn a_numeric_cursor_goes_back_as_a_number() {
    let page = |hit, next| json!({ "result": { "took": 2, "hits": [hit], "next": next } });
    let (api, seen) = client([page("a", json!(7)), page("b", json!(null))]);
    let pages: Vec<_> = api.pages().search().pages().try_collect().await.unwrap();
    assert_eq!((pages.len(), pages[1].beside.took), (2, 2.0));
    assert_eq!(seen(), ["POST /search {}", r#"POST /search {"after":7}"#]);
}

#[tokio::test]
async fn a_field_may_have_the_name_of_the_envelope() {
    let (api, _) = client([json!({ "data": "bare" }), json!({ "data": { "data": "wrapped" } })]);
    assert_eq!(api.tables().error().await.unwrap().data, "bare");
    assert_eq!(api.tables().error().await.unwrap().data, "wrapped");
}

#[tokio::test]
async fn rows_that_share_an_id_are_dropped_only_if_the_spec_says_so() {
    let page = json!(["v1", "v2", "v1"].map(|name| json!({ "id": "commit", "name": name })));
    let (api, _) = client([page.clone(), json!([]), page, json!([])]);
    assert_eq!(api.pages().tags().items().try_collect::<Vec<_>>().await.unwrap().len(), 3);
    assert_eq!(api.pages().unique_tags().items().try_collect::<Vec<_>>().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_model_that_keeps_unknown_keys_is_found_in_its_envelope() {
    let (api, _) = client([json!({ "success": true, "data": { "d": "in" } }), json!({ "data": 1, "e": 2 })]);
    assert_eq!(api.tables().open().await.unwrap().d, "in");
    assert_eq!(api.tables().open().await.unwrap().unknown["data"], 1);
    let put = api.tables().put().d("sent").await.unwrap();
    assert_eq!(json!(put), json!({ "d": "sent" }));
}

#[test]
fn defaults_stand_for_absent_and_null() {
    let read: models::Result_ = from_value(json!({ "default": null, "null": null })).unwrap();
    assert_eq!((read.default_, &read.new_, read.null), (7, &Kind::Moss, Patch::Null));
    assert_eq!(json!(read), json!({ "default": 7, "new": "мох", "unknown": 2, "null": null }));
}

#[test]
fn other_spellings_are_not_kept_as_unknown_keys() {
    let read: models::D_ = from_value(json!({ "s": { "d": "in", "e": 1 }, "D": "no" })).unwrap();
    assert_eq!(json!(read), json!({ "d": "in", "s": { "e": 1 } }));
}

#[tokio::test]
async fn an_exact_variant_wins_and_the_catch_all_takes_no_known_one() {
    let odd = json!({ "object": "o", "value": [], "at": [1, null, 3] });
    let (api, _) = client([json!([{ "object": "o", "value": "v" }, odd, { "value": 1 }])]);
    let all = api.tables().either().await.unwrap();
    let [models::Either::Word(_), models::Either::Count(odd), models::Either::Any(_)] = &all[..] else {
        panic!("{all:?}")
    };
    assert_eq!(json!(odd), json!({ "object": "o", "unreadable_fields": ["at", "value"] }));
}
