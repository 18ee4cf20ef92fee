//! `itd request`: a method and a path, for a route or a field that the spec lacks.

use std::iter::zip;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itd_api::runtime::Draft;
use itd_api::{CallOptions, Error, ItdClient, Method, Operation, Reply};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::value::RawValue;

use crate::failure::{Failure, invalid};
use crate::operation::{Received, expectation};
use crate::terminal::{stdin, stdout};

const METHODS: [Method; 7] = {
    use Method::*;
    [Get, Head, Options, Post, Put, Patch, Delete]
};

/// Only these are escaped, with all that is not ASCII. The rest of a query is sent as it is written.
const NOT_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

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
        let body = match self.body.as_deref() {
            Some("-") => Some(parse(stdin::text().await?)?),
            Some(text) => Some(parse(text.to_owned())?),
            None => None,
        };
        let reply = self.send(itd, body.as_deref()).await?;
        print(&reply).await
    }

    async fn send(&self, itd: &ItdClient, body: Option<&RawValue>) -> Result<Reply, Error> {
        let target = utf8_percent_encode(&self.path, NOT_IN_A_URL).to_string();
        if let Some(draft) = as_operation(self.method, &target, body) {
            let mut options = CallOptions::default();
            if let Some(bucket) = &self.bucket {
                options = options.rate_limit_bucket(bucket);
            }
            return itd.runtime().execute(draft, options).await;
        }
        let mut request = itd.request(self.method, &target);
        if let Some(body) = body {
            request = request.json(body);
        }
        if let Some(bucket) = &self.bucket {
            request = request.rate_limit_bucket(bucket);
        }
        request.await
    }
}

fn parse(body: String) -> Result<Box<RawValue>, Error> {
    RawValue::from_string(body)
        .map_err(|error| invalid(format!("the body is not JSON: {}", expectation(&error))))
}

async fn print(reply: &Reply) -> Result<(), Failure> {
    let Ok(json) = reply.json::<&RawValue>() else {
        return stdout::json(&Received::of(reply)).await;
    };
    // Its strings hold none of these characters unescaped.
    match RawValue::from_string(json.get().replace(['\n', '\r', '\t'], "")) {
        Ok(line) => stdout::json(&line).await,
        Err(_) => stdout::json(&json.get()).await,
    }
}

/// A request to a route of the spec is that operation's. As a raw one it would miss its bucket and
/// ceilings, and a refresh would not be stored.
fn as_operation(method: Method, target: &str, body: Option<&RawValue>) -> Option<Draft> {
    // The raw request refuses it, with the reason.
    if target.contains('#') {
        return None;
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let limits = itd_mock::blueprint().limits;
    let router = itd_api::runtime::limiter::Router::new(&limits);
    let route = router.find(&limits.hosts.first()?.name, method.as_str(), path)?;
    let mut draft = Draft::new(Operation::from_id(&route.operation)?.endpoint());
    for (pattern, segment) in zip(segments(draft.endpoint().path), segments(path)) {
        if let Some(name) = pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            draft.path_param(name, &percent_decode_str(segment).decode_utf8_lossy());
        }
    }
    if let Some(body) = body {
        draft.json(body);
    }
    draft.finish_by_hand(query);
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
            as_operation(Method::Post, "/api/posts/1/like?a=b", None).unwrap().endpoint().id,
            "posts.like"
        );
    }
}
