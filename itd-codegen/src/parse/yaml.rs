//! YAML text to a tree in which every node knows its place.
//!
//! serde_yaml stops at the first error and tells only that one's place. But it lends out keys and
//! most strings as slices of the text, so a single pass finds the place of everything.

use std::collections::HashMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::brackets;
use crate::diagnostics::{At, FileOffset, Report};

const MAX_DEPTH: usize = 32;
/// Bounds the tree once aliases are expanded: a node counts for its text and [`NODE_SIZE`].
const MAX_EXPANDED: usize = 64 << 20;
const NODE_SIZE: usize = 48;
/// Far above [`MAX_DEPTH`], because a bracket in text that is never closed may be counted too.
const MAX_OPEN_BRACKETS: usize = 256;

pub(super) type Node = At<Value>;

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    /// A fraction, or a number beyond `i64`. No key takes one.
    OtherNumber,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(At<String>, Node)>),
}

impl Value {
    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Boolean(_) => "a boolean",
            Self::Integer(_) | Self::OtherNumber => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }
}

/// Parses the file that begins at `start`.
pub(super) fn parse(text: &str, start: FileOffset, report: &mut Report) -> Option<Node> {
    if let Some((offset, message, hint)) = screen(text) {
        report.error(FileOffset { offset, ..start }, message, hint);
        return None;
    }
    let mut reader = Reader { text, start, report, cursor: 0, depth: 0, size: 0 };
    let error = match reader.deserialize(serde_yaml::Deserializer::from_str(text)) {
        Ok(node) => return Some(node),
        Err(error) => error,
    };
    let offset = error.location().map_or(reader.cursor, |location| location.index());
    let message = error.to_string();
    let hint = syntax_hint(text, offset, &message);
    report.error(FileOffset { offset, ..start }, format!("bad YAML: {message}"), hint);
    None
}

/// The likeliest cure for the YAML parser's `message` about the byte at `offset`.
fn syntax_hint(text: &str, offset: usize, message: &str) -> &'static str {
    // A stray character may only upset the line after its own.
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let mut nearby = before.rsplit('\n').take(2).chain(after.lines().take(1));
    if after.starts_with('\t') {
        "YAML does not allow a tab here; use spaces"
    } else if after.starts_with("```") {
        "remove the Markdown fence"
    } else if nearby.any(|line| line.contains('\u{a0}')) {
        "replace the no-break space (U+00A0) on this line or the one before with a plain space"
    } else if message.contains("flow") {
        "inside `{ }` and `[ ]`, close each bracket and quote any text that has one of `{}[],`"
    } else if message.contains("more than one document") {
        "remove the `---`, and bring in other files with `include`"
    } else if message.contains("limit") {
        "write the spec with less nesting and fewer aliases"
    } else {
        "indent with spaces, and quote text that has `: ` or starts with punctuation"
    }
}

/// Finds what the YAML scanner would refuse with no place, or take quadratic time over.
fn screen(text: &str) -> Option<(usize, String, &'static str)> {
    if let Some(offset) = brackets::first_past_limit(text, MAX_OPEN_BRACKETS) {
        let message =
            format!("more than {MAX_OPEN_BRACKETS} brackets are open, which is over the limit");
        return Some((offset, message, "close them, or nest less deeply"));
    }
    let is_forbidden =
        |c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{fffe}' || c == '\u{ffff}';
    let (offset, c) = text.char_indices().find(|(_, c)| is_forbidden(*c))?;
    let message = format!("the control character U+{:04X} cannot stand in YAML", u32::from(c));
    Some((offset, message, "remove it, and save the file as UTF-8"))
}

/// What follows the punctuation, comments and anchors at the start of `text`.
fn skip_to_scalar(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_separator);
        let word = &text[..text.find(is_separator).unwrap_or(text.len())];
        if word.starts_with('#') {
            text = text.trim_start_matches(|c| c != '\n');
        } else if word.starts_with('&') || matches!(word, "-" | "?" | "~" | "null") {
            text = &text[word.len()..];
        } else {
            return text;
        }
    }
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ":,[]{}\"'".contains(c)
}

struct Reader<'a> {
    text: &'a str,
    start: FileOffset,
    report: &'a mut Report,
    /// The end of the last scalar.
    cursor: usize,
    depth: usize,
    size: usize,
}

impl Reader<'_> {
    /// The place of a scalar, which is exact if it was lent, and otherwise that of the next word.
    fn locate(&mut self, scalar: &str) -> FileOffset {
        let lent = scalar.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        let (offset, length) = match lent.filter(|&offset| offset < self.text.len()) {
            Some(offset) => (offset, scalar.len()),
            None => {
                let rest = skip_to_scalar(&self.text[self.cursor..]);
                let offset = self.text.len() - rest.len();
                // Each alias of a value skips its comments again.
                self.size += offset - self.cursor;
                (offset, rest.find(is_separator).unwrap_or(rest.len()))
            }
        };
        self.cursor = offset + length;
        FileOffset { offset, ..self.start }
    }

    fn node<E: de::Error>(&mut self, at: FileOffset, value: Value) -> Result<Node, E> {
        self.size += NODE_SIZE + if let Value::Text(text) = &value { text.len() } else { 0 };
        if self.size > MAX_EXPANDED {
            return Err(E::custom(format_args!(
                "it expands past the limit of {} MiB",
                MAX_EXPANDED >> 20
            )));
        }
        Ok(at.holds(value))
    }

    fn scalar<E: de::Error>(&mut self, value: Value) -> Result<Node, E> {
        let at = self.locate("");
        self.node(at, value)
    }

    /// Steps into a collection. Returns the place to use if it is empty.
    fn enter<E: de::Error>(&mut self) -> Result<FileOffset, E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(E::custom(format_args!(
                "it is nested past the limit of {MAX_DEPTH} levels"
            )));
        }
        Ok(FileOffset { offset: self.cursor, ..self.start })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with no `!tag`, within 64 bits if it is a number")
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.node(FileOffset { offset: self.cursor, ..self.start }, Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.scalar(Value::Boolean(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.scalar(Value::Integer(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.scalar(value.try_into().map_or(Value::OtherNumber, Value::Integer))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Node, E> {
        self.scalar(Value::OtherNumber)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        let at = self.locate(text);
        self.node(at, Value::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let start = self.enter()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.depth -= 1;
        self.node(items.first().map_or(start, |item| item.at), Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let start = self.enter()?;
        let mut entries = Vec::new();
        let mut seen = HashMap::new();
        let mut merged = Vec::new();
        while let Some(key) = access.next_key_seed(Key(self))? {
            let value = access.next_value_seed(&mut *self)?;
            if key.value == "<<" {
                let hint = "write the keys out, alias the whole value, or use `defaults`";
                self.report.error(key.at, "merge keys are not supported", hint);
                if let Value::Map(entries) = value.value {
                    merged = entries;
                }
            } else if let Some(first) = seen.insert(key.value.clone(), key.at) {
                self.report.clash(
                    key.at,
                    first,
                    format!("duplicate key `{}`", key.value),
                    "rename or remove one",
                );
            } else {
                entries.push((key, value));
            }
        }
        // The keys that a refused merge would bring are not also reported as missing.
        entries.extend(merged.into_iter().filter(|(key, _)| !seen.contains_key(&key.value)));
        self.depth -= 1;
        self.node(entries.first().map_or(start, |(key, _)| key.at), Value::Map(entries))
    }
}

/// Reads a key as it is written, even if it looks like a number or a boolean.
struct Key<'r, 'a>(&'r mut Reader<'a>);

impl<'de> DeserializeSeed<'de> for Key<'_, '_> {
    type Value = At<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_, '_> {
    type Value = At<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name as the key (text that starts with `{` or `[` needs quotes)")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        self.0.size += NODE_SIZE + key.len();
        Ok(self.0.locate(key).holds(key.to_owned()))
    }
}
