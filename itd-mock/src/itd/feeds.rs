//! Reading posts: one, or page by page, newest first.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::files::File;
use super::polls::PollView;
use super::posts::Post;
use super::refusal::Refusal;
use super::text::Text;
use super::users::Author;
use super::wire::{Answer, CursorPagination, Ids, Paging, body, data, field, ok, query, sql_time};
use super::world::{Id, World};
use crate::call::Call;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostView<'a> {
    #[serde(flatten)]
    stats: Stats<'a>,
    #[serde(flatten)]
    text: &'a Text,
    pub(super) author: Author,
    attachments: &'a [File],
    poll: Option<PollView<'a>>,
    original_post: Option<Box<PostView<'a>>>,
    wall_recipient_id: Option<&'a Id>,
    wall_recipient: Option<Author>,
    is_liked: bool,
    is_reposted: bool,
    is_owner: bool,
    is_pinned: bool,
    is_deleted: bool,
    created_at: Timestamp,
    edited_at: Option<String>,
    /// The token that telemetry quotes.
    vs: &'a Id,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats<'a> {
    id: &'a Id,
    likes_count: usize,
    comments_count: usize,
    reposts_count: usize,
    views_count: usize,
}

#[derive(Serialize)]
struct Page<'a> {
    posts: Vec<PostView<'a>>,
    pagination: CursorPagination,
}

impl World {
    /// A post with the one it reposts. That one's own original is left out, which bounds the depth.
    pub(super) fn post_view<'a>(&'a self, post: &'a Post, viewer: Option<&Id>) -> PostView<'a> {
        let original = post.original.as_ref().map(|id| self.flat_view(&self.posts[id], viewer));
        PostView { original_post: original.map(Box::new), ..self.flat_view(post, viewer) }
    }

    fn flat_view<'a>(&'a self, post: &'a Post, viewer: Option<&Id>) -> PostView<'a> {
        let author = &self.accounts[&post.author];
        PostView {
            stats: self.stats(post),
            text: &post.text,
            author: author.author(),
            attachments: &post.attachments,
            poll: post.poll_view(viewer),
            original_post: None,
            wall_recipient_id: post.wall.as_ref(),
            wall_recipient: post.wall.as_ref().map(|id| self.accounts[id].author()),
            is_liked: viewer.is_some_and(|viewer| post.likes.contains(viewer)),
            is_reposted: viewer.is_some_and(|viewer| self.repost_by(post, viewer).is_some()),
            is_owner: viewer == Some(&post.author),
            is_pinned: author.pinned_post.as_ref() == Some(&post.id),
            is_deleted: post.deleted,
            created_at: post.created_at,
            edited_at: post.edited_at.map(sql_time),
            vs: &post.id,
        }
    }

    fn stats<'a>(&self, post: &'a Post) -> Stats<'a> {
        Stats {
            id: &post.id,
            likes_count: post.likes.len(),
            comments_count: post.comments.iter().filter(|id| !self.comments[*id].deleted).count(),
            reposts_count: post.reposts.values().filter(|id| !self.posts[*id].deleted).count(),
            views_count: 0,
        }
    }

    fn page(&self, call: &Call, belongs: impl Fn(&Post) -> bool) -> Result<Page<'_>, Refusal> {
        let posts = self.posts.iter().rev();
        let posts = posts.map(|(id, post)| (id, (!post.deleted && belongs(post)).then_some(post)));
        let (posts, pagination) = query::<Paging>(call)?.by_cursor(50, posts)?;
        let viewer = self.caller(call).ok();
        let posts = posts.into_iter().map(|post| self.post_view(post, viewer.as_ref())).collect();
        Ok(Page { posts, pagination })
    }
}

pub(super) fn get(world: &mut World, call: &Call) -> Answer {
    data(world.post_view(world.post(call.target())?, Some(&world.caller(call)?)))
}

pub(super) fn stats(world: &mut World, call: &Call) -> Answer {
    let Ids { ids } = body(call)?;
    let stats = ids.iter().filter_map(|id| world.post(id).ok()).map(|post| world.stats(post));
    ok(field("posts", stats.collect::<Vec<_>>()))
}

pub(super) fn list(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Feed {
        tab: Option<Tab>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Tab {
        Popular,
        Following,
        Clan,
    }

    let (me, Feed { tab }) = (&world.accounts[&world.caller(call)?], query(call)?);
    data(world.page(call, |post| match tab {
        None | Some(Tab::Popular) => true,
        Some(Tab::Following) => me.following.contains(&post.author),
        Some(Tab::Clan) => world.accounts[&post.author].avatar == me.avatar,
    })?)
}

/// A user's wall: their posts, and those that others wrote on it.
pub(super) fn by_user(world: &mut World, call: &Call) -> Answer {
    let user = &world.user(call.target())?.id;
    data(world.page(call, |post| post.wall.as_ref().unwrap_or(&post.author) == user)?)
}

pub(super) fn liked_by_user(world: &mut World, call: &Call) -> Answer {
    let user = &world.user(call.target())?.id;
    data(world.page(call, |post| post.likes.contains(user))?)
}

pub(super) fn by_hashtag(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Tagged<'a> {
        /// Null for a tag that nobody has used, which is still a success.
        hashtag: Option<Hashtag<'a>>,
        #[serde(flatten)]
        page: Page<'a>,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Hashtag<'a> {
        id: String,
        name: &'a str,
        posts_count: usize,
    }

    let name = call.target();
    let tagged = |post: &Post| post.text.has_hashtag(name);
    let posts_count = world.posts.values().filter(|post| !post.deleted && tagged(post)).count();
    let id = Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes()).to_string();
    let hashtag = (posts_count > 0).then_some(Hashtag { id, name, posts_count });
    data(Tagged { hashtag, page: world.page(call, tagged)? })
}
