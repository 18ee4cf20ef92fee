//! Signing in and out.

use itd_api::ErrorKind;
use itd_api::login::{QrLogin, QrStep, SignIn};
use itd_api::runtime::{Body, BoxFuture, Transport, TransportError};
use itd_mock::Fault;
use tokio::time::{Instant, sleep};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_password_signs_in_and_the_login_is_stored() {
    let site = Site::new();
    let login = site.client().login();
    let error = login.sign_in(&site.user.email(), "wrong-password", "solved").await.unwrap_err();
    assert!(error.status().is_some() && !login.status().await.unwrap().signed_in);

    let outcome = login.sign_in(&site.user.email(), &site.user.password(), "solved").await.unwrap();
    assert!(matches!(outcome, SignIn::Done));
    assert_eq!(login.status().await.unwrap().user_id.unwrap().as_str(), site.user.id());
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn the_captcha_token_goes_in_the_field_that_the_server_names() {
    let site = Site::new();
    let answers = [
        (Fault::reply(200, r#"{"provider":"next","field":"proof"}"#), "proof"),
        (Fault::reply(404, "NOT_FOUND"), "turnstileToken"),
    ];
    for (answer, field) in answers {
        site.mock.inject(answer.on("auth.captchaProvider")).unwrap();
        let _ = site.client().login().sign_in("a@example.com", "password", "solved").await;
        let body: serde_json::Value =
            serde_json::from_slice(&site.last("auth.signIn").body).unwrap();
        assert_eq!(
            body,
            serde_json::json!({ "email": "a@example.com", "password": "password", field: "solved" })
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_old_login_stays_until_the_mailed_code_is_right() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let alice = site.mock.user("alice").unwrap();
    alice.require_otp(true);

    let SignIn::NeedsCode(code) =
        itd.login().sign_in(&alice.email(), &alice.password(), "solved").await.unwrap()
    else {
        panic!("no code was asked for");
    };
    let request = site.last("auth.signIn");
    assert_eq!((header(&request, "cookie"), header(&request, "authorization")), (None, None));
    assert_eq!(code.verify("000000").await.unwrap_err().code(), Some("OTP_INVALID"));
    assert_eq!(who(&itd).await.unwrap(), "bot");

    code.resend().await.unwrap();
    code.verify(ItdMock::OTP).await.unwrap();
    assert_eq!(who(&itd).await.unwrap(), "alice");
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_sign_in_whose_body_is_cut_keeps_its_cookie() {
    let site = Site::new();
    site.mock.inject(Fault::truncated_body().on("auth.signIn").always()).unwrap();
    site.client()
        .login()
        .sign_in(&site.user.email(), &site.user.password(), "solved")
        .await
        .unwrap_err();
    assert_eq!(who(&site.client()).await.unwrap(), "bot");
}

#[tokio::test(start_paused = true)]
async fn a_new_account_signs_up_and_resets_its_password() {
    let site = Site::new();
    let login = site.client().login();
    #[expect(deprecated)]
    let code = login.sign_up("new@example.com", "first-password", "solved").await.unwrap();
    code.verify(ItdMock::OTP).await.unwrap();
    assert!(site.stored_login_works().await);
    login.logout().await.unwrap();

    let reset = login.reset_password("new@example.com", "solved").await.unwrap();
    reset.finish(ItdMock::OTP, "second-password").await.unwrap();
    assert!(!login.status().await.unwrap().signed_in);
    let _ = login.sign_in("new@example.com", "second-password", "solved").await.unwrap();
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_logout_ends_the_login_on_the_server_and_keeps_the_device_id() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let device = site.last("auth.signIn").headers["x-device-id"].clone();
    sleep(LIFETIME).await;
    itd.login().logout().await.unwrap();
    itd.login().logout().await.unwrap();
    assert_eq!(site.mock.calls("auth.logout"), 1);

    let again = site.signed_in().await;
    assert_eq!(again.auth().sessions().await.unwrap().len(), 1);
    assert!(site.mock.requests().iter().all(|request| request.headers["x-device-id"] == device));
}

#[tokio::test(start_paused = true)]
async fn a_direct_logout_sends_token_and_cookie_and_starts_no_refresh() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let token = site.stored().await["refresh_token"].as_str().unwrap().to_owned();
    site.mock
        .inject(Fault::reply(401, r#"{"error":{"code":"SESSION_REVOKED"}}"#).on("auth.logout"))
        .unwrap();
    itd.auth().logout().await.unwrap_err();

    let request = site.last("auth.logout");
    assert_eq!(header(&request, "cookie"), Some(&*format!("refresh_token={token}; is_auth=1")));
    assert!(header(&request, "authorization").is_some());
    assert_eq!(site.mock.calls("auth.refresh"), 0);
    assert_eq!(who(&itd).await.unwrap_err().kind(), ErrorKind::Unauthorized);
}

/// The next step, given that the app's user does `act` a second from now.
async fn after(qr: &mut QrLogin, act: impl FnOnce(&str)) -> QrStep {
    let payload = qr.payload().to_owned();
    let app = async {
        sleep(secs(1)).await;
        act(&payload);
    };
    tokio::join!(qr.next(), app).0.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_qr_code_signs_in_through_the_stream() {
    let site = Site::new();
    let mut qr = site.client().login().qr().await.unwrap();
    let start = Instant::now();
    assert_eq!(after(&mut qr, |code| site.user.scan_qr(code).unwrap()).await, QrStep::Scanned);
    assert_eq!(after(&mut qr, |code| site.user.approve_qr(code).unwrap()).await, QrStep::SignedIn);
    assert_eq!(qr.next().await.unwrap(), QrStep::SignedIn);
    assert_eq!((start.elapsed(), site.mock.calls("auth.qrClaim")), (secs(2), 1));
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_qr_code_signs_in_by_polling_when_the_stream_fails() {
    for fault in [Fault::status(404), Fault::disconnect(), Fault::stall(), Fault::html()] {
        let site = Site::new();
        site.mock.inject(fault.on("auth.qrStream").always()).unwrap();
        site.mock.inject(Fault::status(502).on("auth.qrClaim")).unwrap();
        let mut qr = site.client().login().qr().await.unwrap();
        assert_eq!(after(&mut qr, |code| site.user.scan_qr(code).unwrap()).await, QrStep::Scanned);
        assert_eq!(
            after(&mut qr, |code| site.user.approve_qr(code).unwrap()).await,
            QrStep::SignedIn
        );
        assert_eq!(who(&site.client()).await.unwrap(), "bot");
    }
}

#[tokio::test(start_paused = true)]
async fn a_qr_code_asks_for_a_captcha_when_the_server_does() {
    let site = Site::new();
    site.mock.require_qr_captcha(true);
    let mut qr = site.client().login().qr().await.unwrap();
    assert_eq!(after(&mut qr, |code| site.user.scan_qr(code).unwrap()).await, QrStep::Scanned);
    assert_eq!(
        after(&mut qr, |code| site.user.approve_qr(code).unwrap()).await,
        QrStep::NeedsCaptcha
    );
    qr.set_captcha("solved");
    assert_eq!(qr.next().await.unwrap(), QrStep::SignedIn);
}

#[tokio::test(start_paused = true)]
async fn a_qr_code_that_is_rejected_or_runs_out_leaves_the_old_login() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let mut qr = itd.login().qr().await.unwrap();
    assert_eq!(after(&mut qr, |code| site.user.scan_qr(code).unwrap()).await, QrStep::Scanned);
    assert_eq!(after(&mut qr, |code| site.user.reject_qr(code).unwrap()).await, QrStep::Rejected);

    let mut qr = itd.login().qr().await.unwrap();
    let (start, life) = (Instant::now(), qr.expires_in());
    assert_eq!(qr.next().await.unwrap(), QrStep::Expired);
    assert!(start.elapsed().abs_diff(life) <= secs(2));
    assert_eq!(who(&itd).await.unwrap(), "bot");
}

/// The mock behind a guard that sets a cookie named after each route.
struct Guarded(ItdMock);

impl Transport for Guarded {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        let cookie = format!("{}=1; Path=/", request.uri().path().rsplit('/').next().unwrap());
        Box::pin(async move {
            let mut response = self.0.send(request).await?;
            response.headers_mut().append("set-cookie", cookie.parse().unwrap());
            Ok(response)
        })
    }

    fn now(&self) -> std::time::SystemTime {
        self.0.now()
    }
}

#[tokio::test(start_paused = true)]
async fn a_flow_has_cookies_of_its_own_that_another_process_can_finish_it_with() {
    let site = Site::new();
    let client = || site.builder().transport(Guarded(site.mock.clone())).build().unwrap();
    site.signed_in().await;
    let start = client().auth().qr_start().await.unwrap();
    let _stream = client().auth().qr_stream(&start.qr_id, &start.claim_token).await.unwrap();
    site.user.scan_qr(start.payload.expose()).unwrap();
    site.user.approve_qr(start.payload.expose()).unwrap();
    client().auth().qr_claim(start.qr_id, start.claim_token).await.unwrap();
    who(&client()).await.unwrap();

    let cookies = |operation| header(&site.last(operation), "cookie").map(str::to_owned);
    assert_eq!(cookies("auth.qrStart"), None);
    assert_eq!(cookies("auth.qrStream").unwrap(), "start=1");
    assert_eq!(cookies("auth.qrClaim").unwrap(), "start=1");
    assert_eq!(cookies("users.me").unwrap(), "start=1; is_auth=1; claim=1");
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_cookie_from_an_ordinary_reply_is_sent_back_and_stored_on_close() {
    let site = Site::new();
    let itd = site.sign_in(site.builder().transport(Guarded(site.mock.clone()))).await;
    who(&itd).await.unwrap();
    itd.close().await;
    for itd in [itd, site.client()] {
        who(&itd).await.unwrap();
        assert_eq!(header(&site.last("users.me"), "cookie"), Some("is_auth=1; sign-in=1; me=1"));
    }
}
