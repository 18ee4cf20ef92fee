//! What a notification is about, in whichever form it came, and replies to it.

use futures_util::TryStreamExt;

use crate::models::{
    Actor, Comment, CommentId, EntityType, Me, Notification, NotificationType, PostId, UserId,
};
use crate::{Error, ErrorKind, comments, notifications, posts, users};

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
    ) -> Result<Comment, Error> {
        match (to.comment_id(), to.post_id()) {
            (Some(comment), _) => {
                let mut call = self.comments().reply(comment, text);
                call.request.reply_to_user_id = to.sender().map(|sender| sender.id.clone());
                call.await
            }
            (None, Some(post)) => self.posts().comment(post, text).await,
            (None, None) => {
                let message = "the notification has no post or comment to reply to";
                Err(Error::new(ErrorKind::InvalidInput, message))
            }
        }
    }

    /// Looks for what [`reply`](Self::reply) would have left: a comment of yours on the post, or a
    /// later reply of yours to the sender in the comment's thread. Ask before you answer a
    /// notification that a crash may have repeated.
    ///
    /// It may read all the post's comments, and for a notification about a reply, their threads.
    ///
    /// # Errors
    ///
    /// The server's, such as [`ErrorKind::NotFound`] for a post that has been deleted since.
    pub async fn find_reply(&self, to: &Notification) -> Result<Option<Comment>, Error> {
        let me = self.own_id().await?;
        let is_mine =
            |comment: &Comment| comment.is_owner || comment.author.id.as_ref() == Some(&me);
        match (to.comment_id(), to.post_id()) {
            (Some(comment), post) => {
                let thread = self.thread(&comment, post).await?;
                let asked = thread.iter().find(|it| it.id == comment).map(|it| it.created_at);
                let is_for_sender = |reply: &Comment| {
                    reply.reply_to.as_ref().zip(to.sender()).is_none_or(|(a, b)| a.id == b.id)
                };
                Ok(thread.into_iter().find(|reply| {
                    let is_later = reply.id != comment && Some(reply.created_at) >= asked;
                    is_later && is_mine(reply) && is_for_sender(reply)
                }))
            }
            (None, Some(post)) => {
                let comments = self.posts().comments(post).items();
                comments.try_filter(|it| std::future::ready(is_mine(it))).try_next().await
            }
            (None, None) => Ok(None),
        }
    }

    /// The replies to `comment` or, as threads do not nest, those among which it stands.
    async fn thread(
        &self,
        comment: &CommentId,
        post: Option<PostId>,
    ) -> Result<Vec<Comment>, Error> {
        let replies =
            |head: CommentId| self.comments().replies(head).items().try_collect::<Vec<_>>();
        let mut threads = Vec::new();
        if let Some(post) = post {
            let mut heads = self.posts().comments(post).items();
            while let Some(head) = heads.try_next().await? {
                if head.id == *comment {
                    return replies(head.id).await;
                }
                threads.extend((head.replies_count != Some(0)).then_some(head.id));
            }
        }
        for head in threads {
            let thread = replies(head).await?;
            if thread.iter().any(|reply| reply.id == *comment) {
                return Ok(thread);
            }
        }
        replies(comment.clone()).await
    }

    async fn own_id(&self) -> Result<UserId, Error> {
        match (users::Resource { client: self.client.clone() }).me().await? {
            Me::Profile(profile) => Ok(profile.id),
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
