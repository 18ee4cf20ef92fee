use chastify_api::models::NotificationTarget;
use chastify_api::serde_json::{self, Value, json};
use chastify_api::{ChastifyClient, ErrorKind, Operation, RetryClass, Upload};
use itd_mock::Fault;

use crate::{client, mock};

#[tokio::test(start_paused = true)]
async fn a_request_carries_the_key_and_its_own_sessions_id_and_token() {
    let mock = mock();
    let chastify = client(&mock);
    let (first, second) = (chastify.session("a/1", "token-a"), chastify.session("b", "token-b"));
    first.state().get().await.unwrap();
    second.files().upload(Upload::bytes("a.png", "picture")).await.unwrap();

    let requests = mock.requests();
    for (request, (path, token)) in
        requests.iter().zip([("a%2F1/state", "token-a"), ("b/files", "token-b")])
    {
        assert_eq!(request.uri.path(), format!("/api/extensions/sessions/{path}"));
        assert_eq!(request.headers["authorization"], "Bearer the-api-key");
        assert_eq!(request.headers["x-chastify-main-token"], token);
    }
    let shown = format!("{chastify:?} {first:?} {:?}", first.get());
    assert!(!shown.contains("the-api-key") && !shown.contains("token-a"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn without_a_key_nothing_is_sent() {
    let mock = mock();
    let chastify = ChastifyClient::builder().transport(mock.clone()).build().unwrap();
    let error = chastify.session("s", "t").get().await.unwrap_err();
    assert_eq!((error.kind(), mock.requests().len()), (ErrorKind::Unauthorized, 0));
}

#[tokio::test(start_paused = true)]
async fn bodies_have_free_parameters_and_their_defaults() {
    let mock = mock();
    let session = client(&mock).session("s", "t");
    session.action().run("add_time", 600).await.unwrap();
    session.metadata().patch(json!({ "homeActions": [] })).await.unwrap();
    session.notifications().custom("Hi", "Time is up").await.unwrap();
    session.notifications().custom("Hi", "Done").target(NotificationTarget::Both).await.unwrap();

    let body =
        |index: usize| serde_json::from_slice::<Value>(&mock.requests()[index].body).unwrap();
    assert_eq!(body(0), json!({ "name": "add_time", "params": 600 }));
    assert_eq!(body(1), json!({ "homeActions": [] }));
    assert_eq!(
        (&body(2)["target"], &body(2)["showPageOverlay"]),
        (&json!("wearer"), &json!(false))
    );
    assert_eq!(body(3)["target"], "both");
}

#[tokio::test(start_paused = true)]
async fn an_action_that_may_have_happened_is_never_repeated() {
    for fault in [Fault::stall, Fault::disconnect, || Fault::status(502)] {
        let mock = mock();
        mock.inject(fault().after_write().always()).unwrap();
        let session = client(&mock).session("s", "t");
        for result in [
            session.action().run("freeze", ()).await,
            session.device().command("all.stop").await,
            session.logs().custom("Title").await,
            session.notifications().custom("Title", "Message").await,
        ] {
            assert!(result.unwrap_err().outcome_unknown());
        }
        assert_eq!(mock.requests().len(), 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_is_repeated_after_a_fault() {
    let mock = mock();
    mock.inject(Fault::status(502)).unwrap();
    client(&mock).session("s", "t").get().await.unwrap();
    assert_eq!(mock.calls("session.get"), 2);
}

#[tokio::test(start_paused = true)]
async fn replies_may_be_wrapped_or_empty_and_keep_unknown_keys() {
    let mock = mock();
    let session = client(&mock).session("s", "t");
    let answer = |body: &'static str| mock.inject(Fault::reply(200, body)).unwrap();

    answer(r#"{"ok":true,"data":{"lockData":{"wearerLastSeenTimestamp":1778750467412,"new":1}}}"#);
    let lock = session.get().await.unwrap().lock_data.unwrap();
    assert_eq!(lock.wearer_last_seen_timestamp.unwrap().to_string(), "2026-05-14T09:21:07.412Z");
    assert_eq!(lock.unknown["new"], 1);

    answer(r#"{"file":{"id":"f","signedUrl":"https://example.com/signature"}}"#);
    let file = session.files().get("f").await.unwrap();
    assert!(file.signed_url.is_some() && !format!("{file:?}").contains("signature"));

    answer("");
    assert_eq!(session.get().await.unwrap().lock_data, None);
    answer("");
    assert_eq!(session.state().put(json!({})).await.unwrap(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn every_shape_of_error_gives_its_status_and_code() {
    for (body, code) in [
        (r#"{"ok":false,"error":{"code":"no_lock","message":"No lock"}}"#, Some("no_lock")),
        (r#"{"error":"no_lock","message":"No lock"}"#, Some("no_lock")),
        (r#"{"code":"no_lock","message":"No lock"}"#, Some("no_lock")),
        ("", None),
    ] {
        let mock = mock();
        mock.inject(Fault::reply(409, body)).unwrap();
        let error = client(&mock).session("s", "t").get().await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::Conflict, code), "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_write_may_be_answered_with_nothing() {
    let mock = mock();
    mock.inject(Fault::status(204).always()).unwrap();
    let session = client(&mock).session("s", "t");
    let replies = [
        session.state().put(json!({})).await,
        session.state().patch(json!({})).await,
        session.metadata().patch(json!({})).await,
        session.action().run("freeze", ()).await,
        session.device().command("all.stop").await,
        session.logs().custom("title").await,
        session.notifications().custom("title", "text").await,
        session.auth().token().await,
    ];
    assert!(replies.iter().all(|reply| matches!(reply, Ok(Value::Null))), "{replies:?}");
    assert_eq!(session.files().upload(Upload::bytes("a.png", "picture")).await.unwrap().id, None);

    let is_write = |it: &&Operation| it.endpoint().retry != RetryClass::Safe;
    assert_eq!(Operation::ALL.iter().filter(is_write).count(), mock.requests().len());
}
