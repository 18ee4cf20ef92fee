//! Tokens given to the builder, and how they meet a stored login.

use itd_api::ErrorKind;
use itd_api::login::LoginFile;
use itd_mock::Fault;
use tokio::time::sleep;

use super::*;

#[tokio::test(start_paused = true)]
async fn an_access_token_alone_needs_no_refresh_and_writes_no_file() {
    let site = Site::new();
    let home = tempfile::tempdir().unwrap();
    let jwt = site.user.login().access_token;
    for (token, user) in
        [("demo", Some("demo")), (&jwt, Some("bot")), ("любой текст", None), ("a.b.c", None)]
    {
        let builder =
            site.builder().login_store(LoginFile::new(home.path().join("new/logins.json")));
        let itd = builder.access_token(token).build().unwrap();
        assert_eq!(who(&itd).await.ok().as_deref(), user);
        assert_eq!(
            site.last("users.me").headers["authorization"],
            format!("Bearer {token}").as_bytes()
        );
        itd.login().save().await.unwrap();
        itd.close().await;
    }
    assert_eq!((site.mock.calls("users.me"), site.mock.calls("auth.refresh")), (4, 0));
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn tokens_are_trimmed_and_impossible_ones_refused() {
    let site = Site::new();
    let token = format!("\u{feff}{}\r\n", site.user.login().refresh_token);
    assert_eq!(
        who(&site.builder().access_token(" ").refresh_token(token).build().unwrap()).await.unwrap(),
        "bot"
    );

    for builder in [
        site.builder().access_token("a\nb"),
        site.builder().refresh_token("a; b=c"),
        site.builder().account_name(" "),
    ] {
        assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::Config);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_login_only_calls_that_need_one_fail() {
    let site = Site::new();
    let itd = site.client();
    assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(itd.auth().refresh().await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert!(site.mock.requests().is_empty());
    assert!(!itd.auth().check().await.unwrap().authenticated);
    itd.users().me().header("authorization", "Bearer demo").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_stored_token_wins_over_the_stale_one_it_descends_from() {
    for with_access_token in [false, true] {
        let site = Site::new();
        let given = site.user.login();
        let access_token = if with_access_token { given.access_token.as_str() } else { "" };
        for _ in 0..4 {
            let itd = site
                .builder()
                .access_token(access_token)
                .refresh_token(&given.refresh_token)
                .build()
                .unwrap();
            who(&itd).await.unwrap();
            sleep(LIFETIME).await;
        }
        assert_eq!((site.mock.refused_refreshes(), site.mock.calls("users.me")), (0, 4));
        assert_eq!(site.saw(|event| matches!(event, LoginEvent::TokenIgnored)), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_copied_out_of_the_store_is_spent_once() {
    let site = Site::new();
    site.signed_in().await;
    let copied = site.stored().await["refresh_token"].as_str().unwrap().to_owned();
    for _ in 0..3 {
        who(&site.builder().refresh_token(&copied).build().unwrap()).await.unwrap();
        sleep(LIFETIME).await;
    }
    assert_eq!(site.mock.refused_refreshes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_really_new_token_replaces_the_stored_login() {
    let site = Site::new();
    site.signed_in().await;
    let alice = site.mock.user("alice").unwrap().login();
    assert_eq!(
        who(&site.builder().refresh_token(alice.refresh_token).build().unwrap()).await.unwrap(),
        "alice"
    );
    assert_eq!(who(&site.client()).await.unwrap(), "alice");
}

#[tokio::test(start_paused = true)]
async fn a_new_token_that_is_dead_costs_one_request_and_no_login() {
    let site = Site::new();
    site.signed_in().await;
    for run in 1..=3 {
        assert_eq!(
            who(&site.builder().refresh_token("dead").build().unwrap()).await.unwrap(),
            "bot"
        );
        assert_eq!(site.saw(|event| matches!(event, LoginEvent::TokenIgnored)), run);
        sleep(LIFETIME).await;
    }
    assert_eq!(site.mock.refused_refreshes(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_new_token_that_could_not_be_tried_does_not_fall_back_on_another_login() {
    let site = Site::new();
    site.signed_in().await;
    let alice = site.mock.user("alice").unwrap().login();
    let itd = site.builder().refresh_token(alice.refresh_token).build().unwrap();
    site.mock.inject(Fault::status(503).on("auth.refresh")).unwrap();
    assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Server);
    itd.login().save().await.unwrap();
    assert_eq!(who(&site.client()).await.unwrap(), "bot");
    assert_eq!(who(&itd).await.unwrap(), "alice");
}

#[tokio::test(start_paused = true)]
async fn a_pair_of_tokens_is_used_as_it_is_and_stored_on_close() {
    let site = Site::new();
    let given = site.user.login();
    let itd = site
        .builder()
        .access_token(given.access_token)
        .refresh_token(given.refresh_token)
        .build()
        .unwrap();
    who(&itd).await.unwrap();
    itd.close().await;
    who(&site.client()).await.unwrap();
    assert_eq!(site.mock.refreshes(), 0);
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn an_expired_access_token_gives_way_only_to_the_same_users_login() {
    let site = Site::new();
    site.signed_in().await;
    let own = site.builder().access_token(site.user.login().access_token).build().unwrap();
    let alice = site.mock.user("alice").unwrap().login();
    let other = site.builder().access_token(alice.access_token).build().unwrap();
    assert_eq!(who(&other).await.unwrap(), "alice");

    sleep(LIFETIME).await;
    assert_eq!(who(&own).await.unwrap(), "bot");
    assert_eq!(who(&other).await.unwrap_err().kind(), ErrorKind::Unauthorized);
}

#[tokio::test(start_paused = true)]
async fn logging_out_given_tokens_leaves_another_stored_login_alone() {
    for with_refresh_token in [false, true] {
        let site = Site::new();
        site.signed_in().await;
        let alice = site.mock.user("alice").unwrap().login();
        let refresh_token = if with_refresh_token { alice.refresh_token.as_str() } else { "" };
        let itd = site
            .builder()
            .access_token(&alice.access_token)
            .refresh_token(refresh_token)
            .build()
            .unwrap();

        itd.auth().logout().await.unwrap();
        let request = site.last("auth.logout");
        assert_eq!(
            header(&request, "authorization"),
            Some(&*format!("Bearer {}", alice.access_token))
        );
        let cookie = header(&request, "cookie").unwrap_or_default();
        assert_eq!(
            cookie.split("; ").find_map(|pair| pair.strip_prefix("refresh_token=")).unwrap_or(""),
            refresh_token
        );
        assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
        assert!(site.stored_login_works().await);
    }
}

#[tokio::test(start_paused = true)]
async fn signing_in_with_a_refresh_token_says_whether_it_worked() {
    let site = Site::new();
    let itd = site.signed_in().await;
    assert_eq!(
        itd.login().with_refresh_token("dead").await.unwrap_err().kind(),
        ErrorKind::Unauthorized
    );
    assert_eq!(who(&itd).await.unwrap(), "bot");

    let alice = site.mock.user("alice").unwrap().login();
    for _ in 0..2 {
        itd.login().with_refresh_token(&alice.refresh_token).await.unwrap();
        assert_eq!(who(&site.client()).await.unwrap(), "alice");
    }
    assert_eq!((site.mock.refreshes(), site.mock.refused_refreshes()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn signing_in_again_with_a_token_whose_login_has_ended_is_refused() {
    let site = Site::new();
    let (itd, token) = (site.client(), site.mock.user("alice").unwrap().login().refresh_token);
    itd.login().with_refresh_token(&token).await.unwrap();

    let revoked = Fault::reply(401, r#"{"error":{"code":"SESSION_REVOKED"}}"#);
    site.mock.inject(revoked.on("auth.refresh")).unwrap();
    let error = itd.login().with_refresh_token(&token).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unauthorized);
}

#[tokio::test(start_paused = true)]
async fn the_users_own_cookies_are_sent_and_do_not_touch_the_login() {
    let site = Site::new();
    let itd = site.sign_in(site.builder().header("cookie", "guard=1")).await;
    who(&itd).await.unwrap();
    assert_eq!(header(&site.last("users.me"), "cookie"), Some("is_auth=1; guard=1"));

    let before = site.stored().await;
    let alice = format!("refresh_token={}", site.mock.user("alice").unwrap().login().refresh_token);
    itd.auth().refresh().header("cookie", &alice).await.unwrap();
    itd.auth().refresh().header("cookie", &alice).await.unwrap_err();
    assert_eq!(site.stored().await, before);
}
