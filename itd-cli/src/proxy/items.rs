//! The length of a list argument, for an operation that costs a unit for each item.

use std::fmt;
use std::io::BufRead;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::keys::{pieces, starts_part};

/// The items of the argument `name` in a query: `name=a&name=b`, `name[]=a` or `name=a,b`.
pub(super) fn in_query(name: &str, query: &[u8]) -> usize {
    let values =
        url::form_urlencoded::parse(query).filter(|(key, _)| key.split('[').next() == Some(name));
    values.map(|(_, value)| value.split(',').count()).sum()
}

/// The items of the argument `name` in a body. One that cannot be read has none: the host will say
/// what is wrong with it.
pub(super) fn in_body(name: &str, content_type: &str, body: &mut dyn BufRead) -> usize {
    let content_type = content_type.to_ascii_lowercase();
    if content_type.starts_with("application/x-www-form-urlencoded") {
        pieces(body, b'&').map(|pair| in_query(name, &pair)).sum()
    } else if content_type.starts_with("multipart/") {
        pieces(body, b'\n').filter(|line| starts_part(name, line)).count()
    } else {
        List(name).deserialize(&mut serde_json::Deserializer::from_reader(body)).unwrap_or(0)
    }
}

/// Counts a JSON list, or the one under this key of an object, without keeping its items.
struct List<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<usize, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        let mut count = 0;
        while items.next_element::<IgnoredAny>()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<usize, A::Error> {
        let mut count = 0;
        while let Some(key) = fields.next_key::<String>()? {
            if key == self.0 {
                count = fields.next_value_seed(List(self.0))?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_counted_in_every_encoding() {
        assert_eq!(in_query("ids", b"ids=1,2&other=3&ids%5B%5D=4&idsx=5"), 3);
        let part =
            |name| format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n1\r\n");
        for (content_type, body, items) in [
            ("application/json", r#"{"x":{"ids":[1]},"ids":[[1,2],{},"a"]}"#.to_owned(), 3),
            ("", "[1,2]".to_owned(), 2),
            ("application/json", r#"{"ids":[1,"#.to_owned(), 0),
            ("application/x-www-form-urlencoded; charset=utf-8", "ids=1&x=2&ids=3".to_owned(), 2),
            ("multipart/form-data; boundary=x", ["ids", "x", "ids"].map(part).concat(), 2),
        ] {
            assert_eq!(in_body("ids", content_type, &mut body.as_bytes()), items, "{body}");
        }
    }
}
