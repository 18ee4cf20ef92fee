//! What a notification is about, in whichever form it came, and replies to it.

use std::future::ready;
use std::pin::pin;

use futures_util::{Stream, TryStreamExt};

use crate::models::{
    Actor, Comment, CommentId, EntityType, Me, NewComment, Notification, NotificationType, PostId,
    UserId,
};
use crate::{CallOptions, Error, ErrorKind, Items, comments, notifications, posts, users};

impl NotificationType {
    /// The short spelling, for a type that has two: `Mention` for `PostMention`, and so on.
    #[must_use]
    pub fn short(&self) -> Self {
        match self {
            Self::PostReaction => Self::Like,
            Self::PostComment => Self::Comment,
            Self::PostRepost => Self::Repost,
            Self::PostMention => Self::Mention,
            Self::CommentReply => Self::Reply,
            Self::CommentReaction => Self::CommentLike,
            other => other.clone(),
        }
    }
}

impl Notification {
    /// Whether it tells of a mention, in a post or in a comment.
    pub fn is_mention(&self) -> bool {
        matches!(self.kind.short(), NotificationType::Mention | NotificationType::CommentMention)
    }

    /// Like [`is_mention`](Self::is_mention), and also true of a comment or a reply that names
    /// `username`. Under your own post or comment, the site may tell of a mention only so.
    pub(crate) fn mentions(&self, username: Option<&str>) -> bool {
        let is_comment =
            matches!(self.kind.short(), NotificationType::Comment | NotificationType::Reply);
        let text = self.preview.as_deref().unwrap_or_default();
        self.is_mention() || (is_comment && username.is_some_and(|name| names(text, name)))
    }

    /// The post that it is about, or that holds its comment. For a repost, that is the repost.
    pub fn post_id(&self) -> Option<PostId> {
        use NotificationType::*;

        let has_post = matches!(
            self.kind.short(),
            Like | Comment | Repost | Mention | Reply | CommentLike | CommentMention | WallPost
        );
        let target = self.target_id.as_ref().filter(|_| self.target_type.is_none());
        let entity =
            self.entity_id.as_ref().filter(|&id| Some(id) != self.typed(EntityType::Comment));
        let untyped = target.or(entity).filter(|_| has_post);
        let id = self.typed(EntityType::Post).or(self.parent_entity_id.as_ref()).or(untyped);
        id.cloned().map(PostId::from)
    }

    /// The comment or reply that it is about. Old notifications name only the post.
    pub fn comment_id(&self) -> Option<CommentId> {
        let entity = self.parent_entity_id.as_ref().and(self.entity_id.as_ref());
        self.typed(EntityType::Comment).or(entity).cloned().map(CommentId::from)
    }

    /// Who caused it; of a group, the first.
    pub fn sender(&self) -> Option<&Actor> {
        self.actor.as_ref().or(self.actors.first())
    }

    /// The id of the target or else the subject, if it is said to be of this kind.
    fn typed(&self, wanted: EntityType) -> Option<&String> {
        [(&self.target_type, &self.target_id), (&self.subject_type, &self.subject_id)]
            .into_iter()
            .find_map(|(kind, id)| id.as_ref().filter(|_| kind.as_ref() == Some(&wanted)))
    }
}

impl notifications::Resource {
    /// Answers a notification where it happened: with a reply to its comment, addressed to the
    /// sender, or else with a comment on its post.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if it has neither, as a follow does. Otherwise the server's, such
    /// as [`ErrorKind::NotFound`] for a post that has been deleted since.
    pub async fn reply(
        &self,
        to: &Notification,
        text: impl Into<String>,
    ) -> Result<NewComment, Error> {
        self.reply_with(to, text.into(), CallOptions::default()).await
    }

    pub(crate) async fn reply_with(
        &self,
        to: &Notification,
        text: String,
        options: CallOptions,
    ) -> Result<NewComment, Error> {
        match (to.comment_id(), to.post_id()) {
            (Some(comment), _) => {
                let mut call = self.comments().reply(comment, text);
                call.request.reply_to_user_id = to.sender().map(|sender| sender.id.clone());
                call.options(options).await
            }
            (None, Some(post)) => self.posts().comment(post, text).options(options).await,
            (None, None) => {
                let message = "the notification has no post or comment to reply to";
                Err(Error::new(ErrorKind::InvalidInput, message))
            }
        }
    }

    /// Looks for what [`reply`](Self::reply) would have left: a comment of yours on the post, or a
    /// later reply of yours to the sender in the comment's thread. If the sender mentioned you
    /// several times there, your replies are taken to answer the mentions in order.
    ///
    /// A [`Bot`](crate::bot::Bot) keeps a record of its replies, and needs none of this.
    ///
    /// It may read all the post's comments, and for a notification about a reply, their threads.
    ///
    /// # Errors
    ///
    /// The server's, such as [`ErrorKind::NotFound`] for a post that has been deleted since.
    pub async fn find_reply(&self, to: &Notification) -> Result<Option<Comment>, Error> {
        let (me, username) = self.own_profile().await?;
        let (before, after) = self.comments_around(to, &me).await?;
        let asks = |comment: &Comment| {
            let is_from_sender = to.sender().map(|it| &it.id) == comment.author.id.as_ref();
            is_from_sender && username.as_deref().is_some_and(|it| names(&comment.content, it))
        };
        let mut unanswered = 0_usize;
        for comment in &before {
            if answers(comment, to, &me) {
                unanswered = unanswered.saturating_sub(1);
            } else if asks(comment) {
                unanswered += 1;
            }
        }
        Ok(after.into_iter().filter(|comment| answers(comment, to, &me)).nth(unanswered))
    }

    /// Every comment of the user `me` that may be a reply to the notification, oldest first.
    pub(crate) async fn possible_replies(
        &self,
        to: &Notification,
        me: &UserId,
    ) -> Result<Vec<Comment>, Error> {
        let (_, mut after) = self.comments_around(to, me).await?;
        after.retain(|comment| answers(comment, to, me));
        Ok(after)
    }

    /// The comments among which a reply would stand: those from before the notification, and those
    /// from after it. Each are oldest first.
    async fn comments_around(
        &self,
        to: &Notification,
        me: &UserId,
    ) -> Result<(Vec<Comment>, Vec<Comment>), Error> {
        let mut comments = match (to.comment_id(), to.post_id()) {
            (Some(comment), post) => self.thread(&comment, post, me).await?,
            (None, Some(post)) => {
                readable(self.posts().comments(post).fresh().items(), me).try_collect().await?
            }
            (None, None) => Vec::new(),
        };
        comments.sort_by_key(|comment| comment.created_at);
        let first_after = match to.comment_id() {
            Some(id) => match comments.iter().position(|it| it.id == id) {
                Some(index) => {
                    comments.remove(index);
                    index
                }
                None => 0,
            },
            // All comments are younger than their post, whatever the notification's date.
            None if to.kind.short() == NotificationType::Mention => 0,
            None => comments.partition_point(|it| it.created_at < to.created_at),
        };
        let after = comments.split_off(first_after);
        Ok((comments, after))
    }

    /// The thread that `comment` heads or, as threads do not nest, stands in. Its head is first.
    async fn thread(
        &self,
        comment: &CommentId,
        post: Option<PostId>,
        me: &UserId,
    ) -> Result<Vec<Comment>, Error> {
        let mut other_heads = Vec::new();
        if let Some(post) = post {
            let mut heads = pin!(readable(self.posts().comments(post).fresh().items(), me));
            while let Some(head) = heads.try_next().await? {
                if head.id == *comment {
                    return self.with_replies(head, me).await;
                }
                if head.replies_count != Some(0) {
                    other_heads.push(head);
                }
            }
        }
        for head in other_heads {
            let thread = self.with_replies(head, me).await?;
            if thread.iter().any(|reply| reply.id == *comment) {
                return Ok(thread);
            }
        }
        self.replies(comment, me).await
    }

    async fn with_replies(&self, head: Comment, me: &UserId) -> Result<Vec<Comment>, Error> {
        let mut thread = self.replies(&head.id, me).await?;
        thread.insert(0, head);
        Ok(thread)
    }

    async fn replies(&self, head: &CommentId, me: &UserId) -> Result<Vec<Comment>, Error> {
        readable(self.comments().replies(head).fresh().items(), me).try_collect().await
    }

    /// The account's id and username.
    async fn own_profile(&self) -> Result<(UserId, Option<String>), Error> {
        match (users::Resource { client: self.client.clone() }).me().await? {
            Me::Profile(profile) => Ok((profile.id, profile.username)),
            _ => Err(Error::new(ErrorKind::Forbidden, "the account has no profile in use")),
        }
    }

    fn posts(&self) -> posts::Resource {
        posts::Resource { client: self.client.clone() }
    }

    fn comments(&self) -> comments::Resource {
        comments::Resource { client: self.client.clone() }
    }
}

/// The comments that can be read. One that cannot is an error only if it may be by the user `me`.
fn readable(comments: Items<Comment>, me: &UserId) -> impl Stream<Item = Result<Comment, Error>> {
    comments.with_unreadable().try_filter_map(move |comment| {
        ready(match comment {
            Ok(comment) => Ok(Some(comment)),
            Err(item) if item.json().contains(me.as_str()) => Err(item.into()),
            Err(_) => Ok(None),
        })
    })
}

/// Whether `comment` is by the user `me`, and addressed to nobody but the notification's sender.
fn answers(comment: &Comment, to: &Notification, me: &UserId) -> bool {
    let is_mine = comment.is_owner == Some(true) || comment.author.id.as_ref() == Some(me);
    let is_for_another = match (&comment.reply_to, to.sender()) {
        (Some(addressee), Some(sender)) => addressee.id != sender.id,
        _ => false,
    };
    is_mine && !is_for_another
}

/// Whether `text` has `@username` as a word of its own.
fn names(text: &str, username: &str) -> bool {
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '@');
    words.filter_map(|word| word.strip_prefix('@')).any(|it| it.eq_ignore_ascii_case(username))
}
