//! A request, read and routed.

use std::collections::HashMap;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderName, StatusCode, header};
use itd_codegen::blueprint::{Route, Socket};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::blob::Blob;
use crate::clock::Clock;
use crate::record::Request;
use crate::routes::{Params, Routes};
use crate::serve::Address;

/// How much of a part is kept: enough for a value that picks a counter.
const PART_START: usize = 1024;

pub(crate) struct Call<'a> {
    pub(crate) routes: &'a Routes,
    pub(crate) route: Option<&'a Route>,
    params: Params<'a>,
    pub(crate) request: Request,
    /// The server's URL, unless the request came from within the process.
    pub(crate) address: Option<Address>,
    /// The last file of an upload.
    pub(crate) file: Option<FilePart>,
    /// The start of each of an upload's parts, by name.
    parts: HashMap<String, Vec<String>>,
}

#[derive(Default)]
struct Upload {
    file: Option<FilePart>,
    parts: HashMap<String, Vec<String>>,
}

pub(crate) struct FilePart {
    pub(crate) name: String,
    pub(crate) content_type: String,
    pub(crate) content: Blob,
}

impl<'a> Call<'a> {
    /// Reads a request to its end. A body that is not an upload may have 2 MiB, which is axum's
    /// own limit. The error is the status for a body that is too large, malformed or cut short.
    pub(crate) async fn read(
        routes: &'a Routes,
        clock: Clock,
        request: axum::extract::Request,
    ) -> Result<Self, StatusCode> {
        let method = request.method().clone();
        let uri = request.uri().clone();
        let headers = request.headers().clone();
        let address = request.extensions().get().cloned();
        let content_type = headers.get(header::CONTENT_TYPE);
        let (route, params) = routes.find(method.as_str(), uri.path()).unzip();
        let (body, upload) = if route.is_some_and(|route| route.takes_bytes) {
            drain_bytes(request).await?
        } else if content_type.is_some_and(|v| v.as_bytes().starts_with(b"multipart/")) {
            (Bytes::new(), drain_upload(request).await?)
        } else {
            let body = Bytes::from_request(request, &()).await.map_err(|error| error.status())?;
            (body, Upload::default())
        };
        let operation = route.map(|route| route.id.clone());
        let at = clock.elapsed();
        let request = Request { operation, method, uri, headers, body, at, status: None };
        let Upload { file, parts } = upload;
        Ok(Self {
            routes,
            route,
            params: params.unwrap_or_default(),
            request,
            address,
            file,
            parts,
        })
    }

    pub(crate) fn param(&self, name: &str) -> Option<&str> {
        self.params.iter().find(|(key, _)| *key == name).map(|(_, value)| &**value)
    }

    /// The single value with this name, wherever it travels.
    pub(crate) fn argument(&self, name: &str) -> Option<String> {
        let in_json =
            || match serde_json::from_slice::<Value>(&self.request.body).ok()?.get(name)? {
                Value::String(text) => Some(text.clone()),
                Value::Null | Value::Array(_) | Value::Object(_) => None,
                other => Some(other.to_string()),
            };
        (self.param(name).map(str::to_owned))
            .or_else(|| self.pairs().find(|(key, _)| key == name).map(|(_, value)| decode(value)))
            .or_else(|| self.parts.get(name)?.first().cloned())
            .or_else(in_json)
    }

    /// The names in the query and in a URL-encoded body, each with its value as it was sent.
    fn pairs(&self) -> impl Iterator<Item = (String, &str)> {
        let is_form = self.header("content-type").is_some_and(|it| it.contains("urlencoded"));
        let form = str::from_utf8(&self.request.body).ok().filter(|_| is_form);
        let pairs = self.request.uri.query().into_iter().chain(form).flat_map(|it| it.split('&'));
        pairs.filter_map(|pair| pair.split_once('=')).map(|(key, value)| (decode(key), value))
    }

    /// The length of the list argument with this name, wherever it travels.
    pub(crate) fn items(&self, name: &str) -> u32 {
        let values =
            self.pairs().filter(|(key, _)| key == name || key.strip_suffix("[]") == Some(name));
        let in_pairs: usize = values.map(|(_, value)| value.split(',').count()).sum();
        let in_json = match serde_json::from_slice(&self.request.body) {
            Ok(Value::Array(items)) if name == "body" => items.len(),
            Ok(body) => body.get(name).and_then(Value::as_array).map_or(0, Vec::len),
            Err(_) => 0,
        };
        let in_upload = self.parts.get(name).map_or(0, Vec::len);
        in_pairs.max(in_json).max(in_upload).try_into().unwrap_or(u32::MAX)
    }

    /// What the path names: its first parameter, whatever the spec calls that.
    pub(crate) fn target(&self) -> &str {
        self.params.first().map_or("", |(_, value)| value)
    }

    /// What the path names within its target: its second parameter.
    pub(crate) fn subject(&self) -> &str {
        self.params.get(1).map_or("", |(_, value)| value)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.request.header(name)
    }

    /// The items of a header that is a list.
    pub(crate) fn list(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        let lines = self.request.headers.get_all(name).into_iter().flat_map(|v| v.to_str());
        lines.flat_map(|line| line.split(',')).map(str::trim)
    }

    /// What the spec says of the route's WebSocket, if it is one.
    pub(crate) fn socket(&self) -> Option<&'a Socket> {
        self.route?.socket.as_ref()
    }

    pub(crate) fn cookie(&self, name: &str) -> Option<&str> {
        let lines = self.request.headers.get_all(header::COOKIE).iter().flat_map(|v| v.to_str());
        let mut pairs =
            lines.flat_map(|line| line.split(';')).flat_map(|p| p.trim().split_once('='));
        pairs.find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The secret of the spec's credential with this name.
    pub(crate) fn credential(&self, name: &str) -> Option<String> {
        let credential = self.routes.credential(name)?;
        match self.socket().and_then(|socket| socket.token_protocol.as_deref()) {
            Some(prefix) if credential.header == header::AUTHORIZATION.as_str() => {
                let offered = self.list(header::SEC_WEBSOCKET_PROTOCOL);
                let mut tokens = offered.filter_map(|protocol| protocol.strip_prefix(prefix));
                tokens.find(|token| !token.is_empty()).map(str::to_owned)
            }
            _ => credential.find(self.request.uri.query(), |name| self.header(name)),
        }
    }

    /// The first credential that the route takes and the request has. Cookies are left to the
    /// handlers, which refuse a bad one in their own words.
    pub(crate) fn token(&self) -> Option<String> {
        let taken = self.route?.auth.iter().flat_map(|it| self.routes.credential(&it.credential));
        taken
            .filter(|it| it.header != header::COOKIE.as_str())
            .find_map(|it| self.credential(&it.name))
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}

fn announced_length(request: &axum::extract::Request) -> u64 {
    let length = request.headers().get(header::CONTENT_LENGTH);
    length.and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(0)
}

/// Reads a body that is a file, and gives it for the record too if it is small.
async fn drain_bytes(request: axum::extract::Request) -> Result<(Bytes, Upload), StatusCode> {
    const MOST_RECORDED: u64 = 2 * 1024 * 1024;
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|v| v.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_owned();
    let announced = announced_length(&request);
    let mut chunks = request.into_body().into_data_stream();
    let mut content = Blob::default();
    while let Some(chunk) = chunks.next().await {
        content.push(&chunk.map_err(|_| StatusCode::BAD_REQUEST)?, announced);
    }
    let body = if content.size() <= MOST_RECORDED { content.bytes() } else { Bytes::new() };
    let file = Some(FilePart { name: String::new(), content_type, content });
    Ok((body, Upload { file, ..Upload::default() }))
}

/// Reads a multipart upload, one chunk at a time.
async fn drain_upload(mut request: axum::extract::Request) -> Result<Upload, StatusCode> {
    let announced = announced_length(&request);
    DefaultBodyLimit::disable().apply(&mut request);
    // The parser gathers all that is ready before it hands anything on, and a body made in this
    // process may always be ready. It also fails if the first chunk and the end come together, so
    // the end has its pause too.
    let request = request.map(|body| {
        Body::from_stream(stream::unfold(body.into_data_stream(), |mut chunks| async {
            tokio::task::yield_now().await;
            Some((chunks.next().await?, chunks))
        }))
    });
    let mut parts = Multipart::from_request(request, &()).await.map_err(|error| error.status())?;
    let mut upload = Upload::default();
    while let Some(mut part) = parts.next_field().await.map_err(|_| StatusCode::BAD_REQUEST)? {
        let mut start = Vec::new();
        let mut content = Blob::default();
        while let Some(chunk) = part.chunk().await.map_err(|_| StatusCode::BAD_REQUEST)? {
            start.extend(chunk.iter().take(PART_START - start.len()));
            content.push(&chunk, announced);
        }
        let namesakes = upload.parts.entry(part.name().unwrap_or_default().to_owned()).or_default();
        namesakes.push(String::from_utf8_lossy(&start).into_owned());
        if let Some(name) = part.file_name() {
            let content_type = part.content_type().unwrap_or_default().to_owned();
            upload.file = Some(FilePart { name: name.to_owned(), content_type, content });
        }
    }
    Ok(upload)
}
