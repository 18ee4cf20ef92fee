//! Reading a request from JSON. The errors repeat no value, since any may be a password.

use std::marker::PhantomData;

use itd_api::runtime::json::{self, Misfit};
use itd_api::{Error, Operation, Upload};
use serde::de::DeserializeOwned;

use super::{help, quote, suggest};
use crate::failure::invalid;
use crate::generated::Argument;

/// The argument of `operation` with this wire name.
pub(crate) fn argument(operation: Operation, name: &str) -> Result<&'static Argument, Error> {
    let arguments = help(operation).arguments;
    arguments.iter().find(|argument| argument.name == name).ok_or_else(|| {
        let names = || arguments.iter().map(|argument| argument.name);
        let hint = suggest(name, names()).unwrap_or_else(|| match arguments {
            [] => "it takes none".to_owned(),
            _ => format!("it takes {}", names().collect::<Vec<_>>().join(", ")),
        });
        invalid(format!("{} has no argument {}; {hint}", operation.id(), quote(name)))
    })
}

pub(super) fn request<R: DeserializeOwned>(operation: Operation, json: &str) -> Result<R, Error> {
    let read = |text: &str| Upload::with_paths(|| json::read_strictly(text, PhantomData));
    // As written first, so that a field of free JSON keeps its numbers.
    read(json).or_else(|_| read(&with_integers(json))).map_err(|error| explain(operation, &error))
}

/// `json` with `5` for `5.0` or `5e0`. JSON has one kind of number, and many programs write those.
fn with_integers(json: &str) -> String {
    let mut written = String::with_capacity(json.len());
    let mut in_string = false;
    let mut escaped = false;
    let ends_value = |c: char| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        !in_string && ",:[]{}".contains(c)
    };
    for piece in json.split_inclusive(ends_value) {
        let value = piece.trim_end_matches([',', ']', '}']);
        match integer(value.trim()) {
            Some(integer) => written.extend([&integer.to_string(), &piece[value.len()..]]),
            None => written.push_str(piece),
        }
    }
    written
}

/// The value of a JSON number, if it is whole. It goes by the digits, which a float would round.
fn integer(number: &str) -> Option<i64> {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let scale = 10_i128.checked_pow(exponent.unsigned_abs())?;
    let value = match exponent {
        0.. => digits.checked_mul(scale),
        _ => (digits % scale == 0).then_some(digits / scale),
    };
    value?.try_into().ok()
}

fn explain(operation: Operation, error: &Misfit) -> Error {
    let id = operation.id();
    let path = error.path();
    let fault = expectation(&error.cause);
    let Some(key) = error.first_key() else {
        return invalid(format!("the arguments of {id}: {fault}"));
    };
    match argument(operation, key) {
        Ok(Argument { name, kind, .. }) if path == key && fault.starts_with("expected") => {
            invalid(format!("the argument \"{name}\" of {id} must be of the type {kind}"))
        }
        Ok(_) => invalid(format!("the argument {} of {id}: {fault}", quote(&path))),
        Err(unknown) => unknown,
    }
}

/// What serde wanted, without what it found and where.
pub(crate) fn expectation(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(&*text, |(text, _)| text);
    match text.rsplit_once(", expected ") {
        Some((_, wanted)) => format!("expected {wanted}"),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_become_integers_and_nothing_else_changes() {
        let json = r#"{"a":5.0,"b":[-0.0, 1.5E+3 ,50e-1],"c":{"d":9007199254740993.00}}"#;
        assert_eq!(with_integers(json), r#"{"a":5,"b":[0,1500,5],"c":{"d":9007199254740993}}"#);
        let same = r#"{"5.0":"\",5.0,\\","b":[5.5,5.0000000000000000001,1e19,1e999,true,",1.0,"]}"#;
        assert_eq!(with_integers(same), same);
    }
}
