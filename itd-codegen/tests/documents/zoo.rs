//! What the client imported from zoo.yaml sends and reads.

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use zoo_api::models::*;
use zoo_api::runtime::{Body, BoxFuture, TransportError};
use zoo_api::{Transport, ZooClient};

/// Gives one reply, and keeps the last request as a line of text.
#[derive(Clone)]
struct Server(u16, &'static str, Arc<Mutex<String>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.try_collect::<Vec<_>>().await.unwrap().concat());
            let auth = head.headers.get("authorization").map_or("-", |it| it.to_str().unwrap());
            let line = format!("{} {} {auth} {}", head.method, head.uri, body.unwrap());
            *self.2.lock().unwrap() = line.replace("%5B", "[").replace("%5D", "]").trim().into();
            let kind = if self.1.starts_with("data:") { "text/event-stream" } else { "text/plain" };
            let reply = http::Response::builder().status(self.0).header("content-type", kind);
            Ok(reply.body(self.1.to_owned().into()).unwrap())
        })
    }
}

fn zoo(status: u16, reply: &'static str) -> (ZooClient, impl Fn() -> String) {
    let server = Server(status, reply, Arc::default());
    let zoo = ZooClient::builder().transport(server.clone());
    let zoo = zoo.bearer("t").login("a", "b").url_key("k").build().unwrap();
    (zoo, move || server.2.lock().unwrap().replace("https://eu.example.com/v1", ""))
}

#[tokio::test]
async fn a_query_has_the_styles_and_values_of_the_document() {
    let (zoo, sent) = zoo(200, "[]");
    let call = zoo.animals().list_animals().sort(AnimalsListAnimalsSort::AscUpper).ids([1, 2]);
    call.born(AnimalsListAnimalsBorn::new().gt(2020)).await.unwrap();
    assert_eq!(sent(), "GET /animals?sort=ASC&ids=1,2&born[gt]=2020 Bearer t");
}

#[tokio::test]
async fn a_discriminator_picks_the_variant_and_a_new_kind_is_kept() {
    let reply = r#"[{"kind":"bird","name":"Jo"},{"kind":"cat","name":"Mo","lives":9},{"kind":"eel"}]"#;
    let animals = zoo(200, reply).0.animals().list_animals().await.unwrap();
    let known = [Animal::Bird(Bird::new("Jo")), Animal::Cat(Cat::new("Mo").lives(9))];
    assert_eq!(animals[..2], known);
    assert!(matches!(&animals[2], Animal::Unknown(json) if json["kind"] == "eel"));
}

#[tokio::test]
async fn a_variant_is_sent_with_its_discriminator() {
    let (zoo, sent) = zoo(204, "");
    zoo.animals().add_animal(Animal::Cat(Cat::new("Mo"))).await.unwrap();
    assert_eq!(sent(), r#"POST /animals Bearer t {"kind":"cat","name":"Mo"}"#);
}

#[tokio::test]
async fn each_way_to_say_null_reads_and_a_model_holds_itself() {
    let reply = r#"{"boss":{"boss":null,"phone":"1","email":null,"shift":2},"phone":null,"email":"e"}"#;
    let (zoo, sent) = zoo(200, reply);
    let keeper = zoo.keepers().get_by_id(7).await.unwrap();
    assert_eq!(sent(), "GET /keepers/7?key=k -");
    assert_eq!((keeper.phone, keeper.email.as_deref()), (None, Some("e")));
    let boss = keeper.boss.unwrap();
    assert_eq!((boss.boss, boss.shift), (None, Some(KeeperShift::Integer(2))));
}

#[tokio::test]
async fn a_form_is_nested_and_its_field_gives_way_to_the_path() {
    let (zoo, sent) = zoo(200, "saved");
    let call = zoo.keepers().post_by_id(7).body_id("x").notes([("a".into(), "b".into())].into());
    assert_eq!(call.await.unwrap(), "saved");
    assert_eq!(sent(), "POST /keepers/7 Basic YTpi id=x&notes[a]=b");
}

#[tokio::test]
async fn an_error_has_the_model_of_the_document() {
    let error = zoo(400, r#"{"reason":"shut"}"#).0.animals().list_animals().await.unwrap_err();
    assert_eq!(error.body_as::<ProblemResponse>().unwrap().reason, "shut");
}

#[tokio::test]
async fn a_reply_that_may_be_streamed_has_a_call_that_asks_for_that() {
    let (zoo, sent) = zoo(200, "data: {\"text\":\"Left\"}\n\n");
    let mut events = zoo.guide().ask_stream("Lions?").open().await.unwrap();
    assert_eq!(events.try_next().await.unwrap().unwrap().data.text, "Left");
    assert_eq!(sent(), r#"POST /guide - {"text":"Lions?","stream":true}"#);
}
