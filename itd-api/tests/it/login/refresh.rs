//! When a token is refreshed, and by whom.

use std::time::SystemTime;

use futures_util::future::{BoxFuture, join_all};
use itd_api::runtime::{Body, Transport, TransportError};
use itd_api::{ErrorKind, Pacing, Priority, Rate, RateLimitOptions};
use itd_mock::Fault;
use tokio::time::{sleep, timeout};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_token_is_replaced_shortly_before_it_expires() {
    let site = Site::new();
    let itd = site.signed_in().await;
    sleep(secs(14 * 60)).await;
    who(&itd).await.unwrap();
    assert_eq!(site.mock.refreshes(), 0);

    sleep(secs(40)).await;
    who(&itd).await.unwrap();
    assert_eq!((site.mock.refreshes(), site.mock.calls("users.me")), (1, 2));
    assert_eq!(site.saw(|event| matches!(event, LoginEvent::Refreshed)), 1);
}

#[tokio::test(start_paused = true)]
async fn a_thousand_concurrent_calls_cause_one_refresh() {
    for concurrency in [1, 6] {
        let site = Site::new();
        let options = RateLimitOptions::default().ceilings(false).concurrency(concurrency);
        let itd = site.sign_in(site.builder().rate_limit(options)).await;
        site.mock.record_requests(false);

        sleep(LIFETIME).await;
        assert!(join_all((0..1000).map(|_| who(&itd))).await.iter().all(Result::is_ok));
        assert_eq!(site.mock.calls("auth.refresh"), 1);

        site.mock.expire_tokens();
        assert!(join_all((0..1000).map(|_| who(&itd))).await.iter().all(Result::is_ok));
        assert_eq!(site.mock.calls("auth.refresh"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_repeated_once_after_a_401() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::status(401).on("users.me").always()).unwrap();
    assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!((site.mock.calls("users.me"), site.mock.refreshes()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_401_that_no_token_cures_does_not_cost_a_refresh_per_call() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::status(401).on("users.me").always()).unwrap();
    for _ in 0..50 {
        who(&itd).await.unwrap_err();
    }
    assert_eq!(site.mock.refreshes(), 3);

    site.mock.clear_faults();
    who(&itd).await.unwrap();
    site.mock.expire_tokens();
    who(&itd).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waited_in_the_queue_leaves_with_the_current_token() {
    let site = Site::new();
    site.mock.set_token_lifetime(secs(10));
    let options = RateLimitOptions::default().pacing(Pacing::Smooth).concurrency(1);
    let itd = site.sign_in(site.builder().rate_limit(options)).await;

    // They leave 12 s apart, so each token runs out while the rest wait.
    let posts =
        join_all((0..4).map(|n| itd.posts().create(format!("post {n}")).into_future())).await;
    assert!(posts.iter().all(Result::is_ok), "{posts:?}");
    assert_eq!((site.mock.calls("posts.create"), site.mock.refreshes()), (4, 3));
}

#[tokio::test(start_paused = true)]
async fn dropping_the_caller_does_not_lose_the_new_token() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::delay(secs(3)).after_write().on("auth.refresh").always()).unwrap();

    sleep(LIFETIME).await;
    timeout(secs(1), who(&itd)).await.unwrap_err();
    sleep(secs(5)).await;
    timeout(secs(1), itd.auth().refresh()).await.unwrap_err();
    drop(itd);
    sleep(secs(5)).await;

    assert_eq!(site.mock.refreshes(), 2);
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn closing_waits_until_the_new_token_is_stored() {
    for dispose in [false, true] {
        let site = Site::new();
        let itd = site.signed_in().await;
        let before = site.stored().await;
        site.mock.inject(Fault::delay(secs(3)).after_write().on("auth.refresh")).unwrap();
        sleep(LIFETIME).await;
        timeout(secs(1), who(&itd)).await.unwrap_err();

        if dispose {
            itd.dispose().await
        } else {
            itd.close().await
        }
        assert_ne!(site.stored().await["refresh_token"], before["refresh_token"]);
        assert!(site.stored_login_works().await);
    }
}

#[tokio::test(start_paused = true)]
async fn clients_of_one_store_take_over_each_others_tokens() {
    let site = Site::new();
    let clients = [site.signed_in().await, site.client(), site.client()];
    site.mock.inject(Fault::delay(secs(1)).after_write().on("auth.refresh").always()).unwrap();
    for round in 1..=5 {
        if round % 2 == 0 {
            site.mock.expire_tokens()
        } else {
            sleep(LIFETIME).await
        }
        assert!(join_all(clients.iter().map(who)).await.iter().all(Result::is_ok));
        assert_eq!(site.mock.calls("auth.refresh"), round);
    }
}

#[tokio::test(start_paused = true)]
async fn direct_refreshes_take_turns_with_the_current_cookie() {
    let site = Site::new();
    let clients = [site.signed_in().await, site.client()];
    site.mock.inject(Fault::delay(secs(1)).after_write().on("auth.refresh").always()).unwrap();
    let tokens =
        join_all(clients.iter().cycle().take(6).map(|itd| itd.auth().refresh().into_future()))
            .await;
    assert!(tokens.iter().all(Result::is_ok));
    assert_eq!((site.mock.refreshes(), site.mock.refused_refreshes()), (6, 0));
    assert_eq!(header(&site.last("auth.refresh"), "authorization"), None);
}

#[tokio::test(start_paused = true)]
async fn a_stream_is_opened_again_with_a_new_token() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.expire_tokens();
    let _stream = itd.notifications().stream().await.unwrap();
    assert_eq!((site.mock.refreshes(), site.mock.open_streams()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_logout_during_a_refresh_stands() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::delay(secs(3)).after_write().on("auth.refresh")).unwrap();
    sleep(LIFETIME).await;
    timeout(secs(1), who(&itd)).await.unwrap_err();

    site.client().login().logout().await.unwrap();
    assert_eq!(site.last("auth.logout").status, Some(204));
    assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(site.stored().await.as_object().unwrap().keys().collect::<Vec<_>>(), ["device_id"]);
    assert_eq!(site.mock.calls("auth.refresh"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_sign_in_during_a_refresh_stands() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::delay(secs(3)).after_write().on("auth.refresh")).unwrap();
    sleep(LIFETIME).await;
    timeout(secs(1), who(&itd)).await.unwrap_err();

    let alice = site.mock.user("alice").unwrap();
    let _ = itd.login().sign_in(&alice.email(), &alice.password(), "solved").await.unwrap();
    sleep(LIFETIME).await;
    assert_eq!(who(&itd).await.unwrap(), "alice");
    assert_eq!(who(&site.client()).await.unwrap(), "alice");
}

#[tokio::test(start_paused = true)]
async fn a_call_refused_for_one_user_is_not_repeated_for_another() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let alice = site.mock.user("alice").unwrap();
    site.client().login().with_refresh_token(alice.login().refresh_token).await.unwrap();
    site.user.revoke_logins();

    let posts = alice.posts().len();
    assert_eq!(itd.posts().create("hello").await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(alice.posts().len(), posts);
}

/// The mock, as seen from a machine whose clock is off by so many hours.
struct Skewed(ItdMock, i64);

impl Transport for Skewed {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        self.0.send(request)
    }

    fn now(&self) -> SystemTime {
        let error = secs(self.1.unsigned_abs() * 3600);
        if self.1 < 0 { self.0.now() - error } else { self.0.now() + error }
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_clock_causes_neither_a_refresh_loop_nor_a_401() {
    for hours in [-24 * 400, -3, 3, 24 * 400] {
        let site = Site::new();
        let builder = site.builder().transport(Skewed(site.mock.clone(), hours));
        let itd = builder.refresh_token(site.user.login().refresh_token).build().unwrap();
        for _ in 0..60 {
            who(&itd).await.unwrap();
            sleep(secs(60)).await;
        }
        assert_eq!((site.mock.refreshes(), site.mock.calls("users.me")), (4, 60), "{hours} h");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_low_work_begins_is_not_held_with_it() {
    let site = Site::new();
    let options = RateLimitOptions::default().ceiling("address", [Rate::new(10, secs(60))]);
    let itd = site.sign_in(site.builder().rate_limit(options)).await;
    let low = itd.with_priority(Priority::Low);
    sleep(NEARLY_LIFETIME - secs(50)).await;
    for _ in 0..9 {
        low.users().me().await.unwrap();
    }

    sleep(secs(50)).await;
    timeout(secs(1), who(&low)).await.unwrap_err();
    assert_eq!((site.mock.refreshes(), site.mock.calls("users.me")), (1, 9));
}

/// The mock, with this cookie added to its replies for a change of password.
struct SettingCookie(ItdMock, String);

impl Transport for SettingCookie {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        if !request.uri().path().ends_with("/change-password") {
            return self.0.send(request);
        }
        let reply = http::Response::builder().header("set-cookie", &self.1);
        Box::pin(async { Ok(reply.body(Body::default()).unwrap()) })
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_token_that_an_ordinary_reply_sets_is_stored() {
    for calls_again in [false, true] {
        let site = Site::new();
        site.signed_in().await;
        site.user.revoke_logins();
        let cookie = format!("refresh_token={}", site.user.login().refresh_token);
        let itd =
            site.builder().transport(SettingCookie(site.mock.clone(), cookie)).build().unwrap();
        itd.auth().change_password("old-password", "new-password").await.unwrap();
        if calls_again {
            who(&itd).await.unwrap();
        } else {
            itd.close().await;
        }
        assert!(site.stored_login_works().await);
    }
}
