//! Tokens that renew, by a hook or by OAuth 2.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use itd_runtime::auth::{OAuth2, Token, TokenSource};
use itd_runtime::limiter::{Bucket, Host, Limits};
use itd_runtime::table::{Api, Credential, Endpoint, TokenService};
use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

static SERVICES: LazyLock<Api> = LazyLock::new(|| {
    let limits = Limits::new("test")
        .host(Host::new("api", "http://127.0.0.1:9/v2"))
        .host(Host::new("apart.token", "http://127.0.0.2:9"))
        .bucket(Bucket::new("default", 100));
    Api::new(limits).token_services(TOKEN_SERVICES)
});
const TOKEN_SERVICES: &[TokenService] = &[
    TokenService::new("token", Endpoint::new("token.token", Method::Post, "/../token"))
        .scopes(&["read", "write"]),
    TokenService::new(
        "apart",
        Endpoint::new("apart.token", Method::Post, "/token").host("apart.token"),
    )
    .has_own_host(true)
    .secret_in_body(true),
];
static APART: Endpoint =
    Endpoint::new("apart", Method::Get, "/get").auth(&[Credential::bearer("apart")]);

/// Issues `t1`, `t2` and so on, each in a second and for ten minutes, and counts them.
fn hook() -> (TokenSource, Arc<AtomicU32>) {
    let runs = Arc::new(AtomicU32::new(0));
    let count = runs.clone();
    let source = TokenSource::renewing(move || {
        let serial = count.fetch_add(1, Relaxed) + 1;
        async move {
            sleep(secs(1)).await;
            Ok(Token::new(format!("t{serial}")).expires_in(secs(600)))
        }
    });
    (source, runs)
}

fn tokens(server: &Server) -> Vec<String> {
    let calls = server.seen().into_iter().filter(|seen| seen.path() != "/token");
    calls.map(|seen| seen.headers["authorization"].to_str().unwrap()[7..].to_owned()).collect()
}

/// Answers the request numbered `n` for a token with `access-n` and `refresh-n`.
fn issuer() -> Server {
    Server::new(|seen| match (seen.path(), seen.index) {
        ("/token", n) => status(200).after(secs(1)).body(format!(
            r#"{{"access_token":"access-{n}","refresh_token":"refresh-{n}","expires_in":"600"}}"#
        )),
        _ => ok(),
    })
}

fn client_of(server: &Server, name: &'static str, grant: OAuth2) -> Client {
    let builder = Client::builder(&SERVICES).base_url("http://127.0.0.3:9/site/v2");
    builder.transport(server.clone()).credential(name, grant).build().unwrap()
}

fn forms(server: &Server) -> Vec<String> {
    let asked = server.seen().into_iter().filter(|seen| seen.path().ends_with("/token"));
    asked.map(|seen| String::from_utf8(seen.body).unwrap()).collect()
}

/// A client with a refresh token, whose first `failures` saves fail, and all that it tried to save.
fn refreshing(server: &Server, failures: usize) -> (Client, impl Fn() -> Vec<String> + use<>) {
    let saved = Arc::new(Mutex::new(Vec::new()));
    let log = saved.clone();
    let grant = OAuth2::refresh_token("app", "refresh-given", move |token| {
        let mut log = log.lock().unwrap();
        log.push(token.expose().to_owned());
        std::future::ready(if log.len() > failures { Ok(()) } else { Err("disk full".into()) })
    });
    let client = Client::builder(&SERVICES).transport(server.clone()).credential("token", grant);
    (client.build().unwrap(), move || saved.lock().unwrap().clone())
}

#[tokio::test(start_paused = true)]
async fn one_renewal_serves_all_callers_and_comes_before_the_end() {
    let (server, (source, runs)) = (Server::new(|_| ok()), hook());
    let client = server.client(defaults());
    for pause in [0, 500, 50] {
        sleep(secs(pause)).await;
        let views = [(); 2].map(|()| client.for_user("token", source.clone()));
        let calls = [start(&views[0], &GET, 1).await, start(&views[1], &GET, 1).await];
        finish(calls.into_iter().flatten().collect()).await;
    }
    assert_eq!(tokens(&server), ["t1", "t1", "t1", "t1", "t2", "t2"]);
    assert_eq!(runs.load(Relaxed), 2);
}

#[tokio::test(start_paused = true)]
async fn many_401s_bring_one_renewal_and_each_call_is_repeated() {
    let server = Server::new(|seen| match seen.headers["authorization"] == "Bearer t1" {
        // Some come back during the renewal, and some after it.
        true => status(401).after(ms(100 + 700 * seen.index as u64)),
        false => ok(),
    });
    let (source, runs) = hook();
    run(&server.client(defaults().pacing(Pacing::Off)).for_user("token", source), &GET, 4).await;
    assert_eq!((runs.load(Relaxed), server.seen().len()), (2, 8));
}

#[tokio::test(start_paused = true)]
async fn a_route_that_always_answers_401_does_not_burn_tokens() {
    let (server, (source, runs)) = (Server::new(|_| status(401)), hook());
    let client = server.client(defaults()).for_user("token", source);
    for _ in 0..20 {
        assert_eq!(call(&client, &GET).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    }
    assert_eq!(runs.load(Relaxed), 3);
}

#[tokio::test(start_paused = true)]
async fn such_a_route_neither_gains_by_the_success_of_others_nor_keeps_them_from_renewing() {
    let oldest_good = Arc::new(AtomicU32::new(1));
    let oldest = oldest_good.clone();
    let server = Server::new(move |seen| {
        let serial: u32 = seen.headers["authorization"].to_str().unwrap()[8..].parse().unwrap();
        if seen.path() == "/never" || serial < oldest.load(Relaxed) { status(401) } else { ok() }
    });
    static NEVER: Endpoint =
        Endpoint::new("never", Method::Get, "/never").auth(&[Credential::bearer("token")]);
    let (source, runs) = hook();
    let client = server.client(defaults().ceilings(false)).for_user("token", source);
    for _ in 0..10 {
        call(&client, &NEVER).await.unwrap_err();
        call(&client, &GET).await.unwrap();
    }
    assert_eq!(runs.load(Relaxed), 3);
    oldest_good.store(4, Relaxed);
    call(&client, &GET).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_token_ends_in_the_queue_leaves_with_the_next_under_the_same_ceiling() {
    static LIMITED: Endpoint = REPLY.auth(&[Credential::bearer("token")]);
    let (server, (source, _)) = (Server::new(|_| ok()), hook());
    run(&server.client(defaults().ceilings(true)).for_user("token", source), &LIMITED, 4).await;
    assert_eq!(tokens(&server), ["t1", "t1", "t1", "t2"]);
    assert!(server.now() > 3600.);
}

#[tokio::test(start_paused = true)]
async fn a_failing_hook_spares_a_good_token_and_is_not_run_for_every_call() {
    let (server, runs) = (Server::new(|_| ok()), Arc::new(AtomicU32::new(0)));
    let count = runs.clone();
    let source = Token::new("old").expires_in(secs(600)).renewed_by(move || {
        assert!(count.fetch_add(1, Relaxed) == 0, "a hook may even panic");
        async { Err("the vault is sealed".into()) }
    });
    let client = server.client(defaults()).for_user("token", source);
    for (pause, works) in [(550, true), (50, false)] {
        sleep(secs(pause)).await;
        for _ in 0..5 {
            assert_eq!(call(&client, &GET).await.is_ok(), works);
        }
    }
    assert_eq!((runs.load(Relaxed), server.seen().len()), (2, 5));
}

#[tokio::test(start_paused = true)]
async fn client_credentials_are_traded_once_through_the_limiter_beside_the_base_url() {
    let server = Server::new(|_| status(200).body(r#"{"access_token":"access"}"#));
    let client = client_of(&server, "token", OAuth2::client_credentials("my app", "p:ss"));
    run(&client, &GET, 3).await;
    let asked = &server.seen()[0];
    assert_eq!(asked.uri, "http://127.0.0.3:9/site/token");
    assert_eq!(asked.headers["authorization"], "Basic bXkrYXBwOnAlM0Fzcw==");
    assert_eq!(asked.headers["content-type"], "application/x-www-form-urlencoded");
    assert_eq!(forms(&server), ["grant_type=client_credentials&scope=read+write"]);
    assert_eq!(client.quota().await[0].available, 100 - 4);
}

#[tokio::test(start_paused = true)]
async fn a_service_of_another_party_stays_where_it_is() {
    let server = issuer();
    run(&client_of(&server, "apart", OAuth2::client_credentials("id", "s")), &APART, 1).await;
    assert_eq!(server.seen()[0].uri, "http://127.0.0.2:9/token");
    assert_eq!(forms(&server), ["grant_type=client_credentials&client_id=id&client_secret=s"]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_told_in_the_services_words_without_the_secret() {
    for code in [200, 400, 401] {
        let body = r#"{"error":"invalid_client","error_description":"not hunter22"}"#;
        let server = Server::new(move |_| status(code).body(body));
        let client = client_of(&server, "token", OAuth2::client_credentials("id", "hunter22"));
        let error = call(&client, &GET).await.unwrap_err();
        let expected = format!("token.token: not [secret] ({code} invalid_client)");
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Unauthorized, expected));
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn each_refresh_spends_the_token_that_the_last_one_saved() {
    let server = issuer();
    let (client, saved) = refreshing(&server, 0);
    for _ in 0..2 {
        run(&client, &GET, 1).await;
        sleep(secs(600)).await;
    }
    let form = |token| format!("grant_type=refresh_token&refresh_token={token}&client_id=app");
    assert_eq!(forms(&server), [form("refresh-given"), form("refresh-0")]);
    assert_eq!(saved(), ["refresh-0", "refresh-2"]);
}

#[tokio::test(start_paused = true)]
async fn closing_waits_for_a_refresh_whose_caller_has_left() {
    let server = issuer();
    let (client, saved) = refreshing(&server, 0);
    start(&client, &GET, 1).await[0].abort();
    client.close().await;
    assert_eq!(saved(), ["refresh-0"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_save_is_reported_and_repeated_without_another_refresh() {
    let server = issuer();
    let (client, saved) = refreshing(&server, 1);
    assert_eq!(call(&client, &GET).await.unwrap_err().kind(), ErrorKind::Storage);
    sleep(secs(1)).await;
    run(&client, &GET, 1).await;
    assert_eq!(saved(), ["refresh-0", "refresh-0"]);
    assert_eq!((forms(&server).len(), tokens(&server)), (1, vec!["access-0".to_owned()]));
}
