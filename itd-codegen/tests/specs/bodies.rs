//! What the crate generated from bodies.yaml sends.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bodies_api::models::{Card, Choice, NoteId};
use bodies_api::runtime::{Body, BoxFuture, TransportError};
use bodies_api::serde_json::{self, Value, json};
use bodies_api::{BodiesClient, ErrorKind, Transport, Upload};
use futures_util::TryStreamExt;
use tokio::time::Instant;

#[derive(Clone)]
struct Seen {
    at: Duration,
    head: http::request::Parts,
    body: String,
}

impl Seen {
    fn header(&self, name: &str) -> &str {
        self.head.headers[name].to_str().unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Answers with its statuses in turn, and then with 200. Its clock starts in 1970.
#[derive(Clone)]
struct Server {
    start: Instant,
    statuses: Arc<Mutex<VecDeque<u16>>>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.try_collect::<Vec<_>>().await.unwrap().concat());
            let seen = Seen { at: self.start.elapsed(), head, body: body.unwrap() };
            self.seen.lock().unwrap().push(seen);
            let status = self.statuses.lock().unwrap().pop_front().unwrap_or(200);
            let body = if status == 200 { r#"{"ok":true}"# } else { "{}" };
            Ok(http::Response::builder().status(status).body(body.into()).unwrap())
        })
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.start.elapsed()
    }
}

fn client(statuses: &[u16]) -> (BodiesClient, impl Fn() -> Vec<Seen> + use<>) {
    let statuses = Arc::new(Mutex::new(statuses.iter().copied().collect()));
    let server = Server { start: Instant::now(), statuses, seen: Arc::default() };
    let builder = BodiesClient::builder().base_url("http://127.0.0.1:9").transport(server.clone());
    (builder.build().unwrap(), move || server.seen.lock().unwrap().clone())
}

/// With brackets unescaped, to be read more easily.
fn plain(pairs: &str) -> String {
    pairs.replace("%5B", "[").replace("%5D", "]")
}

fn card() -> Card {
    Card::new("4 2").networks(["a", "b"])
}

#[tokio::test(start_paused = true)]
async fn raw_bytes_have_a_length_and_are_sent_whole_again() {
    let (api, seen) = client(&[500]);
    api.part(0, Upload::bytes("a.png", "0123456789").range(2..6).unwrap()).await.unwrap();
    assert_eq!(seen().len(), 2);
    for seen in seen() {
        let sent = (seen.header("content-type"), seen.header("content-length"), &*seen.body);
        assert_eq!(sent, ("image/png", "4", "2345"));
    }
}

#[tokio::test]
async fn each_body_has_its_media_type() {
    let (api, seen) = client(&[]);
    api.table(Upload::bytes("a.png", "1,2")).await.unwrap();
    api.render("# \"Привет\"").await.unwrap();
    api.merge("a").await.unwrap();
    api.save(card()).await.unwrap();
    let sent = seen().into_iter().map(|it| format!("{} {}", it.header("content-type"), it.body));
    let expected = [
        "text/csv 1,2",
        "text/plain; charset=utf-8 # \"Привет\"",
        r#"application/merge-patch+json {"name":"a"}"#,
        "application/x-www-form-urlencoded networks=a&networks=b&number=4+2",
    ];
    assert_eq!(sent.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn each_style_writes_its_query() {
    let (api, seen) = client(&[]);
    for (call, query) in [
        (api.find().comma(["a,b", "c&d"]), "comma=a%2Cb,c%26d"),
        (api.find().comma([""; 0]), ""),
        (api.find().space([1.0, 2.5]), "space=1%202.5"),
        (api.find().pipe(["a", "b c"]), "pipe=a%7Cb+c"),
        (api.find().brackets([1, 2]), "brackets[]=1&brackets[]=2"),
        (api.find().deep(card()), "deep[networks][]=a&deep[networks][]=b&deep[number]=4+2"),
        (api.find().flat(card()), "networks=a&networks=b&number=4+2"),
        (api.find().document(json!({ "a": [1] })), "document=%7B%22a%22%3A[1]%7D"),
        (api.find().either(Choice::Name("x".into())), "either=x"),
        (api.find().either(Choice::Card(Card::new("1"))), "either[number]=1"),
    ] {
        call.await.unwrap();
        assert_eq!(plain(seen().pop().unwrap().head.uri.query().unwrap_or_default()), query);
    }
}

#[tokio::test]
async fn a_form_nests_and_can_clear_a_value() {
    let (api, seen) = client(&[]);
    let metadata = BTreeMap::from([("a b".to_owned(), String::new())]);
    for (call, body) in [
        (api.charge(), ""),
        (api.charge().name("").rate(2.0).pin("=&"), "name=&rate=2&pin=%3D%26"),
        (api.charge().clear_name().clear_rate(), "name=&rate="),
        (api.charge().tags(["a", "b"]).metadata(metadata), "tags=a&tags=b&metadata[a+b]="),
        (
            api.charge().cards([Card::new("1"), Card::new("2").networks(["n"])]),
            "cards[0][number]=1&cards[1][networks][]=n&cards[1][number]=2",
        ),
    ] {
        call.await.unwrap();
        assert_eq!(plain(&seen().pop().unwrap().body), body);
    }
    assert_eq!(seen()[0].header("content-length"), "0");
}

#[tokio::test]
async fn a_value_that_the_server_would_misread_is_refused() {
    let (api, seen) = client(&[]);
    let metadata = BTreeMap::from([("a][b".to_owned(), String::new())]);
    for result in [
        api.charge().metadata(metadata).await,
        api.charge().rate(f64::NAN).await,
        api.find().pipe(["a|b"]).await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert!(seen().is_empty());
}

#[tokio::test]
async fn an_object_is_one_part_of_json_and_a_text_stays_text() {
    let (api, seen) = client(&[]);
    api.attach(Card::new("1"), Choice::Name("auto".into()), [3]).await.unwrap();
    let body = &seen()[0].body;
    for part in [
        "name=\"card\"\r\nContent-Type: application/json\r\n\r\n{\"number\":\"1\"}\r\n",
        "name=\"choice\"\r\n\r\nauto\r\n",
        "name=\"sizes[]\"\r\n\r\n3\r\n",
    ] {
        assert!(body.contains(part), "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_is_made_after_the_wait_and_kept_for_later_attempts() {
    let (api, seen) = client(&[200, 429]);
    api.post("a").await.unwrap();
    api.post("a").await.unwrap();
    let [first, refused, repeated] = &seen()[..] else { panic!("three requests") };
    assert_ne!(first.json()["id"], refused.json()["id"]);
    assert_eq!(refused.body, repeated.body);

    let id = refused.json()["id"].as_str().unwrap().replace('-', "");
    assert!(refused.at >= Duration::from_secs(60));
    assert_eq!(u128::from_str_radix(&id[..12], 16), Ok(refused.at.as_millis()));
    assert_eq!(&id[12..13], "7");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_gives_the_id_with_which_to_send_again() {
    // The second is a success whose reply cannot be read.
    for status in [502, 201] {
        let (api, seen) = client(&[status]);
        let error = api.post("a").await.unwrap_err();
        let id: NoteId = error.generated("id").unwrap();
        assert!(error.outcome_unknown() && error.to_string().contains(id.as_str()), "{error}");
        api.post("a").id(id).await.unwrap();
        assert_eq!(seen()[0].body, seen()[1].body);
    }
}

#[tokio::test]
async fn each_item_gets_an_id_unless_the_caller_gave_it_one() {
    let (api, seen) = client(&[502]);
    let given = BTreeMap::from([("a".into(), "mine".to_owned())]);
    let error = api.forward(["a", "b", "c"]).ids(given).await.unwrap_err();
    let ids: BTreeMap<NoteId, String> = error.generated("ids").unwrap();
    assert_eq!(seen()[0].json()["ids"], json!(ids));
    assert_eq!((&*ids["a"], &ids["b"][14..15], ids.len()), ("mine", "4", 3));
    assert_ne!(ids["b"], ids["c"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_has_one_counter_wherever_it_travels() {
    let (api, _) = client(&[]);
    api.post("#a b").await.unwrap();
    for (channel, waits) in [("#a b", true), ("other", false)] {
        for wait in [
            api.post(channel).estimate(1).await,
            api.wave(channel).estimate(1).await,
            api.ring(channel).estimate(1).await,
            api.show(channel).estimate(1).await,
            api.pay(Card::new(channel)).estimate(1).await,
            api.whisper(channel).estimate(1).await,
        ] {
            assert_eq!(!wait.unwrap().is_zero(), waits, "{channel}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_joined_list_costs_a_unit_for_each_item() {
    let (api, seen) = client(&[]);
    api.look_up([1, 2, 3]).await.unwrap();
    api.look_up([4]).await.unwrap();
    assert!(seen()[1].at >= Duration::from_secs(60));
}
