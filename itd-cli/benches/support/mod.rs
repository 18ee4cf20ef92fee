//! Servers on loopback that a benchmark starts, and that end with it.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use tokio::net::TcpStream;

#[derive(clap::Args)]
pub(crate) struct Program {
    /// The `itd` to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_itd"))]
    program: PathBuf,

    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

impl Program {
    /// `itd proxy` in front of `host`. `limits` are the spec's `buckets` and `rate_limit`.
    pub(crate) async fn proxy(&self, host: &Server, limits: &str) -> Result<Server> {
        let spec = format!(
            "name: bench\nhosts: {{ api: '{}' }}\n{limits}\noperations:
  items.get: {{ method: GET, path: '/items/{{id}}' }}
  items.put: {{ method: POST, path: '/items/{{id}}' }}",
            host.url()
        );
        // Cargo runs a benchmark in its package's folder, one below where the user is.
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(&self.program);
        let start = |port: u16, file: &Path| {
            let mut itd = Command::new(program);
            itd.args(["proxy", "--quota-store", "memory", "--max-wait", "1000h", "--spec"])
                .arg(file);
            itd.args(["--port", &port.to_string()]).env_remove("ITD_BASE_URL");
            itd
        };
        Server::start(|_| spec, start).await
    }
}

pub(crate) struct Server {
    pub process: Child,
    pub port: u16,
    folder: TempDir,
}

impl Server {
    /// Writes the `config` for a free port to a file, runs the `command` for both, and waits until
    /// it listens.
    pub(crate) async fn start(
        config: impl FnOnce(u16) -> String,
        command: impl FnOnce(u16, &Path) -> Command,
    ) -> Result<Self> {
        let folder = TempDir::new()?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let (file, log) = (folder.path().join("config"), File::create(folder.path().join("log"))?);
        std::fs::write(&file, config(port))?;
        let mut command = command(port, &file);
        // Debian keeps servers where only root looks.
        command.env("PATH", std::env::var("PATH")? + ":/usr/sbin");
        let process = command.current_dir(&folder).stdout(log.try_clone()?).stderr(log).spawn();
        let name = command.get_program().display();
        let process = process.with_context(|| format!("cannot start {name}; run .ci/install"))?;

        let mut server = Self { process, port, folder };
        for _ in 0..600 {
            if TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok() {
                return Ok(server);
            }
            if server.process.try_wait()?.is_some() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("{name} did not start; has .ci/install run?\n{}", server.log()?)
    }

    /// nginx as one process. `http` and `server` are put into the blocks of those names.
    pub(crate) async fn nginx(http: &str, server: &str) -> Result<Self> {
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let config = |port| {
            format!(
                "daemon off; master_process off; pid pid; error_log stderr crit; events {{}}
                 http {{ {temporary} keepalive_requests 1000000; {http}
                 server {{ listen 127.0.0.1:{port}; {server} }} }}"
            )
        };
        let start = |_, file: &Path| {
            let mut nginx = Command::new("nginx");
            nginx.args(["-e", "stderr", "-p", ".", "-c"]).arg(file);
            nginx
        };
        Self::start(config, start).await
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What it has printed, or written to the file `log` in its folder.
    pub(crate) fn log(&self) -> Result<String> {
        Ok(std::fs::read_to_string(self.folder.path().join("log"))?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
}
