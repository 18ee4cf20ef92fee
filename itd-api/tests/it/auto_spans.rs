//! Links, hashtags and mentions that a text finds in itself.

use itd_api::Text;
use itd_api::models::SpanType;
use proptest::prelude::*;

/// What each span covers, cut out as a browser would.
fn covered(text: &Text) -> Vec<String> {
    let units: Vec<u16> = text.content().encode_utf16().collect();
    let spans = text.spans().iter().map(|it| &units[it.offset as usize..][..it.length as usize]);
    spans.map(|span| String::from_utf16(span).unwrap()).collect()
}

#[test]
fn each_ends_where_a_reader_would_end_it() {
    let cases: [(&str, &[&str]); 9] = [
        ("🦀 #раст, @alice_1!", &["#раст", "@alice_1"]),
        ("#за\u{301}мок #️⃣ # @", &["#за\u{301}мок"]),
        ("me@example.com a#b ##c .@d", &[]),
        ("@_a @b__ @юля", &["@b"]),
        ("(HTTPS://a.example/x_(y)).", &["HTTPS://a.example/x_(y)"]),
        ("«http://a.example/?q=1»…", &["http://a.example/?q=1"]),
        ("https://a.example/@b/#c #d", &["https://a.example/@b/#c", "#d"]),
        ("<https://итд.com>", &["https://итд.com"]),
        ("http:// https://. ftp://a.example", &[]),
    ];
    for (content, expected) in cases {
        assert_eq!(covered(&Text::from(content).auto_spans()), expected, "{content}");
    }
}

#[test]
fn a_span_names_its_tag_user_or_address() {
    let text = Text::from("#a @b http://c.example").auto_spans();
    let [tag, mention, link] = text.spans() else { panic!("{text:?}") };
    let names = [&tag.tag, &mention.username, &link.url].map(|name| name.as_deref().unwrap());
    assert_eq!(names, ["a", "b", "http://c.example"]);
}

#[test]
fn styles_are_searched_but_links_are_not() {
    let text = Text::new().bold("#a ").link("#b", "https://example.com").auto_spans();
    let kinds: Vec<_> = text.spans().iter().map(|span| span.kind.as_str()).collect();
    assert_eq!(kinds, ["bold", "hashtag", "link"]);
}

#[test]
fn an_unwanted_link_still_hides_what_is_inside_it() {
    let text = Text::from("https://a.example/#b #c @d").auto_spans_of(&[SpanType::Hashtag]);
    assert_eq!(covered(&text), ["#c"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn searching_twice_finds_nothing_more(content in "(https://|[#@ a_я🦀.()]){0,30}") {
        let once = Text::from(content).auto_spans();
        prop_assert!(covered(&once).iter().all(|it| it.starts_with(['#', '@', 'h'])));
        prop_assert_eq!(once.clone().auto_spans(), once);
    }
}
