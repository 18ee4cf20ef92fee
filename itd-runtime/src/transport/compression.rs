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

/// Unpacks a gzip body while it is read, and removes the headers that describe the packed form.
pub(crate) fn decompress(headers: &mut HeaderMap, body: Body) -> Body {
    let is_gzip = headers.get(CONTENT_ENCODING).is_some_and(|coding| {
        ["gzip", "x-gzip"]
            .iter()
            .any(|name| coding.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    });
    if !is_gzip {
        return body;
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
