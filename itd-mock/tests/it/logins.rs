//! Tokens, and the ways to get them.

use std::time::Duration;

use itd_mock::ItdMock;
use serde_json::{Value, json};
use tokio::time::advance;

use crate::wire::{Seen, Wire, unlimited};

async fn auth(wire: &Wire, step: &str, body: Value) -> Seen {
    wire.send(&format!("POST /api/v1/auth/{step}"), body).await
}

async fn refresh(wire: &Wire, token: &str) -> Seen {
    let cookies = format!("is_auth=1; refresh_token={token}");
    wire.header("cookie", &cookies).call("POST /api/v1/auth/refresh").await
}

async fn me(wire: &Wire, token: &str) -> Seen {
    wire.token(token).call("GET /api/users/me").await
}

fn refresh_token(seen: &Seen) -> &str {
    let (pair, attributes) = seen.header("set-cookie").unwrap().split_once("; ").unwrap();
    assert_eq!(attributes, "Path=/api/v1/auth; Max-Age=2592000; HttpOnly");
    pair.strip_prefix("refresh_token=").unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_access_token_expires_and_demo_never_does() {
    let (mock, wire) = unlimited();
    mock.set_token_lifetime(Duration::from_secs(60));
    let token = mock.demo().login().access_token;
    advance(Duration::from_secs(59)).await;
    assert_eq!(me(&wire, &token).await.text("/username"), "demo");
    advance(Duration::from_secs(2)).await;
    assert_eq!(me(&wire, &token).await.status, 401);

    let token = mock.demo().login().access_token;
    mock.expire_tokens();
    assert_eq!((me(&wire, &token).await.status, me(&wire, "demo").await.status), (401, 200));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_kills_the_old_cookie() {
    let (mock, wire) = unlimited();
    let first = refresh(&wire, "demo").await;
    let second = refresh(&wire, refresh_token(&first)).await;
    assert_eq!(me(&wire, second.text("/accessToken")).await.status, 200);
    assert_eq!(refresh(&wire, refresh_token(&first)).await.code(), "SESSION_NOT_FOUND");
    assert_eq!(wire.call("POST /api/v1/auth/refresh").await.code(), "REFRESH_TOKEN_MISSING");
    advance(Duration::from_secs(31 * 86_400)).await;
    assert_eq!(refresh(&wire, refresh_token(&second)).await.code(), "SESSION_EXPIRED");
    assert_eq!((mock.refreshes(), mock.refused_refreshes()), (2, 3));
}

#[tokio::test(start_paused = true)]
async fn logging_out_ends_only_that_login() {
    let (mock, wire) = unlimited();
    let (one, other) = (mock.demo().login(), mock.demo().login());
    wire.token(&one.access_token).call("POST /api/v1/auth/logout").await;
    assert_eq!(me(&wire, &one.access_token).await.status, 401);
    assert_eq!(refresh(&wire, &one.refresh_token).await.status, 401);
    let listed = wire.token(&other.access_token).call("GET /api/v1/auth/sessions").await.body;
    assert_eq!(listed["sessions"][0]["isCurrent"], true);
    assert_eq!(listed["sessions"][1], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn signing_in_takes_a_captcha_the_password_and_perhaps_a_code() {
    let (mock, wire) = unlimited();
    let bot = mock.add_user("bot").unwrap();
    let mut form = json!({"email": bot.email(), "password": "wrong"});
    assert_eq!(auth(&wire, "sign-in", form.clone()).await.status, 422);
    form["turnstileToken"] = "solved".into();
    assert_eq!(auth(&wire, "sign-in", form.clone()).await.code(), "INVALID_CREDENTIALS");
    form["password"] = bot.password().into();
    let direct = auth(&wire, "sign-in", form.clone()).await;
    assert_eq!(refresh(&wire, refresh_token(&direct)).await.status, 200);

    bot.require_otp(true);
    form["flowToken"] = auth(&wire, "sign-in", form.clone()).await.text("/flowToken").into();
    form["otp"] = "000000".into();
    assert_eq!(auth(&wire, "verify-otp", form.clone()).await.code(), "OTP_INVALID");
    form["otp"] = ItdMock::OTP.into();
    let verified = auth(&wire, "verify-otp", form.clone()).await;
    assert_eq!(me(&wire, verified.text("/accessToken")).await.text("/username"), "bot");
    assert_eq!(auth(&wire, "verify-otp", form).await.code(), "INVALID_FLOW_TOKEN");
}

#[tokio::test(start_paused = true)]
async fn a_new_account_needs_a_profile_and_a_reset_ends_its_logins() {
    let (mock, wire) = unlimited();
    let mut form = json!({
        "email": "new@example.com", "password": "first-password", "newPassword": "second-password",
        "token": "solved", "otp": ItdMock::OTP,
    });
    form["flowToken"] = auth(&wire, "sign-up", form.clone()).await.text("/flowToken").into();
    let new = wire.token(auth(&wire, "verify-otp", form.clone()).await.text("/accessToken"));
    assert_eq!(new.call("GET /api/users/me").await.status, 404);
    assert_eq!(new.call("GET /api/posts").await.code(), "PROFILE_REQUIRED");
    let profile = |name| json!({"username": name, "displayName": "New"});
    assert_eq!(
        new.send("POST /api/users/profile", profile("Alice")).await.code(),
        "USERNAME_TAKEN"
    );
    assert_eq!(new.send("POST /api/users/profile", profile("newcomer")).await.status, 200);

    form["flowToken"] =
        auth(&wire, "forgot-password", form.clone()).await.text("/flowToken").into();
    assert_eq!(auth(&wire, "reset-password", form).await.status, 200);
    assert_eq!(mock.user("newcomer").unwrap().password(), "second-password");
    assert_eq!(new.call("GET /api/users/me").await.status, 401);
}

#[tokio::test(start_paused = true)]
async fn an_approved_qr_code_signs_in_once() {
    let (mock, wire) = unlimited();
    let start = wire.call("POST /api/v1/auth/qr/start").await;
    let mut claim = start.body.clone();
    let mut events = wire.events("POST /api/v1/auth/qr/stream", claim.clone()).await;
    assert_eq!(auth(&wire, "qr/claim", claim.clone()).await.text("/status"), "pending");

    mock.user("bob").unwrap().approve_qr(start.text("/payload")).unwrap();
    for status in ["pending", "scanned", "approved"] {
        assert_eq!(events.next().await.unwrap()["status"], status);
    }
    assert_eq!(events.next().await, None);

    mock.require_qr_captcha(true);
    assert_eq!(auth(&wire, "qr/claim", claim.clone()).await.text("/status"), "captcha_required");
    claim["token"] = "solved".into();
    let claimed = auth(&wire, "qr/claim", claim.clone()).await;
    assert_eq!(me(&wire, claimed.text("/accessToken")).await.text("/username"), "bob");
    assert_eq!(auth(&wire, "qr/claim", claim).await.code(), "QR_ALREADY_USED");
}

#[tokio::test(start_paused = true)]
async fn a_qr_code_that_nobody_scans_ends_its_stream_with_no_verdict() {
    let (_, wire) = unlimited();
    let claim = wire.call("POST /api/v1/auth/qr/start").await.body;
    let mut events = wire.events("POST /api/v1/auth/qr/stream", claim.clone()).await;
    assert_eq!(events.next().await.unwrap()["expiresIn"], 90);
    assert_eq!(events.next().await, None);
    assert_eq!(auth(&wire, "qr/claim", claim).await.code(), "QR_EXPIRED");
}
