//! Finding values in JSON by their *place*: a chain of keys joined by dots, in which a number picks
//! an item of a list. The empty place is the whole document.
//!
//! The JSON may come in pieces, and only what was asked for is kept. It is not validated: a value
//! that is whole counts, whatever follows it.

mod found;
mod scanner;

pub use self::found::Found;
pub use self::scanner::Scanner;

/// The values at `places` in a whole document.
pub fn scan<'a>(json: &[u8], places: impl IntoIterator<Item = &'a str>) -> Scanner {
    let mut scanner = Scanner::new(usize::MAX);
    for place in places {
        scanner.look_for(place);
    }
    scanner.read(json);
    scanner
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &str = "\u{feff} {\"skip\":{\"a\":[{\"b\":\"]}\\\"\"}]},\
        \"a\" : [ 7, {\"b\": \"x\\n\", \"c\\u0064\": -1.5e3}, [], null ], \"z\":true} trailing";

    fn raw(scanner: &Scanner, place: &str) -> Option<&'static str> {
        Some(&JSON[scanner.get(place)?.range()])
    }

    #[test]
    fn a_value_is_found_wherever_the_pieces_are_cut() {
        let expected = [
            ("a.0", Some("7")),
            ("a.1.b", Some(r#""x\n""#)),
            ("a.1.cd", Some("-1.5e3")),
            ("a.2", Some("[]")),
            ("z", Some("true")),
            ("a.3", None),
            ("a.4", None),
            ("b", None),
            ("a.0.b", None),
        ];
        for size in 1..=JSON.len() {
            let mut scanner = Scanner::new(64);
            for place in expected.map(|(place, _)| place).into_iter().chain(["a"]) {
                scanner.look_for(place);
            }
            JSON.as_bytes().chunks(size).for_each(|piece| scanner.read(piece));
            assert_eq!(expected.map(|(place, _)| (place, raw(&scanner, place))), expected);
            assert_eq!(scanner.get("a.1.b").unwrap().text().unwrap(), "x\n");
            assert_eq!(scanner.get("a.1.cd").unwrap().number(), Some(-1500.0));
            assert_eq!(scanner.get("a").unwrap().items(), 4);
        }
    }

    #[test]
    fn what_is_cut_short_or_no_json_gives_nothing() {
        for json in [r#"{"a":[1,"#, r#"{"a":12"#, r#"<p>{"a":1}"#, r#"]]{"a":1}"#, ""] {
            assert!(scan(json.as_bytes(), ["a"]).get("a").is_none(), "{json}");
        }
    }

    #[test]
    fn deep_nesting_and_long_values_take_no_memory() {
        let open = "[".repeat(100_000);
        let close = "]".repeat(100_000);
        let json = format!(r#"{{"deep":{open}{close},"long":"{}","a":1}}"#, "x".repeat(100_000));
        let mut scanner = Scanner::new(8);
        ["deep", "long", "a"].into_iter().for_each(|place| scanner.look_for(place));
        scanner.read(json.as_bytes());
        let long = scanner.get("long").unwrap();
        assert_eq!((long.text().unwrap().as_str(), long.text_size()), ("xxxxxxx", 100_000));
        assert_eq!(scanner.get("a").unwrap().number(), Some(1.0));
    }

    #[test]
    fn the_size_of_text_leaves_out_escapes_and_inline_files() {
        let json = br#"{"m":[{"k":"ab\n\u044f"},"data:image/png;base64,AAAA",12]}"#;
        assert_eq!(scan(json, ["m"]).get("m").unwrap().text_size(), 1 + 3 + 3);
    }

    #[test]
    fn long_base64_under_the_key_data_is_a_file() {
        for (key, piece, size) in
            [("data", "iV+/", 0), ("data", "the ", 4000), ("text", "ACGT", 4000)]
        {
            let json = format!(r#"{{"m":{{"{key}":"{}"}}}}"#, piece.repeat(1000));
            assert_eq!(scan(json.as_bytes(), ["m"]).get("m").unwrap().text_size(), 4 + size);
        }
    }

    #[test]
    fn what_a_text_has_in_quotes_does_not_change_the_digest() {
        let digest = |query: &str| {
            let json = serde_json::json!({ "q": query }).to_string();
            scan(json.as_bytes(), ["q"]).get("q").unwrap().digest()
        };
        let query = r#"{ a(id: "1", first: 5) { b } }"#;
        assert_eq!(digest(query), digest(r#"{ a(id: "2 \" \\", first: 5) { b } }"#));
        assert_ne!(digest(query), digest(r#"{ a(id: "1", first: 50) { b } }"#));
        assert_ne!(digest("# 5\" disks\n{ a }"), digest("# 5\" disks\n{ b }"));
    }

    #[test]
    fn of_an_object_only_the_numbers_change_the_digest() {
        let digest = |json: &str| scan(json.as_bytes(), ["v"]).get("v").unwrap().digest();
        assert_eq!(digest(r#"{"v":{"n":5,"after":"a"}}"#), digest(r#"{"v":{"n":5,"after":"b"}}"#));
        assert_ne!(digest(r#"{"v":[1,23]}"#), digest(r#"{"v":[12,3]}"#));
        assert_ne!(digest(r#"{"v":"a"}"#), digest(r#"{"v":"b"}"#));
    }
}
