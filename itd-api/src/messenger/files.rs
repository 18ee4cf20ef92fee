//! Whole files, which the messenger takes in parts and serves behind a cookie.

use http::StatusCode;
use itd_runtime::typed::draft;
use itd_runtime::{Download, Sequence};

use super::ChatTransfer;
use crate::models::{ChatAttachment, ChatFileId, ChatId, ChatSent};
use crate::{CallOptions, Error, ErrorKind, Request, Text, Upload, chats};

const PART: u64 = 5 << 20;
const LARGEST: u64 = 2 << 30;

impl chats::Resource {
    /// Uploads a file of any type and sends it, with a caption that may be empty.
    ///
    /// It fails as [`upload_file`](Self::upload_file) does, and then no message was sent, or as the
    /// send does.
    pub fn send_file(
        &self,
        chat_id: impl Into<ChatId>,
        file: impl Into<Upload>,
        caption: impl Into<Text>,
    ) -> ChatTransfer<ChatSent> {
        let chats = self.clone();
        let file = file.into();
        let message = self.send(chat_id, caption);
        ChatTransfer::new(async move |options| {
            let (id, options) = upload(&chats, file, options).await?;
            message.attachments([id]).options(options).await
        })
    }

    /// Uploads a file, and gives its id for the `attachments` of a message.
    ///
    /// It is streamed in parts of 5 MiB, one request each, and a request that fails is made again.
    /// [`Upload::on_progress`] reports on the whole file. Unfinished uploads count against a quota,
    /// so an account's files of one priority go up one at a time.
    ///
    /// It fails with [`ErrorKind::InvalidInput`] for a file that is empty or over 2 GiB, before
    /// anything is sent, and with the code `UPLOAD_QUOTA_EXCEEDED` if that quota is used up. The
    /// outcome is never unknown.
    pub fn upload_file(&self, file: impl Into<Upload>) -> ChatTransfer<ChatFileId> {
        let chats = self.clone();
        let file = file.into();
        ChatTransfer::new(async move |options| Ok(upload(&chats, file, options).await?.0))
    }

    /// Begins to download a file of a chat.
    ///
    /// It first gets the cookie that downloads need. If the link or the cookie turns out to have
    /// expired, it gets new ones and tries once more. The token and the cookie go to the API's host
    /// alone.
    pub fn download_file(
        &self,
        chat_id: impl Into<ChatId>,
        file: &ChatAttachment,
    ) -> ChatTransfer<Download> {
        let chats = self.clone();
        let chat_id = chat_id.into();
        let id = file.file_id.clone();
        let url = file.url.clone();
        let media_type = file.mime.clone();
        ChatTransfer::new(async move |options: CallOptions| {
            let budget = chats.client.wait_budget(&options);
            let options = options.within(budget);
            if let Some(url) = url.filter(|url| !url.is_empty()) {
                match download(&chats, &id, Link::Known(url), options.clone()).await {
                    Err(error) if has_expired(&error) => {}
                    outcome => return check_chat_file(outcome?, media_type.as_deref()),
                }
            }
            let file = download(&chats, &id, Link::NewFrom(chat_id), options.fresh()).await?;
            check_chat_file(file, media_type.as_deref())
        })
    }
}

/// Gives the file's id, and the options with what is left of `max_wait`.
async fn upload(
    chats: &chats::Resource,
    file: Upload,
    options: CallOptions,
) -> Result<(ChatFileId, CallOptions), Error> {
    let size = file.size()?;
    if !(1..=LARGEST).contains(&size) {
        let message = format!("{:?} has {size} bytes; a chat takes 1 byte to 2 GiB", file.name());
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    // Taken together, so that a file that changes meanwhile fails instead of going up mixed.
    let starts = (0..size.div_ceil(PART)).map(|index| index * PART);
    let parts = starts.map(|start| file.range(start..size.min(start + PART)));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;

    let server = chats.upload();
    let init = server.init(file.media_type(), size as i64, parts.len() as i64).request;
    // `init` stands for `finalize`, which costs the same and cannot be written yet. The send is no
    // part of the sequence, or one chat's backlog would hold up the files of the others.
    let step = chats::upload::Part::ENDPOINT;
    let steps = parts.len() + 1;
    let mut sequence = Sequence::plan(&chats.client, options, step, steps, draft(&init)).await?;
    let id = sequence.step(&init).await?;
    for (index, part) in (0..).zip(parts) {
        sequence.step(&server.part(&id, index, part).request).await?;
    }
    let uploaded = sequence.step(&server.finalize(id).filename(file.name()).request).await?;
    Ok((uploaded.file_id, sequence.leave()))
}

enum Link {
    Known(String),
    NewFrom(ChatId),
}

/// The sequence keeps each download close behind its cookie, however many are waiting.
async fn download(
    chats: &chats::Resource,
    id: &ChatFileId,
    link: Link,
    options: CallOptions,
) -> Result<Download, Error> {
    let step = chats::FileSession::ENDPOINT;
    let steps = 1 + usize::from(matches!(link, Link::NewFrom(_)));
    let last = chats.download(id).request;
    let mut sequence = Sequence::plan(&chats.client, options, step, steps, draft(&last)).await?;
    let url = match link {
        Link::Known(url) => url,
        Link::NewFrom(chat_id) => {
            let links = sequence.step(&chats.file_links(chat_id, [id]).request).await?;
            let missing = || Error::new(ErrorKind::NotFound, "the chat has no link to this file");
            links.into_iter().find(|link| link.file_id == *id).ok_or_else(missing)?.url
        }
    };
    sequence.step(&chats.file_session().request).await?;
    chats.client.download(url).operation(chats::Download::ENDPOINT).options(sequence.leave()).await
}

/// Refuses what cannot be a file that was sent as `media_type`, such as a browser check.
///
/// # Errors
///
/// For an empty reply, and for HTML or JSON where the file is known to be something else.
pub fn check_chat_file(file: Download, media_type: Option<&str>) -> Result<Download, Error> {
    let is_unexpectedly = |format: &str| {
        let names_it = |media_type: &str| media_type.to_ascii_lowercase().contains(format);
        file.media_type().is_some_and(names_it) && media_type.is_some_and(|sent| !names_it(sent))
    };
    if is_unexpectedly("html") {
        return Err(Error::new(ErrorKind::WebPage, "a web page came in place of the file"));
    }
    if is_unexpectedly("json") {
        return Err(Error::new(ErrorKind::Decode, "JSON came in place of the file"));
    }
    // A chat takes no empty file.
    let empty = Error::new(ErrorKind::Decode, "an empty reply came in place of the file");
    if file.length() == Some(0) || file.status() == StatusCode::NO_CONTENT {
        return Err(empty);
    }
    Ok(file.if_empty(empty))
}

fn has_expired(error: &Error) -> bool {
    error.operation() == Some(chats::Download::ENDPOINT.id)
        && matches!(error.status().map(u16::from), Some(401 | 403 | 404 | 410))
}
