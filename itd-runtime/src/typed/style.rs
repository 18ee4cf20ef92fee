//! From a value of any shape to the names and texts of a query or a form.

use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use crate::Error;

/// How a list or an object is written where there are only names and texts.
///
/// In every style but `Json`, null is an empty text, and an empty list or object writes nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// `a=1&a=2` for a list of scalars, and `Brackets` for anything deeper.
    Repeat,
    /// `a=1,2`. An object is a list of its keys and values in turn.
    Comma,
    /// Like `Comma`, with spaces.
    Space,
    /// Like `Comma`, with `|`.
    Pipe,
    /// `a[]=1&a[]=2` for a list of scalars, `a[b]=1` for an object, `a[0][b]=1` for a list of them.
    Brackets,
    /// Each key of an object is a name of its own: `b=1`.
    Flat,
    /// `a={"b":1}`.
    Json,
}

/// A name, and the texts that are joined into its value.
type Pair = (String, Vec<String>);

impl Style {
    /// The value as it stands in a query or a URL-encoded body.
    pub(super) fn url_encode(
        self,
        name: &str,
        value: &Value,
        to: &mut String,
    ) -> Result<(), Error> {
        let escape = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        // A bare comma lets a server tell it from one inside an item.
        let separator = match self {
            Self::Space => "%20",
            Self::Pipe => "%7C",
            _ => ",",
        };
        for (name, texts) in self.pairs(name, value)? {
            let texts: Vec<_> = texts.iter().map(|text| escape(text)).collect();
            let and = if to.is_empty() { "" } else { "&" };
            to.extend([and, &escape(&name), "=", &texts.join(separator)]);
        }
        Ok(())
    }

    pub(super) fn separator(self) -> &'static str {
        match self {
            Self::Space => " ",
            Self::Pipe => "|",
            _ => ",",
        }
    }

    pub(super) fn pairs(self, name: &str, value: &Value) -> Result<Vec<Pair>, Error> {
        let mut pairs = Vec::new();
        self.write(name, value, &mut pairs)?;
        Ok(pairs)
    }

    fn write(self, name: &str, value: &Value, pairs: &mut Vec<Pair>) -> Result<(), Error> {
        let texts = match (self, value) {
            (Self::Flat, Value::Object(entries)) => {
                let write = |(key, value): (&String, _)| Self::Repeat.write(key, value, pairs);
                return entries.iter().try_for_each(write);
            }
            _ if name.is_empty() => return Err(Error::invalid("a value of a form has no name")),
            (Self::Json, _) => vec![value.to_string()],
            (Self::Comma | Self::Space | Self::Pipe, Value::Array(items)) => {
                items.iter().map(text).collect()
            }
            (Self::Comma | Self::Space | Self::Pipe, Value::Object(entries)) => {
                entries.iter().flat_map(|(key, value)| [key.clone(), text(value)]).collect()
            }
            (_, Value::Array(items)) => {
                let is_deep = items.iter().any(is_compound);
                return items.iter().enumerate().try_for_each(|(index, item)| match self {
                    Self::Flat => self.write(name, item, pairs),
                    _ if is_deep => Self::Brackets.write(&format!("{name}[{index}]"), item, pairs),
                    Self::Brackets => self.write(&format!("{name}[]"), item, pairs),
                    _ => self.write(name, item, pairs),
                });
            }
            (_, Value::Object(entries)) => {
                return entries.iter().try_for_each(|(key, value)| {
                    // No escape hides a bracket from the server, which would read another shape.
                    if key.is_empty() || key.contains(['[', ']']) {
                        let rule = "cannot be empty or have a square bracket";
                        return Err(Error::invalid(format!("a key of {name} {rule}")));
                    }
                    Self::Brackets.write(&format!("{name}[{key}]"), value, pairs)
                });
            }
            _ => vec![text(value)],
        };
        if matches!(self, Self::Space | Self::Pipe)
            && is_compound(value)
            && texts.iter().any(|text| text.contains(self.separator()))
        {
            let separator = self.separator();
            return Err(Error::invalid(format!("an item of {name} cannot have {separator:?}")));
        }
        pairs.extend((!texts.is_empty()).then(|| (name.to_owned(), texts)));
        Ok(())
    }
}

pub(super) fn is_compound(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
