//! Reading a compressed reply.

use std::io;

use async_compression::tokio::bufread::GzipDecoder;
use futures_util::{TryStreamExt, stream};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::{ReaderStream, StreamReader};

use super::Body;

/// The most that is unpacked at once, so that a size limit stops a small body that unpacks to a
/// huge one.
const CHUNK: usize = 32 * 1024;

/// What servers call a body that is not packed. Only the first is a coding by the standard.
const UNPACKED: &[&str] = &["identity", "", "binary", "none", "utf-8", "utf8"];

/// Unpacks a gzip body while it is read, and removes the headers that describe the packed form.
/// A body in any other coding fails with [`io::ErrorKind::Unsupported`].
pub fn decompress(headers: &mut HeaderMap, body: Body) -> Body {
    match codings(headers).as_slice() {
        [] => return body,
        [only] if only == "gzip" || only == "x-gzip" => {}
        others => return unreadable(body, others.join(", ")),
    }
    headers.remove(CONTENT_ENCODING);
    headers.remove(CONTENT_LENGTH);
    let unpacked = async {
        let mut packed = StreamReader::new(body);
        // A 204, or the reply to HEAD, may name an encoding and have no body.
        if packed.fill_buf().await?.is_empty() {
            return io::Result::Ok(Body::default());
        }
        let mut decoder = GzipDecoder::new(packed);
        decoder.multiple_members(true);
        Ok(Body::from_stream(ReaderStream::with_capacity(decoder, CHUNK)))
    };
    Body::from_stream(stream::once(unpacked).try_flatten())
}

fn codings(headers: &HeaderMap) -> Vec<String> {
    let mut codings = Vec::new();
    for line in headers.get_all(CONTENT_ENCODING) {
        let line = String::from_utf8_lossy(line.as_bytes()).to_ascii_lowercase();
        let named = line.split(',').map(str::trim).filter(|name| !UNPACKED.contains(name));
        codings.extend(named.map(str::to_owned));
    }
    codings
}

/// Fails at the first byte, so that an empty body is still read.
fn unreadable(body: Body, coding: String) -> Body {
    Body::from_stream(body.and_then(move |_| {
        let message = format!("the reply is packed with {coding}, which the client cannot read");
        std::future::ready(Err(io::Error::new(io::ErrorKind::Unsupported, message)))
    }))
}
