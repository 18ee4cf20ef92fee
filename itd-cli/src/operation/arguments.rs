//! Reading a request from JSON. The errors repeat no value, since any may be a password.

use itd_api::{Error, Operation};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::{help, quote, suggest};
use crate::failure::invalid;
use crate::generated::Argument;

/// The argument of `operation` with this wire name.
pub(crate) fn argument(operation: Operation, name: &str) -> Result<&'static Argument, Error> {
    let arguments = help(operation).arguments;
    arguments.iter().find(|argument| argument.name == name).ok_or_else(|| {
        let names = || arguments.iter().map(|argument| argument.name);
        let hint = suggest(name, names()).unwrap_or_else(|| match arguments {
            [] => "it takes none".to_owned(),
            _ => format!("it takes {}", names().collect::<Vec<_>>().join(", ")),
        });
        invalid(format!("{} has no argument {}; {hint}", operation.id(), quote(name)))
    })
}

pub(super) fn request<R: DeserializeOwned>(operation: Operation, json: &str) -> Result<R, Error> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| explain(operation, &error))
}

fn explain(operation: Operation, error: &serde_path_to_error::Error<serde_json::Error>) -> Error {
    let (id, path, fault) = (operation.id(), error.path(), expectation(error.inner()));
    let Some(Segment::Map { key }) = path.iter().next() else {
        return invalid(format!("the arguments of {id}: {fault}"));
    };
    match argument(operation, key) {
        Ok(Argument { name, kind, .. })
            if path.iter().len() == 1 && fault.starts_with("expected") =>
        {
            invalid(format!("the argument \"{name}\" of {id} must be of the type {kind}"))
        }
        Ok(_) => invalid(format!("the argument {} of {id}: {fault}", quote(&path.to_string()))),
        Err(unknown) => unknown,
    }
}

/// What serde wanted, without what it found and where.
pub(crate) fn expectation(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(&*text, |(text, _)| text);
    match text.rsplit_once(", expected ") {
        Some((_, wanted)) => format!("expected {wanted}"),
        None => text.to_owned(),
    }
}
