//! Buckets and ceilings.

use std::time::Duration;

use itd_mock::{Error, ItdMock};
use itd_runtime::Counting;
use serde_json::json;
use tokio::time::advance;

use crate::wire::{Seen, Wire};

const FEED: &str = "GET /api/posts";

fn limited() -> (ItdMock, Wire) {
    let mock = ItdMock::new();
    let wire = Wire::to(&mock).token("demo");
    (mock, wire)
}

async fn post(wire: &Wire) -> Seen {
    wire.send("POST /api/posts", json!({"content": "hi"})).await
}

fn quota(seen: &Seen) -> (u16, Option<&str>, Option<&str>) {
    (seen.status, seen.header("x-ratelimit-limit"), seen.header("x-ratelimit-remaining"))
}

#[tokio::test(start_paused = true)]
async fn a_spent_bucket_refuses_with_the_real_reply_and_delays_no_other() {
    let (mock, wire) = limited();
    for remaining in ["4", "3", "2", "1", "0"] {
        assert_eq!(quota(&post(&wire).await), (201, Some("5"), Some(remaining)));
    }
    let refused = post(&wire).await;
    assert_eq!(quota(&refused), (429, Some("5"), Some("0")));
    assert_eq!(refused.body, json!({"error": "Too Many Requests"}));
    assert_eq!(refused.header("retry-after"), None);
    assert_eq!(wire.call(FEED).await.status, 200);
    assert_eq!((mock.refusals(), mock.calls("posts.create"), mock.demo().posts().len()), (1, 6, 5));
}

#[tokio::test(start_paused = true)]
async fn errors_and_unknown_paths_spend_quota_but_the_status_host_does_not() {
    let (_, wire) = limited();
    assert_eq!(quota(&wire.call("GET /api/posts/none").await), (404, Some("150"), Some("149")));
    assert_eq!(quota(&wire.call("GET /api/status").await), (200, None, None));
    assert_eq!(quota(&wire.call("GET /nowhere").await), (404, Some("150"), Some("148")));
    let stranger = wire.token("forged").call("GET /api/posts/none").await;
    assert_eq!(quota(&stranger), (401, Some("150"), Some("147")));
}

#[tokio::test(start_paused = true)]
async fn the_rule_and_its_phase_decide_when_quota_returns() {
    for (counting, seconds) in [
        (Counting::Fixed, 60),
        (Counting::Aligned, 15),
        (Counting::Weighted, 16),
        (Counting::Sliding, 60),
        (Counting::Token, 30),
    ] {
        let (mock, wire) = limited();
        mock.enforce_ceilings(false);
        mock.set_counting(counting, Duration::from_secs(45));
        mock.set_limit("feed", 2).unwrap();
        mock.spend("feed", u32::MAX).unwrap();
        advance(Duration::from_secs(seconds - 1)).await;
        assert_eq!(wire.call(FEED).await.status, 429, "{counting}");
        advance(Duration::from_secs(1)).await;
        assert_eq!(wire.call(FEED).await.status, 200, "{counting}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_can_change_mid_run_and_others_can_spend_it() {
    let (mock, wire) = limited();
    wire.call(FEED).await;
    mock.set_limit("feed", 10).unwrap();
    mock.spend("feed", 3).unwrap();
    assert_eq!(quota(&wire.call(FEED).await), (200, Some("10"), Some("5")));
    mock.set_limit("feed", 0).unwrap();
    assert_eq!(wire.call(FEED).await.status, 429);
    mock.enforce_limits(false);
    assert_eq!(quota(&wire.call(FEED).await), (200, None, None));
    assert!(matches!(mock.spend("fed", 1), Err(Error::UnknownBucket(_))));
}

#[tokio::test(start_paused = true)]
async fn an_accounts_ceiling_names_its_wait_and_spares_other_accounts() {
    let (mock, wire) = limited();
    mock.enforce_limits(false);
    for _ in 0..25 {
        assert_eq!(post(&wire).await.status, 201);
        advance(Duration::from_secs(12)).await;
    }
    // A new login of the same account is under the same ceiling.
    let refused = post(&wire.token(&mock.demo().login().access_token)).await;
    assert_eq!((refused.status, refused.code()), (429, "RATE_LIMIT_EXCEEDED"));
    assert_eq!(refused.body["error"]["retryAfter"], 3300);
    let alice = wire.token(&mock.user("alice").unwrap().login().access_token);
    assert_eq!(post(&alice).await.status, 201);
    advance(Duration::from_secs(3300)).await;
    assert_eq!(post(&wire).await.status, 201);
}

#[tokio::test(start_paused = true)]
async fn the_address_ceiling_covers_every_bucket_and_scales_with_the_window() {
    let (mock, wire) = limited();
    mock.set_window(Duration::from_secs(2));
    for _ in 0..90 {
        wire.call("GET /nowhere").await;
    }
    assert_eq!(wire.call(FEED).await.code(), "ADDRESS_CEILING");
    assert_eq!(wire.call("GET /api/status").await.status, 200);
    advance(Duration::from_secs(2)).await;
    assert_eq!(wire.call(FEED).await.status, 200);
    assert_eq!(mock.refusals(), 1);
}

#[tokio::test(start_paused = true)]
async fn extreme_settings_panic_nowhere() {
    let (mock, wire) = limited();
    for duration in [Duration::ZERO, Duration::MAX] {
        mock.set_window(duration);
        mock.set_token_lifetime(duration);
        mock.demo().login();
        for &counting in Counting::ALL {
            mock.set_counting(counting, duration);
            assert_eq!(wire.call(FEED).await.status, 200);
        }
    }
}
