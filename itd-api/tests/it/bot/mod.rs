//! The bot against the mock.

mod day;
mod dialogue;
mod handlers;
mod journal;
mod loops;
mod mentions;
mod outages;
mod reruns;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use itd_api::bot::{Bot, ChatState, Context, HandlerError, Monitor};
use itd_api::{Error, ErrorKind, ItdClient};
use itd_mock::{Fault, User};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::chats::{MINUTE, SECOND, Site, numbers};

const HOUR: Duration = Duration::from_secs(3600);

fn refusal(status: u16, code: &str) -> Fault {
    Fault::reply(status, format!(r#"{{"error":{{"code":"{code}","message":"no"}}}}"#))
}

async fn echo(chat: Context) -> Result<(), HandlerError> {
    chat.reply(chat.text()).await?;
    Ok(())
}

/// A folder in memory, where there is one, spares thousands of writes to the disk.
pub(crate) fn folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// A bot in a task of its own.
struct Running {
    monitor: Monitor,
    task: JoinHandle<Result<(), Error>>,
    notices: Arc<Mutex<Vec<String>>>,
}

impl Running {
    fn spawn<S: ChatState>(bot: Bot<S>) -> Self {
        let notices = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&notices);
        let bot = bot.on_notice(move |notice| log.lock().unwrap().push(notice.to_string()));
        Self { monitor: bot.monitor(), task: tokio::spawn(bot.run()), notices }
    }

    /// Returns once it listens, and has handled what it found.
    async fn start<S: ChatState>(bot: Bot<S>) -> Self {
        let running = Self::spawn(bot);
        running.idle().await;
        running
    }

    async fn idle(&self) {
        timeout(24 * HOUR, self.monitor.idle()).await.expect("an end to the work").unwrap();
    }

    async fn kill(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }

    fn notices(&self) -> Vec<String> {
        self.notices.lock().unwrap().clone()
    }

    fn has_said(&self, words: &str) -> bool {
        self.notices().iter().any(|notice| notice.contains(words))
    }
}

fn echo_bot(site: &Site, path: &Path) -> Bot {
    Bot::new(&site.itd).fallback(echo).checkpoint_file(path.join("bot"))
}

fn write_all(site: &Site, user: &User, texts: &[String]) {
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    user.send_messages(&site.me, &texts).unwrap();
}
