//! Notifications: made by what others do, listed, and sent live.

use jiff::Timestamp;
use serde::Serialize;

use super::refusal::Refusal;
use super::users::Author;
use super::wire::{Answer, Ids, Paging, body, field, ok, query};
use super::world::{Id, World, new_id};
use crate::call::Call;
use crate::reply;

/// The most ids that one request may mark as read.
const BATCH: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Notification {
    pub(super) id: Id,
    #[serde(rename = "type")]
    pub(super) kind: &'static str,
    pub(super) actor: Author,
    #[serde(flatten)]
    about: About,
    pub(super) read: bool,
    read_at: Option<Timestamp>,
    created_at: Timestamp,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Like,
    Comment,
    Reply,
    Repost,
    Mention,
    CommentLike,
    CommentMention,
    WallPost,
    Follow,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Like => "like",
            Self::Comment => "comment",
            Self::Reply => "reply",
            Self::Repost => "repost",
            Self::Mention => "mention",
            Self::CommentLike => "comment_like",
            Self::CommentMention => "comment_mention",
            Self::WallPost => "wall_post",
            Self::Follow => "follow",
        }
    }
}

/// What a notification points at. The default, for follows, is nothing.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    target_type: Option<&'static str>,
    target_id: Option<Id>,
    subject_type: Option<&'static str>,
    subject_id: Option<Id>,
    preview: Option<String>,
}

impl About {
    pub(super) fn post(id: &Id, text: &str) -> Self {
        let target_id = Some(id.clone());
        let preview = Some(text.to_owned());
        Self { target_type: Some("post"), target_id, preview, ..Self::default() }
    }

    pub(super) fn subject(self, kind: &'static str, id: &Id) -> Self {
        Self { subject_type: Some(kind), subject_id: Some(id.clone()), ..self }
    }
}

impl World {
    /// Tells `recipient` what `actor` did, unless they are the same.
    pub(super) fn notify(&mut self, recipient: &Id, actor: &Id, kind: Kind, about: About) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Live<'a> {
            #[serde(flatten)]
            notification: &'a Notification,
            user_id: &'a Id,
            sound: bool,
        }

        if recipient == actor {
            return;
        }
        let ahead = std::mem::take(&mut self.next_notification_ahead);
        let notification = Notification {
            id: new_id(),
            kind: kind.as_str(),
            actor: self.accounts[actor].author(),
            about,
            read: false,
            read_at: None,
            created_at: self.after(ahead),
        };
        let live = Live { notification: &notification, user_id: recipient, sound: true };
        self.streams.send(recipient, &reply::frame(Some("notification"), &live));
        self.inbox(recipient).push(notification);
    }

    /// An account's notifications, oldest first.
    pub(super) fn inbox(&mut self, account: &Id) -> &mut Vec<Notification> {
        self.inboxes.entry(account.clone()).or_default()
    }

    fn mark(&mut self, call: &Call, chosen: impl Fn(&Id) -> bool) -> Answer {
        #[derive(Serialize)]
        struct Marked {
            success: bool,
            count: usize,
        }

        let me = self.caller(call)?;
        let now = self.now;
        let mut count = 0;
        for notification in self.inbox(&me).iter_mut().filter(|n| !n.read && chosen(&n.id)) {
            (notification.read, notification.read_at) = (true, Some(now));
            count += 1;
        }
        ok(Marked { success: true, count })
    }
}

pub(super) fn list(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Page<'a> {
        notifications: Vec<&'a Notification>,
        has_more: bool,
    }

    let newest_first = world.inbox(&world.caller(call)?).iter().rev();
    let (notifications, has_more) = query::<Paging>(call)?.by_offset(1000, newest_first);
    ok(Page { notifications, has_more })
}

pub(super) fn count(world: &mut World, call: &Call) -> Answer {
    ok(field("count", world.inbox(&world.caller(call)?).iter().filter(|n| !n.read).count()))
}

pub(super) fn mark_read(world: &mut World, call: &Call) -> Answer {
    world.mark(call, |id| **id == *call.target())
}

pub(super) fn mark_batch(world: &mut World, call: &Call) -> Answer {
    let Ids { ids } = body(call)?;
    if ids.len() > BATCH {
        return Err(Refusal::invalid("Too many ids in one batch"));
    }
    world.mark(call, |id| ids.contains(id))
}

pub(super) fn mark_all(world: &mut World, call: &Call) -> Answer {
    world.mark(call, |_| true)
}

/// Like the real stream, this one replays nothing and sends no event ids.
pub(super) fn stream(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Connected<'a> {
        user_id: &'a Id,
        timestamp: i64,
    }

    let me = world.caller(call)?;
    let connected = Connected { user_id: &me, timestamp: world.now.as_millisecond() };
    let first = reply::frame(Some("connected"), &connected);
    Ok(reply::events(world.streams.open(me, first)))
}
