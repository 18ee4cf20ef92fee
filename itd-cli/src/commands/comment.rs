//! `itd comment`.

use itd_api::ItdClient;

use super::draft::{Draft, print};
use crate::failure::{Failure, invalid};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The post's id, or with --reply the comment's
    id: String,

    #[command(flatten)]
    draft: Draft,

    /// Reply to a comment
    #[arg(long)]
    reply: bool,

    /// The user whom the reply answers
    #[arg(long, value_name = "USER_ID", requires = "reply")]
    to: Option<String>,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let Self { id, draft, reply, to } = self;
        if to.iter().chain([&id]).any(|id| id.starts_with('@')) {
            return Err(invalid("a comment is addressed by ids, and no id starts with @").into());
        }
        let (text, _) = draft.text("a comment", true).await?.into_parts();
        let comment = if reply {
            let mut call = itd.comments().reply(id, text);
            if let Some(user) = to {
                call = call.reply_to_user_id(user);
            }
            draft.publish(call.attach(draft.files())).await?
        } else {
            draft.publish(itd.posts().comment(id, text).attach(draft.files())).await?
        };
        print(&comment, comment.id.as_str(), json).await
    }
}
