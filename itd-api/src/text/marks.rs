//! Turns spans, which may overlap freely, into the nested form that markup needs.

use std::cmp::Reverse;
use std::mem::discriminant;
use std::ops::Range;

use super::{Text, is_web_url};
use crate::models::{Span, SpanType};

/// Formatting that markup can express. Of two styles over the same text, the earlier is the outer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Style<'a> {
    Quote,
    Link(&'a str),
    Spoiler,
    Underline,
    Strike,
    Bold,
    Italic,
    Monospace,
}

impl<'a> Style<'a> {
    fn of(span: &'a Span) -> Option<Self> {
        // Some replies use the second names.
        Some(match span.kind.as_str() {
            "quote" => Self::Quote,
            "link" | "text_link" => Self::Link(span.url.as_deref().filter(|url| is_web_url(url))?),
            "spoiler" => Self::Spoiler,
            "underline" => Self::Underline,
            "strike" | "strikethrough" => Self::Strike,
            "bold" => Self::Bold,
            "italic" => Self::Italic,
            "monospace" | "code" | "pre" => Self::Monospace,
            _ => return None,
        })
    }

    /// A span of this style that covers nothing yet.
    pub(super) fn to_span(self) -> Span {
        let (kind, url) = match self {
            Self::Quote => (SpanType::Quote, None),
            Self::Link(url) => (SpanType::Link, Some(url.to_owned())),
            Self::Spoiler => (SpanType::Spoiler, None),
            Self::Underline => (SpanType::Underline, None),
            Self::Strike => (SpanType::Strike, None),
            Self::Bold => (SpanType::Bold, None),
            Self::Italic => (SpanType::Italic, None),
            Self::Monospace => (SpanType::Monospace, None),
        };
        Span { url, ..Span::new(kind, 0, 0) }
    }
}

/// A style over a non-empty range of the text's bytes.
#[derive(Clone, Debug)]
pub(super) struct Mark<'a> {
    pub(super) style: Style<'a>,
    pub(super) bytes: Range<usize>,
}

/// The marks of `text`, sorted by start. Marks of one style never touch, and links never overlap.
pub(super) fn marks(text: &Text) -> Vec<Mark<'_>> {
    let byte_of_unit: Vec<usize> = (text.content.char_indices())
        .flat_map(|(at, c)| std::iter::repeat_n(at, c.len_utf16()))
        .collect();
    let byte = |unit: i64| {
        let found = usize::try_from(unit).ok().and_then(|unit| byte_of_unit.get(unit));
        found.copied().unwrap_or(text.content.len())
    };

    let mut done = Vec::new();
    let mut latest: Vec<Mark<'_>> = Vec::new();
    for span in &text.spans {
        let Some(style) = Style::of(span) else { continue };
        let Range { start, end } = byte(span.offset)..byte(span.offset + span.length);
        match latest.iter_mut().find(|mark| discriminant(&mark.style) == discriminant(&style)) {
            None => latest.push(Mark { style, bytes: start..end }),
            Some(last) if end <= last.bytes.end => {}
            Some(last) if last.style == style && start <= last.bytes.end => last.bytes.end = end,
            Some(last) => {
                let next = Mark { style, bytes: start.max(last.bytes.end)..end };
                done.push(std::mem::replace(last, next));
            }
        }
    }
    done.append(&mut latest);
    done.sort_by_key(|mark| mark.bytes.start);
    done
}

/// One step through nested markup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Piece<'a> {
    Open(Style<'a>),
    Text(&'a str),
    Close(Style<'a>),
}

/// Walks `content`, closing and reopening `marks` (sorted by start) wherever they cross.
///
/// A quote is outermost, being a block, and monospace innermost, as code holds no markup. Only a
/// link that outlasts a quote stays around it, or its address would be repeated for every quote.
pub(super) fn nest<'a>(content: &'a str, marks: &[Mark<'a>]) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut open: Vec<&Mark<'a>> = Vec::new();
    let mut coming = marks.iter().peekable();
    let mut at = 0;
    loop {
        let mut opening: Vec<_> =
            std::iter::from_fn(|| coming.next_if(|mark| mark.bytes.start <= at)).collect();
        let quote_end = opening.iter().find(|new| new.style == Style::Quote).map(|q| q.bytes.end);
        let is_around_quote = |mark: &Mark<'_>| {
            matches!(mark.style, Style::Link(_))
                && quote_end.is_some_and(|end| end < mark.bytes.end)
        };
        let must_close = |mark: &&Mark<'_>| {
            mark.bytes.end <= at
                || (mark.style == Style::Monospace && !opening.is_empty())
                || (quote_end.is_some() && !is_around_quote(mark))
        };
        let kept = open.iter().position(must_close).unwrap_or(open.len());
        for mark in open.drain(kept..).rev() {
            pieces.push(Piece::Close(mark.style));
            if mark.bytes.end > at {
                opening.push(mark);
            }
        }
        if at == content.len() {
            return pieces;
        }

        // What lasts longest goes outside, so that it need not be reopened.
        opening.sort_by_key(|&mark| {
            let Mark { style, bytes } = mark;
            let layer =
                (!is_around_quote(mark), *style != Style::Quote, *style == Style::Monospace);
            (layer, Reverse(bytes.end), *style)
        });
        pieces.extend(opening.iter().map(|mark| Piece::Open(mark.style)));
        open.append(&mut opening);

        let ends = open.iter().map(|mark| mark.bytes.end);
        let next = ends.chain(coming.peek().map(|mark| mark.bytes.start)).min();
        let next = next.unwrap_or(content.len());
        pieces.push(Piece::Text(&content[at..next]));
        at = next;
    }
}
