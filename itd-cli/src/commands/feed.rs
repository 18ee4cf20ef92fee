//! `itd feed`.

use std::num::NonZeroUsize;

use clap::builder::PossibleValuesParser;
use itd_api::models::Post;
use itd_api::{ItdClient, Operation};

use super::head::{page_size, print_head};
use crate::failure::Failure;
use crate::operation;
use crate::terminal::{Table, age, handle};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Which feed [default: popular]
    #[arg(long, value_parser = tabs(), ignore_case = true)]
    tab: Option<String>,

    /// How many posts
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    limit: NonZeroUsize,
}

fn tabs() -> PossibleValuesParser {
    let tab = operation::argument(Operation::PostsList, "tab");
    PossibleValuesParser::new(tab.map(|tab| tab.values).unwrap_or_default())
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let mut call = itd.posts().list().limit(page_size(self.limit));
        if let Some(tab) = self.tab {
            call = call.tab(tab.to_lowercase());
        }
        print_head(call.pages(), self.limit, json, table).await
    }
}

fn table(posts: &[Post]) -> Table<4> {
    let rows = posts.iter().map(|post| {
        let author = handle(post.author.username.as_deref(), &post.author.display_name);
        [
            post.id.to_string(),
            age(*post.created_at),
            post.likes_count.map(|likes| likes.to_string()).unwrap_or_default(),
            format!("{author}: {}", gist(post)),
        ]
    });
    Table::new(["ID", "AGE", "LIKES", "POST"], rows)
}

/// A post's files, poll, text and original, on one line.
fn gist(post: &Post) -> String {
    let mut parts: Vec<_> =
        post.attachments.iter().map(|file| format!("[{}]", file.kind)).collect();
    if let Some(poll) = &post.poll {
        parts.push(format!("[poll: {}]", poll.question));
    }
    if !post.content.is_empty() {
        parts.push(post.content.clone());
    }
    if let Some(original) = &post.original_post {
        parts.push(format!("[repost: {}]", gist(original)));
    }
    parts.join(" ")
}
