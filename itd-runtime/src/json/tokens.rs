//! The outline of JSON text, which may be cut short or be nested to any depth.

use std::iter;

/// A piece of the outline. Numbers, booleans and `null` are none.
pub(super) enum Token {
    OpenObject,
    OpenList,
    Close,
    Comma,
    /// A key or a string.
    Text(String),
}

/// The tokens of `json`, up to its end or to a broken string.
pub(super) fn scan(mut json: &str) -> impl Iterator<Item = Token> {
    iter::from_fn(move || {
        json = &json[json.find(['{', '[', '}', ']', ',', '"'])?..];
        let (token, length) = match json.as_bytes()[0] {
            b'{' => (Token::OpenObject, 1),
            b'[' => (Token::OpenList, 1),
            b',' => (Token::Comma, 1),
            b'"' => {
                let mut strings = serde_json::Deserializer::from_str(json).into_iter();
                let text = strings.next()?.ok()?;
                (Token::Text(text), strings.byte_offset())
            }
            _ => (Token::Close, 1),
        };
        json = &json[length..];
        Some(token)
    })
}

/// How many lists and objects are around the deepest value.
pub(super) fn depth(json: &str) -> usize {
    let mut open = 0_usize;
    let mut deepest = 0;
    for token in scan(json) {
        match token {
            Token::OpenObject | Token::OpenList => open += 1,
            Token::Close => open = open.saturating_sub(1),
            Token::Comma | Token::Text(_) => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
