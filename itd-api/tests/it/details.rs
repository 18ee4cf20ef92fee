//! An odd detail costs that detail, and anything more reaches the caller.

use itd_api::models::{ChatEvent, ChatFeed, Me};
use itd_api::runtime::json::read_strictly;
use itd_api::{ErrorKind, Operation};
use serde_json::{Value, json};

use crate::every_operation::{args, samples};
use crate::generated::help;
use crate::scripted::{Answer, Server, ok};

/// The JSON pointer of each object in `value`, with each of its keys.
pub(crate) fn keys(value: &Value, at: &str) -> Vec<(String, String)> {
    match value {
        Value::Array(items) => keys(items.first().unwrap_or(&Value::Null), &format!("{at}/0")),
        Value::Object(map) => {
            let mut all = Vec::new();
            for (key, value) in map {
                all.push((at.to_owned(), key.clone()));
                all.extend(keys(value, &format!("{at}/{key}")));
            }
            all
        }
        _ => Vec::new(),
    }
}

/// A value that fits no type but `json`.
fn odd() -> Value {
    json!([[[true]]])
}

/// Takes every `unreadableFields` out of `value`, and gives what they named. Empty lists go too: one
/// that lost its only element is as good as none.
fn take_notes(value: &mut Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(take_notes).collect(),
        Value::Object(map) => {
            let own = map.remove("unreadableFields").or_else(|| map.remove("unreadable_fields"));
            let mut notes = own.and_then(|own| own.as_array().cloned()).unwrap_or_default();
            map.retain(|_, value| *value != json!([]));
            notes.extend(map.values_mut().flat_map(take_notes));
            notes
        }
        _ => Vec::new(),
    }
}

#[tokio::test(start_paused = true)]
async fn an_odd_value_costs_no_more_than_its_absence() {
    let mut details = 0;
    for (route, sample) in samples().filter(|(route, _)| !route.stream) {
        let read = async |body| Server::always(ok(&body)).call(&route.id, &args(route)).await;
        for (parent, key) in keys(&sample, "") {
            let label = format!("{} at {parent}/{key}", route.id);
            let mut lacking = sample.clone();
            let value = lacking.pointer_mut(&parent).unwrap().as_object_mut().unwrap().remove(&key);
            let mut spoiled = sample.clone();
            spoiled.pointer_mut(&parent).unwrap()[&key] = odd();

            let Ok(mut expected) = read(lacking).await else { continue };
            take_notes(&mut expected);
            let mut result = match read(spoiled).await {
                Ok(result) => result,
                Err(error) => {
                    // What was asked for is no detail, and nor is the need to start afresh.
                    let is_list = value.is_some_and(|value| value.is_array());
                    let is_map = help(Operation::from_id(&route.id).unwrap())
                        .unwrap()
                        .returns
                        .starts_with("map");
                    let is_substance = is_list || is_map || key == "reset_required";
                    assert!(is_substance && !parent.contains("/0"), "{label}: {error}");
                    continue;
                }
            };
            let notes = take_notes(&mut result);
            // An odd cursor or flag does not pass for the end of a list.
            if result["hasMore"] == true && expected["hasMore"] == false {
                assert_eq!(result["items"], expected["items"], "{label}");
                continue;
            }
            let is_assumed = parent.is_empty() && expected[&key].is_array();
            // Otherwise the caller has the odd value itself: as free JSON, or as an item set aside.
            // And what was sent stands in only for a value that is missing.
            if !result.to_string().contains("[true]") && !is_assumed {
                assert_eq!(result, expected, "{label}");
                details += notes.len();
            }
        }
    }
    assert!(details > 1000, "{details}");
}

fn message(id: &str, more: Value) -> Value {
    let mut message = json!({ "message_id": id, "sender_id": "u", "created_at": 1, "text": id });
    message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    message
}

fn new_messages(messages: Value) -> Value {
    json!({ "type": "new_messages", "chat_id": "c", "event_seq": 2, "messages": messages })
}

async fn feed(events: Value) -> ChatFeed {
    let itd = Server::always(ok(&json!({ "events": events }))).client();
    itd.chats().updates(1).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_message_keeps_all_but_its_odd_details_and_names_them() {
    let reactions = json!([{ "reaction": 5 }, { "reaction": { "type": "emoji" }, "count": 2 }]);
    let odd = json!({ "reply_to": ["m0"], "edited_at": "", "reactions": reactions, "new": 1 });
    let feed = feed(json!([new_messages(json!([message("m1", odd)]))])).await;

    let [ChatEvent::NewMessages(event)] = feed.events.as_slice() else { panic!("{feed:?}") };
    let [message] = event.messages.as_slice() else { panic!("{event:?}") };
    assert_eq!(message.unreadable_fields, ["edited_at", "reactions", "reply_to"]);
    assert_eq!((message.text.as_str(), message.reactions.len()), ("m1", 1));
    assert!(message.reply_to.is_none() && message.edited_at.is_none());
    assert_eq!(json!(message.unknown), json!({ "new": 1 }));
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_message_or_event_is_set_aside_and_costs_no_other() {
    let broken = message("m2", json!({ "created_at": "soon" }));
    let messages = json!([message("m1", json!({})), broken, message("m3", json!({}))]);
    let single = json!({ "type": "new_message", "chat_id": "c", "message": broken });
    let feed = feed(json!([null, new_messages(messages), single, { "type": "new_kind" }])).await;

    let [ChatEvent::NewMessages(event), ChatEvent::Other(_)] = feed.events.as_slice() else {
        panic!("{feed:?}")
    };
    assert_eq!(event.messages.len(), 2);
    let [item] = event.unreadable_items.as_slice() else { panic!("{event:?}") };
    assert_eq!((item.json_path(), item.json()), ("messages[1].created_at", &*broken.to_string()));
    let events: Vec<_> = feed.unreadable_items.iter().map(|it| (it.index(), it.json())).collect();
    assert_eq!(events, [(0, "null"), (2, &*single.to_string())]);
}

#[tokio::test(start_paused = true)]
async fn an_odd_detail_does_not_change_the_variant() {
    let user = json!({ "id": "u", "displayName": "U", "isDeleted": true, "restoreDeadline": "" });
    let me = Server::always(ok(&user)).client().users().me().await.unwrap();
    assert!(matches!(me, Me::Deleted(account) if account.unreadable_fields == ["restoreDeadline"]));
}

#[tokio::test(start_paused = true)]
async fn what_a_read_was_made_to_list_is_whole_or_an_error() {
    let users = json!({ "users": [{ "id": "u", "displayName": "U" }, { "id": 5 }] });
    let error = Server::always(ok(&users)).client().search().all("u").await.unwrap_err();
    assert_eq!(error.json_path(), Some("users[1].id"));
}

#[tokio::test(start_paused = true)]
async fn an_odd_detail_does_not_lift_the_limit_on_nesting() {
    let post =
        r#"{"editedAt":"","id":"p","createdAt":1,"author":{"displayName":""},"originalPost":"#;
    let text = format!("{}null{}", post.repeat(20_000), "}".repeat(20_000));
    let itd = Server::always(Answer::Text(200, text)).client();
    assert_eq!(itd.posts().get("p").await.unwrap_err().kind(), ErrorKind::Decode);
}

#[test]
fn an_argument_loses_no_detail_though_replies_hold_its_model_too() {
    let args = r#"{"content":"","spans":[{"type":"link","offset":0,"length":1,"url":5}]}"#;
    let misfit = read_strictly(args, std::marker::PhantomData::<itd_api::posts::Create>);
    assert_eq!(misfit.unwrap_err().path(), "spans[0].url");
    assert!(serde_json::from_str::<itd_api::posts::Create>(args).is_err());
}
