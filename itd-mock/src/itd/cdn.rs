//! Serves the files of posts and comments as a CDN would: to anyone, through a redirect.

use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode, header};

use super::world::World;
use crate::call::Call;
use crate::serve::Address;

/// The CDN's address within the process, where the mock answers for any host. No DNS knows it.
const IN_PROCESS: &str = "https://cdn.itd.invalid";

const LINKS: &str = "/cdn/files/";
const OBJECTS: &str = "/cdn/objects/";

fn origin<'a>(call: &'a Call) -> &'a str {
    call.address.as_ref().map_or(IN_PROCESS, |Address(url)| url)
}

/// A file's URL, for the client that made `call`.
pub(super) fn link(call: &Call, id: &str) -> String {
    format!("{}{LINKS}{id}", origin(call))
}

/// The reply to a request, if that is for the CDN.
pub(super) fn answer(world: &World, call: &Call) -> Option<Response> {
    let path = (call.request.method == Method::GET).then(|| call.request.uri.path())?;
    if let Some(id) = path.strip_prefix(LINKS) {
        let target = format!("{}{OBJECTS}{id}", origin(call));
        return Some((StatusCode::FOUND, [(header::LOCATION, target)]).into_response());
    }
    Some(match world.files.get(path.strip_prefix(OBJECTS)?) {
        Some(file) => file.content.reply(&file.mime_type),
        None => StatusCode::NOT_FOUND.into_response(),
    })
}
