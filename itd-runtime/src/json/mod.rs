//! Reading JSON text into models.
//!
//! Every model is read through this one parser. Each other kind of deserializer, such as one that
//! tracks the path or skips what does not fit, would have all the models' code compiled once more.

mod misfit;
mod mode;
mod place;
mod text_or_number;
mod tokens;

use serde::de::DeserializeSeed;

pub use self::misfit::Misfit;
pub(crate) use self::mode::Mode;
pub(crate) use self::place::{At, Key, at, below, join, visit_scalars};
pub(crate) use self::text_or_number::TextOrNumber;

/// The deepest nesting that serde_json reads.
const MAX_DEPTH: usize = 127;

/// Reads what a server wrote. A model leaves out the details that do not fit it.
///
/// # Errors
///
/// If it is not JSON, or more than a detail does not fit.
pub fn read<'de, S: DeserializeSeed<'de> + Clone>(
    json: &'de str,
    seed: S,
) -> Result<S::Value, Misfit> {
    if let Ok(value) = Mode::Quick.apply(|| parse(json, seed.clone())) {
        return Ok(value);
    }
    // Each detail gets a parser of its own, so no parser would see how deep the whole is.
    let mode = if tokens::depth(json) <= MAX_DEPTH { Mode::Tolerant } else { Mode::Quick };
    read_in(mode, json, seed)
}

/// Reads what a caller wrote, of which nothing may be left out.
///
/// # Errors
///
/// If it is not JSON, or any of it does not fit.
pub fn read_strictly<'de, S: DeserializeSeed<'de> + Clone>(
    json: &'de str,
    seed: S,
) -> Result<S::Value, Misfit> {
    read_in(Mode::Strict, json, seed)
}

/// To tell the place of a misfit, it may parse the text up to there again.
fn read_in<'de, S: DeserializeSeed<'de> + Clone>(
    mode: Mode,
    json: &'de str,
    seed: S,
) -> Result<S::Value, Misfit> {
    let attempt = |text| mode.apply(|| parse(text, seed.clone()));
    attempt(json).map_err(|cause| {
        let fails = |start| attempt(start).is_err_and(|error| !error.is_eof());
        Misfit::exact(json, cause, &fails)
    })
}

fn parse<'de, S: DeserializeSeed<'de>>(json: &'de str, seed: S) -> serde_json::Result<S::Value> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let value = seed.deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use std::marker::PhantomData;

    use serde::Deserialize;

    use super::*;
    use crate::typed::Union;

    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "only read from JSON")]
    struct Node {
        id: u8,
        late: Option<Late>,
        #[serde(default)]
        tags: Vec<String>,
        #[serde(default)]
        nodes: Vec<Node>,
    }

    /// A number that is judged only after its whole value has been read.
    #[derive(Debug)]
    struct Late;

    impl<'de> Deserialize<'de> for Late {
        fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
            Union::read(json)?.or(|_: u8| Self).finish()
        }
    }

    #[test]
    fn the_path_is_that_of_the_value_wherever_the_parser_stops() {
        for (json, path) in [
            (r#"{}"#, "."),
            (r#"true"#, "."),
            (r#"{"id":300}"#, "id"),
            (r#"{"id":"я","tags":[]}"#, "id"),
            (r#"{"id":{"id":1}}"#, "id"),
            (r#"{"id":[]}"#, "id"),
            (r#"{"id":1,"late":"x"}"#, "late"),
            (r#"{"late":"x","id":1}"#, "late"),
            (r#"{"id":1,"late":{"a":[1]}}"#, "late"),
            (r#"{"late":{"a":[1]},"id":1}"#, "late"),
            (r#"{"id":1,"tags":[{}]}"#, "tags[0]"),
            (r#"{"id":1,"tags":[[]]}"#, "tags[0]"),
            (r#"{"id":1,"tags":["],\"{","[",["a"]]}"#, "tags[2]"),
            (r#"{"id":1,"nodes":[{"id":1},{"tags":[]}]}"#, "nodes[1]"),
            (r#"{"id":1,"nodes":[{}]}"#, "nodes[0]"),
            (r#"{"x":{"y":[1,2]},"nodes":[{"id":1,"late":[]}]}"#, "nodes[0].late"),
        ] {
            let value: serde_json::Value = json.parse().expect("JSON");
            for json in [json.to_owned(), format!("{value:#}").replace('\n', "\r\n")] {
                let misfit = read_strictly(&json, PhantomData::<Node>).expect_err("a misfit");
                assert_eq!(misfit.path(), path, "{json}");
            }
        }
    }

    #[test]
    fn a_reason_does_not_repeat_the_value() {
        for (json, reason) in [
            (r#"{"id":"a token, expected"}"#, "invalid type: string, expected u8"),
            (r#"{"id":4321}"#, "invalid value: integer, expected u8"),
            (r#"{"id":null}"#, "invalid type: null, expected u8"),
            (r#"{}"#, "missing field `id`"),
        ] {
            assert_eq!(read(json, PhantomData::<Node>).expect_err("a misfit").reason(), reason);
        }
    }

    #[test]
    fn text_that_is_cut_anywhere_has_a_path() {
        let json = r#"{"id":1,"nodes":[{"id":2,"tags":["я\"\u044f"]}]}"#;
        for (end, _) in json.char_indices() {
            let path = read_strictly(&json[..end], PhantomData::<Node>).expect_err("an end").path();
            assert!([".", "id", "nodes"].iter().any(|start| path.starts_with(start)), "{path}");
        }
    }
}
