//! A `multipart/form-data` body that can be streamed more than once, over any transport.

use std::fmt::Display;
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use percent_encoding::{CONTROLS, percent_encode_byte, utf8_percent_encode};
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;
use uuid::Uuid;

use super::upload::{Progress, Source};
use crate::{Body, Error, ErrorKind, Upload};

const CHUNK: usize = 64 * 1024;

#[derive(Clone)]
pub(crate) struct Multipart(Vec<Part>);

#[derive(Clone)]
pub(crate) struct Part {
    headers: String,
    content: Upload,
    /// The size and age of a file on disk when the call began.
    seen: Option<(u64, Option<SystemTime>)>,
}

/// A body that is ready to leave.
pub(crate) struct Encoded {
    pub content_type: String,
    pub length: u64,
    pub body: Body,
}

impl Part {
    pub(crate) fn text(name: &str, value: &str) -> Self {
        Self {
            headers: disposition(name),
            content: Upload::bytes("", value.to_owned()),
            seen: None,
        }
    }

    pub(crate) fn file(name: &str, file: Upload) -> Self {
        let headers = format!(
            "{}; filename=\"{}\"\r\nContent-Type: {}",
            disposition(name),
            quoted(if file.file_name.is_empty() { "file" } else { &file.file_name }),
            utf8_percent_encode(&file.content_type, CONTROLS),
        );
        Self { headers, content: file, seen: None }
    }

    async fn open(&mut self) -> Result<(u64, Body), Error> {
        let (total, body) = match &self.content.source {
            Source::Bytes(bytes) => (bytes.len() as u64, Body::from(bytes.clone())),
            Source::Path(path) => {
                let size = look(path, &mut self.seen)?;
                let file = File::open(path).await.map_err(|cause| unreadable(path, cause))?;
                (size, Body::from_stream(ReaderStream::with_capacity(file.take(size), CHUNK)))
            }
        };
        let Some(report) = self.content.on_progress.clone() else { return Ok((total, body)) };
        let mut sent = 0;
        let body = body.inspect_ok(move |chunk| {
            sent += chunk.len() as u64;
            report(Progress { sent, total });
        });
        Ok((total, Body::from_stream(body)))
    }
}

impl Multipart {
    pub(crate) fn new(first: Part) -> Self {
        Self(vec![first])
    }

    pub(crate) fn push(&mut self, part: Part) {
        self.0.push(part);
    }

    /// How many parts have this name.
    pub(crate) fn count(&self, name: &str) -> usize {
        let start = disposition(name);
        self.0.iter().filter(|part| part.headers.starts_with(&start)).count()
    }

    /// Notes the state of the files, and fails if one is missing.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        for Part { content, seen, .. } in &mut self.0 {
            content.as_path().map(|path| look(path, seen)).transpose()?;
        }
        Ok(())
    }

    /// Opens the files. It fails if one has changed since it was checked.
    pub(crate) async fn open(&mut self) -> Result<Encoded, Error> {
        let boundary = Uuid::new_v4().simple();
        let text = |text: String| (text.len() as u64, Body::from(Bytes::from(text)));
        let mut pieces = Vec::new();
        for part in &mut self.0 {
            pieces.push(text(format!("--{boundary}\r\n{}\r\n\r\n", part.headers)));
            pieces.push(part.open().await?);
            pieces.push(text("\r\n".to_owned()));
        }
        pieces.push(text(format!("--{boundary}--\r\n")));
        let (lengths, bodies): (Vec<u64>, Vec<Body>) = pieces.into_iter().unzip();
        Ok(Encoded {
            content_type: format!("multipart/form-data; boundary={boundary}"),
            length: lengths.iter().sum(),
            body: Body::from_stream(stream::iter(bodies).flatten()),
        })
    }
}

/// Returns the file's size. One quick blocking call, as an await before the queue would let a later
/// upload overtake this one.
fn look(path: &Path, seen: &mut Option<(u64, Option<SystemTime>)>) -> Result<u64, Error> {
    let metadata = path.metadata().map_err(|cause| unreadable(path, cause))?;
    if !metadata.is_file() {
        return Err(unreadable(path, "it is not a regular file"));
    }
    let state = (metadata.len(), metadata.modified().ok());
    if *seen.get_or_insert(state) != state {
        return Err(unreadable(path, "it has changed since the call began"));
    }
    Ok(metadata.len())
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot send {}: {cause}", path.display()))
}

fn disposition(name: &str) -> String {
    format!("Content-Disposition: form-data; name=\"{}\"", quoted(name))
}

/// Escapes a name as browsers do, so that it cannot end its quotes or its line.
fn quoted(name: &str) -> String {
    name.chars().fold(String::new(), |mut text, c| {
        match c {
            '"' | '\\' | '\0'..' ' => text.push_str(percent_encode_byte(c as u8)),
            _ => text.push(c),
        }
        text
    })
}
