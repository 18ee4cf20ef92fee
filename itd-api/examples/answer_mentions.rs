//! Answers each mention, in a post or a comment. It misses none while it is down, and a crash
//! doubles no answer. It starts a mock server, on which another user writes to it.

use anyhow::Context;
use futures_util::TryStreamExt;
use itd_api::models::Notification;
use itd_api::{CheckpointFile, Error, ErrorKind, ItdClient, NotificationStream, RateLimitOptions};
use itd_mock::ItdMock;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let (alice, demo) = (mock.user("alice")?, mock.demo());
    let folder = tempfile::tempdir()?;
    let file = CheckpointFile::new(folder.path().join("checkpoint.json"));
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(demo.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    let before = demo.comments().len();

    let mut bot = Bot::start(&itd, &file).await?;
    let post = alice.post("@demo are you there?")?;
    bot.step().await?;
    // A crash at the worst moment: the answer is out, and the checkpoint is not saved.
    drop(bot);
    alice.comment(&post, "@demo you were down when I wrote this")?;

    let mut bot = Bot::start(&itd, &file).await?;
    for _ in 0..2 {
        bot.step().await?;
        file.save(bot.notifications.checkpoint()).await?;
    }
    anyhow::ensure!(demo.comments().len() == before + 2, "each mention has one answer");
    Ok(())
}

struct Bot<'a> {
    itd: &'a ItdClient,
    notifications: NotificationStream,
    /// Holds until the first mention, which the run before may have answered.
    may_repeat: bool,
}

impl<'a> Bot<'a> {
    async fn start(itd: &'a ItdClient, file: &CheckpointFile) -> Result<Self, Error> {
        let notifications = itd.notifications().watch().resume(file.load().await?).await?;
        file.save(notifications.checkpoint()).await?;
        Ok(Self { itd, notifications, may_repeat: true })
    }

    /// Handles one notification. A real bot calls this in a loop, and saves after each.
    async fn step(&mut self) -> anyhow::Result<()> {
        let notification = self.notifications.try_next().await?.context("the stream has ended")?;
        if !notification.is_mention() {
            return Ok(());
        }
        match self.answer(&notification).await {
            // The post is gone or closed to the bot, and a restart would not change that.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {
                eprintln!("cannot answer: {error}");
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    async fn answer(&mut self, mention: &Notification) -> Result<(), Error> {
        let (inbox, text) = (self.itd.notifications(), mention.preview.as_deref().unwrap_or(""));
        if std::mem::take(&mut self.may_repeat) && inbox.find_reply(mention).await?.is_some() {
            println!("already answered {text:?}");
        } else {
            inbox.reply(mention, "I am here.").await?;
            println!("answered {text:?}");
        }
        Ok(())
    }
}
