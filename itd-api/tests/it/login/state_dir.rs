//! One folder for the login and the quota. Its files are real, and so is the clock.

use std::path::Path;

use itd_api::login::LoginFile;
use itd_api::{ErrorKind, ItdAccounts, MemoryStore, RateLimitOptions};

use super::*;

fn builder(site: &Site) -> ItdClientBuilder {
    ItdClient::builder().base_url(ORIGIN).transport(site.mock.clone())
}

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut found = vec![folder.to_owned()];
    for entry in folder.read_dir().into_iter().flatten() {
        found.extend(files(&entry.unwrap().path()));
    }
    found
}

#[tokio::test]
async fn restarts_keep_the_login_and_the_pace_in_any_order_of_options() {
    let site = Site::new();
    site.mock.enforce_limits(true);
    let home = tempfile::tempdir().unwrap();
    let token = site.user.login().refresh_token;
    let mut outcomes = Vec::new();
    for run in 0..4 {
        let builder = builder(&site).refresh_token(&token).max_wait(secs(2));
        let builder = match run % 2 {
            0 => builder.state_dir(home.path()).rate_limit(RateLimitOptions::recommended()),
            _ => builder.rate_limit(RateLimitOptions::recommended()).state_dir(home.path()),
        };
        let itd = builder.build().unwrap();
        for post in 0..3 {
            outcomes.push(itd.posts().create(format!("{run}.{post}")).await.map(drop));
        }
        itd.close().await;
    }
    let held_back: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(held_back.len() >= 7, "{outcomes:?}");
    assert!(held_back.iter().all(|error| error.kind() == ErrorKind::RateLimited));
    assert_eq!(site.mock.calls("posts.create") as usize, outcomes.len() - held_back.len());
    assert_eq!(site.mock.calls("auth.refresh"), 1);
}

#[tokio::test]
async fn a_store_that_is_named_takes_the_place_of_the_folders() {
    let site = Site::new();
    let home = tempfile::tempdir().unwrap();
    let limits = RateLimitOptions::recommended().store(MemoryStore::default());
    let itd = site.sign_in(site.builder().rate_limit(limits).state_dir(home.path())).await;
    itd.close().await;
    assert!(site.stored_login_works().await);
    assert_eq!(files(home.path()), [home.path()]);
}

#[cfg(unix)]
#[tokio::test]
async fn the_folder_and_all_in_it_are_their_owners_alone() {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    let site = Site::new();
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("state");
    for _ in 0..2 {
        let itd = site.sign_in(builder(&site).state_dir(&folder)).await;
        itd.close().await;
        for path in files(&folder) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
        // As earlier releases made it.
        set_permissions(folder.join("quota.db"), Permissions::from_mode(0o644)).unwrap();
    }
}

#[tokio::test]
async fn several_accounts_keep_their_logins_in_the_folder() {
    let site = Site::new();
    let home = tempfile::tempdir().unwrap();
    let start = || ItdAccounts::new(builder(&site).state_dir(home.path()));
    let token = site.user.login().refresh_token;
    who(&start().add("news", |client| client.refresh_token(&token)).unwrap()).await.unwrap();

    let restarted = start();
    assert_eq!(restarted.names().await.unwrap(), ["news"]);
    assert_eq!(who(&restarted.get("news").unwrap()).await.unwrap(), "bot");
}

/// Stands for a user's own transport to the real site.
struct Real(ItdMock);

impl itd_runtime::Transport for Real {
    fn send(
        &self,
        request: http::Request<itd_runtime::Body>,
    ) -> itd_runtime::BoxFuture<
        '_,
        Result<http::Response<itd_runtime::Body>, itd_runtime::TransportError>,
    > {
        self.0.send(request)
    }
}

#[tokio::test]
async fn a_mock_at_the_real_url_touches_nothing_of_the_real_site() {
    let real = Site::new();
    let home = tempfile::tempdir().unwrap();
    let program = || ItdClient::builder().state_dir(home.path());
    let on_real_site = || program().transport(Real(real.mock.clone()));
    real.sign_in(on_real_site()).await.close().await;
    let real_url = on_real_site().build().unwrap().runtime().base_url().to_owned();

    let file = LoginFile::new(home.path().join("logins.json"));
    for builder in [program(), program().base_url(real_url), program().login_store(file)] {
        let test = Site::new();
        let builder = builder.transport(test.mock.clone());
        let error = who(&builder.clone().build().unwrap()).await.unwrap_err();
        assert_eq!((error.kind(), test.mock.requests().len()), (ErrorKind::Unauthorized, 0));
        test.sign_in(builder).await.login().logout().await.unwrap();
    }
    on_real_site().build().unwrap().auth().refresh().await.unwrap();
    assert!(home.path().join("mock").exists());
    assert!(!home.path().join("mock/quota.db").exists());
}
