//! The one-line form of a field: `TYPE [?] [| null] [= DEFAULT] [-- DOC]`.
//!
//! It has no bracket or comma, so it needs no quotes in a YAML flow mapping.

use serde_json::{Value as Json, json};

use super::shape::{Shape, mismatch};
use super::yaml::{Node, Value};
use crate::diagnostics::Report;
use crate::model::Type;

const MAX_DEPTH: usize = 8;
const HINT: &str = "a type looks like `string`, `Post?`, `list<Post>`, `map<UserId => integer>`, \
    `string | null` or `boolean = false`, and ` -- ` starts its documentation";

pub(crate) const BUILT_IN: [(&str, Type); 11] = [
    ("string", Type::String),
    ("secret", Type::Secret),
    ("integer", Type::Integer),
    ("unsigned", Type::Unsigned),
    ("number", Type::Number),
    ("decimal", Type::Decimal),
    ("boolean", Type::Boolean),
    ("timestamp", Type::Timestamp),
    ("cursor", Type::Cursor),
    ("file", Type::File),
    ("json", Type::Json),
];

/// Its models may not exist, and its default may not suit it.
#[derive(Clone)]
pub(crate) struct Notation {
    pub(crate) ty: Type,
    pub(crate) optional: bool,
    pub(crate) nullable: bool,
    pub(crate) default: Option<String>,
    pub(crate) doc: String,
}

impl Notation {
    pub(crate) fn bare(ty: Type) -> Self {
        Self { ty, optional: false, nullable: false, default: None, doc: String::new() }
    }

    /// Whether it is a type with no `?`, `| null` or default.
    pub(crate) fn is_bare(&self) -> bool {
        !self.optional && !self.nullable && self.default.is_none()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (text, doc) = text.split_once(" -- ").unwrap_or((text, ""));
        let mut rest = Rest(text);
        let ty = rest.ty(0)?;
        let optional = rest.eat("?");
        let nullable = rest.eat("|");
        if nullable {
            rest.expect("null")?;
        }
        let default = rest.eat("=").then(|| std::mem::take(&mut rest.0).trim().to_owned());
        match rest.0.trim() {
            "" => Ok(Self { ty, optional, nullable, default, doc: doc.trim().to_owned() }),
            extra => Err(format!("unexpected `{extra}`")),
        }
    }
}

struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).inspect(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}`")) }
    }

    fn ty(&mut self, depth: usize) -> Result<Type, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested past the limit of {MAX_DEPTH} levels"));
        }
        let text = self.0.trim_start();
        let name;
        (name, self.0) = text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()));
        if !matches!(name, "list" | "map") {
            return match BUILT_IN.into_iter().find(|(known, _)| *known == name) {
                Some((_, ty)) => Ok(ty),
                None if name.is_empty() => Err("expected a name".to_owned()),
                None => Ok(Type::Model(name.to_owned())),
            };
        }
        self.expect("<")?;
        let first = Box::new(self.ty(depth + 1)?);
        let ty = match name {
            "list" => Type::List(first),
            _ if self.eat("=>") => Type::Map(first, Box::new(self.ty(depth + 1)?)),
            _ => Type::Map(Box::new(Type::String), first),
        };
        self.expect(">").map(|()| ty)
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

impl Shape for Notation {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let Value::Text(text) = &node.value else {
            return mismatch(node, "a type", HINT, report);
        };
        Self::parse(text)
            .map_err(|fault| report.error(node.at, format!("bad type: {fault}"), HINT))
            .ok()
    }

    fn schema() -> Json {
        json!({ "type": "string", "examples": BUILT_IN.map(|(name, _)| name) })
    }
}
