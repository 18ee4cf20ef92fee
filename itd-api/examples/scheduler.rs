//! Publishes posts at their times, for several accounts. After a kill it goes on where it stopped,
//! and makes no post twice.
//!
//! It runs against the in-process mock on a paused clock, and is killed every few posts. For the
//! real server, keep `Schedule`, give it `jiff::Timestamp::now`, and leave out `transport` and
//! `start_paused`. Each account has a folder:
//!
//! ```text
//! queue/        a file for each post: {"at": "2027-01-01T09:00+03:00", "text": "Hi", "pictures": ["a.gif"]}
//! published/    where a post's file goes once the post is made
//! attempt.json  the post that is being sent
//! ```

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use itd_api::models::{Me, Post, PostId, UserId};
use itd_api::{ItdAccounts, ItdClient, RateLimitOptions, Text, Timestamp, Upload};
use itd_mock::{Fault, ItdMock};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::sleep;

/// How long a post whose reply was lost may take to show on the wall.
const SHOWS_WITHIN: Duration = Duration::from_secs(120);
const MOST_ATTEMPTS: usize = 3;

/// A file of `queue/`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Planned {
    at: jiff::Timestamp,
    /// Markdown.
    text: String,
    /// Paths from the account's folder.
    #[serde(default)]
    pictures: Vec<PathBuf>,
}

/// What is saved before a post is sent. The server takes no idempotency key for a post, so after a
/// lost reply only the wall can tell whether it was made.
#[derive(Serialize, Deserialize)]
struct Attempt {
    file: PathBuf,
    content: String,
    /// The newest post of the wall until then. An older one with the same text is not this post.
    newest: Option<(PostId, Timestamp)>,
}

/// The posts of one account.
struct Schedule<Clock> {
    itd: ItdClient,
    user: UserId,
    folder: PathBuf,
    now: Clock,
}

impl<Clock: Fn() -> jiff::Timestamp> Schedule<Clock> {
    async fn new(itd: ItdClient, folder: PathBuf, now: Clock) -> Result<Self> {
        let Me::Profile(profile) = itd.users().me().await? else {
            bail!("the account is deleted");
        };
        Ok(Self { itd, user: profile.id, folder, now })
    }

    /// Publishes the queue in the order of its times. What is overdue goes at once.
    async fn run(&self) -> Result<()> {
        let lock = File::create(self.folder.join("lock"))?;
        lock.try_lock().context("another scheduler has this folder")?;
        fs::create_dir_all(self.folder.join("published"))?;
        self.settle_attempt().await?;

        let mut failures = Vec::new();
        for (file, planned) in self.queue()? {
            let until_due = planned.at.duration_since((self.now)());
            sleep(until_due.try_into().unwrap_or_default()).await;
            if let Err(error) = self.publish(&file, &planned).await {
                failures.push(format!("{}: {error:#}", file.display()));
            }
        }
        ensure!(failures.is_empty(), "these stay in the queue:\n{}", failures.join("\n"));
        Ok(())
    }

    fn queue(&self) -> Result<Vec<(PathBuf, Planned)>> {
        let mut queue = Vec::new();
        for entry in fs::read_dir(self.folder.join("queue"))? {
            let entry = entry?;
            let file = PathBuf::from(entry.file_name());
            if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                let planned: Planned = read_json(&entry.path())?;
                queue.push((file, planned));
            }
        }
        queue.sort_by_key(|(file, planned)| (planned.at, file.clone()));
        Ok(queue)
    }

    async fn publish(&self, file: &Path, planned: &Planned) -> Result<()> {
        // An earlier post that is still in doubt must not lose its record to this one.
        self.settle_attempt().await?;
        let text = Text::from_markdown(&planned.text);
        for _ in 0..MOST_ATTEMPTS {
            self.begin_attempt(file, &text).await?;
            let pictures = planned.pictures.iter().map(|it| Upload::path(self.folder.join(it)));
            match self.itd.posts().publish(text.clone()).attach(pictures).await {
                Ok(_) => {
                    self.mark_published(file)?;
                    return self.end_attempt();
                }
                Err(error) if error.outcome_unknown() => self.settle_attempt().await?,
                Err(error) => {
                    self.end_attempt()?;
                    return Err(error.into());
                }
            }
            if !self.is_queued(file)? {
                return Ok(());
            }
        }
        bail!("{MOST_ATTEMPTS} attempts got no answer, and made no post")
    }

    async fn begin_attempt(&self, file: &Path, text: &Text) -> Result<()> {
        let wall = self.itd.posts().by_user(&self.user).await?;
        let newest = wall.items.into_iter().min_by_key(|post| Reverse(post.created_at));
        let attempt = Attempt {
            file: file.to_owned(),
            content: text.content().trim().to_owned(),
            newest: newest.map(|post| (post.id, post.created_at)),
        };
        let mut saved = tempfile::NamedTempFile::new_in(&self.folder)?;
        saved.write_all(&serde_json::to_vec(&attempt)?)?;
        saved.persist(self.attempt_path())?.sync_all()?;
        Ok(())
    }

    /// Finds out what became of an attempt that has not ended, if there is one.
    async fn settle_attempt(&self) -> Result<()> {
        if !self.attempt_path().try_exists()? {
            return Ok(());
        }
        let attempt: Attempt = read_json(&self.attempt_path())?;
        if self.is_queued(&attempt.file)? {
            sleep(SHOWS_WITHIN).await;
            if self.is_on_wall(&attempt).await? {
                self.mark_published(&attempt.file)?;
            }
        }
        self.end_attempt()
    }

    async fn is_on_wall(&self, attempt: &Attempt) -> Result<bool> {
        let is_new = |post: &Post| match &attempt.newest {
            Some((id, created_at)) => post.id != *id && post.created_at >= *created_at,
            None => true,
        };
        let is_ours = |post: &Post| {
            let by_a_guest = post.author.id.as_ref().is_some_and(|author| *author != self.user);
            !by_a_guest && post.content.trim() == attempt.content
        };
        let mut pages = self.itd.posts().by_user(&self.user).pages();
        while let Some(page) = pages.try_next().await? {
            ensure!(page.unreadable.is_empty(), "a post of the wall cannot be read");
            if page.items.iter().any(|post| is_new(post) && is_ours(post)) {
                return Ok(true);
            }
            // The first post may be an old one that is pinned, so it is the last that tells.
            if !page.items.last().is_none_or(is_new) {
                break;
            }
        }
        Ok(false)
    }

    fn end_attempt(&self) -> Result<()> {
        Ok(fs::remove_file(self.attempt_path())?)
    }

    fn attempt_path(&self) -> PathBuf {
        self.folder.join("attempt.json")
    }

    fn is_queued(&self, file: &Path) -> Result<bool> {
        Ok(self.folder.join("queue").join(file).try_exists()?)
    }

    fn mark_published(&self, file: &Path) -> Result<()> {
        let queued = self.folder.join("queue").join(file);
        Ok(fs::rename(queued, self.folder.join("published").join(file))?)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let name = || path.display().to_string();
    let text = fs::read_to_string(path).with_context(name)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(name)
}

const DOT: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\x66\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const NAMES: [&str; 2] = ["alice", "bob"];
const POSTS_EACH: u32 = 20;
const BETWEEN_POSTS: Duration = Duration::from_secs(600);

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<()> {
    let mock = ItdMock::new();
    mock.clear_posts();
    let builder =
        ItdClient::builder().transport(mock.clone()).rate_limit(RateLimitOptions::recommended());
    let accounts = ItdAccounts::new(builder);
    let root = tempfile::tempdir()?;
    let now = || jiff::Timestamp::try_from(mock.now()).expect("the mock's clock is in range");
    let start = now();

    let mut schedules = Vec::new();
    for name in NAMES {
        let itd = accounts.get(name)?;
        itd.login().with_refresh_token(mock.user(name)?.login().refresh_token).await?;
        let folder = root.path().join(name);
        plan_posts(&folder, start)?;
        schedules.push(Schedule::new(itd, folder, now).await?);
    }

    // Some posts fail with no word of whether they were made. Half of those were.
    let kill = Arc::new(Notify::new());
    mock.inject(Fault::status(502).on("posts.create").chance(0.1, 1))?;
    mock.inject(Fault::disconnect().after_write().on("posts.create").chance(0.1, 2))?;
    mock.inject(kill_at_every(7, Fault::stall().on("posts.create"), &kill))?;
    mock.inject(kill_at_every(5, Fault::stall().after_write().on("posts.create"), &kill))?;
    let mut kills = 0;
    let results = loop {
        tokio::select! {
            results = join_all(schedules.iter().map(Schedule::run)) => break results,
            () = kill.notified() => kills += 1,
        }
    };
    results.into_iter().collect::<Result<()>>()?;
    accounts.close().await;
    println!("every post is published, after {kills} kills");

    assert!(kills > 0, "the run was killed");
    for name in NAMES {
        let times = posting_times(&mock, name).await?;
        assert_eq!(times.len(), POSTS_EACH as usize, "each post was made once");
        for (number, made) in (1..).zip(times) {
            let due = start + BETWEEN_POSTS * number;
            let late = Duration::try_from(made.duration_since(due)).context("too early")?;
            assert!(late < BETWEEN_POSTS, "post {number} of {name} was {late:?} late");
        }
    }
    assert_eq!(mock.refusals(), 0, "no request was refused");
    Ok(())
}

/// Fills a queue with posts that all have one text, which is the hardest case to tell apart.
fn plan_posts(folder: &Path, start: jiff::Timestamp) -> Result<()> {
    fs::create_dir_all(folder.join("queue"))?;
    fs::write(folder.join("dot.gif"), DOT)?;
    for number in 1..=POSTS_EACH {
        let planned = Planned {
            at: start + BETWEEN_POSTS * number,
            text: "**Good morning!**".to_owned(),
            pictures: vec!["dot.gif".into(); 4],
        };
        fs::write(folder.join(format!("queue/{number}.json")), serde_json::to_vec(&planned)?)?;
    }
    Ok(())
}

/// Makes `fault` strike every `nth` request, and asks for a kill each time.
fn kill_at_every(nth: u32, fault: Fault, kill: &Arc<Notify>) -> Fault {
    let kill = kill.clone();
    let mut requests = 0;
    fault.when(move |_| {
        requests += 1;
        let is_fatal = requests % nth == 0;
        if is_fatal {
            kill.notify_one();
        }
        is_fatal
    })
}

/// When each post of a user was made, from the first.
async fn posting_times(mock: &ItdMock, name: &str) -> Result<Vec<jiff::Timestamp>> {
    let itd = ItdClient::builder().transport(mock.clone()).access_token(name).build()?;
    let wall = itd.posts().by_user(name).items();
    let mut times: Vec<_> = wall.map_ok(|post| *post.created_at).try_collect().await?;
    times.sort();
    Ok(times)
}
