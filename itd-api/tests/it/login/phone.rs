//! Signing in by phone.

use itd_api::ErrorKind;
use itd_api::login::{PhoneCode, PhonePassword, PhoneSignIn};
use itd_api::models::PhoneCallState;

use super::*;

async fn start(itd: &ItdClient, number: &str) -> PhoneCode {
    itd.login().phone(number).await.unwrap().accept("solved").await.unwrap()
}

async fn to_password(site: &Site) -> PhonePassword {
    match start(&site.client(), &site.user.phone()).await.verify(ItdMock::OTP).await.unwrap() {
        PhoneSignIn::NeedsPassword(step) => step,
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_number_gets_an_account_and_keeps_it() {
    let site = Site::new();
    let itd = site.client();
    let mut flow = start(&itd, " +7 (912) 345-67-89\n").await;
    assert_eq!(flow.verify("0").await.unwrap_err().code(), Some("OTP_INVALID"));
    flow.resend().await.unwrap();
    assert!(matches!(flow.verify(ItdMock::OTP).await.unwrap(), PhoneSignIn::Done));
    itd.users().create_profile("newcomer", "New").await.unwrap();

    itd.login().logout().await.unwrap();
    let _ = start(&itd, "+79123456789").await.verify(ItdMock::OTP).await.unwrap();
    let user = site.client().login().status().await.unwrap().user_id.unwrap();
    assert_eq!(user.as_str(), site.mock.user("newcomer").unwrap().id());
}

#[tokio::test(start_paused = true)]
async fn the_number_is_not_sent_before_the_documents_are_accepted() {
    let site = Site::new();
    let login = site.client().login();
    for bad in ["89123456789", "+7", "+7912345678x", "+٧٩١٢٣٤٥", ""] {
        assert_eq!(login.phone(bad).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    let consent = login.phone("+79123456789").await.unwrap();
    assert_eq!(consent.terms().documents[0].slug, "terms");
    assert_eq!(site.mock.requests().len(), 1);
    assert_eq!(site.last("auth.phone.consent").uri.query(), Some("flow=phone_entry"));
}

#[tokio::test(start_paused = true)]
async fn a_captcha_token_that_the_server_repeats_shows_in_no_error() {
    let site = Site::new();
    let echo = itd_mock::Fault::reply(400, r#"{"error":{"message":"bad solved-captcha"}}"#);
    site.mock.inject(echo.on("auth.phone.start")).unwrap();
    let consent = site.client().login().phone("+79123456789").await.unwrap();
    assert_eq!(consent.accept("solved-captcha").await.unwrap_err().message(), "bad [secret]");
}

#[tokio::test(start_paused = true)]
async fn an_account_with_a_password_needs_it_too() {
    let site = Site::new();
    let step = to_password(&site).await;
    assert!(step.verify("wrong-password").await.is_err());
    assert!(!site.client().login().status().await.unwrap().signed_in);
    step.verify(&site.user.password()).await.unwrap();
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_forgotten_password_is_replaced_once_the_number_is_proved() {
    let site = Site::new();
    to_password(&site).await.reset("another-password").await.unwrap();
    assert_eq!(site.user.password(), "another-password");
    assert!(site.stored_login_works().await);
}

#[tokio::test(start_paused = true)]
async fn a_call_proves_a_number_that_takes_no_code() {
    let site = Site::new();
    site.mock.require_phone_call(true);
    let flow = start(&site.client(), "+79123456789").await;
    assert!(flow.delivery().reverse_only && flow.finish_call().await.is_err());
    assert!(flow.start_call().await.unwrap().phone.is_some());
    assert_eq!(flow.call().await.unwrap().state, PhoneCallState::Confirmed);
    assert!(matches!(flow.finish_call().await.unwrap(), PhoneSignIn::Done));
    assert!(site.client().login().status().await.unwrap().renewable);
}
