//! Keeps a request's secrets out of its errors and links, should the server repeat them.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use http::header::SET_COOKIE;
use percent_encoding::percent_decode_str;
use url::{Url, form_urlencoded};

use super::{BoxError, Error, FieldError, spelling};
use crate::Secret;

/// Shorter secrets are not looked for, as they would match ordinary text.
const SECRET_LENGTH: usize = 6;
const MASK: &[u8] = b"[secret]";

/// The secrets of one request. Every reply carries them, so no work is done until there is an error.
#[derive(Clone)]
pub(crate) struct Secrets(Arc<[Source]>);

enum Source {
    Value(Secret),
    /// A token after its scheme, or a list of cookies.
    Header(HeaderValue),
    /// A credential in the query parameter of this name.
    Key(&'static str, Secret),
}

impl Secrets {
    pub(crate) fn new(
        values: impl Iterator<Item = Secret>,
        headers: impl Iterator<Item = HeaderValue>,
        keys: Vec<(&'static str, Secret)>,
    ) -> Self {
        let keys = keys.into_iter().map(|(name, key)| Source::Key(name, key));
        Self(values.map(Source::Value).chain(headers.map(Source::Header)).chain(keys).collect())
    }

    /// Takes the request's keys out of a URL into which the server has copied its query. The rest
    /// keeps its spelling, as it may be signed.
    pub(crate) fn remove_keys(&self, url: &mut Url) {
        let is_key = |pair: &str| {
            let (name, value) = form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
            self.keys().any(|key| key == (&*name, &*value))
        };
        if let Some(query) = url.query().filter(|query| query.split('&').any(is_key)) {
            let kept = query.split('&').filter(|pair| !is_key(pair)).collect::<Vec<_>>().join("&");
            url.set_query((!kept.is_empty()).then_some(kept.as_str()));
        }
    }

    /// Whether `url` spells one of the request's keys anywhere, such as in a URL to return to.
    pub(crate) fn has_key(&self, url: &Url) -> bool {
        let mut keys = self.keys().map(|(_, key)| key).filter(|key| key.len() >= SECRET_LENGTH);
        keys.any(|key| spelling::find(key, url.as_str().as_bytes()).next().is_some())
    }

    fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|source| match source {
            Source::Key(name, key) => Some((*name, key.expose())),
            Source::Value(_) | Source::Header(_) => None,
        })
    }

    /// Masks the secrets in every part of `error`. Its headers keep their values, which `Debug`
    /// then hides.
    pub(crate) fn conceal(&self, error: Error) -> Error {
        let texts = self.texts();
        let shows = |bytes: &[u8]| matches!(mask(&texts, bytes), Cow::Owned(_));
        error.with(|error| {
            let fields = error.field_errors.iter_mut();
            let fields = fields.flat_map(|FieldError { field, message }| [field, message]);
            let parts = [Some(&mut error.message), error.code.as_mut(), error.json_path.as_mut()];
            for text in parts.into_iter().flatten().chain(fields) {
                if let Cow::Owned(masked) = mask(&texts, text.as_bytes()) {
                    *text = String::from_utf8_lossy(&masked).into_owned();
                }
            }
            error.body = error.body.take().map(|body| self.conceal_bytes(&body));
            for (name, value) in error.headers.iter_mut().flatten() {
                if name == SET_COOKIE || shows(value.as_bytes()) {
                    value.set_sensitive(true);
                }
            }
            if let Some(source) = &mut error.source
                && shows(format!("{source} {source:?}").as_bytes())
            {
                *source = BoxError::from(self.conceal_text(&source.to_string())).into();
            }
        })
    }

    pub(crate) fn conceal_bytes(&self, bytes: &Bytes) -> Bytes {
        match mask(&self.texts(), bytes) {
            Cow::Borrowed(_) => bytes.clone(),
            Cow::Owned(masked) => masked.into(),
        }
    }

    pub(crate) fn conceal_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&mask(&self.texts(), text.as_bytes())).into_owned()
    }

    fn texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        for source in &*self.0 {
            match source {
                Source::Value(secret) | Source::Key(_, secret) => {
                    texts.push(secret.expose().to_owned());
                }
                Source::Header(value) => {
                    for piece in String::from_utf8_lossy(value.as_bytes()).split(';') {
                        let last = piece.trim_end_matches([' ', '=']).rsplit([' ', '=']).next();
                        let token = last.unwrap_or_default().trim_matches('"');
                        // A server decodes a cookie before it looks at it.
                        let decoded = percent_decode_str(token).decode_utf8_lossy();
                        texts.extend([token.to_owned(), decoded.into_owned()]);
                    }
                }
            }
        }
        texts.retain(|text| text.len() >= SECRET_LENGTH);
        texts.sort_unstable();
        texts.dedup();
        texts
    }
}

/// Replaces each stretch of `text` that spells a secret, or several that overlap.
fn mask<'a>(secrets: &[String], text: &'a [u8]) -> Cow<'a, [u8]> {
    let mut found: Vec<_> = secrets.iter().flat_map(|it| spelling::find(it, text)).collect();
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut done) = (Vec::new(), 0);
    for range in found {
        if let Some(before) = text.get(done..range.start) {
            masked.extend_from_slice(before);
            masked.extend_from_slice(MASK);
        }
        done = done.max(range.end);
    }
    masked.extend_from_slice(&text[done..]);
    Cow::Owned(masked)
}
