//! A bound on how many brackets a YAML text has open, found before it is parsed.
//!
//! The YAML scanner spends time on each token for every `[` and `{` that is open, and reads the
//! whole text before a limit of depth can stop it. A plain count will not do: in `["]", ["]", …`
//! nothing is ever closed. Only a full parser knows whether a bracket outside all others is syntax
//! or text, so each is tried as the outermost one. From there the rules are few.

/// What a character between brackets is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    /// A new token may start here.
    None,
    Plain,
    Anchor,
    Tag,
    /// `!<…>`.
    VerbatimTag,
    SingleQuoted,
    DoubleQuoted,
    /// What follows a backslash in double quotes.
    Escape,
    Comment,
}

/// One way to read the text so far.
#[derive(Clone, Copy)]
struct Reading {
    token: Token,
    open: usize,
}

/// The offset of the first bracket that may make more than `limit` open at once.
pub(crate) fn first_past_limit(text: &str, limit: usize) -> Option<usize> {
    let mut readings: Vec<Reading> = Vec::new();
    let mut previous = ' ';
    for (offset, c) in text.char_indices() {
        for reading in &mut readings {
            *reading = reading.after(previous, c);
            if reading.open > limit {
                return Some(offset);
            }
        }
        if c == '[' || c == '{' {
            readings.push(Reading { token: Token::None, open: 1 });
        }
        if matches!(c, '[' | '{' | ']' | '}') {
            keep_deepest(&mut readings);
        }
        previous = c;
    }
    None
}

/// Readings that are in the same token go on alike, so only the deepest of them matters.
fn keep_deepest(readings: &mut Vec<Reading>) {
    readings.retain(|reading| reading.open > 0);
    readings.sort_by_key(|reading| (reading.token as u8, std::cmp::Reverse(reading.open)));
    readings.dedup_by_key(|reading| reading.token);
}

impl Reading {
    fn after(self, previous: char, c: char) -> Self {
        let token = match (self.token, c) {
            (Token::SingleQuoted, '\'') | (Token::DoubleQuoted, '"') => Token::None,
            (Token::DoubleQuoted, '\\') => Token::Escape,
            (Token::Escape, _) => Token::DoubleQuoted,
            (Token::VerbatimTag, '>') => Token::None,
            (Token::Comment, _) if is_line_break(c) => Token::None,
            (
                Token::SingleQuoted | Token::DoubleQuoted | Token::VerbatimTag | Token::Comment,
                _,
            ) => self.token,

            (_, '[' | '{') => return Self { token: Token::None, open: self.open + 1 },
            (_, ']' | '}') => return Self { token: Token::None, open: self.open - 1 },
            (_, ',') => Token::None,

            (Token::Plain, '#') if is_blank(previous) => Token::Comment,
            (Token::Plain, _) if previous == ':' && is_blank(c) => Token::None,
            (Token::Tag, '<') => Token::VerbatimTag,
            (Token::Anchor, ':' | '?') => Token::None,
            (Token::Anchor | Token::Tag, _) if is_blank(c) => Token::None,
            (Token::Plain | Token::Anchor | Token::Tag, _) => self.token,

            (Token::None, '\'') => Token::SingleQuoted,
            (Token::None, '"') => Token::DoubleQuoted,
            (Token::None, '#') => Token::Comment,
            (Token::None, '&' | '*') => Token::Anchor,
            (Token::None, '!') => Token::Tag,
            (Token::None, ':' | '?') => Token::None,
            (Token::None, '\u{feff}') if is_line_break(previous) => Token::None,
            (Token::None, _) if is_blank(c) => Token::None,
            (Token::None, _) => Token::Plain,
        };
        Self { token, ..self }
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t' || is_line_break(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bracket_that_yaml_takes_for_text_closes_nothing() {
        for level in [
            "[",
            "{a: ",
            "[\"]\", ",
            "[']', ",
            "['it''s ]', ",
            "[\"\\\"]\", ",
            "[ # ]\n",
            "[a # ]\n, ",
            "[it's, ']', ",
            "[&a \"]\", ",
            "[!t \"]\", ",
            "[!<]> a, ",
            "{a: \"}\", b: ",
            "{\"a\":\"}\", b: ",
            "{? \"}\" : ",
        ] {
            let closers = if level.starts_with('[') { "]" } else { "}" }.repeat(9);
            let text = format!("doc: it's \"odd\nkey: {}x{closers}", level.repeat(9));
            serde_yaml::from_str::<serde::de::IgnoredAny>(&text).expect(level);
            assert!(first_past_limit(&text, 8).is_some(), "{level}");
        }
    }

    #[test]
    fn brackets_that_are_closed_do_not_add_up() {
        let line = "- { path: \"/a/{id}\", tags: [a, 'b'], doc: it's [x] } # {y}\n";
        assert_eq!(first_past_limit(&line.repeat(100), 2), None);
    }
}
