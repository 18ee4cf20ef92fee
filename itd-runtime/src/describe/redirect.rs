//! Sending a call to a URL that a server has named: a redirect, a next page or a file.
//!
//! A call starts on the origin of its operation's host. Once it has left that origin, it is unsigned
//! for good: a redirect back would let a stranger choose what is asked with our credentials.

use http::Uri;
use http::header::{CONTENT_TYPE, LOCATION};
use url::Url;

use super::Plan;
use super::draft::Payload;
use crate::Error;
use crate::error::Secrets;
use crate::table::{Method, RetryClass};

const MAX_REDIRECTS: u8 = 10;

/// A URL that stands in for an operation's path and query.
#[derive(Clone)]
pub(crate) enum Link {
    /// The next page of a list, which must be on the operation's origin.
    Page(Box<str>),
    /// A file, which may be anywhere.
    File(Box<str>, Trust),
}

/// What the URL of a file is trusted with. By default a stranger may have chosen it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trust {
    /// The call's credentials, if it is on the operation's origin.
    pub credentials: bool,
    /// Reaching this machine and its private network.
    pub private_network: bool,
}

/// Where a call's next request goes, and whether with its credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    /// To the origin of its operation's host.
    Signed,
    /// To one of the API's hosts, with no credentials.
    Unsigned,
    /// To any other server, with no credentials. It spends none of the API's quota.
    Foreign,
}

/// What a redirect says of the request that it answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Redirect {
    /// It is to be made elsewhere.
    Moved,
    /// It may have been carried out, and its result is elsewhere.
    SeeOther,
    /// Servers mean either by it. Repeating the write could make it twice, and a GET in its place
    /// could pass for a write that was never made.
    Unclear,
}

impl Plan {
    /// Points a call that has not left yet at `link`.
    pub(super) fn take_link(&mut self, link: &Link) -> Result<(), Error> {
        let (Link::Page(text) | Link::File(text, _)) = link;
        let base = format!("{}/", self.settings.hosts[self.host]);
        let (home, url) = resolve(&base, text).map_err(Error::invalid)?;
        match link {
            Link::File(_, trust) => {
                self.redirects = Some(0);
                self.is_public_only = !trust.private_network;
                if !trust.credentials {
                    self.destination = Destination::Unsigned;
                }
            }
            Link::Page(_) if url.origin() == home.origin() => {}
            Link::Page(_) => {
                let [to, home] = [&url, &home].map(|url| url.origin().ascii_serialization());
                let message = format!("the next page is at {to}, and paging never leaves {home}");
                return Err(Error::invalid(message));
            }
        }
        self.move_to(&home, &url).map_err(Error::invalid)
    }

    /// Which redirect `reply` is, if it is one and the call follows them.
    pub(crate) fn redirect(&self, reply: &Error) -> Option<Redirect> {
        let is_read =
            self.retry_class == RetryClass::Safe || self.method.retry() == RetryClass::Safe;
        match self.redirects.and(reply.status())?.as_u16() {
            302 if self.method == Method::Post => Some(Redirect::SeeOther),
            303 if self.method != Method::Head => Some(Redirect::SeeOther),
            301 | 302 if !is_read => Some(Redirect::Unclear),
            301 | 302 | 303 | 307 | 308 => Some(Redirect::Moved),
            _ => None,
        }
    }

    /// Points the call at the target of `reply`, or gives that back with the reason why not.
    pub(crate) fn follow(
        &mut self,
        redirect: Redirect,
        reply: Error,
        sent: &Secrets,
    ) -> Result<(), Error> {
        self.try_to_follow(redirect, &reply, sent).map_err(|why| {
            reply.with(|error| error.message = format!("the redirect is not followed: {why}"))
        })
    }

    fn try_to_follow(
        &mut self,
        redirect: Redirect,
        reply: &Error,
        sent: &Secrets,
    ) -> Result<(), Reason> {
        if redirect == Redirect::Unclear {
            return Err("only a 307 or 308 says that a write can be repeated elsewhere");
        }
        self.redirects = self.redirects.map(|followed| followed + 1);
        if self.redirects > Some(MAX_REDIRECTS) {
            return Err("there have been too many");
        }
        let location = reply.headers().and_then(|headers| headers.get(LOCATION));
        let location = location.ok_or("it names no location")?;
        let location = String::from_utf8_lossy(location.as_bytes());
        let (from, mut to) = resolve(&self.uri.to_string(), &location)?;
        // On the same origin the next request is signed anew.
        sent.remove_keys(&mut to);
        if from.scheme() == "https" && to.scheme() != "https" {
            return Err("it leads from https to http");
        }
        if redirect == Redirect::SeeOther {
            self.method = Method::Get;
            self.payload = Payload::Empty;
            self.headers.retain(|(name, _)| name != CONTENT_TYPE);
        }
        if from.origin() != to.origin() && sent.has_key(&to) {
            return Err("it would take a key in the URL to another origin");
        }
        let has_secret = !self.secrets.is_empty() && !matches!(self.payload, Payload::Empty);
        if has_secret && from.origin() != to.origin() {
            return Err("it would take a secret in the body to another origin");
        }
        self.move_to(&from, &to)
    }

    fn move_to(&mut self, from: &Url, to: &Url) -> Result<(), Reason> {
        self.uri = Uri::try_from(to.as_str()).map_err(|_| "the URL cannot be sent")?;
        if from.origin() == to.origin() {
            return Ok(());
        }
        let is_there = |host: &String| Url::parse(host).is_ok_and(|it| it.origin() == to.origin());
        let host = self.settings.hosts.iter().position(is_there);
        self.destination =
            if host.is_some() { Destination::Unsigned } else { Destination::Foreign };
        self.host = host.unwrap_or(self.host);
        // Any header may hold a secret. A body that goes along keeps its type.
        self.headers.retain(|(name, _)| name == CONTENT_TYPE);
        Ok(())
    }
}

/// What is wrong with a URL. It never repeats the URL, whose query may be a signature.
type Reason = &'static str;

/// `base`, and where `reference` leads from it.
fn resolve(base: &str, reference: &str) -> Result<(Url, Url), Reason> {
    if reference.trim().is_empty() {
        return Err("the URL is blank");
    }
    let both = Url::parse(base).and_then(|base| Ok((base.join(reference)?, base)));
    let (mut url, base) = both.map_err(|_| "the URL is malformed")?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the URL is neither http nor https");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the URL holds a user name or password");
    }
    url.set_fragment(None);
    Ok((base, url))
}
