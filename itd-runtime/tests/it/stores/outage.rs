//! What the limiter does when its store, or another of the store's clients, fails or is slow.

use std::sync::{Arc, Mutex};

use itd_runtime::limiter::{Change, Snapshot, Store, StoreFuture, Swap};
use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

#[derive(Clone)]
enum Health {
    Up(MemoryStore),
    /// Each answer takes 50 ms.
    Far(MemoryStore),
    Down,
    Silent,
}

#[derive(Clone)]
struct Flaky(Arc<Mutex<Health>>);

impl Flaky {
    fn new(health: Health) -> Self {
        Self(Arc::new(Mutex::new(health)))
    }

    fn set(&self, health: Health) {
        *self.0.lock().unwrap() = health;
    }

    async fn store(&self) -> Result<MemoryStore, Error> {
        let health = self.0.lock().unwrap().clone();
        match health {
            Health::Up(store) => Ok(store),
            Health::Far(store) => {
                sleep(std::time::Duration::from_millis(50)).await;
                Ok(store)
            }
            Health::Down => Err(Error::new(ErrorKind::Storage, "it is down")),
            Health::Silent => std::future::pending().await,
        }
    }
}

impl Store for Flaky {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move { self.store().await?.load(keys).await })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        Box::pin(async move { self.store().await?.swap(changes, has_turn).await })
    }
}

async fn address_left(server: &Server, store: MemoryStore) -> u32 {
    let quota = server.client(defaults().ceilings(true).store(store)).quota().await;
    quota.iter().find(|quota| quota.name == "address").unwrap().available
}

#[tokio::test(start_paused = true)]
async fn without_its_store_a_client_warns_keeps_a_quarter_of_the_pace_and_rejoins() {
    let (server, store) = (Server::new(|_| ok()), MemoryStore::new());
    let flaky = Flaky::new(Health::Up(store.clone()));
    let (options, events) = record_events(defaults().ceilings(true).store(flaky.clone()));
    let client = server.client(options);
    run(&client, &GET, 1).await;

    flaky.set(Health::Down);
    run(&client, &FEED, 3).await;
    assert_eq!(server.times("/feed"), [12., 24., 36.]);
    flaky.set(Health::Up(store.clone()));
    run(&client, &CREATE, 4).await;
    assert!(server.now() < 47.);

    assert_eq!(address_left(&server, store).await, 20 - 8);
    let events = events.lock().unwrap();
    assert_eq!(events.iter().filter(|event| event.starts_with("it is down")).count(), 1);
    assert_eq!(events.last().unwrap(), "the quota store is back");
}

#[tokio::test(start_paused = true)]
async fn a_store_that_never_answers_hangs_no_call() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().store(Flaky::new(Health::Silent)));
    within(&client, &FEED, secs(0)).await.unwrap();
    run(&client, &FEED, 3).await;
    client.quota().await;
    client.close().await;
    assert!(server.now() < 30.);
}

#[tokio::test(start_paused = true)]
async fn a_running_client_fills_a_flushed_store_again() {
    let (server, empty) = (Server::new(|_| ok()), MemoryStore::new());
    let flaky = Flaky::new(Health::Up(MemoryStore::new()));
    let client = server.client(defaults().ceilings(true).store(flaky.clone()));
    run(&client, &FEED, 15).await;
    flaky.set(Health::Up(empty.clone()));
    run(&client, &FEED, 1).await;
    assert_eq!(address_left(&server, empty).await, 4);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_dies_mid_request_holds_the_others_only_briefly() {
    let (server, store) = (Server::first(|| ok().after(secs(9999))), MemoryStore::new());
    let client = || server.client(RateLimitOptions::recommended().store(store.clone()));
    let mut dying = call(&client(), &UPLOAD);
    tokio::select! { _ = &mut dying => unreachable!(), () = sleep(secs(1)) => {} }
    std::mem::forget(dying);
    run(&client(), &UPLOAD, 1).await;
    assert!(server.now() < 75., "{}", server.now());
}

#[tokio::test(start_paused = true)]
async fn with_ample_quota_a_client_s_calls_do_not_each_wait_for_a_distant_store() {
    let server = Server::new(|_| ok().quota(1_000_000, 999_999));
    let store = Flaky::new(Health::Far(MemoryStore::new()));
    let client = server.client(defaults().store(store));
    let began = tokio::time::Instant::now();
    run(&client, &GET, 1000).await;
    // Six at a time, with a load and a swap to leave and again to report, would take 33 s.
    assert!(began.elapsed() < secs(3), "{:?}", began.elapsed());
}
