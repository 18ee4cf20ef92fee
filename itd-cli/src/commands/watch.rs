//! `itd watch`.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use itd_api::ItdClient;
use itd_api::models::Notification;

use crate::failure::Failure;
use crate::settings::period;
use crate::terminal::{handle, printable, stderr, stdout};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// End after this many
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Ask this often, such as every 30s, in place of keeping a connection open
    #[arg(long, value_name = "TIME", value_parser = period)]
    poll: Option<Duration>,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let mut watch = itd.notifications().watch();
        if let Some(interval) = self.poll {
            watch = watch.polling_only(true).poll_interval(interval);
        }
        let mut notifications = watch.await?.take(self.limit.unwrap_or(usize::MAX));
        stderr::note("Watching for notifications. Ctrl-C stops it.");
        while let Some(notification) = notifications.try_next().await? {
            if json {
                stdout::json_line(&notification).await?;
            } else {
                stdout::line(printable(&line(&notification))).await?;
            }
        }
        Ok(())
    }
}

fn line(
    Notification { created_at, kind, actor, actors, preview, title, .. }: &Notification,
) -> String {
    let actor = actor.as_ref().or(actors.first());
    let who = actor.map(|actor| handle(actor.username.as_deref(), &actor.display_name));
    let text = preview.as_deref().or(title.as_deref()).unwrap_or_default();
    let line = format!("{:.0}  {kind:<8}  {}  {text}", **created_at, who.unwrap_or_default());
    line.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grouped_notification_names_its_first_actor() {
        let json = r#"{"id": "n", "type": "like", "createdAt": "2026-01-01T00:00:00Z",
            "actors": [{"id": "u", "username": "ann", "displayName": "Ann"}]}"#;
        assert!(line(&serde_json::from_str(json).unwrap()).ends_with("@ann"));
    }
}
