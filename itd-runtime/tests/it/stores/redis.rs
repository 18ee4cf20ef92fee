use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use itd_runtime::limiter::Store;
use itd_runtime::*;
use tempfile::TempDir;

use super::cases::{put, swap, value};
use crate::support::ms;

/// A private server on a free port.
struct Redis {
    process: Child,
    port: u16,
    _folder: TempDir,
}

impl Redis {
    fn start() -> Self {
        Self::start_on(free_port(), &[])
    }

    fn start_on(port: u16, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .current_dir(&folder)
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--requirepass", "hunter2"])
            .args(options)
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        let redis = Self { process, port, _folder: folder };
        let mut tries = (0..1000).inspect(|_| std::thread::sleep(ms(10)));
        assert!(tries.any(|_| TcpStream::connect(("127.0.0.1", port)).is_ok()));
        redis
    }

    /// Three nodes that share the slots between them.
    fn start_cluster() -> [Self; 3] {
        let nodes = [(); 3].map(|()| {
            let bus = free_port().to_string();
            Self::start_on(free_port(), &["--cluster-enabled", "yes", "--cluster-port", &bus])
        });
        let addresses = nodes.iter().map(|node| format!("127.0.0.1:{}", node.port));
        let mut create = nodes[0].client();
        create.args(["--cluster", "create"]).args(addresses).arg("--cluster-yes");
        assert!(create.output().unwrap().status.success());
        let is_ready = |node: &Self| {
            let info = node.client().args(["cluster", "info"]).output().unwrap().stdout;
            String::from_utf8_lossy(&info).contains("cluster_state:ok")
        };
        let mut tries = (0..600).inspect(|_| std::thread::sleep(ms(100)));
        assert!(tries.any(|_| nodes.iter().all(is_ready)));
        nodes
    }

    fn client(&self) -> Command {
        let mut client = Command::new("redis-cli");
        client.env("REDISCLI_AUTH", "hunter2").args(["-p", &self.port.to_string()]);
        client
    }

    fn store(&self) -> RedisStore {
        RedisStore::new(format!("redis://:hunter2@127.0.0.1:{}", self.port)).unwrap()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

mod cluster {
    use super::*;

    crate::stores::suite!(
        #[ignore = "needs redis-server"]
        {
            let nodes = Redis::start_cluster();
            move || {
                // Borrowing them all keeps them all running.
                let node = nodes.first().unwrap();
                RedisStore::new(format!("redis+cluster://:hunter2@127.0.0.1:{}", node.port))
                    .unwrap()
            }
        }
    );
}

super::suite!(
    #[ignore = "needs redis-server"]
    {
        let redis = Redis::start();
        move || redis.store()
    }
);

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_store_works_again_after_a_restart_and_never_shows_its_password() {
    let redis = Redis::start();
    let (store, port) = (redis.store(), redis.port);
    assert!(swap(&store, &[put("a", None, "1")]).await);
    drop(redis);
    let error = store.load(&["a"]).await.unwrap_err();
    assert!(!format!("{error:?} {store:?}").contains("hunter2"));
    let _redis = Redis::start_on(port, &[]);
    assert_eq!(value(&store, "a").await, None);
}

#[test]
fn a_wrong_url_is_refused_without_showing_it() {
    let error = Error::from(RedisStore::new("redsi://:hunter2@127.0.0.1").unwrap_err());
    assert!(error.kind() == ErrorKind::Config && !format!("{error:?}").contains("hunter2"));
}
