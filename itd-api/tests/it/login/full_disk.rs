//! A store that cannot save.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::future::BoxFuture;
use itd_api::ErrorKind;
use itd_api::login::{LoginLock, QrStep, SignIn, StoredLogin};
use tokio::time::{sleep, timeout};

use super::*;

#[derive(Debug)]
struct Disk {
    inner: MemoryLogins,
    /// How many more saves fit.
    room: AtomicUsize,
}

impl Disk {
    fn of(site: &Site) -> Arc<Self> {
        Arc::new(Self { inner: site.store.clone(), room: usize::MAX.into() })
    }

    fn fill_after(&self, saves: usize) {
        self.room.store(saves, SeqCst);
    }

    fn clear(&self) {
        self.fill_after(usize::MAX);
    }
}

impl LoginStore for Disk {
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>> {
        self.inner.lock(key)
    }

    fn load<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<Option<StoredLogin>>> {
        self.inner.load(key)
    }

    fn save<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        let Some(room) = self.room.load(SeqCst).checked_sub(1) else {
            return Box::pin(async { Err(io::ErrorKind::StorageFull.into()) });
        };
        self.fill_after(room);
        self.inner.save(key, login)
    }

    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>> {
        self.inner.keys()
    }
}

#[tokio::test(start_paused = true)]
async fn no_refresh_token_is_spent_on_a_full_disk() {
    let site = Site::new();
    let disk = Disk::of(&site);
    let builder = site.builder().login_store(Arc::clone(&disk));
    let itd = site.sign_in(builder.clone()).await;
    let token = site.user.login().refresh_token;
    let given = builder.account_name("other").refresh_token(&*token).build().unwrap();
    disk.fill_after(0);

    sleep(NEARLY_LIFETIME).await;
    assert_eq!(who(&itd).await.unwrap(), "bot");
    sleep(LIFETIME).await;
    // This leaves the given token in memory as if it were stored.
    given.login().save().await.unwrap_err();
    for error in [
        who(&itd).await.unwrap_err(),
        who(&given).await.unwrap_err(),
        itd.auth().refresh().await.unwrap_err(),
        itd.login().with_refresh_token(&*token).await.unwrap_err(),
        itd.login().logout().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Storage, "{error}");
    }
    assert_eq!(site.mock.calls("auth.refresh"), 0);

    disk.clear();
    assert_eq!([who(&itd).await.unwrap(), who(&given).await.unwrap()], ["bot", "bot"]);
}

#[tokio::test(start_paused = true)]
async fn no_captcha_code_or_approval_is_spent_on_a_full_disk() {
    let site = Site::new();
    let disk = Disk::of(&site);
    let login = site.builder().login_store(Arc::clone(&disk)).build().unwrap().login();
    let (email, password) = (site.user.email(), site.user.password());
    site.user.require_otp(true);
    let SignIn::NeedsCode(mailed) = login.sign_in(&email, &password, "solved").await.unwrap()
    else {
        panic!("no code is wanted")
    };
    let mut qr = login.qr().await.unwrap();
    site.user.approve_qr(qr.payload()).unwrap();
    disk.fill_after(0);

    for error in [
        login.sign_in(&email, &password, "solved").await.unwrap_err(),
        #[expect(deprecated)]
        login.sign_up("new@example.com", &password, "solved").await.unwrap_err(),
        login.reset_password(&email, "solved").await.unwrap_err(),
        mailed.verify(ItdMock::OTP).await.unwrap_err(),
        qr.next().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Storage, "{error}");
    }
    let steps = ["signIn", "signUp", "forgotPassword", "verifyOtp", "qrClaim"];
    assert_eq!(steps.map(|step| site.mock.calls(&format!("auth.{step}"))), [1, 0, 0, 0, 0]);

    disk.clear();
    mailed.verify(ItdMock::OTP).await.unwrap();
    assert_eq!(qr.next().await.unwrap(), QrStep::SignedIn);
}

#[tokio::test(start_paused = true)]
async fn a_save_that_fails_after_the_refresh_is_reported_and_retried_while_others_wait() {
    let site = Site::new();
    let disk = Disk::of(&site);
    let itd = site.sign_in(site.builder().login_store(Arc::clone(&disk))).await;
    disk.fill_after(1);
    for _ in 0..2 {
        sleep(LIFETIME).await;
        who(&itd).await.unwrap();
    }
    assert_eq!(site.saw(|event| matches!(event, LoginEvent::SaveFailed(_))), 2);
    assert_eq!(itd.login().save().await.unwrap_err().kind(), ErrorKind::Storage);

    // The stored token is spent, and the only copy of the next is in a client that is gone.
    drop(itd);
    let other = site.client();
    timeout(secs(60), who(&other)).await.unwrap_err();
    disk.clear();
    assert_eq!(who(&other).await.unwrap(), "bot");
    assert_eq!((site.mock.refreshes(), site.mock.refused_refreshes()), (2, 0));
}
