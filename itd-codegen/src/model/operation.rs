//! Operations: what is sent, and where the answer is.

use std::fmt;
use std::time::Duration;

use itd_limiter::{Cost, Route};

use super::{Field, Ident, Namespace, Place, Type};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Operation {
    pub id: String,
    pub names: Names,
    pub doc: String,
    /// The operation that this one is a full copy of, never itself an alias.
    pub alias_of: Option<String>,
    pub tags: Vec<String>,
    /// The operation that has the same route and bucket, and shares them with no other.
    pub shares_route_with: Option<String>,
    /// The reason, which `doc` ends with too.
    pub deprecated: Option<String>,
    pub scope: Option<String>,
    pub method: Method,
    /// With `{name}` for each path parameter.
    pub path: String,
    pub host: String,
    pub bucket: String,
    pub cost: Cost,
    /// The other buckets that a request takes from.
    pub also: Vec<(String, Cost)>,
    /// The one of the spec's `routes` that has given it its bucket.
    pub route: Option<Route>,
    /// What its buckets are counted per and its path lacks, each with the wire name of a parameter
    /// or of a field of the whole body.
    pub per: Vec<(String, String)>,
    pub auth: Vec<Auth>,
    pub retry: Retry,
    pub timeout: Option<Duration>,
    /// Only with [`Response::Events`], which are otherwise server-sent events.
    pub socket: Option<super::Socket>,
    /// With the `content_type`, if the spec has one.
    pub static_headers: Vec<(String, String)>,
    /// The header that gets a fresh UUID for each call.
    pub idempotency_key: Option<String>,
    /// In the order of the method's arguments, path parameters first. Identifiers are distinct and
    /// of [`Namespace::Param`].
    pub params: Vec<Param>,
    pub body: Body,
    /// The key in a [`Body::Object`] whose list is sent in parts, and the length of a part.
    pub split: Option<(String, u32)>,
    pub response: Response,
    pub replies: Replies,
    /// Only for a write whose response is a struct.
    pub assumptions: Vec<Assumption>,
    /// A key that may or may not wrap the reply. Places are relative to what it wraps.
    pub envelope: Option<String>,
}

/// The Rust names of an operation.
///
/// Within one resource, the `method`s of operations and of inner resources must all differ, and so
/// must `request`s and `module`s. `variant`s must differ across the API.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Names {
    /// The way from the client to the method: the scope, if any, then the parts of the id.
    pub resource: Vec<Step>,
    pub method: Ident,
    pub request: Ident,
    /// In the `Operation` enum.
    pub variant: Ident,
}

/// One resource on the way to an operation.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step {
    pub name: String,
    pub method: Ident,
    pub module: Ident,
}

impl Names {
    /// Fails if a part of the id makes no identifier.
    ///
    /// In the scope `session`, `state.get` is `session(..).state().get()` and `session.get` is
    /// `session(..).get()`.
    pub(crate) fn new(id: &str, scope: Option<&str>) -> Option<Self> {
        let mut parts: Vec<&str> = id.split('.').collect();
        let last = parts.pop()?;
        if let Some(scope) = scope.filter(|scope| parts.first() != Some(scope)) {
            parts.insert(0, scope);
        }
        let method = |depth, name| {
            Ident::new(name, if depth == 0 { Namespace::Client } else { Namespace::Resource })
        };
        let step = |(depth, &name): (usize, &_)| {
            let module = Ident::new(name, Namespace::Module)?;
            Some(Step { name: name.to_owned(), method: method(depth, name)?, module })
        };
        Some(Self {
            resource: parts.iter().enumerate().map(step).collect::<Option<_>>()?,
            method: method(parts.len(), last)?,
            request: Ident::new(last, Namespace::Request)?,
            variant: Ident::new(id, Namespace::Variant)?,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub(crate) const ALL: &[Self] =
        &[Self::Get, Self::Head, Self::Options, Self::Post, Self::Put, Self::Patch, Self::Delete];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// The class of an operation that states none.
    pub(crate) fn retry(self) -> Retry {
        match self {
            Self::Get | Self::Head | Self::Options => Retry::Safe,
            Self::Post | Self::Put | Self::Patch | Self::Delete => Retry::Unsafe,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    Safe,
    Idempotent,
    Unsafe,
}

/// A credential that a request carries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Auth {
    pub credential: String,
    pub required: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Param {
    pub position: Position,
    pub field: Field,
}

/// Where a parameter travels.
///
/// A scalar is a string, secret, integer, number, boolean, timestamp, cursor, id or enum. Only in
/// the query, a JSON body or a URL-encoded one can a parameter be nullable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// A required scalar, or a list of scalars.
    Path,
    /// Anything but a file.
    Query,
    /// A scalar, or a list of scalars.
    Header,
    /// As [`Body`] says.
    Body,
    /// In a JSON body, at the place that its wire name gives.
    Override,
    /// An optional cursor: the URL of a page, which replaces the path and the query.
    Link,
}

/// What becomes of the parameters at [`Position::Body`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Body {
    /// There are none, and no body is sent.
    None,
    /// They are the keys of a JSON object, which is `{}` if there are none.
    Object,
    /// There is one, named `body`: the whole JSON document.
    Whole,
    /// They are the parts of a form: a file, a list of files, or anything without one.
    Multipart,
    /// They are the fields of a URL-encoded form, which is empty if there are none.
    Form,
    /// There is one, required and named `body`: an object whose keys are the fields of such a form.
    WholeForm,
    /// There is one, a required file named `file`.
    Bytes,
    /// There is one, a required string named `body`.
    Text,
}

impl Body {
    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Object | Self::Whole)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Response {
    /// Any body or none.
    Ignored,
    /// The body as a string.
    Text,
    /// The body as a download.
    Bytes,
    /// The value at the first of these places that the reply has. A reply that has none of them,
    /// or null there, gives `None` with `optional`, and an empty string, list or map with
    /// `or_empty`; at most one of the two is set.
    Value { ty: Type, at: Vec<Place>, optional: bool, or_empty: bool },
    /// One page of a list of `item`s. `beside` names a struct model that is read from the object
    /// that holds the list. With `or_empty`, a reply with no list is an empty page.
    Page {
        item: Type,
        at: Vec<Place>,
        or_empty: bool,
        beside: Option<String>,
        pagination: Box<Pagination>,
    },
    /// Events whose data is of this type.
    Events(Type),
}

/// What may come besides the [`Response`].
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Replies {
    pub follows_redirects: bool,
    /// Never for pages or events.
    pub not_modified: bool,
    /// The body of a 202 that is no success: a model, or `json`.
    pub not_ready: Option<Type>,
    /// Only for events.
    pub stream_end: Option<String>,
    /// The name of the model of an error's body.
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Pagination {
    pub scheme: Scheme,
    /// The wire name of an optional parameter with no default: a cursor for [`Scheme::Cursor`]
    /// and [`Scheme::Link`], otherwise an integer, which may have a default.
    pub param: String,
    /// Whether the operation or its body has that parameter by itself, and not just for paging.
    pub is_param_declared: bool,
    pub next: Vec<Place>,
    pub last_item: Vec<Place>,
    pub has_more: Vec<Place>,
    pub total: Vec<Place>,
    pub total_header: Option<String>,
    /// The wire names of the item's fields that together identify it; `$` is the item itself.
    pub unique_by: Vec<String>,
    /// Only with `unique_by`.
    pub moves_to_top: bool,
}

impl Pagination {
    pub(crate) fn is_by_link_header(&self) -> bool {
        self.scheme == Scheme::Link && self.next.is_empty()
    }
}

/// What the success of a write proves of a field, for a reply that lacks it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Assumption {
    /// The field's wire name.
    pub key: String,
    pub value: Assumed,
    /// The places at which a value makes it void; they include the field's other places.
    pub unless: Vec<Place>,
}

/// The value of an [`Assumption`].
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Assumed {
    Fixed(serde_json::Value),
    /// That of a parameter of the field's type, if it was given.
    Sent(Box<Field>),
}

/// As `diff` and the OpenAPI export show it.
impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Assumed::Fixed(json) => write!(f, "{} = {json}", self.key)?,
            Assumed::Sent(param) => write!(f, "{} = {{{}}}", self.key, param.wire)?,
        }
        self.unless.iter().try_for_each(|place| write!(f, " unless {}", place.join(".")))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Cursor,
    Page { first: i64 },
    Offset { first: i64 },
    Link,
}
