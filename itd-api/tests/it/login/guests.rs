//! Users who bring their own access tokens.

use itd_api::{CacheOptions, ErrorKind, RateLimitOptions};

use super::*;

fn token(site: &Site, name: &str) -> String {
    site.mock.user(name).unwrap().login().access_token
}

#[tokio::test(start_paused = true)]
async fn ceilings_follow_each_user_across_tokens_however_they_are_given() {
    let site = Site::new();
    let itd = site.sign_in(site.builder().rate_limit(RateLimitOptions::recommended())).await;
    let post = site.mock.posts()[0].id.clone();
    let comment = |itd: &ItdClient| itd.posts().comment(&post, "hello").max_wait(secs(20));
    let by_header =
        |name| comment(&itd).header("authorization", &format!("Bearer {}", token(&site, name)));

    for _ in 0..5 {
        comment(&itd.with_access_token(token(&site, "alice"))).await.unwrap();
    }
    let sixth = comment(&itd.with_access_token(token(&site, "alice"))).await;
    assert_eq!(sixth.unwrap_err().kind(), ErrorKind::RateLimited);
    assert_eq!(by_header("alice").await.unwrap_err().kind(), ErrorKind::RateLimited);
    by_header("bob").await.unwrap();
    comment(&itd).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn users_share_the_addresss_quota() {
    let site = Site::new();
    site.mock.enforce_limits(true);
    let itd = site.builder().rate_limit(RateLimitOptions::recommended()).build().unwrap();
    for number in 0..12 {
        let token = site.mock.add_user(&format!("user{number}")).unwrap().login().access_token;
        itd.with_access_token(token).posts().create("hello").await.unwrap();
    }
    assert_eq!(site.mock.refusals(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_bad_token_gets_neither_the_stored_login_nor_the_cache_of_the_user_it_names() {
    let site = Site::new();
    let itd = site.sign_in(site.builder().cache(CacheOptions::new(secs(60)))).await;
    let real = token(&site, "bot");
    assert_eq!(who(&itd).await.unwrap(), "bot");
    assert_eq!(who(&itd.with_access_token(&real)).await.unwrap(), "bot");

    for bad in [&format!("{real}x"), "", "a\nb"] {
        let guest = itd.with_access_token(bad);
        assert_eq!(who(&guest).await.unwrap_err().kind(), ErrorKind::Unauthorized);
        assert_eq!(guest.user_id().await.unwrap_err().kind(), ErrorKind::Unauthorized);
    }
    assert_eq!(site.mock.refreshes(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_users_id_costs_a_request_only_for_a_lone_token() {
    let site = Site::new();
    let itd = site.signed_in().await;
    assert_eq!(itd.user_id().await.unwrap().to_string(), site.user.id());
    assert_eq!(site.mock.calls("auth.check"), 0);
    let alice = itd.with_access_token(token(&site, "alice")).user_id().await.unwrap();
    assert_eq!(alice.to_string(), site.mock.user("alice").unwrap().id());
}
