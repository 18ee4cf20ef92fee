//! What a failing server does to a login.

use futures_util::future::join_all;
use itd_api::ErrorKind;
use itd_mock::Fault;
use tokio::time::{Instant, sleep, timeout};

use super::*;

/// Everything that can come in place of an answer without being the API's refusal.
fn passing_faults() -> Vec<Fault> {
    let mut faults =
        vec![Fault::disconnect(), Fault::stall(), Fault::html(), Fault::reply(200, "{}")];
    faults.extend([400, 401, 403, 404, 429, 500, 502].map(Fault::status));
    faults.extend(
        [200, 401, 403].map(|status| Fault::reply(status, "<html>Checking your browser</html>")),
    );
    faults.push(Fault::gateway_401());
    faults.push(Fault::reply(503, r#"{"error":{"code":"SESSION_NOT_FOUND"}}"#));
    faults
}

#[tokio::test(start_paused = true)]
async fn no_passing_fault_erases_a_login() {
    for fault in passing_faults() {
        let site = Site::new();
        let itd = site.signed_in().await;
        let name = format!("{fault:?}");
        site.mock.inject(fault.on("auth.refresh").always()).unwrap();
        sleep(LIFETIME).await;

        let error = itd.posts().create("hello").await.unwrap_err();
        assert_ne!(error.kind(), ErrorKind::Unauthorized, "{name}");
        assert!(!error.outcome_unknown() && site.mock.calls("posts.create") == 0, "{name}");
        site.mock.clear_faults();
        assert_eq!(who(&itd).await.unwrap(), "bot", "{name}");
        assert!(site.stored_login_works().await, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_early_refresh_that_fails_does_not_fail_the_call() {
    for fault in passing_faults() {
        let site = Site::new();
        let itd = site.signed_in().await;
        let name = format!("{fault:?}");
        site.mock.inject(fault.on("auth.refresh").always()).unwrap();
        sleep(NEARLY_LIFETIME).await;

        let start = Instant::now();
        for _ in 0..20 {
            assert_eq!(who(&itd).await.unwrap(), "bot", "{name}");
        }
        assert!(start.elapsed() <= secs(6) && site.mock.calls("auth.refresh") <= 2, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cookie_is_kept_when_the_body_after_it_is_cut() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.inject(Fault::truncated_body().on("auth.refresh")).unwrap();
    sleep(LIFETIME).await;
    who(&itd).await.unwrap();

    site.mock.inject(Fault::truncated_body().on("auth.refresh").always()).unwrap();
    sleep(LIFETIME).await;
    who(&itd).await.unwrap_err();
    assert!(site.stored_login_works().await);
    assert_eq!(site.mock.refused_refreshes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_dead_refresh_token_is_sent_once() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let device = site.stored().await["device_id"].clone();
    site.user.revoke_logins();
    for _ in 0..20 {
        let error = who(&itd).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.code()),
            (ErrorKind::Unauthorized, Some("SESSION_NOT_FOUND"))
        );
        who(&site.client()).await.unwrap_err();
    }
    assert_eq!((site.mock.calls("auth.refresh"), site.mock.calls("users.me")), (1, 1));
    assert_eq!(site.saw(|event| matches!(event, LoginEvent::Ended(_))), 1);
    assert_eq!(site.stored().await, serde_json::json!({ "device_id": device }));
}

#[tokio::test(start_paused = true)]
async fn a_client_whose_login_ended_goes_on_once_another_signs_in() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.user.revoke_logins();
    who(&itd).await.unwrap_err();
    site.signed_in().await;
    assert_eq!(who(&itd).await.unwrap(), "bot");
}

#[tokio::test(start_paused = true)]
async fn a_logout_that_does_not_get_through_keeps_the_login() {
    for fault in [Fault::disconnect(), Fault::status(502), Fault::html(), Fault::gateway_401()] {
        let site = Site::new();
        let itd = site.signed_in().await;
        site.mock.inject(fault.on("auth.logout")).unwrap();
        itd.login().logout().await.unwrap_err();
        assert!(site.stored_login_works().await);

        itd.login().forget().await.unwrap();
        assert!(!site.stored_login_works().await);
    }
}

/// 401s that name no verdict on the refresh token, whoever sends them.
fn open_401s() -> [Fault; 4] {
    let json = Fault::reply(401, r#"{"message":"Unauthorized"}"#);
    [Fault::gateway_401(), Fault::status(401), json, Fault::reply(401, "UNAUTHORIZED")]
}

#[tokio::test(start_paused = true)]
async fn no_call_ends_a_login_over_a_401_with_no_verdict() {
    for fault in open_401s() {
        let site = Site::new();
        let itd = site.signed_in().await;
        let before = site.stored().await;
        site.mock.inject(fault.always()).unwrap();

        itd.auth().logout().await.unwrap_err();
        who(&itd).await.unwrap_err();
        itd.auth().refresh().await.unwrap_err();
        itd.login().logout().await.unwrap_err();
        itd.login().with_refresh_token("another").await.unwrap_err();
        assert_eq!(site.stored().await, before);
        assert_eq!(site.saw(|event| matches!(event, LoginEvent::Ended(_))), 0);
        site.mock.clear_faults();
        assert_eq!(who(&itd).await.unwrap(), "bot");
    }
}

#[tokio::test(start_paused = true)]
async fn a_given_token_is_not_written_off_over_a_401_with_no_verdict() {
    for fault in open_401s() {
        let site = Site::new();
        let builder = site.builder().refresh_token(site.user.login().refresh_token);
        site.mock.inject(fault).unwrap();
        who(&builder.clone().build().unwrap()).await.unwrap_err();
        assert_eq!(who(&builder.build().unwrap()).await.unwrap(), "bot");
    }
}

#[tokio::test(start_paused = true)]
async fn a_logout_whose_access_token_is_refused_still_ends_the_login_on_the_server() {
    let site = Site::new();
    let itd = site.signed_in().await;
    site.mock.expire_tokens();
    itd.login().logout().await.unwrap();
    assert!(!itd.login().status().await.unwrap().signed_in);
    assert_eq!(site.signed_in().await.auth().sessions().await.unwrap().len(), 1);
}

/// A process that calls, refreshes, gives up, closes and restarts at random.
async fn restless(site: &Site, token: &str, mut random: fastrand::Rng) {
    let start = || site.builder().refresh_token(token).build().unwrap();
    let mut itd = start();
    for _ in 0..150 {
        let patience = Duration::from_millis(random.u64(..4000));
        match random.u8(..10) {
            0 => itd = start(),
            1 => drop(timeout(patience, itd.close()).await),
            2 => drop(timeout(patience, itd.auth().refresh()).await),
            3 => site.mock.expire_tokens(),
            _ => drop(timeout(patience, who(&itd)).await),
        }
        sleep(Duration::from_millis(random.u64(..5000))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn no_order_of_faults_and_restarts_spends_a_token_twice() {
    for seed in 0..8 {
        let site = Site::new();
        site.mock.set_token_lifetime(secs(20));
        let slow = Fault::delay(secs(2)).after_write();
        for (n, fault) in (0..).zip([
            Fault::truncated_body(),
            Fault::status(502),
            Fault::disconnect(),
            Fault::html(),
            Fault::gateway_401(),
            slow,
        ]) {
            site.mock.inject(fault.on("auth.refresh").chance(0.15, seed * 8 + n)).unwrap();
        }
        let token = site.user.login().refresh_token;
        join_all((0..3).map(|n| restless(&site, &token, fastrand::Rng::with_seed(seed * 8 + n))))
            .await;

        assert!(site.stored_login_works().await && site.mock.refreshes() > 20, "seed {seed}");
        assert_eq!(site.mock.refused_refreshes(), 0, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn max_wait_caps_the_wait_for_a_refresh_which_still_finishes() {
    for expires_by_clock in [true, false] {
        let site = Site::new();
        let itd = site.signed_in().await;
        site.mock.inject(Fault::status(429).on("auth.refresh").times(3)).unwrap();
        if expires_by_clock {
            sleep(LIFETIME).await
        } else {
            site.mock.expire_tokens()
        }

        let start = Instant::now();
        let error = itd.users().me().max_wait(secs(10)).await.unwrap_err();
        assert_eq!((error.kind(), start.elapsed().as_secs()), (ErrorKind::RateLimited, 10));
        who(&itd).await.unwrap();
        assert_eq!(site.mock.refreshes(), 1);
    }
}
