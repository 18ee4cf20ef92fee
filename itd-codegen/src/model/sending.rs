//! How a parameter is written, and what stands in for one that the caller leaves out.

use std::fmt;

use super::{Api, Body, Field, Operation, Param, Position, Shape, Type, word};

/// The twin of the runtime's `Style`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Style {
    #[default]
    Repeat,
    Comma,
    Space,
    Pipe,
    Brackets,
    Flat,
    Json,
}

/// The id that a field gets unless the caller gives one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Generate {
    pub value: Generator,
    /// A list of texts in the same body. The field is then a map from its items to ids.
    pub for_each: Option<String>,
}

/// Its [`word`] is its constructor in the runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generator {
    UuidV4,
    UuidV7,
}

impl fmt::Display for Generate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&word(self.value))?;
        self.for_each.iter().try_for_each(|list| write!(f, " for each of {list}"))
    }
}

impl Operation {
    /// Whether the method takes `param`, rather than a setter. An optional body is an argument
    /// too: documents call many optional that are not, and none should be forgotten.
    pub(crate) fn is_argument(&self, param: &Param) -> bool {
        param.field.is_required() || param.position == Position::Body && self.body == Body::Whole
    }

    pub(crate) fn body_fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.params.iter().filter(|it| it.position == Position::Body).map(|it| &it.field)
    }
}

impl Api {
    /// Whether `ty` is a scalar, a file or a list of either.
    pub(crate) fn is_flat(&self, ty: &Type) -> bool {
        let item = if let Type::List(item) = ty { item } else { ty };
        !matches!(item, Type::Json | Type::List(_) | Type::Map(..))
            && !matches!(self.shape(item), Some(Shape::Struct { .. } | Shape::Union(_)))
    }
}
