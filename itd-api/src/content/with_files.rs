//! A call that uploads its files first.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use itd_runtime::Sequence;
use itd_runtime::typed::draft;

use super::check::AttachTo;
use crate::models::{FileId, UploadedFile};
use crate::{Call, Error, ErrorKind, Progress, Request, StatusCode, Upload, files};

/// A call with files to upload first. Await it to send them, and then the call itself.
///
/// Every file is checked by its content before the first is sent. Each is then streamed, in order,
/// and costs one `files.upload`. Options cover the uploads and the call alike, whether they are set
/// before or after the files; a bucket and a cost are for the call alone. An account's posts go one at
/// a time, each with its files.
///
/// An upload is repeated after a transient failure; a call that may have taken effect never is.
/// Dropping it leaves uploaded files unattached.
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
    /// Bytes of this file so far. It starts again from zero with each attempt.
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

    itd_runtime::call_option_setters!(call.options);

    async fn send(self) -> Result<R::Output, AttachError> {
        let Self { call, files, to, link, on_progress } = self;
        let Call { client, mut request, options } = call;
        let count = files.len();
        let failed = |error, file, uploaded| AttachError { error, file, uploaded };
        let failed_at_once = |error| failed(error, None, Vec::new());

        to.check_count(count).map_err(failed_at_once)?;
        let sequence =
            Sequence::plan(&client, options, files::Upload::ENDPOINT, count, draft(&request));
        let mut sequence = sequence.await.map_err(failed_at_once)?;
        // Files are read in no set order, so the place in line is taken first.
        let in_front = async { sequence.wait_in_line().await.map_err(failed_at_once) };
        let ((), checked) = tokio::try_join!(biased; in_front, check_all(files, to))?;

        let server = files::Resource { client };
        let mut uploaded = Vec::new();
        for (index, mut file) in checked.into_iter().enumerate() {
            if let Some(report) = on_progress.clone() {
                file = file.on_progress(move |progress| {
                    let Progress { sent, total, .. } = progress;
                    report(UploadProgress { file: index, files: count, sent, total });
                });
            }
            match sequence.step(&server.upload(file).request).await {
                Ok(file) => {
                    link(&mut request, file.id.clone());
                    uploaded.push(file);
                }
                Err(error) => return Err(failed(error, Some(index), uploaded)),
            }
        }
        sequence.finish(&request).await.map_err(|error| failed(error, None, uploaded))
    }
}

async fn check_all(files: Vec<Upload>, to: AttachTo) -> Result<Vec<Upload>, AttachError> {
    let count = files.len();
    let mut checked = Vec::new();
    for (index, file) in files.into_iter().enumerate() {
        let failed = |error| AttachError { error, file: Some(index), uploaded: Vec::new() };
        checked.push(to.admit(file, count).await.map_err(failed)?);
    }
    Ok(checked)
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

    /// The failure's [`kind`](Error::kind).
    pub fn kind(&self) -> ErrorKind {
        self.error.kind()
    }

    /// The failure's [`status`](Error::status).
    pub fn status(&self) -> Option<StatusCode> {
        self.error.status()
    }

    /// The failure's [`code`](Error::code).
    pub fn code(&self) -> Option<&str> {
        self.error.code()
    }

    /// The failure's [`wait`](Error::wait).
    pub fn wait(&self) -> Option<Duration> {
        self.error.wait()
    }

    /// Whether the call itself may have been carried out. A failed upload leaves no such doubt.
    pub fn outcome_unknown(&self) -> bool {
        self.error.outcome_unknown()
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
