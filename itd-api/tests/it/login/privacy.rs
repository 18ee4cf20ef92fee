//! Where a login may go, and where it may not show.

use itd_api::ErrorKind;
use itd_api::login::SignIn;
use itd_mock::Fault;
use tokio::time::sleep;

use super::*;

#[tokio::test(start_paused = true)]
async fn the_status_host_gets_nothing_of_the_login_even_at_the_same_url() {
    let site = Site::new();
    let itd = site.signed_in().await;
    who(&itd).await.unwrap();
    assert_eq!(header(&site.last("users.me"), "cookie"), Some("is_auth=1"));

    sleep(LIFETIME).await;
    site.mock.inject(Fault::status(401).on("platform.status")).unwrap();
    itd.platform().status().await.unwrap_err();
    for name in ["authorization", "cookie", "x-device-id"] {
        assert_eq!(header(&site.last("platform.status"), name), None);
    }
    assert_eq!(site.mock.calls("auth.refresh"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_login_is_neither_sent_to_nor_erased_by_another_origin() {
    let site = Site::new();
    site.signed_in().await;
    let before = site.stored().await;
    for url in ["https://other.example", "http://itd.example", "https://itd.example:8443"] {
        let other = Site::new();
        let builder = other.builder().login_store(site.store.clone()).base_url(url);
        let itd = builder.clone().build().unwrap();
        assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
        assert!(
            other.mock.requests().is_empty() && itd.login().accounts().await.unwrap().is_empty()
        );
        other.sign_in(builder).await.login().logout().await.unwrap();
    }
    assert_eq!(site.stored().await, before);
    assert_eq!(
        who(&site.builder().base_url("HTTPS://ITD.example:443/").build().unwrap()).await.unwrap(),
        "bot"
    );
}

#[tokio::test(start_paused = true)]
async fn no_secret_shows_in_debug_output_errors_or_logs() {
    let (log, _logging) = Log::start();

    let site = Site::new();
    let given = site.user.login();
    let builder =
        site.builder().access_token(&given.access_token).refresh_token(&given.refresh_token);
    let itd = builder.clone().build().unwrap();
    itd.auth().refresh().await.unwrap();
    let stored = site.stored().await;
    let [access, refresh] =
        ["access_token", "refresh_token"].map(|field| stored[field].as_str().unwrap());
    let (email, password) = (site.user.email(), site.user.password());

    site.user.require_otp(true);
    let flow = itd.login().sign_in(&email, &password, "captcha-token").await.unwrap();
    assert!(matches!(flow, SignIn::NeedsCode(_)));
    let qr = itd.login().qr().await.unwrap();
    let mut shown =
        format!("{builder:?} {itd:?} {:?} {flow:?} {qr:?} {:?}", itd.login(), site.store);

    let echo = |text: &str| {
        Fault::reply(401, format!(r#"{{"code":"SESSION_REVOKED","message":"no: {text}"}}"#))
    };
    site.mock.inject(echo(&format!("{password} captcha-token")).on("auth.signIn")).unwrap();
    site.mock.inject(echo(refresh).on("auth.refresh")).unwrap();
    let errors = [
        itd.login().sign_in(&email, &password, "captcha-token").await.unwrap_err(),
        itd.auth().refresh().await.unwrap_err(),
    ];
    shown += &format!("{errors:?} {:?}", site.events);
    shown += &String::from_utf8_lossy(&log.0.lock().unwrap());

    assert!(shown.contains("the login has ended"), "{shown}");
    for secret in [
        &given.access_token,
        &given.refresh_token,
        access,
        refresh,
        &password,
        "captcha-token",
        qr.payload(),
    ] {
        assert!(!shown.contains(secret), "{secret} is in {shown}");
    }
}
