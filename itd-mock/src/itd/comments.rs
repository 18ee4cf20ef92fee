//! Comments and their replies.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::files::File;
use super::notifications::{About, Kind};
use super::refusal::Refusal;
use super::text::Text;
use super::users::Author;
use super::wire::{Answer, CursorPagination, LikeResult, PagePagination, Paging};
use super::wire::{body, created, data, no_content, ok, query};
use super::world::{Id, World, new_id};
use crate::call::Call;

const MAX_LENGTH: usize = 1000;

pub(super) struct Comment {
    pub(super) id: Id,
    pub(super) post: Id,
    /// For a reply, the comment that heads its thread. Threads do not nest.
    pub(super) parent: Option<Id>,
    /// For a reply, the account answered.
    reply_to: Option<Id>,
    pub(super) author: Id,
    pub(super) text: Text,
    pub(super) attachments: Vec<File>,
    likes: HashSet<Id>,
    created_at: Timestamp,
    pub(super) deleted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NewComment {
    #[serde(flatten)]
    text: Text,
    attachment_ids: Vec<Id>,
    reply_to_user_id: Option<Id>,
}

impl From<Text> for NewComment {
    fn from(text: Text) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommentView<'a> {
    id: &'a Id,
    #[serde(flatten)]
    text: &'a Text,
    author: Author,
    attachments: &'a [File],
    reply_to: Option<Author>,
    likes_count: usize,
    is_liked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    replies_count: Option<usize>,
    created_at: Timestamp,
}

impl Comment {
    fn about(&self) -> About {
        About::post(&self.post, &self.text.content).subject("comment", &self.id)
    }
}

fn no_comment() -> Refusal {
    Refusal::not_found("No such comment")
}

impl World {
    fn live_comment(&mut self, id: &str) -> Result<&mut Comment, Refusal> {
        self.comments.get_mut(id).filter(|comment| !comment.deleted).ok_or_else(no_comment)
    }

    /// The comment that a request names, if the caller wrote it.
    fn own_comment(&mut self, call: &Call) -> Result<&mut Comment, Refusal> {
        let me = self.caller(call)?;
        let comment = self.live_comment(call.target())?;
        if comment.author == me { Ok(comment) } else { Err(Refusal::forbidden("Not your comment")) }
    }

    pub(super) fn comment(&mut self, me: &Id, post: &str, new: NewComment) -> Result<Id, Refusal> {
        self.add_comment(me, post, None, NewComment { reply_to_user_id: None, ..new })
    }

    pub(super) fn reply(&mut self, me: &Id, to: &str, mut new: NewComment) -> Result<Id, Refusal> {
        let Comment { id, post, parent, author, .. } = self.live_comment(to)?;
        let post = post.clone();
        let parent = parent.as_ref().unwrap_or(id).clone();
        let answered = new.reply_to_user_id.get_or_insert_with(|| author.clone());
        self.accounts.get(answered).ok_or(Refusal::not_found("No user has this id"))?;
        self.add_comment(me, &post, Some(parent), new)
    }

    fn add_comment(
        &mut self,
        me: &Id,
        post: &str,
        parent: Option<Id>,
        new: NewComment,
    ) -> Result<Id, Refusal> {
        let text = self.mark_up(new.text, MAX_LENGTH)?;
        let attachments = self.attachments(me, &new.attachment_ids, 4)?;
        if text.is_blank() && attachments.is_empty() {
            return Err(Refusal::invalid("A comment needs text or an attachment"));
        }
        let id = new_id();
        let created_at = self.now;
        let post = self.post_mut(post)?;
        post.comments.push(id.clone());
        let comment = Comment {
            id: id.clone(),
            post: post.id.clone(),
            parent,
            reply_to: new.reply_to_user_id,
            author: me.clone(),
            text,
            attachments,
            likes: HashSet::new(),
            created_at,
            deleted: false,
        };
        let (answered, kind) = match &comment.reply_to {
            Some(account) => (account.clone(), Kind::Reply),
            None => (post.author.clone(), Kind::Comment),
        };
        self.notify(&answered, me, kind, comment.about());
        for mentioned in comment.text.mentions().iter().filter(|id| **id != answered) {
            self.notify(mentioned, me, Kind::CommentMention, comment.about());
        }
        self.comments.insert(id.clone(), comment);
        Ok(id)
    }

    fn replies<'a>(&'a self, to: &'a Comment) -> impl Iterator<Item = &'a Comment> {
        let all = self.posts[&to.post].comments.iter().map(|id| &self.comments[id]);
        all.filter(|reply| reply.parent.as_ref() == Some(&to.id) && !reply.deleted)
    }

    fn comment_view<'a>(&self, comment: &'a Comment, viewer: &Id) -> CommentView<'a> {
        CommentView {
            id: &comment.id,
            text: &comment.text,
            author: self.accounts[&comment.author].author(),
            attachments: &comment.attachments,
            reply_to: comment.reply_to.as_ref().map(|id| self.accounts[id].author()),
            likes_count: comment.likes.len(),
            is_liked: comment.likes.contains(viewer),
            replies_count: comment.parent.is_none().then(|| self.replies(comment).count()),
            created_at: comment.created_at,
        }
    }
}

pub(super) fn create(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let id = world.comment(&me, call.target(), body(call)?)?;
    created(world.comment_view(&world.comments[&id], &me))
}

pub(super) fn reply(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let id = world.reply(&me, call.target(), body(call)?)?;
    created(world.comment_view(&world.comments[&id], &me))
}

pub(super) fn list(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Order {
        sort: Option<Sort>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Sort {
        Newest,
        Oldest,
        Popular,
    }

    /// Unlike in other lists, the paging keys stand beside the items.
    #[derive(Serialize)]
    struct Page<'a> {
        comments: Vec<CommentView<'a>>,
        total: usize,
        #[serde(flatten)]
        pagination: CursorPagination,
    }

    let me = world.caller(call)?;
    let post = world.post(call.target())?;
    let all = post.comments.iter().map(|id| &world.comments[id]);
    let mut heads: Vec<_> = all.filter(|comment| comment.parent.is_none()).collect();
    match query::<Order>(call)?.sort {
        None | Some(Sort::Newest) => heads.reverse(),
        Some(Sort::Oldest) => {}
        Some(Sort::Popular) => heads.sort_by_key(|comment| Reverse(comment.likes.len())),
    }
    let total = heads.iter().filter(|comment| !comment.deleted).count();
    let heads = heads.into_iter().map(|head| (&head.id, (!head.deleted).then_some(head)));
    let (page, pagination) = query::<Paging>(call)?.by_cursor(500, heads)?;
    let comments = page.into_iter().map(|comment| world.comment_view(comment, &me)).collect();
    data(Page { comments, total, pagination })
}

pub(super) fn replies(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Page<'a> {
        replies: Vec<CommentView<'a>>,
        pagination: PagePagination,
    }

    let me = world.caller(call)?;
    let id = world.live_comment(call.target())?.id.clone();
    let all = world.replies(&world.comments[&id]).collect();
    let (page, pagination) = query::<Paging>(call)?.by_page(100, all);
    let replies = page.into_iter().map(|reply| world.comment_view(reply, &me)).collect();
    data(Page { replies, pagination })
}

pub(super) fn update(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Updated<'a> {
        id: &'a Id,
        content: &'a str,
        edited_at: Timestamp,
    }

    let edited_at = world.now;
    let text = world.mark_up(body(call)?, MAX_LENGTH)?;
    let comment = world.own_comment(call)?;
    comment.text = text;
    ok(Updated { id: &comment.id, content: &comment.text.content, edited_at })
}

pub(super) fn remove(world: &mut World, call: &Call) -> Answer {
    world.own_comment(call)?.deleted = true;
    no_content()
}

pub(super) fn restore(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let comment = world.comments.get_mut(call.target()).filter(|comment| comment.author == me);
    if !std::mem::take(&mut comment.ok_or_else(no_comment)?.deleted) {
        return Err(Refusal::bad_request("NOT_DELETED", "The comment is not deleted"));
    }
    no_content()
}

pub(super) fn like(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let comment = world.live_comment(call.target())?;
    let is_new = comment.likes.insert(me.clone());
    let likes_count = comment.likes.len();
    if is_new {
        let author = comment.author.clone();
        let about = comment.about();
        world.notify(&author, &me, Kind::CommentLike, about);
    }
    ok(LikeResult { liked: true, likes_count })
}

pub(super) fn unlike(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let comment = world.live_comment(call.target())?;
    comment.likes.remove(&me);
    ok(LikeResult { liked: false, likes_count: comment.likes.len() })
}
