//! It charges the most that a completion may take, and gives nothing back.

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Deserialize;
use serde_json::json;

use super::{Outcomes, Shared, Tokens, event_stream, output_of, python, run};
use crate::support::{Running, json_reply};

#[derive(Deserialize)]
struct Call {
    max_completion_tokens: f64,
    #[serde(default)]
    stream: bool,
}

async fn complete(State(tokens): State<Shared<Tokens>>, body: Bytes) -> Response {
    let call: Call = serde_json::from_slice(&body).unwrap();
    let mut tokens = tokens.lock().unwrap();
    if !tokens.take(call.max_completion_tokens) {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    }
    let headers = [
        ("x-ratelimit-limit-tokens", Tokens::LIMIT.to_string()),
        ("x-ratelimit-remaining-tokens", tokens.level.floor().to_string()),
        ("x-ratelimit-reset-tokens", format!("{:.3}s", tokens.seconds_until_full())),
    ];
    if !call.stream {
        let answer = json!({ "choices": [{ "message": { "content": "Hello" } }] });
        return (headers, json_reply(&answer)).into_response();
    }
    let chunk = |text| json!({ "choices": [{ "delta": { "content": text } }] }).to_string();
    let events = [chunk("Hel"), chunk("lo"), "[DONE]".to_owned()];
    (headers, event_stream(events.map(|data| format!("data: {data}\n\n")).into())).into_response()
}

#[tokio::test]
#[ignore = "needs Python and .ci/install"]
async fn the_openai_package_is_never_refused() {
    let tokens = Tokens::full();
    let server = Router::new().route("/v1/chat/completions", post(complete));
    run(python(), "openai_batch.py", "openai", server.with_state(tokens.clone())).await;
    assert_eq!(tokens.lock().unwrap().calls, Outcomes { served: 32, refused: 0 });
}

#[tokio::test]
#[ignore = "needs Python and .ci/install"]
async fn the_guides_batch_is_never_refused() {
    let tokens = Tokens::full();
    let server = Router::new().route("/v1/chat/completions", post(complete));
    let proxy = Running::with_preset("openai", server.with_state(tokens.clone())).await;

    let guide = include_str!("../../../../docs/guides/completions.md");
    let script = guide.split("```").find_map(|block| block.strip_prefix("python\n")).unwrap();
    let prompts = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&prompts, "Name a fact.\n".repeat(32)).unwrap();
    let mut batch = python();
    batch.args(["-c", script, "large"]).stdin(prompts.reopen().unwrap());
    let url = format!("{}/v1", proxy.url);
    let answers = output_of(batch, &[("OPENAI_BASE_URL", &url), ("OPENAI_API_KEY", "test")]).await;

    assert_eq!(answers, "Hello\n".repeat(32));
    assert_eq!(tokens.lock().unwrap().calls, Outcomes { served: 32, refused: 0 });
}
