//! `itd post`.

use itd_api::ItdClient;

use super::draft::{Draft, print};
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    draft: Draft,

    /// Take the text as it is, not as Markdown
    #[arg(long)]
    plain: bool,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let Self { draft, plain } = self;
        let text = draft.text("a post", plain).await?;
        let post = draft.publish(itd.posts().publish(text).attach(draft.files())).await?;
        print(&post, post.id.as_str(), json).await
    }
}
