//! Quota that the proxy shares with other processes, and between a user's tokens.

use std::time::Duration;

use axum::Router;
use itd_api::{Bucket, Counting};

use super::{Proxy, error, host, send};
use crate::support::World;

#[tokio::test]
async fn the_proxy_and_other_commands_spend_one_bucket() {
    let world = World::new().await;
    world.mock.set_counting(Counting::Fixed, Duration::ZERO);
    let other_spelling = world.server.url().to_uppercase() + "/";
    let proxy =
        Proxy::start(world.itd("proxy --max-wait 1s").env("ITD_BASE_URL", &other_spelling)).await;
    let by_proxy = || send(proxy.get("/api/verification/status").bearer_auth("demo"));
    let by_command = || world.itd("call verification.status --max-wait 1s").run();
    for _ in 0..Bucket::VerificationStatus.limit() / 2 {
        by_command().await.ok();
        assert_eq!(by_proxy().await.status(), 200);
    }
    assert_eq!(error(by_proxy().await).await, (429, "PROXY_WAIT_TOO_LONG".into()));
    assert_eq!((by_command().await.code, world.mock.refusals()), (4, 0));
}

#[tokio::test]
async fn an_account_ceiling_follows_the_user_across_tokens_and_processes() {
    let world = World::new().await;
    let proxy = Proxy::start(world.itd("proxy --max-wait 1s")).await;
    // The ceiling of comments, 5 a minute, is far below their bucket.
    let post = world.mock.demo().post("Hello").unwrap();
    let by_proxy = |token: String| {
        let request = proxy.post(&format!("/api/posts/{post}/comments")).bearer_auth(token);
        send(request.header("content-type", "application/json").body(r#"{"content":"Hi"}"#))
    };
    let alice = world.mock.user("alice").unwrap();
    let tokens: [&dyn Fn() -> String; 2] = [&|| alice.login().access_token, &|| "demo".to_owned()];
    for token in tokens {
        let command = world.itd("call posts.comment content=Hi").arg(&format!("postId={post}"));
        command.env("ITD_ACCESS_TOKEN", &token()).run().await.ok();
        for _ in 0..4 {
            assert!(by_proxy(token()).await.status().is_success());
        }
        assert_eq!(error(by_proxy(token()).await).await, (429, "PROXY_WAIT_TOO_LONG".into()));
    }
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn a_bucket_has_a_counter_for_each_credential_and_parameter() {
    let spec = "credentials: { key: { header: x-key } }
buckets: { default: { limit: 1, window: 1h, per: [key, '{id}'] } }
operations:
  a.get: { method: GET, path: '/a/{id}', auth: key }";
    let url = host(Router::new().fallback(async || ())).await;
    let proxy = Proxy::with_spec(&World::new().await, &url, spec, "").await;
    for (key, id, status) in [("k", 1, 200), ("k", 2, 200), ("l", 1, 200), ("k", 1, 429)] {
        assert_eq!(
            send(proxy.get(&format!("/a/{id}")).header("x-key", key)).await.status(),
            status
        );
    }
}
