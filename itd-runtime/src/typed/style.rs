//! From a value of any shape to the names and texts of a query or a form.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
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
        value: &RawValue,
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

    pub(super) fn pairs(self, name: &str, value: &RawValue) -> Result<Vec<Pair>, Error> {
        let mut pairs = Vec::new();
        self.write(name, value, &mut pairs)?;
        Ok(pairs)
    }

    fn write(self, name: &str, value: &RawValue, pairs: &mut Vec<Pair>) -> Result<(), Error> {
        let is_joined = matches!(self, Self::Comma | Self::Space | Self::Pipe);
        match Parts::of(value) {
            Parts::Entries(entries) if self == Self::Flat => {
                for (key, value) in entries {
                    Self::Repeat.write(&key, value, pairs)?;
                }
            }
            _ if name.is_empty() => return Err(Error::invalid("a value of a form has no name")),
            _ if self == Self::Json => pairs.push((name.to_owned(), vec![value.get().to_owned()])),
            Parts::Scalar => pairs.push((name.to_owned(), vec![text(value)])),
            Parts::Items(items) if is_joined => {
                self.write_joined(name, items.into_iter().map(text).collect(), pairs)?;
            }
            Parts::Entries(entries) if is_joined => {
                let texts = entries.into_iter().flat_map(|(key, value)| [key, text(value)]);
                self.write_joined(name, texts.collect(), pairs)?;
            }
            Parts::Items(items) => self.write_items(name, &items, pairs)?,
            Parts::Entries(entries) => {
                for (key, value) in entries {
                    Self::Brackets.write(&bracketed(name, &key)?, value, pairs)?;
                }
            }
        }
        Ok(())
    }

    fn write_items(
        self,
        name: &str,
        items: &[&RawValue],
        pairs: &mut Vec<Pair>,
    ) -> Result<(), Error> {
        let is_deep = items.iter().any(|item| is_compound(item));
        for (index, item) in items.iter().enumerate() {
            match self {
                Self::Flat => self.write(name, item, pairs)?,
                _ if is_deep => Self::Brackets.write(&format!("{name}[{index}]"), item, pairs)?,
                Self::Brackets => self.write(&format!("{name}[]"), item, pairs)?,
                _ => self.write(name, item, pairs)?,
            }
        }
        Ok(())
    }

    fn write_joined(
        self,
        name: &str,
        texts: Vec<String>,
        pairs: &mut Vec<Pair>,
    ) -> Result<(), Error> {
        let separator = self.separator();
        if self != Self::Comma && texts.iter().any(|text| text.contains(separator)) {
            return Err(Error::invalid(format!("an item of {name} cannot have {separator:?}")));
        }
        if !texts.is_empty() {
            pairs.push((name.to_owned(), texts));
        }
        Ok(())
    }
}

/// One level of a value. The rest stays text, so that no number is rounded.
enum Parts<'a> {
    Scalar,
    Items(Vec<&'a RawValue>),
    Entries(BTreeMap<String, &'a RawValue>),
}

impl<'a> Parts<'a> {
    fn of(value: &'a RawValue) -> Self {
        let json = value.get();
        match json.chars().next() {
            Some('[') => serde_json::from_str(json).map_or(Self::Scalar, Self::Items),
            Some('{') => serde_json::from_str(json).map_or(Self::Scalar, Self::Entries),
            _ => Self::Scalar,
        }
    }
}

/// `name[key]`. No escape hides a bracket from the server, which would read another shape.
fn bracketed(name: &str, key: &str) -> Result<String, Error> {
    if key.is_empty() || key.contains(['[', ']']) {
        let message = format!("a key of {name} cannot be empty or have a square bracket");
        return Err(Error::invalid(message));
    }
    Ok(format!("{name}[{key}]"))
}

pub(super) fn is_compound(value: &RawValue) -> bool {
    value.get().starts_with(['[', '{'])
}

fn text(value: &RawValue) -> String {
    match value.get() {
        "null" => String::new(),
        json => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
    }
}
