//! Finds the links, hashtags and mentions in a text.

use std::ops::Range;

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup as Group};

use super::marks::Style;
use super::{Text, is_web_url, placed};
use crate::models::{Span, SpanType};

/// A span that is not placed yet, and the bytes that it is to cover.
type Found = (Span, Range<usize>);

impl Text {
    /// Adds spans over the http and https addresses, `#hashtags` and `@mentions` in the text so far.
    /// What is already under a link, hashtag or mention is left alone.
    ///
    /// ```
    /// let text = itd_api::Text::from("🦀 @alice, see https://example.com.").auto_spans();
    /// let places: Vec<_> = text.spans().iter().map(|span| (span.offset, span.length)).collect();
    /// assert_eq!(places, [(3, 6), (15, 19)]);
    /// ```
    pub fn auto_spans(self) -> Self {
        self.auto_spans_of(&[SpanType::Link, SpanType::Hashtag, SpanType::Mention])
    }

    /// [`auto_spans`](Self::auto_spans) for only some of `Link`, `Hashtag` and `Mention`.
    pub fn auto_spans_of(mut self, kinds: &[SpanType]) -> Self {
        let mut is_taken = self.taken_units();
        let unit_of_byte = unit_of_each_byte(&self.content);
        // An address goes first, wanted or not: a `#` or `@` inside it starts nothing.
        for (span, bytes) in links(&self.content).into_iter().chain(tags(&self.content)) {
            let units = unit_of_byte[bytes.start]..unit_of_byte[bytes.end];
            let is_free = !is_taken[units.clone()].contains(&true);
            is_taken[units.clone()].fill(true);
            if is_free && kinds.contains(&span.kind) {
                self.spans.push(placed(span, units));
            }
        }
        self.sorted()
    }

    /// For each UTF-16 unit, whether a link, hashtag or mention covers it.
    fn taken_units(&self) -> Vec<bool> {
        use SpanType::{Hashtag, Link, Mention, TextLink};

        let mut is_taken = Vec::new();
        for span in &self.spans {
            if matches!(span.kind, Link | TextLink | Hashtag | Mention) {
                for (end, taken) in [(span.offset, false), (span.offset + span.length, true)] {
                    is_taken.resize(is_taken.len().max(end.try_into().unwrap_or(0)), taken);
                }
            }
        }
        is_taken.resize(self.units, false);
        is_taken
    }
}

/// For each byte offset between two characters of `text`, the same offset in UTF-16 units.
fn unit_of_each_byte(text: &str) -> Vec<usize> {
    let mut units = vec![0];
    let mut end = 0;
    for c in text.chars() {
        end += c.len_utf16();
        units.extend(std::iter::repeat_n(end, c.len_utf8()));
    }
    units
}

fn links(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    let mut searched = 0;
    let lower = text.to_ascii_lowercase();
    for (at, _) in lower.match_indices("http") {
        let has_scheme = ["http://", "https://"].iter().any(|it| lower[at..].starts_with(it));
        if at < searched || !has_scheme {
            continue;
        }
        let run = leading(&text[at..], |c| !c.is_whitespace() && !"<>\"'`".contains(c));
        searched = at + run.len();
        let url = without_punctuation(run);
        if is_web_url(url) {
            found.push((Style::Link(url).to_span(), at..at + url.len()));
        }
    }
    found
}

/// Drops what ends the sentence rather than the address, such as a bracket that it did not open.
fn without_punctuation(mut url: &str) -> &str {
    let mut unopened = [('(', ')'), ('[', ']'), ('{', '}')].map(|(open, close)| {
        (close, url.matches(close).count().saturating_sub(url.matches(open).count()))
    });
    loop {
        url = url.trim_end_matches(['.', ',', '!', '?', ';', ':', '…', '»', '”']);
        let surplus = unopened.iter_mut().find(|(close, left)| *left > 0 && url.ends_with(*close));
        let Some((_, left)) = surplus else { return url };
        *left -= 1;
        url = &url[..url.len() - 1];
    }
}

fn tags(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices(['#', '@']).filter_map(|(at, sign)| {
        if text[..at].ends_with(|c| is_word(c) || "#@.".contains(c)) {
            return None;
        }
        let rest = &text[at + 1..];
        let (span, name) = if sign == "#" {
            let tag = leading(rest, is_word);
            (Span::new(SpanType::Hashtag, 0, 0).tag(tag), tag)
        } else {
            let name = leading(rest, |c| c.is_ascii_alphanumeric() || c == '_');
            let name = Some(name.trim_end_matches('_')).filter(|name| !name.starts_with('_'))?;
            (Span::new(SpanType::Mention, 0, 0).username(name), name)
        };
        // A mark right after the sign makes it an emoji, such as a keycap.
        let has_name = name.starts_with(|c| !is_in(Group::Mark, c));
        has_name.then_some((span, at..at + 1 + name.len()))
    })
}

fn leading(text: &str, fits: impl Fn(char) -> bool) -> &str {
    text.split(|c| !fits(c)).next().unwrap_or_default()
}

fn is_word(c: char) -> bool {
    c == '_' || is_in(Group::Letter.union(Group::Mark).union(Group::Number), c)
}

fn is_in(group: Group, c: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}
