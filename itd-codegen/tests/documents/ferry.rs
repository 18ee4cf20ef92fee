//! What the client imported from ferry.yaml sends and reads.

use std::sync::{Arc, Mutex};

use ferry_api::models::*;
use ferry_api::runtime::{Body, BoxFuture, TransportError};
use ferry_api::{Decimal, ErrorKind, FerryClient, Patch, Transport};
use futures_util::TryStreamExt;
use serde_json::json;

/// Gives one reply, and keeps the last request as a line of text.
#[derive(Clone)]
struct Server(u16, String, Arc<Mutex<String>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.try_collect::<Vec<_>>().await.unwrap().concat());
            let decks = head.headers.get("x-decks").map_or("", |it| it.to_str().unwrap());
            let line = format!("{} {decks}{}", head.uri.path(), body.unwrap());
            *self.2.lock().unwrap() = line.trim().into();
            let kind = if self.1.starts_with("data:") { "text/event-stream" } else { "text/plain" };
            let reply = http::Response::builder().status(self.0).header("content-type", kind);
            Ok(reply.body(self.1.clone().into()).unwrap())
        })
    }
}

fn ferry(status: u16, reply: &str) -> (FerryClient, impl Fn() -> String + use<>) {
    let server = Server(status, reply.to_owned(), Arc::default());
    let ferry = FerryClient::builder().transport(server.clone()).office("t").build().unwrap();
    (ferry, move || server.2.lock().unwrap().replacen("/v2", "", 1))
}

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[tokio::test]
async fn a_list_in_a_path_or_a_header_is_joined_by_commas() {
    let (ferry, sent) = ferry(200, r#"[{"number":"1","taken":true}]"#);
    let berths = ferry.berths().get(["1", "a,b/c"]).x_decks([2, 3]).await.unwrap();
    assert_eq!(sent(), "/berths/1,a%2Cb%2Fc 2,3");
    assert_eq!((berths[0].number.as_str(), berths[0].taken), ("1", Some(true)));

    let error = ferry.berths().get(Vec::<String>::new()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_ticket_keeps_every_digit_and_goes_back_without_its_read_only_keys() {
    let reply = concat!(
        r#"{"id":18446744073709551615,"fare":12345678901234567890.10,"#,
        r#""expires":"9999-12-31T23:59:59.9999999Z","tariff":"1.10","#,
        r#""extras":[{"kind":"dinner","price":0.100000000000000000001,"voucher":"v"}]}"#
    );
    let (ferry, sent) = ferry(201, reply);
    let ticket = ferry.tickets().issue(Ticket::new(decimal("0"))).await.unwrap();
    assert_eq!((ticket.id, &ticket.tariff), (Some(u64::MAX), &Some(TicketTariff::N110)));
    assert_eq!(serde_json::to_string(&ticket).unwrap(), reply);

    ferry.tickets().issue(ticket).await.unwrap();
    let own = reply.replace(r#""id":18446744073709551615,"#, "").replace(r#","voucher":"v""#, "");
    assert_eq!(sent(), format!("/tickets {own}"));
}

#[tokio::test]
async fn a_double_is_read_to_its_last_digit() {
    for n in 1..=200 {
        let knots = f64::from(n).sqrt() * 37.0;
        let (ferry, _) = ferry(201, &format!(r#"{{"fare":1,"knots":{knots:?}}}"#));
        let ticket = ferry.tickets().issue(Ticket::new(decimal("0"))).await.unwrap();
        assert_eq!(ticket.knots, Some(knots));
    }
}

#[tokio::test]
async fn a_form_does_not_round_a_decimal() {
    let (ferry, sent) = ferry(204, "");
    ferry.tickets().refund(decimal("12345678901234567890.10")).await.unwrap();
    assert_eq!(sent(), "/refunds sum=12345678901234567890.10");
}

#[test]
fn only_a_listed_tag_gives_a_listed_variant() {
    let extra = |kind| serde_json::from_value(json!({ "kind": kind, "price": 1 })).unwrap();
    assert!(matches!(extra("lunch"), Extra::Lunch(_)));
    assert!(matches!(extra("dinner"), Extra::Dinner(_)));
    assert!(matches!(extra("tea"), Extra::Unknown(_)));
}

#[test]
fn a_base_is_read_as_the_subtype_that_its_tag_names() {
    let cargo = |class| json!({ "class": class, "tonnes": 9, "axles": 3, "fluid": "milk" });
    let cargo = |class| serde_json::from_value(cargo(class)).unwrap();
    assert!(matches!(cargo("lorry"), Cargo::Lorry(lorry) if lorry.axles == 3));
    assert!(matches!(cargo("Tanker"), Cargo::Tanker(tanker) if tanker.fluid.is_some()));
    assert!(matches!(cargo("Pallet"), Cargo::Pallet(Pallet { tonnes: 9, .. })));
    assert!(matches!(cargo("Cargo"), Cargo::Cargo(CargoBase { tonnes: 9, .. })));
    assert!(matches!(cargo("yacht"), Cargo::Unknown(_)));
}

#[tokio::test]
async fn variants_with_no_fields_of_their_own_stay_apart() {
    let ramp = |reply| ferry(200, reply).0.ramp().get();
    assert!(matches!(ramp(r#"{"state":"down"}"#).await.unwrap(), Ramp::Down(Lowered { .. })));
    assert!(matches!(ramp(r#"{"state":"up"}"#).await.unwrap(), Ramp::Up(Raised { .. })));
}

#[tokio::test]
async fn an_optional_body_can_be_given_cleared_or_left_out() {
    let (ferry, sent) = ferry(204, "");
    ferry.speed().limit(12).await.unwrap();
    assert_eq!(sent(), "/speed 12");
    ferry.speed().limit(Patch::Null).await.unwrap();
    assert_eq!(sent(), "/speed null");
    ferry.speed().limit(Patch::Absent).await.unwrap();
    assert_eq!(sent(), "/speed");
}

#[tokio::test]
async fn a_ticket_for_a_file_does_not_pass_for_the_file() {
    let file = ferry(200, "%PDF").0.log().export().await.unwrap();
    assert_eq!(file.bytes(100).await.unwrap(), "%PDF");

    let error = ferry(202, r#"{"job":"j1"}"#).0.log().export().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotReady);
    assert_eq!(error.body_as::<Job>().unwrap().job, "j1");
}

#[tokio::test]
async fn a_stream_sets_the_flag_in_a_named_body_and_needs_its_end_marker() {
    for (reply, is_whole) in
        [("data: {\"job\":\"j\"}\n\ndata: [DONE]\n\n", true), ("data: {\"job\":\"j\"}\n\n", false)]
    {
        let (ferry, sent) = ferry(200, reply);
        let search = Search::new().port("Kiel").stream(false);
        let mut events = ferry.sailings().search_stream(search).await.unwrap();
        assert_eq!(sent(), r#"/sailings/search {"port":"Kiel","stream":true}"#);
        assert_eq!(events.try_next().await.unwrap().unwrap().data.job, "j");
        assert_eq!(matches!(events.try_next().await, Ok(None)), is_whole);
    }
}
