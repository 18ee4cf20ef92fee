//! Reading a versioned JSON file that holds secrets.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use itd_runtime::bom;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Room for some ten thousand logins.
pub(super) const MAX_BYTES: u64 = 20 << 20;

/// Reads a file in format `version`. One that holds only white space is `None`.
pub(super) fn read<T: DeserializeOwned>(path: &Path, version: u64) -> io::Result<Option<T>> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }

    let Some(text) = read_text(path)? else { return Ok(None) };
    match parse::<Header>(&text)?.version {
        found if found == version => parse(&text).map(Some),
        found => Err(invalid(format!(
            "format version {found}, but this release reads version {version}"
        ))),
    }
}

/// Reads a file's text without its byte order mark. One that holds only white space is `None`.
pub(crate) fn read_text(path: &Path) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid(format!("larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = bom::strip(str::from_utf8(&bytes).map_err(|_| invalid("not UTF-8 text"))?);
    Ok((!text.trim().is_empty()).then(|| text.to_owned()))
}

/// Reports only the place of a fault, because serde's own message may quote a token.
fn parse<T: DeserializeOwned>(text: &str) -> io::Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let fault = if error.is_data() { "a missing or wrong value" } else { "broken JSON" };
        invalid(format!("damaged: {fault} at line {}, column {}", error.line(), error.column()))
    })
}

pub(super) fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// Puts the file's name in front of an error.
pub(super) fn at(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
