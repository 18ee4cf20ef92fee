//! What a request is charged.

use http::HeaderMap;
use itd_limiter::{Arguments, Charge, Limiter, Priority, Route};

use crate::describe::{DescribedBy, Draft, Overrides, Payload};

/// The charge of `draft`, apart from whose it is. The limiter works it out from the request as it
/// is sent, just as for the proxy. The call's options then have the last word.
pub(crate) fn charge(
    limiter: &Limiter,
    draft: &Draft,
    options: &Overrides,
    usual_priority: Priority,
    usual_headers: &HeaderMap,
) -> Charge {
    let route = match draft.described_by {
        DescribedBy::Spec => draft.endpoint.route(),
        DescribedBy::Caller => Route::unlisted(draft.method.as_str()),
    };
    let mut arguments = limiter.arguments_for(&route);
    arguments.read_headers(|name| header(name, draft, options, usual_headers));
    if arguments.wants_any() {
        read_query_and_body(&mut arguments, draft);
    }
    let mut charge = limiter.charge(&route, &draft.path, &arguments);
    if let Some(bucket) = &options.bucket {
        charge = charge.in_bucket(bucket.clone());
    }
    if let Some(units) = options.cost {
        charge = charge.cost(units);
    }
    charge.priority(options.priority.unwrap_or(usual_priority))
}

/// The value that the request will have, whoever has set it.
fn header<'a>(
    name: &str,
    draft: &'a Draft,
    options: &'a Overrides,
    usual: &'a HeaderMap,
) -> Option<&'a [u8]> {
    let of_draft = || draft.headers.iter().rfind(|(own, _)| own == name).map(|(_, value)| value);
    let of_endpoint = || draft.endpoint.headers.iter().find(|(own, _)| *own == name);
    match options.headers.get(name).or_else(of_draft) {
        Some(value) => Some(value.as_bytes()),
        None => of_endpoint()
            .map(|(_, value)| value.as_bytes())
            .or(usual.get(name).map(|it| it.as_bytes())),
    }
}

fn read_query_and_body(arguments: &mut Arguments, draft: &Draft) {
    arguments.read_url_encoded(draft.query.as_bytes());
    match &draft.payload {
        Payload::Json(json) => arguments.read_json(json),
        Payload::UrlEncoded(fields) => arguments.read_url_encoded(fields.as_bytes()),
        Payload::Multipart(parts) => {
            parts.fields().for_each(|(name, text)| arguments.read_field(name, text));
        }
        Payload::Empty | Payload::Text(_) | Payload::File(_) => {}
    }
}
