//! What the generated calls lack for publishing: formatted text and files.

mod check;
mod with_files;

use itd_runtime::typed::Patch;

use self::check::AttachTo;
pub use self::with_files::{AttachError, UploadProgress, WithFiles};
use crate::models::{Comment, FileId, NewComment, NewPost, Post, PostId};
use crate::{Call, Text, Upload, comments, posts, users};

impl posts::Resource {
    /// [`create`](Self::create) with formatted text.
    pub fn publish(&self, text: impl Into<Text>) -> Call<posts::Create> {
        let (content, spans) = text.into().into_parts();
        let call = self.create(content);
        if spans.is_empty() { call } else { call.spans(spans) }
    }

    /// [`update`](Self::update) with formatted text, which replaces the post's formatting too.
    pub fn edit(&self, post_id: impl Into<PostId>, text: impl Into<Text>) -> Call<posts::Update> {
        let (content, spans) = text.into().into_parts();
        self.update(post_id, content).spans(spans)
    }
}

impl Call<posts::Create> {
    /// Uploads `files`, either images or one video, and attaches them after any `attachment_ids`.
    pub fn attach(self, files: impl IntoIterator<Item = Upload>) -> WithFiles<posts::Create> {
        let to = AttachTo::Post { attached: count(&self.request.attachment_ids) };
        WithFiles::new(self, files, to, |post, id| add(&mut post.attachment_ids, id))
    }
}

macro_rules! comment_files {
    ($request:ty) => {
        impl Call<$request> {
            /// Uploads `files`, images or videos, and attaches them after any `attachment_ids`.
            pub fn attach(self, files: impl IntoIterator<Item = Upload>) -> WithFiles<$request> {
                let to = AttachTo::Comment {
                    attached: count(&self.request.attachment_ids),
                    most: <$request>::ATTACHMENT_IDS_MAX_ITEMS,
                };
                WithFiles::new(self, files, to, |it, id| add(&mut it.attachment_ids, id))
            }

            /// Uploads an Ogg recording as a voice message. It goes with no text or other file.
            pub fn voice(self, recording: Upload) -> WithFiles<$request> {
                let alone = self.request.content.trim().is_empty()
                    && count(&self.request.attachment_ids) == 0;
                let to = AttachTo::Voice { alone };
                WithFiles::new(self, [recording], to, |it, id| add(&mut it.attachment_ids, id))
            }
        }
    };
}

comment_files!(posts::Comment);
comment_files!(comments::Reply);

impl Call<users::UpdateMe> {
    /// Uploads `image` and makes it the profile's banner.
    pub fn banner(self, image: Upload) -> WithFiles<users::UpdateMe> {
        WithFiles::new(self, [image], AttachTo::Banner, |profile, id| {
            profile.banner_id = Patch::Value(id)
        })
    }
}

impl Post {
    /// The post's text with its formatting.
    pub fn text(&self) -> Text {
        Text::from_parts(&self.content, self.spans.iter().cloned())
    }
}

impl NewPost {
    /// The post's text with its formatting.
    pub fn text(&self) -> Text {
        Text::from_parts(&self.content, self.spans.iter().flatten().cloned())
    }
}

impl NewComment {
    /// The comment's text with its formatting.
    pub fn text(&self) -> Text {
        Text::from_parts(&self.content, self.spans.iter().flatten().cloned())
    }
}

impl Comment {
    /// The comment's text with its formatting.
    pub fn text(&self) -> Text {
        Text::from_parts(&self.content, self.spans.iter().cloned())
    }
}

fn count(ids: &Option<Vec<FileId>>) -> usize {
    ids.as_ref().map_or(0, Vec::len)
}

fn add(ids: &mut Option<Vec<FileId>>, id: FileId) {
    ids.get_or_insert_default().push(id);
}
