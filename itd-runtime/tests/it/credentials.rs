//! Where credentials go, and whose quota they spend.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use itd_runtime::auth::TokenSource;
use itd_runtime::table::{Credential, Endpoint};
use itd_runtime::*;

use crate::support::*;

const LOGIN: Credential = Credential::in_header("login", "authorization").prefix("Basic ");

static EITHER: Endpoint = Endpoint::new("either", Method::Get, "/either")
    .auth(&[LOGIN.optional(), Credential::bearer("token").optional()]);
static KEYED: Endpoint =
    Endpoint::new("keyed", Method::Get, "/keyed").auth(&[Credential::in_query("key", "api key")]);
static COOKIES: Endpoint = Endpoint::new("cookies", Method::Get, "/cookies").auth(&[
    Credential::in_header("a", "cookie").prefix("a="),
    Credential::in_header("b", "cookie").prefix("b="),
]);

fn jwt(subject: &str, serial: u32) -> String {
    let claims = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"{subject}"}}"#));
    format!("e30.{claims}.{serial}")
}

fn sent(server: &Server, header: &str) -> Vec<String> {
    server.seen().iter().map(|seen| seen.headers[header].to_str().unwrap().to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn of_two_alternatives_the_one_set_last_is_sent() {
    let server = Server::new(|_| ok());
    let login = TokenSource::basic("\u{feff}Aladdin", "open sesame\r\n");
    let client = server.builder().credential("login", login).build().unwrap();
    run(&client, &EITHER, 1).await;
    run(&client.for_user("token", "theirs"), &EITHER, 1).await;
    let basic = "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==";
    assert_eq!(sent(&server, "authorization"), [basic, "Bearer theirs"]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_cannot_be_sent_is_refused_before_any_request() {
    let server = Server::new(|_| ok());
    let built = server.builder().credential("login", TokenSource::basic("a:b", "c")).build();
    assert!(built.unwrap_err().message().contains("colon"));
    let error = call(&server.client(defaults()).for_user("token", " "), &GET).await.unwrap_err();
    assert_eq!((error.kind(), server.seen().len()), (ErrorKind::Unauthorized, 0));
}

#[tokio::test(start_paused = true)]
async fn a_password_that_the_server_repeats_is_masked() {
    let server = Server::new(|_| status(401).body(r#"{"message":"not open sesame"}"#));
    let login = TokenSource::basic("Aladdin", "open sesame");
    let error = call(&server.client(defaults()).for_user("login", login), &EITHER).await;
    assert_eq!(error.unwrap_err().message(), "not [secret]");
}

#[tokio::test(start_paused = true)]
async fn a_key_joins_the_query_and_shows_in_no_error() {
    let server = Server::new(|seen| match seen.index {
        0 => status(404).header("location", &seen.uri).body(format!("no {}", seen.uri)),
        _ => fail(TransportError::lost(format!("cannot reach {}", seen.uri))),
    });
    let client = server.builder().credential("key", "s3cr&t=key").build().unwrap();
    let mut draft = Draft::new(&KEYED);
    draft.query("q", "x");
    for _ in 0..2 {
        let error = client.execute(draft.clone(), CallOptions::default()).await.unwrap_err();
        let body = error.body().map(String::from_utf8_lossy);
        let shown = format!("{client:?} {error} {error:?} {:?} {body:?}", error.headers());
        assert!(shown.contains("[secret]") && !shown.contains("s3cr"), "{shown}");
    }
    assert_eq!(server.seen()[0].uri.query(), Some("q=x&api+key=s3cr%26t%3Dkey"));
    let keyless = call(&server.client(defaults()), &KEYED).await.unwrap_err();
    assert_eq!(keyless.message(), "the client has no key");
}

#[tokio::test(start_paused = true)]
async fn cookies_share_one_header() {
    let server = Server::new(|_| ok());
    let client = server.builder().credential("a", "1").credential("b", "2").build().unwrap();
    run(&client, &COOKIES, 1).await;
    assert_eq!(sent(&server, "cookie"), ["a=1; b=2"]);
}

#[tokio::test(start_paused = true)]
async fn ceilings_and_counters_follow_a_user_from_token_to_token() {
    type View = fn(&Client, &str, u32) -> Client;
    let by_subject: View = |client, user, n| client.for_user("token", jwt(user, n));
    let by_name: View =
        |client, user, n| client.with_account(user).for_user("token", format!("{user}{n}"));
    for view in [by_subject, by_name] {
        let server = Server::new(|_| ok());
        let options = defaults().ceilings(true).pacing(Pacing::Smooth);
        let client = server.builder().account("the app").rate_limit(options).build().unwrap();
        for (serial, user) in (0..).zip(["ann", "ann", "bob", "ann"]) {
            call(&view(&client, user, serial), &REPLY).await.unwrap();
        }
        let late = |path| server.times(path).iter().map(|&at| at > 20.).collect::<Vec<_>>();
        assert_eq!(late("/reply"), [false, false, false, true]);

        let mut waits = Vec::new();
        for (serial, user) in (0..).zip(["ann", "bob", "ann"]) {
            let start = server.now();
            in_room(&view(&client, user, serial), &SAY, "r").await.unwrap();
            waits.push(server.now() - start > 20.);
        }
        assert_eq!(waits, [false, false, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_calls_own_authorization_header_names_its_account() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().ceilings(true));
    for (serial, user) in (0..).zip(["ann", "bob", "cat", "ann", "ann"]) {
        let header = format!("Bearer {}", jwt(user, serial));
        let options = CallOptions::default().header("Authorization", &header);
        client.execute(Draft::new(&REPLY), options).await.unwrap();
    }
    assert_eq!(server.times("/reply"), [0., 0., 0., 0., 60.]);
}

#[tokio::test(start_paused = true)]
async fn a_token_that_only_claims_a_user_gets_none_of_their_cached_reads() {
    let server = Server::new(|_| ok());
    let client = server.builder().cache(CacheOptions::new(MINUTE)).build().unwrap();
    for serial in [1, 1, 2] {
        call(&client.for_user("token", jwt("ann", serial)), &GET).await.unwrap();
    }
    assert_eq!(server.seen().len(), 2);
}
