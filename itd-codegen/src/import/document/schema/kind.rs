//! The kinds of JSON value.

use crate::import::document::Node;

/// In the order in which a union tries them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Boolean,
    Integer,
    Number,
    String,
    List,
    Object,
}

impl Kind {
    /// Documents written by hand borrow words from other languages.
    pub(super) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "boolean" | "bool" => Self::Boolean,
            "integer" | "int" | "long" => Self::Integer,
            "number" | "float" | "double" => Self::Number,
            "string" => Self::String,
            "array" => Self::List,
            "object" => Self::Object,
            _ => return None,
        })
    }

    pub(super) fn of(value: &Node) -> Option<Self> {
        Some(match value {
            Node::Null => return None,
            Node::Boolean(_) => Self::Boolean,
            Node::Integer(_) => Self::Integer,
            Node::Number(_) => Self::Number,
            Node::Text(_) => Self::String,
            Node::List(_) => Self::List,
            Node::Map(_) => Self::Object,
        })
    }

    /// `value` as a string, an integer or a boolean, whichever this is, however it was quoted.
    pub(crate) fn cast(self, value: &Node) -> Option<Node> {
        let text = value.spelled()?;
        match self {
            Self::String => Some(Node::Text(text)),
            Self::Integer => text.parse().ok().map(Node::Integer),
            Self::Boolean => text.parse().ok().map(Node::Boolean),
            Self::Number | Self::List | Self::Object => None,
        }
    }
}
