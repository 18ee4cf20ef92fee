//! From a request's method and path to its charge.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Charge, DEFAULT_BUCKET, Limits};

/// What the requests of one operation are charged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Route {
    /// The HTTP method, in upper case.
    pub method: String,
    /// The path, with `{name}` for each parameter.
    pub path: String,
    /// The operation's name. The default is its method and path.
    pub operation: String,
    /// The host, if it is not the first.
    pub host: Option<String>,
    /// The bucket. The default is `default`.
    pub bucket: String,
    /// The ceilings that cover it, apart from those over its whole host.
    pub ceilings: Vec<String>,
    /// The units that a request takes. The default is one.
    pub cost: Cost,
    /// What its bucket is counted [`per`](field@crate::Bucket::per) and its path lacks, each with
    /// the argument that holds the value. The limiter sees only the path, so whoever sees the
    /// query or the body gives those with [`Charge::param`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub per: Vec<(String, String)>,
}

/// The units that a request takes from its bucket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cost {
    /// Always this many.
    Units(u32),
    /// One for each item of the list argument with this name. The limiter sees no arguments, so
    /// whoever does gives the number with [`Charge::cost`].
    Items(String),
}

impl Route {
    /// A route that costs one unit of the bucket `default`.
    pub fn new(method: impl AsRef<str>, path: impl Into<String>) -> Self {
        let (method, path) = (method.as_ref().to_ascii_uppercase(), path.into());
        Self {
            operation: format!("{method} {path}"),
            method,
            path,
            host: None,
            bucket: DEFAULT_BUCKET.to_owned(),
            ceilings: Vec::new(),
            cost: Cost::Units(1),
            per: Vec::new(),
        }
    }

    setters! {
        operation: impl Into<String>,
        host: impl Into<String> => Some,
        bucket: impl Into<String>,
        cost: Cost,
    }

    /// Adds to [`ceilings`](Self::ceilings).
    pub fn ceiling(mut self, name: impl Into<String>) -> Self {
        self.ceilings.push(name.into());
        self
    }

    /// The charge of a request to this route, with the parameters that `path` holds.
    pub fn charge(&self, path: &str) -> Charge {
        let mut charge = Charge::bucket(self.bucket.clone()).operation(self.operation.clone());
        charge.host = self.host.clone().map(Into::into);
        charge.ceilings = self.ceilings.iter().map(|name| name.clone().into()).collect();
        if let Cost::Units(units) = self.cost {
            charge = charge.cost(units);
        }
        self.matches(path, |name, value| {
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            for (key, _) in self.per.iter().filter(|(_, argument)| argument == name) {
                charge.params.push((key.clone().into(), value.clone()));
            }
            charge.params.push((name.to_owned().into(), value));
        });
        charge
    }

    /// Whether `path` is this route's. Each parameter is handed to `found`.
    fn matches<'a>(&'a self, path: &'a str, mut found: impl FnMut(&'a str, &'a str)) -> bool {
        let mut given = segments(path);
        let all = segments(&self.path).all(|pattern| {
            given.next().is_some_and(|segment| fill(pattern, segment, &mut found).is_some())
        });
        all && given.next().is_none()
    }

    /// Orders routes that match the same path: the earlier and longer its literal text, the higher.
    fn precision(&self) -> Vec<(bool, usize)> {
        let literal = |pattern: &str| pattern.split(['{', '}']).step_by(2).map(str::len).sum();
        segments(&self.path).map(|pattern| (!pattern.contains('{'), literal(pattern))).collect()
    }
}

impl Limits {
    /// The route of a request to the host of this name. `path` has no query, and a slash at its end
    /// makes no difference. Where several routes fit, literal text beats a parameter.
    pub fn find_route(&self, host: &str, method: &str, path: &str) -> Option<&Route> {
        let first = self.hosts.first().map_or(host, |first| &first.name);
        let fitting = self.routes.iter().filter(|route| {
            route.method == method
                && route.host.as_deref().unwrap_or(first) == host
                && route.matches(path, |_, _| {})
        });
        // Of equals `max_by_key` takes the last, and the first declared should win.
        fitting.rev().max_by_key(|route| route.precision())
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Matches one segment against a pattern such as `posts`, `{id}` or `{name}.{format}`.
fn fill<'a>(
    mut pattern: &'a str,
    mut segment: &'a str,
    found: &mut impl FnMut(&'a str, &'a str),
) -> Option<()> {
    while let Some((literal, rest)) = pattern.split_once('{') {
        let (name, rest) = rest.split_once('}')?;
        segment = segment.strip_prefix(literal)?;
        let end = match rest.split_once('{') {
            Some((separator, _)) => segment.find(separator)?,
            None => segment.strip_suffix(rest)?.len(),
        };
        let (value, after) = segment.split_at_checked(end).filter(|_| end > 0)?;
        found(name, value);
        (pattern, segment) = (rest, after);
    }
    (pattern == segment).then_some(())
}
