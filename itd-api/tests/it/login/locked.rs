//! A login whose lock is held by a process that does not move.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itd_api::ErrorKind;
use itd_api::login::LoginLock;
use tokio::time::{Instant, sleep};

use super::*;

type Wait = fn(&ItdClient) -> BoxFuture<'_, Result<(), Error>>;

/// Every kind of call that needs the lock, once the access token has expired.
const WAITS: [Wait; 8] = [
    |itd| async { who(itd).await.map(drop) }.boxed(),
    |itd| async { itd.auth().refresh().await.map(drop) }.boxed(),
    |itd| async { itd.login().with_refresh_token("another").await }.boxed(),
    |itd| async { itd.login().sign_in("a@example.com", "b", "c").await.map(drop) }.boxed(),
    |itd| async { itd.login().qr().await.map(drop) }.boxed(),
    |itd| async { itd.login().logout().await }.boxed(),
    |itd| async { itd.login().forget().await }.boxed(),
    |itd| {
        async {
            let file = tempfile::NamedTempFile::new().unwrap();
            let sessions = r#"{"version":1,"values":{"session":{"refreshToken":"r"}}}"#;
            std::fs::write(&file, sessions).unwrap();
            itd.login().import(file.path()).await.map(drop)
        }
        .boxed()
    },
];

async fn locked() -> (Site, LoginLock) {
    let site = Site::new();
    site.signed_in().await;
    sleep(LIFETIME).await;
    let lock = site.store.lock(&LoginKey::new(ORIGIN, "default")).await.unwrap();
    (site, lock)
}

#[tokio::test(start_paused = true)]
async fn every_wait_is_announced_and_ends_with_max_wait_or_after_five_minutes() {
    let (limited, broken) = (ErrorKind::RateLimited, ErrorKind::Storage);
    for (n, wait) in WAITS.iter().enumerate() {
        for (max_wait, end) in [(0, (limited, 1)), (3, (limited, 3)), (9999, (broken, 300))] {
            let (site, lock) = locked().await;
            let itd = site.builder().max_wait(secs(max_wait)).build().unwrap();
            let start = Instant::now();
            let error = wait(&itd).await.unwrap_err();
            itd.close().await;
            assert_eq!((error.kind(), start.elapsed().as_secs()), end, "wait {n}: {error}");
            assert_eq!(site.saw(|event| matches!(event, LoginEvent::WaitingForLock)), 1);
            drop(lock);
            assert!(site.stored_login_works().await, "wait {n}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn closing_the_client_ends_every_wait_at_once() {
    for (n, wait) in WAITS.iter().enumerate() {
        let (site, _lock) = locked().await;
        let (itd, start) = (site.client(), Instant::now());
        let (outcome, ()) = tokio::join!(wait(&itd), sleep(secs(10)).then(|()| itd.close()));
        let end = (outcome.unwrap_err().kind(), start.elapsed().as_secs());
        assert_eq!(end, (ErrorKind::Closed, 10), "wait {n}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_s_own_max_wait_counts_and_cuts_no_other_call_short() {
    let (site, lock) = locked().await;
    let (itd, start) = (site.client(), Instant::now());
    let hasty = async {
        itd.users().me().max_wait(secs(2)).await.unwrap_err();
        itd.auth().refresh().max_wait(secs(2)).await.unwrap_err();
        drop(lock);
    };
    let (patient, ()) = tokio::join!(who(&itd), hasty);
    assert_eq!((&*patient.unwrap(), start.elapsed().as_secs()), ("bot", 4));
}

#[tokio::test(start_paused = true)]
async fn a_brief_wait_is_neither_announced_nor_given_up() {
    let (site, lock) = locked().await;
    let itd = site.builder().max_wait(Duration::ZERO).build().unwrap();
    let (name, ()) = tokio::join!(who(&itd), sleep(secs(1) / 2).map(|()| drop(lock)));
    assert_eq!(name.unwrap(), "bot");
    assert_eq!(site.saw(|event| matches!(event, LoginEvent::WaitingForLock)), 0);
}

#[tokio::test(start_paused = true)]
async fn closing_does_not_wait_to_store_a_token_that_was_never_tried() {
    let (site, _lock) = locked().await;
    let start = Instant::now();
    site.builder().refresh_token("untried").build().unwrap().close().await;
    assert_eq!(start.elapsed().as_secs(), 1);
}
