//! The checked model: all that an emitter may know of a spec.
//!
//! The checker has resolved every default, name and reference, so emitters cannot fail. Things
//! refer to each other by their names in the spec, and keep the spec's order.

mod credential;
mod graph;
mod ident;
mod limits;
mod operation;
mod sending;
mod socket;
mod types;

use std::collections::HashSet;

use heck::ToSnakeCase;
use indexmap::IndexMap;
use itd_limiter::Limits;

pub(crate) use self::credential::{ClientAuth, Credential, CredentialKind, TokenService};
pub(crate) use self::graph::{Boxing, innermost};
use self::graph::{parts, reachable};
pub(crate) use self::ident::{Ident, Namespace};
pub(crate) use self::limits::{BucketNote, CeilingNote, key_name, never_checked, other_refusals};
pub(crate) use self::operation::{
    Assumed, Assumption, Auth, Body, Method, Names, Operation, Pagination, Param, Position,
    Replies, Response, Retry, Scheme, Step,
};
pub(crate) use self::sending::{Generate, Generator, Style};
pub(crate) use self::socket::Socket;
pub(crate) use self::types::{
    EnumValue, Field, IdKind, Model, OnUnreadable, Place, Shape, Type, Variant,
};

/// The word that a spec has for a variant with no data: its name in snake case.
pub(crate) fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_snake_case()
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
    /// Sent with every request. All header names of the model are valid, and constant ones are in
    /// lower case.
    pub headers: Vec<(String, String)>,
    pub credentials: Vec<Credential>,
    /// What a raw request carries.
    pub default_auth: Vec<Auth>,
    pub errors: Errors,
    /// It has at least one host, the bucket `default`, and a route for each operation.
    pub limits: Limits,
    /// Those of its routes that the spec lists as such.
    pub routes: Vec<itd_limiter::Route>,
    pub proxy_max_wait: Option<std::time::Duration>,
    /// One for each of the buckets, and one for each of the ceilings.
    pub bucket_notes: Vec<BucketNote>,
    pub ceiling_notes: Vec<CeilingNote>,
    pub scopes: Vec<Scope>,
    pub operations: Vec<Operation>,
    pub models: IndexMap<String, Model>,
}

impl Api {
    /// `acme-api`.
    pub(crate) fn package_name(&self) -> String {
        format!("{}-api", self.name.to_snake_case().replace('_', "-"))
    }

    /// The names of the models that some request carries.
    pub(crate) fn sent_models(&self) -> HashSet<&str> {
        let params = self.operations.iter().flat_map(|operation| &operation.params);
        reachable(self, params.map(|param| &param.field.ty))
    }

    /// The names of the models that some reply holds.
    pub(crate) fn received_models(&self) -> HashSet<&str> {
        let mut replies = Vec::new();
        let mut besides = Vec::new();
        for operation in &self.operations {
            besides.extend(operation.replies.error.clone().map(Type::Model));
            replies.extend(&operation.replies.not_ready);
            match &operation.response {
                Response::Ignored | Response::Text | Response::Bytes => {}
                Response::Value { ty, .. } | Response::Events(ty) => replies.push(ty),
                Response::Page { item, beside, .. } => {
                    replies.push(item);
                    besides.extend(beside.clone().map(Type::Model));
                }
            }
        }
        reachable(self, replies.into_iter().chain(&besides))
    }

    /// The models that are only ever the whole reply to a read. Their lists are what was asked for.
    pub(crate) fn answer_models(&self) -> HashSet<&str> {
        let mut answers = HashSet::new();
        let mut others: Vec<&Type> = self.models.values().flat_map(|it| parts(&it.shape)).collect();
        for operation in &self.operations {
            match &operation.response {
                Response::Value { ty: Type::Model(name), .. } if operation.retry == Retry::Safe => {
                    answers.insert(name.as_str());
                }
                Response::Value { ty, .. } | Response::Page { item: ty, .. } => others.push(ty),
                _ => {}
            }
        }
        for ty in others {
            if let Type::Model(name) = innermost(ty) {
                answers.remove(name.as_str());
            }
        }
        answers
    }

    /// Whether any model holds a `decimal`.
    pub(crate) fn has_decimals(&self) -> bool {
        let mut types = self.models.values().flat_map(|model| parts(&model.shape));
        types.any(|ty| *innermost(ty) == Type::Decimal)
    }

    /// The shape of `ty`, if it is a model.
    pub(crate) fn shape(&self, ty: &Type) -> Option<&Shape> {
        match ty {
            Type::Model(name) => Some(&self.models[name].shape),
            _ => None,
        }
    }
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
    pub refusal_code: Option<String>,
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
