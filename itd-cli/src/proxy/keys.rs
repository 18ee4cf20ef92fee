//! The value of an argument that picks a request's counter.

use std::fmt;
use std::io::{BufRead, Read};

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

/// How much of a form is looked at in one piece. A field's name is at its start.
const LONGEST_PIECE: u64 = 64 * 1024;

pub(super) fn in_query(name: &str, query: &[u8]) -> Option<String> {
    url::form_urlencoded::parse(query).find_map(|(key, value)| (key == name).then(|| value.into()))
}

/// A body that cannot be read has none: the host will say what is wrong with it.
pub(super) fn in_body(name: &str, content_type: &str, body: &mut dyn BufRead) -> Option<String> {
    let content_type = content_type.to_ascii_lowercase();
    if content_type.starts_with("application/x-www-form-urlencoded") {
        pieces(body, b'&').find_map(|pair| in_query(name, &pair))
    } else if content_type.starts_with("multipart/") {
        let mut lines = pieces(body, b'\n');
        lines.find(|line| starts_part(name, line))?;
        lines.find(|line| line == b"\r\n")?;
        Some(str::from_utf8(&lines.next()?).ok()?.strip_suffix("\r\n")?.to_owned())
    } else {
        match serde_json::Deserializer::from_reader(body).deserialize_map(Field(name)).ok()? {
            Value::String(text) => Some(text),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
            other => Some(other.to_string()),
        }
    }
}

/// A body in pieces that end with `end`, or are as long as a piece can be.
pub(super) fn pieces(body: &mut dyn BufRead, end: u8) -> impl Iterator<Item = Vec<u8>> {
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let length = (&mut *body).take(LONGEST_PIECE).read_until(end, &mut piece).ok()?;
        (length > 0).then_some(piece)
    })
}

/// Whether `line` is the header that names a part of a multipart body `name`.
pub(super) fn starts_part(name: &str, line: &[u8]) -> bool {
    line.get(..20).is_some_and(|key| key.eq_ignore_ascii_case(b"content-disposition:"))
        && String::from_utf8_lossy(line).contains(&format!("; name=\"{name}\""))
}

/// Takes the value under this key of a JSON object, without keeping the others.
struct Field<'a>(&'a str);

impl<'de> Visitor<'de> for Field<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut found = Value::Null;
        while let Some(key) = fields.next_key::<String>()? {
            if key == self.0 {
                found = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_every_encoding() {
        let part = |(name, value)| {
            format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        for (content_type, body, value) in [
            ("application/json", r#"{"x":{"to":1},"to":"a b"}"#.to_owned(), Some("a b")),
            ("", r#"{"to":7}"#.to_owned(), Some("7")),
            ("application/json", r#"{"to":"#.to_owned(), None),
            ("application/x-www-form-urlencoded", "top=1&to=a+b&y=2".to_owned(), Some("a b")),
            ("multipart/form-data", [("x", "1"), ("to", "a b")].map(part).concat(), Some("a b")),
        ] {
            let found = in_body("to", content_type, &mut body.as_bytes());
            assert_eq!(found.as_deref(), value, "{body}");
        }
    }
}
