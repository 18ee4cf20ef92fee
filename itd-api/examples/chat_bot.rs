//! A chat bot that repeats what it is told, and misses nothing while it is down.
//! It starts a mock server, on which another user writes to it.

use itd_api::bot::Bot;
use itd_api::{ItdClient, Text};
use itd_mock::ItdMock;

pub(crate) fn echo_bot(itd: &ItdClient) -> Bot {
    Bot::new(itd)
        .command("start", async |chat| {
            chat.reply(Text::from_markdown("I repeat **everything**.")).await?;
            Ok(())
        })
        .fallback(async |chat| {
            // A file with no caption has no text, and the site takes no empty message.
            if !chat.text().is_empty() {
                chat.reply(chat.message.formatted()).await?;
            }
            Ok(())
        })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let demo = mock.demo();
    let dana = mock.add_user("dana")?;
    let folder = tempfile::tempdir()?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(demo.login().refresh_token)
        .state_dir(folder.path())
        .build()?;

    // The first run marks the bot's place. Dana writes while it is down, and the next run answers.
    catch_up(echo_bot(&itd)).await?;
    dana.send_messages(&demo, &["/start", "You were down when I wrote this."])?;
    catch_up(echo_bot(&itd)).await?;

    let messages = dana.messages_with(&demo);
    for message in &messages {
        println!("{}: {}", message.sender, message.text);
    }
    anyhow::ensure!(messages.len() == 4, "each message has one answer");
    Ok(())
}

/// A real bot calls `run()`, or `run_until(tokio::signal::ctrl_c())`.
async fn catch_up(bot: Bot) -> Result<(), itd_api::Error> {
    let monitor = bot.monitor();
    bot.run_until(monitor.idle()).await
}
