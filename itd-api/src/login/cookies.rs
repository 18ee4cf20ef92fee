//! The cookies of one origin.
//!
//! A login never leaves its origin, so `Domain` and `Secure` have nothing to decide. General jars
//! read the system clock and log values, which rules them out.

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use itd_runtime::Secret;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::stored::Unknown;

/// The cookie that carries the refresh token. It is kept apart from the jar, so that only a
/// logout or a refusal can remove it.
pub(super) const REFRESH_COOKIE: &str = "refresh_token";

/// What browsers must support for one site. Past them, the oldest cookie goes or the long one is ignored.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Cookie {
    name: String,
    value: Secret,
    path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Cookie {
    /// Reads a `Set-Cookie` value from the reply to a request for `request_path`.
    pub(super) fn parse(text: &str, request_path: &str, now: Timestamp) -> Option<Self> {
        let fits = text.len() <= MAX_COOKIE_BYTES && !text.contains(char::is_control);
        let cookie = cookie::Cookie::parse(text).ok().filter(|_| fits)?;
        let folder = request_path
            .rsplit_once('/')
            .map(|(folder, _)| folder)
            .filter(|folder| !folder.is_empty());
        let expires_at = match (cookie.max_age(), cookie.expires_datetime()) {
            (Some(age), _) => now.checked_add(SignedDuration::from_secs(age.whole_seconds())).ok(),
            (None, date) => {
                date.and_then(|date| Timestamp::from_second(date.unix_timestamp()).ok())
            }
        };
        Some(Self {
            name: cookie.name().to_owned(),
            value: cookie.value().into(),
            path: cookie
                .path()
                .filter(|path| path.starts_with('/'))
                .or(folder)
                .unwrap_or("/")
                .to_owned(),
            expires_at,
            unknown: Unknown::default(),
        })
    }

    fn is_live(&self, now: Timestamp) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }

    fn covers(&self, path: &str) -> bool {
        let rest = path.strip_prefix(&self.path);
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Jar(Vec<Cookie>);

impl Jar {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in a reply's cookies, and returns its refresh token if it has one.
    pub(super) fn receive(
        &mut self,
        headers: &HeaderMap,
        path: &str,
        now: Timestamp,
    ) -> Option<Secret> {
        let texts = headers.get_all(SET_COOKIE).iter().filter_map(|value| value.to_str().ok());
        self.add(texts.filter_map(|text| Cookie::parse(text, path, now)), now)
    }

    /// Adds or removes cookies, and returns the last refresh token among them.
    pub(super) fn add(
        &mut self,
        cookies: impl Iterator<Item = Cookie>,
        now: Timestamp,
    ) -> Option<Secret> {
        let mut refresh_token = None;
        for cookie in cookies {
            if cookie.name != REFRESH_COOKIE {
                self.0.retain(|old| {
                    old.is_live(now) && (&old.name, &old.path) != (&cookie.name, &cookie.path)
                });
                if cookie.is_live(now) {
                    self.0.push(cookie);
                }
                self.0.drain(..self.0.len().saturating_sub(MAX_COOKIES));
            } else if !cookie.value.expose().is_empty() && !is_removal(&cookie, now) {
                refresh_token = Some(cookie.value);
            }
        }
        refresh_token
    }

    /// Adds the cookies that a request for `path` carries.
    pub(super) fn send(
        &self,
        headers: &mut HeaderMap,
        path: &str,
        refresh_token: Option<&Secret>,
        now: Timestamp,
    ) {
        let mut text = self.header(path, refresh_token, now);
        if !text.is_empty() {
            // The user may have given the client cookies too.
            if let Some(given) = headers.get(COOKIE).and_then(|given| given.to_str().ok()) {
                text.extend(["; ", given]);
            }
            if let Ok(mut value) = HeaderValue::try_from(text.into_bytes()) {
                value.set_sensitive(true);
                headers.insert(COOKIE, value);
            }
        }
    }

    fn header(&self, path: &str, refresh_token: Option<&Secret>, now: Timestamp) -> String {
        let cookies = self.0.iter().filter(|cookie| cookie.is_live(now) && cookie.covers(path));
        let pairs = cookies.map(|cookie| (cookie.name.as_str(), &cookie.value));
        let mut header = String::new();
        for (name, value) in
            refresh_token.map(|token| (REFRESH_COOKIE, token)).into_iter().chain(pairs)
        {
            let separator = if header.is_empty() { "" } else { "; " };
            header.extend([separator, name, "=", value.expose()]);
        }
        header
    }
}

/// Whether the server means to delete the cookie, by `Max-Age=0` or a date in 1970. Any other past
/// date may only show a wrong local clock, and the server is the judge of a token's age.
fn is_removal(cookie: &Cookie, now: Timestamp) -> bool {
    const A_YEAR: i64 = 365 * 24 * 3600;
    cookie.expires_at.is_some_and(|end| end == now || end.as_second() < A_YEAR)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn set(jar: &mut Jar, texts: &[&str]) -> Option<Secret> {
        jar.add(texts.iter().filter_map(|text| Cookie::parse(text, "/api/auth/start", NOW)), NOW)
    }

    #[test]
    fn a_cookie_goes_only_under_its_path() {
        let mut jar = Jar::default();
        set(&mut jar, &["all=1; Path=/", "near=2", "posts=3; path=/api/posts", "nonsense"]);
        assert_eq!(jar.header("/api/auth/claim", None, NOW), "all=1; near=2");
        assert_eq!(jar.header("/api/posts", None, NOW), "all=1; posts=3");
        assert_eq!(jar.header("/api/postscript", Some(&"r".into()), NOW), "refresh_token=r; all=1");
    }

    #[test]
    fn a_cookie_is_replaced_removed_and_expires() {
        let mut jar = Jar::default();
        set(&mut jar, &["a=1", "b=1", "c=1; Max-Age=60", "d=1; Max-Age=99999999999999999999"]);
        set(&mut jar, &["a=2", "b=; Expires=Thu, 01-Jan-1970 00:00:00 GMT"]);
        assert_eq!(jar.header("/api/auth", None, NOW), "c=1; d=1; a=2");
        assert_eq!(jar.header("/api/auth", None, NOW + SignedDuration::from_secs(60)), "d=1; a=2");
    }

    #[test]
    fn a_refresh_token_is_taken_unless_it_is_being_deleted() {
        let token = |text| set(&mut Jar::default(), &[text]);
        assert_eq!(token("refresh_token=r; Max-Age=2592000"), Some("r".into()));
        assert_eq!(
            token("refresh_token=r; Expires=Mon, 31 Aug 2026 10:00:00 GMT"),
            Some("r".into())
        );
        assert_eq!(token("refresh_token="), None);
        assert_eq!(token("refresh_token=deleted; Max-Age=0"), None);
        assert_eq!(token("refresh_token=deleted; Expires=Thu, 01 Jan 1970 00:00:01 GMT"), None);
    }

    #[test]
    fn a_server_cannot_grow_the_jar_without_bound() {
        let mut jar = Jar::default();
        for n in 0..500 {
            set(&mut jar, &[&format!("c{n}=1"), &format!("long={}", "x".repeat(MAX_COOKIE_BYTES))]);
        }
        assert_eq!(jar.0.len(), MAX_COOKIES);
        assert!(jar.0.iter().all(|cookie| cookie.name != "long"));
    }
}
