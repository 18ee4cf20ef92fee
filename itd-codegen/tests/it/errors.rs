//! Bad specs. A `»` marks the very character at which an error is expected.

use itd_codegen::Spec;

use crate::support::{HEAD, folder, load};

/// Expects an error at each mark and nowhere else, with the matching text in its message or hint.
#[track_caller]
pub(crate) fn check(marked: &str, expected: &[&str]) {
    let mut marks = Vec::new();
    for (line, text) in (1..).zip(marked.lines()) {
        let columns = (1..).zip(text.chars()).filter(|(_, c)| *c == '»').enumerate();
        marks.extend(columns.map(|(earlier, (column, _))| (line, column - earlier)));
    }
    let Err(found) = load(marked.replace('»', "")) else { panic!("accepted:\n{marked}") };
    let places: Vec<_> =
        found.errors().iter().map(|error| (error.line(), error.column())).collect();
    assert_eq!((places, marks.len()), (marks, expected.len()), "\n{found}");
    for (error, expected) in found.errors().iter().zip(expected) {
        assert!(error.to_string().contains(expected), "no `{expected}` in\n{error}");
        assert!(!error.hint().is_empty(), "{error}");
    }
}

#[track_caller]
pub(crate) fn operation(keys: &str, expected: &str) {
    let models = "models: { Post: { fields: { id: string } } }";
    check(&format!("{HEAD}{models}\noperations:\n  a.b: {{ {keys} }}"), &[expected]);
}

#[track_caller]
fn top_level(text: &str, expected: &[&str]) {
    check(
        &format!("{HEAD}operations: {{ a: {{ method: GET, path: \"/{{id}}\" }} }}\n{text}"),
        expected,
    );
}

#[test]
fn one_run_reports_every_error() {
    check(
        "\
name: acme
»hots: 1
hosts:
  api: »ftp://example.com
rate_limit: { window: »60, pacing: »fast }
buckets:
  default: { limit: »0 }
  feed: { »limt: 9, concurrency: »-1 }
operations:
  posts.get:
    doc: Читает пост
    method: »FETCH
    path: »posts
    bucket: »fed
    response: »Psot
    »timout: 5s
  posts.list: { doc: Лента, method: GET, path: /posts, host: »cdn, auth: »token }
models:
  Post: { fields: { id: »int, tags: »list<string } }
",
        &[
            "unknown key `hots`",
            "neither http nor https",
            "`60s`",
            "expected one of `react`",
            "0 is out of range",
            "did you mean `limit`?",
            "-1 is out of range",
            "unknown method",
            "does not start with `/`",
            "did you mean `feed`?",
            "did you mean `Post`?",
            "did you mean `timeout`?",
            "unknown host `cdn`",
            "the spec declares none",
            "write `integer`",
            "expected `>`",
        ],
    );
}

#[test]
fn a_spec_needs_a_name_a_host_and_an_operation() {
    check("»»»doc: Nothing yet.", &["`name` is missing", "no hosts", "no operations"]);
    check("»", &["expected a mapping, found nothing"]);
    let rest = "hosts: { a: http://a }\nbuckets: { b: { limit: 1 } }\noperations:\n";
    check(
        &format!("name: »9lives\n{rest}  »a: {{ method: GET, path: / }}"),
        &["cannot name a crate", "has no bucket"],
    );
}

#[test]
fn the_keys_of_a_reply_must_fit_its_kind() {
    for (keys, expected) in [
        ("response: »bytes?", "a plain type"),
        ("response: { type: text, »at: body }", "not JSON"),
        ("response: bytes, »stream: sse", "not JSON"),
        ("stream_end: »DONE", "add `stream: sse`"),
        ("stream: sse, stream_end: '» '", "one line of text"),
        ("stream: sse, not_modified: »true", "cannot be `not_modified`"),
        ("redirects: »always", "`follow`"),
        ("error: »Psot", "did you mean `Post`?"),
        ("response: list<Post>, pagination: { scheme: link, »last_item: a }", "in this scheme"),
        ("response: list<Post>, pagination: { scheme: »page }", "`param` is missing"),
        (
            "response: list<Post>, query: { p: cursor? }, pagination: { »scheme: link, param: p }",
            "not the link to a page",
        ),
    ] {
        operation(&format!("method: GET, path: /, {keys}"), expected);
    }
    operation("method: POST, path: /, not_modified: »true", "only a GET or a HEAD");
}

#[test]
fn a_model_named_like_a_kind_of_reply_wins() {
    let get = "operations: { a: { method: GET, path: /, response: text } }";
    let spec = load(format!("{HEAD}{get}\nmodels: {{ text: {{ id: integer }} }}")).unwrap();
    assert_eq!(spec.blueprint().routes[0].sample, Some(1.into()));
}

#[test]
fn a_clash_shows_both_places() {
    let both = |first: &str, second: &str, expected: &str| {
        let text = format!("{HEAD}operations:\n  {first}\n  {second}");
        check(&text, &[expected]);
        check(&text, &["acme.yaml:6:"]);
    };
    let get = |id: &str, path: &str| format!("{id}: {{ method: GET, path: {path} }}");
    both(&get("a", "/a"), &get("»a", "/b"), "duplicate key `a`");
    both(&get("a.getAll", "/a"), &get("»a.get_all", "/b"), "the method `a().get_all()`");
    both(&get("a.b", "/a"), &get("»a.b.c", "/b"), "the method `a().b()`");
    both(&get("a-b.c", "/a"), &get("»a_b.d", "/b"), "the method `a_b()`");
    both(&get("a.bC", "/a"), &get("»aB.c", "/b"), "`Operation::ABC`");
    both(&get("a", "'/{x}'"), &get("b", "'»/{y}'"), "the route `GET /{}`");
}

#[test]
fn a_resource_cannot_take_the_name_of_a_scope() {
    let scoped = "scopes: { room: {} }\noperations:\n  a: { method: GET, path: /a, scope: room }";
    check(
        &format!("{HEAD}{scoped}\n  »room.list: {{ method: GET, path: /b }}"),
        &["the method `room()`"],
    );
}

#[test]
fn bad_paths_are_refused() {
    for (path, expected) in [
        ("/a?b=1", "under `query`"),
        ("/a/{id", "has no name and `}`"),
        ("/a/{}", "has no name"),
        ("/a/id}", "closes nothing"),
        ("/{a}/{a}", "twice"),
        ("/a/:id", "`{name}`"),
        ("/a/../b", "the segment `..`"),
        ("/a/%2E", "the segment `.`"),
        ("/a b", "percent-encode"),
        ("/100%", "`%25`"),
    ] {
        operation(&format!("method: GET, path: '»{path}'"), expected);
    }
}

#[test]
fn keys_that_make_no_sense_together_are_refused() {
    for (keys, expected) in [
        ("params: { »id: string }", "no parameter `id`"),
        ("query: { a: »file }", "cannot hold a file"),
        ("headers: { a: »string | null }", "can hold null"),
        ("query: { a: { type: string, »also: b } }", "on a parameter"),
        ("query: { a: { type: string, »max_items: 2 } }", "on a field of this type"),
        ("query: { »имя: string }", "give it one with `name:`"),
        ("query: { userId: string, »user_id: string }", "the Rust name `user_id`"),
        ("query: { a: string }, body: { »a: string }", "`a` stands twice"),
        ("body: { a: string? | null, »clearA: string }", "the Rust name `clear_a`"),
        ("body: { a: »file }", "JSON cannot hold a file"),
        ("body: { a: »integer = many }", "a whole number"),
        ("body: { a: »integer? = 1 }", "drop the `?`"),
        ("body: { a: »map<integer => string> }", "the key of a map"),
        ("form: »Post?", "a plain type"),
        ("body: text, »body_overrides: { a: string }", "without a JSON `body`"),
        ("form: Post, response: list<Post>, pagination: { »scheme: page, param: id }", "of a form"),
        ("not_ready: »Psot", "did you mean `Post`?"),
        ("»body: {}, multipart: { a: file }", "beside `multipart`"),
        ("multipart: { a: { type: file, mime: »png } }", "not a media type"),
        ("headers: { »Content-Length: integer }", "set by the HTTP client"),
        ("body: { a: list<string> }, split: »a", "not a list with `max_items`"),
        ("body: { a: { type: list<string>, max_items: 2 } }, split: »a", "safe to repeat"),
        ("headers: { »X-A: string }, idempotency_key: x-a", "the header `x-a`"),
        ("static_headers: { X-A: »пост }", "printable ASCII"),
        ("static_headers: { Content-Type: »text/plain }", "sent as JSON"),
        ("multipart: { a: file }, static_headers: { »content-type: a/json }", "`multipart` and"),
        ("response: list<Post>, pagination: { scheme: page, param: p, »last_item: id }", "scheme"),
        ("auth: [token, »token?]", "the header `authorization`"),
        ("doc: One, »and two", "put that text in quotes"),
        ("timeout: »0s", "not a length of time"),
        ("timeout: »99999999999999999999d", "not a length of time"),
        ("response: »integer = 1", "cannot have this default"),
        ("response: { type: Post, at: »a..b }", "not a place"),
        ("response: { type: Post, »beside: Post }", "not paged"),
        ("response: »Post, pagination: { scheme: page, param: p }", "needs a list"),
        ("response: list<Post>, pagination: { scheme: »cursor, param: p }", "needs `next`"),
        (
            "response: list<Post>, query: { p: string }, pagination: { »scheme: page, param: p }",
            "`integer?`",
        ),
        ("body: { a: list<string> }, split: »a", "not a list with `max_items`"),
        ("body: { a: { type: list<string>, max_items: 2 } }, split: »a", "safe to repeat"),
        (
            "response: list<Post>, pagination: { scheme: page, param: p, unique_by: »di }",
            "tell one",
        ),
        ("response: list<Post>, pagination: { scheme: page, param: p, unique_by: »$ }", "tell one"),
        (
            "response: list<Post>, pagination: { scheme: page, param: p, moves_to_top: »true }",
            "needs",
        ),
        ("response: { type: Post, assume: { »di: empty } }", "unknown field"),
        ("response: { type: Post, assume: { id: »empty } }", "nobody sent"),
        ("body: { id: string? }, response: { type: Post, assume: { id: '»{id}' } }", "may leave"),
        ("response: { type: Post, assume: { id: '»{id}' } }", "no parameter `id`"),
        ("response: { type: string, »assume: { id: empty } }", "for a write"),
        ("retry: safe, response: { type: Post, »assume: { id: empty } }", "for a write"),
        ("stream: sse, »envelope: data", "on a stream"),
    ] {
        operation(&format!("method: POST, path: /, {keys}"), expected);
    }
    operation("method: GET, path: /, »body: {}", "on a GET request");
    operation("alias_of: »a.b", "is an alias too");
    operation("alias_of: »a.c", "unknown operation");
}

#[test]
fn bad_limits_are_refused() {
    for (text, expected) in [
        ("rate_limit: { per: »id }", "\"{id}\""),
        ("rate_limit: { per: '»{ib}' }", "did you mean `id`?"),
        ("rate_limit: { limit_header: »x limit }", "cannot name a header"),
        ("ceilings: { »c: { scope: account, limits: { 1m: 1 } } }", "covers nothing"),
        ("ceilings: { c: { scope: account, »limits: {}, host: api } }", "needs a limit"),
        (
            "ceilings: { c: { scope: account, limits: { 1m: 1, »60s: 2 }, host: api } }",
            "the window of 60s",
        ),
        (
            "ceilings: { c: { scope: account, limits: { 1m: 1 }, operations: [a, »b] } }",
            "unknown operation",
        ),
        ("format: »2", "a newer itd-codegen"),
    ] {
        top_level(text, &[expected]);
    }
}

#[test]
fn bad_models_are_refused() {
    for (models, expected) in [
        ("»A: { doc: Empty. }", "of no kind"),
        ("A: { fields: {}, »id: string }", "beside `fields`"),
        ("»Пост: { id: string }", "cannot be a name"),
        ("»string: { id: string }", "a built-in type"),
        ("user-id: { id: string }, »UserId: { id: string }", "the Rust name `UserId`"),
        ("A: { enum: [a, »a] }", "the value \"a\""),
        ("A: { enum: [a-b, »a_b] }", "the Rust name `AB`"),
        ("A: { enum: [»да] }", "name the values"),
        ("A: { enum: { a: 1, »b: two } }", "only strings or only integers"),
        ("A: { id: integer, accepts: »B }, B: { id: string }", "cannot accept"),
        ("A: { union: { a: { type: string, »when: { b: 1 } } } }", "not a model with `fields`"),
        ("A: { fields: { a: string, »b: { type: string, also: a } } }", "only one field"),
        ("»A: { fields: { a: A } }", "a cycle of required fields"),
        ("»A: { union: { a: A, b: string } }", "a variant of itself"),
    ] {
        top_level(&format!("models: {{ {models} }}"), &[expected]);
    }
}

#[test]
fn yaml_that_would_be_misread_is_refused() {
    top_level("models:\n  A: &a { id: string }\n  B: { id: string, »<<: *a }", &["merge keys"]);
    top_level(
        "ceilings:\n  a: &a { scope: account, limits: { 1m: 1 }, operations: [a] }\n  b: { »<<: *a }",
        &["merge keys"],
    );
    top_level("models:\n  A: { enum: [»200] }", &["quotes"]);
    top_level("doc: »1.10", &["put it in quotes"]);
    top_level("doc: a»\u{1b}[31m", &["U+001B"]);
    top_level("doc: one»: two", &["quote text that has `: `"]);
    check("name:\u{a0}acme\nmodels»: {}", &["no-break space"]);
    top_level("models:\n»\tA: { id: string }", &["a tab"]);
    top_level("»```", &["Markdown fence"]);
    top_level("doc: »!important text", &["no `!tag`"]);
    operation("method: GET, path: /posts/»{id}", "quote any text");
}

#[test]
fn an_error_in_a_number_points_at_it_past_any_comment() {
    let long = "# Five: 5, or so.\n      ".repeat(30);
    for gap in ["# per minute: 7\n      ", long.as_str(), "&few "] {
        let ceiling = format!("rate_limit:\n  retry_delays:\n    - 1s # first\n    - {gap}»2");
        top_level(&ceiling, &["expected a length of time"]);
        top_level(&format!("format: {gap}»0"), &["0 is out of range"]);
    }
}

#[test]
fn brackets_in_quotes_do_not_get_past_the_limit() {
    let found = load(format!("name: {}", "[\"]\", ".repeat(100_000))).unwrap_err();
    assert!(found.to_string().contains("more than 256 brackets are open"), "{found}");
}

#[test]
fn an_error_under_an_anchor_is_reported_once() {
    top_level("models:\n  A: &a { fields: { b: »Missing } }\n  B: *a\n  C: *a", &["unknown model"]);
}

#[test]
fn a_spec_past_a_limit_is_refused() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let chain: String =
        (0..40).map(|n| format!("  M{n}: {{ fields: {{ a: M{} }} }}\n", n + 1)).collect();
    for text in [
        "#".repeat(5 << 20),
        format!("a: {}", "[".repeat(1_000_000)),
        format!("a: {}{}", "[".repeat(40), "]".repeat(40)),
        format!("{}a", "- ".repeat(1000)),
        format!("a0: &a0 x\n{laughs}"),
        format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(1000)),
        "a: &a [*a]".to_owned(),
        format!("models: {{ A: {{ fields: {{ a: {} }} }} }}", "list<".repeat(10_000)),
        format!("models:\n{chain}  M40: {{ id: string }}"),
    ] {
        let found = load(&text).unwrap_err();
        assert!(found.errors().iter().any(|error| error.message().contains("limit")), "{found}");
    }
}

#[test]
fn included_files_share_names_and_report_their_own_places() {
    let main = format!(
        "{HEAD}include: [parts/a.yaml, parts/b.yaml]\n\
        operations: {{ a: {{ method: GET, path: /, response: B }} }}"
    );
    let errors = |b: &str| {
        let files =
            [("acme.yaml", &*main), ("parts/a.yaml", "include: b.yaml"), ("parts/b.yaml", b)];
        Spec::load(folder(&files).path().join("acme.yaml")).err().map(|found| found.to_string())
    };
    assert_eq!(errors("models: { B: { id: string } }"), None);
    for (more, place, expected) in [
        ("include: ../acme.yaml", "b.yaml:2:10", "include cycle"),
        ("include: c.yaml", "b.yaml:2:10", "cannot read"),
        ("name: other", "b.yaml:2:1", "in an included file"),
        ("buckets: { feed: { limit: 1 } }", "acme.yaml:3:35: note", "duplicate key `feed`"),
    ] {
        let found = errors(&format!("models: {{ B: {{ id: string }} }}\n{more}")).unwrap();
        assert!(
            [place, expected, "has 1 error"].iter().all(|part| found.contains(part)),
            "{found}"
        );
    }
}

#[test]
fn a_spec_cannot_send_control_codes_to_the_terminal() {
    let found = load(format!("{HEAD}\"\\e[2J\": 1")).unwrap_err().to_string();
    assert!(found.contains("unknown key") && !found.contains('\u{1b}'), "{found}");
}

#[test]
fn the_places_and_cases_of_error_replies_are_checked() {
    for (keys, expected) in [
        ("code: [a, »b..c]", "not a place"),
        ("echo: »$", "the object itself"),
        ("cases: { at: »a, is: b }", "says nothing"),
        ("cases: { at: a, is: b, message: '»{a} }' }", "do not pair up"),
        ("cases: { at: a, is: b, message: '»{}' }", "not a place"),
    ] {
        top_level(&format!("errors: {{ {keys} }}"), &[expected]);
    }
}

#[test]
fn a_cost_is_a_number_or_a_list_argument() {
    for (keys, expected) in [
        ("cost: »0", "out of range"),
        ("cost: »1.5", "a whole number"),
        ("cost: »q, query: { q: string }", "not a list argument"),
        ("cost: »idz, query: { ids: list<string> }", "did you mean `ids`"),
        (
            "cost: »ids, query: { ids: list<string> }, body: { ids: { type: list<string>, name: b } }",
            "two list arguments",
        ),
    ] {
        operation(&format!("method: POST, path: /a, {keys}"), expected);
    }
}

#[test]
fn a_cost_that_can_never_fit_is_an_error() {
    let spec = |counting: &str, bucket: &str, keys: &str| {
        let head = HEAD.replace("limit: 5", bucket);
        format!(
            "{head}rate_limit: {{ counting: {counting} }}\n\
             operations: {{ a: {{ method: PUT, path: /, {keys} }}, b: {{ alias_of: a }} }}"
        )
    };
    check(&spec("token", "limit: 5", "cost: »6"), &["holds at most 5"]);
    check(&spec("token", "limit: 5, burst: 2", "cost: »3"), &["raise the bucket's `burst`"]);
    check(&spec("fixed", "limit: 5, burst: 9", "cost: »6"), &["raise the bucket's `limit`"]);
    let list = "retry: idempotent, body: { ids: { type: list<string>, max_items: 6 } }";
    check(&spec("token", "limit: 5", &format!("{list}, split: ids, cost: »ids")), &["`max_items`"]);

    load(spec("token", "limit: 5", "cost: 5")).unwrap();
    load(spec("token", "limit: 5, burst: 9", "cost: 9")).unwrap();
    load(spec("token", "limit: 5", &format!("{list}, cost: ids"))).unwrap();
}

#[test]
fn signals_that_make_no_sense_are_errors() {
    for (keys, expected) in [
        ("refused_with: [503, »200]", "only by what its body says"),
        ("refused_with: [503, »199]", "from 200 to 599"),
        ("refused_with: [503, »503]", "stands twice"),
        ("refused_with: { status: 403, when: »limitd }", "did you mean `limited`"),
        ("refused_with: [{ »status: 429, when: limited }]", "every 429 is a refusal"),
        ("wait_header: { name: x-wait, unit: »minutes }", "unknown unit"),
        ("bucket_header: »x bucket", "cannot name a header"),
        ("limit_headers: false, »bucket_header: x-bucket", "beside `limit_headers: false`"),
        ("used_header: »x used", "cannot name a header"),
        ("scope_header: { name: x-scope, »values: {} }", "needs a value"),
        ("scope_header: { name: x-scope, values: { a: host, »A: counter } }", "letter case"),
        ("limit_headers: false, »used_header: x-used", "beside `limit_headers: false`"),
    ] {
        top_level(&format!("rate_limit: {{ {keys} }}"), &[expected]);
    }
}

#[test]
fn a_socket_is_checked() {
    let socket = "method: GET, path: /a, stream: websocket";
    operation("method: GET, path: /a, stream: sse, »socket: {}", "without `stream: websocket`");
    operation("method: »POST, path: /a, stream: websocket", "opened with GET");
    operation(&format!("{socket}, socket: {{ protocols: »a b }}"), "no name of a subprotocol");
    operation(&format!("{socket}, socket: {{ unauthorized: »401 }}"), "no close code");
}
