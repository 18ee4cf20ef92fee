//! Uploaded bytes, which are kept only while they are few.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, header};

/// The largest file whose bytes are kept.
const KEPT: u64 = 8 << 20;

static ZEROS: [u8; 1 << 16] = [0; 1 << 16];

#[derive(Clone, Default)]
pub(crate) struct Blob {
    /// Empty if the bytes are not kept.
    chunks: Vec<Bytes>,
    size: u64,
}

impl Blob {
    /// Adds a copy of `chunk`, since holding the original would pin the sender's buffer. `announced`
    /// is the length of the request, or 0 if that is not told.
    pub(crate) fn push(&mut self, chunk: &[u8], announced: u64) {
        self.size += chunk.len() as u64;
        if self.size.max(announced) <= KEPT {
            self.chunks.push(Bytes::copy_from_slice(chunk));
        } else {
            self.chunks = Vec::new();
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The bytes, if they are kept.
    pub(crate) fn bytes(&self) -> Bytes {
        self.chunks.concat().into()
    }

    /// What to keep of this as one part of a file of `total` bytes.
    pub(crate) fn part_of(&self, total: u64) -> Self {
        if total <= KEPT { self.clone() } else { Self { chunks: Vec::new(), size: self.size } }
    }

    /// A download of the bytes or, if they were not kept, of as many zeros.
    pub(crate) fn reply(&self, content_type: &str) -> Response {
        let mut reply = Response::new(if self.chunks.is_empty() {
            let size = self.size;
            let chunk = move |at: u64| &ZEROS[..(size - at).min(ZEROS.len() as u64) as usize];
            let zeros = (0..size).step_by(ZEROS.len()).map(chunk);
            Body::from_stream(stream::iter(zeros.map(Ok::<_, Infallible>)))
        } else {
            self.bytes().into()
        });
        let fallback = HeaderValue::from_static("application/octet-stream");
        let headers = reply.headers_mut();
        headers.insert(header::CONTENT_TYPE, content_type.parse().unwrap_or(fallback));
        headers.insert(header::CONTENT_LENGTH, self.size.into());
        reply
    }
}

impl From<Bytes> for Blob {
    fn from(bytes: Bytes) -> Self {
        let size = bytes.len() as u64;
        Self { chunks: vec![bytes], size }.part_of(size)
    }
}

impl FromIterator<Self> for Blob {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.chunks.extend(part.chunks);
            whole.size += part.size;
        }
        whole
    }
}
