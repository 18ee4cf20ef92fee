//! Tests a bot against the in-process mock. The clock is paused, so its waits take no time.
//! In your own crate, `main` would be a `#[tokio::test(start_paused = true)]`.

use itd_api::bot::Bot;
use itd_api::{ItdClient, RateLimitOptions};
use itd_mock::{Fault, ItdMock};

/// The bot under test: it thanks everyone who mentions it.
fn bot(itd: &ItdClient) -> Bot {
    Bot::new(itd).mention(async |mention| {
        mention.reply("Thank you!").await?;
        Ok(())
    })
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let account = mock.add_user("bot")?;
    let alice = mock.user("alice")?;
    let itd = ItdClient::builder()
        .transport(mock.clone())
        .refresh_token(account.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    let bot = bot(&itd);
    let monitor = bot.monitor();
    tokio::spawn(bot.run());
    monitor.idle().await?;

    // The connection drops, the token expires, and one comment is made but answered with an error.
    mock.drop_streams();
    mock.expire_tokens();
    mock.inject(Fault::status(502).after_write().on("posts.comment"))?;
    for _ in 0..30 {
        alice.post("hello @bot")?;
    }
    monitor.idle().await?;

    assert_eq!(account.comments().len(), 30, "one comment for each mention");
    assert_eq!(mock.refusals(), 0, "no request was refused");
    println!("30 mentions, 30 comments, no refusal");
    Ok(())
}
