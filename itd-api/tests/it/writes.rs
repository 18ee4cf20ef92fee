//! A write that succeeded reads as one, however little its reply says.

use itd_api::{ErrorKind, Operation, RetryClass};
use itd_codegen::blueprint::Route;
use serde_json::{Value, json};

use crate::details::keys;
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
async fn what_success_proves_is_filled_in_and_nothing_else() {
    let sent = json!({ "isPrivate": true, "showLastSeen": true });
    let result = read("users.updatePrivacy", sent, json!({ "showLastSeen": false })).await;
    assert_eq!(result, json!({ "isPrivate": true, "showLastSeen": false }));

    let body = json!({ "liked": "yes", "likesCount": "many" });
    let result = read("posts.like", json!({ "postId": "p" }), body).await;
    assert_eq!(result, json!({ "liked": true, "unreadableFields": ["likesCount"] }));
}

/// Flags that success proves, or that the server sends only when they are true.
const TOLD_BY_SILENCE: &str = "liked following deleted restored success hasVoted replayed \
    reset_required is_deleted isDeleted unavailable other_user_deleted sound banned profileRequired \
    isBlockedByMe captchaRequired reverseOnly hasMore";

/// The values in `value` that are neither empty nor `null`, each with its key.
fn facts<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| facts(key, item)).collect(),
        Value::Object(map) => map.iter().flat_map(|(key, value)| facts(key, value)).collect(),
        _ if value.is_null() || value == "" => Vec::new(),
        _ => vec![(key, value)],
    }
}

#[tokio::test(start_paused = true)]
async fn no_reply_gains_a_value_that_nobody_sent_or_received() {
    for (route, sample) in samples().filter(|(route, _)| !route.stream) {
        let sent = route.sample_args.clone().into();
        let sent = facts("", &sent);
        for (parent, key) in keys(&sample, "") {
            let mut body = sample.clone();
            body.pointer_mut(&parent).unwrap().as_object_mut().unwrap().remove(&key);
            let Ok(result) = Server::always(ok(&body)).call(&route.id, &args(route)).await else {
                continue;
            };
            let count = |value| facts("", value).iter().filter(|(it, _)| *it == key).count();
            let is_sent = |(_, value): &(_, &Value)| facts("", &result).contains(&(&key, value));
            let is_known =
                TOLD_BY_SILENCE.split(' ').any(|it| it == key) || sent.iter().any(is_sent);
            assert!(count(&result) <= count(&body) || is_known, "{} {parent}/{key}", route.id);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_assumed_against_the_reply() {
    let body = json!({ "deleted": false });
    assert_eq!(read("users.deactivate", json!({}), body.clone()).await, body);
    let result =
        read("users.follow", json!({ "user": "u" }), json!({ "status": "requested" })).await;
    assert_eq!(result, json!({ "status": "requested" }));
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
