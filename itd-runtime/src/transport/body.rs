//! The body of a request or reply.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io, mem};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};

/// Bytes, whole or still arriving. Read it as a [`Stream`].
pub struct Body(pub(super) Content);

pub(super) enum Content {
    Whole(Bytes),
    Streamed(BoxStream<'static, io::Result<Bytes>>),
}

impl Body {
    /// A body that is produced while it is read. An error means that the connection broke.
    pub fn from_stream(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Self {
        Self(Content::Streamed(chunks.fuse().boxed()))
    }
}

impl Default for Body {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self(Content::Whole(bytes.into()))
    }
}

impl Stream for Body {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        match &mut self.0 {
            Content::Whole(bytes) => Poll::Ready((!bytes.is_empty()).then(|| Ok(mem::take(bytes)))),
            Content::Streamed(chunks) => chunks.poll_next_unpin(cx),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
