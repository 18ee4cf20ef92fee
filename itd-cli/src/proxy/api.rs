//! What the spec says of a request: which host it goes to, and what it is charged.

use std::time::Duration;

use hyper::{HeaderMap, Method, Uri};
use itd_api::runtime::Secret;
use itd_api::runtime::table::{ErrorCase, ErrorShape};
use itd_codegen::blueprint::{Blueprint, Credential, Errors};
use itd_limiter::{Charge, DEFAULT_BUCKET, Limits, Route};
use reqwest::Url;

use super::problem::Problem;

pub(crate) struct Api {
    limits: Limits,
    /// In the order of the hosts of `limits`.
    urls: Vec<Url>,
    credentials: Vec<Credential>,
    errors: ErrorShape,
}

/// Where a request goes.
pub(super) struct Destination<'a> {
    pub host: &'a str,
    /// The host's own URL, which `url` is under.
    pub base: &'a Url,
    pub url: Url,
    pub route: Option<&'a Route>,
}

impl Destination<'_> {
    pub(super) fn bucket(&self) -> &str {
        self.route.map_or(DEFAULT_BUCKET, |route| &route.bucket)
    }
}

/// Gives each host the URL that `url_for` has for its name, or else the spec's. They are spelled as
/// a client spells them, since they are part of the keys in a shared store.
pub(crate) fn point_hosts<'a>(
    limits: &mut Limits,
    url_for: impl Fn(&str) -> Option<&'a str>,
) -> Result<Vec<Url>, String> {
    let is_base = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && (url.password(), url.query(), url.fragment()) == (None, None, None)
    };
    let urls = limits.hosts.iter_mut().map(|host| {
        let url = Url::parse(url_for(&host.name).unwrap_or(&host.url)).ok().filter(is_base);
        let url = url.ok_or_else(|| {
            let rule = "must start with http:// or https:// and have no password or query";
            format!("the URL of the host {:?} {rule}", host.name)
        })?;
        host.url = url.as_str().trim_end_matches('/').to_owned();
        Ok(url)
    });
    urls.collect()
}

/// What follows `base` in `path`, if `path` is under it: nothing, or text that starts with a slash.
pub(super) fn path_under<'a>(base: &Url, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(base.path().trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

impl Api {
    /// `urls` are what [`point_hosts`] gave for the blueprint's limits.
    pub(crate) fn new(blueprint: Blueprint, urls: Vec<Url>) -> Self {
        let Blueprint { limits, credentials, errors, .. } = blueprint;
        Self { limits, urls, credentials, errors: error_shape(errors) }
    }

    pub(super) fn urls(&self) -> &[Url] {
        &self.urls
    }

    /// The first host that has a route for the request, or else the first of all. Nothing but the
    /// method and the path has a say in it.
    pub(super) fn destination(
        &self,
        method: &Method,
        uri: &Uri,
    ) -> Result<Destination<'_>, Problem> {
        if uri.authority().is_some() || !uri.path().starts_with('/') {
            return Err(Problem::bad_request(
                "give this address as the base URL, not as an HTTP proxy",
            ));
        }
        let mut places = self.limits.hosts.iter().zip(&self.urls).filter_map(|(host, base)| {
            let mut url = base.clone();
            // This resolves `..`, so the path that is charged is the path that is sent.
            url.set_path(&[base.path().trim_end_matches('/'), uri.path()].concat());
            url.set_query(uri.query());
            let path = path_under(base, url.path())?;
            let route = self.limits.find_route(&host.name, method.as_str(), path);
            Some(Destination { host: &host.name, base, url, route })
        });
        let first = places.next().filter(|first| std::ptr::eq(first.base, &self.urls[0]));
        let first = first.ok_or_else(|| Problem::bad_request("the path leads out of the API"))?;
        Ok(if first.route.is_some() {
            first
        } else {
            places.find(|place| place.route.is_some()).unwrap_or(first)
        })
    }

    /// The charge of a request with these headers, as a client with the same credentials makes it.
    pub(super) fn charge(&self, to: &Destination<'_>, headers: &HeaderMap) -> Charge {
        let mut charge = match (to.route, path_under(to.base, to.url.path())) {
            (Some(route), Some(path)) => route.charge(path),
            _ => Charge::default(),
        };
        let given = self.credentials.iter().filter_map(|c| {
            let header = |name: &str| std::str::from_utf8(headers.get(name)?.as_bytes()).ok();
            Some((&c.name, Secret::from(c.find(to.url.query(), header)?)))
        });
        for (index, (name, secret)) in given.enumerate() {
            if index == 0 {
                charge = charge.account(itd_api::login::account_of(&secret));
            }
            charge = charge.credential(name.clone(), secret.digest());
        }
        charge
    }

    /// The code and the wait in the body of an error reply.
    pub(super) fn read_error(&self, body: &[u8]) -> (Option<String>, Option<Duration>) {
        self.errors.code_and_wait(body)
    }
}

/// The runtime's shape is made for generated constants, so its texts are leaked, once in a process.
fn error_shape(Errors { code, message, wait, cases, .. }: Errors) -> ErrorShape {
    fn places(given: Option<Vec<String>>) -> Option<&'static [&'static str]> {
        Some(given?.into_iter().map(|place| &*place.leak()).collect::<Vec<_>>().leak())
    }
    let cases = cases.map(|cases| {
        let cases =
            cases.into_iter().map(|c| ErrorCase::new(c.at.leak(), c.is.leak()).code(c.code.leak()));
        &*cases.collect::<Vec<_>>().leak()
    });
    let usual = ErrorShape::DEFAULT;
    (usual.code(places(code).unwrap_or(usual.code)))
        .message(places(message).unwrap_or(usual.message))
        .wait(places(wait).unwrap_or(usual.wait))
        .cases(cases.unwrap_or(usual.cases))
}
