//! Which changes to a spec break its users.

use crate::support::{HEAD, load};

const REST: &str = "\
ceilings:
  posts: { scope: account, limits: { 1h: 25 }, operations: posts.create }
operations:
  posts.old:
    { method: PUT, path: /old, response: list<string>, pagination: { scheme: page, param: p } }
  posts.list:
    doc: Reads the feed.
    method: GET
    path: /posts
    query: { limit: integer?, tab: Tab? }
    response: list<Post>
  posts.create:
    method: POST
    path: /users/{user}/posts
    auth: token?
    body: { text: string, poll: Poll?, banner: string? | null }
  posts.stats:
    method: POST
    path: /stats
    retry: safe
    body: { ids: { type: list<string>, max_items: 20 } }
    split: ids
models:
  Tab: { enum: [new, top] }
  Post: { fields: { id: string, likes: integer?, poll: Poll? } }
  Poll: { fields: { question: string } }
";

#[track_caller]
fn check(from: &str, to: &str, breaking: bool, line: &str) {
    let old = format!("{HEAD}{REST}");
    let diff = load(&old).expect("old").diff(&load(old.replacen(from, to, 1)).expect("new"));
    assert!(diff.to_string().contains(line), "no `{line}` in\n{diff}");
    assert_eq!(diff.is_breaking(), breaking, "{diff}");
}

#[test]
fn changes_that_leave_users_code_working_are_compatible() {
    for (from, to, line) in [
        ("ceilings:", "errors: { code: a.b }\nceilings:", "errors default -> code at [a.b]"),
        ("limit: 9", "limit: 90", "bucket feed: limit 9 -> 90"),
        ("1h: 25", "1h: 20", "ceiling posts: limits 25 in 3600s -> 20 in 3600s"),
        ("method: GET", "method: GET\n    bucket: feed", "posts.list: bucket default -> feed"),
        ("path: /posts", "path: /v2/posts", "path /posts -> /v2/posts"),
        ("the feed", "a feed", "posts.list: documentation changed"),
        (
            "operations:\n",
            "operations:\n  ping: { method: GET, path: / }\n",
            "operation ping: added",
        ),
        ("tab: Tab?", "tab: Tab?, q: string?", "parameter q: added"),
        ("limit: integer?", "limit: integer = 20", "parameter limit: default absent -> 20"),
        ("poll: Poll?", "poll: Poll? | null", "setter clear_poll: added"),
        ("new, top", "new, top, hot", "model Tab, value Hot: added"),
        ("id: string", "id: string, views: integer", "model Post, field views: added"),
        ("param: p }", "param: p, total: n }", "page in p from 1 -> page in p from 1; total at n"),
        ("    split: ids\n", "", "posts.stats: split ids -> "),
        ("list<Post>", "{ at: posts, type: list<Post> }", "response at $ -> posts"),
    ] {
        check(from, to, false, line);
    }
}

#[test]
fn changes_that_stop_users_code_are_breaking() {
    for (from, to, line) in [
        ("name: acme", "name: apex", "name acme -> apex"),
        ("feed:", "wall:", "bucket feed: removed"),
        ("posts.list:", "posts.all:", "operation posts.list: removed"),
        ("list<Post>", "Post", "response list<Post> -> Post"),
        ("limit: integer?, ", "", "parameter limit: removed"),
        ("limit: integer?", "limit: string?", "type integer -> string"),
        ("limit: integer?", "limit: { type: integer?, name: size }", "Rust name limit -> size"),
        ("text: string", "title: string, text: string", "(user, text) -> (user, title, text)"),
        ("string? | null", "string?", "setter clear_banner: removed"),
        ("auth: token?", "auth: token", "need of token: added"),
        ("question: string", "question: string, post: Post?", "-> Option<Box<Poll>>"),
        ("new, top", "new", "value Top: removed"),
        ("likes: integer?", "likes: integer", "type Option<integer> -> integer"),
        ("question: string", "question: string, open: boolean", "constructor new: arguments"),
    ] {
        check(from, to, true, line);
    }
}

#[test]
fn order_and_layout_are_not_changes() {
    check("limit: integer?, tab: Tab?", "tab: 'Tab?', limit: integer?", false, "no changes");
}
