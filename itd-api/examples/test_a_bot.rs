//! Tests a bot against the in-process mock. The clock is paused, so an hour takes a moment.
//! In your own crate, `main` would be a `#[tokio::test(start_paused = true)]`.

use std::time::Duration;

use futures_util::TryStreamExt;
use itd_api::models::NotificationType;
use itd_api::{Error, ItdClient, RateLimitOptions};
use itd_mock::{Fault, ItdMock};
use tokio::time::sleep;

/// The bot under test: it thanks everyone who mentions it.
async fn bot(itd: ItdClient) -> Result<(), Error> {
    let mut notifications = itd.notifications().watch().await?;
    while let Some(notification) = notifications.try_next().await? {
        if let (NotificationType::Mention, Some(post)) = (notification.kind, notification.target_id)
            && let Err(error) = itd.posts().comment(post, "Thank you!").await
        {
            println!("the bot goes on after: {error}");
        }
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let (account, alice) = (mock.add_user("bot")?, mock.user("alice")?);
    let itd = ItdClient::builder()
        .transport(mock.clone())
        .refresh_token(account.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    tokio::spawn(bot(itd));
    sleep(Duration::from_secs(1)).await;

    // The connection drops, the token expires, and one comment is made but answered with an error.
    mock.drop_streams();
    mock.expire_tokens();
    mock.inject(Fault::status(502).after_write().on("posts.comment"))?;
    for _ in 0..30 {
        alice.post("hello @bot")?;
    }
    sleep(Duration::from_hours(1)).await;

    assert_eq!(account.comments().len(), 30, "one comment for each mention");
    assert_eq!(mock.refusals(), 0, "no request was refused");
    println!("30 mentions, 30 comments, no refusal");
    Ok(())
}
