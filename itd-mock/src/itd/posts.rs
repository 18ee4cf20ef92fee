//! Writing, changing, liking and reposting posts.

use std::collections::{HashMap, HashSet};

use http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::files::File;
use super::notifications::{About, Kind};
use super::polls::Poll;
use super::refusal::Refusal;
use super::text::Text;
use super::wire::{Answer, LikeResult, body, created, field, no_content, ok};
use super::world::{Id, World, new_id};
use crate::call::Call;

const EDIT_WINDOW: SignedDuration = SignedDuration::from_hours(48);

pub(super) struct Post {
    pub(super) id: Id,
    pub(super) author: Id,
    pub(super) text: Text,
    pub(super) attachments: Vec<File>,
    pub(super) poll: Option<Poll>,
    /// The owner of the wall it is on, if that is not the author's.
    pub(super) wall: Option<Id>,
    /// The post it reposts.
    pub(super) original: Option<Id>,
    pub(super) likes: HashSet<Id>,
    /// The latest repost by each account.
    pub(super) reposts: HashMap<Id, Id>,
    /// Its comments and their replies, oldest first.
    pub(super) comments: Vec<Id>,
    pub(super) created_at: Timestamp,
    pub(super) edited_at: Option<Timestamp>,
    pub(super) deleted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NewPost {
    #[serde(flatten)]
    text: Text,
    attachment_ids: Vec<Id>,
    wall_recipient_id: Option<Id>,
    poll: Option<Poll>,
    #[serde(skip)]
    original: Option<Id>,
}

impl From<Text> for NewPost {
    fn from(text: Text) -> Self {
        Self { text, ..Self::default() }
    }
}

fn no_post() -> Refusal {
    Refusal::not_found("No such post")
}

impl World {
    pub(super) fn post(&self, id: &str) -> Result<&Post, Refusal> {
        self.posts.get(id).filter(|post| !post.deleted).ok_or_else(no_post)
    }

    pub(super) fn post_mut(&mut self, id: &str) -> Result<&mut Post, Refusal> {
        self.posts.get_mut(id).filter(|post| !post.deleted).ok_or_else(no_post)
    }

    /// The post that a request names, if the caller wrote it.
    fn own_post(&mut self, call: &Call) -> Result<&mut Post, Refusal> {
        let me = self.caller(call)?;
        let post = self.post_mut(call.target())?;
        if post.author == me { Ok(post) } else { Err(Refusal::forbidden("Not your post")) }
    }

    /// The live repost of `post` by an account.
    pub(super) fn repost_by(&self, post: &Post, account: &Id) -> Option<&Post> {
        self.post(post.reposts.get(account)?).ok()
    }

    pub(super) fn publish(&mut self, author: &Id, new: NewPost) -> Result<Id, Refusal> {
        let text = self.mark_up(new.text, 1000)?;
        let attachments = self.attachments(author, &new.attachment_ids, 10)?;
        new.poll.iter().try_for_each(Poll::check)?;
        if text.is_blank() && attachments.is_empty() && new.poll.is_none() && new.original.is_none()
        {
            return Err(Refusal::invalid("A post needs text, an attachment or a poll"));
        }
        let id = new_id();
        let about = About::post(&id, &text.content);
        if let Some(wall) = &new.wall_recipient_id {
            self.accounts.get(wall).ok_or(Refusal::not_found("No user has this id"))?;
            self.notify(wall, author, Kind::WallPost, about.clone());
        }
        for mentioned in text.mentions() {
            self.notify(&mentioned, author, Kind::Mention, about.clone());
        }
        let post = Post {
            id: id.clone(),
            author: author.clone(),
            text,
            attachments,
            poll: new.poll,
            wall: new.wall_recipient_id,
            original: new.original,
            likes: HashSet::new(),
            reposts: HashMap::new(),
            comments: Vec::new(),
            created_at: self.now,
            edited_at: None,
            deleted: false,
        };
        self.posts.insert(id.clone(), post);
        Ok(id)
    }

    /// Likes a post, and says how many likes it has.
    pub(super) fn like_post(&mut self, me: &Id, id: &str) -> Result<usize, Refusal> {
        let post = self.post_mut(id)?;
        if post.likes.insert(me.clone()) {
            let author = post.author.clone();
            let about = About::post(&post.id, &post.text.content);
            self.notify(&author, me, Kind::Like, about);
        }
        Ok(self.posts[id].likes.len())
    }

    /// The reply to a new post. Older captures lack its author's id, but itd-sdk 2.11 requires it.
    fn published(&self, me: &Id, id: &Id) -> Answer {
        created(self.post_view(&self.posts[id], Some(me)))
    }

    fn set_pin(&mut self, call: &Call, pinned: bool) -> Answer {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct PinResult {
            success: bool,
            pinned_post_id: Option<Id>,
        }

        let post = self.own_post(call)?;
        let me = post.author.clone();
        let pinned_post_id = pinned.then(|| post.id.clone());
        self.accounts[&me].pinned_post.clone_from(&pinned_post_id);
        ok(PinResult { success: true, pinned_post_id })
    }
}

pub(super) fn create(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let id = world.publish(&me, body(call)?)?;
    world.published(&me, &id)
}

pub(super) fn update(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Updated<'a> {
        id: &'a Id,
        #[serde(flatten)]
        text: &'a Text,
        updated_at: Timestamp,
    }

    let now = world.now;
    let text = world.mark_up(body(call)?, 5000)?;
    let post = world.own_post(call)?;
    if now.duration_since(post.created_at) > EDIT_WINDOW {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "EDIT_WINDOW_EXPIRED", "Too late to edit"));
    }
    (post.text, post.edited_at) = (text, Some(now));
    ok(Updated { id: &post.id, text: &post.text, updated_at: now })
}

pub(super) fn remove(world: &mut World, call: &Call) -> Answer {
    world.own_post(call)?.deleted = true;
    no_content()
}

pub(super) fn restore(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let post = world.posts.get_mut(call.target()).filter(|post| post.author == me);
    if !std::mem::take(&mut post.ok_or_else(no_post)?.deleted) {
        return Err(Refusal::bad_request("NOT_DELETED", "The post is not deleted"));
    }
    no_content()
}

pub(super) fn like(world: &mut World, call: &Call) -> Answer {
    ok(LikeResult {
        liked: true,
        likes_count: world.like_post(&world.caller(call)?, call.target())?,
    })
}

pub(super) fn unlike(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let post = world.post_mut(call.target())?;
    post.likes.remove(&me);
    ok(LikeResult { liked: false, likes_count: post.likes.len() })
}

pub(super) fn repost(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let post = world.post(call.target())?;
    if world.repost_by(post, &me).is_some() {
        return Err(Refusal::conflict("Already reposted"));
    }
    let original = post.id.clone();
    let author = post.author.clone();
    let new = NewPost { original: Some(original.clone()), ..body::<Text>(call)?.into() };
    let id = world.publish(&me, new)?;
    let post = &mut world.posts[&original];
    post.reposts.insert(me.clone(), id.clone());
    let about = About::post(&id, &post.text.content).subject("post", &original);
    world.notify(&author, &me, Kind::Repost, about);
    world.published(&me, &id)
}

pub(super) fn unrepost(world: &mut World, call: &Call) -> Answer {
    let repost = world.repost_by(world.post(call.target())?, &world.caller(call)?);
    let id = repost.ok_or(Refusal::not_found("No such repost"))?.id.clone();
    world.posts[&id].deleted = true;
    ok(field("success", true))
}

pub(super) fn pin(world: &mut World, call: &Call) -> Answer {
    world.set_pin(call, true)
}

pub(super) fn unpin(world: &mut World, call: &Call) -> Answer {
    world.set_pin(call, false)
}
