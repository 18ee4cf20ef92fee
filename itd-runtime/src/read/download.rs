//! A reply whose body is a file.

use std::future::ready;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, FusedStream, Stream, StreamExt, TryStreamExt};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use serde::ser::{Serialize, SerializeStruct, Serializer};
use tokio::fs::File;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{Success, streaming};
use crate::describe::Plan;
use crate::file::Target;
use crate::{Error, ErrorKind, Reply, Upload};

/// A successful reply whose body is still to be read. Dropping it abandons the rest.
///
/// It is a [`Stream`] of the body's pieces, which ends after its first error: a broken connection,
/// silence for longer than the call's timeout, or a closed client. It holds no slot of the limiter.
///
/// It serialises as `{"status", "mediaType", "length"}`, without the body.
#[must_use = "the body has not been read"]
pub struct Download {
    operation: &'static str,
    status: StatusCode,
    headers: HeaderMap,
    chunks: stream::Fuse<BoxStream<'static, Result<Bytes, Error>>>,
}

impl Download {
    pub(crate) fn new(plan: &Plan, success: Success, closed: CancellationToken) -> Self {
        let Success { head, rest: body, secrets, .. } = success;
        let operation = plan.endpoint.id;
        let chunks = streaming::until_closed(streaming::pieces(body, plan.timeout), closed);
        let chunks = chunks.map_err(move |error| secrets.conceal(error).in_operation(operation));
        Self {
            operation,
            status: head.status,
            headers: head.headers,
            chunks: chunks.boxed().fuse(),
        }
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The media type without its parameters, such as `image/png`.
    pub fn media_type(&self) -> Option<&str> {
        let value = self.headers.get(CONTENT_TYPE)?.to_str().ok()?;
        value.split(';').next().map(str::trim).filter(|name| !name.is_empty())
    }

    /// The body's length in bytes, if the server tells.
    pub fn length(&self) -> Option<u64> {
        self.headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
    }

    /// The same download, which fails with `error` if its body turns out to be empty.
    #[doc(hidden)]
    pub fn if_empty(self, error: Error) -> Self {
        let chunks = self.chunks.try_filter(|chunk| ready(!chunk.is_empty())).boxed();
        let checked = async move {
            let (first, rest) = StreamExt::into_future(chunks).await;
            stream::iter([first.unwrap_or(Err(error))]).chain(rest)
        };
        Self { chunks: stream::once(checked).flatten().boxed().fuse(), ..self }
    }

    /// Writes the body to `writer` and flushes it. Returns the number of bytes.
    ///
    /// # Errors
    ///
    /// Those of the stream, and [`ErrorKind::Storage`] if the writer fails.
    pub async fn write_to(self, writer: impl AsyncWrite + Unpin) -> Result<u64, Error> {
        self.copy(writer, u64::MAX).await
    }

    /// Writes the body to a file, in place of any that is there, whose permissions it keeps.
    /// Returns the number of bytes.
    ///
    /// The file gets its name only when it is whole. Until then it is a hidden `.part` file in the
    /// same folder, which a failure removes. Choose `path` yourself: a sender's file name may be
    /// `../.bashrc`.
    ///
    /// # Errors
    ///
    /// Those of the stream, and [`ErrorKind::Storage`] if the file cannot be written.
    pub async fn save(self, path: impl AsRef<Path>) -> Result<u64, Error> {
        let path = path.as_ref();
        let operation = self.operation;
        let failed = |cause| unwritable(operation, path.display(), cause);
        let target = Target::find(path).map_err(failed)?;
        let (file, part) = target.begin().map_err(failed)?;
        let mut file = File::from_std(file);
        let length = self.write_to(&mut file).await?;
        let file = file.into_std().await;
        let replaced = spawn_blocking(move || target.replace_with(file, &part)).await;
        replaced.map_err(io::Error::from).flatten().map_err(failed)?;
        Ok(length)
    }

    /// Reads a body of at most `limit` bytes into memory.
    ///
    /// # Errors
    ///
    /// Those of the stream, and [`ErrorKind::TooLarge`] as soon as the body is known to be longer.
    pub async fn bytes(self, limit: usize) -> Result<Bytes, Error> {
        let mut body = Vec::new();
        self.copy(&mut body, limit as u64).await?;
        Ok(body.into())
    }

    /// Keeps a body of at most `limit` bytes in a temporary file, to be sent under `file_name`.
    /// The file lasts as long as the upload and its clones.
    ///
    /// # Errors
    ///
    /// As for [`bytes`](Self::bytes), and [`ErrorKind::Storage`] if the file cannot be written.
    pub async fn into_upload(
        self,
        file_name: impl Into<String>,
        limit: u64,
    ) -> Result<Upload, Error> {
        let spool = tempfile::NamedTempFile::new();
        let spool = spool.map_err(|cause| unwritable(self.operation, "a temporary file", cause))?;
        let (file, path) = spool.into_parts();
        let mut upload = Upload::temporary(file_name.into(), path);
        // For a server that does not know the type, the name's extension is the better guess.
        if let Some(known) = self.media_type().filter(|name| !name.ends_with("/octet-stream")) {
            upload = upload.content_type(known);
        }
        self.copy(File::from_std(file), limit).await?;
        Ok(upload)
    }

    async fn copy(mut self, mut writer: impl AsyncWrite + Unpin, limit: u64) -> Result<u64, Error> {
        let operation = self.operation;
        let failed = |cause| unwritable(operation, "the download", cause);
        let admit = |length| {
            if length <= limit {
                return Ok(length);
            }
            let message = format!("the reply is over {limit} bytes");
            Err(Error::new(ErrorKind::TooLarge, message).in_operation(operation))
        };
        admit(self.length().unwrap_or(0))?;
        let mut length = 0;
        while let Some(chunk) = self.try_next().await? {
            length = admit(length + chunk.len() as u64)?;
            writer.write_all(&chunk).await.map_err(failed)?;
        }
        writer.flush().await.map_err(failed)?;
        Ok(length)
    }
}

fn unwritable(operation: &'static str, what: impl fmt::Display, cause: io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot write {what}: {cause}")).in_operation(operation)
}

/// The body of a reply that has been read whole.
impl From<&Reply> for Download {
    fn from(reply: &Reply) -> Self {
        Self {
            operation: reply.operation(),
            status: reply.status(),
            headers: reply.headers().clone(),
            chunks: stream::iter([Ok(reply.body().clone())]).boxed().fuse(),
        }
    }
}

impl Stream for Download {
    type Item = Result<Bytes, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.chunks.poll_next_unpin(cx)
    }
}

impl FusedStream for Download {
    fn is_terminated(&self) -> bool {
        self.chunks.is_terminated()
    }
}

impl Serialize for Download {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut head = serializer.serialize_struct("Download", 3)?;
        head.serialize_field("status", &self.status.as_u16())?;
        head.serialize_field("mediaType", &self.media_type())?;
        head.serialize_field("length", &self.length())?;
        head.end()
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download")
            .field("operation", &self.operation)
            .field("status", &self.status)
            .field("length", &self.length())
            .finish_non_exhaustive()
    }
}
