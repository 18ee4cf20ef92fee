//! A private server: a program from `.ci/install`, with a folder and a loopback port of its own.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Where a server is to live.
pub(crate) struct Site {
    pub folder: TempDir,
    pub address: SocketAddr,
}

/// A running server, which ends when this is dropped.
pub(crate) struct Server {
    process: Child,
    site: Site,
}

impl Site {
    pub(crate) fn new() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        Self { folder: TempDir::new().unwrap(), address }
    }

    /// The program sees none of the user's settings.
    pub(crate) fn command(&self, program: &str) -> Command {
        let bin = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools/conda/bin");
        assert!(bin.join(program).exists(), "{program} is missing: run .ci/install");
        let mut command = Command::new(bin.join(program));
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
        command.env("HOME", self.folder.path()).current_dir(&self.folder);
        command
    }

    /// Starts `command`, and waits until it listens.
    pub(crate) fn serve(self, command: &mut Command) -> Server {
        let log = File::create(self.folder.path().join("output")).unwrap();
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let (mut server, start) = (Server { process, site: self }, Instant::now());
        while TcpStream::connect(server.site.address).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "the server has ended");
            assert!(start.elapsed() < Duration::from_secs(60), "the server does not listen");
            std::thread::sleep(Duration::from_millis(20));
        }
        server
    }
}

impl Server {
    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.site.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
        // It is shown if the test has failed.
        let output = fs::read_to_string(self.site.folder.path().join("output"));
        eprintln!("{}", output.unwrap_or_default());
    }
}
