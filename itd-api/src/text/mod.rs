//! Formatted text. The server knows no markup: it takes plain text and spans over it.

mod auto;
mod from_markdown;
mod inline;
mod marks;
mod to_html;
mod to_markdown;

use std::cmp::Reverse;
use std::ops::Range;

use self::marks::Style;
use crate::models::Span;

/// Plain text and the spans that format it.
///
/// Spans count UTF-16 code units, as the server does. Each one is non-empty and covers whole
/// characters of the text; they are sorted by offset, longer first.
///
/// ```
/// use itd_api::Text;
///
/// let built = Text::new().plain("🦀 ").bold("Привет");
/// assert_eq!(built, Text::from_markdown("🦀 **Привет**"));
/// assert_eq!((built.spans()[0].offset, built.spans()[0].length), (3, 6));
/// assert_eq!(built.to_html(), "🦀 <b>Привет</b>");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Text {
    content: String,
    spans: Vec<Span>,
    /// The length of `content` in UTF-16 code units, kept so that appending does not recount it.
    units: usize,
}

impl Text {
    /// An empty text to append to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads Markdown, line by line. Unknown and unclosed markup stays as text, so this cannot fail.
    ///
    /// It knows `**bold**`, `*italic*`, `~~strike~~`, `||spoiler||`, `<u>underline</u>`, code in
    /// backticks or fences, `> quotes`, and links to absolute http or https addresses. Line breaks
    /// stay as typed; only blank lines at the very start and end are dropped.
    pub fn from_markdown(markdown: &str) -> Self {
        from_markdown::parse(markdown)
    }

    /// Takes text and spans from anywhere, such as another person's post.
    ///
    /// A span is cut to the text and widened to whole characters; one that covers nothing is dropped.
    pub fn from_parts(content: impl Into<String>, spans: impl IntoIterator<Item = Span>) -> Self {
        let mut text = Self::from(content.into());
        let units: Vec<u16> = text.content.encode_utf16().collect();
        let clamp = |at: i64| usize::try_from(at.max(0)).unwrap_or(usize::MAX).min(units.len());
        let splits_pair = |at: usize| usize::from(matches!(units.get(at), Some(0xDC00..=0xDFFF)));

        for span in spans {
            let start = clamp(span.offset);
            let end = clamp(span.offset.saturating_add(span.length));
            if start < end {
                text.spans.push(placed(span, start - splits_pair(start)..end + splits_pair(end)));
            }
        }
        text.sorted()
    }

    /// The text without formatting.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// The formatting.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The text and its spans, as requests take them.
    pub fn into_parts(self) -> (String, Vec<Span>) {
        (self.content, self.spans)
    }

    /// Appends `text` with no further formatting. A string is never read as markup.
    pub fn plain(mut self, text: impl Into<Text>) -> Self {
        self.append(text.into());
        self
    }

    /// Appends `text` in bold. Pass another [`Text`] to nest styles.
    pub fn bold(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Bold, text.into())
    }

    /// Appends `text` in italics.
    pub fn italic(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Italic, text.into())
    }

    /// Appends `text` underlined.
    pub fn underline(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Underline, text.into())
    }

    /// Appends `text` struck through.
    pub fn strike(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Strike, text.into())
    }

    /// Appends `text`, hidden until the reader taps it.
    pub fn spoiler(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Spoiler, text.into())
    }

    /// Appends `text` in a fixed-width font.
    pub fn monospace(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Monospace, text.into())
    }

    /// Appends `text` as a quotation. It adds no line breaks.
    pub fn quote(self, text: impl Into<Text>) -> Self {
        self.styled(Style::Quote, text.into())
    }

    /// Appends `text` as a link to `url`, or `url` itself if `text` is empty.
    ///
    /// Only an absolute http or https address makes a link. Any other follows the text in brackets.
    pub fn link(self, text: impl Into<Text>, url: &str) -> Self {
        let text = text.into();
        match (text.content.is_empty(), is_web_url(url)) {
            (false, true) => self.styled(Style::Link(url), text),
            (true, true) => self.styled(Style::Link(url), url.into()),
            (false, false) => self.plain(text).plain(format!(" ({url})")),
            (true, false) => self.plain(url),
        }
    }

    /// Writes Markdown that [`Text::from_markdown`] reads back as this text.
    ///
    /// Markdown cannot style white space at the edge of an emphasis or a line, and it quotes whole
    /// lines only. Hashtags, mentions, unknown spans and links that are not http(s) become plain text.
    pub fn to_markdown(&self) -> String {
        to_markdown::render(self)
    }

    /// Writes well-nested HTML with all text escaped, safe to place inside an element.
    ///
    /// Hashtags, mentions, unknown spans and links that are not http(s) become plain text.
    pub fn to_html(&self) -> String {
        to_html::render(self)
    }

    fn styled(mut self, style: Style<'_>, text: Text) -> Self {
        self.mark(style, self.units..self.units + text.units);
        self.plain(text)
    }

    fn append(&mut self, text: Text) {
        let shift = to_i64(self.units);
        self.spans.extend(text.spans.into_iter().map(|s| Span { offset: s.offset + shift, ..s }));
        self.push_str(&text.content);
    }

    fn push_str(&mut self, text: &str) {
        self.content.push_str(text);
        self.units += text.encode_utf16().count();
    }

    fn mark(&mut self, style: Style<'_>, units: Range<usize>) {
        if !units.is_empty() {
            self.spans.push(placed(style.to_span(), units));
        }
    }

    fn sorted(mut self) -> Self {
        self.spans.sort_by_key(|span| (span.offset, Reverse(span.length)));
        self
    }
}

/// Plain text: nothing in it is read as markup.
impl From<String> for Text {
    fn from(content: String) -> Self {
        Self { units: content.encode_utf16().count(), content, spans: Vec::new() }
    }
}

/// Plain text: nothing in it is read as markup.
impl From<&str> for Text {
    fn from(content: &str) -> Self {
        content.to_owned().into()
    }
}

fn placed(span: Span, units: Range<usize>) -> Span {
    Span { offset: to_i64(units.start), length: to_i64(units.len()), ..span }
}

fn to_i64(units: usize) -> i64 {
    i64::try_from(units).unwrap_or(i64::MAX)
}

/// Whether `url` is an absolute http(s) address as it stands. A URL parser alone would also pass
/// `http:x` and text with line breaks inside, which it repairs.
fn is_web_url(url: &str) -> bool {
    let is_web =
        |scheme: &str| ["http", "https"].iter().any(|web| web.eq_ignore_ascii_case(scheme));
    url.split_once("://").is_some_and(|(scheme, _)| is_web(scheme))
        && !url.contains(|c: char| c.is_whitespace() || c.is_control())
        && url::Url::parse(url).is_ok()
}
