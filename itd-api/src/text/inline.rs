//! The markup inside one line: CommonMark's, plus `||spoiler||` and `<u>`.

use std::ops::Range;

use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd};

use super::marks::Style;
use super::{Text, is_web_url};

/// Appends `line` to `text`.
pub(super) fn parse(line: &str, text: &mut Text) {
    // No-break spaces count as white space for emphasis, but keep the parser from seeing a heading,
    // a list or an indent, and from trimming the line.
    let source = format!("\u{a0}{line}\u{a0}");
    let mut scanner = Scanner { source: &source, ..Scanner::default() };
    scanner.scan();

    let mut starts = Vec::with_capacity(scanner.tokens.len());
    for token in &scanner.tokens {
        starts.push(text.units);
        text.push_str(token);
    }
    starts.push(text.units);
    for (style, tokens) in scanner.pairs {
        text.mark(style, starts[tokens.start]..starts[tokens.end]);
    }
    for (url, tokens) in scanner.links {
        text.mark(Style::Link(&url), starts[tokens.start]..starts[tokens.end]);
    }
}

/// Cuts a line into tokens. A marker is a token like any other text, and is erased only once its
/// partner has been found, so what stays unclosed stays visible.
#[derive(Default)]
struct Scanner<'a> {
    source: &'a str,
    tokens: Vec<CowStr<'a>>,
    pairs: Vec<(Style<'static>, Range<usize>)>,
    links: Vec<(CowStr<'a>, Range<usize>)>,
    /// The tokens of the `||` and the `<u>` that wait for a partner.
    spoiler: Option<usize>,
    underlines: Vec<usize>,
    /// Where the last text ended in the source, and whether that was inside a bare address.
    text_end: usize,
    in_url: bool,
}

/// An element of CommonMark that has begun, with the index of its first token.
enum Open<'a> {
    Styled(Style<'static>, usize),
    Link {
        url: CowStr<'a>,
        title: CowStr<'a>,
        first: usize,
    },
    /// Its markers stay as text; this is the closing one.
    Literal(&'a str),
}

impl<'a> Scanner<'a> {
    fn scan(&mut self) {
        let mut open = Vec::new();
        let mut events =
            Parser::new_ext(self.source, Options::ENABLE_STRIKETHROUGH).into_offset_iter();
        while let Some((event, range)) = events.next() {
            let raw = &self.source[range.clone()];
            let in_url = std::mem::take(&mut self.in_url);
            match event {
                Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                Event::Text(text) if *text == *raw => self.text(range, in_url),
                Event::Text(entity) => self.tokens.push(entity),
                Event::Code(code) => {
                    self.pairs.push((Style::Monospace, self.tokens.len()..self.tokens.len() + 1));
                    self.tokens.push(code);
                }
                Event::InlineHtml(_) => self.html(raw),
                Event::Start(Tag::Emphasis) => {
                    open.push(self.open(Style::Italic, &raw[..1], in_url))
                }
                Event::Start(Tag::Strong) => open.push(self.open(Style::Bold, &raw[..2], in_url)),
                Event::Start(Tag::Strikethrough) if raw.starts_with("~~") => {
                    open.push(self.open(Style::Strike, "~~", in_url));
                }
                // A single tilde means "about".
                Event::Start(Tag::Strikethrough) => open.push(self.open(Style::Strike, "~", true)),
                Event::Start(
                    Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. },
                ) if is_web_url(&dest_url) => {
                    open.push(Open::Link { url: dest_url, title, first: self.tokens.len() });
                }
                Event::Start(_) => {
                    self.tokens.push(raw.into());
                    events.find(|(event, at)| matches!(event, Event::End(_)) && *at == range);
                }
                Event::End(_) => {
                    if let Some(element) = open.pop() {
                        self.close(element);
                    }
                }
                _ => self.tokens.push(raw.into()),
            }
        }
    }

    fn open(&mut self, style: Style<'static>, marker: &'a str, literal: bool) -> Open<'a> {
        if literal {
            self.tokens.push(marker.into());
            self.in_url = marker != "~";
            return Open::Literal(marker);
        }
        Open::Styled(style, self.tokens.len())
    }

    fn close(&mut self, open: Open<'a>) {
        match open {
            Open::Styled(style, first) => self.pairs.push((style, first..self.tokens.len())),
            Open::Literal(marker) => {
                self.tokens.push(marker.into());
                self.in_url = marker != "~";
            }
            Open::Link { url, title, first } => {
                if self.tokens.len() == first {
                    self.tokens.push(url.clone());
                }
                self.links.push((url, first..self.tokens.len()));
                // A span has no place for a title.
                if !title.is_empty() {
                    self.tokens.push(format!(" ({title})").into());
                }
            }
        }
    }

    /// Takes text that stands in the source as it is, and finds the `||` in it.
    fn text(&mut self, range: Range<usize>, mut in_url: bool) {
        let source = self.source;
        let padding = '\u{a0}'.len_utf8();
        let mut start = range.start.max(padding);
        let end = range.end.min(source.len() - padding).max(start);

        // The parser leaves out the backslash of an escape.
        let escaped = source[..start].ends_with('\\') && self.text_end != start;
        let from = (start + usize::from(escaped)).min(end);
        self.text_end = range.end;

        for (at, bars) in source.get(from..end).unwrap_or_default().match_indices("||") {
            let at = from + at;
            self.tokens.push(source[start..at].into());
            start = at + bars.len();
            in_url = false;
            let can_close = !source[..at].ends_with(char::is_whitespace);
            let can_open = !source[start..].starts_with(char::is_whitespace);
            let first = self.spoiler.take_if(|_| can_close);
            if !self.marker(bars, Style::Spoiler, first) && can_open {
                self.spoiler = Some(self.tokens.len() - 1);
            }
        }
        let rest = &source[start..end];
        self.tokens.push(rest.into());
        self.in_url = match rest.rsplit_once(char::is_whitespace) {
            Some((_, word)) => word.contains("://"),
            None => in_url || rest.contains("://"),
        };
    }

    fn html(&mut self, tag: &'a str) {
        if tag.eq_ignore_ascii_case("<u>") {
            self.underlines.push(self.tokens.len());
        }
        let first = self.underlines.pop_if(|_| tag.eq_ignore_ascii_case("</u>"));
        self.marker(tag, Style::Underline, first);
    }

    /// Pairs `marker` with the token `first` if there is text between them, or else adds it as text.
    fn marker(&mut self, marker: &'a str, style: Style<'static>, first: Option<usize>) -> bool {
        let has_text =
            |&first: &usize| self.tokens[first + 1..].iter().rev().any(|t| !t.is_empty());
        let Some(first) = first.filter(has_text) else {
            self.tokens.push(marker.into());
            return false;
        };
        self.tokens[first] = "".into();
        self.pairs.push((style, first..self.tokens.len()));
        true
    }
}
