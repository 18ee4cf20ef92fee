//! What a request is charged.

use std::io::{BufRead, Read};

use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::http::request::Parts;
use itd_limiter::{Arguments, Charge, Limiter, Route};
use itd_runtime::auth::account_of;

use crate::api::Destination;
use crate::problem::Problem;
use crate::spool::Spooled;

/// How much of a form's field is looked at. A value that picks a counter is far shorter.
const LONGEST_FIELD: usize = 1024 * 1024;

/// The limiter works the charge out from the request, just as for a generated client.
pub(crate) async fn of(
    limiter: &Limiter,
    request: &Parts,
    to: &Destination<'_>,
    body: &Spooled,
) -> Result<Charge, Problem> {
    let unlisted = Route::unlisted(&request.method).host(&to.host.name);
    let route = to.route.unwrap_or(&unlisted);
    let mut arguments = limiter.arguments_for(route);
    arguments.read_headers(|name| Some(request.headers.get(name)?.as_bytes()));
    if arguments.wants_any() {
        arguments = read_query_and_body(arguments, request, body).await?;
    }
    let charge = limiter.charge(route, to.path(), &arguments);
    Ok(identify(charge, to))
}

/// The account is that of the token in `Authorization`, or else of the first credential.
fn identify(mut charge: Charge, to: &Destination<'_>) -> Charge {
    let token = to.credentials.iter().find(|(it, _)| it.header == AUTHORIZATION.as_str());
    let user = token.or(to.credentials.first()).map(|(credential, _)| &credential.name);
    for (credential, secret) in &to.credentials {
        let account = account_of(secret);
        if user == Some(&credential.name) {
            charge = charge.account(&account);
        }
        charge = charge.credential(credential.name.clone(), account);
    }
    charge
}

async fn read_query_and_body(
    mut arguments: Arguments,
    request: &Parts,
    body: &Spooled,
) -> Result<Arguments, Problem> {
    arguments.read_url_encoded(request.uri.query().unwrap_or_default().as_bytes());
    let content_type = request.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let content_type = content_type.unwrap_or_default();
    if let Ok(boundary) = multer::parse_boundary(content_type) {
        // The host will say what is wrong with a body that cannot be read.
        let _ =
            read_multipart(&mut arguments, multer::Multipart::new(body.replay(), boundary)).await;
        return Ok(arguments);
    }
    if content_type.to_ascii_lowercase().starts_with("application/x-www-form-urlencoded") {
        return body.inspect(move |form| read_form(arguments, form)).await;
    }
    if let Some(json) = body.bytes() {
        arguments.read_json(json);
        return Ok(arguments);
    }
    let read_json = move |json: &mut dyn BufRead| {
        arguments.read_json_from(json);
        arguments
    };
    body.inspect(read_json).await
}

/// Field by field, as the form may be too large to hold.
fn read_form(mut arguments: Arguments, form: &mut dyn BufRead) -> Arguments {
    let mut field = Vec::new();
    while form.take(LONGEST_FIELD as u64).read_until(b'&', &mut field).is_ok_and(|read| read > 0) {
        arguments.read_url_encoded(&field);
        field.clear();
    }
    arguments
}

async fn read_multipart(
    arguments: &mut Arguments,
    mut parts: multer::Multipart<'_>,
) -> multer::Result<()> {
    while let Some(mut part) = parts.next_field().await? {
        let Some(name) = part.name().filter(|name| arguments.wants(name)) else { continue };
        let name = name.to_owned();
        let mut text = Vec::new();
        while part.file_name().is_none()
            && text.len() < LONGEST_FIELD
            && let Some(chunk) = part.chunk().await?
        {
            text.extend_from_slice(&chunk);
        }
        arguments.read_field(&name, &String::from_utf8_lossy(&text));
    }
    Ok(())
}
