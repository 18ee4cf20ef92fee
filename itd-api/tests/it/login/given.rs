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
async fn a_new_token_of_the_same_user_replaces_the_stored_login() {
    let site = Site::new();
    let tokens = [(); 2].map(|()| site.user.login().refresh_token);
    for token in [&tokens[0], &tokens[1], &tokens[0]] {
        assert_eq!(
            who(&site.builder().refresh_token(token).build().unwrap()).await.unwrap(),
            "bot"
        );
        sleep(LIFETIME).await;
    }
    assert_eq!(site.saw(|event| matches!(event, LoginEvent::TokenIgnored)), 1);
    assert_eq!(site.mock.refused_refreshes(), 0);
    assert!(site.stored().await.get("others").is_none());
}

#[tokio::test(start_paused = true)]
async fn another_users_token_neither_replaces_the_stored_login_nor_is_lost() {
    for (is_cut, with_access_token) in [(false, false), (false, true), (true, false), (true, true)]
    {
        let site = Site::new();
        site.signed_in().await;
        let alice = site.mock.user("alice").unwrap().login();
        let access_token = if with_access_token { alice.access_token.as_str() } else { "" };
        let as_alice =
            site.builder().access_token(access_token).refresh_token(&alice.refresh_token);
        if is_cut {
            site.mock.inject(Fault::truncated_body().on("auth.refresh")).unwrap();
        }
        for _ in 0..4 {
            let itd = as_alice.clone().build().unwrap();
            assert_eq!(who(&itd).await.unwrap(), "alice");
            assert_eq!(who(&site.client()).await.unwrap(), "bot");
            itd.close().await;
            sleep(LIFETIME).await;
        }
        as_alice.clone().build().unwrap().login().logout().await.unwrap();
        assert_eq!(
            who(&as_alice.build().unwrap()).await.unwrap_err().kind(),
            ErrorKind::Unauthorized
        );
        assert_eq!(who(&site.client()).await.unwrap(), "bot");
        assert_eq!(site.mock.refused_refreshes(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_token_costs_one_request_and_does_not_lead_to_the_stored_login() {
    let site = Site::new();
    site.signed_in().await;
    for _ in 0..3 {
        let itd = site.builder().refresh_token("dead").build().unwrap();
        assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
        assert!(itd.login().dead().is_some());
    }
    assert_eq!((site.mock.refused_refreshes(), site.mock.calls("users.me")), (1, 0));
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_token_whose_login_was_replaced_leads_only_to_its_own_user() {
    let site = Site::new();
    let builder = site.builder().refresh_token(site.user.login().refresh_token);
    let running = builder.clone().build().unwrap();
    who(&running).await.unwrap();

    let alice = site.mock.user("alice").unwrap().login();
    site.client().login().with_refresh_token(alice.refresh_token).await.unwrap();
    sleep(LIFETIME).await;
    let clients = [running, builder.build().unwrap()];
    for itd in &clients {
        assert_eq!(who(itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    }
    site.signed_in().await;
    for itd in &clients {
        assert_eq!(who(itd).await.unwrap(), "bot");
    }
}

#[tokio::test(start_paused = true)]
async fn another_users_token_is_not_sent_with_the_stored_cookies() {
    let site = Site::new();
    site.signed_in().await;
    let alice = site.mock.user("alice").unwrap().login();
    who(&site.builder().refresh_token(&alice.refresh_token).build().unwrap()).await.unwrap();
    let alone = format!("refresh_token={}", alice.refresh_token);
    assert_eq!(header(&site.last("auth.refresh"), "cookie"), Some(&*alone));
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

#[tokio::test(start_paused = true)]
async fn a_lone_access_token_is_dead_only_while_the_api_itself_refuses_it() {
    let site = Site::new();
    let itd = site.builder().access_token("demo").build().unwrap();
    let refusal = r#"{"error":{"code":"UNAUTHORIZED"}}"#;
    for (fault, is_dead) in [
        (Fault::status(503), false),
        (Fault::reply(401, "<html>Who goes there?</html>"), false),
        (Fault::reply(401, refusal), true),
    ] {
        site.mock.inject(fault.times(9)).unwrap();
        who(&itd).await.unwrap_err();
        assert_eq!(itd.login().dead().is_some(), is_dead);
        site.mock.clear_faults();
        who(&itd).await.unwrap();
        assert!(itd.login().dead().is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_login_is_dead_from_its_refusal_until_the_next_sign_in() {
    let site = Site::new();
    let itd = site.signed_in().await;
    sleep(LIFETIME).await;
    site.mock.inject(Fault::status(503).on("auth.refresh")).unwrap();
    who(&itd).await.unwrap_err();
    assert!(itd.login().dead().is_none());

    sleep(LIFETIME).await;
    let revoked = Fault::reply(401, r#"{"error":{"code":"SESSION_REVOKED"}}"#);
    site.mock.inject(revoked.on("auth.refresh")).unwrap();
    who(&itd).await.unwrap_err();
    assert_eq!(itd.login().dead().unwrap().code(), Some("SESSION_REVOKED"));

    itd.login().with_refresh_token(site.user.login().refresh_token).await.unwrap();
    assert!(itd.login().dead().is_none());
}
