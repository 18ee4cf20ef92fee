//! Finding the answer in a reply.

mod assume;
mod envelope;
mod fields;
mod link;
mod list;
mod object;
mod page;
mod places;
mod union;

use std::fmt::Display;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::assume::Assumptions;
pub use self::fields::{Numbers, Whole, or_default, or_true, yes};
pub use self::object::{Collection, Model, Object, read_model};
pub use self::page::PageLayout;
pub use self::places::Places;
pub use self::union::{Union, tagged, tagged_exactly};
use crate::json::{self, Misfit};
use crate::{Error, ErrorKind, Reply};

/// Reads a part of `reply` that stands at `path`.
fn read_at<T: DeserializeOwned>(reply: &Reply, path: &str, part: &str) -> Result<T, Error> {
    json::read(part, PhantomData).map_err(|error| misfit(reply, path, &error))
}

/// The error for a part of `reply` that stands at `path`.
fn misfit(reply: &Reply, path: &str, misfit: &Misfit) -> Error {
    reply.annotate(decode_error(path, misfit))
}

/// The error for JSON that stands at `path`.
fn decode_error(path: &str, misfit: &Misfit) -> Error {
    unexpected_shape(&misfit.path_below(path), misfit.reason())
}

/// The text of an object or a buffered value, which always have one.
fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn mismatch(reply: &Reply, place: &str, cause: impl Display) -> Error {
    reply.annotate(unexpected_shape(place, cause))
}

fn unexpected_shape(place: &str, cause: impl Display) -> Error {
    let message = format!("the reply has an unexpected shape: {cause}");
    let path = if place.is_empty() { "." } else { place };
    Error::new(ErrorKind::Decode, message).with(|error| error.json_path = Some(path.to_owned()))
}
