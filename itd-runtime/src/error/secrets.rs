//! Keeps a request's secrets out of its errors and links, should the server repeat them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use url::{Url, form_urlencoded};

use super::{BoxError, Details, Error, recognise, spelling};
use crate::Secret;

/// A shorter secret also occurs inside ordinary words, so it is masked only where it stands alone.
const LONG: usize = 6;
const MASK: &[u8] = b"[secret]";

/// The secrets of one request. Every reply carries them, so no work is done until there is an error.
#[derive(Clone)]
pub(crate) struct Secrets(Arc<[Carried]>);

/// A secret as the request had it.
enum Carried {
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
        let keys = keys.into_iter().map(|(name, key)| Carried::Key(name, key));
        Self(values.map(Carried::Value).chain(headers.map(Carried::Header)).chain(keys).collect())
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
        let mut keys = self.keys().map(|(_, key)| key).filter(|key| key.len() >= LONG);
        keys.any(|key| spelling::find(key, url.as_str().as_bytes()).next().is_some())
    }

    fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|carried| match carried {
            Carried::Key(name, key) => Some((*name, key.expose())),
            Carried::Value(_) | Carried::Header(_) => None,
        })
    }

    /// Masks in every part of `error` the request's secrets, and the new ones that its reply
    /// brought. Its headers keep their values, which `Debug` then hides.
    pub(crate) fn conceal(&self, error: Error) -> Error {
        let mut secrets = self.texts();
        secrets.extend(recognise::in_reply(error.headers(), error.body().unwrap_or_default()));
        let mask = Mask::of(secrets);
        error.with(|error| mask.apply_to_error(error))
    }

    pub(crate) fn conceal_bytes(&self, bytes: &Bytes) -> Bytes {
        Mask::of(self.texts()).apply_to_bytes(bytes)
    }

    pub(crate) fn conceal_text(&self, text: &str) -> String {
        Mask::of(self.texts()).apply_to_text(text)
    }

    fn texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        for carried in &*self.0 {
            match carried {
                Carried::Value(secret) | Carried::Key(_, secret) => {
                    texts.push(secret.expose().to_owned());
                }
                Carried::Header(value) => {
                    let value = String::from_utf8_lossy(value.as_bytes());
                    texts.extend(value.split(';').flat_map(secret_in_header));
                }
            }
        }
        texts
    }
}

/// The value in `Bearer value` or `name=value`, as written and as a server decodes it. A short one,
/// as in `is_auth=1`, is most likely no secret, and is masked only together with what precedes it.
fn secret_in_header(piece: &str) -> [String; 2] {
    let last = piece.trim_end_matches([' ', '=']).rsplit([' ', '=']).next().unwrap_or_default();
    let value = last.trim_matches('"');
    let secret = if value.len() >= LONG { value } else { piece.trim() };
    [secret.to_owned(), percent_decode_str(secret).decode_utf8_lossy().into_owned()]
}

/// The texts to hide.
struct Mask(Vec<String>);

impl Mask {
    fn of(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| !secret.trim().is_empty());
        secrets.sort_unstable();
        secrets.dedup();
        Self(secrets)
    }

    fn apply_to_error(&self, error: &mut Details) {
        let mut texts = vec![&mut error.message];
        texts.extend(&mut error.code);
        texts.extend(&mut error.json_path);
        for field_error in &mut error.field_errors {
            texts.extend([&mut field_error.field, &mut field_error.message]);
        }
        for text in texts {
            *text = self.apply_to_text(text);
        }
        if let Some(body) = &mut error.body {
            *body = self.apply_to_bytes(body);
        }
        for value in error.headers.iter_mut().flat_map(HeaderMap::values_mut) {
            if !self.find(value.as_bytes()).is_empty() {
                value.set_sensitive(true);
            }
        }
        if let Some(source) = &mut error.source
            && !self.find(format!("{source} {source:?}").as_bytes()).is_empty()
        {
            *source = BoxError::from(self.apply_to_text(&source.to_string())).into();
        }
    }

    fn apply_to_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.apply(text.as_bytes())).into_owned()
    }

    fn apply_to_bytes(&self, bytes: &Bytes) -> Bytes {
        match self.apply(bytes) {
            Cow::Borrowed(_) => bytes.clone(),
            Cow::Owned(masked) => masked.into(),
        }
    }

    /// Replaces each stretch of `text` that spells a secret, or several that overlap.
    fn apply<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let found = self.find(text);
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = Vec::new();
        let mut done = 0;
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

    /// In the order of their starts.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for secret in &self.0 {
            let places = spelling::find(secret, text);
            found.extend(places.filter(|at| secret.len() >= LONG || spelling::is_word(text, at)));
        }
        found.sort_unstable_by_key(|range| range.start);
        found
    }
}
