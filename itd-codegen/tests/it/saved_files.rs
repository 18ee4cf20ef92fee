//! A spec as editors and other tools save it.

use crate::support::{load, read};

#[test]
fn the_way_a_spec_is_saved_does_not_change_it() {
    let clean = read("spec/chastify.yaml");
    let expected = load(&clean).unwrap();
    let tree: serde_yaml::Value = serde_yaml::from_str(&clean).unwrap();
    for (form, text) in [
        ("a BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("blank lines and trailing spaces", clean.replace('\n', "  \n\n")),
        ("no last newline", clean.trim_end().to_owned()),
        ("document markers", format!("---\n{clean}...\n")),
        (
            "other letter case",
            clean.replace("GET", "get").replace("POST", "Post").replace("unsafe", "UNSAFE"),
        ),
        (
            "quoted numbers and flags",
            clean.replace(": 300", ": '300'").replace(": true", ": \"true\""),
        ),
        ("block style", serde_yaml::to_string(&tree).unwrap()),
        ("JSON", serde_json::to_string(&tree).unwrap()),
    ] {
        assert!(load(text).expect(form) == expected, "{form}");
    }
}

#[test]
fn a_bom_and_crlf_do_not_move_an_error() {
    let text = read("spec/chastify.yaml").replace("bucket: upload", "bucket: uplaod");
    let [clean, windows] =
        [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))].map(|text| {
            let found = load(text).unwrap_err();
            (found.errors()[0].line(), found.errors()[0].column())
        });
    assert_eq!(clean, windows);
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    let utf16 = "\u{feff}name: acme".encode_utf16().flat_map(u16::to_le_bytes);
    for bytes in [utf16.collect(), b"doc: \xef\xee\xf1\xf2".to_vec()] {
        assert_eq!(load(bytes).unwrap_err().errors()[0].hint(), "save it as UTF-8");
    }
}
