//! Turns, connections, TLS and access rules, against a real server.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use itd_limiter::*;
use tokio::time::{sleep, timeout};

use crate::support::server::Server;
use crate::support::*;

impl Server {
    pub(crate) fn store(&self) -> RedisStore {
        RedisStore::new(format!("redis://127.0.0.1:{}", self.port)).unwrap()
    }

    pub(crate) fn run(&self, command: &[&str]) {
        let mut connection = redis::Client::open(("127.0.0.1", self.port)).unwrap();
        redis::cmd(command[0]).arg(&command[1..]).exec(&mut connection).unwrap();
    }
}

/// Loads `a` and swaps it. Returns the wait, if there is a conflict.
async fn put(store: &RedisStore, old: Option<&str>, new: &str, has_turn: bool) -> Option<Duration> {
    store.load(&["a"]).await.unwrap();
    let change = Change::new("a", old.map(Into::into), new.into(), secs(60));
    match store.swap(&[change], has_turn).await.unwrap() {
        Swap::Done => None,
        Swap::Conflict { retry_after } => Some(retry_after),
    }
}

/// Says that turns are taken for `span` ms from a time so far `ahead` of the server's.
async fn take_turns(server: &Server, ahead: Duration, span: u64) {
    let now = server.store().load(&["a"]).await.unwrap().now;
    let written = (now + ahead).duration_since(std::time::UNIX_EPOCH).unwrap().as_millis();
    server.run(&["SET", "quota:turn|a", &format!("{written} {span}")]);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_writer_without_a_turn_queues_behind_those_with_one() {
    let server = Server::start();
    let store = server.store();
    take_turns(&server, secs(0), 30_000).await;
    assert!(put(&store, None, "1", false).await.unwrap() > secs(20));
    assert_eq!(put(&store, None, "1", true).await, None);
    let stale = put(&store, Some("0"), "2", true).await;
    assert!(stale.unwrap() > secs(20), "a turn allows no stale write");
    // One that has lost the race to begin a record is told to look again at once.
    assert_eq!(put(&store, None, "2", true).await, Some(ms(1)));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_writer_that_is_alone_again_needs_no_turn() {
    let server = Server::start();
    let store = RedisStore::new(&server.url_at(ms(50)).await).unwrap();
    sleep(put(&store, Some("stale"), "1", false).await.unwrap()).await;
    assert_eq!(put(&store, None, "1", true).await, None);
    assert_eq!(put(&server.store(), Some("1"), "2", false).await, None);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn neither_a_clock_that_steps_back_nor_a_stray_value_puts_turns_far_off() {
    let server = Server::start();
    let store = server.store();
    take_turns(&server, secs(40), 100).await;
    assert!(put(&store, None, "1", false).await.unwrap() <= ms(100));
    take_turns(&server, secs(0), 86_400_000).await;
    assert_eq!(put(&store, None, "1", false).await, None);
    server.run(&["SET", "quota:turn|a", "junk"]);
    assert_eq!(put(&store, Some("1"), "2", false).await, None);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_distant_fleet_fills_its_ceiling_exactly_and_never_loses_the_store() {
    let (server, outages) = (Server::start(), Outages::default());
    let url = server.url_at(ms(50)).await;
    let process = async |_| {
        let limits = under_ceiling(&[Rate::new(90, secs(3600))]).pacing(Pacing::Off);
        let limiter = outages.limiter(limits, RedisStore::new(&url).unwrap());
        let calls = (0..6).map(|_| limiter.acquire(Charge::default().max_wait(secs(60))));
        join_all(calls.map(async |permit| permit.await.map(admit))).await
    };
    let calls = timeout(secs(30), join_all((0..32).map(process))).await.unwrap();
    assert_eq!((calls.iter().flatten().flatten().count(), outages.count()), (90, 0));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_connection_that_the_server_closed_is_replaced_unnoticed() {
    let server = Server::start();
    let store = server.store();
    assert_eq!(put(&store, None, "1", false).await, None);
    server.run(&["CLIENT", "KILL", "TYPE", "normal"]);
    assert_eq!(put(&store, Some("1"), "2", false).await, None);
    server.run(&["SCRIPT", "FLUSH"]);
    assert_eq!(put(&store, Some("2"), "3", false).await, None);
}

#[test]
#[ignore = "needs redis-server"]
fn a_connection_of_an_idle_runtime_is_not_used_on_another() {
    let (server, outages) = (Server::start(), Outages::default());
    call_on_two_runtimes(&outages.limiter(limits(100), server.store()));
    assert_eq!(outages.count(), 0);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_access_rule_in_the_manual_is_enough() {
    let manual = include_str!("../../../docs/shared-quota.md");
    let rule = manual.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let server = Server::start();
    server.run(&rule.split(' ').collect::<Vec<_>>());
    let at =
        |password| RedisStore::new(format!("redis://bot:{password}@127.0.0.1:{}/2", server.port));

    let store = at("PASSWORD").unwrap();
    assert!(put(&store, Some("stale"), "1", false).await.is_some());
    assert_eq!(put(&store, None, "1", true).await, None);
    store.prefix("other:").load(&["a"]).await.unwrap_err();
    let error = at("hunter2").unwrap().load(&["a"]).await.unwrap_err();
    assert!(!format!("{error:?}").contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs redis-server and openssl"]
async fn tls_works_with_a_trusted_certificate_and_with_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    let (certificate, key) = (path("certificate.pem"), path("key.pem"));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split(' ')).args(["-out", &certificate, "-keyout", &key]);
    assert!(openssl.output().unwrap().status.success());
    let files = ["--tls-cert-file", &certificate, "--tls-key-file", &key];
    let options = [&files[..], &["--port", "0", "--tls-auth-clients", "no"]].concat();
    let server = Server::start_with("--tls-port", &options);

    let store = RedisStore::new(format!("rediss://127.0.0.1:{}", server.port)).unwrap();
    let error = store.load(&["a"]).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    let store = store.root_certificates(std::fs::read(&certificate).unwrap()).unwrap();
    assert_eq!(put(&store, None, "1", false).await, None);
}

#[test]
fn root_certificates_are_refused_for_a_url_without_tls() {
    let store = RedisStore::new("redis://:hunter2@127.0.0.1").unwrap();
    let error = store.root_certificates("").unwrap_err();
    assert!(!format!("{error:?}").contains("hunter2"));
}
