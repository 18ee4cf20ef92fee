//! Catching a file or a name where an id belongs, before it costs a request and a puzzling 404.

use std::collections::BTreeMap;
use std::path::Path;

use itd_api::{Error, Operation};
use serde_json::value::RawValue;

use super::content::takes_files;
use super::help;
use crate::failure::invalid;
use crate::generated::Argument;

/// `json` is the arguments. Faults of any other sort are left to the request to name.
pub(super) fn check(operation: Operation, json: &str) -> Result<(), Error> {
    let given: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    for &Argument { name, kind, .. } in help(operation).arguments {
        let kind = kind.trim_start_matches("list<").trim_end_matches('>');
        let (Some(value), Some(wanted)) = (given.get(name), Id::of(kind)) else { continue };
        let texts = serde_json::from_str(value.get()).map(|text| vec![text]);
        let texts: Vec<String> =
            texts.or_else(|_| serde_json::from_str(value.get())).unwrap_or_default();
        if texts.iter().any(|text| wanted.cannot_be(text)) {
            let id = operation.id();
            let advice = wanted.advice(operation);
            return Err(invalid(format!("the argument \"{name}\" of {id} takes {advice}")));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Id {
    File,
    User,
    UserOrName,
    Other,
}

impl Id {
    fn of(kind: &str) -> Option<Self> {
        match kind {
            "FileId" | "ChatFileId" => Some(Self::File),
            "UserId" => Some(Self::User),
            "UserRef" => Some(Self::UserOrName),
            _ => kind.ends_with("Id").then_some(Self::Other),
        }
    }

    fn cannot_be(self, text: &str) -> bool {
        // A download may be saved under its bare id, so only a name with a dot counts as a path.
        let is_file =
            || text.starts_with("data:") || text.contains('.') && Path::new(text).is_file();
        text.starts_with('@') || self == Self::File && is_file()
    }

    fn advice(self, operation: Operation) -> &'static str {
        match self {
            Self::File if takes_files(operation) => {
                "ids of files that are already uploaded; to upload one, give `--attach FILE`, or \
                 in a batch \"attach\":[\"FILE\"] beside \"args\""
            }
            Self::File => "the id of a file that is already uploaded",
            Self::User => "an id, not a username; `itd call users.get user=NAME` shows it",
            Self::UserOrName => "an id, or a username without the @",
            Self::Other => "an id, and no id starts with @",
        }
    }
}
