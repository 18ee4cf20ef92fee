//! `itd send`.

use itd_api::{ItdClient, Upload};

use super::chats::{Address, chat_with};
use super::draft::{Draft, print, show_upload};
use crate::failure::Failure;
use crate::operation::upload_for_chat;
use crate::terminal::stderr;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A chat's id, or @username
    chat: Address,

    #[command(flatten)]
    draft: Draft,

    /// Take the text as it is, not as Markdown
    #[arg(long)]
    plain: bool,

    /// The message to quote
    #[arg(long, value_name = "MESSAGE_ID")]
    quote: Option<String>,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let Self { chat, draft, plain, quote } = self;
        let text = draft.text("a message", plain).await?;
        let count = draft.files().len();
        let upload = async {
            let shown = |(index, file): (_, Upload)| {
                file.on_progress(move |it| show_upload(index, count, it.sent, it.total))
            };
            let ids = upload_for_chat(itd, draft.files().enumerate().map(shown).collect()).await;
            stderr::progress(String::new());
            ids
        };

        let chat_id = match chat {
            Address::Chat(id) => id,
            // Only a send to a chat can quote.
            Address::User(name) if quote.is_some() => chat_with(itd, &name).await?.chat_id,
            Address::User(name) => {
                let mut call = itd.chats().send_to_user(itd.users().get(name).await?.id, text);
                if count > 0 {
                    call = call.attachments(upload.await?);
                }
                let sent = call.await?;
                return print(&sent, sent.message_id.as_str(), json).await;
            }
        };
        let mut call = itd.chats().send(chat_id, text);
        if let Some(message) = quote {
            call = call.reply_to_id(message);
        }
        if count > 0 {
            call = call.attachments(upload.await?);
        }
        let sent = call.await?;
        print(&sent, sent.message_id.as_str(), json).await
    }
}
