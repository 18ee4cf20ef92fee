//! From a request to its charge.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::{Amount, Arguments, Bucket, Charge, Cost, DEFAULT_BUCKET, KeyPart, Limits};
use crate::digest::Digest;

/// What the requests with one method and path are charged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Route {
    /// The HTTP method, in upper case.
    pub method: String,
    /// The path, with `{name}` for each parameter. A segment `*` stands for any number of segments,
    /// or none. One may end the path, and one more stand before that.
    pub path: String,
    /// The operation's name. The default is its method and path.
    pub operation: String,
    /// The host, if it is not the first.
    pub host: Option<String>,
    /// The bucket. The default is `default`.
    pub bucket: String,
    /// The units that a request takes from it. The default is one.
    #[serde(default, skip_serializing_if = "Cost::is_default")]
    pub cost: Cost,
    /// The other buckets that a request takes from, each with its cost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<(String, Cost)>,
    /// The ceilings that cover it, apart from those over its whole host.
    pub ceilings: Vec<String>,
    /// Whether the items that it costs are joined by commas in a query or a form.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub comma_separated: bool,
    /// What its buckets are counted [`per`](field@crate::Bucket::per) and its path lacks, each with
    /// the argument that holds the value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub per: Vec<(String, String)>,
    /// How long a request may take, if that is not the usual.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
}

impl Route {
    /// A route that costs one unit of the bucket `default`.
    pub fn new(method: impl AsRef<str>, path: impl Into<String>) -> Self {
        let method = method.as_ref().to_ascii_uppercase();
        let path = path.into();
        Self {
            operation: format!("{method} {path}"),
            method,
            path,
            host: None,
            bucket: DEFAULT_BUCKET.to_owned(),
            cost: Cost::default(),
            also: Vec::new(),
            ceilings: Vec::new(),
            comma_separated: false,
            per: Vec::new(),
            timeout: None,
        }
    }

    /// Stands in for the route of a request that fits none. It names no operation.
    pub fn unlisted(method: impl AsRef<str>) -> Self {
        Self::new(method, "").operation("")
    }

    setters! {
        operation: impl Into<String>,
        host: impl Into<String> => Some,
        bucket: impl Into<String>,
        cost: Cost,
        comma_separated: bool,
        timeout: Duration => Some,
    }

    /// Adds to [`also`](field@Self::also).
    pub fn also(mut self, bucket: impl Into<String>, cost: Cost) -> Self {
        self.also.push((bucket.into(), cost));
        self
    }

    /// Adds to [`ceilings`](Self::ceilings).
    pub fn ceiling(mut self, name: impl Into<String>) -> Self {
        self.ceilings.push(name.into());
        self
    }

    /// Adds to [`per`](field@Self::per).
    pub fn per(mut self, key: impl Into<String>, argument: impl Into<String>) -> Self {
        self.per.push((key.into(), argument.into()));
        self
    }

    /// Each bucket that a request takes from, with its cost.
    pub fn costs(&self) -> impl Iterator<Item = (&str, &Cost)> {
        let others = self.also.iter().map(|(bucket, cost)| (bucket.as_str(), cost));
        std::iter::once((self.bucket.as_str(), &self.cost)).chain(others)
    }

    /// The name and the unescaped value of each parameter in a `path` that fits.
    pub fn parameters(&self, path: &str) -> Vec<(String, String)> {
        Pattern::new(&self.path).parameters(path)
    }

    pub(crate) fn arguments(&self, limits: &Limits) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.comma_separated = self.comma_separated;
        for (_, name) in &self.per {
            if !self.path.contains(&format!("{{{name}}}")) {
                arguments.look_for(name);
            }
        }
        for (bucket, cost) in self.costs() {
            cost.arguments().for_each(|name| arguments.look_for(name));
            for part in limits.find_bucket(bucket).into_iter().flat_map(|bucket| &bucket.per) {
                if let KeyPart::Header(name) = part {
                    arguments.look_for_header(name);
                }
            }
        }
        arguments
    }

    pub(crate) fn charge(&self, limits: &Limits, path: &str, arguments: &Arguments) -> Charge {
        let amount = |bucket: &str, cost: &Cost| -> Amount {
            cost.amount(arguments, limits.find_bucket(bucket).is_some_and(Bucket::is_settled))
        };
        let mut charge = Charge::bucket(self.bucket.clone());
        charge.operation = self.operation_at(path, limits).into();
        charge.host = self.host.clone().map(Into::into);
        charge.timeout = self.timeout.unwrap_or(charge.timeout);
        charge.amount = amount(&self.bucket, &self.cost);
        for (bucket, cost) in &self.also {
            charge.also.push((bucket.clone().into(), amount(bucket, cost)));
        }
        for ceiling in &self.ceilings {
            charge = charge.ceiling(ceiling.clone());
        }
        for (name, value) in arguments.headers() {
            charge = charge.header(name, value);
        }
        self.add_params(charge, path, arguments)
    }

    fn add_params(&self, mut charge: Charge, path: &str, arguments: &Arguments) -> Charge {
        let in_path = self.parameters(path);
        for (key, argument) in &self.per {
            let parameter = in_path.iter().find(|(name, _)| name == argument);
            let parameter = parameter.map(|(_, value)| value.clone());
            if let Some(value) = parameter.or_else(|| arguments.value(argument)) {
                charge = charge.param(key.clone(), value);
            }
        }
        for (name, value) in in_path {
            charge = charge.param(name, value);
        }
        charge
    }

    /// A route with a `*` holds many of the server's operations. Where the server names the counter
    /// of each, they are told apart by the words in their path, as against ids.
    fn operation_at(&self, path: &str, limits: &Limits) -> String {
        if limits.signals.bucket_header.is_none() || !Pattern::new(&self.path).has_wildcard() {
            return self.operation.clone();
        }
        let is_word =
            |segment: &str| segment.bytes().all(|b| matches!(b, b'a'..=b'z' | b'-' | b'@'));
        let mut digest = Digest::default();
        for segment in path.split('/') {
            digest.add(if is_word(segment) { segment.as_bytes() } else { b"{}" });
            digest.add(b"/");
        }
        format!("{} ({:08x})", self.operation, digest.value() >> 32)
    }
}
