//! The forms in which the server's values are known or said to arrive, and how ours are sent.

use futures_util::StreamExt;
use itd_api::models::{
    ChatReaction, CreatePollInput, CreatePollOption, LastSeen, Me, PostId, QrLoginStatus,
    ShopDeliveryDestination, ShopOrderItemInput, SpanType, UserId, UserRef,
};
use itd_api::{ErrorKind, ItdClient};
use serde_json::{Value, json};

use crate::generated::help;
use crate::scripted::{Answer, Server, ok};

const TIME: &str = "2026-05-14T09:21:07Z";

fn answering(body: Value) -> ItdClient {
    Server::always(ok(&body)).client()
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// The least that any projection of a user has, and `more`.
fn user(more: Value) -> Value {
    with(json!({ "id": "u", "username": null, "displayName": "U", "avatar": null }), more)
}

fn post(more: Value) -> Value {
    with(json!({ "id": "p", "author": user(json!({})), "createdAt": TIME }), more)
}

fn poll(option: Value) -> Value {
    let option = with(json!({ "id": "o", "text": "Yes", "position": 0 }), option);
    json!({ "id": "q", "postId": "p", "question": "?", "options": [option], "totalVotes": 3 })
}

fn notification(more: Value) -> Value {
    with(json!({ "id": "n", "type": "like", "createdAt": TIME }), more)
}

/// What the result of `id` holds at `pointer` when the server answers with `body`.
async fn read(id: &str, body: &Value, pointer: &str) -> Value {
    let arguments = help(itd_api::Operation::from_id(id).unwrap()).unwrap().arguments;
    let required = arguments.iter().filter(|argument| argument.required);
    let args = required.map(|a| (a.name, if a.text { json!("x") } else { json!([]) })).collect();
    let result = Server::always(ok(body)).call(id, &args).await.unwrap();
    result.pointer(pointer).cloned().unwrap_or_else(|| panic!("{id}: no {pointer} in {result}"))
}

#[tokio::test(start_paused = true)]
async fn other_spellings_are_read() {
    let users = json!([user(json!({}))]);
    let session = json!({ "id": "s", "createdAt": TIME, "lastUsedAt": TIME, "expiresAt": TIME });
    let status = json!({ "status": "none", "isVerified": true, "request": null });
    let grouped = json!({ "isRead": true, "entityPreview": "Hi", "actors": users, "count": 3 });
    let nested = json!([{ "payload": notification(grouped.clone()) }]);
    #[rustfmt::skip]
    let cases = [
        ("auth.signIn", json!({ "token": "t" }), "/accessToken", json!("t")),
        ("auth.verifyOtp", json!({ "token": "t" }), "", json!("t")),
        ("auth.refresh", json!({ "token": "t" }), "", json!("t")),
        ("auth.sessions", json!({ "sessions": [with(session, json!({ "osVersion": 14 }))] }), "/0/osVersion", json!(14)),
        ("users.get", user(json!({ "isVerified": true })), "/verified", json!(true)),
        ("users.followers", json!({ "data": { "followers": users } }), "/items/0/id", json!("u")),
        ("users.following", json!({ "data": { "following": users } }), "/items/0/id", json!("u")),
        ("users.blocked", json!({ "data": { "blocked": users } }), "/items/0/id", json!("u")),
        ("users.getPrivacy", json!({ "wallClosed": true }), "/wallClosed", json!(true)),
        ("hashtags.trending", json!([{ "id": "h", "name": "moss" }]), "/0/name", json!("moss")),
        ("posts.get", post(json!({ "notebook": { "colour": "red" } })), "/id", json!("p")),
        ("posts.vote", poll(json!({ "voteCount": 3 })), "/options/0/votesCount", json!(3)),
        ("posts.vote", poll(json!({ "votes": 3 })), "/options/0/votesCount", json!(3)),
        ("posts.comment", post(json!({ "editedAt": TIME, "postId": "q", "isOwner": true })), "/postId", json!("q")),
        ("posts.comments", json!({ "comments": [], "pagination": { "hasMore": true } }), "/hasMore", json!(true)),
        ("notifications.list", json!([notification(grouped)]), "/items/0/read", json!(true)),
        ("notifications.list", nested.clone(), "/items/0/preview", json!("Hi")),
        ("notifications.list", nested, "/items/0/actors/0/id", json!("u")),
        ("notifications.markRead", json!({ "marked": 1 }), "/markedCount", json!(1)),
        ("notifications.markReadBatch", json!({ "success": true, "count": 2 }), "/markedCount", json!(2)),
        ("notifications.getSettings", json!({ "webEnabled": false }), "/enabled", json!(false)),
        ("notifications.getSettings", json!({ "soundEnabled": false }), "/sound", json!(false)),
        ("notifications.getSettings", json!({ "replies": false }), "/comments", json!(false)),
        ("notifications.getSettings", json!({ "preferences": { "follows": false } }), "/follows", json!(false)),
        ("notifications.getSettings", json!({ "preferences": { "reactions": false } }), "/likes", json!(false)),
        ("subscription.status", json!({ "isActive": true }), "/active", json!(true)),
        ("subscription.methods", json!([{ "id": "m", "last4": "0731" }]), "/0/cardLast4", json!("0731")),
        ("subscription.methods", json!([{ "id": "m", "lastFour": "0731" }]), "/0/cardLast4", json!("0731")),
        ("verification.status", status, "/isVerified", json!(true)),
        ("platform.announcements", json!({}), "", json!([])),
        ("platform.portal", json!({ "active": false }), "/active", json!(false)),
        ("search.all", json!({ "data": {} }), "/users", json!([])),
        ("shop.orders.get", json!(null), "", json!(null)),
    ];
    for (id, body, pointer, expected) in cases {
        assert_eq!(read(id, &body, pointer).await, expected, "{id} {body}");
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_spellings_in_one_body_the_usual_one_wins_in_any_order() {
    for text in [r#"{"likes":false,"reactions":true}"#, r#"{"reactions":true,"likes":false}"#] {
        let itd = Server::always(Answer::Text(200, text.into())).client();
        assert_eq!(itd.notifications().get_settings().await.unwrap().likes, Some(false), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_value_may_have_a_key_called_data() {
    let body = json!({ "data": { "promotion": 1 }, "confirmationUrl": "https://pay.example.com" });
    assert!(answering(body).subscription().pay().await.unwrap().confirmation_url.is_some());
}

#[tokio::test(start_paused = true)]
async fn an_empty_reply_will_do_only_where_no_field_is_needed() {
    let itd = Server::always(Answer::Text(204, String::new())).client();
    assert_eq!(itd.notifications().mark_all_read().await.unwrap().marked_count, None);
    assert_eq!(itd.posts().create("text").await.unwrap_err().kind(), ErrorKind::Decode);
    assert_eq!(itd.notifications().count().await.unwrap_err().json_path(), Some("count"));
}

#[tokio::test(start_paused = true)]
async fn an_absent_or_null_text_or_list_is_empty_and_a_flag_or_counter_unknown() {
    let nulls = json!({ "content": null, "spans": null, "isLiked": null, "likesCount": null });
    for body in [post(json!({})), post(nulls)] {
        let post = answering(body).posts().get("p").await.unwrap();
        assert!(post.content.is_empty() && post.spans.is_empty());
        assert_eq!((post.is_liked, post.likes_count), (None, None));
    }
}

#[tokio::test(start_paused = true)]
async fn every_projection_of_a_profile_decodes() {
    let hidden = json!({ "isPrivate": true, "followersCount": null, "wallAccess": null });
    for more in [
        json!({ "bio": null, "wallAccess": "mutual", "createdAt": TIME, "lastSeen": null }),
        json!({ "isPrivate": true, "followersCount": 3 }),
        with(hidden, json!({ "isBlockedByThem": true })),
        json!({ "isBlockedByMe": true, "online": false, "lastSeen": { "unit": "recently" } }),
    ] {
        assert_eq!(answering(user(more)).users().get("u").await.unwrap().id.as_str(), "u");
    }
    let profile = answering(user(json!({ "lastSeen": TIME }))).users().get("u").await.unwrap();
    assert_eq!(profile.last_seen, Some(LastSeen::At(TIME.parse().unwrap())));
}

#[tokio::test(start_paused = true)]
async fn every_state_of_an_account_decodes() {
    for (more, key) in [
        (json!({ "banned": true, "message": "No" }), "/banned"),
        (json!({ "profileRequired": true, "userId": "u", "roles": ["user"] }), "/profileRequired"),
        (json!({ "deleted": true, "canRestore": true, "restoreDeadline": null }), "/deleted"),
    ] {
        let body = with(json!({ "authenticated": true, "user": null }), more);
        assert_eq!(read("auth.check", &body, key).await, true);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_account_is_told_from_a_profile_by_its_flag() {
    let me = async |more| answering(user(more)).users().me().await;
    assert!(matches!(me(json!({ "isDeleted": true })).await, Ok(Me::Deleted(_))));
    assert!(matches!(me(json!({ "isDeleted": false })).await, Ok(Me::Profile(_))));
    let error = me(json!({ "displayName": 5 })).await.unwrap_err();
    assert!(error.to_string().contains("displayName"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn reposts_nest_and_endless_nesting_is_an_error() {
    let nested =
        |depth| (0..depth).fold(json!(null), |inner, _| post(json!({ "originalPost": inner })));
    let mut post = answering(nested(20)).posts().get("p").await.unwrap();
    for _ in 1..20 {
        post = *post.original_post.unwrap();
    }
    assert_eq!(post.original_post, None);

    let text = r#"{"data":"#.to_owned() + &r#"{"originalPost":"#.repeat(100_000);
    let error =
        Server::always(Answer::Text(200, text)).client().posts().get("p").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);
}

#[tokio::test(start_paused = true)]
async fn a_time_field_takes_every_spelling() {
    for spelling in [
        json!("2026-05-14T09:21:07.000Z"),
        json!("2026-05-14 12:21:07.00000+03"),
        json!("2026-05-14 09:21:07+00"),
        json!("2026-05-14 09:21:07"),
        json!(1_778_750_467_000_u64),
    ] {
        let body = post(json!({ "createdAt": spelling }));
        assert_eq!(read("posts.get", &body, "/createdAt").await, TIME);
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_was_read_in_part_is_not_sent_until_the_caller_says_so() {
    let mut reaction = ChatReaction::new("emoji").emoji("x");
    reaction.unreadable_fields.push("title".to_owned());
    assert_eq!(json!(reaction), json!({ "type": "emoji", "emoji": "x" }));

    let server = Server::always(ok(&json!({})));
    let itd = server.client();
    let error = itd.chats().set_reactions("c", "m", [reaction.clone()], "1").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("clear its `unreadable_fields`"), "{error}");
    assert!(server.seen().is_empty());

    reaction.unreadable_fields.clear();
    let _reply = itd.chats().set_reactions("c", "m", [reaction], "1").await;
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn whole_numbers_stay_whole() {
    for price in [json!(173), json!(99.5)] {
        assert_eq!(read("subscription.status", &json!({ "price": price }), "/price").await, price);
    }
}

#[test]
fn enums_keep_their_text_and_ids_convert_only_as_declared() {
    assert_eq!(SpanType::from("text_link"), SpanType::TextLink);
    assert_eq!(SpanType::from("sparkle").to_string(), "sparkle");
    assert_eq!(UserRef::from(&UserId::from("u")).as_str(), "u");
    assert_eq!(json!(PostId::from("p")), "p");
}

#[tokio::test(start_paused = true)]
async fn absent_null_and_a_value_are_sent_apart() {
    let server = Server::always(Answer::Text(404, String::new()));
    let itd = server.client();
    let _ = itd.users().update_me().await;
    let _ = itd.users().update_me().clear_banner_id().await;
    let _ = itd.users().update_me().banner_id("f").clear_bio().await;
    for args in [json!({}), json!({ "bannerId": null }), json!({ "bio": null, "bannerId": "f" })] {
        let _ = server.call("users.updateMe", &args).await;
    }
    let bodies: Vec<_> = server.seen().into_iter().map(|seen| seen.body).collect();
    let expected = ["{}", r#"{"bannerId":null}"#, r#"{"bio":null,"bannerId":"f"}"#];
    assert_eq!(
        bodies,
        [expected, expected].concat().iter().map(|b| b.as_bytes()).collect::<Vec<_>>()
    );
}

#[tokio::test(start_paused = true)]
async fn models_that_are_sent_carry_their_defaults_and_nulls() {
    let server = Server::always(Answer::Text(404, String::new()));
    let itd = server.client();
    let poll = CreatePollInput::new("Tea?", [CreatePollOption::new("Yes")]);
    let _ = itd.posts().create("").poll(poll).await;
    let item = ShopOrderItemInput::new("cap", 1).size("M");
    let _ = itd.shop().delivery().calculate([item], ShopDeliveryDestination::new(7, "RU")).await;

    let body = |index: usize| serde_json::from_slice::<Value>(&server.seen()[index].body).unwrap();
    let poll =
        json!({ "question": "Tea?", "options": [{ "text": "Yes" }], "multipleChoice": false });
    assert_eq!(body(0), json!({ "content": "", "poll": poll }));
    assert_eq!(
        body(1)["items"],
        json!([{ "productId": "cap", "size": "M", "color": null, "qty": 1 }])
    );
}

#[test]
fn a_mistyped_argument_is_refused_at_any_depth() {
    let parse = serde_json::from_value::<itd_api::posts::Create>;
    assert!(parse(json!({ "content": "", "attachmentIDs": [] })).is_err());
    let poll = json!({ "question": "?", "options": [], "multiple": true });
    assert!(parse(json!({ "content": "", "poll": poll })).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_call_can_keep_its_reply_and_carry_options() {
    let server = Server::always(Answer::Text(201, r#"{"count":3,"new":1}"#.into()));
    let itd = server.client();
    let call = itd.notifications().count().header("x-trace", "7");
    let (count, reply) = call.rate_limit_bucket(itd_api::Bucket::Default).reply().await.unwrap();
    assert_eq!((count, reply.status().as_u16()), (3, 201));
    assert_eq!(reply.json::<Value>().unwrap()["new"], 1);
    assert_eq!(server.seen()[0].headers["x-trace"], "7");
    assert_eq!(itd.rate_limit_state()[0].bucket, "default");
}

#[tokio::test(start_paused = true)]
async fn an_event_that_does_not_decode_does_not_end_its_stream() {
    let text = "data: {\"status\":5}\n\nid: 2\ndata: {\"status\":\"scanned\"}\n\n";
    let itd = Server::always(Answer::Text(200, text.into())).client();
    let mut events = itd.auth().qr_stream("q", "claim").await.unwrap();
    assert_eq!(events.next().await.unwrap().unwrap_err().json_path(), Some("status"));
    let event = events.next().await.unwrap().unwrap();
    assert_eq!((event.id.as_deref(), event.data.status), (Some("2"), QrLoginStatus::Scanned));
    assert!(events.next().await.is_none());
}
