//! A private Redis server, and a relay that puts it at a distance.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

pub(crate) struct Server {
    process: Child,
    pub port: u16,
    _folder: TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::start_with("--port", &[])
    }

    /// `port_option` is the option that takes the port.
    pub(crate) fn start_with(port_option: &str, options: &[&str]) -> Self {
        Self::start_configured("", port_option, options)
    }

    /// A sentinel needs its settings in a file.
    pub(crate) fn start_configured(settings: &str, port_option: &str, options: &[&str]) -> Self {
        let port = free_port();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("redis.conf"), settings).unwrap();
        let process = Command::new("redis-server")
            .current_dir(&folder)
            .arg("redis.conf")
            .args(["--bind", "127.0.0.1", port_option, &port.to_string()])
            .args(options)
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        let server = Self { process, port, _folder: folder };
        let mut tries = (0..1000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(tries.any(|_| TcpStream::connect(("127.0.0.1", port)).is_ok()));
        server
    }

    /// A URL of the server at which each command takes `round_trip` longer.
    pub(crate) async fn url_at(&self, round_trip: Duration) -> String {
        let relay = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, port) = (format!("redis://{}", relay.local_addr().unwrap()), self.port);
        tokio::spawn(async move {
            while let Ok((near, _)) = relay.accept().await
                && let Ok(far) = tokio::net::TcpStream::connect(("127.0.0.1", port)).await
            {
                near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
                let (near, far) = (near.into_split(), far.into_split());
                tokio::spawn(forward(near.0, far.1, round_trip / 2));
                tokio::spawn(forward(far.0, near.1, round_trip / 2));
            }
        });
        url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

async fn forward(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration) {
    // Room for a whole command, so that none is delayed twice.
    let mut buffer = vec![0; 1 << 17];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        if to.write_all(&buffer[..length]).await.is_err() {
            break;
        }
    }
}
