//! The checked model: all that an emitter may know of a spec.
//!
//! The checker has resolved every default, name and reference, so emitters cannot fail. Things
//! refer to each other by their names in the spec, and keep the spec's order.

mod graph;
mod ident;
mod operation;
mod types;

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;

use self::graph::reachable;
pub(crate) use self::graph::{Cycles, innermost};
pub(crate) use self::ident::{Ident, Namespace};
pub(crate) use self::operation::{
    ASSUMED, Assumption, Auth, Body, Method, Names, Operation, Pagination, Param, Position,
    Response, Retry, Scheme, Step,
};
pub(crate) use self::types::{EnumValue, Field, IdKind, Model, Place, Shape, Type, Variant};

/// The bucket of an operation that names no other. Every model has it.
pub(crate) const DEFAULT_BUCKET: &str = "default";

/// The word that a spec has for a variant with no data: its name in lower case.
pub(crate) fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// One API.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Api {
    /// `acme`, for the crate `acme-api`.
    pub name: String,
    /// `AcmeClient`.
    pub client: Ident,
    /// Empty if there is none, like every `doc` of the model.
    pub doc: String,
    /// At least one; the first is the default.
    pub hosts: Vec<Host>,
    /// Sent with every request. All header names of the model are valid, and constant ones are in
    /// lower case.
    pub headers: Vec<(String, String)>,
    pub credentials: Vec<Credential>,
    /// What a raw request carries.
    pub default_auth: Vec<Auth>,
    pub errors: Errors,
    pub rate_limit: RateLimit,
    pub buckets: Vec<Bucket>,
    pub ceilings: Vec<Ceiling>,
    pub scopes: Vec<Scope>,
    pub operations: Vec<Operation>,
    pub models: IndexMap<String, Model>,
}

impl Api {
    /// The names of the models that some request carries.
    pub(crate) fn sent_models(&self) -> HashSet<&str> {
        let params = self.operations.iter().flat_map(|operation| &operation.params);
        reachable(self, params.map(|param| &param.field.ty))
    }

    /// The names of the models that some reply holds.
    pub(crate) fn received_models(&self) -> HashSet<&str> {
        let (mut replies, mut besides) = (Vec::new(), Vec::new());
        for operation in &self.operations {
            match &operation.response {
                Response::Ignored => {}
                Response::Value { ty, .. } | Response::Events(ty) => replies.push(ty),
                Response::Page { item, beside, .. } => {
                    replies.push(item);
                    besides.extend(beside.clone().map(Type::Model));
                }
            }
        }
        reachable(self, replies.into_iter().chain(&besides))
    }

    /// The models that have the field [`ASSUMED`].
    pub(crate) fn assuming_models(&self) -> HashSet<&str> {
        let assuming = self.operations.iter().filter(|it| !it.assumptions.is_empty());
        let names = assuming.filter_map(|operation| match &operation.response {
            Response::Value { ty: Type::Model(name), .. } => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// The ceilings that name `operation`, or the operation that it is an alias of.
    pub(crate) fn ceilings_naming(&self, operation: &Operation) -> impl Iterator<Item = &Ceiling> {
        let names = |id: &String| *id == operation.id || Some(id) == operation.alias_of.as_ref();
        self.ceilings.iter().filter(move |ceiling| ceiling.operations.iter().any(names))
    }

    /// The shape of `ty`, if it is a model.
    pub(crate) fn shape(&self, ty: &Type) -> Option<&Shape> {
        match ty {
            Type::Model(name) => Some(&self.models[name].shape),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Host {
    pub name: String,
    pub url: String,
    pub limit_headers: bool,
}

/// A secret that travels in a header.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Credential {
    pub name: String,
    /// Its setter on the client's builder, or its argument of a scope: [`Namespace::Builder`].
    pub ident: Ident,
    pub header: String,
    /// What stands before the secret, such as `Bearer ` with its space.
    pub prefix: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RateLimit {
    pub window: Duration,
    pub limit_header: Option<String>,
    pub remaining_header: Option<String>,
    pub reset_header: Option<(String, ResetUnit)>,
    /// `None` leaves the runtime's own, here and below.
    pub retry_delays: Option<Vec<Duration>>,
    /// A variant of the runtime's `Pacing`, in lower case.
    pub pacing: Option<String>,
    /// A variant of the runtime's `Counting`, in lower case.
    pub counting: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResetUnit {
    Seconds,
    Epoch,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bucket {
    pub name: String,
    /// [`Namespace::Variant`].
    pub variant: Ident,
    pub doc: String,
    pub limit: u32,
    /// `None` for the API's window.
    pub window: Option<Duration>,
    pub concurrency: Option<u32>,
    /// What the server counts separately; the API-wide setting is already applied.
    pub per: Vec<KeyPart>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum KeyPart {
    Credential(String),
    /// A path parameter, by wire name.
    Param(String),
}

/// A limit that no header shows.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ceiling {
    pub name: String,
    pub doc: String,
    pub scope: CeilingScope,
    /// Requests and the window they fit in; at least one.
    pub rates: Vec<(u32, Duration)>,
    /// A host whose every request it covers.
    pub host: Option<String>,
    /// The ids of the other operations it covers. Their aliases are covered without being listed.
    pub operations: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CeilingScope {
    Address,
    Account,
}

/// A handle that binds path parameters and credentials for the operations under it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Scope {
    pub name: String,
    pub doc: String,
    /// Every operation of the scope has these very fields among its path parameters.
    pub params: Vec<Field>,
    /// Their identifiers differ from those of `params`.
    pub credentials: Vec<String>,
}

/// Where error replies hold their parts. What the spec leaves out keeps the runtime's default.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Errors {
    /// By the part's key in the spec, which is also its setter in the runtime. No place is empty.
    pub places: Vec<(&'static str, Vec<Place>)>,
    pub cases: Option<Vec<ErrorCase>>,
}

/// An error that is known by the text at one place. It has a code, a message or both.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ErrorCase {
    pub at: Place,
    pub is: String,
    pub code: Option<String>,
    /// Its braces pair up, each pair around a place.
    pub message: Option<String>,
}
