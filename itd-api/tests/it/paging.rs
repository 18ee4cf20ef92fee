//! Walking lists by cursor, page number and offset.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::stream::FusedStream;
use futures_util::{StreamExt, TryStreamExt};
use itd_api::{Bookmark, ErrorKind};
use serde_json::{Value, json};

use crate::scripted::{Answer, Server, items, ok};

/// Fits every model that comes in pages.
fn item(id: u32) -> Value {
    let (author, time) = (json!({ "displayName": "A" }), "2026-05-14T09:21:07Z");
    json!({ "id": id.to_string(), "author": author, "displayName": "A", "type": "like", "createdAt": time })
}

fn list(ids: impl IntoIterator<Item = u32>) -> Value {
    ids.into_iter().map(item).collect()
}

fn in_turn(pages: impl Into<Vec<Value>>) -> Server {
    let pages = pages.into();
    Server::new(move |seen| pages.get(seen.index).map_or(Answer::Text(404, String::new()), ok))
}

/// The ids of all the items, with a `!` if the list was incomplete, and what each request had for
/// `parameter`.
async fn walk(server: &Server, id: &str, args: Value, parameter: &str) -> (String, Value) {
    let (items, error) = items(&server.client(), id, &args).await;
    let mut ids: String = items.iter().map(|item| item["id"].as_str().unwrap()).collect();
    if let Some(kind) = error {
        assert_eq!(kind, "incomplete");
        ids.push('!');
    }
    let asked = server.seen().iter().map(|seen| seen.query()[parameter].take()).collect();
    (ids, asked)
}

#[tokio::test(start_paused = true)]
async fn a_cursor_is_followed_from_wherever_it_stands() {
    let server = in_turn([
        json!({ "data": { "posts": list([1]), "pagination": { "nextCursor": "a", "hasMore": true } } }),
        json!({ "data": { "nextCursor": 20, "posts": list([2]) } }),
        json!({ "posts": list([3]), "cursor": "2026-05-14 12:21:07+03" }),
        json!({ "data": list([4]), "meta": { "cursor": { "next": "d" } } }),
        json!({ "data": list([5]) }),
    ]);
    let (ids, cursors) = walk(&server, "posts.list", json!({}), "cursor").await;
    assert_eq!(ids, "12345");
    assert_eq!(cursors, json!([null, "a", "20", "2026-05-14 12:21:07+03", "d"]));
}

#[tokio::test(start_paused = true)]
async fn the_flag_ends_a_list_whose_last_page_has_a_cursor() {
    let server = in_turn([json!({ "comments": list([1]), "hasMore": false, "nextCursor": "1" })]);
    assert_eq!(walk(&server, "posts.comments", json!({ "postId": "p" }), "cursor").await.0, "1");
}

#[tokio::test(start_paused = true)]
async fn the_last_comment_is_the_cursor_when_more_is_announced_without_one() {
    let server = in_turn([
        json!({ "data": { "comments": list([1, 2]), "hasMore": true, "nextCursor": null } }),
        json!({ "comments": list([3]), "hasMore": true, "nextCursor": "named" }),
        json!({ "comments": list([4]), "pagination": { "hasMore": true } }),
        json!({ "comments": list([5]), "pagination": {} }),
    ]);
    let walked = walk(&server, "posts.comments", json!({ "postId": "p" }), "cursor").await;
    assert_eq!(walked, ("12345".into(), json!([null, "2", "named", "4"])));
}

#[tokio::test(start_paused = true)]
async fn an_empty_page_is_passed_while_the_cursor_advances() {
    let page =
        |ids: &[u32], next: Value| json!({ "posts": list(ids.to_vec()), "nextCursor": next });
    let server = in_turn([page(&[1], json!("a")), page(&[], json!("b")), page(&[2], json!(null))]);
    let pages: Vec<_> = server.client().posts().list().pages().try_collect().await.unwrap();
    assert_eq!(pages.iter().map(|page| page.items.len()).collect::<Vec<_>>(), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_cursor_that_leads_back_to_the_start_is_not_followed() {
    let server = in_turn([json!({ "posts": list([1]), "nextCursor": "start", "hasMore": true })]);
    let args = json!({ "cursor": "start" });
    assert_eq!(walk(&server, "posts.list", args, "cursor").await.1, json!(["start"]));
}

#[tokio::test(start_paused = true)]
async fn page_numbers_go_on_from_the_one_given() {
    let page = |id, more| json!({ "replies": list([id]), "pagination": { "hasMore": more } });
    for (args, numbers) in [
        (json!({ "commentId": "c" }), json!([null, "2"])),
        (json!({ "commentId": "c", "page": 5 }), json!(["5", "6"])),
        (json!({ "commentId": "c", "page": i64::MAX }), json!([i64::MAX.to_string()])),
    ] {
        let server = in_turn([page(1, true), page(2, false)]);
        assert_eq!(walk(&server, "comments.replies", args, "page").await.1, numbers);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_ignores_the_page_number_costs_one_more_request() {
    let page = json!({ "users": list([1, 2]), "pagination": { "hasMore": true } });
    let server = Server::always(ok(&page));
    let walked = walk(&server, "users.followers", json!({ "user": "u" }), "page").await;
    assert_eq!(walked, ("12!".into(), json!([null, "2"])));
}

#[tokio::test(start_paused = true)]
async fn without_a_flag_the_total_or_an_empty_page_ends_the_list() {
    let counted = in_turn([json!({ "users": list([1, 2]), "pagination": { "total": 2 } })]);
    assert_eq!(walk(&counted, "users.blocked", json!({}), "page").await.0, "12");
    let bare = in_turn([list([1]), list([2]), list([])]);
    assert_eq!(walk(&bare, "users.blocked", json!({}), "page").await.0, "12");
}

#[tokio::test(start_paused = true)]
async fn a_list_that_is_cut_short_gives_what_it_can_and_then_an_error() {
    let posts = |ids, next| json!({ "posts": ids, "nextCursor": next });
    let first = posts(list([1]), json!("a"));
    let nested =
        json!({ "posts": list([1]), "pagination": { "hasMore": true, "nextCursor": "a" } });
    for (pages, expected) in [
        (vec![nested.clone(), json!({ "posts": list([2]) })], "12!"),
        (vec![nested.clone(), json!({ "posts": list([2]), "pagination": null })], "12!"),
        (vec![nested, json!({ "posts": list([2]), "pagination": {} })], "12"),
        (vec![json!({ "posts": list([1]), "hasMore": true })], "1!"),
        (vec![posts(list([1]), json!({ "odd": 1 }))], "1!"),
        (vec![json!({ "posts": list([1]), "pagination": "odd" })], "1!"),
        (vec![json!({ "posts": list([1]), "hasMore": false, "total": 2 })], "1!"),
        (vec![first.clone(), posts(list([1]), json!("b")), posts(list([3]), json!(null))], "13!"),
        (vec![first.clone(), posts(json!(null), json!(null))], "1!"),
        (vec![first.clone(), posts(list([2]), json!("a"))], "12!"),
        (vec![first.clone(), posts(list([]), json!("a"))], "1"),
        (vec![first, json!({ "posts": list([2]), "hasMore": false, "nextCursor": [] })], "12"),
    ] {
        let label = format!("{pages:?}");
        assert_eq!(walk(&in_turn(pages), "posts.list", json!({}), "").await.0, expected, "{label}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_total_that_changes_is_an_error_only_if_an_item_may_have_been_missed() {
    let page =
        |ids, total, more| json!({ "data": ids, "total": total, "hasMore": more, "cursor": total });
    for (id, args, last, expected) in [
        // One was added at the top.
        ("users.blocked", json!({}), page(list([2, 3, 4]), 5, false), "1234"),
        ("posts.list", json!({}), page(list([3, 4]), 5, false), "1234"),
        // One was deleted, which in a numbered list pulled another onto the first page.
        ("users.blocked", json!({}), page(list([4]), 3, false), "124!"),
        ("posts.list", json!({}), page(list([4]), 3, false), "124"),
        // The caller began in the middle.
        ("users.blocked", json!({ "page": 2 }), page(list([4]), 4, false), "124"),
    ] {
        let server = in_turn([page(list([1, 2]), 4, true), last]);
        assert_eq!(walk(&server, id, args, "").await.0, expected, "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_offset_counts_the_items_that_new_ones_pushed_back() {
    let page = |ids: [u32; 2], more| json!({ "notifications": list(ids), "hasMore": more });
    let server = in_turn([page([1, 2], true), page([2, 3], true), page([4, 5], false)]);
    let walked = walk(&server, "notifications.list", json!({ "limit": 2 }), "offset").await;
    assert_eq!(walked, ("12345".into(), json!([null, "2", "4"])));
}

#[tokio::test(start_paused = true)]
async fn a_page_is_asked_for_only_when_an_item_of_it_is() {
    let server = Server::new(|seen| {
        let first = 2 * u32::try_from(seen.index).unwrap();
        ok(&json!({ "posts": list([first, first + 1]), "nextCursor": first }))
    });
    let mut posts = server.client().posts().list().items();
    for requests in [0, 1, 1, 2] {
        assert_eq!(server.seen().len(), requests);
        posts.next().await.unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_error_is_the_last_item() {
    let server = in_turn([json!({ "posts": list([1]), "nextCursor": "a" })]);
    let mut posts = server.client().posts().list().items();
    posts.next().await.unwrap().unwrap();
    assert_eq!(posts.next().await.unwrap().unwrap_err().kind(), ErrorKind::NotFound);
    assert!(posts.next().await.is_none() && posts.next().await.is_none());
    assert!(posts.is_terminated());
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn what_stands_beside_the_list_is_kept() {
    let hashtag = json!({ "id": "h", "name": "moss", "postsCount": 9 });
    let itd = in_turn([
        json!({ "data": { "hashtag": hashtag, "posts": list([1]) } }),
        json!({ "data": { "hashtag": null, "pagination": { "limit": 20 } } }),
        json!({ "data": { "comments": list([1]), "total": 41, "hasMore": true, "nextCursor": 1 } }),
    ])
    .client();
    assert_eq!(itd.hashtags().posts("moss").await.unwrap().beside.hashtag.unwrap().name, "moss");
    let unknown = itd.hashtags().posts("unknown").await.unwrap();
    assert!(unknown.beside.hashtag.is_none() && unknown.items.is_empty() && !unknown.has_more);
    let comments = itd.posts().comments("p").await.unwrap();
    assert_eq!((comments.total, comments.next_cursor), (Some(41), Some(1.into())));
}

#[tokio::test(start_paused = true)]
async fn a_reply_with_no_list_is_an_error_and_not_the_end() {
    for text in ["", "{}", r#"{"data":{"posts":"none"}}"#, r#"{"posts":[]} trailing"#] {
        let itd = Server::always(Answer::Text(200, text.into())).client();
        assert_eq!(itd.posts().list().await.unwrap_err().kind(), ErrorKind::Decode, "{text}");
    }
    // Even where the list may be left out.
    for body in [json!({ "data": "none" }), json!({ "posts": 0 }), json!({ "posts": { "a": 1 } })] {
        let error = Server::always(ok(&body)).client().hashtags().posts("moss").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Decode, "{body}");
    }
    let itd = Server::always(ok(&json!({ "data": { "posts": null } }))).client();
    assert!(itd.posts().list().await.unwrap().items.is_empty());
}

fn odd(id: u32) -> Value {
    let mut item = item(id);
    item["createdAt"] = json!({ "year": 2026 });
    item
}

#[tokio::test(start_paused = true)]
async fn an_item_that_does_not_fit_is_set_aside_with_its_path_and_json() {
    let posts = json!([item(1), odd(2), null, item(3)]);
    for (body, list) in [
        (json!({ "data": { "posts": posts } }), "data.posts"),
        (json!({ "posts": posts }), "posts"),
        (json!({ "data": posts }), "data"),
        (posts.clone(), ""),
    ] {
        let page = Server::always(ok(&body)).client().posts().list().await.unwrap();
        let reports: Vec<_> =
            page.unreadable.iter().map(|it| format!("{} {}", it.json_path(), it.json())).collect();
        assert_eq!(reports, [format!("{list}[1].createdAt {}", odd(2)), format!("{list}[2] null")]);
        let readable: Vec<_> = page.with_unreadable().map(|item| item.is_ok()).collect();
        assert_eq!(readable, [true, false, false, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_walk_passes_unreadable_items_and_its_offset_counts_them() {
    let pages = [json!([item(1), odd(2)]), json!([odd(3), odd(4)]), json!([item(5)]), json!([])];
    let walked = walk(&in_turn(pages), "notifications.list", json!({}), "offset").await;
    assert_eq!(walked, ("15!".into(), json!([null, "2", "4", "5"])));
}

#[tokio::test(start_paused = true)]
async fn unreadable_items_keep_their_places_when_repeats_are_dropped() {
    let server = in_turn([
        json!({ "posts": [item(1)], "nextCursor": "a" }),
        json!({ "posts": [item(1), odd(2), item(3)] }),
    ]);
    let posts = server.client().posts().list().items().with_unreadable();
    let readable: Vec<_> = posts.map_ok(|post| post.is_ok()).try_collect().await.unwrap();
    assert_eq!(readable, [true, false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_last_item_with_no_cursor_leaves_it_to_the_one_before() {
    let server = in_turn([
        json!({ "comments": [item(1), odd(2)], "hasMore": true }),
        json!({ "comments": [item(3), { "id": [] }, null], "hasMore": true }),
        json!({ "comments": [item(4)] }),
    ]);
    let walked = walk(&server, "posts.comments", json!({ "postId": "p" }), "cursor").await;
    assert_eq!(walked, ("134!".into(), json!([null, "2", "3"])));
}

#[tokio::test(start_paused = true)]
async fn a_list_that_cannot_be_read_at_all_does_not_pass_for_an_empty_one() {
    let endless = Server::new(|seen| {
        ok(&json!({ "posts": [odd(seen.index.try_into().unwrap())], "nextCursor": seen.index }))
    });
    for (server, requests) in [(endless, 10), (in_turn([json!({ "posts": [odd(1), odd(2)] })]), 1)]
    {
        let error = server.client().posts().list().items().next().await.unwrap().unwrap_err();
        assert_eq!(
            (error.json_path(), server.seen().len()),
            (Some("posts[0].createdAt"), requests)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_of_over_a_thousand_unreadable_items_is_an_error() {
    let itd = in_turn([json!(vec![0; 1000]), json!(vec![0; 1001])]).client();
    assert_eq!(itd.posts().list().await.unwrap().unreadable.len(), 1000);
    assert_eq!(itd.posts().list().await.unwrap_err().kind(), ErrorKind::Decode);
}

/// For each version: at the start, at a cursor, a page and an offset, and at the end.
fn stored_bookmarks() -> [[Bookmark; 5]; 2] {
    let v1 = include_str!("../fixtures/bookmarks-v1.json");
    let v2 = include_str!("../fixtures/bookmarks-v2.json");
    [v1, v2].map(|text| serde_json::from_str(text).unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_passes_a_page_with_its_last_item() {
    let [_, [start, cursor, _, _, end]] = stored_bookmarks();
    let server = in_turn([
        json!({ "posts": list([1, 2]), "nextCursor": "a", "total": 3 }),
        json!({ "posts": list([3]) }),
    ]);
    // A fingerprint may differ with the version of Rust.
    let stable = |bookmark: &Bookmark| {
        let mut json = json!(bookmark);
        json["previous"]["fingerprint"] = json!("");
        json
    };
    let mut posts = server.client().posts().by_user("alice").items();
    for expected in [start, cursor, end] {
        posts.try_next().await.unwrap().unwrap();
        assert_eq!(stable(posts.bookmark()), stable(&expected));
    }
    assert!(posts.bookmark().is_finished());
}

#[tokio::test(start_paused = true)]
async fn stored_bookmarks_resume_every_way_of_paging() {
    for [start, cursor, page, offset, end] in stored_bookmarks() {
        let server = Server::always(ok(&json!({ "data": [] })));
        let itd = server.client();
        for bookmark in [start, cursor, end] {
            itd.posts().by_user("alice").pages().resume(bookmark).count().await;
        }
        itd.users().followers("alice").pages().resume(page).count().await;
        itd.notifications().list().pages().with_json().resume(offset).count().await;
        let seen = server.seen().into_iter().zip(["cursor", "cursor", "page", "offset"]);
        let asked: Value = seen.map(|(seen, name)| seen.query()[name].take()).collect();
        assert_eq!(asked, json!([null, "a", "2", "2"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_of_another_list_or_version_is_refused() {
    let server = in_turn([]);
    let wall = |user| server.client().posts().by_user(user);
    for [_, cursor, page, _, end] in stored_bookmarks() {
        for (user, bookmark) in [("bob", cursor), ("bob", end), ("alice", page)] {
            let error = wall(user).pages().resume(bookmark).try_next().await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
        }
    }
    let [_, [.., end]] = stored_bookmarks();
    let mut sorted = wall("alice").sort("popular").pages().resume(end.clone());
    assert_eq!(sorted.try_next().await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(server.seen().is_empty());

    let mut newer = json!(end);
    newer["version"] = json!(3);
    let error = serde_json::from_value::<Bookmark>(newer).unwrap_err();
    assert!(error.to_string().contains("version 3"));
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_is_its_user_s_under_any_token_and_no_other_s() {
    let token =
        |claims: Value| format!("e30.{}.x", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let server = Server::new(|_| ok(&json!({ "users": list([1]), "hasMore": false })));
    let blocked =
        |claims| server.client().with_access_token(token(claims)).users().blocked().pages();
    let mut first = blocked(json!({ "sub": "ann" }));
    while first.try_next().await.unwrap().is_some() {}
    let bookmark: Bookmark = serde_json::from_value(json!(first.bookmark())).unwrap();

    let mut renewed = blocked(json!({ "sub": "ann", "iat": 2 })).resume(bookmark.clone());
    assert!(renewed.try_next().await.unwrap().is_none());
    let error = blocked(json!({ "sub": "bob" })).resume(bookmark).try_next().await.unwrap_err();
    assert!(error.message().contains("another account"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_resumed_list_knows_what_it_passed_over_and_which_page_came_last() {
    let first = json!({ "users": [item(1), { "id": 2 }], "hasMore": true });
    for (second, expected) in [
        (json!({ "users": list([3]), "hasMore": false }), "1 of the list's items"),
        (first.clone(), "a page twice"),
    ] {
        let itd = in_turn([first.clone(), second]).client();
        let mut killed = itd.users().blocked().pages();
        killed.try_next().await.unwrap();
        let mut resumed = itd.users().blocked().pages().resume(killed.bookmark().clone());
        let error = resumed.by_ref().try_collect::<Vec<_>>().await.unwrap_err();
        assert!(error.message().contains(expected), "{error}");
        assert!(!resumed.bookmark().is_finished());
    }
}

#[tokio::test(start_paused = true)]
async fn each_item_keeps_its_own_json_past_repeats_and_unreadable_ones() {
    let mut new = item(2);
    new["halloween"] = json!(true);
    let second = json!({ "posts": [item(1), { "id": [] }, new], "banner": 1 });
    let server = in_turn([json!({ "posts": list([1]), "nextCursor": "a" }), second.clone()]);
    let pages = server.client().posts().list().pages().with_json();
    let pages: Vec<_> = pages.take(2).try_collect().await.unwrap();
    let [post] = pages[1].items.as_slice() else { panic!("{pages:?}") };
    assert_eq!((post.value.id.as_str(), &post.json), ("2", &new.to_string()));
    assert_eq!(pages[1].beside.json, second.to_string());
}
