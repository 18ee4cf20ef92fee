//! The spec that an import is about to write.

use indexmap::IndexMap;

use super::document::Node;
use super::notes::Note;
use crate::model::{Style, Type};

pub(super) struct Draft<'a> {
    pub name: String,
    pub doc: String,
    pub hosts: IndexMap<String, Node>,
    pub credentials: IndexMap<String, Node>,
    /// The top-level keys that our own export carries, such as `buckets`.
    pub settings: IndexMap<&'static str, Node>,
    pub operations: Vec<Operation<'a>>,
    /// How many of the document's operations were to be imported. A path that cannot be read counts
    /// as one.
    pub picked: usize,
    pub models: IndexMap<String, Model<'a>>,
    /// Those that belong to no operation or model that is still here.
    pub notes: Vec<Note<'a>>,
}

#[derive(Clone)]
pub(super) struct Operation<'a> {
    pub source: &'a Node,
    pub id: String,
    /// Whether it is a second use of an operation of the document, such as its stream.
    pub is_twin: bool,
    pub doc: String,
    pub tags: Vec<String>,
    pub method: String,
    pub path: String,
    pub host: Option<String>,
    pub bucket: Option<String>,
    /// `None` where the document says nothing, so that the user's default holds.
    pub auth: Option<Vec<String>>,
    pub shares_route_with: Option<String>,
    pub aliases: Vec<String>,
    pub params: Vec<Field>,
    pub query: Vec<Field>,
    pub headers: Vec<Field>,
    pub body: Body,
    pub body_overrides: Vec<Field>,
    pub content_type: Option<String>,
    pub response: Response,
    pub error: Option<String>,
    pub not_ready: Option<Type>,
    /// Keys that name no model, as the spec writes them. It is still a call without them.
    pub settings: Vec<(&'static str, Node)>,
    pub notes: Vec<Note<'a>>,
}

#[derive(Clone)]
pub(super) enum Body {
    None,
    Json(Vec<Field>),
    WholeJson { ty: Type, optional: bool, nullable: bool },
    Form(Vec<Field>),
    WholeForm(Type),
    Multipart(Vec<Field>),
    Bytes,
    Text,
}

#[derive(Clone)]
pub(super) enum Response {
    None,
    Bytes,
    Text,
    Json {
        ty: Type,
        optional: bool,
    },
    /// A list at one of several places.
    Page {
        ty: Type,
        at: Node,
        or_empty: bool,
    },
    Events(Type),
    Socket(Type),
}

#[derive(Clone)]
pub(super) struct Field {
    pub wire: String,
    /// Its name in Rust, if the one on the wire will not do.
    pub name: Option<String>,
    pub doc: String,
    pub ty: Type,
    pub optional: bool,
    pub nullable: bool,
    pub read_only: bool,
    /// The one value that it can have.
    pub constant: Option<Node>,
    pub style: Style,
    pub generate: Option<Node>,
}

pub(super) struct Model<'a> {
    pub source: &'a Node,
    pub doc: String,
    pub shape: Shape,
    pub notes: Vec<Note<'a>>,
}

pub(super) enum Shape {
    Object { fields: Vec<Field>, keep_unknown: bool },
    Enum(Vec<EnumValue>),
    Union(Vec<Variant>),
}

pub(super) struct EnumValue {
    pub name: String,
    pub value: Node,
    pub doc: String,
}

pub(super) struct Variant {
    pub name: String,
    pub ty: Type,
    pub when: Vec<(String, Node)>,
}

impl Field {
    /// A required one.
    pub(super) fn new(wire: &str, ty: Type) -> Self {
        Self {
            wire: wire.to_owned(),
            name: None,
            doc: String::new(),
            ty,
            optional: false,
            nullable: false,
            read_only: false,
            constant: None,
            style: Style::Repeat,
            generate: None,
        }
    }
}

impl Body {
    pub(super) fn fields(&mut self) -> &mut [Field] {
        match self {
            Self::Json(fields) | Self::Form(fields) | Self::Multipart(fields) => fields,
            _ => &mut [],
        }
    }
}

impl Operation<'_> {
    pub(super) fn set(&mut self, key: &'static str, value: Node) {
        self.settings.retain(|(known, _)| *known != key);
        self.settings.push((key, value));
    }

    pub(super) fn fields(&mut self) -> impl Iterator<Item = &mut Field> {
        let outside = self.params.iter_mut().chain(&mut self.query).chain(&mut self.headers);
        outside.chain(self.body.fields())
    }

    /// The types of all that it sends and receives, but for its error.
    pub(super) fn types(&mut self) -> Vec<&mut Type> {
        let outside = self.params.iter_mut().chain(&mut self.query).chain(&mut self.headers);
        let mut types: Vec<_> = outside.map(|field| &mut field.ty).collect();
        types.extend(&mut self.not_ready);
        match &mut self.body {
            Body::WholeJson { ty, .. } | Body::WholeForm(ty) => types.push(ty),
            body => types.extend(body.fields().iter_mut().map(|field| &mut field.ty)),
        }
        match &mut self.response {
            Response::Json { ty, .. }
            | Response::Page { ty, .. }
            | Response::Events(ty)
            | Response::Socket(ty) => types.push(ty),
            Response::None | Response::Bytes | Response::Text => {}
        }
        types
    }
}

impl Shape {
    pub(super) fn types(&mut self) -> Vec<&mut Type> {
        match self {
            Self::Object { fields, .. } => fields.iter_mut().map(|field| &mut field.ty).collect(),
            Self::Union(variants) => variants.iter_mut().map(|variant| &mut variant.ty).collect(),
            Self::Enum(_) => Vec::new(),
        }
    }
}
