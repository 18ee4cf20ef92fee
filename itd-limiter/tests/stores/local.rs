//! SQLite beside other processes. Each store has a connection of its own, and so stands for one.

use std::path::Path;

use futures_util::future::join_all;
use itd_limiter::*;
use tokio::time::timeout;

use crate::support::*;

fn put(key: &str) -> [Change; 1] {
    [Change::new(key, None, "1".into(), secs(60))]
}

#[test]
fn a_writer_that_is_suspended_is_an_outage_and_takes_one_blocking_thread() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().max_blocking_threads(2).build().unwrap().block_on(async {
        let folder = tempfile::tempdir().unwrap();
        let (path, outages) = (folder.path().join("quota.db"), Outages::default());
        let store = LocalStore::new(&path);
        store.load(&["a"]).await.unwrap();
        let suspended = rusqlite::Connection::open(&path).unwrap();
        suspended.execute_batch("BEGIN IMMEDIATE").unwrap();

        let change = put("a");
        let swaps = join_all((0..500).map(|_| store.swap(&change, false)));
        tokio::select! {
            biased;
            _ = swaps => panic!("other blocking work waited behind the store's"),
            done = tokio::task::spawn_blocking(|| ()) => done.unwrap(),
        }

        let limiter = outages.limiter(limits(6000), LocalStore::new(&path));
        timeout(secs(20), call(&limiter)).await.unwrap();
        assert_eq!(outages.count(), 1);
        drop(suspended);
        assert_eq!(store.swap(&change, false).await.unwrap(), Swap::Done);
    });
}

#[tokio::test]
async fn the_lock_file_is_needed_only_for_a_new_file_and_not_waited_on_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quota.db");
    let lock = std::fs::File::create(folder.path().join("quota.db.lock")).unwrap();
    lock.lock().unwrap();
    let error = LocalStore::new(&path).load(&["a"]).await.unwrap_err();
    assert!(error.to_string().contains("another process holds it"), "{error}");

    lock.unlock().unwrap();
    LocalStore::new(&path).load(&["a"]).await.unwrap();
    lock.lock().unwrap();
    assert_eq!(LocalStore::new(&path).swap(&put("a"), false).await.unwrap(), Swap::Done);
}

#[tokio::test]
async fn many_healthy_processes_on_a_new_file_are_no_outage_and_lose_no_call() {
    let (folder, outages) = (tempfile::tempdir().unwrap(), Outages::default());
    let open = || {
        let store = LocalStore::new(folder.path().join("quota.db"));
        outages.limiter(under_ceiling(&[Rate::new(1000, secs(3600))]), store)
    };
    let process = async |limiter: Limiter| {
        join_all((0..5).map(|_| call(&limiter))).await;
        limiter.flush().await;
    };
    join_all((0..64).map(|_| process(open()))).await;
    let left = open().quota(&Charge::default()).await.pop().unwrap().available;
    assert_eq!((left, outages.count()), (1000 - 64 * 5, 0));
}

#[tokio::test]
async fn expired_rows_are_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quota.db");
    LocalStore::new(&path).load(&["a"]).await.unwrap();
    let file = rusqlite::Connection::open(&path).unwrap();
    file.execute("INSERT INTO quota VALUES ('old', 'x', 1)", []).unwrap();
    LocalStore::new(&path).swap(&put("new"), false).await.unwrap();
    let keys = file.query_row("SELECT group_concat(key) FROM quota", [], |row| row.get(0));
    assert_eq!(keys, Ok("new".to_owned()));
}

#[tokio::test]
async fn a_table_without_row_ids_as_the_first_release_made_it_still_works() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quota.db");
    let made = rusqlite::Connection::open(&path).unwrap().execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
        CREATE TABLE quota (
            key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER NOT NULL
        ) WITHOUT ROWID;
        INSERT INTO quota VALUES ('a', x'31', 1 << 48)",
    );
    let store = made.map(|()| LocalStore::new(&path)).unwrap();
    let change = Change::new("a", Some("1".into()), "2".into(), secs(60));
    assert_eq!(store.swap(&[change], false).await.unwrap(), Swap::Done);
    assert_eq!(store.load(&["a"]).await.unwrap().values, [Some("2".into())]);
}

#[test]
fn it_works_on_a_second_runtime_while_the_first_is_idle() {
    let (folder, outages) = (tempfile::tempdir().unwrap(), Outages::default());
    call_on_two_runtimes(&outages.limiter(limits(100), LocalStore::new(folder.path().join("q"))));
    assert_eq!(outages.count(), 0);
}

#[tokio::test]
async fn damage_is_no_outage_and_the_processes_go_on_in_one_new_file() {
    type Damage = fn(&Path);
    fn overwrite(path: &Path) {
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        rusqlite::Connection::open(path).unwrap().execute_batch(checkpoint).unwrap();
        std::fs::write(path, "junk".repeat(4000)).unwrap();
    }
    fn cut_log(path: &Path) {
        std::fs::write(path.with_extension("db-wal"), "").unwrap();
    }
    let damages: [Damage; 3] = [overwrite, cut_log, |path| std::fs::remove_file(path).unwrap()];
    for damage in damages {
        let (folder, outages) = (tempfile::tempdir().unwrap(), Outages::default());
        let path = folder.path().join("quota.db");
        let limits = under_ceiling(&[Rate::new(100, secs(3600))]);
        let open = || outages.limiter(limits.clone(), LocalStore::new(&path));
        let process = async |limiter: &Limiter| {
            call(limiter).await;
            limiter.flush().await;
        };
        let fleet = [open(), open(), open()];
        join_all(fleet.iter().map(process)).await;

        damage(&path);
        let left = async || open().quota(&Charge::default()).await.pop().unwrap().available;
        process(&fleet[0]).await;
        // A process that has the pages in memory may miss the damage, which a newcomer then finds.
        left().await;
        process(&fleet[0]).await;
        let before = left().await;
        for _ in 0..5 {
            join_all(fleet.iter().map(process)).await;
        }
        assert!(before <= 97, "its three calls are written back, but {before} are left");
        assert_eq!((before - left().await, outages.count()), (15, 0));
    }
}
