//! Reading replies tolerantly.
//!
//! A *place* is a chain of keys joined by dots; the empty one is the document itself.

mod assume;
mod fields;
mod link;
mod page;
mod places;
mod respell;
mod union;

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::assume::{Assumption, Sent};
pub use self::fields::{Numbers, Whole, or_default, or_true, yes};
pub use self::page::PageLayout;
pub use self::places::Places;
pub use self::respell::Respell;
pub use self::union::{Union, tagged};
use crate::json::{self, Misfit};
use crate::{Error, ErrorKind, Reply};

/// A key of an object, copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// What is left of `place` below `parent`, if it is there at all.
fn below<'a>(place: &'a str, parent: &str) -> Option<&'a str> {
    match place.strip_prefix(parent)? {
        "" => Some(""),
        rest => rest.strip_prefix('.'),
    }
}

fn join(parent: &str, place: &str) -> String {
    let dot = if parent.is_empty() || place.is_empty() { "" } else { "." };
    [parent, dot, place].concat()
}

/// Reads a part of `reply` that stands at `path`.
fn read_at<T: DeserializeOwned>(reply: &Reply, path: &str, part: &str) -> Result<T, Error> {
    json::read(part, PhantomData).map_err(|error| misfit(reply, path, &error))
}

/// The error for a part of `reply` that stands at `path`.
fn misfit(reply: &Reply, path: &str, error: &Misfit) -> Error {
    mismatch(reply, &error.path_below(path), error.reason())
}

/// The text of an object or a buffered value, which always have one.
fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn mismatch(reply: &Reply, place: &str, cause: impl Display) -> Error {
    let error =
        Error::new(ErrorKind::Decode, format!("the reply has an unexpected shape: {cause}"));
    let path = if place.is_empty() { "." } else { place };
    reply.annotate(error.with(|error| error.json_path = Some(path.to_owned())))
}

/// Implements the visitor's methods for strings, numbers and booleans, all with one result.
macro_rules! ignore_scalars {
    ($result:expr) => {
        ignore_scalars!($result; visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);
    };
    ($result:expr; $($method:ident $type:ty),*) => {$(
        fn $method<E>(self, _: $type) -> Result<Self::Value, E> {
            Ok($result)
        }
    )*};
}
use ignore_scalars;
