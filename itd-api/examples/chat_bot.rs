//! A chat bot that repeats what it is told, and misses nothing while it is down.
//! It starts a mock server, on which another user writes to it.

use std::time::Duration;

use itd_api::bot::Bot;
use itd_api::{ItdClient, RateLimitOptions, Text};
use itd_mock::{ItdMock, User};

pub(crate) fn echo_bot(itd: &ItdClient) -> Bot {
    Bot::new(itd)
        .command("start", async |chat| {
            chat.reply(Text::from_markdown("I repeat **everything**.")).await?;
            Ok(())
        })
        .fallback(async |chat| {
            chat.reply(chat.message.formatted()).await?;
            Ok(())
        })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let (demo, dana) = (mock.demo(), mock.add_user("dana")?);
    let folder = tempfile::tempdir()?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(demo.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    let bot = || echo_bot(&itd).checkpoint_file(folder.path().join("echo.json"));

    // A real bot calls `run()`, or `run_until(tokio::signal::ctrl_c())`.
    bot()
        .run_until(async {
            until(|| mock.open_sockets() == 1).await;
            write(&dana, &demo, "/start");
            until(|| dana.messages_with(&demo).len() == 2).await;
        })
        .await?;

    write(&dana, &demo, "You were down when I wrote this.");
    bot().run_until(until(|| dana.messages_with(&demo).len() == 4)).await?;

    for message in dana.messages_with(&demo) {
        println!("{}: {}", message.sender, message.text);
    }
    Ok(())
}

fn write(from: &User, to: &User, text: &str) {
    from.send_message(to, text).expect("the mock takes the message");
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
