//! Formatted text: the builder, Markdown in both directions, and HTML.

use std::collections::BTreeSet;

use itd_api::Text;
use itd_api::models::Span;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn span(kind: &str, offset: i64, length: i64, url: Option<&str>) -> Span {
    serde_json::from_value(json!({"type": kind, "offset": offset, "length": length, "url": url}))
        .expect("a span")
}

/// Each span's kind and the text that a reader who counts UTF-16 units finds under it.
fn covered(text: &Text) -> Vec<String> {
    let units: Vec<u16> = text.content().encode_utf16().collect();
    let describe = |span: &Span| {
        let units = &units[span.offset as usize..][..span.length as usize];
        let under = String::from_utf16(units).expect("whole characters");
        format!("{}:{under}", span.url.as_deref().unwrap_or(span.kind.as_str()))
    };
    text.spans().iter().map(describe).collect()
}

#[track_caller]
fn reads(markdown: &str, content: &str, spans: &[&str]) {
    let text = Text::from_markdown(markdown);
    assert_eq!(text.content(), content, "{markdown:?}");
    assert_eq!(covered(&text), spans, "{markdown:?}");
}

#[test]
fn the_builder_counts_utf16_units_and_nests() {
    let inner = Text::new().plain("при").italic("вет");
    let text = Text::new().plain("🦀 ").bold(inner).spoiler("").link("👩‍👩‍👧", "https://итд.com");
    let places: Vec<_> = text.spans().iter().map(|span| (span.offset, span.length)).collect();
    assert_eq!(places, [(3, 6), (6, 3), (9, 8)]);
    assert_eq!(covered(&text), ["bold:привет", "italic:вет", "https://итд.com:👩‍👩‍👧"]);
}

#[test]
fn the_builder_shows_an_address_that_cannot_be_a_link() {
    let text = Text::new().link("mail", "mailto:a@example.com");
    assert_eq!(text, Text::from("mail (mailto:a@example.com)"));
}

#[test]
fn markdown_gives_every_style() {
    reads("**a** __b__ *c* _d_", "a b c d", &["bold:a", "bold:b", "italic:c", "italic:d"]);
    reads("~~а~~ ||б|| <U>в</u>", "а б в", &["strike:а", "spoiler:б", "underline:в"]);
    reads("`*a* ||b||`", "*a* ||b||", &["monospace:*a* ||b||"]);
    reads("||🦀 **b**||!", "🦀 b!", &["spoiler:🦀 b", "bold:b"]);
    reads("> a\n>\n>*b*\nc", "a\n\nb\nc", &["quote:a\n\nb", "italic:b"]);
    reads("```rust\n  *a*\n\n> b\n```\nc", "  *a*\n\n> b\nc", &["monospace:  *a*\n\n> b"]);
    reads(r"\*a\* \||b|| &lt;&#1078; \\||c||", r"*a* ||b|| <ж \c", &["spoiler:c"]);
}

#[test]
fn markdown_links_lose_nothing() {
    reads("[a *b*](https://x.io/?q)", "a b", &["https://x.io/?q:a b", "italic:b"]);
    reads("<HTTP://x.io>", "HTTP://x.io", &["HTTP://x.io:HTTP://x.io"]);
    reads("[](http://x.io)", "http://x.io", &["http://x.io:http://x.io"]);
    reads("![cat](http://x.io/c.png)", "cat", &["http://x.io/c.png:cat"]);
    reads(r#"[a](http://x.io "title")"#, "a (title)", &["http://x.io:a"]);
}

#[test]
fn unknown_and_unclosed_markup_stays_as_typed() {
    for typed in [
        "#hashtag\n# heading\ntitle\n===\n---\n***",
        "- one\n* two\n  + three\n1. four\n7) five",
        "a  \n\n\n    indented\\\n\tb",
        "**open *open ~~open ||open <u>open `open [open](",
        "**two\nlines**",
        "a || b || c |||| <u></u> </u>",
        "2 * 3 * 4, ~5 or 6~, snake_case_name, @some_user_",
        "https://x.io/__init__.py/_a_/~b~",
        "[a](javascript:alert(1)) [*b*](/path) ![c](c.png) [d](http:x) <a@x.io> <ftp://x.io>",
        "[ref]\n[ref]: https://x.io\n[^1] | a | b |",
        "<div>\n<script>a</script> <b>b</b> <!-- c --> &nosuch;",
        "```\nunclosed",
        "```two words\na\n```",
        "```\n```",
        ">\n>",
    ] {
        reads(typed, typed, &[]);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "> **a**\n\n```\nb\nc\n```\nd";
    for saved in [
        format!("\u{feff}{clean}"),
        format!("\n \n{clean}\n\n"),
        clean.replace('\n', "\r\n") + "\r\n",
        clean.replace('\n', "\r"),
    ] {
        assert_eq!(Text::from_markdown(&saved), Text::from_markdown(clean), "{saved:?}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let text = Text::from_markdown(&format!("{0}a{0}", "**".repeat(10_000)));
    assert_eq!(text.to_html(), "<b>a</b>");
}

#[test]
fn ordinary_markdown_is_written_as_it_was_read() {
    for markdown in [
        "#tag @some_user **жирный _и_ ещё** ~~a~~ ||b|| <u>c</u> `d`",
        "при*вет*, Q&A: [site](https://x.io/?a=1&b=2) https://x.io/a_b",
        "> one\n> two\n\n```\nlet a;\nlet b;\n```\n- item",
    ] {
        assert_eq!(Text::from_markdown(markdown).to_markdown(), markdown);
    }
}

#[test]
fn foreign_spans_are_cut_to_whole_characters_of_the_text() {
    let spans = [
        span("bold", 2, 1, None),
        span("italic", -5, 7, None),
        span("sparkle", 3, i64::MAX, None),
        span("strike", 9, 1, None),
        span("strike", 1, -1, None),
        span("strike", i64::MIN, i64::MIN, None),
    ];
    let text = Text::from_parts("a🦀b", spans);
    assert_eq!(covered(&text), ["italic:a🦀", "bold:🦀", "sparkle:b"]);
    assert_eq!(text.to_html(), "<i>a<b>🦀</b></i>b");
}

#[test]
fn html_nests_overlapping_spans() {
    let text = Text::from_parts("abc\nd", [span("bold", 0, 2, None), span("code", 1, 4, None)]);
    assert_eq!(text.to_html(), "<b>a<code>b</code></b><code>c<br>d</code>");
}

#[test]
fn foreign_text_and_links_cannot_inject_markup() {
    let linked = |url| Text::from_parts("<x>&", [span("link", 0, 4, Some(url))]);
    for url in
        ["javascript:alert(1)", " JavaScript://x.io/%0aa", "data:,a", "//x.io", "http://a\nb"]
    {
        assert_eq!(linked(url).to_html(), "&lt;x&gt;&amp;");
        assert_eq!(linked(url).to_markdown(), r"\<x>&");
    }
    assert_eq!(
        linked(r#"http://x.io/"onclick='a'"#).to_html(),
        r#"<a href="http://x.io/&quot;onclick=&#39;a&#39;" rel="nofollow noopener noreferrer">&lt;x&gt;&amp;</a>"#
    );
}

#[test]
fn a_long_address_is_not_repeated_for_every_line_quote_or_style_under_it() {
    let url = format!("https://x.io/{}", "a".repeat(4000));
    for (unit, kind) in [("a\n", "none"), ("a\n", "quote"), ("ab", "quote"), ("a\n", "monospace")] {
        let content = unit.repeat(2000) + "z";
        let over = [span("bold", 0, 4001, None), span("link", 1, 3999, Some(&url))];
        let inner = (0..2000).map(|index| span(kind, 2 * index, 1, None));
        let text = Text::from_parts(&content, over.into_iter().chain(inner));
        let (markdown, html) = (text.to_markdown(), text.to_html());
        assert!(markdown.matches(&url).count() <= 3 && html.matches(&url).count() <= 3, "{kind}");

        let back = Text::from_markdown(&markdown);
        assert_eq!(back.content(), content);
        let linked = back.spans().iter().filter(|span| span.url.as_ref() == Some(&url));
        assert_eq!(linked.map(|span| span.length).sum::<i64>(), 3999, "{kind}");
    }
}

#[test]
fn a_link_over_a_few_lines_is_written_on_each() {
    let text = Text::new().link("a\nb", "https://x.io");
    assert_eq!(text.to_markdown(), "[a](https://x.io)\n[b](https://x.io)");
}

const KINDS: &[&str] = &["bold", "italic", "underline", "strike", "spoiler", "monospace", "link"];
const URLS: &[&str] = &["https://x.io/a_(b", r"http://итд.com/`\?a&amp;<b>"];
const BITS: &[&str] = &[
    "a",
    "b",
    "Я",
    "слово",
    "🦀",
    "👩‍👧",
    "é",
    "1",
    " ",
    " ",
    "\n",
    "\t",
    "\r",
    "\u{a0}",
    "\u{feff}",
    "\u{c}",
    "*",
    "**",
    "_",
    "~",
    "~~",
    "|",
    "||",
    "`",
    "```",
    "\\",
    "[",
    "]",
    "(",
    ")",
    "!",
    "<u>",
    "</u>",
    "<",
    ">",
    "&",
    "&amp;",
    "#",
    "-",
    ".",
    "«",
    "€",
    "http://x.io",
    "](http://x.io)",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(BITS), 0..16).prop_map(|bits| bits.concat())
}

/// Any text under any inline spans, in range or not.
fn formatted() -> impl Strategy<Value = Text> {
    let span =
        (select(KINDS), -1..24_i64, 0..16_i64, select(URLS)).prop_map(|(kind, at, length, url)| {
            span(kind, at, length, (kind == "link").then_some(url))
        });
    (soup(), prop::collection::vec(span, 0..7))
        .prop_map(|(soup, spans)| Text::from_parts(format!("a{soup}я"), spans))
}

/// The styles on each visible character.
fn looks(text: &Text) -> Vec<(char, BTreeSet<&str>)> {
    let mut unit = 0;
    let styled = text.content().chars().map(|c| {
        let over = text.spans().iter().filter(|s| (s.offset..s.offset + s.length).contains(&unit));
        let styles = over.map(|span| span.kind.as_str()).collect();
        unit += c.len_utf16() as i64;
        (c, styles)
    });
    styled.filter(|(c, _)| !c.is_whitespace() && *c != '\u{feff}').collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn offsets_are_right_after_any_text(before in "[a-zА-я🦀-🦐é ]{0,20}", word in "[a-zА-я🦀-🦐]{1,9}") {
        let text = Text::from_markdown(&format!("{before} **{word}** ||{word}||"));
        prop_assert_eq!(covered(&text), [format!("bold:{word}"), format!("spoiler:{word}")]);
        prop_assert_eq!(text.spans()[0].offset, before.encode_utf16().count() as i64 + 1);
    }

    #[test]
    fn markdown_keeps_every_word_and_gives_valid_spans(markdown in soup()) {
        let text = Text::from_markdown(&markdown);
        let words = |text: &str| text.replace(|c| !"ЯсловоЁé🦀👩👧".contains(c), "");
        let urls: String = text.spans().iter().filter_map(|span| span.url.as_deref()).collect();
        if words(&urls).is_empty() {
            prop_assert_eq!(words(text.content()), words(&markdown));
        }
        prop_assert_eq!(&Text::from_parts(text.content(), text.spans().to_vec()), &text);
    }

    #[test]
    fn text_survives_a_round_trip_through_markdown(text in formatted()) {
        let markdown = text.to_markdown();
        let back = Text::from_markdown(&markdown);
        prop_assert_eq!(back.content(), text.content(), "{:?}", markdown);
        prop_assert_eq!(looks(&back), looks(&text), "{:?}", markdown);
        for url in back.spans().iter().filter_map(|span| span.url.as_deref()) {
            prop_assert!(URLS.contains(&url), "{:?}", markdown);
        }
    }

    #[test]
    fn html_is_well_nested_and_holds_the_text(text in formatted(), quote in (0..9_i64, 0..9_i64)) {
        let spans = text.spans().iter().cloned().chain([span("quote", quote.0, quote.1, None)]);
        let html = Text::from_parts(text.content(), spans).to_html().replace("<br>", "\n");
        let mut parts = html.split('<');
        let mut shown = parts.next().unwrap_or_default().to_owned();
        let mut open = Vec::new();
        for part in parts {
            let (tag, after) = part.split_once('>').expect("a whole tag");
            match tag.strip_prefix('/') {
                Some(name) => prop_assert_eq!(open.pop(), Some(name)),
                None => open.extend(tag.split(' ').next()),
            }
            shown.push_str(after);
        }
        prop_assert!(open.is_empty());
        let unescaped = shown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        prop_assert_eq!(unescaped, text.content());
    }
}
