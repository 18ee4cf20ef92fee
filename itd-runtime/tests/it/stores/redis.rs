use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use itd_runtime::*;

use super::cases::{put, value};
use crate::support::ms;

/// A private server on a free port.
struct Redis {
    process: Child,
    port: u16,
}

impl Redis {
    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self::start_on(port)
    }

    fn start_on(port: u16) -> Self {
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--requirepass", "hunter2"])
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        let redis = Self { process, port };
        let mut tries = (0..1000).inspect(|_| std::thread::sleep(ms(10)));
        assert!(tries.any(|_| TcpStream::connect(("127.0.0.1", port)).is_ok()));
        redis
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
    assert!(store.swap(&[put("a", None, "1")]).await.unwrap());
    drop(redis);
    let error = store.load(&["a"]).await.unwrap_err();
    assert!(!format!("{error:?} {store:?}").contains("hunter2"));
    let _redis = Redis::start_on(port);
    assert_eq!(value(&store, "a").await, None);
}

#[test]
fn a_wrong_url_is_refused_without_showing_it() {
    let error = RedisStore::new("redsi://:hunter2@127.0.0.1").unwrap_err();
    assert!(error.kind() == ErrorKind::Config && !format!("{error:?}").contains("hunter2"));
}
