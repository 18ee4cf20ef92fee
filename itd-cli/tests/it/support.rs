//! A mock, a scratch home folder, and processes that know only those two.

use std::process::Stdio;
use std::time::Duration;

use itd_mock::{ItdMock, Server};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::{sleep, timeout};

const ITD: &str = env!("CARGO_BIN_EXE_itd");
/// Turns a hang into a failure. No test comes near it.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct World {
    pub mock: ItdMock,
    pub server: Server,
    pub home: TempDir,
}

impl World {
    pub(crate) async fn new() -> Self {
        let mock = ItdMock::new();
        Self { server: mock.serve().await.unwrap(), mock, home: TempDir::new().unwrap() }
    }

    /// `itd` with these words and the token of the user `demo`.
    pub(crate) fn itd(&self, words: &str) -> Itd {
        let mut command = Command::new(ITD);
        command.args(words.split_whitespace());
        self.prepare(command)
    }

    /// A shell that finds `itd`, in a process group of its own.
    #[cfg(unix)]
    pub(crate) fn sh(&self, script: &str) -> Itd {
        let folder = std::path::Path::new(ITD).parent().unwrap().display();
        let mut command = Command::new("sh");
        command.args(["-c", script]).process_group(0);
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        // A killed process would leave its request on record as in flight.
        self.prepare(command).env("ITD_QUOTA_STORE", "memory")
    }

    fn prepare(&self, mut command: Command) -> Itd {
        command.current_dir(self.home.path()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("ITD_HOME", self.home.path()).env("ITD_BASE_URL", self.server.url());
        command.env("ITD_ACCESS_TOKEN", "demo").env_remove("CLICOLOR_FORCE");
        // Empty, so that every test also holds that this counts as unset.
        command.envs(["ITD_STATUS_URL", "ITD_REFRESH_TOKEN", "ITD_QUOTA_STORE"].map(|v| (v, "")));
        Itd(command)
    }

    /// `itd` with no token in its environment.
    pub(crate) fn guest(&self, words: &str) -> Itd {
        self.itd(words).env("ITD_ACCESS_TOKEN", "")
    }

    pub(crate) fn save_picture(&self, name: &str) {
        std::fs::write(self.home.path().join(name), b"\x89PNG\r\n\x1a\n").unwrap();
    }

    pub(crate) fn last_body(&self) -> Value {
        serde_json::from_slice(&self.mock.requests().last().unwrap().body).unwrap()
    }
}

pub(crate) struct Itd(Command);

impl Itd {
    pub(crate) fn arg(mut self, word: &str) -> Self {
        self.0.arg(word);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub(crate) fn start(mut self) -> Process {
        let mut child = self.0.spawn().unwrap();
        let stdout = child.stdout.take().map(BufReader::new);
        Process { stdout, stderr: BufReader::new(child.stderr.take().unwrap()), child }
    }

    pub(crate) async fn run(self) -> Ended {
        self.feed("").await
    }

    pub(crate) async fn feed(self, input: impl AsRef<[u8]>) -> Ended {
        let mut process = self.start();
        let mut stdin = process.child.stdin.take().unwrap();
        // The command need not read its input.
        let feeding = async move { drop(stdin.write_all(input.as_ref()).await) };
        tokio::join!(feeding, process.end()).1
    }
}

pub(crate) struct Process {
    pub child: Child,
    pub stdout: Option<BufReader<ChildStdout>>,
    stderr: BufReader<ChildStderr>,
}

impl Process {
    pub(crate) async fn send(&mut self, input: &str) {
        soon(self.child.stdin.as_mut().unwrap().write_all(input.as_bytes())).await.unwrap();
    }

    #[cfg(unix)]
    pub(crate) async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// Kills a [shell](World::sh) and all that it started.
    #[cfg(unix)]
    pub(crate) async fn kill_all(self) {
        let group = rustix::process::Pid::from_raw(self.child.id().unwrap() as i32).unwrap();
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
        self.end().await;
    }

    pub(crate) fn end_input(&mut self) {
        self.child.stdin = None;
    }

    pub(crate) async fn line(&mut self) -> String {
        soon(self.stdout.as_mut().unwrap().lines().next_line()).await.unwrap().unwrap()
    }

    pub(crate) async fn json(&mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    /// Reads standard error up to a line with `part` in it, and returns that line.
    pub(crate) async fn says(&mut self, part: &str) -> String {
        let mut lines = (&mut self.stderr).lines();
        let mut before = Vec::new();
        while let Some(line) = soon(lines.next_line()).await.unwrap() {
            if line.contains(part) {
                return line;
            }
            before.push(line);
        }
        panic!("{part:?} was never said: {before:#?}");
    }

    /// Waits for the end, with standard input left as it is.
    pub(crate) async fn end(mut self) -> Ended {
        let _stdin = self.child.stdin.take();
        let all =
            async { tokio::join!(rest(self.stdout), rest(Some(self.stderr)), self.child.wait()) };
        let (stdout, stderr, status) = soon(all).await;
        Ended { code: status.unwrap().code().unwrap_or(-1), stdout, stderr }
    }
}

async fn rest(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut text = String::new();
    if let Some(mut stream) = stream {
        stream.read_to_string(&mut text).await.unwrap();
    }
    text
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn fails(self, code: i32, message: &str) -> Self {
        assert!(self.code == code && self.stderr.contains(message), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    /// The JSON Lines on standard output; a batch's results come in the order of their lines.
    pub(crate) fn lines(&self) -> Vec<Value> {
        let mut lines: Vec<Value> =
            self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lines.sort_by_key(|result| result["line"].as_u64());
        lines
    }

    pub(crate) fn shows(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// One line of a batch.
pub(crate) fn call(op: &str, args: Value) -> String {
    format!("{}\n", json!({ "op": op, "args": args }))
}

pub(crate) async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    timeout(PATIENCE, work).await.expect("this should not take so long")
}
