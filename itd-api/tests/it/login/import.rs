//! Session files of the TypeScript package.

use itd_api::ErrorKind;
use itd_api::login::Imported;
use serde_json::{Value, json};

use super::*;

async fn import(itd: &ItdClient, text: &str) -> Result<Vec<(String, String, bool)>, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let imported = itd.login().import(file.path()).await?;
    Ok(imported
        .into_iter()
        .map(|Imported { account, origin, stored, .. }| (account, origin, stored))
        .collect())
}

fn file(values: &Value) -> String {
    format!("\u{feff}{:#}\n", json!({ "version": 1, "values": values })).replace('\n', "\r\n")
}

fn cookie(origin: &str, token: &str) -> String {
    format!(
        "{origin} refresh_token={token}; Path=/api/v1/auth; Expires=Thu, 31 Dec 2099 10:00:00 GMT; Secure"
    )
}

#[tokio::test(start_paused = true)]
async fn a_single_session_becomes_the_clients_login_and_its_cookie_wins() {
    let site = Site::new();
    let login = site.user.login();
    let text = file(&json!({ "session": {
        "accessToken": login.access_token,
        "refreshToken": "older",
        "obtainedAt": 1_785_578_400_000_u64,
        "deviceId": "7d1e5a90-2c3b-4f68-8a17-b04c6e9d2f35",
        "cookies": [7, "nonsense", "https://a.example guard=1", cookie(ORIGIN, &login.refresh_token), format!("{ORIGIN} is_auth=1; Path=/")],
    }}));
    let itd = site.client();
    who(&itd).await.unwrap_err();
    assert_eq!(import(&itd, &text).await.unwrap(), [("default".into(), ORIGIN.into(), true)]);

    assert_eq!(who(&itd).await.unwrap(), "bot");
    let request = site.last("users.me");
    assert_eq!(header(&request, "x-device-id"), Some("7d1e5a90-2c3b-4f68-8a17-b04c6e9d2f35"));
    assert_eq!(header(&request, "cookie"), Some("is_auth=1"));
    assert!(site.stored_login_works().await);

    // The file's token is spent now, and must not come back.
    assert!(!import(&itd, &text).await.unwrap()[0].2);
    itd.login().logout().await.unwrap();
    assert!(!import(&itd, &text).await.unwrap()[0].2);
}

#[tokio::test(start_paused = true)]
async fn several_accounts_keep_their_names_and_origins() {
    let site = Site::new();
    let itd = site.signed_in().await;
    let alice = site.mock.user("alice").unwrap().login();
    let text = file(&json!({
        "accounts/%D0%B1%D0%BE%D1%82%201": { "refreshToken": alice.refresh_token },
        "accounts/default": { "refreshToken": "other" },
        "accounts/elsewhere": { "cookies": [cookie("https://other.example", "theirs")] },
        "accounts/signed-out": { "deviceId": "x" },
        "cache": 5,
    }));
    let expected = [
        ("бот 1", ORIGIN, true),
        ("default", ORIGIN, false),
        ("elsewhere", "https://other.example", true),
    ];
    assert_eq!(
        import(&itd, &text).await.unwrap(),
        expected.map(|(name, origin, stored)| (name.into(), origin.into(), stored))
    );

    let names: Vec<_> =
        itd.login().accounts().await.unwrap().into_iter().map(|login| login.account).collect();
    assert_eq!(names, ["default", "бот 1"]);
    assert_eq!(who(&site.builder().account_name("бот 1").build().unwrap()).await.unwrap(), "alice");
    assert_eq!(who(&site.client()).await.unwrap(), "bot");
}

#[tokio::test(start_paused = true)]
async fn a_bad_file_imports_nothing() {
    let site = Site::new();
    let half_good = file(&json!({ "accounts/a": { "refreshToken": "r" }, "accounts/b": 5 }));
    for text in
        ["", "{", r#"{"version":2,"values":{}}"#, r#"{"version":1,"logins":{}}"#, &half_good]
    {
        assert_eq!(
            import(&site.client(), text).await.unwrap_err().kind(),
            ErrorKind::Storage,
            "{text}"
        );
    }
    assert!(site.store.keys().await.unwrap().is_empty());
}
