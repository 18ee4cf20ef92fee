//! Real processes around one login file. Each test runs itself again to be its own children.

use std::env;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use itd_api::login::LoginFile;
use itd_mock::Fault;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::*;

const FILE: &str = "TEST_LOGIN_FILE";
const URL: &str = "TEST_MOCK_URL";
const TOKEN: &str = "TEST_REFRESH_TOKEN";

/// Killed if the test ends early.
struct Process(Child);

impl Process {
    fn start(test: &str, vars: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", &format!("login::processes::{test}"), "--nocapture"]);
        Self(
            command
                .envs(vars.iter().copied())
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn parent_says_stop() {
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

#[tokio::test]
async fn four_processes_share_one_login_with_no_refused_refresh() {
    if let [Ok(file), Ok(url), Ok(token)] = [FILE, URL, TOKEN].map(env::var) {
        let itd = ItdClient::builder()
            .base_url(url)
            .login_store(LoginFile::new(file))
            .refresh_token(token);
        let itd = itd.header("x-process", std::process::id().to_string()).build().unwrap();
        let stop = spawn_blocking(parent_says_stop);
        while !stop.is_finished() {
            assert_eq!(who(&itd).await.unwrap(), "bot");
            sleep(Duration::from_millis(20)).await;
        }
        return;
    }

    let site = Site::new();
    let server = site.mock.serve().await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("logins.json");
    let token = site.user.login().refresh_token;
    // Slow refreshes make the processes meet at the lock.
    site.mock
        .inject(Fault::delay(Duration::from_millis(100)).after_write().on("auth.refresh").always())
        .unwrap();
    let vars = [(FILE, file.to_str().unwrap()), (URL, server.url()), (TOKEN, &token)];
    let processes = [(); 4]
        .map(|()| Process::start("four_processes_share_one_login_with_no_refused_refresh", &vars));

    for round in 1..=8 {
        let since = site.mock.requests().len();
        let is_served = |process: &Process| {
            let id = process.0.id().to_string();
            site.mock.requests()[since..].iter().any(|request| {
                (request.operation.as_deref(), request.status) == (Some("users.me"), Some(200))
                    && header(request, "x-process") == Some(&id)
            })
        };
        let all_served = async {
            while !processes.iter().all(is_served) {
                sleep(Duration::from_millis(20)).await;
            }
        };
        timeout(secs(60), all_served).await.unwrap();
        assert_eq!((site.mock.refreshes(), site.mock.refused_refreshes()), (round, 0));
        site.mock.expire_tokens();
    }
    for mut process in processes {
        assert!(spawn_blocking(move || process.0.wait()).await.unwrap().unwrap().success());
    }
    assert_eq!(site.mock.refused_refreshes(), 0);
}

#[tokio::test]
async fn a_killed_process_leaves_nothing_locked() {
    if let Ok(file) = env::var(FILE) {
        let _lock = LoginFile::new(file).lock(&LoginKey::new(ORIGIN, "default")).await.unwrap();
        println!("holding the lock");
        return parent_says_stop();
    }

    let site = Site::new();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("logins.json");
    let itd = site.sign_in(site.builder().login_store(LoginFile::new(&file))).await;
    let mut holder =
        Process::start("a_killed_process_leaves_nothing_locked", &[(FILE, file.to_str().unwrap())]);
    let mut lines = BufReader::new(holder.0.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("holding the lock")));

    site.mock.expire_tokens();
    timeout(Duration::from_millis(200), who(&itd)).await.unwrap_err();
    assert_eq!(site.mock.calls("auth.refresh"), 0);
    drop(holder);
    assert_eq!(who(&itd).await.unwrap(), "bot");
}
