//! The vendors' own SDKs, sent through the presets to imitations of their servers. Each script
//! asks for more than its server's limit allows at once, and repeats nothing itself.

mod anthropic;
mod github;
mod openai;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::process::Command;

use crate::support::*;

type Shared<T> = Arc<Mutex<T>>;

#[derive(Debug, Default, PartialEq)]
struct Outcomes {
    served: u32,
    refused: u32,
}

/// Tokens that come back evenly, the whole limit in a minute.
struct Tokens {
    level: f64,
    at: Instant,
    calls: Outcomes,
}

impl Tokens {
    const LIMIT: f64 = 60_000.0;
    const PER_SECOND: f64 = Self::LIMIT / 60.0;

    fn full() -> Shared<Self> {
        let tokens = Self { level: Self::LIMIT, at: Instant::now(), calls: Outcomes::default() };
        Arc::new(Mutex::new(tokens))
    }

    fn take(&mut self, cost: f64) -> bool {
        let refill = self.at.elapsed().as_secs_f64() * Self::PER_SECOND;
        self.level = (self.level + refill).min(Self::LIMIT);
        self.at = Instant::now();
        if self.level < cost {
            self.calls.refused += 1;
            return false;
        }
        self.level -= cost;
        self.calls.served += 1;
        true
    }

    fn seconds_until_full(&self) -> f64 {
        (Self::LIMIT - self.level) / Self::PER_SECOND
    }
}

fn event_stream(events: Vec<String>) -> Response {
    let body = Body::from_stream(stream::iter(events).map(std::io::Result::Ok));
    ([("content-type", "text/event-stream")], body).into_response()
}

fn tools() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools")
}

fn python() -> Command {
    Command::new(tools().join("venv/bin/python"))
}

async fn run(mut sdk: Command, script: &str, preset: &str, server: Router) {
    let proxy = Running::with_preset(preset, server).await;
    sdk.arg(Path::new("tests/sdks").join(script)).arg(&proxy.url);
    output_of(sdk, &[]).await;
}

/// It sees none of the user's variables, which may hold a real key or base URL.
async fn output_of(mut sdk: Command, variables: &[(&str, &str)]) -> String {
    sdk.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    sdk.env("NODE_PATH", tools().join("node_modules")).envs(variables.iter().copied());
    let output = soon(sdk.kill_on_drop(true).output()).await.expect("run .ci/install");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
