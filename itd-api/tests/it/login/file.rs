//! The login file.

use std::fs;
use std::path::PathBuf;

use futures_util::future::join_all;
use itd_api::ErrorKind;
use itd_api::login::LoginFile;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::sleep;

use super::*;

const SAMPLE: &str = include_str!("../../fixtures/logins/v1.json");

struct Home {
    site: Site,
    path: PathBuf,
    _folder: TempDir,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { site: Site::new(), path: folder.path().join("logins.json"), _folder: folder }
    }

    fn builder(&self) -> ItdClientBuilder {
        self.site.builder().login_store(LoginFile::new(&self.path))
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&fs::read(&self.path).unwrap()).unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn the_sample_of_version_1_opens_however_it_was_saved() {
    for text in [SAMPLE.to_owned(), format!("\u{feff}\r\n{}", SAMPLE.replace('\n', "\r\n"))] {
        let home = Home::new();
        fs::write(&home.path, text).unwrap();
        let itd = home.builder().account_name("bot").refresh_token("sample-first").build().unwrap();
        let [account] = &itd.login().accounts().await.unwrap()[..] else {
            panic!("not one account")
        };
        assert_eq!(
            (&*account.account, account.user_id.as_ref().unwrap().as_str()),
            ("bot", "sample-user")
        );

        itd.auth().refresh().await.unwrap_err();
        let request = home.site.last("auth.refresh");
        assert_eq!(header(&request, "cookie"), Some("refresh_token=sample-refresh; is_auth=1"));
        assert_eq!(header(&request, "x-device-id"), Some("3f2b8c1e-9a47-4d05-b6e2-71c0d94a5e18"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_save_keeps_other_logins_and_unknown_fields() {
    let home = Home::new();
    let mut file: Value = serde_json::from_str(SAMPLE).unwrap();
    file["later"] = serde_json::json!({ "a": [1] });
    file["logins"][ORIGIN]["bot"]["cookies"][0]["later"] = 2.into();
    file["logins"][ORIGIN]["default"] = serde_json::json!({ "later": 3 });
    fs::write(&home.path, file.to_string()).unwrap();

    home.site.sign_in(home.builder()).await.auth().refresh().await.unwrap();
    let mut saved = home.json();
    saved["logins"][ORIGIN]["default"].as_object_mut().unwrap().retain(|field, _| field == "later");
    assert_eq!(saved, file);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_read_is_reported_and_never_overwritten() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, &str); 7] = [
        (SAMPLE[..SAMPLE.len() / 2].into(), "broken JSON at line"),
        (SAMPLE.replace(r#""version": 1"#, r#""version": 2"#).into(), "format version 2"),
        (r#"{"version":1,"logins":"sample-refresh"}"#.into(), "wrong value at line 1"),
        (r#"{"version":1,"values":{}}"#.into(), "TypeScript"),
        (format!(r#"{{"version":1,"x":{}"#, "[".repeat(10_000)).into(), "broken JSON"),
        (utf16, "not UTF-8"),
        (vec![b' '; 21 << 20], "larger than 20 MiB"),
    ];
    for (bytes, cause) in cases {
        let home = Home::new();
        fs::write(&home.path, &bytes).unwrap();
        let itd =
            home.builder().refresh_token(home.site.user.login().refresh_token).build().unwrap();
        let errors = [
            who(&itd).await.unwrap_err(),
            itd.login().qr().await.unwrap_err(),
            itd.login().forget().await.unwrap_err(),
        ];
        for error in errors {
            let text = format!("{error:?}");
            assert_eq!(error.kind(), ErrorKind::Storage);
            assert!(
                text.contains("logins.json")
                    && text.contains(cause)
                    && !text.contains("sample-refresh"),
                "{text}"
            );
        }
        assert!(fs::read(&home.path).unwrap() == bytes && home.site.mock.requests().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_deleted_under_a_running_client_is_written_again() {
    let home = Home::new();
    let itd = home.site.sign_in(home.builder()).await;
    fs::remove_file(&home.path).unwrap();
    sleep(LIFETIME).await;
    who(&itd).await.unwrap();
    home.builder().build().unwrap().auth().refresh().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_with_a_good_token_does_not_touch_the_file() {
    let home = Home::new();
    let itd = home.site.sign_in(home.builder()).await;
    fs::write(&home.path, "damaged").unwrap();
    who(&itd).await.unwrap();
    itd.login().save().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn accounts_that_save_at_once_all_reach_the_file() {
    let home = Home::new();
    join_all((0..8).map(|n| home.site.sign_in(home.builder().account_name(format!("../бот {n}")))))
        .await;
    assert_eq!(home.json()["logins"][ORIGIN].as_object().unwrap().len(), 8);
    // The file and its folder of locks, and no temporary file.
    assert_eq!(home.path.parent().unwrap().read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn the_file_is_private_and_a_link_to_it_stays_a_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = Home::new();
    let real = home.path.with_file_name("new/folder/real.json");
    home.site.sign_in(home.site.builder().login_store(LoginFile::new(&real))).await;
    symlink(&real, &home.path).unwrap();
    home.builder().build().unwrap().auth().refresh().await.unwrap();

    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&real), mode(real.parent().unwrap())), (0o600, 0o700));
    assert!(home.path.is_symlink());
}

#[tokio::test(start_paused = true)]
async fn room_for_the_next_login_is_taken_before_the_token_is_spent() {
    let home = Home::new();
    let itd = home.site.sign_in(home.builder()).await;
    let locks = home.path.with_added_extension("locks");
    let set_aside = move || -> u64 {
        locks.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
    };
    let (measure, at_refresh) = (set_aside.clone(), Arc::new(Mutex::new(0)));
    let measured = Arc::clone(&at_refresh);
    let probe = itd_mock::Fault::stall().when(move |_| {
        *measured.lock().unwrap() = measure();
        false
    });
    home.site.mock.inject(probe).unwrap();

    itd.auth().refresh().await.unwrap();
    assert!(*at_refresh.lock().unwrap() > home.path.metadata().unwrap().len());
    assert_eq!(set_aside(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_writer_that_stops_halfway_is_an_error_and_costs_no_token() {
    let home = Home::new();
    let itd = home.site.sign_in(home.builder()).await;
    let writer = fs::File::open(home.path.with_added_extension("locks").join("file")).unwrap();
    writer.lock().unwrap();
    let error = itd.auth().refresh().await.unwrap_err();
    assert!(error.message().contains("in the middle of writing"), "{error}");
    assert_eq!(home.site.mock.calls("auth.refresh"), 0);
    writer.unlock().unwrap();
    itd.auth().refresh().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_file_is_never_written_past_the_size_that_can_be_read() {
    let home = Home::new();
    let itd = home.site.sign_in(home.builder()).await;
    let pad_to = |size: usize| {
        let mut file = home.json();
        file["padding"] = "".into();
        file["padding"] = "x".repeat(size - format!("{file:#}").len()).into();
        fs::write(&home.path, format!("{file:#}")).unwrap();
    };

    pad_to(16 << 20);
    let token = home.site.user.login().refresh_token;
    let another = home.builder().account_name("another").refresh_token(token).build().unwrap();
    assert!(who(&another).await.unwrap_err().message().contains("full"));
    itd.auth().refresh().await.unwrap();

    pad_to((20 << 20) - 100);
    assert!(itd.auth().refresh().await.unwrap_err().message().contains("full"));
    assert_eq!(home.site.mock.calls("auth.refresh"), 1);
    assert_eq!(itd.login().accounts().await.unwrap().len(), 1);
}
