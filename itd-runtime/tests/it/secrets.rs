use futures_util::StreamExt;
use itd_runtime::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const PASSWORD: &str = "head/+ \"\\%41&я🦀tail";

/// Every way in which an error can be shown.
fn shown(error: &Error) -> String {
    let body = String::from_utf8_lossy(error.body().unwrap_or_default());
    format!("{error} {error:?} {:?} {:?} {body}", error.code(), error.headers())
}

async fn error_with(secret: &str, answer: impl Fn() -> Answer + Send + Sync + 'static) -> Error {
    let mut draft = Draft::new(&CREATE);
    draft.conceal(&secret.into());
    let client = Server::new(move |_| answer()).client(defaults());
    let outcome = client.execute(draft, CallOptions::default()).await;
    outcome.and_then(|reply| reply.json::<std::collections::BTreeMap<String, u8>>()).unwrap_err()
}

fn spell(c: char, way: u8) -> String {
    let bytes = c.to_string().into_bytes();
    let units = c.encode_utf16(&mut [0; 2]).to_vec();
    match way {
        0 => bytes.iter().map(|byte| format!("%{byte:02X}")).collect(),
        1 => bytes.iter().map(|byte| format!("%25{byte:02x}")).collect(),
        2 => units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        3 => units.iter().map(|unit| format!("\\\\u{unit:04X}")).collect(),
        4 => format!("&#{};", u32::from(c)),
        5 => format!("&#x{:X};", u32::from(c)),
        6 => c.escape_default().to_string(),
        7 if c == '/' => "\\/".to_owned(),
        7 if c == ' ' => "+".to_owned(),
        7 if c == '&' => "&amp;".to_owned(),
        _ => c.to_string(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_secret_is_masked_however_each_character_is_spelt(ways in prop::array::uniform20(0..9_u8)) {
        let spelt: String = PASSWORD.chars().zip(ways).map(|(c, way)| spell(c, way)).collect();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let answer = move || status(400).body(format!("bad {spelt}!"));
        let error = runtime.block_on(error_with(PASSWORD, answer));
        prop_assert_eq!(error.message(), "bad [secret]!");
        prop_assert_eq!(error.body().unwrap(), b"bad [secret]!");
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_shows_in_no_part_of_any_kind_of_error() {
    let json = serde_json::to_string(PASSWORD).unwrap();
    let nested = serde_json::to_string(&json).unwrap();
    for (code, body) in [
        (400, format!(r#"{{"code":{json},"message":{nested},"errors":{{{json}:{json}}}}}"#)),
        (429, format!(r#"{{"code":{json},"retryAfter":9999}}"#)),
        (500, format!("{}{PASSWORD}", "x".repeat(490))),
        (200, json.clone()),
        (200, format!("{{{json}:{nested}}}")),
        (200, format!("<html>{PASSWORD}")),
    ] {
        let echo = PASSWORD.escape_default();
        let answer = move || status(code).header("x-echo", &echo).body(body.clone());
        let shown = shown(&error_with(PASSWORD, answer).await);
        assert!(shown.contains("[secret]") && !shown.contains("head/"), "{shown}");
        assert!(!shown.contains("tail"), "{shown}");
    }
    let error = error_with(PASSWORD, || fail(TransportError::lost(PASSWORD))).await;
    assert!(!shown(&error).contains("tail"));
}

#[tokio::test(start_paused = true)]
async fn masking_a_number_costs_no_other_part_of_the_error() {
    let error = error_with("123456", || status(400).body(r#"{"code":"BAD","otp":123456}"#)).await;
    assert_eq!((error.code(), shown(&error).contains("123456")), (Some("BAD"), false));
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_an_event_shows_in_neither_its_error_nor_its_debug() {
    let client = Server::new(|_| ok().body("data: \"first-token\"\n\n")).client(defaults());
    let mut events = client.open(Draft::new(&GET), CallOptions::default()).await.unwrap();
    let event = events.next().await.unwrap().unwrap();
    let shown = format!("{event:?} {}", shown(&event.json::<u8>().unwrap_err()));
    assert!(!shown.contains("first-token") && event.data.contains("first-token"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn a_callers_header_is_a_secret_only_if_its_name_says_so() {
    let server = Server::new(|_| status(400).body("russian android aaaaaa bbbbbb cc:ccc dddddd"));
    let builder = server.builder().header("x-language", "russian").header("X-Api-Key", "aaaaaa");
    let request = (builder.build().unwrap().request(Method::Get, "/x"))
        .header("x-platform", "android")
        .header("cookie", "a=bbbbbb; b=cc%3Accc")
        .header("authorization", "Basic dddddd==");
    let message = "russian android [secret] [secret] [secret] [secret]";
    assert_eq!(request.await.unwrap_err().message(), message);
}

#[tokio::test(start_paused = true)]
async fn a_short_secret_is_masked_only_where_it_stands_alone() {
    for (secret, said, masked) in [
        ("1234", "otp1234, 51234 or %221234%22", "otp[secret], 51234 or %22[secret]%22"),
        ("pass", r"password is not pass or \npass", r"password is not [secret] or \n[secret]"),
    ] {
        assert_eq!(error_with(secret, move || status(400).body(said)).await.message(), masked);
    }
}

#[tokio::test(start_paused = true)]
async fn a_complaint_about_a_token_is_not_taken_for_one() {
    let body =
        r#"{"message":"token verification failed","errors":{"token":"NOT_PROVIDED_AT_ALL"}}"#;
    let error = error_with(PASSWORD, move || status(400).body(body)).await;
    assert_eq!(error.body(), Some(body.as_bytes()));
}

#[tokio::test(start_paused = true)]
async fn a_raw_requests_secrets_are_known_by_their_names() {
    let server = Server::new(|_| status(400).body("ann aaaaaa bbbbbb 4321"));
    let body =
        serde_json::json!({ "user": { "name": "ann", "New_Password": "bbbbbb" }, "pin": 4321 });
    let request = server.client(defaults()).request(Method::Post, "/x?api_key=aaaaaa").json(&body);
    assert_eq!(request.await.unwrap_err().message(), "ann [secret] [secret] [secret]");
}
