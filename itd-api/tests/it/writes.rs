//! A write that succeeded reads as one, however little its reply says.

use itd_api::{ErrorKind, Operation, RetryClass};
use itd_codegen::blueprint::Route;
use serde_json::{Value, json};

use crate::every_operation::{args, samples};
use crate::scripted::{Answer, Server, ok};

/// What a write is made for, and no caller can go on without.
fn essentials(id: &str) -> &'static [&'static str] {
    match id {
        "auth.signUp" | "auth.forgotPassword" => &["flowToken"],
        "account.email.attach" | "account.email.startChange" => &["flowToken"],
        "auth.verifyOtp" | "auth.refresh" => &["accessToken"],
        "auth.phone.password" | "auth.phone.resetPassword" => &["accessToken"],
        "auth.phone.reverseStart" | "auth.phone.reverseStatus" => &["state"],
        "account.phone.reverseStart" | "account.phone.reverseStatus" => &["state"],
        "chats.createDirect" => &["chat_id"],
        "chats.sendMessage" | "chats.sendMessageToUser" => &["message_id"],
        "chats.upload.init" => &["uploadId"],
        "chats.upload.finalize" => &["fileId"],
        "files.uploadBannerDrawing" => &["id"],
        "subscription.resumeInternationalCheckout" => &["checkoutUrl"],
        "auth.qrStart" => &["qrId", "claimToken", "payload"],
        "auth.qrClaim" => &["status"],
        "posts.create" | "posts.repost" | "posts.comment" | "comments.reply" | "files.upload" => {
            &["id"]
        }
        "shop.orders.create" => &["number"],
        "shop.orders.pay" => &["url"],
        "shop.orders.verifyAccessCode" => &["token"],
        _ => &[],
    }
}

fn writes() -> impl Iterator<Item = (&'static Route, Value)> {
    let class = |route: &Route| Operation::from_id(&route.id).unwrap().endpoint().retry;
    samples().filter(move |(route, _)| !route.stream && class(route) != RetryClass::Safe)
}

/// The JSON pointer of each object in `value` with each of its keys.
fn keys(value: &Value, at: &str) -> Vec<(String, String)> {
    match value {
        Value::Array(items) => keys(items.first().unwrap_or(&Value::Null), &format!("{at}/0")),
        Value::Object(map) => (map.iter())
            .flat_map(|(key, value)| {
                [vec![(at.to_owned(), key.clone())], keys(value, &format!("{at}/{key}"))].concat()
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_fails_only_if_its_reply_lacks_what_it_was_made_for() {
    assert!(writes().count() > 40);
    for (route, sample) in writes() {
        for (parent, key) in keys(&sample, "") {
            let mut body = sample.clone();
            body.pointer_mut(&parent).unwrap().as_object_mut().unwrap().remove(&key);
            let server = Server::always(ok(&json!({ "data": body })));
            let failure = server.call(&route.id, &args(route)).await.err().map(|it| it.kind());
            let is_essential = parent.is_empty() && essentials(&route.id).contains(&key.as_str());
            let expected = is_essential.then_some(ErrorKind::Decode);
            assert_eq!(failure, expected, "{} without {parent}/{key}", route.id);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_success_is_a_success() {
    for (route, _) in writes().filter(|(route, _)| essentials(&route.id).is_empty()) {
        for (status, text) in [(204, ""), (200, "{}"), (200, r#"{"success":true,"data":null}"#)] {
            let server = Server::always(Answer::Text(status, text.into()));
            let result = server.call(&route.id, &args(route)).await.unwrap();
            for flag in ["success", "deleted", "restored", "hasVoted", "liked", "following"] {
                let undoes = route.id.ends_with(".unlike") || route.id.ends_with(".unfollow");
                assert_ne!(result[flag], json!(undoes), "{} {text}: {result}", route.id);
            }
        }
    }
}

async fn read(id: &str, args: Value, body: Value) -> Value {
    Server::always(ok(&body)).call(id, &args).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn what_was_sent_stands_in_and_is_named() {
    let sent = json!({ "isPrivate": true, "showLastSeen": true });
    let result = read("users.updatePrivacy", sent, json!({ "showLastSeen": false })).await;
    assert_eq!((&result["isPrivate"], &result["showLastSeen"]), (&json!(true), &json!(false)));
    assert_eq!(result["assumed"], json!(["isPrivate"]));

    let body = json!({ "liked": true, "likesCount": "many" });
    let result = read("posts.like", json!({ "postId": "p" }), body).await;
    assert_eq!(result, json!({ "liked": true, "likesCount": 0, "assumed": ["likesCount"] }));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_assumed_against_the_reply() {
    for body in [json!({ "deleted": false }), json!({ "success": false }), json!({ "error": "no" })]
    {
        assert_eq!(read("users.deactivate", json!({}), body).await, json!({ "deleted": false }));
    }
    let result =
        read("users.follow", json!({ "user": "u" }), json!({ "status": "requested" })).await;
    assert_eq!(result["following"], false);
    let body = json!({ "preferences": { "reactions": false } });
    let result = read("notifications.updateSettings", json!({ "likes": true }), body).await;
    assert_eq!(result["likes"], false);
}

#[tokio::test(start_paused = true)]
async fn a_flag_beside_the_envelope_hides_nothing_inside_it() {
    for (route, sample) in samples().filter(|(route, _)| !route.stream) {
        let bare = read(&route.id, args(route), sample.clone()).await;
        let wrapped = json!({ "success": true, "message": "ok", "data": sample });
        assert_eq!(read(&route.id, args(route), wrapped).await, bare, "{}", route.id);
    }
    let body = json!({ "success": true, "data": { "markedCount": 3 } });
    let result = read("notifications.markAllRead", json!({}), body).await;
    assert_eq!(result, json!({ "success": true, "markedCount": 3 }));
}
