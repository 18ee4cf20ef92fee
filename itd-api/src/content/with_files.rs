//! A call that uploads its files first.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use super::check::AttachTo;
use crate::models::{FileId, UploadedFile};
use crate::{Call, Error, Request, Upload, files};

/// A call with files to upload first. Await it to send them, and then the call itself.
///
/// Every file is checked by its content before the first is sent. Each is then streamed, in order,
/// and costs one `files.upload`. Options set on the call apply to the call, not to the uploads.
/// Nothing that may have taken effect is sent again. Dropping it leaves uploaded files unattached.
#[must_use = "a call does nothing unless awaited"]
pub struct WithFiles<R> {
    call: Call<R>,
    files: Vec<Upload>,
    to: AttachTo,
    link: fn(&mut R, FileId),
    on_progress: Option<Arc<dyn Fn(UploadProgress) + Send + Sync>>,
}

/// How far the uploads of a [`WithFiles`] have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UploadProgress {
    /// The file being sent, counted from 0.
    pub file: usize,
    /// How many files there are.
    pub files: usize,
    /// Bytes of this file so far. It starts again from zero after a 429.
    pub sent: u64,
    /// Bytes of this file in all.
    pub total: u64,
}

impl<R: Request> WithFiles<R> {
    pub(super) fn new(
        call: Call<R>,
        files: impl IntoIterator<Item = Upload>,
        to: AttachTo,
        link: fn(&mut R, FileId),
    ) -> Self {
        Self { call, files: files.into_iter().collect(), to, link, on_progress: None }
    }

    /// Calls `report` after each piece that is sent, in place of the files' own callbacks.
    pub fn on_progress(mut self, report: impl Fn(UploadProgress) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(report));
        self
    }

    async fn send(self) -> Result<R::Output, AttachError> {
        let Self { mut call, files, to, link, on_progress } = self;
        let count = files.len();
        let failed = |error, file, uploaded| AttachError { error, file, uploaded };

        to.check_count(count).map_err(|error| failed(error, None, Vec::new()))?;
        let mut checked = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            let file = to.admit(file, count).await;
            checked.push(file.map_err(|error| failed(error, Some(index), Vec::new()))?);
        }

        let server = files::Resource { client: call.client.clone() };
        let mut uploaded = Vec::new();
        for (index, mut file) in checked.into_iter().enumerate() {
            if let Some(report) = on_progress.clone() {
                file = file.on_progress(move |progress| {
                    let (sent, total) = (progress.sent, progress.total);
                    report(UploadProgress { file: index, files: count, sent, total });
                });
            }
            match server.upload(file).await {
                Ok(file) => {
                    link(&mut call.request, file.id.clone());
                    uploaded.push(file);
                }
                Err(error) => return Err(failed(error, Some(index), uploaded)),
            }
        }
        call.await.map_err(|error| failed(error, None, uploaded))
    }
}

impl<R: Request> IntoFuture for WithFiles<R> {
    type Output = Result<R::Output, AttachError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.send())
    }
}

impl<R: Request> fmt::Debug for WithFiles<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithFiles")
            .field("call", &self.call)
            .field("files", &self.files)
            .finish_non_exhaustive()
    }
}

/// Why a [`WithFiles`] failed, and how far it had come.
#[derive(Clone, Debug)]
pub struct AttachError {
    error: Error,
    file: Option<usize>,
    uploaded: Vec<UploadedFile>,
}

impl AttachError {
    /// The failure itself.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The failure itself, without the files.
    pub fn into_error(self) -> Error {
        self.error
    }

    /// The file at fault, counted from 0. If there is one, the call itself was never sent.
    pub fn file(&self) -> Option<usize> {
        self.file
    }

    /// The first files, which are on the server. Pass their ids to `attachment_ids` to try again
    /// without sending them twice, or to `files().remove` to be rid of them.
    pub fn uploaded(&self) -> &[UploadedFile] {
        &self.uploaded
    }
}

impl fmt::Display for AttachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.file {
            write!(f, "file {}: ", index + 1)?;
        }
        self.error.fmt(f)?;
        for (index, file) in self.uploaded.iter().enumerate() {
            let lead = if index == 0 { "; already uploaded: " } else { ", " };
            write!(f, "{lead}{}", file.id.as_str().escape_debug())?;
        }
        Ok(())
    }
}

impl std::error::Error for AttachError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}

impl From<AttachError> for Error {
    fn from(error: AttachError) -> Self {
        error.into_error()
    }
}
