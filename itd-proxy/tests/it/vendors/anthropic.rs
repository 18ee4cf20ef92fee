//! It charges the tokens that an answer really has, which a stream tells in its last events.

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Outcomes, Shared, Tokens, event_stream, python, run};
use crate::support::json_reply;

const OUTPUT_TOKENS: u32 = 2000;

#[derive(Deserialize)]
struct Call {
    #[serde(default)]
    stream: bool,
}

async fn answer(State(tokens): State<Shared<Tokens>>, body: Bytes) -> Response {
    let call: Call = serde_json::from_slice(&body).unwrap();
    let mut tokens = tokens.lock().unwrap();
    if !tokens.take(OUTPUT_TOKENS.into()) {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    }
    let rounded = (tokens.level / 1000.0).round() * 1000.0;
    let full_at = Timestamp::now() + SignedDuration::from_secs_f64(tokens.seconds_until_full());
    let headers = [
        ("anthropic-ratelimit-output-tokens-limit", Tokens::LIMIT.to_string()),
        ("anthropic-ratelimit-output-tokens-remaining", rounded.to_string()),
        ("anthropic-ratelimit-output-tokens-reset", format!("{full_at:.0}")),
    ];
    if call.stream {
        return (headers, event_stream(events())).into_response();
    }
    let whole = message(json!([{ "type": "text", "text": "Hello" }]), OUTPUT_TOKENS);
    (headers, json_reply(&whole)).into_response()
}

fn message(content: Value, output_tokens: u32) -> Value {
    let usage = json!({ "input_tokens": 9, "output_tokens": output_tokens });
    json!({ "type": "message", "role": "assistant", "content": content, "usage": usage })
}

fn events() -> Vec<String> {
    let block = json!({ "type": "text", "text": "" });
    let text = json!({ "type": "text_delta", "text": "Hello" });
    let usage = json!({ "output_tokens": OUTPUT_TOKENS });
    let events = [
        json!({ "type": "message_start", "message": message(json!([]), 1) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": text }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    events.map(|it| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap())).into()
}

#[tokio::test]
#[ignore = "needs Python and .ci/install"]
async fn the_anthropic_package_is_never_refused() {
    let tokens = Tokens::full();
    let server = Router::new().route("/v1/messages", post(answer));
    run(python(), "anthropic_batch.py", "anthropic", server.with_state(tokens.clone())).await;
    assert_eq!(tokens.lock().unwrap().calls, Outcomes { served: 32, refused: 0 });
}
