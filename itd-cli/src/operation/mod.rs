//! Operations by name: from an id and JSON arguments to a typed call.

mod arguments;
mod content;
mod download;
mod ids;
mod job;

use itd_api::{Error, Operation, Paged, Request, Subscribe};
use serde::Serialize;

pub(crate) use self::arguments::{argument, expectation};
pub(crate) use self::content::{Content, upload_for_chat};
pub(crate) use self::download::Received;
pub(crate) use self::job::{Answer, ItemForm, Job, OpenList, Start};
use crate::failure::invalid;
use crate::generated::{self, Help, Visitor};

/// Whether an operation answers once, a page at a time or with events.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Single,
    Paged,
    Stream,
}

pub(crate) fn find(id: &str) -> Result<Operation, Error> {
    Operation::from_id(id).ok_or_else(|| {
        let ids = Operation::ALL.iter().map(|operation| operation.id());
        let hint = suggest(id, ids).unwrap_or_else(|| "`itd ops` lists them".to_owned());
        invalid(format!("there is no operation {}; {hint}", quote(id)))
    })
}

pub(crate) fn help(operation: Operation) -> &'static Help {
    generated::help(operation).expect("help is generated from the same spec as the operations")
}

pub(crate) fn shape(operation: Operation) -> Shape {
    struct Probe;

    impl Visitor for Probe {
        type Output = Shape;

        fn call<R: Request>(self) -> Shape {
            Shape::Single
        }

        fn paged<R: Paged>(self) -> Shape {
            Shape::Paged
        }

        fn stream<R: Subscribe>(self) -> Shape {
            Shape::Stream
        }
    }

    dispatch(operation, Probe)
}

fn dispatch<V: Visitor>(operation: Operation, visitor: V) -> V::Output {
    generated::dispatch(operation, visitor)
        .expect("dispatch is generated from the same spec as the operations")
}

/// No name is longer, so more of a wrong one is neither compared nor repeated.
const MAX_NAME: usize = 64;

fn clip(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME)]
}

fn quote(name: &str) -> String {
    format!("\"{}{}\"", clip(name), if name.len() > MAX_NAME { "…" } else { "" })
}

/// Names the one of `names` that `wrong` is most like, if any is close.
fn suggest<'a>(wrong: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let wrong = clip(wrong).to_lowercase();
    let likeness =
        |name: &str| strsim::normalized_damerau_levenshtein(&wrong, &name.to_lowercase());
    let (score, name) =
        names.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.6).then(|| format!("did you mean \"{name}\"?"))
}
