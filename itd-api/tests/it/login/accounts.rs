//! Several accounts in one program.

use itd_api::runtime::MemoryStore;
use itd_api::{ErrorKind, ItdAccounts, Pacing, RateLimitOptions, RateLimitScope};
use tokio::time::{Instant, sleep};

use super::*;

fn alice_and_bob(site: &Site, accounts: &ItdAccounts) -> [ItdClient; 2] {
    ["alice", "bob"].map(|name| {
        let token = site.mock.user(name).unwrap().login().refresh_token;
        accounts.add(name, |builder| builder.refresh_token(token)).unwrap()
    })
}

#[tokio::test(start_paused = true)]
async fn each_account_has_its_own_login_in_one_store() {
    let site = Site::new();
    let accounts = ItdAccounts::new(site.builder());
    let [alice, bob] = alice_and_bob(&site, &accounts);
    assert_eq!(accounts.names().await.unwrap(), ["alice", "bob"]);
    assert_eq!([who(&alice).await.unwrap(), who(&bob).await.unwrap()], ["alice", "bob"]);
    bob.login().logout().await.unwrap();
    accounts.close().await;

    let restarted = ItdAccounts::new(site.builder());
    assert_eq!(restarted.names().await.unwrap(), ["alice"]);
    assert_eq!(who(&restarted.get("alice").unwrap()).await.unwrap(), "alice");
    assert_eq!(
        who(&restarted.get("bob").unwrap()).await.unwrap_err().kind(),
        ErrorKind::Unauthorized
    );
}

#[tokio::test(start_paused = true)]
async fn accounts_share_queues_unless_each_has_its_own_exit() {
    for (scope, wait) in [(RateLimitScope::Address, 12), (RateLimitScope::Account, 0)] {
        let site = Site::new();
        let options =
            RateLimitOptions::default().pacing(Pacing::Smooth).store(MemoryStore::default());
        let accounts = ItdAccounts::new(site.builder().rate_limit(options)).rate_limit_scope(scope);
        let [alice, bob] = alice_and_bob(&site, &accounts);
        who(&bob).await.unwrap();
        alice.posts().create("first").await.unwrap();

        let start = Instant::now();
        bob.posts().create("second").await.unwrap();
        assert_eq!(start.elapsed().as_secs_f64().round() as u64, wait, "{scope:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_ceiling_follows_the_user_across_refreshes_and_names() {
    let site = Site::new();
    let accounts = ItdAccounts::new(site.builder().rate_limit(RateLimitOptions::recommended()));
    let [alice, bob] = alice_and_bob(&site, &accounts);
    let token = site.mock.user("alice").unwrap().login().access_token;
    let twin = accounts.add("alice again", |builder| builder.access_token(token)).unwrap();
    let post = site.mock.posts()[0].id.clone();
    let comment =
        |itd: &ItdClient| itd.posts().comment(&post, "hello").max_wait(secs(1)).into_future();

    for _ in 0..5 {
        comment(&alice).await.unwrap();
        alice.auth().refresh().await.unwrap();
        sleep(secs(1)).await;
    }
    assert_eq!(comment(&alice).await.unwrap_err().kind(), ErrorKind::RateLimited);
    assert_eq!(comment(&twin).await.unwrap_err().kind(), ErrorKind::RateLimited);
    comment(&bob).await.unwrap();
}

#[tokio::test]
async fn an_account_may_have_a_proxy_of_its_own() {
    // A request through a plain HTTP proxy is an ordinary one, so a second mock can stand in for it.
    let (site, proxy) = (Site::new(), Site::new());
    let (server, proxy_server) =
        (site.mock.serve().await.unwrap(), proxy.mock.serve().await.unwrap());
    let accounts = ItdAccounts::new(ItdClient::builder().base_url(server.url()));
    let direct = accounts.add("direct", |builder| builder.access_token("demo")).unwrap();
    let proxied = accounts
        .add("proxied", |builder| builder.access_token("demo").proxy(proxy_server.url()))
        .unwrap();

    who(&proxied).await.unwrap();
    assert_eq!((site.mock.calls("users.me"), proxy.mock.calls("users.me")), (0, 1));
    who(&direct).await.unwrap();
    assert_eq!((site.mock.calls("users.me"), proxy.mock.calls("users.me")), (1, 1));
}

#[test]
fn a_token_for_all_accounts_and_a_second_client_for_one_are_refused() {
    let site = Site::new();
    assert_eq!(
        ItdAccounts::new(site.builder().refresh_token("r")).get("a").unwrap_err().kind(),
        ErrorKind::Config
    );
    let accounts = ItdAccounts::new(site.builder());
    accounts.get("a").unwrap();
    assert_eq!(accounts.add("a", |builder| builder).unwrap_err().kind(), ErrorKind::Config);
}

#[tokio::test(start_paused = true)]
async fn a_new_client_knows_its_stored_users_ceilings_before_any_call() {
    let site = Site::new();
    let options = RateLimitOptions::recommended().store(MemoryStore::default());
    let itd = site.sign_in(site.builder().rate_limit(options.clone())).await;
    let post = site.mock.posts()[0].id.clone();
    for _ in 0..5 {
        itd.posts().comment(&post, "hello").await.unwrap();
    }
    itd.close().await;

    let restarted = site.builder().rate_limit(options).build().unwrap();
    assert!(restarted.estimate(itd_api::Operation::PostsComment, 1).await.unwrap() > secs(30));
}

#[test]
fn options_that_the_shared_queues_would_ignore_are_refused() {
    let options = RateLimitOptions::recommended().store(MemoryStore::new());
    let accounts = ItdAccounts::new(Site::new().builder().rate_limit(options));
    accounts.add("alice", |builder| builder.access_token("a")).unwrap();

    let with_its_own = accounts.add("bob", |it| it.rate_limit(RateLimitOptions::default()));
    assert_eq!(with_its_own.unwrap_err().kind(), ErrorKind::Config);
}

#[tokio::test(start_paused = true)]
async fn a_removed_account_keeps_its_login_only_in_a_store_of_the_users() {
    let site = Site::new();
    let storeless = ItdClient::builder().base_url(ORIGIN).transport(site.mock.clone());
    for (template, left) in [(site.builder(), &["alice", "bob"][..]), (storeless, &["bob"])] {
        let accounts = ItdAccounts::new(template);
        let [alice, bob] = alice_and_bob(&site, &accounts);
        who(&alice).await.unwrap();
        assert_eq!([accounts.remove("alice").await, accounts.remove("alice").await], [true, false]);
        assert_eq!(who(&alice).await.unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(who(&bob).await.unwrap(), "bob");
        assert_eq!(accounts.names().await.unwrap(), left);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replaced_account_goes_on_with_its_login_or_takes_the_new_one() {
    let site = Site::new();
    let accounts = ItdAccounts::new(site.builder());
    let [alice, _] = alice_and_bob(&site, &accounts);
    accounts.replace("alice", |builder| builder.base_url("nowhere")).await.unwrap_err();
    assert_eq!(who(&alice).await.unwrap(), "alice");

    let same = accounts.replace("alice", |builder| builder.timeout(secs(5))).await.unwrap();
    assert_eq!(who(&alice).await.unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(who(&same).await.unwrap(), "alice");
    let token = site.user.login().refresh_token;
    accounts.replace("alice", |builder| builder.refresh_token(token)).await.unwrap();
    assert_eq!(who(&accounts.get("alice").unwrap()).await.unwrap(), "bot");
}
