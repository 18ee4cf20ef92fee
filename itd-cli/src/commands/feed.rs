//! `itd feed`.

use std::future::ready;
use std::num::NonZeroUsize;

use clap::builder::PossibleValuesParser;
use futures_util::{StreamExt, TryStreamExt};
use itd_api::models::Post;
use itd_api::{ItdClient, Operation};
use jiff::Timestamp;

use crate::failure::{Failure, report_unreadable};
use crate::operation;
use crate::terminal::{Table, handle, stdout};

/// The most posts that the server puts on a page.
const PAGE: usize = 50;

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
        let mut call = itd.posts().list().limit(self.limit.get().min(PAGE) as i64);
        if let Some(tab) = self.tab {
            call = call.tab(tab.to_lowercase());
        }
        let mut posts = Vec::new();
        let readable = |post: Result<Post, _>| {
            ready(Ok(post.inspect_err(|item| report_unreadable(item, json)).ok()))
        };
        let feed = call.items().with_unreadable().try_filter_map(readable).take(self.limit.get());
        let ended = feed.map_ok(|post| posts.push(post)).try_collect::<()>().await;

        // The pages before a failure were paid for, so they are shown.
        if ended.is_ok() || !posts.is_empty() {
            print(&posts, json).await?;
        }
        Ok(ended?)
    }
}

async fn print(posts: &[Post], json: bool) -> Result<(), Failure> {
    if json {
        return stdout::json(&posts).await;
    }
    let rows = posts.iter().map(|post| {
        let author = handle(post.author.username.as_deref(), &post.author.display_name);
        [
            post.id.to_string(),
            age(*post.created_at),
            post.likes_count.map(|likes| likes.to_string()).unwrap_or_default(),
            format!("{author}: {}", gist(post)),
        ]
    });
    Table::new(["ID", "AGE", "LIKES", "POST"], rows).print().await
}

fn gist(post: &Post) -> String {
    let parts = (post.attachments.iter().map(|file| format!("[{}]", file.kind)))
        .chain(post.poll.as_ref().map(|poll| format!("[poll: {}]", poll.question)))
        .chain(Some(post.content.clone()).filter(|text| !text.is_empty()))
        .chain(post.original_post.as_ref().map(|original| format!("[repost: {}]", gist(original))));
    parts.collect::<Vec<_>>().join(" ")
}

fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_mins() {
        ..=0 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        minutes @ 60..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}
