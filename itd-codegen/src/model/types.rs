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
    /// An integer from 0 to `u64::MAX`.
    Unsigned,
    Number,
    /// A number that keeps all its digits.
    Decimal,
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
    /// Only in a model, and only if the spec says.
    pub on_unreadable: Option<OnUnreadable>,
    /// Whether requests leave it out. Only in a model, and only if it is optional.
    pub read_only: bool,
    pub max_items: Option<u32>,
    pub mime: Vec<String>,
    /// Only in a query or a form is it not the default.
    pub style: Style,
    /// Only on an optional key of a JSON body.
    pub generate: Option<Generate>,
}

/// What becomes of a field's value in a reply, or of an element of it, that does not fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnUnreadable {
    /// The model cannot be read.
    Fail,
    /// It is left out, and the model names the field. Never for a required field.
    Drop,
    /// The model keeps the element's JSON. Only for a list that is no `Patch`.
    SetAside,
}

impl Field {
    /// Whether absent and `null` differ.
    pub(crate) fn is_patch(&self) -> bool {
        self.optional && self.nullable
    }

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
