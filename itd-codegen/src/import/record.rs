//! What an import tells the next one, beyond the spec itself.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// By a subject such as `host api`, what a document says of it.
pub(super) type Stated = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    /// The patterns of `--only`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// The hosts and credentials as the document had them. Those in `api.yaml` are the user's, and
    /// only this tells a value that they chose from one that the vendor has since changed.
    #[serde(default)]
    pub stated: Stated,
}

impl Record {
    pub(super) fn new(only: &[String], stated: Stated) -> Self {
        // `--only '*'` is the way back to the whole document.
        let only = if only.iter().any(|pattern| pattern == "*") { &[] } else { only };
        Self { version: VERSION, only: only.to_vec(), stated }
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let record: Self = serde_yaml::from_str(text)?;
        ensure!(
            record.version == VERSION,
            "it is of version {}; use a newer itd-codegen",
            record.version
        );
        Ok(record)
    }
}
