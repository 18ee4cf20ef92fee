//! What the spec says of a request: which host it goes to, and with which credentials.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use hyper::http::request::Parts;
use itd_codegen::blueprint::{Blueprint, Credential};
use itd_limiter::{DEFAULT_BUCKET, Limits, Route, Router};
use itd_runtime::relay::base_url;
use itd_runtime::{Error, Secret};
use url::Url;

use crate::headers::cookies;
use crate::problem::Problem;

pub(crate) struct Api {
    pub limits: Limits,
    /// In the order of the hosts of `limits`.
    pub hosts: Vec<Host>,
    pub refusal_code: Option<String>,
    router: Router,
    credentials: Vec<Credential>,
    /// For the operations that have their own.
    timeouts: HashMap<String, Duration>,
}

pub(crate) struct Host {
    pub name: String,
    pub url: Url,
    pub is_first: bool,
    /// The names of the credentials that its operations carry.
    takes: HashSet<String>,
}

/// Where a request goes.
pub(crate) struct Destination<'a> {
    pub host: &'a Host,
    pub url: Url,
    pub route: Option<&'a Route>,
    /// The credentials in the request that this host takes.
    pub credentials: Vec<(&'a Credential, Secret)>,
    /// Those that belong to other hosts, and must not go along.
    pub foreign_credentials: Vec<&'a Credential>,
}

impl Host {
    pub(crate) fn takes(&self, credential: &Credential) -> bool {
        self.takes.contains(&credential.name)
    }

    /// What follows this host's own path in `path`: nothing, or text that starts with a slash.
    pub(crate) fn path_below<'a>(&self, path: &'a str) -> Option<&'a str> {
        let rest = path.strip_prefix(self.url.path().trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }
}

impl Destination<'_> {
    pub(crate) fn bucket(&self) -> &str {
        self.route.map_or(DEFAULT_BUCKET, |route| &route.bucket)
    }

    /// The path as the spec's routes write it.
    pub(crate) fn path(&self) -> &str {
        self.host.path_below(self.url.path()).unwrap_or_default()
    }
}

impl Api {
    pub(crate) fn new(blueprint: Blueprint) -> Result<Self, Error> {
        let Blueprint { mut limits, credentials, routes, refusal_code, .. } = blueprint;
        let mut hosts = Vec::new();
        for host in &mut limits.hosts {
            let url = base_url(&host.name, &host.url)?;
            // Spelled as a client spells it, since it is part of the keys in a shared store.
            host.url = url.as_str().trim_end_matches('/').to_owned();
            let own_routes = routes.iter().filter(|route| route.host == host.name);
            let takes = own_routes.flat_map(|route| &route.auth).map(|it| it.credential.clone());
            let is_first = hosts.is_empty();
            hosts.push(Host { name: host.name.clone(), url, is_first, takes: takes.collect() });
        }
        // One that no operation names is for the paths that the spec does not list.
        let is_unused = |name: &String| hosts.iter().all(|host| !host.takes.contains(name));
        let unused: Vec<_> =
            credentials.iter().map(|it| it.name.clone()).filter(is_unused).collect();
        if let Some(first) = hosts.first_mut() {
            first.takes.extend(unused);
        }
        let timeouts = routes.into_iter().filter_map(|route| Some((route.id, route.timeout?)));
        Ok(Self {
            router: Router::new(&limits),
            limits,
            hosts,
            refusal_code,
            credentials,
            timeouts: timeouts.collect(),
        })
    }

    /// How long its host may take to begin a reply, if the spec says.
    pub(crate) fn timeout(&self, to: &Destination<'_>) -> Option<Duration> {
        let route = to.route?;
        self.timeouts.get(&route.operation).copied().or(route.timeout)
    }

    /// The host that has a route for the request. If several have, or none, the request's
    /// credentials decide, and then the spec's order. Nothing else has a say in it.
    pub(crate) fn destination(&self, request: &Parts) -> Result<Destination<'_>, Problem> {
        if request.uri.authority().is_some() || !request.uri.path().starts_with('/') {
            let advice = "give this address as the base URL, not as an HTTP proxy";
            return Err(Problem::bad_request(advice));
        }
        let given = self.credentials_in(request);
        let mut candidates = Vec::new();
        for host in &self.hosts {
            candidates.push(self.destination_on(host, request, &given)?);
        }
        if candidates.iter().any(|to| to.route.is_some()) {
            candidates.retain(|to| to.route.is_some());
        }
        if candidates.iter().any(|to| !to.credentials.is_empty()) {
            candidates.retain(|to| !to.credentials.is_empty());
        }
        let mut candidates = candidates.into_iter();
        let chosen =
            candidates.next().ok_or_else(|| Problem::bad_request("the API has no host"))?;
        // Two hosts may each take a key of their own in one header, and a guess could leak it.
        let is_theirs_too = |(credential, _): &(&Credential, _)| chosen.host.takes(credential);
        if candidates.any(|other| !other.credentials.iter().all(is_theirs_too)) {
            let message =
                "the request's credentials fit several hosts; give each a proxy of its own";
            return Err(Problem::bad_request(message));
        }
        Ok(chosen)
    }

    fn destination_on<'a>(
        &'a self,
        host: &'a Host,
        request: &Parts,
        given: &[(&'a Credential, Secret)],
    ) -> Result<Destination<'a>, Problem> {
        let mut url = host.url.clone();
        // This resolves `..`, so the path that is charged is the path that is sent.
        url.set_path(&[host.url.path().trim_end_matches('/'), request.uri.path()].concat());
        url.set_query(request.uri.query());
        let path = host.path_below(url.path());
        let path = path.ok_or_else(|| Problem::bad_request("the path leads out of the API"))?;
        let route = self.router.find(&host.name, request.method.as_str(), path);

        let taken = given.iter().filter(|(credential, _)| host.takes(credential));
        let credentials: Vec<_> = taken.cloned().collect();
        let is_foreign = |other: &&Credential| {
            match given.iter().find(|(credential, _)| credential.name == other.name) {
                // Two credentials in one place are one secret, which this host takes as its own.
                Some((_, secret)) => credentials.iter().all(|(_, own)| own != secret),
                // Whatever else is in its place may be a secret too, such as a `Basic` password.
                None => {
                    !self.credentials.iter().any(|own| host.takes(own) && own.shares_place(other))
                }
            }
        };
        let others = self.credentials.iter().filter(|credential| !host.takes(credential));
        let foreign_credentials = others.filter(is_foreign).collect();
        Ok(Destination { host, url, route, credentials, foreign_credentials })
    }

    fn credentials_in(&self, request: &Parts) -> Vec<(&Credential, Secret)> {
        let found = self.credentials.iter().filter_map(|credential| {
            let lines = request.headers.get_all(&*credential.header).into_iter();
            let mut lines = lines.map(|line| str::from_utf8(line.as_bytes()).ok());
            let find = |line: Option<&str>| {
                let unmarked =
                    line.and_then(|line| cookies::unmarked(line, credential, &self.hosts));
                credential.find(request.uri.query(), |_| unmarked.as_deref().or(line))
            };
            let secret = lines.find_map(find).or_else(|| find(None))?;
            Some((credential, Secret::from(secret)))
        });
        found.collect()
    }
}
