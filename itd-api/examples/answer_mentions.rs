//! Answers each post that mentions it, and misses none while it is down.
//! It starts a mock server, on which another user writes to it.

use std::io::{ErrorKind, Write};
use std::path::Path;

use futures_util::TryStreamExt;
use itd_api::models::NotificationType;
use itd_api::{Checkpoint, ItdClient, NotificationStream, RateLimitOptions};
use itd_mock::ItdMock;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let alice = mock.user("alice")?;
    let folder = tempfile::tempdir()?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(mock.demo().login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;

    let mut bot = Bot::start(&itd, folder.path()).await?;
    alice.post("@demo are you there?")?;
    bot.step().await?;

    drop(bot);
    alice.post("@demo you were down when I wrote this")?;

    let mut bot = Bot::start(&itd, folder.path()).await?;
    bot.step().await
}

struct Bot<'a> {
    itd: &'a ItdClient,
    folder: &'a Path,
    notifications: NotificationStream,
}

impl<'a> Bot<'a> {
    const CHECKPOINT: &'static str = "checkpoint.json";

    async fn start(itd: &'a ItdClient, folder: &'a Path) -> anyhow::Result<Self> {
        let checkpoint: Option<Checkpoint> = match std::fs::read(folder.join(Self::CHECKPOINT)) {
            Ok(json) => Some(serde_json::from_slice(&json)?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let notifications = itd.notifications().watch().resume(checkpoint).await?;
        let bot = Self { itd, folder, notifications };
        bot.save()?;
        Ok(bot)
    }

    /// Handles one notification. A real bot calls this in a loop.
    async fn step(&mut self) -> anyhow::Result<()> {
        let Some(notification) = self.notifications.try_next().await? else {
            anyhow::bail!("the stream has ended");
        };
        // Saved first: after a crash in between, an answer is missing, but never doubled.
        self.save()?;

        if let (NotificationType::Mention, Some(post)) = (notification.kind, notification.target_id)
        {
            match self.itd.posts().comment(post, "I am here.").await {
                Ok(_) => println!("answered {:?}", notification.preview.unwrap_or_default()),
                Err(error) => eprintln!("cannot answer: {error}"),
            }
        }
        Ok(())
    }

    /// Replaces the file in one step, so that a crash cannot leave half of it.
    fn save(&self) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder)?;
        file.write_all(&serde_json::to_vec(self.notifications.checkpoint())?)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(Self::CHECKPOINT))?;
        Ok(())
    }
}
