//! `itd request`: a method and a path, for a route or a field that the spec lacks.

use std::iter::zip;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itd_api::runtime::Draft;
use itd_api::{CallOptions, ItdClient, Method, Operation};
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use crate::failure::{Failure, invalid};
use crate::operation::{Received, expectation};
use crate::terminal::{stdin, stdout};

const METHODS: [Method; 7] = {
    use Method::*;
    [Get, Head, Options, Post, Put, Patch, Delete]
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The HTTP method
    #[arg(ignore_case = true, value_parser = methods())]
    method: Method,

    /// The path and the query, such as /api/new-route?page=2
    path: String,

    /// The body in JSON, or - to read it from standard input
    #[arg(value_name = "JSON")]
    body: Option<String>,

    /// The bucket to count it against [default: the route's, or else default]
    #[arg(long, value_name = "NAME")]
    bucket: Option<String>,
}

fn methods() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(METHODS.map(Method::as_str)).try_map(|name| {
        let is_named = |method: &Method| method.as_str().eq_ignore_ascii_case(&name);
        METHODS.into_iter().find(is_named).ok_or("no such method")
    })
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient) -> Result<(), Failure> {
        let body = match self.body {
            Some(dash) if dash == "-" => Some(stdin::text().await?),
            body => body,
        };
        let body = body.map(RawValue::from_string).transpose();
        let body = body
            .map_err(|error| invalid(format!("the body is not JSON: {}", expectation(&error))))?;

        let reply = if let Some(mut draft) = known(self.method, &self.path) {
            body.inspect(|body| draft.json(body));
            let options =
                self.bucket.iter().fold(CallOptions::default(), CallOptions::rate_limit_bucket);
            itd.runtime().execute(draft, options).await?
        } else {
            let request = itd.request(self.method, &self.path);
            let request = body.iter().fold(request, |request, body| request.json(body));
            self.bucket
                .iter()
                .fold(request, |request, name| request.rate_limit_bucket(name))
                .await?
        };
        match reply.json::<&RawValue>() {
            // Its strings hold none of these characters unescaped.
            Ok(json) => match RawValue::from_string(json.get().replace(['\n', '\r', '\t'], "")) {
                Ok(line) => stdout::json(&line).await,
                Err(_) => stdout::json(&json.get()).await,
            },
            Err(_) => stdout::json(&Received::of(&reply)).await,
        }
    }
}

/// A request to a route of the spec is that operation's. As a raw one it would miss its bucket and
/// ceilings, and a refresh would not be stored.
fn known(method: Method, target: &str) -> Option<Draft> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let limits = itd_mock::blueprint().limits;
    let route = limits.find_route(&limits.hosts.first()?.name, method.as_str(), path)?;
    let mut draft = Draft::new(Operation::from_id(&route.operation)?.endpoint());
    for (pattern, segment) in zip(segments(draft.endpoint().path), segments(path)) {
        if let Some(name) = pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            draft.path_param(name, &percent_decode_str(segment).decode_utf8_lossy());
        }
    }
    url::form_urlencoded::parse(query.as_bytes())
        .for_each(|(name, value)| draft.query(&name, &value));
    Some(draft)
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_is_known_and_its_parameters_are_whole_segments() {
        for endpoint in Operation::ALL.iter().map(|operation| operation.endpoint()) {
            assert!(METHODS.contains(&endpoint.method), "{}", endpoint.id);
            let is_whole =
                |it: &str| !it.contains('{') || it.rfind('{') == Some(0) && it.ends_with('}');
            assert!(segments(endpoint.path).all(is_whole), "{}", endpoint.id);
        }
        assert_eq!(
            known(Method::Post, "/api/posts/1/like?a=b").unwrap().endpoint().id,
            "posts.like"
        );
    }
}
