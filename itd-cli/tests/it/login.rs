use itd_mock::{Fault, ItdMock};
use serde_json::{Value, json};

use crate::support::{Itd, World};

async fn sign_in(world: &World, user: &str, account: &str) {
    let token = world.mock.user(user).unwrap().login().refresh_token;
    let login = world.guest("login --refresh-token --account").arg(account);
    let ended = login.feed(format!("\u{feff}{token}\r\n")).await.ok();
    assert!(!ended.shows(&token));
}

async fn username(whoami: Itd) -> Value {
    whoami.arg("--json").run().await.json()["username"].take()
}

#[tokio::test]
async fn a_login_outlives_its_access_token_until_logout() {
    let world = World::new().await;
    sign_in(&world, "alice", "default").await;
    for _ in 0..2 {
        world.mock.expire_tokens();
        assert!(world.guest("whoami").run().await.ok().shows("@alice"));
    }
    world.guest("logout").run().await.ok();
    world.guest("whoami").run().await.fails(3, "itd login");
    assert_eq!((world.mock.calls("auth.logout"), world.mock.refused_refreshes()), (1, 0));
}

#[tokio::test]
async fn a_named_account_is_used_whatever_token_the_environment_has() {
    let world = World::new().await;
    sign_in(&world, "alice", "бот 1").await;
    sign_in(&world, "bob", "other").await;

    assert_eq!(username(world.itd("whoami --account").arg("бот 1")).await, "alice");
    assert_eq!(username(world.itd("--account other whoami")).await, "bob");
    assert_eq!(username(world.itd("whoami")).await, "demo");
    world.itd("whoami --account nobody").run().await.fails(3, "itd login");
    let accounts = world.guest("accounts --json").run().await.json();
    assert_eq!([&accounts[0]["account"], &accounts[1]["account"]], ["other", "бот 1"]);
    assert!(accounts[0]["signedIn"] == true && accounts[0]["userId"].is_string(), "{accounts}");
}

#[tokio::test]
async fn a_refresh_token_in_the_environment_serves_run_after_run() {
    let world = World::new().await;
    let token = world.mock.user("bob").unwrap().login().refresh_token;
    for _ in 0..3 {
        assert_eq!(username(world.guest("whoami").env("ITD_REFRESH_TOKEN", &token)).await, "bob");
        world.mock.expire_tokens();
    }
    assert_eq!(world.mock.refused_refreshes(), 0);
}

#[tokio::test]
async fn a_login_is_never_sent_to_another_server() {
    let (world, other) = (World::new().await, World::new().await);
    sign_in(&world, "alice", "default").await;
    let elsewhere = |words| world.guest(words).env("ITD_BASE_URL", other.server.url());
    elsewhere("whoami").run().await.fails(3, "itd login");
    elsewhere("call auth.check").run().await.ok();
    world.guest("call platform.status").env("ITD_STATUS_URL", other.server.url()).run().await.ok();

    let seen = other.mock.requests();
    assert_eq!(seen.len(), 2);
    for request in seen {
        assert!(
            ["authorization", "cookie"].iter().all(|name| !request.headers.contains_key(*name))
        );
    }
    assert_eq!(username(world.guest("whoami")).await, "alice");
}

#[tokio::test]
async fn a_qr_code_is_drawn_and_signs_in_once_approved() {
    let world = World::new().await;
    let carol = world.mock.user("carol").unwrap();
    let mut login = world.guest("login").start();
    login.says("█▀").await;
    let line = login.says("Scan this").await;
    let payload = line.rsplit(' ').next().unwrap();
    carol.scan_qr(payload).unwrap();
    login.says("Approve").await;
    carol.approve_qr(payload).unwrap();

    login.end().await.ok();
    assert_eq!(username(world.guest("whoami")).await, "carol");
}

#[tokio::test]
async fn a_password_a_captcha_token_and_a_code_come_from_a_pipe() {
    let world = World::new().await;
    let bob = world.mock.user("bob").unwrap();
    bob.require_otp(true);
    let login = || world.guest("login --email").arg(&bob.email());
    login().feed(format!("{}\n", bob.password())).await.fails(2, "no captcha token");
    login().feed(format!("{}\nsolved\n{}\n", bob.password(), ItdMock::OTP)).await.ok();
    assert_eq!(username(world.guest("whoami")).await, "bob");
}

#[tokio::test]
async fn a_phone_gets_its_code_only_after_the_documents_are_accepted() {
    let world = World::new().await;
    let bob = world.mock.user("bob").unwrap();
    let login = || world.guest("login --phone").arg(&bob.phone());
    for answer in ["", "no\nsolved\n"] {
        let refused = login().feed(answer).await.fails(2, "not accepted");
        assert!(refused.shows("https://example.com/privacy"), "{refused:?}");
    }
    assert_eq!(world.mock.calls("auth.phone.start"), 0);

    login().feed(format!("Yes\r\nsolved\n{}\n{}\n", ItdMock::OTP, bob.password())).await.ok();
    assert_eq!(username(world.guest("whoami")).await, "bob");
}

#[tokio::test]
async fn a_new_number_is_proved_by_a_call_and_told_to_make_a_profile() {
    let world = World::new().await;
    world.mock.require_phone_call(true);
    let ended = world.guest("login --phone +79123456789").feed("yes\nsolved\n").await.ok();
    assert!(ended.shows("Call +70000000000") && ended.shows("users.createProfile"), "{ended:?}");
}

#[tokio::test]
async fn a_session_file_of_the_typescript_package_is_imported() {
    let world = World::new().await;
    let token = world.mock.user("alice").unwrap().login().refresh_token;
    let cookie = format!("{} refresh_token={token}; Path=/api/v1/auth", world.server.url());
    let file = json!({ "version": 1, "values": { "session": { "cookies": [cookie] } } });
    std::fs::write(world.home.path().join("session.json"), file.to_string()).unwrap();

    assert!(world.guest("login --import session.json").run().await.ok().shows("imported"));
    assert_eq!(username(world.guest("whoami")).await, "alice");
}

#[tokio::test]
async fn a_login_survives_a_refused_token_and_a_failed_logout() {
    let world = World::new().await;
    sign_in(&world, "alice", "default").await;
    let refused = world.guest("login --refresh-token").feed("wrong\n").await.fails(3, "401");
    assert!(!refused.shows("Sign in with"), "{refused:?}");
    world.mock.inject(Fault::status(503).on("auth.logout")).unwrap();
    assert!(world.guest("logout").run().await.shows("--local"));
    assert_eq!(username(world.guest("whoami")).await, "alice");

    world.guest("logout --local").run().await.ok();
    assert_eq!(world.guest("accounts --json").run().await.json(), json!([]));
}
