//! Copies of the mock's state, for tests to look at.

use super::world::World;
use super::{comments, files, notifications, posts};

/// A post as it stood when it was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Post {
    /// Its id.
    pub id: String,
    /// Its author's username.
    pub author: String,
    /// Its text.
    pub content: String,
    /// The ids of its files.
    pub attachments: Vec<String>,
    /// How many users like it.
    pub likes: usize,
}

/// A comment or reply as it stood when it was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comment {
    /// Its id.
    pub id: String,
    /// The post it is under.
    pub post_id: String,
    /// For a reply, the comment that heads its thread.
    pub parent_id: Option<String>,
    /// Its author's username.
    pub author: String,
    /// Its text.
    pub content: String,
    /// The ids of its files.
    pub attachments: Vec<String>,
}

/// A notification as it stood when it was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notification {
    /// Its id.
    pub id: String,
    /// Its `type` on the wire, such as `mention` or `like`.
    pub kind: String,
    /// The username of whoever caused it.
    pub actor: String,
    /// Whether it has been marked as read.
    pub read: bool,
}

/// An uploaded file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Its id.
    pub id: String,
    /// The name it was sent under.
    pub name: String,
    /// The type it was sent as.
    pub mime_type: String,
    /// The bytes that arrived.
    pub size: u64,
}

fn ids(files: &[files::File]) -> Vec<String> {
    files.iter().map(|file| file.id.to_string()).collect()
}

impl Post {
    pub(super) fn of(world: &World, post: &posts::Post) -> Self {
        Self {
            id: post.id.to_string(),
            author: world.accounts[&post.author].username.clone(),
            content: post.text.content.clone(),
            attachments: ids(&post.attachments),
            likes: post.likes.len(),
        }
    }
}

impl Comment {
    pub(super) fn of(world: &World, comment: &comments::Comment) -> Self {
        Self {
            id: comment.id.to_string(),
            post_id: comment.post.to_string(),
            parent_id: comment.parent.as_deref().map(str::to_owned),
            author: world.accounts[&comment.author].username.clone(),
            content: comment.text.content.clone(),
            attachments: ids(&comment.attachments),
        }
    }
}

impl Notification {
    pub(super) fn of(notification: &notifications::Notification) -> Self {
        Self {
            id: notification.id.to_string(),
            kind: notification.kind.to_owned(),
            actor: notification.actor.username.clone(),
            read: notification.read,
        }
    }
}

impl File {
    pub(super) fn of(file: &files::File) -> Self {
        Self {
            id: file.id.to_string(),
            name: file.filename.clone(),
            mime_type: file.mime_type.clone(),
            size: file.size,
        }
    }
}
