//! It counts searches apart from other calls, in fixed windows, and refuses with a 403.

use std::collections::HashMap;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde_json::json;
use tokio::process::Command;

use super::{Outcomes, Shared, run};
use crate::support::json_reply;

const LIMIT: u32 = 5;
const WINDOW_SECONDS: i64 = 2;
const PAGES: u32 = 12;

#[derive(Default)]
struct Server {
    windows: HashMap<&'static str, Window>,
    calls: Outcomes,
}

#[derive(Default)]
struct Window {
    ends: i64,
    used: u32,
}

async fn answer(State(server): State<Shared<Server>>, uri: Uri, sent: HeaderMap) -> Response {
    let Server { windows, calls } = &mut *server.lock().unwrap();
    let resource = if uri.path().starts_with("/search/") { "search" } else { "core" };
    let window = windows.entry(resource).or_default();
    let now = Timestamp::now().as_second();
    if now >= window.ends {
        *window = Window { ends: now + WINDOW_SECONDS, used: 0 };
    }
    window.used += 1;
    let headers = [
        ("x-ratelimit-limit", LIMIT.to_string()),
        ("x-ratelimit-remaining", LIMIT.saturating_sub(window.used).to_string()),
        ("x-ratelimit-reset", window.ends.to_string()),
        ("x-ratelimit-resource", resource.to_owned()),
    ];
    if window.used > LIMIT {
        calls.refused += 1;
        return (StatusCode::FORBIDDEN, headers).into_response();
    }
    calls.served += 1;
    if resource == "search" {
        return (headers, json_reply(&json!({ "total_count": 0, "items": [] }))).into_response();
    }
    (headers, page(&uri, sent["host"].to_str().unwrap())).into_response()
}

/// Its link names this server, so the next page is paced only if the proxy rewrites that.
fn page(uri: &Uri, host: &str) -> Response {
    let number = uri.query().and_then(|query| query.strip_prefix("page=")?.parse().ok());
    let number: u32 = number.unwrap_or(1);
    let mut reply = json_reply(&json!([{ "number": number }]));
    if number < PAGES {
        let link = format!(r#"<http://{host}{}?page={}>; rel="next""#, uri.path(), number + 1);
        reply.headers_mut().insert("link", link.parse().unwrap());
    }
    reply
}

#[tokio::test]
#[ignore = "needs Node.js and .ci/install"]
async fn octokit_is_never_refused() {
    let server = Shared::<Server>::default();
    let app = Router::new().fallback(answer).with_state(server.clone());
    run(Command::new("node"), "octokit.cjs", "github", app).await;
    assert_eq!(server.lock().unwrap().calls, Outcomes { served: 24, refused: 0 });
}
