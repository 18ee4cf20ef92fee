//! What every store must do. Stores have real clocks, so nothing here waits for quota.

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use itd_runtime::limiter::{Change, Snapshot, Store, StoreFuture, Swap};
use itd_runtime::*;

use crate::support::*;

pub(super) async fn value(store: &impl Store, key: &str) -> Option<Vec<u8>> {
    store.load(&[key]).await.unwrap().values.remove(0)
}

pub(super) fn put(key: &str, old: Option<&str>, new: &str) -> Change {
    Change::new(key, old.map(Into::into), new.into(), MINUTE)
}

/// Whether the changes were made.
pub(super) async fn swap(store: &impl Store, changes: &[Change]) -> bool {
    store.swap(changes, true).await.unwrap() == Swap::Done
}

/// Notes what is written to a store.
pub(super) struct Spy<S>(pub S, pub Mutex<Vec<Change>>);

impl<S: Store> Store for Spy<S> {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        self.0.load(keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        self.1.lock().unwrap().extend_from_slice(changes);
        self.0.swap(changes, has_turn)
    }
}

pub(super) async fn a_swap_is_all_or_nothing<S: Store>(open: impl Fn() -> S) {
    let store = open();
    assert!(swap(&store, &[put("a", None, "1")]).await);
    assert!(!swap(&store, &[put("b", None, "1"), put("a", None, "2")]).await);
    assert!(!swap(&store, &[put("a", Some("1"), "2"), put("b", Some("1"), "2")]).await);
    assert_eq!(open().load(&["b", "a"]).await.unwrap().values, [None, Some("1".into())]);
}

pub(super) async fn values_expire<S: Store>(open: impl Fn() -> S) {
    let store = open();
    assert!(swap(&store, &[Change::new("a", None, "1".into(), ms(1))]).await);
    let written = store.load(&["a"]).await.unwrap().now;
    while store.load(&["a"]).await.unwrap().now < written + ms(5) {}
    assert_eq!(value(&store, "a").await, None);
    assert!(swap(&store, &[put("a", None, "2")]).await);
}

pub(super) async fn no_update_is_lost_among_many_writers<S: Store>(open: impl Fn() -> S) {
    let writer = async |store: S| {
        for _ in 0..20 {
            loop {
                let old = value(&store, "n").await;
                tokio::task::yield_now().await;
                let new = vec![old.as_ref().map_or(1, |old| old[0] + 1)];
                if swap(&store, &[Change::new("n", old, new, MINUTE)]).await {
                    break;
                }
            }
        }
    };
    join_all((0..4).map(|_| writer(open()))).await;
    assert_eq!(value(&open(), "n").await, Some(vec![80]));
}

pub(super) async fn clients_share_one_quota<S: Store>(open: impl Fn() -> S) {
    let server = Server::new(|_| ok());
    let clients: Vec<_> =
        (0..4).map(|_| server.client(defaults().ceilings(true).store(open()))).collect();
    let calls = clients.iter().flat_map(|client| (0..10).map(|_| within(client, &FEED, secs(30))));
    let done = join_all(calls).await.into_iter().flatten().count();
    assert_eq!((done, server.seen().len()), (20, 20));
}

pub(super) async fn a_new_client_knows_what_was_spent_paused_and_learned<S: Store>(
    open: impl Fn() -> S,
) {
    let server = Server::new(|seen| match seen.path() {
        "/feed" => ok().quota(30, 29),
        _ => status(429).body(r#"{"code":"SLOW","retryAfter":80}"#),
    });
    let client = || server.client(RateLimitOptions::recommended().store(open()));
    call(&client(), &FEED).await.unwrap();
    within(&client(), &CREATE, secs(9)).await.unwrap_err();

    assert_eq!(within(&client(), &CREATE, secs(9)).await.unwrap_err().code(), Some("SLOW"));
    let quota = client().quota().await;
    let of = |name| quota.iter().find(|quota| quota.name == name).unwrap();
    assert_eq!((of("feed").limit, of("address").available, server.seen().len()), (30, 18, 2));
}

pub(super) async fn each_session_has_its_own_quota_and_no_secret_is_stored<S: Store>(
    open: impl Fn() -> S,
) {
    let (server, spy) = (Server::new(|_| ok()), Arc::new(Spy(open(), Mutex::default())));
    let options = defaults().pacing(Pacing::Smooth).store(spy.clone());
    let client = || server.builder().rate_limit(options.clone()).max_wait(secs(9)).build().unwrap();
    in_room(&client(), &ROOM, "a").await.unwrap();
    in_room(&client(), &ROOM, "a").await.unwrap_err();
    in_room(&client(), &ROOM, "b").await.unwrap();
    in_room(&client().with_credential("token", "second-token"), &ROOM, "a").await.unwrap();
    for Change { key, new, lifetime, .. } in spy.1.lock().unwrap().iter() {
        assert!(!key.contains("-token") && !String::from_utf8_lossy(new).contains("-token"));
        let is_hosts_own = key.ends_with("|rule");
        assert!(is_hosts_own || *lifetime < 3 * MINUTE, "{key} is kept for {lifetime:?}");
    }
}

pub(super) async fn addresses_share_only_their_accounts_ceilings<S: Store>(open: impl Fn() -> S) {
    let server = Server::new(|_| ok());
    let at = |name| server.client(defaults().ceilings(true).address(name).store(open()));
    run(&at("home"), &REPLY, 2).await;
    let quota = at("office").quota().await;
    let left = |name| quota.iter().find(|quota| quota.name == name).unwrap().available;
    assert_eq!((left("address"), left("replies")), (20, 0));
}

pub(super) async fn an_unreadable_record_is_replaced<S: Store>(open: impl Fn() -> S) {
    let (server, spy) = (Server::new(|_| ok()), Arc::new(Spy(open(), Mutex::default())));
    call(&server.client(defaults().store(spy.clone())), &FEED).await.unwrap();
    let last = spy.1.lock().unwrap().pop().unwrap();
    assert!(swap(&spy, &[Change::new(&last.key, Some(last.new), vec![0xff], MINUTE)]).await);
    call(&server.client(defaults().store(open())), &FEED).await.unwrap();
    assert!(value(&open(), &last.key).await.unwrap().starts_with(br#"{"version":1"#));
}
