//! Types, fields and named models.

use std::fmt;

use super::{Generate, Ident, Style, word};

/// The keys that lead to a value in a JSON document; none for the document itself. No key holds
/// a dot.
pub(crate) type Place = Vec<String>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Type {
    String,
    /// A string that `Debug` hides.
    Secret,
    Integer,
    Number,
    Boolean,
    Timestamp,
    /// A string or a number, sent back as it came.
    Cursor,
    /// Only in a multipart body, or as a whole one.
    File,
    Json,
    List(Box<Type>),
    /// The key is a string, or a model that is a string id or a string enum.
    Map(Box<Type>, Box<Type>),
    /// By its name in the spec.
    Model(String),
}

/// As a spec writes it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(key, value) if **key == Self::String => write!(f, "map<{value}>"),
            Self::Map(key, value) => write!(f, "map<{key} => {value}>"),
            Self::Model(name) => f.write_str(name),
            built_in => f.write_str(&word(built_in)),
        }
    }
}

/// A key of an object, or a parameter.
///
/// | optional | nullable | Rust type | sent without a value as |
/// |---|---|---|---|
/// | no | no | `T` | |
/// | yes | no | `Option<T>` | nothing |
/// | no | yes | `Option<T>` | `null` |
/// | yes | yes | `Patch<T>` | nothing or `null` |
///
/// With a default it is a `T`, and is always sent.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Field {
    pub wire: String,
    pub ident: Ident,
    pub doc: String,
    pub ty: Type,
    pub optional: bool,
    pub nullable: bool,
    /// A string, integer, number, boolean or enum value of the field's type, or an empty list or
    /// map. A field that has one is neither optional nor nullable.
    pub default: Option<serde_json::Value>,
    /// Where else a reply may hold the value, best first. No place is empty.
    pub also: Vec<Place>,
    pub max_items: Option<u32>,
    pub mime: Vec<String>,
    /// Only in a query or a form is it not the default.
    pub style: Style,
    /// Only on an optional key of a JSON body.
    pub generate: Option<Generate>,
}

impl Field {
    /// Whether the caller must give a value.
    pub(crate) fn is_required(&self) -> bool {
        !self.optional && !self.nullable && self.default.is_none()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Model {
    /// [`Namespace::Model`](super::Namespace::Model).
    pub ident: Ident,
    pub doc: String,
    pub shape: Shape,
}

/// Every model has a finite value: no cycle runs through required fields alone, and none through
/// union variants alone.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shape {
    /// `accepts` names other ids, each once, that convert into this one. An integer id accepts
    /// only integer ids.
    Id { kind: IdKind, accepts: Vec<String> },
    /// At least one value; all are distinct, and all strings or all integers.
    Enum(Vec<EnumValue>),
    /// At least one variant; the first that fits wins.
    Union(Vec<Variant>),
    /// Identifiers are distinct and of [`Namespace::Field`](super::Namespace::Field).
    Struct { fields: Vec<Field>, keep_unknown: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdKind {
    String,
    Integer,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct EnumValue {
    /// [`Namespace::EnumValue`](super::Namespace::EnumValue).
    pub ident: Ident,
    pub doc: String,
    /// A string, or an integer that fits `i64`.
    pub wire: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Variant {
    /// [`Namespace::Variant`](super::Namespace::Variant).
    pub ident: Ident,
    pub doc: String,
    pub ty: Type,
    /// Keys that must hold these strings, integers or booleans for the variant to fit.
    pub when: Vec<(String, serde_json::Value)>,
}
