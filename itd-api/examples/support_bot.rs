//! A dialogue: the bot asks for a subject and for details, and files a ticket. A crash at any
//! moment leaves each chat at the right step. It starts a mock server, on which a user writes to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use itd_api::ItdClient;
use itd_api::bot::Bot;
use itd_api::models::{ChatMessageId, UserId};
use itd_mock::ItdMock;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

/// Where a chat is in the dialogue.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) enum Step {
    #[default]
    Idle,
    Subject,
    Details {
        subject: String,
    },
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub(crate) user: UserId,
    pub(crate) subject: String,
    pub(crate) details: String,
}

/// Stands for your database. A ticket's key is the message that completed it, because a crash can
/// make a handler run twice.
pub(crate) type Desk = Arc<Mutex<BTreeMap<ChatMessageId, Ticket>>>;

pub(crate) fn support_bot(itd: &ItdClient, desk: Desk) -> Bot<Step> {
    Bot::<Step>::with_state(itd)
        .command("ticket", async |chat| {
            chat.reply("What is it about?").await?;
            chat.set_state(Step::Subject);
            Ok(())
        })
        .fallback(async move |chat| {
            let text = chat.text().to_owned();
            match chat.state() {
                Step::Idle => {
                    chat.reply("Write /ticket to open a ticket.").await?;
                }
                Step::Subject => {
                    chat.reply("What happened?").await?;
                    chat.set_state(Step::Details { subject: text });
                }
                Step::Details { subject } => {
                    let answer = format!("Filed: {subject}");
                    let ticket =
                        Ticket { user: chat.message.sender_id.clone(), subject, details: text };
                    desk.lock().await.insert(chat.message.message_id.clone(), ticket);
                    chat.reply(answer).await?;
                    chat.set_state(Step::Idle);
                }
            }
            Ok(())
        })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let dana = mock.add_user("dana")?;
    let folder = tempfile::tempdir()?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .refresh_token(mock.demo().login().refresh_token)
        .state_dir(folder.path())
        .build()?;
    let desk = Desk::default();

    // The bot is restarted for each of Dana's messages. A real one calls `run()`.
    for text in [None, Some("/ticket"), Some("The printer"), Some("It is on fire.")] {
        if let Some(text) = text {
            dana.send_message(&mock.demo(), text)?;
        }
        let bot = support_bot(&itd, desk.clone());
        let monitor = bot.monitor();
        bot.run_until(monitor.idle()).await?;
    }

    let tickets = desk.lock().await;
    for Ticket { user, subject, details } in tickets.values() {
        println!("{user}: {subject}: {details}");
    }
    anyhow::ensure!(tickets.len() == 1, "the dialogue gives one ticket");
    Ok(())
}
