//! Reading JSON text, and finding the value in it that does not fit.
//!
//! Every model is read through this one parser. Each other kind of deserializer, such as one that
//! tracks the path, would have all the models' code compiled once more.

use std::fmt::Write as _;

use serde::de::DeserializeSeed;

/// Why and where JSON does not fit a type.
#[derive(Debug)]
pub struct Misfit {
    /// The parser's error.
    pub cause: serde_json::Error,
    path: Vec<Segment>,
}

#[derive(Debug)]
enum Segment {
    Index(usize),
    Key(String),
    /// In an object, before a key.
    NoKey,
}

/// Reads all of `json`. To tell the place of a misfit, it may parse the text up to there again.
///
/// # Errors
///
/// If it is not JSON, or does not fit.
pub fn read<'de, S: DeserializeSeed<'de> + Clone>(
    json: &'de str,
    seed: S,
) -> Result<S::Value, Misfit> {
    parse(json, seed.clone()).map_err(|cause| {
        let fails = |start| parse(start, seed.clone()).is_err_and(|error| !error.is_eof());
        Misfit::exact(json, cause, &fails)
    })
}

fn parse<'de, S: DeserializeSeed<'de>>(json: &'de str, seed: S) -> serde_json::Result<S::Value> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let value = seed.deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

impl Misfit {
    /// Goes by where the parser stopped, which may be the list or object around the value.
    pub(crate) fn rough(json: &str, cause: serde_json::Error) -> Self {
        Self { path: path_at_end(consumed(json, &cause)), cause }
    }

    /// The parser may have stopped one bracket after the value, or just before it. The value ends
    /// the shortest start of the text that `fails`.
    fn exact<'a>(json: &'a str, cause: serde_json::Error, fails: &dyn Fn(&'a str) -> bool) -> Self {
        let start = consumed(json, &cause);
        let path = match start.strip_suffix(['}', ']']) {
            Some(unclosed) if fails(unclosed) => path_at_end(unclosed),
            None if start.ends_with('[') && !fails(start) => path_at_end(&format!("{start}0")),
            _ => path_at_end(start),
        };
        Self { cause, path }
    }

    /// The value's path, such as `posts[2].id`, or `.` for the whole.
    pub fn path(&self) -> String {
        self.path_below("")
    }

    /// The same for JSON that is itself at the path `parent`.
    pub(crate) fn path_below(&self, parent: &str) -> String {
        let mut path = parent.to_owned();
        for segment in &self.path {
            let _ = match segment {
                Segment::Index(index) => write!(path, "[{index}]"),
                Segment::Key(key) if path.is_empty() => write!(path, "{key}"),
                Segment::Key(key) => write!(path, ".{key}"),
                Segment::NoKey => Ok(()),
            };
        }
        if path.is_empty() { ".".to_owned() } else { path }
    }

    /// The key of the outermost object under which the value is.
    pub fn first_key(&self) -> Option<&str> {
        match self.path.first()? {
            Segment::Key(key) => Some(key),
            _ => None,
        }
    }

    /// The cause without its line and column, which mean nothing for a part of a reply.
    pub(crate) fn reason(&self) -> String {
        let (text, cause) = (self.cause.to_string(), &self.cause);
        let position = format!(" at line {} column {}", cause.line(), cause.column());
        text.strip_suffix(&position).unwrap_or(&text).to_owned()
    }
}

/// What the parser had read of `json` when it met `error`.
fn consumed<'a>(json: &'a str, error: &serde_json::Error) -> &'a str {
    let lines = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let end = lines.map(str::len).sum::<usize>() + error.column();
    json[..json.floor_char_boundary(end)].trim_end()
}

/// The path of the value that the last character of `start` belongs to, or leads up to.
fn path_at_end(start: &str) -> Vec<Segment> {
    let start = start.trim_end();
    let (mut path, mut rest) = (Vec::new(), start.strip_suffix(['{', '[']).unwrap_or(start));
    while let Some(at) = rest.find(['{', '[', '}', ']', ',', '"']) {
        let mut length = 1;
        match (rest.as_bytes()[at], path.last_mut()) {
            (b'{', _) => path.push(Segment::NoKey),
            (b'[', _) => path.push(Segment::Index(0)),
            (b',', Some(Segment::Index(index))) => *index += 1,
            (b',', Some(key)) => *key = Segment::NoKey,
            (b'"', last) => {
                let mut strings = serde_json::Deserializer::from_str(&rest[at..]).into_iter();
                let Some(Ok(text)) = strings.next() else { break };
                length = strings.byte_offset();
                if let Some(key @ Segment::NoKey) = last {
                    *key = Segment::Key(text);
                }
            }
            _ => drop(path.pop()),
        }
        rest = &rest[at + length..];
    }
    path
}

#[cfg(test)]
mod tests {
    use std::marker::PhantomData;

    use serde::Deserialize;

    use super::*;
    use crate::typed::Union;

    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "only read from JSON")]
    struct Node {
        id: u8,
        late: Option<Late>,
        #[serde(default)]
        tags: Vec<String>,
        #[serde(default)]
        nodes: Vec<Node>,
    }

    /// A number that is judged only after its whole value has been read.
    #[derive(Debug)]
    struct Late;

    impl<'de> Deserialize<'de> for Late {
        fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
            Union::read(json)?.or(|_: u8| Self).finish()
        }
    }

    #[test]
    fn the_path_is_that_of_the_value_wherever_the_parser_stops() {
        for (json, path) in [
            (r#"{}"#, "."),
            (r#"true"#, "."),
            (r#"{"id":300}"#, "id"),
            (r#"{"id":"я","tags":[]}"#, "id"),
            (r#"{"id":{"id":1}}"#, "id"),
            (r#"{"id":[]}"#, "id"),
            (r#"{"id":1,"late":"x"}"#, "late"),
            (r#"{"late":"x","id":1}"#, "late"),
            (r#"{"id":1,"late":{"a":[1]}}"#, "late"),
            (r#"{"late":{"a":[1]},"id":1}"#, "late"),
            (r#"{"id":1,"tags":[{}]}"#, "tags[0]"),
            (r#"{"id":1,"tags":[[]]}"#, "tags[0]"),
            (r#"{"id":1,"tags":["],\"{","[",["a"]]}"#, "tags[2]"),
            (r#"{"id":1,"nodes":[{"id":1},{"tags":[]}]}"#, "nodes[1]"),
            (r#"{"id":1,"nodes":[{}]}"#, "nodes[0]"),
            (r#"{"x":{"y":[1,2]},"nodes":[{"id":1,"late":[]}]}"#, "nodes[0].late"),
        ] {
            let value: serde_json::Value = json.parse().expect("JSON");
            for json in [json.to_owned(), format!("{value:#}").replace('\n', "\r\n")] {
                let misfit = read(&json, PhantomData::<Node>).expect_err("a misfit");
                assert_eq!(misfit.path(), path, "{json}");
            }
        }
    }

    #[test]
    fn text_that_is_cut_anywhere_has_a_path() {
        let json = r#"{"id":1,"nodes":[{"id":2,"tags":["я\"\u044f"]}]}"#;
        for (end, _) in json.char_indices() {
            let path = read(&json[..end], PhantomData::<Node>).expect_err("an end").path();
            assert!([".", "id", "nodes"].iter().any(|start| path.starts_with(start)), "{path}");
        }
    }
}
