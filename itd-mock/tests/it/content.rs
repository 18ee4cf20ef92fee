//! Posts, comments, notifications and orders.

use std::collections::HashSet;

use itd_mock::{Error, ItdMock};
use serde_json::{Value, json};

use crate::wire::unlimited;

#[tokio::test(start_paused = true)]
async fn paging_gives_each_post_once_while_others_come_and_go() {
    let (mock, wire) = unlimited();
    mock.demo().post("the first page's last, and deleted before the second").unwrap();
    let first = wire.call("GET /api/posts?limit=1").await;
    let mut cursor = first.text("/data/pagination/nextCursor").to_owned();
    assert_eq!(wire.call(&format!("DELETE /api/posts/{cursor}")).await.status, 204);
    let mut seen = HashSet::new();
    for has_more in [true, true, true, false] {
        mock.demo().post("meanwhile").unwrap();
        let page = wire.call(&format!("GET /api/posts?limit=25&cursor={cursor}")).await;
        assert_eq!(page.body["data"]["pagination"]["hasMore"], has_more);
        seen.extend(page.body["data"]["posts"].as_array().unwrap().iter().map(|p| p["id"].clone()));
        cursor = page.text("/data/pagination/nextCursor").to_owned();
    }
    assert_eq!(seen.len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_new_post_gets_the_servers_spans_and_lacks_its_authors_id() {
    let (mock, wire) = unlimited();
    let bold = json!({"type": "bold", "offset": 0, "length": 2});
    let body = json!({"content": "🦀 #раст @Alice @nobody me@bob", "spans": [bold]});
    let post = wire.send("POST /api/posts", body).await;
    let alice = mock.user("alice").unwrap();
    let hashtag = json!({"type": "hashtag", "offset": 3, "length": 5, "tag": "раст"});
    let mention = json!({
        "type": "mention", "offset": 9, "length": 6, "tag": "Alice", "username": "alice", "id": alice.id(),
    });
    assert_eq!(post.body["spans"], json!([bold, hashtag, mention]));
    assert_eq!(post.text("/author/id"), mock.demo().id());
    assert_eq!(alice.notifications()[0].kind, "mention");

    let again = wire.call(&format!("GET /api/posts/{}", post.text("/id"))).await;
    assert_eq!(again.text("/data/author/id"), mock.demo().id());
}

#[tokio::test(start_paused = true)]
async fn what_the_server_would_refuse_changes_nothing() {
    let (mock, wire) = unlimited();
    let before = mock.posts();
    for body in [
        json!({"content": " "}),
        json!({"content": "я".repeat(1001)}),
        json!({"content": "hi", "spans": [{"type": "bold", "offset": 1, "length": u64::MAX}]}),
        json!({"poll": {"question": "?", "options": [{"text": "a"}, {"text": "b"}]}}),
        json!("text"),
    ] {
        assert_eq!(wire.send("POST /api/posts", body).await.status, 422);
    }
    assert_eq!(wire.call(&format!("DELETE /api/posts/{}", before[0].id)).await.status, 403);
    assert!(matches!(mock.demo().like("none"), Err(Error::Refused(_))));
    assert!(mock.add_user("alice").is_err());
    assert!(mock.demo().follow(&ItdMock::new().add_user("stranger").unwrap()).is_err());
    assert_eq!(mock.posts(), before);
}

#[tokio::test(start_paused = true)]
async fn a_post_counts_its_likes_comments_reposts_and_votes() {
    let (mock, wire) = unlimited();
    let options = json!([{"text": "tea"}, {"text": "coffee"}]);
    let poll = json!({"question": "?", "options": options, "multipleChoice": false});
    let post = wire.send("POST /api/posts", json!({"poll": poll})).await;
    let (id, alice) = (post.text("/id"), mock.user("alice").unwrap());
    alice.like(id).unwrap();
    alice.reply(&alice.comment(id, "first").unwrap(), "second").unwrap();
    for action in ["like", "like", "repost", "poll/vote"] {
        let body = json!({"optionIds": [post.text("/poll/options/1/id")]});
        assert!(wire.send(&format!("POST /api/posts/{id}/{action}"), body).await.status < 300);
    }
    assert_eq!(wire.send(&format!("POST /api/posts/{id}/repost"), json!({})).await.status, 409);

    let post = &wire.call(&format!("GET /api/posts/{id}")).await.body["data"];
    assert_eq!([&post["likesCount"], &post["commentsCount"], &post["repostsCount"]], [2, 2, 1]);
    assert_eq!(post["poll"]["options"][1]["votesCount"], 1);
    let comments = &wire.call(&format!("GET /api/posts/{id}/comments")).await.body["data"];
    assert_eq!([&comments["total"], &comments["comments"][0]["repliesCount"]], [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_stream_is_live_and_replays_nothing() {
    let (mock, wire) = unlimited();
    let (demo, alice) = (mock.demo(), mock.user("alice").unwrap());
    let post = demo.post("hello").unwrap();
    alice.follow(&demo).unwrap();

    let mut events = wire.events("GET /api/notifications/stream", Value::Null).await;
    assert_eq!(events.next().await.unwrap()["userId"], demo.id());
    alice.post("@bob is not listening").unwrap();
    let comment = alice.comment(&post, "hi").unwrap();
    let event = events.next().await.unwrap();
    assert_eq!(
        [&event["type"], &event["targetId"], &event["subjectId"]],
        ["comment", &post, &comment]
    );

    assert_eq!(mock.open_streams(), 1);
    mock.drop_streams();
    assert_eq!((events.next().await, mock.open_streams()), (None, 0));
}

#[tokio::test(start_paused = true)]
async fn notifications_are_listed_newest_first_and_marked_in_bounded_batches() {
    let (mock, wire) = unlimited();
    for _ in 0..21 {
        mock.user("bob").unwrap().post("@demo @demo").unwrap();
    }
    let ids: Vec<_> = mock.demo().notifications().into_iter().map(|n| n.id).collect();
    let page = wire.call("GET /api/notifications/?offset=20").await;
    assert_eq!(
        (page.text("/notifications/0/id"), &page.body["hasMore"]),
        (&*ids[0], &json!(false))
    );

    let batch = "POST /api/notifications/read-batch";
    assert_eq!(wire.send(batch, json!({"ids": ids})).await.status, 422);
    assert_eq!(wire.send(batch, json!({"ids": ids[1..]})).await.body["count"], 20);
    assert_eq!(wire.call("GET /api/notifications/count").await.body["count"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_guests_order_is_made_once_and_opens_only_to_its_tokens() {
    let (_, demo) = unlimited();
    let guest = demo.token("").header("idempotency-key", "one");
    let recipient = json!({"email": "guest@example.com", "city": "Тверь", "address": "1"});
    let form = json!({"items": [{"productId": "mug", "qty": 2}], "recipient": recipient});
    let order = guest.send("POST /api/v1/shop/orders", form.clone()).await;
    assert_eq!(guest.send("POST /api/v1/shop/orders", form).await.body, order.body);

    let get = format!("GET /api/v1/shop/orders/{}", order.text("/number"));
    assert_eq!((guest.call(&get).await.status, demo.call(&get).await.status), (401, 404));
    let code = json!({"email": "guest@example.com", "code": ItdMock::OTP});
    let verified = guest.send("POST /api/v1/shop/orders/lookup/verify", code).await;
    for token in [order.text("/pass"), verified.text("/token")] {
        assert_eq!(guest.header("x-order-token", token).call(&get).await.body["total"], 2000);
    }
}
