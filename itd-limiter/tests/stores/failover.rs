//! Clusters and sentinels, and a primary that another server takes over from.

use std::process::Command;

use itd_limiter::*;
use tokio::time::{sleep, timeout};

use crate::support::server::{Server, free_port};
use crate::support::*;

impl Server {
    fn ask(&self, command: &[&str]) -> String {
        let mut client = Command::new("redis-cli");
        let output = client.args(["-p", &self.port.to_string()]).args(command).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// Adds the user `bot`, with the manual's rights and these.
    fn add_bot(&self, further_rights: &str) {
        let manual = include_str!("../../../docs/shared-quota.md");
        assert!(manual.contains(&format!("`{further_rights}`")));
        let rule = manual.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
        self.run(&rule.split(' ').chain(further_rights.split(' ')).collect::<Vec<_>>());
    }

    async fn until_it_says(&self, command: &[&str], text: &str) {
        let wait = async {
            while !self.ask(command).contains(text) {
                sleep(ms(50)).await;
            }
        };
        timeout(secs(60), wait).await.unwrap();
    }
}

/// A limiter whose calls show in the store, and the number of its outages.
struct Process {
    url: String,
    limiter: Limiter,
    outages: Outages,
}

impl Process {
    fn new(url: String) -> Self {
        let outages = Outages::default();
        let limits = under_ceiling(&[Rate::new(100, secs(3600))]);
        Self { limiter: outages.limiter(limits, RedisStore::new(&url).unwrap()), url, outages }
    }

    /// Makes a call. Returns how many calls a new process then sees.
    async fn call(&self) -> u32 {
        timeout(secs(20), call(&self.limiter)).await.unwrap();
        self.limiter.flush().await;
        let other = Self::new(self.url.clone());
        100 - other.limiter.quota(&Charge::default()).await.pop().unwrap().available
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_primary_that_is_read_only_for_a_moment_is_no_outage() {
    let server = Server::start();
    let process = Process::new(format!("redis://127.0.0.1:{}", server.port));
    assert_eq!(process.call().await, 1);
    let primary = Server::start_with("--port", &["--requirepass", "unknown"]);
    server.run(&["REPLICAOF", "127.0.0.1", &primary.port.to_string()]);
    let promotion = async {
        server.until_it_says(&["INFO", "errorstats"], "READONLY").await;
        server.run(&["REPLICAOF", "NO", "ONE"]);
    };
    assert_eq!(tokio::join!(process.call(), promotion).0, 2);
    assert_eq!(process.outages.count(), 0);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_failover_by_sentinel_is_no_outage_and_loses_no_call() {
    let primary = Server::start_with("--port", &["--repl-diskless-sync-delay", "0"]);
    let port = primary.port.to_string();
    let replica = Server::start_with("--port", &["--replicaof", "127.0.0.1", &port]);
    replica.until_it_says(&["INFO", "replication"], "master_link_status:up").await;
    let settings = format!(
        "sentinel monitor main 127.0.0.1 {port} 1\nsentinel down-after-milliseconds main 1000\n\
        user watcher on >hunter2 +@all"
    );
    let sentinel = Server::start_configured(&settings, "--port", &["--sentinel"]);
    primary.add_bot("+role");
    replica.add_bot("+role");
    // The first sentinel is down.
    let process = Process::new(format!(
        "redis+sentinel://bot:PASSWORD@127.0.0.1:{},127.0.0.1:{}/main/3\
        ?sentinel_username=watcher&sentinel_password=hunter2",
        free_port(),
        sentinel.port
    ));
    assert_eq!(process.call().await, 1);
    replica.until_it_says(&["INFO", "keyspace"], "db3:").await;
    sentinel.until_it_says(&["SENTINEL", "REPLICAS", "main"], "master-link-status\nok").await;

    drop(primary);
    let address = ["SENTINEL", "MASTER", "main"];
    sentinel.until_it_says(&address, &format!("port\n{}", replica.port)).await;
    assert_eq!((process.call().await, process.outages.count()), (2, 0));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn after_a_planned_failover_nothing_more_is_written_to_the_old_primary() {
    let primary = Server::start_with("--port", &["--repl-diskless-sync-delay", "0"]);
    let port = primary.port.to_string();
    let replica = Server::start_with("--port", &["--replicaof", "127.0.0.1", &port]);
    replica.until_it_says(&["INFO", "replication"], "master_link_status:up").await;
    let settings = format!("sentinel monitor main 127.0.0.1 {port} 1");
    let sentinel = Server::start_configured(&settings, "--port", &["--sentinel"]);
    let store =
        RedisStore::new(format!("redis+sentinel://127.0.0.1:{}/main", sentinel.port)).unwrap();
    store.load(&["a"]).await.unwrap();
    sentinel.until_it_says(&["SENTINEL", "REPLICAS", "main"], "master-link-status\nok").await;

    sentinel.run(&["SENTINEL", "FAILOVER", "main"]);
    sentinel
        .until_it_says(&["SENTINEL", "MASTER", "main"], &format!("port\n{}", replica.port))
        .await;
    // The old primary is now never demoted, so only the sentinel can tell the store.
    primary.run(&["ACL", "SETUSER", "default", "-replicaof", "-slaveof", "-client"]);
    replica.run(&["SET", "quota:a", "new"]);
    let finds_new = async {
        while store.load(&["a"]).await.unwrap().values[0].is_none() {
            tokio::time::sleep(ms(50)).await;
        }
    };
    tokio::time::timeout(secs(30), finds_new).await.unwrap();
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_failover_in_a_cluster_is_no_outage_and_loses_no_call() {
    let buses = [free_port().to_string(), free_port().to_string()];
    let [primary, replica] = buses.each_ref().map(|bus| {
        let settings =
            format!("cluster-enabled yes\ncluster-port {bus}\nrepl-diskless-sync-delay 0");
        Server::start_configured(&settings, "--port", &[])
    });
    let id = primary.ask(&["CLUSTER", "MYID"]);
    primary.run(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
    replica.run(&["CLUSTER", "MEET", "127.0.0.1", &primary.port.to_string(), &buses[0]]);
    replica.until_it_says(&["CLUSTER", "REPLICATE", id.trim()], "OK").await;
    replica.until_it_says(&["INFO", "replication"], "master_link_status:up").await;
    for node in [&primary, &replica] {
        node.add_bot("+cluster|slots +ping");
        node.until_it_says(&["CLUSTER", "INFO"], "cluster_state:ok").await;
        node.until_it_says(&["CLUSTER", "NODES"], "slave").await;
    }
    let process = Process::new(format!("redis+cluster://bot:PASSWORD@127.0.0.1:{}", primary.port));
    assert_eq!(process.call().await, 1);

    replica.run(&["CLUSTER", "FAILOVER"]);
    primary.until_it_says(&["INFO", "replication"], "role:slave").await;
    assert_eq!((process.call().await, process.outages.count()), (2, 0));
}

#[test]
fn a_wrong_url_is_told_its_form_and_never_shown() {
    for (url, form) in [
        ("redis+cluster://:hunter2@a:1,", "+cluster://"),
        ("redis+cluster://:hunter2@a:1/2", "+cluster://"),
        ("http+cluster://:hunter2@a:1", "+cluster://"),
        ("redis+sentinel://:hunter2@a:1", "+sentinel://"),
        ("redis+sentinel://:hunter2@a:1/", "+sentinel://"),
        ("redis+sentinel://:hunter2@a:1/main/first", "+sentinel://"),
        ("redis+sentinel://a:1/main?password=hunter2", "+sentinel://"),
    ] {
        let error = RedisStore::new(url).unwrap_err().to_string();
        assert!(error.contains(form) && !error.contains("hunter2"), "{url}: {error}");
    }
    RedisStore::new("rediss+cluster://bot:a,b@[::1]:1,b:2/").unwrap();
}
