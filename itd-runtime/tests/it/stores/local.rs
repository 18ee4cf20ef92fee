use itd_runtime::limiter::Store;
use itd_runtime::*;

use super::cases::{put, swap, value};

super::suite!({
    let folder = tempfile::tempdir().unwrap();
    move || LocalStore::new(folder.path().join("new/quota.db"))
});

#[tokio::test]
async fn a_damaged_file_is_set_aside_and_a_new_one_begun() {
    let folder = tempfile::tempdir().unwrap();
    let (path, junk) = (folder.path().join("quota.db"), "junk".repeat(2000));
    std::fs::write(&path, &junk).unwrap();
    let store = LocalStore::new(path);
    assert_eq!(value(&store, "a").await, None);
    assert!(swap(&store, &[put("a", None, "1")]).await);
    assert_eq!(value(&store, "a").await, Some("1".into()));
    assert_eq!(std::fs::read_to_string(folder.path().join("quota.db.damaged")).unwrap(), junk);
}

#[tokio::test]
async fn a_file_from_a_later_release_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quota.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let before = std::fs::read(&path).unwrap();
    let error = LocalStore::new(&path).swap(&[put("a", None, "1")], true).await.unwrap_err();
    assert!(error.to_string().contains("later release"));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
