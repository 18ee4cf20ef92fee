//! Whole files, which the messenger takes in parts and serves behind a cookie.

use crate::models::{ChatFileId, ChatId, ChatSent};
use crate::{Error, ErrorKind, Text, Upload, chats};

const PART: u64 = 5 << 20;
const LARGEST: u64 = 2 << 30;

impl chats::Resource {
    /// Uploads a file of any type and sends it, with a caption that may be empty.
    ///
    /// # Errors
    ///
    /// Those of [`upload_file`](Self::upload_file), after which no message was sent, and those of
    /// the send.
    pub async fn send_file(
        &self,
        chat_id: impl Into<ChatId>,
        file: Upload,
        caption: impl Into<Text>,
    ) -> Result<ChatSent, Error> {
        let message = self.send(chat_id, caption);
        message.attachments([self.upload_file(file).await?]).await
    }

    /// Uploads a file, and gives its id for the `attachments` of a message.
    ///
    /// It is streamed in parts of 5 MiB, one request each, and a part that fails is sent again.
    /// [`Upload::on_progress`] reports on the whole file. An upload that is dropped halfway counts
    /// against a quota of unfinished ones.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for a file that is empty or over 2 GiB, before anything is sent.
    /// The code `UPLOAD_QUOTA_EXCEEDED` if that quota is used up.
    pub async fn upload_file(&self, file: Upload) -> Result<ChatFileId, Error> {
        let size = file.size()?;
        if !(1..=LARGEST).contains(&size) {
            let message =
                format!("{:?} has {size} bytes; a chat takes 1 byte to 2 GiB", file.name());
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // Taken together, so that a file that changes meanwhile fails instead of going up mixed.
        let starts = (0..size.div_ceil(PART)).map(|index| index * PART);
        let parts = starts.map(|start| file.range(start..size.min(start + PART)));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;

        let server = self.upload();
        let id = server.init(file.media_type(), size as i64, parts.len() as i64).await?;
        for (index, part) in (0..).zip(parts) {
            server.part(&id, index, part).await?;
        }
        Ok(server.finalize(id).filename(file.name()).await?.file_id)
    }
}
