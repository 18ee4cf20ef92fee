use itd_runtime::*;

use crate::support::*;

fn failures() -> [fn() -> Answer; 4] {
    [
        || status(502),
        || ok().after(secs(1000)),
        || fail(TransportError::lost("reset")),
        || {
            ok().body(Body::from_stream(futures_util::stream::iter([Err(std::io::Error::other(
                "cut",
            ))])))
        },
    ]
}

#[tokio::test(start_paused = true)]
async fn a_read_is_tried_three_times_with_growing_jittered_pauses() {
    let mut firsts = Vec::new();
    for _ in 0..20 {
        let server = Server::new(|_| status(500));
        let error = call(&server.client(defaults()), &FEED).await.unwrap_err();
        assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Server, false));
        let [_, second, third] = &server.seen()[..] else { panic!("not three attempts") };
        assert!((ms(350)..=ms(651)).contains(&second.at));
        assert!((ms(700)..=ms(1301)).contains(&(third.at - second.at)));
        firsts.push(second.at);
    }
    assert!(firsts.iter().any(|&pause| pause != firsts[0]));
}

#[tokio::test(start_paused = true)]
async fn an_unsafe_write_is_never_repeated_and_says_that_its_outcome_is_unknown() {
    for failure in failures() {
        let server = Server::first(failure);
        let options = CallOptions::default().retry(RetryOptions::default().attempts(9));
        let error =
            server.client(defaults()).execute(Draft::new(&CREATE), options).await.unwrap_err();
        assert!(
            error.outcome_unknown() && error.to_string().contains("outcome is unknown"),
            "{error}"
        );
        assert_eq!((server.seen().len(), error.operation()), (1, Some("create")));
    }
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_write_is_repeated_with_the_same_key() {
    for failure in failures() {
        let server = Server::first(failure);
        let client = server.client(defaults());
        run(&client, &ORDER, 1).await;
        run(&client, &ORDER, 1).await;
        let keys: Vec<_> =
            server.seen().iter().map(|seen| seen.headers["idempotency-key"].clone()).collect();
        assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_error_or_a_long_named_wait_is_not_retried() {
    let answers: [fn() -> Answer; 2] = [|| status(404), || status(503).header("retry-after", 31)];
    for answer in answers {
        let server = Server::first(answer);
        call(&server.client(defaults()), &FEED).await.unwrap_err();
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_error_keeps_the_status_of_the_last_reply() {
    let server = Server::new(|seen| {
        if seen.index == 0 { status(503) } else { fail(TransportError::lost("reset")) }
    });
    let error = call(&server.client(defaults()), &FEED).await.unwrap_err();
    assert_eq!((error.kind(), error.status().unwrap().as_u16()), (ErrorKind::Network, 503));
}

#[tokio::test(start_paused = true)]
async fn a_credential_goes_only_where_it_is_declared() {
    let server = Server::new(|_| ok());
    let client = server.builder().credential("token", "\u{feff}from-a-file\r\n").build().unwrap();
    for endpoint in [&GET, &FEED, &STATUS] {
        call(&client, endpoint).await.unwrap();
    }
    client.request(Method::Get, "//elsewhere/x").await.unwrap();
    let seen = server.seen();
    let sent: Vec<_> = seen.iter().map(|seen| seen.headers.contains_key("authorization")).collect();
    assert_eq!(sent, [true, false, false, true]);
    assert_eq!(seen[0].headers["authorization"], "Bearer from-a-file");
    assert_eq!(seen[3].uri.authority().unwrap(), "127.0.0.1:9");
}

#[tokio::test(start_paused = true)]
async fn a_call_without_its_credential_is_not_sent() {
    let server = Server::new(|_| ok());
    let client = Client::builder(&API).transport(server.clone()).build().unwrap();
    assert_eq!(call(&client, &GET).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    client.request(Method::Get, "/open").await.unwrap();
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn text_stays_text_in_a_path_and_a_query() {
    let server = Server::new(|_| ok());
    let mut draft = Draft::new(&ROOM);
    draft.path_param("room", "a/b?c#d %2e{room}я");
    draft.query("q", "a&b=c +#");
    server.client(defaults()).execute(draft, CallOptions::default()).await.unwrap();
    let expected = "/rooms/a%2Fb%3Fc%23d%20%252e%7Broom%7D%D1%8F?q=a%26b%3Dc+%2B%23";
    assert_eq!(server.seen()[0].uri.path_and_query().unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn values_that_would_change_the_route_or_the_headers_are_refused() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults());
    let mut calls: Vec<_> = ["", " ", ".", ".."].map(|room| in_room(&client, &ROOM, room)).into();
    for path in ["x", "@elsewhere/", "/a/../b", "/a/%2E%2e/b", "/a#b", "/a b"] {
        calls.push(client.request(Method::Get, path).into_future());
    }
    calls.push(client.request(Method::Get, "/").header("x-a", "b\r\nx-c: d").into_future());
    for call in calls {
        assert_eq!(call.await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(server.seen().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_call_can_set_its_own_timeout_and_headers_and_read_the_replys() {
    let server = Server::new(|_| ok().header("x-trace", 7).after(secs(40)));
    let client = server.builder().header("x-a", "client").build().unwrap();
    let request = client.request(Method::Put, "/x?a=1").query("b", 2).json(&[1]);
    let reply = request.timeout(secs(50)).header("X-A", "call").await.unwrap();
    assert_eq!((&reply.headers()["x-trace"], &reply.body()[..]), (&7.into(), &b"{}"[..]));
    let seen = &server.seen()[0];
    assert_eq!((seen.uri.query(), &seen.body[..]), (Some("a=1&b=2"), &b"[1]"[..]));
    assert_eq!(seen.headers.get_all("x-a").iter().collect::<Vec<_>>(), ["call"]);
}

#[test]
fn wrong_urls_and_credentials_are_refused_without_showing_them() {
    let builder = || Client::builder(&API);
    for builder in [
        builder().base_url("localhost:80"),
        builder().base_url("http://user:hunter2@127.0.0.1"),
        builder().base_url("http://127.0.0.1/?key=hunter2"),
        builder().host_url("nope", "http://127.0.0.1"),
        builder().proxy("gopher://user:hunter2@127.0.0.1"),
        builder().credential("token", "hunter2\nx"),
        builder().header("x-key", "hunter2\n"),
    ] {
        let shown = format!("{builder:?}");
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(!format!("{shown} {error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_unsafe_write_that_was_certainly_not_processed_is_repeated() {
    let server = Server::first(|| fail(TransportError::unsent("refused")));
    call(&server.client(defaults()), &CREATE).await.unwrap();
    assert_eq!(server.seen().len(), 2);

    let server = Server::new(|seen| match seen.index {
        0 => fail(TransportError::unsent("refused")),
        _ => fail(TransportError::lost("reset")),
    });
    let error = call(&server.client(defaults()), &CREATE).await.unwrap_err();
    assert_eq!((error.outcome_unknown(), server.seen().len()), (true, 2));
}

#[tokio::test(start_paused = true)]
async fn a_408_or_425_is_repeated_unless_the_write_is_unsafe() {
    for code in [408, 425] {
        for (endpoint, attempts) in [(&FEED, 2), (&ORDER, 2), (&CREATE, 1)] {
            let server = Server::first(move || status(code));
            let outcome = call(&server.client(defaults()), endpoint).await;
            assert_eq!((outcome.is_ok(), server.seen().len()), (attempts == 2, attempts));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_parts_of_a_split_call_share_one_max_wait() {
    static MARK: table::Endpoint =
        table::Endpoint::new("mark", Method::Post, "/mark").split("ids", 1);
    for (max_wait, succeeds) in [(secs(15), false), (secs(25), true)] {
        // Each part waits 10 s. The time in flight is no wait.
        let server = Server::new(|seen| match seen.index % 2 {
            0 => status(429).header("retry-after", 10),
            _ => ok().after(secs(20)),
        });
        let mut draft = Draft::new(&MARK);
        draft.json(&serde_json::json!({"ids": [1, 2]}));
        let client = server.builder().max_wait(max_wait).build().unwrap();
        let kind = client.execute(draft, CallOptions::default()).await.err().map(|e| e.kind());
        assert_eq!(kind, (!succeeds).then_some(ErrorKind::RateLimited));
    }
}
