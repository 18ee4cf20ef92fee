//! Finding the value in JSON text that does not fit.

use super::tokens::{self, Token};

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

impl Misfit {
    /// Goes by where the parser stopped, which may be the list or object around the value.
    pub(crate) fn rough(json: &str, cause: serde_json::Error) -> Self {
        Self { path: path_at_end(consumed(json, &cause)), cause }
    }

    /// The parser may have stopped one bracket after the value, or just before it. The value ends
    /// the shortest start of the text that `fails`.
    pub(super) fn exact<'a>(
        json: &'a str,
        cause: serde_json::Error,
        fails: &dyn Fn(&'a str) -> bool,
    ) -> Self {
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
            match segment {
                Segment::Index(index) => path += &format!("[{index}]"),
                Segment::Key(key) if path.is_empty() => path += key,
                Segment::Key(key) => path += &format!(".{key}"),
                Segment::NoKey => {}
            }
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

    /// The cause without the value, which may be a secret, and without its line and column, which
    /// mean nothing for a part of a reply.
    pub(crate) fn reason(&self) -> String {
        let text = self.cause.to_string();
        let position = format!(" at line {} column {}", self.cause.line(), self.cause.column());
        let text = text.strip_suffix(&position).unwrap_or(&text);
        without_value(text).unwrap_or_else(|| text.to_owned())
    }
}

/// Turns `invalid type: string "abc", expected i64` into `invalid type: string, expected i64`.
fn without_value(message: &str) -> Option<String> {
    let (found, expected) = message.rsplit_once(", expected ")?;
    let (kind, _) = found.split_once(['"', '`'])?;
    kind.starts_with("invalid ").then(|| format!("{}, expected {expected}", kind.trim_end()))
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
    let start = start.strip_suffix(['{', '[']).unwrap_or(start);
    let mut path = Vec::new();
    for token in tokens::scan(start) {
        match (token, path.last_mut()) {
            (Token::OpenObject, _) => path.push(Segment::NoKey),
            (Token::OpenList, _) => path.push(Segment::Index(0)),
            (Token::Close, _) => drop(path.pop()),
            (Token::Comma, Some(Segment::Index(index))) => *index += 1,
            (Token::Comma, Some(key)) => *key = Segment::NoKey,
            (Token::Text(text), Some(key @ Segment::NoKey)) => *key = Segment::Key(text),
            (Token::Comma | Token::Text(_), _) => {}
        }
    }
    path
}
