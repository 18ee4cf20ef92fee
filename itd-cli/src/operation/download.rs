//! Replies that are files.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use itd_api::runtime::Draft;
use itd_api::{CallOptions, Download, Error, ErrorKind, ItdClient, Operation, Reply};
use serde::Serialize;

/// The largest file that is put into JSON.
const MAX_INLINE: usize = 16 << 20;

/// Begins a download. If the server wants its short-lived cookie for a chat's file, this gets one.
pub(super) async fn fetch(
    itd: ItdClient,
    draft: Draft,
    options: CallOptions,
) -> Result<Download, Error> {
    let lacks_cookie = |error: &Error| {
        error.operation() == Some(Operation::ChatsDownload.id())
            && matches!(error.status().map(u16::from), Some(401 | 403))
    };
    match itd.runtime().fetch(draft.clone(), options.clone()).await {
        Err(error) if lacks_cookie(&error) => {
            itd.chats().file_session().options(options.clone()).await?;
            itd.runtime().fetch(draft, options).await
        }
        outcome => outcome,
    }
}

/// A download as a result.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Received {
    media_type: Option<String>,
    length: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl Received {
    pub(crate) fn of(reply: &Reply) -> Self {
        let media_type = reply.headers().get("content-type").and_then(|it| it.to_str().ok());
        let length = reply.body().len() as u64;
        let base64 = BASE64_STANDARD.encode(reply.body());
        Self { media_type: media_type.map(str::to_owned), length, base64: Some(base64) }
    }

    pub(crate) async fn inline(download: Download) -> Result<Self, Error> {
        let media_type = download.media_type().map(str::to_owned);
        let content = download.bytes(MAX_INLINE).await.map_err(|error| match error.kind() {
            ErrorKind::TooLarge => {
                let message = format!("{error}; save it with `itd call --output FILE`");
                Error::new(ErrorKind::TooLarge, message)
            }
            _ => error,
        })?;
        let length = content.len() as u64;
        Ok(Self { media_type, length, base64: Some(BASE64_STANDARD.encode(content)) })
    }

    pub(crate) async fn saved(download: Download, path: &Path) -> Result<Self, Error> {
        let media_type = download.media_type().map(str::to_owned);
        Ok(Self { media_type, length: download.save(path).await?, base64: None })
    }
}
