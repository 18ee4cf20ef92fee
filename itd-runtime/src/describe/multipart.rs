//! A `multipart/form-data` body that can be streamed more than once, over any transport.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::{CONTROLS, percent_encode_byte, utf8_percent_encode};
use uuid::Uuid;

use crate::{Body, Error, Upload};

#[derive(Clone)]
pub(crate) struct Multipart(Vec<Part>);

#[derive(Clone)]
pub(crate) struct Part {
    name: String,
    headers: String,
    content: Upload,
}

/// A body that is ready to leave.
pub(crate) struct Encoded {
    pub content_type: String,
    pub length: u64,
    pub body: Body,
}

impl Part {
    pub(crate) fn text(name: &str, value: &str) -> Self {
        let content = Upload::bytes("", value.to_owned());
        Self { name: name.to_owned(), headers: disposition(name), content }
    }

    pub(crate) fn json(name: &str, json: &str) -> Self {
        let mut part = Self::text(name, json);
        part.headers += "\r\nContent-Type: application/json";
        part
    }

    pub(crate) fn file(name: &str, file: Upload) -> Self {
        let headers = format!(
            "{}; filename=\"{}\"\r\nContent-Type: {}",
            disposition(name),
            quoted(if file.file_name.is_empty() { "file" } else { &file.file_name }),
            utf8_percent_encode(&file.content_type, CONTROLS),
        );
        Self { name: name.to_owned(), headers, content: file }
    }
}

impl Multipart {
    pub(crate) fn new(first: Part) -> Self {
        Self(vec![first])
    }

    pub(crate) fn push(&mut self, part: Part) {
        self.0.push(part);
    }

    /// The name and the text of each part. A file has no text.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|part| {
            let is_file = part.headers.contains("; filename=\"");
            let bytes = part.content.as_bytes().filter(|_| !is_file).unwrap_or_default();
            (part.name.as_str(), str::from_utf8(bytes).unwrap_or_default())
        })
    }

    /// Notes the state of the files, and fails if one is missing.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|part| part.content.check().map(drop))
    }

    /// Opens the files. It fails if one has changed since it was checked.
    pub(crate) async fn open(&mut self) -> Result<Encoded, Error> {
        let boundary = Uuid::new_v4().simple();
        let text = |text: String| (text.len() as u64, Body::from(Bytes::from(text)));
        let mut pieces = Vec::new();
        for part in &mut self.0 {
            pieces.push(text(format!("--{boundary}\r\n{}\r\n\r\n", part.headers)));
            pieces.push(part.content.open().await?);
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

fn disposition(name: &str) -> String {
    format!("Content-Disposition: form-data; name=\"{}\"", quoted(name))
}

/// Escapes a name as browsers do, so that it cannot end its quotes or its line.
fn quoted(name: &str) -> String {
    let mut text = String::new();
    for c in name.chars() {
        match c {
            '"' | '\\' | '\0'..' ' => text.push_str(percent_encode_byte(c as u8)),
            _ => text.push(c),
        }
    }
    text
}
