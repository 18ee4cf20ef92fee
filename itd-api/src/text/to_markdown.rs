//! Text and spans to the Markdown that `from_markdown` reads.

use std::ops::Range;

use super::Text;
use super::marks::{Mark, Piece, Style, marks, nest};

/// A link is written again on each of its lines, unless that makes it this many times as long.
const MAX_GROWTH: usize = 8;

pub(super) fn render(text: &Text) -> String {
    let content = &text.content;
    let marks = marks(text);
    let unbroken = marks.iter().filter(|mark| is_costly_to_break(content, mark));
    let mut unbroken = unbroken.map(|link| link.bytes.clone()).peekable();
    let line_end = |from: usize| content[from..].find('\n').map_or(content.len(), |at| from + at);
    let mut coming = marks.iter().cloned().peekable();
    let mut active: Vec<Mark<'_>> = Vec::new();
    let mut markdown = String::new();
    let mut start = 0;
    while start <= content.len() {
        let mut end = line_end(start);
        while let Some(link) = unbroken.next_if(|link| link.start <= end) {
            if link.end > end {
                end = line_end(link.end);
            }
        }
        active.retain(|mark| mark.bytes.end > start);
        active.extend(std::iter::from_fn(|| coming.next_if(|mark| mark.bytes.start <= end)));

        match &active[..] {
            [Mark { style: Style::Monospace, bytes }]
                if bytes.start == start
                    && is_code_block(content, bytes)
                    && coming.peek().is_none_or(|next| next.bytes.start >= bytes.end) =>
            {
                end = bytes.end;
                let fence = fence(&content[start..end], 3);
                markdown.extend([&fence, "\n", &content[start..end], "\n", &fence]);
            }
            _ => line(content, start..end, &active, &mut markdown),
        }
        markdown.push_str(if end < content.len() { "\n" } else { "" });
        start = end + 1;
    }
    markdown
}

/// Whether `mark` is a link that stays on one line of Markdown, with its line breaks as entities.
fn is_costly_to_break(content: &str, Mark { style, bytes }: &Mark<'_>) -> bool {
    let Style::Link(url) = style else { return false };
    let breaks = content[bytes.clone()].matches('\n').count();
    url.len().saturating_mul(breaks) > MAX_GROWTH * (url.len() + bytes.len())
}

/// Whether `bytes` span several lines and end with a whole one.
fn is_code_block(content: &str, bytes: &Range<usize>) -> bool {
    let code = &content[bytes.clone()];
    let after = &content[bytes.end..];
    code.contains('\n')
        && code.chars().all(|c| c == '\n' || !needs_entity(c))
        && (after.is_empty() || after.starts_with('\n'))
}

/// A run of backticks, at least `width` long, that `code` does not hold.
fn fence(code: &str, width: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(width.max(longest + 1))
}

fn line(content: &str, bytes: Range<usize>, active: &[Mark<'_>], markdown: &mut String) {
    let line = &content[bytes.clone()];
    let mut marks = Vec::new();
    let mut quoted = false;
    for &Mark { style, bytes: Range { start, end } } in active {
        let start = start.max(bytes.start) - bytes.start;
        let part = &line[start..end.min(bytes.end) - bytes.start];
        let mut push = |at: usize, part: &str| {
            if !part.is_empty() {
                marks.push(Mark { style, bytes: at..at + part.len() });
            }
        };
        match style {
            Style::Quote => quoted |= !part.is_empty() || line.is_empty(),
            Style::Link(_) | Style::Underline => push(start, part),
            // Code has no escapes, so a character that needs one stands outside it.
            Style::Monospace => {
                let mut at = start;
                for code in part.split_inclusive(needs_entity) {
                    push(at, code.trim_end_matches(needs_entity));
                    at += code.len();
                }
            }
            _ => push(start + part.len() - part.trim_start().len(), part.trim()),
        }
    }
    marks.sort_by_key(|mark| mark.bytes.start);

    markdown.push_str(if quoted { "> " } else { "" });
    // Asterisks for both would run together.
    let italic = if marks.iter().any(|mark| mark.style == Style::Bold) { "_" } else { "*" };
    Line { pieces: nest(line, &marks), italic }.write(markdown);
}

struct Line<'a> {
    pieces: Vec<Piece<'a>>,
    italic: &'static str,
}

impl Line<'_> {
    fn write(&self, markdown: &mut String) {
        for (at, piece) in self.pieces.iter().enumerate() {
            match *piece {
                Piece::Text(code) if self.piece(at, -1) == Some(Piece::Open(Style::Monospace)) => {
                    let stripped = code.starts_with(' ') && code.contains(|c| c != ' ');
                    let touches = code.starts_with('`') || code.ends_with('`');
                    let pad = if stripped || touches { " " } else { "" };
                    let fence = fence(code, 1);
                    markdown.extend([&fence, pad, code, pad, &fence]);
                }
                Piece::Text(text) => self.text(at, text, markdown),
                Piece::Open(Style::Link(_)) => markdown.push('['),
                Piece::Close(Style::Link(url)) => {
                    markdown.push_str("](");
                    let special = if url.contains(';') { r"\()<>`&" } else { r"\()<>`" };
                    for c in url.chars() {
                        push_char(c, special.contains(c), markdown);
                    }
                    markdown.push(')');
                }
                Piece::Open(Style::Underline) => markdown.push_str("<u>"),
                Piece::Close(Style::Underline) => markdown.push_str("</u>"),
                Piece::Open(style) | Piece::Close(style) => {
                    markdown.push_str(self.delimiter(style).unwrap_or_default());
                }
            }
        }
    }

    fn text(&self, at: usize, text: &str, markdown: &mut String) {
        let chars: Vec<char> = text.chars().collect();
        let last = chars.len() - 1;
        let as_entity = |index: usize| {
            let c = chars[index];
            needs_entity(c)
                || (index == 0 && self.spoils_delimiter(at, c, -1))
                || (index == last && self.spoils_delimiter(at, c, 1))
        };
        let in_word = |index: usize| chars[index].is_alphanumeric() && !as_entity(index);
        let may_hold_entity = text.contains(';');
        // Markup that touches a bare address would be read as part of it.
        let last_word = chars.iter().rposition(|c| c.is_whitespace()).unwrap_or(0);
        let next = self.piece(at, 1);

        for (index, &c) in chars.iter().enumerate() {
            if as_entity(index) {
                markdown.push_str(&format!("&#{};", u32::from(c)));
                continue;
            }
            let escape = match c {
                '\\' | '*' | '~' | '|' | '`' | '[' | ']' | '<' => true,
                '_' => !(0 < index && index < last && in_word(index - 1) && in_word(index + 1)),
                '&' => may_hold_entity,
                '>' => at == 0 && index == 0,
                '!' => index == last && matches!(next, Some(Piece::Open(Style::Link(_)))),
                '/' => {
                    matches!(next, Some(Piece::Open(_)))
                        && index > last_word
                        && chars[index - 1] == ':'
                }
                _ => false,
            };
            push_char(c, escape, markdown);
        }
    }

    /// Whether `c`, at the `side` (-1 or 1) of the text at `at`, keeps a delimiter there from
    /// counting as one. Written as an entity it is punctuation, which never does.
    fn spoils_delimiter(&self, at: usize, c: char, side: isize) -> bool {
        let (style, inside) = match self.piece(at, side) {
            Some(Piece::Open(style)) => (style, side < 0),
            Some(Piece::Close(style)) => (style, side > 0),
            _ => return false,
        };
        let Some(delimiter) = self.delimiter(style) else { return false };
        if inside {
            return c.is_whitespace();
        }
        if c.is_whitespace() || c.is_ascii_punctuation() || "«»—–…“”„".contains(c) {
            return false;
        }

        // A letter outside needs a letter inside, and one that is sure to be written as itself.
        let Some(Piece::Text(inner)) = self.piece(at, 2 * side) else { return delimiter != "||" };
        let mut inner = inner.chars();
        let nearest = if side > 0 { inner.next() } else { inner.next_back() };
        let is_alone = inner.next().is_none();
        let is_outside_next = matches!(
            (self.piece(at, 3 * side), side > 0),
            (Some(Piece::Open(_)), true) | (Some(Piece::Close(_)), false)
        );
        let is_letter =
            nearest.is_some_and(char::is_alphanumeric) && !(is_alone && is_outside_next);
        delimiter == "_" || (delimiter != "||" && !is_letter)
    }

    fn piece(&self, at: usize, offset: isize) -> Option<Piece<'_>> {
        self.pieces.get(at.checked_add_signed(offset)?).copied()
    }

    fn delimiter(&self, style: Style<'_>) -> Option<&'static str> {
        match style {
            Style::Spoiler => Some("||"),
            Style::Strike => Some("~~"),
            Style::Bold => Some("**"),
            Style::Italic => Some(self.italic),
            Style::Quote | Style::Link(_) | Style::Underline | Style::Monospace => None,
        }
    }
}

fn push_char(c: char, is_escaped: bool, markdown: &mut String) {
    if is_escaped {
        markdown.push('\\');
    }
    markdown.push(c);
}

/// Characters that a reader would take for a line break or a byte order mark.
fn needs_entity(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{feff}')
}
