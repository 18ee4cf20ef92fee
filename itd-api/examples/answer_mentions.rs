//! Answers each mention, in a post or a comment. It misses none while it is down, and a reply that
//! is lost on its way back doubles no answer. It starts a mock server, on which another user writes.

use itd_api::ItdClient;
use itd_api::bot::Bot;
use itd_mock::{Fault, ItdMock};

fn greeter(itd: &ItdClient) -> Bot {
    Bot::new(itd).mention(async |mention| {
        mention.reply("I am here.").await?;
        println!("answered {:?}", mention.text());
        Ok(())
    })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let demo = mock.add_user("greeter")?;
    let alice = mock.user("alice")?;
    let folder = tempfile::tempdir()?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(demo.login().refresh_token)
        .state_dir(folder.path())
        .build()?;

    // The first run marks the bot's place. Alice writes while it is down, and the next run answers.
    catch_up(greeter(&itd)).await?;
    let post = alice.post("@greeter are you there?")?;
    alice.comment(&post, "@greeter you were down when I wrote this")?;
    mock.inject(Fault::status(503).after_write().on("posts.comment"))?;
    catch_up(greeter(&itd)).await?;

    anyhow::ensure!(demo.comments().len() == 2, "each mention has one answer");
    Ok(())
}

/// A real bot calls `run()`, or `run_until(tokio::signal::ctrl_c())`.
async fn catch_up(bot: Bot) -> Result<(), itd_api::Error> {
    let monitor = bot.monitor();
    bot.run_until(monitor.idle()).await
}
